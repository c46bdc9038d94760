//! The ways of cutting text into fields.

use std::ops::Range;
use std::rc::Rc;

use tellin_text::{Fuel, characters};

use super::machine::Machine;
use super::value::{Pattern, Value};
use crate::frame::{Error, Result};

#[derive(Clone, Default)]
pub enum Splitter {
    #[default]
    Blanks,
    /// At either byte.
    Byte(u8, u8),
    Characters,
    Separator(Rc<Pattern>),
    /// `FPAT`
    Content(Rc<Pattern>),
    /// `FIELDWIDTHS`: the characters to skip, then to take.
    Widths(Rc<[(usize, usize)]>),
}

/// How far a text has been cut.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    /// Past the end once the last field has been given.
    position: usize,
    count: usize,
}

/// What cutting depends on besides the splitter.
#[derive(Clone, Copy)]
pub struct Cutting<'f> {
    pub utf8: bool,
    pub ignore_case: bool,
    pub fuel: Fuel<'f>,
}

#[inline]
fn is_blank(byte: u8) -> bool {
    byte <= b' ' && matches!(byte, b' ' | b'\t' | b'\n')
}

/// The length up to the first blank. Eight bytes at a time, it skips those that are above a space.
#[inline]
fn field_length(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let mut length = 0;
    while let Some(&word) = text[length..].first_chunk() {
        let word = u64::from_le_bytes(word);
        let low = word.wrapping_sub(ONES * 0x21) & !word & (ONES * 0x80);
        length += low.trailing_zeros() as usize / 8;
        if low != 0 {
            break;
        }
    }
    length + text[length..].iter().take_while(|&&byte| !is_blank(byte)).count()
}

impl Splitter {
    #[inline(always)]
    pub fn next(&self, text: &[u8], cursor: &mut Cursor, cutting: Cutting) -> Result<Option<Range<usize>>> {
        let mut start = cursor.position;
        let Some(rest) = text.get(start..).filter(|_| !text.is_empty()) else { return Ok(None) };
        let (end, next) = match self {
            Splitter::Blanks => {
                let Some(skipped) = rest.iter().position(|&byte| !is_blank(byte)) else { return Ok(None) };
                start += skipped;
                let end = start + field_length(&text[start..]);
                (end, end + 1)
            }
            Splitter::Byte(first, second) => {
                let end = start + rest.iter().position(|byte| byte == first || byte == second).unwrap_or(rest.len());
                (end, end + 1)
            }
            _ => return self.next_slowly(text, cursor, cutting),
        };
        cursor.position = next;
        Ok(Some(start..end))
    }

    fn next_slowly(&self, text: &[u8], cursor: &mut Cursor, cutting: Cutting) -> Result<Option<Range<usize>>> {
        let start = cursor.position;
        let after = |at: usize, count: usize| at + characters::offset(&text[at..], count, cutting.utf8);
        let find = |pattern: &Pattern, from| pattern.regex(cutting.ignore_case)?.find_at(text, from, cutting.fuel);
        let field = match self {
            Splitter::Separator(pattern) => {
                let mut found = find(pattern, start)?;
                while let Some(empty) =
                    found.take_if(|found| found.start == found.end).filter(|empty| empty.end < text.len())
                {
                    found = find(pattern, after(empty.end, 1))?;
                }
                let separator = found.unwrap_or(text.len()..text.len() + 1);
                cursor.position = separator.end;
                return Ok(Some(start..separator.start));
            }
            Splitter::Content(pattern) => match find(pattern, start)? {
                // An empty field cannot touch the one before it.
                Some(found) if found.end == start && cursor.count > 0 => {
                    (start < text.len()).then(|| find(pattern, after(start, 1))).transpose()?.flatten()
                }
                found => found,
            },
            Splitter::Widths(widths) => widths
                .get(cursor.count)
                .map(|&(skip, take)| (after(start, skip), take))
                .filter(|_| start < text.len())
                .map(|(start, take)| start..after(start, take)),
            _ => (start < text.len()).then(|| start..after(start, 1)),
        };
        *cursor = Cursor { position: field.as_ref().map_or(usize::MAX, |field| field.end), count: cursor.count + 1 };
        Ok(field)
    }

    pub fn widths(text: &[u8]) -> Result<Splitter> {
        let number = |text: &str| if text == "*" { Some(usize::MAX) } else { text.parse().ok() };
        let field = |(index, word): (usize, &str)| {
            let (skip, take) = word.split_once(':').unwrap_or(("0", word));
            number(skip).zip(number(take)).ok_or_else(|| {
                Error::message(format!("invalid FIELDWIDTHS value, for field {}, near `{word}'", index + 1))
            })
        };
        String::from_utf8_lossy(text)
            .split_ascii_whitespace()
            .enumerate()
            .map(field)
            .collect::<Result<_>>()
            .map(Splitter::Widths)
    }
}

impl Machine<'_, '_> {
    /// What a value of `FS` means. In paragraphs, a newline also separates where one character does.
    pub fn splitter(&mut self, separator: &Value, in_paragraphs: bool) -> Result<Splitter> {
        if let Value::Regex(pattern) = separator
            && !pattern.source.is_empty()
        {
            return Ok(Splitter::Separator(pattern.clone()));
        }
        Ok(match *self.text(separator)? {
            [] => Splitter::Characters,
            [b' '] => Splitter::Blanks,
            [byte] => Splitter::Byte(byte, if in_paragraphs { b'\n' } else { byte }),
            _ => Splitter::Separator(self.pattern(separator)?),
        })
    }
}
