//! `git clean`.

use crate::commands::{Command, Needs};
use crate::prelude::*;
use crate::repository::remove_all;
use crate::worktree::untracked::Search;

pub const CLEAN: Command = Command {
    name: "clean",
    summary: "Remove untracked files",
    usage: "[OPTION]... [PATHSPEC]...",
    needs: Needs::WorkTree,
    options: &["-n|--dry-run -f|--force -q|--quiet -d -x -X -e|--exclude="],
    run: |git, given| run(git, given),
};

/// What can go of a path, which is less than all if it holds a repository or the user's own directory.
fn removable(git: &Git, path: &[u8], spares_repositories: bool) -> Result<Vec<Vec<u8>>> {
    git.process.check_stack()?;
    if !path.ends_with(b"/") {
        return Ok(vec![path.to_vec()]);
    } else if spares_repositories && git.process.lstat(&cat![path, ".git"]).is_ok() {
        return Ok(Vec::new());
    }
    let entries = git.process.read_dir(path).about("could not open directory", path)?;
    let inner = Vec::from_iter(
        entries.iter().map(|entry| cat![path, entry.name, when(entry.kind == FileKind::Directory, "/")]),
    );
    let parts =
        inner.iter().map(|path| removable(git, path, spares_repositories)).collect::<Result<Vec<_>>>()?.concat();
    Ok(if parts == inner && path != git.prefix { vec![path.to_vec()] } else { parts })
}

fn run(git: &Git, given: &Arguments) -> Result {
    let is_dry = given.has("--dry-run");
    if !is_dry && !given.has("--force") && git.config.switch("clean.requireforce") != Some(false) {
        return Err(fatal!["clean.requireForce is true and -f not given: refusing to clean"]);
    }
    given.forbid("-x", "-X")?;
    let (index, pathspec, excluded) =
        (Index::load(git)?, Pathspec::or_here(git, &given.operands)?, given.values("--exclude"));
    let search = Search {
        folds: true,
        is_for_removal: true,
        shows_empty: true,
        wants_ignored: true,
        reads_ignore_files: !given.has("-x"),
        excluded: &excluded,
        ..Search::new(git, &index, &pathspec)
    };
    let (found, enters) = (search.run()?, given.has("-d") || !given.operands.is_empty());
    let is_in_tracked = |path: &[u8]| {
        parent(path).len() < git.prefix.len().max(1) || index.below(&cat![parent(path), "/"]).next().is_some()
    };
    for path in if given.has("-X") { found.ignored } else { found.untracked } {
        let is_wanted =
            enters || !path.ends_with(b"/") && (given.has("-X") || is_in_tracked(&path)) || path == git.prefix;
        for path in if is_wanted { removable(git, &path, given.count("--force") < 2)? } else { Vec::new() } {
            git.out(&cat![(!given.has("--quiet")).then(|| cat![
                if is_dry { "Would remove " } else { "Removing " },
                git.quote(&git.relative(&path)),
                "\n"
            ])])?;
            (!is_dry).then(|| remove_all(git.process, path.strip_suffix(b"/").unwrap_or(&path))).transpose()?;
        }
    }
    Ok(())
}
