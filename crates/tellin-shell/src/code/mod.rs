//! The bytecode.
//!
//! The machine has four stacks that ops name: *values* (finished words), *integers* (arithmetic), *keys* (evaluated
//! subscripts) and *operands* (parameters on their way through `${…}`), and a stack of open words that text is
//! appended to. The bodies of subshells and substitutions lie inline, after the op that starts them, up to an `End`.

pub mod encoding;
mod zsh;

use std::ops::Range;

use tellin_kernel::memory::{Charge, Counted};
use tellin_syntax::arithmetic::{Binary, Unary};
use tellin_syntax::brace::Braces;
use tellin_syntax::tree::{self, Anchor, CaseChange, Comparison, RedirectOperator, TestKind, Timing};
use triomphe::Arc;

use self::encoding::Lazy;
pub use self::zsh::{Destination, Math, Wants, Zsh};
use crate::builtins::BuiltinId;
use crate::value::Value;
use crate::variables::Slot;

/// An index into `ops`.
pub type Address = u32;
/// An index into `constants`.
pub type Constant = u32;

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Code {
    pub ops: Counted<Op>,
    pub constants: Counted<Value>,
    pub sites: Counted<Site>,
    pub expressions: Counted<Expression>,
    pub braces: Counted<BraceWord>,
    #[serde(with = "encoding::pointers")]
    pub functions: Counted<Arc<Definition>>,
    /// Where an arithmetic error in these ops becomes status 1.
    pub handlers: Counted<(Range<Address>, Address)>,
    /// The ops that evaluate subscripts, whose errors nothing catches.
    pub subscripts: Counted<Range<Address>>,
    /// The redirections of each simple command, and where it goes on if one fails.
    pub redirections: Counted<(Range<Address>, Address)>,
    /// The pipelines with a `!`, which also inverts the status of a `break` that leaves one.
    pub negations: Counted<Range<Address>>,
    pub zsh: zsh::Tables,
}

/// A command's place in the source.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Site {
    pub line: u32,
    /// Whether its status is tested, so that `set -e` and the `ERR` trap ignore it and all that it runs.
    pub tested: bool,
    /// `! command`, whose insides bash counts as tested only if `set -e` is on when it starts.
    pub negated: bool,
    pub kind: SiteKind,
    /// Whether the `DEBUG` trap runs before it.
    pub is_announced: bool,
    /// For `$BASH_COMMAND` and `jobs`.
    pub text: Value,
    /// Where to go on if the `DEBUG` trap skips the command.
    pub end: Address,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum SiteKind {
    /// A simple command.
    Command,
    /// The head of `case`, `select`, a pass of `for`, or the call of an anonymous function.
    Head,
    Arithmetic,
    Conditional,
    /// A construct that bash's `DEBUG` trap does not see.
    Silent,
}

/// Arithmetic in which each expansion is a hole, whose value is on the value stack.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Expression {
    pub text: Value,
    pub holes: Vec<Hole>,
}

#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Hole {
    pub offset: usize,
    pub in_subscript: bool,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct BraceWord {
    #[serde(with = "encoding::pointer")]
    pub braces: Arc<Braces>,
    /// Whether the results need no other expansion.
    pub plain: bool,
    #[serde(skip)]
    pub _charge: Charge,
}

pub struct Definition {
    /// As it was written, and where.
    pub name: Value,
    pub line: u32,
    /// For printing only.
    pub tree: Lazy<std::sync::Arc<tree::Function>>,
    pub code: Lazy<Arc<Code>>,
    /// The dialect that it runs in, whoever calls it.
    pub is_zsh: bool,
    /// What compiling it charged.
    pub footprint: usize,
    /// The tree outlives the command that it was parsed with.
    pub _charge: Charge,
}

