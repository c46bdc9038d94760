//! Mounting, and copying a provider's entries up into memory.

use std::sync::Arc;

use super::content::Content;
use super::fingerprint::Digester;
use super::resolve::{join, split};
use super::seen::Seen;
use super::{Body, Filesystem, InodeId, Lower, Mount, MountId, Node, ROOT, Volume, system};
use crate::{Errno, FileKind, Metadata, MountMode, MountPoint, Mounted, Provider, Result};

impl Filesystem {
    /// Makes a provider's root, which has this metadata, the entry `name` of `parent`.
    pub(super) fn graft(
        &mut self,
        (parent, name): (InodeId, &[u8]),
        Mounted { guest, provider, mode }: Mounted,
        metadata: Metadata,
    ) -> Result<()> {
        let lower = Arc::new(Lower { mount: self.mounts.len() as u32, path: Box::default(), metadata });
        let id = self.attach(parent, name, metadata, Body::directory(parent, name, Some(lower)))?;
        let copied = rpds::RedBlackTreeMap::new_sync().insert(Arc::default(), id);
        self.mounts.push(Mount { guest, provider, mode, copied, seen: Seen::new() });
        Ok(())
    }
}

impl Volume {
    pub(crate) fn mount(&mut self, path: &[u8], provider: Arc<dyn Provider>, mode: MountMode) -> Result<()> {
        if !self.is_privileged {
            return Err(Errno::EPERM);
        }
        let mut metadata = self.gate(&*provider, path).metadata(b"")?;
        if !metadata.is_directory() {
            return Err(Errno::ENOTDIR);
        }
        let root = Node::Memory(ROOT);
        for end in (1..path.len()).filter(|end| path[*end] == b'/') {
            let located = self.locate(&root, &path[..end], true)?;
            if located.node.is_none() {
                let parent = self.copy_up(&located.parent)?;
                let metadata = Metadata::new(FileKind::Directory, 0o755, 4096, self.broker.now());
                self.files.attach(parent, &located.name, metadata, Body::directory(parent, &located.name, None))?;
            }
        }
        let located = self.locate(&root, path, true)?;
        if located.is_indirect() {
            return Err(Errno::EINVAL);
        }
        if let Some(node) = &located.node {
            self.require_search(node)?;
            if self.is_mount_point(node) {
                return Err(Errno::EBUSY);
            }
        }
        let parent = self.copy_up(&located.parent)?;
        let mount = self.files.mounts.len() as u32;
        metadata.inode = metadata.inode.max(1);
        let guest = self.path_of(&located)?.into();
        self.files.graft((parent, &located.name), Mounted { guest, provider, mode }, metadata)?;
        let (id, device) = (self.files.last_inode, self.on_device(mount, metadata).device);
        self.files.inode_mut(id)?.metadata.device = device;
        Ok(())
    }

    pub(crate) fn mount_points(&self) -> Vec<MountPoint> {
        let describe = |mount: u32| {
            let path = self.directory_path(&Node::Memory(self.copy_of(mount, b"")?)).ok()?;
            Some(MountPoint { path, mode: (!system::is_built_in(mount)).then(|| self.mode_of(mount)) })
        };
        let root = MountPoint { path: b"/".to_vec(), mode: None };
        [root].into_iter().chain((0..self.files.mounts.len() as u32).filter_map(describe)).collect()
    }

    pub(super) fn copy_of(&self, mount: u32, path: &[u8]) -> Option<InodeId> {
        self.files.mounts[mount as usize].copied.get(path).copied()
    }

    /// The provider's entry that a node is, or lies over.
    pub(super) fn lower_of<'a>(&'a self, node: &'a Node) -> Option<&'a Arc<Lower>> {
        match node {
            Node::Lower(lower) => Some(lower),
            Node::Memory(id) => self.files.directory(*id).ok()?.lower.as_ref(),
        }
    }

    pub(super) fn mount_of(&self, node: &Node) -> Result<MountId> {
        match node {
            Node::Lower(lower) => Ok(Some(lower.mount)),
            Node::Memory(id) => Ok(self.files.inode(*id)?.mount),
        }
    }

