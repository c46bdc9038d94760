//! Writes an overlay's changes into a host directory.
//!
//! Each entry is made whole under a staging name, synced, and renamed into place. Nothing is written through a link,
//! whenever it appears.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::fs::{self, AtFlags, FlockOperation, Gid, Mode, OFlags, Stat, Uid};
use rustix::io::Errno as HostError;
use tellin_kernel::review::{Replacement, STAGING_NAME, Writer};
use tellin_kernel::{Errno, Metadata, Result};

use crate::directory::{Parents, convert};
use crate::{beneath, errno};

/// How long to wait for another apply to the same directory.
const PATIENCE: Duration = Duration::from_secs(60);
const READ: OFlags = OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub(crate) struct HostWriter {
    root: Arc<OwnedFd>,
    device: u64,
    /// The directories that the reading side keeps open, which a change makes stale.
    parents: Arc<Mutex<Parents>>,
    lock: Option<OwnedFd>,
    /// The directory that was last changed, and is not yet synced.
    unsynced: Option<(Vec<u8>, OwnedFd)>,
}

fn mode(bits: u32) -> Mode {
    Mode::from_raw_mode(bits as _)
}

/// Some filesystems cannot sync a directory, and need not.
fn sync_directory(directory: &OwnedFd) -> Result<()> {
    match fs::fsync(directory) {
        Err(HostError::INVAL | HostError::NOTSUP) => Ok(()),
        result => result.map_err(errno),
    }
}

fn status(parent: &OwnedFd, name: &[u8]) -> Result<Option<Stat>> {
    match fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW) {
        Err(HostError::NOENT) => Ok(None),
        result => result.map(Some).map_err(errno),
    }
}

fn remove(parent: &OwnedFd, name: &[u8], is_directory: bool) -> Result<()> {
    fs::unlinkat(parent, name, if is_directory { AtFlags::REMOVEDIR } else { AtFlags::empty() }).map_err(errno)
}

impl HostWriter {
    pub(crate) fn new(root: Arc<OwnedFd>, device: u64, parents: Arc<Mutex<Parents>>) -> HostWriter {
        HostWriter { root, device, parents, lock: None, unsynced: None }
    }

    /// Opens the directory that holds `path`, and gives it with the name in it.
    fn entry<'p>(&self, path: &'p [u8]) -> Result<(OwnedFd, &'p [u8])> {
        let (directory, name) = beneath::split(path)?;
        Ok((beneath::open_directory(&self.root, directory, READ | OFlags::DIRECTORY)?, name))
    }

    /// A directory's times and size move as its entries change, so only its identity counts.
    fn require_unchanged(&self, now: Option<&Stat>, old: Option<&Metadata>) -> Result<()> {
        let essence = |entry: &Metadata| {
            (entry.kind, entry.inode, (!entry.is_directory()).then_some((entry.size, entry.modified, entry.mode)))
        };
        if now.map(|now| essence(&convert(now, self.device))) == old.map(essence) { Ok(()) } else { Err(Errno::ESTALE) }
    }

    /// Notes that `parent`, which holds `path`, has changed. A run of changes in one directory shares a sync.
    fn changed(&mut self, path: &[u8], parent: OwnedFd) -> Result<()> {
        self.parents.lock().unwrap_or_else(PoisonError::into_inner).clear();
        let directory = &path[..path.iter().rposition(|byte| *byte == b'/').unwrap_or(0)];
        match self.unsynced.replace((directory.to_vec(), parent)) {
            Some((last, handle)) if last != directory => sync_directory(&handle),
            _ => Ok(()),
        }
    }

    /// Makes the entry under the staging name. `replaced` is the file whose owner it should have.
    fn stage(&self, parent: &OwnedFd, new: Replacement, replaced: Option<Stat>) -> Result<()> {
        match new {
            Replacement::Symlink(target) => fs::symlinkat(target, parent, STAGING_NAME).map_err(errno),
            Replacement::Directory(bits) => {
                fs::mkdirat(parent, STAGING_NAME, mode(0o700)).map_err(errno)?;
                let directory = fs::openat(parent, STAGING_NAME, READ | OFlags::DIRECTORY, Mode::empty());
                fs::fchmod(directory.map_err(errno)?, mode(bits)).map_err(errno)
            }
            Replacement::File { mode: bits, size, twin, contents } => {
                if let Some(Ok((from, name))) = twin.map(|twin| self.entry(twin))
                    && fs::linkat(from, name, parent, STAGING_NAME, AtFlags::empty()).is_ok()
                {
                    return Ok(());
                }
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let file = File::from(fs::openat(parent, STAGING_NAME, flags, mode(0o600)).map_err(errno)?);
                contents(&mut |bytes, offset| Ok(file.write_all_at(bytes, offset)?))?;
                file.set_len(size)?;
                if let Some(replaced) = replaced {
                    // Only root may give a file away, and a user only to a group of their own.
                    let group = Some(Gid::from_raw(replaced.st_gid));
                    _ = fs::fchown(&file, Some(Uid::from_raw(replaced.st_uid)), group)
                        .or_else(|_| fs::fchown(&file, None, group));
                }
                fs::fchmod(&file, mode(bits)).map_err(errno)?;
                file.sync_all()?;
                // An apply to an enclosing directory holds another lock, and may have taken this for a leftover.
                if fs::fstat(&file).map_err(errno)?.st_nlink == 0 { Err(Errno::ESTALE) } else { Ok(()) }
            }
        }
    }
}

