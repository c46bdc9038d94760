//! zip: it writes a whole new archive beside the old one, and renames it.

use super::add::Builder;
use super::directory::{self, Damage, Directory, STORED};
use super::{Patterns, printable};
use crate::archives::child;
use crate::archives::destination::File;
use crate::files::names;
use crate::files::walk::{Follow, Visit, Walk};
use crate::frame::*;
use std::collections::BTreeMap;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{Fd, Metadata, OpenFlags, STDIN, STDOUT};

pub const ZIP: Command = Command {
    declaration: Declaration::new("zip", "Add files to a zip archive, or change one.")
        .usage(&["[OPTION]... ARCHIVE FILE... [-x PATTERN...] [-i PATTERN...]"])
        .options(&[
            option("-r, --recurse-paths", "add what is below each directory"),
            option("-j, --junk-paths", "store names without their directories"),
            option("-D, --no-dir-entries", "store no members for directories"),
            option("-y, --symlinks", "store symbolic links as links"),
            option("-x, --exclude=PATTERN", "leave out what matches; the list ends at the next option"),
            option("-i, --include=PATTERN", "take only what matches; the list ends likewise"),
            option("-@, --names-stdin", "read more names from standard input"),
            option("-u, --update", "add only the files that are new or newer"),
            option("-f, --freshen", "replace only the members whose files are newer"),
            option("-d, --delete", "remove the members that match"),
            option("-g, --grow", "add to the archive, which is the default"),
            option("-m, --move", "remove the files once the archive is whole"),
            option("-NUM", "the level, from 0 (store) to 9 (smallest); 6 by default"),
            option("-X, --strip-extra", "store no owners, and no times in UTC"),
            option("-T, --test", "check the archive with unzip"),
            option("-q, --quiet", "print only errors"),
            option("-h, --help", "show this help"),
            missing("-A, --adjust-sfx"),
            missing("-b, --temp-path=DIR"),
            missing("-c, --entry-comments"),
            missing("-e, --encrypt"),
            missing("-F, --fix"),
            missing("-k, --DOS-names"),
            missing("-l, --to-crlf"),
            missing("-n, --suffixes=LIST"),
            missing("-o, --latest-time"),
            missing("-O, --output-file=FILE, --out=FILE"),
            missing("-P, --password=PASSWORD"),
            missing("-R, --recurse-patterns"),
            missing("-s, --split-size=SIZE"),
            missing("-t, --from-date=DATE"),
            missing("-v, --verbose"),
            missing("-z, --archive-comment"),
            missing("-Z, --compression-method=METHOD"),
            missing("--filesync"),
            missing("--show-files"),
        ])
        .notes(
            "ARCHIVE gets the suffix .zip if it has none, and - is a standard stream. The options of two letters, such \
             as -FS,\nare refused, and so are archives of 4 GiB or more. Compressed sizes may differ from the real zip's.",
        )
        .statuses(16, 15)
        .examples(&[example("mkdir d; echo hi > d/a; zip -r d.zip d", "  adding: d/ (stored 0%)\n  adding: d/a (stored 0%)\n")]),
    main,
};

/// The real zip's options of two letters that would read as two of ours.
const PAIRS: [&str; 9] = ["-dd", "-dg", "-du", "-fd", "-mm", "-TT", "-sf", "-FS", "-h2"];
const NOTHING_TO_DO: u8 = 12;

#[derive(Clone, Copy, Default, PartialEq)]
enum Action {
    #[default]
    Add,
    Update,
    Freshen,
    Delete,
}

#[derive(Default)]
struct Settings {
    action: Action,
    recursive: bool,
    junk_paths: bool,
    no_directories: bool,
    symlinks: bool,
    reads_names: bool,
    moves: bool,
    level: u32,
    no_extras: bool,
    test: bool,
    quiet: bool,
}

/// A file to add.
struct Source {
    path: Buffer,
    name: Buffer,
    metadata: Metadata,
}

struct Zip<'r, 'a> {
    run: &'r mut Run<'a>,
    settings: Settings,
    /// `None` for standard output.
    archive: Option<Vec<u8>>,
    included: Patterns<'a>,
    excluded: Patterns<'a>,
    sources: List<Source>,
    /// Where each member's name is in `sources`.
    positions: BTreeMap<Vec<u8>, usize>,
    charge: Charge,
}

