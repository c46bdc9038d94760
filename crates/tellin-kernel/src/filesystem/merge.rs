//! Bringing a branch's changes into its parent's files.
//!
//! The two number their new inodes alike, so nothing can be copied across as it is. The branch keeps a trail of what it
//! did to names, which the parent does again through its own checks. Contents and attributes follow, as they ended up.

use std::collections::{BTreeMap, BTreeSet};

use super::fingerprint::Fingerprint;
use super::{Body, Filesystem, InodeId, Located, Lower, NewEntry, Node, ROOT, Volume, system};
use crate::memory::Charge;
use crate::{Change, ChangeKind, Errno, MountMode, Result, fuel};

const ENTRY_OVERHEAD: usize = 96;

/// The paths are absolute, and have no link in them.
enum Step {
    Create { path: Vec<u8>, id: InodeId, entry: Made },
    Link { existing: InodeId, path: Vec<u8> },
    Remove { path: Vec<u8>, is_directory: bool },
    Rename { from: Vec<u8>, to: Vec<u8>, replaces: bool },
}

enum Made {
    File(u32),
    Directory(u32),
    Fifo(u32),
    Symlink(Vec<u8>),
}

/// What a branch has done to the files in memory.
#[derive(Default)]
pub(super) struct Trail {
    steps: Vec<Step>,
    /// The inodes whose content or attributes it has changed.
    touched: BTreeSet<InodeId>,
    /// The provider's entry that each inode was copied up from.
    copied: BTreeMap<InodeId, (u32, Box<[u8]>)>,
    /// The providers' entries that it has taken a fingerprint of.
    seen: Vec<(u32, Box<[u8]>)>,
    size: usize,
}

/// The files of a branch that has ended.
pub(crate) struct Fork {
    files: Filesystem,
    trail: Trail,
    changes: Vec<Change>,
}

impl Fork {
    pub(crate) fn footprint(&self) -> usize {
        self.trail.size + self.changes.iter().map(|change| change.path.len() + ENTRY_OVERHEAD).sum::<usize>()
    }
}

/// The paths that merged branches have changed, each with its branch and whether that only made a directory there.
#[derive(Default)]
pub(crate) struct Claims(BTreeMap<Vec<u8>, (usize, bool)>, Charge);

/// Why a branch's changes could not be kept.
#[derive(Debug)]
pub struct Clash {
    pub path: Vec<u8>,
    /// The branch that changed it first, counting from 1, if it is known.
    pub other: Option<usize>,
    /// `EEXIST` if something else has changed the path.
    pub errno: Errno,
}

/// The parent's inode for each that the branch made.
#[derive(Default)]
struct Counterparts {
    made: BTreeMap<InodeId, InodeId>,
    /// The directories that the branch made, and that the parent had by then.
    adopted: BTreeSet<Vec<u8>>,
}

impl Volume {
    pub(crate) fn begin_trail(&mut self) {
        self.trail = Some(Box::default());
    }

    pub(crate) fn end_trail(&mut self, files: Filesystem, changes: Vec<Change>) -> Fork {
        let (trail, _charge) = *self.trail.take().unwrap_or_default();
        Fork { files, trail, changes }
    }

    /// `add` gives the bytes of paths that it has added, or `None` if it has added nothing.
    #[inline]
    fn extend_trail(&mut self, add: impl FnOnce(&Volume, &mut Trail) -> Option<usize>) {
        let Some(mut taken) = self.trail.take() else { return };
        let (trail, charge) = &mut *taken;
        if let Some(length) = add(self, trail) {
            trail.size += length + ENTRY_OVERHEAD;
            charge.note(length + ENTRY_OVERHEAD);
        }
        self.trail = Some(taken);
    }

    fn trail_step(&mut self, located: &Located, step: impl FnOnce(Vec<u8>) -> Step) {
        self.extend_trail(|volume, trail| {
            let path = volume.path_of(located).ok()?;
            let length = path.len();
            trail.steps.push(step(path));
            Some(2 * length)
        });
    }

