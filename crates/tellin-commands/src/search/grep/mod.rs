//! grep, egrep and fgrep.

mod colors;
mod print;
mod settings;

use super::searcher::{Progress, Searcher};
use super::walk::{Step, Walk};
use crate::files::names::without_trailing_slashes;
use crate::frame::*;
use crate::records::source::{self, Cell};
use print::Printer;
use settings::{Action, Binary, DECLARATION, Report, Settings};
use std::io::SeekFrom;
use tellin_kernel::io::Reader;
use tellin_kernel::{Fd, FileKind, Metadata, STDIN, STDOUT};
use tellin_text::regex::{Regex, Syntax};

pub const GREP: Command = Command { declaration: DECLARATION, main: |run| main(run, None) };

pub const EGREP: Command = Command {
    declaration: DECLARATION
        .renamed("egrep", "The same as grep -E.")
        .examples(&[example("seq 9 | egrep '2|7'", "2\n7\n")]),
    main: |run| main(run, Some(Syntax::GrepExtended)),
};

pub const FGREP: Command = Command {
    declaration: DECLARATION
        .renamed("fgrep", "The same as grep -F.")
        .examples(&[example("seq 1 0.5 2 | fgrep .5", "1.5\n")]),
    main: |run| main(run, Some(Syntax::Fixed)),
};

struct Grep<'a, 's> {
    settings: &'a Settings<'s>,
    regex: &'a Regex,
    searcher: Searcher<'a>,
    /// The regular file that lines are printed to, which must not be searched.
    output_file: Option<Metadata>,
    has_begun: bool,
    found: bool,
}

fn main(run: &mut Run, syntax: Option<Syntax>) -> Result {
    // The other two are scripts around grep, and so speak under its name.
    run.declaration = const { &DECLARATION };
    let (settings, operands) = Settings::parse(run, syntax)?;
    if settings.selects_nothing() && settings.report != Report::Unmatching {
        return Err(Error::Exit(1));
    }
    let regex = settings.compile(run)?;
    let could_loop = settings.report == Report::Lines && settings.selection.limit > 1;
    let mut grep = Grep {
        settings: &settings,
        regex: &regex,
        searcher: Searcher::new(run.process, &regex, settings.selection),
        output_file: could_loop.then(|| run.process.fstat(STDOUT).ok()).flatten().filter(Metadata::is_file),
        has_begun: false,
        found: false,
    };
    match (&operands[..], settings.directories) {
        ([], Action::Recurse) => grep.tree(run, b"")?,
        ([], _) => grep.operand(run, b"-", false)?,
        _ => operands.iter().try_for_each(|operand| grep.operand(run, operand, operands.len() > 1))?,
    }
    run.status = run.status.max(u8::from(!grep.found));
    Ok(())
}

impl Grep<'_, '_> {
    /// Reports a failure to read `name`, and goes on.
    fn attempt<T>(&self, run: &mut Run, name: &[u8], result: Result<T, impl Into<Error>>) -> Result<Option<T>> {
        match result.context(|| name) {
            Err(Error::Message(_)) if self.settings.silent => {
                run.status = 2;
                Ok(None)
            }
            result => run.attempt(result),
        }
    }

    fn operand(&mut self, run: &mut Run, name: &[u8], named: bool) -> Result {
        let settings = self.settings;
        if name == b"-" {
            return self.stream(run, STDIN, settings.label, named);
        }
        let Some(metadata) = self.attempt(run, name, run.process.stat(name))? else { return Ok(()) };
        let filter = if metadata.is_directory() { &settings.directory_filter } else { &settings.file_filter };
        match metadata.kind {
            _ if !filter.admits(name, &run.fuel())? => Ok(()),
            FileKind::Directory => match settings.directories {
                Action::Recurse => self.tree(run, without_trailing_slashes(name)),
                Action::Skip => Ok(()),
                Action::Read => self.file(run, name, named),
            },
            kind if kind != FileKind::File && settings.devices == Some(Action::Skip) => Ok(()),
            _ => self.file(run, name, named),
        }
    }

