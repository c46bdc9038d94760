//! The parser's place among the tokens, and what it knows there.

use std::collections::BTreeMap;

use tellin_kernel::{Limit, Process};

use super::lexer::{Kind, Token};
use super::tree::{Name, Variable};
use crate::diagnostic::{Failure, Result, Span, fault};

/// The greatest height of a tree. A pair of parentheses counts twice, and so does a block with its condition.
const DEEPEST: usize = 410;

pub struct Parser<'a> {
    pub process: &'a Process,
    pub tokens: &'a [Token<'a>],
    pub at: usize,
    /// The variables so far, and whether each is declared to be a function.
    pub variables: BTreeMap<&'a str, bool>,
    pub is_in_loop: bool,
    depth: usize,
    /// The depth of the lowest node under the one being read.
    lowest: usize,
}

impl<'a> Parser<'a> {
    pub fn new(tokens: &'a [Token<'a>], process: &'a Process) -> Parser<'a> {
        Parser { process, tokens, at: 0, variables: BTreeMap::new(), is_in_loop: false, depth: 0, lowest: 0 }
    }

    pub fn token(&self, at: usize) -> Token<'a> {
        self.tokens[at.min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> Token<'a> {
        self.token(self.at)
    }

    pub fn ahead(&self, count: usize) -> Token<'a> {
        self.token(self.at + count)
    }

    pub fn advance(&mut self) -> Token<'a> {
        self.at += 1;
        self.token(self.at - 1)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.at += usize::from(is_next);
        is_next
    }

    /// Takes the token only if no space comes before it.
    pub fn eat_joined(&mut self, text: &str) -> bool {
        !self.peek().follows_space && self.eat(text)
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(["P003", "P004"], &format!("'{text}'"))) }
    }

    /// From `start` to the last token that was read.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.token(self.at.saturating_sub(1)).span)
    }

    /// The second code is for the end of the text.
    pub fn unexpected(&self, codes: [&'static str; 2], wanted: &str) -> Failure {
        let token = self.peek();
        let error = match token.kind {
            Kind::End => fault(codes[1], format!("expected {wanted}, but the program ends")),
            _ => fault(codes[0], format!("expected {wanted}, found '{:.40}'", token.text)),
        };
        error.at(token.span).into()
    }

    pub fn name(&mut self) -> Result<Name> {
        let token = self.peek();
        let instead = match token.text {
            "if" => "write a guard, `cond{value}`, or a choice, `cond{yes}{no}`",
            "return" => "the last value is returned; `ret value` returns early",
            "let" | "var" | "const" => "bind with `name=value`",
            "fn" | "def" => "declare a function as `name x:n>n;body`",
            _ => return self.field_name(),
        };
        Err(fault("P009", format!("'{}' is a reserved word", token.text)).at(token.span).suggest(instead).into())
    }

    pub fn field_name(&mut self) -> Result<Name> {
        if self.peek().kind != Kind::Word {
            return Err(self.unexpected(["P005", "P006"], "a name"));
        }
        let token = self.advance();
        Ok(Name { text: token.text.into(), span: token.span })
    }

    pub fn variable(&mut self) -> Result<Variable> {
        let text = self.peek().text;
        if matches!(text, "true" | "false" | "nil" | "with") {
            return Err(self.unexpected(["P005", "P006"], "a name"));
        }
        self.variables.entry(text).or_default();
        let name = if text == "_" { Name { text: "_".into(), span: self.advance().span } } else { self.name()? };
        Ok(Variable { name, slot: 0 })
    }

    /// Whether `name:` comes next.
    pub fn is_at_label(&self) -> bool {
        self.peek().kind == Kind::Word && self.ahead(1).text == ":"
    }

    /// Reads one level further down the tree.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.process.tick(4)?;
        self.process.check_stack()?;
        let outer = std::mem::replace(&mut self.lowest, self.depth);
        self.depth += 1;
        let node = self.sink().and_then(|()| read(self));
        self.depth -= 1;
        self.lowest = self.lowest.max(outer);
        node
    }

    /// What has been read at this level goes under a new node, as the left side of an infix operator does.
    pub fn sink(&mut self) -> Result<()> {
        self.lowest += 1;
        if self.lowest > DEEPEST { Err(self.process.exceed(Limit::Nesting).into()) } else { Ok(()) }
    }
}
