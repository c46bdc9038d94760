//! Blocks and statements.

use super::Verifier;
use crate::builtins;
use crate::diagnostic::{Result, Span, fault};
use crate::syntax::tree::{
    Block, Expression, ExpressionKind, Statement, StatementKind, Target, Unary, Variable, value_position,
};
use crate::types::Type;

impl Verifier<'_> {
    /// Verifies a block in a scope of its own, which begins with `variable`. See [`Verifier::statements`].
    pub fn block(
        &mut self,
        block: &mut Block,
        variable: Option<(&mut Variable, Type)>,
        tail: Option<Span>,
    ) -> Result<Type> {
        let (count, start) = (self.scope.names().len(), self.scope.slots());
        let outer = std::mem::replace(&mut self.scope.block_start, start);
        if let Some((variable, kind)) = variable {
            variable.slot = self.scope.declare(&variable.name.text, kind);
        }
        let kind = self.statements(block, tail);
        self.scope.truncate(count);
        self.scope.block_start = outer;
        kind
    }

    /// A branch of `par` or `@!` is like a function: a guard or a `ret` in it gives the branch's value.
    pub fn branch(&mut self, block: &mut Block, variable: Option<(&mut Variable, Type)>, span: Span) -> Result<Type> {
        let start = self.scope.slots();
        let outer = (self.scope.branch_start, self.is_in_loop, self.scope.is_in_branch, self.returned.clone());
        (self.scope.branch_start, self.is_in_loop, self.scope.is_in_branch, self.returned) =
            (start, false, true, Type::Never);
        self.block(block, variable, Some(span))?;
        let kind = self.returned.clone();
        (self.scope.branch_start, self.is_in_loop, self.scope.is_in_branch, self.returned) = outer;
        Ok(kind)
    }

    /// Gives the type of the block's value. If the function returns that value, `tail` is the place to blame for none.
    pub fn statements(&mut self, block: &mut Block, tail: Option<Span>) -> Result<Type> {
        self.process.check_stack()?;
        let (position, count) = (value_position(block), block.len());
        let ends_in_guard = matches!(block.last(), Some(Statement { kind: StatementKind::Guard(..), .. }));
        let (mut kind, mut has_left) = (Type::Nil, false);
        for (index, statement) in block.iter_mut().enumerate() {
            if std::mem::replace(&mut has_left, leaves(statement)) {
                self.report(fault("T029", "this is never reached").at(statement.span));
            }
            let own = self.statement(statement, tail.is_some() && index + 1 == count)?;
            if position == Some(index) {
                kind = own;
                // `give` sees neither a loop's value nor one that guards follow.
                if tail.is_some() && self.is_in_main() {
                    visit_values(statement, &mut print_once);
                }
                continue;
            }
            visit_values(statement, &mut |value| {
                if matches!(value.kind, ExpressionKind::Unary(Unary::Err, _)) {
                    let warning = fault("W002", "this error is dropped, and the function goes on").at(value.span);
                    self.report(warning.suggest("return it with `ret ^…`"));
                }
            });
        }
        if ends_in_guard {
            self.returned = if tail.is_some() { Type::Any } else { self.returned.clone() };
            return Ok(Type::Any);
        }
        if let (Some(span), None) = (tail, position) {
            self.give_type(&Type::Nil, block.last().map_or(span, |last| last.span));
        }
        Ok(kind)
    }

    fn wanted(&self) -> Type {
        if self.scope.is_in_branch { Type::Any } else { self.returns.clone() }
    }

    fn is_in_main(&self) -> bool {
        self.function.is_empty() && !self.scope.is_in_branch
    }

    /// The function, or the branch, returns this value.
    pub fn give(&mut self, value: &mut Expression, kind: &Type) {
        if self.is_in_main() {
            print_once(value);
        }
        self.returned = self.returned.join(kind);
        self.require(&self.wanted(), value, kind, "T008", &|| "the value returned".to_owned());
    }

    fn give_type(&mut self, kind: &Type, span: Span) {
        self.returned = self.returned.join(kind);
        if !self.wanted().accepts(kind) {
            let error = fault("T008", format!("the value returned must be {}, but is {kind}", self.returns)).at(span);
            let advice = "end with a value. A guard returns, too: to go on afterwards, write `cond{…}{}`";
            self.report(error.maybe_suggest((*kind == Type::Nil).then(|| advice.to_owned())));
        }
    }

    fn statement(&mut self, statement: &mut Statement, is_tail: bool) -> Result<Type> {
        self.process.tick(4)?;
        let span = statement.span;
        let of_loop = match &mut statement.kind {
            StatementKind::Value(value) => return self.value(value, is_tail),
            StatementKind::Return(value) => return self.value(value, true).and(Ok(Type::Never)),
            StatementKind::Bind(variable, value) => {
                let kind = self.expression(value)?;
                self.bind(variable, kind);
                return Ok(Type::Nil);
            }
            StatementKind::Fields(variables, value) => {
                let whole = self.expression(value)?;
                for variable in variables {
                    let kind = self.field(&whole, &variable.name, false, ["T018", "T019"]);
                    self.bind(variable, kind);
                }
                return Ok(Type::Nil);
            }
            StatementKind::Items(variables, value) => return self.items(variables, value).and(Ok(Type::Nil)),
            StatementKind::Guard(condition, body) => return self.guard(condition, body, span).and(Ok(Type::Nil)),
            StatementKind::Break(value) => {
                value.as_mut().map(|value| self.expression(value)).transpose()?;
                return Ok(self.jump("brk", span));
            }
            StatementKind::Continue => return Ok(self.jump("cnt", span)),
            StatementKind::Each { variable, over, end: None, body } => {
                let item = self.item_to_visit(over)?;
                self.in_loop(|verifier| verifier.block(body, Some((variable, item)), None))?
            }
            StatementKind::Each { variable, over, end: Some(end), body } => {
                for bound in [over, end] {
                    let kind = self.expression(bound)?;
                    self.require(&Type::Number, bound, &kind, "T014", &|| "the end of a range".to_owned());
                }
                self.in_loop(|verifier| verifier.block(body, Some((variable, Type::Number)), None))?
            }
            StatementKind::While { condition, body, born } => {
                self.expression(condition)?;
                let start = self.scope.slots();
                let outer = std::mem::replace(&mut self.scope.block_start, start);
                let kind = self.in_loop(|verifier| verifier.statements(body, None))?;
                (self.scope.block_start, *born) = (outer, start..self.scope.slots());
                kind
            }
        };
        // A loop whose body has no value may still be left by `ret`.
        let kind = if of_loop == Type::Nil { Type::Any } else { of_loop };
        if is_tail {
            self.give_type(&kind, span);
        }
        Ok(kind)
    }

    fn in_loop(&mut self, body: impl FnOnce(&mut Self) -> Result<Type>) -> Result<Type> {
        let outer = std::mem::replace(&mut self.is_in_loop, true);
        body(self).inspect(|_| self.is_in_loop = outer)
    }

    fn jump(&mut self, word: &str, span: Span) -> Type {
        if !self.is_in_loop {
            let advice = self.scope.is_in_branch.then(|| "end a parallel branch with `ret`".to_owned());
            self.report(fault("T028", format!("'{word}' is not inside a loop")).at(span).maybe_suggest(advice));
        }
        Type::Never
    }

    fn guard(&mut self, condition: &mut Expression, body: &mut Block, span: Span) -> Result<()> {
        self.expression(condition)?;
        let errors = self.errors;
        self.block(body, None, Some(span))?;
        let is_deliberate = body.last().is_some_and(|last| match &last.kind {
            StatementKind::Value(value) => matches!(value.kind, ExpressionKind::Unary(Unary::Err, _)),
            _ => leaves(last),
        });
        if errors == self.errors && !is_deliberate && (self.is_in_loop || value_position(body).is_none()) {
            let left = if self.is_in_main() { "ends the program" } else { "returns" };
            let warning = fault("W001", format!("this guard {left} when it holds")).at(span);
            self.report(warning.suggest("to go on afterwards, write `cond{…}{}`; to leave, say `ret`"));
        }
        Ok(())
    }

    fn items(&mut self, variables: &mut [Variable], value: &mut Expression) -> Result<()> {
        let kinds = match &mut value.kind {
            ExpressionKind::Parallel(branches) => self.branches(branches, value.span)?,
            ExpressionKind::List(items) => self.expressions(items)?,
            _ => {
                let whole = self.expression(value)?;
                vec![self.item(&whole, value.span, "T023"); variables.len()]
            }
        };
        if kinds.len() != variables.len() {
            let message = format!("there are {} names for {} values", variables.len(), kinds.len());
            self.report(fault("T006", message).at(value.span).suggest("name each value; `_` drops one"));
        }
        for (index, variable) in variables.iter_mut().enumerate() {
            self.bind(variable, kinds.get(index).cloned().unwrap_or(Type::Any));
        }
        Ok(())
    }

    /// Binding a name that is in scope changes that variable.
    fn bind(&mut self, variable: &mut Variable, kind: Type) {
        let (block_start, branch_start, name) = (self.scope.block_start, self.scope.branch_start, &variable.name);
        let Some(local) = self.scope.get(&name.text).filter(|_| !matches!(&*name.text, "" | "_")) else {
            variable.slot = self.scope.declare(&name.text, kind);
            return;
        };
        local.kind = if local.slot < block_start { local.kind.join(&kind) } else { kind };
        variable.slot = local.slot;
        if local.slot < branch_start {
            let error = fault("T030", format!("a parallel branch cannot change '{}'", name.text)).at(name.span);
            self.report(error.suggest("use a new name, or give the value as the branch's result"));
        }
    }
}

