//! tar. As the real one does, it leaves compression to a child at the other end of a pipe.

mod create;
mod declaration;
mod extract;
mod listing;
mod member;
mod read;
mod select;
mod settings;
mod transform;

use super::child;
use super::destination::File;
use super::format::{Format, peek};
use crate::frame::*;
use create::Packer;
use member::{BLOCK, Member};
use read::{Archive, NOT_AN_ARCHIVE};
use settings::{Action, Settings};
use std::collections::BTreeSet;
use std::io::SeekFrom;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::Charge;
use tellin_kernel::{ExitStatus, Fd, OpenFlags, Pid, STDIN, STDOUT};
use tellin_text::quote::{Style, gnu_string};
use transform::Role;

pub const TAR: Command = Command { declaration: declaration::DECLARATION, main };

const UNRECOVERABLE: &str = "Error is not recoverable: exiting now";

struct Tar<'r, 'a> {
    run: &'r mut Run<'a>,
    settings: &'r Settings,
    /// Where the command started, once it has left, and how many of the `-C` options are in effect.
    home: Option<Vec<u8>>,
    directories: usize,
    /// The prefixes whose removal from names has been announced.
    removed: BTreeSet<(u8, Vec<u8>)>,
    charge: Charge,
    columns: listing::Columns,
    lists_on_stderr: bool,
}

fn usage(run: &mut Run, message: impl AsRef<[u8]>) -> Error {
    run.warn(message);
    run.write_error("Try 'tar --help' or 'tar --usage' for more information.\n");
    Error::Exit(2)
}

/// Gives up, after `message` if it is not empty.
fn fatal(run: &mut Run, message: impl AsRef<[u8]>) -> Error {
    if !message.as_ref().is_empty() {
        run.warn(message);
    }
    Error::message(UNRECOVERABLE)
}

fn escape(run: &Run, name: &[u8]) -> String {
    // Unlike ls, tar leaves a space bare.
    name.split(|&byte| byte == b' ').map(|word| gnu_string(word, Style::Escape, run.utf8)).collect::<Vec<_>>().join(" ")
}

fn main(run: &mut Run) -> Result {
    let settings = &Settings::parse(run)?;
    let lists_on_stderr = match settings.action {
        Action::Create => settings.archive.is_none(),
        _ => settings.to_stdout,
    };
    let (removed, charge, columns) = (BTreeSet::new(), Charge::default(), listing::Columns::START);
    let mut tar = Tar { run, settings, home: None, directories: 0, removed, charge, columns, lists_on_stderr };
    if let (Some(phrase), Some(time), 1..) = (&settings.phrase, settings.time, settings.verbosity) {
        let meaning = tar.time_text(time, true);
        if meaning.as_bytes() != phrase {
            tar.run.warn([b"Option --mtime: Treating date '", &phrase[..], b"' as ", meaning.as_bytes()].concat());
        }
    }
    match settings.action {
        Action::Create => tar.create()?,
        Action::Append | Action::Update => tar.append()?,
        _ => tar.read()?,
    }
    if tar.run.status == 2 {
        tar.run.warn("Exiting with failure status due to previous errors");
    }
    Ok(())
}

