//! The ways in which a filter ends early.

use crate::Value;
use tellin_kernel::Errno;

pub type Result<T = Value, E = Error> = std::result::Result<T, E>;

pub enum Error {
    /// The only kind that `try` catches.
    Thrown(Value),
    /// `halt` or `halt_error`, with the status.
    Halt(u8),
    Unsupported(&'static str),
    /// The budget is spent, or the process was killed.
    Stopped,
}

impl Error {
    #[cold]
    pub fn new(message: impl AsRef<str>) -> Error {
        Error::Thrown(message.as_ref().into())
    }

    /// `number (1) PROBLEM`
    #[cold]
    pub(crate) fn about(value: &Value, problem: &str) -> Error {
        Error::new(format!("{} {problem}", value.describe()))
    }

    /// `number (1) and string ("a") PROBLEM`
    #[cold]
    pub(crate) fn about_both(left: &Value, right: &Value, problem: &str) -> Error {
        Error::new(format!("{} and {} {problem}", left.describe(), right.describe()))
    }
}

impl From<Errno> for Error {
    fn from(_: Errno) -> Error {
        Error::Stopped
    }
}
