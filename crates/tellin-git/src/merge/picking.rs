//! Applying one commit's change, or its reverse, to `HEAD`.

use super::{Merged, Strategy};
use crate::prelude::*;

#[derive(Clone, Copy, Default)]
pub struct Pick {
    pub reverts: bool,
    /// Which parent of a merge, from 1, its change is counted from.
    pub mainline: Option<usize>,
    /// Whether it goes on top of what is staged, and not only of `HEAD`.
    pub onto_index: bool,
    pub strategy: Strategy,
}

impl Pick {
    pub fn command(&self) -> &'static str {
        if self.reverts { "revert" } else { "cherry-pick" }
    }

    pub fn parent(&self, commit: &Commit) -> Result<Option<Id>> {
        match (self.mainline, &commit.parents[..]) {
            (_, []) => Ok(None),
            (None, [_, _, ..]) => Err(failed!["commit ", commit.id, " is a merge but no -m option was given."]),
            (which, parents) => {
                let parent = which.unwrap_or(1).checked_sub(1).and_then(|place| parents.get(place));
                parent
                    .map(|parent| Some(*parent))
                    .ok_or_else(|| failed!["commit ", commit.id, " does not have parent ", which])
            }
        }
    }

    /// Changes the work tree and the index. `Failed` if nothing could be done.
    pub fn apply(&self, git: &Git, commit: &Commit) -> Result<Merged> {
        let mut index = Index::load(git)?;
        if index.has_conflicts() {
            return Err(failed![
                if self.reverts { "Reverting" } else { "Cherry-picking" },
                " is not possible because you have unmerged files."
            ]);
        }
        let ours = index.tree(git, true)?;
        if !self.onto_index && ours != git.head_tree()? {
            return Err(failed![
                "your local changes would be overwritten by ",
                self.command(),
                ".\nhint: commit your changes or stash them to proceed."
            ]);
        }
        let (parent, label) =
            (self.parent(commit)?, cat![git.short_id(commit.id)?, " (", commit.message.lines().next(), ")"]);
        let before = parent.map_or(cat!["(empty tree)"], |_| cat!["parent of ", label]);
        let (mut trees, mut labels) = ([git.store.tree_of(parent)?, ours, commit.tree], [&before[..], b"HEAD", &label]);
        if self.reverts {
            trees.swap(0, 2);
            labels.swap(0, 2);
        }
        let merged = git.merge_trees(trees, labels, self.strategy)?;
        if git.install(&mut index, ours, &merged)? {
            Ok(merged)
        } else {
            Err(failed!["could not apply ", git.short_id(commit.id)?])
        }
    }
}
