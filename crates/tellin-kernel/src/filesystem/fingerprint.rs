//! What an overlay's entries were on the host when the sandbox first read or replaced them.
//!
//! Conflicts are judged against these. A path that the sandbox has changed, and that has no fingerprint, was absent.
//! So a failed look-up or a new file stores nothing, and a directory's listing is the fingerprints below it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::resolve::join;
use super::{InodeId, Lower, Node, PATH_LIMIT, Volume, system};
use crate::memory::Buffer;
use crate::{FileKind, Metadata, MountMode, OpenFlags, Result, fuel};

/// Files up to this size are digested as a script reads them, or when it removes or moves them.
const SMALL_FILE: u64 = 1 << 20;
/// Files up to this size are read for their digest before they are overwritten.
const OVERWRITTEN_FILE: u64 = 16 << 20;
/// How many files one call reads only because they are removed or moved, so that `rm -r` stays quick.
const DIGESTS_A_CALL: usize = 128;
/// After this many names, a move lists no more directories. What the host adds to those just moves along.
const NAMES_A_MOVE: usize = 10_000;
/// After this many, it notes only the names of files. What the host writes to those moves along too.
const STAMPS_A_MOVE: usize = 1000;

/// XXH3's 128 bits, little-endian. It tells edits apart; a script cannot choose the host's, so it need not be secure.
pub(crate) type Digest = [u8; 16];

/// Stored state holds these, encoded by position: never change or reorder a variant or a field, only add variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fingerprint {
    /// Only the name was seen, in a directory that was moved.
    Named,
    /// The digest decides where there is one, and otherwise the stamp.
    File {
        mode: u32,
        size: u64,
        stamp: Stamp,
        digest: Option<Digest>,
    },
    /// With `is_listed`, each entry that it had has a fingerprint.
    Directory {
        mode: u32,
        is_listed: bool,
    },
    Symlink {
        target: Digest,
    },
    /// A fifo, a device or a socket.
    Special,
}

/// What an edit changes besides the bytes. Times are nanoseconds since 1970, wrapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) inode: u64,
    pub(crate) modified: i64,
    /// `None` for a file with several names, because removing another of them moves this time.
    pub(crate) changed: Option<i64>,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Stamp {
        let changed = (metadata.links <= 1).then_some(metadata.changed as i64);
        Stamp { inode: metadata.inode, modified: metadata.modified as i64, changed }
    }

    pub(super) fn matches(&self, metadata: &Metadata) -> bool {
        (self.inode, self.modified) == (metadata.inode, metadata.modified as i64)
            && self.changed.is_none_or(|changed| changed == metadata.changed as i64)
    }
}

pub(super) fn digest_of(bytes: &[u8]) -> Digest {
    xxh3_128(bytes).to_le_bytes()
}

#[derive(Default)]
pub(super) struct Digester(Xxh3Default);

impl Digester {
    pub(super) fn add(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub(super) fn finish(&self) -> Digest {
        self.0.digest128().to_le_bytes()
    }
}

/// What a call has read and not yet put among the fingerprints, because reading cannot change the volume.
#[derive(Default)]
pub(super) struct Sightings {
    waiting: RefCell<Vec<(Arc<Lower>, Option<Digest>)>>,
    digests_taken: usize,
}

/// Follows the reads of one open file of an overlay. The digest is of the very bytes that the script got, so it
/// catches an edit that the host's clock is too coarse to show.
#[derive(Default)]
pub(super) struct Watch(Cell<Option<(Arc<Lower>, Progress)>>);

/// How far the file has been read, from its start and in order.
type Progress = Option<Box<(u64, Digester)>>;

impl Volume {
    pub(super) fn is_reviewed(&self, mount: u32) -> bool {
        !system::is_built_in(mount) && self.mode_of(mount) == MountMode::Overlay
    }

    pub(super) fn fingerprint(&self, mount: u32, path: &[u8]) -> Option<Fingerprint> {
        self.files.mounts[mount as usize].seen.get(path)
    }

