//! Bytecode, for a machine whose registers are a function's variables and then its temporaries.

use std::rc::Rc;

use tellin_kernel::memory::Text;

use crate::builtins::Builtin;
use crate::diagnostic::Span;
use crate::syntax::tree::{Binary, Pattern, Tool, Unary};
use crate::types::Type;
use crate::value::Value;
use crate::verify::Fields;

pub type Register = u32;
/// The position of an op.
pub type Label = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Copy(Register),
    /// The register is not read again. A value that nothing else holds can then be changed in place.
    Take(Register),
    Constant(u32),
}

/// Where an op names `first`, it takes its values from there on. A jump backwards spends fuel.
#[derive(Clone, Copy)]
pub enum Op {
    Move {
        to: Register,
        from: Operand,
    },
    Clear(Register),
    Unary {
        operator: Unary,
        to: Register,
        from: Operand,
    },
    Binary {
        operator: Binary,
        to: Register,
        left: Operand,
        right: Operand,
    },
    List {
        to: Register,
        first: Register,
        count: u32,
    },
    /// The first value is the record to add the others to. `names` is where their names start.
    Record {
        to: Register,
        first: Register,
        names: u32,
        count: u32,
    },
    Field {
        to: Register,
        of: Operand,
        name: u32,
        is_safe: bool,
    },
    Index {
        to: Register,
        of: Operand,
        index: u32,
        is_safe: bool,
    },
    /// Fails unless the register holds a list of this length.
    Length {
        of: Register,
        length: u32,
    },

    Jump(Label),
    JumpIf {
        when: bool,
        test: Operand,
        target: Label,
    },
    JumpUnless {
        operator: Binary,
        left: Operand,
        right: Operand,
        target: Label,
    },
    JumpIfPresent {
        test: Register,
        target: Label,
    },
    /// Puts what the pattern binds in `to`, or jumps.
    Test {
        pattern: u32,
        subject: Register,
        to: Register,
        target: Label,
    },
    Unmatched(Register),
    /// `state` holds a list, and the next register a position in it. Jumps at the end.
    NextItem {
        state: Register,
        to: Register,
        target: Label,
    },
    /// `state` holds the next number, and the next register the end.
    NextNumber {
        state: Register,
        to: Register,
        target: Label,
    },

    Call {
        function: u32,
        to: Register,
        first: Register,
    },
    CallValue {
        callee: Register,
        to: Register,
        first: Register,
        count: u32,
    },
    Builtin {
        builtin: &'static Builtin,
        to: Register,
        first: Register,
        count: u32,
    },
    /// The whole body of a tool.
    Tool(u32),
    /// Leaves what an ok result holds, or returns the error.
    Unwrap(Register),
    Return(Operand),

    /// `count` jumps to its branches follow. Each branch runs on a copy of the registers, and ends with `Return`.
    Parallel {
        to: Register,
        count: u32,
        target: Label,
    },
    /// The one branch follows, and gets each item in `item`.
    ParallelMap {
        to: Register,
        list: Operand,
        item: Register,
        target: Label,
    },
}

pub struct Routine {
    pub name: Rc<str>,
    pub entry: Label,
    pub parameters: u32,
    pub registers: u32,
    pub returns: Type,
    pub tool: Option<Tool>,
}

#[derive(Default)]
pub struct Code {
    pub ops: Vec<Op>,
    /// For each op.
    pub spans: Vec<Span>,
    pub constants: Vec<Value>,
    pub names: Vec<Text>,
    pub patterns: Vec<Pattern>,
    /// In the order of their ops.
    pub routines: Vec<Routine>,
    /// For each declared type.
    pub fields: Vec<Fields>,
}
