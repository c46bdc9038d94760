//! Changing the work tree and the index together, without losing what is not committed.

use tellin_kernel::OpenFlags;

use super::untracked::Search;
use super::{Entry, Index, Pathspec, Slot, Stamp, is_safe};
use crate::diff::Change;
use crate::prelude::*;
use crate::repository::remove_all;

impl Git<'_> {
    /// Makes the directories that lead to a path, in place of any file or link that has one's name.
    fn clear_way(&self, path: &[u8]) -> Result {
        for above in ancestors(path) {
            match self.examine(above)? {
                Some(found) if found.is_directory() => continue,
                Some(_) => self.process.unlink(above).about("unable to unlink", above)?,
                None => {}
            }
            self.process.mkdir(above, 0o777).about("cannot create directory at", above)?;
        }
        Ok(())
    }

    /// Puts content, as the store has it, at a path of the work tree, in place of whatever is there.
    pub fn write_content(&self, path: &[u8], mode: u32, content: &[u8]) -> Result<Stamp> {
        if !is_safe(path, mode) {
            return Err(fatal!["invalid path '", path, "'"]);
        }
        let is_link = mode == Item::LINK && self.config.switch("core.symlinks") != Some(false);
        let converted = if matches!(mode, Item::FILE | Item::PROGRAM) { self.smudge(path, content)? } else { None };
        match self.examine(path)? {
            Some(found) if found.is_directory() && mode == Item::SUBMODULE => return Ok(Stamp::default()),
            Some(found) => {
                remove_all(self.process, path)?;
                found.is_directory().then(|| self.worktree.forget());
            }
            None => self.clear_way(path)?,
        }
        let create = || {
            let fd = self.process.open(
                path,
                OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE,
                if mode == Item::PROGRAM { 0o777 } else { 0o666 },
            )?;
            self.process.write(fd, converted.as_deref().unwrap_or(content)).and(self.process.close(fd))
        };
        match mode {
            Item::SUBMODULE => self.process.mkdir(path, 0o777),
            _ if is_link => self.process.symlink(content, path),
            _ => create(),
        }
        .about("unable to create file", path)?;
        if path.ends_with(b".gitattributes") || path.ends_with(b".gitignore") {
            self.forget_rules();
        }
        Ok(Stamp::of(&self.process.lstat(path)?))
    }

    /// Gives the entry that describes the new file.
    pub fn write_item(&self, path: &[u8], item: Item) -> Result<Entry> {
        Ok(Entry { item, stamp: self.write_content(path, item.mode, &self.content(item)?)?, flags: 0 })
    }

    /// Removes a file, and the directories that this leaves empty, but for the user's own.
    pub fn remove_path(&self, path: &[u8]) -> Result {
        match self.examine(path)? {
            // A submodule's files stay.
            Some(found) if found.is_directory() => drop(self.process.rmdir(path)),
            Some(_) => self.process.unlink(path).about("unable to unlink", path)?,
            None => return Ok(()),
        }
        _ = ancestors(path)
            .rev()
            .take_while(|above| cat![above, "/"] != self.prefix)
            .try_for_each(|above| self.process.rmdir(above));
        self.worktree.forget();
        Ok(())
    }

    /// Makes each path hold its item, or nothing, in both the work tree and the index. It first checks that it can.
    pub fn put_all(&self, index: &mut Index, updates: &[(&[u8], Item)]) -> Result {
        for (path, item) in updates.iter().filter(|update| update.1.exists()) {
            if !is_safe(path, item.mode) {
                return Err(fatal!["invalid path '", path, "'"]);
            } else if item.mode != Item::SUBMODULE {
                self.content(*item)?;
            }
        }
        let mut order = Vec::from_iter(updates);
        // Attributes decide how the other files are written.
        order.sort_by_key(|(path, item)| (item.exists(), !path.ends_with(b".gitattributes")));
        for &(path, item) in order {
            if index.entry(path).is_some_and(|entry| entry.flags & Entry::SKIPPED != 0) {
                index.set(path, item)?;
            } else if item.exists() {
                index.put(path, Slot::Merged(self.write_item(path, item)?))?;
            } else {
                self.remove_path(path)?;
                index.remove(path);
            }
        }
        Ok(())
    }

    /// The untracked file that a new one at this path would destroy. Those that are ignored do not count.
    fn obstacle(&self, index: &Index, path: &[u8], item: Item) -> Result<Option<Vec<u8>>> {
        for part in ancestors(path).chain([path]) {
            match self.examine(part)? {
                None => break,
                Some(found) if found.is_directory() && (part != path || item.mode == Item::SUBMODULE) => {}
                Some(found) if found.is_directory() => {
                    return Ok(Search::new(self, index, &Pathspec::exactly(path)).run()?.untracked.pop());
                }
                Some(_) => {
                    return Ok((index.slot(part).is_none() && self.ignored_part(part, false)?.is_none())
                        .then(|| part.to_vec()));
                }
            }
        }
        Ok(None)
    }

    /// Takes the work tree and the index from one tree to another, and keeps local changes to the paths that are the
    /// same in both. `action` is `checkout` or `merge`. If work would be lost, it says so and changes nothing.
    pub fn advance(&self, index: &mut Index, from: Id, to: Id, action: &str) -> Result<bool> {
        let changes = self.compare_trees(from, to, &Pathspec::default())?;
        let (mut updates, mut changed, mut untracked) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for Change { path, old, new, .. } in &changes {
            match index.entry(path) {
                Some(entry) if entry.item == *new && !entry.is_intended() => {}
                Some(entry)
                    if entry.item == *old
                        && (old.mode == Item::SUBMODULE
                            || [*old, Item::NONE].contains(&self.current(path, &entry)?)) =>
                {
                    updates.push((&path[..], *new))
                }
                None if !new.exists() => {
                    untracked.extend(self.obstacle(index, path, *new)?.filter(|obstacle| obstacle == path))
                }
                None if !old.exists() => {
                    // What is staged, and is in neither tree, must not be pushed out by a file or a directory.
                    let directory = cat![path, "/"];
                    let others = index
                        .below(&directory)
                        .map(|other| other.0)
                        .chain(ancestors(path).filter(|above| index.slot(above).is_some()));
                    changed.extend(
                        others.filter(|other| changes.iter().all(|change| change.path != *other)).map(<[u8]>::to_vec),
                    );
                    untracked.extend(self.obstacle(index, path, *new)?);
                    updates.push((&path[..], *new));
                }
                _ => drop(changed.insert(path.clone())),
            }
        }
        let next = if action == "checkout" { "switch branches" } else { action };
        let lists = [
            (&changed, "Your local changes to the following files", "commit your changes or stash them"),
            (&untracked, "The following untracked working tree files", "move or remove them"),
        ];
        for (paths, what, advice) in lists.into_iter().filter(|list| !list.0.is_empty()) {
            let paths = Vec::from_iter(paths.iter().flat_map(|path| cat!["\t", path, "\n"]));
            tell!(
                self,
                "error: ",
                what,
                " would be overwritten by ",
                action,
                ":\n",
                paths,
                "Please ",
                advice,
                " before you ",
                next,
                "."
            );
        }
        if changed.len() + untracked.len() > 0 {
            tell!(self, "Aborting");
            return Ok(false);
        }
        self.put_all(index, &updates).map(|()| true)
    }

    /// The paths at which the index is not as a tree is, with what the tree has.
    pub fn staged_against(&self, index: &Index, tree: Id, pathspec: &Pathspec) -> Result<BTreeMap<Vec<u8>, Item>> {
        let odd = index.slots().filter(|(path, slot)| {
            !matches!(slot, Slot::Merged(entry) if !entry.is_intended()) && pathspec.matches(self, path)
        });
        let changes = self.compare_trees(tree, index.tree(self, false)?, pathspec)?;
        Ok(odd
            .map(|(path, _)| (path.to_vec(), Item::NONE))
            .chain(changes.into_iter().map(|change| (change.path, change.old)))
            .collect())
    }

    /// Makes the index hold a tree, within a pathspec.
    pub fn reset_index(&self, index: &mut Index, tree: Id, pathspec: &Pathspec) -> Result {
        self.staged_against(index, tree, pathspec)?.iter().try_for_each(|(path, item)| index.set(path, *item))
    }

    /// Makes both hold a tree within a pathspec, whatever is lost.
    pub fn reset_hard(&self, index: &mut Index, tree: Id, pathspec: &Pathspec) -> Result {
        let mut updates = self.staged_against(index, tree, pathspec)?;
        for (path, entry) in index.entries().filter(|(path, _)| pathspec.matches(self, path)) {
            if !updates.contains_key(path) && self.current(path, entry)? != entry.item {
                updates.insert(path.to_vec(), entry.item);
            }
        }
        self.put_all(index, &Vec::from_iter(updates.iter().map(|(path, item)| (&path[..], *item))))
    }

    /// Undoes what is staged, conflicts included, and keeps what is only in the work tree.
    pub fn reset_merge(&self, index: &mut Index, tree: Id) -> Result<bool> {
        let updates = self.staged_against(index, tree, &Pathspec::default())?;
        for (path, item) in &updates {
            let is_lost = match (index.slot(path), item.exists()) {
                (Some(Slot::Merged(entry)), _) => ![entry.item, Item::NONE].contains(&self.current(path, entry)?),
                (None, true) => self.obstacle(index, path, *item)?.is_some(),
                _ => false,
            };
            if is_lost {
                tell!(self, "error: Entry '", path, "' not uptodate. Cannot merge.");
                return Ok(false);
            }
        }
        self.put_all(index, &Vec::from_iter(updates.iter().map(|(path, item)| (&path[..], *item)))).map(|()| true)
    }
}
