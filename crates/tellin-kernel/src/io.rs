//! Buffered streams over a descriptor, for commands. Buffers are charged, and stay small until the data is big.

use std::io;
use std::ops::Range;

use crate::memory::Buffer;
use crate::{Fd, Process, Result};

const FIRST_READ: usize = 1 << 10;
const LARGEST_READ: usize = 128 << 10;
const WRITE_SIZE: usize = 32 << 10;

/// Copies what `source` has from `offset` on, as a positioned read does.
pub fn copy_from(source: &[u8], offset: u64, buffer: &mut [u8]) -> usize {
    let rest = &source[offset.min(source.len() as u64) as usize..];
    let count = rest.len().min(buffer.len());
    buffer[..count].copy_from_slice(&rest[..count]);
    count
}

/// Reads a descriptor by lines or chunks, without copying. It does not close the descriptor, unless it opened it.
pub struct Reader<'p> {
    process: &'p Process,
    fd: Fd,
    owns_descriptor: bool,
    buffer: Buffer,
    unread: Range<usize>,
    /// Whether the last read filled the buffer, so that a larger one would be used.
    was_filled: bool,
}

impl<'p> Reader<'p> {
    pub fn new(process: &'p Process, fd: Fd) -> Reader<'p> {
        Reader { process, fd, owns_descriptor: false, buffer: Buffer::new(), unread: 0..0, was_filled: false }
    }

    /// Opens a file, to be closed with the reader.
    pub fn open(process: &'p Process, path: &[u8]) -> Result<Reader<'p>> {
        let fd = process.open(path, crate::OpenFlags::READ | crate::OpenFlags::CLOSE_ON_EXEC, 0)?;
        let mut reader = Reader::new(process, fd);
        reader.owns_descriptor = true;
        Ok(reader)
    }

    pub fn fd(&self) -> Fd {
        self.fd
    }

    /// What has been read from the descriptor and not yet consumed.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.unread.start += count.min(self.unread.len());
    }

    /// Reads once more, keeping what is buffered. Gives the number of new bytes, which is 0 at the end.
    pub fn read_more(&mut self) -> Result<usize> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        let size = self.buffer.len();
        if self.was_filled && size < LARGEST_READ {
            self.buffer.resize((size * 8).min(LARGEST_READ), 0)?;
        } else if self.unread.end == size {
            self.buffer.resize(size + size.clamp(FIRST_READ, LARGEST_READ), 0)?;
        }
        let count = self.process.read(self.fd, &mut self.buffer[self.unread.end..])?;
        self.unread.end += count;
        self.was_filled = self.unread.end == self.buffer.len();
        Ok(count)
    }

    /// The buffered bytes, after a read if there were none. Empty at the end. Consumes nothing.
    #[inline]
    pub fn fill(&mut self) -> Result<&[u8]> {
        if self.unread.is_empty() {
            self.read_more()?;
        }
        Ok(self.buffered())
    }

    #[inline]
    fn take(&mut self, count: usize) -> Option<&[u8]> {
        let start = self.unread.start;
        self.unread.start += count;
        (count > 0).then(|| &self.buffer[start..start + count])
    }

    /// Consumes the next bytes, however many are at hand. `None` at the end.
    pub fn chunk(&mut self) -> Result<Option<&[u8]>> {
        let count = self.fill()?.len();
        Ok(self.take(count))
    }

    /// Consumes the next line, with its delimiter unless the input ends without one. `None` at the end.
    #[inline]
    pub fn line(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        self.through(|bytes| memchr::memchr(delimiter, bytes))
    }

    /// Like [`Reader::line`], but consumes all the whole lines that are at hand.
    pub fn lines(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        self.through(|bytes| memchr::memrchr(delimiter, bytes))
    }

    #[inline]
    fn through(&mut self, find: impl Fn(&[u8]) -> Option<usize>) -> Result<Option<&[u8]>> {
        let mut searched = 0;
        loop {
            if let Some(index) = find(&self.buffered()[searched..]) {
                return Ok(self.take(searched + index + 1));
            }
            searched = self.unread.len();
            if self.read_more()? == 0 {
                return Ok(self.take(searched));
            }
        }
    }

    /// Appends all the rest of the input to `bytes`.
    pub fn read_rest(&mut self, bytes: &mut Buffer) -> Result<()> {
        while let Some(chunk) = self.chunk()? {
            bytes.extend(chunk)?;
        }
        Ok(())
    }

    /// Seeks back over what is buffered, so that the next reader of a seekable input starts there.
    pub fn give_back(&mut self) -> Result<()> {
        if !self.unread.is_empty() {
            self.process.seek(self.fd, io::SeekFrom::Current(-(self.unread.len() as i64)))?;
            self.unread = 0..0;
        }
        Ok(())
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        if self.owns_descriptor {
            self.process.install(self.fd, None);
        }
    }
}

impl io::Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = copy_from(self.fill()?, 0, buffer);
        self.consume(count);
        Ok(count)
    }
}

impl io::BufRead for Reader<'_> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok(self.fill()?)
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        Reader::consume(self, count);
    }
}

/// Gathers small writes to a descriptor. Dropping it flushes, but only [`Writer::flush`] tells of an error.
pub struct Writer<'p> {
    process: &'p Process,
    fd: Fd,
    buffer: Buffer,
}

impl<'p> Writer<'p> {
    pub fn new(process: &'p Process, fd: Fd) -> Writer<'p> {
        Writer { process, fd, buffer: Buffer::new() }
    }

    pub fn fd(&self) -> Fd {
        self.fd
    }

    /// Writes all of `bytes`.
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if self.buffer.len() + bytes.len() <= WRITE_SIZE { self.buffer.extend(bytes) } else { self.overflow(bytes) }
    }

    #[inline]
    pub fn push(&mut self, byte: u8) -> Result<()> {
        self.write(&[byte])
    }

    #[inline(never)]
    fn overflow(&mut self, bytes: &[u8]) -> Result<()> {
        self.flush()?;
        if bytes.len() < WRITE_SIZE / 2 { self.buffer.extend(bytes) } else { self.process.write(self.fd, bytes) }
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let result = self.process.write(self.fd, &self.buffer);
        self.buffer.clear();
        result
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let _ = self.flush();
        }
    }
}

impl io::Write for Writer<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Writer::write(self, bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(Writer::flush(self)?)
    }
}
