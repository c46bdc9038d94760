//! Writing an overlay's changes to the host.

use std::collections::{HashMap, HashSet};

use tellin_kernel::review::{Pending, Replacement, Selection, WORKING_MODE, Writer};
use tellin_kernel::{Errno, Event, Process};

use super::plan::{self, Plan, is_directory};
use super::{Failure, owned, text};
use crate::{Change, Error, Sandbox};

/// Which changes to apply, and what to put up with. The default is all of them, and nothing.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ApplyOptions {
    paths: Option<Vec<Vec<u8>>>,
    dry_run: bool,
    force: bool,
    allow_hooks: bool,
}

impl ApplyOptions {
    /// All the changes, unless one conflicts, is refused or would make the host run code.
    pub fn new() -> ApplyOptions {
        ApplyOptions::default()
    }

    /// Applies only the changes at and below these paths, each a path in the sandbox or one relative to its mount.
    /// An empty list chooses nothing.
    pub fn paths(mut self, paths: impl IntoIterator<Item = impl AsRef<[u8]>>) -> ApplyOptions {
        self.paths.get_or_insert_default().extend(owned(paths));
        self
    }

    /// Makes the checks and gives their answer, but writes nothing.
    pub fn dry_run(mut self, dry_run: bool) -> ApplyOptions {
        self.dry_run = dry_run;
        self
    }

    /// Settles conflicts in the sandbox's favour, losing what the host did to those entries. It allows nothing else.
    pub fn force(mut self, force: bool) -> ApplyOptions {
        self.force = force;
        self
    }

    /// Consents to the changes that make the host run code later: git's hooks and configuration.
    pub fn allow_hooks(mut self, allow: bool) -> ApplyOptions {
        self.allow_hooks = allow;
        self
    }
}

/// What an apply wrote, or in a dry run would have.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Applied {
    /// Each entry, by its path in the sandbox.
    pub changes: Vec<Change>,
}

impl Sandbox {
    /// Writes all the overlays' changes to the host, and takes them out of the overlays.
    ///
    /// # Errors
    /// `ESTALE` if there are conflicts, and otherwise `EPERM` if a change is refused or needs consent. The message
    /// names each, and nothing has been written. If writing fails, each entry is old or new, and the next apply
    /// finishes the job.
    pub fn apply(&mut self) -> Result<Applied, Error> {
        self.apply_with(&ApplyOptions::new())
    }

    /// Like [`Sandbox::apply`], with options. A chosen path that matches no change is an error, `ENOENT`.
    pub fn apply_with(&mut self, options: &ApplyOptions) -> Result<Applied, Error> {
        let is_persistent = self.keeper.as_ref().is_some_and(|keeper| keeper.autosave.is_some());
        self.apply_with_checkpoint(options, |sandbox| if is_persistent { sandbox.save_state() } else { Ok(()) })
    }

    /// Like [`Sandbox::apply_with`], for a caller that stores the sandbox's state and must survive being killed. A
    /// [persistent](crate::Persistence::persistent) sandbox does this by itself.
    ///
    /// A file that a script has only moved keeps its bytes on the host, where this apply may remove them. So they
    /// are first brought into the sandbox, and if there were any, `save` is called before anything is written. An
    /// apply that starts from the last stored state can then finish this one. Store the state afterwards too.
    pub fn apply_with_checkpoint<E: From<Error>>(
        &mut self,
        options: &ApplyOptions,
        mut save: impl FnMut(&mut Sandbox) -> Result<(), E>,
    ) -> Result<Applied, E> {
        loop {
            // The work is bounded by the changes, and a timeout would only leave it half done.
            let timeout = self.settings.limits.timeout.take();
            let apply = |sandbox: &mut Sandbox| sandbox.reviewing("apply", |process| attempt(process, options));
            let applied = if options.dry_run { apply(self) } else { self.record_apply(apply) };
            self.settings.limits.timeout = timeout;
            if !options.dry_run {
                self.changed();
            }
            match applied? {
                Some(applied) => return Ok(applied),
                None => save(self)?,
            }
        }
    }
}

