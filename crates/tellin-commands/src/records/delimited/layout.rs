//! Finding the separator and the header.

use super::super::datum::is_number;
use super::super::stream::at_line;
use super::rows::{Dialect, Rows};
use super::{Sample, Settings, unguarded};
use crate::frame::*;
use std::collections::{BTreeMap, BTreeSet};
use tellin_jq::records::excerpt;
use tellin_kernel::memory::{Charge, Text};

const SEPARATORS: [(u8, &str); 3] = [(b',', "','"), (b';', "';'"), (b'\t', "tab")];
/// How many rows decide the separator and the header.
const ROWS_WEIGHED: usize = 200;

/// The separator that the most rows have equally often, outside quotes.
pub fn find_separator(text: &[u8], has_quotes: bool) -> Result<u8> {
    let mut tallies: [BTreeMap<usize, usize>; 3] = Default::default();
    let (mut counts, mut rows, mut is_quoted, mut before) = ([0; 3], 0, false, b'\n');
    for &byte in text.iter().chain(b"\n") {
        match byte {
            b'"' if has_quotes && (is_quoted || b",;\t\r\n\"".contains(&before)) => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'\r' | b'\n' if rows == ROWS_WEIGHED => break,
            b'\r' | b'\n' => {
                rows += usize::from(counts != [0; 3]);
                let found = tallies.iter_mut().zip(std::mem::take(&mut counts)).filter(|found| found.1 > 0);
                found.for_each(|(tally, count)| *tally.entry(count).or_default() += 1);
            }
            _ => SEPARATORS.iter().zip(&mut counts).for_each(|(known, count)| *count += usize::from(known.0 == byte)),
        }
        before = byte;
    }
    let scores = tallies.map(|tally| tally.into_values().max().unwrap_or(0));
    let best = scores.into_iter().max().unwrap_or(0);
    let mut winners = SEPARATORS.iter().zip(scores).filter(|(_, score)| *score == best && best > 0).map(|pair| pair.0);
    match (winners.next(), winners.next()) {
        (Some((_, one)), Some((_, other))) => Err(Error::message(format!(
            "the separator could be {one} or {other}; give --separator {one} or --separator {other}"
        ))),
        (winner, _) => Ok(winner.map_or(b',', |winner| winner.0)),
    }
}

pub struct Layout {
    /// `None` for a column with neither a name nor a value.
    pub names: List<Option<Text>>,
    /// How many rows with anything in them come before the data.
    pub rows_above: usize,
    /// The header has a space after each separator, so such a space is no part of a cell.
    pub is_spaced: bool,
}

fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

pub fn find_layout(sample: &Sample, dialect: Dialect, settings: &Settings) -> Result<Layout> {
    // Of each row: how many cells have a value, and the first that has. Of each column: the last row with a value.
    let (mut shapes, mut last_filled) = (Vec::new(), List::<Option<usize>>::new());
    sample.for_each_row(dialect, |index, row| {
        last_filled.extend(std::iter::repeat_n(None, row.cells().len().saturating_sub(last_filled.len())))?;
        let filled = row.cells().enumerate().filter(|cell| !is_blank(cell.1)).map(|cell| cell.0);
        filled.clone().for_each(|column| last_filled[column] = Some(index));
        shapes.extend((index < ROWS_WEIGHED).then(|| (filled.clone().count(), filled.min())));
        Ok(())
    })?;
    let is_title = |shape: &(usize, Option<usize>)| *shape == (1, last_filled.iter().position(Option::is_some));
    let titles = shapes.iter().position(|shape| !is_title(shape)).filter(|_| settings.skip.is_none()).unwrap_or(0);
    let has_values = |column: usize, from: usize| last_filled[column].is_some_and(|row| row >= from);
    let numbered = |column: usize| Text::from(format!("column{}", column + 1).into_bytes());
    if settings.lacks_header {
        let names = List::collect((0..last_filled.len()).map(|column| Some(numbered(column))))?;
        return Ok(Layout { names, rows_above: 0, is_spaced: false });
    }
    let mut layout = Layout { names: List::new(), rows_above: titles + 1, is_spaced: false };
    sample.for_each_row(dialect, |index, row| {
        if index != titles {
            return Ok(());
        }
        let named = row.cells().enumerate().filter(|cell| !is_blank(cell.1)).last().map_or(0, |cell| cell.0 + 1);
        if settings.skip.is_none() {
            let is_narrow = (named..last_filled.len()).any(|column| has_values(column, titles + 1));
            check_header(row, is_narrow, titles > 0 && shapes.len() == titles + 1)?;
        }
        layout.is_spaced = named > 1 && row.cells().take(named).skip(1).all(|cell| cell.starts_with(b" "));
        let (mut taken, mut charge) = (BTreeSet::new(), Charge::default());
        for (column, cell) in row.cells().enumerate() {
            let given = if is_blank(cell) { numbered(column) } else { Text::new(unguarded(cell.trim_ascii())) };
            charge.grow(given.len() + 64)?;
            // A name that is taken gets the number of its column.
            let mut name = given.to_vec();
            while !taken.insert(name.clone()) {
                name.extend(format!("_{}", column + 1).bytes());
            }
            layout.names.push((!is_blank(cell) || has_values(column, titles + 1)).then(|| name.into()))?;
        }
        Ok(())
    })?;
    Ok(layout)
}

fn is_year(number: &[u8]) -> bool {
    matches!(number, [b'1', b'9', _, _] | [b'2', b'0', _, _])
}

/// Refuses a row that only may be the header.
fn check_header(row: &Rows, is_narrow: bool, is_last_below_title: bool) -> Result {
    let (line, above) = (row.line, row.line - 1);
    let cells = || row.cells().map(<[u8]>::trim_ascii);
    let problem = if is_narrow {
        format!(
            "a later row has more cells than this; give --skip {line} if this is a title, \
             or --skip {above} if it is the header"
        )
    } else if cells().all(|cell| cell.is_empty() || is_number(cell))
        || cells().any(|cell| is_number(cell) && !is_year(cell))
    {
        format!(
            "the header would have numbers as names; give --no-header if there is none, or --skip {above} if this is it"
        )
    } else if is_last_below_title {
        format!(
            "this could be a header under a title, or one cell; give --skip {above} for the first, or --separator tab"
        )
    } else {
        return Ok(());
    };
    let shown = excerpt(&Vec::from_iter(cells().take(20)).join(&b", "[..]));
    Err(at_line(line, Error::message(format!("{problem}: {shown}"))))
}
