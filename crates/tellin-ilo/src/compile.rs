//! From a verified tree to bytecode.

use std::rc::Rc;

use tellin_kernel::Process;

use crate::code::{Code, Label, Op, Operand, Register, Routine};
use crate::diagnostic::{Result, Span};
use crate::syntax::tree::{
    Arm, Block, Call, Expression, ExpressionKind, Function, Lazy, Name, Statement, StatementKind, Target, Unary,
    value_position,
};
use crate::value::{Table, Value};

struct Loop {
    start: Label,
    breaks: Vec<Label>,
    result: Option<Register>,
}

/// What becomes of a value.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Dropped,
    Kept(Register),
    Returned,
}

struct Compiler<'a> {
    process: &'a Process,
    code: Code,
    /// The first free register, and the most that were ever taken.
    free: Register,
    registers: u32,
    loops: Vec<Loop>,
    span: Span,
}

pub fn compile(functions: &[Function], process: &Process) -> Result<Code> {
    let code = Code { constants: vec![Value::NIL], ..Code::default() };
    let mut compiler = Compiler { process, code, free: 0, registers: 0, loops: Vec::new(), span: Span::default() };
    for (number, function) in functions.iter().enumerate() {
        let entry = compiler.here();
        (compiler.free, compiler.registers, compiler.span) = (function.slots, function.slots, function.name.span);
        match function.tool {
            Some(_) => _ = compiler.emit(Op::Tool(number as u32)),
            None => compiler.block(&function.body, Use::Returned)?,
        }
        compiler.code.routines.push(Routine {
            name: function.name.text.clone(),
            entry,
            parameters: function.parameters.len() as u32,
            registers: compiler.registers,
            returns: function.returns.clone(),
            tool: function.tool,
        });
    }
    Ok(compiler.code)
}

const NIL: Operand = Operand::Constant(0);

/// Whether computing it surely changes no variable. It looks only a little way down.
fn is_plain(expression: &Expression, depth: usize) -> bool {
    let are_plain = |parts: &[Expression]| depth > 0 && parts.iter().all(|part| is_plain(part, depth - 1));
    match &expression.kind {
        ExpressionKind::Literal(_) | ExpressionKind::Local(_) => true,
        ExpressionKind::Binary(_, sides) => are_plain(&sides[..]),
        ExpressionKind::Call(call) => are_plain(&call.arguments),
        ExpressionKind::Field { of, .. } | ExpressionKind::Index { of, .. } => are_plain(std::slice::from_ref(of)),
        _ => false,
    }
}

