//! Statements, blocks and the arms of a match.

use super::lexer::Kind;
use super::parser::Parser;
use super::tree::{
    Arm, Block, Expression, ExpressionKind, Lazy, Name, Pattern, Statement, StatementKind, Unary, Variable,
};
use crate::diagnostic::{Result, fault};
use crate::value::Value;

/// The variable through which `?{…}` gets the result before it. No program can spell it.
const LAST_RESULT: &str = "";

impl Parser<'_> {
    /// Reads a statement, and sees that it ends there.
    pub fn statement_into(&mut self, block: &mut Block) -> Result<()> {
        let start = self.peek().span;
        if self.peek().text == "?" && self.ahead(1).text == "{" {
            let Some(subject) = block.last_mut().and_then(name_result) else {
                let error = fault("P009", "there is no result before this match").at(start);
                return Err(error.suggest("name what to match: `?x{…}`").into());
            };
            self.at += 1;
            let subject = Box::new(Expression { kind: ExpressionKind::Name(subject.text), span: subject.span });
            let kind = ExpressionKind::Match(subject, self.nested(Parser::arms)?);
            let span = self.since(start);
            block.push(Statement { kind: StatementKind::Value(Expression { kind, span }), span });
        } else {
            block.push(self.statement()?);
        }
        if self.is_at_end()? {
            return Ok(());
        }
        let next = self.peek();
        let error = fault("P003", format!("expected the statement to end, found '{:.40}'", next.text)).at(next.span);
        let advice = "an operator's operands cannot be calls: bind each first, as in `r=f x;*n r`, or write `(f x)`";
        Err(error.maybe_suggest(self.starts_operand(self.at).then(|| advice.to_owned())).into())
    }

    fn is_at_end(&mut self) -> Result<bool> {
        let next = self.peek();
        Ok(next.starts_line || matches!(next.text, ";" | "}" | "") || self.is_at_arm() || self.is_at_declaration()?)
    }

    fn statement(&mut self) -> Result<Statement> {
        let start = self.peek().span;
        let kind = self.nested(Parser::statement_kind)?;
        Ok(Statement { kind, span: self.since(start) })
    }

    fn statement_kind(&mut self) -> Result<StatementKind> {
        let (first, second) = (self.peek(), self.ahead(1));
        let is_variable = self.variables.contains_key(first.text);
        Ok(match first.text {
            _ if (first.kind == Kind::Word || first.text == "_") && second.text == "=" && !second.starts_line => {
                // The name is not yet a variable in its own value, as in `len=len xs`.
                let name = self.at;
                self.at += 2;
                let value = self.expression()?;
                let value = if self.is_at_block() { self.ternary(value)? } else { value };
                let end = std::mem::replace(&mut self.at, name);
                let variable = self.variable()?;
                self.at = end;
                StatementKind::Bind(variable, value)
            }
            "{" | "[" if self.is_at_targets() => {
                self.at += 1;
                let variables = self.sequence(if first.text == "{" { "}" } else { "]" }, Parser::variable)?;
                self.expect("=")?;
                let kind = if first.text == "{" { StatementKind::Fields } else { StatementKind::Items };
                kind(variables, self.expression()?)
            }
            "@" => {
                self.at += 1;
                let (variable, over) = (self.variable()?, self.expression()?);
                let end = self.eat("..").then(|| self.expression()).transpose()?;
                StatementKind::Each { variable, over, end, body: self.block_with_loop(true)? }
            }
            "wh" if !is_variable => {
                self.at += 1;
                StatementKind::While { condition: self.expression()?, body: self.block_with_loop(true)?, born: 0..0 }
            }
            "ret" | "brk" if !is_variable => {
                self.at += 1;
                let value = if self.is_at_end()? { None } else { Some(self.expression()?) };
                let nil = Expression { kind: ExpressionKind::Literal(Value::NIL), span: first.span };
                if first.text == "brk" {
                    StatementKind::Break(value)
                } else {
                    StatementKind::Return(value.unwrap_or(nil))
                }
            }
            "cnt" if !is_variable || self.is_in_loop && second.text == "}" => {
                self.at += 1;
                StatementKind::Continue
            }
            _ => self.guard_or_value()?,
        })
    }

    /// `{a;b}=` or `[a,b]=`
    fn is_at_targets(&self) -> bool {
        let after = self.token(self.peek().last + 1);
        matches!(self.peek().text, "{" | "[") && self.peek().last > self.at && after.text == "=" && !after.starts_line
    }

    fn is_at_block(&self) -> bool {
        self.peek().text == "{" && !self.is_at_targets()
    }

    fn guard_or_value(&mut self) -> Result<StatementKind> {
        let condition = self.expression()?;
        if self.is_at_block() {
            let start = self.at;
            self.at = self.token(start).last + 1;
            let has_else = self.is_at_block();
            self.at = start;
            if has_else {
                return self.ternary(condition).map(StatementKind::Value);
            }
            return Ok(StatementKind::Guard(condition, self.block()?));
        }
        if is_test(&condition) && !self.is_at_end()? {
            return Ok(StatementKind::Guard(condition, vec![self.statement()?]));
        }
        Ok(StatementKind::Value(condition))
    }

    pub fn ternary(&mut self, condition: Expression) -> Result<Expression> {
        self.sink()?;
        let branches = [self.block()?, self.block()?];
        Ok(Expression {
            span: self.since(condition.span),
            kind: ExpressionKind::Ternary(Box::new(condition), branches),
        })
    }

    pub fn block_with_loop(&mut self, is_in_loop: bool) -> Result<Block> {
        let outer = std::mem::replace(&mut self.is_in_loop, is_in_loop);
        self.block().inspect(|_| self.is_in_loop = outer)
    }

    fn block(&mut self) -> Result<Block> {
        self.expect("{")?;
        let block = self.statements()?;
        self.expect("}").and(Ok(block))
    }

    fn statements(&mut self) -> Result<Block> {
        let mut block = Block::new();
        loop {
            while self.eat(";") {}
            if matches!(self.peek().text, "}" | "") || self.is_at_arm() {
                return Ok(block);
            }
            self.nested(|parser| parser.statement_into(&mut block))?;
        }
    }

    pub fn is_at_arm(&self) -> bool {
        let has_variable = matches!(self.peek().text, "~" | "^" | "n" | "t" | "b" | "l") && self.ahead(2).text == ":";
        // `l x:1` makes a record of a type named `l` only where a statement must begin, in an arm's first place.
        let is_first = self.at > 0 && self.token(self.at - 1).text == ":";
        !is_first && (self.ahead(1).text == ":" || has_variable && !self.ahead(1).starts_line)
    }

    pub fn arms(&mut self) -> Result<Vec<Arm>> {
        self.expect("{")?;
        self.sequence("}", |parser| {
            let start = parser.peek().span;
            let (pattern, variable) = parser.pattern()?;
            let span = parser.since(start);
            parser.expect(":")?;
            Ok(Arm { pattern, variable, body: parser.statements()?, span })
        })
    }

    fn pattern(&mut self) -> Result<(Pattern, Option<Variable>)> {
        let token = self.peek();
        if self.eat("_") {
            return Ok((Pattern::Anything, None));
        }
        if let Some(value) = self.literal()? {
            return Ok((Pattern::Literal(value), None));
        }
        let pattern = match token.text {
            // A variant of a sum, without its quotes.
            word if self.is_at_label() => {
                self.at += 1;
                return Ok((Pattern::Variant(word.into()), None));
            }
            "~" => Pattern::Ok,
            "^" => Pattern::Err,
            "n" => Pattern::Number,
            "t" => Pattern::Text,
            "b" => Pattern::Bool,
            "l" => Pattern::List,
            _ => return Err(self.unexpected(["P011", "P012"], "a pattern")),
        };
        self.at += 1;
        Ok((pattern, Some(self.variable()?)))
    }
}

/// Whether a guard on this condition needs no braces.
fn is_test(condition: &Expression) -> bool {
    match &condition.kind {
        ExpressionKind::Binary(operator, _) => operator.is_comparison(),
        ExpressionKind::Lazy(operator, _) => *operator != Lazy::Otherwise,
        ExpressionKind::Unary(Unary::Not, _) => true,
        _ => false,
    }
}

/// The variable that holds a statement's result, which is made if need be.
fn name_result(statement: &mut Statement) -> Option<Name> {
    statement.kind = match std::mem::replace(&mut statement.kind, StatementKind::Continue) {
        StatementKind::Value(value) => {
            StatementKind::Bind(Variable { name: Name { text: LAST_RESULT.into(), span: value.span }, slot: 0 }, value)
        }
        other => other,
    };
    if let StatementKind::Bind(variable, _) = &statement.kind { Some(variable.name.clone()) } else { None }
}
