//! Runs code. Variables have dynamic scope: a call sets aside those that its function names, and puts them back.

use super::code::{Array, Function, Kind, Operation, Place, Symbols};
use super::compiler::Compiler;
use super::lexer::{Lexer, Token};
use super::number::Number;
use crate::frame::*;
use std::cell::RefCell;
use std::rc::Rc;
use tellin_kernel::memory::Charge;

const LARGEST_INDEX: i64 = (1 << 24) - 1;
const LARGEST_SETTING: i64 = i32::MAX as i64;
const ELEMENT_SIZE: usize = 2 * size_of::<(u32, Number)>();

#[derive(Default)]
struct Frame {
    function: Rc<Function>,
    name: Option<usize>,
    next: usize,
    /// The input base when the function was called, which is the one that its constants are in.
    base: u32,
    /// How many variables were set aside before the call.
    hidden: usize,
}

enum Binding {
    Value(Number),
    Array(Option<Rc<RefCell<Array>>>),
}

pub struct Machine<'m, 'a> {
    pub run: &'m mut Run<'a>,
    pub symbols: Symbols,
    /// Standard input, which the program may share with `read()`.
    pub standard: Lexer<'a>,
    /// Whether the math library was asked for and is yet to be compiled.
    wants_library: bool,
    printer: Printer,
    scale: u64,
    input_base: u32,
    output_base: u32,
    last: Number,
    stack: List<Number>,
    frame: Frame,
    callers: List<Frame>,
    hidden: List<(usize, Binding)>,
}

/// Breaks long lines with a backslash.
struct Printer {
    /// The most bytes before the backslash.
    width: usize,
    column: usize,
}

impl Printer {
    fn write(&mut self, output: &mut Output, text: &[u8]) -> Result {
        for &byte in text {
            if byte != b'\n' && self.column == self.width {
                output.write(b"\\\n")?;
                self.column = 0;
            }
            self.column = if byte == b'\n' { 0 } else { self.column + 1 };
            output.push(byte)?;
        }
        Ok(())
    }
}

impl<'m, 'a> Machine<'m, 'a> {
    pub fn new(run: &'m mut Run<'a>, wants_library: bool) -> Result<Self> {
        let length =
            run.process.env().get(b"BC_LINE_LENGTH").map(|text| tellin_text::leading_digits(text, 10, 9).0 as usize);
        let width = match length {
            Some(0) => usize::MAX,
            Some(length @ 3..) => length - 2,
            _ => 68,
        };
        Ok(Machine {
            standard: Lexer::new(Some(run.open(b"-")?), b"")?,
            run,
            symbols: Symbols::default(),
            wants_library,
            printer: Printer { width, column: 0 },
            scale: if wants_library { 20 } else { 0 },
            input_base: 10,
            output_base: 10,
            last: Number::default(),
            stack: List::new(),
            frame: Frame::default(),
            callers: List::new(),
            hidden: List::new(),
        })
    }

    /// Runs one line. A mistake in it is reported, and ends only that line.
    pub fn execute(&mut self, line: Function) -> Result {
        self.frame = Frame { function: Rc::new(line), ..Frame::default() };
        let result = self.steps();
        if let Err(Error::Message(problem)) = &result {
            self.report("error", problem);
            self.uncover(0);
            self.stack.clear();
            self.callers.clear();
            return Ok(());
        }
        result
    }

    fn report(&mut self, what: &str, problem: &[u8]) {
        let name = self.frame.name.map_or(&b"(main)"[..], |name| &self.symbols.all[name].name).escape_ascii();
        let address = self.frame.function.code[self.frame.next - 1].1;
        self.run.write_error(
            [format!("Runtime {what} (func={name}, adr={address}): ").as_bytes(), problem, b"\n"].concat(),
        );
    }

    fn about(&self, before: &str, name: usize, after: &str) -> Error {
        Error::message([before.as_bytes(), &self.symbols.all[name].name, after.as_bytes()].concat())
    }

    fn pop(&mut self) -> Number {
        self.stack.pop().unwrap_or_default()
    }

    fn steps(&mut self) -> Result {
        let (process, mut function) = (self.run.process, self.frame.function.clone());
        while let Some((operation, _)) = function.code.get(self.frame.next) {
            self.frame.next += 1;
            process.tick(2)?;
            if let Some(value) = self.step(operation)? {
                process.tick(value.cost())?;
                self.stack.push(value)?;
            }
            if !Rc::ptr_eq(&function, &self.frame.function) {
                function = self.frame.function.clone();
            }
        }
        Ok(())
    }

