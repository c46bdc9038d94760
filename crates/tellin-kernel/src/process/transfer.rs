//! Reading, writing and seeking, for each kind of description.

use std::io::SeekFrom;
use std::time::Duration;

use super::{Process, Wait};
use crate::description::{Description, Device, Input, Object};
use crate::io::copy_from;
use crate::memory::Buffer;
use crate::pipe::Pipe;
use crate::{Errno, Fd, FileKind, Handle, Metadata, OpenFlags, Result, Stream, StreamKind, fuel};

/// How much of the host's input is read at once for a reader that takes less.
const INPUT_AHEAD: usize = 16 << 10;
/// The most that moves between two ticks.
const LARGEST_TRANSFER: usize = 1 << 20;
/// The device number of pipes and of the host's streams.
const PIPE_DEVICE: u64 = 12;

impl Process {
    fn readable(&self, fd: Fd) -> Result<Handle> {
        self.0.footing.commit();
        Some(self.described(fd)?).filter(Handle::is_readable).ok_or(Errno::EBADF)
    }

    /// Reads what is at hand, waiting if there is nothing. Gives 0 at the end.
    pub fn read(&self, fd: Fd, buffer: &mut [u8]) -> Result<usize> {
        self.read_with(fd, buffer, Wait::FOREVER)
    }

    /// Like [`Process::read`], with a deadline or open to signals.
    pub fn read_with(&self, fd: Fd, buffer: &mut [u8], wait: Wait) -> Result<usize> {
        self.read_description(&self.readable(fd)?.0, buffer, wait)
    }