    /// Whether this is a mount's root, or a directory that is in memory only to lead to one.
    pub(super) fn is_mount_point(&self, node: &Node) -> bool {
        let is_pinned = |lower: &Arc<Lower>| lower.path.is_empty() || self.mode_of(lower.mount) != MountMode::Overlay;
        matches!(node, Node::Memory(_)) && self.lower_of(node).is_some_and(is_pinned)
    }

    /// Where a change to this node goes: to a provider's entry, or for `None` to memory.
    pub(crate) fn write_through(&self, node: &Node) -> Result<Option<Arc<Lower>>> {
        let Some(lower) = self.lower_of(node) else { return Ok(None) };
        match self.mode_of(lower.mount) {
            MountMode::Overlay => Ok(None),
            MountMode::ReadOnly => Err(Errno::EROFS),
            MountMode::ReadWrite => Ok(Some(lower.clone())),
        }
    }

    /// Gives the node an inode in memory, with the directories above it. A file's bytes stay where they are.
    pub(super) fn copy_up(&mut self, node: &Node) -> Result<InodeId> {
        let lower = match self.current(node) {
            Node::Memory(id) => return Ok(id),
            Node::Lower(lower) => lower,
        };
        let mut path = &*lower.path;
        let mut missing = Vec::new();
        let mut id = loop {
            if let Some(id) = self.copy_of(lower.mount, path) {
                break id;
            }
            missing.push(split(path).1);
            path = split(path).0;
        };
        let mut path = join(path, b"");
        for name in missing.into_iter().rev() {
            path = join(&path, name);
            id = self.copy_entry(id, lower.mount, &path)?;
        }
        Ok(id)
    }

    pub(super) fn copy_entry(&mut self, parent: InodeId, mount: u32, path: &[u8]) -> Result<InodeId> {
        let name = split(path).1;
        if self.files.directory(parent)?.entries.contains_key(name) {
            return Err(Errno::ENOENT);
        }
        let mut metadata = self.query(mount, path)?;
        let lower = Arc::new(Lower { mount, path: path.into(), metadata });
        self.see(&lower);
        let body = match metadata.kind {
            FileKind::Directory => Body::directory(parent, name, Some(lower)),
            FileKind::File => Body::LowerFile(lower),
            FileKind::Symlink => Body::Symlink(self.provider(mount).read_link(path)?.into()),
            _ => return Err(Errno::EPERM),
        };
        if !metadata.is_directory() {
            // The copy is no longer the file that the provider's other names lead to.
            if metadata.links > 1 {
                metadata.inode = 0;
            }
            metadata.links = 1;
        }
        self.check_quota(body.stored(), 1)?;
        self.files.usage.files += 1;
        self.files.usage.bytes += body.stored();
        let id = self.files.attach(parent, name, metadata, body)?;
        self.files.mounts[mount as usize].copied.insert_mut(path.into(), id);
        self.trail_copy(id, mount, path);
        Ok(id)
    }

    /// Brings a file's bytes into memory, unless they are about to be thrown away.
    pub(super) fn copy_content(&mut self, id: InodeId, keep: bool) -> Result<()> {
        let Body::LowerFile(lower) = &self.files.inode(id)?.body else { return Ok(()) };
        let (lower, mut content) = (lower.clone(), Content::default());
        if keep {
            self.check_quota(self.metadata(&Node::Memory(id))?.size, 0)?;
            let mut digester = Digester::default();
            let metadata = self.stream_lower((lower.mount, &lower.path), &mut |bytes| {
                self.check_quota(content.size() + bytes.len() as u64, 0)?;
                digester.add(bytes);
                content.write(bytes, content.size());
                Ok(())
            })?;
            self.see_copied(&lower, &metadata, digester.finish());
        } else {
            self.see_overwritten(&lower);
        }
        self.files.usage.bytes += content.stored();
        self.files.inode_mut(id)?.body = Body::File(content);
        Ok(())
    }
}
