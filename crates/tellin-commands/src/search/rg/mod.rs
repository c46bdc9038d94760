//! rg, which behaves as ripgrep 14 does on one thread with its files sorted by path.

mod declaration;
mod json;
mod matches;
mod print;
mod report;
mod settings;

use super::searcher::{Progress, Searcher};
use super::visible::{Trouble, Visible};
use crate::frame::*;
use json::Totals;
use matches::Matches;
use print::Pen;
use report::Reporter;
use settings::{Binary, Report, Settings};
use std::time::Duration;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::Charge;
use tellin_kernel::{FileKind, Metadata, STDIN, STDOUT};
use tellin_text::regex::Regex;

pub const RG: Command = Command { declaration: declaration::DECLARATION, main };

/// Whether standard input is something to search. A call that was given none has an empty pipe, which is not.
fn has_input(run: &Run) -> bool {
    match run.process.fstat(STDIN).map(|metadata| metadata.kind) {
        Ok(FileKind::Fifo | FileKind::Socket) => run.process.is_empty_call_input(STDIN) == Ok(false),
        kind => kind == Ok(FileKind::File),
    }
}

/// A path, and whether it was found in a tree.
type Waiting = (Vec<u8>, bool);

struct Ripgrep<'a> {
    settings: &'a Settings<'a>,
    /// `None` under `--files`.
    search: Option<(&'a Regex, Searcher<'a>)>,
    matches: Matches,
    shows_names: bool,
    /// The regular file that is printed to, which must not be searched.
    output_file: Option<Metadata>,
    /// `None` unless files are to be sorted before they are searched.
    waiting: Option<(Vec<Waiting>, Charge)>,
    has_printed: bool,
    has_files: bool,
    found: bool,
    totals: Totals,
}

fn main(run: &mut Run) -> Result {
    let (mut settings, mut operands) = Settings::parse(run)?;
    let regex = settings.compile()?.filter(|_| !settings.lists_files);
    if !settings.lists_files && (regex.is_none() || settings.selection.limit == 0) {
        return Err(Error::Exit(1));
    }
    if operands.is_empty() {
        operands.push(b"");
    } else if operands.contains(&&b""[..]) {
        return Err(Error::message(Trouble::System(Errno::ENOENT).describe(b"")));
    }
    let mut rg = Ripgrep {
        settings: &settings,
        search: regex.as_ref().map(|regex| (regex, Searcher::new(run.process, regex, settings.selection))),
        matches: Matches::default(),
        shows_names: operands.len() > 1,
        output_file: run.process.fstat(STDOUT).ok().filter(Metadata::is_file),
        waiting: (settings.sort_key.is_some() || settings.sorts_in_reverse).then(Default::default),
        has_printed: false,
        has_files: false,
        found: false,
        totals: Totals::default(),
    };
    let start = rg.clock(run);
    operands.iter().try_for_each(|operand| rg.operand(run, operand))?;
    rg.release_waiting(run)?;
    if !settings.lists_files && (settings.stats || settings.report == Report::Json) {
        run.output.write(rg.totals.summary(rg.clock(run) - start, settings.report == Report::Json).as_bytes())?;
    }
    if operands[0].is_empty() && !rg.has_files && !settings.lists_files {
        let message = b"No files were searched, which means ripgrep probably applied a filter you didn't expect.\n\
            Running with --debug will show why files are being skipped.";
        rg.complain(run, message);
    }
    run.status = if rg.found && settings.quiet { 0 } else { run.status.max(u8::from(!rg.found)) };
    Ok(())
}