/// Gives `None`, having written nothing, if the sandbox had to take in moved files first.
fn attempt(process: &Process, options: &ApplyOptions) -> Result<Option<Applied>, Failure> {
    let overlays = process.overlays();
    let mut locks = Vec::from_iter(overlays.iter().filter(|_| !options.dry_run).filter_map(|overlay| overlay.writer()));
    locks.sort_by_key(|writer| writer.identity());
    locks.dedup_by_key(|writer| writer.identity());
    locks.iter_mut().try_for_each(|writer| writer.lock())?;

    let mut plans = plan::choose(overlays, options.paths.as_deref())?;
    plans.retain(|plan| !plan.chosen.is_empty());
    check(process, &plans, options)?;
    let mut applied = Applied::default();
    for plan in &plans {
        let describe = |change: &Pending| Change { path: plan.guest_path(&change.path), kind: plan::kind(change) };
        applied.changes.extend(plan.survey.changes.iter().map(describe));
    }
    if options.dry_run {
        return Ok(Some(applied));
    }
    let mut has_secured = false;
    for plan in plans.iter().filter(|plan| !plan.survey.changes.is_empty()) {
        has_secured |= plan.overlay.secure_moved(&plan.chosen)?;
    }
    if has_secured {
        return Ok(None);
    }
    for plan in &plans {
        let Some(writer) = plan.overlay.writer() else { continue };
        let mut job = Job { process, plan, writer, done: Vec::new(), twins: HashMap::new() };
        let result = job.write();
        // After a failure, a directory stays in the overlay for the sake of what is still to be done in it.
        let finished = job.done.iter().filter(|change| !is_directory(&change.new)).map(|change| change.path.clone());
        let settled = if result.is_ok() { plan.chosen.clone() } else { Selection::from_iter(finished) };
        let written = job.done.iter().filter(|change| result.is_ok() || !is_directory(&change.new));
        let released = plan.overlay.settle(&settled, &Vec::from_iter(written.copied()));
        result?;
        released?;
    }
    Ok(Some(applied))
}

/// Everything that can stop an apply before it writes.
fn check(process: &Process, plans: &[Plan], options: &ApplyOptions) -> Result<(), Failure> {
    let (mut lines, mut has_conflict, mut needs_consent) = (String::new(), false, false);
    let mut targets = HashSet::new();
    for plan in plans {
        let tree = plan.overlay.writer().map(|writer| writer.identity());
        for (change, mut flags) in plan.survey.changes.iter().zip(plan.flags(process)?) {
            if tree.is_some() && !targets.insert((tree, &change.path)) {
                flags.refused.get_or_insert_with(|| "another mount of the same directory changes it too".to_owned());
            }
            flags.conflict.take_if(|_| options.force);
            flags.runs_code.take_if(|_| options.allow_hooks);
            has_conflict |= flags.conflict.is_some();
            needs_consent |= flags.runs_code.is_some();
            for (label, reason) in text::labelled([&flags.conflict, &flags.runs_code, &flags.refused]) {
                lines += &format!("\n  {label}: {}: {reason}", text::quoted(&plan.guest_path(&change.path)));
            }
        }
    }
    if lines.is_empty() {
        return Ok(());
    }
    if has_conflict {
        lines += "\n`--force` overwrites what the host did to the entries in conflict";
    }
    if needs_consent {
        lines += "\n`--allow-hooks` consents to the changes that run code";
    }
    let errno = if has_conflict { Errno::ESTALE } else { Errno::EPERM };
    Err(Error::new(errno, format!("nothing was applied:{lines}")).into())
}

/// The writing of one plan.
struct Job<'a> {
    process: &'a Process,
    plan: &'a Plan<'a>,
    writer: Box<dyn Writer>,
    done: Vec<&'a Pending>,
    /// For each file with several names, one that has been written.
    twins: HashMap<u64, &'a [u8]>,
}

