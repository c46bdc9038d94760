//! What rg says of one input.

use super::json::Totals;
use super::matches::Matches;
use super::print::Pen;
use super::settings::{Binary, Report, Settings};
use crate::frame::*;
use crate::search::searcher::{Line, Nul, Sink};
use tellin_text::Fuel;
use tellin_text::regex::Regex;

pub struct Reporter<'a, 'o> {
    pub settings: &'a Settings<'a>,
    pub regex: &'a Regex,
    pub pen: Pen<'a, 'o>,
    pub fuel: Fuel<'a>,
    pub matches: &'a mut Matches,
    pub name: &'a [u8],
    pub shows_name: bool,
    /// Whether a NUL ends the search, as it does in a file that was found in a tree.
    pub leaves_binary: bool,
    /// Whether an earlier input printed lines.
    pub follows_lines: bool,
    pub first_nul: Option<u64>,
    pub totals: Totals,
}

impl Reporter<'_, '_> {
    fn counts_matches(&self) -> bool {
        self.settings.stats || matches!(self.settings.report, Report::Json | Report::CountMatches)
    }

    /// Prints what goes before this input's first line, or between two groups of its lines.
    fn separate(&mut self, adjacent: bool) -> Result {
        let (layout, terminator, is_first) = (&self.settings.layout, self.pen.terminator, self.pen.written == 0);
        let separator = if is_first && layout.heading { Some(&[][..]) } else { layout.group_separator.as_deref() };
        if let Some(separator) = separator.filter(|_| if is_first { self.follows_lines } else { !adjacent }) {
            self.pen.write(separator)?;
            self.pen.write(&[terminator])?;
        }
        if is_first && layout.heading && self.shows_name {
            self.pen.name(self.name, &[terminator])?;
        }
        Ok(())
    }

    fn print(&mut self, line: &Line) -> Result {
        let (layout, terminator) = (&self.settings.layout, self.pen.terminator);
        if self.settings.report == Report::Json {
            if self.pen.written == 0 {
                self.pen.json_begin(self.name)?;
            }
            return self.pen.json_line(self.name, line, self.settings.selection.numbered, &self.matches.spans);
        }
        self.separate(line.adjacent)?;
        let text = match layout.replacement {
            Some(_) if !self.matches.spans.is_empty() && self.settings.selection.multiline => {
                self.matches.replaced.strip_suffix(&[terminator]).unwrap_or(&self.matches.replaced)
            }
            Some(_) if !self.matches.spans.is_empty() => &self.matches.replaced,
            _ => line.text,
        };
        self.pen.lines((self.shows_name && !layout.heading).then_some(self.name), line, text, &self.matches.spans)
    }

    /// Prints what follows the lines, and tells whether the input counts as found.
    pub fn finish(&mut self) -> Result<bool> {
        let (settings, terminator) = (self.settings, [self.pen.terminator]);
        let has_match = self.totals.matched_lines > 0;
        (self.totals.searches, self.totals.searches_with_match) = (1, has_match.into());
        self.totals.bytes_printed = self.pen.written;
        match (settings.report, self.first_nul) {
            (report, _) if settings.quiet => return Ok(has_match != (report == Report::Unmatching)),
            (Report::Json, nul) if self.pen.written > 0 => self.pen.json_end(self.name, nul, &self.totals)?,
            (Report::Lines, Some(offset)) if has_match => {
                if self.pen.written == 0 && self.follows_lines && settings.layout.heading {
                    self.pen.write(&terminator)?;
                }
                if self.shows_name {
                    self.pen.write(&[self.name, b": "].concat())?;
                }
                let note = match self.leaves_binary {
                    true => "WARNING: stopped searching binary file after match",
                    false => "binary file matches",
                };
                self.pen.write(format!("{note} (found \"\\0\" byte around offset {offset})\n").as_bytes())?;
            }
            (Report::Lines | Report::Json, _) => {}
            (_, Some(_)) if self.leaves_binary => return Ok(false),
            (report @ (Report::Count | Report::CountMatches), _) if has_match || settings.includes_zero => {
                if self.shows_name {
                    self.pen.name(self.name, b":")?;
                }
                let count = if report == Report::Count { self.totals.matched_lines } else { self.totals.matches };
                self.pen.write(itoa::Buffer::new().format(count).as_bytes())?;
                self.pen.write(&terminator)?;
            }
            (Report::Matching, _) if has_match => self.pen.name(self.name, &terminator)?,
            (Report::Unmatching, _) if !has_match => self.pen.name(self.name, &terminator)?,
            _ => {}
        }
        Ok(has_match != (settings.report == Report::Unmatching))
    }
}

impl Sink for Reporter<'_, '_> {
    fn nul(&mut self, offset: u64) -> Nul {
        self.first_nul = (self.settings.binary != Binary::Text).then_some(offset);
        match self.first_nul {
            Some(_) if self.leaves_binary => Nul::Quit,
            _ => Nul::Keep,
        }
    }

    fn line(&mut self, line: &Line) -> Result<bool> {
        let (settings, layout, selection) = (self.settings, &self.settings.layout, &self.settings.selection);
        // A line that matches within the context of the last that `-m` allows is shown as selected.
        let is_past_limit = !line.selected && self.totals.matched_lines >= selection.limit;
        let selected = line.selected || is_past_limit && self.regex.is_match(line.text, self.fuel)? != selection.invert;
        let line = &Line { selected, ..*line };
        let prints = !settings.quiet && matches!(settings.report, Report::Lines | Report::Json);
        let replacement = layout.replacement.filter(|_| settings.report == Report::Lines);
        let marks =
            layout.colored || layout.columns || layout.only_matching || layout.per_match || replacement.is_some();
        self.matches.spans.clear();
        if selected != selection.invert && (self.counts_matches() || prints && marks) {
            let text = if selection.multiline { line.whole } else { line.text };
            self.matches.find(self.regex, text, line.text.len(), replacement, self.fuel)?;
        }
        if selected {
            let inner_ends =
                if selection.multiline { memchr::memchr_iter(selection.terminator, line.text).count() } else { 0 };
            self.totals.matched_lines += 1 + inner_ends as u64;
            self.totals.matches += self.matches.spans.len() as u64;
        }
        if !prints {
            return Ok(!selected || self.counts_matches() || !settings.quiet && settings.report == Report::Count);
        }
        if self.first_nul.is_some() && settings.report == Report::Lines {
            return Ok(!selected);
        }
        self.print(line)?;
        if layout.line_buffered {
            self.pen.output.flush()?;
        }
        Ok(true)
    }
}
