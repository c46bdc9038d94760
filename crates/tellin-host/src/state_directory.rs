//! A directory of state files, one for each namespace.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::PathBuf;

use crate::LockedFile;

/// `None` is the user's: `$XDG_STATE_HOME/tellin`, or `~/.local/state/tellin`.
#[derive(Clone, Debug, Default)]
pub struct StateDirectory(pub Option<PathBuf>);

/// A state file ends in the checksum of all that it holds.
fn revision(file: &File) -> io::Result<String> {
    let (size, mut checksum) = (file.metadata()?.len(), [0; 4]);
    file.read_at(&mut checksum, size.saturating_sub(4))?;
    Ok(format!("{size}-{:08x}", u32::from_le_bytes(checksum)))
}

impl StateDirectory {
    fn directory(&self) -> io::Result<PathBuf> {
        let chosen = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let usual = || Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("tellin"));
        self.0.clone().or_else(usual).ok_or_else(|| io::Error::other("there is no home directory to keep state in"))
    }

    /// The caller has checked that `namespace` is a plain name.
    fn file(&self, namespace: &str) -> io::Result<PathBuf> {
        Ok(self.directory()?.join(format!("{namespace}.wsnd")))
    }

    fn lock(&self, namespace: &str) -> io::Result<LockedFile> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.directory()?)?;
        LockedFile::lock(&self.file(namespace)?)
    }

    /// The state and its revision. It needs no lock, since a save never writes into an existing file.
    pub fn open(&self, namespace: &str) -> io::Result<Option<(File, String)>> {
        match File::open(self.file(namespace)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            file => file.and_then(|file| revision(&file).map(|revision| Some((file, revision)))),
        }
    }

    /// Gives the new revision, or `None` if a revision other than `expected` is stored.
    pub fn save(
        &self,
        namespace: &str,
        expected: Option<&str>,
        write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Option<String>> {
        let file = self.lock(namespace)?;
        let stored = || file.open()?.as_ref().map(revision).transpose();
        if stored()?.is_some_and(|stored| Some(&*stored) != expected) {
            return Ok(None);
        }
        file.replace(write)?;
        stored()
    }

    pub fn clear(&self, namespace: &str) -> io::Result<()> {
        self.lock(namespace)?.remove()
    }
}
