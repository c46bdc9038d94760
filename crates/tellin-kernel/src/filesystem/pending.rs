//! How an overlay differs from what it lies over, and which of those differences are conflicts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::fingerprint::{Fingerprint, digest_of};
use super::resolve::{join, split};
use super::{Body, Lower, Node, PATH_LIMIT, STAGING_NAME, Selection, Version, Volume, ancestors};
use crate::memory::Charge;
use crate::{Errno, Result};

/// The bits that a directory has, whatever its mode, while an apply fills or empties it.
pub const WORKING_MODE: u32 = 0o700;

/// What the host has done to an entry since the sandbox first saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conflict {
    Created,
    Changed,
    Deleted,
}

/// An entry that the sandbox has changed. At least one side is there.
pub struct Pending {
    pub path: Vec<u8>,
    /// As the host has it now.
    pub old: Option<Version>,
    pub new: Option<Version>,
    /// Whether only the mode differs.
    pub has_same_contents: bool,
    pub conflict: Option<Conflict>,
    /// What the names of one file share, if it has several.
    pub shared: Option<u64>,
}

impl Pending {
    /// Nothing below such a path is listed.
    pub fn is_too_deep(&self) -> bool {
        self.path.len() > PATH_LIMIT
    }
}

#[derive(Default)]
pub struct Survey {
    /// Sorted by path, and so each directory comes before what is in it.
    pub changes: Vec<Pending>,
    /// What killed applies have left on the host.
    pub leftovers: Vec<(Vec<u8>, Version)>,
    /// For each file with several names, one at which the host has it already.
    pub twins: HashMap<u64, Vec<u8>>,
    _charge: Charge,
}

struct Visit {
    path: Vec<u8>,
    view: Option<Node>,
    /// Whether the host has a directory to look for it in. Nothing is looked up through a link.
    is_reachable: bool,
    /// Whether that is one that the sandbox knows of, but has never listed.
    is_unlisted: bool,
}

struct Surveyor<'v> {
    volume: &'v Volume,
    mount: u32,
    /// Where other mounts are, within this one.
    mount_points: Selection,
    visits: Vec<Visit>,
    survey: Survey,
    /// The host's paths that show somewhere else in the sandbox.
    moved: HashSet<Box<[u8]>>,
    /// The changes that are conflicts only if their entry did not move along with its directory.
    unless_moved: Vec<usize>,
    /// Directories that are changes only if something in them is.
    if_needed: Vec<Pending>,
}

impl Volume {
    /// The roots of the overlays that the embedder mounted, by mount.
    pub(crate) fn overlays(&self) -> Vec<(u32, Vec<u8>)> {
        let mounts = (0..self.files.mounts.len() as u32).filter(|mount| self.is_reviewed(*mount));
        mounts.filter_map(|mount| Some((mount, self.guest_path(mount)?))).collect()
    }

    fn guest_path(&self, mount: u32) -> Option<Vec<u8>> {
        self.directory_path(&Node::Memory(self.copy_of(mount, b"")?)).ok()
    }

    pub(super) fn mount_points_in(&self, mount: u32) -> Selection {
        let root = [&self.guest_path(mount).unwrap_or_default()[..], b"/"].concat();
        let inside = |other| Some(self.guest_path(other)?.strip_prefix(&*root)?.to_vec());
        (0..self.files.mounts.len() as u32).filter_map(inside).collect()
    }

    pub(crate) fn host_names(&self, mount: u32, path: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (mut names, mut charge) = (Vec::new(), Charge::default());
        let listed = self
            .provider(mount)
            .read_dir(path, &mut |entry| charge.grow(entry.name.len() + 64).map(|()| names.push(entry.name)));
        match listed {
            Err(Errno::ENOENT | Errno::ENOTDIR | Errno::ELOOP) | Ok(()) => Ok(names),
            Err(errno) => Err(errno),
        }
    }

    pub(crate) fn survey(&mut self, mount: u32) -> Result<Survey> {
        self.record_sightings();
        let root = Node::Memory(self.copy_of(mount, b"").ok_or(Errno::ENOENT)?);
        let mut surveyor = Surveyor {
            volume: self,
            mount,
            mount_points: self.mount_points_in(mount),
            visits: vec![Visit { path: Vec::new(), view: Some(root), is_reachable: true, is_unlisted: false }],
            survey: Survey::default(),
            moved: HashSet::new(),
            unless_moved: Vec::new(),
            if_needed: Vec::new(),
        };
        while let Some(visit) = surveyor.visits.pop() {
            self.check_time()?;
            surveyor.visit(visit)?;
        }
        Ok(surveyor.finish())
    }
}

