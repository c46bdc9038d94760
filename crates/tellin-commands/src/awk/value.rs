//! Values, and numbers to and from text.

use std::cell::OnceCell;
use std::rc::Rc;

use tellin_kernel::memory::Text;
use tellin_kernel::spend_fuel;
use tellin_text::regex::{self, Regex};

use super::array::{Array, Key};
use crate::frame::{Error, Result};
use crate::search::charged::ChargedRegex;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unset,
    Number(f64),
    String(Text),
    /// Text from outside, which compares as a number if it looks like one.
    Input(Text),
    Regex(Rc<Pattern>),
    Array(Array),
    /// An argument that was unset. If the callee makes it an array, so it is for the caller.
    Reference(Rc<Referent>),
}

pub enum Referent {
    Global(u32),
    /// By its place on the stack.
    Local(usize),
    Element(Array, Key),
}

impl Value {
    #[inline]
    pub fn number(&self) -> f64 {
        match self {
            Value::Number(number) => *number,
            Value::String(text) | Value::Input(text) => text_number(text),
            _ => 0.0,
        }
    }

    /// The number, if the value compares as one.
    #[inline]
    pub fn numeric(&self) -> Option<f64> {
        match self {
            Value::Number(number) => Some(*number),
            Value::Input(text) => {
                let text = trim_end(trim_start(text));
                Some(leading_number(text))
                    .filter(|&(_, length)| length > 0 && length == text.len())
                    .map(|(number, _)| number)
            }
            Value::Unset | Value::Reference(_) => Some(0.0),
            _ => None,
        }
    }

    #[inline]
    pub fn is_true(&self) -> bool {
        match (self.numeric(), self) {
            (Some(number), _) => number != 0.0,
            (_, Value::String(text) | Value::Input(text)) => !text.is_empty(),
            _ => true,
        }
    }

    pub fn count(count: usize) -> Value {
        Value::Number(count as f64)
    }
}

impl From<bool> for Value {
    fn from(holds: bool) -> Value {
        Value::Number(holds.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::String(text.into())
    }
}

/// How many of these bytes, from the first, are white space to C, which counts the vertical tab.
fn count_spaces<'t>(bytes: impl Iterator<Item = &'t u8>) -> usize {
    let count = bytes.take_while(|byte| matches!(byte, b' ' | b'\t'..=b'\r')).count();
    spend_fuel(count / 16);
    count
}

#[inline]
fn trim_start(text: &[u8]) -> &[u8] {
    if let [0..=b' ', ..] = text { &text[count_spaces(text.iter())..] } else { text }
}

#[inline]
fn trim_end(text: &[u8]) -> &[u8] {
    if let [.., 0..=b' '] = text { &text[..text.len() - count_spaces(text.iter().rev())] } else { text }
}

#[inline]
pub fn text_number(text: &[u8]) -> f64 {
    leading_number(trim_start(text)).0
}

/// The decimal number at the start of `text`, and its length. As in gawk, `inf` and `nan` need a sign.
#[inline]
fn leading_number(text: &[u8]) -> (f64, usize) {
    let digits =
        |from: usize| text.get(from..).map_or(0, |rest| rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let sign = usize::from(matches!(text.first(), Some(b'+' | b'-')));
    let whole = digits(sign);
    let mut end = sign + whole;
    if (1..=15).contains(&whole) && !matches!(text.get(end), Some(b'.' | b'e' | b'E')) {
        let size = text[sign..end].iter().fold(0, |size, digit| size * 10 + i64::from(digit - b'0')) as f64;
        return (if text[0] == b'-' { -size } else { size }, end);
    }
    let fraction = if text.get(end) == Some(&b'.') { 1 + digits(end + 1) } else { 0 };
    end += fraction;
    if whole == 0 && fraction <= 1 {
        let word = trim_end(&text[sign..]);
        end = if sign == 1 && (word.eq_ignore_ascii_case(b"inf") || word.eq_ignore_ascii_case(b"nan")) { 4 } else { 0 };
    } else if matches!(text.get(end), Some(b'e' | b'E')) {
        let start = end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-')));
        end = if digits(start) > 0 { start + digits(start) } else { end };
    }
    spend_fuel(end / 16);
    (str::from_utf8(&text[..end]).ok().and_then(|text| text.parse().ok()).unwrap_or(0.0), end)
}

/// The same, with the hexadecimal and octal of program text and `strtonum`.
pub fn number_in_any_base(text: &[u8]) -> (f64, usize) {
    let decimal = leading_number(text);
    let (radix, start) = match text {
        [b'0', b'x' | b'X', first, ..] if first.is_ascii_hexdigit() => (16, 2),
        [b'0', ..] if text[..decimal.1].iter().all(|digit| (b'0'..b'8').contains(digit)) => (8, 0),
        _ => return decimal,
    };
    let digits = text[start..].iter().map_while(|&digit| char::from(digit).to_digit(radix));
    digits.fold((0.0, start), |(number, length), digit| (number * f64::from(radix) + f64::from(digit), length + 1))
}

/// The text of a number that no format applies to: an integer, an infinity or a NaN.
#[inline]
pub fn plain_text(number: f64) -> Option<Text> {
    if number as i64 as f64 == number && number.abs() < 1e18 {
        return Some(Text::number(number as i64));
    }
    let sign = if number.is_sign_negative() { "-" } else { "+" };
    let text = match number {
        _ if number.is_nan() => format!("{sign}nan"),
        _ if number.is_infinite() => format!("{sign}inf"),
        _ if number.fract() == 0.0 => format!("{number:.0}"),
        _ => return None,
    };
    Some(text.into_bytes().into())
}

/// A regex, which is compiled a second time only if `IGNORECASE` asks.
pub struct Pattern {
    pub source: Text,
    utf8: bool,
    exact: ChargedRegex,
    caseless: OnceCell<ChargedRegex>,
}

fn compile(source: &[u8], utf8: bool, ignore_case: bool) -> Result<ChargedRegex> {
    let options = regex::Options { syntax: regex::Syntax::Awk, utf8, ignore_case, ..Default::default() };
    let regex = Regex::new(source, options).map_err(|error| match error {
        regex::Error::Syntax(message) => Error::message([message.as_bytes(), b": /", source, b"/"].concat()),
        other => other.into(),
    });
    ChargedRegex::new(regex?)
}

impl Pattern {
    pub fn new(source: Text, utf8: bool) -> Result<Rc<Pattern>> {
        let exact = compile(&source, utf8, false)?;
        Ok(Rc::new(Pattern { source, utf8, exact, caseless: OnceCell::new() }))
    }

    #[inline]
    pub fn regex(&self, ignore_case: bool) -> Result<&ChargedRegex> {
        match self.caseless.get() {
            _ if !ignore_case => Ok(&self.exact),
            Some(regex) => Ok(regex),
            None => compile(&self.source, self.utf8, true).map(|regex| self.caseless.get_or_init(|| regex)),
        }
    }
}
