//! Unpacking, printing and testing the members of a zip archive.

use super::directory::{BZIP2, DEFLATED, ENCRYPTED, Entry, STORED};
use super::{printable, say};
use crate::archives::decode::{self, Fault};
use crate::archives::destination::Destination;
use crate::archives::format::Sink;
use crate::files::names;
use crate::frame::*;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Fd, FileKind, Process, STDIN};
use tellin_text::time::Zone;

const CANNOT_WRITE: u8 = 50;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Action {
    #[default]
    Unpack,
    Print,
    Test,
    List,
    VerboseList,
    Comment,
}

#[derive(Default)]
pub struct Settings<'a> {
    pub action: Action,
    pub directory: Option<&'a [u8]>,
    /// `None` is to ask.
    pub overwrites: Option<bool>,
    pub only_newer: bool,
    pub only_existing: bool,
    pub junk_paths: bool,
    pub untimed: usize,
    pub quiet: usize,
}

pub struct Extraction<'r, 'a> {
    run: &'r mut Run<'a>,
    settings: Settings<'a>,
    archive: Fd,
    zone: Zone,
    /// Each symbolic link and its target. They are made last, so that no member can be written through one.
    links: List<(Buffer, Buffer)>,
    /// Each directory that was made, with its mode and time.
    directories: List<(Buffer, Option<u32>, i128)>,
}

/// Gives `sink` the content of a member, and gives its CRC.
fn read(process: &Process, archive: Fd, entry: &Entry, sink: Sink) -> Result<u32, Fault> {
    let (mut input, _) = entry.open(process, archive)?.ok_or(Fault::Foreign)?;
    let mut crc = flate2::Crc::new();
    let mut summing = |bytes: &[u8]| {
        crc.update(bytes);
        sink(bytes)
    };
    match entry.method {
        DEFLATED => decode::inflate(process, &mut input, entry.packed, &mut summing)?,
        BZIP2 => decode::bunzip(process, &mut input, entry.packed, &mut summing)?,
        _ => decode::copy(process, &mut input, entry.packed, &mut summing)?,
    };
    Ok(crc.sum())
}

/// A name in a column of 22.
fn padded(name: &[u8]) -> Vec<u8> {
    let mut text = printable(name);
    text.resize(text.len().max(22), b' ');
    text
}

impl<'r, 'a> Extraction<'r, 'a> {
    pub fn all(run: &'r mut Run<'a>, settings: Settings<'a>, archive: Fd, entries: &[&Entry]) -> Result {
        let (process, zone) = (run.process, run.zone());
        let mut this = Extraction { run, settings, archive, zone, links: List::new(), directories: List::new() };
        let mut destination = None;
        if this.settings.action == Action::Unpack {
            let root = this.settings.directory.unwrap_or(b".");
            let made = process.mkdir(root, 0o777).or_else(|errno| process.place(root).map(drop).map_err(|_| errno));
            if let Err(errno) = made {
                this.complain(2, &[b"checkdir:  cannot create extraction directory: ", root], 11, errno)?;
                return Err(Error::Exit(2));
            }
            destination = Some(Destination::new(process, root)?);
        }
        for entry in entries {
            if entry.flags & ENCRYPTED != 0 {
                return Err(Error::unsupported("encrypted members"));
            } else if ![STORED, DEFLATED, BZIP2].contains(&entry.method) {
                return Err(Error::unsupported(format!("compression method {}", entry.method)));
            }
            match &mut destination {
                Some(destination) => this.unpack(destination, entry)?,
                None => this.print(entry)?,
            }
        }
        destination.map_or(Ok(()), |mut destination| this.finish(&mut destination))
    }

    fn worsen(&mut self, status: u8) {
        self.run.status = self.run.status.max(status);
    }

    fn complain(&mut self, status: u8, pieces: &[&[u8]], indent: usize, errno: Errno) -> Result {
        if errno == Errno::Stopped {
            return Err(errno.into());
        }
        self.run.write_error([&pieces.concat(), format!("\n{:indent$}{errno}\n", "").as_bytes()].concat());
        self.worsen(status);
        Ok(())
    }

    fn tell(&mut self, pieces: &[&[u8]]) -> Result {
        if self.settings.quiet == 0 { say(self.run, pieces) } else { Ok(()) }
    }

    fn announce(&mut self, entry: &Entry, name: &[u8]) -> Result {
        let verb: &[u8] = match entry.method {
            DEFLATED => b"  inflating: ",
            BZIP2 => b" bunzipping: ",
            _ => b" extracting: ",
        };
        self.tell(&[verb, &padded(name), b"  "])
    }

