//! Reading the files into a new sandbox's, and mounting among them. No provider is ever written to.

use std::io::Read;
use std::sync::Arc;

use super::{Attributes, Below, Record, StoredMount};
use crate::filesystem::content::Content;
use crate::filesystem::resolve::split;
use crate::filesystem::{Body, InodeId, Lower, Mounted, NAME_LIMIT, Name, Node, PATH_LIMIT, ROOT, Volume, system};
use crate::memory::Charge;
use crate::stored::{Checked, Reader, Refusal};
use crate::{DiskUsage, FileKind, Metadata, MountMode, USER_ID};

/// What the stored files may come to beyond their summary: a new sandbox's own, and the ways to mounts, are free.
const UNCOUNTED: DiskUsage = DiskUsage { bytes: 64 << 10, files: 1024 };
/// The memory of a removed name or a fingerprint, which no other limit counts.
const NOTE_SIZE: usize = 128;

fn is_name(name: &[u8]) -> bool {
    !matches!(name, b"" | b"." | b"..") && name.len() <= NAME_LIMIT && !name.contains(&b'/') && !name.contains(&0)
}

fn bad_path(path: &[u8]) -> Refusal {
    Refusal::new(format!("it holds the path `{}', which climbs out or is not valid", path.escape_ascii()))
}

/// A path below a root, with no `..` in it.
fn check_path(path: &[u8]) -> Checked {
    let is_plain = path.len() <= PATH_LIMIT && path.split(|byte| *byte == b'/').all(is_name);
    if is_plain { Ok(()) } else { Err(bad_path(path)) }
}

impl Attributes {
    /// `metadata`, with these in place of its own.
    fn onto(self, metadata: Metadata) -> Checked<Metadata> {
        let Attributes { mode, uid, gid, links, accessed, modified, changed, created } = self;
        let is_time = |time: i128| i64::try_from(time / 1_000_000_000).is_ok();
        let is_known = |id: u32| id == 0 || id == USER_ID;
        if mode > 0o7777 || ![uid, gid].into_iter().all(is_known) {
            return Err(Refusal::malformed("a file has an impossible mode or owner"));
        } else if ![accessed, modified, changed, created].into_iter().all(is_time) {
            return Err(Refusal::malformed("a file has an impossible time"));
        }
        let links = if metadata.is_directory() { links.clamp(1, u32::MAX.into()) } else { 1 };
        Ok(Metadata { mode, uid, gid, links, accessed, modified, changed, created, ..metadata })
    }

    fn fresh(self, kind: FileKind, size: u64) -> Checked<Metadata> {
        self.onto(Metadata::new(kind, 0, size, 0))
    }
}

struct Loader<'a> {
    volume: &'a mut Volume,
    /// The mounts that are still to be made, the next first.
    unmounted: &'a [Mounted],
    stored_mounts: Vec<StoredMount>,
    /// What the rest of the files may still come to.
    room: DiskUsage,
    notes: Charge,
    /// The overlay of the present tree.
    mount: Option<u32>,
    /// The tree belongs to an overlay that has no changes and is not mounted now.
    is_skipping: bool,
    trees: Vec<InodeId>,
    /// The directories that lead to the next entry, each with its last name so far.
    open: Vec<(InodeId, Name)>,
    numbered: Vec<InodeId>,
    /// The file that data goes to, and where its data so far ends.
    filling: Option<(InodeId, u64)>,
}

impl Volume {
    /// The volume must be a new sandbox's, with no mounts of its own yet. After a refusal it is of no use.
    pub(crate) fn load<R: Read>(&mut self, reader: &mut Reader<R>, mounts: &[Mounted]) -> Checked {
        let Some(Record::Summary { bytes, files, mounts: stored_mounts }) = reader.record()? else {
            return Err(Refusal::malformed("the files have no summary"));
        };
        self.check_quota(bytes, files)?;
        for StoredMount { guest, place, has_changes } in &stored_mounts {
            [guest, place].into_iter().try_for_each(|path| check_path(path.strip_prefix(b"/").unwrap_or(b"/")))?;
            if *has_changes && !mounts.iter().any(|mount| *mount.guest == **guest && mount.mode == MountMode::Overlay) {
                let guest = String::from_utf8_lossy(guest);
                return Err(Refusal::new(format!("it holds changes to an overlay at {guest}: mount that again")));
            }
        }
        let room =
            DiskUsage { bytes: bytes.saturating_add(UNCOUNTED.bytes), files: files.saturating_add(UNCOUNTED.files) };
        let mut loader = Loader {
            volume: self,
            unmounted: mounts,
            stored_mounts,
            room,
            notes: Charge::default(),
            mount: None,
            is_skipping: false,
            trees: Vec::new(),
            open: Vec::new(),
            numbered: Vec::new(),
            filling: None,
        };
        while let Some(record) = reader.record()? {
            loader.take(record)?;
        }
        if !loader.open.is_empty() {
            return Err(Refusal::malformed("a directory has no end"));
        }
        loader.mount_next(loader.unmounted.len())?;
        self.files.usage = DiskUsage { bytes, files };
        Ok(())
    }

