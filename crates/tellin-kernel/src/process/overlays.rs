//! The embedder's calls for reviewing, applying and discarding an overlay's changes.

use super::Process;
use crate::filesystem::{Extents, Pending, Release, Selection, Survey, Version, Writer, ancestors};
use crate::{Errno, Result};

/// An overlay that the embedder mounted. Paths are relative to its root.
pub struct Overlay<'p> {
    process: &'p Process,
    mount: u32,
    /// Where it is mounted.
    pub guest: Vec<u8>,
}

impl Process {
    /// For a privileged call in which no file is open.
    pub fn overlays(&self) -> Vec<Overlay<'_>> {
        self.volume().overlays().into_iter().map(|(mount, guest)| Overlay { process: self, mount, guest }).collect()
    }
}

impl Overlay<'_> {
    pub fn survey(&self) -> Result<Survey> {
        self.process.enter()?;
        self.process.volume().survey(self.mount)
    }

    /// What the host has at a path.
    pub fn on_host(&self, path: &[u8]) -> Result<Option<Version>> {
        self.process.enter()?;
        self.process.volume().host_version(self.mount, path)
    }

    /// The names in a directory of the host's, if there is one.
    pub fn names_on_host(&self, path: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.process.enter()?;
        self.process.volume().host_names(self.mount, path)
    }

    /// Gives `take`, which may make no kernel call, the bytes of a file but for its holes, or the target of a link.
    pub fn read(&self, version: &Version, take: Extents) -> Result<()> {
        self.process.enter()?;
        self.process.volume().read_version(self.mount, version, take)
    }

    /// `None` if what is mounted takes no changes.
    pub fn writer(&self) -> Option<Box<dyn Writer>> {
        self.process.volume().writer(self.mount)
    }

    /// Brings into memory the moved files whose bytes lie where `chosen` is to be written, and tells whether there
    /// were any. After that, what the sandbox shows does not depend on how far the writing gets.
    pub fn secure_moved(&self, chosen: &Selection) -> Result<bool> {
        self.process.enter()?;
        self.process.volume().secure_moved(self.mount, chosen)
    }

    /// Drops the chosen paths, which the host now has as the sandbox did, and fingerprints the `written` ones anew.
    pub fn settle(&self, chosen: &Selection, written: &[&Pending]) -> Result<()> {
        self.release(chosen, Release::Applied, written)
    }

    /// Drops the chosen paths. `ENOTDIR` means that a directory above one has been replaced by a file.
    pub fn discard(&self, chosen: &Selection) -> Result<()> {
        self.release(chosen, Release::Discarded, &[])
    }

    /// The working directory keeps its path, or if that is gone, as much of it as is left.
    fn release(&self, chosen: &Selection, release: Release, written: &[&Pending]) -> Result<()> {
        let process = self.process;
        let is_inside = process.volume().is_in_mount(&process.0.directory(), self.mount);
        let working = is_inside.then(|| process.cwd().unwrap_or_else(|_| self.guest.clone()));
        process.volume().release(self.mount, chosen, release, written)?;
        let Some(working) = working else { return Ok(()) };
        let mut places = [&working[..]].into_iter().chain(ancestors(&working).rev()).chain([&b"/"[..]]);
        let found = places.find_map(|path| {
            let located = process.volume().locate(&process.0.directory(), path, false).ok()?;
            located.node.filter(|node| process.volume().require_search(node).is_ok())
        });
        process.0.directory.replace(found.ok_or(Errno::ENOENT)?);
        Ok(())
    }
}
