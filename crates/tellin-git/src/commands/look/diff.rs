//! `git diff`, and the plumbing that does a part of it each.

use crate::commands::{Command, Needs};
use crate::diff::options::{DECLARED, Formats};
use crate::diff::{Change, Combined, Options};
use crate::history::selection::Revisions;
use crate::prelude::*;

pub const DIFF: Command = Command {
    name: "diff",
    summary: "Show changes between commits, the index and the work tree",
    usage: "[OPTION]... [COMMIT [COMMIT]] [--] [PATHSPEC]...",
    needs: Needs::Nothing,
    options: &[DECLARED, "--staged|--cached --merge-base --no-index --quiet -1|--base -2|--ours -3|--theirs"],
    run: |git, given| diff(git, given, user_options(git, given)?),
};

pub const DIFF_INDEX: Command = Command {
    name: "diff-index",
    summary: "Compare a tree with the index or the work tree",
    usage: "[OPTION]... TREE [PATHSPEC]...",
    needs: Needs::Repository,
    options: &[DECLARED, "--cached --quiet"],
    run: |git, given| diff_with_trees(git, given, 1),
};

pub const DIFF_FILES: Command = Command {
    name: "diff-files",
    summary: "Compare the index with the work tree",
    usage: "[OPTION]... [PATHSPEC]...",
    options: &[DECLARED, "--quiet"],
    run: |git, given| diff_with_trees(git, given, 0),
    ..DIFF_INDEX
};

pub const DIFF_TREE: Command = Command {
    name: "diff-tree",
    summary: "Compare two trees, or a commit with its parent",
    usage: "-r [OPTION]... TREE [TREE] [PATHSPEC]...",
    needs: Needs::Repository,
    options: &[DECLARED, "-r --root --no-commit-id --quiet"],
    run: |git, given| diff_tree(git, given),
};

fn user_options(git: &Git, given: &Arguments) -> Result<Options> {
    let mut options = Options::read(git, given, Formats::PATCH)?;
    options.has_external_program = !given.has("--no-ext-diff") && git.config.is_on("diff.external");
    Ok(options)
}

fn diff_with_trees(git: &Git, given: &Arguments, count: usize) -> Result {
    if Revisions::read(git, given)?.named.len() != count {
        return Err(usage("diff-index takes one tree, and diff-files none"));
    }
    diff(git, given, plumbing_options(git, given)?)
}

fn plumbing_options(git: &Git, given: &Arguments) -> Result<Options> {
    let mut options = Options::plain(git, given, Formats { raw: true, ..Formats::NONE })?;
    options.renaming = options.renaming.filter(|_| given.has_any("--find-renames --find-copies"));
    options.abbreviation = options.abbreviation.or((options.formats.raw && !given.has("--abbrev")).then_some(40));
    Ok(options)
}

fn finish(git: &Git, given: &Arguments, changes: Vec<Change>, mut options: Options, tells_by_status: bool) -> Result {
    if given.has("--quiet") {
        options.formats = Formats::NONE;
    }
    let printed = git.print_changes(&options.refine(git, changes)?, &options)?;
    match u8::from(printed.differs && (tells_by_status || given.has_any("--quiet --exit-code")))
        + 2 * u8::from(printed.is_faulty)
    {
        0 => Ok(()),
        status => Err(Error::Exit(status)),
    }
}

