//! Changes to names and metadata. Each checks as Linux does, then acts in memory or through the provider.

use std::collections::BTreeSet;

use super::content::Content;
use super::resolve::{join, split};
use super::{Body, Filesystem, Inode, InodeId, Located, Lower, Node, PATH_LIMIT, ROOT, Volume};
use crate::{Access, Capability, Errno, FileKind, Metadata, Result, Timestamp, USER_ID, fuel};

const STICKY: u32 = 0o1000;
const SET_GROUP_ID: u32 = 0o2000;

/// A kind of entry to make, with its mode or target.
#[derive(Clone, Copy)]
pub(crate) enum NewEntry<'a> {
    File(u32),
    Directory(u32),
    Fifo(u32),
    Symlink(&'a [u8]),
}

#[derive(Clone, Copy)]
pub(crate) enum Attribute {
    Mode(u32),
    Owner(Option<u32>, Option<u32>),
    Times(Option<Timestamp>, Option<Timestamp>),
}

/// A provider's mount and path, for a change that goes straight through.
pub(super) type Through = Option<(u32, smallvec::SmallVec<[u8; 128]>)>;

impl Volume {
    /// Checks that the entry's directory may be changed, and says where the change goes.
    pub(super) fn prepare_entry(&self, located: &Located) -> Result<Through> {
        self.check_entry(located)?;
        let through = self.try_write_through(&located.parent, &located.name)?;
        let parent = self.metadata(&located.parent)?;
        if parent.links == 0 {
            return Err(Errno::ENOENT);
        }
        self.require(&parent, Access::WRITE | Access::EXECUTE)?;
        Ok(through.map(|lower| (lower.mount, join(&lower.path, &located.name))))
    }

    /// Like `prepare_entry`, for an entry that is to be removed or replaced.
    fn prepare_removal(&self, located: &Located, node: &Node) -> Result<Through> {
        let through = self.prepare_entry(located)?;
        let parent = self.metadata(&located.parent)?;
        if parent.mode & STICKY != 0 && !self.owns(&parent) && !self.owns(&self.metadata(node)?) {
            return Err(Errno::EPERM);
        }
        if self.is_mount_point(node) { Err(Errno::EBUSY) } else { Ok(through) }
    }

    fn owns(&self, metadata: &Metadata) -> bool {
        self.is_privileged || metadata.uid == USER_ID
    }

    fn touch_directory(&mut self, id: InodeId, now: Timestamp, new_subdirectories: i64) -> Result<()> {
        let metadata = &mut self.files.inode_mut(id)?.metadata;
        (metadata.modified, metadata.changed) = (now, now);
        metadata.links = metadata.links.saturating_add_signed(new_subdirectories).max(1);
        Ok(())
    }

    pub(crate) fn create(&mut self, located: &Located, entry: NewEntry) -> Result<()> {
        match entry {
            NewEntry::Symlink([]) => return Err(Errno::ENOENT),
            NewEntry::Symlink(target) if target.len() > PATH_LIMIT => return Err(Errno::ENAMETOOLONG),
            _ if located.node.is_some() => return Err(Errno::EEXIST),
            NewEntry::Directory(_) => {}
            _ if located.ends_in_slash => return Err(Errno::ENOENT),
            _ => {}
        }
        let Some((mount, path)) = self.prepare_entry(located)? else {
            return self.create_in_memory(located, entry).map(drop);
        };
        self.check_quota(0, 1)?;
        match entry {
            NewEntry::Directory(mode) => self.provider(mount).mkdir(&path, mode)?,
            NewEntry::Symlink(target) => self.provider(mount).symlink(target, &path)?,
            NewEntry::File(_) | NewEntry::Fifo(_) => return Err(Errno::EPERM),
        }
        self.written_through.files += 1;
        self.log(located, false);
        Ok(())
    }

    pub(super) fn create_in_memory(&mut self, located: &Located, entry: NewEntry) -> Result<InodeId> {
        let parent = self.copy_up(&located.parent)?;
        let above = self.files.inode(parent)?.metadata;
        let (kind, mode, size, body) = match entry {
            NewEntry::File(mode) => (FileKind::File, mode, 0, Body::File(Content::default())),
            NewEntry::Fifo(mode) => (FileKind::Fifo, mode, 0, Body::Fifo),
            NewEntry::Symlink(target) => (FileKind::Symlink, 0o777, target.len() as u64, Body::Symlink(target.into())),
            NewEntry::Directory(mode) => {
                let body = Body::directory(parent, &located.name, None);
                (FileKind::Directory, mode | above.mode & SET_GROUP_ID, 4096, body)
            }
        };
        let (now, stored) = (self.broker.now(), body.stored());
        let mut metadata = Metadata::new(kind, mode, size, now);
        // What the embedder puts where scripts may not write is as safe from them as the rest there.
        if above.uid == 0 && above.mode & 0o002 == 0 {
            (metadata.uid, metadata.gid) = (0, 0);
        }
        self.check_quota(stored, 1)?;
        let id = self.files.attach(parent, &located.name, metadata, body)?;
        self.files.usage.files += 1;
        self.files.usage.bytes += stored;
        self.touch_directory(parent, now, i64::from(kind == FileKind::Directory))?;
        self.log(located, false);
        self.trail_creation(located, id, entry);
        Ok(id)
    }

