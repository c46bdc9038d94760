//! The cache's files: one for each source and way of reading it.
//!
//! A file is [`MAGIC`], a checksum of the rest, a [`Header`] and a body. Only the body's form depends on the build.

use serde::{Deserialize, Serialize};
use tellin_kernel::{Errno, Fd, Lock, OpenFlags, Process, Result};
use tellin_syntax::tree::Bytes;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

const MAGIC: &[u8] = b"TLBC\x01";
const EXTENSION: &str = ".code";
/// An entry is written under this further ending, which is also what its writer locks.
const UNFINISHED: &str = ".new";

/// How a source is read.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Bash,
    Zsh,
    Autoload,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Absolute, with no link in it.
    pub source: Vec<u8>,
    pub kind: Kind,
    build: String,
    digest: u128,
}

pub struct Entry {
    pub header: Header,
    pub body: Bytes,
}

impl Header {
    /// What the entry for this text must say. `None` outside `--host`.
    pub fn new(process: &Process, source: Vec<u8>, kind: Kind, text: &[u8]) -> Option<Header> {
        Some(Header { source, kind, build: process.build()?, digest: xxh3_128(text) })
    }

    pub fn has_build_of(&self, other: &Header) -> bool {
        self.build == other.build
    }
}

pub struct Directory<'p> {
    pub process: &'p Process,
    pub path: Vec<u8>,
}

impl Directory<'_> {
    pub fn path_of(&self, header: &Header) -> Vec<u8> {
        text!(self.path, format!("/{:032x}-{}{EXTENSION}", xxh3_128(&header.source), header.kind as u8))
    }

    /// The paths of the entries, or with `unfinished` of what writers that were killed have left too.
    pub fn list(&self, unfinished: bool) -> Result<Vec<Vec<u8>>> {
        let names = match self.process.read_dir(&self.path) {
            Err(Errno::ENOENT) => Vec::new(),
            listed => listed?,
        };
        let is_ours = |name: &[u8]| {
            name.strip_suffix(UNFINISHED.as_bytes())
                .filter(|_| unfinished)
                .unwrap_or(name)
                .ends_with(EXTENSION.as_bytes())
        };
        Ok(names.iter().filter(|entry| is_ours(&entry.name)).map(|entry| text!(self.path, "/", entry.name)).collect())
    }

    fn with_file<T>(&self, path: &[u8], flags: OpenFlags, act: impl FnOnce(Fd) -> Result<T>) -> Result<T> {
        let fd = self.process.open(path, flags | OpenFlags::NO_FOLLOW | OpenFlags::NONBLOCK, 0o600)?;
        // An entry is code that the shell runs, so nobody else may have written it.
        let is_own = self
            .process
            .fstat(fd)
            .is_ok_and(|file| file.is_file() && file.uid == self.process.uid() && file.mode & 0o022 == 0);
        let result = if is_own { act(fd) } else { Err(Errno::EACCES) };
        self.process.install(fd, None);
        result
    }

    /// `None` if it is missing or damaged.
    pub fn read(&self, path: &[u8]) -> Option<Entry> {
        let whole = |fd| {
            let mut bytes = vec![0; self.process.fstat(fd)?.size as usize];
            self.process.read(fd, &mut bytes).and(Ok(Bytes::from(bytes)))
        };
        let bytes = self.with_file(path, OpenFlags::READ, whole).ok()?;
        let (checksum, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
        let (header, body) =
            postcard::take_from_bytes(Some(rest).filter(|rest| xxh3_64(rest).to_le_bytes() == *checksum)?).ok()?;
        Some(Entry { header, body: bytes.slice_ref(body) })
    }

    fn make(&self, path: &[u8]) -> Result<()> {
        match (self.process.mkdir(path, 0o700), memchr::memrchr(b'/', path)) {
            (Err(Errno::EEXIST), _) => Ok(()),
            (Err(Errno::ENOENT), Some(slash @ 1..)) => {
                self.make(&path[..slash]).and_then(|()| self.process.mkdir(path, 0o700))
            }
            (made, _) => made,
        }
    }

    /// Replaces an entry at one stroke. It waits for nothing: `EAGAIN` means that another shell is writing the same one.
    pub fn write(&self, header: &Header, body: &[u8]) -> Result<()> {
        let rest = text!(postcard::to_allocvec(header).or(Err(Errno::EINVAL))?, body);
        let (process, bytes) = (self.process, text!(MAGIC, xxh3_64(&rest).to_le_bytes(), rest));
        // Going past this limit would kill the shell.
        if process.resource_limit(b'f')?[0].is_some_and(|most| most < bytes.len() as u64) {
            return Err(Errno::EFBIG);
        }
        self.make(&self.path)?;
        let (path, unfinished) = (self.path_of(header), text!(self.path_of(header), UNFINISHED));
        self.with_file(&unfinished, OpenFlags::WRITE | OpenFlags::CREATE, |fd| {
            process.try_lock(fd, Some(Lock::Exclusive))?;
            // The writer before may have finished between the opening and the lock.
            if !process.lstat(&unfinished).or(Err(Errno::EAGAIN))?.is_same_file(&process.fstat(fd)?) {
                return Err(Errno::EAGAIN);
            }
            let written = process.ftruncate(fd, 0).and_then(|()| process.write(fd, &bytes));
            written.and_then(|()| process.rename(&unfinished, &path)).inspect_err(|_| _ = process.unlink(&unfinished))
        })
    }
}
