//! Copying and moving, for `cp`, `mv` and `install`.

mod content;
mod replace;

use super::destination::Backups;
use super::names;
use super::route::Route;
use super::walk::{self, Follow};
use crate::frame::*;
use replace::Verdict;
use std::collections::{BTreeMap, BTreeSet};
use tellin_kernel::memory::Charge;
use tellin_kernel::{DirectoryEntry, FileKind, Metadata};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Method {
    #[default]
    Copy,
    HardLink,
    SymbolicLink,
    Move,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Overwrite {
    #[default]
    Usually,
    Always,
    Ask,
    Never,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum When {
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Clone, Copy, Default)]
pub struct Preserve {
    pub mode: bool,
    pub times: bool,
    pub links: bool,
}

#[derive(Default)]
pub struct Settings {
    pub method: Method,
    pub recursive: bool,
    pub follow: Follow,
    pub preserve: Preserve,
    /// The mode to create files with, if not the source's.
    pub new_mode: Option<u32>,
    pub overwrite: Overwrite,
    pub only_newer: bool,
    pub removes_unopenable: bool,
    pub removes_first: bool,
    pub backups: Option<Backups>,
    pub attributes_only: bool,
    pub one_file_system: bool,
    pub reads_fifos: bool,
    pub sparse: When,
    pub reflink: When,
    pub verbose: bool,
}

type Identity = (u64, u64);

fn identity(metadata: &Metadata) -> Identity {
    (metadata.device, metadata.inode)
}

/// One file, and where it goes.
#[derive(Clone, Copy)]
struct Job<'a> {
    source: &'a Route,
    target: &'a Route,
    metadata: &'a Metadata,
    is_operand: bool,
}

/// A directory whose copy exists, and is being filled.
struct Filling {
    metadata: Metadata,
    /// The mode that the copy gets back at the end, if that would have kept us out.
    locked_mode: Option<u32>,
    entries: std::vec::IntoIter<DirectoryEntry>,
    _charge: Charge,
}

enum Begun {
    Done(Done),
    Filling(Filling),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Done {
    /// Left alone, or renamed: the source needs no more work.
    Settled,
    Copied,
    Failed,
}

#[derive(Default)]
pub struct Copier {
    settings: Settings,
    /// The first copy of each file that has other names.
    first_copies: BTreeMap<Identity, Vec<u8>>,
    /// With several operands, the source of each target that has been made.
    made: Option<BTreeMap<Vec<u8>, Identity>>,
    ancestors: BTreeSet<Identity>,
    /// The operand being copied, its target, and the first directory made for it.
    top: (Vec<u8>, Vec<u8>, Option<Identity>),
    has_met_itself: bool,
    /// Whether any part of the operand was not copied.
    has_failed: bool,
    charge: Charge,
}

impl Copier {
    pub fn new(settings: Settings, operands: usize) -> Copier {
        Copier { settings, made: (operands > 1).then(BTreeMap::new), ..Copier::default() }
    }

    /// Copies one operand, and reports what fails.
    pub fn copy(&mut self, run: &mut Run, source: &[u8], target: &[u8]) -> Result<Done> {
        (self.top.2, self.has_met_itself, self.has_failed) = (None, false, false);
        let (process, mut done) = (run.process, Done::Copied);
        let (mut open, mut next) =
            (Vec::<([Route; 2], Filling)>::new(), Some([Route::new(source)?, Route::new(target)?]));
        loop {
            if let Some(routes) = next.take() {
                let begun = self.entry(run, &routes, open.last().map(|(_, parent)| &parent.metadata));
                match self.attempt(run, begun)? {
                    Some(Begun::Filling(filling)) => open.push((routes, filling)),
                    Some(Begun::Done(whole)) if open.is_empty() => done = whole,
                    _ => {}
                }
            }
            let Some(([source, target], filling)) = open.last_mut() else {
                return Ok(if self.has_failed { Done::Failed } else { done });
            };
            if let Some(entry) = filling.entries.next().filter(|_| !self.has_met_itself) {
                next = Some([source.join(process, &entry.name)?, target.join(process, &entry.name)?]);
            } else {
                let finished = self.finish_directory(run, target, filling);
                self.attempt(run, finished)?;
                open.pop();
            }
        }
    }

    fn attempt<T>(&mut self, run: &mut Run, result: Result<T>) -> Result<Option<T>> {
        self.has_failed |= result.is_err();
        run.attempt(result)
    }

