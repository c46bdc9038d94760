//! CSV and TSV, as people and spreadsheets save them. The start of a file decides how all of it is read.

mod layout;
mod rows;
mod types;

use super::stream::{Object, at_line, quoted};
use crate::frame::*;
use bstr::ByteSlice;
use layout::{Layout, find_layout, find_separator};
use rows::{Dialect, Rows};
use tellin_jq::records::excerpt;
use tellin_kernel::Process;
use tellin_kernel::memory::Buffer;
use tellin_text::options::Entry;
use types::{Evidence, Type};

pub const OPTIONS: &[Entry] = &[
    option("-s, --separator=CHARACTER", "cells are separated by this, or by tab"),
    option("--skip=LINES", "pass over exactly this many lines before the header"),
    option("--no-header", "there is no header: call the fields column1, column2 and so on"),
    option("--decimal=MARK", "numbers have . or , before their fractions, and may have their thousands set apart"),
    option("--text[=FIELDS]", "keep these fields, with commas between them, or all, as text"),
    option("--ragged", "a row may have fewer cells than the header"),
    option("--no-quotes", "a quote is a character like any other"),
];

const SAMPLE_SIZE: usize = 1 << 20;

#[derive(Default)]
pub struct Settings<'a> {
    pub separator: Option<u8>,
    skip: Option<usize>,
    lacks_header: bool,
    decimal: Option<u8>,
    is_all_text: bool,
    texts: Vec<&'a [u8]>,
    is_ragged: bool,
    lacks_quotes: bool,
}

impl<'a> Settings<'a> {
    pub fn read_option(&mut self, option: Found<'a>) -> Result {
        let invalid = || Error::usage(format!("invalid argument '{}' for {}", option.value.as_bstr(), option.key));
        match (option.key, option.value) {
            ("--separator", b"tab" | b"\\t") => self.separator = Some(b'\t'),
            ("--separator", &[byte]) if byte.is_ascii() && !b"\"\r\n".contains(&byte) => self.separator = Some(byte),
            ("--decimal", &[mark @ (b'.' | b',')]) => self.decimal = Some(mark),
            ("--separator" | "--decimal", _) => return Err(invalid()),
            ("--skip", count) => self.skip = Some(saturating_count(count).ok_or_else(invalid)?),
            ("--no-header", _) => self.lacks_header = true,
            ("--text", names) if option.has_value => self.texts.push(names),
            ("--text", _) => self.is_all_text = true,
            ("--ragged", _) => self.is_ragged = true,
            ("--no-quotes", _) => self.lacks_quotes = true,
            _ => return Err(option.into()),
        }
        Ok(())
    }

    /// Which columns `--text` names. A list may be one name that has commas.
    fn text_columns(&self, layout: &Layout) -> Result<List<bool>> {
        let mut marked = List::collect(layout.names.iter().map(|_| self.is_all_text))?;
        let find = |wanted: &[u8]| layout.names.iter().position(|name| name.as_deref() == Some(wanted));
        for &list in self.texts.iter().filter(|_| !layout.names.is_empty()) {
            for name in list.splitn_str(if find(list).is_some() { 1 } else { usize::MAX }, ",") {
                let column = find(name).ok_or_else(|| {
                    let names = Vec::from_iter(layout.names.iter().flatten().take(100).map(|name| excerpt(name)));
                    Error::message(format!("--text: no field {}; there are: {}", name.as_bstr(), names.join(", ")))
                })?;
                marked[column] = true;
            }
        }
        Ok(marked)
    }
}

/// Whether a spreadsheet would run this text, or it looks like such a text that has been guarded. Either is written
/// with an apostrophe before it, so that [`unguarded`] gives back exactly what there was.
pub fn is_formula(text: &[u8]) -> bool {
    let rest = text.trim_start_with(|character| character == '\'');
    matches!(rest, [b'\t' | b'\r', ..]) || matches!(rest.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..])
}

fn unguarded(cell: &[u8]) -> &[u8] {
    cell.strip_prefix(b"'").filter(|rest| is_formula(rest)).unwrap_or(cell)
}

/// The whole lines at the start of a file.
struct Sample<'a> {
    text: &'a [u8],
    process: &'a Process,
}

