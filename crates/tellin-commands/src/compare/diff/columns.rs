//! The side-by-side format.

use super::settings::Settings;
use crate::frame::*;
use std::io;
use std::ops::Range;
use tellin_text::characters::{RAW, code_width, codes};
use tellin_text::diff::Lines;

/// The least space between the two columns.
const GUTTER: usize = 3;

struct Layout {
    tab_size: usize,
    expands_tabs: bool,
    utf8: bool,
    /// The width of each column, and where the second one starts.
    width: usize,
    second: usize,
}

impl Settings<'_> {
    pub(super) fn print_columns(
        &self,
        run: &mut Run,
        texts: &[Lines; 2],
        group: [Range<usize>; 2],
        is_change: bool,
    ) -> Result {
        let step = if self.pen.expand_tabs.is_some() { 1 } else { self.tab_size };
        let second = (self.width + step + GUTTER) / 2 / step * step;
        let width = second.saturating_sub(GUTTER).min(self.width.saturating_sub(second));
        let (second, expands_tabs) = (if width > 0 { second } else { self.width }, self.pen.expand_tabs.is_some());
        let layout = Layout { tab_size: self.tab_size, expands_tabs, utf8: run.utf8, width, second };
        let [mut old, mut new] = group;
        if !is_change && self.hides_common {
            return Ok(());
        } else if !is_change && self.left_column {
            new = 0..0;
        }
        loop {
            let lines = [old.next().map(|index| texts[0].get(index)), new.next().map(|index| texts[1].get(index))];
            let (marks, side) = match lines {
                [None, None] => return Ok(()),
                [Some(old), Some(new)] if old.ends_with(b"\n") == new.ends_with(b"\n") => (b" |", None),
                [Some(old), Some(_)] => (if old.ends_with(b"\n") { b" /" } else { b" \\" }, None),
                [Some(_), None] => (b"(<", Some(0)),
                [None, Some(_)] => (b")>", Some(1)),
            };
            let row =
                |output: &mut Output| layout.row(output, lines, marks[usize::from(is_change)]).map_err(io::Error::from);
            self.pen.painted(&mut run.output, |palette| Some(palette.sides[side.filter(|_| is_change)?]), row)?;
        }
    }
}

impl Layout {
    fn row(&self, output: &mut Output, lines: [Option<&[u8]>; 2], mark: u8) -> Result<(), Errno> {
        let mut column = lines[0].map_or(Ok(0), |line| self.half(output, line, 0))?;
        if mark != b' ' {
            column = self.pad(output, column, (self.width + self.second - 1) / 2)? + 1;
            output.push(mark)?;
        }
        if let Some(line) = lines[1].filter(|&line| line != b"\n") {
            self.pad(output, column, self.second)?;
            self.half(output, line, self.second)?;
        }
        if lines.iter().flatten().any(|line| line.ends_with(b"\n")) { output.push(b'\n') } else { Ok(()) }
    }

    fn pad(&self, output: &mut Output, mut from: usize, to: usize) -> Result<usize, Errno> {
        if !self.expands_tabs && to / self.tab_size > from / self.tab_size {
            output.repeat(b'\t', to / self.tab_size - from / self.tab_size)?;
            from = to - to % self.tab_size;
        }
        output.repeat(b' ', to.saturating_sub(from)).map(|()| to)
    }

    /// Prints as much of a line as fits, and gives the columns that it filled.
    fn half(&self, output: &mut Output, line: &[u8], indent: usize) -> Result<usize, Errno> {
        // Where the line would have got to if it were not cut, and where it has.
        let (mut column, mut filled) = (0usize, 0);
        for (code, bytes) in codes(chomp(line, b'\n'), self.utf8) {
            match bytes {
                b"\t" => {
                    let stop = column.saturating_add(self.tab_size - column % self.tab_size);
                    if column == filled && self.expands_tabs {
                        filled = self.pad(output, filled, stop.min(self.width))?;
                    } else if column == filled && stop < self.width {
                        filled = output.push(b'\t').map(|()| stop)?;
                    }
                    column = stop;
                }
                b"\r" => {
                    output.push(b'\r')?;
                    (column, filled) = self.pad(output, 0, indent).map(|_| (0, 0))?;
                }
                b"\x08" if column == 0 => {}
                b"\x08" => {
                    column -= 1;
                    if column < self.width {
                        if filled <= column { output.repeat(b' ', column - filled) } else { output.push(8) }?;
                        filled = column;
                    }
                }
                _ if code >= RAW || matches!(code, 0 | 11 | 12) => {
                    output.write(if column < self.width { bytes } else { b"" })?
                }
                _ => {
                    column = column.saturating_add(code_width(code).unwrap_or(0));
                    if column <= self.width {
                        filled = output.write(bytes).map(|()| column)?;
                    }
                }
            }
        }
        Ok(filled)
    }
}
