//! gzip, bzip2, xz and zstd: one driver, with each tool's wording and statuses.

mod declarations;
mod settings;
mod wording;

use super::decode::{self, Fault};
use super::destination::File;
use super::encode::Recipe;
use super::format::{Format, Sink, peek};
use crate::files::names;
use crate::files::walk::list;
use crate::frame::*;
pub use declarations::*;
use settings::{Action, Settings};

use tellin_kernel::io::Reader;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Metadata, OpenFlags, STDIN};
use wording::Problem;

#[derive(Clone, Copy, Default)]
struct Sizes {
    plain: u64,
    packed: u64,
    /// The part of `packed` that gzip leaves out of its ratio.
    framing: u64,
}

struct Driver<'r, 'a> {
    run: &'r mut Run<'a>,
    settings: Settings,
    /// The file in hand and its output, as messages name them.
    input: Vec<u8>,
    output: Vec<u8>,
    is_standard: bool,
    /// What `-l` has listed.
    totals: Option<Sizes>,
}

fn main(run: &mut Run, format: Format, action: Action) -> Result {
    let (settings, operands) =
        Settings::parse(run, format, action).map_err(|error| wording::usage(run, format, error))?;
    let mut driver = Driver { run, settings, input: Vec::new(), output: Vec::new(), is_standard: false, totals: None };
    for name in if operands.is_empty() { &[b"-" as &[u8]] } else { &operands[..] } {
        driver.visit(name, true)?;
    }
    let Settings { tool, action, verbosity, .. } = driver.settings;
    if let Some(totals) = driver.totals.filter(|_| operands.len() > 1 && verbosity >= 0) {
        driver.print_sizes(&totals, b"(totals)")?;
    }
    if tool == Format::Bzip2 && action == Action::Test && run.status == 2 && verbosity >= 0 {
        run.write_error([wording::BZIP2_RECOVERY, "\n"].concat());
    }
    Ok(())
}

impl Driver<'_, '_> {
    fn say(&mut self, template: &str, file: &[u8], suffix: &[u8]) {
        let program = match self.settings.tool {
            Format::Gzip => "gzip",
            _ => self.run.declaration.name,
        };
        let mut pieces = template.split('{');
        let mut text = pieces.next().unwrap_or_default().as_bytes().to_vec();
        for piece in pieces {
            text.extend(match piece.as_bytes()[0] {
                b'p' => program.as_bytes(),
                b'f' => file,
                b'o' => &self.output,
                _ => suffix,
            });
            text.extend(&piece.as_bytes()[2..]);
        }
        text.push(b'\n');
        self.run.write_error(text);
    }

    fn complain(&mut self, problem: Problem) -> Result {
        let (file, suffix) = match problem {
            Problem::Open(Errno::Stopped) | Problem::Create(Errno::Stopped) => return Err(Errno::Stopped.into()),
            Problem::Stream(Fault::System(Errno::Stopped)) => return Err(Errno::Stopped.into()),
            Problem::Exists | Problem::Create(_) => (self.output.clone(), &b""[..]),
            Problem::HasSuffix(suffix) => (self.input.clone(), suffix),
            _ => (self.input.clone(), &b""[..]),
        };
        let complaint = self.settings.complaint(problem, self.is_standard);
        if self.settings.verbosity >= if complaint.is_warning { 0 } else { -1 }
            || self.settings.tool == Format::Gzip && !complaint.is_warning
        {
            self.say(&complaint.text, &file, suffix);
        }
        // For gzip and xz, 2 is a warning and 1 an error.
        if self.run.status != 1 || self.settings.tool == Format::Bzip2 {
            self.run.status = if complaint.status == 1 && self.settings.tool != Format::Bzip2 {
                1
            } else {
                self.run.status.max(complaint.status)
            };
        }
        if complaint.is_fatal { Err(Error::Exit(self.run.status)) } else { Ok(()) }
    }