    /// Reports on the reading of a member, and tells whether it was sound.
    fn judge(&mut self, entry: &Entry, name: &[u8], result: Result<u32, Fault>) -> Result<bool> {
        let (is_quiet, is_test) = (self.settings.quiet > 0, self.settings.action == Action::Test);
        let lead = if is_quiet { padded(name) } else { Vec::new() };
        let text = match result {
            Ok(crc) if crc == entry.crc => return Ok(true),
            Ok(crc) => {
                let problem = format!(" bad CRC {crc:08x}  (should be {:08x})\n", entry.crc);
                [&lead[..], if is_quiet { b" " } else { b"" }, problem.as_bytes()].concat()
            }
            Err(Fault::System(errno)) => {
                self.complain(CANNOT_WRITE, &[name, b":  write error (disk full?)."], 8, errno)?;
                return Err(Error::Exit(CANNOT_WRITE));
            }
            Err(Fault::Foreign) => format!("bad zipfile offset (local header sig):  {}\n", entry.offset).into_bytes(),
            Err(_) if is_quiet => {
                [b"  error:  invalid compressed data to inflate ", &printable(name)[..], b"\n"].concat()
            }
            Err(_) => b"\n  error:  invalid compressed data to inflate\n".to_vec(),
        };
        if is_test {
            self.run.output.write(&text)?;
        } else {
            self.run.write_error(text);
        }
        self.worsen(2);
        Ok(false)
    }

    fn print(&mut self, entry: &Entry) -> Result {
        let is_test = self.settings.action == Action::Test;
        if is_test {
            self.tell(&[b"    testing: ", &padded(&entry.name), b"  "])?;
        } else {
            self.announce(entry, &entry.name)?;
            self.tell(&[b"\n"])?;
        }
        let Run { process, output, .. } = &mut *self.run;
        let result =
            read(process, self.archive, entry, &mut |bytes| if is_test { Ok(()) } else { output.write(bytes) });
        if self.judge(entry, &entry.name, result)? {
            self.tell(&[if is_test { b" OK\n" } else { b"\n" }])?;
        }
        Ok(())
    }

    /// Where a member goes: its name without a leading slash, `..` or control bytes, below the destination.
    fn path_of(&mut self, entry: &Entry) -> Result<Option<Vec<u8>>> {
        let uses_backslashes = entry.system == 0 && !entry.name.contains(&b'/');
        let clean = |&byte: &u8| {
            if byte == b'\\' && uses_backslashes { Some(b'/') } else { (byte >= 32 && byte != 127).then_some(byte) }
        };
        let name: Vec<u8> = entry.name.iter().filter_map(clean).collect();
        if name.starts_with(b"/") {
            self.run.write_error([b"warning:  stripped absolute path spec from ", &name[..], b"\n"].concat());
            self.worsen(1);
        }
        let mut parts: Vec<&[u8]> = names::components(&name).filter(|part| *part != b".").collect();
        if self.settings.junk_paths {
            parts.drain(..parts.len().saturating_sub(usize::from(!name.ends_with(b"/"))));
        }
        if parts.contains(&&b".."[..]) {
            parts.retain(|part| *part != b"..");
            if self.settings.quiet == 0 {
                self.tell(&[b"warning:  skipped \"../\" path component(s) in ", &name, b"\n"])?;
                self.worsen(1);
            }
        }
        let slash: &[u8] = if name.ends_with(b"/") { b"/" } else { b"" };
        let path = names::join(self.settings.directory.unwrap_or_default(), &[&parts.join(&b'/'), slash].concat());
        Ok((!parts.is_empty()).then_some(path))
    }

    fn may_overwrite(&mut self, path: &[u8]) -> Result<bool> {
        while self.settings.overwrites.is_none() {
            self.run.write_error([b"replace ", path, b"? [y]es, [n]o, [A]ll, [N]one, [r]ename: "].concat());
            let mut answer = Buffer::new();
            self.run.process.read_until(STDIN, b'\n', usize::MAX, &mut answer)?;
            match answer.first() {
                Some(b'y' | b'Y') => return Ok(true),
                Some(b'n') => return Ok(false),
                Some(all @ (b'A' | b'N')) => self.settings.overwrites = Some(*all == b'A'),
                Some(b'r' | b'R') => return Err(Error::unsupported("renaming at the prompt")),
                Some(_) => {
                    self.run.write_error([b"error:  invalid response [", chomp(&answer, b'\n'), b"]\n"].concat())
                }
                None => {
                    self.run.write_error(" NULL\n(EOF or read error, treating as \"[N]one\" ...)\n");
                    self.settings.overwrites = Some(false);
                    self.worsen(1);
                }
            }
        }
        Ok(self.settings.overwrites == Some(true))
    }

