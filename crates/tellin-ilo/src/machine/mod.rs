//! The machine. Calls are frames on the heap; only a builtin that calls a function goes deeper on the real stack.

mod operators;
mod parallel;

use std::cell::Cell;
use std::rc::Rc;

use smallvec::SmallVec;
use tellin_kernel::memory::Counted;
use tellin_kernel::{DepthGuard, Process};

use crate::builtins::{self, Builtin, Generator, commands};
use crate::code::{Code, Label, Op, Operand, Register};
use crate::diagnostic::{Failure, Result, fault};
use crate::syntax::tree::Binary;
use crate::value::{List, Value};

/// How a function ended.
pub enum Exit {
    Returned(Value),
    /// `!` met this error.
    Raised(Value),
}

struct Frame {
    resume: usize,
    base: usize,
    top: usize,
    to: Register,
    _depth: DepthGuard,
}

pub struct Machine<'p> {
    pub process: &'p Process,
    pub code: Rc<Code>,
    /// `None` if the program draws no random number.
    pub generator: Option<Generator>,
    pub regexes: builtins::Regexes,
    registers: Counted<Value>,
    frames: Counted<Frame>,
    /// Where the registers of the running function end.
    top: usize,
    /// How many branches of the whole program are running.
    branches: Rc<Cell<usize>>,
}