impl Writer for HostWriter {
    fn identity(&self) -> (u64, u64) {
        (self.device, fs::fstat(&*self.root).map_or(0, |status| convert(&status, self.device).inode))
    }

    fn lock(&mut self) -> Result<()> {
        let (root, start) = (self.entry(b"")?.0, Instant::now());
        // Any other failure means a filesystem without locks, where each write still checks what it replaces.
        while fs::flock(&root, FlockOperation::NonBlockingLockExclusive) == Err(HostError::WOULDBLOCK) {
            if start.elapsed() > PATIENCE {
                return Err(Errno::EBUSY);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        self.lock = Some(root);
        Ok(())
    }

    fn put(&mut self, path: &[u8], old: Option<&Metadata>, new: Replacement) -> Result<()> {
        let (parent, name) = self.entry(path)?;
        let is_directory = matches!(new, Replacement::Directory(_));
        let replaced = if old.is_some_and(Metadata::is_file) { status(&parent, name)? } else { None };
        let result = self.stage(&parent, new, replaced).and_then(|()| {
            self.require_unchanged(status(&parent, name)?.as_ref(), old)?;
            if old.is_some_and(|old| old.is_directory() != is_directory) {
                remove(&parent, name, !is_directory)?;
            }
            fs::renameat(&parent, STAGING_NAME, &parent, name).map_err(errno)
        });
        if result.is_err_and(|errno| errno != Errno::EEXIST) {
            _ = remove(&parent, STAGING_NAME, is_directory);
        }
        result.and_then(|()| self.changed(path, parent))
    }

    fn remove(&mut self, path: &[u8], old: &Metadata) -> Result<()> {
        let (parent, name) = self.entry(path)?;
        self.require_unchanged(status(&parent, name)?.as_ref(), Some(old))?;
        remove(&parent, name, old.is_directory())?;
        self.changed(path, parent)
    }

    fn set_mode(&mut self, path: &[u8], old: &Metadata, bits: u32) -> Result<()> {
        let (parent, name) = self.entry(path)?;
        self.require_unchanged(status(&parent, name)?.as_ref(), Some(old))?;
        match fs::openat(&parent, name, READ | OFlags::NOCTTY, Mode::empty()) {
            Ok(entry) => fs::fchmod(&entry, mode(bits)).map_err(errno).and_then(|()| sync_directory(&entry)),
            Err(HostError::ACCESS) => beneath::set_mode(&parent, name, mode(bits)),
            Err(error) => Err(errno(error)),
        }
    }

    fn sync(&mut self) -> Result<()> {
        self.unsynced.take().map_or(Ok(()), |(_, directory)| sync_directory(&directory))
    }
}
