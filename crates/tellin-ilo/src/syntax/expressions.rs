//! Expressions: operands, prefix and infix operators, calls and pipes.

use super::lexer::{self, Kind, Token};
use super::parser::Parser;
use super::tree::{Binary, Call, Expression, ExpressionKind, Lazy, Name, Target, Unary};
use crate::diagnostic::{Result, Span, fault};
use crate::value::Value;

/// The precedence of `=`, the loosest of the comparisons.
const EQUALITY: u8 = 3;
/// How many tokens are searched for a prefix operator's operands.
const LOOKAHEAD: usize = 1024;

#[derive(Clone, Copy)]
enum Operator {
    Eager(Binary),
    Lazy(Lazy),
}

/// With its precedence as an infix operator. `??` binds less tightly than all of those.
fn operator(token: Token) -> Option<(Operator, u8)> {
    use {Binary::*, Operator::Eager};
    Some(match token.text {
        "*" => (Eager(Multiply), 6),
        "/" => (Eager(Divide), 6),
        "+" => (Eager(Add), 5),
        "-" => (Eager(Subtract), 5),
        "+=" => (Eager(Append), 5),
        "<" => (Eager(Less), 4),
        "<=" => (Eager(AtMost), 4),
        ">" => (Eager(Greater), 4),
        ">=" => (Eager(AtLeast), 4),
        "=" | "==" => (Eager(Equal), EQUALITY),
        "!=" => (Eager(Unequal), EQUALITY),
        "&" => (Operator::Lazy(Lazy::And), 2),
        "|" => (Operator::Lazy(Lazy::Or), 1),
        "??" => (Operator::Lazy(Lazy::Otherwise), 0),
        _ => return None,
    })
}

fn combine(operator: Operator, left: Expression, right: Expression) -> ExpressionKind {
    match operator {
        Operator::Eager(binary) => ExpressionKind::Binary(binary, Box::new([left, right])),
        Operator::Lazy(lazy) => ExpressionKind::Lazy(lazy, Box::new([left, right])),
    }
}

fn call(name: Name, arguments: Vec<Expression>, unwraps: bool) -> Box<Call> {
    Box::new(Call { name, arguments, options: Vec::new(), unwraps, target: Target::Unknown })
}

