//! CSV and TSV, as lists of rows of text.

use bstr::ByteSlice;
use csv_core::{ReadFieldResult, ReaderBuilder};
use tellin_kernel::Process;
use tellin_kernel::memory::{Buffer, Counted};

use super::Call;
use crate::diagnostic::Result;
use crate::value::Value;

/// A spreadsheet saves "CSV" with semicolons or tabs in some regions. Whichever of the three the first line has most
/// of outside quotes is the delimiter, and a comma wins a tie.
fn delimiter_of(text: &[u8]) -> u8 {
    let (mut is_quoted, mut counts) = (false, [(b'\t', 0), (b';', 0), (b',', 0)]);
    for byte in text.trim_ascii_start() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'\n' | b'\r' => break,
            _ => counts.iter_mut().filter(|count| count.0 == *byte).for_each(|count| count.1 += 1usize),
        }
    }
    counts.into_iter().max_by_key(|count| count.1).map_or(b',', |count| count.0)
}

/// Like [`read`], by the delimiter that the text has, or that it names in a first line such as `sep=;`.
pub fn read_csv(text: &[u8], process: &Process) -> Result<Value> {
    match text.strip_prefix(b"sep=") {
        Some([delimiter, b'\r' | b'\n', rest @ ..]) => read(rest, *delimiter, process),
        _ => read(text, delimiter_of(text), process),
    }
}

/// Gives a result. Empty lines are no rows.
pub fn read(mut text: &[u8], delimiter: u8, process: &Process) -> Result<Value> {
    let mut reader = ReaderBuilder::new().delimiter(delimiter).build();
    let (mut rows, mut row, mut field, mut piece) = (Counted::new(), Counted::new(), Buffer::new(), [0; 1024]);
    let mut field_start = text;
    loop {
        let (state, consumed, written) = reader.read_field(text, &mut piece);
        process.tick(2 + consumed / 16)?;
        field.extend(&piece[..written])?;
        let was_at_end = text.is_empty();
        text = &text[consumed..];
        match state {
            ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            ReadFieldResult::End => return Ok(Value::ok(rows.into())),
            ReadFieldResult::Field { record_end } => {
                // The reader takes the end of the text for a closing quote.
                let last = std::mem::replace(&mut field_start, text).trim_start_with(|it| matches!(it, '\r' | '\n'));
                if was_at_end && last.starts_with(b"\"") && last.find_iter("\"").count() % 2 == 1 {
                    return Ok(Value::failed(format!("row {} has a quote that is never closed", rows.len() + 1)));
                }
                row.push(Value::text(&field)?)?;
                field.clear();
                if record_end {
                    rows.push(std::mem::take(&mut row).into())?;
                }
            }
        }
    }
}

pub fn write(rows: &Value, delimiter: u8, call: &Call) -> Result<Buffer> {
    let mut text = Buffer::new();
    for row in call.as_list(rows)?.items.iter() {
        let row = call.as_list(row)?;
        for (index, cell) in row.items.iter().enumerate() {
            let shown = if cell.is_nil() { Buffer::new() } else { cell.shown(call.process())? };
            let is_special = |byte: &u8| matches!(byte, b'"' | b'\n' | b'\r' | b',' | b';' | b'\t');
            let is_blank_row = shown.is_empty() && row.items.len() == 1;
            let quote: &[u8] = if is_blank_row || shown.iter().any(is_special) { b"\"" } else { b"" };
            text.extend(if index > 0 { std::slice::from_ref(&delimiter) } else { b"" })?;
            text.extend(quote)?;
            text.extend(if is_formula(&shown) { b"'" } else { b"" })?;
            for piece in shown.split_inclusive(|byte| *byte == b'"') {
                text.extend(piece)?;
                text.extend(if piece.ends_with(b"\"") { b"\"" } else { b"" })?;
            }
            text.extend(quote)?;
        }
        text.push(b'\n')?;
    }
    Ok(text)
}

/// Whether a spreadsheet would run it.
fn is_formula(cell: &[u8]) -> bool {
    let is_number = || cell.to_str().is_ok_and(|text| text.parse::<f64>().is_ok_and(f64::is_finite));
    matches!(cell.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', _, ..]) && !is_number()
}
