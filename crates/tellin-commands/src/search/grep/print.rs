//! Prints grep's lines.

use super::colors::Part;
use super::settings::{Binary, Report, Settings};
use crate::frame::*;
use crate::records::source::{self, Cell, Cells};
use crate::search::searcher::{Line, Nul, Sink};
use tellin_text::Fuel;
use tellin_text::characters::first_length;
use tellin_text::regex::Regex;

/// The printer of one input.
pub struct Printer<'a, 's, 'o> {
    pub settings: &'a Settings<'s>,
    pub regex: &'a Regex,
    pub output: &'a mut Output<'o>,
    pub fuel: Fuel<'a>,
    pub utf8: bool,
    /// The name that goes before each line.
    pub name: Option<&'a [u8]>,
    /// The columns that numbers fill.
    pub width: usize,
    /// Whether a line has been selected, in this input or an earlier one.
    pub has_begun: &'a mut bool,
    pub has_nul: bool,
    /// Whether a line went unprinted because it is not text.
    pub withheld: bool,
}

impl Printer<'_, '_, '_> {
    #[inline]
    fn paint(&mut self, part: Part, write: impl FnOnce(&mut Output) -> Result<(), Errno>) -> Result<(), Errno> {
        let Some(colors) = &self.settings.colors else { return write(self.output) };
        colors.start(part, self.output)?;
        write(self.output)?;
        colors.end(part, self.output)
    }

    fn separator(&mut self, separator: u8) -> Result<(), Errno> {
        self.paint(Part::Separator, |output| output.push(separator))
    }

    /// Prints a file's name and what follows it.
    pub fn name(&mut self, name: &[u8], separator: u8) -> Result<(), Errno> {
        self.paint(Part::Name, |output| output.write(name))?;
        match separator {
            _ if self.settings.null_after_name => self.output.push(0),
            b'\n' => self.output.push(b'\n'),
            _ => self.separator(separator),
        }
    }

    /// Prints what goes before `text`, or gives false if it must be withheld.
    #[inline]
    fn head(&mut self, line: &Line, text: &[u8], offset: u64) -> Result<bool, Errno> {
        if self.utf8 && self.settings.binary != Binary::Text && !text.is_ascii() && str::from_utf8(text).is_err() {
            self.withheld = true;
            return Ok(false);
        }
        let (settings, width, separator) = (self.settings, self.width, if line.selected { b':' } else { b'-' });
        if let Some(name) = self.name {
            self.name(name, separator)?;
        }
        if settings.selection.numbered {
            self.paint(Part::Number, |output| output.number(line.number, width))?;
            self.separator(separator)?;
        }
        if settings.offsets {
            self.paint(Part::Offset, |output| output.number(offset, width))?;
            self.separator(separator)?;
        }
        let has_head = self.name.is_some() || settings.selection.numbered || settings.offsets;
        if settings.initial_tab && has_head && !text.is_empty() {
            self.output.push(b'\t')?;
        }
        Ok(true)
    }

    fn record(&mut self, line: &Line, text: &[u8], offset: u64) -> Result {
        let settings = self.settings;
        if settings.binary != Binary::Text && str::from_utf8(text).is_err() {
            self.withheld = true;
            return Ok(());
        }
        let mut cells = Cells::from_iter(self.name.map(|name| ("name", Cell::Text(name))));
        cells.push(("line", Cell::Number(line.number)));
        cells.extend(settings.offsets.then_some(("offset", Cell::Number(offset))));
        cells.push(("text", Cell::Text(text)));
        let has_context = settings.selection.before > 0 || settings.selection.after > 0;
        cells.extend(has_context.then_some(("match", Cell::Boolean(line.selected))));
        source::print(self.output, &cells)
    }

    /// Prints the matches of a line, and unless they stand alone the text up to the last. Gives how far that is.
    fn matches(&mut self, line: &Line, line_part: Part) -> Result<usize> {
        let part = if line.selected { Part::SelectedMatch } else { Part::ContextMatch };
        let (mut from, mut printed) = (0, 0);
        while from < line.text.len()
            && let Some(found) = self.regex.find_at(line.text, from, self.fuel)?
        {
            let text = &line.text[found.clone()];
            from = found.end;
            if text.is_empty() {
                from += first_length(&line.text[from..], self.utf8);
                continue;
            } else if self.settings.json {
                self.record(line, text, line.offset + found.start as u64)?;
                continue;
            }
            if !self.settings.only_matching {
                self.settings.colors.iter().try_for_each(|colors| colors.start(line_part, self.output))?;
                self.output.write(&line.text[std::mem::replace(&mut printed, found.end)..found.start])?;
            } else if !self.head(line, text, line.offset + found.start as u64)? {
                break;
            }
            self.paint(part, |output| output.write(text))?;
            if self.settings.only_matching {
                self.output.push(self.settings.selection.terminator)?;
            }
        }
        Ok(printed)
    }

    fn print(&mut self, line: &Line) -> Result {
        let settings = self.settings;
        let has_matches = line.selected != settings.selection.invert;
        if settings.only_matching {
            return if has_matches { self.matches(line, Part::SelectedLine).map(drop) } else { Ok(()) };
        }
        if settings.json {
            return self.record(line, line.text, line.offset);
        }
        if !self.head(line, line.text, line.offset)? {
            return Ok(());
        }
        let mut rest = line.text;
        if let Some(colors) = &settings.colors {
            let as_selected = line.selected != (settings.selection.invert && colors.reversed);
            let line_part = if as_selected { Part::SelectedLine } else { Part::ContextLine };
            if has_matches && colors.has(if line.selected { Part::SelectedMatch } else { Part::ContextMatch }) {
                rest = &rest[self.matches(line, line_part)?..];
            }
            let tail = rest.strip_suffix(b"\r").unwrap_or(rest);
            if !tail.is_empty() {
                self.paint(line_part, |output| output.write(tail))?;
                rest = &rest[tail.len()..];
            }
        }
        Ok(self.output.line(rest, settings.selection.terminator)?)
    }
}

impl Sink for Printer<'_, '_, '_> {
    fn nul(&mut self, _: u64) -> Nul {
        self.has_nul = self.settings.binary != Binary::Text;
        match self.settings.binary {
            Binary::Text => Nul::Keep,
            Binary::Summarize => Nul::Split,
            Binary::Skip => Nul::Quit,
        }
    }

    #[inline]
    fn line(&mut self, line: &Line) -> Result<bool> {
        if self.settings.report != Report::Lines {
            return Ok(self.settings.report == Report::Count);
        }
        if self.has_nul {
            self.withheld |= line.selected;
            *self.has_begun |= line.selected;
            return Ok(!line.selected);
        }
        if let Some(separator) = self.settings.group_separator
            && std::mem::replace(self.has_begun, true)
            && !line.adjacent
        {
            self.paint(Part::Separator, |output| output.write(separator))?;
            self.output.push(b'\n')?;
        }
        self.print(line)?;
        if self.settings.line_buffered {
            self.output.flush()?;
        }
        Ok(true)
    }
}
