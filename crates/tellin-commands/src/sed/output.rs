//! Where sed writes: the files that the script names, and the replacement of a file under `-i`.

use super::Settings;
use crate::frame::*;
use crate::search::walk::split_last;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Fd, Metadata, OpenFlags, Process, STDERR, STDIN, STDOUT};

/// The files of `w` and `R`, each opened once, when the script is compiled.
#[derive(Default)]
pub struct Files<'p> {
    pub writers: Vec<NamedWriter>,
    /// A file that does not open reads as empty.
    pub readers: Vec<(Vec<u8>, Option<Reader<'p>>)>,
}

pub struct NamedWriter {
    name: Vec<u8>,
    fd: Fd,
    owes_terminator: bool,
}

impl<'p> Files<'p> {
    pub fn writer(&mut self, process: &Process, name: &[u8]) -> Result<usize> {
        if let Some(index) = self.writers.iter().position(|writer| writer.name == name) {
            return Ok(index);
        }
        let flags = OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE | OpenFlags::CLOSE_ON_EXEC;
        let fd = match name {
            b"/dev/stdout" => STDOUT,
            b"/dev/stderr" => STDERR,
            _ => process.open(name, flags, 0o666).context(|| [b"couldn't open file ", name].concat())?,
        };
        self.writers.push(NamedWriter { name: name.to_vec(), fd, owes_terminator: false });
        Ok(self.writers.len() - 1)
    }

    pub fn reader(&mut self, process: &'p Process, name: &[u8]) -> usize {
        self.readers.iter().position(|reader| reader.0 == name).unwrap_or_else(|| {
            let reader =
                if name == b"/dev/stdin" { Ok(Reader::new(process, STDIN)) } else { Reader::open(process, name) };
            // A name past the limit on descriptors is not kept, so that the search above stays short.
            if reader.is_err()
                && let Some(index) = self.readers.iter().position(|reader| reader.1.is_none())
            {
                return index;
            }
            self.readers.push((name.to_vec(), reader.ok()));
            self.readers.len() - 1
        })
    }
}

impl NamedWriter {
    /// Writes at once, because the script or a child may read the file back.
    pub fn line(&mut self, run: &mut Run, text: &[u8], terminator: u8, terminated: bool) -> Result {
        let ending = |wanted| if wanted { std::slice::from_ref(&terminator) } else { &[] };
        let owed = std::mem::replace(&mut self.owes_terminator, !terminated);
        for piece in [ending(owed), text, ending(terminated)].into_iter().filter(|piece| !piece.is_empty()) {
            match self.fd {
                STDOUT => run.output.write(piece)?,
                fd => run.process.write(fd, piece).context(|| [b"couldn't write to ", &self.name[..]].concat())?,
            }
        }
        Ok(())
    }
}

/// The new content of a file, which takes the file's name only once it is whole.
pub struct Replacement<'p> {
    process: &'p Process,
    path: Vec<u8>,
    mode: u32,
    pending: Buffer,
    /// Made as late as possible, because a process that is stopped cannot remove it.
    temporary: Option<(Fd, Vec<u8>)>,
}

/// How much of a replacement waits in memory.
const PENDING_SIZE: usize = 256 << 10;

impl<'p> Replacement<'p> {
    pub fn new(process: &'p Process, path: Vec<u8>, old: &Metadata) -> Self {
        Replacement { process, path, mode: old.mode, pending: Buffer::new(), temporary: None }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result {
        self.pending.extend(bytes)?;
        if self.pending.len() >= PENDING_SIZE { self.flush() } else { Ok(()) }
    }

    fn create(&self) -> Result<(Fd, Vec<u8>)> {
        let flags = OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE | OpenFlags::CLOSE_ON_EXEC;
        let directory = split_last(&self.path).0.unwrap_or(b".");
        let mut number = i64::from(self.process.pid());
        loop {
            let name = [directory, format!("/sed{number:06}").as_bytes()].concat();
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

    pub fn commit(mut self, settings: &Settings) -> Result {
        self.flush()?;
        let Some((fd, name)) = &self.temporary else { return Ok(()) };
        let rename =
            |from: &[u8], to: &[u8]| self.process.rename(from, to).context(|| [b"cannot rename ", from].concat());
        self.process.chmod(name, self.mode).context(|| [b"setting permissions for ", &name[..]].concat())?;
        match settings.in_place.unwrap_or_default() {
            b"" | b"*" => {}
            pattern if pattern.contains(&b'*') => {
                rename(&self.path, &pattern.split(|&byte| byte == b'*').collect::<Vec<_>>().join(&self.path[..]))?
            }
            suffix => rename(&self.path, &[&self.path, suffix].concat())?,
        }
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
