//! The one resolver. Every link, a host's too, is followed here in the virtual namespace, so none leads out of it.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Body, Lower, NAME_LIMIT, Name, Node, PATH_LIMIT, ROOT, Volume};
use crate::memory::Charge;
use crate::{Access, DirectoryEntry, Errno, FileKind, Metadata, MountMode, Result, fuel};

const LINK_LIMIT: usize = 40;
const KNOWN_DIRECTORIES: usize = 1024;
/// For fewer files, a second thread costs more than it saves.
const FEWEST_AHEAD: usize = 500;
/// Mounts with no device number of their own are numbered from here.
const FIRST_MOUNT_DEVICE: u64 = 32;

/// Where a path leads: an entry of a directory, which need not exist.
pub(crate) struct Located {
    pub(super) parent: Node,
    /// It may be `.` or `..`, or empty for the root.
    pub(super) name: Name,
    pub(crate) node: Option<Node>,
    pub(super) ends_in_slash: bool,
}

impl Located {
    /// An open file, whose name is not known.
    pub(crate) fn nameless(node: Node) -> Located {
        Located { parent: node.clone(), name: Name::new(), node: Some(node), ends_in_slash: false }
    }

    pub(super) fn is_nameless(&self) -> bool {
        self.name.is_empty() && !matches!(self.node, Some(Node::Memory(ROOT)))
    }

    /// Whether the path names a directory by way of `/`, `.` or `..`, and so no entry that could be changed.
    pub(super) fn is_indirect(&self) -> bool {
        matches!(&*self.name, b"" | b"." | b"..")
    }
}

pub(super) fn join(directory: &[u8], name: &[u8]) -> SmallVec<[u8; 128]> {
    let mut path = SmallVec::from_slice(directory);
    if !directory.is_empty() && !directory.ends_with(b"/") {
        path.push(b'/');
    }
    path.extend_from_slice(name);
    path
}

/// A provider's path as its directory and its name.
pub(super) fn split(path: &[u8]) -> (&[u8], &[u8]) {
    memchr::memrchr(b'/', path).map_or((&[], path), |slash| (&path[..slash], &path[slash + 1..]))
}

fn skip_slashes(path: &[u8], from: usize) -> usize {
    from + path[from..].iter().take_while(|byte| **byte == b'/').count()
}

impl Volume {
    /// Finds a path, following a last symbolic link if `follow` or if the path ends in a slash.
    pub(crate) fn locate(&mut self, start: &Node, path: &[u8], follow: bool) -> Result<Located> {
        let located = self.walk(start, path, follow || path.ends_with(b"/"))?;
        match &located.node {
            Some(node) if located.ends_in_slash && self.kind(node)? != FileKind::Directory => Err(Errno::ENOTDIR),
            _ => Ok(located),
        }
    }

    /// Finds a path, never following its last component.
    pub(crate) fn locate_entry(&mut self, start: &Node, path: &[u8]) -> Result<Located> {
        self.walk(start, path, false)
    }

    fn walk(&mut self, start: &Node, path: &[u8], follow: bool) -> Result<Located> {
        match path.len() {
            0 => return Err(Errno::ENOENT),
            length if length > PATH_LIMIT => return Err(Errno::ENAMETOOLONG),
            _ if path.contains(&0) => return Err(Errno::EINVAL),
            _ => {}
        }
        let mut directory = if path[0] == b'/' { Node::Memory(ROOT) } else { self.refreshed(start)? };
        let (mut path, mut position, mut links) = (Cow::Borrowed(path), 0, 0);
        loop {
            fuel::burn(4);
            position = skip_slashes(&path, position);
            let end = position + path[position..].iter().take_while(|byte| **byte != b'/').count();
            let name = &path[position..end];
            let is_last = skip_slashes(&path, end) == path.len();
            let (node, kind) = self.step(&directory, name, is_last)?.unzip();
            if node.is_some() {
                self.check_found(&directory, name)?;
            }
            if let Some(link) = node.as_ref().filter(|_| kind == Some(FileKind::Symlink) && (follow || !is_last)) {
                links += 1;
                if links > LINK_LIMIT {
                    return Err(Errno::ELOOP);
                }
                let mut target = self.read_link(link)?;
                match target.first() {
                    Some(b'/') => directory = Node::Memory(ROOT),
                    Some(_) if !target.contains(&0) => {}
                    _ => return Err(Errno::ENOENT),
                }
                target.extend_from_slice(&path[end..]);
                (path, position) = (Cow::Owned(target), 0);
            } else if is_last {
                return Ok(Located { parent: directory, name: name.into(), node, ends_in_slash: end < path.len() });
            } else {
                (directory, position) = (node.ok_or(Errno::ENOENT)?, end);
            }
        }
    }

