//! What the `tellin` command needs to be an interactive shell. It is no public API.
#![allow(missing_docs)]

use std::sync::Arc;

pub use tellin_commands::reference::options_of;
pub use tellin_kernel::{Bell, Signal};
pub use tellin_shell::HistoryEntry;
pub use tellin_shell::terminal::*;
pub use tellin_syntax::{Options as Syntax, Role, outline};

use crate::Call;

/// One long call, whose commands come from `terminal`. The limits apply to each command.
pub fn call(terminal: Arc<dyn Terminal>) -> Call {
    let mut call = Call::from_stdin();
    call.script.terminal = Some(terminal);
    call
}
