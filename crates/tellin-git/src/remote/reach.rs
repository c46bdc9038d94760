//! Which objects one side has that the other needs.

use crate::prelude::*;

struct Gathering<'a> {
    git: &'a Git<'a>,
    seen: HashSet<Id>,
    found: Vec<Id>,
    charge: Charge,
}

impl Gathering<'_> {
    fn add(&mut self, id: Id, kind: Kind) -> Result {
        if !self.seen.insert(id) {
            return Ok(());
        }
        self.charge.grow(64)?;
        self.git.process.check_stack()?;
        match kind {
            Kind::Tree => {
                let data = self.git.store.read_as(id, Kind::Tree)?;
                let entries = self.git.store.entries(id, &data)?;
                entries
                    .iter()
                    .filter(|entry| entry.1.mode != Item::SUBMODULE)
                    .try_for_each(|(_, item)| self.add(item.id, item.kind()))?;
            }
            Kind::Commit => self.add(self.git.store.commit(id)?.tree, Kind::Tree)?,
            Kind::Tag => self.git.store.tag(id).and_then(|tag| {
                if tag.target_kind == Kind::Commit { Ok(()) } else { self.add(tag.target, tag.target_kind) }
            })?,
            Kind::Blob => {}
        }
        self.found.push(id);
        Ok(())
    }
}

impl Git<'_> {
    /// The objects of these commits and of these others, less those of the commits that are `known`.
    pub(super) fn objects_of(&self, commits: &[Rc<Commit>], others: &[Id], known: &[Id]) -> Result<Vec<Id>> {
        let mut gathering =
            Gathering { git: self, seen: HashSet::default(), found: Vec::new(), charge: Charge::noted(0) };
        known.iter().try_for_each(|id| gathering.add(*id, Kind::Commit))?;
        gathering.found.clear();
        commits.iter().rev().try_for_each(|commit| gathering.add(commit.id, Kind::Commit))?;
        for id in others {
            Some(self.store.kind(*id)?)
                .filter(|kind| *kind != Kind::Commit)
                .map_or(Ok(()), |kind| gathering.add(*id, kind))?;
        }
        Ok(gathering.found)
    }

    pub(super) fn commits_of(&self, ids: &[Id]) -> Result<Vec<Id>> {
        ids.iter().filter_map(|id| self.store.peel_to(*id, Kind::Commit).transpose()).collect()
    }

    /// All that `wanted` need, beyond what the commits that are `known` have.
    pub(super) fn objects_between(&self, wanted: &[Id], known: &[Id]) -> Result<Vec<Id>> {
        let commits = self.commits_between(&self.commits_of(wanted)?, known)?;
        let own = HashSet::from_iter(commits.iter().map(|commit| commit.id));
        let edge = Vec::from_iter(
            commits.iter().flat_map(|commit| &commit.parents).copied().filter(|parent| !own.contains(parent)),
        );
        self.objects_of(&commits, wanted, &edge)
    }

    pub(super) fn is_complete(&self, id: Id, known: &[Id]) -> bool {
        let has = |id: &Id| self.store.has(*id).unwrap_or(false);
        known.contains(&id)
            || has(&id) && self.objects_between(&[id], known).is_ok_and(|objects| objects.iter().all(has))
    }
}
