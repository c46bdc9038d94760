//! Records as rows under one header: CSV, TSV, Markdown and aligned text.

use super::delimited::is_formula;
use super::from::BYTE_ORDER_MARK;
use super::sort::Texts;
use super::stream::{Expected, read};
use crate::frame::*;
use bstr::ByteSlice;
use std::collections::HashMap;
use tellin_jq::records::Raw;
use tellin_kernel::memory::{Buffer, Charge, Text};
use tellin_text::characters::width;

/// Numbers the different names, from 0, in the order that they come.
#[derive(Default)]
pub struct Names {
    pub list: List<Text>,
    numbers: HashMap<Box<[u8]>, usize, foldhash::fast::RandomState>,
    /// Records mostly have the same fields in the same order.
    likely: usize,
    charge: Charge,
}

impl Names {
    pub fn number(&mut self, name: &[u8]) -> Result<usize> {
        let likely = self.list.get(self.likely).is_some_and(|likely| **likely == *name).then_some(self.likely);
        let number = likely.or_else(|| self.numbers.get(name).copied()).unwrap_or(self.list.len());
        if number == self.list.len() {
            self.charge.grow(name.len() + 80)?;
            self.list.push(Text::new(name))?;
            self.numbers.insert(name.into(), number);
        }
        self.likely = (number + 1) % self.list.len();
        Ok(number)
    }
}

/// The header has the fields of all the records, so all are read first.
struct Table {
    names: Names,
    records: Texts,
}

impl Table {
    fn read(run: &mut Run) -> Result<Table> {
        let (mut names, mut records) = (Names::default(), Texts::default());
        read(run, Expected::default(), |record, _| {
            record.members().try_for_each(|member| names.number(&member.name()).map(drop))?;
            records.push(record.text)
        })?;
        Ok(Table { names, records })
    }

    /// Shows `visit` the header, as strings, and then each row. It is shown nothing if there is no column.
    fn rows(&mut self, run: &mut Run, mut visit: impl FnMut(&mut Run, &[Raw]) -> Result) -> Result {
        if self.names.list.is_empty() {
            return Ok(());
        }
        let mut header = Texts::default();
        self.names.list.iter().try_for_each(|name| header.push(&super::stream::quoted(name)?))?;
        let mut cells = List::collect(header.iter().map(Raw))?;
        visit(run, &cells)?;
        for record in self.records.iter() {
            run.process.tick(cells.len() + record.len() / 16)?;
            cells.fill(Raw::NULL);
            for member in Raw(record).members() {
                cells[self.names.number(&member.name())?] = member.value;
            }
            visit(run, &cells)?;
        }
        Ok(())
    }
}

pub fn write_delimited(run: &mut Run, separator: u8) -> Result {
    Table::read(run)?.rows(run, |run, cells| {
        for (index, cell) in cells.iter().enumerate() {
            let text = cell.cell();
            // Any separator is quoted, so that whoever has to guess which one this is guesses right.
            let is_quoted = text.find_byteset(",;\t\"\r\n").is_some()
                || text.trim().len() < text.len()
                || text.starts_with(BYTE_ORDER_MARK);
            let quote = &b"\""[..usize::from(is_quoted || text.is_empty() && cells.len() == 1)];
            run.output.write(quote)?;
            if cell.is_string() && is_formula(&text) {
                run.output.push(b'\'')?;
            }
            for piece in text.split_inclusive(|byte| *byte == b'"') {
                run.output.write(piece)?;
                run.output.write(&b"\""[..usize::from(piece.ends_with(b"\""))])?;
            }
            run.output.write(quote)?;
            run.output.push(if index + 1 < cells.len() { separator } else { b'\n' })?;
        }
        Ok(())
    })
}

/// A cell on one line, with nothing that a terminal or Markdown would act on.
fn show(cell: Raw, is_markdown: bool, shown: &mut Buffer) -> Result {
    let text = cell.cell();
    shown.clear();
    for (start, end, character) in text.char_indices() {
        let is_in_word = || {
            start > 0 && text[start - 1].is_ascii_alphanumeric() && text.get(end).is_some_and(u8::is_ascii_alphanumeric)
        };
        match character {
            '\n' if is_markdown => shown.extend(b"<br>")?,
            _ if character.is_control() => write!(shown, "{}", character.escape_default())?,
            '_' if is_in_word() => shown.push(b'_')?,
            '\\' | '|' | '`' | '*' | '_' | '[' | ']' | '<' | '&' | '~' | '$' if is_markdown => {
                write!(shown, "\\{character}")?
            }
            _ => shown.extend(&text[start..end])?,
        }
    }
    Ok(())
}

/// Columns of numbers are aligned to the right.
pub fn write_aligned(run: &mut Run, is_markdown: bool) -> Result {
    let (mut table, mut shown) = (Table::read(run)?, Buffer::new());
    // Each column's width, and whether all that it has are numbers.
    let mut columns = List::collect(table.names.list.iter().map(|_| (3 * usize::from(is_markdown), None)))?;
    let mut is_header = true;
    table.rows(run, |_, cells| {
        for (cell, (widest, is_numeric)) in cells.iter().zip(columns.iter_mut()) {
            show(*cell, is_markdown, &mut shown)?;
            *widest = width(&shown, true).max(*widest);
            if !is_header && !cell.is_null() {
                *is_numeric = Some(is_numeric.unwrap_or(true) && cell.kind() == "number");
            }
        }
        is_header = false;
        Ok(())
    })?;
    let [start, gap, end] = if is_markdown { ["| ", " | ", " |"] } else { ["", "  ", ""] }.map(str::as_bytes);
    let (mut line, mut is_header) = (Buffer::new(), true);
    table.rows(run, |run, cells| {
        for is_rule in [false].into_iter().chain(std::mem::take(&mut is_header).then_some(true)) {
            line.clear();
            for (index, (cell, &(widest, is_numeric))) in cells.iter().zip(columns.iter()).enumerate() {
                let is_right = is_numeric == Some(true);
                if is_rule {
                    shown.clear();
                    shown.resize(widest, b'-')?;
                    shown.last_mut().filter(|_| is_right && is_markdown).into_iter().for_each(|last| *last = b':');
                } else {
                    show(*cell, is_markdown, &mut shown)?;
                }
                let padding = widest - width(&shown, true);
                line.extend(if index == 0 { start } else { gap })?;
                line.resize(line.len() + if is_right { padding } else { 0 }, b' ')?;
                line.extend(&shown)?;
                line.resize(line.len() + if is_right { 0 } else { padding }, b' ')?;
            }
            line.extend(end)?;
            run.output.line(line.trim_ascii_end(), b'\n')?;
        }
        Ok(())
    })
}
