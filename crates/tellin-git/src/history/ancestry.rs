//! How commits are related.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Walk;
use crate::prelude::*;
use crate::store::checksum;

impl Git<'_> {
    /// The common ancestors that the search meets first. One may still be an ancestor of another.
    fn meeting_points(&self, one: Id, others: &[Id]) -> Result<Vec<Id>> {
        const BOTH: u8 = 3;
        const STALE: u8 = 4;
        let (mut marks, mut queue, mut found) = (HashMap::<Id, u8>::default(), BinaryHeap::new(), Vec::new());
        let (mut pending, mut order) =
            (Vec::from_iter([(one, 1)].into_iter().chain(others.iter().map(|other| (*other, 2)))), 0usize);
        loop {
            for (id, mark) in pending.drain(..) {
                let own = marks.entry(id).or_default();
                if *own & mark != mark {
                    (*own, order) = (*own | mark, order + 1);
                    queue.push((self.store.commit(id)?.committer.when.seconds, Reverse(order), id));
                }
            }
            let is_live = queue.iter().any(|entry| marks[&entry.2] & STALE == 0);
            let Some((.., id)) = queue.pop().filter(|_| is_live) else { break };
            let mut mark = marks[&id];
            if mark == BOTH {
                found.extend((!found.contains(&id)).then_some(id));
                mark |= STALE;
            }
            pending.extend(self.store.commit(id)?.parents.iter().map(|parent| (*parent, mark)));
        }
        found.retain(|id| marks[id] & STALE == 0);
        Ok(found)
    }

    pub fn is_ancestor(&self, ancestor: Id, descendant: Id) -> Result<bool> {
        Ok(ancestor == descendant || self.meeting_points(ancestor, &[descendant])?.contains(&ancestor))
    }

    /// Without those that another reaches.
    pub fn independent(&self, ids: &[Id]) -> Result<Vec<Id>> {
        let mut kept = Vec::new();
        for &id in ids {
            let others = Vec::from_iter(ids.iter().copied().filter(|other| *other != id));
            if !kept.contains(&id) && (others.is_empty() || !self.meeting_points(id, &others)?.contains(&id)) {
                kept.push(id);
            }
        }
        Ok(kept)
    }

    /// From the newest.
    pub fn merge_bases(&self, one: Id, others: &[Id]) -> Result<Vec<Id>> {
        let bases = self.independent(&self.meeting_points(one, others)?)?;
        let mut bases = bases.into_iter().map(|id| self.store.commit(id)).collect::<Result<Vec<_>>>()?;
        bases.sort_by_key(|base| Reverse(base.committer.when.seconds));
        Ok(bases.iter().map(|base| base.id).collect())
    }

    pub fn commits_between(&self, tips: &[Id], bottoms: &[Id]) -> Result<Vec<Rc<Commit>>> {
        Walk::between(self, tips, bottoms)?.commits()
    }

    /// How many commits each has that the other lacks.
    pub fn divergence(&self, own: Id, other: Id) -> Result<[usize; 2]> {
        Ok([self.commits_between(&[own], &[other])?.len(), self.commits_between(&[other], &[own])?.len()])
    }

    pub fn first_parent_tree(&self, commit: &Commit) -> Result<Id> {
        self.store.tree_of(commit.parents.first().copied())
    }

    /// The same for commits that make the same change, wherever in the files that is.
    pub fn patch_identity(&self, commit: &Commit) -> Result<Id> {
        let changes = self.compare_trees(self.first_parent_tree(commit)?, commit.tree, &Pathspec::default())?;
        let patch = self.plain_patch(&changes)?;
        let lines = patch.lines().filter(|line| !line.starts_with(b"@@ ") && !line.starts_with(b"index "));
        Ok(checksum(&[&Vec::from_iter(lines.flatten().copied().filter(|byte| !byte.is_ascii_whitespace()))]))
    }

    /// Those of `own` whose change one of `others` makes too.
    pub fn equivalents(&self, own: &[Rc<Commit>], others: &[Rc<Commit>]) -> Result<HashSet<Id>> {
        let paths = |commit: &Commit| -> Result<Vec<Vec<u8>>> {
            let changes = self.compare_trees(self.first_parent_tree(commit)?, commit.tree, &Pathspec::default())?;
            Ok(changes.into_iter().map(|change| change.path).collect())
        };
        let (mut by_paths, mut found) = (HashMap::<_, Vec<&Commit>>::default(), HashSet::default());
        for commit in own.iter().filter(|commit| commit.parents.len() < 2 && !others.is_empty()) {
            by_paths.entry(paths(commit)?).or_default().push(commit);
        }
        for other in others.iter().filter(|commit| commit.parents.len() < 2 && !own.is_empty()) {
            for commit in by_paths.get(&paths(other)?).into_iter().flatten() {
                found.extend((self.patch_identity(commit)? == self.patch_identity(other)?).then_some(commit.id));
            }
        }
        Ok(found)
    }
}