    /// Gives the value to push, if any.
    fn step(&mut self, operation: &Operation) -> Result<Option<Number>> {
        let process = self.run.process;
        Ok(Some(match *operation {
            Operation::Constant(ref digits, ref known) => {
                let base = if self.frame.name.is_some() { self.frame.base } else { self.input_base };
                if known.borrow().0 != base {
                    known.replace((base, Number::parse(process, digits, base)?));
                }
                known.borrow().1.clone()
            }
            Operation::Truth(truth) => i64::from(truth).into(),
            Operation::Load(place) => self.index(place).map(|index| self.load(place, index))?,
            Operation::Store(place) => {
                let (value, index) = (self.pop(), self.index(place)?);
                self.store(place, index, value.clone()).map(|()| value)?
            }
            Operation::Step { place, by, leaves_old } => {
                let index = self.index(place)?;
                let old = self.load(place, index);
                self.store(place, index, old.add(process, &by.into())?)?;
                if leaves_old { old } else { self.load(place, index) }
            }
            Operation::Duplicate => self.stack.last().cloned().unwrap_or_default(),
            Operation::Negate => self.pop().negate(),
            Operation::Not => i64::from(self.pop().is_zero()).into(),
            Operation::Arithmetic(operator) => self.arithmetic(operator)?,
            Operation::Compare(holds) => {
                let (right, left) = (self.pop(), self.pop());
                i64::from(holds[(left.compare(process, &right)? as i8 + 1) as usize]).into()
            }
            Operation::Length => self.pop().length(process)?.into(),
            Operation::ScaleOf => (self.pop().scale as i64).into(),
            Operation::SquareRoot => match self.pop() {
                value if value.is_negative() => return Err(Error::message("Square root of a negative number")),
                value => value.square_root(process, self.scale)?,
            },
            Operation::Read => self.read()?,
            _ => return self.act(operation).map(|()| None),
        }))
    }

    fn act(&mut self, operation: &Operation) -> Result {
        match *operation {
            Operation::Drop => drop(self.pop()),
            Operation::Jump(target) => self.frame.next = target,
            Operation::JumpIf(truth, target) => {
                self.frame.next = if self.pop().is_zero() == truth { self.frame.next } else { target }
            }
            Operation::Call(name, ref arguments) => self.call(name, arguments)?,
            Operation::Return => {
                self.uncover(self.frame.hidden);
                self.frame = self.callers.pop().unwrap_or_default();
            }
            Operation::Print { ends_line } => {
                self.last = self.pop();
                let (process, output) = (self.run.process, &mut self.run.output);
                self.last.print(process, self.output_base, &mut |text| self.printer.write(output, text))?;
                self.printer.write(output, if ends_line { b"\n" } else { b"" })?;
            }
            Operation::Write(ref text) => self.printer.write(&mut self.run.output, text)?,
            _ => return Err(Error::Exit(0)),
        }
        Ok(())
    }

    fn arithmetic(&mut self, operator: u8) -> Result<Number> {
        let (process, scale, right, left) = (self.run.process, self.scale, self.pop(), self.pop());
        match operator {
            b'+' => left.add(process, &right),
            b'-' => left.add(process, &right.negate()),
            b'*' => left.multiply(process, &right, scale),
            b'/' if right.is_zero() => Err(Error::message("Divide by zero")),
            b'/' => left.divide(process, &right, scale),
            b'%' if right.is_zero() => Err(Error::message("Modulo by zero")),
            b'%' => left.remainder(process, &right, scale),
            _ => {
                if right.scale > 0 {
                    self.report("warning", b"non-zero scale in exponent");
                }
                let exponent = right.whole(process)?.ok_or_else(|| Error::message("exponent too large in raise"))?;
                left.raise(process, exponent, scale)?.ok_or_else(|| Error::message("divide by zero"))
            }
        }
    }

    fn read(&mut self) -> Result<Number> {
        let mut is_negative = false;
        loop {
            match self.standard.next(self.run)? {
                Token::Word("\n" | "+") => {}
                Token::Word("-") => is_negative = true,
                Token::Number(digits) => {
                    let value = Number::parse(self.run.process, &digits, self.input_base)?;
                    return Ok(if is_negative { value.negate() } else { value });
                }
                _ => return Err(Error::message("read() found no number")),
            }
        }
    }

    /// Pops the index, if the place is an element.
    fn index(&mut self, place: Place) -> Result<u32> {
        let Place::Element(name) = place else { return Ok(0) };
        let value = self.pop();
        match value.whole(self.run.process)? {
            Some(index @ 0..=LARGEST_INDEX) if index > 0 || value.is_zero() => Ok(index as u32),
            _ => Err(self.about("Array ", name, " subscript out of bounds.")),
        }
    }

