//! A repository that is among the sandbox's own files.

use super::{Connection, Offered, Route, Update};
use crate::prelude::*;

/// Fewer objects than this are kept loose.
const SMALLEST_PACK: usize = 100;

pub(super) fn open(other: Git<'_>) -> Result<Connection<'_>> {
    let (head, id) = other.follow(b"HEAD")?;
    let offer = |(name, id): (Vec<u8>, Id)| {
        let peeled = name
            .starts_with(b"refs/tags/")
            .then(|| other.store.peel(id))
            .transpose()?
            .map(|peeled| peeled.0)
            .filter(|peeled| *peeled != id);
        Ok(Offered { name, id, peeled })
    };
    let references = id
        .map(|id| (cat!["HEAD"], id))
        .into_iter()
        .chain(other.references("refs/")?)
        .map(offer)
        .collect::<Result<_>>()?;
    Ok(Connection { references, head: Some(head).filter(|head| head != b"HEAD"), route: Route::Local(Box::new(other)) })
}

fn copy(from: &Git, to: &Git, objects: &[Id]) -> Result {
    if objects.len() >= SMALLEST_PACK {
        return to.store.receive(|write| from.store.send(objects, write));
    }
    objects
        .iter()
        .try_for_each(|id| from.store.read(*id).and_then(|object| to.store.write(object.kind, &object.data)).map(drop))
}

/// Gives the commits whose parents `git` lacks afterwards.
pub(super) fn fetch(git: &Git, other: &Git, wanted: &[Id], known: &[Id], depth: Option<usize>) -> Result<HashSet<Id>> {
    let mut shallow = git.store.shallow().clone();
    let had = HashSet::from_iter(git.commits_between(known, &[])?.iter().map(|commit| commit.id));
    let (mut level, mut seen, mut commits, mut edge) =
        (other.commits_of(wanted)?, HashSet::default(), Vec::new(), Vec::new());
    for left in (0..depth.unwrap_or(usize::MAX)).rev() {
        for id in std::mem::take(&mut level).into_iter().filter(|id| seen.insert(*id)) {
            let commit = other.store.commit(id)?;
            if had.contains(&id) && depth.is_none() {
                edge.push(id);
                continue;
            } else if left == 0 || other.store.shallow().contains(&id) {
                shallow.insert(id);
            } else {
                shallow.remove(&id);
                level.extend(&commit.parents);
            }
            commits.extend((!had.contains(&id)).then_some(commit));
        }
        if level.is_empty() {
            break;
        }
    }
    copy(other, git, &other.objects_of(&commits, wanted, &edge)?).map(|()| shallow)
}

fn objection(other: &Git, update: &Update) -> Result<Option<&'static str>> {
    let is_branch = update.name.starts_with(b"refs/heads/");
    let is_rewrite =
        is_branch && ![update.old, update.new].contains(&NULL) && !other.is_ancestor(update.old, update.new)?;
    let is_lenient = matches!(other.config.get("receive.denycurrentbranch"), Some(b"ignore" | b"warn" | b"false"));
    Ok(Some(match other.config.get("receive.denycurrentbranch") {
        Some(b"updateInstead") if other.checked_out_at(&update.name)?.is_some() => {
            return Err(unsupported!["receive.denyCurrentBranch = updateInstead"]);
        }
        _ if update.new == NULL && other.branch()?.is_some_and(|branch| branch == update.name) => {
            "deletion of the current branch prohibited"
        }
        _ if other.checked_out_at(&update.name)?.is_some() && !is_lenient => "branch is currently checked out",
        _ if update.new == NULL && is_branch && other.config.is_on("receive.denydeletes") => "deletion prohibited",
        _ if is_rewrite && other.config.is_on("receive.denynonfastforwards") => "non-fast-forward",
        _ if !other.hook("update", &[&update.name, &cat![update.old], &cat![update.new]], b"")? => "hook declined",
        _ => return Ok(None),
    }))
}

pub(super) fn push(git: &Git, other: &Git, updates: &mut [Update], objects: &[Id]) -> Result {
    let lines = |updates: &[Update]| {
        Vec::from_iter(
            updates
                .iter()
                .filter(|update| update.refusal.is_none())
                .flat_map(|update| cat![update.old, " ", update.new, " ", update.name, "\n"]),
        )
    };
    let is_shallow = objects.iter().any(|id| git.store.shallow().contains(id));
    (!is_shallow).then(|| copy(git, other, objects)).transpose()?;
    let refusal = if is_shallow {
        Some("shallow update not allowed")
    } else {
        (!other.hook("pre-receive", &[], &lines(updates))?).then_some("pre-receive hook declined")
    };
    for update in updates.iter_mut() {
        update.refusal = refusal.map_or_else(|| objection(other, update), |refusal| Ok(Some(refusal)))?.map(Vec::from);
        match (&update.refusal, update.new) {
            (Some(_), _) => {}
            (None, NULL) => other.delete_reference(&update.name)?,
            (None, new) => other.move_reference(&update.name, new, Some(update.old), b"push")?,
        }
    }
    Some(lines(updates))
        .filter(|lines| !lines.is_empty())
        .map_or(Ok(true), |lines| other.hook("post-receive", &[], &lines))
        .map(drop)
}
