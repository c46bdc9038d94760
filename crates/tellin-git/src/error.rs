//! The ways in which a command ends early.

use std::io;

use tellin_kernel::Errno;
use tellin_text::{Stopped, regex};

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Messages come without their prefix or a last newline.
#[derive(Debug)]
pub enum Error {
    /// The process has been killed, or the call is over.
    Stopped,
    /// `fatal:`, with status 128.
    Fatal(Vec<u8>),
    /// `error:`, with status 1.
    Failed(Vec<u8>),
    /// `error:` and the usage, with status 129.
    Usage(Vec<u8>),
    /// Something that the real git does and we do not: status 2, and a notice in the outcome.
    Unsupported(Vec<u8>),
    /// All has been said.
    Exit(u8),
}

impl From<Errno> for Error {
    fn from(errno: Errno) -> Error {
        if errno == Errno::Stopped { Error::Stopped } else { fatal![errno] }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Errno::from(error).into()
    }
}

impl From<Stopped> for Error {
    fn from(_: Stopped) -> Error {
        Error::Stopped
    }
}

impl From<regex::MatchError> for Error {
    fn from(error: regex::MatchError) -> Error {
        match error {
            regex::MatchError::Stopped => Error::Stopped,
            regex::MatchError::TooComplex => fatal!["the regular expression is too complex for this text"],
        }
    }
}

pub trait Context<T> {
    /// Words a system error as `ACTION 'PATH': cause`.
    fn about(self, action: &str, path: &[u8]) -> Result<T>;

    /// The same, but a missing file is `None`.
    fn if_there(self, action: &str, path: &[u8]) -> Result<Option<T>>;
}

impl<T> Context<T> for Result<T, Errno> {
    fn about(self, action: &str, path: &[u8]) -> Result<T> {
        self.map_err(
            |errno| if errno == Errno::Stopped { Error::Stopped } else { fatal![action, " '", path, "': ", errno] },
        )
    }

    fn if_there(self, action: &str, path: &[u8]) -> Result<Option<T>> {
        match self {
            Err(Errno::ENOENT | Errno::ENOTDIR | Errno::EISDIR) => Ok(None),
            other => other.about(action, path).map(Some),
        }
    }
}

/// Ends with status 1 unless the condition holds.
pub fn succeed_if(condition: bool) -> Result {
    if condition { Ok(()) } else { Err(Error::Exit(1)) }
}

/// Goes on after one of the items has failed, and then ends with status 1.
pub fn each<T>(
    console: &crate::console::Console,
    items: impl IntoIterator<Item = T>,
    mut act: impl FnMut(T) -> Result,
) -> Result {
    let mut is_good = true;
    for item in items {
        match act(item) {
            Err(Error::Failed(message)) => (is_good, ()) = (false, tell!(console, "error: ", message)),
            other => other?,
        }
    }
    succeed_if(is_good)
}
