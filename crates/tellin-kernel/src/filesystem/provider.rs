//! The trait behind every mount: host directories, `/dev`, `/proc`, `/usr/bin` and the embedder's own.

use crate::{DirectoryEntry, Errno, Metadata, OpenFlags, Result, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MountMode {
    /// Changes stay in the sandbox's memory.
    Overlay,
    ReadOnly,
    /// Changes go straight to the provider.
    ReadWrite,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MountPoint {
    pub path: Vec<u8>,
    /// `None` for the root, and for what every sandbox has.
    pub mode: Option<MountMode>,
}

/// A mount, as it was asked for.
#[derive(Clone)]
pub struct Mounted {
    pub guest: Box<[u8]>,
    pub provider: std::sync::Arc<dyn Provider>,
    pub mode: MountMode,
}

/// A tree of files.
///
/// Paths are relative to its root, which is the empty path, and hold no `.`, `..` or empty component. The kernel
/// resolves symbolic links itself, in the sandbox's namespace, so a provider never follows one. The kernel also
/// checks permissions and quotas, and calls what changes files only on a [`MountMode::ReadWrite`] mount.
pub trait Provider: Send + Sync {
    fn metadata(&self, path: &[u8]) -> Result<Metadata>;

    /// Gives each entry to `visit`, in any order, and stops if that fails.
    fn read_dir(&self, path: &[u8], visit: &mut dyn FnMut(DirectoryEntry) -> Result<()>) -> Result<()>;

    /// Opens a regular file. `mode` is for a new one.
    fn open(&self, path: &[u8], flags: OpenFlags, mode: u32) -> Result<Box<dyn OpenFile>>;

    fn read_link(&self, _path: &[u8]) -> Result<Vec<u8>> {
        Err(Errno::EINVAL)
    }

    fn mkdir(&self, _path: &[u8], _mode: u32) -> Result<()> {
        Err(Errno::EROFS)
    }

    fn rmdir(&self, _path: &[u8]) -> Result<()> {
        Err(Errno::EROFS)
    }

    fn unlink(&self, _path: &[u8]) -> Result<()> {
        Err(Errno::EROFS)
    }

    fn rename(&self, _from: &[u8], _to: &[u8]) -> Result<()> {
        Err(Errno::EROFS)
    }

    fn link(&self, _existing: &[u8], _path: &[u8]) -> Result<()> {
        Err(Errno::EROFS)
    }

    fn symlink(&self, _target: &[u8], _path: &[u8]) -> Result<()> {
        Err(Errno::EROFS)
    }

    fn chmod(&self, _path: &[u8], _mode: u32) -> Result<()> {
        Err(Errno::EROFS)
    }

    fn set_times(&self, _path: &[u8], _accessed: Option<Timestamp>, _modified: Option<Timestamp>) -> Result<()> {
        Err(Errno::EROFS)
    }

    /// A hint that `metadata` is about to be asked for these sorted paths, in order, for as long as the result is kept.
    fn look_ahead(&self, _paths: Vec<Box<[u8]>>) -> Option<Box<dyn std::any::Any>> {
        None
    }

    /// What applies an overlay's changes to this tree, if anything can.
    fn writer(&self) -> Option<Box<dyn super::Writer>> {
        None
    }

    /// A call has ended: the time to drop caches.
    fn end_call(&self) {}
}

/// An open file of a [`Provider`]. The kernel keeps the offset.
pub trait OpenFile {
    fn metadata(&self) -> Result<Metadata>;

    /// Gives 0 at the end.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize>;

    /// Writes all of `bytes`.
    fn write_at(&self, _bytes: &[u8], _offset: u64) -> Result<()> {
        Err(Errno::EROFS)
    }

    fn set_size(&self, _size: u64) -> Result<()> {
        Err(Errno::EROFS)
    }
}
