//! Runs a program. A filter with several results leaves a choice point, to which the machine later backtracks.

use super::code::{Argument, Op, Program};
use super::state::{Chain, Stack};
use crate::builtins::{Context, Regexes};
use crate::json::excerpt;
use crate::value::{Array, Object, path};
use crate::{Error, Result, Value};
use smallvec::SmallVec;
use std::mem::take;
use tellin_kernel::Process;
use tellin_kernel::memory::Counted;

/// What a filter may ask of the command that runs it.
pub trait Host {
    /// For `input` and `inputs`.
    fn next_input(&mut self) -> Result<Option<Value>>;
    /// The name of the file being read, or null, and the number of lines read from it.
    fn position(&self) -> Result<(Value, usize)>;
    fn write_error(&mut self, text: &[u8]);
    /// Where modules are sought, and the directory of the filter.
    fn library(&self) -> (&[&[u8]], &[u8]);
}

struct Choice {
    address: usize,
    value: Value,
    /// Where `Each` goes on.
    position: usize,
    bindings: Chain,
    trail: Chain,
    top: usize,
    protected: usize,
    handler: usize,
}

/// The address of a choice point that only errors lead to has this added.
const CATCH: usize = 1 << (usize::BITS - 1);

pub struct Machine<'a> {
    code: &'a [Op],
    process: &'a Process,
    regexes: Regexes,
    address: usize,
    value: Value,
    position: usize,
    bindings: Chain,
    /// Inside `path(…)`: the value that the path leads to, and then its keys, the last first.
    trail: Chain,
    stack: Stack,
    choices: Counted<Choice>,
    /// The number of choice points up to that of the innermost `try`.
    handler: usize,
    /// The last `break` that a `try` caught, as that saw it, and its label's mark. It goes on if it is thrown again.
    caught_break: Option<(Value, usize)>,
}

