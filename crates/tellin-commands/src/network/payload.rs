//! The body of a request. Files are read as it is sent, and again if it is sent again.

use crate::frame::*;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::Buffer;
use tellin_kernel::network::{HttpError, Transfer};
use tellin_kernel::{Process, STDIN, Wait};

enum Piece {
    Bytes(Buffer),
    /// A regular file, with its size.
    File(Buffer, u64),
    /// A file that can be read only once, such as a pipe, or for `-` standard input.
    Stream(Buffer),
}

#[derive(Default)]
pub(super) struct Payload(List<Piece>);

/// All of a file, or of standard input for `-`.
pub(super) fn read_whole(run: &Run, name: &[u8]) -> Result<Buffer, Errno> {
    let mut bytes = Buffer::new();
    run.open(name)?.read_rest(&mut bytes).map(|()| bytes)
}

impl Payload {
    pub(super) fn of(bytes: Buffer) -> Result<Payload, Errno> {
        List::collect([Piece::Bytes(bytes)]).map(Payload)
    }

    pub(super) fn add(&mut self, bytes: &[u8]) -> Result<(), Errno> {
        match self.0.last_mut() {
            Some(Piece::Bytes(last)) => last.extend(bytes),
            _ => self.0.push(Piece::Bytes(Buffer::from_slice(bytes)?)),
        }
    }

    /// `-` is standard input. What has no size is read now, unless it `may_stream`.
    pub(super) fn add_file(&mut self, run: &Run, name: &[u8], may_stream: bool) -> Result<(), Errno> {
        let file = (name != b"-").then(|| run.process.stat(name)).transpose()?;
        self.0.push(match file {
            Some(file) if file.is_directory() => return Err(Errno::EISDIR),
            Some(file) if file.is_file() && file.size > 0 => {
                run.open(name)?;
                Piece::File(Buffer::from_slice(name)?, file.size)
            }
            _ if may_stream && !file.is_some_and(|file| file.is_file()) => Piece::Stream(Buffer::from_slice(name)?),
            _ => Piece::Bytes(read_whole(run, name)?),
        })
    }

    /// `None` if it cannot be known beforehand.
    pub(super) fn length(&self) -> Option<u64> {
        self.0.iter().try_fold(0u64, |sum, piece| match piece {
            Piece::Bytes(bytes) => sum.checked_add(bytes.len() as u64),
            Piece::File(_, size) => sum.checked_add(*size),
            Piece::Stream(_) => None,
        })
    }

    /// Sends it, or as much as the server takes. `wait` is asked before each piece.
    pub(super) fn send(
        &self,
        process: &Process,
        transfer: &mut Transfer,
        wait: impl Fn() -> Wait,
    ) -> Result<(), HttpError> {
        for piece in self.0.iter() {
            let (mut reader, mut left) = match piece {
                Piece::Bytes(bytes) if transfer.send(bytes, wait())? => continue,
                Piece::Bytes(_) => return Ok(()),
                Piece::Stream(name) if **name == *b"-" => (Reader::new(process, STDIN), u64::MAX),
                Piece::Stream(name) => (Reader::open(process, name)?, u64::MAX),
                Piece::File(name, size) => (Reader::open(process, name)?, *size),
            };
            while left > 0 {
                let patience = wait().deadline.map(|deadline| deadline.saturating_sub(process.monotonic()));
                if patience.is_some_and(|patience| patience.is_zero())
                    || !process.poll_readable(reader.fd(), patience)?
                {
                    return Err(Errno::ETIMEDOUT.into());
                }
                let Some(chunk) = reader.chunk()? else { break };
                let chunk = &chunk[..left.min(chunk.len() as u64) as usize];
                left -= chunk.len() as u64;
                if !transfer.send(chunk, wait())? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}
