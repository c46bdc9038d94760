//! The index and the ignore rules, for scripts.

use crate::commands::{Command, Needs};
use crate::prelude::*;
use crate::worktree::pathspec::from_top;
use crate::worktree::untracked::Search;
use crate::worktree::{Entry, Slot};

pub const LS_FILES: Command = Command {
    name: "ls-files",
    summary: "List the files of the index, or of the work tree",
    usage: "[OPTION]... [PATHSPEC]...",
    needs: Needs::Repository,
    options: &["-c|--cached -s|--stage -u|--unmerged -m|--modified -d|--deleted -o|--others -i|--ignored --exclude-standard -x|--exclude=
        --directory --no-empty-directory --full-name --error-unmatch --deduplicate --abbrev? -t -v -z"],
    run: |git, given| list(git, given),
};

pub const CHECK_IGNORE: Command = Command {
    name: "check-ignore",
    summary: "Say which paths are ignored, and by what",
    usage: "[OPTION]... PATH...",
    needs: Needs::WorkTree,
    options: &["-q|--quiet -v|--verbose -n|--non-matching --stdin --no-index -z"],
    run: |git, given| check_ignore(git, given),
};

pub const UPDATE_INDEX: Command = Command {
    name: "update-index",
    summary: "Change entries of the index",
    usage: "[OPTION]... [FILE]...",
    needs: Needs::WorkTree,
    options: &["--add --remove --force-remove --chmod= --assume-unchanged --skip-worktree --refresh -q"],
    run: |git, given| update(git, given),
};

fn list(git: &Git, given: &Arguments) -> Result {
    let (index, pathspec, only_ignored) =
        (Index::load(git)?, Pathspec::or_here(git, &given.operands)?, given.has("--ignored"));
    if only_ignored && !(given.has_any("--others --cached") && given.has_any("--exclude-standard --exclude")) {
        return Err(fatal!["ls-files -i must be used with either -o or -c, and needs some exclude pattern"]);
    } else if only_ignored && given.has("--cached") {
        given.refuse("--exclude", "ls-files -ci")?;
    }
    let print = |tag: &str, fields: Option<Vec<u8>>, path: &[u8]| {
        git.out(&cat![given.has_any("-t -v").then(|| cat![tag, " "]), fields])?;
        git.out_path(&if given.has("--full-name") { path.to_vec() } else { git.relative(path) }, given.has("-z"))
    };
    if given.has("--others") {
        let (folds, excluded) = (given.has("--directory"), given.values("--exclude"));
        let search = Search {
            folds,
            shows_empty: !given.has("--no-empty-directory"),
            wants_ignored: only_ignored,
            reads_ignore_files: given.has("--exclude-standard"),
            excluded: &excluded,
            ..Search::new(git, &index, &pathspec)
        };
        let found = search.run()?;
        if only_ignored { found.ignored } else { found.untracked }
            .iter()
            .try_for_each(|path| print("?", None, path))?;
    }
    let (has_stages, mut last) = (given.has_any("--stage --unmerged"), &b""[..]);
    let length =
        if given.has("--abbrev") { given.number("--abbrev")?.map_or_else(|| git.abbreviation(), Ok)? } else { 40 };
    for (path, stage, entry) in index.stages().filter(|(path, ..)| pathspec.matches(git, path)) {
        if only_ignored && git.ignored_part(path, false)?.is_none()
            || given.has("--deduplicate") && !has_stages && std::mem::replace(&mut last, path) == path
        {
            continue;
        }
        let current = if given.has_any("--modified --deleted") { git.current(path, &entry)? } else { entry.item };
        let is_listed = (has_stages || given.has("--cached") || !given.has_any("--modified --deleted --others"))
            && (stage > 0 || !given.has("--unmerged"));
        let own = if stage > 0 {
            "M"
        } else if entry.flags & Entry::SKIPPED != 0 {
            "S"
        } else {
            "H"
        };
        let own =
            if given.has("-v") && entry.flags & Entry::ASSUMED != 0 { own.to_lowercase() } else { own.to_owned() };
        let tags = [
            (is_listed, &*own),
            (given.has("--deleted") && !current.exists(), "R"),
            (given.has("--modified") && (current != entry.item || entry.is_intended()), "C"),
        ];
        for (_, tag) in tags.into_iter().filter(|tag| tag.0).take(if given.has("--deduplicate") { 1 } else { 3 }) {
            print(
                tag,
                has_stages.then_some(cat![
                    entry.item.octal(),
                    " ",
                    git.store.abbreviate(entry.item.id, length)?,
                    " ",
                    stage,
                    "\t"
                ]),
                path,
            )?;
        }
    }
    if given.has("--error-unmatch") { pathspec.require_known(git) } else { Ok(()) }
}

fn check_ignore(git: &Git, given: &Arguments) -> Result {
    let (index, is_raw, explains) = (
        if given.has("--no-index") { Index::empty() } else { Index::load(git)? },
        given.has("-z"),
        given.has("--verbose"),
    );
    let input = if given.has("--stdin") { git.input()? } else { Buffer::new() };
    if given.operands.is_empty() && !given.has("--stdin") {
        return Err(fatal!["no path specified"]);
    }
    let mut has_found = false;
    for word in given
        .operands
        .iter()
        .copied()
        .chain(input.split_str(if is_raw { "\0" } else { "\n" }).filter(|word| !word.is_empty()))
    {
        let whole = from_top(git, word)?;
        let path = whole.strip_suffix(b"/").unwrap_or(&whole);
        let is_directory = path != whole || git.examine(path)?.is_some_and(|found| found.is_directory());
        let (part, [colon, tab]) =
            (git.ignored_part(path, is_directory)?.unwrap_or(path), if is_raw { ["\0"; 2] } else { [":", "\t"] });
        let is_tracked = index.slot(path).is_some() || index.below(&cat![path, "/"]).next().is_some();
        let rule = git.ignore_rule(part, is_directory || part != path, |list, rule| {
            (rule.ignores() || explains).then(|| cat![list.source, colon, rule.line, colon, rule.text, tab])
        })?;
        let rule = rule.flatten().filter(|_| !is_tracked && !path.is_empty());
        has_found |= rule.is_some();
        if let Some(rule) =
            rule.or(given.has("--non-matching").then(|| cat![colon, colon, tab])).filter(|_| !given.has("--quiet"))
        {
            git.out(&cat![explains.then_some(rule)]).and_then(|()| git.out_path(word, is_raw))?;
        }
    }
    succeed_if(has_found)
}

fn update(git: &Git, given: &Arguments) -> Result {
    let mut index = Index::load(git)?;
    for (place, word) in given.operands.iter().enumerate() {
        // An option holds for the files after it.
        let given = given.before(place);
        let marks = [("--assume-unchanged", Entry::ASSUMED), ("--skip-worktree", Entry::SKIPPED)]
            .map(|(key, bit)| given.switch(key).map(|is_on| (bit, is_on)));
        let path = from_top(git, word)?;
        match (marks.into_iter().flatten().next(), index.entry(&path)) {
            (Some((bit, is_on)), Some(entry)) => index
                .put(&path, Slot::Merged(Entry { flags: entry.flags & !bit | (bit * u32::from(is_on)), ..entry }))?,
            (Some(_), None) => return Err(fatal!["Unable to mark file ", path]),
            _ if given.has("--force-remove") => index.remove(&path),
            _ if git.examine(&path)?.is_none() && !given.has("--remove") => {
                return Err(fatal![path, ": does not exist and --remove not passed"]);
            }
            _ if index.slot(&path).is_none() && !given.has("--add") => {
                return Err(fatal![path, ": cannot add to the index - missing --add option?"]);
            }
            _ => index.stage_file(git, &path)?,
        }
        if let Some(change) = given.value("--chmod") {
            let item = Some(index.stage(&path, 0))
                .filter(|item| item.is_file() && matches!(change, b"+x" | b"-x"))
                .ok_or_else(|| fatal!["cannot chmod ", change, " '", path, "'"])?;
            index.set(&path, Item { mode: if change == b"+x" { Item::PROGRAM } else { Item::FILE }, ..item })?;
        }
    }
    let stale = if given.has("--refresh") && !given.has("-q") {
        git.unstaged_changes(&index, &Pathspec::default())?
    } else {
        Vec::new()
    };
    stale.iter().try_for_each(|change| {
        git.out(&cat![change.path, if change.status == b'U' { ": needs merge\n" } else { ": needs update\n" }])
    })?;
    index.save(git).and(succeed_if(stale.is_empty()))
}
