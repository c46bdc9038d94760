//! Merging trees, as git's `ort` strategy does.

use super::lines::{self, Take};
use super::{Strategy, directories};
use crate::diff::{Change, Renaming};
use crate::prelude::*;
use crate::store::tree_bytes;
use crate::worktree::{Attribute, is_binary};

pub struct Merged {
    /// With markers in the files that conflict.
    pub tree: Id,
    pub conflicts: BTreeMap<Vec<u8>, [Item; 3]>,
    messages: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Merged {
    pub fn is_clean(&self) -> bool {
        self.conflicts.is_empty()
    }

    pub fn report(&self, git: &Git) -> Result {
        self.messages.values().try_for_each(|lines| git.out(lines))
    }
}

/// What the base, ours and theirs bring to one path, and where each had it.
#[derive(Clone)]
pub(super) struct Meeting {
    pub(super) items: [Item; 3],
    pub(super) paths: [Vec<u8>; 3],
    /// Whether it is a conflict however its content merges.
    pub(super) is_disputed: bool,
}

pub(super) struct Merger<'a> {
    pub(super) git: &'a Git<'a>,
    pub(super) trees: [Id; 3],
    pub(super) labels: [&'a [u8]; 3],
    strategy: Strategy,
    /// More than 0 while bases are merged into one, where a conflict is only content.
    pub(super) depth: usize,
    pub(super) meetings: BTreeMap<Vec<u8>, Meeting>,
    results: BTreeMap<Vec<u8>, Item>,
    merged: Merged,
}

impl Merger<'_> {
    pub(super) fn note(&mut self, path: &[u8], message: Vec<u8>) {
        self.merged.messages.entry(path.to_vec()).or_default().extend(cat![message, "\n"]);
    }

    pub(super) fn meeting(&mut self, path: &[u8]) -> &mut Meeting {
        let new = || Meeting { items: [Item::NONE; 3], paths: [(); 3].map(|()| path.to_vec()), is_disputed: false };
        self.meetings.entry(path.to_vec()).or_insert_with(new)
    }

    /// Two items of one type. Tells whether there was no conflict.
    fn merge_items(
        &mut self,
        path: &[u8],
        Meeting { items: [base, ours, theirs], paths, .. }: &Meeting,
        nesting: usize,
    ) -> Result<(Item, bool)> {
        let takes_theirs = ours.mode == theirs.mode || ours.mode == base.mode;
        let (mode, is_clean) = if takes_theirs { (theirs.mode, true) } else { (ours.mode, theirs.mode == base.mode) };
        let mut settings = lines::Settings { nesting: 2 * self.depth + nesting, ..self.strategy.lines };
        settings.favoured = settings.favoured.filter(|_| self.depth == 0);
        let whole = |take: Option<Take>, depth: usize| match take {
            _ if depth > 0 && base.exists() => (Item { mode, ..*base }, false),
            Some(Take::Theirs) => (Item { mode, ..*theirs }, is_clean),
            _ => (Item { mode, ..*ours }, is_clean && take == Some(Take::Ours)),
        };
        if ours.id == theirs.id || [ours.id, theirs.id].contains(&base.id) {
            return Ok((Item { mode, id: if ours.id == base.id { theirs.id } else { ours.id } }, is_clean));
        } else if !ours.is_file() {
            return Ok(whole(settings.favoured.filter(|_| ours.mode == Item::LINK), self.depth));
        }
        let git = self.git;
        let texts =
            [git.content(if base.is_file() { *base } else { Item::NONE })?, git.content(*ours)?, git.content(*theirs)?];
        let is_moved = paths[0] != paths[1] || paths[0] != paths[2];
        let labels = [0, 1, 2].map(|side| cat![self.labels[side], is_moved.then(|| cat![":", paths[side]])]);
        let mut is_opaque = texts.iter().any(|text| is_binary(text));
        match git.attributes(path, ["merge"])? {
            [Attribute::Value(name)] if git.config.get(cat!["merge.", name, ".driver"]).is_some() => {
                return Err(unsupported!["the merge driver ", name]);
            }
            [Attribute::Value(name)] if name == b"union" => settings.favoured = Some(Take::Both),
            [attribute] => is_opaque |= attribute == Attribute::Unset || attribute == Attribute::Value(cat!["binary"]),
        }
        let result = if is_opaque {
            if !matches!(settings.favoured, Some(Take::Ours | Take::Theirs)) {
                self.note(
                    path,
                    cat!["warning: Cannot merge binary files: ", path, " (", labels[1], " vs. ", labels[2], ")"],
                );
            }
            whole(settings.favoured, self.depth)
        } else {
            let (text, has_merged) = lines::merge(
                git,
                texts.each_ref().map(|text| &text[..]),
                labels.each_ref().map(Vec::as_slice),
                settings,
            )?;
            (Item { mode, id: git.store.write(Kind::Blob, &text)? }, is_clean && has_merged)
        };
        self.note(path, cat!["Auto-merging ", path]);
        Ok(result)
    }

