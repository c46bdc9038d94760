//! `git rm` and `git mv`.

use crate::commands::{Command, Needs};
use crate::prelude::*;
use crate::worktree::pathspec::from_top;
use crate::worktree::{Slot, is_safe};

pub const RM: Command = Command {
    name: "rm",
    summary: "Remove files, and stage that",
    usage: "[OPTION]... PATHSPEC...",
    needs: Needs::WorkTree,
    options: &["-n|--dry-run -q|--quiet -f|--force -r --cached --ignore-unmatch"],
    run: |git, given| remove(git, given),
};

pub const MV: Command = Command {
    name: "mv",
    summary: "Move files, and stage that",
    usage: "[OPTION]... SOURCE... DESTINATION",
    needs: Needs::WorkTree,
    options: &["-n|--dry-run -v|--verbose -f|--force -k"],
    run: |git, given| rename(git, given),
};

/// Refuses to remove content that is nowhere else.
fn check_losses(git: &Git, pathspec: &Pathspec, files: &[(Vec<u8>, Slot)], keeps_files: bool) -> Result {
    let committed = BTreeMap::from_iter(git.files_of(git.head_tree()?, pathspec)?);
    let mut faults = [const { Vec::new() }; 3];
    for (path, slot) in files {
        let Slot::Merged(entry) = slot else { continue };
        let current = git.current(path, entry)?;
        let fault = match (current != entry.item, committed.get(path) != Some(&entry.item)) {
            _ if !current.exists() => continue,
            (true, true) if !(keeps_files && entry.is_intended()) => 0,
            (false, true) if !keeps_files => 1,
            (true, false) if !keeps_files => 2,
            _ => continue,
        };
        faults[fault].push(cat!["\n    ", path]);
    }
    let what = [
        "staged content different from both the\nfile and the HEAD",
        "changes staged in the index",
        "local modifications",
    ];
    for (index, paths) in faults.iter().enumerate().filter(|fault| !fault.1.is_empty()) {
        let subject = if paths.len() == 1 { "file has " } else { "files have " };
        tell!(
            git,
            "error: the following ",
            subject,
            what[index],
            ":",
            paths.concat(),
            "\n(use ",
            when(index > 0, "--cached to keep the file, or "),
            "-f to force removal)"
        );
    }
    succeed_if(faults.iter().all(Vec::is_empty))
}

fn remove(git: &Git, given: &Arguments) -> Result {
    if given.operands.is_empty() {
        return Err(fatal!["No pathspec was given. Which files should I remove?"]);
    }
    let (mut index, pathspec) = (Index::load(git)?, Pathspec::parse(git, &given.operands)?);
    let files = index.matching(git, &pathspec);
    if let Some(pattern) = pathspec.unused().next().filter(|_| !given.has("--ignore-unmatch")) {
        return Err(fatal!["pathspec '", pattern.given, "' did not match any files"]);
    }
    let is_directory =
        |path: &[u8]| index.below(&cat![path, when(!matches!(path.last(), None | Some(b'/')), "/")]).next().is_some();
    if let Some(pattern) = pathspec.patterns().find(|pattern| !given.has("-r") && is_directory(&pattern.path)) {
        return Err(fatal!["not removing '", pattern.given, "' recursively without -r"]);
    } else if !given.has("--cached") && files.iter().any(|file| index.stage(&file.0, 0).mode == Item::SUBMODULE) {
        return Err(unsupported!["removing a submodule without --cached"]);
    } else if !given.has("--force") {
        check_losses(git, &pathspec, &files, given.has("--cached"))?;
    }
    for (path, _) in &files {
        git.out(&cat![(!given.has("--quiet")).then(|| cat!["rm '", path, "'\n"])])?;
        index.remove(path);
        (!given.has_any("--cached --dry-run")).then(|| git.remove_path(path)).transpose()?;
    }
    if given.has("--dry-run") { Ok(()) } else { index.save(git) }
}

