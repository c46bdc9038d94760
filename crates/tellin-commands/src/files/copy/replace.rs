//! What to do about a file that is already at the target.

use super::super::describe::permissions;
use super::super::ln::is_same_entry;
use super::super::prompt::confirm;
use super::{Copier, Job, Method, Overwrite, identity};
use crate::frame::*;
use tellin_kernel::{Access, Metadata, STDIN};

pub enum Verdict {
    Skip,
    /// With what is still at the target, and the name that it was moved to if it is not.
    Proceed {
        existing: Option<Metadata>,
        backup: Option<Vec<u8>>,
    },
}

impl Copier {
    pub(super) fn make_way(&self, run: &mut Run, job: Job) -> Result<Verdict> {
        let (process, settings, Job { source, target, metadata, .. }) = (run.process, &self.settings, job);
        let is_moving = settings.method == Method::Move;
        let replaces_entry = settings.method != Method::Copy
            || settings.backups.is_some()
            || settings.removes_first
            || !settings.copies_content(metadata);
        let existing = match target.call(process, |way| super::walk::examine(process, way, !replaces_entry)) {
            Ok(existing) => existing,
            Err(Errno::ENOENT) => return Ok(Verdict::Proceed { existing: None, backup: None }),
            Err(errno) => return Err(errno).context(|| format!("cannot stat {}", run.quote_file(target))),
        };
        let (from, to) = (run.quote_file(source), run.quote_file(target));
        let earlier = self.made.as_ref().filter(|_| job.is_operand).and_then(|made| made.get(&**target));
        let earlier = earlier.filter(|_| settings.backups.is_none());
        if earlier == Some(&identity(metadata)) && !is_moving {
            let kind = if metadata.is_directory() { "directory" } else { "file" };
            run.warn(format!("warning: source {kind} {from} specified more than once"));
            return Ok(Verdict::Skip);
        }
        let may_skip = is_moving || !metadata.is_directory();
        if may_skip && settings.overwrite == Overwrite::Never
            || settings.method == Method::HardLink && !metadata.is_directory() && existing.is_same_file(metadata)
        {
            return Ok(Verdict::Skip);
        }
        if self.would_lose_source(run, job, &existing) {
            return Err(Error::message(format!("{from} and {to} are the same file")));
        }
        if settings.only_newer && !metadata.is_directory() && existing.modified >= metadata.modified
            || may_skip && !self.is_agreed(run, job, &existing)?
        {
            return Ok(Verdict::Skip);
        }
        let steps_aside = is_moving && settings.backups.is_some();
        let problem = match (metadata.is_directory(), existing.is_directory()) {
            (true, false) if !steps_aside => format!("cannot overwrite non-directory {to} with directory {from}"),
            (false, true) if !steps_aside => format!("cannot overwrite directory {to} with non-directory"),
            (_, false) if earlier.is_some() => format!("will not overwrite just-created {to} with {from}"),
            _ => String::new(),
        };
        if !problem.is_empty() {
            return Err(Error::message(problem));
        }
        if let Some(backups) = settings.backups.as_ref().filter(|_| is_moving || !existing.is_directory()) {
            let backup = backups.name(run, target);
            if is_same_entry(process, source, &backup) {
                let verb = if is_moving { "moved" } else { "copied" };
                return Err(Error::message(format!("backing up {to} might destroy source;  {from} not {verb}")));
            }
            process.rename(target, &backup).context(|| format!("cannot backup {to}"))?;
            return Ok(Verdict::Proceed { existing: None, backup: Some(backup) });
        }
        let must_remove = match settings.method {
            Method::Move => false,
            Method::Copy => {
                replaces_entry && !settings.attributes_only || settings.preserve.links && existing.links > 1
            }
            _ => settings.removes_unopenable || settings.overwrite == Overwrite::Ask,
        };
        if !existing.is_directory() && (must_remove || settings.removes_first) {
            process.unlink(target).context(|| format!("cannot remove {to}"))?;
            if settings.verbose && settings.method == Method::Copy {
                writeln!(run.output, "removed {to}")?;
            }
            return Ok(Verdict::Proceed { existing: None, backup: None });
        }
        Ok(Verdict::Proceed { existing: Some(existing), backup: None })
    }

    /// Whether the target is the source, or what the source leads to.
    fn would_lose_source(&self, run: &Run, job: Job, existing: &Metadata) -> bool {
        let (process, settings) = (run.process, &self.settings);
        let leads_there = || process.realpath(job.source).is_ok_and(|real| is_same_entry(process, &real, job.target));
        if !existing.is_same_file(job.metadata) {
            return job.metadata.is_symlink() && settings.backups.is_none() && leads_there();
        }
        let keeps_other_names = settings.backups.is_some() || settings.removes_first;
        existing.inode != 0 && (!keeps_other_names || is_same_entry(process, job.source, job.target) || leads_there())
    }

    fn is_agreed(&self, run: &mut Run, job: Job, existing: &Metadata) -> Result<bool> {
        let (process, settings) = (run.process, &self.settings);
        let is_moving = settings.method == Method::Move;
        let is_protected = || !existing.is_symlink() && process.access(job.target, Access::WRITE).is_err();
        let is_wary = is_moving && settings.overwrite == Overwrite::Usually && process.is_terminal(STDIN);
        if settings.overwrite != Overwrite::Ask && !(is_wary && is_protected()) {
            return Ok(true);
        }
        let (name, mode) = (run.quote_file(job.target), format!("{:04o}", existing.mode));
        let letters = permissions(existing.mode);
        let question = if !is_protected() {
            format!("overwrite {name}")
        } else if is_moving || settings.removes_first || settings.removes_unopenable {
            format!("replace {name}, overriding mode {mode} ({letters})")
        } else {
            format!("unwritable {name} (mode {mode}, {letters}); try anyway")
        };
        confirm(run, &question)
    }
}
