//! What state files and journals are made of: records, in checksummed frames. `docs/formats.md` is the definition.
//!
//! Records are encoded by position. Once released, a record's fields and variants are never changed or reordered;
//! variants are only added at the end.

mod frames;
mod records;

use std::{fmt, io};

pub use records::{Reader, Writer};

use crate::Errno;

/// Why stored data was not read or written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub errno: Errno,
    pub cause: String,
}

pub type Checked<T = ()> = Result<T, Refusal>;

impl Refusal {
    pub fn new(cause: impl Into<String>) -> Refusal {
        Refusal { errno: Errno::EINVAL, cause: cause.into() }
    }

    /// The checksums hold, but no release writes this.
    pub fn malformed(what: impl fmt::Display) -> Refusal {
        Refusal::new(format!("it is malformed: {what}"))
    }

    pub fn too_new(what: impl fmt::Display) -> Refusal {
        Refusal::new(format!("it has {what}, which needs a newer tellin"))
    }

    pub fn cut_short() -> Refusal {
        Refusal::new("it is cut short")
    }
}

impl From<Errno> for Refusal {
    fn from(errno: Errno) -> Refusal {
        Refusal { errno, cause: errno.to_string() }
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Refusal {
        let errno = Errno::from(&error);
        if error.raw_os_error().is_some() { errno.into() } else { Refusal { errno, cause: error.to_string() } }
    }
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> io::Error {
        io::Error::new(refusal.errno.kind(), refusal.cause)
    }
}

/// Reads the magic and the version that start a file. `what` names its sort.
pub fn read_header(input: &mut dyn io::Read, magic: &[u8; 4], what: &str) -> Checked<u32> {
    let mut header = Vec::new();
    io::Read::read_to_end(&mut io::Read::take(input, 8), &mut header)?;
    if !magic.starts_with(&header[..header.len().min(4)]) {
        return Err(Refusal::new(format!("it is not {what}: it does not start with {}", magic.escape_ascii())));
    }
    match header[..] {
        [] => Err(Refusal::new("it is cut short: it is empty")),
        [_, _, _, _, a, b, c, d] => Ok(u32::from_le_bytes([a, b, c, d])),
        _ => Err(Refusal::cut_short()),
    }
}
