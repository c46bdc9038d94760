//! The type of each column, and the JSON of its cells. A column is numbers only if every value in it is one.

use super::super::datum::is_number;
use super::super::stream::{at_line, write_string};
use super::unguarded;
use crate::frame::*;
use bstr::ByteSlice;
use smallvec::SmallVec;
use tellin_jq::records::excerpt;
use tellin_kernel::memory::Buffer;

type Digits = SmallVec<[u8; 32]>;

/// The JSON of a number that has this decimal mark, and perhaps its thousands set apart.
fn number(cell: &[u8], mark: u8) -> Option<Digits> {
    if !cell.contains(&b',') && (mark == b'.' || !cell.contains(&b'.')) && is_number(cell) {
        return Some(cell.into());
    }
    if let Some(unsigned) = cell.strip_prefix("\u{2212}".as_bytes()).filter(|rest| matches!(rest, [b'0'..=b'9', ..])) {
        return number(&[b"-", unsigned].concat(), mark);
    }
    let (whole, fraction) = cell.find_byte(mark).map_or((cell, None), |at| (&cell[..at], Some(&cell[at + 1..])));
    let gaps = [if mark == b'.' { "," } else { "." }, " ", "\u{a0}", "\u{202f}", "'", "\u{2019}"];
    let gap = gaps.into_iter().find(|gap| whole.contains_str(gap)).unwrap_or(" ");
    let mut groups = whole.split_str(gap);
    let mut digits = Digits::from(groups.next()?);
    let leads = matches!(digits.strip_prefix(b"-").unwrap_or(&digits), [b'1'..=b'9', rest @ ..] if rest.len() < 3);
    for group in groups {
        digits.extend_from_slice(
            Some(group).filter(|group| leads && group.len() == 3 && group.iter().all(u8::is_ascii_digit))?,
        );
    }
    digits.extend(fraction.into_iter().flat_map(|fraction| b".".iter().chain(fraction)).copied());
    is_number(&digits).then_some(digits)
}

fn boolean(cell: &[u8]) -> Option<&'static str> {
    ["true", "false"].into_iter().find(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Text,
    Boolean,
    /// With its decimal mark, if that is known.
    Number(Option<u8>),
}

/// What the values of a column rule out.
#[derive(Clone, Default)]
pub struct Evidence {
    has_values: bool,
    not_boolean: bool,
    not_with_point: bool,
    not_with_comma: bool,
    has_comma: bool,
    has_point: bool,
    /// As a telephone number has.
    has_spaces: bool,
    /// Whether a value has other than the three points of an IP address.
    not_address: bool,
    /// The first value with a mark in it, and its line.
    example: Option<(String, usize)>,
}

impl Evidence {
    pub fn add(&mut self, cell: &[u8], line: usize) {
        let cell = cell.trim_ascii();
        if cell.is_empty() {
            return;
        }
        self.has_values = true;
        self.not_boolean |= boolean(cell).is_none();
        self.not_with_point = self.not_with_point || number(cell, b'.').is_none();
        self.not_with_comma = self.not_with_comma || number(cell, b',').is_none();
        self.has_comma |= cell.contains(&b',');
        self.has_point |= cell.contains(&b'.');
        self.has_spaces |= cell.contains(&b' ');
        self.not_address |= memchr::memchr_iter(b'.', cell).count() != 3;
        if self.example.is_none() && cell.find_byteset(",.").is_some() {
            self.example = Some((excerpt(cell), line));
        }
    }

    /// The decimal mark that the column can only have.
    pub fn mark(&self) -> Option<u8> {
        match (self.not_with_point, self.not_with_comma) {
            (false, true) => Some(b'.'),
            (true, false) if self.has_comma => Some(b','),
            _ => None,
        }
    }

    /// `given` is the decimal mark from the options, and `elsewhere` the one that the other columns agree on.
    pub fn judge(&self, name: &[u8], separator: u8, given: Option<u8>, elsewhere: Option<u8>) -> Result<Type> {
        let allows = |mark: u8| if mark == b'.' { !self.not_with_point } else { !self.not_with_comma };
        let has_mark = self.has_comma || self.has_point && !self.not_with_point;
        let only_looks_so =
            !has_mark && (self.has_spaces || self.has_point && (separator == b',' || !self.not_address));
        Ok(match (given, self.mark(), &self.example) {
            _ if !self.has_values => Type::Text,
            _ if !self.not_boolean => Type::Boolean,
            (Some(mark), ..) if allows(mark) => Type::Number(given),
            (Some(_), ..) => Type::Text,
            _ if !allows(b'.') && !allows(b',') || only_looks_so => Type::Text,
            (_, _, None) => Type::Number(None),
            _ if !allows(b'.') && !self.has_comma => Type::Number(Some(b',')),
            // Between commas, `1,5` may as well be a list.
            (_, Some(mark), _) if mark == b'.' || separator != b',' || self.has_point => Type::Number(Some(mark)),
            (_, None, _) if !self.has_comma && separator != b';' && elsewhere != Some(b',') => Type::Number(Some(b'.')),
            (_, None, _) if elsewhere.is_some() => Type::Number(elsewhere),
            (_, _, Some((example, line))) => return Err(at_line(*line, ambiguous(example, name))),
        })
    }
}

fn ambiguous(cell: &str, name: &[u8]) -> Error {
    let name = excerpt(name);
    Error::message(format!(
        "{cell} in {name} can be read in more than one way; give --decimal . or --decimal , or --text='{name}'"
    ))
}

impl Type {
    /// A value that comes after the sample, and does not fit, stays text.
    pub fn write(self, cell: &[u8], name: &[u8], output: &mut Buffer) -> Result {
        let value = cell.trim_ascii();
        let json = match self {
            Type::Text => None,
            _ if value.is_empty() => Some(b"null"[..].into()),
            Type::Boolean => boolean(value).map(|word| word.as_bytes().into()),
            Type::Number(Some(mark)) => number(value, mark),
            Type::Number(None) => {
                match (number(value, b'.'), value.find_byteset(",.").and_then(|_| number(value, b','))) {
                    (Some(_), Some(_)) => return Err(ambiguous(&excerpt(value), name)),
                    (point, comma) => point.or(comma),
                }
            }
        };
        match json {
            Some(json) => Ok(output.extend(&json)?),
            None => write_string(output, unguarded(cell)),
        }
    }
}
