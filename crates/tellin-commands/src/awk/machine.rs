//! The machine's state, and the loop that runs ops.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::rc::Rc;

use tellin_kernel::memory::{Buffer, Text};

use super::array::{Array, Key};
use super::code::{Address, Arithmetic, Op, Place, Program, Special, Variable};
use super::fields::Record;
use super::input::MainInput;
use super::lexer::Source;
use super::positions::Positions;
use super::streams::Streams;
use super::value::{Pattern, Value};
use crate::frame::{Error, List, Result, Run};

/// The cache of regexes made from strings is emptied when it has this many.
const MOST_PATTERNS: usize = 64;

pub struct Machine<'m, 'a> {
    pub run: &'m mut Run<'a>,
    pub program: &'m Program,
    pub sources: &'m [Source],
    pub globals: Vec<Value>,
    pub stack: List<Value>,
    /// Where the running function's locals start, and which function that is.
    pub base: usize,
    pub function: u32,
    frames: List<Frame>,
    /// The keys that each open `for … in` has left, the next one last.
    iterations: List<List<Key>>,
    /// The op that failed, or that may warn.
    pub address: Option<usize>,
    pub record: Record,
    pub input: MainInput<'a>,
    pub streams: Streams<'a>,
    pub ignore_case: bool,
    /// `BEGIN` or `END`, while those rules run.
    pub recordless: Option<&'static str>,
    patterns: HashMap<Text, Rc<Pattern>, foldhash::fast::FixedState>,
    /// The last seed, and the generator.
    pub random: (f64, fastrand::Rng),
    pub scratch: Buffer,
    pub positions: Positions,
}

/// What a caller gets back.
struct Frame {
    address: usize,
    base: usize,
    function: u32,
    iterations: usize,
}

/// How a run of ops ended. `exit` travels as [`Error::Exit`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Done,
    NextFile,
}

#[inline]
pub fn calculate(operator: Arithmetic, left: f64, right: f64) -> Result<f64> {
    Ok(match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide if right == 0.0 => return Err(Error::message("division by zero attempted")),
        Arithmetic::Remainder if right == 0.0 => return Err(Error::message("division by zero attempted in `%'")),
        Arithmetic::Divide => left / right,
        Arithmetic::Remainder if left > 0.0 && left as u32 as f64 == left && right as u32 as f64 == right => {
            f64::from(left as u32 % right as u32)
        }
        Arithmetic::Remainder => left % right,
        // Whole powers are multiplied out, as gawk does, so that the last digits agree.
        Arithmetic::Power if right as i32 as f64 == right => left.powi(right as i32),
        Arithmetic::Power => left.powf(right),
    })
}

impl<'m, 'a> Machine<'m, 'a> {
    pub fn new(run: &'m mut Run<'a>, program: &'m Program, sources: &'m [Source], operands: &[&[u8]]) -> Result<Self> {
        use Special::*;
        let (process, mut globals) = (run.process, vec![Value::Unset; program.global_count as usize]);
        let [arguments, environment, information] = [(); 3].map(|()| Array::default());
        for (index, argument) in [run.declaration.name.as_bytes()].iter().chain(operands).enumerate() {
            arguments.set(index, Value::Input(Text::new(argument)))?;
        }
        process
            .env()
            .iter()
            .try_for_each(|(name, value)| environment.set(Text::new(name), Value::Input(Text::new(value))))?;
        let (user, group) = (process.uid() as i32, process.gid() as i32);
        let numbers = [
            ("pid", process.pid()),
            ("ppid", process.parent_pid()),
            ("uid", user),
            ("euid", user),
            ("gid", group),
            ("egid", group),
        ];
        numbers.into_iter().try_for_each(|(name, number)| information.set(name, Value::Number(number.into())))?;
        let texts =
            [("version", "5.2.1"), ("FS", "FS"), ("platform", "posix"), ("strftime", "%a %b %e %H:%M:%S %Z %Y")];
        texts.into_iter().try_for_each(|(name, text)| information.set(name, text.into()))?;
        let texts = [
            (FieldSeparator, " "),
            (OutputFieldSeparator, " "),
            (RecordSeparator, "\n"),
            (OutputRecordSeparator, "\n"),
            (OutputFormat, "%.6g"),
            (ConversionFormat, "%.6g"),
            (SubscriptSeparator, "\x1c"),
            (FieldPattern, "[^[:space:]]+"),
            (FileName, ""),
            (Terminator, ""),
            (Errno, ""),
            (FieldWidths, ""),
        ];
        let numbers =
            [Record, FileRecord, MatchStart, ArgumentIndex, IgnoreCase].map(|special| (special, Value::Number(0.0)));
        let arrays = [(Arguments, arguments), (Environment, environment), (ProcessInfo, information)]
            .map(|(special, array)| (special, Value::Array(array)));
        let others = [(MatchLength, Value::Number(-1.0)), (ArgumentCount, Value::count(operands.len() + 1))];
        for (special, value) in
            texts.map(|(special, text)| (special, text.into())).into_iter().chain(numbers).chain(arrays).chain(others)
        {
            globals[special as usize] = value;
        }
        let (stack, frames, iterations, record, input, streams, patterns, scratch) = Default::default();
        let random = (1.0, fastrand::Rng::with_seed(1));
        Ok(Machine {
            run,
            program,
            sources,
            globals,
            stack,
            base: 0,
            function: 0,
            frames,
            iterations,
            address: None,
            record,
            input,
            streams,
            ignore_case: false,
            patterns,
            random,
            scratch,
            positions: Positions::default(),
            recordless: None,
        })
    }

