//! One side of a pending change, and reading its bytes.

use super::content::Content;
use super::fingerprint::{Digest, Digester};
use super::{Body, Extents, Node, Volume};
use crate::memory::Buffer;
use crate::{Errno, Metadata, OpenFlags, Result};

/// An entry as the host has it, or as the sandbox does.
#[derive(Clone)]
pub struct Version {
    pub metadata: Metadata,
    pub(super) source: Source,
}

#[derive(Clone)]
pub(super) enum Source {
    /// The provider's entry at this path.
    Host(Box<[u8]>),
    /// A file that was moved or changed in mode, and whose bytes the provider no longer has.
    Gone,
    Memory(Content),
    Link(Box<[u8]>),
    Nothing,
}

impl Version {
    /// For a symbolic link.
    pub fn target(&self) -> Option<&[u8]> {
        if let Source::Link(target) = &self.source { Some(target) } else { None }
    }

    /// Where on the host a file's bytes are.
    pub fn origin(&self) -> Option<&[u8]> {
        if let Source::Host(path) = &self.source { Some(path) } else { None }
    }

    pub fn has_lost_its_bytes(&self) -> bool {
        matches!(self.source, Source::Gone)
    }
}

/// For questions about a file that may not be readable, which then has no answer.
fn unless_unreadable<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Errno::EACCES | Errno::EPERM | Errno::ENOENT) => Ok(None),
        result => result.map(Some),
    }
}

impl Volume {
    pub(crate) fn host_version(&self, mount: u32, path: &[u8]) -> Result<Option<Version>> {
        let metadata = match self.query(mount, path) {
            Err(Errno::ENOENT | Errno::ENOTDIR | Errno::ELOOP | Errno::ENAMETOOLONG) => return Ok(None),
            result => result?,
        };
        let source = match metadata.is_symlink() {
            true => Source::Link(self.provider(mount).read_link(path)?.into()),
            false => Source::Host(path.into()),
        };
        Ok(Some(Version { metadata, source }))
    }

    pub(super) fn version(&self, node: &Node) -> Result<Option<Version>> {
        let inode = match node {
            Node::Lower(lower) => return self.host_version(lower.mount, &lower.path),
            Node::Memory(id) => self.files.inode(*id)?,
        };
        let (size, source) = match &inode.body {
            Body::File(content) => (content.size(), Source::Memory(content.clone())),
            Body::LowerFile(lower) => match self.host_version(lower.mount, &lower.path)? {
                Some(now) if now.metadata.is_file() => (now.metadata.size, now.source),
                _ => (0, Source::Gone),
            },
            Body::Symlink(target) => (target.len() as u64, Source::Link((**target).into())),
            Body::Directory(_) | Body::Fifo => (0, Source::Nothing),
        };
        Ok(Some(Version { metadata: Metadata { size, ..inode.metadata }, source }))
    }

    /// Gives `take` the bytes of a file but for its holes, or the target of a link.
    pub(crate) fn read_version(&self, mount: u32, version: &Version, take: Extents) -> Result<()> {
        match &version.source {
            Source::Memory(content) => content.extents().try_for_each(|(offset, bytes)| take(bytes, offset)),
            Source::Link(target) => take(target, 0),
            Source::Host(path) => {
                let mut end = 0;
                self.stream_lower((mount, path), &mut |bytes| {
                    let offset = end;
                    end += bytes.len() as u64;
                    if end > version.metadata.size { Err(Errno::ESTALE) } else { take(bytes, offset) }
                })?;
                if end == version.metadata.size { Ok(()) } else { Err(Errno::ESTALE) }
            }
            Source::Gone | Source::Nothing => Err(Errno::ENOENT),
        }
    }

    /// `None` for a file that cannot be read.
    pub(super) fn digest(&self, mount: u32, version: &Version) -> Result<Option<Digest>> {
        let (mut digester, mut offset) = (Digester::default(), 0);
        if let Source::Memory(content) = &version.source {
            while let bytes @ [_, ..] = content.span(offset) {
                self.check_time()?;
                digester.add(bytes);
                offset += bytes.len() as u64;
            }
            return Ok(Some(digester.finish()));
        }
        let read = self.read_version(mount, version, &mut |bytes, _| {
            digester.add(bytes);
            Ok(())
        });
        Ok(unless_unreadable(read)?.map(|()| digester.finish()))
    }

    /// Whether the host's entry `old` and the sandbox's `new` are alike, their modes aside.
    pub(super) fn has_same_contents(&self, mount: u32, old: &Version, new: &Version) -> Result<bool> {
        if old.metadata.kind != new.metadata.kind || !old.metadata.is_file() {
            return Ok(old.metadata.kind == new.metadata.kind && old.target() == new.target());
        } else if old.metadata.size != new.metadata.size || new.has_lost_its_bytes() {
            return Ok(false);
        } else if old.origin() == new.origin() {
            return Ok(true);
        }
        let compare = || {
            let file = self.provider(mount).open(old.origin().ok_or(Errno::ENOENT)?, OpenFlags::READ, 0)?;
            let other = new.origin().map(|path| self.provider(mount).open(path, OpenFlags::READ, 0)).transpose()?;
            let (mut blocks, mut offset) = (Buffer::new(), 0);
            let half = old.metadata.size.clamp(1, 64 << 10) as usize;
            blocks.resize(half * 2, 0)?;
            let (ours, theirs) = blocks.split_at_mut(half);
            while offset < old.metadata.size {
                self.check_time()?;
                let count = file.read_at(theirs, offset)?.min(half);
                let count = match (&other, &new.source) {
                    (Some(other), _) => other.read_at(&mut ours[..count], offset)?.min(count),
                    (None, Source::Memory(content)) => content.read(&mut ours[..count], offset),
                    (None, _) => 0,
                };
                if count == 0 || ours[..count] != theirs[..count] {
                    return Ok(false);
                }
                offset += count as u64;
            }
            Ok(true)
        };
        Ok(unless_unreadable(compare())? == Some(true))
    }
}
