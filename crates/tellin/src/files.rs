use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_bytes::Bytes;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{self as kernel, Errno, OpenFlags, Process, Timestamp};

use crate::journal::Step;
use crate::{Error, Sandbox};

/// How much the file API reads of a device that never ends.
const DEVICE_BLOCK: usize = 64 << 10;

/// The sorts of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A fifo, a device or a socket.
    Special,
}

impl FileKind {
    pub(crate) fn from_kernel(kind: kernel::FileKind) -> FileKind {
        match kind {
            kernel::FileKind::File => FileKind::File,
            kernel::FileKind::Directory => FileKind::Directory,
            kernel::FileKind::Symlink => FileKind::Symlink,
            _ => FileKind::Special,
        }
    }

    pub(crate) fn to_kernel(self) -> kernel::FileKind {
        match self {
            FileKind::File => kernel::FileKind::File,
            FileKind::Directory => kernel::FileKind::Directory,
            FileKind::Symlink => kernel::FileKind::Symlink,
            FileKind::Special => kernel::FileKind::CharacterDevice,
        }
    }
}

/// The facts about a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// What sort of file it is.
    pub kind: FileKind,
    /// Its length in bytes.
    pub size: u64,
    /// Its permission bits, such as `0o644`.
    pub mode: u32,
    /// When its contents last changed.
    pub modified: SystemTime,
}

impl Metadata {
    /// For a [`Provider`](crate::Provider): a file with the usual mode of its kind, last changed in 1970. Set the
    /// fields to say more.
    pub fn new(kind: FileKind, size: u64) -> Metadata {
        let mode = match kind {
            FileKind::Directory => 0o755,
            FileKind::Symlink => 0o777,
            _ => 0o644,
        };
        Metadata { kind, size, mode, modified: UNIX_EPOCH }
    }

    fn from_kernel(metadata: kernel::Metadata) -> Result<Metadata, Errno> {
        let (kind, modified) = (FileKind::from_kernel(metadata.kind), system_time(metadata.modified)?);
        Ok(Metadata { kind, size: metadata.size, mode: metadata.mode, modified })
    }
}

pub(crate) fn system_time(time: Timestamp) -> Result<SystemTime, Errno> {
    let seconds = u64::try_from(time.unsigned_abs() / 1_000_000_000).or(Err(Errno::EOVERFLOW))?;
    let distance = Duration::new(seconds, (time.unsigned_abs() % 1_000_000_000) as u32);
    if time < 0 { UNIX_EPOCH.checked_sub(distance) } else { UNIX_EPOCH.checked_add(distance) }.ok_or(Errno::EOVERFLOW)
}

/// An entry of a directory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DirEntry {
    /// Its name, without the directory's.
    pub name: Vec<u8>,
    /// What sort of file it is. A symbolic link is not followed.
    pub kind: FileKind,
}

impl DirEntry {
    /// For a [`Provider`](crate::Provider).
    pub fn new(name: impl AsRef<[u8]>, kind: FileKind) -> DirEntry {
        DirEntry { name: name.as_ref().to_vec(), kind }
    }
}

/// The file API. A relative path starts at the sandbox's working directory. Permission bits do not apply, so it can
/// write to `/etc` and `/usr`; limits and read-only mounts do.
impl Sandbox {
    /// For what changes the sandbox. Reading a host file does, since its fingerprint is kept.
    fn recorded<T>(
        &mut self,
        step: Step<'_>,
        action: &str,
        path: &[u8],
        body: impl FnOnce(&Process) -> Result<T, Errno>,
    ) -> Result<T, Error> {
        self.step(|| step, |sandbox| sandbox.on_files(action, path, body))
    }

    fn on_files<T>(
        &mut self,
        action: &str,
        path: &[u8],
        body: impl FnOnce(&Process) -> Result<T, Errno>,
    ) -> Result<T, Error> {
        self.act(!self.acts_as_script, action, path, body)
    }

    /// Within `body` the file API has only a script's rights: permission bits and the policy's rules on paths apply.
    /// Use it for paths that a model has chosen.
    ///
    /// ```
    /// let mut sandbox = tellin::Sandbox::builder().policy(tellin::Policy::new().hide(".env")).build()?;
    /// sandbox.write_file(".env", "KEY=1")?;
    /// assert_eq!(sandbox.as_script(|sandbox| sandbox.read_file(".env")).unwrap_err().code(), "EACCES");
    /// # Ok::<(), tellin::Error>(())
    /// ```
    pub fn as_script<T>(&mut self, body: impl FnOnce(&mut Sandbox) -> T) -> T {
        let before = std::mem::replace(&mut self.acts_as_script, true);
        self.tape.note(|| Step::ActAsScript(true));
        let result = body(self);
        self.acts_as_script = before;
        self.tape.note(|| Step::ActAsScript(before));
        result
    }