impl<'p> Machine<'p> {
    pub fn new(code: Rc<Code>, generator: Option<Generator>, process: &'p Process) -> Machine<'p> {
        let (registers, frames) = (Counted::new(), Counted::new());
        Machine {
            process,
            code,
            generator,
            regexes: Default::default(),
            registers,
            frames,
            top: 0,
            branches: Rc::default(),
        }
    }

    /// Runs a function to its end, above whatever is running.
    pub fn enter(&mut self, function: u32, arguments: &mut [Value]) -> Result<Exit> {
        let (_depth, base) = (self.process.descend()?, self.top);
        let entry = self.open(function, base, arguments.len())?;
        self.registers[base..].iter_mut().zip(arguments).for_each(|(register, argument)| *register = argument.take());
        self.run(entry, base).inspect(|_| self.top = base)
    }

    pub fn call(&mut self, callee: &Value, arguments: &mut [Value]) -> Result<Value> {
        match callee {
            Value::Function(function, _) => match self.enter(*function, arguments)? {
                Exit::Returned(value) | Exit::Raised(value) => Ok(value),
            },
            Value::Builtin(builtin) if builtin.arity == arguments.len() => {
                let _depth = self.process.descend()?;
                builtin.call(self, arguments)
            }
            Value::Builtin(builtin) => Err(wrong_count(builtin.name, builtin.arity, arguments.len())),
            other => Err(fault("R004", format!("{} cannot be called", other.kind())).into()),
        }
    }

    /// Makes room for a function's registers from `base` on, and gives its first op.
    #[inline]
    fn open(&mut self, function: u32, base: usize, count: usize) -> Result<usize> {
        let routine = &self.code.routines[function as usize];
        if routine.parameters as usize != count {
            return Err(wrong_count(&routine.name, routine.parameters as usize, count));
        }
        self.process.tick(2 + routine.registers as usize / 2)?;
        self.top = base + routine.registers as usize;
        if self.registers.len() < self.top {
            self.registers.extend(std::iter::repeat_n(Value::NIL, self.top - self.registers.len()))?;
        }
        Ok(routine.entry as usize)
    }

    fn run(&mut self, mut at: usize, base: usize) -> Result<Exit> {
        let code = self.code.clone();
        self.execute(&code, &mut at, base).map_err(|mut failure| {
            if let Failure::Fault(fault) = &mut failure
                && fault.span.is_none()
            {
                let index = code.routines.partition_point(|routine| (routine.entry as usize) < at);
                let name = &code.routines[index - 1].name;
                fault.span = Some(code.spans[at - 1]);
                fault.notes.extend((!name.is_empty()).then(|| format!("in function '{name}'")));
            }
            failure
        })
    }

    #[inline(always)]
    fn peek<'a>(&'a self, code: &'a Code, base: usize, operand: Operand) -> &'a Value {
        match operand {
            Operand::Copy(register) | Operand::Take(register) => &self.registers[base + register as usize],
            Operand::Constant(index) => &code.constants[index as usize],
        }
    }

    #[inline(always)]
    fn fetch(&mut self, code: &Code, base: usize, operand: Operand) -> Value {
        match operand {
            Operand::Take(register) => self.registers[base + register as usize].take(),
            _ => self.peek(code, base, operand).clone(),
        }
    }

    fn gather(&mut self, first: usize, count: u32) -> SmallVec<[Value; 4]> {
        self.registers[first..][..count as usize].iter_mut().map(Value::take).collect()
    }

    fn builtin(&mut self, builtin: &'static Builtin, first: usize, count: u32) -> Result<Value> {
        let mut arguments = self.gather(first, count);
        builtin.call(self, &mut arguments)
    }

    /// `at` is left just past the op that failed.
    fn execute(&mut self, code: &Code, at: &mut usize, mut base: usize) -> Result<Exit> {
        let (process, floor) = (self.process, self.frames.len());
        let jump_if = |holds: bool, target: Label, at: &mut usize| *at = if holds { target as usize } else { *at };
        loop {
            *at += 1;
            let place = |register: Register| base + register as usize;
            let exit = 'op: {
                let (to, value) = match code.ops[*at - 1] {
                    Op::Move { to, from } => (to, self.fetch(code, base, from)),
                    Op::Clear(register) => (register, Value::NIL),
                    Op::Unary { operator, to, from } => (to, operators::unary(operator, self.fetch(code, base, from))?),
                    Op::Binary { operator, to, left, right } => {
                        match (operator, self.peek(code, base, left), self.peek(code, base, right)) {
                            (Binary::Add, Value::Number(left), Value::Number(right)) => {
                                (to, Value::Number(left + right))
                            }
                            (Binary::Subtract, Value::Number(left), Value::Number(right)) => {
                                (to, Value::Number(left - right))
                            }
                            (Binary::Multiply, Value::Number(left), Value::Number(right)) => {
                                (to, Value::Number(left * right))
                            }
                            _ => {
                                let (left, right) = (self.fetch(code, base, left), self.fetch(code, base, right));
                                (to, operators::binary(operator, left, right, process)?)
                            }
                        }
                    }
                    Op::List { to, first, count } => {
                        (to, Value::list(self.registers[place(first)..][..count as usize].iter_mut().map(Value::take))?)
                    }
                    Op::Record { to, first, names, count } => {
                        let names = &code.names[names as usize..][..count as usize];
                        (to, operators::record(&mut self.registers[place(first)..], names, process)?)
                    }
                    Op::Field { to, of, name, is_safe } => {
                        (to, operators::field(&self.fetch(code, base, of), &code.names[name as usize], is_safe)?)
                    }
                    Op::Index { to, of, index, is_safe } => {
                        (to, operators::index(&self.fetch(code, base, of), index as usize, is_safe)?)
                    }
                    Op::Length { of, length } => {
                        operators::require_length(&self.registers[place(of)], length as usize)?;
                        break 'op None;
                    }
                    Op::Jump(target) => {
                        process.tick(at.saturating_sub(target as usize))?;
                        *at = target as usize;
                        break 'op None;
                    }
                    Op::JumpIf { when, test, target } => {
                        jump_if(self.fetch(code, base, test).is_true() == when, target, at);
                        break 'op None;
                    }
                    Op::JumpUnless { operator, left, right, target } => {
                        let holds = match (self.peek(code, base, left), self.peek(code, base, right)) {
                            (Value::Number(left), Value::Number(right)) => {
                                operators::compare_numbers(operator, *left, *right)
                            }
                            _ => operators::compare(
                                operator,
                                &self.fetch(code, base, left),
                                &self.fetch(code, base, right),
                                process,
                            )?,
                        };
                        jump_if(!holds, target, at);
                        break 'op None;
                    }
                    Op::JumpIfPresent { test, target } => {
                        jump_if(!self.registers[place(test)].is_nil(), target, at);
                        break 'op None;
                    }
                    Op::Test { pattern, subject, to, target } => {
                        match operators::test(
                            &code.patterns[pattern as usize],
                            &mut self.registers[place(subject)],
                            process,
                        )? {
                            Some(bound) => (to, bound),
                            None => {
                                *at = target as usize;
                                break 'op None;
                            }
                        }
                    }
                    Op::Unmatched(subject) => {
                        let kind = self.registers[place(subject)].kind();
                        return Err(fault("R004", format!("no arm matches this value, which is {kind}"))
                            .suggest("add the arm `_:…`")
                            .into());
                    }
                    Op::NextItem { state, to, target } | Op::NextNumber { state, to, target } => {
                        let is_range = matches!(code.ops[*at - 1], Op::NextNumber { .. });
                        match operators::next(&mut self.registers[place(state)..][..2], is_range)? {
                            Some(item) => (to, item),
                            None => {
                                *at = target as usize;
                                break 'op None;
                            }
                        }
                    }
                    Op::Call { function, to, first } => {
                        self.frames.push(Frame { resume: *at, base, top: self.top, to, _depth: process.descend()? })?;
                        base = place(first);
                        *at = self.open(function, base, code.routines[function as usize].parameters as usize)?;
                        break 'op None;
                    }
                    Op::CallValue { callee, to, first, count } => {
                        let (callee, mut arguments) =
                            (self.registers[place(callee)].clone(), self.gather(place(first), count));
                        (to, self.call(&callee, &mut arguments)?)
                    }
                    Op::Builtin { builtin, to, first, count } => (to, self.builtin(builtin, place(first), count)?),
                    Op::Tool(function) => {
                        let routine = &code.routines[function as usize];
                        let arguments = self.gather(base, routine.parameters);
                        break 'op Some(Exit::Returned(commands::call_tool(routine, &arguments, self)?));
                    }
                    Op::Unwrap(register) => match self.registers[place(register)].take() {
                        Value::Ok(inner) => (register, inner.value.clone()),
                        error @ Value::Err(_) => break 'op Some(Exit::Raised(error)),
                        other => {
                            return Err(fault("R004", format!("'!' needs a result, but has {}", other.kind())).into());
                        }
                    },
                    Op::Return(from) => break 'op Some(Exit::Returned(self.fetch(code, base, from))),
                    op @ (Op::Parallel { to, target, .. } | Op::ParallelMap { to, target, .. }) => {
                        let exit = self.parallel(code, op, *at, base)?;
                        *at = target as usize;
                        match exit {
                            Exit::Returned(results) => (to, results),
                            raised => break 'op Some(raised),
                        }
                    }
                };
                self.registers[place(to)] = value;
                None
            };
            let Some(exit) = exit else { continue };
            self.registers[base..self.top].fill_with(|| Value::NIL);
            let Some(frame) = (self.frames.len() > floor).then(|| self.frames.pop()).flatten() else { return Ok(exit) };
            let (Exit::Returned(value) | Exit::Raised(value)) = exit;
            (*at, base, self.top) = (frame.resume, frame.base, frame.top);
            self.registers[base + frame.to as usize] = value;
        }
    }
}

fn wrong_count(name: &str, wanted: usize, given: usize) -> Failure {
    fault("R004", format!("'{name}' has {wanted} parameters, but was given {given} values")).into()
}

fn to_visit(list: &Value) -> Result<&List> {
    match list {
        Value::List(list) => Ok(list),
        other => Err(fault("R007", format!("'@' needs a list, but has {}", other.kind())).into()),
    }
}
