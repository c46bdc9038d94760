use std::{fmt, io};

use tellin_kernel::stored::Refusal;
use tellin_kernel::{Errno, Stop, StopKind};

/// A request that the sandbox could not carry out, such as reading a missing file or mounting a missing directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    errno: Errno,
    message: String,
}

impl Error {
    pub(crate) fn new(errno: Errno, message: String) -> Error {
        Error { errno, message }
    }

    /// `action` is what could not be done to `subject`, such as "read".
    pub(crate) fn cannot(action: &str, subject: &[u8], errno: Errno) -> Error {
        Error::new(errno, format!("cannot {action} {}: {errno}", String::from_utf8_lossy(subject)))
    }

    pub(crate) fn errno_of(stop: &Stop) -> Errno {
        match stop.kind {
            StopKind::Timeout => Errno::ETIMEDOUT,
            StopKind::LimitExceeded => Errno::EDQUOT,
            _ => Errno::EIO,
        }
    }

    pub(crate) fn stopped(action: &str, subject: &[u8], stop: &Stop) -> Error {
        let message = format!("cannot {action} {}: {}", String::from_utf8_lossy(subject), stop.message);
        Error::new(Error::errno_of(stop), message)
    }

    pub(crate) fn refused(action: &str, refusal: Refusal) -> Error {
        Error::new(refusal.errno, format!("cannot {action}: {}", refusal.cause))
    }

    /// The name of the nearest Linux error, such as `ENOENT`. Any limit but the timeout is `EDQUOT`.
    pub fn code(&self) -> &'static str {
        self.errno.name()
    }

    /// The nearest kind of the standard library.
    pub fn kind(&self) -> io::ErrorKind {
        self.errno.kind()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::new(error.kind(), error)
    }
}