    /// For a file that cannot stay in one place: its content from all three, wherever they have it.
    fn merge_moved(&mut self, source: &[u8], paths: [&[u8]; 3]) -> Result<(Item, bool)> {
        let items = [0, 1, 2].map(|side| self.meeting(paths[side]).items[side]);
        self.merge_items(source, &Meeting { items, paths: paths.map(<[u8]>::to_vec), is_disputed: false }, 1)
    }

    fn rename_apart(&mut self, source: &[u8], targets: [&[u8]; 2]) -> Result {
        let (item, is_clean) = self.merge_moved(source, [source, targets[0], targets[1]])?;
        let is_opaque = !is_clean && item == self.meeting(targets[0]).items[1];
        self.meeting(targets[0]).items[1] = item;
        if !is_opaque {
            self.meeting(targets[1]).items[2] = item;
        }
        [source, targets[0], targets[1]].into_iter().for_each(|path| self.meeting(path).is_disputed = true);
        self.note(
            source,
            cat![
                "CONFLICT (rename/rename): ",
                source,
                " renamed to ",
                targets[0],
                " in ",
                self.labels[1],
                " and to ",
                targets[1],
                " in ",
                self.labels[2],
                "."
            ],
        );
        Ok(())
    }

    /// Brings to `target` what the base and the other side have at `source`.
    fn rename(&mut self, side: usize, source: &[u8], target: &[u8]) -> Result {
        let (other, old, new) = (3 - side, self.meeting(source).items, self.meeting(target).items);
        if old[other].exists() && old[other].is_file() != new[side].is_file() {
            // The other side has put something else in the file's place, which stays there.
            (self.meeting(target).items[0], self.meeting(target).paths[0], self.meeting(source).items[0]) =
                (old[0], source.to_vec(), Item::NONE);
            return Ok(());
        } else if !old[other].exists() {
            self.meeting(target).is_disputed = true;
            self.note(
                target,
                cat![
                    "CONFLICT (rename/delete): ",
                    source,
                    " renamed to ",
                    target,
                    " in ",
                    self.labels[side],
                    ", but deleted in ",
                    self.labels[other],
                    "."
                ],
            );
        }
        if !new[other].exists() {
            let meeting = self.meeting(target);
            (meeting.items[0], meeting.paths[0], meeting.items[other]) = (old[0], source.to_vec(), old[other]);
            meeting.paths[other] = if old[other].exists() { source } else { target }.to_vec();
        } else if old[other].exists() {
            let (item, is_clean) =
                self.merge_moved(source, [0, 1, 2].map(|index| if index == side { target } else { source }))?;
            self.meeting(target).items[side] = item;
            if !is_clean {
                self.note(target, cat!["CONFLICT (rename involved in collision): rename of ", source, " -> ", target, " has content conflicts AND collides with another path; this may result in nested conflict markers."]);
            }
        }
        self.meeting(source).items = [Item::NONE; 3];
        Ok(())
    }