    fn entry(&mut self, run: &mut Run, [source, target]: &[Route; 2], parent: Option<&Metadata>) -> Result<Begun> {
        let (process, is_operand) = (run.process, parent.is_none());
        let metadata = &source
            .call(process, |way| walk::examine(process, way, self.settings.follow.applies(is_operand)))
            .context(|| format!("cannot stat {}", run.quote_file(source)))?;
        let job = Job { source, target, metadata, is_operand };
        let is_moving = self.settings.method == Method::Move;
        if metadata.is_directory() && !self.settings.recursive {
            let hint = if run.declaration.name == "cp" { "-r not specified; " } else { "" };
            return Err(Error::message(format!("{hint}omitting directory {}", run.quote_file(source))));
        }
        let Verdict::Proceed { mut existing, backup } = self.make_way(run, job)? else {
            return Ok(Begun::Done(Done::Settled));
        };
        let announce = |run: &mut Run, verb: &str| {
            let backup = backup.as_ref().map_or(String::new(), |name| format!(" (backup: {})", run.quote_file(name)));
            writeln!(run.output, "{verb}{} -> {}{backup}", run.quote_file(source), run.quote_file(target))
        };
        let verbose = self.settings.verbose;
        let mut act = || -> Result<Begun> {
            if is_moving && is_operand && rename(run, job, existing.take())? {
                if verbose {
                    announce(run, "renamed ")?;
                }
                return Ok(Begun::Done(Done::Settled));
            }
            if !metadata.is_directory() {
                if verbose {
                    announce(run, if is_moving { "copied " } else { "" })?;
                }
                return self.file(run, job, existing).map(|()| Begun::Done(Done::Copied));
            }
            self.check_directory(run, job)?;
            if existing.is_none() {
                target
                    .call(process, |way| process.mkdir(way, self.settings.new_mode.map_or(metadata.mode, |_| 0o777)))
                    .context(|| format!("cannot create directory {}", run.quote_file(target)))?;
                match (verbose, is_moving) {
                    (true, true) => writeln!(run.output, "created directory {}", run.quote_file(target))?,
                    (true, false) => announce(run, "")?,
                    _ => {}
                }
            }
            let is_foreign = self.settings.one_file_system && parent.is_some_and(|up| up.device != metadata.device);
            self.start_directory(run, job, existing.is_none(), !is_foreign).map(Begun::Filling)
        };
        let result = act();
        if let (Err(_), Some(backup)) = (&result, &backup) {
            _ = process.rename(backup, target);
        }
        let begun = result?;
        if let Some(made) = self.made.as_mut().filter(|_| is_operand) {
            self.charge.grow(target.len() + 96)?;
            made.insert(target.to_vec(), identity(metadata));
        }
        Ok(begun)
    }

    fn check_directory(&mut self, run: &Run, job: Job) -> Result {
        if job.is_operand {
            self.top = (job.source.to_vec(), job.target.to_vec(), None);
        }
        if self.top.2 == Some(identity(job.metadata)) {
            self.has_met_itself = true;
            let (source, target) = (run.quote_file(&self.top.0), run.quote_file(&self.top.1));
            return Err(Error::message(format!("cannot copy a directory, {source}, into itself, {target}")));
        }
        if self.ancestors.contains(&identity(job.metadata)) {
            return Err(Error::message(format!("cannot copy cyclic symbolic link {}", run.quote_file(job.source))));
        }
        Ok(())
    }

    /// Gets ready to fill a directory that exists by now.
    fn start_directory(&mut self, run: &mut Run, job: Job, is_new: bool, descends: bool) -> Result<Filling> {
        let (process, Job { source, target, metadata, .. }) = (run.process, job);
        let made = target.call(process, |way| process.stat(way))?;
        let locked_mode = (is_new && made.mode & 0o700 != 0o700).then_some(made.mode);
        if locked_mode.is_some() {
            target.call(process, |way| process.chmod(way, made.mode | 0o700))?;
        }
        self.top.2 = self.top.2.or(is_new.then_some(identity(&made)));
        let listing =
            if descends { source.call(process, |way| walk::list(process, way)) } else { Ok(Default::default()) };
        let listing = listing.context(|| format!("cannot access {}", run.quote_file(source)));
        let (entries, _charge) = self.attempt(run, listing)?.unwrap_or_default();
        if metadata.inode != 0 {
            self.ancestors.insert(identity(metadata));
        }
        Ok(Filling { metadata: *metadata, locked_mode, entries: entries.into_iter(), _charge })
    }

    fn finish_directory(&mut self, run: &Run, target: &Route, filling: &Filling) -> Result {
        self.ancestors.remove(&identity(&filling.metadata));
        if let Some(mode) = filling.locked_mode {
            target.call(run.process, |way| run.process.chmod(way, mode))?;
        }
        self.settings.preserve.apply(run, &filling.metadata, target)
    }