impl Ripgrep<'_> {
    fn has_totals(&self) -> bool {
        self.settings.stats || self.settings.report == Report::Json
    }

    /// The clock is read only if times are to be printed.
    fn clock(&self, run: &Run) -> Duration {
        if self.has_totals() { run.process.monotonic() } else { Duration::ZERO }
    }

    fn complain(&self, run: &mut Run, message: &[u8]) {
        run.status = 2;
        if !self.settings.silent {
            run.warn(message);
        }
    }

    fn attempt<T>(&self, run: &mut Run, path: &[u8], result: Result<T, impl Into<Error>>) -> Result<Option<T>> {
        match result.map_err(Into::into) {
            Err(Error::System(errno)) if errno != Errno::Stopped => {
                self.complain(run, &Trouble::System(errno).describe(path));
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// An empty operand is the working directory.
    fn operand(&mut self, run: &mut Run, operand: &[u8]) -> Result {
        let (process, settings) = (run.process, self.settings);
        if !operand.is_empty() {
            let kind = if operand == b"-" { Ok(FileKind::Fifo) } else { process.stat(operand).map(|it| it.kind) };
            match self.attempt(run, operand, kind)? {
                Some(FileKind::Directory) => {}
                Some(_) => return self.offer(run, operand, false),
                None => return Ok(()),
            }
        }
        self.shows_names = true;
        let Some(mut tree) = self.attempt(run, operand, Visible::new(process, &settings.rules, operand))? else {
            return Ok(());
        };
        while let Some(entry) = tree.advance()? {
            let path = tree.walk.path();
            let is_unwanted = |file: Metadata| {
                settings.max_size.is_some_and(|most| file.size > most)
                    || self.output_file.as_ref().is_some_and(|output| output.is_same_file(&file))
            };
            let must_look = settings.max_size.is_some() || self.output_file.is_some();
            match entry {
                Ok(FileKind::File) if must_look && process.stat(path).is_ok_and(is_unwanted) => {}
                Ok(FileKind::File) => self.offer(run, path, true)?,
                Ok(_) => {}
                Err(trouble) => self.complain(run, &trouble.describe(path)),
            }
        }
        Ok(())
    }

    fn offer(&mut self, run: &mut Run, path: &[u8], in_tree: bool) -> Result {
        self.has_files = true;
        let Some((waiting, charge)) = &mut self.waiting else { return self.file(run, path, in_tree) };
        charge.grow(path.len() + 128)?;
        waiting.push((path.to_vec(), in_tree));
        Ok(())
    }

    fn release_waiting(&mut self, run: &mut Run) -> Result {
        let Some((mut waiting, _charge)) = self.waiting.take() else { return Ok(()) };
        if let Some(key) = self.settings.sort_key {
            waiting.sort_by_cached_key(|(path, _)| run.process.stat(path).ok().map(|metadata| key(&metadata)));
        }
        if self.settings.sorts_in_reverse {
            waiting.reverse();
        }
        waiting.iter().try_for_each(|(path, in_tree)| self.file(run, path, *in_tree))
    }

    fn file(&mut self, run: &mut Run, path: &[u8], in_tree: bool) -> Result {
        let (settings, process) = (self.settings, run.process);
        let is_standard = path == b"-" && !in_tree;
        let name = if is_standard { b"<stdin>" } else { path };
        if settings.lists_files {
            self.found = true;
            if !settings.quiet {
                Pen { layout: &settings.layout, output: &mut run.output, terminator: b'\n', written: 0 }
                    .name(name, b"\n")?;
            }
        } else {
            let opened = if is_standard { Ok(Reader::new(process, STDIN)) } else { Reader::open(process, path) };
            let searched = opened.map_err(Error::from).and_then(|file| self.search(run, &file, name, in_tree));
            self.attempt(run, name, searched)?;
        }
        if self.found && settings.quiet && !self.has_totals() { Err(Error::Exit(0)) } else { Ok(()) }
    }

    fn search(&mut self, run: &mut Run, file: &Reader, name: &[u8], in_tree: bool) -> Result {
        let (settings, process, fuel, start) = (self.settings, run.process, run.fuel(), self.clock(run));
        let is_timed = self.has_totals();
        let Some((regex, searcher)) = &mut self.search else { return Ok(()) };
        let mut reporter = Reporter {
            settings,
            regex,
            pen: Pen {
                layout: &settings.layout,
                output: &mut run.output,
                terminator: settings.selection.terminator,
                written: 0,
            },
            fuel: &fuel,
            matches: &mut self.matches,
            name,
            shows_name: settings.layout.names.unwrap_or(self.shows_names),
            leaves_binary: in_tree && settings.binary == Binary::Automatic,
            follows_lines: self.has_printed,
            first_nul: None,
            totals: Totals::default(),
        };
        let mut progress = Progress::default();
        searcher.search(file.fd(), &mut reporter, &mut progress)?;
        reporter.totals.bytes_searched = reporter.first_nul.unwrap_or(progress.read);
        if is_timed {
            reporter.totals.elapsed = process.monotonic() - start;
        }
        self.found |= reporter.finish()?;
        self.has_printed |= reporter.pen.written > 0;
        self.totals.add(&reporter.totals);
        Ok(())
    }
}
