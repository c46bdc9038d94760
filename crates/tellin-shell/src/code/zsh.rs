//! The ops that only zsh's code has. They use the same stacks, and one more for numbers that may be floats.

use std::sync::Arc;

use tellin_kernel::memory::Counted;
use tellin_syntax::arithmetic::{Binary, Unary};
use tellin_syntax::tree::TestKind;
use tellin_syntax::zsh::math::Radix;
use tellin_syntax::zsh::tree::{Combination, Extent, Flags, Form, Modifier};

use super::{Address, Constant};
use crate::variables::Slot;

/// What the ops refer to by index.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Tables {
    #[serde(with = "super::encoding::pointers")]
    pub flags: Counted<Arc<Flags>>,
    #[serde(with = "super::encoding::pointers")]
    pub forms: Counted<Arc<Form>>,
    #[serde(with = "super::encoding::pointers")]
    pub modifiers: Counted<Arc<[Modifier]>>,
}

/// Where the result of an expansion goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Destination {
    /// Onto the open word.
    Word,
    /// Onto the value stack, as one value.
    Value,
    /// Back onto the operand stack, for the expansion around it.
    Operand,
}

#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub enum Zsh {
    // `${…}`, in the order of the manual's rules. A subscript's words are on the value stack.
    Variable(Slot),
    /// A variable and its first subscript.
    Element {
        slot: Slot,
        form: u32,
        wants: Wants,
    },
    Subscript {
        form: u32,
        wants: Wants,
    },
    /// `(P)`
    Indirect,
    /// `(t)`
    Describe,
    /// What comes between the subscripts and the operator. With `tests`, the operator asks whether it is set.
    Settle {
        flags: u32,
        quoted: bool,
        tests: bool,
        whole: bool,
    },
    /// Jumps if the operand is to be used. Otherwise drops it, unless the kind is `Assign` or `Error`.
    Test {
        kind: TestKind,
        colon: bool,
        keep: Address,
    },
    /// Notes the height of the value stack, and makes an operand of what has been pushed since.
    Mark,
    Gather,
    Assign {
        flags: u32,
    },
    FailUnset {
        has_message: bool,
    },
    Remove {
        extent: Extent,
        flags: u32,
    },
    /// Is followed by the code of the replacement, which may run for each match.
    Replace {
        extent: Extent,
        all: bool,
        flags: u32,
        next: Address,
    },
    Combine(Combination, Slot),
    Slice {
        has_length: bool,
        joins: bool,
        flags: u32,
    },
    Modify {
        modifiers: u32,
        quoted: bool,
    },
    /// The rest of the rules. With `is_plain`, no flag is given.
    Deliver {
        flags: u32,
        is_plain: bool,
        quoted: bool,
        to: Destination,
    },

    // Assignments.
    /// The value is below the subscript's words.
    AssignElement {
        slot: Slot,
        form: u32,
        append: bool,
    },
    /// The same for the open array literal.
    AssignElements {
        slot: Slot,
        form: u32,
        append: bool,
    },
    /// The open literal, in front of a command.
    BindArray(Slot),
    /// Puts the open literal aside for `typeset`, which gets `name=`.
    DeclareArray {
        name: Constant,
    },

    // Commands.
    /// `noglob`
    DropPatterns,
    /// A word of `[[ ]]` that ends in `(#q…)`: joins the names since the mark.
    JoinMatches,
    /// Pushes the name of the command that runs for redirections alone.
    NullCommand {
        reads: bool,
    },
    /// Says which standard descriptors are pipes of this pipeline, which a redirection adds to.
    Piped {
        input: bool,
        output: bool,
    },
    /// `=( … )`, followed by its body.
    SubstituteFile {
        next: Address,
    },
    /// Defines this function under each collected word.
    Define(u32),
    /// Assigns a further variable of `for`.
    NextItem(Slot),
    /// Takes the count of `repeat` into the loop that has just been entered, and then counts it down.
    StartCount,
    CountDown {
        done: Address,
    },
    Try {
        cleanup: Address,
    },
    EnterCleanup,
    LeaveCleanup,
    Disown,
}

#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub enum Math {
    /// Falls through to the compiled form if the holes are plain numbers and the options the usual ones.
    /// Otherwise evaluates the text and jumps.
    Guard {
        expression: u32,
        next: Address,
        traced: bool,
    },
    Evaluate {
        expression: u32,
        traced: bool,
    },
    Fail(Constant),
    /// These two hold their bytes, which keeps every op small.
    Integer([u8; 8]),
    Float([u8; 8]),
    Hole(u32),
    Load(Slot),
    Store(Slot),
    Increment {
        slot: Slot,
        by: i8,
        postfix: bool,
    },
    /// Moves a subscript's text to the stack of keys. Unless it `is_script`, it is only data.
    Key {
        is_script: bool,
    },
    /// `keeps` leaves the key there for a store.
    LoadElement {
        slot: Slot,
        keeps: bool,
    },
    StoreElement(Slot),
    IncrementElement {
        slot: Slot,
        by: i8,
        postfix: bool,
    },
    Code {
        slot: Slot,
        has_subscript: bool,
    },
    Call {
        name: Constant,
        count: u32,
    },
    Radix(Radix),
    Unary(Unary),
    Binary(Binary),
    /// With a small constant as its right operand.
    BinaryWith(Binary, i32),
    Differs,
    Discard,
    JumpIfZero(Address),
    ShortCircuit {
        on: bool,
        next: Address,
    },
    Truth,
    /// The result leaves: as its truth or its whole part on the integer stack, as a value, or into a variable.
    AsTruth,
    AsInteger,
    AsValue,
    Assign(Slot),
}

impl Zsh {
    pub fn target_mut(&mut self) -> Option<&mut Address> {
        match self {
            Zsh::Test { keep: next, .. }
            | Zsh::Replace { next, .. }
            | Zsh::SubstituteFile { next }
            | Zsh::CountDown { done: next }
            | Zsh::Try { cleanup: next } => Some(next),
            _ => None,
        }
    }
}

impl Math {
    pub fn target_mut(&mut self) -> Option<&mut Address> {
        match self {
            Math::Guard { next, .. } | Math::JumpIfZero(next) | Math::ShortCircuit { next, .. } => Some(next),
            _ => None,
        }
    }
}

/// What `(k)` and `(v)` ask of an array.
#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Wants {
    pub keys: bool,
    pub values: bool,
}

impl From<&Flags> for Wants {
    fn from(flags: &Flags) -> Wants {
        Wants { keys: flags.keys, values: flags.values }
    }
}