/// What a word is expanded into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Mode {
    /// Any number of values, split and globbed.
    Fields,
    /// As `Fields`, but as `Text` in the literal of an associative array.
    Element,
    Text,
    /// One value, in which what was quoted is escaped for a glob, a regular expression or `${name/…/here}`.
    Pattern,
    Regex,
    Replacement,
    /// `name[…]`, in which the results of expansions are escaped, since the subscript is expanded again.
    Reference,
    /// zsh: as `Pattern`, for its own patterns.
    Glob,
    /// zsh: as `Fields`, with no globs.
    List,
}

/// How appended text is treated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Quoting {
    Quoted,
    /// Written in the script: it may glob, but is not split.
    Literal,
    /// The result of an unquoted expansion.
    Split,
    /// The same in zsh, where it is neither split nor a pattern unless an option says so.
    Whole,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum RedirectTarget {
    Default,
    Number(i32),
    /// `{name}`
    Variable(Constant),
}

#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
#[repr(u8)]
pub enum Op {
    // Control.
    /// Ends a function, a child's body or the code.
    End,
    /// Starts the command with this site: fuel, signals, the `DEBUG` trap. Words are collected from here on.
    Begin(u32),
    Jump(Address),
    JumpIfSuccess(Address),
    JumpIfFailure(Address),
    SetStatus(u8),
    /// With `staged`, `PIPESTATUS` gets the result too.
    InvertStatus {
        staged: bool,
    },
    /// The `ERR` trap and `set -e`. Not compiled where the status is tested.
    CheckStatus,
    /// Reports a message, and raises an expansion error.
    Fail(Constant),
    /// Reports a message and sets status 1.
    Complain(Constant),
    Define(u32),
    StartTimer,
    ReportTimer(Timing),

    // Loops. `continue` goes to `again`, and `break` to `end`, after the `LeaveLoop`.
    EnterLoop {
        again: Address,
        /// The jump that follows the condition of `while` or `until`, or 0.
        test: Address,
        end: Address,
    },
    /// Notes the body's status as the loop's, and jumps back.
    Repeat(Address),
    LeaveLoop,
    /// Assigns the next word that was collected before `EnterLoop`.
    NextItem {
        slot: Slot,
        done: Address,
        header: u32,
    },
    /// Shows the menu of `select` and reads a choice.
    NextChoice {
        slot: Slot,
        done: Address,
    },

    // Simple commands.
    /// Runs the collected words. With `last`, the process has nothing else to do and a program may take it over.
    Run {
        builtin: Option<BuiltinId>,
        redirected: bool,
        bound: bool,
        last: bool,
    },
    /// Ends a command that has no words.
    Finish,
    /// Shows the collected words for `set -x`, before a redirection can hide them.
    Trace,
    /// Shows this text for `set -x`.
    TraceText(Constant),
    /// Opens the scope of the assignments in front of a command, if it has any words.
    OpenBindings,
    ToggleBindings,
    OpenRedirects,
    /// Applies a redirection to the words above the last `MarkTarget`. On failure sets status 1 and jumps.
    Redirect {
        target: RedirectTarget,
        operator: RedirectOperator,
        text: Constant,
        failed: Address,
    },
    MarkTarget,
    HereDocument {
        target: RedirectTarget,
        failed: Address,
    },
    /// Drops the collected words.
    DropWords,
    /// Closes the innermost `OpenBindings` or `OpenRedirects`.
    Close,

    // Assignments. `prefix` ones stand in front of a command.
    Assign {
        slot: Slot,
        append: bool,
        prefix: bool,
    },
    AssignInteger(Slot),
    /// `text` is the target as written.
    AssignElement {
        slot: Slot,
        append: bool,
        text: Constant,
    },
    /// `keyed` is whether `-A` stands among the command's words.
    OpenArray {
        slot: Slot,
        keyed: bool,
    },
    /// Marks the two values on top as a subscript and its value.
    KeyedElement {
        append: bool,
    },
    AssignArray {
        slot: Slot,
        append: bool,
        text: Constant,
    },
    /// The same as an argument of `declare` and its kin, which then get only the name.
    DeclareArray {
        slot: Slot,
        append: bool,
    },

