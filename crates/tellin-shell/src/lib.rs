//! The shell: a compiler from the syntax tree to bytecode, the machine that runs it, expansion and the builtins.
//!
//! It knows no individual command. One complete command at a time is parsed, compiled and run, so that aliases,
//! `shopt` and late syntax errors act as they do in bash.

/// Joins strings and byte strings into a `Vec<u8>`.
macro_rules! text {
    ($($piece:expr),+ $(,)?) => { [$(AsRef::<[u8]>::as_ref(&$piece)),+].concat() };
}

mod builtins;
mod code;
mod compile;
mod expand;
mod history;
mod interrupt;
mod machine;
mod options;
mod program;
mod state;
mod survey;
pub mod terminal;
mod value;
mod variables;

pub use builtins::builtins;
pub use history::{History, HistoryEntry};
pub use machine::each::{EACH_DECLARATIONS, EACH_PROGRAMS, each_command};
pub use program::PROGRAMS;
pub use state::{Invocation, Source, State};
pub use survey::{is_builtin, lacking};
