//! What the compiler gives the machine.

use super::number::Number;
use crate::frame::*;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use tellin_kernel::memory::{Charge, Text};

/// Where a value is kept. Variables, arrays and functions are numbered by their names, which they may share.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Variable(usize),
    /// Its index is on the stack.
    Element(usize),
    Scale,
    InputBase,
    OutputBase,
    Last,
}

pub enum Operation {
    /// The digits, with their value in the base in which they were last read.
    Constant(Text, RefCell<(u32, Number)>),
    Truth(bool),
    Load(Place),
    /// Leaves the value on the stack.
    Store(Place),
    /// Adds to a place, and leaves its value from before, or else from after.
    Step {
        place: Place,
        by: i64,
        leaves_old: bool,
    },
    Duplicate,
    Drop,
    Negate,
    Not,
    Arithmetic(u8),
    /// Whether less, equal and greater give 1.
    Compare([bool; 3]),
    Length,
    ScaleOf,
    SquareRoot,
    Read,
    Jump(usize),
    /// Pops a value, and jumps if its truth is this.
    JumpIf(bool, usize),
    /// Each argument is an array, or else a value on the stack.
    Call(usize, List<Option<usize>>),
    Return,
    Print {
        ends_line: bool,
    },
    Write(Text),
    Halt,
}

/// Each operation, with the address at which GNU's bytecode would be after it. Errors name that.
pub type Code = List<(Operation, usize)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Value,
    Array,
    /// An array that is passed without a copy.
    Reference,
}

#[derive(Default)]
pub struct Function {
    pub code: Code,
    /// The parameters, and then the variables of `auto`.
    pub locals: List<(usize, Kind)>,
    pub parameters: usize,
    pub is_void: bool,
    /// Its constants are decimal whatever the input base.
    pub is_library: bool,
}

#[derive(Default)]
pub struct Array {
    pub elements: BTreeMap<u32, Number>,
    pub charge: Charge,
}

/// All that a name stands for at the moment.
#[derive(Default)]
pub struct Symbol {
    pub name: Vec<u8>,
    pub value: Number,
    pub array: Option<Rc<RefCell<Array>>>,
    pub function: Option<Rc<Function>>,
}

#[derive(Default)]
pub struct Symbols {
    pub all: List<Symbol>,
    numbers: BTreeMap<Vec<u8>, usize>,
    charge: Charge,
}

impl Symbols {
    pub fn number(&mut self, name: &[u8]) -> Result<usize> {
        if let Some(&number) = self.numbers.get(name) {
            return Ok(number);
        }
        self.charge.grow(2 * name.len() + 128)?;
        self.numbers.insert(name.to_vec(), self.all.len());
        self.all.push(Symbol { name: name.to_vec(), ..Symbol::default() })?;
        Ok(self.all.len() - 1)
    }
}
