//! A host directory as a provider.
//!
//! Each parent directory is opened beneath the root's handle, and the last component is reached relative to that.
//! No link is ever followed.

use std::any::Any;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat, Timespec, Timestamps};
use tellin_kernel::{DirectoryEntry, Errno, FileKind, Metadata, OpenFile, OpenFlags, Provider, Result, Timestamp};

use crate::look_ahead::LookAhead;
use crate::{beneath, errno};

const OPEN_PARENTS: usize = 8;
const SET_ID_BITS: u32 = 0o6000;
const NANOSECONDS: Timestamp = 1_000_000_000;

pub(crate) type Parents = Vec<(Box<[u8]>, Arc<OwnedFd>)>;

pub struct HostDirectory {
    root: Arc<OwnedFd>,
    device: u64,
    /// The directories last used in this call, the latest last, so that a walk opens each only once.
    parents: Arc<Mutex<Parents>>,
    ahead: Mutex<Weak<LookAhead>>,
}

impl HostDirectory {
    pub fn open(path: &Path) -> Result<HostDirectory> {
        let root = rustix::fs::open(path, beneath::TO_ENTER, Mode::empty()).map_err(errno)?;
        let device = rustix::fs::fstat(&root).map_err(errno)?.st_dev as _;
        Ok(HostDirectory { root: Arc::new(root), device, parents: Arc::default(), ahead: Mutex::default() })
    }

    fn parents(&self) -> MutexGuard<'_, Parents> {
        self.parents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The directory that holds `path`, and the name in it.
    fn entry<'p>(&self, path: &'p [u8]) -> Result<(Arc<OwnedFd>, &'p [u8])> {
        let (directory, name) = beneath::split(path)?;
        if directory == b"." {
            return Ok((self.root.clone(), name));
        }
        let mut parents = self.parents();
        let parent = match parents.iter().rposition(|(known, _)| **known == *directory) {
            Some(index) => parents.remove(index),
            None => (directory.into(), Arc::new(beneath::open_directory(&self.root, directory, beneath::TO_ENTER)?)),
        };
        if parents.len() == OPEN_PARENTS {
            parents.remove(0);
        }
        let handle = parent.1.clone();
        parents.push(parent);
        Ok((handle, name))
    }

    fn at<T>(&self, path: &[u8], action: impl FnOnce(&OwnedFd, &[u8]) -> rustix::io::Result<T>) -> Result<T> {
        let (parent, name) = self.entry(path)?;
        action(&parent, name).map_err(errno)
    }

    /// `NONBLOCK` keeps a fifo that took a file's place from blocking the call.
    fn open_entry(&self, path: &[u8], flags: OFlags, mode: u32) -> Result<OwnedFd> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        self.at(path, |parent, name| rustix::fs::openat(parent, name, flags, Mode::from_raw_mode(mode as _)))
    }
}

pub(crate) fn kind(file_type: FileType) -> Option<FileKind> {
    Some(match file_type {
        FileType::RegularFile => FileKind::File,
        FileType::Directory => FileKind::Directory,
        FileType::Symlink => FileKind::Symlink,
        FileType::Fifo => FileKind::Fifo,
        FileType::Socket => FileKind::Socket,
        FileType::CharacterDevice => FileKind::CharacterDevice,
        FileType::BlockDevice => FileKind::BlockDevice,
        FileType::Unknown => return None,
    })
}

/// Every file appears to be the sandbox's user's. One that is not on `root_device` gets an inode number that does
/// not collide with those that are, because an overlay shows them all on one device.
#[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between systems")]
pub(crate) fn convert(status: &Stat, root_device: u64) -> Metadata {
    let time = |seconds, nanoseconds| seconds as Timestamp * NANOSECONDS + nanoseconds as Timestamp;
    let kind = kind(FileType::from_raw_mode(status.st_mode)).unwrap_or(FileKind::Socket);
    let modified = time(status.st_mtime, status.st_mtime_nsec);
    let device = status.st_dev as u64;
    Metadata {
        blocks: status.st_blocks as u64,
        links: status.st_nlink as u64,
        inode: status.st_ino as u64 ^ (device ^ root_device).rotate_left(48),
        // The kernel's own devices have small numbers.
        device: device | 1 << 32,
        accessed: time(status.st_atime, status.st_atime_nsec),
        changed: time(status.st_ctime, status.st_ctime_nsec),
        ..Metadata::new(kind, status.st_mode as u32 & 0o7777, status.st_size as u64, modified)
    }
}

pub(crate) fn timespec(time: Option<Timestamp>) -> Result<Timespec> {
    let Some(time) = time else { return Ok(Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_OMIT }) };
    let seconds = time.div_euclid(NANOSECONDS).try_into().or(Err(Errno::EOVERFLOW))?;
    Ok(Timespec { tv_sec: seconds, tv_nsec: time.rem_euclid(NANOSECONDS) as _ })
}