impl<'a> Job<'a> {
    /// What is new goes first, from the top down. Only once that is synced does anything go, from the bottom up.
    fn write(&mut self) -> Result<(), Error> {
        let survey = &self.plan.survey;
        for (path, leftover) in &survey.leftovers {
            self.step("remove", path, |writer| writer.remove(path, &leftover.metadata))?;
        }
        for change in &survey.changes {
            match change.old.as_ref().map(|old| &old.metadata).filter(|old| old.is_directory()) {
                Some(old) if old.mode & WORKING_MODE != WORKING_MODE => {
                    self.step("chmod", &change.path, |writer| {
                        writer.set_mode(&change.path, old, old.mode | WORKING_MODE)
                    })?;
                }
                None if change.new.is_some() => self.put(change)?,
                _ => {}
            }
        }
        self.writer.sync().map_err(|errno| self.failure("sync", b"", errno))?;
        for change in survey.changes.iter().rev() {
            let path = &*change.path;
            match (&change.old, &change.new) {
                (Some(old), None) => self.step("remove", path, |writer| writer.remove(path, &old.metadata))?,
                (_, Some(new)) if new.metadata.is_directory() => {
                    let mode = new.metadata.mode;
                    if is_directory(&change.old) || mode & WORKING_MODE != WORKING_MODE {
                        let now = self.plan.overlay.on_host(path).and_then(|now| now.ok_or(Errno::ESTALE));
                        let now = now.and_then(|now| now.metadata.is_directory().then_some(now).ok_or(Errno::ESTALE));
                        self.step("chmod", path, |writer| writer.set_mode(path, &now?.metadata, mode))?;
                    }
                }
                _ if is_directory(&change.old) => {
                    self.put(change)?;
                    continue;
                }
                _ => continue,
            }
            self.done.push(change);
        }
        self.writer.sync().map_err(|errno| self.failure("sync", b"", errno))
    }

    fn put(&mut self, change: &'a Pending) -> Result<(), Error> {
        let (plan, path, old) = (self.plan, &*change.path, change.old.as_ref().map(|old| &old.metadata));
        let Some(new) = &change.new else { return Ok(()) };
        let (mode, size) = (new.metadata.mode, new.metadata.size);
        let twin = change.shared.and_then(|shared| {
            self.twins.get(&shared).copied().or_else(|| plan.survey.twins.get(&shared).map(Vec::as_slice))
        });
        match (old, new.target()) {
            _ if new.metadata.is_directory() => {
                return self
                    .step("mkdir", path, |writer| writer.put(path, old, Replacement::Directory(mode | WORKING_MODE)));
            }
            (_, Some(target)) => {
                self.step("symlink", path, |writer| writer.put(path, old, Replacement::Symlink(target)))?
            }
            // A file's other names on the host, which may be outside the mount, must keep their mode.
            (Some(old), _) if change.has_same_contents && old.links == 1 && twin.is_none() => {
                self.step("chmod", path, |writer| writer.set_mode(path, old, mode))?;
            }
            _ => self.step("write", path, |writer| {
                writer.put(
                    path,
                    old,
                    Replacement::File { mode, size, twin, contents: &|take| plan.overlay.read(new, take) },
                )
            })?,
        }
        self.twins.extend(change.shared.map(|shared| (shared, path)));
        self.done.push(change);
        Ok(())
    }

    /// Every write to the host passes here, and happens only if its event could be recorded.
    fn step(
        &mut self,
        operation: &str,
        path: &[u8],
        write: impl FnOnce(&mut dyn Writer) -> Result<(), Errno>,
    ) -> Result<(), Error> {
        let event = || Event::new("host.write").text("operation", operation).text("path", self.plan.guest_path(path));
        let result = self.process.audit(event).and_then(|()| write(&mut *self.writer));
        result.map_err(|errno| self.failure(operation, path, errno))
    }

    fn failure(&self, operation: &str, path: &[u8], errno: Errno) -> Error {
        let name = text::quoted(&self.plan.guest_path(path));
        let cause = if errno == Errno::ESTALE { "the host changed it during the apply" } else { errno.message() };
        Error::new(errno, format!("cannot {operation} {name}: {cause}; the next apply goes on from here"))
    }
}