fn main(run: &mut Run) -> Result {
    if run.arguments == [b"-v"] {
        run.arguments = &[b"--version"];
    }
    if let Some(pair) = run.arguments.iter().find(|argument| PAIRS.iter().any(|pair| pair.as_bytes() == **argument)) {
        return Err(Error::unsupported([b"option ", *pair].concat()));
    }
    let (mut settings, mut found) = (Settings { level: 6, ..Settings::default() }, Vec::new());
    let operands = run.options(|_, option| {
        match option.key {
            "--recurse-paths" => settings.recursive = true,
            "--junk-paths" => settings.junk_paths = true,
            "--no-dir-entries" => settings.no_directories = true,
            "--symlinks" => settings.symlinks = true,
            "--names-stdin" => settings.reads_names = true,
            "--update" => settings.action = Action::Update,
            "--freshen" => settings.action = Action::Freshen,
            "--delete" => settings.action = Action::Delete,
            "--move" => settings.moves = true,
            "-NUM" => settings.level = option.value.last().map_or(6, |digit| u32::from(digit - b'0')),
            "--strip-extra" => settings.no_extras = true,
            "--test" => settings.test = true,
            "--quiet" => settings.quiet = true,
            "--exclude" | "--include" | "--grow" => {}
            _ => return Err(option.into()),
        }
        found.push(option);
        Ok(())
    });
    let (included, excluded, sources, positions, charge) = Default::default();
    let mut zip = Zip { run, settings, archive: Some(Vec::new()), included, excluded, sources, positions, charge };
    let operands = match operands {
        Err(Error::Usage(message)) => {
            let problem = match message.strip_prefix(b"invalid option -- ") {
                Some(letter) => [b"short option ", letter, b" not supported"].concat(),
                None => message.into(),
            };
            return Err(zip.give_up(16, "Invalid command arguments", &problem));
        }
        operands => operands?,
    };
    let mut actions =
        found.iter().map(|option| option.key).filter(|key| matches!(*key, "--update" | "--freshen" | "--delete"));
    if actions.next().is_some_and(|first| actions.any(|other| other != first)) {
        return Err(zip.give_up(16, "Invalid command arguments", b"specify just one action"));
    }
    let (mut plain, mut lists) = (Vec::new(), [Vec::new(), Vec::new()]);
    plain.extend(&operands[..found.first().map_or(operands.len(), |option| option.position)]);
    for (index, option) in found.iter().enumerate() {
        let following = &operands[option.position..found.get(index + 1).map_or(operands.len(), |next| next.position)];
        // A value that is attached to its option stands alone.
        let is_list = zip.run.arguments.iter().any(|argument| std::ptr::eq(*argument, option.value));
        if option.has_value && option.key != "-NUM" {
            let list = &mut lists[usize::from(option.key == "--exclude")];
            list.push(option.value.strip_prefix(b"=").filter(|_| !is_list).unwrap_or(option.value));
            if is_list {
                list.extend(following);
                continue;
            }
        }
        plain.extend(following);
    }
    for list in &mut lists {
        if list.iter().any(|pattern| pattern.starts_with(b"@")) {
            return Err(Error::unsupported("patterns from a file"));
        }
        list.iter_mut().for_each(|pattern| *pattern = member_name(pattern));
    }
    (zip.included, zip.excluded) =
        (Patterns::new(zip.run, &lists[0], false)?, Patterns::new(zip.run, &lists[1], false)?);
    let (archive, given): (&[u8], &[&[u8]]) =
        plain.split_first().map_or((b"-", &[b"-"]), |(first, rest)| (*first, rest));
    let suffix: &[u8] = if names::base(archive).contains(&b'.') { b"" } else { b".zip" };
    zip.archive = (archive != b"-").then(|| [archive, suffix].concat());
    let mut listed = Buffer::new();
    if zip.settings.reads_names {
        zip.run.open(b"-")?.read_rest(&mut listed)?;
    }
    let lines = split_lines(&listed, b'\n').map(|line| chomp(line, b'\r')).filter(|line| !line.is_empty());
    zip.change(&List::collect(lines.chain(given.iter().copied()))?)
}

/// A path without the slashes and dots that start it.
fn member_name(mut path: &[u8]) -> &[u8] {
    while let Some(rest) = path.strip_prefix(b"/").or_else(|| path.strip_prefix(b"./")) {
        path = rest;
    }
    if path == b"." { b"" } else { path }
}

