//! How an overlay's changes reach the provider that it lies over.

use crate::{Metadata, Result};

/// What an entry is called while it is being written. An apply that was killed may leave one in a directory.
pub const STAGING_NAME: &[u8] = b".tellin-apply.tmp";

/// Takes some of a file's bytes, with their offset. What it is never given is a hole.
pub type Extents<'a> = &'a mut dyn FnMut(&[u8], u64) -> Result<()>;

pub enum Replacement<'a> {
    File {
        mode: u32,
        size: u64,
        /// A file that is the same already, to make a hard link to where that can be done.
        twin: Option<&'a [u8]>,
        contents: &'a dyn Fn(Extents) -> Result<()>,
    },
    Directory(u32),
    Symlink(&'a [u8]),
}

/// Changes entries one at a time, so that each is old or new whenever it is interrupted.
///
/// No symbolic link on a path is followed. `old` is what the entry was when it was checked, and if it is something
/// else by now, the answer is `ESTALE`.
pub trait Writer {
    /// Equal for writers of the same tree.
    fn identity(&self) -> (u64, u64);

    /// Keeps other writers of the tree waiting until this one is dropped.
    fn lock(&mut self) -> Result<()>;

    /// A directory that is replaced must be empty.
    fn put(&mut self, path: &[u8], old: Option<&Metadata>, new: Replacement) -> Result<()>;

    fn remove(&mut self, path: &[u8], old: &Metadata) -> Result<()>;

    /// For a file or a directory.
    fn set_mode(&mut self, path: &[u8], old: &Metadata, mode: u32) -> Result<()>;

    /// Makes all that was done so far last through a power cut.
    fn sync(&mut self) -> Result<()>;
}
