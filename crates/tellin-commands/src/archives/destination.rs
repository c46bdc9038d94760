//! The directory that an archive is unpacked into, which no member may leave.

use crate::files::names;
use crate::frame::*;
use tellin_kernel::{Fd, OpenFlags, Process};

pub struct Destination<'p> {
    process: &'p Process,
    /// Its canonical path.
    root: Vec<u8>,
    /// The last directory that was found to be inside.
    checked: Option<Vec<u8>>,
}

impl<'p> Destination<'p> {
    pub fn new(process: &'p Process, root: &[u8]) -> Result<Self, Errno> {
        Ok(Destination { process, root: process.realpath(root)?, checked: None })
    }

    /// `EXDEV` if links lead from `directory` to somewhere outside.
    pub fn check(&self, directory: &[u8]) -> Result<(), Errno> {
        self.process.place(directory)?;
        if names::is_within(&self.process.realpath(directory)?, &self.root) { Ok(()) } else { Err(Errno::EXDEV) }
    }

    /// Makes the directories that lead to `path`, and checks them. Its last component must then not be followed.
    pub fn prepare(&mut self, path: &[u8]) -> Result<(), Errno> {
        let parent = names::directory(path);
        if self.checked.as_deref() == Some(parent) {
            return Ok(());
        }
        let mut missing = Vec::new();
        let mut directory = parent;
        while let Err(errno) = self.check(directory) {
            if errno != Errno::ENOENT || names::directory(directory) == directory {
                return Err(errno);
            }
            missing.push(directory);
            directory = names::directory(directory);
        }
        for directory in missing.into_iter().rev() {
            match self.process.mkdir(directory, 0o777) {
                Err(Errno::EEXIST) => self.check(directory)?,
                made => made?,
            }
        }
        self.checked = Some(parent.to_vec());
        Ok(())
    }

    /// Removes a file, a link or an empty directory, to make way for a member.
    pub fn remove(&mut self, path: &[u8]) -> Result<(), Errno> {
        self.checked = None;
        if self.process.lstat(path)?.is_directory() { self.process.rmdir(path) } else { self.process.unlink(path) }
    }

    /// Makes a new file. It never opens an old one, so nothing is written through a link of either kind.
    pub fn create(&self, path: &[u8], mode: u32) -> Result<File<'p>, Errno> {
        File::create(self.process, path, mode)
    }
}

/// A descriptor that is closed when dropped.
pub struct File<'p> {
    pub process: &'p Process,
    pub fd: Fd,
}

impl<'p> File<'p> {
    pub fn open(process: &'p Process, path: &[u8], flags: OpenFlags, mode: u32) -> Result<Self, Errno> {
        Ok(File { process, fd: process.open(path, flags | OpenFlags::CLOSE_ON_EXEC, mode)? })
    }

    pub fn create(process: &'p Process, path: &[u8], mode: u32) -> Result<Self, Errno> {
        File::open(process, path, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE, mode)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Errno> {
        self.process.write(self.fd, bytes)
    }
}

impl Drop for File<'_> {
    fn drop(&mut self) {
        self.process.install(self.fd, None);
    }
}
