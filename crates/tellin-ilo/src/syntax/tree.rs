//! The syntax tree. The verifier fills in each slot and target, and the compiler reads them.

use std::ops::Range;
use std::rc::Rc;

use tellin_kernel::memory::Charge;

use crate::builtins::Builtin;
use crate::diagnostic::Span;
use crate::types::Type;
use crate::value::Value;

#[derive(Default)]
pub struct Module {
    pub imports: Vec<Import>,
    pub types: Vec<TypeDeclaration>,
    pub functions: Vec<Function>,
    /// The statements outside any function.
    pub main: Block,
    /// For the tree, and for all that is made from it.
    pub charge: Charge,
}

#[derive(Clone)]
pub struct Name {
    pub text: Rc<str>,
    pub span: Span,
}

pub struct Import {
    pub path: Name,
    pub only: Option<Vec<Name>>,
}

/// A parameter or a field.
#[derive(Clone)]
pub struct Typed {
    pub name: Name,
    pub kind: Type,
}

pub struct TypeDeclaration {
    pub name: Name,
    pub definition: Definition,
}

pub enum Definition {
    Record(Vec<Typed>),
    Alias(Type),
}

pub struct Function {
    /// Empty for the main program.
    pub name: Name,
    pub parameters: Vec<Typed>,
    pub returns: Type,
    pub body: Block,
    /// A tool has no body.
    pub tool: Option<Tool>,
    /// How many variables it has, parameters first.
    pub slots: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Tool {
    pub timeout: Option<f64>,
    pub retries: u32,
}

/// A variable where it is given a value.
pub struct Variable {
    pub name: Name,
    pub slot: u32,
}

pub type Block = Vec<Statement>;

pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

pub enum StatementKind {
    Value(Expression),
    Bind(Variable, Expression),
    /// `{x;y}=record`
    Fields(Vec<Variable>, Expression),
    /// `[a,b]=list`
    Items(Vec<Variable>, Expression),
    Guard(Expression, Block),
    Each {
        variable: Variable,
        over: Expression,
        end: Option<Expression>,
        body: Block,
    },
    /// `born` are the slots of the variables that it binds first, which outlive it.
    While {
        condition: Expression,
        body: Block,
        born: Range<u32>,
    },
    Return(Expression),
    Break(Option<Expression>),
    Continue,
}

/// Which statement gives a block its value: the last, but for guards that let it pass. A binding gives none.
pub fn value_position(block: &[Statement]) -> Option<usize> {
    use StatementKind::*;
    let last = block.iter().rposition(|statement| !matches!(statement.kind, Guard(..)));
    last.filter(|last| !matches!(block[*last].kind, Bind(..) | Fields(..) | Items(..)))
}

pub struct Expression {
    pub kind: ExpressionKind,
    pub span: Span,
}

pub enum ExpressionKind {
    Literal(Value),
    /// The verifier leaves none of these.
    Name(Rc<str>),
    Local(u32),
    List(Vec<Expression>),
    Record(Name, Vec<(Name, Expression)>),
    With(Box<Expression>, Vec<(Name, Expression)>),
    Field {
        of: Box<Expression>,
        name: Name,
        is_safe: bool,
    },
    Index {
        of: Box<Expression>,
        index: u32,
        is_safe: bool,
    },
    Unary(Unary, Box<Expression>),
    Binary(Binary, Box<[Expression; 2]>),
    Lazy(Lazy, Box<[Expression; 2]>),
    Call(Box<Call>),
    Ternary(Box<Expression>, [Block; 2]),
    Match(Box<Expression>, Vec<Arm>),
    Parallel(Vec<Block>),
    ParallelMap(Variable, Box<Expression>, Block),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Not,
    Ok,
    Err,
    /// Turns what `env` gave into a result.
    Settle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Append,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        !matches!(self, Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide | Binary::Append)
    }

    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "+=", "=", "!=", "<", "<=", ">", ">="][self as usize]
    }
}

/// The operators that may not need their right side.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lazy {
    And,
    Or,
    Otherwise,
}

pub struct Call {
    pub name: Name,
    pub arguments: Vec<Expression>,
    /// The verifier moves these to the end of the arguments, each as its name and its value.
    pub options: Vec<(Name, Expression)>,
    pub unwraps: bool,
    pub target: Target,
}

#[derive(Clone, Copy)]
pub enum Target {
    Unknown,
    Function(usize),
    Builtin(&'static Builtin),
    Local(u32),
}

pub struct Arm {
    pub pattern: Pattern,
    pub variable: Option<Variable>,
    pub body: Block,
    pub span: Span,
}

#[derive(Clone)]
pub enum Pattern {
    Literal(Value),
    /// A bare word, which matches that text.
    Variant(Rc<str>),
    Ok,
    Err,
    Number,
    Text,
    Bool,
    List,
    Anything,
}
