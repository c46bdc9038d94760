//! A guest's descriptors, which are not the process's: 3 is the preopened root.
//!
//! Rights guard nothing here, since the policy binds the whole process. So a descriptor has all that suit its kind,
//! but for reading and writing, which follow how it was opened, and those that the guest has itself given up.

use tellin_kernel::memory::Charge;
use tellin_kernel::{DESCRIPTOR_LIMIT, Errno, Fd, FileKind, Metadata, Process};

use super::{NOT_CAPABLE, Result};
use crate::call::Call;

pub(super) const DATASYNC: u64 = 1;
pub(super) const READ: u64 = 1 << 1;
pub(super) const SEEK: u64 = 1 << 2;
pub(super) const SET_FLAGS: u64 = 1 << 3;
pub(super) const SYNC: u64 = 1 << 4;
pub(super) const TELL: u64 = 1 << 5;
pub(super) const WRITE: u64 = 1 << 6;
pub(super) const ADVISE: u64 = 1 << 7;
pub(super) const ALLOCATE: u64 = 1 << 8;
pub(super) const CREATE_DIRECTORY: u64 = 1 << 9;
pub(super) const CREATE_FILE: u64 = 1 << 10;
pub(super) const LINK_SOURCE: u64 = 1 << 11;
pub(super) const LINK_TARGET: u64 = 1 << 12;
pub(super) const OPEN: u64 = 1 << 13;
pub(super) const LIST: u64 = 1 << 14;
pub(super) const READ_LINK: u64 = 1 << 15;
pub(super) const RENAME_SOURCE: u64 = 1 << 16;
pub(super) const RENAME_TARGET: u64 = 1 << 17;
pub(super) const PATH_STATUS: u64 = 1 << 18;
pub(super) const PATH_SET_SIZE: u64 = 1 << 19;
pub(super) const PATH_SET_TIMES: u64 = 1 << 20;
pub(super) const STATUS: u64 = 1 << 21;
pub(super) const SET_SIZE: u64 = 1 << 22;
pub(super) const SET_TIMES: u64 = 1 << 23;
pub(super) const SYMLINK: u64 = 1 << 24;
pub(super) const REMOVE_DIRECTORY: u64 = 1 << 25;
pub(super) const UNLINK: u64 = 1 << 26;
pub(super) const POLL: u64 = 1 << 27;
const ALL: u64 = (1 << 28) - 1;
const OF_FILES: u64 = ((1 << 9) - 1) | STATUS | SET_SIZE | SET_TIMES | POLL;
const OF_DIRECTORIES: u64 = ALL & !(READ | SEEK | TELL | WRITE | ALLOCATE | SET_SIZE);

pub(super) const APPEND: u16 = 1;
pub(super) const NONBLOCK: u16 = 1 << 2;
pub(super) const FLAGS: u16 = (1 << 5) - 1;

pub(super) struct Entry {
    /// `None` for the preopened root.
    pub(super) fd: Option<Fd>,
    pub(super) kind: FileKind,
    pub(super) flags: u16,
    pub(super) rights: u64,
    pub(super) inherited: u64,
    /// The rights that the guest has given up, here or on the directory that this was opened from.
    pub(super) revoked: u64,
    /// A directory's records, from when it was last read from its start.
    pub(super) listing: Option<(Vec<Vec<u8>>, Charge)>,
}

impl Entry {
    pub(super) fn new(process: &Process, fd: Option<Fd>, flags: u16) -> Result<Entry> {
        let kind = fd.map_or(Ok(FileKind::Directory), |fd| process.fstat(fd).map(|metadata| metadata.kind))?;
        let (mut rights, mut inherited) = (OF_DIRECTORIES, ALL);
        if let Some((fd, handle)) =
            fd.and_then(|fd| Some((fd, process.handle(fd)?))).filter(|_| kind != FileKind::Directory)
        {
            let lacking = [
                (!handle.is_readable(), READ),
                (!handle.is_writable(), WRITE | ALLOCATE | SET_SIZE),
                // The C library takes a device that cannot seek for a terminal.
                (kind == FileKind::Fifo || process.is_terminal(fd), SEEK | TELL),
            ];
            rights = lacking.iter().filter(|lack| lack.0).fold(OF_FILES, |rights, lack| rights & !lack.1);
            inherited = 0;
        }
        Ok(Entry { fd, kind, flags, rights, inherited, revoked: 0, listing: None })
    }