fn diff_tree(git: &Git, given: &Arguments) -> Result {
    let (revisions, options) = (Revisions::read(git, given)?, plumbing_options(git, given)?);
    let Formats { raw, names, statuses, .. } = options.formats;
    if !given.has("-r") && (raw || names || statuses) {
        return Err(unsupported!["diff-tree without -r"]);
    }
    let changes = match &revisions.named[..] {
        [old, new] => git.compare_trees(
            git.require_as(&cat![old.id], Kind::Tree)?,
            git.require_as(&cat![new.id], Kind::Tree)?,
            &revisions.pathspec,
        )?,
        [only] => {
            let commit = git.store.commit(git.require_as(&cat![only.id], Kind::Commit)?)?;
            let is_compared = commit.parents.len() == 1 || commit.parents.is_empty() && given.has("--root");
            let changes = git.compare_trees(
                if is_compared { git.first_parent_tree(&commit)? } else { commit.tree },
                commit.tree,
                &revisions.pathspec,
            )?;
            git.out(&cat![
                (!changes.is_empty() && !given.has_any("--no-commit-id --quiet")).then(|| cat![commit.id, "\n"])
            ])?;
            changes
        }
        _ => return Err(usage("diff-tree takes one commit or two trees")),
    };
    finish(git, given, changes, options, false)
}

/// A path that is in conflict is compared with both sides at once, or else with one.
fn unstaged(git: &Git, given: &Arguments, pathspec: &Pathspec, options: &Options) -> Result<Vec<Change>> {
    let (index, mut changes) = (Index::load(git)?, Vec::new());
    let stage = given
        .last_of("--base --ours --theirs")
        .map(|key| 1 + usize::from(key != "--base") + usize::from(key == "--theirs"));
    for change in git.unstaged_changes(&index, pathspec)? {
        let [own, ours, theirs] = [stage.unwrap_or(2), 2, 3].map(|stage| index.stage(&change.path, stage));
        if stage.is_none() && ours.exists() && theirs.exists() && options.formats.patch && !given.has("--quiet") {
            git.print_combined(
                &Combined { path: change.path, parents: vec![ours, theirs], result: change.new, is_on_disk: true },
                true,
                options,
            )?;
            continue;
        }
        let second = (own.exists() && (stage.is_some() || !options.formats.patch))
            .then(|| Change::new(&change.path, own, change.new));
        changes.extend([change].into_iter().chain(second));
    }
    Ok(changes)
}

fn diff(git: &Git, given: &Arguments, mut options: Options) -> Result {
    let is_outside = |path: &&[u8]| crate::worktree::pathspec::from_top(git, path).is_err();
    if given.has("--no-index") || !git.exists() || given.operands.len() == 2 && given.operands.iter().any(is_outside) {
        let [old, new] = given.operands[..] else {
            return Err(usage("outside a repository, or with --no-index, diff takes two paths"));
        };
        let mut changes = Vec::new();
        let is_directory = |path: &[u8]| git.process.stat(&git.user_path(path)).is_ok_and(|found| found.is_directory());
        let within = |path: &[u8], other: &[u8]| {
            cat![
                path,
                (is_directory(path) && !is_directory(other))
                    .then(|| cat![when(!path.ends_with(b"/"), "/"), base_name(other)])
            ]
        };
        compare_paths(git, [Some(&within(old, new)), Some(&within(new, old))], &mut changes)?;
        options.name_sides(['1', '2']);
        return finish(git, given, changes, options, true);
    }
    let Revisions { mut named, pathspec, .. } = Revisions::read(git, given)?;
    if named.iter().any(|named| named.is_left) {
        let ends = named.split_off(named.len() - 2);
        named.truncate(1);
        named.extend(ends.into_iter().skip(1));
        if named.len() < 2 {
            return Err(fatal![given.operands[0], ": no merge base"]);
        }
    } else if named.len() == 2 && named[1].is_excluded {
        named.swap(0, 1);
    }
    if let ([old, other @ ..], true) = (&mut named[..], given.has("--merge-base")) {
        let other = git.require_as(other.first().map_or(b"HEAD", |other| &other.name), Kind::Commit)?;
        old.id = *git
            .merge_bases(git.require_as(&old.name, Kind::Commit)?, &[other])?
            .first()
            .ok_or_else(|| fatal!["no merge base found"])?;
    }
    let trees = named.iter().map(|named| git.store.peel_to(named.id, Kind::Tree)).collect::<Result<Vec<_>>>()?;
    if named.len() < 2 && !given.has("--cached") {
        git.require_work_tree()?;
    }
    let blob = |place: usize| {
        Ok::<_, Error>(
            git.resolve_path(&named[place].name)?
                .transpose()?
                .unwrap_or((Item::new(Item::FILE, named[place].id), named[place].name.clone())),
        )
    };
    match (&trees[..], given.has("--cached")) {
        (_, true) => options.name_sides(['c', 'i']),
        ([], _) => options.name_sides(['i', 'w']),
        ([tree], _) => options.name_sides([if tree.is_some() { 'c' } else { 'o' }, 'w']),
        _ => {}
    }
    let changes = match (&trees[..], given.has("--cached")) {
        ([], false) => unstaged(git, given, &pathspec, &options)?,
        ([], true) => git.staged_changes(git.head_tree()?, &Index::load(git)?, &pathspec)?,
        ([Some(tree)], true) => git.staged_changes(*tree, &Index::load(git)?, &pathspec)?,
        ([Some(tree)], false) => git.local_changes(*tree, &Index::load(git)?, &pathspec)?,
        ([Some(old), Some(new)], false) => git.compare_trees(*old, *new, &pathspec)?,
        ([None, None], false) => Vec::from_iter(pair(blob(0)?, blob(1)?)),
        ([None], false) if let [pattern] = pathspec.patterns().collect::<Vec<_>>()[..] => {
            let new = git.current(&pattern.path, &crate::worktree::Entry::new(Item::NONE))?;
            Vec::from_iter(pair(blob(0)?, (new, pattern.path.clone())))
        }
        _ => return Err(unsupported!["a diff of these ", trees.len(), " objects"]),
    };
    finish(git, given, changes, options, false)
}

