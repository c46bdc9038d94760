//! Expressions, by precedence climbing.

use super::code::{Arithmetic, Builtin, Comparison, Supply};
use super::lexer::{self, Token};
use super::parser::Parser;
use super::tree::{Expression, Node};
use crate::frame::{Error, Result};

/// From the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Choice,
    Or,
    And,
    In,
    Match,
    Compare,
    Pipe,
    Concatenate,
    Add,
    Multiply,
    Unary,
    Power,
}

fn arithmetic(symbol: &str) -> Option<Arithmetic> {
    Some(match symbol {
        "+" => Arithmetic::Add,
        "-" => Arithmetic::Subtract,
        "*" => Arithmetic::Multiply,
        "/" => Arithmetic::Divide,
        "%" => Arithmetic::Remainder,
        "^" => Arithmetic::Power,
        _ => return None,
    })
}

fn comparison(symbol: &str) -> Option<Comparison> {
    Some(match symbol {
        "<" => Comparison::Less,
        "<=" => Comparison::LessOrEqual,
        "==" => Comparison::Equal,
        "!=" => Comparison::NotEqual,
        ">=" => Comparison::GreaterOrEqual,
        ">" => Comparison::Greater,
        _ => return None,
    })
}

impl<'s> Parser<'_, '_, 's> {
    fn add(&mut self, expression: Expression<'s>) -> Result<Node> {
        self.tree.expressions.push((expression, self.line()))?;
        Ok(self.tree.expressions.len() as Node - 1)
    }

    pub fn expression(&mut self) -> Result<Node> {
        self.nested(|parser| parser.binary(Level::Choice))
    }

    pub fn concatenation(&mut self) -> Result<Node> {
        self.binary(Level::Concatenate)
    }

    pub fn list(&mut self) -> Result<Vec<Node>> {
        let mut list = vec![self.expression()?];
        while self.accept(",")? {
            list.push(self.expression()?);
        }
        Ok(list)
    }

    /// The list up to `close`, whose opening bracket is the current token.
    fn bracketed(&mut self, close: &'static str, may_be_empty: bool) -> Result<Vec<Node>> {
        let in_print = std::mem::take(&mut self.in_print);
        self.advance()?;
        let list = if may_be_empty && self.token == Token::Symbol(close) { Vec::new() } else { self.list()? };
        self.in_print = in_print;
        self.expect(close).map(|()| list)
    }

    fn level(&self) -> Option<Level> {
        Some(match self.token {
            Token::End => return None,
            Token::Symbol("?") => Level::Choice,
            Token::Symbol("||") => Level::Or,
            Token::Symbol("&&") => Level::And,
            Token::Symbol("in") => Level::In,
            Token::Symbol("~" | "!~") => Level::Match,
            Token::Symbol(">" | "|" | "|&") if self.in_print => return None,
            Token::Symbol("|" | "|&") => Level::Pipe,
            Token::Symbol("+" | "-") => Level::Add,
            Token::Symbol("*" | "/" | "%") => Level::Multiply,
            Token::Symbol("^") => Level::Power,
            Token::Symbol("(" | "$" | "!" | "++" | "--" | "@") => Level::Concatenate,
            Token::Symbol(symbol) => return comparison(symbol).map(|_| Level::Compare),
            _ => Level::Concatenate,
        })
    }

    /// An expression whose operators bind at least as tightly as `loosest`.
    fn binary(&mut self, loosest: Level) -> Result<Node> {
        let mut left = self.unary()?;
        while let Some(level) = self.level().filter(|&level| level >= loosest) {
            let symbol = if let Token::Symbol(symbol) = self.token { symbol } else { "" };
            if level != Level::Concatenate {
                self.advance()?;
            }
            let expression = match (level, arithmetic(symbol), comparison(symbol)) {
                (Level::Concatenate, ..) => {
                    let mut pieces = vec![left];
                    while self.level() == Some(Level::Concatenate) {
                        pieces.push(self.binary(Level::Add)?);
                    }
                    Expression::Concatenate(pieces)
                }
                (Level::Add, Some(operator), _) => {
                    Expression::Arithmetic(left, operator, self.binary(Level::Multiply)?)
                }
                (_, Some(operator), _) => {
                    Expression::Arithmetic(left, operator, self.nested(|parser| parser.binary(Level::Unary))?)
                }
                (_, _, Some(comparison)) => Expression::Compare(left, comparison, self.binary(Level::Pipe)?),
                (Level::Choice, ..) => {
                    Expression::Choice(left, self.expression()?, self.expect(":").and_then(|()| self.expression())?)
                }
                (Level::Or, ..) => Expression::Logical(left, true, self.binary(Level::And)?),
                (Level::And, ..) => Expression::Logical(left, false, self.binary(Level::In)?),
                (Level::Match, ..) => {
                    Expression::Match { subject: left, pattern: self.binary(Level::Compare)?, negated: symbol == "!~" }
                }
                (Level::In, ..) => match self.tree.get(left) {
                    Expression::Group(keys) if keys.len() > 1 => Expression::In(keys.clone(), self.variable()?),
                    _ => Expression::In(vec![left], self.variable()?),
                },
                _ => {
                    self.expect("getline")?;
                    let supply = if symbol == "|" { Supply::Pipe } else { Supply::Coprocess };
                    Expression::Getline { supply, source: Some(left), target: self.getline_target()? }
                }
            };
            left = self.add(expression)?;
        }
        Ok(left)
    }