    /// The descriptor of anything but a directory.
    pub(super) fn file(&self) -> Result<Fd> {
        Ok(self.fd.filter(|_| self.kind != FileKind::Directory).ok_or(Errno::EBADF)?)
    }

    /// A path that leads to it wherever it has moved.
    pub(super) fn path(&self, process: &Process) -> Result<Vec<u8>> {
        Ok(match self.fd {
            None => b"/".to_vec(),
            Some(fd) if self.kind == FileKind::Directory => process.directory_path(fd)?,
            Some(fd) => format!("/dev/fd/{fd}").into(),
        })
    }

    pub(super) fn metadata(&self, process: &Process) -> Result<Metadata> {
        Ok(self.fd.map_or_else(|| process.stat(b"/"), |fd| process.fstat(fd))?)
    }
}

/// It is empty until the guest first uses it.
#[derive(Default)]
pub(crate) struct Table(Vec<Option<Entry>>);

impl Table {
    fn entries(&mut self, process: &Process) -> &mut Vec<Option<Entry>> {
        if self.0.is_empty() {
            let flags = |fd| u16::from(process.handle(fd).is_some_and(|handle| handle.is_appending())) * APPEND;
            self.0.extend((0..3).map(|fd| Entry::new(process, Some(fd), flags(fd)).ok()));
            self.0.push(Entry::new(process, None, 0).ok());
        }
        &mut self.0
    }

    pub(super) fn slot(&mut self, process: &Process, number: u32) -> Result<&mut Option<Entry>> {
        Ok(self.entries(process).get_mut(number as usize).filter(|slot| slot.is_some()).ok_or(Errno::EBADF)?)
    }

    pub(super) fn get(&mut self, process: &Process, number: u32, rights: u64) -> Result<&mut Entry> {
        let entry = self.slot(process, number)?.as_mut().ok_or(Errno::EBADF)?;
        if entry.revoked & rights == 0 { Ok(entry) } else { Err(NOT_CAPABLE) }
    }

    /// Gives it the lowest number that is free.
    pub(super) fn add(&mut self, process: &Process, entry: Entry) -> Result<u32> {
        let entries = self.entries(process);
        let number = entries.iter().position(Option::is_none).unwrap_or(entries.len());
        if number >= DESCRIPTOR_LIMIT as usize {
            return Err(Errno::EMFILE.into());
        }
        entries.resize_with(entries.len().max(number + 1), || None);
        entries[number] = Some(entry);
        Ok(number as u32)
    }
}

impl Call<'_> {
    /// The next argument, as a descriptor that must not have given up `rights`.
    pub(super) fn entry(&mut self, rights: u64) -> Result<&mut Entry> {
        let number = self.int();
        self.descriptors.get(self.process, number, rights)
    }
}

pub(super) fn file_type(kind: FileKind) -> u8 {
    match kind {
        FileKind::Fifo => 0,
        FileKind::BlockDevice => 1,
        FileKind::CharacterDevice => 2,
        FileKind::Directory => 3,
        FileKind::File => 4,
        FileKind::Socket => 6,
        FileKind::Symlink => 7,
    }
}

/// A `filestat`.
pub(super) fn encode(metadata: &Metadata) -> Vec<u8> {
    let times =
        [metadata.accessed, metadata.modified, metadata.changed].map(|time| time.clamp(0, u64::MAX.into()) as u64);
    let fields = [metadata.device, metadata.inode, file_type(metadata.kind).into(), metadata.links, metadata.size];
    fields.into_iter().chain(times).flat_map(u64::to_le_bytes).collect()
}