/// Two files whose names may differ, though neither is a rename of the other.
fn pair((old, old_path): (Item, Vec<u8>), (new, path): (Item, Vec<u8>)) -> Option<Change> {
    let source = (old.exists() && new.exists() && old_path != path).then(|| (old_path.clone(), 0));
    (old != new).then(|| Change { source, ..Change::new(if new.exists() { &path } else { &old_path }, old, new) })
}

fn compare_paths(git: &Git, paths: [Option<&[u8]>; 2], changes: &mut Vec<Change>) -> Result {
    git.process.check_stack()?;
    let (mut sides, mut listings) = (Vec::new(), [BTreeSet::new(), BTreeSet::new()]);
    for (path, listing) in paths.into_iter().zip(&mut listings) {
        let (name, place) = (path.unwrap_or(b"/dev/null"), git.user_path(path.unwrap_or_default()));
        let is_stream = name == b"-" || name.starts_with(b"/dev/");
        let found = (!is_stream)
            .then(|| git.process.lstat(&place).map_err(|_| failed!["Could not access '", name, "'"]))
            .transpose()?;
        let (mode, content) = match found {
            _ if name == b"/dev/null" => (0, Buffer::new()),
            Some(found) if found.is_directory() => {
                listing.extend(
                    git.process
                        .read_dir(&place)
                        .about("Could not open directory", name)?
                        .into_iter()
                        .map(|entry| entry.name),
                );
                (0, Buffer::new())
            }
            Some(found) if found.is_symlink() => (Item::LINK, Buffer::from_vec(git.process.readlink(&place)?)),
            _ => (0o100000 | found.map_or(0, |found| found.mode), git.read_user_file(name)?),
        };
        sides.push((
            if mode == 0 { Item::NONE } else { Item::new(mode, git.store.imagine(Kind::Blob, content)) },
            name.to_vec(),
        ));
    }
    changes.extend(pair(sides.remove(0), sides.remove(0)));
    for name in listings[0].union(&listings[1]) {
        let inner = [0, 1].map(|side| {
            paths[side]
                .filter(|_| listings[side].contains(name))
                .map(|path| cat![path, when(!path.ends_with(b"/"), "/"), name])
        });
        compare_paths(git, inner.each_ref().map(Option::as_deref), changes)?;
    }
    Ok(())
}
