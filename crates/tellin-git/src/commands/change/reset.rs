//! `git reset`.

use crate::commands::{Command, Needs};
use crate::prelude::*;

pub const RESET: Command = Command {
    name: "reset",
    summary: "Move the branch, or unstage files",
    usage: "[OPTION]... [COMMIT] [--] [PATHSPEC]...",
    needs: Needs::Repository,
    options: &["-q|--quiet --soft --mixed --hard --merge --keep"],
    run: |git, given| run(git, given),
};

fn run(git: &Git, given: &Arguments) -> Result {
    let has_revision = match (given.operands.first(), given.dashes) {
        (Some(first), None) if git.resolve(first)?.is_none() => {
            git.require_paths(&given.operands[..1]).map(|()| false)?
        }
        (first, dashes) => first.is_some() && dashes != Some(0),
    };
    let (revision, words) = given.operands.split_at(has_revision.into());
    let (name, mode) = (
        revision.first().copied().unwrap_or(b"HEAD"),
        given.last_of("--soft --mixed --hard --merge --keep").unwrap_or("--mixed"),
    );
    if !words.is_empty() && mode != "--mixed" {
        return Err(fatal!["Cannot do ", &mode[2..], " reset with paths."]);
    }
    (mode != "--soft").then(|| git.require_work_tree()).transpose()?;
    let (old, is_quiet, mut index, all) = (git.head()?, given.has("--quiet"), Index::load(git)?, Pathspec::default());
    let find = |kind| match git.resolve_as(name, kind)? {
        None if name != b"HEAD" => Err(fatal![
            "Failed to resolve '",
            name,
            "' as a valid ",
            if words.is_empty() { "revision." } else { "tree." }
        ]),
        found => Ok(found),
    };
    let (tree, target) =
        (find(Kind::Tree)?.unwrap_or(EMPTY_TREE), if words.is_empty() { find(Kind::Commit)? } else { None });
    let is_done = match mode {
        "--soft" | "--keep" if git.has("MERGE_HEAD") || index.has_conflicts() => {
            return Err(fatal!["Cannot do a ", &mode[2..], " reset in the middle of a merge."]);
        }
        "--soft" => true,
        "--hard" => git.reset_hard(&mut index, tree, &all).map(|()| true)?,
        "--merge" => git.reset_merge(&mut index, tree)?,
        "--keep" if !git.advance(&mut index, git.head_tree()?, tree, "merge")? => false,
        _ => git.reset_index(&mut index, tree, &Pathspec::parse(git, words)?).map(|()| true)?,
    };
    if !is_done {
        return Err(fatal!["Could not reset index file to revision '", name, "'."]);
    }
    (mode != "--soft").then(|| index.save(git)).transpose()?;
    if mode == "--mixed" && !is_quiet {
        for (place, change) in git.unstaged_changes(&index, &all)?.iter().enumerate() {
            say!(
                git,
                when(place == 0, "Unstaged changes after reset:\n"),
                char::from(change.status),
                "\t",
                change.path
            );
        }
    }
    if let Some(target) = target {
        old.map_or(Ok(()), |old| git.set_reference("ORIG_HEAD", old, b""))?;
        git.set_reference("HEAD", target, &cat!["reset: moving to ", name])?;
        git.out(&cat![(mode == "--hard" && !is_quiet).then_some(cat![
            "HEAD is now at ",
            git.one_line(target)?,
            "\n"
        ])])?;
    }
    if words.is_empty() { super::autostash::quit_merge(git) } else { Ok(()) }
}
