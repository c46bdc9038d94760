//! Finding what a program has changed in its stage, and telling the sandbox.

use std::collections::HashMap;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::{self, FileType, Stat};
use tellin_kernel::host_program::{Edit, Reply, Seen};
use tellin_kernel::{Errno, PIECE, Process, Replies, Result};

use super::entries::{self, DEEPEST, Listing, OWNER, Record, Stamp, kind};
use super::layout::{Layout, Place};
use super::stage::Stage;
use super::{System, Trouble, as_path};
use crate::beneath;

const READABLE: u32 = 0o400;

#[derive(Default)]
struct Tally {
    bytes: u64,
    files: u64,
}

struct Finder<'a> {
    /// In the sandbox as it was staged.
    process: &'a Process,
    layout: &'a Layout,
    changes: Vec<(Vec<u8>, Seen, Edit)>,
    added: Tally,
    freed: Tally,
    /// Beyond this many new entries, the rest need not be looked at.
    most_files: u64,
    /// The first name under which each file with several was written.
    first_names: HashMap<u64, Vec<u8>>,
    blocks: Vec<u8>,
}

/// An entry of the stage's.
#[derive(Clone, Copy)]
struct Found<'a> {
    directory: BorrowedFd<'a>,
    name: &'a [u8],
    path: &'a [u8],
    status: &'a Stat,
}

/// Sends the changes, once no process is left that could make more.
pub(super) fn send(
    stage: &Stage,
    process: &Process,
    layout: &Layout,
    most_files: Option<u64>,
    replies: &Replies<Reply>,
) -> Result<(), Trouble> {
    let root = stage.part("root", true)?;
    let (changes, added, freed, first_names) = Default::default();
    let (most_files, blocks) = (most_files.unwrap_or(u64::MAX), entries::blocks());
    let mut finder = Finder { process, layout, changes, added, freed, most_files, first_names, blocks };
    finder.walk(root.as_fd(), b"/", &stage.listing, Some(&layout.places), true, 0)?;
    let Finder { changes, added, freed, .. } = finder;
    let files = if added.files > most_files { added.files } else { added.files.saturating_sub(freed.files) };
    replies.send(Reply::Growth { bytes: added.bytes.saturating_sub(freed.bytes), files })?;
    for (path, seen, edit) in changes {
        let content = if let Edit::File { size, .. } = edit { size } else { 0 };
        let trouble = |errno| Trouble::new("bring back", &path, errno);
        let mut file = (content > 0).then(|| beneath::read_file(&root, &path[1..])).transpose().map_err(trouble)?;
        replies.send(Reply::Change { path: path.clone(), seen, edit })?;
        for start in (0..content).step_by(PIECE) {
            let mut piece = vec![0; (content - start).min(PIECE as u64) as usize];
            file.as_mut().map_or(Ok(()), |file| file.read_exact(&mut piece).map_err(Errno::from)).map_err(trouble)?;
            replies.send(Reply::Data(piece))?;
        }
    }
    Ok(replies.send(Reply::Finished)?)
}