    /// A working directory as it is now. One that is gone from its provider has no entries, but still a parent.
    #[inline]
    fn refreshed(&mut self, start: &Node) -> Result<Node> {
        let node = self.current(start);
        let Node::Lower(lower) = &node else { return Ok(node) };
        match self.find_lower(lower.mount, &lower.path, true)? {
            Some((found, FileKind::Directory)) => Ok(found),
            Some(_) => Err(Errno::ENOENT),
            None => Ok(node),
        }
    }

    /// What a working directory becomes when a provider has renamed `from` to `to`, if that affects it.
    pub(crate) fn after_rename(&self, working: &Node, from: &Located, to: &Located) -> Option<Node> {
        let (Node::Lower(working), Some(Node::Lower(moved))) = (working, &from.node) else { return None };
        if self.mode_of(moved.mount) != MountMode::ReadWrite {
            return None;
        }
        let rest = working.path.strip_prefix(&*moved.path).filter(|rest| matches!(rest, [] | [b'/', ..]))?;
        let path = [&join(&self.lower_of(&to.parent)?.path, &to.name), rest].concat().into();
        (working.mount == moved.mount).then(|| Node::Lower(Arc::new(Lower { path, ..**working })))
    }

    /// Looks up one component. A provider is always asked afresh about the last.
    #[inline]
    pub(super) fn step(&mut self, directory: &Node, name: &[u8], is_last: bool) -> Result<Option<(Node, FileKind)>> {
        if name.len() > NAME_LIMIT {
            return Err(Errno::ENAMETOOLONG);
        }
        if let b"" | b"." | b".." = name {
            self.require_search(directory)?;
            return match if name == b".." { self.parent(directory)? } else { directory.clone() } {
                Node::Lower(lower) if is_last => self.find_lower(lower.mount, &lower.path, false),
                node => Ok(Some((node, FileKind::Directory))),
            };
        }
        let lower = match directory {
            Node::Lower(lower) => {
                self.require_search(directory)?;
                lower
            }
            Node::Memory(id) => {
                let inode = self.files.inode(*id)?;
                let Body::Directory(directory) = &inode.body else { return Err(Errno::ENOTDIR) };
                self.require(&inode.metadata, Access::EXECUTE)?;
                match (directory.entries.get(name), &directory.lower) {
                    (Some(entry), _) => return Ok(entry.map(|(id, kind)| (Node::Memory(id), kind))),
                    (None, None) => return Ok(None),
                    (None, Some(lower)) => lower,
                }
            }
        };
        let (mount, path) = (lower.mount, join(&lower.path, name));
        self.find_lower(mount, &path, !is_last)
    }

