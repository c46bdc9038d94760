//! The directory of packages. It is root's, so this is the only way by which a script changes it.

use super::content::Content;
use super::mutate::NewEntry;
use super::{Located, Node, ROOT, Volume};
use crate::packages::{Amendment, INDEX, link_path, module_path};
use crate::{Errno, Result};

const DIRECTORIES: [&[u8]; 3] = [b"/usr/share", b"/usr/share/pkg", b"/usr/share/pkg/bin"];

impl Volume {
    /// Does all of it or nothing, since no task can run meanwhile. `EAGAIN` if the index is no longer the old one.
    pub(crate) fn amend_packages(&mut self, amendment: &Amendment) -> Result<()> {
        let Amendment { name, module, old_index, new_index } = *amendment;
        let (path, link) = (module_path(name), link_path(name));
        if !self.privileged(|volume| volume.holds_index(old_index))? {
            return Err(Errno::EAGAIN);
        }
        let link = self.entry(link.as_bytes());
        let size = |bytes: &[u8]| Content::default().growth(0, bytes.len());
        if let Some(module) = module {
            self.check_quota(size(module) + size(new_index) + path.len() as u64, DIRECTORIES.len() as u64 + 3)?;
            // The link is in the user's directory, and so is made with the user's rights.
            self.create(&link?, NewEntry::Symlink(path.as_bytes()))?;
        } else if let Ok(link) = link
            && link.node.as_ref().is_some_and(|node| self.read_link(node).is_ok_and(|target| target == path.as_bytes()))
        {
            self.unlink(&link)?;
        }
        self.privileged(|volume| {
            for directory in DIRECTORIES {
                let located = volume.entry(directory)?;
                located.node.is_none().then(|| volume.create(&located, NewEntry::Directory(0o755))).transpose()?;
            }
            volume.replace(path.as_bytes(), module, 0o755)?;
            volume.replace(INDEX.as_bytes(), Some(new_index), 0o644)
        })
    }

    fn privileged<T>(&mut self, body: impl FnOnce(&mut Volume) -> T) -> T {
        let was_privileged = std::mem::replace(&mut self.is_privileged, true);
        let result = body(self);
        self.is_privileged = was_privileged;
        result
    }

    fn entry(&mut self, path: &[u8]) -> Result<Located> {
        self.locate_entry(&Node::Memory(ROOT), path)
    }

    /// `EROFS` if a mount or a link of the embedder's stands where packages go.
    fn holds_index(&mut self, expected: &[u8]) -> Result<bool> {
        for directory in DIRECTORIES {
            let Some(node) = self.entry(directory).ok().and_then(|located| located.node) else { break };
            if self.mount_of(&node)?.is_some() || !self.metadata(&node)?.is_directory() {
                return Err(Errno::EROFS);
            }
        }
        let Ok(Located { node: Some(Node::Memory(id)), .. }) = self.entry(INDEX.as_bytes()) else {
            return Ok(expected.is_empty());
        };
        let mut found = vec![0; expected.len() + 1];
        let length = self.read_inode(id, &mut found, 0)?;
        Ok(found[..length] == *expected)
    }

    fn replace(&mut self, path: &[u8], bytes: Option<&[u8]>, mode: u32) -> Result<()> {
        let located = self.entry(path)?;
        located.node.is_some().then(|| self.unlink(&located)).transpose()?;
        let Some(bytes) = bytes else { return Ok(()) };
        let located = self.entry(path)?;
        let id = self.create_in_memory(&located, NewEntry::File(mode))?;
        self.change_content(id, |content| content.write(bytes, 0))
    }
}
