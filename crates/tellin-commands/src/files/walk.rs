//! A walk over a tree of any depth, parents first and again last, in the order of the names.
//!
//! The process moves into each directory, so a step costs the same at any depth and no path is too long.

use std::collections::BTreeSet;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{DirectoryEntry, Errno, Metadata, Place, Process};

/// Which symbolic links stand for what they lead to.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Follow {
    #[default]
    Never,
    Operands,
    Always,
}

impl Follow {
    pub fn applies(self, is_operand: bool) -> bool {
        self == Follow::Always || self == Follow::Operands && is_operand
    }
}

pub fn examine(process: &Process, path: &[u8], follow: bool) -> Result<Metadata, Errno> {
    if follow { process.stat(path) } else { process.lstat(path) }
}

/// The entries of a directory, with the charge for holding them.
pub fn list(process: &Process, path: &[u8]) -> Result<(Vec<DirectoryEntry>, Charge), Errno> {
    let entries = process.read_dir(path)?;
    let charge = Charge::new(entries.iter().map(|entry| entry.name.len() + 64).sum::<usize>() + 256)?;
    Ok((entries, charge))
}

pub enum Visit {
    /// If it is a directory, its entries come next, unless [`Walk::skip`] is called.
    Entry(Metadata),
    /// The end of a directory, with the reason if it could not be read.
    Leave(Metadata, Option<Errno>),
    Inaccessible(Errno),
    /// A link to a directory that the walk is inside.
    Cycle(Metadata),
}

struct Level {
    metadata: Metadata,
    outside: Place,
    entries: std::vec::IntoIter<DirectoryEntry>,
    /// Where the directory's name starts and ends in the path.
    name: (usize, usize),
    _charge: Charge,
}

pub struct Walk<'a> {
    process: &'a Process,
    follow: Follow,
    path: Buffer,
    name_start: usize,
    has_started: bool,
    /// The directory to enter at the next step.
    pending: Option<Metadata>,
    levels: Vec<Level>,
    ancestors: BTreeSet<(u64, u64)>,
}

impl<'a> Walk<'a> {
    pub fn new(process: &'a Process, root: &[u8], follow: Follow) -> Result<Walk<'a>, Errno> {
        let (path, levels, ancestors) = (Buffer::from_slice(root)?, Vec::new(), BTreeSet::new());
        Ok(Walk { process, follow, path, name_start: 0, has_started: false, pending: None, levels, ancestors })
    }

    /// The file's path, for messages.
    pub fn path(&self) -> &[u8] {
        &self.path
    }

    /// What to call the file in a kernel call.
    pub fn name(&self) -> &[u8] {
        &self.path[self.name_start..]
    }

    pub fn depth(&self) -> usize {
        self.levels.len()
    }

    pub fn skip(&mut self) {
        self.pending = None;
    }

    pub fn step(&mut self) -> Result<Option<Visit>, Errno> {
        if let Some(metadata) = self.pending.take() {
            match self.enter(metadata) {
                Ok(()) => {}
                Err(Errno::Stopped) => return Err(Errno::Stopped),
                Err(errno) => return Ok(Some(Visit::Leave(metadata, Some(errno)))),
            }
        }
        if std::mem::replace(&mut self.has_started, true) {
            let Some(level) = self.levels.last_mut() else { return Ok(None) };
            self.path.truncate(level.name.1);
            let Some(entry) = level.entries.next() else { return Ok(self.leave()) };
            if !self.path.ends_with(b"/") {
                self.path.push(b'/')?;
            }
            self.name_start = self.path.len();
            self.path.extend(&entry.name)?;
        }
        Ok(Some(match examine(self.process, self.name(), self.follow.applies(self.levels.is_empty())) {
            Ok(metadata) if self.ancestors.contains(&(metadata.device, metadata.inode)) => Visit::Cycle(metadata),
            Ok(metadata) => {
                self.pending = metadata.is_directory().then_some(metadata);
                Visit::Entry(metadata)
            }
            Err(Errno::Stopped) => return Err(Errno::Stopped),
            Err(errno) => Visit::Inaccessible(errno),
        }))
    }

    fn enter(&mut self, metadata: Metadata) -> Result<(), Errno> {
        let (entries, _charge) = list(self.process, self.name())?;
        let outside = self.process.move_to(self.process.place(self.name())?);
        if self.follow == Follow::Always && metadata.inode != 0 {
            self.ancestors.insert((metadata.device, metadata.inode));
        }
        let name = (self.name_start, self.path.len());
        self.levels.push(Level { metadata, outside, entries: entries.into_iter(), name, _charge });
        Ok(())
    }

    fn leave(&mut self) -> Option<Visit> {
        let level = self.levels.pop()?;
        self.process.move_to(level.outside);
        self.ancestors.remove(&(level.metadata.device, level.metadata.inode));
        self.name_start = level.name.0;
        Some(Visit::Leave(level.metadata, None))
    }
}

impl Drop for Walk<'_> {
    fn drop(&mut self) {
        self.levels.truncate(1);
        self.leave();
    }
}
