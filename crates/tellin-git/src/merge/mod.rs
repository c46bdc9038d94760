//! Three-way merges, and the state of an operation that has stopped at one.

mod directories;
pub mod lines;
pub mod picking;
mod trees;

use crate::prelude::*;
use crate::worktree::Slot;
pub use trees::Merged;

#[derive(Clone, Copy, Default)]
pub struct Strategy {
    pub lines: lines::Settings,
    pub ignores_renames: bool,
}

impl Strategy {
    pub fn read(git: &Git, words: &[&[u8]]) -> Result<Strategy> {
        let mut strategy = Strategy {
            lines: lines::Settings::usual(git)?,
            ignores_renames: git.config.switch("merge.renames").or(git.config.switch("diff.renames")) == Some(false),
        };
        strategy.lines.method.algorithm = tellin_text::diff::git::Algorithm::Histogram;
        for word in words {
            match *word {
                b"ours" | b"theirs" => {
                    strategy.lines.favoured =
                        Some(if *word == b"ours" { lines::Take::Ours } else { lines::Take::Theirs })
                }
                b"no-renames" | b"find-renames" => strategy.ignores_renames = *word == b"no-renames",
                b"histogram" => {}
                _ => return Err(unsupported!["the strategy option ", word]),
            }
        }
        Ok(strategy)
    }

    pub fn from_arguments(git: &Git, given: &Arguments) -> Result<Strategy> {
        match given.value("--strategy") {
            None | Some(b"ort" | b"recursive") => Strategy::read(git, &given.values("--strategy-option")),
            Some(other @ (b"ours" | b"resolve" | b"octopus" | b"subtree")) => {
                Err(unsupported!["the merge strategy ", other])
            }
            Some(other) => Err(failed!["Could not find merge strategy '", other, "'."]),
        }
    }
}

impl Git<'_> {
    /// Fails, as git does, if the index has conflicts. `action` is such as `Merging`.
    pub fn require_resolved(&self, index: &Index, action: &str) -> Result {
        if !index.has_conflicts() {
            return Ok(());
        }
        tell!(self, "error: ", action, " is not possible because you have unmerged files.");
        self.hint(b"Fix them up in the work tree, and then use 'git add/rm <file>'\nas appropriate to mark resolution and make a commit.");
        Err(fatal!["Exiting because of an unresolved conflict."])
    }

    /// Whether the index holds just this tree, as it must for a merge into it. If not, it says what is in the way.
    pub fn is_index_at(&self, index: &Index, tree: Id) -> Result<bool> {
        let staged = self.staged_changes(tree, index, &Pathspec::default())?;
        if !staged.is_empty() {
            let paths = bstr::join(" ", staged.iter().map(|change| &change.path));
            tell!(self, "error: Your local changes to the following files would be overwritten by merge:\n  ", paths);
        }
        Ok(staged.is_empty())
    }

    /// Takes the work tree and the index from `ours` to the result, with its conflicts. False if local changes are in
    /// the way, and then nothing has changed.
    pub fn install(&self, index: &mut Index, ours: Id, merged: &Merged) -> Result<bool> {
        if !self.advance(index, ours, merged.tree, "merge")? {
            return Ok(false);
        }
        merged.conflicts.iter().try_for_each(|(path, stages)| index.put(path, Slot::Conflict(*stages)))?;
        index.save(self).map(|()| true)
    }

    /// The comment that lists the conflicts, for the end of a message.
    pub fn conflict_note(&self, merged: &Merged) -> Vec<u8> {
        let paths =
            Vec::from_iter(merged.conflicts.keys().flat_map(|path| cat![self.comment_mark(), "\t", path, "\n"]));
        cat![(!paths.is_empty()).then(|| cat!["\n", self.comment_mark(), " Conflicts:\n"]), paths]
    }

    /// Forgets a merge, a pick or a revert that has not been committed.
    pub fn forget_operation(&self) -> Result {
        let names =
            ["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "AUTO_MERGE", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
        let was_picking = self.has("CHERRY_PICK_HEAD") || self.has("REVERT_HEAD");
        names.into_iter().try_for_each(|name| self.remove(name))?;
        if was_picking && self.read_line("sequencer/todo")?.lines().count() == 1 {
            self.remove("sequencer")
        } else {
            Ok(())
        }
    }
}