impl Provider for HostDirectory {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        let ahead = self.ahead.lock().unwrap_or_else(PoisonError::into_inner).upgrade();
        if let Some(found) = ahead.and_then(|ahead| ahead.take(path)) {
            return Ok(found);
        }
        let status = self.at(path, |parent, name| rustix::fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW))?;
        Ok(convert(&status, self.device))
    }

    fn look_ahead(&self, paths: Vec<Box<[u8]>>) -> Option<Box<dyn Any>> {
        let ahead = LookAhead::start(self.root.clone(), self.device, paths)?;
        *self.ahead.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(&ahead);
        Some(Box::new(ahead))
    }

    fn read_dir(&self, path: &[u8], visit: &mut dyn FnMut(DirectoryEntry) -> Result<()>) -> Result<()> {
        let directory = self.open_entry(path, OFlags::RDONLY | OFlags::DIRECTORY, 0)?;
        let mut entries = rustix::fs::Dir::new(directory).map_err(errno)?;
        while let Some(entry) = entries.read() {
            let entry = entry.map_err(errno)?;
            let name = entry.file_name().to_bytes();
            let ask = || {
                let status = rustix::fs::statat(entries.fd().ok()?, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
                kind(FileType::from_raw_mode(status.st_mode))
            };
            if let Some(kind) = kind(entry.file_type()).or_else(ask).filter(|_| name != b"." && name != b"..") {
                visit(DirectoryEntry { name: name.to_vec(), kind })?;
            }
        }
        Ok(())
    }

    fn open(&self, path: &[u8], flags: OpenFlags, mode: u32) -> Result<Box<dyn OpenFile>> {
        let mut host_flags = match (flags.reads(), flags.writes()) {
            (true, true) => OFlags::RDWR,
            (false, true) => OFlags::WRONLY,
            (_, false) => OFlags::RDONLY,
        };
        host_flags.set(OFlags::CREATE, flags.contains(OpenFlags::CREATE));
        host_flags.set(OFlags::EXCL, flags.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE));
        host_flags.set(OFlags::TRUNC, flags.contains(OpenFlags::TRUNCATE) && flags.writes());
        host_flags.set(OFlags::APPEND, flags.contains(OpenFlags::APPEND));
        if mode & SET_ID_BITS != 0 {
            return Err(Errno::EPERM);
        }
        let file = self.open_entry(path, host_flags, mode)?.into();
        Ok(Box::new(HostFile { file, root_device: self.device, disarmed: Once::new() }))
    }

    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        Ok(self.at(path, |parent, name| rustix::fs::readlinkat(parent, name, Vec::new()))?.into_bytes())
    }

    fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        self.at(path, |parent, name| rustix::fs::mkdirat(parent, name, Mode::from_raw_mode(mode as _)))
    }

    fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.at(path, |parent, name| rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR))?;
        self.parents().retain(|(known, _)| !known.starts_with(path));
        Ok(())
    }

    fn unlink(&self, path: &[u8]) -> Result<()> {
        self.at(path, |parent, name| rustix::fs::unlinkat(parent, name, AtFlags::empty()))
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        let (new_parent, new_name) = self.entry(to)?;
        self.at(from, |parent, name| rustix::fs::renameat(parent, name, &*new_parent, new_name))?;
        self.parents().retain(|(known, _)| !known.starts_with(from) && !known.starts_with(to));
        Ok(())
    }

    fn link(&self, existing: &[u8], path: &[u8]) -> Result<()> {
        let (new_parent, new_name) = self.entry(path)?;
        self.at(existing, |parent, name| rustix::fs::linkat(parent, name, &*new_parent, new_name, AtFlags::empty()))
    }

    fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        self.at(path, |parent, name| rustix::fs::symlinkat(target, parent, name))
    }

    /// A script may not make a program that runs with the embedder's rights.
    fn chmod(&self, path: &[u8], mode: u32) -> Result<()> {
        if mode & SET_ID_BITS != 0 && !self.metadata(path)?.is_directory() {
            return Err(Errno::EPERM);
        }
        let (parent, name) = self.entry(path)?;
        beneath::set_mode(parent, name, Mode::from_raw_mode(mode as _))
    }

    fn set_times(&self, path: &[u8], accessed: Option<Timestamp>, modified: Option<Timestamp>) -> Result<()> {
        let times = Timestamps { last_access: timespec(accessed)?, last_modification: timespec(modified)? };
        self.at(path, |parent, name| rustix::fs::utimensat(parent, name, &times, AtFlags::SYMLINK_NOFOLLOW))
    }

    fn writer(&self) -> Option<Box<dyn tellin_kernel::review::Writer>> {
        Some(Box::new(crate::writer::HostWriter::new(self.root.clone(), self.device, self.parents.clone())))
    }

    fn end_call(&self) {
        self.parents().clear();
    }
}

struct HostFile {
    file: File,
    root_device: u64,
    disarmed: Once,
}

impl HostFile {
    /// A program that is changed must no longer run as its owner. The system sees to that for anyone but root.
    fn disarm(&self) {
        self.disarmed.call_once(|| {
            if let Ok(Metadata { mode, .. }) = self.metadata()
                && mode & SET_ID_BITS != 0
            {
                _ = rustix::fs::fchmod(&self.file, Mode::from_raw_mode((mode & !SET_ID_BITS) as _));
            }
        });
    }
}

impl OpenFile for HostFile {
    fn metadata(&self) -> Result<Metadata> {
        Ok(convert(&rustix::fs::fstat(&self.file).map_err(errno)?, self.root_device))
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        rustix::io::retry_on_intr(|| rustix::io::pread(&self.file, &mut *buffer, offset)).map_err(errno)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.disarm();
        Ok(self.file.write_all_at(bytes, offset)?)
    }

    fn set_size(&self, size: u64) -> Result<()> {
        self.disarm();
        Ok(self.file.set_len(size)?)
    }
}