    pub(crate) fn link(&mut self, existing: &Located, located: &Located) -> Result<()> {
        let node = existing.node.as_ref().ok_or(Errno::ENOENT)?;
        if located.node.is_some() {
            return Err(Errno::EEXIST);
        } else if located.ends_in_slash {
            return Err(Errno::ENOENT);
        }
        let through = self.prepare_entry(located)?;
        // Another name for a file is a way to change it.
        self.check_file(Capability::Write, node, Some(existing))?;
        if self.mount_of(node)? != self.mount_of(&located.parent)? {
            return Err(Errno::EXDEV);
        }
        let metadata = self.metadata(node)?;
        if metadata.is_directory() || !self.owns(&metadata) {
            return Err(Errno::EPERM);
        }
        self.check_quota(0, 1)?;
        if let Some((mount, path)) = through {
            self.provider(mount).link(&self.lower_of(node).ok_or(Errno::EXDEV)?.path, &path)?;
            self.written_through.files += 1;
        } else {
            let (id, parent, now) = (self.copy_up(node)?, self.copy_up(&located.parent)?, self.broker.now());
            self.files.directory_mut(parent)?.entries.insert_mut(located.name.clone(), Some((id, metadata.kind)));
            let metadata = &mut self.files.inode_mut(id)?.metadata;
            (metadata.links, metadata.changed) = (metadata.links + 1, now);
            self.files.usage.files += 1;
            self.touch_directory(parent, now, 0)?;
            self.trail_link(id, located);
        }
        self.log(located, false);
        Ok(())
    }

    pub(crate) fn unlink(&mut self, located: &Located) -> Result<()> {
        let node = located.node.as_ref().ok_or(Errno::ENOENT)?;
        if self.kind(node)? == FileKind::Directory {
            return Err(Errno::EISDIR);
        } else if located.ends_in_slash {
            return Err(Errno::ENOTDIR);
        }
        match self.prepare_removal(located, node)? {
            Some((mount, path)) => {
                self.provider(mount).unlink(&path)?;
                self.credit_removal(node);
            }
            None => {
                self.remove_in_memory(located, node)?;
                self.trail_removal(located, false);
            }
        }
        self.log_removal(located);
        Ok(())
    }

    pub(crate) fn rmdir(&mut self, located: &Located) -> Result<()> {
        let node = located.node.as_ref().ok_or(Errno::ENOENT)?;
        match &*located.name {
            b"" => return Err(Errno::EBUSY),
            b"." => return Err(Errno::EINVAL),
            b".." => return Err(Errno::ENOTEMPTY),
            _ => {}
        }
        let through = self.prepare_removal(located, node)?;
        if self.kind(node)? != FileKind::Directory {
            return Err(Errno::ENOTDIR);
        }
        if let Some((mount, path)) = through {
            self.provider(mount).rmdir(&path)?;
            self.credit_removal(node);
        } else {
            self.require_empty(node)?;
            self.remove_in_memory(located, node)?;
            self.trail_removal(located, true);
        }
        self.known_directories.clear();
        self.log_removal(located);
        Ok(())
    }

    fn require_empty(&self, node: &Node) -> Result<()> {
        let is_empty = match node {
            Node::Memory(id) if self.lower_of(node).is_none() => self.files.directory(*id)?.entries.is_empty(),
            _ => self.list(node)?.is_empty(),
        };
        if is_empty { Ok(()) } else { Err(Errno::ENOTEMPTY) }
    }

    /// Takes a provider's removed entry off what this call has added to `rw` mounts.
    fn credit_removal(&mut self, node: &Node) {
        let written = &mut self.written_through;
        written.files = written.files.saturating_sub(1);
        if let Node::Lower(lower) = node
            && lower.metadata.is_file()
            && lower.metadata.links == 1
        {
            written.bytes = written.bytes.saturating_sub(lower.metadata.size);
        }
    }

