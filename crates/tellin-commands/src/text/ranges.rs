//! Lists of positions like `1,3-5,7-`, for `cut` and `numfmt`.

use crate::frame::*;
use smallvec::SmallVec;
use std::ops::Range;

/// Counted from 0, in order and without overlap. Neighbours stay apart, because `cut` puts a delimiter between them.
pub type Ranges = SmallVec<[Range<usize>; 4]>;

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Bytes,
    Fields,
    /// Fields, where a lone `-` means all of them.
    FieldsOrAll,
}

pub fn parse(run: &Run, list: &[u8], unit: Unit) -> Result<Ranges> {
    let say = |bytes: &'static str, fields: &'static str| if unit == Unit::Bytes { bytes } else { fields };
    let from_one = || Error::usage(format!("{} are numbered from 1", say("byte/character positions", "fields")));
    let mut ranges = Ranges::new();
    let (mut rest, mut first, mut number) = (list, None::<Option<usize>>, None::<usize>);
    loop {
        match rest.first() {
            Some(b'-') if first.is_some() => {
                return Err(Error::usage(say("invalid byte or character range", "invalid field range")));
            }
            Some(b'-') if number == Some(0) => return Err(from_one()),
            Some(b'-') => first = Some(number.take()),
            Some(b'0'..=b'9') => {
                let (value, length) = tellin_text::leading_digits(rest, 10, usize::MAX);
                number = usize::try_from(value).ok().filter(|&value| value != usize::MAX);
                if number.is_none() {
                    let (what, digits) = (say("byte/character offset", "field number"), run.quote(&rest[..length]));
                    return Err(Error::usage(format!("{what} {digits} is too large")));
                }
                rest = &rest[length - 1..];
            }
            None | Some(b',' | b' ' | b'\t') => {
                ranges.push(match (first.take(), number.take()) {
                    (None, None | Some(0)) => return Err(from_one()),
                    (None, Some(only)) => only - 1..only,
                    (Some(None), None) if unit != Unit::FieldsOrAll => {
                        return Err(Error::usage("invalid range with no endpoint: -"));
                    }
                    (Some(first), last) => first.unwrap_or(1) - 1..last.unwrap_or(usize::MAX),
                });
                if ranges.last().is_some_and(Range::is_empty) {
                    return Err(Error::usage("invalid decreasing range"));
                } else if rest.is_empty() {
                    break;
                }
            }
            Some(_) => {
                let what = say("invalid byte/character position", "invalid field value");
                return Err(Error::usage(format!("{what} {}", run.quote(rest))));
            }
        }
        rest = &rest[1..];
    }
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    Ok(ranges)
}

pub fn complement(ranges: &[Range<usize>]) -> Ranges {
    let starts = [0].into_iter().chain(ranges.iter().map(|range| range.end));
    let ends = ranges.iter().map(|range| range.start).chain([usize::MAX]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
}
