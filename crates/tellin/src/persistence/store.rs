use std::io::{self, Read, Write};
use std::path::PathBuf;

use tellin_host::{LockedFile, StateDirectory};

const LONGEST_NAMESPACE: usize = 200;

/// Where states are kept, each under a namespace.
///
/// A revision is any text that tells one save from the next, such as an ETag. Revisions keep two sandboxes with one
/// namespace from overwriting each other's work.
pub trait Store: Send + Sync {
    /// The stored state and its revision, if there is one.
    fn load(&self, namespace: &str) -> io::Result<Option<(Box<dyn Read>, String)>>;

    /// Replaces the state with what `write` writes, whole or not at all, and gives the new revision. If a state is
    /// stored whose revision is not `expected`, it must change nothing and give `None`.
    fn save(
        &self,
        namespace: &str,
        expected: Option<&str>,
        write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Option<String>>;

    /// Removes the state, if there is one.
    fn clear(&self, namespace: &str) -> io::Result<()>;
}

/// A namespace is one plain name, so that no store can take it for a path.
pub(super) fn check_namespace(namespace: &str) -> io::Result<&str> {
    let is_odd = |character: char| matches!(character, '/' | '\\') || character.is_control();
    if !(1..=LONGEST_NAMESPACE).contains(&namespace.len()) || namespace.starts_with('.') || namespace.contains(is_odd) {
        let rule = format!("a namespace has 1 to {LONGEST_NAMESPACE} bytes, no slash and no leading dot");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, rule));
    }
    Ok(namespace)
}

/// A directory with a file `NAMESPACE.wsnd` for each state. Saves are atomic and synced.
///
/// The default is `$XDG_STATE_HOME/tellin`, or else `~/.local/state/tellin`.
#[derive(Clone, Debug, Default)]
pub struct DirectoryStore(StateDirectory);

impl DirectoryStore {
    /// The directory is made at the first save, for the user alone.
    pub fn new(directory: impl Into<PathBuf>) -> DirectoryStore {
        DirectoryStore(StateDirectory(Some(directory.into())))
    }
}

impl Store for DirectoryStore {
    fn load(&self, namespace: &str) -> io::Result<Option<(Box<dyn Read>, String)>> {
        Ok(self.0.open(check_namespace(namespace)?)?.map(|(file, revision)| (Box::new(file) as _, revision)))
    }

    fn save(
        &self,
        namespace: &str,
        expected: Option<&str>,
        write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Option<String>> {
        self.0.save(check_namespace(namespace)?, expected, write)
    }

    fn clear(&self, namespace: &str) -> io::Result<()> {
        self.0.clear(check_namespace(namespace)?)
    }
}

/// One file, which needs no revisions because its lock is held from the load to the last save.
pub(super) struct StateFile(pub(super) LockedFile);

impl Store for StateFile {
    fn load(&self, _: &str) -> io::Result<Option<(Box<dyn Read>, String)>> {
        Ok(self.0.open()?.map(|file| (Box::new(file) as _, String::new())))
    }

    fn save(
        &self,
        _: &str,
        _: Option<&str>,
        write: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Option<String>> {
        self.0.replace(write).map(|()| Some(String::new()))
    }

    fn clear(&self, _: &str) -> io::Result<()> {
        self.0.remove()
    }
}
