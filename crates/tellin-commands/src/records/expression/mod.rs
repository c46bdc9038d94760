//! The expressions of `where` and `update`, and their parser.

mod evaluate;
mod lexer;

use super::datum::Datum;
use super::stream::{Expected, Field};
use crate::frame::*;
use crate::search::charged::ChargedRegex;
use lexer::Token;
use std::cmp::Ordering;
use std::ops::Range;
use tellin_kernel::Process;
use tellin_text::regex::{self, Regex, Syntax};
use tellin_text::time::{self, Zone};

pub const NOTES: &str = "\
Fields:    name, user.email, tags[0], `first name`; name? may be in no record at all
Values:    12, \"text\", true, null, 1mb, 4kib, 90s, 5min, 2h, 7d, 2024-03-01, 2024-03-01T12:00Z, now
Operators: or, and, not, == != < <= > >=, =~ !~ \"regex\", in [A, B], contains, starts-with, ends-with, ??, + - * / %
Functions: length, lower, upper, trim, number, text, date, round, abs";

/// An index into the nodes, so that no drop recurses.
type Id = usize;

#[derive(Clone, Copy, PartialEq)]
enum Function {
    Length,
    Lower,
    Upper,
    Trim,
    Number,
    Text,
    Date,
    Round,
    Abs,
}

#[rustfmt::skip]
const FUNCTIONS: [(&str, Function); 9] = [
    ("length", Function::Length), ("lower", Function::Lower), ("upper", Function::Upper), ("trim", Function::Trim),
    ("number", Function::Number), ("text", Function::Text), ("date", Function::Date), ("round", Function::Round),
    ("abs", Function::Abs),
];

enum Node<'a> {
    Literal(Datum<'a>),
    Field(Field),
    Not(Id),
    /// `and`, which `false` settles, and `or`, which `true` does.
    Logic(bool, Id, Id),
    /// Whether they should be equal.
    Equal(bool, Id, Id),
    Order(fn(Ordering) -> bool, Id, Id),
    /// Whether it should match.
    Match(bool, Id, Box<ChargedRegex>),
    Among(Id, Vec<Id>),
    Contains(Id, Id),
    Affix(fn(&[u8], &[u8]) -> bool, Id, Id),
    Otherwise(Id, Id),
    Arithmetic(u8, Id, Id),
    Call(Function, Id),
}

pub struct Expression<'a> {
    source: &'a str,
    /// Each with its place in the source. The root is last.
    nodes: List<(Node<'a>, Range<usize>)>,
    process: &'a Process,
    zone: Zone,
}

impl<'a> Expression<'a> {
    pub fn parse(source: &'a [u8], process: &'a Process, zone: Zone) -> Result<Expression<'a>> {
        let source = str::from_utf8(source).map_err(|_| Error::usage("the expression is not UTF-8"))?;
        let expression = Expression { source, nodes: List::new(), process, zone };
        let mut parser = Parser { expression, token: Token::End, place: 0..0, last_end: 0 };
        parser.advance()?;
        parser.binary(0)?;
        if matches!(parser.token, Token::End) { Ok(parser.expression) } else { Err(parser.expected("an operator")) }
    }

    /// The fields of several expressions, which some record must have.
    pub fn expected<'e>(expressions: impl IntoIterator<Item = &'e Expression<'e>>) -> Expected {
        let nodes = expressions.into_iter().flat_map(|expression| expression.nodes.iter());
        let fields = nodes.filter_map(|node| if let Node::Field(field) = &node.0 { Some(field) } else { None });
        let mut expected = Expected::new(fields);
        expected.hint = " (text goes in quotes)";
        expected
    }
}

struct Parser<'a> {
    expression: Expression<'a>,
    token: Token<'a>,
    place: Range<usize>,
    /// Where the token before this one ended.
    last_end: usize,
}

const NOT: u8 = 3;
const SIGN: u8 = 8;