    pub(super) fn trail_creation(&mut self, located: &Located, id: InodeId, entry: NewEntry) {
        let entry = || match entry {
            NewEntry::File(mode) => Made::File(mode),
            NewEntry::Directory(mode) => Made::Directory(mode),
            NewEntry::Fifo(mode) => Made::Fifo(mode),
            NewEntry::Symlink(target) => Made::Symlink(target.to_vec()),
        };
        self.trail_step(located, |path| Step::Create { path, id, entry: entry() });
    }

    pub(super) fn trail_link(&mut self, existing: InodeId, located: &Located) {
        self.trail_step(located, |path| Step::Link { existing, path });
    }

    pub(super) fn trail_removal(&mut self, located: &Located, is_directory: bool) {
        self.trail_step(located, |path| Step::Remove { path, is_directory });
    }

    pub(super) fn trail_rename(&mut self, from: &[u8], to: &Located) {
        self.trail_step(to, |path| Step::Rename { from: from.to_vec(), to: path, replaces: to.node.is_some() });
    }

    #[inline]
    pub(super) fn trail_touch(&mut self, id: InodeId) {
        self.extend_trail(|_, trail| trail.touched.insert(id).then_some(0));
    }

    pub(super) fn trail_copy(&mut self, id: InodeId, mount: u32, path: &[u8]) {
        self.extend_trail(|_, trail| trail.copied.insert(id, (mount, path.into())).is_none().then_some(path.len()));
    }

    #[inline]
    pub(super) fn trail_sight(&mut self, mount: u32, path: &[u8]) {
        self.extend_trail(|_, trail| {
            trail.seen.push((mount, path.into()));
            Some(path.len())
        });
    }

    fn is_written_through(&self, path: &[u8]) -> bool {
        let holds = |guest: &[u8]| path.strip_prefix(guest).is_some_and(|rest| matches!(rest, [] | [b'/', ..]));
        let mounts = self.files.mounts.iter().skip(system::BUILT_IN).filter(|mount| holds(&mount.guest));
        mounts.max_by_key(|mount| mount.guest.len()).is_some_and(|mount| mount.mode == MountMode::ReadWrite)
    }

    fn log_change(&mut self, Change { path, kind }: &Change) {
        match kind {
            ChangeKind::Deleted => self.changes.record_removal(path.clone()),
            _ => self.changes.record(path.clone(), *kind == ChangeKind::Modified),
        }
    }

    /// Takes note of what a branch did to `rw` mounts, which stays done however the branch ended. Tells whether it did
    /// anything.
    pub(crate) fn take_direct_changes(&mut self, fork: &Fork) -> bool {
        let generation = self.write_generation;
        for change in &fork.changes {
            if self.is_written_through(&change.path) {
                self.log_change(change);
                self.known_directories.clear();
                self.write_generation += 1;
            }
        }
        self.write_generation != generation
    }

    /// Keeps all the changes of the branch `number`, which was forked from `base`, or none.
    pub(crate) fn merge(
        &mut self,
        base: &Filesystem,
        fork: &Fork,
        number: usize,
        claims: &mut Claims,
    ) -> Result<(), Clash> {
        fuel::burn((fork.trail.seen.len() + fork.trail.steps.len() + fork.changes.len()) * fuel::KERNEL_CALL);
        let made = fork.trail.steps.iter().filter_map(|step| match step {
            Step::Create { path, entry: Made::Directory(_), .. } => Some(&path[..]),
            _ => None,
        });
        let directories: BTreeSet<&[u8]> = made.collect();
        let only_makes_directory =
            |change: &Change| change.kind == ChangeKind::Created && directories.contains(&*change.path);
        for change in &fork.changes {
            if let Some(&(other, is_directory)) = claims.0.get(&change.path)
                && !(is_directory && only_makes_directory(change))
            {
                return Err(Clash { path: change.path.clone(), other: Some(other), errno: Errno::EEXIST });
            }
        }
        self.record_sightings();
        for (mount, path) in &fork.trail.seen {
            let is_first = matches!(self.fingerprint(*mount, path), None | Some(Fingerprint::Named));
            if let Some(fingerprint) = fork.files.mounts[*mount as usize].seen.get(path).filter(|_| is_first) {
                self.set_fingerprint(*mount, path, fingerprint);
            }
        }
        self.follow_or_undo(base, fork)?;
        for change in &fork.changes {
            if !self.is_written_through(&change.path) {
                self.log_change(change);
            }
            claims.0.entry(change.path.clone()).or_insert_with(|| {
                claims.1.note(change.path.len() + ENTRY_OVERHEAD);
                (number, only_makes_directory(change))
            });
        }
        Ok(())
    }

