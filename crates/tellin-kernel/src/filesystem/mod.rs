//! The virtual filesystem: a persistent map of inodes, with providers mounted into it.
//!
//! A file is a [`Node`]: an inode in memory, or a path within a provider. A directory in memory may lie over a
//! provider's, and then shows that one's entries except where it has its own or a whiteout. The first change to an
//! entry of an overlay copies it, and the directories that lead to it, up into memory.

mod base;
mod changes;
mod content;
mod fingerprint;
mod mark;
mod merge;
mod metadata;
mod mutate;
mod open;
mod overlay;
mod packages;
mod pending;
mod provider;
mod release;
mod resolve;
mod rules;
mod seen;
mod selection;
mod stored;
pub(crate) mod system;
mod version;
mod writer;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

pub use changes::{Change, ChangeKind};
use foldhash::fast::FixedState;
pub use mark::ContentMark;
pub use merge::Clash;
pub(crate) use merge::{Claims, Fork};
pub use metadata::{Access, DirectoryEntry, DiskUsage, FileKind, Metadata, OpenFlags, Timestamp};
pub(crate) use mutate::{Attribute, NewEntry};
use nohash_hasher::BuildNoHashHasher;
pub(crate) use open::{MemoryFile, ProvidedFile};
pub use pending::{Conflict, Pending, Survey, WORKING_MODE};
pub use provider::{MountMode, MountPoint, Mounted, OpenFile, Provider};
pub(crate) use release::Release;
pub(crate) use resolve::Located;
pub use selection::{Selection, ancestors};
pub use version::Version;
pub use writer::{Extents, Replacement, STAGING_NAME, Writer};

use crate::broker::{Broker, Gate};
use crate::budget::Budget;
use crate::{Errno, Limit, Result, USER_ID, fuel};
use content::Content;

/// The key of an inode in memory. Keys are never used again.
pub(crate) type InodeId = u64;
type Name = smallvec::SmallVec<[u8; 24]>;
/// An index into the mounts, or `None` for the root filesystem.
type MountId = Option<u32>;

const ROOT: InodeId = 1;
const NAME_LIMIT: usize = 255;
const PATH_LIMIT: usize = 4095;

#[derive(Clone)]
pub(crate) enum Node {
    Memory(InodeId),
    Lower(Arc<Lower>),
}

/// An entry of a provider, as it was when it was looked up.
pub(crate) struct Lower {
    mount: u32,
    path: Box<[u8]>,
    metadata: Metadata,
}

#[derive(Clone)]
struct Inode {
    /// For a file with content, `size` and `blocks` come from that instead.
    metadata: Metadata,
    mount: MountId,
    body: Body,
}

#[derive(Clone)]
enum Body {
    File(Content),
    /// A file of an overlay whose name or metadata changed, but whose bytes are still the provider's.
    LowerFile(Arc<Lower>),
    Directory(Box<Directory>),
    Symlink(Arc<[u8]>),
    Fifo,
}

#[derive(Clone)]
struct Directory {
    parent: InodeId,
    name: Name,
    /// `None` is a whiteout, which hides the entry of `lower`. The kind saves a look at the inode.
    entries: rpds::RedBlackTreeMapSync<Name, Option<(InodeId, FileKind)>>,
    lower: Option<Arc<Lower>>,
}

#[derive(Clone)]
struct Mount {
    /// The path that it was mounted at, with no link in it.
    guest: Box<[u8]>,
    provider: Arc<dyn Provider>,
    mode: MountMode,
    /// The inode that each copied-up path became, for those who still hold the provider's node.
    /// The root's key is empty. In a `Box` it would point nowhere, and `memcmp` is very slow on such a pointer.
    copied: rpds::RedBlackTreeMapSync<Arc<[u8]>, InodeId>,
    /// For an overlay, what each entry was when the sandbox first read or replaced it.
    seen: seen::Seen,
}

/// All the files of a sandbox. A clone costs the same for any size.
#[derive(Clone)]
pub(crate) struct Filesystem {
    /// The numbers are dense, so as their own hashes they make the shallowest trie.
    inodes: rpds::HashTrieMapSync<InodeId, Inode, BuildNoHashHasher<InodeId>>,
    last_inode: InodeId,
    mounts: Vec<Mount>,
    /// Directories that have lost their name, and last while a process stands in them.
    removed: Vec<InodeId>,
    usage: DiskUsage,
}

