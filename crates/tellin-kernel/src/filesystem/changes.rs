//! The log of the paths that a call has dirtied.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use foldhash::fast::FixedState;

use super::resolve::join;
use super::{Body, InodeId, Located, Node, ROOT, Volume};
use crate::memory::Charge;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: Vec<u8>,
    pub kind: ChangeKind,
}

const ENTRY_OVERHEAD: usize = 96;

#[derive(Default)]
pub(super) struct Log {
    /// Whether each path existed when the call began.
    existed: HashMap<Vec<u8>, bool, FixedState>,
    /// Files that were changed through `/dev/fd`. Their names are looked for once, at the end.
    nameless: BTreeSet<InodeId>,
    charge: Charge,
}

impl Log {
    pub(super) fn record(&mut self, path: Vec<u8>, existed: bool) {
        if let Entry::Vacant(entry) = self.existed.entry(path) {
            self.charge.note(entry.key().len() + ENTRY_OVERHEAD);
            entry.insert(existed);
        }
    }

    pub(super) fn has(&self, path: &[u8]) -> bool {
        self.existed.contains_key(path)
    }

    /// Forgets a path that this call made, so that temporary files leave nothing behind.
    pub(super) fn record_removal(&mut self, path: Vec<u8>) {
        if self.existed.get(&path) == Some(&false) {
            self.existed.remove(&path);
            self.charge.shrink(path.len() + ENTRY_OVERHEAD);
        } else {
            self.record(path, true);
        }
    }
}

impl Volume {
    pub(super) fn log(&mut self, located: &Located, existed: bool) {
        match &located.node {
            Some(node) if located.is_nameless() => self.log_nameless(node),
            _ => self.path_of(located).into_iter().for_each(|path| self.changes.record(path, existed)),
        }
    }

    pub(super) fn log_nameless(&mut self, node: &Node) {
        match self.current(node) {
            Node::Memory(id) if self.changes.nameless.insert(id) => self.changes.charge.note(16),
            Node::Memory(_) => {}
            lower => self.directory_path(&lower).into_iter().for_each(|path| self.changes.record(path, true)),
        }
    }

    fn name_the_nameless(&mut self) {
        let nameless = std::mem::take(&mut self.changes.nameless);
        for (parent, inode) in self.files.inodes.iter() {
            let Body::Directory(directory) = &inode.body else { continue };
            for (name, _) in
                directory.entries.iter().filter(|entry| entry.1.is_some_and(|(id, _)| nameless.contains(&id)))
            {
                if let Ok(path) = self.directory_path(&Node::Memory(*parent)) {
                    self.changes.record(join(&path, name).to_vec(), true);
                }
            }
        }
    }

    pub(super) fn log_removal(&mut self, located: &Located) {
        if let Ok(path) = self.path_of(located) {
            self.changes.record_removal(path);
        }
    }

    /// Judges each dirtied path by whether it exists now.
    pub(super) fn take_changes(&mut self) -> Vec<Change> {
        self.is_privileged = true;
        if !self.changes.nameless.is_empty() {
            self.name_the_nameless();
        }
        let mut dirtied = Vec::from_iter(std::mem::take(&mut self.changes).existed);
        dirtied.sort_unstable();
        // The directories on the way to the path before, each with where its name ends. No limit on time applies any
        // more, so no path is walked from the root again.
        let (mut trail, mut before) = (vec![(0, Some(Node::Memory(ROOT)))], &[][..]);
        let mut kinds = Vec::with_capacity(dirtied.len());
        for (path, existed) in &dirtied {
            let shared = path.iter().zip(before).take_while(|(left, right)| left == right).count();
            trail.truncate(trail.partition_point(|step| step.0 < shared).max(1));
            let (mut end, mut node) = trail[trail.len() - 1].clone();
            for name in path[end + 1..].split(|byte| *byte == b'/') {
                end += 1 + name.len();
                node = node.and_then(|directory| Some(self.step(&directory, name, end == path.len()).ok()??.0));
                trail.push((end, node.clone()));
            }
            before = path;
            kinds.push(match (existed, node.is_some()) {
                (false, true) => Some(ChangeKind::Created),
                (true, true) => Some(ChangeKind::Modified),
                (true, false) => Some(ChangeKind::Deleted),
                (false, false) => None,
            });
        }
        dirtied.into_iter().zip(kinds).filter_map(|((path, _), kind)| Some(Change { path, kind: kind? })).collect()
    }
}