    /// Mounts at `place`, unless that would hide stored files, which the next save would then lose.
    pub(crate) fn mount_again(&mut self, mount: &Mounted, place: &[u8]) -> Checked {
        let shown = String::from_utf8_lossy(place);
        let mut pending = Vec::from_iter(self.locate(&Node::Memory(ROOT), place, true).ok().and_then(|at| at.node));
        while let Some(Node::Memory(id)) = pending.pop() {
            let inode = self.files.inode(id)?;
            match &inode.body {
                Body::Directory(directory) => {
                    pending.extend(directory.entries.values().flatten().map(|(id, _)| Node::Memory(*id)));
                }
                _ if inode.metadata.created == Metadata::system(FileKind::File, 0, 0).created
                    && inode.metadata.uid == 0 => {}
                _ => {
                    return Err(Refusal::new(format!(
                        "it holds files under {shown}, which the mount there would hide"
                    )));
                }
            }
        }
        self.mount(place, mount.provider.clone(), mount.mode)
            .map_err(|errno| Refusal { errno, cause: format!("cannot mount at {shown}: {errno}") })?;
        self.files.mounts.last_mut().into_iter().for_each(|made| made.guest = mount.guest.clone());
        Ok(())
    }
}

impl Loader<'_> {
    fn mount_next(&mut self, count: usize) -> Checked {
        for mount in self.unmounted.split_off(..count).unwrap_or_default() {
            let stored = self.stored_mounts.iter().find(|stored| *stored.guest == *mount.guest);
            self.volume.mount_again(mount, stored.map_or(&mount.guest, |stored| &stored.place))?;
        }
        Ok(())
    }

    fn take(&mut self, record: Record<'_>) -> Checked {
        let filling = self.filling.take();
        match record {
            Record::Tree { mount, attributes } if self.open.is_empty() => {
                self.start_tree(mount.map(|guest| &**guest), attributes)
            }
            _ if self.is_skipping => Ok(()),
            Record::Directory { name, attributes, below } => self.start_directory(name, attributes, below),
            Record::Up => self.open.pop().map(drop).ok_or_else(|| Refusal::malformed("a directory ends twice")),
            Record::File { name, attributes, size } if i64::try_from(size).is_ok() => {
                let mut content = Content::default();
                content.resize(size);
                self.filling = Some((self.add(name, attributes.fresh(FileKind::File, 0)?, Body::File(content))?, 0));
                Ok(())
            }
            Record::Data { offset, bytes } => self.fill(filling, offset, bytes),
            Record::ProvidedFile { name, attributes, path } => {
                let lower = self.lower(path, FileKind::File)?;
                // As when it was copied up, it is no longer the file that the provider's other names lead to.
                let inode = if lower.metadata.links > 1 { 0 } else { lower.metadata.inode };
                let metadata = attributes.onto(Metadata { inode, ..lower.metadata })?;
                self.add(name, metadata, Body::LowerFile(lower)).map(drop)
            }
            Record::Symlink { name, attributes, target } => {
                if !(1..=PATH_LIMIT).contains(&target.len()) || target.contains(&0) {
                    return Err(Refusal::malformed("a link has an impossible target"));
                }
                self.spend(target.len() as u64, 0)?;
                let metadata = attributes.fresh(FileKind::Symlink, target.len() as u64)?;
                self.add(name, metadata, Body::Symlink(target[..].into())).map(drop)
            }
            Record::Fifo { name, attributes } => {
                self.add(name, attributes.fresh(FileKind::Fifo, 0)?, Body::Fifo).map(drop)
            }
            Record::Link { name, number } => {
                let id = usize::try_from(number).ok().and_then(|number| self.numbered.get(number).copied());
                let id = id.ok_or_else(|| Refusal::malformed("a hard link leads nowhere"))?;
                let parent = self.make_way(name)?;
                self.spend(0, 1)?;
                let metadata = &mut self.volume.files.inode_mut(id)?.metadata;
                metadata.links += 1;
                let entry = Some((id, metadata.kind));
                self.volume.files.directory_mut(parent)?.entries.insert_mut(name[..].into(), entry);
                Ok(())
            }
            Record::Removed { name } => {
                let parent = self.make_way(name)?;
                self.notes.grow(NOTE_SIZE)?;
                let directory = self.volume.files.directory_mut(parent)?;
                if directory.lower.is_some() {
                    directory.entries.insert_mut(name[..].into(), None);
                }
                Ok(())
            }
            Record::Seen { path, fingerprint } if self.open.is_empty() => {
                let mount = self.mount.ok_or_else(|| Refusal::malformed("a fingerprint has no overlay"))?;
                (!path.is_empty()).then(|| check_path(path)).transpose()?;
                self.notes.grow(NOTE_SIZE + path.len())?;
                self.volume.files.mounts[mount as usize].seen.insert(path, fingerprint);
                Ok(())
            }
            _ => Err(Refusal::malformed("a record of the files is out of place")),
        }
    }

    fn spend(&mut self, bytes: u64, files: u64) -> Checked {
        let left = self.room.bytes.checked_sub(bytes).zip(self.room.files.checked_sub(files));
        let (bytes, files) = left.ok_or_else(|| Refusal::malformed("the files are more than their summary says"))?;
        self.room = DiskUsage { bytes, files };
        Ok(())
    }

    fn start_tree(&mut self, guest: Option<&[u8]>, attributes: Attributes) -> Checked {
        if guest.is_none() != self.trees.is_empty() {
            return Err(Refusal::malformed("the root's tree is not the first"));
        }
        if let Some(guest) = guest {
            let ahead = self.unmounted.iter().position(|mount| *mount.guest == *guest);
            self.mount_next(ahead.map_or(0, |index| index + 1))?;
            let mut mounts = self.volume.files.mounts.iter();
            let index = mounts.rposition(|mount| *mount.guest == *guest && mount.mode == MountMode::Overlay);
            (self.mount, self.is_skipping) = (index.map(|index| index as u32), index.is_none());
        }
        if self.is_skipping {
            return Ok(());
        }
        let root = self.mount.map_or(ROOT, |mount| self.volume.files.mounts[mount as usize].root());
        if self.trees.contains(&root) {
            return Err(Refusal::malformed("an overlay comes twice"));
        }
        self.trees.push(root);
        self.numbered.clear();
        self.reopen(root, attributes)
    }

    fn reopen(&mut self, id: InodeId, attributes: Attributes) -> Checked {
        let inode = self.volume.files.inode_mut(id)?;
        inode.metadata = attributes.onto(inode.metadata)?;
        self.open.push((id, Name::new()));
        Ok(())
    }

    /// Checks the next name of the open directory, and gives that directory with what it has under the name.
    fn enter(&mut self, name: &[u8]) -> Checked<(InodeId, Option<InodeId>)> {
        let (parent, last) = self.open.last_mut().ok_or_else(|| Refusal::malformed("a file has no directory"))?;
        if !is_name(name) {
            return Err(bad_path(name));
        } else if *name <= **last {
            return Err(Refusal::malformed("names are out of order"));
        }
        *last = name.into();
        let existing = self.volume.files.directory(*parent)?.entries.get(name).copied().flatten().map(|(id, _)| id);
        if existing.is_some_and(|id| self.volume.files.is_mount_root(id)) {
            return Err(Refusal::new(format!("it holds a file in the place of the mount `{}'", name.escape_ascii())));
        }
        Ok((*parent, existing))
    }

    /// Takes away what a new sandbox has under this name, and gives the directory.
    fn make_way(&mut self, name: &[u8]) -> Checked<InodeId> {
        let (parent, existing) = self.enter(name)?;
        let files = &mut self.volume.files;
        if existing == Some(files.directory(files.mounts[system::PROGRAMS as usize].root())?.parent) {
            return Err(Refusal::malformed("/usr is gone"));
        }
        files.directory_mut(parent)?.entries.remove_mut(name);
        Ok(parent)
    }

    fn add(&mut self, name: &[u8], metadata: Metadata, mut body: Body) -> Checked<InodeId> {
        let parent = self.make_way(name)?;
        self.spend(0, 1)?;
        if let Body::Directory(directory) = &mut body {
            directory.parent = parent;
        }
        let id = self.volume.files.attach(parent, name, metadata, body)?;
        if metadata.is_directory() {
            self.open.push((id, Name::new()));
        } else {
            self.numbered.push(id);
        }
        Ok(id)
    }

    fn start_directory(&mut self, name: &[u8], attributes: Attributes, below: Below<'_>) -> Checked {
        // A file from before `/usr/lib` was built in has the embedder's as a new directory.
        let files = &self.volume.files;
        let libraries = files.directory(files.directory(files.mounts[system::LIBRARY as usize].root())?.parent)?;
        let is_libraries = name == b"lib" && self.open.last().is_some_and(|open| open.0 == libraries.parent);
        // One from before `/data_js` was a mount has it as a directory, whose entries go into the overlay.
        let vendor = files.mounts[system::VENDOR as usize].root();
        if name == b"data_js" && matches!((&self.open[..], &below), ([(ROOT, _)], Below::Base)) {
            return self.reopen(vendor, attributes);
        }
        match if is_libraries && matches!(below, Below::Nothing) { Below::Base } else { below } {
            Below::Nothing => self
                .add(name, attributes.fresh(FileKind::Directory, 4096)?, Body::directory(ROOT, name, None))
                .map(drop),
            Below::Base => match self.enter(name)?.1.filter(|id| self.volume.files.directory(*id).is_ok()) {
                Some(id) => self.reopen(id, attributes),
                None => Err(Refusal::too_new(format_args!("a built-in directory `{}'", name.escape_ascii()))),
            },
            Below::Provided(path) => {
                let lower = self.lower(path, FileKind::Directory)?;
                let body = Body::directory(ROOT, name, Some(lower.clone()));
                let id = self.add(name, attributes.onto(lower.metadata)?, body)?;
                // No file is open, so only directories need to be among the copies.
                self.volume.files.mounts[lower.mount as usize].copied.insert_mut(Arc::from(&*lower.path), id);
                Ok(())
            }
        }
    }

    fn fill(&mut self, filling: Option<(InodeId, u64)>, offset: u64, bytes: &[u8]) -> Checked {
        let misplaced = || Refusal::malformed("data lies outside its file");
        let (id, filled) = filling.ok_or_else(misplaced)?;
        let content = self.volume.content(id)?;
        let end = offset.checked_add(bytes.len() as u64).filter(|end| offset >= filled && *end <= content.size());
        self.filling = Some((id, end.ok_or_else(misplaced)?));
        self.spend(content.growth(offset, bytes.len()), 0)?;
        if let Body::File(content) = &mut self.volume.files.inode_mut(id)?.body {
            content.write(bytes, offset);
        }
        Ok(())
    }

    /// The provider's entry, or a stand-in if the host no longer has one of this kind.
    fn lower(&mut self, path: &[u8], kind: FileKind) -> Checked<Arc<Lower>> {
        let mount = self.mount.ok_or_else(|| Refusal::malformed("a provider's file has no overlay"))?;
        check_path(path)?;
        if self.volume.broker.grants.paths.is_some() {
            self.refuse_links(mount, if kind == FileKind::Directory { path } else { split(path).0 })?;
        }
        let found = self.volume.query(mount, path).ok().filter(|found| found.kind == kind);
        Ok(Arc::new(Lower { mount, path: path.into(), metadata: found.unwrap_or(Metadata::new(kind, 0, 0, 0)) }))
    }

    /// The resolver never lets a provider's path pass through a link, by which a hidden file could be reached.
    fn refuse_links(&self, mount: u32, mut directory: &[u8]) -> Checked {
        while self.volume.copy_of(mount, directory).is_none() {
            if self.volume.query(mount, directory).is_ok_and(|metadata| metadata.is_symlink()) {
                let path = String::from_utf8_lossy(directory);
                return Err(Refusal::new(format!("it holds changes under {path}, which on the host is a link")));
            }
            directory = split(directory).0;
        }
        Ok(())
    }
}