    fn follow_renames(&mut self, changes: &[Vec<Change>; 2]) -> Result {
        let mut targets = BTreeMap::<&[u8], [Option<&[u8]>; 2]>::new();
        for (side, list) in changes.iter().enumerate() {
            list.iter()
                .filter(|change| change.status == b'R')
                .for_each(|change| targets.entry(change.old_path()).or_default()[side] = Some(&change.path));
        }
        for (source, targets) in targets {
            match targets {
                [Some(ours), Some(theirs)] if ours != theirs => self.rename_apart(source, [ours, theirs])?,
                [Some(target), Some(_)] => {
                    let base = std::mem::replace(&mut self.meeting(source).items[0], Item::NONE);
                    (self.meeting(target).items[0], self.meeting(target).paths[0]) = (base, source.to_vec());
                }
                [ours, theirs] => {
                    let (side, target, old) = (
                        if ours.is_some() { 1 } else { 2 },
                        ours.or(theirs).unwrap_or(source),
                        self.meeting(source).items,
                    );
                    // A rename matters only if the other side has touched the file.
                    if old[3 - side] != old[0] {
                        self.rename(side, source, target)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// A name beside `path` that says which side a file is from.
    fn aside(&self, path: &[u8], side: usize) -> Result<Vec<u8>> {
        let stem = cat![path, "~", self.labels[side].replace("/", "_")];
        for name in [stem.clone()].into_iter().chain((0usize..).map(|number| cat![stem, "_", number])) {
            if !self.meetings.contains_key(&name) && !self.git.store.lookup(self.trees[1], &name)?.exists() {
                return Ok(name);
            }
        }
        Ok(stem)
    }

    fn conclude(&mut self, path: &[u8], item: Item, conflict: Option<[Item; 3]>) {
        self.results.insert(path.to_vec(), item);
        self.merged.conflicts.extend(conflict.map(|stages| (path.to_vec(), stages)));
    }

    fn separate_types(&mut self, path: &[u8], items: [Item; 3]) -> Result {
        let moves = [1, 2].map(|side| items[side].is_file() || !items[3 - side].is_file());
        let which = if moves == [true, true] { "both" } else { "one" };
        self.note(
            path,
            cat![
                "CONFLICT (distinct types): ",
                path,
                " had different types on each side; renamed ",
                which,
                " of them so each can be recorded somewhere."
            ],
        );
        self.conclude(path, Item::NONE, None);
        for side in [1, 2] {
            let stages = [0, 1, 2].map(|index| {
                if index == side || index == 0 && items[0].has_type_of(items[side]) { items[index] } else { Item::NONE }
            });
            let place = if moves[side - 1] { self.aside(path, side)? } else { path.to_vec() };
            self.conclude(&place, items[side], Some(stages));
        }
        Ok(())
    }

    /// All that lies below the path has been settled.
    fn settle(&mut self, path: &[u8], meeting: &Meeting) -> Result {
        let (items @ [base, ours, theirs], mut is_disputed, mut path) =
            (meeting.items, meeting.is_disputed, path.to_vec());
        let plain = [(ours == theirs || base == theirs, ours), (base == ours, theirs)]
            .into_iter()
            .find(|choice| choice.0)
            .map(|choice| choice.1);
        let directory = cat![path, "/"];
        let is_blocked = self
            .results
            .range(directory.clone()..)
            .take_while(|(other, _)| other.starts_with(&directory))
            .any(|(_, item)| item.exists());
        if is_blocked && plain != Some(Item::NONE) {
            let side = if self.git.store.lookup(self.trees[1], &path)?.is_tree() || !ours.exists() { 2 } else { 1 };
            let (place, old) = (self.aside(&path, side)?, path);
            self.note(
                &place,
                cat![
                    "CONFLICT (file/directory): directory in the way of ",
                    old,
                    " from ",
                    self.labels[side],
                    "; moving it to ",
                    place,
                    " instead."
                ],
            );
            self.conclude(&old, Item::NONE, None);
            (path, is_disputed) = (place, true);
        }
        match plain.filter(|item| item.exists() || !(is_disputed && (ours.exists() || theirs.exists()))) {
            Some(item) => self.conclude(&path, item, is_disputed.then_some(items)),
            None if !ours.exists() || !theirs.exists() => {
                let (kept, gone) = if ours.exists() { (1, 2) } else { (2, 1) };
                if items[kept].id != base.id || !meeting.is_disputed {
                    let [modifier, deleter] = [self.labels[kept], self.labels[gone]];
                    self.note(
                        &path,
                        cat![
                            "CONFLICT (modify/delete): ",
                            path,
                            " deleted in ",
                            deleter,
                            " and modified in ",
                            modifier,
                            ".  Version ",
                            modifier,
                            " of ",
                            path,
                            " left in tree."
                        ],
                    );
                }
                self.conclude(&path, if self.depth > 0 { base } else { items[kept] }, Some(items));
            }
            None if !ours.has_type_of(theirs) && self.depth > 0 => self.conclude(&path, base, Some(items)),
            None if !ours.has_type_of(theirs) => self.separate_types(&path, items)?,
            None => {
                let (item, is_clean) = self.merge_items(&path, meeting, 0)?;
                if !is_clean {
                    let kind = if item.mode == Item::SUBMODULE {
                        "submodule"
                    } else if base.exists() {
                        "content"
                    } else {
                        "add/add"
                    };
                    self.note(&path, cat!["CONFLICT (", kind, "): Merge conflict in ", path]);
                }
                self.conclude(&path, item, (!is_clean || is_disputed).then_some(items));
            }
        }
        Ok(())
    }
}

impl Git<'_> {
    /// A tree with some paths changed. `edits` are sorted, and share their first `depth` bytes.
    pub fn edit_tree(&self, tree: Id, mut edits: &[(&[u8], Item)], depth: usize) -> Result<Id> {
        self.process.check_stack()?;
        let data = self.store.read_as(tree, Kind::Tree)?;
        // With a slash after each directory, the order of the keys is git's.
        let mut entries = BTreeMap::from_iter(
            self.store
                .entries(tree, &data)?
                .into_iter()
                .map(|(name, item)| (cat![name, when(item.is_tree(), "/")], item)),
        );
        while let Some(&(path, mut item)) = edits.first() {
            let end = path[depth..].find_byte(b'/').map_or(path.len(), |slash| depth + slash + 1);
            let (name, mut count) = (&path[depth..end], 1);
            if name.ends_with(b"/") {
                count = edits.partition_point(|edit| edit.0.starts_with(&path[..end]));
                let id = self.edit_tree(entries.get(name).map_or(EMPTY_TREE, |item| item.id), &edits[..count], end)?;
                item = if id == EMPTY_TREE { Item::NONE } else { Item { mode: Item::TREE, id } };
            }
            entries.insert(name.to_vec(), item);
            edits = &edits[count..];
        }
        let entries = entries
            .iter()
            .filter(|entry| entry.1.exists())
            .map(|(name, item)| (name.strip_suffix(b"/").unwrap_or(name), *item));
        self.store.write(Kind::Tree, &tree_bytes(entries)?)
    }

    fn merge_at_depth(&self, trees: [Id; 3], labels: [&[u8]; 3], strategy: Strategy, depth: usize) -> Result<Merged> {
        let merged = Merged { tree: trees[1], conflicts: BTreeMap::new(), messages: BTreeMap::new() };
        let mut merger = Merger {
            git: self,
            trees,
            labels,
            strategy,
            depth,
            meetings: BTreeMap::new(),
            results: BTreeMap::new(),
            merged,
        };
        let mut changes = [
            self.compare_trees(trees[0], trees[1], &Pathspec::default())?,
            self.compare_trees(trees[0], trees[2], &Pathspec::default())?,
        ];
        let _charge = Charge::new(changes.iter().flatten().map(|change| 5 * change.path.len() + 400).sum())?;
        changes.iter().flatten().for_each(|change| merger.meeting(&change.path).items = [change.old; 3]);
        for (side, list) in changes.iter_mut().enumerate() {
            list.iter().for_each(|change| merger.meeting(&change.path).items[side + 1] = change.new);
            if !strategy.ignores_renames {
                // Empty files are all alike, so they are never taken for renames.
                let (empty, others) = std::mem::take(list)
                    .into_iter()
                    .partition(|change| [change.old.id, change.new.id].contains(&EMPTY_BLOB));
                *list = [Renaming { limit: 7000, ..Renaming::USUAL }.apply(self, others)?, empty].concat();
            }
        }
        directories::follow(&mut merger, &mut changes)?;
        merger.follow_renames(&changes)?;
        merger.meetings.clone().iter().rev().try_for_each(|(path, meeting)| merger.settle(path, meeting))?;
        let edits = Vec::from_iter(merger.results.iter().map(|(path, item)| (&path[..], *item)));
        Ok(Merged { tree: self.edit_tree(trees[1], &edits, 0)?, ..merger.merged })
    }

    /// The trees and their labels are the base, ours and theirs.
    pub fn merge_trees(&self, trees: [Id; 3], labels: [&[u8]; 3], strategy: Strategy) -> Result<Merged> {
        self.merge_at_depth(trees, labels, strategy, 0)
    }

    /// The tree to use as the base of a merge between `one` and all of `others`, and its label.
    pub fn common_base(&self, one: Id, others: &[Id], strategy: Strategy, depth: usize) -> Result<(Id, Vec<u8>)> {
        self.process.check_stack()?;
        let mut bases = self.merge_bases(one, others)?;
        bases.reverse();
        let mut tree = self.store.tree_of(bases.first().copied())?;
        for index in 1..bases.len() {
            let (base, label) = self.common_base(bases[index], &bases[..index], strategy, depth + 1)?;
            let labels = [&label[..], b"Temporary merge branch 1", b"Temporary merge branch 2"];
            tree = self
                .merge_at_depth([base, tree, self.store.commit(bases[index])?.tree], labels, strategy, depth + 1)?
                .tree;
        }
        let label = match bases[..] {
            [] => cat!["empty tree"],
            [only] => self.short_id(only)?.into(),
            _ => cat!["merged common ancestors"],
        };
        Ok((tree, label))
    }
}
