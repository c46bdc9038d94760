//! The builtins. Each takes its words without its own name, and reports its own errors.

mod abbreviations;
mod aliases;
mod arguments;
mod bind;
mod completion;
mod control;
mod declare;
mod directory;
mod directory_stack;
mod getopts;
mod help;
mod history;
mod jobs;
mod limits;
mod listing;
mod lookup;
mod mapfile;
mod output;
mod read;
mod set;
mod signals;
mod specifications;
mod table;
mod test;
mod unset;
mod zsh;

use tellin_kernel::{Errno, STDOUT};

pub use self::completion::Wanted;
pub use self::declare::prepare_array;
pub use self::specifications::{Specification, option as completion_option};
use self::table::{BUILTINS, Builtin};
use crate::interrupt::{Interrupt, Jump, Run};
use crate::machine::Shell;
use crate::value::Value;

/// The name, usage and summary of each builtin, for the reference.
pub fn builtins() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    BUILTINS.iter().map(|builtin| (builtin.name, builtin.usage, builtin.summary))
}

/// The builtins of zsh are numbered from here.
const FIRST_OF_ZSH: u8 = 128;

/// A builtin's place in its dialect's table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct BuiltinId(u8);

/// Why a builtin did not run to its end.
enum Early {
    /// A failure that has been reported.
    Status(u8),
    Interrupt(Interrupt),
}

type Outcome<T = u8> = Result<T, Early>;

impl From<Interrupt> for Early {
    fn from(interrupt: Interrupt) -> Early {
        Early::Interrupt(interrupt)
    }
}

impl From<Jump> for Early {
    fn from(jump: Jump) -> Early {
        Early::Interrupt(jump.into())
    }
}

/// For the budget's errors only.
impl From<Errno> for Early {
    fn from(errno: Errno) -> Early {
        Early::Interrupt(errno.into())
    }
}

impl BuiltinId {
    pub fn find(name: &[u8]) -> Option<BuiltinId> {
        BUILTINS.binary_search_by(|builtin| builtin.name.as_bytes().cmp(name)).ok().map(|index| BuiltinId(index as u8))
    }

    pub fn find_in(name: &[u8], is_zsh: bool) -> Option<BuiltinId> {
        if !is_zsh {
            return BuiltinId::find(name);
        }
        zsh::BUILTINS
            .binary_search_by(|builtin| builtin.name.as_bytes().cmp(name))
            .ok()
            .map(|index| BuiltinId(FIRST_OF_ZSH + index as u8))
    }

    pub fn all_of_zsh() -> impl Iterator<Item = BuiltinId> {
        (0..zsh::BUILTINS.len() as u8).map(|index| BuiltinId(FIRST_OF_ZSH + index))
    }

    pub fn all() -> impl Iterator<Item = BuiltinId> {
        (0..BUILTINS.len() as u8).map(BuiltinId)
    }

    /// Its bit among the disabled builtins.
    pub fn bit(self) -> u64 {
        1_u64.unbounded_shl(self.0.into())
    }

    fn entry(self) -> &'static Builtin {
        self.0
            .checked_sub(FIRST_OF_ZSH)
            .map_or_else(|| &BUILTINS[usize::from(self.0)], |index| &zsh::BUILTINS[usize::from(index)])
    }

    pub fn name(self) -> &'static str {
        self.entry().name
    }

    pub fn is_refused(self) -> bool {
        self.entry().is_refused
    }

    /// Whether POSIX lists it among the special builtins.
    pub fn is_special(self) -> bool {
        const SPECIAL: [&str; 16] = [
            ".", ":", "break", "continue", "eval", "exec", "exit", "export", "readonly", "return", "set", "shift",
            "source", "times", "trap", "unset",
        ];
        SPECIAL.contains(&self.name())
    }

    /// Whether this status of a special builtin tells of an error that ends a shell in posix mode.
    pub fn failure_is_fatal(self, status: u8) -> bool {
        match self.name() {
            "export" | "readonly" => status != 0,
            "set" | "unset" | "trap" | "times" | "exec" => status == 2,
            _ => false,
        }
    }
}

impl Shell<'_> {
    #[inline]
    pub fn is_enabled(&self, builtin: BuiltinId) -> bool {
        self.definitions.disabled & builtin.bit() == 0
    }

    pub fn enabled_builtin(&self, name: &[u8]) -> Option<BuiltinId> {
        BuiltinId::find_in(name, self.is_zsh()).filter(|&builtin| self.is_enabled(builtin))
    }

    /// `words` start with the builtin's name.
    #[inline]
    pub fn run_builtin(&mut self, builtin: BuiltinId, words: &[Value]) -> Run<u8> {
        self.process.count_command();
        self.mark_origin();
        let outer = self.stacks.builtin.replace(builtin);
        let outcome = (builtin.entry().run)(self, &words[1..]);
        self.stacks.builtin = outer;
        match outcome {
            Ok(status) | Err(Early::Status(status)) => Ok(self.process.status_after_denial(status)),
            Err(Early::Interrupt(interrupt)) => Err(interrupt),
        }
    }

    /// Reports a failure that gives status 1.
    #[cold]
    fn failure(&self, message: impl AsRef<[u8]>) -> Early {
        self.complain(message);
        Early::Status(1)
    }

    /// The same, where the builtin goes on with its next operand.
    #[cold]
    fn failed(&self, message: impl AsRef<[u8]>) -> u8 {
        self.complain(message);
        1
    }

    /// Reports a kernel call that failed on `subject`.
    #[cold]
    fn refusal(&self, subject: impl AsRef<[u8]>, errno: Errno) -> Early {
        if errno == Errno::Stopped { errno.into() } else { self.failure(self.fault(subject, errno)) }
    }

    #[inline]
    fn print(&self, text: &[u8]) -> Outcome<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.process.write(STDOUT, text).map_err(|errno| self.refusal("write error", errno))
    }

    /// Acts on every operand, whatever became of the ones before. The status is 1 if any failed.
    fn for_each(&mut self, operands: &[Value], mut act: impl FnMut(&mut Self, &Value) -> Outcome) -> Outcome {
        let mut status = 0;
        for operand in operands {
            self.process.tick(2)?;
            match act(self, operand) {
                Ok(each) | Err(Early::Status(each)) => status = status.max(each),
                interrupt => return interrupt,
            }
        }
        Ok(status)
    }
}