    fn unpack(&mut self, destination: &mut Destination, entry: &Entry) -> Result {
        let process = self.run.process;
        let Some(shown) = self.path_of(entry)? else { return Ok(()) };
        let (path, modified) = (names::without_trailing_slashes(&shown), entry.modified(&self.zone));
        let (old, mode) = (process.lstat(path).ok(), entry.mode().map(|mode| mode & 0o777));
        if old.is_none() && self.settings.only_existing || old.is_some() && shown.ends_with(b"/") {
            return Ok(());
        }
        let prepared = destination.prepare(path);
        if let Err(errno) =
            prepared.and_then(|()| if shown.ends_with(b"/") { process.mkdir(path, 0o777) } else { Ok(()) })
        {
            let is_obstacle = |ancestor: &&[u8]| process.stat(ancestor).is_ok_and(|found| !found.is_directory());
            if let Some(obstacle) = names::ancestors(path).find(is_obstacle) {
                self.run.write_error([b"checkdir error:  ", obstacle, b" exists but is not directory\n"].concat());
                self.worsen(2);
            } else {
                let directory = if shown.ends_with(b"/") { path } else { names::directory(path) };
                self.complain(2, &[b"checkdir error:  cannot create ", directory], 17, errno)?;
            }
            self.run
                .write_error([&b"                 unable to process "[..], &printable(&entry.name), b".\n"].concat());
            return Ok(());
        } else if shown.ends_with(b"/") {
            self.directories.push((Buffer::from_slice(path)?, mode, modified))?;
            return self.tell(&[b"   creating: ", &shown, b"\n"]);
        }
        if let Some(old) = old {
            if old.is_symlink() && self.settings.overwrites != Some(true) {
                self.tell(&[path, b" exists and is a symbolic link.\n"])?;
            }
            if self.settings.only_newer && old.modified / SECOND >= modified / SECOND || !self.may_overwrite(path)? {
                return Ok(());
            } else if let Err(errno) = if old.is_directory() { Err(Errno::EISDIR) } else { destination.remove(path) } {
                return self.complain(CANNOT_WRITE, &[b"error:  cannot delete old ", path], 8, errno);
            }
        }
        let file = match destination.create(path, 0o666) {
            Ok(file) => file,
            Err(errno) => return self.complain(CANNOT_WRITE, &[b"error:  cannot create ", path], 8, errno),
        };
        if entry.kind() == Some(FileKind::Symlink) && entry.size > 0 {
            self.tell(&[b"    linking: ", &padded(path), b"  "])?;
            let mut target = Buffer::new();
            let result = read(process, self.archive, entry, &mut |bytes| target.extend(bytes));
            if self.judge(entry, path, result)? {
                self.tell(&[b"-> ", &printable(&target), b" \n"])?;
                self.links.push((Buffer::from_slice(path)?, target))?;
            }
            return Ok(());
        }
        self.announce(entry, path)?;
        let result = read(process, self.archive, entry, &mut |bytes| file.write(bytes));
        if self.judge(entry, path, result)? {
            self.tell(&[b"\n"])?;
        }
        self.restore(path, mode, Some(modified).filter(|_| self.settings.untimed < 2))
    }

    fn restore(&mut self, path: &[u8], mode: Option<u32>, time: Option<i128>) -> Result {
        let process = self.run.process;
        match process
            .set_times(path, time, time, false)
            .and_then(|()| mode.map_or(Ok(()), |mode| process.chmod(path, mode)))
        {
            Ok(()) => Ok(()),
            Err(errno) => self.complain(1, &[b"warning:  cannot set permissions or times for ", path], 10, errno),
        }
    }

    fn finish(&mut self, destination: &mut Destination) -> Result {
        let (process, links) = (self.run.process, std::mem::take(&mut self.links));
        self.tell(&[if links.is_empty() { b"" } else { b"finishing deferred symbolic links:\n" }])?;
        for (path, target) in links.iter() {
            // A later member of the same name has the last word.
            if process.lstat(path).is_ok_and(|placeholder| placeholder.is_file() && placeholder.size == 0) {
                self.tell(&[b"  ", &padded(path), b" -> ", &printable(target), b"\n"])?;
                let removed = destination.check(names::directory(path)).and_then(|()| destination.remove(path));
                if let Err(errno) = removed.and_then(|()| process.symlink(target, path)) {
                    self.complain(1, &[b"symlink error: ", path], 8, errno)?;
                }
            }
        }
        for (path, mode, time) in std::mem::take(&mut self.directories).iter().rev() {
            if destination.check(path).is_ok() {
                self.restore(path, *mode, Some(*time).filter(|_| self.settings.untimed == 0))?;
            }
        }
        Ok(())
    }
}