    fn follow_or_undo(&mut self, base: &Filesystem, fork: &Fork) -> Result<(), Clash> {
        if fork.trail.steps.is_empty() && fork.trail.touched.is_empty() {
            return Ok(());
        }
        let (before, log) = (self.files.clone(), std::mem::take(&mut self.changes));
        let steps = self.trail.as_ref().map(|trail| trail.0.steps.len());
        // The branch may have changed a mode to make room for a step, and modes come last here.
        let overlooked = std::mem::replace(&mut self.overlooks_modes, true);
        let followed = self.follow(base, fork);
        (self.changes, self.overlooks_modes) = (log, overlooked);
        if followed.is_err() {
            // The trail of a parent that is a branch too may know the inodes that are undone, so their keys stay used.
            self.files = Filesystem { last_inode: self.files.last_inode, ..before };
            self.last_path.take();
            self.trail.iter_mut().zip(steps).for_each(|(trail, steps)| trail.0.steps.truncate(steps));
        }
        followed
    }

    fn follow(&mut self, base: &Filesystem, fork: &Fork) -> Result<(), Clash> {
        let mut counterparts = Counterparts::default();
        for step in &fork.trail.steps {
            let (Step::Create { path, .. }
            | Step::Link { path, .. }
            | Step::Remove { path, .. }
            | Step::Rename { to: path, .. }) = step;
            let clash = |errno| Clash { path: path.clone(), other: None, errno };
            self.repeat(step, fork, &mut counterparts).map_err(clash)?;
        }
        for &id in &fork.trail.touched {
            if let Err(errno) = self.take_inode(id, base, fork, &counterparts) {
                return Err(Clash { path: fork.files.name_of(id).unwrap_or_default(), other: None, errno });
            }
        }
        Ok(())
    }

    /// A link that has taken the place of a directory on the way must not lead the change elsewhere.
    fn locate_exactly(&mut self, path: &[u8]) -> Result<Located> {
        let located = self.locate_entry(&Node::Memory(ROOT), path)?;
        if self.path_of(&located)? == path { Ok(located) } else { Err(Errno::EEXIST) }
    }

