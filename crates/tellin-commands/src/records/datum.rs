//! A field's value, as it is compared and computed with.

use super::stream::write_string;
use crate::frame::*;
use std::borrow::Cow;
use std::cmp::Ordering;
use tellin_jq::records::{Raw, excerpt};
use tellin_jq::value::{self, number};
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Process, Timestamp};
use tellin_text::time::{self, Flavour, Zone};

/// A double holds any number with this many digits.
const EXACT_DIGITS: usize = 15;

#[derive(Clone)]
pub enum Datum<'a> {
    Null,
    Boolean(bool),
    /// With its digits, unless it was computed.
    Number(f64, &'a [u8]),
    Text(Cow<'a, [u8]>),
    Date(Timestamp),
    Container(Raw<'a>),
}

impl<'a> From<Raw<'a>> for Datum<'a> {
    #[inline]
    fn from(raw: Raw<'a>) -> Datum<'a> {
        match raw.0[0] {
            b'n' => Datum::Null,
            b't' | b'f' => Datum::Boolean(raw.0[0] == b't'),
            b'"' => Datum::Text(raw.text()),
            b'[' | b'{' => Datum::Container(raw),
            _ if raw.0.len() <= EXACT_DIGITS && raw.0.iter().all(u8::is_ascii_digit) => {
                Datum::Number(raw.0.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')) as f64, raw.0)
            }
            _ => {
                Datum::Number(str::from_utf8(raw.0).ok().and_then(|text| text.parse().ok()).unwrap_or(f64::NAN), raw.0)
            }
        }
    }
}

/// Whether the whole text is a number, as JSON spells them.
pub fn is_number(text: &[u8]) -> bool {
    matches!(text, [b'-' | b'0'..=b'9', ..]) && tellin_jq::records::skip(text, 0) == Ok(text.len())
}

/// The time of a text that starts like `2024-03-01`. Any other way to write a date is open to doubt.
pub fn read_date(text: &[u8], zone: &Zone) -> Option<Timestamp> {
    let fits = |(byte, shape): (&u8, &u8)| if *shape == b'-' { *byte == b'-' } else { byte.is_ascii_digit() };
    text.get(..10)?.iter().zip(b"0000-00-00").all(fits).then(|| time::parse(text, 0, zone))?
}

/// In UTC and to the second, so that the texts sort as the times do.
pub fn write_date(output: &mut Buffer, time: Timestamp) -> Result {
    Ok(time::format(b"\"%Y-%m-%dT%H:%M:%SZ\"", time, &Zone::UTC, Flavour::Gnu, output)?)
}

impl Datum<'_> {
    pub fn computed(number: f64) -> Result<Datum<'static>> {
        if number.is_finite() {
            Ok(Datum::Number(number, b""))
        } else {
            Err(Error::message("the result is not a finite number"))
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Datum::Null => "null",
            Datum::Boolean(_) => "boolean",
            Datum::Number(..) => "number",
            Datum::Text(_) => "string",
            Datum::Date(_) => "date",
            Datum::Container(raw) => raw.kind(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Datum::Null)
    }

    /// The same value, borrowed from this one.
    #[inline]
    pub fn view(&self) -> Datum<'_> {
        if let Datum::Text(text) = self { Datum::Text(Cow::Borrowed(text)) } else { self.clone() }
    }

    pub fn write(&self, output: &mut Buffer) -> Result {
        match self {
            Datum::Null => output.extend(b"null")?,
            Datum::Boolean(boolean) => write!(output, "{boolean}")?,
            Datum::Number(number, b"") => output.extend(&number::format(*number))?,
            Datum::Number(_, json) | Datum::Container(Raw(json)) => output.extend(json)?,
            Datum::Text(text) => write_string(output, text)?,
            Datum::Date(time) => write_date(output, *time)?,
        }
        Ok(())
    }

    /// Such as `string "a"`, for a message.
    #[cold]
    pub fn describe(&self) -> String {
        let mut json = Buffer::new();
        // A failure has ended the call.
        let _ = self.write(&mut json);
        if self.is_null() { "null".to_owned() } else { format!("{} {}", self.kind(), excerpt(&json)) }
    }

    /// `None` for unlike types, and for those with no order.
    #[inline]
    pub fn order(&self, other: &Datum, process: &Process) -> Option<Ordering> {
        match (self, other) {
            (Datum::Number(left, left_digits), Datum::Number(right, right_digits)) => {
                let is_long = left_digits.len().max(right_digits.len()) > EXACT_DIGITS;
                let exact =
                    || value::compare(&number::parse(left_digits)?, &number::parse(right_digits)?, process).ok();
                (left == right && is_long).then(exact).flatten().or(left.partial_cmp(right))
            }
            (Datum::Text(left), Datum::Text(right)) => Some(left.cmp(right)),
            (Datum::Boolean(left), Datum::Boolean(right)) => Some(left.cmp(right)),
            (Datum::Date(left), Datum::Date(right)) => Some(left.cmp(right)),
            _ => None,
        }
    }

    /// Appends bytes that are the same for equal values, and that end where they end.
    pub fn write_key(&self, process: &Process, key: &mut Buffer) -> Result {
        match self {
            Datum::Number(_, digits) if digits.len() > EXACT_DIGITS && is_whole(digits) => key.extend(digits)?,
            Datum::Number(number, _) => Datum::Number(number + 0.0, b"").write(key)?,
            Datum::Container(raw) => {
                process.check_stack()?;
                process.tick(raw.0.len() / 16)?;
                let mut members = List::collect(raw.members())?;
                members.sort_by(|left, right| left.name().cmp(&right.name()));
                let parts = members.iter().flat_map(|member| [member.key, member.value]).chain(raw.items());
                key.push(raw.0[0])?;
                parts.map(Datum::from).try_for_each(|part| part.write_key(process, key))?;
                key.push(b']')?;
            }
            other => other.write(key)?,
        }
        Ok(key.push(b',')?)
    }
}

pub fn is_whole(digits: &[u8]) -> bool {
    !digits.is_empty() && digits.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-'))
}

/// The one type that a field must have to be put in order, with the line that it was first seen on.
#[derive(Clone, Default)]
pub struct OneKind(Option<(&'static str, usize)>);

impl OneKind {
    pub fn admit(&mut self, path: &[u8], value: Raw, line: usize) -> Result {
        let this = || format!("{} ({})", String::from_utf8_lossy(path), Datum::from(value).describe());
        if value.is_list() || value.is_object() {
            return Err(Error::message(format!("cannot put {} in order", this())));
        }
        match (!value.is_null()).then(|| *self.0.get_or_insert((value.kind(), line))) {
            Some((kind, first)) if kind != value.kind() => {
                Err(Error::message(format!("cannot compare {} with the {kind} on line {first}", this())))
            }
            _ => Ok(()),
        }
    }
}