impl Filesystem {
    fn empty() -> Filesystem {
        let inodes = rpds::HashTrieMap::new_with_hasher_and_ptr_kind(Default::default());
        Filesystem { inodes, last_inode: 0, mounts: Vec::new(), removed: Vec::new(), usage: DiskUsage::default() }
    }

    pub(crate) fn take(&mut self) -> Filesystem {
        std::mem::replace(self, Filesystem::empty())
    }

    pub(crate) fn usage(&self) -> DiskUsage {
        self.usage
    }

    /// The embedder's mounts, in the order that they were made.
    pub(crate) fn mounted(&self) -> Vec<Mounted> {
        let describe =
            |mount: &Mount| Mounted { guest: mount.guest.clone(), provider: mount.provider.clone(), mode: mount.mode };
        self.mounts.iter().skip(system::BUILT_IN).map(describe).collect()
    }

    /// `ENOENT` for an inode that has been freed.
    #[inline]
    fn inode(&self, id: InodeId) -> Result<&Inode> {
        self.inodes.get(&id).ok_or(Errno::ENOENT)
    }

    fn inode_mut(&mut self, id: InodeId) -> Result<&mut Inode> {
        self.inodes.get_mut(&id).ok_or(Errno::ENOENT)
    }

    fn directory(&self, id: InodeId) -> Result<&Directory> {
        match &self.inode(id)?.body {
            Body::Directory(directory) => Ok(directory),
            _ => Err(Errno::ENOTDIR),
        }
    }

    fn directory_mut(&mut self, id: InodeId) -> Result<&mut Directory> {
        match &mut self.inode_mut(id)?.body {
            Body::Directory(directory) => Ok(directory),
            _ => Err(Errno::ENOTDIR),
        }
    }

    /// Adds an inode under `name` in `parent`. One with no number yet gets a new one, on its parent's device.
    fn attach(&mut self, parent: InodeId, name: &[u8], mut metadata: Metadata, body: Body) -> Result<InodeId> {
        let id = self.last_inode + 1;
        let above = self.inode(parent)?;
        let mut mount = above.mount;
        if metadata.inode == 0 {
            // In an overlay, new numbers stay clear of the provider's.
            metadata.inode = if mount.is_some() { id | 1 << 47 } else { id };
            metadata.device = above.metadata.device;
        }
        if let Body::Directory(directory) = &body {
            mount = directory.lower.as_ref().map(|lower| lower.mount).or(mount);
        }
        self.directory_mut(parent)?.entries.insert_mut(name.into(), Some((id, metadata.kind)));
        self.inodes.insert_mut(id, Inode { metadata, mount, body });
        self.last_inode = id;
        Ok(id)
    }
}

impl Body {
    fn directory(parent: InodeId, name: &[u8], lower: Option<Arc<Lower>>) -> Body {
        let entries = rpds::RedBlackTreeMap::new_sync();
        Body::Directory(Box::new(Directory { parent, name: name.into(), entries, lower }))
    }

    /// The bytes that count toward `disk`.
    fn stored(&self) -> u64 {
        match self {
            Body::File(content) => content.stored(),
            Body::Symlink(target) => target.len() as u64,
            _ => 0,
        }
    }
}

/// The filesystem during a call: with permissions, quotas, open files and the log of changes.
pub(crate) struct Volume {
    files: Filesystem,
    budget: Rc<Budget>,
    broker: Rc<Broker>,
    is_privileged: bool,
    /// The modes of the user's own files do not apply, though the policy does.
    pub(crate) overlooks_modes: bool,
    /// How many descriptions have each inode open. An inode with no name lasts until its count is zero.
    open_counts: HashMap<InodeId, usize, FixedState>,
    /// Provider directories seen on the way through paths, by mount and path, to save asking again in this call.
    known_directories: HashMap<Box<[u8]>, Arc<Lower>, FixedState>,
    /// What this call has added to `rw` mounts, which counts toward the quota too.
    written_through: DiskUsage,
    /// Rises with each write to a provider's file, which makes what was read ahead stale.
    write_generation: u64,
    readings: Vec<Weak<open::Reading>>,
    /// The directory whose path was last worked out, because the next change is likely to be near it.
    last_path: RefCell<Option<(InodeId, Vec<u8>)>>,
    changes: changes::Log,
    /// The protected files in memory that this call has opened, with their paths.
    protected_openings: HashMap<InodeId, Vec<u8>, FixedState>,
    sightings: fingerprint::Sightings,
    /// Kept only in a branch.
    trail: Option<Box<(merge::Trail, crate::memory::Charge)>>,
}

