//! The syntax tree. Expressions lie in one list and refer to each other by index, so a long chain drops flat.

use tellin_kernel::memory::{Charge, Text};

use super::code::{Arithmetic, Builtin, Comparison, Redirection, Supply};
use super::lexer::Line;
use crate::frame::List;

pub type Node = u32;

#[derive(Default)]
pub struct Tree<'s> {
    pub expressions: List<(Expression<'s>, Line)>,
    pub rules: Vec<Rule>,
    pub functions: Vec<Function<'s>>,
    /// Pays for all but the list of expressions.
    pub charge: Charge,
}

pub struct Rule {
    pub pattern: Pattern,
    /// `None` prints the record.
    pub action: Option<Block>,
    pub line: Line,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    Begin,
    End,
    BeginFile,
    EndFile,
    Always,
    When(Node),
    Range(Node, Node),
}

pub struct Function<'s> {
    pub name: &'s [u8],
    pub parameters: Vec<&'s [u8]>,
    pub body: Block,
    pub line: Line,
}

pub type Block = Vec<(Statement, Line)>;

pub enum Statement {
    Expression(Node),
    Print {
        formatted: bool,
        arguments: Vec<Node>,
        target: Option<(Redirection, Node)>,
    },
    /// The branches of `if` and `else if`, and the last `else`.
    If(Vec<(Node, Block)>, Block),
    /// `while`, `for` and, without `tests_first`, `do`.
    Loop {
        start: Block,
        condition: Option<Node>,
        step: Block,
        body: Block,
        tests_first: bool,
    },
    ForIn {
        variable: Node,
        array: Node,
        body: Block,
    },
    /// A case without a value is `default`.
    Switch(Node, Vec<(Option<Node>, Block)>),
    Block(Block),
    Delete(Node),
    Exit(Option<Node>),
    Return(Option<Node>),
    Break,
    Continue,
    Next,
    NextFile,
}

pub enum Expression<'s> {
    Number(f64),
    String(Text),
    Regex(&'s [u8]),
    /// `@/…/`
    TypedRegex(&'s [u8]),
    Variable(&'s [u8]),
    Field(Node),
    Element(Node, Vec<Node>),
    /// In parentheses. With several members, it is only for `print` and `in`.
    Group(Vec<Node>),
    Assign(Node, Option<Arithmetic>, Node),
    Increment {
        target: Node,
        by: i8,
        postfix: bool,
    },
    Choice(Node, Node, Node),
    /// `&&`, or with `true` `||`.
    Logical(Node, bool, Node),
    In(Vec<Node>, Node),
    Match {
        subject: Node,
        pattern: Node,
        negated: bool,
    },
    Compare(Node, Comparison, Node),
    Concatenate(Vec<Node>),
    Arithmetic(Node, Arithmetic, Node),
    Negate(Node),
    Plus(Node),
    Not(Node),
    Call(&'s [u8], Vec<Node>),
    /// `@name(…)`
    IndirectCall(Node, Vec<Node>),
    Builtin(Builtin, Vec<Node>),
    Getline {
        supply: Supply,
        source: Option<Node>,
        target: Option<Node>,
    },
}

impl<'s> Tree<'s> {
    pub fn get(&self, node: Node) -> &Expression<'s> {
        &self.expressions[node as usize].0
    }

    pub fn is_assignable(&self, node: Node) -> bool {
        matches!(self.get(node), Expression::Variable(_) | Expression::Field(_) | Expression::Element(..))
    }
}