    fn load(&self, place: Place, index: u32) -> Number {
        match place {
            Place::Variable(name) => self.symbols.all[name].value.clone(),
            Place::Element(name) => {
                let array = self.symbols.all[name].array.as_ref();
                array.and_then(|array| array.borrow().elements.get(&index).cloned()).unwrap_or_default()
            }
            Place::Scale => (self.scale as i64).into(),
            Place::InputBase => i64::from(self.input_base).into(),
            Place::OutputBase => i64::from(self.output_base).into(),
            Place::Last => self.last.clone(),
        }
    }

    fn store(&mut self, place: Place, index: u32, value: Number) -> Result {
        match place {
            Place::Variable(name) => self.symbols.all[name].value = value,
            Place::Element(name) => {
                let mut array = self.symbols.all[name].array.get_or_insert_default().borrow_mut();
                if array.elements.insert(index, value).is_none() {
                    array.charge.grow(ELEMENT_SIZE)?;
                }
            }
            Place::Scale => self.scale = self.setting("scale", &value, 0, LARGEST_SETTING)?.into(),
            Place::InputBase => self.input_base = self.setting("ibase", &value, 2, 36)?,
            Place::OutputBase => self.output_base = self.setting("obase", &value, 2, LARGEST_SETTING)?,
            Place::Last => self.last = value,
        }
        Ok(())
    }

    /// Brings a value within bounds, with a warning.
    fn setting(&mut self, name: &str, value: &Number, least: i64, most: i64) -> Result<u32> {
        let (problem, bound) = match value.whole(self.run.process)?.unwrap_or(i64::MAX) {
            _ if value.is_negative() => (format!("negative {name}"), least),
            whole if whole < least => (format!("{name} too small"), least),
            whole if whole > most => (format!("{name} too large"), most),
            whole => return Ok(whole as u32),
        };
        self.report("warning", format!("{problem}, set to {bound}").as_bytes());
        Ok(bound as u32)
    }

    fn exchange(&mut self, name: usize, binding: &mut Binding) {
        match binding {
            Binding::Value(value) => std::mem::swap(value, &mut self.symbols.all[name].value),
            Binding::Array(array) => std::mem::swap(array, &mut self.symbols.all[name].array),
        }
    }

    /// Puts variables back until only `count` are set aside.
    fn uncover(&mut self, count: usize) {
        while self.hidden.len() > count
            && let Some((name, mut binding)) = self.hidden.pop()
        {
            self.exchange(name, &mut binding);
        }
    }

    fn call(&mut self, name: usize, arguments: &[Option<usize>]) -> Result {
        if self.symbols.all[name].function.is_none() && std::mem::take(&mut self.wants_library) {
            let mut lexer = Lexer::new(None, include_bytes!("library.bc"))?;
            while Compiler::new(self.run, &mut self.symbols, &mut lexer, None).line()?.is_some() {}
        }
        let function =
            self.symbols.all[name].function.clone().ok_or_else(|| self.about("Function ", name, " not defined."))?;
        if arguments.len() != function.parameters {
            return Err(Error::message("Parameter number mismatch"));
        }
        self.run.process.tick(function.locals.len())?;
        // Every argument is fetched before any name changes its meaning.
        let mut bindings = List::new();
        for (index, &(local, kind)) in function.locals.iter().enumerate().rev() {
            bindings.push(match (kind, arguments.get(index)) {
                (Kind::Value, None) => Binding::Value(Number::default()),
                (_, None) => Binding::Array(None),
                (Kind::Value, Some(None)) => Binding::Value(self.pop()),
                (Kind::Reference, Some(&Some(array))) => {
                    Binding::Array(Some(self.symbols.all[array].array.get_or_insert_default().clone()))
                }
                (Kind::Array, Some(&Some(array))) => {
                    let original = self.symbols.all[array].array.get_or_insert_default().borrow();
                    let size = original.elements.values().map(|value| ELEMENT_SIZE + 64 * value.cost()).sum();
                    self.run.process.tick(Charge::new(size)?.size() / 64)?;
                    let copy = Array { elements: original.elements.clone(), charge: original.charge.clone() };
                    Binding::Array(Some(Rc::new(RefCell::new(copy))))
                }
                (Kind::Value, _) => return Err(self.about("Parameter type mismatch, parameter ", local, ".")),
                _ => return Err(self.about("Parameter type mismatch parameter ", local, ".")),
            })?;
        }
        let hidden = self.hidden.len();
        for (&(local, _), mut binding) in function.locals.iter().rev().zip(bindings.drain_from(0)) {
            self.exchange(local, &mut binding);
            self.hidden.push((local, binding))?;
        }
        let base = if function.is_library { 10 } else { self.input_base };
        Ok(self
            .callers
            .push(std::mem::replace(&mut self.frame, Frame { function, name: Some(name), next: 0, base, hidden }))?)
    }
}