impl Zip<'_, '_> {
    fn say(&mut self, pieces: &[&[u8]]) -> Result {
        match self.archive {
            _ if self.settings.quiet => {}
            Some(_) => return super::say(self.run, pieces),
            None => self.run.write_error(pieces.concat()),
        }
        Ok(())
    }

    fn warn(&mut self, problem: &str, name: &[u8]) -> Result {
        self.say(&[b"\tzip warning: ", problem.as_bytes(), name, b"\n"])
    }

    fn give_up(&mut self, status: u8, problem: &str, detail: &[u8]) -> Error {
        self.settings.quiet = false;
        self.say(&[b"\nzip error: ", problem.as_bytes(), b" (", detail, b")\n"]).err().unwrap_or(Error::Exit(status))
    }

    fn admits(&mut self, name: &[u8]) -> Result<bool> {
        Ok(!self.excluded.matches(self.run, name)?
            && (self.included.is_empty() || self.included.matches(self.run, name)?))
    }

    fn add_source(&mut self, path: &[u8], metadata: Metadata) -> Result {
        let (name, is_directory) = (member_name(path), metadata.is_directory());
        let is_unwanted = is_directory && (self.settings.no_directories || self.settings.junk_paths);
        let name = [name, if is_directory && !name.ends_with(b"/") { b"/" } else { b"" }].concat();
        if name == b"/" || is_unwanted || !self.admits(&name)? {
            return Ok(());
        }
        let name = if self.settings.junk_paths { names::base(&name) } else { &name };
        if let Some(&position) = self.positions.get(name) {
            let first = self.sources[position].path.to_vec();
            if member_name(&first) == member_name(path) || is_directory {
                return Ok(());
            }
            let indent = format!("\n{:21}", "").into_bytes();
            let hint = if self.settings.junk_paths {
                [&indent[..], b"this may be a result of using -j"].concat()
            } else {
                Vec::new()
            };
            let lines: [&[u8]; 8] =
                [&first, &indent, b" second full name: ", path, &indent, b"name in zip file repeated: ", name, &hint];
            self.warn("  first full name: ", &lines.concat())?;
            return Err(self.give_up(16, "Invalid command arguments", b"cannot repeat names in zip file"));
        }
        self.charge.grow(name.len() + 64)?;
        self.positions.insert(name.to_vec(), self.sources.len());
        Ok(self.sources.push(Source { path: Buffer::from_slice(path)?, name: Buffer::from_slice(name)?, metadata })?)
    }

    /// Takes the files of the members that a pattern matches, and tells whether there are any.
    fn gather_members(&mut self, pattern: &[u8], old: &Directory) -> Result<bool> {
        let (mut pattern, mut has_found) = (Patterns::new(self.run, &[member_name(pattern)], false)?, false);
        for entry in old.entries.iter() {
            if pattern.matches(self.run, &entry.name)?
                && let Ok(found) = self.run.process.stat(&entry.name)
            {
                self.add_source(&entry.name, found)?;
                has_found = true;
            }
        }
        Ok(has_found)
    }

    /// A path that names no file is a pattern for the members of `old`.
    fn gather(&mut self, path: &[u8], archive: Option<Metadata>, old: &Directory) -> Result {
        let process = self.run.process;
        if path == b"-" {
            return self.add_source(path, Metadata { modified: process.now(), ..process.fstat(STDIN)? });
        } else if process.lstat(path).is_err() && self.gather_members(path, old)? {
            return Ok(());
        }
        let mut walk = Walk::new(process, path, if self.settings.symlinks { Follow::Never } else { Follow::Always })?;
        while let Some(visit) = walk.step()? {
            match visit {
                Visit::Entry(metadata) if archive.is_some_and(|archive| archive.is_same_file(&metadata)) => {}
                Visit::Entry(metadata) if metadata.is_file() || metadata.is_directory() || metadata.is_symlink() => {
                    self.add_source(walk.path(), metadata)?;
                }
                Visit::Entry(_) => self.warn("ignoring special file: ", walk.path())?,
                Visit::Inaccessible(_) | Visit::Cycle(_) => self.warn("name not matched: ", walk.path())?,
                Visit::Leave(..) => {}
            }
            if !self.settings.recursive {
                walk.skip();
            }
        }
        Ok(())
    }

