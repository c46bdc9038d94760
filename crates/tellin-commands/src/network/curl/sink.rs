//! Where a body goes. A file is made only when there is something to put in it, or the transfer has succeeded.

use std::io::SeekFrom;

use super::fault::Fault;
use super::settings::Target;
use super::{Curl, misuse};
use crate::frame::*;
use crate::network::{File, make_parents, names, text};
use tellin_kernel::network::split_scheme;
use tellin_kernel::{OpenFlags, STDOUT};

const BAR_WIDTH: usize = 72;
const BINARY_WARNING: &str = "Binary output can mess up your terminal. Use \"--output -\" to tell curl to output it to \
    your terminal anyway, or consider \"--output <FILE>\" to save to a file.";

pub(super) struct Sink<'a> {
    /// `None` for standard output.
    path: Option<Vec<u8>>,
    file: Option<File<'a>>,
    flags: OpenFlags,
    takes_suggestion: bool,
    /// Whether it is a terminal that was not asked for by name.
    is_delicate: bool,
    /// Where `-C` resumes.
    pub(super) offset: u64,
    written: u64,
}

/// The last part of a URL's path, as it is written.
fn remote_name(url: &[u8]) -> Option<&[u8]> {
    let rest = split_scheme(url).map_or(url, |(_, rest)| rest.strip_prefix(b"//").unwrap_or(rest));
    let rest = rest.split(|byte| b"?#".contains(byte)).next()?;
    names::last_part(&rest[memchr::memchr(b'/', rest)?..])
}

fn in_directory(curl: &Curl, name: &[u8]) -> Vec<u8> {
    curl.settings.directory.map_or_else(|| name.to_vec(), |directory| [directory, b"/", name].concat())
}

impl<'a> Sink<'a> {
    pub(super) fn new(curl: &mut Curl<'_, 'a>, url: &[u8], target: Target) -> Result<Sink<'a>> {
        let (settings, process) = (curl.settings, curl.run.process);
        let takes_suggestion = target == Target::Remote && settings.takes_suggested_name;
        let name = match target {
            Target::Standard | Target::File(b"-") => None,
            Target::File(b"") => {
                return Err(misuse(curl.run, "option -o: is badly used here", 2));
            }
            Target::File(name) => Some(name),
            Target::Remote if takes_suggestion => Some(remote_name(url).unwrap_or_default()),
            Target::Remote => Some(remote_name(url).ok_or_else(|| {
                if !settings.is_silent {
                    curl.run.warn("Remote file name has no length!");
                }
                curl.cannot_write()
            })?),
        };
        let path = name.map(|name| in_directory(curl, name));
        if let Some(path) = path.as_ref().filter(|_| settings.makes_directories)
            && let Err((directory, _)) = make_parents(process, path, 0o750)
        {
            curl.run.write_error(format!(
                "Error creating directory {}.
",
                text(directory)
            ));
            return Err(curl.cannot_write());
        }
        let size = || path.as_ref().and_then(|path| process.stat(path).ok()).map_or(0, |file| file.size);
        let offset = settings.resume.map_or(0, |offset| offset.unwrap_or_else(size));
        let flags = if offset > 0 { OpenFlags::APPEND } else { OpenFlags::TRUNCATE };
        let is_delicate = target == Target::Standard && process.is_terminal(STDOUT);
        Ok(Sink { path, file: None, flags, takes_suggestion, is_delicate, offset, written: 0 })
    }

    pub(super) fn name(&self) -> Option<&[u8]> {
        self.path.as_deref()
    }

    /// Takes the name in a `Content-Disposition`, under `-J`. Such a name never replaces a file.
    pub(super) fn suggest(&mut self, curl: &Curl, header: &[u8]) {
        if let Some(name) = names::suggested(header, false).filter(|_| self.takes_suggestion && self.file.is_none()) {
            (self.path, self.flags) = (Some(in_directory(curl, &name)), OpenFlags::EXCLUSIVE);
        }
    }

    /// With no bytes, it only makes sure that the file exists.
    pub(super) fn write(&mut self, curl: &mut Curl<'_, 'a>, bytes: &[u8]) -> Result<(), Fault> {
        let process = curl.run.process;
        let written = match (&self.path, &self.file) {
            (None, _) if self.is_delicate && self.written < 2000 && bytes.contains(&0) => {
                curl.warn(BINARY_WARNING);
                return Err(Error::Exit(23).into());
            }
            (None, _) if bytes.is_empty() => Ok(()),
            (None, _) => process.write(STDOUT, bytes),
            (_, Some(file)) => file.write(bytes),
            (Some(path), None) => match File::create(process, path, self.flags) {
                Ok(file) => self.file.insert(file).write(bytes),
                Err(errno) => {
                    curl.warn(&format!("Failed to open the file {}: {errno}", text(path)));
                    Err(errno)
                }
            },
        };
        self.written += bytes.len() as u64;
        let is_suggested = self.flags == OpenFlags::EXCLUSIVE && self.file.is_none();
        let message = if is_suggested { "Failed writing header" } else { "Failure writing output to destination" };
        written.map_err(|errno| Fault::local(errno, 23, message))
    }

    /// Takes back what a failed try wrote to a file.
    pub(super) fn rewind(&mut self, curl: &mut Curl) -> Result {
        let Some(File { process, fd }) = self.file.as_ref().filter(|_| self.written > 0) else { return Ok(()) };
        if !curl.settings.is_silent {
            curl.run.write_error(format!("Throwing away {} bytes\n", self.written));
        }
        if let Some(file) = process.fstat(*fd).ok().filter(|file| file.is_file()) {
            let start = file.size.saturating_sub(std::mem::take(&mut self.written));
            process.ftruncate(*fd, start)?;
            process.seek(*fd, SeekFrom::Start(start))?;
        }
        Ok(())
    }

    pub(super) fn finish(&mut self, curl: &mut Curl) {
        let (Some(path), Some(file)) = (&self.path, self.file.take()) else { return };
        if curl.run.status == 0 && curl.settings.shows_bar {
            curl.run.write_error(format!("\r{} 100.0%\n", "#".repeat(BAR_WIDTH)));
        } else if curl.run.status != 0
            && curl.settings.removes_on_error
            && let Err(errno) = file.process.unlink(path)
        {
            curl.warn(&format!("Failed removing {}: {errno}", text(path)));
        }
    }
}