    pub(super) fn set_fingerprint(&mut self, mount: u32, path: &[u8], fingerprint: Fingerprint) {
        self.trail_sight(mount, path);
        self.files.mounts[mount as usize].seen.insert(path, fingerprint);
    }

    pub(super) fn watch(&mut self, lower: Arc<Lower>) -> Watch {
        self.record_sightings();
        Watch(Cell::new(self.is_reviewed(lower.mount).then_some((lower, None))))
    }

    /// A script has got `bytes`, from `offset` of the watched file.
    pub(super) fn see_read(&self, watch: &Watch, bytes: &[u8], offset: u64) {
        let Some((lower, progress)) = watch.0.take() else { return };
        let (size, end) = (lower.metadata.size, offset + bytes.len() as u64);
        let mut waiting = self.sightings.waiting.borrow_mut();
        if progress.is_none() {
            if offset == 0 && end == size && size <= SMALL_FILE {
                return waiting.push((lower, Some(digest_of(bytes))));
            }
            waiting.push((lower.clone(), None));
        }
        let done = progress.as_ref().map_or(0, |progress| progress.0);
        if size > SMALL_FILE || offset > done || end > size {
            return;
        }
        let mut progress = progress.unwrap_or_default();
        progress.1.add(bytes.get((done - offset) as usize..).unwrap_or_default());
        progress.0 = done.max(end);
        if end == size {
            waiting.push((lower, Some(progress.1.finish())));
        } else {
            watch.0.set(Some((lower, Some(progress))));
        }
    }

    pub(super) fn record_sightings(&mut self) {
        let mut waiting = self.sightings.waiting.take();
        for (lower, digest) in waiting.drain(..) {
            self.record_file(&lower, &lower.metadata, digest);
        }
        self.sightings.waiting.replace(waiting);
    }

    /// The first sight stands. A later one of the same file can only add the digest.
    fn record_file(&mut self, lower: &Lower, metadata: &Metadata, digest: Option<Digest>) {
        let (mode, size, stamp) = match self.fingerprint(lower.mount, &lower.path) {
            None | Some(Fingerprint::Named) => (metadata.mode, metadata.size, Stamp::of(metadata)),
            Some(Fingerprint::File { mode, size, stamp, digest: None })
                if digest.is_some() && size == metadata.size && stamp.matches(metadata) =>
            {
                (mode, size, stamp)
            }
            Some(_) => return,
        };
        self.set_fingerprint(lower.mount, &lower.path, Fingerprint::File { mode, size, stamp, digest });
    }

    /// The file's bytes, which have this digest, were copied into memory.
    pub(super) fn see_copied(&mut self, lower: &Lower, metadata: &Metadata, digest: Digest) {
        if self.is_reviewed(lower.mount) {
            self.record_sightings();
            self.record_file(lower, metadata, Some(digest));
        }
    }

    fn lacks_digest(&self, lower: &Lower) -> bool {
        matches!(self.fingerprint(lower.mount, &lower.path), Some(Fingerprint::File { digest: None, .. }))
    }