    /// Reads a whole file, or 64 KiB of an endless device.
    pub fn read_file(&mut self, path: impl AsRef<[u8]>) -> Result<Vec<u8>, Error> {
        let path = path.as_ref();
        self.recorded(Step::ReadFile(Bytes::new(path)), "read", path, |process| {
            if process.stat(path)?.kind != kernel::FileKind::CharacterDevice {
                return process.read_file(path).map(Buffer::into_vec);
            }
            let mut block = vec![0; DEVICE_BLOCK];
            let count = process.read(process.open(path, OpenFlags::READ, 0)?, &mut block)?;
            block.truncate(count);
            Ok(block)
        })
    }

    /// Creates or replaces a file, making the directories that lead to it. If the contents do not fit the `disk`
    /// limit, nothing changes.
    pub fn write_file(&mut self, path: impl AsRef<[u8]>, contents: impl AsRef<[u8]>) -> Result<(), Error> {
        let (path, contents) = (path.as_ref(), contents.as_ref());
        self.recorded(Step::WriteFile(Bytes::new(path), Bytes::new(contents)), "write", path, |process| {
            let existing = process.stat(path);
            let size = existing.map_or(0, |existing| existing.size.min(existing.blocks * 512));
            let fits = |freed| {
                let needed = process.disk_usage().bytes.saturating_sub(freed) + contents.len() as u64;
                process.limits().disk.is_none_or(|limit| needed <= limit)
            };
            // A mounted file's bytes were never counted, so replacing them frees nothing.
            let is_counted =
                || matches!(process.realpath(path).and_then(|real| process.content_mark(&real)), Ok(Some(_)));
            if !(fits(0) || fits(size) && is_counted()) {
                return Err(process.exceed(kernel::Limit::Disk));
            }
            if existing.is_err() {
                make_directories(process, &path[..path.iter().rposition(|byte| *byte == b'/').unwrap_or(0)])?;
            }
            process.write_file(path, contents)
        })
    }

    /// The entries of a directory, sorted by name.
    pub fn read_dir(&mut self, path: impl AsRef<[u8]>) -> Result<Vec<DirEntry>, Error> {
        let entries = self.on_files("list", path.as_ref(), |process| process.read_dir(path.as_ref()))?.into_iter();
        Ok(entries.map(|entry| DirEntry { name: entry.name, kind: FileKind::from_kernel(entry.kind) }).collect())
    }

    /// The facts about a file, following symbolic links.
    pub fn metadata(&mut self, path: impl AsRef<[u8]>) -> Result<Metadata, Error> {
        self.on_files("stat", path.as_ref(), |process| Metadata::from_kernel(process.stat(path.as_ref())?))
    }

    /// Sets a file's permission bits.
    pub fn set_mode(&mut self, path: impl AsRef<[u8]>, mode: u32) -> Result<(), Error> {
        let path = path.as_ref();
        self.recorded(Step::SetMode(Bytes::new(path), mode), "change the mode of", path, |process| {
            process.chmod(path, mode)
        })
    }

    /// Makes a directory and those that lead to it, unless they exist.
    pub fn create_dir_all(&mut self, path: impl AsRef<[u8]>) -> Result<(), Error> {
        let path = path.as_ref();
        self.recorded(Step::CreateDirAll(Bytes::new(path)), "create", path, |process| {
            make_directories(process, path)?;
            if process.stat(path)?.is_directory() { Ok(()) } else { Err(Errno::EEXIST) }
        })
    }

    /// Removes a file, a link or an empty directory.
    pub fn remove(&mut self, path: impl AsRef<[u8]>) -> Result<(), Error> {
        let path = path.as_ref();
        self.recorded(Step::Remove(Bytes::new(path)), "remove", path, |process| match process.unlink(path) {
            Err(Errno::EISDIR) => process.rmdir(path),
            result => result,
        })
    }

    /// The working directory, where the next call starts.
    pub fn cwd(&mut self) -> Result<Vec<u8>, Error> {
        self.privileged("find", b"the working directory", Process::cwd)
    }
}

pub(crate) fn make_directories(process: &Process, path: &[u8]) -> Result<(), Errno> {
    let mut ends = (1..=path.len()).filter(|end| path.get(*end).is_none_or(|byte| *byte == b'/'));
    ends.try_for_each(|end| match process.mkdir(&path[..end], 0o777) {
        Err(Errno::EEXIST) => Ok(()),
        result => result,
    })
}