fn leaves(statement: &Statement) -> bool {
    matches!(statement.kind, StatementKind::Return(_) | StatementKind::Break(_) | StatementKind::Continue)
}

/// Visits each expression that may give the statement its value.
fn visit_values(statement: &mut Statement, visit: &mut dyn FnMut(&mut Expression)) {
    let blocks = match &mut statement.kind {
        StatementKind::Each { body, .. } | StatementKind::While { body, .. } => vec![body],
        StatementKind::Value(Expression { kind: ExpressionKind::Ternary(_, blocks), .. }) => Vec::from_iter(blocks),
        StatementKind::Value(Expression { kind: ExpressionKind::Match(_, arms), .. }) => {
            arms.iter_mut().map(|arm| &mut arm.body).collect()
        }
        StatementKind::Value(value) => return visit(value),
        _ => return,
    };
    for block in blocks {
        value_position(block).into_iter().for_each(|position| visit_values(&mut block[position], visit));
    }
}

/// The main program's value is printed, so a `prnt` that would give that value gives none.
fn print_once(value: &mut Expression) {
    if let ExpressionKind::Call(call) = &mut value.kind
        && matches!(call.target, Target::Builtin(builtin) if builtin.name == "prnt" && !call.unwraps)
    {
        call.target = Target::Builtin(&builtins::PRINT_ONLY);
    }
}