    fn visit(&mut self, name: &[u8], is_operand: bool) -> Result {
        let (process, settings) = (self.run.process, &self.settings);
        let (stdin, stdout) = settings.standard_names();
        self.is_standard = name == b"-" && is_operand;
        self.input = if self.is_standard { stdin } else { name }.to_vec();
        self.output = stdout.to_vec();
        if self.is_standard {
            let metadata = process.fstat(STDIN)?;
            return self.convert(&mut Reader::new(process, STDIN), &metadata, self.settings.output.clone());
        }
        let is_compressing = settings.action == Action::Compress;
        let is_careful = settings.writes_files() && !settings.force;
        if settings.tool == Format::Gzip
            && !is_compressing
            && process.lstat(name) == Err(Errno::ENOENT)
            && settings.split(name).is_none()
        {
            self.input.extend(settings.usual_suffix());
        }
        let name = &self.input.clone();
        let found = if is_careful || !is_operand { process.lstat(name) } else { process.stat(name) };
        let found = found.and_then(|found| {
            if found.is_symlink() && !is_careful {
                process.stat(name).map(|target| if target.is_directory() { found } else { target })
            } else {
                Ok(found)
            }
        });
        let metadata = match found {
            Ok(metadata) => metadata,
            Err(errno) => return self.complain(Problem::Open(errno)),
        };
        let (split, is_zstd) = (settings.split(name), settings.tool == Format::Zstd);
        let problem = match &split {
            _ if metadata.is_directory() && settings.recursive => return self.descend(name),
            _ if metadata.is_directory() => Some(Problem::Directory),
            _ if metadata.is_symlink() => Some(Problem::Symlink),
            None if !is_operand && !is_compressing && !is_zstd => return Ok(()),
            _ if !settings.writes_files() || is_zstd => None,
            _ if !metadata.is_file() => Some(Problem::NotRegular),
            _ if metadata.links > 1 && is_careful && !(settings.keep && settings.tool == Format::Xz) => {
                Some(Problem::Links(metadata.links - 1))
            }
            Some(_) if is_compressing && !is_operand => return Ok(()),
            Some((suffix, _)) if is_compressing && (is_careful || settings.tool != Format::Gzip) => {
                Some(Problem::HasSuffix(suffix))
            }
            _ => None,
        };
        if let Some(problem) = problem {
            return self.complain(problem);
        }
        let mut input = match Reader::open(process, name) {
            Ok(input) => input,
            Err(errno) => return self.complain(Problem::Open(errno)),
        };
        let target = match split {
            _ if !settings.writes_files() => None,
            _ if settings.output.is_some() => settings.output.clone(),
            _ if is_compressing => Some([name, settings.usual_suffix()].concat()),
            Some((_, plain)) => Some(plain),
            None if settings.tool == Format::Bzip2 => {
                self.complain(Problem::UnknownSuffix)?;
                Some([name, &b".out"[..]].concat())
            }
            None if settings.tool == Format::Xz && settings.decoding.recognise(&mut input)?.is_none() => None,
            None => return self.complain(Problem::UnknownSuffix),
        };
        self.convert(&mut input, &metadata, target)
    }

    fn descend(&mut self, directory: &[u8]) -> Result {
        let process = self.run.process;
        process.check_stack()?;
        match list(process, directory) {
            Ok((entries, _charge)) => {
                entries.iter().try_for_each(|entry| self.visit(&names::join(directory, &entry.name), false))
            }
            Err(errno) => self.complain(Problem::Open(errno)),
        }
    }

    /// Whether a file that is in the way may go. Only zstd asks when there is no terminal.
    fn may_overwrite(&mut self) -> Result<bool> {
        let settings = &self.settings;
        if settings.force || settings.tool != Format::Zstd || settings.verbosity < 0 || self.is_standard {
            return Ok(settings.force);
        }
        self.run.write_error([b"zstd: ", &self.output[..], b" already exists; overwrite (y/n) ? "].concat());
        let mut answer = Buffer::new();
        self.run.process.read_until(STDIN, b'\n', usize::MAX, &mut answer)?;
        Ok(matches!(answer.first(), Some(b'y' | b'Y')))
    }

