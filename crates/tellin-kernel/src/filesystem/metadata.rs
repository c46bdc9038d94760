//! The plain types of the file calls.

use serde::{Deserialize, Serialize};

use crate::USER_ID;

/// Nanoseconds since 1970 began, in UTC.
pub type Timestamp = i128;

/// The time of the files that a sandbox is born with: 2025-01-01T00:00:00Z.
const SYSTEM_TIME: Timestamp = 1_735_689_600 * 1_000_000_000;

/// Journals hold these by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    Fifo,
    CharacterDevice,
    BlockDevice,
    Socket,
}

impl FileKind {
    /// What `ls -l` shows before the mode.
    pub const fn letter(self) -> u8 {
        b"?pc?d?b?-?l?s"[(self.mode_bits() >> 12) as usize]
    }

    /// The part of Unix's `st_mode` that tells the kind.
    pub const fn mode_bits(self) -> u32 {
        match self {
            FileKind::Fifo => 0o010000,
            FileKind::CharacterDevice => 0o020000,
            FileKind::Directory => 0o040000,
            FileKind::BlockDevice => 0o060000,
            FileKind::File => 0o100000,
            FileKind::Symlink => 0o120000,
            FileKind::Socket => 0o140000,
        }
    }
}

/// Journals hold these by position: a new field must be skipped by `serde`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metadata {
    pub kind: FileKind,
    /// The permission, set-id and sticky bits, without the kind.
    pub mode: u32,
    pub size: u64,
    /// Space taken, in units of 512 bytes.
    pub blocks: u64,
    pub links: u64,
    pub uid: u32,
    pub gid: u32,
    pub inode: u64,
    pub device: u64,
    pub accessed: Timestamp,
    pub modified: Timestamp,
    pub changed: Timestamp,
    pub created: Timestamp,
}

impl Metadata {
    /// A file of the sandbox's user, with all four times at `time` and no inode number yet.
    pub fn new(kind: FileKind, mode: u32, size: u64, time: Timestamp) -> Metadata {
        let has_blocks = matches!(kind, FileKind::File | FileKind::Directory);
        Metadata {
            kind,
            mode,
            size,
            blocks: if has_blocks { size.div_ceil(4096) * 8 } else { 0 },
            links: if kind == FileKind::Directory { 2 } else { 1 },
            uid: USER_ID,
            gid: USER_ID,
            inode: 0,
            device: 0,
            accessed: time,
            modified: time,
            changed: time,
            created: time,
        }
    }

    pub fn system(kind: FileKind, mode: u32, size: u64) -> Metadata {
        Metadata { uid: 0, gid: 0, ..Metadata::new(kind, mode, size, SYSTEM_TIME) }
    }

    /// A file that is written to, or given an owner, no longer runs as its owner or group.
    pub(crate) fn mode_after_change(&self) -> u32 {
        let lost = if self.mode & 0o010 == 0 { 0o4000 } else { 0o6000 };
        if self.is_file() { self.mode & !lost } else { self.mode }
    }

    pub fn is_file(&self) -> bool {
        self.kind == FileKind::File
    }

    pub fn is_directory(&self) -> bool {
        self.kind == FileKind::Directory
    }

    pub fn is_symlink(&self) -> bool {
        self.kind == FileKind::Symlink
    }

    pub fn is_same_file(&self, other: &Metadata) -> bool {
        (self.device, self.inode) == (other.device, other.inode)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirectoryEntry {
    pub name: Vec<u8>,
    pub kind: FileKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DiskUsage {
    pub bytes: u64,
    pub files: u64,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct OpenFlags: u16 {
        const READ = 1;
        const WRITE = 1 << 1;
        /// Every write goes to the end. Implies `WRITE`.
        const APPEND = 1 << 2;
        const CREATE = 1 << 3;
        const TRUNCATE = 1 << 4;
        const EXCLUSIVE = 1 << 5;
        const NO_FOLLOW = 1 << 6;
        const DIRECTORY = 1 << 7;
        const CLOSE_ON_EXEC = 1 << 8;
        /// Opening a fifo does not wait for its other end, and reading it gives `EAGAIN` rather than waiting.
        const NONBLOCK = 1 << 9;
    }

    /// What [`Process::access`](crate::Process::access) asks about. With none, it asks only whether the file exists.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Access: u32 {
        const READ = 4;
        const WRITE = 2;
        const EXECUTE = 1;
    }
}

impl OpenFlags {
    #[inline]
    pub fn writes(self) -> bool {
        self.intersects(OpenFlags::WRITE | OpenFlags::APPEND)
    }

    #[inline]
    pub fn reads(self) -> bool {
        self.contains(OpenFlags::READ) || !self.writes()
    }

    pub(crate) fn access(self) -> Access {
        let mut access = Access::empty();
        access.set(Access::READ, self.reads());
        access.set(Access::WRITE, self.writes());
        access
    }
}