/// Why a move cannot be made.
fn objection(git: &Git, index: &Index, source: &[u8], target: &[u8], forces: bool) -> Result<Option<&'static str>> {
    let (Some(found), other, directory) = (git.examine(source)?, git.examine(target)?, cat![source, "/"]) else {
        return Ok(Some("bad source"));
    };
    Ok(Some(match (found.is_directory(), other, index.slot(source)) {
        _ if source == target || target.starts_with(&directory) => "can not move directory into itself",
        (true, Some(_), _) => "destination already exists",
        (true, _, Some(_)) => return Err(unsupported!["moving a submodule"]),
        (true, ..) if index.below(&directory).next().is_none() => "source directory is empty",
        (false, _, None) => "not under version control",
        (false, _, Some(Slot::Conflict(_))) => "conflicted",
        (false, Some(other), _) if !forces || other.is_directory() => "destination exists",
        _ => return Ok(None),
    }))
}

fn rename(git: &Git, given: &Arguments) -> Result {
    let [sources @ .., last] = &given.operands[..] else { return Err(usage("mv takes sources and a destination")) };
    let (mut index, destination, mut moves) = (Index::load(git)?, from_top(git, last)?, Vec::<[Vec<u8>; 2]>::new());
    let directory = destination.strip_suffix(b"/").unwrap_or(&destination);
    let is_into = directory.is_empty() || git.examine(directory)?.is_some_and(|found| found.is_directory());
    match sources.len() {
        0 => return Err(usage("mv takes sources and a destination")),
        2.. if !is_into => return Err(fatal!["destination '", destination, "' is not a directory"]),
        _ => {}
    }
    let mut targets = BTreeSet::new();
    for word in sources {
        let source = from_top(git, word)?.trim_end_with(|letter| letter == '/').to_vec();
        let target = cat![directory, is_into.then(|| cat![when(!directory.is_empty(), "/"), base_name(&source)])];
        let fault = match objection(git, &index, &source, &target, given.has("--force"))? {
            None if !targets.insert(target.clone()) => Some("multiple sources for the same target"),
            None if !is_into && directory != destination && index.slot(&source).is_some() => {
                Some("destination directory does not exist")
            }
            fault => fault,
        };
        git.out(&cat![given.has("--dry-run").then(|| cat!["Checking rename of '", source, "' to '", target, "'\n"])])?;
        match fault {
            None => moves.push([source, target]),
            Some(_) if given.has("-k") => {}
            Some(fault) => {
                return Err(fatal![
                    fault,
                    ", source=",
                    source,
                    ", destination=",
                    if is_into { target } else { destination }
                ]);
            }
        }
    }
    // What has been moved is staged even if a later move fails.
    let moved = move_all(git, given, &mut index, &moves);
    (!given.has("--dry-run") && !moves.is_empty()).then(|| index.save(git)).transpose().and(moved)
}

fn move_all(git: &Git, given: &Arguments, index: &mut Index, moves: &[[Vec<u8>; 2]]) -> Result {
    for [source, target] in moves {
        let directory = cat![source, "/"];
        let inner = index.below(&directory).map(|(path, slot)| (path.to_vec(), *slot));
        let files = Vec::from_iter(index.slot(source).map(|slot| (source.clone(), *slot)).into_iter().chain(inner));
        for path in [source]
            .into_iter()
            .chain(files.iter().map(|file| &file.0).filter(|path| *path != source))
            .filter(|_| given.has_any("--verbose --dry-run"))
        {
            say!(git, "Renaming ", path, " to ", target, &path[source.len()..]);
        }
        if given.has("--dry-run") {
            continue;
        }
        let moved = |path: &[u8]| cat![target, &path[source.len()..]];
        if let Some((path, _)) = files.iter().find(|file| !is_safe(&moved(&file.0), index.stage(&file.0, 0).mode)) {
            return Err(fatal!["invalid path '", moved(path), "'"]);
        }
        git.process.rename(source, target).map_err(|errno| fatal!["renaming '", source, "' failed: ", errno])?;
        for (path, slot) in files {
            index.remove(&path);
            index.put(&moved(&path), slot)?;
        }
    }
    Ok(())
}
