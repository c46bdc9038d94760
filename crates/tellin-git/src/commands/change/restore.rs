//! `git restore`, which `git checkout` with paths is too.

use crate::commands::{Command, Needs};
use crate::merge::lines;
use crate::prelude::*;
use crate::worktree::Slot;

pub const RESTORE: Command = Command {
    name: "restore",
    summary: "Put files back as the index or a commit has them",
    usage: "[OPTION]... PATHSPEC...",
    needs: Needs::WorkTree,
    options: &[
        "-s|--source= -S|--staged -W|--worktree -q|--quiet -2|--ours -3|--theirs -m|--merge --conflict= --ignore-unmerged --overlay",
    ],
    run: |git, given| {
        if given.operands.is_empty() {
            return Err(fatal!["you must specify path(s) to restore"]);
        }
        let stages = given.has("--staged");
        let source = given
            .value("--source")
            .or(stages.then_some(b"HEAD"))
            .map(|name| git.resolve_as(name, Kind::Tree)?.ok_or_else(|| fatal!["could not resolve ", name]));
        let restoration = Restoration {
            source: source.transpose()?,
            stages,
            writes: !stages || given.has("--worktree"),
            removes: !given.has("--overlay"),
        };
        restoration.run(git, given, &given.operands).map(drop)
    },
};

pub struct Restoration {
    /// A tree, or else the index.
    pub source: Option<Id>,
    pub stages: bool,
    pub writes: bool,
    /// Whether a tracked file that the source lacks goes.
    pub removes: bool,
}

/// What the options say to write for a path that is in conflict. `None` leaves it.
fn resolution(git: &Git, given: &Arguments, path: &[u8], items: [Item; 3], removes: bool) -> Result<Option<Item>> {
    match given.last_of("--ours --theirs --merge --conflict --ignore-unmerged --force") {
        None => Err(failed!["path '", path, "' is unmerged"]),
        Some("--ignore-unmerged" | "--force") => {
            Ok(None).inspect(|_| tell!(git, "warning: path '", path, "' is unmerged"))
        }
        Some(key @ ("--ours" | "--theirs")) => {
            let item = items[if key == "--ours" { 1 } else { 2 }];
            if item.exists() || removes {
                Ok(Some(item))
            } else {
                Err(failed!["path '", path, "' does not have ", &key[2..key.len() - 1], " version"])
            }
        }
        Some(_) if !items[1].exists() || !items[2].exists() => {
            Err(failed!["path '", path, "' does not have necessary versions"])
        }
        Some(_) => {
            let texts = [git.content(items[0])?, git.content(items[1])?, git.content(items[2])?];
            let settings =
                given.value("--conflict").map_or_else(|| lines::Settings::usual(git), lines::Settings::styled)?;
            let merged =
                lines::merge(git, texts.each_ref().map(|text| &text[..]), [b"base", b"ours", b"theirs"], settings)?.0;
            Ok(Some(Item { id: git.store.imagine(Kind::Blob, merged), ..items[1] }))
        }
    }
}

impl Restoration {
    /// Gives how many files it wrote.
    pub fn run(&self, git: &Git, given: &Arguments, words: &[&[u8]]) -> Result<usize> {
        let (takes_side, merges) = (given.has_any("--ours --theirs"), given.has_any("--merge --conflict"));
        if !self.writes && takes_side {
            return Err(fatal!["'--ours' or '--theirs' cannot be used with --staged"]);
        } else if !self.writes && merges {
            return Err(fatal!["'--merge' or '--conflict' cannot be used with --staged"]);
        } else if self.source.is_some() && (takes_side || merges) {
            return Err(fatal!["'--merge', '--ours', or '--theirs' cannot be used when checking out of a tree"]);
        }
        let (mut index, pathspec, mut wanted) = (Index::load(git)?, Pathspec::parse(git, words)?, BTreeMap::new());
        for (path, slot) in
            if self.source.is_none() || self.removes { index.matching(git, &pathspec) } else { Vec::new() }
        {
            let item = match slot {
                _ if self.source.is_some() => Some(Item::NONE),
                Slot::Merged(entry) => (!entry.is_trusted()).then_some(entry.item),
                Slot::Conflict(items) => resolution(git, given, &path, items, self.removes)?,
            };
            wanted.extend(item.map(|item| (path, item)));
        }
        wanted.extend(self.source.map(|tree| git.files_of(tree, &pathspec)).transpose()?.unwrap_or_default());
        pathspec.require_known(git)?;
        let mut updates = Vec::new();
        for (path, item) in &wanted {
            let is_fresh = index.entry(path).map_or(Ok(false), |entry| {
                Ok::<_, Error>(git.current(path, &entry)? == *item && (!self.stages || entry.item == *item))
            })?;
            updates.extend((self.writes && !is_fresh).then_some((&path[..], *item)));
            self.stages.then(|| index.set(path, *item)).transpose()?;
        }
        // Unless the index is to change, what is learnt of the new files is kept only where it has the same.
        let mut written = index.clone();
        git.put_all(&mut written, &updates)?;
        for (path, entry) in updates.iter().filter_map(|(path, _)| Some((path, written.entry(path)?))) {
            index
                .entry(path)
                .is_some_and(|old| old.item == entry.item && !old.is_intended())
                .then(|| index.put(path, Slot::Merged(entry)))
                .transpose()?;
        }
        index.save(git).map(|()| updates.len())
    }
}
