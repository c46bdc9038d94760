//! Where a shell is and what it has just done. A subshell starts with a copy; a new call starts afresh.

use std::ops::Deref;

use smallvec::SmallVec;
use tellin_kernel::Pid;
use tellin_kernel::memory::Counted;
use triomphe::Arc;

use crate::code::Code;
use crate::value::Value;
use crate::variables::Random;

#[derive(Clone, Default)]
pub struct Context {
    /// `$?`, `PIPESTATUS`, `$_` and `$!`
    pub status: u8,
    pub stage_statuses: SmallVec<[u8; 16]>,
    pub last_argument: Value,
    pub last_job: Option<Pid>,

    /// `$0`, `$@` and `$$`
    pub name: Value,
    pub positional: Positional,
    pub shell_pid: Pid,
    pub input: Input,
    /// Messages start with `tellin: ` alone while the caller's own text runs.
    pub plain_messages: bool,

    pub frames: Counted<Frame>,
    /// The file that the running code came from, if any.
    pub source: Option<Value>,
    pub line: u32,
    /// The code and site of the running command.
    pub site: Option<(Arc<Code>, u32)>,
    /// Whether a command further out has its status tested, and whether this one has, by either cause.
    pub within_test: bool,
    pub tested: bool,
    /// Within an `eval` or `source` whose status is tested.
    pub within_tested_text: bool,
    /// How many loops `break` can reach.
    pub loop_depth: u32,
    pub subshell_depth: u32,
    pub substitution_depth: u32,
    /// Within `emulate -c`: the options that the functions defined there will run with.
    pub sticky: Option<std::sync::Arc<crate::options::Options>>,
    /// How many times `set -x` repeats the first character of `PS4`, beyond the first.
    pub trace_depth: u32,

    /// How far `getopts` has read into a cluster of options.
    pub option_offset: usize,
    pub random: Random,
    pub seconds_origin: i64,
    pub started: i64,
    pub(crate) editing: Option<std::sync::Arc<crate::terminal::Editing>>,
}

/// Where the shell's own script comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Input {
    #[default]
    Command,
    File,
    Standard,
    Terminal,
}

impl Input {
    /// What it adds to `$-`.
    pub fn letter(self) -> &'static str {
        match self {
            Input::Command => "c",
            Input::File => "",
            Input::Standard | Input::Terminal => "s",
        }
    }
}

/// An entry of `FUNCNAME` and its companions.
#[derive(Clone)]
pub struct Frame {
    pub kind: FrameKind,
    pub name: Value,
    pub source: Value,
    pub call_line: u32,
    /// The line that zsh counts its lines from, and what `0=…` has made its `$0`.
    pub first_line: u32,
    pub zero: Option<Value>,
    /// Kept only under `extdebug`.
    pub arguments: Option<Positional>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameKind {
    Function,
    Source,
    Main,
    /// Only zsh has a frame for `eval`.
    Eval,
}

/// The positional parameters: the end of a shared list, so that `shift` and subshells copy nothing.
#[derive(Clone, Default)]
pub struct Positional {
    values: Option<Arc<Counted<Value>>>,
    start: usize,
}

impl Positional {
    pub fn new(values: Counted<Value>, start: usize) -> Positional {
        Positional { values: Some(Arc::new(values)), start }
    }

    /// `count` must be no more than the length.
    pub fn shift(&mut self, count: usize) {
        self.start += count;
    }

    pub fn is_same_list(&self, other: &Positional) -> bool {
        matches!((&self.values, &other.values), (Some(left), Some(right)) if Arc::ptr_eq(left, right))
    }

    /// The list, for use again, if nothing else holds it.
    pub fn into_unshared(self) -> Option<Counted<Value>> {
        Arc::try_unwrap(self.values?).ok()
    }
}

impl Deref for Positional {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        self.values.as_ref().map_or(&[], |values| &values[self.start..])
    }
}

impl Context {
    /// Whether `return` has anywhere to go.
    pub fn can_return(&self) -> bool {
        self.frames.iter().any(|frame| matches!(frame.kind, FrameKind::Function | FrameKind::Source))
    }
}
