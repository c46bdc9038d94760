//! Listing and unpacking.

use super::member::{Member, kind};
use super::read::{Archive, UNEXPECTED_END};
use super::select::{self, Rule};
use super::settings::{Action, Old};
use super::transform::{self, Role};
use super::{Tar, fatal};
use crate::archives::destination::Destination;
use crate::files::names;
use crate::frame::*;
use tellin_kernel::Metadata;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_text::pattern::has_magic;

/// What is finished last: a directory's mode and time, or a symbolic link that could lead outside. Until then such a
/// link is an empty file, so that no member can be written through it.
struct Delayed {
    directories: usize,
    name: Buffer,
    link: Option<Buffer>,
    mode: u32,
    modified: i128,
    /// What was made, to tell whether a later member has replaced it.
    made: Metadata,
}

#[derive(Default)]
struct Unpacker<'p> {
    /// With the count of `-C` options that it is for.
    destination: Option<(usize, Destination<'p>)>,
    directories: List<Delayed>,
    links: List<Delayed>,
}

fn climbs(name: &[u8]) -> bool {
    names::components(name).any(|component| component == b"..")
}

impl<'a> Tar<'_, 'a> {
    /// Lists or unpacks the members that were asked for, and gives the names that none matched.
    pub fn unpack(&mut self, archive: &mut Archive) -> Result<Vec<usize>> {
        let settings = self.settings;
        let mut rules = List::new();
        for name in settings.names.iter() {
            rules.push(Rule::new(names::without_trailing_slashes(&name.text), name.matching, false, self.run.utf8)?)?;
        }
        let _charge = Charge::new(rules.len() * 16)?;
        let (mut found, mut unpacker) = (vec![false; rules.len()], Unpacker::default());
        let mut each_member = || {
            while let Some(member) = archive.next(self.run)? {
                let (name, fuel) = (names::without_trailing_slashes(&member.name), self.run.fuel());
                let mut directories = rules.is_empty().then_some(settings.directories.len());
                if let Some(index) = select::find(&rules, name, &fuel)? {
                    (found[index], directories) = (true, Some(settings.names[index].directories));
                }
                if let Some(directories) = directories
                    && select::find(&settings.exclusions, name, &fuel)?.is_none()
                {
                    self.take_member(archive, &mut unpacker, member, directories)?;
                }
            }
            Ok(())
        };
        let result: Result = each_member();
        self.finish(&mut unpacker)?;
        result.map(|()| (0..found.len()).filter(|&index| !found[index]).collect())
    }

    pub fn report_missing(&mut self, missing: &[usize]) {
        let mut has_advised = false;
        for name in missing.iter().map(|&index| &self.settings.names[index]) {
            if name.matching.wildcards.is_none()
                && has_magic(&name.text, false)
                && !std::mem::replace(&mut has_advised, true)
            {
                self.run.warn("Pattern matching characters used in file names");
                self.run.warn("Use --wildcards to enable pattern matching, or --no-wildcards to suppress this warning");
            }
            self.warn(&name.text, "Not found in archive");
            self.run.status = 2;
        }
    }

    /// A name as it will be on disk. It is empty if `--strip-components` leaves nothing.
    fn local_name(&mut self, name: &[u8], role: Role) -> Result<Buffer> {
        let transformed =
            transform::apply(self.run, &self.settings.transforms, names::without_trailing_slashes(name), role)?;
        if transformed.is_empty() && !name.is_empty() {
            return Ok(transformed);
        }
        let mut name = self.safer(&transformed, role);
        for _ in 0..self.settings.strip {
            let mut rest = name.iter().enumerate().skip_while(|(_, byte)| **byte == b'/');
            let Some((slash, _)) = rest.find(|(_, byte)| **byte == b'/') else { return Ok(Buffer::new()) };
            name = &name[slash + name[slash..].iter().take_while(|&&byte| byte == b'/').count()..];
        }
        Ok(Buffer::from_slice(names::without_trailing_slashes(name))?)
    }

    fn take_member(
        &mut self,
        archive: &mut Archive,
        unpacker: &mut Unpacker<'a>,
        mut member: Member,
        directories: usize,
    ) -> Result {
        let settings = self.settings;
        let name = self.local_name(&member.name, Role::Member)?;
        member.link = match member.kind {
            kind::LINK => self.local_name(&member.link, Role::LinkTarget)?,
            kind::SYMLINK => transform::apply(self.run, &settings.transforms, &member.link, Role::SymlinkTarget)?,
            _ => Buffer::new(),
        };
        let changed = [&name[..], if member.name.ends_with(b"/") && !name.is_empty() { b"/" } else { b"" }].concat();
        let shown = if settings.shows_transformed { &changed } else { &member.name[..] };
        if settings.action == Action::List {
            return self.show(&member, shown);
        } else if !settings.absolute && climbs(&member.name) {
            self.warn(&member.name, "Member name contains '..'");
            self.run.status = 2;
            return Ok(());
        } else if name.is_empty() {
            return Ok(());
        }
        self.enter(directories)?;
        self.show(&member, shown)?;
        let is_whole = if settings.to_stdout {
            archive.copy(&mut |bytes| self.run.output.write(bytes))?
        } else {
            self.make(archive, unpacker, &Member { name, ..member })?
        };
        if is_whole {
            return Ok(());
        }
        self.run.warn(UNEXPECTED_END);
        Err(fatal(self.run, UNEXPECTED_END))
    }

    fn destination<'u>(
        &self,
        slot: &'u mut Option<(usize, Destination<'a>)>,
    ) -> Result<&'u mut Destination<'a>, Errno> {
        let current = match slot.take().filter(|(directories, _)| *directories == self.directories) {
            Some(current) => current,
            None => (
                self.directories,
                Destination::new(self.run.process, if self.settings.absolute { b"/" } else { b"." })?,
            ),
        };
        Ok(&mut slot.insert(current).1)
    }

    fn mode_of(&self, member: &Member) -> u32 {
        if self.settings.same_permissions { member.mode } else { member.mode & 0o777 & !self.run.process.umask() }
    }

    /// Makes a member on disk. False means that the archive ended inside it.
    fn make(&mut self, archive: &mut Archive, unpacker: &mut Unpacker<'a>, member: &Member) -> Result<bool> {
        let (settings, process) = (self.settings, self.run.process);
        let (name, link, mode) = (&member.name[..], &member.link[..], self.mode_of(member));
        let is_risky = member.kind == kind::SYMLINK && !settings.absolute && (link.starts_with(b"/") || climbs(link));
        let verb = match member.kind {
            kind::DIRECTORY => "mkdir".to_owned(),
            kind::LINK => format!("hard link to {}", self.run.quote(link)),
            kind::SYMLINK if !is_risky => format!("create symlink to {}", self.run.quote(link)),
            kind::FIFO => "mkfifo".to_owned(),
            kind::CHARACTER_DEVICE | kind::BLOCK_DEVICE => {
                return self.cannot(name, "mknod", Errno::EPERM).map(|()| true);
            }
            kind::FILE | kind::SYMLINK => "open".to_owned(),
            b'V' => return Ok(true),
            other => return Err(Error::unsupported(format!("members of type '{}'", other.escape_ascii()))),
        };
        let destination = self.destination(&mut unpacker.destination)?;
        let attempt = |destination: &Destination<'a>| match member.kind {
            kind::FILE => destination.create(name, mode & 0o777).map(Some),
            kind::SYMLINK if is_risky => destination.create(name, 0).map(|_| None),
            kind::SYMLINK => process.symlink(link, name).map(|()| None),
            kind::FIFO => process.mkfifo(name, mode).map(|()| None),
            kind::LINK => {
                destination.check(names::directory(link))?;
                let target = process.lstat(link)?;
                let is_done = process.lstat(name).is_ok_and(|old| old.is_same_file(&target));
                if is_done { Ok(None) } else { process.link(link, name).map(|()| None) }
            }
            _ if process.lstat(name).is_ok_and(|old| old.is_directory()) => destination.check(name).map(|()| None),
            _ => process.mkdir(name, 0o700).map(|()| None),
        };
        let keeps_directory =
            member.kind == kind::DIRECTORY && settings.old != Old::Replace && process.lstat(name).is_ok();
        let made = match destination.prepare(name).and_then(|()| attempt(destination)) {
            _ if keeps_directory => return Ok(true),
            Err(Errno::EEXIST) if settings.old == Old::Skip => return Ok(true),
            Err(Errno::EEXIST) if settings.old == Old::Replace && destination.remove(name).is_ok() => {
                attempt(destination)
            }
            made => made,
        };
        let file = match made {
            Ok(file) => file,
            Err(errno) => return self.cannot(name, &verb, errno).map(|()| true),
        };
        match file.map_or(Ok(true), |file| archive.copy(&mut |bytes| file.write(bytes))) {
            Ok(true) => {}
            Ok(false) => return Ok(false),
            Err(errno) => return self.cannot(name, "write", errno).map(|()| true),
        }
        let mut delayed_link = is_risky.then(|| member.link.clone());
        if member.kind == kind::LINK {
            let made = process.lstat(name)?;
            process.tick(unpacker.links.len())?;
            let placeholder = unpacker.links.iter().find(|delayed| delayed.made.is_same_file(&made));
            let Some(placeholder) = placeholder else { return Ok(true) };
            delayed_link = placeholder.link.clone();
        }
        if member.kind == kind::DIRECTORY || delayed_link.is_some() {
            let list = if delayed_link.is_some() { &mut unpacker.links } else { &mut unpacker.directories };
            let (directories, modified, made) = (self.directories, member.modified, process.lstat(name)?);
            list.push(Delayed { directories, name: member.name.clone(), link: delayed_link, mode, modified, made })?;
        } else {
            let needs_mode = settings.same_permissions && member.kind != kind::SYMLINK;
            self.restore(name, needs_mode.then_some(mode), member.modified)?;
        }
        Ok(true)
    }

    fn restore(&mut self, name: &[u8], mode: Option<u32>, modified: i128) -> Result {
        let process = self.run.process;
        if !self.settings.touch
            && let Err(errno) = process.set_times(name, None, Some(modified), false)
        {
            self.cannot(name, "utime", errno)?;
        }
        if let Some(mode) = mode
            && let Err(errno) = process.chmod(name, mode)
        {
            self.cannot(name, &format!("change mode to {}", crate::files::describe::permissions(mode)), errno)?;
        }
        Ok(())
    }

    fn finish(&mut self, unpacker: &mut Unpacker<'a>) -> Result {
        let process = self.run.process;
        // Deeper directories come first, since a parent's mode may shut the way to them.
        unpacker.directories.sort_by_key(|delayed| std::cmp::Reverse(delayed.name.len()));
        for delayed in unpacker.links.iter().chain(unpacker.directories.iter()) {
            self.enter(delayed.directories)?;
            let name = &delayed.name[..];
            let destination = self.destination(&mut unpacker.destination)?;
            let is_unchanged = |now: Metadata| {
                now.is_same_file(&delayed.made)
                    && now.kind == delayed.made.kind
                    && (now.size == 0 || now.is_directory())
            };
            if !process.lstat(name).is_ok_and(is_unchanged) || destination.check(names::directory(name)).is_err() {
                continue;
            }
            match &delayed.link {
                None => self.restore(name, Some(delayed.mode), delayed.modified)?,
                Some(link) => match destination.remove(name).and_then(|()| process.symlink(link, name)) {
                    Ok(()) => self.restore(name, None, delayed.modified)?,
                    Err(errno) => self.cannot(name, &format!("create symlink to {}", self.run.quote(link)), errno)?,
                },
            }
        }
        Ok(())
    }
}
