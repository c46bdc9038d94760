use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use tellin_kernel::{self as kernel, DirectoryEntry, Errno, OpenFile, OpenFlags, Timestamp};

use crate::files::system_time;
use crate::{DirEntry, FileKind, Metadata};

/// A tree of files that your program serves on demand.
///
/// Paths are relative to the tree's root, which is the empty path, and never hold `.` or `..`. The sandbox follows
/// links, checks permission bits and counts the limits. Three methods make a tree that can be mounted read-only or
/// as an overlay; the methods that change files are called only on a [`ReadWrite`](crate::MountMode::ReadWrite) mount.
///
/// ```
/// use std::io::{self, Read};
/// use tellin::{DirEntry, FileKind, Metadata, MountMode, Provider, Sandbox};
///
/// struct Motto;
/// const TEXT: &[u8] = b"right, or loudly refused\n";
///
/// impl Provider for Motto {
///     fn metadata(&self, path: &[u8]) -> io::Result<Metadata> {
///         match path {
///             b"" => Ok(Metadata::new(FileKind::Directory, 0)),
///             b"motto" => Ok(Metadata::new(FileKind::File, TEXT.len() as u64)),
///             _ => Err(io::ErrorKind::NotFound.into()),
///         }
///     }
///
///     fn read_dir(&self, _path: &[u8]) -> io::Result<Vec<DirEntry>> {
///         Ok(vec![DirEntry::new("motto", FileKind::File)])
///     }
///
///     fn read_at(&self, _path: &[u8], buffer: &mut [u8], offset: u64) -> io::Result<usize> {
///         TEXT.get(offset as usize..).unwrap_or_default().read(buffer)
///     }
/// }
///
/// let mut sandbox = Sandbox::builder().provider("/srv", Motto, MountMode::ReadOnly).build()?;
/// assert_eq!(sandbox.run("cat /srv/*").stdout, TEXT);
/// # Ok::<(), tellin::Error>(())
/// ```
#[allow(unused_variables, reason = "the names of the parameters are documentation")]
pub trait Provider: Send + Sync {
    /// The facts about an entry, without following a link. A missing one is [`io::ErrorKind::NotFound`].
    fn metadata(&self, path: &[u8]) -> io::Result<Metadata>;

    /// The entries of a directory, in any order.
    fn read_dir(&self, path: &[u8]) -> io::Result<Vec<DirEntry>>;

    /// Reads part of a file, and gives how much: 0 at the end.
    fn read_at(&self, path: &[u8], buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    /// The target of a symbolic link.
    fn read_link(&self, path: &[u8]) -> io::Result<Vec<u8>> {
        unsupported()
    }

    /// Makes an empty file or directory.
    fn create(&self, path: &[u8], kind: FileKind) -> io::Result<()> {
        unsupported()
    }

    /// Writes all of `bytes` into a file.
    fn write_at(&self, path: &[u8], bytes: &[u8], offset: u64) -> io::Result<()> {
        unsupported()
    }

    /// Cuts or extends a file.
    fn set_size(&self, path: &[u8], size: u64) -> io::Result<()> {
        unsupported()
    }

    /// Sets an entry's permission bits.
    fn set_mode(&self, path: &[u8], mode: u32) -> io::Result<()> {
        unsupported()
    }

    /// Sets when an entry last changed.
    fn set_modified(&self, path: &[u8], time: SystemTime) -> io::Result<()> {
        unsupported()
    }

    /// Moves an entry, replacing a file or an empty directory at `to`.
    fn rename(&self, from: &[u8], to: &[u8]) -> io::Result<()> {
        unsupported()
    }

    /// Removes a file, a link or an empty directory.
    fn remove(&self, path: &[u8]) -> io::Result<()> {
        unsupported()
    }
}

fn unsupported<T>() -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn adapt(provider: impl Provider + 'static) -> Arc<dyn kernel::Provider> {
    Arc::new(Adapter(Arc::new(provider)))
}

#[derive(Clone)]
struct Adapter(Arc<dyn Provider>);

impl Adapter {
    fn ask<T: Send>(&self, question: impl FnOnce(&dyn Provider) -> io::Result<T> + Send) -> kernel::Result<T> {
        Ok(kernel::on_calling_thread(|| question(&*self.0))?)
    }