fn is_directory(version: &Option<Version>) -> bool {
    version.as_ref().is_some_and(|version| version.metadata.is_directory())
}

impl Surveyor<'_> {
    fn visit(&mut self, Visit { path, view, is_reachable, is_unlisted }: Visit) -> Result<()> {
        let (volume, mount) = (self.volume, self.mount);
        if view.as_ref().map(|node| volume.mount_of(node)).transpose()?.is_some_and(|other| other != Some(mount)) {
            return Ok(());
        }
        let old = if is_reachable && path.len() <= PATH_LIMIT { volume.host_version(mount, &path)? } else { None };
        let new = view.as_ref().map(|node| volume.version(node)).transpose()?.flatten();
        let lower = view.as_ref().and_then(|node| self.lower_behind(node));
        let is_in_place = lower.as_ref().is_some_and(|lower| *lower.path == *path);
        let mut has_lost_source = false;
        if let Some(lower) = lower.filter(|_| !is_in_place) {
            has_lost_source =
                old.is_none() && is_directory(&new) && !is_directory(&volume.host_version(mount, &lower.path)?);
            self.survey._charge.grow(lower.path.len() + 48)?;
            self.moved.insert(lower.path.clone());
        }
        let seen = volume.fingerprint(mount, &path);
        let mut change = Pending { path, old, new, has_same_contents: false, conflict: None, shared: None };
        if !change.is_too_deep() && (is_directory(&change.old) || is_directory(&change.new)) {
            let is_known = match seen {
                Some(Fingerprint::Directory { is_listed, .. }) => Some(is_listed),
                Some(Fingerprint::Named) => Some(false),
                Some(_) => None,
                None => is_unlisted.then_some(false),
            };
            self.descend(&change, view.as_ref().filter(|_| is_directory(&change.new)), is_in_place, is_known)?;
        }
        if let (Some(Node::Memory(id)), Some(new)) = (&view, &change.new) {
            change.shared = (new.metadata.is_file() && new.metadata.links > 1).then_some(*id);
        }
        match (&change.old, &change.new) {
            (None, None) => return Ok(()),
            (Some(old), Some(new)) if volume.has_same_contents(mount, old, new)? => {
                if old.metadata.mode == new.metadata.mode || old.metadata.is_symlink() {
                    self.survey.twins.extend(change.shared.map(|shared| (shared, change.path)));
                    return Ok(());
                }
                change.has_same_contents = true;
            }
            _ => {}
        }
        let is_as_seen = match &change.new {
            Some(new) => self.is_as_seen(new, seen, is_in_place)?,
            None => false,
        };
        if is_as_seen && (is_directory(&change.old) || !is_directory(&change.new)) {
            return Ok(());
        }
        change.conflict = self.conflict(&change, seen)?.or(has_lost_source.then_some(Conflict::Deleted));
        self.survey._charge.grow(change.path.len() * 3 + size_of::<Pending>() * 2)?;
        if is_as_seen || change.old.is_none() && self.mount_points.lies_below(&change.path) {
            self.if_needed.push(change);
            return Ok(());
        } else if seen.is_none() && is_unlisted {
            self.unless_moved.push(self.survey.changes.len());
        }
        self.survey.changes.push(change);
        Ok(())
    }

    /// The provider's entry whose bytes or names a node shows.
    fn lower_behind(&self, node: &Node) -> Option<Arc<Lower>> {
        match node {
            Node::Memory(id) if let Body::LowerFile(lower) = &self.volume.files.inode(*id).ok()?.body => {
                Some(lower.clone())
            }
            _ => self.volume.lower_of(node).cloned(),
        }
    }

    /// Queues what is in a directory, on either side. `is_known` says whether the sandbox has listed the host's
    /// directory, and is `None` if it never knew of one.
    fn descend(
        &mut self,
        change: &Pending,
        view: Option<&Node>,
        is_in_place: bool,
        is_known: Option<bool>,
    ) -> Result<()> {
        let (volume, mount, is_reachable) = (self.volume, self.mount, is_directory(&change.old));
        let mut children = BTreeMap::new();
        if let Some(Node::Memory(id)) = view {
            let entries = volume.files.directory(*id)?.entries.iter();
            children.extend(entries.map(|(name, entry)| (name.to_vec(), entry.map(|entry| Node::Memory(entry.0)))));
        }
        if let Some(lower) = view.and_then(|node| volume.lower_of(node)).filter(|_| !is_in_place) {
            for name in volume.host_names(mount, &lower.path)? {
                let path = join(&lower.path, &name);
                if name != STAGING_NAME && !children.contains_key(&name) {
                    let lower = Lower { mount, path: (*path).into(), metadata: volume.query(mount, &path)? };
                    children.insert(name, Some(Node::Lower(Arc::new(lower))));
                }
            }
        }
        if is_reachable {
            if view.is_none() || !is_in_place {
                for name in volume.host_names(mount, &change.path)? {
                    // Where each side has made the directory by itself, the host keeps what it put there.
                    if view.is_none() || is_known.is_some() {
                        children.entry(name).or_insert(None);
                    }
                }
            }
            let staged = join(&change.path, STAGING_NAME).to_vec();
            self.survey.leftovers.extend(volume.host_version(mount, &staged)?.map(|version| (staged, version)));
        }
        for (name, view) in children.into_iter().filter(|(name, view)| view.is_some() || name != STAGING_NAME) {
            let path = join(&change.path, &name).to_vec();
            self.survey._charge.grow(path.len() + size_of::<Visit>())?;
            self.visits.push(Visit { path, view, is_reachable, is_unlisted: is_known == Some(false) });
        }
        Ok(())
    }

    /// Whether the sandbox has the entry as it first saw it, whatever the host has done since.
    fn is_as_seen(&self, new: &Version, seen: Option<Fingerprint>, is_in_place: bool) -> Result<bool> {
        let now = &new.metadata;
        Ok(match seen {
            Some(Fingerprint::File { mode, size, digest, .. }) if now.is_file() && now.mode == mode => {
                is_in_place || size == now.size && digest.is_some() && self.volume.digest(self.mount, new)? == digest
            }
            Some(Fingerprint::Directory { mode, .. }) => now.is_directory() && now.mode == mode,
            Some(Fingerprint::Symlink { target }) => new.target().map(digest_of) == Some(target),
            // A mount's root has a fingerprint only once its mode has been set.
            None => is_in_place && now.is_directory(),
            _ => false,
        })
    }

    /// What an apply that was killed leaves between the old and the new is no conflict.
    fn conflict(&self, change: &Pending, seen: Option<Fingerprint>) -> Result<Option<Conflict>> {
        let wanted_directory = change.new.as_ref().map(|new| new.metadata).filter(|new| new.is_directory());
        let Some(old) = &change.old else {
            let was_directory = matches!(seen, Some(Fingerprint::Directory { .. }));
            let is_expected =
                matches!(seen, None | Some(Fingerprint::Named)) || was_directory != wanted_directory.is_some();
            return Ok((!is_expected).then_some(Conflict::Deleted));
        };
        let now = &old.metadata;
        if now.is_directory() && wanted_directory.is_some_and(|wanted| now.mode == wanted.mode | WORKING_MODE) {
            return Ok(None);
        }
        let is_unchanged = match seen {
            None => return Ok(Some(Conflict::Created)),
            Some(Fingerprint::Named) => true,
            Some(Fingerprint::File { mode, size, stamp, digest }) => {
                (now.is_file() && now.mode == mode && now.size == size)
                    && match digest {
                        Some(digest) => self.volume.digest(self.mount, old)? == Some(digest),
                        None => stamp.matches(now),
                    }
            }
            Some(Fingerprint::Directory { mode, .. }) => {
                now.is_directory() && [mode, mode | WORKING_MODE].contains(&now.mode)
            }
            Some(Fingerprint::Symlink { target }) => old.target().map(digest_of) == Some(target),
            Some(Fingerprint::Special) => !(now.is_file() || now.is_directory() || now.is_symlink()),
        };
        Ok((!is_unchanged).then_some(Conflict::Changed))
    }

    fn finish(self) -> Survey {
        let Surveyor { mut survey, moved, unless_moved, mut if_needed, .. } = self;
        for index in unless_moved {
            let change = &mut survey.changes[index];
            change.conflict.take_if(|_| moved.contains(&*change.path));
        }
        if !if_needed.is_empty() {
            let mut needed = HashSet::new();
            for change in survey.changes.iter().filter(|change| change.new.is_some()) {
                if !needed.contains(split(&change.path).0) {
                    needed.extend(ancestors(&change.path));
                }
            }
            if_needed.retain(|directory| needed.contains(&*directory.path));
            survey.changes.append(&mut if_needed);
        }
        survey.changes.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        survey
    }
}
