//! A command's buffered standard output.

use std::io;
use tellin_kernel::io::Writer;
use tellin_kernel::{Errno, Process, STDOUT};

/// A failed write gives `Errno::Stopped`, so that it cannot be taken for a fault of the input. The frame reports the
/// real cause once, at the end.
pub struct Output<'a> {
    writer: Writer<'a>,
    pub(super) failure: Option<Errno>,
}

impl<'a> Output<'a> {
    pub(super) fn new(process: &'a Process) -> Self {
        Output { writer: Writer::new(process, STDOUT), failure: None }
    }

    #[cold]
    fn failed(&mut self, errno: Errno) -> Errno {
        self.failure.get_or_insert(errno);
        Errno::Stopped
    }

    /// Writes all of `bytes`.
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Errno> {
        self.writer.write(bytes).map_err(|errno| self.failed(errno))
    }

    #[inline]
    pub fn push(&mut self, byte: u8) -> Result<(), Errno> {
        self.write(&[byte])
    }

    /// Writes `bytes` and then `terminator`.
    #[inline]
    pub fn line(&mut self, bytes: &[u8], terminator: u8) -> Result<(), Errno> {
        self.write(bytes)?;
        self.push(terminator)
    }

    /// Writes a number in decimal, with spaces before it to fill `width`.
    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer, width: usize) -> Result<(), Errno> {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number);
        (digits.len()..width).try_for_each(|_| self.push(b' '))?;
        self.write(digits.as_bytes())
    }

    /// Writes `count` copies of `byte`.
    pub fn repeat(&mut self, byte: u8, count: usize) -> Result<(), Errno> {
        let block = [byte; 64];
        (0..count / block.len()).try_for_each(|_| self.write(&block))?;
        self.write(&block[..count % block.len()])
    }

    pub fn flush(&mut self) -> Result<(), Errno> {
        self.writer.flush().map_err(|errno| self.failed(errno))
    }
}

impl io::Write for Output<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Output::write(self, bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(Output::flush(self)?)
    }
}
