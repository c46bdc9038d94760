//! Editing a file in place, so that a command which is stopped leaves the old one whole.

use tellin_kernel::memory::Buffer;
use tellin_kernel::{Fd, Metadata, OpenFlags, Process};

use super::{Context, Errno, Result, Run};

/// The new content of a file, which takes the file's name only once it is whole.
pub struct Replacement<'p> {
    process: &'p Process,
    command: &'static str,
    path: Vec<u8>,
    mode: u32,
    pending: Buffer,
    /// Made as late as possible, because a process that is stopped cannot remove it.
    temporary: Option<(Fd, Vec<u8>)>,
}

/// How much of a replacement waits in memory.
const PENDING_SIZE: usize = 256 << 10;

impl<'p> Replacement<'p> {
    pub fn new(run: &Run<'p>, path: Vec<u8>, old: &Metadata) -> Self {
        Replacement {
            process: run.process,
            command: run.declaration.name,
            path,
            mode: old.mode,
            pending: Buffer::new(),
            temporary: None,
        }
    }

    pub fn path(&self) -> &[u8] {
        &self.path
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result {
        self.pending.extend(bytes)?;
        if self.pending.len() >= PENDING_SIZE { self.flush() } else { Ok(()) }
    }

    fn create(&self) -> Result<(Fd, Vec<u8>)> {
        let flags = OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE | OpenFlags::CLOSE_ON_EXEC;
        let directory = memchr::memrchr(b'/', &self.path).map_or(&b"."[..], |slash| &self.path[..slash]);
        let mut number = i64::from(self.process.pid());
        loop {
            let name = [directory, format!("/{}{number:06}", self.command).as_bytes()].concat();
            match self.process.open(&name, flags, 0o600) {
                Err(Errno::EEXIST) => number += 1,
                opened => {
                    return Ok((opened.context(|| [b"couldn't open temporary file ", &name[..]].concat())?, name));
                }
            }
        }
    }

    fn flush(&mut self) -> Result {
        let temporary = self.temporary.take().map_or_else(|| self.create(), Ok)?;
        let (fd, name) = self.temporary.insert(temporary);
        self.process.write(*fd, &self.pending).context(|| [b"couldn't write to ", &name[..]].concat())?;
        self.pending.clear();
        Ok(())
    }

    /// With `backup`, the old file is kept under that name.
    pub fn commit(mut self, backup: Option<&[u8]>) -> Result {
        self.flush()?;
        let Some((fd, name)) = &self.temporary else { return Ok(()) };
        let rename =
            |from: &[u8], to: &[u8]| self.process.rename(from, to).context(|| [b"cannot rename ", from].concat());
        self.process.chmod(name, self.mode).context(|| [b"setting permissions for ", &name[..]].concat())?;
        backup.map_or(Ok(()), |backup| rename(&self.path, backup))?;
        rename(name, &self.path)?;
        self.process.install(*fd, None);
        self.temporary = None;
        Ok(())
    }
}

impl Drop for Replacement<'_> {
    fn drop(&mut self) {
        if let Some((fd, name)) = &self.temporary {
            self.process.install(*fd, None);
            _ = self.process.unlink(name);
        }
    }
}
