//! The `tellin` import module: the POSIX that preview1 lacks, on which the guests' C library stands.
//!
//! `guests/posix/tellin.h` declares each call and gives its contract. Descriptors here are the process's own.

mod descriptors;
mod http;
mod paths;
mod processes;

use std::time::Duration;

use tellin_kernel::{Errno, Process, Result, Wait};

pub const MODULE: &str = "tellin";

/// An import. Its signature has `i` for each 32-bit parameter and `I` for each 64-bit one, then `>` and the result.
pub struct Function {
    pub name: &'static str,
    pub signature: &'static str,
    body: fn(&mut Call) -> Result<i64>,
}

impl Function {
    /// Gives the result, or the negated errno. It may block, and `Stopped` is the only error.
    pub fn call(&self, process: &Process, memory: &mut [u8], arguments: &[i64]) -> Result<i64> {
        match (self.body)(&mut Call { process, memory, arguments: arguments.iter() }) {
            Err(Errno::Stopped) => Err(Errno::Stopped),
            result => Ok(result.unwrap_or_else(|errno| -(errno as i64))),
        }
    }
}

macro_rules! functions {
    ($($file:ident::$name:ident $signature:literal,)*) => {
        /// Made on demand, since a static table of pointers would cost every start-up its relocations.
        pub fn functions() -> Vec<Function> {
            vec![$(Function { name: stringify!($name), signature: $signature, body: $file::$name },)*]
        }
    };
}

functions! {
    paths::open "iiiii>i",
    paths::status "iiiii>i",
    paths::access "iiiii>i",
    paths::chmod "iiiii>i",
    paths::chown "iiiiii>i",
    paths::set_times "iiiii>i",
    paths::truncate "iiiiI>i",
    paths::chdir "iiii>i",
    paths::make "iiii>i",
    paths::remove "iiii>i",
    paths::rename "iiiiii>i",
    paths::link "iiiiiii>i",
    paths::symlink "iiiii>i",
    paths::readlink "iiiii>i",
    paths::list "iii>i",
    paths::cwd "ii>i",
    paths::umask "i>i",
    paths::disk "i>i",
    descriptors::read "iiiII>i",
    descriptors::write "iiiI>i",
    descriptors::seek "iIi>I",
    descriptors::close "i>i",
    descriptors::duplicate "iiii>i",
    descriptors::flags "ii>i",
    descriptors::is_terminal "i>i",
    descriptors::pipe "i>i",
    descriptors::lock "ii>i",
    descriptors::lock_range "iii>i",
    descriptors::poll "iiI>i",
    processes::spawn "i>i",
    processes::execute "i>i",
    processes::wait "iiI>i",
    processes::kill "ii>i",
    processes::set_disposition "ii>i",
    processes::take_signal ">i",
    processes::identity "ii>i",
    processes::host_name "ii>i",
    processes::unsupported "ii>i",
    processes::zone "iiIi>i",
    http::request "iiiiI>i",
}

/// A stretch of the guest's memory, not yet checked.
#[derive(Clone, Copy)]
struct Span {
    address: usize,
    size: usize,
}

impl Span {
    fn new(address: i32, size: i32) -> Span {
        Span { address: address as u32 as usize, size: size as u32 as usize }
    }
}

/// One call, whose arguments are taken in order.
struct Call<'a> {
    process: &'a Process,
    memory: &'a mut [u8],
    arguments: std::slice::Iter<'a, i64>,
}

impl Call<'_> {
    fn long(&mut self) -> i64 {
        self.arguments.next().copied().unwrap_or_default()
    }

    fn int(&mut self) -> i32 {
        self.long() as i32
    }

    fn span(&mut self) -> Span {
        Span::new(self.int(), self.int())
    }

    /// A pointer to `size` bytes.
    fn pointer(&mut self, size: i32) -> Span {
        Span::new(self.int(), size)
    }

    fn timeout(&mut self) -> Option<Duration> {
        u64::try_from(self.long()).ok().map(Duration::from_nanos)
    }

    /// A wait of that long from now, which a caught signal ends.
    fn wait(&self, timeout: Option<Duration>) -> Wait {
        Wait { deadline: timeout.map(|timeout| self.process.monotonic().saturating_add(timeout)), interruptible: true }
    }

    fn bytes(&self, span: Span) -> Result<&[u8]> {
        self.memory.get(span.address..).and_then(|rest| rest.get(..span.size)).ok_or(Errno::EFAULT)
    }

    fn bytes_mut(&mut self, span: Span) -> Result<&mut [u8]> {
        self.memory.get_mut(span.address..).and_then(|rest| rest.get_mut(..span.size)).ok_or(Errno::EFAULT)
    }

    fn ints(&self, span: Span) -> Result<impl Iterator<Item = i32>> {
        Ok(self.bytes(span)?.as_chunks().0.iter().map(|bytes| i32::from_le_bytes(*bytes)))
    }

    /// Writes the answer if it fits, and gives its size.
    fn answer(&mut self, span: Span, answer: &[u8]) -> Result<i64> {
        if let Some(room) = self.bytes_mut(span)?.get_mut(..answer.len()) {
            room.copy_from_slice(answer);
        }
        i32::try_from(answer.len()).map(i64::from).map_err(|_| Errno::EOVERFLOW)
    }

    fn fill<const WIDTH: usize>(&mut self, span: Span, values: &[[u8; WIDTH]]) -> Result<i64> {
        self.answer(span, values.as_flattened()).and(Ok(0))
    }
}

/// The strings of a list in which each ends in NUL.
fn strings(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split_inclusive(|byte| *byte == 0).map(|item| item.strip_suffix(b"\0").unwrap_or(item))
}