    fn tree(&mut self, run: &mut Run, root: &[u8]) -> Result {
        let (settings, fuel) = (self.settings, run.fuel());
        let reads_devices = settings.devices.map_or(settings.follow_links, |action| action == Action::Read);
        let mut walk = Walk::new(run.process, root);
        self.enter(run, &mut walk)?;
        while let Some(step) = walk.step()? {
            let Step::Entry(mut kind) = step else { continue };
            if kind == FileKind::Symlink && settings.follow_links {
                // A broken link is reported when it fails to open, unless it is excluded.
                kind = run.process.stat(walk.path()).map_or(FileKind::File, |metadata| metadata.kind);
            }
            match kind {
                FileKind::Directory if settings.directory_filter.admits(walk.name(), &fuel)? => {
                    self.enter(run, &mut walk)?
                }
                FileKind::Directory | FileKind::Symlink => {}
                _ if kind != FileKind::File && !reads_devices => {}
                _ if settings.file_filter.admits(walk.name(), &fuel)? => self.file(run, walk.path(), true)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn enter(&self, run: &mut Run, walk: &mut Walk) -> Result {
        let metadata = self.settings.follow_links.then(|| run.process.stat(walk.path()).ok()).flatten();
        if metadata.as_ref().is_some_and(|metadata| walk.ancestor(metadata).is_some()) {
            if !self.settings.silent {
                run.warn([walk.path(), b": warning: recursive directory loop"].concat());
            }
            return Ok(());
        }
        let entered = walk.enter(metadata.as_ref());
        self.attempt(run, walk.path(), entered).map(drop)
    }

    fn file(&mut self, run: &mut Run, path: &[u8], named: bool) -> Result {
        let Some(file) = self.attempt(run, path, Reader::open(run.process, path))? else { return Ok(()) };
        self.stream(run, file.fd(), path, named)
    }

    /// The columns that `-T` gives to numbers: enough for any that the input can have.
    fn number_width(&self, run: &Run, fd: Fd) -> usize {
        let size = run.process.fstat(fd).ok().filter(Metadata::is_file).map_or(i64::MAX as u64, |file| file.size);
        (size + u64::from(self.settings.selection.numbered)).checked_ilog10().unwrap_or(0) as usize + 1
    }

    fn stream(&mut self, run: &mut Run, fd: Fd, name: &[u8], named: bool) -> Result {
        let (settings, process, fuel) = (self.settings, run.process, run.fuel());
        if self.output_file.as_ref().is_some_and(|output| process.fstat(fd).is_ok_and(|it| it.is_same_file(output))) {
            let error = Error::message([name, b": input file is also the output"].concat());
            return self.attempt::<()>(run, name, Err(error)).map(drop);
        }
        let mut printer = Printer {
            width: if settings.initial_tab { self.number_width(run, fd) } else { 0 },
            settings,
            regex: self.regex,
            utf8: run.utf8,
            output: &mut run.output,
            fuel: &fuel,
            name: settings.names.unwrap_or(named || settings.json).then_some(name),
            has_begun: &mut self.has_begun,
            has_nul: false,
            withheld: false,
        };
        let mut progress = Progress::default();
        let searched = self.searcher.search(fd, &mut printer, &mut progress);
        let count = if printer.has_nul && settings.binary == Binary::Skip { 0 } else { progress.selected };
        match settings.report {
            Report::Nothing if count > 0 => return Err(Error::Exit(0)),
            Report::Count | Report::Matching | Report::Unmatching if settings.json => {
                let cells = [("name", Cell::Text(name)), ("count", Cell::Number(count))];
                let is_listed = (count > 0) == (settings.report == Report::Matching);
                let shown =
                    if settings.report == Report::Count { &cells[..] } else { &cells[..usize::from(is_listed)] };
                if !shown.is_empty() {
                    source::print(printer.output, shown)?;
                }
            }
            Report::Count => {
                printer.name.into_iter().try_for_each(|name| printer.name(name, b':'))?;
                printer.output.number(count, 0)?;
                printer.output.push(b'\n')?;
            }
            Report::Matching if count > 0 => printer.name(name, b'\n')?,
            Report::Unmatching if count == 0 => printer.name(name, b'\n')?,
            _ => {}
        }
        if printer.withheld && settings.binary == Binary::Summarize {
            run.warn([name, b": binary file matches"].concat());
        }
        // The next reader of a seekable standard input starts after the last line that `-m` allowed.
        if fd == STDIN && count == settings.selection.limit {
            _ = process.seek(fd, SeekFrom::Current(progress.selected_end as i64 - progress.read as i64));
        }
        if settings.line_buffered {
            run.output.flush()?;
        }
        self.found |= count > 0;
        self.attempt(run, name, searched).map(drop)
    }
}
