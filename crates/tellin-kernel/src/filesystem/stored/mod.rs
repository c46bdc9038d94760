//! The `files` section of stored state: how the tree differs from a new sandbox's, and then each overlay.
//!
//! A tree is its entries in order, depth first. Nothing of `/dev`, `/proc`, a `ro` or `rw` mount or a host path is
//! stored, and nothing that is loaded is trusted.

mod load;
mod save;

use serde::{Deserialize, Serialize};

use super::fingerprint::Fingerprint;
use super::{Filesystem, InodeId, Mount};
use crate::{Metadata, Timestamp};

#[derive(Serialize, Deserialize)]
enum Record<'a> {
    /// The first record, so that what cannot be loaded is refused before any of it is read.
    Summary {
        bytes: u64,
        files: u64,
        mounts: Vec<StoredMount>,
    },
    /// Starts the tree of the root, or of the overlay that was mounted at `mount`.
    Tree {
        mount: Option<Bytes<'a>>,
        attributes: Attributes,
    },
    Directory {
        name: Bytes<'a>,
        attributes: Attributes,
        below: Below<'a>,
    },
    /// Ends a directory or a tree.
    Up,
    /// Its `Data` follows, in order. What that leaves out is a hole.
    File {
        name: Bytes<'a>,
        attributes: Attributes,
        size: u64,
    },
    Data {
        offset: u64,
        bytes: Bytes<'a>,
    },
    /// A file whose bytes are still those of the provider's `path`.
    ProvidedFile {
        name: Bytes<'a>,
        attributes: Attributes,
        path: Bytes<'a>,
    },
    Symlink {
        name: Bytes<'a>,
        attributes: Attributes,
        target: Bytes<'a>,
    },
    Fifo {
        name: Bytes<'a>,
        attributes: Attributes,
    },
    /// Another name of a file, link or fifo of this tree. Those are numbered from 0 as they come.
    Link {
        name: Bytes<'a>,
        number: u64,
    },
    /// The provider's entry, or a new sandbox's, is gone.
    Removed {
        name: Bytes<'a>,
    },
    /// Follows an overlay's tree.
    Seen {
        #[serde(borrow)]
        path: Bytes<'a>,
        fingerprint: Fingerprint,
    },
}

type Bytes<'a> = &'a serde_bytes::Bytes;

/// What shows through a directory, besides its stored entries.
#[derive(Serialize, Deserialize)]
enum Below<'a> {
    Nothing,
    /// A new sandbox's directory of the same path.
    Base,
    Provided(#[serde(borrow)] Bytes<'a>),
}

#[derive(Serialize, Deserialize)]
struct StoredMount {
    /// Where it was mounted, which is how it is known again.
    guest: Vec<u8>,
    /// Where it is now: a directory that leads to it may have been renamed.
    place: Vec<u8>,
    has_changes: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Attributes {
    mode: u32,
    uid: u32,
    gid: u32,
    links: u64,
    accessed: Timestamp,
    modified: Timestamp,
    changed: Timestamp,
    created: Timestamp,
}

impl Attributes {
    fn of(metadata: &Metadata) -> Attributes {
        let &Metadata { mode, uid, gid, links, accessed, modified, changed, created, .. } = metadata;
        Attributes { mode, uid, gid, links, accessed, modified, changed, created }
    }
}

impl Mount {
    fn root(&self) -> InodeId {
        self.copied.get(&[][..]).copied().unwrap_or_default()
    }
}

impl Filesystem {
    fn is_mount_root(&self, id: InodeId) -> bool {
        self.directory(id).is_ok_and(|directory| directory.lower.as_ref().is_some_and(|lower| lower.path.is_empty()))
    }
}
