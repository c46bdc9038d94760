//! The entries of a stage's directories. A program has had its way with them, so no link is ever followed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use tellin_kernel::host_program::Seen;
use tellin_kernel::{ContentMark, Errno, Metadata, OpenFlags, PIECE, Process, Result, Timestamp};

use super::System;
use crate::directory::{convert, timespec};

/// How deeply directories may nest. Each level holds descriptors while it is walked.
pub(super) const DEEPEST: usize = 200;
/// The bits of a mode that cross between the sandbox and the host. The set-id bits do not.
pub(super) const MODE_BITS: u32 = 0o1777;
pub(super) const OWNER: u32 = 0o700;
const OPAQUE: &str = "user.overlay.opaque";

/// What tells one state of a file from another.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp {
    pub(super) inode: u64,
    pub(super) links: u64,
    pub(super) mode: u32,
    pub(super) size: u64,
    pub(super) modified: Timestamp,
    pub(super) changed: Timestamp,
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Stamp {
        let Metadata { inode, links, mode, size, modified, changed, .. } = *metadata;
        Stamp { inode, links, mode: mode & MODE_BITS, size, modified, changed }
    }
}

impl From<&Stat> for Stamp {
    fn from(status: &Stat) -> Stamp {
        Stamp::from(&convert(status, status.st_dev as _))
    }
}

/// An entry of the sandbox's as it was staged.
#[derive(Clone, PartialEq)]
pub(super) struct Source {
    pub(super) stamp: Stamp,
    /// `None` if the content is a mount's.
    pub(super) mark: Option<ContentMark>,
}

/// What was put at one path of a stage.
pub(super) enum Record {
    File {
        source: Source,
        staged: Stamp,
        /// The host's own file shows through, and `staged` is of that.
        is_lower: bool,
    },
    Symlink {
        source: Source,
        target: Vec<u8>,
    },
    Directory(Listing),
}

#[derive(Default)]
pub(super) struct Listing {
    /// Its mode in the sandbox and in the stage. `None` if it only leads to other things.
    pub(super) modes: Option<(u32, u32)>,
    pub(super) records: BTreeMap<Vec<u8>, Record>,
}

impl Record {
    pub(super) fn seen(&self) -> Seen {
        match self {
            Record::Directory(_) => Seen::Directory,
            Record::File { source, .. } | Record::Symlink { source, .. } => match source.mark {
                Some(_) => Seen::Own,
                None => Seen::Provided { size: source.stamp.size, modified: source.stamp.modified },
            },
        }
    }
}

pub(super) fn kind(status: &Stat) -> FileType {
    FileType::from_raw_mode(status.st_mode)
}

pub(super) fn join(directory: &[u8], name: &[u8]) -> Vec<u8> {
    [directory.strip_suffix(b"/").unwrap_or(directory), b"/", name].concat()
}

pub(super) fn status(directory: impl AsFd, name: &[u8]) -> Result<Stat> {
    fs::statat(directory, name, AtFlags::SYMLINK_NOFOLLOW).system()
}

pub(super) fn list(directory: impl AsFd) -> Result<BTreeMap<Vec<u8>, Stat>> {
    let mut found = BTreeMap::new();
    for entry in fs::Dir::read_from(&directory).system()? {
        let entry = entry.system()?;
        let name = entry.file_name().to_bytes();
        if name != b"." && name != b".." {
            match status(&directory, name) {
                Err(Errno::ENOENT) => {}
                status => drop(found.insert(name.to_vec(), status?)),
            }
        }
    }
    Ok(found)
}

pub(super) fn open_directory(parent: impl AsFd, name: &[u8]) -> Result<OwnedFd> {
    fs::openat(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).system()
}

/// Gives the owner these permissions on an entry that `status` has just shown to be no link.
pub(super) fn unlock(parent: impl AsFd, name: &[u8], status: &Stat, needed: u32) -> Result<()> {
    if status.st_mode & needed == needed {
        return Ok(());
    }
    fs::chmodat(parent, name, Mode::from_raw_mode(status.st_mode | needed), AtFlags::empty()).system()
}

/// Opens a directory, and lets its owner do anything in it.
pub(super) fn enter(parent: impl AsFd, name: &[u8], status: &Stat) -> Result<OwnedFd> {
    unlock(&parent, name, status, OWNER)?;
    open_directory(parent, name)
}

pub(super) fn open_file(parent: impl AsFd, name: &[u8]) -> Result<File> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(fs::openat(parent, name, flags, Mode::empty()).system()?.into())
}

