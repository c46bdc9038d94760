//! What becomes of a command that a rule on paths has refused, which it sees only as `EACCES`.
//!
//! Commands probe for files that they can do without, as `rg` does for `.git`. So a denial counts only if the command
//! goes on to complain: then the reason is printed before its message, and its failure has the status of a denial.

use std::cell::Cell;

use super::{Process, State};
use crate::{DENIED_STATUS, STDERR};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Clear,
    Denied,
    Complained,
}

#[derive(Default)]
pub(super) struct Trace {
    stage: Cell<Stage>,
    reason: Cell<String>,
}

impl State {
    pub(crate) fn mark_denied(&self, reason: String) {
        self.denial.stage.set(Stage::Denied);
        self.denial.reason.set(reason);
    }
}

impl Process {
    /// A new command starts, on which no denial so far has any bearing.
    #[inline]
    pub fn forget_denial(&self) {
        self.0.denial.stage.set(Stage::Clear);
    }

    /// The process is about to write to standard error.
    #[inline]
    pub(super) fn explain_denial(&self) {
        let Trace { stage, reason } = &self.0.denial;
        if stage.get() == Stage::Denied {
            stage.set(Stage::Complained);
            // The write that follows meets any error too.
            let _ = self.write(STDERR, format!("tellin: {}\n", reason.take()).as_bytes());
        }
    }

    /// The status of a command that has just ended with `status`.
    #[inline]
    pub fn status_after_denial(&self, status: u8) -> u8 {
        if self.0.denial.stage.take() == Stage::Complained && status != 0 { DENIED_STATUS } else { status }
    }
}