    fn read_old(&mut self, fd: Fd, name: &[u8]) -> Result<Directory> {
        match Directory::read(self.run.process, fd) {
            Ok(directory) => return Ok(directory),
            Err(Damage::System(Errno::Stopped)) => return Err(Errno::Stopped.into()),
            Err(Damage::NoEnd) => {
                self.warn("missing end signature--probably not a zip file (did you", b"")?;
                self.warn("remember to use binary mode when you transferred it?)", b"")?;
                self.warn("(if you are trying to read a damaged archive try -F)", b"")?;
            }
            Err(_) => {}
        }
        Err(self.give_up(3, "Zip file structure invalid", name))
    }

    fn cannot_create(&mut self, name: &[u8], errno: Errno) -> Error {
        self.settings.quiet = false;
        _ = self.say(&[b"zip I/O error: ", errno.message().as_bytes()]);
        self.give_up(15, "Could not create output file", name)
    }

    fn change(&mut self, paths: &[&[u8]]) -> Result {
        let (process, action) = (self.run.process, self.settings.action);
        let archive = self.archive.clone();
        let name = archive.as_deref().unwrap_or(b"-");
        let file = match archive.as_ref().map(|name| File::open(process, name, OpenFlags::READ | OpenFlags::WRITE, 0)) {
            Some(Err(Errno::ENOENT)) | None => None,
            Some(opened) => Some(opened.map_err(|errno| self.cannot_create(name, errno))?),
        };
        let metadata = file.as_ref().map(|file| process.fstat(file.fd)).transpose()?;
        let old = file.as_ref().map(|file| self.read_old(file.fd, name)).transpose()?.unwrap_or_default();
        if action != Action::Add && old.entries.is_empty() {
            self.warn("", &[name, b" not found or empty"].concat())?;
        }
        let doomed = List::collect(paths.iter().filter(|_| action == Action::Delete).map(|path| member_name(path)))?;
        let mut doomed = Patterns::new(self.run, &doomed, false)?;
        if action != Action::Delete {
            let own_output = metadata.or(process.fstat(STDOUT).ok().filter(|_| archive.is_none()));
            paths.iter().try_for_each(|path| self.gather(path, own_output, &old))?;
        }
        // What becomes of each old member: it stays, it goes, or a source takes its place.
        let (mut fates, mut is_old, zone) = (List::new(), vec![false; self.sources.len()], self.run.zone());
        // The sources that the archive holds, whether they were up to date or are stored now.
        let mut stored = Vec::new();
        for entry in old.entries.iter() {
            if paths.is_empty()
                && matches!(action, Action::Update | Action::Freshen)
                && let Ok(found) = process.stat(&entry.name)
            {
                self.add_source(&entry.name, found)?;
                is_old.resize(self.sources.len(), false);
            }
            let position = self.positions.get(&entry.name[..]).copied().inspect(|&position| is_old[position] = true);
            let is_newer = |&position: &usize| {
                directory::stamp(self.sources[position].metadata.modified, &zone)
                    > directory::stamp(entry.modified(&zone), &zone)
            };
            let is_wanted = |position: &usize| action == Action::Add || is_newer(position);
            stored.extend(position.filter(|position| action != Action::Delete && !is_wanted(position)));
            let position = position.filter(is_wanted);
            fates.push((doomed.matches(self.run, &entry.name)? && self.admits(&entry.name)?, position))?;
        }
        doomed.unmatched().try_for_each(|pattern| self.warn("name not matched: ", pattern))?;
        let new: Vec<usize> =
            (0..is_old.len()).filter(|&position| !is_old[position] && action != Action::Freshen).collect();
        if new.is_empty() && fates.iter().all(|fate| *fate == (false, None)) {
            return match action {
                Action::Add if self.settings.test && file.is_some() => self.test(name, name),
                Action::Update | Action::Freshen => self.remove_moved(stored).and(Err(Error::Exit(NOTHING_TO_DO))),
                Action::Add if self.settings.recursive && self.included.is_empty() && !paths.is_empty() => {
                    let arguments = self.run.arguments;
                    let first = arguments
                        .iter()
                        .position(|argument| std::ptr::eq(*argument, paths[0]))
                        .unwrap_or(arguments.len());
                    let hint = [&[&b"try: zip"[..]], &arguments[..first], &[b". -i"], &arguments[first..]]
                        .concat()
                        .join(&b' ');
                    Err(self.give_up(NOTHING_TO_DO, "Nothing to do!", &hint))
                }
                _ => Err(self.give_up(NOTHING_TO_DO, "Nothing to do!", name)),
            };
        }
        let target = process.realpath(name).unwrap_or(name.to_vec());
        let temporary = archive.as_ref().map(|_| self.run.create_temporary(names::directory(&target))).transpose();
        let temporary = temporary.map_err(|errno| self.cannot_create(name, errno))?;
        let mut builder = Builder::new(self.run, temporary.as_ref().map_or(STDOUT, |made| made.0), self.settings.level);
        (builder.has_extras, builder.can_seek) = (!self.settings.no_extras, temporary.is_some());
        builder.directory.comment = old.comment.clone();
        let write = || {
            for (entry, (is_doomed, position)) in old.entries.iter().zip(fates.iter()) {
                let verb = if action == Action::Freshen { "freshening" } else { "updating" };
                if *is_doomed {
                    self.say(&[b"deleting: ", &printable(&entry.name), b"\n"])?;
                } else if let Some(position) = *position
                    && self.store(&mut builder, position, verb)?
                {
                    stored.push(position);
                } else if !builder.copy(entry, file.as_ref().map_or(STDIN, |file| file.fd))? {
                    return Err(self.give_up(3, "Zip file structure invalid", name));
                }
            }
            for position in new {
                stored.extend(self.store(&mut builder, position, "  adding")?.then_some(position));
            }
            if builder.directory.entries.is_empty() {
                self.warn("zip file empty", b"")?;
            }
            builder.finish()?;
            let Some((_, path)) = &temporary else { return Ok(()) };
            if self.settings.test {
                self.test(path, name)?;
            }
            process.chmod(path, metadata.map_or(0o666 & !process.umask(), |old| old.mode))?;
            Ok(process.rename(path, &target)?)
        };
        let result: Result = write();
        if let (Err(_), Some((_, path))) = (&result, &temporary) {
            _ = process.unlink(path);
        }
        result?;
        self.remove_moved(stored)?;
        if self.run.status != 0 {
            self.say(&[b"\n"])?;
            self.warn("Not all files were readable", b"")?;
        }
        Ok(())
    }

