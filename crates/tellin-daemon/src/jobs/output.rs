//! A job's output: one file of pieces, each a stream's number, a little-endian u32 and that many bytes.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::{About, Result};

pub(crate) const LONGEST_PIECE: usize = 64 << 10;
const HEAD: usize = 5;

pub(crate) fn append(mut file: &File, stream: u8, bytes: &[u8]) -> io::Result<()> {
    file.write_all(&[&[stream][..], &(bytes.len() as u32).to_le_bytes(), bytes].concat())
}

/// Reads a file that may still be growing.
pub(crate) struct Reader {
    path: PathBuf,
    file: File,
    offset: u64,
    piece: Vec<u8>,
}

impl Reader {
    pub(crate) fn open(path: PathBuf) -> Result<Reader> {
        Ok(Reader { file: File::open(&path).about(path.display())?, path, offset: 0, piece: Vec::new() })
    }

    fn fill(&mut self, length: usize, offset: u64) -> Result<bool> {
        self.piece.resize(length, 0);
        match self.file.read_exact_at(&mut self.piece, offset) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
            result => result.map(|()| true).about(self.path.display()),
        }
    }

    /// The stream and the bytes of the next piece, if all of it is there yet.
    pub(crate) fn next(&mut self) -> Result<Option<(u8, &[u8])>> {
        if !self.fill(HEAD, self.offset)? {
            return Ok(None);
        }
        let (stream, length) = (self.piece[0], u32::from_le_bytes([1, 2, 3, 4].map(|at| self.piece[at])) as usize);
        if !matches!(stream, 1 | 2) || length > LONGEST_PIECE {
            return Err(self.damaged());
        }
        if !self.fill(length, self.offset + HEAD as u64)? {
            return Ok(None);
        }
        self.offset += (HEAD + length) as u64;
        Ok(Some((stream, &self.piece)))
    }

    /// For a job that has ended, once `next` gives no more.
    pub(crate) fn require_end(&self) -> Result {
        let size = self.file.metadata().about(self.path.display())?.len();
        if size == self.offset { Ok(()) } else { Err(self.damaged()) }
    }

    fn damaged(&self) -> String {
        format!("{} is damaged at byte {}", self.path.display(), self.offset)
    }
}