    fn find_lower(&mut self, mount: u32, path: &[u8], may_remember: bool) -> Result<Option<(Node, FileKind)>> {
        if path.len() > PATH_LIMIT {
            return Err(Errno::ENAMETOOLONG);
        }
        let key = may_remember.then(|| join(&mount.to_le_bytes(), path));
        if let Some(known) = key.as_ref().and_then(|key| self.known_directories.get(&**key)) {
            return Ok(Some((Node::Lower(known.clone()), FileKind::Directory)));
        }
        let metadata = match self.query(mount, path) {
            Err(Errno::ENOENT) => return Ok(None),
            result => result?,
        };
        let lower = Arc::new(Lower { mount, path: path.into(), metadata });
        if let Some(key) = key.filter(|_| metadata.is_directory()) {
            if self.known_directories.len() == KNOWN_DIRECTORIES {
                self.known_directories.clear();
            }
            self.known_directories.insert((*key).into(), lower.clone());
        }
        Ok(Some((Node::Lower(lower), metadata.kind)))
    }

    pub(super) fn query(&self, mount: u32, path: &[u8]) -> Result<Metadata> {
        Ok(self.on_device(mount, self.provider(mount).metadata(path)?))
    }

    /// No hint is given where rules or a log must see each question first, or where a script can change the answers.
    pub(crate) fn look_ahead(&self, directory: &Node, paths: &[&[u8]]) -> Option<Box<dyn Any>> {
        let is_free = paths.len() >= FEWEST_AHEAD && self.rules().is_none() && !self.broker.is_watching();
        let lower =
            self.lower_of(directory).filter(|lower| is_free && self.mode_of(lower.mount) != MountMode::ReadWrite)?;
        let size = paths.iter().map(|path| lower.path.len() + path.len() + 2 * size_of::<Metadata>()).sum();
        let charge = Charge::new(size).ok()?;
        let paths = paths.iter().map(|path| Box::from(&*join(&lower.path, path))).collect();
        Some(Box::new((self.files.mounts[lower.mount as usize].provider.look_ahead(paths)?, charge)))
    }

    /// An overlay's files are not the provider's, so they get a device of their own.
    pub(super) fn on_device(&self, mount: u32, mut metadata: Metadata) -> Metadata {
        if metadata.device == 0 || self.mode_of(mount) == MountMode::Overlay {
            metadata.device = FIRST_MOUNT_DEVICE + u64::from(mount);
        }
        metadata
    }

    /// What a node that was found earlier has become since.
    pub(super) fn current(&self, node: &Node) -> Node {
        match node {
            Node::Lower(lower) => self.copy_of(lower.mount, &lower.path).map_or_else(|| node.clone(), Node::Memory),
            Node::Memory(_) => node.clone(),
        }
    }

    fn parent(&mut self, directory: &Node) -> Result<Node> {
        match directory {
            Node::Memory(id) => Ok(Node::Memory(self.files.directory(*id)?.parent)),
            Node::Lower(lower) => match self.copy_of(lower.mount, split(&lower.path).0) {
                Some(id) => Ok(Node::Memory(id)),
                None => {
                    let path = split(&lower.path).0;
                    let gone = || Node::Lower(Arc::new(Lower { path: path.into(), ..**lower }));
                    Ok(self.find_lower(lower.mount, path, true)?.map_or_else(gone, |found| found.0))
                }
            },
        }
    }

    #[inline]
    fn known_metadata<'a>(&'a self, node: &'a Node) -> Result<&'a Metadata> {
        Ok(match node {
            Node::Memory(id) => &self.files.inode(*id)?.metadata,
            Node::Lower(lower) => &lower.metadata,
        })
    }

    #[inline]
    pub(super) fn kind(&self, node: &Node) -> Result<FileKind> {
        Ok(self.known_metadata(node)?.kind)
    }

    pub(crate) fn require_search(&self, node: &Node) -> Result<()> {
        let metadata = self.known_metadata(node)?;
        if metadata.is_directory() { self.require(metadata, Access::EXECUTE) } else { Err(Errno::ENOTDIR) }
    }

    pub(crate) fn read_link(&self, node: &Node) -> Result<Vec<u8>> {
        match node {
            Node::Lower(lower) if lower.metadata.is_symlink() => self.provider(lower.mount).read_link(&lower.path),
            Node::Lower(_) => Err(Errno::EINVAL),
            Node::Memory(id) => match &self.files.inode(*id)?.body {
                Body::Symlink(target) => Ok(target.to_vec()),
                _ => Err(Errno::EINVAL),
            },
        }
    }

