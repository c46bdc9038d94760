//! A walk through a directory tree, in the order of names, with no recursion.
//!
//! The caller decides what to enter, so it can prune, and needs no `stat` where the kind of an entry is enough.

use tellin_kernel::memory::Charge;
use tellin_kernel::{DirectoryEntry, Errno, FileKind, Metadata, Process};

pub struct Walk<'p> {
    process: &'p Process,
    path: Vec<u8>,
    name_start: usize,
    levels: Vec<Level>,
}

/// A directory that has been entered.
struct Level {
    entries: std::vec::IntoIter<DirectoryEntry>,
    path_length: usize,
    name_start: usize,
    identity: Option<(u64, u64)>,
    _charge: Charge,
}

pub enum Step {
    /// The walk stands at a new entry. A symbolic link has not been followed.
    Entry(FileKind),
    /// The walk is back at a directory, having seen all of its entries.
    Leave,
}

impl<'p> Walk<'p> {
    /// Stands at `root`. An empty one is the working directory, whose entries then have no prefix.
    pub fn new(process: &'p Process, root: &[u8]) -> Self {
        Walk { process, path: root.to_vec(), name_start: 0, levels: Vec::new() }
    }

    pub fn path(&self) -> &[u8] {
        if self.path.is_empty() { b"." } else { &self.path }
    }

    /// The name of the entry, or all of the root's path.
    pub fn name(&self) -> &[u8] {
        &self.path[self.name_start..]
    }

    /// The path below the root.
    pub fn relative_path(&self) -> &[u8] {
        let below = self.levels.first().map_or(&[][..], |root| &self.path[root.path_length..]);
        below.strip_prefix(b"/").unwrap_or(below)
    }

    /// The root is at depth 0.
    pub fn depth(&self) -> usize {
        self.levels.len()
    }

    /// The entries of the innermost directory that are still to come.
    pub fn coming(&self) -> &[DirectoryEntry] {
        self.levels.last().map_or(&[], |level| level.entries.as_slice())
    }

    /// The path of the enclosing directory that is the same file as this one, if it was entered with its metadata.
    pub fn ancestor(&self, metadata: &Metadata) -> Option<&[u8]> {
        let level = self.levels.iter().find(|level| level.identity == Some((metadata.device, metadata.inode)))?;
        Some(if level.path_length == 0 { b"." } else { &self.path[..level.path_length] })
    }

    /// Makes the entries of the current directory come next. A caller that follows links passes its metadata.
    pub fn enter(&mut self, metadata: Option<&Metadata>) -> Result<(), Errno> {
        let entries = self.process.read_dir(self.path())?;
        let size = entries.iter().map(|entry| size_of::<DirectoryEntry>() + entry.name.len()).sum();
        self.levels.push(Level {
            _charge: Charge::new(size)?,
            entries: entries.into_iter(),
            path_length: self.path.len(),
            name_start: self.name_start,
            identity: metadata.map(|metadata| (metadata.device, metadata.inode)),
        });
        Ok(())
    }

    pub fn step(&mut self) -> Result<Option<Step>, Errno> {
        self.process.tick(4)?;
        let Some(level) = self.levels.last_mut() else { return Ok(None) };
        self.path.truncate(level.path_length);
        let Some(entry) = level.entries.next() else {
            self.name_start = level.name_start;
            self.levels.pop();
            return Ok(Some(Step::Leave));
        };
        if self.path.last().is_some_and(|&last| last != b'/') {
            self.path.push(b'/');
        }
        self.name_start = self.path.len();
        self.path.extend_from_slice(&entry.name);
        Ok(Some(Step::Entry(entry.kind)))
    }
}