    fn remove_in_memory(&mut self, located: &Located, node: &Node) -> Result<()> {
        let is_directory = self.kind(node)? == FileKind::Directory;
        // A directory is copied up first, so that a process that stands in it finds it gone.
        let node = if is_directory { Node::Memory(self.copy_up(node)?) } else { self.current(node) };
        let (parent, now) = (self.copy_up(&located.parent)?, self.broker.now());
        if let Node::Lower(lower) = &node {
            self.see(lower);
        }
        self.detach(parent, &located.name)?;
        self.touch_directory(parent, now, -i64::from(is_directory))?;
        if let Node::Memory(id) = node {
            self.files.usage.files = self.files.usage.files.saturating_sub(1);
            let metadata = &mut self.files.inode_mut(id)?.metadata;
            metadata.links = if is_directory { 0 } else { metadata.links - 1 };
            metadata.changed = now;
            if is_directory {
                let directory = self.files.directory_mut(id)?;
                (directory.entries, directory.lower) = (rpds::RedBlackTreeMap::new_sync(), None);
                self.files.removed.push(id);
                if let Some((known, path)) = self.last_path.get_mut().as_mut().filter(|last| last.0 == id) {
                    *known = parent;
                    path.truncate(split(path).0.len());
                }
            } else {
                self.collect(id);
            }
        }
        Ok(())
    }

    /// Takes a name out of a directory, leaving a whiteout if a provider's entry would show through.
    fn detach(&mut self, parent: InodeId, name: &[u8]) -> Result<()> {
        let lower = self.files.directory(parent)?.lower.as_ref();
        let hides = lower.is_some_and(|lower| self.query(lower.mount, &join(&lower.path, name)) != Err(Errno::ENOENT));
        let entries = &mut self.files.directory_mut(parent)?.entries;
        if hides {
            entries.insert_mut(name.into(), None);
        } else {
            entries.remove_mut(name);
        }
        Ok(())
    }

    /// Frees the removed directories, but for those that these working directories are in or lead up through.
    pub(crate) fn collect_directories(&mut self, working: impl Iterator<Item = Node>) {
        if self.files.removed.is_empty() {
            return;
        }
        let mut kept = BTreeSet::new();
        for node in working {
            let Node::Memory(mut id) = self.current(&node) else { continue };
            while let Ok(Inode { metadata: Metadata { links: 0, .. }, body: Body::Directory(directory), .. }) =
                self.files.inode(id)
                && kept.insert(id)
            {
                id = directory.parent;
            }
        }
        fuel::burn(self.files.removed.len() * 4);
        let Filesystem { removed, inodes, .. } = &mut self.files;
        removed.retain(|id| kept.contains(id) || !inodes.remove_mut(id));
    }

    /// Frees an inode that has no name and is not open.
    pub(super) fn collect(&mut self, id: InodeId) {
        if let Ok(inode) = self.files.inode(id)
            && inode.metadata.links == 0
            && !self.open_counts.contains_key(&id)
        {
            self.files.usage.bytes = self.files.usage.bytes.saturating_sub(inode.body.stored());
            self.files.inodes.remove_mut(&id);
        }
    }