    /// The entries of a directory, sorted.
    pub(crate) fn list(&self, node: &Node) -> Result<Vec<DirectoryEntry>> {
        let (upper, lower) = match node {
            Node::Lower(lower) => (None, Some(lower)),
            Node::Memory(id) => self.files.directory(*id).map(|upper| (Some(upper), upper.lower.as_ref()))?,
        };
        let (mut entries, mut charge) = (Vec::new(), Charge::default());
        let mut add = |entry: DirectoryEntry| charge.grow(entry.name.len() + 64).map(|()| entries.push(entry));
        for (name, entry) in upper.iter().flat_map(|upper| upper.entries.iter()) {
            if let Some((_, kind)) = *entry {
                add(DirectoryEntry { name: name.to_vec(), kind })?;
            }
        }
        if let Some(lower) = lower {
            let listed = self.provider(lower.mount).read_dir(&lower.path, &mut |entry| {
                let is_covered = upper.is_some_and(|upper| upper.entries.contains_key(&*entry.name));
                if is_covered { Ok(()) } else { add(entry) }
            });
            // An overlay's directory keeps its own entries when the host's side has gone.
            let is_own = upper.is_some() && self.mode_of(lower.mount) == MountMode::Overlay;
            if !(is_own && matches!(listed, Err(Errno::ENOENT | Errno::ENOTDIR | Errno::ELOOP))) {
                listed?;
            }
            entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        }
        Ok(entries)
    }

    pub(crate) fn directory_path(&self, node: &Node) -> Result<Vec<u8>> {
        let mut names = SmallVec::<[&[u8]; 12]>::new();
        let mut id = match node {
            Node::Memory(id) => *id,
            Node::Lower(lower) => {
                let mut path = &*lower.path;
                // This ends, because a mount's root is always in memory.
                loop {
                    if let Some(id) = self.copy_of(lower.mount, path) {
                        break id;
                    }
                    names.push(split(path).1);
                    path = split(path).0;
                }
            }
        };
        let (nearest, below) = (id, names.len());
        let mut last = self.last_path.take();
        // Going up, the directory's path is the start of the last one.
        if let Some((known, path)) = &mut last
            && *known != id
            && self.files.directory(*known).is_ok_and(|child| child.parent == id)
        {
            *known = id;
            path.truncate(split(path).0.len());
        }
        while id != ROOT && last.as_ref().is_none_or(|last| last.0 != id) {
            let inode = self.files.inode(id)?;
            let (Body::Directory(directory), 1..) = (&inode.body, inode.metadata.links) else {
                return Err(Errno::ENOENT);
            };
            names.push(&directory.name);
            id = directory.parent;
        }
        let mut known = last.map(|last| last.1).unwrap_or_default();
        known.truncate(if id == ROOT { 0 } else { known.len() });
        let extend = |path: &mut Vec<u8>, names: &[&[u8]]| {
            for name in names.iter().rev() {
                path.push(b'/');
                path.extend_from_slice(name);
            }
        };
        extend(&mut known, &names[below..]);
        fuel::burn(names.len() * 2 + known.len() / 64);
        let mut path = Vec::with_capacity(known.len() + 32);
        path.extend_from_slice(&known);
        extend(&mut path, &names[..below]);
        self.last_path.replace(Some((nearest, known)));
        path.resize(path.len().max(1), b'/');
        Ok(path)
    }

    pub(crate) fn path_of(&self, located: &Located) -> Result<Vec<u8>> {
        if let Some(node) = located.node.as_ref().filter(|_| located.is_indirect()) {
            return self.directory_path(node);
        }
        let mut path = self.directory_path(&located.parent)?;
        if path.len() > 1 {
            path.push(b'/');
        }
        path.extend_from_slice(&located.name);
        Ok(path)
    }
}