    #[inline]
    pub fn special(&self, special: Special) -> &Value {
        &self.globals[special as usize]
    }

    #[inline]
    pub fn set_special(&mut self, special: Special, value: Value) {
        self.globals[special as usize] = value;
    }

    /// An element of `ARGV` or `PROCINFO`.
    pub fn special_element(&self, special: Special, key: impl Into<Key>) -> Option<Value> {
        if let Value::Array(array) = self.special(special) { array.get(&key.into()) } else { None }
    }

    /// The compiler keeps the stack balanced.
    #[inline]
    pub fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or_default()
    }

    #[inline(always)]
    pub fn pop_number(&mut self) -> f64 {
        let number = self.stack.last().map_or(0.0, Value::number);
        self.stack.truncate(self.stack.len().saturating_sub(1));
        number
    }

    #[inline]
    pub fn keep_scratch(&mut self, mut buffer: Buffer) {
        buffer.clear();
        self.scratch = buffer;
    }

    pub fn pattern(&mut self, value: &Value) -> Result<Rc<Pattern>> {
        if let Value::Regex(pattern) = value {
            return Ok(pattern.clone());
        }
        let source = self.text(value)?;
        self.run.process.tick(source.len() / 16)?;
        if let Some(pattern) = self.patterns.get(&source) {
            return Ok(pattern.clone());
        }
        let pattern = Pattern::new(source.clone(), self.run.utf8).map_err(|error| match error {
            Error::Message(message) => Error::message([b"invalid regexp: ", &*message].concat()),
            other => other,
        })?;
        if self.patterns.len() == MOST_PATTERNS {
            self.patterns.clear();
        }
        self.run.process.tick(64)?;
        self.patterns.insert(source, pattern.clone());
        Ok(pattern)
    }

    #[inline]
    fn compare_top(&mut self) -> Result<Option<Ordering>> {
        if let [.., Value::Number(left), Value::Number(right)] = self.stack[..] {
            self.stack.truncate(self.stack.len() - 2);
            return Ok(left.partial_cmp(&right));
        }
        let (right, left) = (self.pop(), self.pop());
        // A string on either side settles it without reading the other as a number.
        if !matches!(right, Value::String(_))
            && let Some(left) = left.numeric()
            && let Some(right) = right.numeric()
        {
            return Ok(left.partial_cmp(&right));
        }
        self.compare_texts(&self.text(&left)?, &self.text(&right)?).map(Some)
    }

    /// Runs a rule's ops, up to their end or a `next`.
    #[inline]
    pub fn execute(&mut self, start: Address) -> Result<Flow> {
        let floor = (self.frames.len(), self.stack.len(), self.iterations.len(), self.base, self.function);
        let mut address = start as usize;
        let outcome = self.dispatch(&mut address);
        if matches!(outcome, Err(Error::Message(_))) {
            self.address = Some(address - 1);
        }
        self.frames.truncate(floor.0);
        self.stack.truncate(floor.1);
        self.iterations.truncate(floor.2);
        (self.base, self.function) = (floor.3, floor.4);
        outcome
    }

    /// Calls a function from outside the loop, for sorting.
    pub fn call(&mut self, function: u32, arguments: [Value; 4]) -> Result<Value> {
        self.run.process.check_stack()?;
        self.stack.extend(arguments)?;
        // The op before the rules for `END` is an `End`, which is where this call returns to.
        let (frames, mut address) = (self.frames.len(), self.program.end as usize - 1);
        self.enter(function, 4, &mut address)?;
        self.dispatch(&mut address)?;
        if self.frames.len() > frames {
            Err(Error::message("`next' cannot be called from a comparison function"))
        } else {
            Ok(self.pop())
        }
    }

    fn enter(&mut self, index: u32, count: u32, address: &mut usize) -> Result {
        let function = &self.program.functions[index as usize];
        self.run.process.tick(self.program.stride() + function.parameters.len())?;
        if count as usize > function.parameters.len() {
            self.address = Some(*address - 1);
            self.warn([b"function `", &function.name[..], b"' called with more arguments than declared"].concat());
        }
        self.frames.push(Frame {
            address: *address,
            base: self.base,
            function: self.function,
            iterations: self.iterations.len(),
        })?;
        (self.base, self.function, *address) = (self.stack.len() - count as usize, index, function.start as usize);
        Ok(self.stack.extend((count as usize..function.parameters.len()).map(|_| Value::Unset))?)
    }

    fn dispatch(&mut self, address: &mut usize) -> Result<Flow> {
        let (program, process) = (self.program, self.run.process);
        macro_rules! jump_if {
            ($condition:expr, $target:expr) => {
                if $condition {
                    process.tick(program.stride())?;
                    *address = $target as usize;
                }
            };
        }
        loop {
            let op = &program.ops[*address];
            *address += 1;
            match *op {
                Op::Number(number) => self.stack.push(Value::Number(number))?,
                Op::Constant(index) => self.stack.push(program.constants[index as usize].clone())?,
                Op::Get(Place::Variable(variable)) if let &Value::Number(number) = self.slot(variable) => {
                    self.stack.push(Value::Number(number))?;
                }
                Op::Get(place) => self.get(place).and_then(|value| Ok(self.stack.push(value)?))?,
                Op::Field(number) => self.field(number as usize).and_then(|value| Ok(self.stack.push(value)?))?,
                Op::FieldNumber(number) => {
                    let number = self.field_number(number as usize)?;
                    self.stack.push(Value::Number(number))?;
                }
                Op::AddByField(variable, field) => self.add_by_field(variable, field as usize)?,
                Op::Set { place, kept } => {
                    let (target, value) = (self.target(place)?, self.pop());
                    if kept {
                        self.stack.push(value.clone())?;
                    }
                    self.set(target, value)?;
                }
                Op::Update { place: Place::Variable(variable), operator, kept: false }
                    if let &Value::Number(left) = self.slot(variable) =>
                {
                    *self.slot_mut(variable) = Value::Number(calculate(operator, left, self.pop_number())?);
                }
                Op::Update { place, operator, kept } => {
                    let (target, right) = (self.target(place)?, self.pop_number());
                    let (_, new) = self.update(target, |left| calculate(operator, left, right))?;
                    self.stack.extend(kept.then_some(Value::Number(new)))?;
                }
                Op::Increment { place: Place::Variable(variable), by, kept: false, .. }
                    if let Value::Number(number) = self.slot_mut(variable) =>
                {
                    *number += f64::from(by);
                }
                Op::Increment { place, by, postfix, kept } => {
                    let target = self.target(place)?;
                    let (old, new) = self.update(target, |old| Ok(old + f64::from(by)))?;
                    self.stack.extend(kept.then_some(Value::Number(if postfix { old } else { new })))?;
                }
                Op::Pop => drop(self.pop()),
                Op::Arithmetic(operator) => {
                    let (right, left) = (self.pop_number(), self.pop_number());
                    self.stack.push(Value::Number(calculate(operator, left, right)?))?;
                }
                Op::Compare(comparison) => {
                    let holds = comparison.holds(self.compare_top()?);
                    self.stack.push(holds.into())?;
                }
                Op::Jump(next) => jump_if!(true, next),
                Op::JumpIf(when, next) => jump_if!(self.pop().is_true() == when, next),
                Op::JumpIfCompared(comparison, when, next) => {
                    jump_if!(comparison.holds(self.compare_top()?) == when, next)
                }
                Op::NextKey(done) => match self.iterations.last_mut().and_then(List::pop) {
                    Some(key) => self.stack.push(Value::String(key.text()))?,
                    None => *address = done as usize,
                },
                Op::Call { function, count } => self.enter(function, count, address)?,
                Op::Return => {
                    let value = self.pop();
                    let Some(frame) = self.frames.pop() else { return Ok(Flow::Done) };
                    self.stack.truncate(self.base);
                    self.iterations.truncate(frame.iterations);
                    (*address, self.base, self.function) = (frame.address, frame.base, frame.function);
                    self.stack.push(value)?;
                }
                Op::Next | Op::NextFile if let Some(rule) = self.recordless.filter(|_| !self.frames.is_empty()) => {
                    let word = if matches!(op, Op::Next) { "next" } else { "nextfile" };
                    return Err(Error::message(format!("`{word}' cannot be called from a `{rule}' rule")));
                }
                Op::End | Op::Next => return Ok(Flow::Done),
                Op::NextFile => return Ok(Flow::NextFile),
                _ => self.step(*op, address)?,
            }
        }
    }

    /// The ops that do more work. They have a frame of their own, to keep that of the loop small.
    #[inline(never)]
    fn step(&mut self, op: Op, address: &mut usize) -> Result {
        self.address = Some(*address - 1);
        let value = match op {
            Op::Array(place) => Value::Array(self.target(place).and_then(|target| self.array_at(target))?),
            Op::Argument(place) => self.argument(place)?,
            Op::Negate => Value::Number(-self.pop().number()),
            Op::Plus => Value::Number(self.pop().number()),
            Op::Not => (!self.pop().is_true()).into(),
            Op::Concatenate(count) => Value::String(self.join_top(count, b"")?),
            Op::Subscript(count) => {
                Value::String(self.join_top(count, &self.text(self.special(Special::SubscriptSeparator))?)?)
            }
            Op::Contains => {
                let (array, key) = (self.pop_array()?, self.pop_key()?);
                array.get(&key).is_some().into()
            }
            Op::Match { negated } => {
                let (pattern, subject) = (self.pop(), self.pop());
                let (pattern, subject) = (self.pattern(&pattern)?, self.text(&subject)?);
                (pattern.regex(self.ignore_case)?.is_match(self.run, &subject)? != negated).into()
            }
            Op::MatchRecord(index) => {
                let pattern = self.pattern(&self.program.constants[index as usize])?;
                self.whole_record()?;
                pattern.regex(self.ignore_case)?.is_match(self.run, &self.record.text)?.into()
            }
            Op::Getline(supply, place) => Value::Number(self.getline(supply, place)?.into()),
            Op::Substitute { all, place } => Value::count(self.substitute(all, place)?),
            Op::Builtin(builtin, count) => self.builtin(builtin, count as usize)?,
            _ => return self.step_statement(op, address),
        };
        Ok(self.stack.push(value)?)
    }

    fn step_statement(&mut self, op: Op, address: &mut usize) -> Result {
        match op {
            Op::Print { formatted, count, redirection } => self.print(formatted, count as usize, redirection)?,
            Op::Append(variable, count) => self.append(variable, count)?,
            Op::OpenKeys => {
                let array = self.pop_array()?;
                let mut keys =
                    self.ordered_keys(&array, self.special_element(Special::ProcessInfo, "sorted_in"), "@unsorted")?;
                keys.reverse();
                self.iterations.push(keys)?;
            }
            Op::CloseKeys => drop(self.iterations.pop()),
            Op::DeleteAll => self.pop_array()?.clear(),
            Op::DeleteElement => self.pop_array()?.remove(self.pop_key()?),
            Op::CallByName(count) => {
                let name = self.pop();
                let name = self.text(&name)?;
                match (self.program.function(&name), super::code::Builtin::find(&name)) {
                    (Some(function), _) => self.enter(function, count, address)?,
                    (_, Some(_)) => return Err(Error::unsupported("an indirect call of a builtin")),
                    _ => {
                        return Err(Error::message(
                            [b"`", &*name, b"' is not a function, so it cannot be called indirectly"].concat(),
                        ));
                    }
                }
            }
            Op::Exit { has_status } => {
                if has_status {
                    self.run.status = self.pop().number() as i64 as u8;
                }
                return Err(Error::Exit(self.run.status));
            }
            _ => {}
        }
        Ok(())
    }

    fn append(&mut self, variable: Variable, count: u32) -> Result {
        let suffix = self.join_top(count, b"")?;
        let old = self.get(Place::Variable(variable))?;
        let mut text = self.text(&old)?;
        drop((old, std::mem::take(self.slot_mut(variable))));
        self.positions.forget(&text);
        text.append(&suffix)?;
        *self.slot_mut(variable) = Value::String(text);
        Ok(())
    }
}
