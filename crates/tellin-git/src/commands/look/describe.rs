//! `git describe`.

use crate::commands::{Command, Needs};
use crate::history::{Plan, Walk};
use crate::prelude::*;

pub const DESCRIBE: Command = Command {
    name: "describe",
    summary: "Name a commit by the nearest tag",
    usage: "[OPTION]... [COMMIT]...",
    needs: Needs::Repository,
    options: &[
        "--tags --all --long --always --abbrev? --exact-match --first-parent --match= --exclude= --candidates= --dirty?",
    ],
    run: |git, given| run(git, given),
};

/// A name, its rank, and the time of its tag.
type Candidate = (Vec<u8>, u8, i64);

/// For each commit its best name: an annotated tag before a plain one before a branch, and the newer of two tags.
fn names(git: &Git, given: &Arguments) -> Result<HashMap<Id, Candidate>> {
    let (mut names, wanted) = (HashMap::<Id, (Vec<u8>, u8, i64)>::default(), given.values("--match"));
    for (full, id) in git.references(if given.has("--all") { "refs/" } else { "refs/tags/" })? {
        let matches = |pattern: &&[u8]| glob(pattern, crate::references::short(&full), false, false);
        if !wanted.is_empty() && !wanted.iter().any(matches) || given.values("--exclude").iter().any(matches) {
            continue;
        }
        let target = git.store.peel(id)?.0;
        let date = if target == id { 0 } else { git.store.tag(id)?.tagger.map_or(0, |tagger| tagger.when.seconds) };
        let rank = if target == id { full.starts_with(b"refs/tags/").into() } else { 2 };
        if names.get(&target).is_none_or(|old| (old.1, old.2) < (rank, date)) {
            names.insert(
                target,
                (full[if given.has("--all") { "refs/".len() } else { "refs/tags/".len() }..].to_vec(), rank, date),
            );
        }
    }
    Ok(names)
}

/// The name within an annotated tag, if its reference has another.
fn other_name(git: &Git, name: &[u8]) -> Result<Option<Vec<u8>>> {
    match git.reference(cat!["refs/tags/", name])? {
        Some(id) if git.store.peel(id)?.0 != id => Ok(Some(git.store.tag(id)?.name).filter(|own| own != name)),
        _ => Ok(None),
    }
}

fn run(git: &Git, given: &Arguments) -> Result {
    let (names, length) = (names(git, given)?, given.number("--abbrev")?.map_or_else(|| git.abbreviation(), Ok)?);
    let most = if given.has("--exact-match") { 0 } else { given.number("--candidates")?.unwrap_or(10) };
    if given.has("--long") && length == 0 {
        return Err(fatal!["options '--long' and '--abbrev=0' cannot be used together"]);
    } else if names.is_empty() && !given.has("--always") {
        return Err(fatal!["No names found, cannot describe anything."]);
    } else if given.has("--dirty") && !given.operands.is_empty() {
        return Err(fatal!["option '--dirty' and commit-ishes cannot be used together"]);
    }
    let is_dirty = given.has("--dirty")
        && !git.local_changes(git.head_tree()?, &Index::load(git)?, &Pathspec::default())?.is_empty();
    let usable = |id: &Id| names.get(id).filter(|name| name.1 == 2 || given.has_any("--tags --all"));
    for word in if given.operands.is_empty() { vec![&b"HEAD"[..]] } else { given.operands.clone() } {
        let id = git.require_as(word, Kind::Commit)?;
        let plan = Plan { tips: vec![id], follows_first_parent: given.has("--first-parent"), ..Plan::default() };
        let (mut walk, mut candidates) = (Walk::new(git, plan.clone())?, Vec::new());
        while candidates.len() < most.max(1)
            && candidates.first().is_none_or(|first: &(usize, _)| first.0 > 0)
            && let Some(step) = walk.next()?
        {
            if let Some(name) = usable(&step.commit.id).filter(|_| most > 0 || step.commit.id == id) {
                candidates.push((
                    Walk::new(git, Plan { bottoms: vec![step.commit.id], ..plan.clone() })?.commits()?.len(),
                    &name.0,
                ));
            }
        }
        let text = match candidates.into_iter().min_by_key(|candidate| candidate.0) {
            Some((depth, name)) if let Some(own) = other_name(git, name)? => {
                tell!(git, "warning: tag '", name, "' is externally known as '", own, "'");
                cat![own, "-", depth, "-g", git.store.abbreviate(id, length)?]
            }
            Some((depth, name)) if length == 0 || depth == 0 && !given.has("--long") => name.clone(),
            Some((depth, name)) => cat![name, "-", depth, "-g", git.store.abbreviate(id, length)?],
            None if most == 0 => return Err(fatal!["no tag exactly matches '", id, "'"]),
            None if given.has("--always") => git.store.abbreviate(id, if length == 0 { 40 } else { length })?.into(),
            None if names.values().any(|name| name.1 < 2) && !given.has("--tags") => {
                return Err(fatal![
                    "No annotated tags can describe '",
                    id,
                    "'.\nHowever, there were unannotated tags: try --tags."
                ]);
            }
            None => return Err(fatal!["No tags can describe '", id, "'.\nTry --always, or create some tags."]),
        };
        say!(git, text, given.value_or("--dirty", "-dirty").filter(|_| is_dirty));
    }
    Ok(())
}