impl<'r, 'a> Tar<'r, 'a> {
    fn archive_name(&self) -> &'r [u8] {
        self.settings.archive.as_deref().unwrap_or(b"-")
    }

    fn warn(&mut self, name: &[u8], message: &str) {
        self.run.warn(format!("{}: {message}", escape(self.run, name).replace(':', "\\:")));
    }

    fn cannot(&mut self, name: &[u8], verb: &str, errno: Errno) -> Result {
        if errno == Errno::Stopped {
            return Err(errno.into());
        }
        self.warn(name, &format!("Cannot {verb}: {errno}"));
        self.run.status = 2;
        Ok(())
    }

    /// Moves to the directory that the first `count` of the `-C` options lead to.
    fn enter(&mut self, count: usize) -> Result {
        let (process, settings) = (self.run.process, self.settings);
        match &self.home {
            None if count > 0 => self.home = Some(process.cwd()?),
            Some(home) if count < self.directories => {
                process.chdir(home)?;
                self.directories = 0;
            }
            _ => {}
        }
        for directory in &settings.directories[self.directories..count] {
            if let Err(errno) = process.chdir(directory) {
                self.cannot(directory, "open", errno)?;
                return Err(fatal(self.run, ""));
            }
            self.directories += 1;
        }
        Ok(())
    }

    /// Drops the part of a name that makes it absolute or that holds `..`, and says so once.
    fn safer<'n>(&mut self, name: &'n [u8], role: Role) -> &'n [u8] {
        if name.is_empty() && matches!(role, Role::Member) {
            self.run.warn("Substituting `.' for empty member name");
        }
        let (mut start, mut offset) = (0, 0);
        for component in name.split(|&byte| byte == b'/').filter(|_| !self.settings.absolute) {
            let end = (offset + component.len() + 1).min(name.len());
            if component == b".." || component.is_empty() && offset == start {
                start = end;
            }
            offset = end;
        }
        if start > 0 && self.removed.insert((role as u8, name[..start].to_vec())) {
            self.charge.note(start + 64);
            let what = if matches!(role, Role::Member) { "member names" } else { "hard link targets" };
            self.run.warn([b"Removing leading `", &name[..start], b"' from ", what.as_bytes()].concat());
        }
        if start == name.len() { b"." } else { &name[start..] }
    }

    /// Opens the archive, unless it is a standard stream. The real tar has its child do so if there is a filter.
    fn open(&mut self, flags: OpenFlags, has_filter: bool) -> Result<Option<File<'a>>> {
        let Some(name) = &self.settings.archive else { return Ok(None) };
        File::open(self.run.process, name, flags, 0o666).map(Some).map_err(|errno| {
            let problem = format!("{}: Cannot open: {errno}", escape(self.run, name));
            if !has_filter {
                return fatal(self.run, problem);
            }
            self.run.write_error(format!("tar (child): {problem}\ntar (child): {UNRECOVERABLE}\n"));
            fatal(self.run, "Child returned status 2")
        })
    }

    /// Starts `filter` on the archive at `fd`, and gives our end of the pipe.
    fn start_filter(&mut self, filter: &[u8], fd: Fd, decompresses: bool) -> Result<(Pid, File<'a>)> {
        let process = self.run.process;
        let (reading, writing) = process.pipe_handles();
        let flag: &[u8] = if decompresses { b" -d" } else { b"" };
        // Debian's tar leaves lzma to xz, which reads both formats and writes its own.
        let command = [if filter == b"lzma" { b"xz" } else { filter }, flag].concat();
        let argv: Vec<&[u8]> = match filter.iter().all(u8::is_ascii_alphanumeric) {
            true => command.split(|&byte| byte == b' ').collect(),
            false => vec![b"/bin/sh", b"-c", &command],
        };
        let (pid, ours) = match decompresses {
            true => (child::start(process, &argv, process.handle(fd), Some(writing))?, reading),
            false => (child::start(process, &argv, Some(reading), process.handle(fd))?, writing),
        };
        Ok((pid, File { process, fd: process.install_from(ours, 3)? }))
    }

    fn end_filter(&mut self, filter: Option<(Pid, File)>) -> Result {
        let Some((pid, pipe)) = filter else { return Ok(()) };
        drop(pipe);
        self.run.output.flush()?;
        match self.run.process.wait(pid)? {
            ExitStatus::Exited(0) => Ok(()),
            status => Err(fatal(self.run, format!("Child returned status {}", status.code()))),
        }
    }

    fn create(&mut self) -> Result {
        let settings = self.settings;
        let filter = settings.filter_by_suffix().filter(|_| settings.auto_compress).or(settings.filter.clone());
        let file = self.open(OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE, filter.is_some())?;
        let fd = file.as_ref().map_or(STDOUT, |file| file.fd);
        let filter = filter.map(|filter| self.start_filter(&filter, fd, false)).transpose()?;
        let outlet = filter.as_ref().map_or(fd, |(_, pipe)| pipe.fd);
        let mut packer = Packer::new(self.run, outlet, self.run.process.fstat(fd).ok());
        let result = self.pack(&mut packer, 0);
        let stored = std::mem::take(&mut packer.stored);
        drop(packer);
        self.end_filter(filter).and(result)?;
        self.remove_stored(&stored)
    }

    fn append(&mut self) -> Result {
        let process = self.run.process;
        let file = self.open(OpenFlags::READ | OpenFlags::WRITE | OpenFlags::CREATE, false)?;
        let fd = file.as_ref().map_or(STDIN, |file| file.fd);
        let mut archive = Archive::new(Reader::new(process, fd), self.settings.ignore_zeros);
        if !starts_with_header(&mut archive.input)? && !archive.input.buffered().iter().all(|&byte| byte == 0) {
            // The real tar may go on to damage such a file.
            let is_compressed = Format::of(archive.input.buffered()).is_some();
            return Err(fatal(
                self.run,
                if is_compressed { "Cannot update compressed archives" } else { NOT_AN_ARCHIVE },
            ));
        }
        let mut packer = Packer::new(self.run, fd, process.fstat(fd).ok());
        while let Some(member) = archive.next(self.run)? {
            if self.settings.action == Action::Update {
                packer.remember(&member)?;
            }
        }
        process.seek(fd, SeekFrom::Start(archive.end))?;
        self.pack(&mut packer, archive.end)?;
        self.remove_stored(&packer.stored)
    }

    /// The filter that the start of the archive calls for.
    fn detect(&mut self, input: &mut Reader) -> Result<Option<Vec<u8>>> {
        match starts_with_header(input) {
            Ok(true) => return Ok(None),
            Ok(false) => {}
            Err(errno) => {
                self.cannot(self.archive_name(), "read", errno)?;
                return Err(fatal(self.run, "At beginning of tape, quitting now"));
            }
        }
        let (format, is_short) = (Format::of(input.buffered()), input.buffered().len() < BLOCK);
        if format.is_none() && is_short {
            self.run.fail(NOT_AN_ARCHIVE);
        }
        let filter = format.map(|format| format.program().into()).or_else(|| self.settings.filter_by_suffix());
        if filter.is_some() && (self.settings.archive.is_none() || input.give_back().is_err()) {
            let option = match format.unwrap_or(Format::Gzip) {
                Format::Gzip => "-z",
                Format::Bzip2 => "-j",
                Format::Xz => "-J",
                Format::Lzma => "--lzma",
                Format::Zstd => "--zstd",
            };
            return Err(fatal(self.run, format!("Archive is compressed. Use {option} option")));
        }
        Ok(filter)
    }

    fn read(&mut self) -> Result {
        let (settings, process) = (self.settings, self.run.process);
        let file = self.open(OpenFlags::READ, settings.filter.is_some())?;
        let mut input = Reader::new(process, file.as_ref().map_or(STDIN, |file| file.fd));
        let filter = if settings.filter.is_some() { settings.filter.clone() } else { self.detect(&mut input)? };
        let filter = filter.map(|filter| self.start_filter(&filter, input.fd(), true)).transpose()?;
        if let Some((_, pipe)) = &filter {
            input = Reader::new(process, pipe.fd);
            if (1..BLOCK).contains(&peek(&mut input, BLOCK)?.len()) {
                self.run.fail(NOT_AN_ARCHIVE);
            }
        }
        let mut archive = Archive::new(input, settings.ignore_zeros);
        let missing = self.unpack(&mut archive)?;
        // A filter has its checksum to verify, and the writer of a pipe its last record to pad.
        let padding = if filter.is_some() { usize::MAX } else { archive.rest_of_record() };
        let mut drained = 0;
        while drained < padding
            && let Some(chunk) = archive.input.chunk()?
        {
            drained += chunk.len();
        }
        self.end_filter(filter)?;
        self.report_missing(&missing);
        Ok(())
    }
}

fn starts_with_header(input: &mut Reader) -> Result<bool, Errno> {
    Ok(peek(input, BLOCK)?.get(..BLOCK).map(Member::parse).transpose()?.flatten().is_some())
}
