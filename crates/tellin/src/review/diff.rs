//! An overlay's changes as a value.

use std::collections::HashMap;

use tellin_kernel::Process;
use tellin_kernel::memory::Charge;
use tellin_kernel::review::{Pending, Version};

use super::contents::{blob, find_renames};
use super::patch::{self, Section};
use super::plan::{self, Plan};
use super::{Failure, join, owned};
use crate::{ChangeKind, Error, FileKind, Sandbox};

/// How the overlays differ from the host as it is now. It is what an apply would do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diff {
    /// Each file, link and directory that differs, by mount and then by path.
    pub entries: Vec<DiffEntry>,
}

/// One entry that differs. One that was moved is two: it is deleted here, and created there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DiffEntry {
    /// Its absolute path in the sandbox.
    pub path: Vec<u8>,
    /// Where its overlay is mounted.
    pub mount: Vec<u8>,
    /// Its path below that. It is empty for the mount's own directory.
    pub relative_path: Vec<u8>,
    /// What an apply would do to it.
    pub kind: ChangeKind,
    /// What sort of file the host has there.
    pub old_kind: Option<FileKind>,
    /// What sort of file the sandbox has there.
    pub new_kind: Option<FileKind>,
    /// The permission bits on the host.
    pub old_mode: Option<u32>,
    /// The permission bits in the sandbox.
    pub new_mode: Option<u32>,
    /// The relative path of the deleted entry that had exactly these contents.
    pub renamed_from: Option<Vec<u8>>,
    /// The relative path of the created entry that has exactly these contents.
    pub renamed_to: Option<Vec<u8>>,
    /// Whether contents that differ hold a NUL byte near their start. Then no lines are counted.
    pub binary: bool,
    /// Whether its contents are left out, because they cannot be read or do not fit the `memory` limit.
    pub omitted: bool,
    /// How many lines the patch adds.
    pub lines_added: u64,
    /// How many lines the patch removes.
    pub lines_removed: u64,
    /// What the host has done to it since the sandbox first saw it. Only a forced apply goes ahead.
    pub conflict: Option<String>,
    /// Why it would make the host run code later. Applying it needs consent.
    pub runs_code: Option<String>,
    /// Why no apply will write it.
    pub refused: Option<String>,
    /// What the patch calls it, and where it was renamed from.
    pub(super) label: Vec<u8>,
    pub(super) source_label: Option<Vec<u8>>,
    pub(super) sections: Vec<Section>,
}

impl Sandbox {
    /// How the overlays differ from the host. A file that was written back to what it was is no change.
    pub fn diff(&mut self) -> Result<Diff, Error> {
        self.reviewing("compare", |process| compare(process, None))
    }

    /// Like [`Sandbox::diff`], at and below these paths, each a path in the sandbox or one relative to its mount.
    ///
    /// # Errors
    /// `ENOENT` if a path matches no change.
    pub fn diff_paths(&mut self, paths: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Diff, Error> {
        let paths = owned(paths);
        self.reviewing("compare", |process| compare(process, Some(&paths)))
    }
}

fn compare(process: &Process, paths: Option<&[Vec<u8>]>) -> Result<Diff, Failure> {
    let mut plans = plan::choose(process.overlays(), paths)?;
    plans.retain(|plan| !plan.survey.changes.is_empty());
    let (mut entries, mut charge) = (Vec::new(), Charge::default());
    for plan in &plans {
        // Paths relative to different mounts could clash, so a patch for several is relative to the sandbox's root.
        let prefix = if plans.len() > 1 { &plan.overlay.guest[1..] } else { &[] };
        let changes = &plan.survey.changes;
        let sources = find_renames(&plan.overlay, changes)?;
        let targets = HashMap::<_, _>::from_iter(sources.iter().map(|(target, source)| (*source, *target)));
        for (index, (change, flags)) in changes.iter().zip(plan.flags(process)?).enumerate() {
            let [source, target] = [&sources, &targets].map(|pairs| pairs.get(&index).map(|other| &changes[*other]));
            let sections = if target.is_some() { Vec::new() } else { sections(process, plan, prefix, change, source)? };
            let size = sections.iter().map(|section| section.header.len() + section.body.len() + size_of::<Section>());
            charge.grow(size.sum::<usize>() + change.path.len() * 3 + size_of::<DiffEntry>())?;
            let kind = |side: &Option<Version>| side.as_ref().map(|side| FileKind::from_kernel(side.metadata.kind));
            let mode = |side: &Option<Version>| side.as_ref().map(|side| side.metadata.mode);
            entries.push(DiffEntry {
                path: plan.guest_path(&change.path),
                mount: plan.overlay.guest.clone(),
                relative_path: change.path.clone(),
                kind: plan::kind(change),
                old_kind: kind(&change.old),
                new_kind: kind(&change.new),
                old_mode: mode(&change.old),
                new_mode: mode(&change.new),
                renamed_from: source.map(|source| source.path.clone()),
                renamed_to: target.map(|target| target.path.clone()),
                binary: sections.iter().any(|section| section.is_binary),
                omitted: sections.iter().any(|section| section.is_omitted),
                lines_added: sections.iter().map(|section| section.counts[1]).sum(),
                lines_removed: sections.iter().map(|section| section.counts[0]).sum(),
                conflict: flags.conflict,
                runs_code: flags.runs_code,
                refused: flags.refused,
                label: join(prefix, &change.path),
                source_label: source.map(|source| join(prefix, &source.path)),
                sections,
            });
        }
    }
    Ok(Diff { entries })
}

fn sections(
    process: &Process,
    plan: &Plan,
    prefix: &[u8],
    change: &Pending,
    source: Option<&Pending>,
) -> tellin_kernel::Result<Vec<Section>> {
    if process.grants().paths.as_ref().is_some_and(|rules| rules.hiding(&plan.guest_path(&change.path)).is_some()) {
        return Ok(Vec::new());
    }
    let label = join(prefix, &change.path);
    let changed = |sides| patch::changed(process, &plan.overlay, &label, sides);
    let origin = source.unwrap_or(change);
    Ok(match [blob(&origin.old), blob(&change.new)] {
        [None, None] => Vec::new(),
        [Some(old), Some(new)] if source.is_some() || change.has_same_contents => {
            Vec::from_iter(patch::moved([&join(prefix, &origin.path), &label], [old, new]))
        }
        [Some(old), Some(new)] if old.metadata.kind != new.metadata.kind => {
            vec![changed([Some(old), None])?, changed([None, Some(new)])?]
        }
        sides => vec![changed(sides)?],
    })
}