impl Compiler<'_> {
    fn here(&self) -> Label {
        self.code.ops.len() as Label
    }

    fn emit(&mut self, op: Op) -> Label {
        self.code.ops.push(op);
        self.code.spans.push(self.span);
        self.here() - 1
    }

    /// Points the jump at the next op.
    fn land(&mut self, jump: Label) {
        let here = self.here();
        match &mut self.code.ops[jump as usize] {
            Op::Jump(target)
            | Op::JumpIf { target, .. }
            | Op::JumpUnless { target, .. }
            | Op::JumpIfPresent { target, .. }
            | Op::Test { target, .. }
            | Op::NextItem { target, .. }
            | Op::NextNumber { target, .. }
            | Op::Parallel { target, .. }
            | Op::ParallelMap { target, .. } => *target = here,
            _ => unreachable!("only jumps are landed"),
        }
    }

    fn temporary(&mut self) -> Register {
        self.free += 1;
        self.registers = self.registers.max(self.free);
        self.free - 1
    }

    fn constant(&mut self, value: Value) -> Operand {
        self.code.constants.push(value);
        Operand::Constant(self.code.constants.len() as u32 - 1)
    }

    fn name(&mut self, name: &Name) -> u32 {
        self.code.names.push((*name.text).into());
        self.code.names.len() as u32 - 1
    }

    /// Compiles a node, whose ops get its span and whose temporaries are free afterwards.
    fn node<T>(&mut self, span: Span, compile: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.process.tick(2)?;
        self.process.check_stack()?;
        let outer = (self.free, std::mem::replace(&mut self.span, span));
        compile(self).inspect(|_| (self.free, self.span) = outer)
    }

    fn deliver(&mut self, from: Operand, goal: Use) {
        match (goal, from) {
            (Use::Kept(to), _) => _ = self.emit(Op::Move { to, from }),
            (Use::Returned, _) => _ = self.emit(Op::Return(from)),
            (Use::Dropped, Operand::Take(register)) => _ = self.emit(Op::Clear(register)),
            (Use::Dropped, _) => {}
        }
    }

    fn block(&mut self, block: &Block, goal: Use) -> Result<()> {
        let (position, free) = (value_position(block), self.free);
        // Guards that follow the value must still run.
        let held = position.filter(|last| last + 1 < block.len() && goal != Use::Dropped).map(|_| self.temporary());
        for (index, statement) in block.iter().enumerate() {
            let own = if position == Some(index) { held.map_or(goal, Use::Kept) } else { Use::Dropped };
            self.node(statement.span, |compiler| compiler.statement(statement, own))?;
        }
        if position.is_none() || held.is_some() {
            self.deliver(held.map_or(NIL, Operand::Take), goal);
        }
        self.free = free;
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, goal: Use) -> Result<()> {
        match &statement.kind {
            StatementKind::Value(value) => self.value(value, goal)?,
            StatementKind::Return(value) => self.value(value, Use::Returned)?,
            StatementKind::Bind(variable, value) => self.bind(value, variable.slot)?,
            StatementKind::Fields(variables, value) => {
                let of = Operand::Copy(self.computed(value)?);
                for variable in variables {
                    let name = self.name(&variable.name);
                    self.emit(Op::Field { to: variable.slot, of, name, is_safe: false });
                }
            }
            StatementKind::Items(variables, value) => {
                let of = self.computed(value)?;
                self.emit(Op::Length { of, length: variables.len() as u32 });
                for (index, variable) in (0..).zip(variables) {
                    self.emit(Op::Index { to: variable.slot, of: Operand::Copy(of), index, is_safe: false });
                }
            }
            StatementKind::Guard(condition, body) => {
                let skip = self.unless(condition)?;
                self.block(body, Use::Returned)?;
                self.land(skip);
            }
            StatementKind::Each { variable, over, end, body } => {
                let (state, to) = (self.computed(over)?, variable.slot);
                self.computed(
                    end.as_ref()
                        .unwrap_or(&Expression { kind: ExpressionKind::Literal(Value::count(0)), span: over.span }),
                )?;
                let next = if end.is_some() {
                    Op::NextNumber { state, to, target: 0 }
                } else {
                    Op::NextItem { state, to, target: 0 }
                };
                self.repeat(|compiler| Ok(compiler.emit(next)), body, goal)?;
                self.emit(Op::Clear(state));
            }
            StatementKind::While { condition, body, born } => {
                born.clone().for_each(|slot| _ = self.emit(Op::Clear(slot)));
                self.repeat(|compiler| compiler.unless(condition), body, goal)?;
            }
            StatementKind::Break(value) => {
                let result = self.loops.last().and_then(|inner| inner.result);
                value.iter().try_for_each(|value| self.value(value, result.map_or(Use::Dropped, Use::Kept)))?;
                let jump = self.emit(Op::Jump(0));
                self.loops.last_mut().into_iter().for_each(|inner| inner.breaks.push(jump));
            }
            StatementKind::Continue => _ = self.emit(Op::Jump(self.loops.last().map_or(0, |inner| inner.start))),
        }
        Ok(())
    }

    /// `test` gives the jump that ends the loop.
    fn repeat(&mut self, test: impl FnOnce(&mut Self) -> Result<Label>, body: &Block, goal: Use) -> Result<()> {
        let result = (goal != Use::Dropped).then(|| self.temporary());
        result.into_iter().for_each(|result| _ = self.emit(Op::Clear(result)));
        let start = self.here();
        let breaks = vec![test(self)?];
        self.loops.push(Loop { start, breaks, result });
        self.block(body, result.map_or(Use::Dropped, Use::Kept))?;
        self.emit(Op::Jump(start));
        self.loops.pop().into_iter().flat_map(|done| done.breaks).for_each(|jump| self.land(jump));
        result.into_iter().for_each(|result| self.deliver(Operand::Take(result), goal));
        Ok(())
    }

    /// Gives the jump that is taken if the condition is false.
    fn unless(&mut self, condition: &Expression) -> Result<Label> {
        self.node(condition.span, |compiler| {
            let op = match &condition.kind {
                ExpressionKind::Binary(operator, sides) if operator.is_comparison() => {
                    let (left, right) = compiler.sides(sides, None)?;
                    Op::JumpUnless { operator: *operator, left, right, target: 0 }
                }
                ExpressionKind::Unary(Unary::Not, inner) => {
                    Op::JumpIf { when: true, test: compiler.operand(inner)?, target: 0 }
                }
                _ => Op::JumpIf { when: false, test: compiler.operand(condition)?, target: 0 },
            };
            Ok(compiler.emit(op))
        })
    }

    fn operand(&mut self, expression: &Expression) -> Result<Operand> {
        Ok(match &expression.kind {
            ExpressionKind::Literal(value) => self.constant(value.clone()),
            ExpressionKind::Local(slot) => Operand::Copy(*slot),
            _ => Operand::Take(self.computed(expression)?),
        })
    }

    /// Into the next free register.
    fn computed(&mut self, expression: &Expression) -> Result<Register> {
        let register = self.temporary();
        self.node(expression.span, |compiler| compiler.step(expression, register, None)).and(Ok(register))
    }

    /// Into a variable, whose old value the last step may then change in place: `xs=+=xs x` copies nothing.
    fn bind(&mut self, value: &Expression, slot: Register) -> Result<()> {
        if matches!(value.kind, ExpressionKind::Lazy(..) | ExpressionKind::Ternary(..) | ExpressionKind::Match(..)) {
            return self.value(value, Use::Kept(slot));
        }
        self.node(value.span, |compiler| compiler.step(value, slot, Some(slot)))
    }

    fn value(&mut self, value: &Expression, goal: Use) -> Result<()> {
        self.node(value.span, |compiler| {
            let first = match &value.kind {
                ExpressionKind::Ternary(condition, [yes, no]) => return compiler.ternary(condition, yes, no, goal),
                ExpressionKind::Match(subject, arms) => return compiler.matching(subject, arms, goal),
                ExpressionKind::Binary(_, sides) => sides.first(),
                ExpressionKind::Call(call) => call.arguments.first(),
                _ => None,
            };
            let from = match first.map(|first| &first.kind) {
                // No variable outlives a return.
                Some(ExpressionKind::Local(slot)) if goal == Use::Returned => {
                    let to = compiler.temporary();
                    compiler.step(value, to, Some(*slot)).and(Ok(Operand::Take(to)))?
                }
                _ => compiler.operand(value)?,
            };
            compiler.deliver(from, goal);
            Ok(())
        })
    }

    /// `spent` is a variable that is not read after the last op.
    fn step(&mut self, expression: &Expression, to: Register, spent: Option<Register>) -> Result<()> {
        let op = match &expression.kind {
            ExpressionKind::Name(_) => unreachable!("the verifier has resolved every name"),
            ExpressionKind::Literal(_) | ExpressionKind::Local(_) => Op::Move { to, from: self.operand(expression)? },
            ExpressionKind::Ternary(..) | ExpressionKind::Match(..) => return self.value(expression, Use::Kept(to)),
            ExpressionKind::Call(call) => return self.call(call, to, spent),
            ExpressionKind::List(items) => Op::List { to, first: self.row(items, None)?, count: items.len() as u32 },
            ExpressionKind::Record(name, fields) => {
                let empty = Value::Record(Rc::new(Table::new((*name.text).into())));
                self.record(&Expression { kind: ExpressionKind::Literal(empty), span: name.span }, fields, to, None)?
            }
            ExpressionKind::With(of, fields) => self.record(of, fields, to, spent)?,
            ExpressionKind::Field { of, name, is_safe } => {
                Op::Field { to, of: self.operand(of)?, name: self.name(name), is_safe: *is_safe }
            }
            &ExpressionKind::Index { ref of, index, is_safe } => {
                Op::Index { to, of: self.operand(of)?, index, is_safe }
            }
            ExpressionKind::Unary(operator, inner) => Op::Unary { operator: *operator, to, from: self.operand(inner)? },
            ExpressionKind::Binary(operator, sides) => {
                let (left, right) = self.sides(sides, spent)?;
                Op::Binary { operator: *operator, to, left, right }
            }
            ExpressionKind::Lazy(operator, sides) => {
                self.value(&sides[0], Use::Kept(to))?;
                let skip = self.emit(match operator {
                    Lazy::Otherwise => Op::JumpIfPresent { test: to, target: 0 },
                    _ => Op::JumpIf { when: *operator == Lazy::Or, test: Operand::Copy(to), target: 0 },
                });
                return self.value(&sides[1], Use::Kept(to)).map(|()| self.land(skip));
            }
            ExpressionKind::Parallel(branches) => {
                let start = self.emit(Op::Parallel { to, count: branches.len() as u32, target: 0 });
                branches.iter().for_each(|_| _ = self.emit(Op::Jump(0)));
                for (jump, branch) in (start + 1..).zip(branches) {
                    self.land(jump);
                    self.block(branch, Use::Returned)?;
                }
                self.land(start);
                return Ok(());
            }
            ExpressionKind::ParallelMap(variable, list, body) => {
                let list = self.operand(list)?;
                let start = self.emit(Op::ParallelMap { to, list, item: variable.slot, target: 0 });
                return self.block(body, Use::Returned).map(|()| self.land(start));
            }
        };
        self.emit(op);
        Ok(())
    }

    fn sides(&mut self, [left, right]: &[Expression; 2], spent: Option<Register>) -> Result<(Operand, Operand)> {
        if !is_plain(right, 3) {
            let (left, right) = (self.computed(left)?, self.computed(right)?);
            spent.into_iter().for_each(|slot| _ = self.emit(Op::Clear(slot)));
            return Ok((Operand::Take(left), Operand::Take(right)));
        }
        let left = match &left.kind {
            // So that `s=s + a + b` appends in place too.
            ExpressionKind::Binary(..) if spent.is_some_and(|slot| !may_read(right, slot)) => {
                let to = self.temporary();
                self.node(left.span, |compiler| compiler.step(left, to, spent)).and(Ok(Operand::Take(to)))?
            }
            _ => self.operand(left)?,
        };
        Ok(match (left, self.operand(right)?) {
            (Operand::Copy(slot), right) if spent == Some(slot) && right != left => (Operand::Take(slot), right),
            sides => sides,
        })
    }

    /// Into consecutive registers, of which it gives the first.
    fn row<'e>(
        &mut self,
        items: impl IntoIterator<Item = &'e Expression>,
        spent: Option<Register>,
    ) -> Result<Register> {
        let (first, mut is_passed) = (self.free, false);
        for item in items {
            is_passed |= matches!(item.kind, ExpressionKind::Local(slot) if spent == Some(slot));
            self.computed(item)?;
        }
        spent.filter(|_| is_passed).into_iter().for_each(|slot| _ = self.emit(Op::Clear(slot)));
        Ok(first)
    }

    fn record(
        &mut self,
        of: &Expression,
        fields: &[(Name, Expression)],
        to: Register,
        spent: Option<Register>,
    ) -> Result<Op> {
        let first = self.row([of].into_iter().chain(fields.iter().map(|field| &field.1)), spent)?;
        let names = self.code.names.len() as u32;
        fields.iter().for_each(|field| _ = self.name(&field.0));
        Ok(Op::Record { to, first, names, count: fields.len() as u32 })
    }

    fn call(&mut self, call: &Call, to: Register, spent: Option<Register>) -> Result<()> {
        let spent = spent.filter(|slot| !matches!(call.target, Target::Local(callee) if callee == *slot));
        let (first, count) = (self.row(&call.arguments, spent)?, call.arguments.len() as u32);
        self.emit(match call.target {
            Target::Function(function) => Op::Call { function: function as u32, to, first },
            Target::Builtin(builtin) => Op::Builtin { builtin, to, first, count },
            Target::Local(callee) => Op::CallValue { callee, to, first, count },
            Target::Unknown => unreachable!("the verifier has resolved every call"),
        });
        if call.unwraps {
            self.emit(Op::Unwrap(to));
        }
        Ok(())
    }

    fn ternary(&mut self, condition: &Expression, yes: &Block, no: &Block, goal: Use) -> Result<()> {
        let skip = self.unless(condition)?;
        self.block(yes, goal)?;
        let end = self.emit(Op::Jump(0));
        self.land(skip);
        self.block(no, goal).map(|()| self.land(end))
    }

    fn matching(&mut self, subject: &Expression, arms: &[Arm], goal: Use) -> Result<()> {
        let (subject, mut ends) = (self.computed(subject)?, Vec::new());
        for arm in arms {
            self.code.patterns.push(arm.pattern.clone());
            let (pattern, to) =
                (self.code.patterns.len() as u32 - 1, arm.variable.as_ref().map_or(subject, |own| own.slot));
            let skip = self.emit(Op::Test { pattern, subject, to, target: 0 });
            self.block(&arm.body, goal)?;
            ends.push(self.emit(Op::Jump(0)));
            self.land(skip);
        }
        self.emit(Op::Unmatched(subject));
        ends.into_iter().for_each(|end| self.land(end));
        Ok(())
    }
}

/// For an expression that [`is_plain`].
fn may_read(expression: &Expression, slot: Register) -> bool {
    match &expression.kind {
        ExpressionKind::Literal(_) => false,
        ExpressionKind::Local(own) => *own == slot,
        ExpressionKind::Binary(_, sides) => sides.iter().any(|side| may_read(side, slot)),
        ExpressionKind::Call(call) if !matches!(call.target, Target::Local(_)) => {
            call.arguments.iter().any(|argument| may_read(argument, slot))
        }
        ExpressionKind::Field { of, .. } | ExpressionKind::Index { of, .. } => may_read(of, slot),
        _ => true,
    }
}
