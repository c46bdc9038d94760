//! The real descriptors 0, 1 and 2. They stay blocking, because other processes share them, so they are polled first.

use std::io::SeekFrom;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::FileType;
use rustix::io::Errno as SystemError;
use tellin_kernel::{Errno, Result, Stream, StreamKind};

use crate::errno;

/// What a pipe that has polled as writable is sure to take without blocking.
const ATOMIC_WRITE: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

pub(crate) fn descriptor(stream: Option<Stream>) -> BorrowedFd<'static> {
    match stream {
        None => rustix::stdio::stdin(),
        Some(Stream::Output) => rustix::stdio::stdout(),
        Some(Stream::Error) => rustix::stdio::stderr(),
    }
}

/// Whether the stream can be read or written within `timeout`. An error counts as ready: the transfer will name it.
pub(crate) fn poll(stream: Option<Stream>, timeout: Duration) -> bool {
    let events = if stream.is_none() { PollFlags::IN } else { PollFlags::OUT };
    let timeout = Timespec::try_from(timeout).ok();
    let ready = rustix::event::poll(&mut [PollFd::from_borrowed_fd(descriptor(stream), events)], timeout.as_ref());
    !matches!(ready, Ok(0) | Err(SystemError::INTR))
}

pub(crate) fn read(buffer: &mut [u8]) -> Result<usize> {
    rustix::io::retry_on_intr(|| rustix::io::read(descriptor(None), &mut *buffer)).map_err(errno)
}

pub(crate) fn seek(position: SeekFrom) -> Result<u64> {
    seek_in(descriptor(None), position)
}

pub(crate) fn seek_in(file: BorrowedFd, position: SeekFrom) -> Result<u64> {
    let position = match position {
        SeekFrom::Start(offset) => rustix::fs::SeekFrom::Start(offset),
        SeekFrom::Current(distance) => rustix::fs::SeekFrom::Current(distance),
        SeekFrom::End(distance) => rustix::fs::SeekFrom::End(distance),
    };
    rustix::fs::seek(file, position).map_err(errno)
}

/// Writes all of `bytes`. `patience` gives how long to wait for the reader before asking it again, or zero to give up.
/// Only if `must_not_block` is the stream polled before each write.
pub(crate) fn write(
    stream: Stream,
    mut bytes: &[u8],
    must_not_block: bool,
    patience: impl Fn() -> Duration,
) -> Result<()> {
    let mut is_full = false;
    while !bytes.is_empty() {
        while (must_not_block || is_full) && !poll(Some(stream), patience()) {
            if patience().is_zero() {
                return Err(Errno::ETIMEDOUT);
            }
        }
        let piece = if must_not_block { &bytes[..bytes.len().min(ATOMIC_WRITE)] } else { bytes };
        let result = rustix::io::write(descriptor(Some(stream)), piece);
        is_full = result == Err(SystemError::AGAIN);
        match result {
            Ok(count) => bytes = &bytes[count..],
            Err(SystemError::INTR | SystemError::AGAIN) => {}
            Err(error) => return Err(errno(error)),
        }
    }
    Ok(())
}

pub(crate) fn kind(stream: Option<Stream>) -> StreamKind {
    let Ok(status) = rustix::fs::fstat(descriptor(stream)) else { return StreamKind::Pipe };
    match FileType::from_raw_mode(status.st_mode) {
        FileType::RegularFile => StreamKind::File(status.st_size as u64),
        FileType::CharacterDevice if rustix::termios::isatty(descriptor(stream)) => StreamKind::Terminal,
        FileType::CharacterDevice => StreamKind::Device,
        _ => StreamKind::Pipe,
    }
}
