//! `git add`.

use crate::commands::{Command, Needs};
use crate::prelude::*;
use crate::worktree::untracked::Search;
use crate::worktree::{Entry, Slot};

pub const ADD: Command = Command {
    name: "add",
    summary: "Stage files",
    usage: "[OPTION]... [PATHSPEC]...",
    needs: Needs::WorkTree,
    options: &[
        "-n|--dry-run -v|--verbose -f|--force -u|--update -A|--all --ignore-removal -N|--intent-to-add --renormalize --chmod=",
    ],
    run: |git, given| run(git, given),
};

pub const STAGE: Command = Command { name: "stage", summary: "The same as add", ..ADD };

/// The paths that were named and are ignored. A pattern that matches nothing at all is an error.
fn ignored(git: &Git, pathspec: &Pathspec, needs_tracked: bool) -> Result<BTreeSet<Vec<u8>>> {
    let mut ignored = BTreeSet::new();
    for pattern in pathspec.unused() {
        let path = pattern.path.strip_suffix(b"/").unwrap_or(&pattern.path);
        match git.process.lstat(if path.is_empty() { b"." } else { path }) {
            Ok(_) if !path.is_empty() && git.examine(path)?.is_none() => {
                return Err(fatal!["pathspec '", pattern.given, "' is beyond a symbolic link"]);
            }
            Ok(_) if needs_tracked => {}
            Ok(found) => ignored
                .extend(git.ignored_part(path, found.is_directory())?.filter(|_| !path.is_empty()).map(<[u8]>::to_vec)),
            Err(_) => return Err(fatal!["pathspec '", pattern.given, "' did not match any files"]),
        }
    }
    Ok(ignored)
}

fn run(git: &Git, given: &Arguments) -> Result {
    let (only_tracked, is_dry) = (given.has_any("--update --renormalize"), given.has("--dry-run"));
    if given.operands.is_empty() && !given.has_any("--update --all --renormalize") {
        tell!(git, "Nothing specified, nothing added.");
        git.hint(b"Maybe you wanted to say 'git add .'?");
        return Ok(());
    }
    let mode = given.value("--chmod").map(|value| match value {
        b"+x" => Ok(Item::PROGRAM),
        b"-x" => Ok(Item::FILE),
        _ => Err(fatal!["--chmod param '", value, "' must be either -x or +x"]),
    });
    let (mode, mut index, pathspec) = (mode.transpose()?, Index::load(git)?, Pathspec::parse(git, &given.operands)?);
    let keeps_gone = given.has("--ignore-removal") || given.switch("--all") == Some(false);
    let mut changes = git.unstaged_changes(&index, &pathspec)?;
    changes.retain(|change| {
        if change.new.exists() { !given.has("--intent-to-add") || change.status == b'U' } else { !keeps_gone }
    });
    let new = if only_tracked {
        Vec::new()
    } else {
        Search { reads_ignore_files: !given.has("--force"), ..Search::new(git, &index, &pathspec) }.run()?.untracked
    };
    let ignored = ignored(git, &pathspec, only_tracked)?;
    let paths = changes
        .iter()
        .map(|change| (&change.path[..], change.new.exists()))
        .chain(new.iter().map(|path| (&path[..], true)));
    for (name, exists) in paths {
        let path = name.strip_suffix(b"/").unwrap_or(name);
        if is_dry || given.has("--verbose") {
            say!(git, if exists { "add '" } else { "remove '" }, name, "'");
        }
        match git.examine(path)?.filter(|_| given.has("--intent-to-add") && exists) {
            _ if is_dry => {}
            Some(found) => {
                let mode = git.hash_path(path, &found, Item::NONE, false)?.mode;
                index.put(
                    path,
                    Slot::Merged(Entry {
                        flags: Entry::INTENDED,
                        ..Entry::new(Item { mode, id: git.store.write(Kind::Blob, b"")? })
                    }),
                )?;
            }
            None if exists => index.stage_file(git, path)?,
            None => index.remove(path),
        }
        if path != name && !is_dry {
            index.slot(path).ok_or_else(|| fatal!["'", name, "' does not have a commit checked out"])?;
            tell!(git, "warning: adding embedded git repository: ", path);
        }
    }
    for (path, _) in
        index.matching(git, &pathspec).into_iter().filter(|_| !is_dry && (mode.is_some() || given.has("--renormalize")))
    {
        if given.has("--renormalize") {
            let old = index.stage(&path, 0);
            index.set(&path, Item { id: EMPTY_BLOB, ..old })?;
            index.stage_file(git, &path)?;
        }
        let item = index.stage(&path, 0);
        mode.filter(|_| item.is_file()).map_or(Ok(()), |mode| index.set(&path, Item { mode, ..item }))?;
    }
    (!is_dry).then(|| index.save(git)).transpose()?;
    if !ignored.is_empty() {
        tell!(git, "The following paths are ignored by one of your .gitignore files:\n", bstr::join("\n", &ignored));
        git.hint(b"Use -f if you really want to add them.");
    }
    succeed_if(ignored.is_empty())
}