    fn repeat(&mut self, step: &Step, fork: &Fork, counterparts: &mut Counterparts) -> Result<()> {
        match step {
            Step::Create { path, id, entry } => {
                let located = self.locate_exactly(path)?;
                let entry = match (entry, &located.node) {
                    (Made::Directory(_), Some(node)) if self.metadata(node)?.is_directory() => {
                        counterparts.made.insert(*id, self.copy_up(node)?);
                        counterparts.adopted.insert(path.clone());
                        return Ok(());
                    }
                    (_, Some(_)) => return Err(Errno::EEXIST),
                    (Made::File(mode), _) => NewEntry::File(*mode),
                    (Made::Directory(mode), _) => NewEntry::Directory(*mode),
                    (Made::Fifo(mode), _) => NewEntry::Fifo(*mode),
                    (Made::Symlink(target), _) => NewEntry::Symlink(target),
                };
                self.prepare_entry(&located)?;
                counterparts.made.insert(*id, self.create_in_memory(&located, entry)?);
                Ok(())
            }
            Step::Link { existing, path } => {
                let existing = Located::nameless(Node::Memory(self.counterpart(*existing, fork, counterparts)?));
                let located = self.locate_exactly(path)?;
                self.link(&existing, &located)
            }
            Step::Remove { path, .. } if counterparts.adopted.remove(path) => Ok(()),
            Step::Remove { path, is_directory } => {
                let located = self.locate_exactly(path)?;
                if *is_directory { self.rmdir(&located) } else { self.unlink(&located) }
            }
            Step::Rename { from, to, replaces } => {
                let (source, target) = (self.locate_exactly(from)?, self.locate_exactly(to)?);
                if counterparts.adopted.contains(from) || target.node.is_some() != *replaces {
                    return Err(Errno::EEXIST);
                }
                self.rename(&source, &target)
            }
        }
    }

    fn counterpart(&mut self, id: InodeId, fork: &Fork, counterparts: &Counterparts) -> Result<InodeId> {
        let Some((mount, path)) = fork.trail.copied.get(&id) else {
            return Ok(counterparts.made.get(&id).copied().unwrap_or(id));
        };
        if let Some(copy) = self.copy_of(*mount, path) {
            return Ok(copy);
        }
        let metadata = self.query(*mount, path)?;
        self.copy_up(&Node::Lower(Lower { mount: *mount, path: path.clone(), metadata }.into()))
    }

    /// Gives the counterpart of an inode the content and the attributes that the branch left it with.
    fn take_inode(&mut self, id: InodeId, base: &Filesystem, fork: &Fork, counterparts: &Counterparts) -> Result<()> {
        let Some(theirs) = fork.files.inode(id).ok().filter(|inode| inode.metadata.links > 0) else { return Ok(()) };
        let own = self.counterpart(id, fork, counterparts)?;
        let (ours, old) = (self.files.inode(own)?, base.inode(id).ok());
        if let Body::File(content) = &theirs.body {
            let is_as_it_was = |body: &Body| match (old.map(|old| &old.body), body) {
                (Some(Body::File(old)), Body::File(content)) => old.is_shared_with(content),
                (Some(Body::File(_)), _) => false,
                (_, body) => matches!(body, Body::LowerFile(_)),
            };
            if !is_as_it_was(&theirs.body) {
                if !is_as_it_was(&ours.body) && !counterparts.made.contains_key(&id) {
                    return Err(Errno::EEXIST);
                }
                self.check_quota(content.stored().saturating_sub(ours.body.stored()), 0)?;
                self.copy_content(own, false)?;
                self.change_content(own, |own| *own = content.clone())?;
            }
        }
        let (new, old) = (theirs.metadata, old.map(|old| old.metadata));
        let now = self.broker.now();
        let metadata = &mut self.files.inode_mut(own)?.metadata;
        if old.is_none_or(|old| old.mode != new.mode) {
            metadata.mode = new.mode;
        }
        (metadata.accessed, metadata.modified, metadata.changed) = (new.accessed, new.modified, now);
        self.trail_touch(own);
        Ok(())
    }
}

impl Filesystem {
    /// One of an inode's paths, by a search of all the directories.
    fn name_of(&self, id: InodeId) -> Option<Vec<u8>> {
        let (mut at, name) = self.inodes.iter().find_map(|(parent, inode)| {
            let Body::Directory(directory) = &inode.body else { return None };
            let entry = directory.entries.iter().find(|entry| entry.1.is_some_and(|entry| entry.0 == id))?;
            Some((*parent, entry.0))
        })?;
        let mut names = vec![&name[..]];
        while at != ROOT {
            let directory = self.directory(at).ok()?;
            names.push(&directory.name);
            at = directory.parent;
        }
        names.push(b"");
        names.reverse();
        Some(names.join(&b'/'))
    }
}
