//! A file that one process at a time may replace, whole or not at all.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

/// Holds the lock until it is dropped, or its process dies. The lock is on a file beside this one, because replacing
/// a file would leave its lock behind, and because there may be no file yet.
pub struct LockedFile {
    path: PathBuf,
    _lock: File,
}

/// `.NAME.suffix`, in the same directory.
fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(".");
    name.extend([path.file_name().unwrap_or_default(), suffix.as_ref()]);
    path.with_file_name(name)
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600).custom_flags(OFlags::NOFOLLOW.bits() as i32);
    options
}

/// Makes a change to the names in `path`'s directory last through a power cut.
pub(crate) fn sync_directory_of(path: &Path) -> io::Result<()> {
    File::open(path.parent().unwrap_or(path))?.sync_all()
}

/// Where `path` leads, whether or not there is a file there yet.
fn destination(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..40 {
        match unless_missing(path.symlink_metadata())? {
            Some(metadata) if metadata.is_symlink() => path = path.with_file_name("").join(path.read_link()?),
            Some(metadata) if !metadata.is_file() => return Err(io::Error::other("it is not a regular file")),
            _ => return Ok(path),
        }
    }
    Err(rustix::io::Errno::LOOP.into())
}

impl LockedFile {
    /// Waits for any other holder. A symbolic link stands for the file that it leads to.
    pub fn lock(path: &Path) -> io::Result<LockedFile> {
        let path = destination(path)?;
        let lock_path = beside(&path, ".lock");
        loop {
            let lock = private_file().create(true).open(&lock_path)?;
            lock.lock()?;
            // A holder removes the lock's file as it leaves, so the one that we waited on may no longer be it.
            let held = lock.metadata()?;
            let named = unless_missing(lock_path.symlink_metadata())?;
            if named.is_some_and(|named| (named.dev(), named.ino()) == (held.dev(), held.ino())) {
                return Ok(LockedFile { path, _lock: lock });
            }
        }
    }

    pub fn open(&self) -> io::Result<Option<File>> {
        unless_missing(File::open(&self.path))
    }

    /// Puts what `write` writes in the file's place, with the file's mode, or else a private one.
    pub fn replace(&self, write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let draft_path = beside(&self.path, ".new");
        // One is left by a process that was killed.
        unless_missing(fs::remove_file(&draft_path))?;
        let mut draft = private_file().create_new(true).open(&draft_path)?;
        let mut finish = || {
            write(&mut draft)?;
            if let Some(old) = unless_missing(self.path.metadata())? {
                draft.set_permissions(old.permissions())?;
            }
            draft.sync_all()?;
            fs::rename(&draft_path, &self.path)
        };
        finish().inspect_err(|_| drop(fs::remove_file(&draft_path)))?;
        sync_directory_of(&self.path)
    }

    pub fn remove(&self) -> io::Result<()> {
        unless_missing(fs::remove_file(&self.path))?;
        sync_directory_of(&self.path)
    }
}

impl Drop for LockedFile {
    /// A lock's file that stays behind does no harm.
    fn drop(&mut self) {
        let _ = fs::remove_file(beside(&self.path, ".lock"));
    }
}
