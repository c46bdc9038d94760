//! What differs between trees, the index and the work tree, and the forms in which git prints that.

mod combined;
mod hunks;
pub mod options;
mod patch;
mod print;
mod renames;
mod statistics;
mod words;

use std::cmp::Ordering;

pub use combined::Combined;
pub use hunks::Comparison;
pub use options::Options;
pub use renames::Renaming;
pub use statistics::{Row, Widths, renamed};

use crate::prelude::*;
use crate::worktree::{Slot, build_tree};

#[derive(Clone)]
pub struct Change {
    /// A letter of `ACDMRTU`.
    pub status: u8,
    pub path: Vec<u8>,
    pub old: Item,
    pub new: Item,
    /// For a rename, a copy, or two files that were named: the old path, and the similarity in percent.
    pub source: Option<(Vec<u8>, u32)>,
}

impl Change {
    pub fn new(path: &[u8], old: Item, new: Item) -> Change {
        let status = match (old.exists(), new.exists()) {
            (false, false) => b'U',
            (false, true) => b'A',
            (true, false) => b'D',
            _ if old.has_type_of(new) => b'M',
            _ => b'T',
        };
        Change { status, path: path.to_vec(), old, new, source: None }
    }

    pub fn old_path(&self) -> &[u8] {
        self.source.as_ref().map_or(&self.path, |source| &source.0)
    }
}

struct Descent<'a> {
    git: &'a Git<'a>,
    pathspec: &'a Pathspec,
    changes: Vec<Change>,
    charge: Charge,
    most: usize,
}

impl Descent<'_> {
    fn compare(&mut self, directory: &mut Vec<u8>, trees: [Id; 2]) -> Result {
        let store = &self.git.store;
        self.git.process.check_stack()?;
        let data = [store.read_as(trees[0], Kind::Tree)?, store.read_as(trees[1], Kind::Tree)?];
        let sides = [store.entries(trees[0], &data[0])?, store.entries(trees[1], &data[1])?];
        let (mut sides, length) = (sides.each_ref().map(Vec::as_slice), directory.len());
        while self.changes.len() < self.most {
            let order = match sides {
                [[], []] => break,
                [_, []] => Ordering::Less,
                [[], _] => Ordering::Greater,
                [[old, ..], [new, ..]] => gix_object::tree::name_order(old.0, old.1.is_tree(), new.0, new.1.is_tree()),
            };
            let [old, new] = [(0, order.is_le()), (1, order.is_ge())]
                .map(|(side, is_taken)| is_taken.then(|| sides[side].split_off_first()).flatten());
            let Some(&(name, item)) = old.or(new).filter(|_| old != new) else { continue };
            // A name with a slash could pass for a path that has been checked.
            if name.contains(&b'/') {
                return Err(fatal!["invalid path '", &directory[..length], name, "'"]);
            }
            directory.truncate(length);
            directory.extend(name);
            if item.is_tree() {
                directory.push(b'/');
                if self.pathspec.may_hold(directory) {
                    self.compare(directory, [old, new].map(|side| side.map_or(EMPTY_TREE, |side| side.1.id)))?;
                }
            } else if self.pathspec.matches(self.git, directory) {
                self.charge.grow(directory.len() + 160)?;
                let [old, new] = [old, new].map(|side| side.map_or(Item::NONE, |side| side.1));
                self.changes.push(Change::new(directory, old, new));
            }
        }
        Ok(())
    }
}

impl Git<'_> {
    fn first_changes(&self, trees: [Id; 2], pathspec: &Pathspec, most: usize) -> Result<Vec<Change>> {
        let mut descent = Descent { git: self, pathspec, changes: Vec::new(), charge: Charge::noted(0), most };
        if trees[0] != trees[1] {
            descent.compare(&mut Vec::new(), trees)?;
        }
        Ok(descent.changes)
    }

    pub fn compare_trees(&self, old: Id, new: Id, pathspec: &Pathspec) -> Result<Vec<Change>> {
        self.first_changes([old, new], pathspec, usize::MAX)
    }

    pub fn trees_differ(&self, old: Id, new: Id, pathspec: &Pathspec) -> Result<bool> {
        Ok(!self.first_changes([old, new], pathspec, 1)?.is_empty())
    }

    /// Every file of a tree.
    pub fn files_of(&self, tree: Id, pathspec: &Pathspec) -> Result<Vec<(Vec<u8>, Item)>> {
        Ok(self
            .compare_trees(EMPTY_TREE, tree, pathspec)?
            .into_iter()
            .map(|change| (change.path, change.new))
            .collect())
    }

    /// From a tree to the index. A path in conflict is `U`.
    pub fn staged_changes(&self, tree: Id, index: &Index, pathspec: &Pathspec) -> Result<Vec<Change>> {
        let mut changes = self.compare_trees(tree, index.tree(self, false)?, pathspec)?;
        for (path, _) in index.conflicts().filter(|(path, _)| pathspec.matches(self, path)) {
            match changes.binary_search_by(|change| change.path[..].cmp(path)) {
                Ok(place) => changes[place].status = b'U',
                Err(place) => changes.insert(place, Change::new(path, Item::NONE, Item::NONE)),
            }
        }
        Ok(changes)
    }

    /// From the index to the work tree. A path in conflict is `U`, with what the work tree has as its new side.
    pub fn unstaged_changes(&self, index: &Index, pathspec: &Pathspec) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        let (paths, slots): (Vec<&[u8]>, Vec<&Slot>) =
            index.slots().filter(|(path, _)| pathspec.matches(self, path)).unzip();
        let _hint = self.process.look_ahead(&paths);
        for (path, slot) in paths.into_iter().zip(slots) {
            match slot {
                Slot::Conflict(items) => {
                    let new = self.current(path, &crate::worktree::Entry::new(items[1]))?;
                    changes.push(Change { status: b'U', ..Change::new(path, Item::NONE, new) });
                }
                Slot::Merged(entry) => {
                    let new = self.current(path, entry)?;
                    let old = if entry.is_intended() && new.exists() { Item::NONE } else { entry.item };
                    changes.extend((old != new).then(|| Change::new(path, old, new)));
                }
            }
        }
        Ok(changes)
    }

    /// From a tree to the work tree's tracked files.
    pub fn local_changes(&self, tree: Id, index: &Index, pathspec: &Pathspec) -> Result<Vec<Change>> {
        let unstaged = self.unstaged_changes(index, pathspec)?;
        let mut files = BTreeMap::from_iter(index.entries().map(|(path, entry)| (path, entry.item)));
        files.extend(unstaged.iter().map(|change| (&change.path[..], change.new)));
        let files = Vec::from_iter(files.into_iter().filter(|file| file.1.exists()));
        self.compare_trees(tree, build_tree(self, &files, 0, false)?, pathspec)
    }
}