impl Sample<'_> {
    /// A row that cannot be read ends this. It may only be cut short, and is reported when its turn comes.
    fn for_each_row(&self, dialect: Dialect, mut visit: impl FnMut(usize, &Rows) -> Result) -> Result {
        let (mut rows, mut text) = (Rows::new(dialect), self.text);
        for index in 0.. {
            match rows.advance(&mut text, self.process) {
                Ok(true) => visit(index, &rows)?,
                Ok(false) | Err(Error::Message(_)) => break,
                Err(other) => return Err(other),
            }
        }
        Ok(())
    }

    fn types(&self, dialect: Dialect, layout: &Layout, settings: &Settings) -> Result<List<Type>> {
        let are_text = settings.text_columns(layout)?;
        let mut evidence = List::collect(layout.names.iter().map(|_| Evidence::default()))?;
        self.for_each_row(dialect, |index, row| {
            let columns = evidence.iter_mut().zip(row.cells()).zip(are_text.iter());
            let columns = columns.filter(|(_, is_text)| index >= layout.rows_above && !**is_text);
            columns.for_each(|((evidence, cell), _)| evidence.add(cell, row.line));
            Ok(())
        })?;
        let mut marks = evidence.iter().filter_map(Evidence::mark);
        let agreed = marks.next().filter(|first| marks.all(|mark| mark == *first));
        let mut types = List::new();
        for (evidence, name) in evidence.iter().zip(layout.names.iter()) {
            types.push(evidence.judge(
                name.as_deref().unwrap_or_default(),
                dialect.separator,
                settings.decimal,
                agreed,
            )?)?;
        }
        Ok(types)
    }
}

/// Reads on until there is a sample with a few rows in it, and gives its length.
fn fill(input: &mut Input) -> Result<usize> {
    let mut wanted = SAMPLE_SIZE;
    loop {
        while input.buffered().len() < wanted {
            if input.read_more()? == 0 {
                return Ok(input.buffered().len());
            }
        }
        let mut ends = memchr::memchr2_iter(b'\n', b'\r', &input.buffered()[..wanted]);
        match ends.nth(8).and(ends.next_back()) {
            Some(last) => return Ok(last + 1),
            None => wanted *= 2,
        }
    }
}

pub fn read(run: &mut Run, input: &mut Input, settings: &Settings) -> Result {
    let length = fill(input)?;
    let newline = if input.buffered()[..length].contains(&b'\n') { b'\n' } else { b'\r' };
    let (mut separator, mut skipped) = (settings.separator, settings.skip.unwrap_or(0));
    // Excel names the separator in a line of its own.
    if let [b's', b'e', b'p', b'=', named, b'\r' | b'\n', ..] = *input.buffered() {
        (separator, skipped) = (separator.or(Some(named)), skipped.max(1));
    }
    for _ in 0..skipped {
        run.process.tick(1)?;
        if input.line(newline)?.is_none() {
            return Ok(());
        }
    }
    let length = if skipped > 0 { fill(input)? } else { length };
    let sample = Sample { text: &input.buffered()[..length], process: run.process };
    let has_quotes = !settings.lacks_quotes;
    let separator = separator.map_or_else(|| find_separator(sample.text, has_quotes), Ok)?;
    let dialect = Dialect { separator, has_quotes, newline, first_line: skipped + 1 };
    let layout = find_layout(&sample, dialect, settings)?;
    let types = sample.types(dialect, &layout, settings)?;
    print(run, input, (dialect, &layout, &types), settings.is_ragged)
}

fn print(
    run: &mut Run,
    input: &mut Input,
    (dialect, layout, types): (Dialect, &Layout, &[Type]),
    is_ragged: bool,
) -> Result {
    let mut keys = List::new();
    layout.names.iter().try_for_each(|name| Ok::<_, Error>(keys.push(name.as_deref().map(quoted).transpose()?)?))?;
    let width = keys.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    let (mut rows, mut line, mut index) = (Rows::new(dialect), Buffer::new(), 0);
    while rows.advance(&mut input.reader, run.process)? {
        index += 1;
        if index <= layout.rows_above {
            continue;
        }
        let count = rows.cells().len();
        let is_stray = |(column, cell): (usize, &[u8])| {
            keys.get(column).is_none_or(Option::is_none) && !cell.trim_ascii().is_empty()
        };
        let remedy = match () {
            _ if rows.cells().enumerate().any(is_stray) => {
                Some("quote a cell that holds the separator, or give --separator or --skip")
            }
            _ => (count < width && !is_ragged).then_some("give --ragged if the missing ones are empty"),
        };
        if let Some(remedy) = remedy {
            return Err(at_line(
                rows.line,
                Error::message(format!("the row has {count} cells, and the header {width}; {remedy}")),
            ));
        }
        line.clear();
        let mut object = Object::open(&mut line)?;
        let cells = rows.cells().chain(std::iter::repeat(&b""[..]));
        for (column, (cell, key)) in cells.zip(keys.iter()).enumerate() {
            let (Some(key), Some(name)) = (key, &layout.names[column]) else { continue };
            let cell = cell.strip_prefix(b" ").filter(|_| layout.is_spaced && column > 0).unwrap_or(cell);
            types[column].write(cell, name, object.key(key)?).map_err(|error| at_line(rows.line, error))?;
        }
        object.end_line()?;
        run.output.write(&line)?;
        if input.buffered().len() < 2 {
            run.output.flush()?;
        }
    }
    Ok(())
}
