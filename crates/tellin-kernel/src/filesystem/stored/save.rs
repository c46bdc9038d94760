//! Writing the files. Contents stream from their chunks, so nothing is copied whole.

use std::collections::HashMap;
use std::io::Write;

use super::{Attributes, Below, Record, StoredMount};
use crate::filesystem::resolve::join;
use crate::filesystem::{Body, Filesystem, InodeId, Name, Node, ROOT, Volume, system};
use crate::stored::{Checked, Writer};
use crate::{MountMode, Result};

fn bytes(bytes: &[u8]) -> super::Bytes<'_> {
    serde_bytes::Bytes::new(bytes)
}

impl Volume {
    pub(crate) fn save<W: Write>(&self, writer: &mut Writer<W>) -> Checked {
        let files = &self.files;
        let mut mounts = Vec::new();
        for mount in files.mounts.iter().skip(system::BUILT_IN) {
            let place = self.directory_path(&Node::Memory(mount.root()))?;
            let has_changes = mount.mode == MountMode::Overlay && files.has_changes(mount.root())?;
            mounts.push(StoredMount { guest: mount.guest.to_vec(), place, has_changes });
        }
        writer.put(&Record::Summary { bytes: files.usage.bytes, files: files.usage.files, mounts })?;
        let (base, _) = Filesystem::base(files.mounts[system::PROGRAMS as usize].provider.clone());
        files.save_tree(None, ROOT, Some(&base), writer)?;
        for mount in files.mounts.iter().filter(|mount| mount.mode == MountMode::Overlay) {
            files.save_tree(Some(&mount.guest), mount.root(), None, writer)?;
            let mut seen = Vec::from_iter(mount.seen.iter());
            seen.sort_unstable_by(|left, right| left.0.cmp(&right.0));
            for (path, fingerprint) in seen {
                writer.put(&Record::Seen { path: bytes(&path), fingerprint })?;
            }
        }
        Ok(())
    }
}

type Entries<'a> = std::vec::IntoIter<(&'a Name, Option<InodeId>)>;

impl Filesystem {
    /// Whether an overlay holds more than directories that show their own part of the provider.
    fn has_changes(&self, root: InodeId) -> Result<bool> {
        let mut pending = vec![root];
        while let Some(id) = pending.pop() {
            let directory = self.directory(id)?;
            let Some(lower) = &directory.lower else { return Ok(true) };
            if self.inode(id)?.metadata.mode != lower.metadata.mode {
                return Ok(true);
            }
            for (name, entry) in &directory.entries {
                let Some((id, _)) = *entry else { return Ok(true) };
                let below = self.directory(id).ok().and_then(|child| child.lower.as_ref());
                match below {
                    Some(below) if below.path.is_empty() => {}
                    Some(below) if *below.path == *join(&lower.path, name) => pending.push(id),
                    _ => return Ok(true),
                }
            }
        }
        Ok(false)
    }

    /// A directory's entries, and as removed those that it had in `base`. Other mounts are left out.
    fn stored_entries<'a>(&'a self, id: InodeId, base: Option<&'a Filesystem>) -> Result<Entries<'a>> {
        let own = &self.directory(id)?.entries;
        let born = base.map(|base| base.directory(id)).transpose()?.into_iter().flat_map(|born| born.entries.keys());
        let mut entries: Vec<_> = own.iter().map(|(name, entry)| (name, entry.map(|(id, _)| id))).collect();
        entries.extend(born.filter(|name| !own.contains_key(*name)).map(|name| (name, None)));
        entries.retain(|(_, id)| id.is_none_or(|id| !self.is_mount_root(id)));
        entries.sort_by_key(|(name, _)| *name);
        Ok(entries.into_iter())
    }

    fn save_tree<W: Write>(
        &self,
        mount: Option<&[u8]>,
        root: InodeId,
        base: Option<&Filesystem>,
        writer: &mut Writer<W>,
    ) -> Checked {
        writer
            .put(&Record::Tree { mount: mount.map(bytes), attributes: Attributes::of(&self.inode(root)?.metadata) })?;
        let (mut numbers, mut count) = (HashMap::new(), 0);
        let mut open = vec![(root, base, self.stored_entries(root, base)?)];
        while let Some((parent, base, entries)) = open.last_mut() {
            let Some((entry_name, id)) = entries.next() else {
                open.pop();
                writer.put(&Record::Up)?;
                continue;
            };
            let name = bytes(entry_name);
            let Some(id) = id else {
                writer.put(&Record::Removed { name })?;
                continue;
            };
            if let Some(&number) = numbers.get(&id) {
                writer.put(&Record::Link { name, number })?;
                continue;
            }
            let inode = self.inode(id)?;
            let attributes = Attributes::of(&inode.metadata);
            match &inode.body {
                Body::Directory(directory) => {
                    // A new sandbox's inodes have the same keys in every sandbox.
                    let base = base.filter(|base| {
                        base.directory(id).is_ok_and(|born| born.parent == *parent && born.name == *entry_name)
                    });
                    let below = match &directory.lower {
                        Some(lower) => Below::Provided(bytes(&lower.path)),
                        None => base.map_or(Below::Nothing, |_| Below::Base),
                    };
                    writer.put(&Record::Directory { name, attributes, below })?;
                    open.push((id, base, self.stored_entries(id, base)?));
                    continue;
                }
                Body::File(content) => {
                    writer.put(&Record::File { name, attributes, size: content.size() })?;
                    for (offset, data) in content.extents() {
                        writer.put(&Record::Data { offset, bytes: bytes(data) })?;
                    }
                }
                Body::LowerFile(lower) => {
                    writer.put(&Record::ProvidedFile { name, attributes, path: bytes(&lower.path) })?;
                }
                Body::Symlink(target) => writer.put(&Record::Symlink { name, attributes, target: bytes(target) })?,
                Body::Fifo => writer.put(&Record::Fifo { name, attributes })?,
            }
            if attributes.links > 1 {
                numbers.insert(id, count);
            }
            count += 1;
        }
        Ok(())
    }
}
