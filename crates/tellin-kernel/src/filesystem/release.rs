//! Taking changes out of an overlay, because they were applied or discarded, so that the host shows through again.

use std::sync::Arc;

use super::resolve::{join, split};
use super::{Body, InodeId, Lower, Node, Pending, STAGING_NAME, Selection, Volume, ancestors};
use crate::{Errno, FileKind, Result};

/// Why changes leave an overlay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Release {
    Applied,
    Discarded,
}

impl Volume {
    /// Does all of `change` or none of it.
    fn all_or_nothing<T>(&mut self, change: impl FnOnce(&mut Volume) -> Result<T>) -> Result<T> {
        self.record_sightings();
        let before = self.files.clone();
        let result = change(self);
        if result.is_err() {
            self.files = before;
        }
        self.known_directories.clear();
        self.last_path.take();
        result
    }

    /// Brings into memory whatever was moved and still lies where `chosen` is about to be written, so that the
    /// sandbox's files do not depend on how far that gets. Tells whether there was any.
    pub(crate) fn secure_moved(&mut self, mount: u32, chosen: &Selection) -> Result<bool> {
        self.all_or_nothing(|volume| volume.cut_loose(mount, chosen, Release::Applied))
    }

    fn cut_loose(&mut self, mount: u32, chosen: &Selection, release: Release) -> Result<bool> {
        let mut stack = vec![(self.copy_of(mount, b"").ok_or(Errno::ENOENT)?, Vec::new())];
        let mut has_changed = false;
        while let Some((id, path)) = stack.pop() {
            self.check_time()?;
            let inode = self.files.inode(id)?;
            if inode.mount != Some(mount) || release == Release::Discarded && chosen.covers(&path) {
                continue;
            }
            let is_affected = |lower: &Lower| chosen.covers(&lower.path) || chosen.lies_below(&lower.path);
            match &inode.body {
                Body::LowerFile(lower)
                    if release == Release::Applied
                        && *lower.path != *path
                        && is_affected(lower)
                        && self.host_version(mount, &lower.path)?.is_some_and(|source| source.metadata.is_file()) =>
                {
                    self.copy_content(id, true)?;
                    has_changed = true;
                }
                Body::Directory(directory) => {
                    if directory.lower.as_ref().is_some_and(|lower| *lower.path != *path && is_affected(lower)) {
                        self.lift(mount, id)?;
                        has_changed = true;
                    }
                    // Beyond this, paths are never applied, and would take quadratic room.
                    let keep = path.len().min(super::PATH_LIMIT + 1);
                    let entries = self.files.directory(id)?.entries.iter();
                    stack.extend(
                        entries.filter_map(|(name, entry)| Some(((*entry)?.0, join(&path[..keep], name).to_vec()))),
                    );
                }
                _ => {}
            }
        }
        Ok(has_changed)
    }

    /// Gives a directory entries of its own for all that it shows of the provider's, and lays it over nothing.
    fn lift(&mut self, mount: u32, id: InodeId) -> Result<()> {
        let Some(lower) = self.files.directory(id)?.lower.clone() else { return Ok(()) };
        for name in self.host_names(mount, &lower.path)? {
            if name != STAGING_NAME && !self.files.directory(id)?.entries.contains_key(&*name) {
                self.copy_entry(id, mount, &join(&lower.path, &name))?;
            }
        }
        let directory = self.files.directory_mut(id)?;
        for (name, _) in directory.entries.clone().iter().filter(|entry| entry.1.is_none()) {
            directory.entries.remove_mut(name);
        }
        directory.lower = None;
        Ok(())
    }

    fn host_directory(&self, mount: u32, path: &[u8]) -> Result<Option<Arc<Lower>>> {
        let metadata = self.host_version(mount, path)?.map(|version| version.metadata);
        let metadata = metadata.filter(|metadata| metadata.is_directory());
        Ok(metadata.map(|metadata| Arc::new(Lower { mount, path: path.into(), metadata })))
    }