    /// Writes to the file `target` if there is one, and removes the input only once that is whole.
    fn convert(&mut self, input: &mut Reader, metadata: &Metadata, mut target: Option<Vec<u8>>) -> Result {
        let (process, mut modified) = (self.run.process, metadata.modified);
        let settings = &self.settings;
        if settings.action != Action::Compress
            && let Some(format) = peek(input, 4).ok().and_then(|start| settings.unsupported_format(start))
        {
            return Err(Error::unsupported(format));
        }
        if settings.tool == Format::Gzip
            && settings.action == Action::Decompress
            && let Some(target) = &mut target
        {
            // A file is not put at risk for an input that is plainly not gzip's.
            if settings.decoding.recognise(input)?.is_none() {
                let fault = if input.buffered().len() < 2 { Fault::Empty } else { Fault::Foreign };
                return self.complain(Problem::Stream(fault));
            }
            if settings.names == Some(true)
                && let Ok(header) = decode::gzip_header(input)
            {
                modified = if header.time == 0 { modified } else { i128::from(header.time) * SECOND };
                if !matches!(names::base(&header.name), b"" | b"." | b".." | b"/") {
                    target.truncate(target.len() - names::base(target).len());
                    target.extend(names::base(&header.name));
                }
            }
        }
        let (mut file, mut is_new) = (None, false);
        if let Some(target) = target {
            self.output = target;
            let old = process.stat(&self.output).ok();
            is_new = self.settings.output.is_none() || old.is_none_or(|old| old.is_file());
            if is_new && let Ok(old) = process.lstat(&self.output) {
                if old.is_same_file(metadata) || !self.may_overwrite()? {
                    return self.complain(Problem::Exists);
                } else if let Err(errno) = process.unlink(&self.output) {
                    return self.complain(Problem::Create(errno));
                }
            }
            let opened = match is_new {
                true => File::create(process, &self.output, if self.is_standard { 0o666 } else { 0o600 }),
                false => File::open(process, &self.output, OpenFlags::WRITE, 0),
            };
            match opened {
                Ok(opened) => file = Some(opened),
                Err(errno) => return self.complain(Problem::Create(errno)),
            }
        }
        let (settings, output) = (&self.settings, &mut self.run.output);
        let name = if self.is_standard { b"" } else { names::base(&self.input) };
        let result = transcode(process, settings, input, (name, metadata), &mut |bytes| match &file {
            Some(file) => file.write(bytes),
            None if matches!(settings.action, Action::Test | Action::List) => Ok(()),
            None => output.write(bytes).and_then(|()| output.flush()),
        });
        let to_file = file.take().is_some();
        let forgives_garbage = matches!(settings.tool, Format::Gzip | Format::Bzip2);
        let sizes = match result {
            Ok((sizes, false)) => sizes,
            Ok((sizes, true)) if forgives_garbage => self.complain(Problem::Garbage).map(|()| sizes)?,
            failed => {
                if is_new {
                    _ = process.unlink(&self.output);
                }
                return self.complain(failed.err().map_or(Problem::Garbage, Problem::Stream));
            }
        };
        if is_new && !self.is_standard {
            let finished = process.chmod(&self.output, metadata.mode);
            let finished =
                finished.and_then(|()| process.set_times(&self.output, Some(metadata.accessed), Some(modified), true));
            if let Err(errno) = finished {
                return self.complain(Problem::Create(errno));
            } else if !self.settings.keep
                && let Err(errno) = process.unlink(&self.input)
            {
                return self.complain(Problem::Open(errno));
            }
        }
        if self.settings.action == Action::List {
            return self.list(sizes);
        }
        if let Some(report) = self.settings.report(&sizes, self.input.len(), self.is_standard, to_file) {
            self.say(&report, &self.input.clone(), b"");
        }
        Ok(())
    }

    fn list(&mut self, sizes: Sizes) -> Result {
        if self.totals.is_none() && self.settings.verbosity >= 0 {
            writeln!(self.run.output, "{:>19} {:>19}  ratio uncompressed_name", "compressed", "uncompressed")?;
        }
        let Sizes { plain, packed, .. } = self.totals.unwrap_or_default();
        self.totals = Some(Sizes { plain: plain + sizes.plain, packed: packed + sizes.packed, ..sizes });
        let name = self.settings.split(&self.input).map_or_else(|| self.input.clone(), |split| split.1);
        self.print_sizes(&sizes, if self.is_standard { b"stdout" } else { &name })
    }

    fn print_sizes(&mut self, sizes: &Sizes, name: &[u8]) -> Result {
        write!(self.run.output, "{:19} {:19} {} ", sizes.packed, sizes.plain, sizes.saving())?;
        Ok(self.run.output.line(name, b'\n')?)
    }
}

/// Compresses or decompresses the file with this name and metadata. Tells also whether garbage followed the data.
fn transcode(
    process: &tellin_kernel::Process,
    settings: &Settings,
    input: &mut Reader,
    (name, metadata): (&[u8], &Metadata),
    sink: Sink,
) -> Result<(Sizes, bool), Fault> {
    let mut written = 0;
    let mut counting = |bytes: &[u8]| {
        written += bytes.len() as u64;
        sink(bytes)
    };
    if settings.action != Action::Compress {
        let decoded = settings.decoding.decode(process, input, &mut counting)?;
        return Ok((Sizes { plain: written, packed: decoded.size, framing: decoded.framing }, decoded.has_garbage));
    }
    let is_named = settings.tool == Format::Gzip && settings.names != Some(false);
    let recipe = Recipe {
        format: settings.format,
        level: settings.level,
        extreme: settings.extreme,
        check: settings.check,
        size: (metadata.is_file() && !name.is_empty()).then_some(metadata.size),
        name: if is_named { name } else { b"" },
        time: if is_named && metadata.is_file() { u32::try_from(metadata.modified / SECOND).unwrap_or(0) } else { 0 },
    };
    let plain = recipe.encode(process, input, &mut counting)?;
    let framing = 18 + recipe.name.len() as u64 + u64::from(!recipe.name.is_empty());
    Ok((Sizes { plain, packed: written, framing }, false))
}