    /// An assignment may stand wherever its target does.
    fn unary(&mut self) -> Result<Node> {
        if let Some(node) = self.prefixed(|parser| parser.binary(Level::Unary))? {
            return Ok(node);
        }
        let operand = self.primary()?;
        let (Token::Symbol(symbol), true) = (self.token, self.tree.is_assignable(operand)) else { return Ok(operand) };
        let expression = match (symbol, symbol.strip_suffix('=').map(arithmetic)) {
            ("++" | "--", _) => {
                self.advance()?;
                Expression::Increment { target: operand, by: if symbol == "++" { 1 } else { -1 }, postfix: true }
            }
            ("=", Some(operator)) | (_, Some(operator @ Some(_))) => {
                self.advance()?;
                Expression::Assign(operand, operator, self.expression()?)
            }
            _ => return Ok(operand),
        };
        self.add(expression)
    }

    /// An expression that starts with a prefix operator, if one is next.
    fn prefixed(&mut self, operand: fn(&mut Self) -> Result<Node>) -> Result<Option<Node>> {
        let Token::Symbol(symbol @ ("!" | "-" | "+" | "++" | "--")) = self.token else { return Ok(None) };
        self.advance()?;
        let expression = match symbol {
            "!" => Expression::Not(self.nested(operand)?),
            "+" => Expression::Plus(self.nested(operand)?),
            "-" => Expression::Negate(self.nested(operand)?),
            _ => Expression::Increment {
                target: self.target()?,
                by: if symbol == "++" { 1 } else { -1 },
                postfix: false,
            },
        };
        self.add(expression).map(Some)
    }

    /// What follows `$` or `case`, which no other operator joins.
    pub fn case_value(&mut self) -> Result<Node> {
        self.prefixed(Self::case_value)?.map_or_else(|| self.nested(Self::primary), Ok)
    }

    fn target(&mut self) -> Result<Node> {
        if self.token == Token::Symbol("$") { self.primary() } else { self.variable() }
    }

    fn getline_target(&mut self) -> Result<Option<Node>> {
        matches!(self.token, Token::Name(_) | Token::Symbol("$")).then(|| self.target()).transpose()
    }

    /// A name, with any subscripts.
    pub fn variable(&mut self) -> Result<Node> {
        let name = match self.token {
            Token::Name(name @ (b"SYMTAB" | b"FUNCTAB")) => return Err(Error::unsupported(name)),
            Token::Name(name) if Builtin::find(name).is_none() => name,
            _ => return Err(self.unexpected()),
        };
        let mut node = self.add(Expression::Variable(name))?;
        self.advance()?;
        while self.token == Token::Symbol("[") {
            let subscripts = self.bracketed("]", false)?;
            node = self.add(Expression::Element(node, subscripts))?;
        }
        Ok(node)
    }

    fn regex(&mut self) -> Result<&'s [u8]> {
        let source = self.lexer.delimited(b'/').ok_or_else(|| self.fault("unterminated regexp"))?;
        self.advance().map(|()| source)
    }

    fn primary(&mut self) -> Result<Node> {
        let expression = match self.token {
            Token::Number(number) => self.advance().map(|()| Expression::Number(number))?,
            Token::String(text) => {
                let place = lexer::place(self.sources, self.line());
                let value = lexer::unescape(text, &mut |message| {
                    self.run.warn([&place[..], b"warning: ", message.as_bytes()].concat())
                });
                self.advance().map(|()| Expression::String(value.into()))?
            }
            Token::Symbol("/" | "/=") => Expression::Regex(self.regex()?),
            Token::Symbol("(") => Expression::Group(self.bracketed(")", false)?),
            Token::Symbol("$") => Expression::Field(self.advance().and_then(|()| self.case_value())?),
            Token::Symbol("getline") => {
                self.advance()?;
                let target = self.getline_target()?;
                let source = self.accept("<")?.then(|| self.nested(|parser| parser.binary(Level::Add))).transpose()?;
                Expression::Getline {
                    supply: if source.is_some() { Supply::File } else { Supply::Main },
                    source,
                    target,
                }
            }
            Token::Symbol("@") => match self.advance().map(|()| self.token)? {
                Token::Symbol("/" | "/=") => Expression::TypedRegex(self.regex()?),
                Token::Name(word @ (b"include" | b"load" | b"namespace")) => {
                    return Err(Error::unsupported([b"@", word].concat()));
                }
                Token::Call(name) => {
                    self.advance()?;
                    Expression::IndirectCall(self.add(Expression::Variable(name))?, self.bracketed(")", true)?)
                }
                _ => return Err(self.unexpected()),
            },
            Token::Name(name) | Token::Call(name) if let Some((builtin, counts)) = Builtin::find(name) => {
                self.advance()?;
                let arguments = match self.token {
                    Token::Symbol("(") => self.bracketed(")", true)?,
                    _ if builtin == Builtin::Length => Vec::new(),
                    _ => return Err(self.unexpected()),
                };
                if !counts.contains(&arguments.len()) {
                    let message =
                        format!("{} is invalid as number of arguments for {}", arguments.len(), name.escape_ascii());
                    return Err(self.fault(&message));
                }
                Expression::Builtin(builtin, arguments)
            }
            Token::Call(name @ (b"dcgettext" | b"dcngettext" | b"bindtextdomain" | b"mkbool")) => {
                return Err(Error::unsupported(name));
            }
            Token::Call(name) => Expression::Call(name, self.advance().and_then(|()| self.bracketed(")", true))?),
            _ => return self.variable(),
        };
        self.add(expression)
    }
}