impl Finder<'_> {
    fn push(&mut self, path: &[u8], seen: Seen, edit: Edit) {
        self.changes.push((path.to_vec(), seen, edit));
    }

    fn set_mode(&mut self, directory: &[u8], mode: u32) {
        self.push(directory, Seen::Directory, Edit::Attributes { mode: Some(mode), modified: None });
    }

    /// `shows_lower` is false below a directory that the program put in the place of the host's.
    fn walk(
        &mut self,
        directory: BorrowedFd<'_>,
        path: &[u8],
        listing: &Listing,
        place: Option<&Place>,
        shows_lower: bool,
        depth: usize,
    ) -> Result<(), Trouble> {
        let listed = if depth > DEEPEST { Err(Errno::ENAMETOOLONG) } else { entries::list(directory) };
        let present = listed.map_err(|errno| Trouble::new("bring back", path, errno))?;
        let is_own = listing.modes.is_some();
        let mut replaced = Vec::new();
        for (name, record) in listing.records.iter().filter(|_| is_own) {
            let remains = match (record, present.get(name).map(kind)) {
                (Record::File { is_lower, .. }, None) => *is_lower && shows_lower,
                (Record::File { .. }, Some(FileType::RegularFile))
                | (Record::Symlink { .. }, Some(FileType::Symlink))
                | (Record::Directory(_), Some(FileType::Directory)) => true,
                _ => false,
            };
            if !remains {
                self.remove(&entries::join(path, name), record);
                replaced.push(name);
            }
        }
        for (name, status) in &present {
            self.process.tick(1)?;
            let record = listing.records.get(name).filter(|_| replaced.binary_search(&name).is_err());
            let place = place.and_then(|place| place.children.get(name));
            if record.is_none() && (!is_own || place.is_some_and(Place::is_scaffold)) {
                continue;
            }
            let found = Found { directory, name, path: &entries::join(path, name), status };
            if self.added.files > self.most_files {
                break;
            } else if kind(status) == FileType::Directory {
                self.directory(found, record, place, shows_lower, depth)?;
            } else {
                self.leaf(found, record).map_err(|errno| Trouble::new("bring back", found.path, errno))?;
            }
        }
        Ok(())
    }

    fn remove(&mut self, path: &[u8], record: &Record) {
        if let Record::Directory(Listing { modes, records }) = record {
            let Some((mode, _)) = modes else { return };
            if mode & OWNER != OWNER && !records.is_empty() {
                self.set_mode(path, mode | OWNER);
            }
            records.iter().for_each(|(name, record)| self.remove(&entries::join(path, name), record));
        }
        self.free(record);
        self.push(path, record.seen(), Edit::Remove);
    }

    /// It may count more than the sandbox gets back, whose own quota has the last word.
    fn free(&mut self, record: &Record) {
        match record {
            Record::File { source, .. } if source.mark.is_some() => self.freed.bytes += source.stamp.size,
            _ => {}
        }
        self.freed.files += 1;
    }

    fn directory(
        &mut self,
        found: Found<'_>,
        record: Option<&Record>,
        place: Option<&Place>,
        shows_lower: bool,
        depth: usize,
    ) -> Result<(), Trouble> {
        let Found { path, status, .. } = found;
        let opened = entries::enter(found.directory, found.name, status);
        let directory = opened.map_err(|errno| Trouble::new("bring back", path, errno))?;
        let Stamp { mode, modified, .. } = status.into();
        let Some(Record::Directory(listing)) = record else {
            self.added.files += 1;
            self.push(path, Seen::Nothing, Edit::Directory);
            let listing = Listing { modes: Some((mode, mode)), ..Listing::default() };
            self.walk(directory.as_fd(), path, &listing, None, false, depth + 1)?;
            self.push(path, Seen::Directory, Edit::Attributes { mode: Some(mode), modified: Some(modified) });
            return Ok(());
        };
        let (before, staged) = listing.modes.unwrap_or((OWNER, mode));
        let (start, is_locked) = (self.changes.len(), before & OWNER != OWNER);
        if is_locked {
            self.set_mode(path, before | OWNER);
        }
        let shows_lower = shows_lower && !entries::is_opaque(&directory);
        self.walk(directory.as_fd(), path, listing, place, shows_lower, depth + 1)?;
        if is_locked && self.changes.len() == start + 1 {
            self.changes.pop();
        }
        if mode != staged || is_locked && self.changes.len() > start {
            self.set_mode(path, if mode == staged { before } else { mode });
        }
        Ok(())
    }

    fn leaf(&mut self, found: Found<'_>, record: Option<&Record>) -> Result<()> {
        let edit = match kind(found.status) {
            FileType::RegularFile => self.file(found, record)?,
            FileType::Symlink => {
                let now = fs::readlinkat(found.directory, found.name, Vec::new()).system()?.into_bytes();
                let is_same = matches!(record, Some(Record::Symlink { target, .. }) if *target == now);
                (!is_same).then(|| Edit::Symlink(self.layout.inward(&now).to_vec()))
            }
            FileType::Fifo => Some(Edit::Fifo { mode: Stamp::from(found.status).mode }),
            // A socket means nothing once its program has gone, and a device is overlayfs's sign of a removal.
            _ => None,
        };
        let Some(edit) = edit else { return Ok(()) };
        if !matches!(edit, Edit::Attributes { .. }) {
            self.added.files += 1;
            record.inspect(|record| self.free(record));
        }
        self.push(found.path, record.map_or(Seen::Nothing, Record::seen), edit);
        Ok(())
    }

    fn file(&mut self, found: Found<'_>, record: Option<&Record>) -> Result<Option<Edit>> {
        let now = Stamp::from(found.status);
        let Stamp { mode, modified, size, .. } = now;
        let before = match record {
            Some(Record::File { staged, .. }) if *staged == now => return Ok(None),
            Some(Record::File { source, staged, .. }) => Some((source.stamp, *staged)),
            _ => None,
        };
        entries::unlock(found.directory, found.name, found.status, READABLE)?;
        if let Some((_, staged)) = before.filter(|(_, staged)| staged.size == size) {
            let file = entries::open_file(found.directory, found.name)?;
            if entries::has_same_bytes(self.process, found.path, &file, &mut self.blocks) {
                let mode = (mode != staged.mode).then_some(mode);
                let modified = (modified != staged.modified).then_some(modified);
                return Ok((mode.is_some() || modified.is_some()).then_some(Edit::Attributes { mode, modified }));
            }
        }
        if now.links > 1 {
            let mount = |path| self.layout.mounts.iter().rposition(|(guest, _)| as_path(path).starts_with(guest));
            match self.first_names.get(&now.inode) {
                Some(first) if mount(first) == mount(found.path) => return Ok(Some(Edit::Link(first.clone()))),
                _ => drop(self.first_names.insert(now.inode, found.path.to_vec())),
            }
        }
        // The host may give a new file the number of one that has just gone, so other names must still lead here.
        let in_place = before.is_some_and(|(source, staged)| {
            staged.inode == now.inode && source.mode & 0o200 != 0 && (source.links == 1 || source.links == now.links)
        });
        self.added.bytes = self.added.bytes.saturating_add(size);
        Ok(Some(Edit::File { mode, modified, size, in_place }))
    }
}