    /// Gives `take` the bytes of a provider's file, block by block, and then the metadata that it had when opened.
    pub(super) fn stream_lower(
        &self,
        (mount, path): (u32, &[u8]),
        take: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<Metadata> {
        let file = self.provider(mount).open(path, OpenFlags::READ, 0)?;
        let metadata = file.metadata()?;
        let (mut block, mut offset) = (Buffer::new(), 0);
        block.resize(metadata.size.clamp(4096, 64 << 10) as usize, 0)?;
        loop {
            let count = file.read_at(&mut block, offset)?.min(block.len());
            if count == 0 {
                return Ok(metadata);
            }
            fuel::burn(count / fuel::BYTES_PER_UNIT);
            self.check_time()?;
            take(&block[..count])?;
            offset += count as u64;
        }
    }

    /// For work that stays within the volume for long, and so cannot tick.
    pub(super) fn check_time(&self) -> Result<()> {
        self.broker.interruption().map_or(Ok(()), |interruption| Err(self.budget.interrupt(interruption)))
    }

    /// A file that cannot be read keeps only its stamp.
    fn take_digest(&mut self, lower: &Lower) {
        let mut digester = Digester::default();
        let add = &mut |bytes: &[u8]| {
            digester.add(bytes);
            Ok(())
        };
        if let Ok(metadata) = self.stream_lower((lower.mount, &lower.path), add) {
            self.record_file(lower, &metadata, Some(digester.finish()));
        }
    }

    /// The file's bytes are about to be thrown away.
    pub(super) fn see_overwritten(&mut self, lower: &Lower) {
        self.record_sightings();
        if self.lacks_digest(lower) && lower.metadata.size <= OVERWRITTEN_FILE {
            self.take_digest(lower);
        }
    }

    /// The entry is about to be copied up, changed or removed.
    pub(super) fn see(&mut self, lower: &Lower) {
        if !self.is_reviewed(lower.mount) {
            return;
        }
        self.record_sightings();
        let Lower { mount, path, metadata } = lower;
        if metadata.is_file() {
            self.record_file(lower, metadata, None);
            if self.sightings.digests_taken < DIGESTS_A_CALL && metadata.size <= SMALL_FILE && self.lacks_digest(lower)
            {
                self.sightings.digests_taken += 1;
                self.take_digest(lower);
            }
        } else if matches!(self.fingerprint(*mount, path), None | Some(Fingerprint::Named)) {
            let fingerprint = match metadata.kind {
                FileKind::Directory => Fingerprint::Directory { mode: metadata.mode, is_listed: false },
                FileKind::Symlink => Fingerprint::Symlink {
                    target: digest_of(&self.provider(*mount).read_link(path).unwrap_or_default()),
                },
                _ => Fingerprint::Special,
            };
            self.set_fingerprint(*mount, path, fingerprint);
        }
    }

    /// Lists the host's directories that have just moved with `id`, the nearest first.
    pub(super) fn see_moved(&mut self, id: InodeId) {
        if self.files.inode(id).ok().and_then(|inode| inode.mount).is_none_or(|mount| !self.is_reviewed(mount)) {
            return;
        }
        let (mut queue, mut names) = (VecDeque::from([Node::Memory(id)]), 0);
        while let Some(node) = queue.pop_front().filter(|_| names < NAMES_A_MOVE) {
            let upper = match node {
                Node::Memory(id) => self.files.directory(id).ok().map(|directory| directory.entries.clone()),
                Node::Lower(_) => None,
            };
            let lower = self.lower_of(&node).cloned();
            if lower.as_ref().is_some_and(|lower| lower.path.is_empty()) {
                continue;
            }
            for (_, entry) in upper.iter().flatten().take(NAMES_A_MOVE) {
                names += 1;
                queue.extend(entry.filter(|entry| entry.1 == FileKind::Directory).map(|entry| Node::Memory(entry.0)));
            }
            let Some(lower) = lower else { continue };
            self.see(&lower);
            let (mount, path) = (lower.mount, &lower.path);
            let Some(Fingerprint::Directory { mode, is_listed: false }) = self.fingerprint(mount, path) else {
                continue;
            };
            let Ok(entries) = self.list(&node) else { continue };
            self.set_fingerprint(mount, path, Fingerprint::Directory { mode, is_listed: true });
            for entry in entries.iter().filter(|entry| upper.as_ref().is_none_or(|own| !own.contains_key(&*entry.name)))
            {
                let path = join(path, &entry.name);
                names += 1;
                if path.len() > PATH_LIMIT {
                    continue;
                } else if self.fingerprint(mount, &path).is_none() {
                    self.set_fingerprint(mount, &path, Fingerprint::Named);
                }
                if names < if entry.kind == FileKind::Directory { NAMES_A_MOVE } else { STAMPS_A_MOVE }
                    && let Ok(metadata) = self.query(mount, &path)
                {
                    let lower = Arc::new(Lower { mount, path: (*path).into(), metadata });
                    self.see(&lower);
                    queue.extend(metadata.is_directory().then_some(Node::Lower(lower)));
                }
            }
        }
        fuel::burn(names * 4);
    }
}