pub(super) fn set_attributes(file: impl AsFd, mode: u32, modified: Timestamp) -> Result<()> {
    let times = fs::Timestamps { last_access: timespec(None)?, last_modification: timespec(Some(modified))? };
    fs::futimens(&file, &times).and_then(|()| fs::fchmod(&file, Mode::from_raw_mode(mode))).system()
}

/// Whether overlayfs shows nothing of the host's in this directory.
pub(super) fn is_opaque(directory: impl AsFd) -> bool {
    let mut value = [0; 1];
    fs::fgetxattr(directory, OPAQUE, &mut value).is_ok() && value == *b"y"
}

pub(super) fn make_opaque(directory: impl AsFd) -> Result<()> {
    fs::fsetxattr(directory, OPAQUE, b"y", fs::XattrFlags::empty()).system()
}

/// Gives each piece of one of the sandbox's files to `take`, until that says no, and tells whether it never did.
pub(super) fn read_pieces(
    process: &Process,
    path: &[u8],
    block: &mut [u8],
    mut take: impl FnMut(&[u8]) -> Result<bool>,
) -> Result<bool> {
    let fd = process.open(path, OpenFlags::READ | OpenFlags::NO_FOLLOW, 0)?;
    let mut read_all = || {
        while let count @ 1.. = process.read(fd, block)? {
            if !take(&block[..count])? {
                return Ok(false);
            }
        }
        Ok(true)
    };
    let result = read_all();
    process.install(fd, None);
    result
}

/// Room for a piece of each of two files.
pub(super) fn blocks() -> Vec<u8> {
    vec![0; 2 * PIECE]
}

/// Whether the sandbox's file at `path` holds what `file` does.
pub(super) fn has_same_bytes(process: &Process, path: &[u8], mut file: &File, blocks: &mut [u8]) -> bool {
    let (ours, theirs) = blocks.split_at_mut(PIECE);
    let matches = |piece: &[u8]| Ok(file.read_exact(&mut theirs[..piece.len()]).is_ok() && theirs.starts_with(piece));
    read_pieces(process, path, ours, matches) == Ok(true) && file.read(&mut [0]).is_ok_and(|count| count == 0)
}

/// Removes an entry and all that it holds, however deep.
pub(super) fn remove(parent: BorrowedFd<'_>, name: &[u8], status: &Stat) -> Result<()> {
    if kind(status) != FileType::Directory {
        return fs::unlinkat(parent, name, AtFlags::empty()).system();
    }
    empty(enter(parent, name, status)?.as_fd())?;
    fs::unlinkat(parent, name, AtFlags::REMOVEDIR).system()
}

pub(super) fn empty(top: BorrowedFd<'_>) -> Result<()> {
    /// What lies too deep is moved to the top for another round. Tells whether anything was.
    fn clear(top: BorrowedFd<'_>, directory: BorrowedFd<'_>, depth: usize, removed: &mut Removed) -> Result<bool> {
        let mut has_moved = false;
        for (name, status) in list(directory)? {
            if kind(&status) != FileType::Directory {
                fs::unlinkat(directory, name, AtFlags::empty()).system()?;
            } else if depth == DEEPEST / 4 {
                unlock(directory, &name, &status, OWNER)?;
                let free = format!("{}-{}", status.st_ino, getrandom::u64().or(Err(Errno::EIO))?);
                fs::renameat(directory, name, top, free).system()?;
                has_moved = true;
            } else {
                let inner = enter(directory, &name, &status)?;
                has_moved |= clear(top, inner.as_fd(), depth + 1, removed)?;
                fs::unlinkat(directory, name, AtFlags::REMOVEDIR).system()?;
                removed.add(inner);
            }
        }
        Ok(has_moved)
    }
    let mut removed = Removed(Vec::new());
    while clear(top, top, 0, &mut removed)? {}
    Ok(())
}

/// Directories that have been removed and are still open. Closing one frees its block, which takes milliseconds on a
/// disk that is told of each, so they are closed side by side.
struct Removed(Vec<OwnedFd>);

impl Removed {
    const EACH_THREAD: usize = 4;
    const MOST: usize = 64;

    fn add(&mut self, directory: OwnedFd) {
        self.0.push(directory);
        if self.0.len() == Removed::MOST {
            *self = Removed(Vec::new());
        }
    }
}

impl Drop for Removed {
    fn drop(&mut self) {
        std::thread::scope(|scope| {
            while self.0.len() > Removed::EACH_THREAD {
                let share = self.0.split_off(self.0.len() - Removed::EACH_THREAD);
                // With no thread to be had, the share is closed here.
                let _ = std::thread::Builder::new().spawn_scoped(scope, move || drop(share));
            }
            self.0.clear();
        });
    }
}