    /// Makes the directory at `path`, in `parent`, one that lies over the host's at the same path, if there is one,
    /// while it shows what it did. Gives `None` if there is nothing of the sandbox's below it.
    fn lay_in_place(&mut self, mount: u32, parent: InodeId, path: &[u8], release: Release) -> Result<Option<InodeId>> {
        let name = split(path).1;
        let entry = self.files.directory(parent)?.entries.get(name).copied();
        if let Some(Some((id, FileKind::Directory))) = entry {
            if self.files.inode(id)?.mount != Some(mount) {
                return Ok(None);
            } else if self.files.directory(id)?.lower.as_ref().is_some_and(|lower| *lower.path == *path) {
                return Ok(Some(id));
            }
        }
        let is_over_host = self.files.directory(parent)?.lower.is_some();
        let host = if is_over_host { self.host_directory(mount, path)? } else { None };
        let id = match (entry, &host) {
            (Some(Some((id, FileKind::Directory))), _) => id,
            (Some(Some(_)), Some(_)) if release == Release::Discarded => return Err(Errno::ENOTDIR),
            (Some(None), Some(host)) if release == Release::Discarded => {
                self.files.usage.files += 1;
                self.files.attach(parent, name, host.metadata, Body::directory(parent, name, None))?
            }
            _ => return Ok(None),
        };
        self.lift(mount, id)?;
        if host.is_some() {
            let is_known = self.fingerprint(mount, path).is_some() || matches!(entry, Some(None));
            for name in if is_known { self.host_names(mount, path)? } else { Vec::new() } {
                let entries = &mut self.files.directory_mut(id)?.entries;
                if !entries.contains_key(&*name) {
                    entries.insert_mut((*name).into(), None);
                }
            }
            self.files.directory_mut(id)?.lower = host;
        }
        Ok(Some(id))
    }

    /// Lets the host show through at the chosen paths. `ENOTDIR` means that one cannot be discarded by itself,
    /// because a directory above it has been replaced. The `written` paths get new fingerprints.
    pub(crate) fn release(
        &mut self,
        mount: u32,
        chosen: &Selection,
        release: Release,
        written: &[&Pending],
    ) -> Result<()> {
        self.all_or_nothing(|volume| {
            volume.cut_loose(mount, chosen, Release::Discarded)?;
            let root = volume.copy_of(mount, b"").ok_or(Errno::ENOENT)?;
            let mut clearing = Clearing { mount, mount_points: volume.mount_points_in(mount), ..Clearing::default() };
            for path in chosen.roots() {
                let mut parent = Some(root);
                for above in ancestors(path).skip(1) {
                    parent = parent.map(|id| volume.lay_in_place(mount, id, above, release)).transpose()?.flatten();
                }
                match parent {
                    Some(_) if path.is_empty() => clearing.kept.push((root, Vec::new())),
                    Some(parent) => clearing.take_out(volume, parent, path)?,
                    None => clearing.stale.add(path.to_vec()),
                }
                clearing.finish(volume)?;
            }
            // What was only read is still as it was first seen, unless the sandbox is to start afresh.
            let stale = if release == Release::Discarded { chosen } else { &clearing.stale };
            let seen = &mut volume.files.mounts[mount as usize].seen;
            for (path, _) in seen.clone().iter().filter(|(path, _)| stale.covers(path)) {
                seen.remove(&path);
            }
            for path in clearing.directories.iter().map(Vec::as_slice).chain(written.iter().map(|change| &*change.path))
            {
                seen.remove(path);
            }
            for path in written.iter().filter(|change| change.new.is_some()).map(|change| &*change.path) {
                if let Ok(metadata) = volume.query(mount, path) {
                    volume.see(&Lower { mount, path: path.into(), metadata });
                }
            }
            volume.index_directories(mount, root)
        })
    }

    /// Whether a working directory is in this mount, and so must be looked up again after a release.
    pub(crate) fn is_in_mount(&self, node: &Node, mount: u32) -> bool {
        self.mount_of(node) == Ok(Some(mount))
    }

    pub(crate) fn writer(&self, mount: u32) -> Option<Box<dyn super::Writer>> {
        self.provider(mount).provider.writer()
    }

