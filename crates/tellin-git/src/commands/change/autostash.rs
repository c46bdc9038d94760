//! `--autostash`: changes that are set aside for the length of a merge or a rebase, and noted in a file of its own.

use super::stash;
use crate::prelude::*;

pub const OF_MERGE: &str = "MERGE_AUTOSTASH";
pub const OF_REBASE: &str = "rebase-merge/autostash";

pub fn save(git: &Git, file: &str) -> Result {
    let mut index = Index::load(git)?;
    let Some((id, _)) = stash::create(git, &index, &Pathspec::default(), b"autostash", None, false)? else {
        return Ok(());
    };
    keep(git, file)?;
    git.write(file, &cat![id, "\n"])?;
    say!(git, "Created autostash: ", git.short_id(id)?);
    git.reset_hard(&mut index, git.head_tree()?, &Pathspec::default())?;
    index.save(git)
}

/// Brings the changes back, if there are any. Those that do not apply go into the stash.
pub fn restore(git: &Git, file: &str) -> Result {
    let Some(id) = parse_id(&git.read_line(file)?) else { return Ok(()) };
    match stash::apply(git, &*git.store.commit(id)?, false, true) {
        Ok(true) => tell!(git, "Applied autostash."),
        Ok(false) | Err(Error::Failed(_)) => store(git, id, "Applying autostash resulted in conflicts.")?,
        Err(error) => return Err(error),
    }
    git.remove(file)
}

/// Moves the changes into the stash, if there are any.
pub fn keep(git: &Git, file: &str) -> Result {
    let Some(id) = parse_id(&git.read_line(file)?) else { return Ok(()) };
    store(git, id, "Autostash exists; creating a new stash entry.")?;
    git.remove(file)
}

/// As [`Git::forget_operation`], for a command that will not bring the changes back.
pub fn quit_merge(git: &Git) -> Result {
    keep(git, OF_MERGE).and_then(|()| git.forget_operation())
}

fn store(git: &Git, id: Id, why: &str) -> Result {
    git.set_reference(stash::NAME, id, b"autostash")?;
    tell!(git, why, "\nYour changes are safe in the stash.");
    tell!(git, "You can run \"git stash pop\" or \"git stash drop\" at any time.");
    Ok(())
}