fn precedence(mark: &str) -> Option<u8> {
    Some(match mark {
        "or" => 1,
        "and" => 2,
        "==" | "!=" | "<" | "<=" | ">" | ">=" | "=~" | "!~" | "in" | "not" | "contains" | "starts-with"
        | "ends-with" => 4,
        "??" => 5,
        "+" | "-" => 6,
        "*" | "/" | "%" => 7,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    fn mistake(&self, problem: &str, at: usize) -> Error {
        let source = self.expression.source;
        Error::usage(format!("{problem}, at column {} of: {source}", source[..at].chars().count() + 1))
    }

    fn expected(&self, what: &str) -> Error {
        self.mistake(&format!("expected {what}"), self.place.start)
    }

    fn advance(&mut self) -> Result<Token<'a>> {
        let Expression { source, zone, process, .. } = &self.expression;
        process.tick(4)?;
        let (token, place) =
            lexer::next(source, self.place.end, zone).map_err(|(problem, at)| self.mistake(&problem, at))?;
        self.last_end = std::mem::replace(&mut self.place, place).end;
        Ok(std::mem::replace(&mut self.token, token))
    }

    fn eat(&mut self, mark: &str) -> Result<bool> {
        if matches!(self.token, Token::Mark(own) if own == mark) { self.advance().map(|_| true) } else { Ok(false) }
    }

    fn require(&mut self, mark: &str) -> Result {
        if self.eat(mark)? { Ok(()) } else { Err(self.expected(mark)) }
    }

    fn add(&mut self, node: Node<'a>, start: usize) -> Result<Id> {
        self.expression.nodes.push((node, start..self.last_end))?;
        Ok(self.expression.nodes.len() - 1)
    }

    /// Reads what binds more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Result<Id> {
        self.expression.process.check_stack()?;
        let start = self.place.start;
        let mut left = self.operand()?;
        while let Token::Mark(mark) = self.token
            && let Some(level) = precedence(mark).filter(|level| *level > floor)
        {
            self.advance()?;
            let node = match mark {
                "=~" | "!~" => Node::Match(mark == "=~", left, self.regex()?),
                "in" => self.membership(left, level)?,
                "not" => {
                    let inner = self.require("in").and_then(|()| self.membership(left, level))?;
                    Node::Not(self.add(inner, start)?)
                }
                _ => infix(mark, left, self.binary(level)?),
            };
            left = self.add(node, start)?;
        }
        Ok(left)
    }

    fn regex(&mut self) -> Result<Box<ChargedRegex>> {
        let Token::Literal(Datum::Text(pattern)) = &self.token else { return Err(self.expected("a regex in quotes")) };
        let options = regex::Options { syntax: Syntax::Oniguruma, utf8: true, ..regex::Options::default() };
        let regex = Regex::new(pattern, options).map_err(|error| match error.into() {
            Error::Message(problem) => self.mistake(&String::from_utf8_lossy(&problem), self.place.start),
            other => other,
        })?;
        self.advance()?;
        ChargedRegex::new(regex).map(Box::new)
    }

    fn membership(&mut self, left: Id, level: u8) -> Result<Node<'a>> {
        if !self.eat("[")? {
            return Ok(Node::Contains(self.binary(level)?, left));
        }
        let mut items = Vec::new();
        while !self.eat("]")? {
            if !items.is_empty() {
                self.require(",")?;
            }
            items.push(self.binary(0)?);
        }
        Ok(Node::Among(left, items))
    }

    fn operand(&mut self) -> Result<Id> {
        let start = self.place.start;
        let node = match self.advance()? {
            Token::Literal(datum) => Node::Literal(datum),
            Token::Field(field) => Node::Field(field),
            Token::Mark("now") => Node::Literal(Datum::Date(self.expression.process.now())),
            Token::Mark("not") => Node::Not(self.binary(NOT)?),
            Token::Mark("-") => {
                Node::Arithmetic(b'-', self.add(Node::Literal(Datum::Number(0.0, b"0")), start)?, self.binary(SIGN)?)
            }
            Token::Mark("(") => return self.binary(0).and_then(|inner| self.require(")").map(|()| inner)),
            Token::Function(name) => self.call(name, start)?,
            _ => return Err(self.mistake("expected a field or a value", start)),
        };
        self.add(node, start)
    }

    fn call(&mut self, name: &str, start: usize) -> Result<Node<'a>> {
        let Some(&(_, function)) = FUNCTIONS.iter().find(|known| known.0 == name) else {
            let names = FUNCTIONS.map(|known| known.0).join(", ");
            return Err(self.mistake(&format!("unknown function {name}; there are {names}"), start));
        };
        let argument = self.require("(").and_then(|()| self.binary(0))?;
        self.require(")")?;
        // The script's own text may be any phrase that `date -d` reads. A field's may not.
        let Expression { nodes, process, zone, .. } = &self.expression;
        let (Function::Date, Node::Literal(Datum::Text(phrase))) = (function, &nodes[argument].0) else {
            return Ok(Node::Call(function, argument));
        };
        let date = time::parse(phrase, process.now(), zone).ok_or_else(|| self.mistake("invalid date", start))?;
        Ok(Node::Literal(Datum::Date(date)))
    }
}

fn infix<'a>(mark: &str, left: Id, right: Id) -> Node<'a> {
    match mark {
        "and" | "or" => Node::Logic(mark == "or", left, right),
        "==" | "!=" => Node::Equal(mark == "==", left, right),
        "<" => Node::Order(Ordering::is_lt, left, right),
        "<=" => Node::Order(Ordering::is_le, left, right),
        ">" => Node::Order(Ordering::is_gt, left, right),
        ">=" => Node::Order(Ordering::is_ge, left, right),
        "contains" => Node::Contains(left, right),
        "starts-with" => Node::Affix(<[u8]>::starts_with, left, right),
        "ends-with" => Node::Affix(<[u8]>::ends_with, left, right),
        "??" => Node::Otherwise(left, right),
        _ => Node::Arithmetic(mark.as_bytes()[0], left, right),
    }
}