impl Parser<'_> {
    fn node(&self, start: Span, kind: ExpressionKind) -> Expression {
        Expression { kind, span: self.since(start) }
    }

    pub fn expression(&mut self) -> Result<Expression> {
        self.nested(|parser| {
            let (start, mut left) = (parser.peek().span, parser.infix(1, false)?);
            loop {
                let next = parser.peek();
                let kind = match next.text {
                    "??" if !(next.starts_line && parser.has_two_operands(parser.at, false)) => {
                        parser.at += 1;
                        combine(Operator::Lazy(Lazy::Otherwise), left, parser.nested(|it| it.infix(1, false))?)
                    }
                    ">>" => {
                        parser.at += 1;
                        let mut call = parser.call()?;
                        call.arguments.push(left);
                        ExpressionKind::Call(call)
                    }
                    "with" => {
                        parser.at += 1;
                        if !parser.is_at_label() {
                            return Err(parser.unexpected(["P005", "P006"], "`field:value`"));
                        }
                        ExpressionKind::With(Box::new(left), parser.labelled()?)
                    }
                    _ => return Ok(left),
                };
                parser.sink()?;
                left = parser.node(start, kind);
            }
        })
    }

    fn infix(&mut self, loosest: u8, is_right_side: bool) -> Result<Expression> {
        let first = self.peek();
        let mut left = self.term(is_right_side)?;
        // After `>x 0`, an operator begins a guard's value.
        if operator(first).is_some() && !matches!(left.kind, ExpressionKind::Unary(..)) {
            return Ok(left);
        }
        while let Some((operator, precedence)) = operator(self.peek()) {
            if precedence < loosest || self.peek().starts_line || self.is_at_joined_prefix() {
                break;
            }
            self.at += 1;
            let right = self.nested(|parser| parser.infix(precedence + 1, true))?;
            self.sink()?;
            left = self.node(first.span, combine(operator, left, right));
        }
        Ok(left)
    }

    /// An operand, or a form that is one only in parentheses.
    fn term(&mut self, is_right_side: bool) -> Result<Expression> {
        let (first, second) = (self.peek(), self.ahead(1));
        let variable = self.variables.get(first.text).copied();
        let kind = match first.text {
            "?" => {
                self.at += 1;
                ExpressionKind::Match(Box::new(self.expression()?), self.arms()?)
            }
            "@!" => {
                self.at += 1;
                let (variable, list) = (self.variable()?, self.expression()?);
                ExpressionKind::ParallelMap(variable, Box::new(list), self.block_with_loop(false)?)
            }
            "par" if second.text == "{" && variable.is_none() => {
                self.at += 1;
                ExpressionKind::Parallel(self.block_with_loop(false)?.into_iter().map(|branch| vec![branch]).collect())
            }
            "~" | "^" => {
                self.at += 1;
                let inner = Box::new(self.nested(|parser| parser.infix(1, false))?);
                ExpressionKind::Unary(if first.text == "~" { Unary::Ok } else { Unary::Err }, inner)
            }
            "!" => {
                self.at += 1;
                let inner = self.nested(|parser| parser.infix(EQUALITY, true))?;
                if !is_right_side && matches!(self.peek().text, "&" | "|") && !self.peek().starts_line {
                    let error = fault("P003", "it is unclear how much this '!' negates").at(first.span);
                    return Err(error.suggest("write `(!a) & b` or `!(a & b)`").into());
                }
                ExpressionKind::Unary(Unary::Not, Box::new(inner))
            }
            "true" | "false" | "nil" | "mmap" | "now" => return self.operand(),
            _ if first.kind != Kind::Word || second.starts_line => return self.operand(),
            _ if second.kind == Kind::Word && self.ahead(2).text == ":" && variable.is_none() => {
                ExpressionKind::Record(self.name()?, self.labelled()?)
            }
            _ if is_right_side && variable == Some(false) => return self.operand(),
            _ => {
                let start = self.at;
                let call = self.call()?;
                if call.arguments.is_empty() && call.options.is_empty() {
                    self.at = start;
                    return self.operand();
                }
                ExpressionKind::Call(call)
            }
        };
        Ok(self.node(first.span, kind))
    }

    fn call(&mut self) -> Result<Box<Call>> {
        let is_function = self.variables.get(self.peek().text) != Some(&false);
        let mut call = call(self.name()?, Vec::new(), self.eat_joined("!"));
        while self.is_at_argument(is_function && call.arguments.is_empty())? {
            call.arguments.push(self.operand()?);
        }
        if !call.arguments.is_empty() || self.peek().kind == Kind::Word {
            call.options = self.labelled()?;
        }
        Ok(call)
    }

    /// Straight after a function's name an operator is most likely a prefix. Elsewhere it must look like one.
    fn is_at_argument(&mut self, follows_function: bool) -> Result<bool> {
        let (next, after) = (self.peek(), self.ahead(1));
        let is_empty_pair = next.text == "(" && after.text == ")";
        if next.starts_line || !self.starts_operand(self.at) || is_empty_pair || after.text == ":" {
            return Ok(false);
        }
        Ok(match operator(next) {
            None => !self.is_at_declaration()?,
            Some(_) if !follows_function => self.is_at_joined_prefix(),
            Some(_) => self.has_two_operands(self.at, false) || next.text == "-" && self.is_joined(),
        })
    }

    /// Whether the next token has a space before it, and none after.
    fn is_joined(&self) -> bool {
        self.peek().follows_space && !self.ahead(1).follows_space
    }

    fn is_at_joined_prefix(&self) -> bool {
        self.is_joined() && self.has_two_operands(self.at, true)
    }

    pub fn starts_operand(&self, at: usize) -> bool {
        let token = self.token(at);
        match token.kind {
            Kind::Word => token.text != "with",
            Kind::Number | Kind::Text => true,
            _ => matches!(token.text, "(" | "[" | "_" | "$" | "!" | "~" | "^") || operator(token).is_some(),
        }
    }

    /// Whether the operator at this place has all that it needs to be a prefix. A chain of infix operators never has.
    fn has_two_operands(&self, mut at: usize, may_negate: bool) -> bool {
        let (mut wanted, mut negations) = (2, 0);
        for _ in 0..LOOKAHEAD {
            at += 1;
            let token = self.token(at);
            if token.starts_line || !self.starts_operand(at) || self.token(at + 1).text == ":" {
                return may_negate && negations >= wanted && operator(self.token(at - 1)).is_none();
            }
            if operator(token).is_some() {
                wanted += 1;
                negations += usize::from(token.text == "-");
            } else if !matches!(token.text, "$" | "!" | "~" | "^") {
                at = token.last;
                while let next = self.token(at + 1)
                    && !next.follows_space
                    && (matches!(next.text, "." | ".?") || next.text == "(" && self.token(at + 2).text == ")")
                {
                    at += 2;
                }
                wanted -= 1;
                if wanted == 0 {
                    return true;
                }
            }
        }
        false
    }

    /// `name:operand`, any number of times.
    fn labelled(&mut self) -> Result<Vec<(Name, Expression)>> {
        let mut pairs = Vec::new();
        while self.is_at_label() && !self.peek().starts_line && !matches!(self.peek().text, "true" | "false" | "nil") {
            let name = self.field_name()?;
            self.at += 1;
            pairs.push((name, self.operand()?));
            self.at += usize::from(self.peek().text == "," && self.ahead(2).text == ":");
        }
        Ok(pairs)
    }

    pub fn literal(&mut self) -> Result<Option<Value>> {
        let token = self.peek();
        let value = match (token.kind, token.text) {
            (Kind::Number, text) => match text.parse().ok().filter(|number: &f64| number.is_finite()) {
                Some(number) => Value::Number(number),
                None => return Err(self.unexpected(["P013"; 2], "a number below 1e309")),
            },
            (Kind::Text, text) => lexer::unquote(text)[..].into(),
            (_, "true" | "false") => Value::Bool(token.text == "true"),
            (_, "nil" | "_") => Value::NIL,
            _ => return Ok(None),
        };
        self.at += 1;
        Ok(Some(value))
    }

    /// An atom, or a prefix operator with its operands.
    fn operand(&mut self) -> Result<Expression> {
        self.nested(|parser| {
            let first = parser.peek();
            let unary = match first.text {
                "!" => Some(Unary::Not),
                "~" => Some(Unary::Ok),
                "^" => Some(Unary::Err),
                _ => None,
            };
            if unary.is_none() && operator(first).is_none() && first.text != "$" {
                return parser.atom();
            }
            parser.at += 1;
            let unwraps = first.text == "$" && parser.eat_joined("!");
            let left = parser.operand()?;
            let kind = match (unary, operator(first)) {
                (Some(unary), _) => ExpressionKind::Unary(unary, Box::new(left)),
                _ if first.text == "-" && !parser.is_at_subtrahend()? => {
                    ExpressionKind::Unary(Unary::Negate, Box::new(left))
                }
                (_, Some((operator, _))) => combine(operator, left, parser.operand()?),
                _ => ExpressionKind::Call(call(Name { text: "get".into(), span: first.span }, vec![left], unwraps)),
            };
            Ok(parser.node(first.span, kind))
        })
    }

    fn is_at_subtrahend(&mut self) -> Result<bool> {
        let next = self.peek();
        let is_whole = operator(next).is_none() || next.text == "-" || self.has_two_operands(self.at, true);
        let is_operand = !next.starts_line && self.starts_operand(self.at) && self.ahead(1).text != ":";
        Ok(is_operand && is_whole && !self.is_at_declaration()?)
    }

    fn atom(&mut self) -> Result<Expression> {
        let start = self.peek().span;
        let kind = if let Some(value) = self.literal()? {
            ExpressionKind::Literal(value)
        } else if self.eat("(") {
            let inner = self.expression()?;
            let inner = if self.peek().text == "{" { self.ternary(inner)? } else { inner };
            if self.peek().text == "," {
                let error = fault("P003", "expected ')', found ','").at(self.peek().span);
                return Err(error.suggest("arguments have only spaces between them: `f a b`").into());
            }
            self.expect(")")?;
            inner.kind
        } else if self.eat("[") {
            let mut items = Vec::new();
            while !self.eat("]") {
                items.push(self.expression()?);
                if !self.eat(",") && self.peek().text != "]" {
                    return Err(self.unexpected(["P003", "P004"], "',' or ']'"));
                }
            }
            ExpressionKind::List(items)
        } else if self.peek().kind == Kind::Word {
            let (name, unwraps) = (self.name()?, self.eat_joined("!"));
            let has_pair = self.peek().text == "(" && self.ahead(1).text == ")";
            self.at += 2 * usize::from(has_pair);
            match has_pair || unwraps {
                true => ExpressionKind::Call(call(name, Vec::new(), unwraps)),
                false => ExpressionKind::Name(name.text),
            }
        } else {
            return Err(self.unexpected(["P009", "P010"], "a value"));
        };
        self.selections(self.node(start, kind))
    }

    /// Any number of `.field`, `.0` and `.?field`.
    fn selections(&mut self, mut whole: Expression) -> Result<Expression> {
        while matches!(self.peek().text, "." | ".?") {
            let (start, of, is_safe) = (whole.span, Box::new(whole), self.advance().text == ".?");
            let kind = match self.peek().text.parse() {
                Ok(index) => {
                    self.at += 1;
                    ExpressionKind::Index { of, index, is_safe }
                }
                Err(_) => ExpressionKind::Field { of, name: self.field_name()?, is_safe },
            };
            self.sink()?;
            whole = self.node(start, kind);
        }
        Ok(whole)
    }
}