    fn file(&mut self, run: &mut Run, job: Job, existing: Option<Metadata>) -> Result {
        let (process, Job { source, target, metadata, .. }) = (run.process, job);
        let follows = self.settings.follow.applies(job.is_operand);
        let link = |run: &Run, original: &[u8], follows: bool| {
            if existing.is_some() && self.settings.method != Method::HardLink {
                process.unlink(target)?;
            }
            let result = process.link(&if follows { process.realpath(original)? } else { original.to_vec() }, target);
            result.context(|| {
                format!("cannot create hard link {} to {}", run.quote_file(target), run.quote_file(original))
            })
        };
        let is_shared = self.settings.preserve.links && (metadata.links > 1 || follows || self.has_copy(metadata));
        if let Some(first) =
            self.first_copies.get(&identity(metadata)).filter(|first| is_shared && first[..] != **target)
        {
            return link(run, first, false);
        }
        let cannot_create = |run: &Run, kind: &str| format!("cannot create {kind} {}", run.quote_file(target));
        match (self.settings.method, metadata.kind) {
            (Method::HardLink, _) => return link(run, source, follows),
            (Method::SymbolicLink, _) => {
                if !source.starts_with(b"/")
                    && !process.stat(names::directory(target))?.is_same_file(&process.stat(b".")?)
                {
                    let name = run.quote_before_colon(target);
                    let rule = "can make relative symbolic links only in current directory";
                    return Err(Error::message(format!("{name}: {rule}")));
                }
                let result = process.symlink(source, target);
                return result
                    .context(|| format!("{} to {}", cannot_create(run, "symbolic link"), run.quote_file(source)));
            }
            (_, FileKind::Symlink) => {
                let text = source.call(process, |way| process.readlink(way))?;
                target
                    .call(process, |way| process.symlink(&text, way))
                    .context(|| cannot_create(run, "symbolic link"))?;
            }
            _ if self.settings.copies_content(metadata) => self.settings.copy_content(run, job, existing.is_some())?,
            (_, FileKind::Fifo) => {
                target.call(process, |way| process.mkfifo(way, metadata.mode)).context(|| cannot_create(run, "fifo"))?
            }
            _ => return Err(Errno::EPERM).context(|| cannot_create(run, "special file")),
        }
        if is_shared && metadata.inode != 0 {
            self.charge.grow(target.len() + 96)?;
            self.first_copies.insert(identity(metadata), target.to_vec());
        }
        match existing {
            Some(existing) if !existing.is_file() => Ok(()),
            _ => self.settings.preserve.apply(run, metadata, target),
        }
    }

    /// A move removes names as it goes, so the last of them no longer looks shared.
    fn has_copy(&self, metadata: &Metadata) -> bool {
        self.first_copies.contains_key(&identity(metadata))
    }
}

/// False means that the file must be copied, and then the way is clear.
fn rename(run: &Run, job: Job, existing: Option<Metadata>) -> Result<bool> {
    let names = || (run.quote_file(job.source), run.quote_file(job.target));
    match run.process.rename(job.source, job.target) {
        Ok(()) => Ok(true),
        Err(Errno::EINVAL) => {
            Err(Error::message(format!("cannot move {} to a subdirectory of itself, {}", names().0, names().1)))
        }
        Err(Errno::EXDEV) => {
            let removed = match existing {
                Some(existing) if existing.is_directory() => run.process.rmdir(job.target),
                Some(_) => run.process.unlink(job.target),
                None => Ok(()),
            };
            let subject =
                || format!("inter-device move failed: {} to {}; unable to remove target", names().0, names().1);
            removed.map(|()| false).context(subject)
        }
        Err(errno) => Err(errno).context(|| format!("cannot move {} to {}", names().0, names().1)),
    }
}

impl Preserve {
    pub const ALL: Preserve = Preserve { mode: true, times: true, links: true };

    pub fn apply(self, run: &Run, original: &Metadata, path: &Route) -> Result {
        let process = run.process;
        if self.times {
            let (accessed, modified) = (Some(original.accessed), Some(original.modified));
            let result = path.call(process, |way| process.set_times(way, accessed, modified, !original.is_symlink()));
            result.context(|| format!("preserving times for {}", run.quote_file(path)))?;
        }
        if self.mode && !original.is_symlink() {
            // The copy is the user's own, and must not run as somebody else's file did.
            let mode = if original.uid == process.uid() { original.mode } else { original.mode & 0o777 };
            let result = path.call(process, |way| process.chmod(way, mode));
            result.context(|| format!("preserving permissions for {}", run.quote_file(path)))?;
        }
        Ok(())
    }
}
