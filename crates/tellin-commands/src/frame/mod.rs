//! What every command stands on: its declaration, its context and its errors.

mod arguments;
mod error;
mod files;
mod input;
mod lines;
mod output;
mod replacement;
mod run;

pub use arguments::Operands;
pub use error::{Context, Error, Result};
pub use input::Input;
pub use lines::{chomp, saturating_count, split_lines};
pub use output::Output;
pub use replacement::Replacement;
pub use run::Run;
pub use std::io::Write as _;
pub use tellin_kernel::Errno;
pub use tellin_kernel::memory::Counted as List;
pub use tellin_text::options::{Declaration, Found, example, missing, option};

pub const SECOND: tellin_kernel::Timestamp = 1_000_000_000;

pub struct Command {
    pub declaration: Declaration,
    pub main: fn(&mut Run) -> Result,
}

pub(crate) type Listed = (&'static Declaration, tellin_kernel::Program);

/// Defines `FAMILY`, the list of a folder's commands.
macro_rules! family {
    ($($command:path),* $(,)?) => {
        pub const FAMILY: &[$crate::frame::Listed] =
            &[$((&$command.declaration, |process, argv| const { &$command }.execute(process, argv))),*];
    };
}