    /// For `-m`, removes the sources at these positions.
    fn remove_moved(&mut self, mut stored: Vec<usize>) -> Result {
        let process = self.run.process;
        stored.sort_unstable();
        let mut kept = List::new();
        for source in stored.iter().rev().filter(|_| self.settings.moves).map(|&position| &self.sources[position]) {
            // A directory that still holds something stays.
            if source.metadata.is_directory() {
                _ = process.rmdir(&source.path);
            } else if source.path[..] != *b"-" && process.unlink(&source.path).is_err() {
                kept.push(source.path.clone())?;
            }
        }
        kept.iter().try_for_each(|path| self.warn("error deleting ", path))
    }

    fn test(&mut self, path: &[u8], name: &[u8]) -> Result {
        self.run.output.flush()?;
        let process = self.run.process;
        if process.wait(child::start(process, &[b"unzip", b"-tqq", path], None, None)?)?.code() == 0 {
            return self.say(&[b"test of ", name, b" OK\n"]);
        }
        self.say(&[b"test of ", name, b" FAILED\n"])?;
        Err(self.give_up(8, "Zip file invalid, could not spawn unzip, or wrong unzip", b"original files unmodified"))
    }

    /// Adds a source, and tells whether it could be read.
    fn store(&mut self, builder: &mut Builder, position: usize, verb: &str) -> Result<bool> {
        let Source { path, name, metadata } = &self.sources[position];
        let (path, name, metadata) = (path.clone(), name.clone(), *metadata);
        self.say(&[verb.as_bytes(), b": ", &printable(&name)])?;
        let target = if metadata.is_symlink() { self.run.process.readlink(&path)? } else { Vec::new() };
        let has_content = !metadata.is_symlink() && !metadata.is_directory();
        let Ok(mut input) = has_content.then(|| self.run.open(&path)).transpose() else {
            self.say(&[b"\n"])?;
            self.warn("could not open for reading: ", &name)?;
            self.run.status = 18;
            return Ok(false);
        };
        builder.add(&name, &metadata, input.as_mut().map(|input| &mut input.reader), &target)?;
        let Some(entry) = builder.directory.entries.last() else { return Ok(false) };
        let percent = (200 * entry.size.saturating_sub(entry.packed) / entry.size.max(1)).div_ceil(2);
        let method = if entry.method == STORED { "stored" } else { "deflated" };
        self.say(&[format!(" ({method} {percent}%)\n").as_bytes()])?;
        Ok(true)
    }
}