enum Flow {
    Next,
    Backtrack,
    Output,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, process: &'a Process) -> Self {
        Machine {
            code: &program.code,
            process,
            regexes: Regexes::default(),
            address: 0,
            value: Value::Null,
            position: 0,
            bindings: Chain::default(),
            trail: Chain::default(),
            stack: Stack::default(),
            choices: Counted::new(),
            handler: 0,
            caught_break: None,
        }
    }

    /// Gives up any run in progress, and makes `input` the next one's.
    pub fn start(&mut self, input: Value) -> Result<()> {
        self.choices.clear();
        self.stack.restore(0, 0);
        (self.bindings, self.trail, self.handler, self.caught_break) = Default::default();
        self.choose(0, input, 0)
    }

    /// The next result. There is none after an error.
    pub fn next(&mut self, host: &mut dyn Host) -> Result<Option<Value>> {
        if !self.backtrack() {
            return Ok(None);
        }
        loop {
            self.process.tick(1)?;
            match self.step(host) {
                Ok(Flow::Next) => {}
                Ok(Flow::Backtrack) if self.backtrack() => {}
                Ok(Flow::Backtrack) => return Ok(None),
                Ok(Flow::Output) => return Ok(Some(take(&mut self.value))),
                Err(Error::Thrown(error)) if let Some(mark) = self.label_reached_by(&error) => {
                    self.cut(mark);
                    if !self.backtrack() {
                        return Ok(None);
                    }
                }
                Err(Error::Thrown(error)) if self.handler > 0 => {
                    self.choices.truncate(self.handler);
                    self.resume();
                    (self.address, self.value) = (self.address - CATCH, error);
                }
                Err(error) => {
                    self.choices.clear();
                    return Err(error);
                }
            }
        }
    }

    /// The mark of the label that `error` is a `break` for, unless another `try` comes first.
    #[cold]
    fn label_reached_by(&self, error: &Value) -> Option<usize> {
        let (thrown, mark) = self.caught_break.as_ref()?;
        (thrown.is_identical(error) && self.handler <= *mark).then_some(*mark)
    }

    #[inline]
    fn choose(&mut self, address: usize, value: Value, position: usize) -> Result<()> {
        let (bindings, trail, top) = (self.bindings.clone(), self.trail.clone(), self.stack.top);
        let (protected, handler) = (self.stack.protect(), self.handler);
        Ok(self.choices.push(Choice { address, value, position, bindings, trail, top, protected, handler })?)
    }

    #[inline]
    fn resume(&mut self) -> bool {
        let Some(choice) = self.choices.pop() else { return false };
        self.stack.restore(choice.top, choice.protected);
        (self.address, self.value, self.position) = (choice.address, choice.value, choice.position);
        (self.bindings, self.trail, self.handler) = (choice.bindings, choice.trail, choice.handler);
        true
    }

    #[inline]
    fn backtrack(&mut self) -> bool {
        while self.resume() {
            if self.address < CATCH {
                return true;
            }
        }
        false
    }

    /// Keeps only the first `count` choice points.
    fn cut(&mut self, count: usize) {
        if let Some(first) = self.choices.get(count) {
            self.stack.restore(self.stack.top, first.protected);
            self.choices.truncate(count);
        }
    }

    #[inline]
    fn pop(&mut self) -> Value {
        self.stack.pop().value
    }

    #[inline(always)]
    fn step(&mut self, host: &mut dyn Host) -> Result<Flow> {
        let (op, process) = (&self.code[self.address], self.process);
        self.address += 1;
        match op {
            Op::Constant(value) => self.value = value.clone(),
            Op::Load(up) => self.value = self.bindings.value(*up),
            Op::Begin => self.stack.push_slot(self.value.clone(), take(&mut self.trail), 0)?,
            Op::End => {
                let saved = self.stack.pop();
                self.trail = saved.chain;
                self.stack.push(std::mem::replace(&mut self.value, saved.value))?;
            }
            Op::Push => self.stack.push(self.value.clone())?,
            Op::PushConstant(value) => self.stack.push(value.clone())?,
            Op::PushVariable(up) => self.stack.push(self.bindings.value(*up))?,
            Op::Pop => self.value = self.pop(),
            Op::Discard => _ = self.pop(),
            Op::Bind => self.bindings = take(&mut self.bindings).with(self.pop()),
            Op::Unbind(count) => self.bindings = self.bindings.skip(*count).clone(),
            Op::Index(optional) => {
                let key = self.pop();
                return self.index(&key, *optional);
            }
            Op::IndexConstant(key, optional) => return self.index(key, *optional),
            Op::Each(optional) => return self.each(*optional),
            Op::Binary(operator) => self.value = operator.apply(take(&mut self.value), &self.pop(), process)?,
            Op::BinaryConstant(operator, right) => {
                self.value = operator.apply(take(&mut self.value), right, process)?
            }
            Op::Native(native, count) => {
                let arguments: SmallVec<[Value; 3]> = (0..*count).map(|_| self.pop()).collect();
                let mut context = Context { process, host, regexes: &mut self.regexes };
                self.value = native(&mut context, take(&mut self.value), &arguments)?;
            }
            Op::Object(count) => self.value = self.object(*count)?,
            Op::ToBoolean => self.value = self.value.is_true().into(),
            Op::Jump(address) => self.address = *address,
            Op::JumpUnless(address) => {
                if !self.pop().is_true() {
                    self.address = *address;
                }
            }
            Op::Fork(address) => self.choose(*address, self.value.clone(), 0)?,
            Op::Backtrack => return Ok(Flow::Backtrack),
            Op::Append => {
                if let Value::Array(array) = &mut self.stack.slot(0).value {
                    Array::own(array, process)?.push(take(&mut self.value))?;
                }
                return Ok(Flow::Backtrack);
            }
            Op::TakeState => self.value = take(&mut self.stack.slot(0).value),
            Op::SetState => self.stack.slot(0).value = self.value.clone(),
            Op::KeepTrue if !self.value.is_true() => return Ok(Flow::Backtrack),
            Op::KeepTrue => {
                self.stack.slot(0).value = true.into();
                // The choice point for `b` could now only find the note, and would keep the input shared.
                let own = (self.address + 1, self.stack.top);
                if self.choices.last().is_some_and(|choice| (choice.address, choice.top) == own) {
                    self.cut(self.choices.len() - 1);
                }
                self.pop();
            }
            Op::Range => return self.range(),
            Op::Try(address) => {
                self.choose(address + CATCH, Value::Null, 0)?;
                self.handler = self.choices.len();
            }
            Op::EndTry => {
                let own = self.handler - 1;
                self.handler = self.choices[own].handler;
                if own + 1 == self.choices.len() {
                    self.cut(own);
                }
            }
            Op::Mark => self.stack.push(self.choices.len().into())?,
            Op::Cut => {
                let count = self.pop().number().unwrap_or_default();
                self.cut(count as usize);
            }
            Op::Break => {
                let mark = self.pop().number().unwrap_or_default() as usize;
                if self.handler > mark {
                    let thrown = Value::object([("__jq", 0.0.into())])?;
                    self.caught_break = Some((thrown.clone(), mark));
                    return Err(Error::Thrown(thrown));
                }
                self.cut(mark);
                return Ok(Flow::Backtrack);
            }
            Op::Call { address, up, arguments, is_tail } => {
                let bindings = arguments.iter().fold(self.bindings.skip(*up).clone(), |bindings, argument| {
                    let (address, captured) = match *argument {
                        Argument::Code(address) => (address, self.bindings.clone()),
                        Argument::Passed(up) => self.bindings.closure(up),
                    };
                    bindings.with_link(Value::Null, address, captured)
                });
                self.call((*address, bindings), *is_tail)?;
            }
            Op::CallParameter { up, is_tail } => self.call(self.bindings.closure(*up), *is_tail)?,
            Op::Return => {
                let frame = self.stack.pop();
                (self.address, self.bindings) = (frame.number, frame.chain);
            }
            Op::Output => return Ok(Flow::Output),
            _ => self.step_on_paths(op)?,
        }
        Ok(Flow::Next)
    }

    #[inline]
    fn call(&mut self, (address, bindings): (usize, Chain), is_tail: bool) -> Result<()> {
        let caller = std::mem::replace(&mut self.bindings, bindings);
        if !is_tail {
            self.stack.push_slot(Value::Null, caller, self.address)?;
        }
        self.address = address;
        Ok(())
    }

    fn object(&mut self, count: usize) -> Result {
        let mut parts: SmallVec<[Value; 16]> = (0..2 * count).map(|_| self.pop()).collect();
        let mut object = Object::new();
        while let Some((key, value)) = parts.pop().zip(parts.pop()) {
            let Value::String(key) = key else {
                return Err(Error::new(format!("Cannot use {} as object key", key.describe())));
            };
            object.insert(key, value)?;
        }
        Ok(object.into())
    }

    fn range(&mut self) -> Result<Flow> {
        let numbers = (self.value.number(), self.stack.slot(1).value.number(), self.stack.slot(0).value.number());
        let (Some(current), Some(end), Some(step)) = numbers else {
            return Err(Error::new("Range bounds must be numeric"));
        };
        if !(step > 0.0 && current < end || step < 0.0 && current > end) {
            return Ok(Flow::Backtrack);
        }
        self.choose(self.address - 1, (current + step).into(), 0)?;
        self.pop();
        self.pop();
        Ok(Flow::Next)
    }

    /// Inside `path(…)`, the keys so far, once it is sure that they lead to the current value.
    #[inline]
    fn keys_so_far(&self, attempt: impl FnOnce() -> String) -> Result<Option<Chain>> {
        match self.trail.first() {
            None => Ok(None),
            Some(link) if link.value.is_identical(&self.value) => Ok(Some(link.next.clone())),
            Some(_) => Err(Error::new(format!("Invalid path expression {} {}", attempt(), excerpt(&self.value)))),
        }
    }

    #[inline]
    fn index(&mut self, key: &Value, optional: bool) -> Result<Flow> {
        let keys = self.keys_so_far(|| format!("near attempt to access element {} of", excerpt(key)))?;
        self.value = match path::index(&self.value, key, self.process) {
            Err(Error::Thrown(_)) if optional => return Ok(Flow::Backtrack),
            result => result?,
        };
        if let Some(keys) = keys {
            self.trail = keys.with(key.clone()).with(self.value.clone());
        }
        Ok(Flow::Next)
    }

    fn each(&mut self, optional: bool) -> Result<Flow> {
        let keys = self.keys_so_far(|| "near attempt to iterate through".into())?;
        let position = take(&mut self.position);
        let found = match &self.value {
            Value::Array(array) => array
                .get(position)
                .map(|item| (position.into(), item.clone(), Some(position + 1).filter(|&next| next < array.len()))),
            Value::Object(object) => object.entry_from(position).map(|((key, item), next)| {
                let key = if keys.is_some() { Value::String(key.clone()) } else { Value::Null };
                (key, item.clone(), object.entry_from(next).map(|_| next))
            }),
            _ if optional => None,
            other => other.children().map(|_| None)?,
        };
        let Some((key, item, next)) = found else { return Ok(Flow::Backtrack) };
        let container = std::mem::replace(&mut self.value, item);
        if let Some(next) = next {
            self.choose(self.address - 1, container, next)?;
        }
        if let Some(keys) = keys {
            self.trail = keys.with(key).with(self.value.clone());
        }
        Ok(Flow::Next)
    }

    fn step_on_paths(&mut self, op: &Op) -> Result<()> {
        let process = self.process;
        match *op {
            Op::BeginPath => {
                let outer = std::mem::replace(&mut self.trail, Chain::default().with(self.value.clone()));
                self.stack.push_slot(Value::Null, outer, 0)?;
            }
            Op::EndPath => {
                let keys = self.keys_so_far(|| "with result".into())?.unwrap_or_default();
                let mut path = Array::new();
                path.extend(std::iter::successors(keys.first(), |link| link.next.first()).map(|it| it.value.clone()))?;
                path.reverse();
                process.tick(path.len())?;
                (self.value, self.trail) = (path.into(), self.stack.pop().chain);
            }
            Op::GetPath => {
                let path = self.pop();
                let path = path::keys(&path)?;
                let keys = self.keys_so_far(String::new).unwrap_or_default();
                self.value = path::get(&self.value, path, process)?;
                if let Some(keys) = keys {
                    self.trail = path.iter().cloned().fold(keys, Chain::with).with(self.value.clone());
                }
            }
            Op::Assign => {
                let (paths, new) = (self.pop(), self.pop());
                for path in paths.children()? {
                    path::set(&mut self.value, path::keys(path)?, new.clone(), process)?;
                }
            }
            // An edit keeps three slots. From the top: the paths and how many are done; the value being edited and
            // the number of choice points; the paths to delete and the trail outside.
            Op::BeginEdit => {
                let paths = self.pop();
                self.stack.push_slot(Value::array([])?, take(&mut self.trail), 0)?;
                self.stack.push_slot(take(&mut self.value), Chain::default(), self.choices.len())?;
                self.stack.push(paths)?;
            }
            Op::NextEdit { end } => match self.path_in_edit() {
                Some((path, is_last)) => {
                    let (root, path) = (&mut self.stack.slot(1).value, path::keys(&path)?);
                    self.value =
                        if is_last { path::take_out(root, path, process) } else { path::get(root, path, process) }?;
                    self.choose(end - 1, Value::Null, 0)?;
                }
                None => {
                    let (_, root, doomed) = (self.pop(), self.pop(), self.stack.pop());
                    self.value = path::delete(root, &doomed.value, process)?;
                    (self.address, self.trail) = (end, doomed.chain);
                }
            },
            Op::StoreEdit(next) | Op::DeleteEdit(next) => {
                let count = self.stack.slot(1).number;
                self.cut(count);
                let (path, _) = self.path_in_edit().unwrap_or_default();
                if matches!(op, Op::StoreEdit(_)) {
                    path::set(&mut self.stack.slot(1).value, path::keys(&path)?, take(&mut self.value), process)?;
                } else if let Value::Array(doomed) = &mut self.stack.slot(2).value {
                    Array::own(doomed, process)?.push(path)?;
                }
                self.stack.slot(0).number += 1;
                self.address = next;
            }
            _ => {}
        }
        Ok(())
    }

    /// The path that an edit has come to, and whether it is the last.
    fn path_in_edit(&mut self) -> Option<(Value, bool)> {
        let slot = self.stack.slot(0);
        let paths = slot.value.items()?;
        Some((paths.get(slot.number)?.clone(), slot.number + 1 == paths.len()))
    }
}
