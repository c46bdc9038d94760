//! The ways in which a command ends early.

use std::io;
use tellin_kernel::{Errno, Limit};
use tellin_text::options::Found;
use tellin_text::{Stopped, TooDeep, regex};

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Messages come without the command's name or a newline.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// A failure that nobody has put into words. `Errno::Stopped` prints nothing.
    System(Errno),
    Message(Box<[u8]>),
    /// A mistake in the arguments: the message, if any, is followed by a pointer to `--help`.
    Usage(Box<[u8]>),
    /// Something that the real tool does and we do not: status 2, and a notice in the outcome.
    Unsupported(Box<[u8]>),
    /// A limit of the sandbox, which ends the call.
    Exceeded(Limit),
    /// All has been said: end with this status.
    Exit(u8),
}

impl Error {
    pub fn message(message: impl AsRef<[u8]>) -> Error {
        Error::Message(message.as_ref().into())
    }

    pub fn usage(message: impl AsRef<[u8]>) -> Error {
        Error::Usage(message.as_ref().into())
    }

    /// `what` is a noun, which is printed as `NAME: not supported: WHAT`.
    pub fn unsupported(what: impl AsRef<[u8]>) -> Error {
        Error::Unsupported(what.as_ref().into())
    }
}

/// Says what a failed call was about.
pub trait Context<T> {
    /// Turns a system error into the message `SUBJECT: No such file or directory`. Other errors pass through.
    fn context<S: AsRef<[u8]>>(self, subject: impl FnOnce() -> S) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    #[inline]
    fn context<S: AsRef<[u8]>>(self, subject: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|error| match error.into() {
            Error::System(errno) if errno != Errno::Stopped => {
                Error::message([subject().as_ref(), b": ", errno.message().as_bytes()].concat())
            }
            other => other,
        })
    }
}

impl From<Errno> for Error {
    fn from(errno: Errno) -> Error {
        Error::System(errno)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::System(error.into())
    }
}

impl From<Stopped> for Error {
    fn from(_: Stopped) -> Error {
        Error::System(Errno::Stopped)
    }
}

impl From<TooDeep> for Error {
    fn from(_: TooDeep) -> Error {
        Error::Exceeded(Limit::Nesting)
    }
}

impl From<regex::Error> for Error {
    fn from(error: regex::Error) -> Error {
        match error {
            regex::Error::Unsupported(what) => Error::unsupported(what),
            _ => Error::message(error.to_string()),
        }
    }
}

impl From<regex::MatchError> for Error {
    fn from(error: regex::MatchError) -> Error {
        match error {
            regex::MatchError::Stopped => Stopped.into(),
            regex::MatchError::TooComplex => Error::unsupported("a regex match that backtracks this deeply"),
        }
    }
}

/// An option that was declared and not handled.
impl From<Found<'_>> for Error {
    fn from(option: Found) -> Error {
        Error::unsupported(format!("option {}", option.key))
    }
}
