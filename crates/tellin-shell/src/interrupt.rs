//! The ways in which a command ends other than with a status.

use tellin_kernel::Errno;

pub type Run<T = ()> = Result<T, Interrupt>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interrupt {
    Jump(Jump),
    /// An arithmetic error, already reported. `(( ))`, `let` and `[[ ]]` turn it into a status; elsewhere it acts as
    /// [`Jump::Abort`].
    Arithmetic,
    /// The process was killed or the call is over. No script can catch it.
    Stopped,
}

/// Control flow. The status has been set by the time one is raised.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Break(u32),
    Continue(u32),
    Return,
    Exit,
    /// Gives up the complete command that the innermost `eval`, `source` or script is running, or the subshell.
    Abort,
    /// Gives up the script's own complete command, and all of a `-c` string.
    Reset,
    /// `set -n`: gives up the script's own complete command. The rest is only parsed.
    Skip,
    /// Ctrl-C at a terminal: gives up all until the next prompt.
    Interrupt,
    /// An error that ends the shell, such as `${name?}`.
    Fatal,
}

impl From<Jump> for Interrupt {
    fn from(jump: Jump) -> Interrupt {
        Interrupt::Jump(jump)
    }
}

/// For the budget's errors only: any other must be reported where it happens.
impl From<Errno> for Interrupt {
    fn from(errno: Errno) -> Interrupt {
        debug_assert_eq!(errno, Errno::Stopped);
        Interrupt::Stopped
    }
}

impl From<tellin_text::Stopped> for Interrupt {
    fn from(_: tellin_text::Stopped) -> Interrupt {
        Interrupt::Stopped
    }
}