    // Children. Each is followed by its body, and goes on at `next`.
    Subshell {
        next: Address,
    },
    /// Is followed by one `Stage` for each command.
    Pipeline {
        next: Address,
        background: bool,
    },
    Stage {
        next: Address,
        site: u32,
        last: bool,
        /// It is `( … )`, which even as the last stage must not run in this shell.
        is_subshell: bool,
    },
    /// The name is on the value stack.
    Coprocess {
        next: Address,
    },
    /// Pushes the output as an operand.
    Substitute {
        next: Address,
    },
    /// The body of `$(< file)`: copies standard input to standard output.
    CopyInput,
    SubstituteText(Constant),
    SubstituteProcess {
        next: Address,
        writes: bool,
    },

    // Words.
    Push(Constant),
    /// `"$name"` as a whole word. A nameref to `array[@]` makes several only where `fields` are wanted.
    PushVariable {
        slot: Slot,
        fields: bool,
    },
    PushInteger,
    /// An operand as a whole word, where nothing is split.
    PushOperand,
    Pop,
    OpenWord(Mode),
    CloseWord,
    Append(Constant, Quoting),
    AppendVariable(Slot, Quoting),
    AppendInteger(Quoting),
    AppendOperand(Quoting),
    /// Appends the value this far below the top.
    AppendCopy(u32),
    AppendTilde(Constant),
    /// The end of double quotes, which make a field even when empty, unless they held an empty `$@`.
    EndQuotes,
    /// Pushes the expansions of a brace word and jumps. Under `set +B` it falls through to the word as written.
    Braces {
        word: u32,
        next: Address,
    },
    /// Replaces the collected words that are patterns with the names that they match.
    Glob,

    // Parameters.
    Variable(Slot),
    Element(Slot),
    Elements {
        slot: Slot,
        joined: bool,
    },
    Positional(u32),
    Special(u8),
    Keys {
        slot: Slot,
        joined: bool,
    },
    Names {
        prefix: Constant,
        joined: bool,
    },
    /// Replaces the operand with the parameter that it names.
    Indirect,
    /// `set -u`
    Require,
    Length,
    /// Jumps if the operand is to be used. Otherwise drops it, unless the kind is `Assign` or `Error`.
    Test {
        kind: TestKind,
        colon: bool,
        indirect: bool,
        quoting: Quoting,
        keep: Address,
    },
    AssignDefault,
    FailUnset {
        colon: bool,
        has_message: bool,
    },
    /// `set -u`; then jumps if the operand is unset, since bash then leaves the operator's words unexpanded.
    SkipUnset(Address),
    Strip {
        suffix: bool,
        longest: bool,
    },
    Replace(Anchor),
    Slice {
        has_length: bool,
    },
    ChangeCase {
        change: CaseChange,
        all: bool,
    },
    Transform(u8),
    /// Follows those operators on a list whose result, if it is not quoted, bash joins with spaces.
    KeepSpaces,

    // Subscripts.
    /// If the variable is associative, pushes this key and jumps over the arithmetic that follows.
    KeyIfKeyed {
        slot: Slot,
        key: Constant,
        next: Address,
    },
    KeyFromInteger,
    KeyFromValue(Slot),
    /// Expands this subscript, which was met inside arithmetic.
    KeyFromText(Slot, Constant),
    CopyKey,