impl Volume {
    pub(crate) fn new(files: Filesystem, budget: Rc<Budget>, broker: Rc<Broker>, is_privileged: bool) -> Volume {
        Volume {
            files,
            budget,
            broker,
            is_privileged,
            overlooks_modes: false,
            open_counts: HashMap::default(),
            known_directories: HashMap::default(),
            written_through: DiskUsage::default(),
            write_generation: 0,
            readings: Vec::new(),
            last_path: RefCell::default(),
            changes: changes::Log::default(),
            protected_openings: HashMap::default(),
            sightings: fingerprint::Sightings::default(),
            trail: None,
        }
    }

    /// Gives the call's changes, and lets the providers close what they kept open.
    pub(crate) fn end_call(&mut self) -> Vec<Change> {
        let changes = self.take_changes();
        self.files.mounts.iter().for_each(|mount| mount.provider.end_call());
        changes
    }

    pub(crate) fn filesystem(&self) -> &Filesystem {
        &self.files
    }

    pub(crate) fn take_filesystem(&mut self) -> Filesystem {
        self.record_sightings();
        self.files.take()
    }

    pub(crate) fn usage(&self) -> DiskUsage {
        let (stored, written) = (self.files.usage, self.written_through);
        DiskUsage { bytes: stored.bytes.saturating_add(written.bytes), files: stored.files + written.files }
    }

    /// Ends the call unless this much more fits the quota.
    fn check_quota(&self, bytes: u64, files: u64) -> Result<()> {
        let (usage, limits) = (self.usage(), &self.budget.limits);
        let usage = DiskUsage { bytes: usage.bytes.saturating_add(bytes), files: usage.files + files };
        let others = self.budget.share.borrow().as_ref().map(|share| share.claim_disk(usage)).unwrap_or_default();
        if bytes > 0 && limits.disk.is_some_and(|limit| usage.bytes.saturating_add(others.bytes) > limit) {
            return Err(self.budget.exceed(Limit::Disk));
        }
        if files > 0 && limits.files.is_some_and(|limit| usage.files + others.files > limit) {
            return Err(self.budget.exceed(Limit::Files));
        }
        Ok(())
    }

    /// The provider of a mount, for one request.
    fn provider(&self, mount: u32) -> Gate<'_> {
        let Mount { provider, guest, .. } = &self.files.mounts[mount as usize];
        if system::is_built_in(mount) {
            return Gate { provider: &**provider, guest, broker: None };
        }
        self.gate(&**provider, guest)
    }

    fn gate<'a>(&'a self, provider: &'a dyn Provider, guest: &'a [u8]) -> Gate<'a> {
        fuel::burn(fuel::HOST_REQUEST);
        Gate { provider, guest, broker: Some(&self.broker).filter(|broker| broker.is_watching()) }
    }

    fn mode_of(&self, mount: u32) -> MountMode {
        self.files.mounts[mount as usize].mode
    }

    pub(crate) fn metadata(&self, node: &Node) -> Result<Metadata> {
        let inode = match node {
            Node::Lower(lower) => return Ok(lower.metadata),
            Node::Memory(id) => self.files.inode(*id)?,
        };
        match &inode.body {
            Body::File(content) => {
                Ok(Metadata { size: content.size(), blocks: content.stored().div_ceil(4096) * 8, ..inode.metadata })
            }
            Body::LowerFile(lower) => {
                let now = self.query(lower.mount, &lower.path).unwrap_or(lower.metadata);
                Ok(Metadata { size: now.size, blocks: now.blocks, ..inode.metadata })
            }
            Body::Directory(directory) => match &directory.lower {
                Some(lower) if self.mode_of(lower.mount) != MountMode::Overlay => self.query(lower.mount, &lower.path),
                _ => Ok(inode.metadata),
            },
            _ => Ok(inode.metadata),
        }
    }

    /// `EACCES` unless the user may do all of `access` to this file.
    #[inline]
    pub(crate) fn require(&self, metadata: &Metadata, access: Access) -> Result<()> {
        let shift = match (metadata.uid, metadata.gid) {
            (USER_ID, _) => 6,
            (_, USER_ID) => 3,
            _ => 0,
        };
        let allowed = Access::from_bits_truncate(metadata.mode >> shift);
        if self.is_privileged || allowed.contains(access) || self.overlooks_modes && shift == 6 {
            Ok(())
        } else {
            Err(Errno::EACCES)
        }
    }
}
