//! The instructions. Each takes the current value and leaves the next one; an address is an index into the list.

use crate::Value;
use crate::builtins::Native;
use crate::value::Operator;
use tellin_kernel::memory::{Charge, Counted};

/// A compiled filter.
pub struct Program {
    pub(super) code: Counted<Op>,
    pub(super) charge: Charge,
}

/// How a filter is passed to a function.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    Code(usize),
    /// A parameter of the caller, this many bindings up.
    Passed(usize),
}

pub(super) enum Op {
    Constant(Value),
    /// The variable this many bindings up.
    Load(usize),
    /// Starts an operand: saves the current value and stops tracking the path.
    Begin,
    /// Ends an operand, which goes on the stack, and restores what `Begin` saved.
    End,
    /// Puts the current value on the stack too.
    Push,
    PushConstant(Value),
    PushVariable(usize),
    Pop,
    Discard,
    /// Moves the top of the stack into a new binding.
    Bind,
    Unbind(usize),
    /// Indexes by the top of the stack. With the flag, a failure is no result.
    Index(bool),
    IndexConstant(Value, bool),
    Each(bool),
    Binary(Operator),
    BinaryConstant(Operator, Value),
    /// A builtin, with this many arguments on the stack, the first on top.
    Native(Native, usize),
    /// An object from this many keys and values on the stack.
    Object(usize),
    ToBoolean,
    Jump(usize),
    /// Takes the condition from the stack.
    JumpUnless(usize),
    /// Goes on, and later comes back to run from the address.
    Fork(usize),
    Backtrack,
    /// Adds the current value to the array on top of the stack, and backtracks. Backtracking does not undo that.
    Append,
    /// Takes the state of a fold from the top of the stack, leaving null.
    TakeState,
    SetState,
    /// In `a // b`: backtracks from a false value, and otherwise notes on top of the stack that there was a true one.
    KeepTrue,
    /// Counts from the current value, with the step on top of the stack and the end below it.
    Range,
    Try(usize),
    EndTry,
    /// Puts the number of choice points on the stack.
    Mark,
    /// Drops the choice points made since the `Mark` whose number is on the stack.
    Cut,
    /// The same, and then backtracks. In jq a `break` is an error, so a `try` that began since the `Mark` catches it.
    Break,
    /// `up` is how many bindings lie between here and the definition.
    Call {
        address: usize,
        up: usize,
        arguments: Box<[Argument]>,
        is_tail: bool,
    },
    CallParameter {
        up: usize,
        is_tail: bool,
    },
    Return,
    BeginPath,
    EndPath,
    GetPath,
    /// Sets each path of the list on top of the stack to the value below it.
    Assign,
    /// Starts `|=`, with the list of paths on the stack.
    BeginEdit,
    /// Takes the value at the next path, or else ends the edit. If the update has no result, the op before `end` runs.
    NextEdit {
        end: usize,
    },
    StoreEdit(usize),
    DeleteEdit(usize),
    Output,
}