    pub(super) fn read_description(&self, description: &Description, buffer: &mut [u8], wait: Wait) -> Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        let count = match &description.object {
            _ if let Some((real, file)) = self.real_file(description) => real.read(file, buffer, wait)?,
            Object::Input(input) if input.unread() == 0 && buffer.len() >= INPUT_AHEAD => {
                self.read_host_input(description, buffer, wait)?
            }
            Object::Pipe(..) | Object::Input(_) => {
                self.consume(description, wait, |bytes| Ok(copy_from(bytes, 0, buffer)))?
            }
            _ => {
                let count = self.read_positioned(description, buffer, description.offset.get())?;
                description.offset.update(|offset| offset.saturating_add(count as u64));
                count
            }
        };
        fuel::burn(count / fuel::BYTES_PER_UNIT);
        Ok(count)
    }

    /// Reads at `offset`, without moving the descriptor's own.
    pub fn read_at(&self, fd: Fd, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let handle = self.readable(fd)?;
        let count = if let Object::Input(_) = handle.0.object {
            let before = self.seek(fd, SeekFrom::Current(0))?;
            self.seek(fd, SeekFrom::Start(offset))?;
            let count = self.read(fd, buffer);
            self.seek(fd, SeekFrom::Start(before))?;
            count?
        } else {
            self.read_positioned(&handle.0, buffer, offset)?
        };
        fuel::burn(count / fuel::BYTES_PER_UNIT);
        Ok(count)
    }

    fn read_positioned(&self, description: &Description, buffer: &mut [u8], offset: u64) -> Result<usize> {
        match &description.object {
            _ if let Some((real, file)) = self.real_file(description) => real.read_at(file, buffer, offset),
            Object::File(file) => self.volume().read_inode(file.inode, buffer, offset),
            Object::Provided(file) => self.volume().read_provided(file, buffer, offset),
            Object::Bytes(bytes, _) => Ok(copy_from(bytes, offset, buffer)),
            Object::Device(Device::Null, _) => Ok(0),
            Object::Device(Device::Zero, _) => {
                buffer.fill(0);
                Ok(buffer.len())
            }
            Object::Device(Device::Random, _) => {
                let count = buffer.len().min(LARGEST_TRANSFER);
                self.random_bytes(&mut buffer[..count]).map(|()| count)
            }
            Object::Directory(_) => Err(Errno::EISDIR),
            Object::Pipe(..) | Object::Input(_) | Object::Output(_) | Object::Real => Err(Errno::ESPIPE),
        }
    }

    /// Appends to `line` up to and including `delimiter`, but no more than `max` bytes, and consumes nothing beyond.
    /// Gives the number of bytes appended, which is 0 at the end.
    pub fn read_until(&self, fd: Fd, delimiter: u8, max: usize, line: &mut Buffer) -> Result<usize> {
        self.read_until_with(fd, delimiter, max, line, Wait::FOREVER)
    }

    /// Like [`Process::read_until`], with a deadline or open to signals. What was read before an error stays in `line`.
    pub fn read_until_with(&self, fd: Fd, delimiter: u8, max: usize, line: &mut Buffer, wait: Wait) -> Result<usize> {
        let handle = self.readable(fd)?;
        let (mut total, mut is_whole) = (0, false);
        while total < max {
            let count = self.consume(&handle.0, wait, |bytes| {
                let bytes = &bytes[..bytes.len().min(max - total)];
                let end = memchr::memchr(delimiter, bytes);
                is_whole = end.is_some();
                let count = end.map_or(bytes.len(), |index| index + 1);
                line.extend(&bytes[..count]).map(|()| count)
            })?;
            total += count;
            if is_whole || count == 0 {
                break;
            }
            self.tick(fuel::KERNEL_CALL + count / fuel::BYTES_PER_UNIT)?;
            if wait.deadline.is_some_and(|deadline| deadline <= self.monotonic()) && total < max {
                return Err(Errno::ETIMEDOUT);
            }
        }
        fuel::burn(total / fuel::BYTES_PER_UNIT);
        Ok(total)
    }

    /// Shows the next bytes to `take`, none at the end, and advances by as many as it says it has consumed.
    fn consume(
        &self,
        description: &Description,
        wait: Wait,
        take: impl FnOnce(&[u8]) -> Result<usize>,
    ) -> Result<usize> {
        let offset = description.offset.get();
        let count = match &description.object {
            _ if let Some((real, file)) = self.real_file(description) => return real.consume(file, wait, take),
            Object::Pipe(pipe, _) => {
                self.await_readable(description, wait)?;
                // It may have been promoted meanwhile.
                return match self.real_file(description) {
                    Some((real, file)) => real.consume(file, wait, take),
                    None => pipe.consume(take),
                };
            }
            Object::Input(input) => return self.consume_input(description, input, wait, take),
            Object::File(file) => take(self.volume().content(file.inode)?.span(offset))?,
            Object::Provided(file) => self.volume().peek_provided(file, offset, take)?,
            Object::Bytes(bytes, _) => take(&bytes[offset.min(bytes.len() as u64) as usize..])?,
            _ => {
                let mut block = [0; 256];
                let count = self.read_positioned(description, &mut block, offset)?;
                take(&block[..count])?
            }
        };
        description.offset.set(offset.saturating_add(count as u64));
        Ok(count)
    }

    fn consume_input(
        &self,
        description: &Description,
        input: &Input,
        wait: Wait,
        take: impl FnOnce(&[u8]) -> Result<usize>,
    ) -> Result<usize> {
        while input.unread() == 0 {
            self.await_readable(description, wait)?;
            // Another task may have read ahead while this one waited.
            if input.unread() > 0 {
                break;
            }
            let mut ahead = input.ahead.borrow_mut();
            ahead.resize(INPUT_AHEAD, 0)?;
            fuel::burn(fuel::HOST_REQUEST);
            let result = self.broker().read_input(&mut ahead);
            ahead.truncate(result.unwrap_or(0));
            input.start.set(0);
            drop(ahead);
            match result {
                Err(Errno::EAGAIN) => self.enter()?,
                Ok(0) => break,
                result => drop(result?),
            }
        }
        let count = take(&input.ahead.borrow()[input.start.get()..])?;
        input.start.update(|start| start + count);
        Ok(count)
    }

    fn read_host_input(&self, description: &Description, buffer: &mut [u8], wait: Wait) -> Result<usize> {
        loop {
            self.await_readable(description, wait)?;
            if matches!(&description.object, Object::Input(input) if input.unread() > 0) {
                return self.consume(description, wait, |bytes| Ok(copy_from(bytes, 0, buffer)));
            }
            fuel::burn(fuel::HOST_REQUEST);
            match self.broker().read_input(buffer) {
                Err(Errno::EAGAIN) => self.enter()?,
                result => return result,
            }
        }
    }

    fn await_readable(&self, description: &Description, wait: Wait) -> Result<()> {
        loop {
            if let Object::Input(_) = description.object {
                self.claim_input()?;
            }
            let waiters = match &description.object {
                _ if let Some((real, file)) = self.real_file(description) => {
                    return real.await_ready(file, false, wait);
                }
                Object::Pipe(pipe, _) if !pipe.is_readable() => &pipe.readers.waiters,
                Object::Input(input) if input.unread() == 0 && !self.broker().is_input_ready() => {
                    &self.0.call.scheduler.input_waiters
                }
                _ => return Ok(()),
            };
            if description.flags.contains(OpenFlags::NONBLOCK) {
                return Err(Errno::EAGAIN);
            }
            self.block(Some(waiters), wait)?;
        }
    }

    /// Waits until a read would return at once, and tells whether that happened within `timeout`.
    pub fn poll_readable(&self, fd: Fd, timeout: Option<Duration>) -> Result<bool> {
        let handle = self.described(fd)?;
        // A writer that has been started deserves its turn before the answer is no.
        self.yield_now()?;
        let deadline = timeout.map(|timeout| self.monotonic().saturating_add(timeout));
        match self.await_readable(&handle.0, Wait { deadline, interruptible: false }) {
            Err(Errno::ETIMEDOUT | Errno::EAGAIN) => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// Whether `fd` is the call's own standard input and that has nothing more, as when the caller gave none. It waits
    /// to know, and consumes nothing.
    pub fn is_empty_call_input(&self, fd: Fd) -> Result<bool> {
        let handle = self.described(fd)?;
        let Object::Input(input) = &handle.0.object else { return Ok(false) };
        self.consume_input(&handle.0, input, Wait::FOREVER, |_| Ok(0))?;
        Ok(input.unread() == 0)
    }

    /// Writes all of `bytes`. With no reader left it raises `SIGPIPE`, and so gives `Stopped` or `EPIPE`.
    pub fn write(&self, fd: Fd, bytes: &[u8]) -> Result<()> {
        let handle = Some(self.described(fd)?).filter(Handle::is_writable).ok_or(Errno::EBADF)?;
        self.0.footing.commit();
        if fd == crate::STDERR {
            self.explain_denial();
        }
        for (index, piece) in bytes.chunks(LARGEST_TRANSFER).enumerate() {
            if index > 0 {
                self.enter()?;
            }
            fuel::burn(piece.len() / fuel::BYTES_PER_UNIT);
            self.write_description(&handle.0, piece)?;
        }
        Ok(())
    }

    fn write_description(&self, description: &Description, bytes: &[u8]) -> Result<()> {
        let offset = Some(description.offset.get()).filter(|_| !description.flags.contains(OpenFlags::APPEND));
        let end = match &description.object {
            _ if let Some((real, file)) = self.real_file(description) => return real.write(file, bytes),
            Object::File(file) => self.volume().write_file(file, bytes, offset)?,
            Object::Provided(file) => self.volume().write_provided(file, bytes, offset)?,
            Object::Pipe(pipe, _) => return self.write_pipe(description, pipe, bytes),
            Object::Output(stream) => return self.write_stream(*stream, bytes),
            Object::Device(..) => return Ok(()),
            Object::Directory(_) | Object::Bytes(..) | Object::Input(_) | Object::Real => return Err(Errno::EBADF),
        };
        description.offset.set(end);
        Ok(())
    }

    fn write_pipe(&self, description: &Description, pipe: &Pipe, mut bytes: &[u8]) -> Result<()> {
        loop {
            if let Some((real, file)) = self.real_file(description) {
                return real.write(file, bytes);
            }
            if pipe.readers.open.get() == 0 {
                return Err(self.break_pipe());
            }
            bytes = &bytes[pipe.offer(bytes)?..];
            if bytes.is_empty() {
                return Ok(());
            }
            self.block(Some(&pipe.writers.waiters), Wait::FOREVER)?;
        }
    }

    fn write_stream(&self, stream: Stream, bytes: &[u8]) -> Result<()> {
        self.0.call.broker.write_output(stream, bytes).map_err(|errno| match errno {
            Errno::EPIPE => self.break_pipe(),
            Errno::ETIMEDOUT => self.yield_now().err().unwrap_or(errno),
            _ => errno,
        })
    }

    /// Whether `fd` is a pipe that nobody reads any more, as `poll` tells a writer that has nothing to write.
    pub fn has_lost_reader(&self, fd: Fd) -> bool {
        self.handle(fd).is_some_and(|handle| match handle.0.real.get() {
            Some(file) => file.poll(true).is_broken,
            None => matches!(&handle.0.object, Object::Pipe(pipe, _) if pipe.readers.open.get() == 0),
        })
    }

    pub fn seek(&self, fd: Fd, position: SeekFrom) -> Result<u64> {
        let handle = self.described(fd)?;
        match &handle.0.object {
            _ if let Some((real, file)) = self.real_file(&handle.0) => return real.seek(file, position),
            Object::Pipe(..) | Object::Output(_) | Object::Bytes(_, None) => return Err(Errno::ESPIPE),
            Object::Device(..) => return Ok(0),
            Object::Input(input) => {
                let offset = self.broker().seek_input(match position {
                    SeekFrom::Current(distance) => SeekFrom::Current(distance.saturating_sub(input.unread() as i64)),
                    other => other,
                })?;
                input.start.set(input.ahead.borrow().len());
                return Ok(offset);
            }
            _ => {}
        }
        let offset = match position {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(distance) => handle.0.offset.get().checked_add_signed(distance),
            SeekFrom::End(distance) => self.describe(&handle)?.size.checked_add_signed(distance),
        };
        let offset = offset.filter(|offset| i64::try_from(*offset).is_ok()).ok_or(Errno::EINVAL)?;
        handle.0.offset.set(offset);
        Ok(offset)
    }

    pub fn ftruncate(&self, fd: Fd, size: u64) -> Result<()> {
        self.resize(&self.described(fd)?, size)
    }

    pub(super) fn resize(&self, handle: &Handle, size: u64) -> Result<()> {
        match &handle.0.object {
            _ if let Some((real, file)) = self.real_file(&handle.0) => real.truncate(file, size),
            Object::File(file) if handle.is_writable() => self.volume().resize_file(file, size),
            Object::Provided(file) if handle.is_writable() => self.volume().resize_provided(file, size),
            _ => Err(Errno::EINVAL),
        }
    }

    pub fn fstat(&self, fd: Fd) -> Result<Metadata> {
        self.describe(&self.described(fd)?)
    }

    pub(super) fn describe(&self, handle: &Handle) -> Result<Metadata> {
        let anonymous = |kind, size, inode| {
            Ok(Metadata { device: PIPE_DEVICE, inode, ..Metadata::new(kind, 0o600, size, self.broker().now()) })
        };
        let stream = match &handle.0.object {
            _ if let Some(file) = handle.0.real.get() => return file.metadata(),
            Object::Real => return Err(Errno::EBADF),
            Object::File(file) => return self.volume().metadata(&file.node()),
            Object::Provided(file) => return self.volume().provided_metadata(file),
            Object::Directory(node)
            | Object::Device(_, node)
            | Object::Pipe(_, Some(node))
            | Object::Bytes(_, Some(node)) => match self.volume().metadata(node) {
                Err(Errno::ENOENT) if matches!(handle.0.object, Object::Pipe(..)) => {
                    return anonymous(FileKind::Fifo, 0, 4);
                }
                result => return result,
            },
            Object::Pipe(pipe, None) => return anonymous(FileKind::Fifo, 0, pipe.number + 4),
            Object::Bytes(_, None) => return anonymous(FileKind::Fifo, 0, 4),
            Object::Input(_) => None,
            Object::Output(stream) => Some(*stream),
        };
        let inode = stream.map_or(1, |stream| stream as u64 + 2);
        match self.0.call.broker.stream_kind(stream) {
            StreamKind::File(size) if stream.is_none() => anonymous(FileKind::File, size, inode),
            StreamKind::Pipe | StreamKind::File(_) => anonymous(FileKind::Fifo, 0, inode),
            StreamKind::Terminal | StreamKind::Device => anonymous(FileKind::CharacterDevice, 0, inode),
        }
    }

    pub fn is_terminal(&self, fd: Fd) -> bool {
        let stream = match self.handle(fd).as_ref().map(|handle| &handle.0.object) {
            Some(Object::Real) => {
                return self
                    .handle(fd)
                    .and_then(|own| own.0.real.get().cloned())
                    .is_some_and(|file| file.is_terminal());
            }
            Some(Object::Input(_)) => None,
            Some(Object::Output(stream)) => Some(*stream),
            _ => return false,
        };
        self.0.call.broker.stream_kind(stream) == StreamKind::Terminal
    }
}