    /// Makes the record of copies anew. No file is open, so only directories need to be in it.
    fn index_directories(&mut self, mount: u32, root: InodeId) -> Result<()> {
        let (mut copied, mut stack) = (rpds::RedBlackTreeMap::new_sync(), vec![root]);
        while let Some(id) = stack.pop() {
            let Ok(directory) = self.files.directory(id) else { continue };
            if self.files.inode(id)?.mount == Some(mount) {
                directory.lower.iter().for_each(|lower| copied.insert_mut(Arc::from(&*lower.path), id));
                stack.extend(directory.entries.values().flatten().map(|entry| entry.0));
            }
        }
        self.files.mounts[mount as usize].copied = copied;
        Ok(())
    }
}

/// The removal of the sandbox's entries below some paths.
#[derive(Default)]
struct Clearing {
    mount: u32,
    mount_points: Selection,
    /// Directories to empty but not remove, because they are the root or lead to another mount.
    kept: Vec<(InodeId, Vec<u8>)>,
    /// Inodes that have lost a name. A directory that lay over the host's at the same path has that path.
    dropped: Vec<(InodeId, Option<Vec<u8>>)>,
    /// Where the sandbox had something of its own, and so the fingerprints are out of date.
    stale: Selection,
    /// The directories that lay in place, which are out of date themselves, though what is in them need not be.
    directories: Vec<Vec<u8>>,
}

impl Clearing {
    fn take_out(&mut self, volume: &mut Volume, parent: InodeId, path: &[u8]) -> Result<()> {
        let name = split(path).1;
        let Some(&entry) = volume.files.directory(parent)?.entries.get(name) else { return Ok(()) };
        match entry {
            Some((id, _)) if volume.files.inode(id)?.mount != Some(self.mount) => {}
            Some((id, _)) if self.mount_points.lies_below(path) => self.kept.push((id, path.to_vec())),
            _ => {
                let had_directory = entry.is_some_and(|entry| entry.1 == FileKind::Directory);
                let has_directory = volume.host_directory(self.mount, path).is_ok_and(|host| host.is_some());
                let links = &mut volume.files.inode_mut(parent)?.metadata.links;
                *links = (*links + u64::from(has_directory)).saturating_sub(u64::from(had_directory)).max(1);
                volume.files.directory_mut(parent)?.entries.remove_mut(name);
                self.drop_entry(volume, entry.map(|entry| entry.0), Some(path.to_vec()));
            }
        }
        Ok(())
    }

    fn drop_entry(&mut self, volume: &Volume, id: Option<InodeId>, mut path: Option<Vec<u8>>) {
        let lower = id.and_then(|id| volume.files.directory(id).ok()?.lower.as_ref());
        if let Some(path) = path.take_if(|path| lower.is_none_or(|lower| *lower.path != **path)) {
            self.stale.add(path);
        }
        self.dropped.extend(id.map(|id| (id, path)));
    }

    fn finish(&mut self, volume: &mut Volume) -> Result<()> {
        while let Some((id, path)) = self.kept.pop() {
            let directory = volume.files.directory(id)?.clone();
            for name in directory.entries.keys() {
                self.take_out(volume, id, &join(&path, name))?;
            }
            let host = volume.host_directory(self.mount, &path)?;
            if let Some(host) = &host {
                let metadata = &mut volume.files.inode_mut(id)?.metadata;
                *metadata =
                    crate::Metadata { inode: metadata.inode, links: host.metadata.links.max(1), ..host.metadata };
            }
            if directory.lower.is_none_or(|lower| *lower.path != *path) {
                volume.files.directory_mut(id)?.lower = host;
                self.stale.add(path);
            } else {
                self.directories.push(path);
            }
        }
        while let Some((id, path)) = self.dropped.pop() {
            volume.files.usage.files = volume.files.usage.files.saturating_sub(1);
            let inode = volume.files.inode_mut(id)?;
            let Body::Directory(directory) = &inode.body else {
                inode.metadata.links = inode.metadata.links.saturating_sub(1);
                volume.collect(id);
                continue;
            };
            for (name, entry) in directory.entries.clone().iter() {
                self.drop_entry(
                    volume,
                    entry.map(|entry| entry.0),
                    path.as_ref().map(|path| join(path, name).to_vec()),
                );
            }
            self.directories.extend(path);
            volume.files.inodes.remove_mut(&id);
        }
        Ok(())
    }
}
