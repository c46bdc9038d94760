//! Which changes were asked for, and what stands in the way of applying each.

use std::collections::HashSet;

use tellin_kernel::review::{Conflict, Overlay, Pending, STAGING_NAME, Selection, Survey, Version, ancestors};
use tellin_kernel::{Errno, FileKind, Process, Result};

use super::hooks::Hooks;
use super::{Failure, follow_names, join, links, names, text};
use crate::{ChangeKind, Error};

const SET_USER_ID: u32 = 0o4000;
const SET_GROUP_ID: u32 = 0o2000;

/// One overlay's part in a review or an apply.
pub(super) struct Plan<'p> {
    pub(super) overlay: Overlay<'p>,
    pub(super) chosen: Selection,
    /// Its `changes` are the chosen ones, with the new directories that lead to them.
    pub(super) survey: Survey,
    pub(super) unchosen: Vec<Pending>,
}

/// What someone must know before a change is applied, each with its reason.
#[derive(Clone, Debug, Default)]
pub(super) struct Flags {
    pub(super) conflict: Option<String>,
    pub(super) runs_code: Option<String>,
    pub(super) refused: Option<String>,
}

pub(super) fn is_directory(version: &Option<Version>) -> bool {
    version.as_ref().is_some_and(|version| version.metadata.is_directory())
}

pub(super) fn kind(change: &Pending) -> ChangeKind {
    match (&change.old, &change.new) {
        (None, _) => ChangeKind::Created,
        (_, None) => ChangeKind::Deleted,
        _ => ChangeKind::Modified,
    }
}

/// What `path`, in the sandbox or relative to a mount, names within the mount at `guest`.
fn within(path: &[u8], guest: &[u8]) -> Option<Vec<u8>> {
    let parts = follow_names(if path.starts_with(b"/") { b"" } else { guest }, path);
    let root = Vec::from_iter(names(guest));
    let rest = parts.strip_prefix(&root[..]).or(root.starts_with(&parts).then_some(&[]));
    rest.filter(|_| !path.is_empty()).map(|rest| rest.join(&b'/'))
}

fn has_change_at(changes: &[Pending], path: &[u8]) -> bool {
    let starting = |prefix: &[u8]| changes.get(changes.partition_point(|change| *change.path < *prefix));
    let below = if path.is_empty() { Vec::new() } else { [path, b"/"].concat() };
    starting(path).is_some_and(|change| change.path == path)
        || starting(&below).is_some_and(|change| change.path.starts_with(&below))
}

/// Surveys the overlays, and keeps the changes at or below `paths`, or all for `None`.
pub(super) fn choose<'p>(overlays: Vec<Overlay<'p>>, paths: Option<&[Vec<u8>]>) -> Result<Vec<Plan<'p>>, Failure> {
    let mut plans = Vec::new();
    for overlay in overlays {
        let chosen = if paths.is_some() { Selection::default() } else { Selection::everything() };
        plans.push(Plan { survey: overlay.survey()?, overlay, chosen, unchosen: Vec::new() });
    }
    for path in paths.into_iter().flatten() {
        let mut matches = Vec::new();
        for plan in &mut plans {
            if let Some(path) =
                within(path, &plan.overlay.guest).filter(|path| has_change_at(&plan.survey.changes, path))
            {
                matches.push(text::quoted(&plan.guest_path(&path)));
                plan.chosen.add(path);
            }
        }
        let name = text::quoted(path);
        if matches.is_empty() {
            return Err(Error::new(Errno::ENOENT, format!("no change matches '{name}'")).into());
        } else if matches.len() > 1 && !path.starts_with(b"/") {
            return Err(Error::new(Errno::EINVAL, format!("'{name}' could mean {}", matches.join(" or "))).into());
        }
    }
    for Plan { chosen, survey, unchosen, .. } in plans.iter_mut().filter(|_| paths.is_some()) {
        let kept = survey.changes.iter().filter(|change| change.new.is_some() && chosen.covers(&change.path));
        let needed = HashSet::<&[u8]>::from_iter(kept.flat_map(|change| ancestors(&change.path)));
        let is_wanted = |change: &Pending| {
            chosen.covers(&change.path) || !is_directory(&change.old) && needed.contains(&*change.path)
        };
        let mut wanted = Vec::from_iter(survey.changes.iter().map(is_wanted)).into_iter();
        unchosen.extend(survey.changes.extract_if(.., |_| wanted.next() != Some(true)));
    }
    Ok(plans)
}