    pub(crate) fn rename(&mut self, from: &Located, to: &Located) -> Result<()> {
        if self.mount_of(&from.parent)? != self.mount_of(&to.parent)? {
            return Err(Errno::EXDEV);
        } else if from.is_indirect() || to.is_indirect() {
            return Err(Errno::EBUSY);
        }
        let node = from.node.as_ref().ok_or(Errno::ENOENT)?;
        let metadata = self.metadata(node)?;
        if !metadata.is_directory() && (from.ends_in_slash || to.ends_in_slash) {
            return Err(Errno::ENOTDIR);
        }
        let (old_path, new_path) = (self.path_of(from)?, self.path_of(to)?);
        let is_inside =
            |inner: &[u8], outer: &[u8]| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with(b"/"));
        if is_inside(&new_path, &old_path) {
            return Err(Errno::EINVAL);
        } else if is_inside(&old_path, &new_path) {
            return Err(Errno::ENOTEMPTY);
        }
        let replaced = to.node.as_ref().map(|replaced| self.metadata(replaced)).transpose()?;
        if old_path == new_path || replaced.is_some_and(|other| other.inode != 0 && other.is_same_file(&metadata)) {
            return Ok(());
        }
        let source = self.prepare_removal(from, node)?;
        let target = to.node.as_ref().map_or_else(|| self.prepare_entry(to), |node| self.prepare_removal(to, node))?;
        match replaced.map(|replaced| (metadata.is_directory(), replaced.is_directory())) {
            Some((true, false)) => return Err(Errno::ENOTDIR),
            Some((false, true)) => return Err(Errno::EISDIR),
            _ => {}
        }
        if metadata.is_directory() {
            self.check_move(node, &old_path, &new_path)?;
        }
        match (source, target) {
            (Some((mount, source)), Some((_, target))) => {
                self.provider(mount).rename(&source, &target)?;
                to.node.iter().for_each(|replaced| self.credit_removal(replaced));
                self.known_directories.clear();
            }
            (None, None) => {
                self.rename_in_memory(from, node, to, &metadata)?;
                self.trail_rename(&old_path, to);
            }
            _ => return Err(Errno::EXDEV),
        }
        self.changes.record_removal(old_path);
        self.changes.record(new_path, replaced.is_some());
        Ok(())
    }

    fn rename_in_memory(&mut self, from: &Located, node: &Node, to: &Located, metadata: &Metadata) -> Result<()> {
        let is_directory = metadata.is_directory();
        if let Some(replaced) = to.node.as_ref().filter(|_| is_directory) {
            self.require_empty(replaced)?;
        }
        let (id, old_parent, new_parent) =
            (self.copy_up(node)?, self.copy_up(&from.parent)?, self.copy_up(&to.parent)?);
        if is_directory && old_parent != new_parent {
            self.require(metadata, Access::WRITE)?;
        }
        if let Some(replaced) = &to.node {
            self.remove_in_memory(to, replaced)?;
        }
        let now = self.broker.now();
        self.detach(old_parent, &from.name)?;
        self.files.directory_mut(new_parent)?.entries.insert_mut(to.name.clone(), Some((id, metadata.kind)));
        self.touch_directory(new_parent, now, i64::from(is_directory))?;
        self.touch_directory(old_parent, now, -i64::from(is_directory))?;
        let inode = self.files.inode_mut(id)?;
        inode.metadata.changed = now;
        if let Body::Directory(directory) = &mut inode.body {
            (directory.parent, directory.name) = (new_parent, to.name.clone());
            self.last_path.take();
            self.see_moved(id);
        }
        Ok(())
    }

    pub(crate) fn set_attribute(&mut self, located: &Located, attribute: Attribute) -> Result<()> {
        let node = located.node.as_ref().ok_or(Errno::ENOENT)?;
        self.check_file(Capability::Write, node, Some(located))?;
        let (through, before) = (self.try_write_through(node, b"")?, self.metadata(node)?);
        let is_permitted = match attribute {
            Attribute::Mode(_) => self.owns(&before) && !matches!(node, Node::Memory(ROOT)),
            Attribute::Times(..) => self.owns(&before) || self.require(&before, Access::WRITE).is_ok(),
            Attribute::Owner(uid, gid) => {
                let keeps = |id: Option<u32>, old| id.is_none_or(|id| id == old);
                self.owns(&before) && keeps(uid, before.uid) && keeps(gid, before.gid)
            }
        };
        if !is_permitted {
            return Err(if matches!(attribute, Attribute::Times(..)) { Errno::EACCES } else { Errno::EPERM });
        }
        match (&through, attribute) {
            (_, Attribute::Owner(..)) if through.is_some() || before.mode == before.mode_after_change() => {
                return Ok(());
            }
            (Some(lower), Attribute::Mode(mode)) => self.provider(lower.mount).chmod(&lower.path, mode)?,
            (Some(lower), Attribute::Times(accessed, modified)) => {
                self.provider(lower.mount).set_times(&lower.path, accessed, modified)?;
            }
            _ => {}
        }
        if through.is_none() || matches!(node, Node::Memory(_)) {
            let (id, now) = (self.copy_up(node)?, self.broker.now());
            // A mount's root is in memory without ever being copied up.
            if let Some(lower) = self.lower_of(node).filter(|lower| lower.path.is_empty()).cloned() {
                self.see(&Lower { metadata: before, path: Box::default(), ..*lower });
            }
            self.trail_touch(id);
            let metadata = &mut self.files.inode_mut(id)?.metadata;
            metadata.changed = now;
            match attribute {
                Attribute::Mode(mode) => metadata.mode = mode,
                Attribute::Times(accessed, modified) => {
                    metadata.accessed = accessed.unwrap_or(metadata.accessed);
                    metadata.modified = modified.unwrap_or(metadata.modified);
                }
                Attribute::Owner(..) => metadata.mode = metadata.mode_after_change(),
            }
        } else if before.is_directory() {
            self.known_directories.clear();
        }
        self.log(located, true);
        Ok(())
    }
}
