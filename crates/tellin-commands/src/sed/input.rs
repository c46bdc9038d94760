//! The operands as one stream of lines, and the output that goes with each.

use super::Settings;
use super::space::Space;
use crate::files::names::split_last;
use crate::frame::*;
use tellin_kernel::io::Reader;

use tellin_kernel::{Process, STDIN};

pub struct Stream<'a, 'p> {
    settings: &'a Settings<'a>,
    waiting: &'a [&'p [u8]],
    reader: Option<Reader<'p>>,
    /// The file that was last opened. As in GNU's, looking for the last line may have moved it on.
    name: &'p [u8],
    pub line_number: u64,
    /// Set when a file starts that has line numbers of its own.
    pub restarted: bool,
    pub has_failed: bool,
    replacement: Option<Replacement<'p>>,
    owes_terminator: bool,
}

/// Follows links in the last part of a path.
fn follow_links(process: &Process, name: &[u8]) -> Vec<u8> {
    let mut path = name.to_vec();
    for _ in 0..40 {
        let Ok(target) = process.readlink(&path) else { break };
        path = match split_last(&path).0 {
            Some(directory) if !target.starts_with(b"/") => [directory, b"/", &target].concat(),
            _ => target,
        };
    }
    path
}

impl<'a, 'p> Stream<'a, 'p> {
    pub fn new(settings: &'a Settings<'a>, operands: &'a [&'p [u8]]) -> Self {
        Stream {
            settings,
            waiting: operands,
            reader: None,
            name: b"-",
            line_number: 0,
            restarted: false,
            has_failed: false,
            replacement: None,
            owes_terminator: false,
        }
    }

    /// Closes the open file, and under `-i` replaces it.
    pub fn close(&mut self) -> Result {
        // The next reader of a seekable standard input starts where we stopped.
        if let Some(mut reader) = self.reader.take().filter(|reader| reader.fd() == STDIN) {
            _ = reader.give_back();
        }
        let Some(replacement) = self.replacement.take() else { return Ok(()) };
        let backup = match self.settings.in_place.unwrap_or_default() {
            b"" | b"*" => None,
            pattern if pattern.contains(&b'*') => {
                Some(pattern.split(|&byte| byte == b'*').collect::<Vec<_>>().join(replacement.path()))
            }
            suffix => Some([replacement.path(), suffix].concat()),
        };
        replacement.commit(backup.as_deref())
    }

    /// Opens the next file that can be read. False if there is none.
    fn advance(&mut self, run: &mut Run<'p>) -> Result<bool> {
        self.close()?;
        let (process, in_place) = (run.process, self.settings.in_place.is_some());
        while let Some(&name) = self.waiting.split_off_first() {
            let opened = if in_place { Reader::open(process, name) } else { run.open(name).map(|input| input.reader) };
            let Some(reader) = run.attempt(opened.context(|| [b"can't read ", name].concat()))? else {
                self.has_failed = true;
                continue;
            };
            if in_place {
                let metadata = process.fstat(reader.fd())?;
                if !metadata.is_file() {
                    return Err(Error::message([b"couldn't edit ", name, b": not a regular file"].concat()));
                }
                let path = if self.settings.follow_links { follow_links(process, name) } else { name.to_vec() };
                (self.replacement, self.owes_terminator) = (Some(Replacement::new(run, path, &metadata)), false);
            }
            if self.settings.separate {
                (self.line_number, self.restarted) = (0, true);
            }
            (self.reader, self.name) = (Some(reader), name);
            return Ok(true);
        }
        Ok(false)
    }

    fn read_failure(name: &[u8]) -> Vec<u8> {
        [&b"read error on "[..], if name == b"-" { b"stdin" } else { name }].concat()
    }

    /// Whether no line follows in this file or, unless files are separate, in any other.
    pub fn is_last(&mut self, run: &mut Run<'p>) -> Result<bool> {
        loop {
            if let Some(reader) = &mut self.reader
                && !reader.fill().context(|| Self::read_failure(self.name))?.is_empty()
            {
                return Ok(false);
            }
            if self.settings.separate || !self.advance(run)? {
                return Ok(true);
            }
        }
    }

    /// Adds the next line to `space`. False at the end of all input.
    #[inline]
    pub fn read(&mut self, run: &mut Run<'p>, space: &mut Space) -> Result<bool> {
        let terminator = self.settings.terminator;
        loop {
            if let Some(reader) = &mut self.reader {
                let read = if self.settings.unbuffered && reader.buffered().is_empty() {
                    run.process.read_until(reader.fd(), terminator, usize::MAX, space.end())
                } else {
                    let line = reader.line(terminator).map(Option::unwrap_or_default);
                    line.and_then(|line| space.end().extend(line).map(|()| line.len()))
                };
                if read.context(|| Self::read_failure(self.name))? > 0 {
                    space.unterminated = !space.strip(terminator);
                    self.line_number += 1;
                    return Ok(true);
                }
            }
            if !self.advance(run)? {
                return Ok(false);
            }
        }
    }

    /// The name of the current file, for `F`.
    pub fn shown_name(&self, process: &Process) -> Vec<u8> {
        if self.settings.follow_links { follow_links(process, self.name) } else { self.name.to_vec() }
    }

    #[inline]
    fn put(&mut self, run: &mut Run, bytes: &[u8]) -> Result {
        match &mut self.replacement {
            Some(replacement) => replacement.write(bytes),
            None => Ok(run.output.write(bytes)?),
        }
    }

    /// Writes `bytes` as they are, after the terminator that the last line lacked.
    #[inline]
    pub fn write(&mut self, run: &mut Run, bytes: &[u8]) -> Result {
        if std::mem::take(&mut self.owes_terminator) {
            self.put(run, &[self.settings.terminator])?;
        }
        self.put(run, bytes)
    }

    #[inline]
    pub fn write_line(&mut self, run: &mut Run, text: &[u8], terminated: bool) -> Result {
        self.write(run, text)?;
        self.owes_terminator = !terminated;
        if terminated { self.put(run, &[self.settings.terminator]) } else { Ok(()) }
    }
}