impl Plan<'_> {
    pub(super) fn guest_path(&self, path: &[u8]) -> Vec<u8> {
        join(&self.overlay.guest, path)
    }

    fn change_at(&self, path: &[u8]) -> Option<&Pending> {
        let changes = &self.survey.changes;
        changes.binary_search_by(|change| (*change.path).cmp(path)).ok().map(|index| &changes[index])
    }

    /// What the host will have at `path` once this plan is applied.
    pub(super) fn afterwards(&self, path: &[u8]) -> Result<Option<Version>> {
        match self.change_at(path) {
            Some(change) => Ok(change.new.clone()),
            None => self.before(path),
        }
    }

    /// What the host has at `path`, as far as it lets us see.
    pub(super) fn before(&self, path: &[u8]) -> Result<Option<Version>> {
        match self.overlay.on_host(path) {
            Err(Errno::EACCES | Errno::EPERM) => Ok(None),
            result => result,
        }
    }

    /// The flags of each change, in order.
    pub(super) fn flags(&self, process: &Process) -> Result<Vec<Flags>> {
        let (mut hooks, is_writable) = (Hooks::new(self), self.overlay.writer().is_some());
        let judge = |change: &Pending| {
            process.tick(change.path.len() / 8)?;
            let conflict = change.conflict.map(|conflict| match conflict {
                Conflict::Created => "the host has created it since the sandbox looked",
                Conflict::Changed => "the host has changed it since the sandbox first saw it",
                Conflict::Deleted => "the host has deleted it since the sandbox first saw it",
            });
            let refused = match is_writable {
                true => self.refusal(process, change)?,
                false => Some(format!("{} is not a host directory", text::quoted(&self.overlay.guest))),
            };
            let runs_code = if change.is_too_deep() { None } else { hooks.judge(change)? };
            Ok(Flags { conflict: conflict.map(str::to_owned), runs_code: runs_code.map(str::to_owned), refused })
        };
        self.survey.changes.iter().map(judge).collect()
    }

    /// Why a change is never applied, whatever the options.
    fn refusal(&self, process: &Process, change: &Pending) -> Result<Option<String>> {
        if let Some(rules) = &process.grants().paths {
            let path = self.guest_path(&change.path);
            if let Some(pattern) = rules.hiding(&path).or_else(|| rules.protecting(&path)) {
                return Ok(Some(format!("the policy's rule `{pattern}` forbids changing it")));
            }
        }
        let Some(new) = &change.new else { return Ok(None) };
        let reason = match new.metadata.kind {
            _ if change.is_too_deep() => "its path is too long, and what is below it is not listed",
            _ if names(&change.path).any(|name| name == STAGING_NAME) => "apply keeps that name for its own use",
            _ if new.has_lost_its_bytes() => "it was moved or given a mode, and the host no longer has its contents",
            FileKind::File if new.metadata.mode & (SET_USER_ID | SET_GROUP_ID) != 0 => "it has a setuid or setgid bit",
            FileKind::Directory if self.gains_set_id(change, new.metadata.mode)? => "it has a setuid or setgid bit",
            FileKind::File | FileKind::Directory => return Ok(None),
            FileKind::Symlink => return Ok(links::fault(self, &change.path, new)?.map(str::to_owned)),
            FileKind::Fifo => "it is a fifo",
            FileKind::Socket => "it is a socket",
            FileKind::CharacterDevice | FileKind::BlockDevice => "it is a device",
        };
        Ok(Some(reason.to_owned()))
    }

    /// A directory may keep such a bit, and inherit the group's from the nearest directory of the host's.
    fn gains_set_id(&self, change: &Pending, mode: u32) -> Result<bool> {
        let mut gained = mode & (SET_USER_ID | SET_GROUP_ID);
        if let Some(old) = change.old.as_ref().filter(|old| old.metadata.is_directory()) {
            gained &= !old.metadata.mode;
        } else if gained == SET_GROUP_ID {
            for above in ancestors(&change.path).rev() {
                if let Some(host) = self.before(above)?.filter(|host| host.metadata.is_directory()) {
                    return Ok(host.metadata.mode & SET_GROUP_ID == 0);
                }
            }
        }
        Ok(gained != 0)
    }
}