    // Arithmetic.
    Number(i64),
    /// The hole whose value is this far below the top.
    Hole(u32),
    Load(Slot),
    Store(Slot),
    Increment {
        slot: Slot,
        by: i8,
        postfix: bool,
    },
    LoadElement(Slot),
    StoreElement(Slot),
    IncrementElement {
        slot: Slot,
        by: i8,
        postfix: bool,
    },
    Unary(Unary),
    /// `token` is the offset that an error quotes from.
    Binary {
        operator: Binary,
        expression: u32,
        token: u32,
    },
    /// With a constant right operand that cannot make it fail.
    BinaryWith(Binary, i64),
    /// `Load`, and then `BinaryWith`.
    LoadWith(Slot, Binary, i64),
    Discard,
    /// Pops, and jumps if that was zero.
    JumpIfZero(Address),
    /// `&&` and `||`: jumps with the result if the top's truth is `on`, and pops it otherwise.
    ShortCircuit {
        on: bool,
        next: Address,
    },
    Truth,
    SyntaxError {
        expression: u32,
        message: Constant,
        token: u32,
        end: u32,
    },
    /// Falls through to the compiled form if the holes are plain numbers. Otherwise evaluates the text and jumps.
    Guard {
        expression: u32,
        next: Address,
        traced: bool,
    },
    /// Evaluates an expression that has no compiled form.
    Evaluate {
        expression: u32,
        traced: bool,
    },
    /// Drops the values of this many holes.
    DropHoles(u32),
    /// Ends `(( ))`.
    FinishArithmetic,

    // `[[ ]]` and `case` leave their verdict in a register, as a status, so that `$?` holds meanwhile.
    TestUnary {
        letter: u8,
        negated: bool,
    },
    /// With `literal`, the right side is text, not a pattern.
    TestBinary {
        comparison: Comparison,
        literal: bool,
        negated: bool,
    },
    InvertVerdict,
    JumpIfVerdict {
        holds: bool,
        next: Address,
    },
    FinishConditional,
    /// Pops a pattern and jumps if it matches the value below, which stays.
    JumpIfMatch {
        literal: bool,
        next: Address,
    },
    /// With `;;&`, the value below the subject records whether an arm has run.
    NoteMatch,
    SucceedUnlessMatched,

    // zsh.
    /// Calls this function with the collected words.
    CallAnonymous(u32),
    Zsh(Zsh),
    Math(Math),
}

const _: () = assert!(size_of::<Op>() <= 24);

impl Op {
    /// The address that the compiler fills in once it knows it.
    pub fn target_mut(&mut self) -> Option<&mut Address> {
        match self {
            Op::Jump(next)
            | Op::JumpIfSuccess(next)
            | Op::JumpIfFailure(next)
            | Op::JumpIfZero(next)
            | Op::SkipUnset(next)
            | Op::EnterLoop { end: next, .. }
            | Op::NextItem { done: next, .. }
            | Op::NextChoice { done: next, .. }
            | Op::Redirect { failed: next, .. }
            | Op::HereDocument { failed: next, .. }
            | Op::Test { keep: next, .. }
            | Op::Subshell { next }
            | Op::Pipeline { next, .. }
            | Op::Stage { next, .. }
            | Op::Coprocess { next }
            | Op::Substitute { next }
            | Op::SubstituteProcess { next, .. }
            | Op::Braces { next, .. }
            | Op::KeyIfKeyed { next, .. }
            | Op::ShortCircuit { next, .. }
            | Op::Guard { next, .. }
            | Op::JumpIfVerdict { next, .. }
            | Op::JumpIfMatch { next, .. } => Some(next),
            Op::Zsh(op) => op.target_mut(),
            Op::Math(op) => op.target_mut(),
            _ => None,
        }
    }
}

impl Mode {
    /// Whether this byte, when quoted, needs a backslash.
    #[inline]
    pub fn escapes(self, byte: u8) -> bool {
        match self {
            Mode::Fields | Mode::Element | Mode::Text | Mode::List => false,
            Mode::Glob => tellin_text::zsh::pattern::is_special(byte),
            // `#` and `%` anchor the pattern of a replacement.
            Mode::Pattern => tellin_text::pattern::is_special(byte) || matches!(byte, b'#' | b'%'),
            Mode::Regex => br"\.[()*+?{|^$".contains(&byte),
            Mode::Replacement => matches!(byte, b'\\' | b'&'),
            Mode::Reference => b"[]$`~\\'\"".contains(&byte),
        }
    }
}