    fn require_empty(&self, path: &[u8]) -> kernel::Result<()> {
        let is_directory =
            self.ask(|tree| tree.metadata(path)).is_ok_and(|metadata| metadata.kind == FileKind::Directory);
        if is_directory && !self.ask(|tree| tree.read_dir(path))?.is_empty() { Err(Errno::ENOTEMPTY) } else { Ok(()) }
    }
}

impl kernel::Provider for Adapter {
    fn metadata(&self, path: &[u8]) -> kernel::Result<kernel::Metadata> {
        let Metadata { kind, size, mode, modified } = self.ask(|tree| tree.metadata(path))?;
        let time = match modified.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as Timestamp,
            Err(before) => -(before.duration().as_nanos() as Timestamp),
        };
        let mut hasher = DefaultHasher::new();
        hasher.write(path);
        let metadata = kernel::Metadata::new(kind.to_kernel(), mode & 0o7777, size.min(i64::MAX as u64), time);
        Ok(kernel::Metadata { inode: hasher.finish() >> 1, ..metadata })
    }

    fn read_dir(&self, path: &[u8], visit: &mut dyn FnMut(DirectoryEntry) -> kernel::Result<()>) -> kernel::Result<()> {
        self.ask(|tree| tree.read_dir(path))?.into_iter().try_for_each(|DirEntry { name, kind }| {
            let is_name = !matches!(&*name, b"" | b"." | b"..") && !name.contains(&b'/') && !name.contains(&0);
            if is_name { visit(DirectoryEntry { name, kind: kind.to_kernel() }) } else { Err(Errno::EIO) }
        })
    }

    fn open(&self, path: &[u8], flags: OpenFlags, _mode: u32) -> kernel::Result<Box<dyn OpenFile>> {
        if flags.contains(OpenFlags::CREATE) {
            self.ask(|tree| tree.create(path, FileKind::File))?;
        } else if flags.contains(OpenFlags::TRUNCATE) {
            self.ask(|tree| tree.set_size(path, 0))?;
        }
        Ok(Box::new(File(self.clone(), path.to_vec())))
    }

    fn read_link(&self, path: &[u8]) -> kernel::Result<Vec<u8>> {
        self.ask(|tree| tree.read_link(path))
    }

    fn mkdir(&self, path: &[u8], _mode: u32) -> kernel::Result<()> {
        self.ask(|tree| tree.create(path, FileKind::Directory))
    }

    fn rmdir(&self, path: &[u8]) -> kernel::Result<()> {
        self.require_empty(path)?;
        self.unlink(path)
    }

    fn unlink(&self, path: &[u8]) -> kernel::Result<()> {
        self.ask(|tree| tree.remove(path))
    }

    fn rename(&self, from: &[u8], to: &[u8]) -> kernel::Result<()> {
        self.require_empty(to)?;
        self.ask(|tree| tree.rename(from, to))
    }

    fn link(&self, _existing: &[u8], _path: &[u8]) -> kernel::Result<()> {
        Err(Errno::ENOTSUP)
    }

    fn symlink(&self, _target: &[u8], _path: &[u8]) -> kernel::Result<()> {
        Err(Errno::ENOTSUP)
    }

    fn chmod(&self, path: &[u8], mode: u32) -> kernel::Result<()> {
        self.ask(|tree| tree.set_mode(path, mode))
    }

    fn set_times(&self, path: &[u8], _accessed: Option<Timestamp>, modified: Option<Timestamp>) -> kernel::Result<()> {
        modified
            .map_or(Ok(()), |time| system_time(time).and_then(|time| self.ask(|tree| tree.set_modified(path, time))))
    }
}

struct File(Adapter, Vec<u8>);

impl OpenFile for File {
    fn metadata(&self) -> kernel::Result<kernel::Metadata> {
        kernel::Provider::metadata(&self.0, &self.1)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> kernel::Result<usize> {
        self.0.ask(|tree| tree.read_at(&self.1, buffer, offset))
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> kernel::Result<()> {
        self.0.ask(|tree| tree.write_at(&self.1, bytes, offset))
    }

    fn set_size(&self, size: u64) -> kernel::Result<()> {
        self.0.ask(|tree| tree.set_size(&self.1, size))
    }
}
