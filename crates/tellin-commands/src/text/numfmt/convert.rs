//! Reading and writing one number with its unit.

use crate::frame::*;
use tellin_kernel::memory::Buffer;
use tellin_text::printf::{Float, Spec};

const UNITS: &[u8] = b"KMGTPEZY";
/// The decimal digits that a long double surely holds.
const EXACT_DIGITS: usize = 18;
const MOST_DIGITS: usize = 27;

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Scale {
    #[default]
    None,
    Auto,
    Si,
    Iec,
    IecI,
}

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Rounding {
    Up,
    Down,
    #[default]
    FromZero,
    TowardsZero,
    Nearest,
}

#[derive(Default)]
pub struct Conversion<'a> {
    pub from: Scale,
    pub to: Scale,
    pub from_unit: u64,
    pub to_unit: u64,
    pub rounding: Rounding,
    pub precision: Option<usize>,
    pub zero_width: usize,
    pub suffix: &'a [u8],
}

fn power(base: i128, exponent: usize) -> Float {
    (0..exponent.min(5000)).fold(Float::integer(1), |product, _| product * Float::integer(base))
}

/// Divides until the value is below `base`, and gives the count of divisions.
fn reduce(mut value: Float, base: i128) -> (Float, usize) {
    let mut count = 0;
    while value.is_finite() && value.abs() >= Float::integer(base) {
        (value, count) = (value / Float::integer(base), count + 1);
    }
    (value, count)
}

/// Reads digits with an optional minus. Gives their value, whether it is negative, and how many there were.
fn take_integer(rest: &mut &[u8]) -> Option<(Float, bool, usize)> {
    let digits = rest.strip_prefix(b"-").unwrap_or(rest);
    let length = digits.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (negative, zeros) = (digits.len() < rest.len(), digits.iter().take_while(|&&digit| digit == b'0').count());
    let add = |value: Float, digit: &u8| value * Float::integer(10) + Float::integer((digit - b'0').into());
    *rest = &digits[length..];
    (length - zeros <= MOST_DIGITS)
        .then(|| (digits[zeros..length].iter().fold(Float::integer(0), add), negative, length))
}

impl Conversion<'_> {
    /// The value and its count of decimal places.
    fn read(&self, run: &Run, text: &[u8]) -> Result<(Float, usize), String> {
        let problem = |problem: &str| format!("{problem}: {}", run.quote(text));
        let too_large = || problem("value too large to be converted");
        let mut rest = text;
        let (mut value, negative, length) = take_integer(&mut rest).ok_or_else(too_large)?;
        let mut places = 0;
        if let [b'.', after @ ..] = rest {
            rest = after;
            let (fraction, is_signed, length) = take_integer(&mut rest).ok_or_else(too_large)?;
            if is_signed || length == 0 && !rest.starts_with(b".") {
                return Err(problem("invalid number"));
            }
            (value, places) = (value + fraction / power(10, length), length);
        } else if length == 0 {
            return Err(problem("invalid number"));
        }
        value = if negative { -value } else { value };
        if rest.is_empty() {
            return Ok((value, places));
        }
        rest = &rest[rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()..];
        let unit = UNITS
            .iter()
            .position(|unit| Some(unit) == rest.first())
            .ok_or_else(|| problem("invalid suffix in input"))?;
        let has_i = rest.get(1) == Some(&b'i') && matches!(self.from, Scale::Auto | Scale::IecI);
        match (self.from, &rest[1 + usize::from(has_i)..]) {
            (Scale::None, _) => Err(problem("rejecting suffix in input") + " (consider using --from)"),
            (Scale::IecI, _) if !has_i => Err(problem("missing 'i' suffix in input") + " (e.g Ki/Mi/Gi)"),
            (_, []) => Ok((value * power(if has_i || self.from == Scale::Iec { 1024 } else { 1000 }, unit + 1), 0)),
            (_, extra) => Err(format!("invalid suffix in input {}: {}", run.quote(text), run.quote(extra))),
        }
    }

    fn round(&self, value: Float, places: usize) -> Float {
        let (scale, half) = (power(10, places), Float::integer(1) / Float::integer(2));
        let scaled = value * scale;
        let nudged = if self.rounding == Rounding::Nearest { scaled.abs() + half } else { scaled.abs() };
        let Some(whole) = nudged.truncate() else { return value };
        let grows = match self.rounding {
            Rounding::Up => !value.is_negative(),
            Rounding::Down => value.is_negative(),
            rounding => rounding == Rounding::FromZero,
        };
        let whole = whole + i128::from(grows && Float::integer(whole) < nudged);
        Float::integer(if value.is_negative() { -whole } else { whole }) / scale
    }

    /// Appends the converted number, or gives the reason why there is none.
    pub fn convert(&self, run: &Run, text: &[u8], output: &mut Buffer) -> Result<Option<String>> {
        let text = text.strip_suffix(self.suffix).filter(|rest| !rest.is_empty()).unwrap_or(text);
        let (value, places) =
            match self.read(run, &text[text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()..]) {
                Ok(read) => read,
                Err(problem) => return Ok(Some(problem)),
            };
        let mut value = value * Float::integer(self.from_unit.into()) / Float::integer(self.to_unit.into());
        let (mut places, magnitude, mut unit) = (self.precision.unwrap_or(places), reduce(value, 10).1, 0);
        if magnitude >= MOST_DIGITS || self.to == Scale::None && places.saturating_add(magnitude) > EXACT_DIGITS {
            let mut shown = Vec::new();
            Spec::default().float(value, b'g', &mut shown)?;
            let shown = shown.escape_ascii();
            return Ok(Some(match (self.to, places) {
                (Scale::None, 0) => format!("value too large to be printed: '{shown}' (consider using --to)"),
                (Scale::None, _) => {
                    format!("value/precision too large to be printed: '{shown}/{places}' (consider using --to)")
                }
                _ => format!("value too large to be printed: '{shown}' (cannot handle values > 999Y)"),
            }));
        } else if self.to == Scale::None {
            value = self.round(value, places);
        } else {
            let (base, ten) = (if self.to == Scale::Si { 1000 } else { 1024 }, Float::integer(10));
            (value, unit) = reduce(value, base);
            let carried;
            let kept = self.precision.map_or(usize::from(value.abs() < ten), |precision| precision.min(unit * 3));
            (value, carried) = reduce(self.round(value, kept), base);
            unit += carried;
            places = self.precision.unwrap_or(usize::from(value.abs() < ten && unit > 0));
        }
        Spec { zero: true, width: self.zero_width, precision: Some(places), ..Spec::default() }
            .float(value, b'f', output)?;
        if let Some(&letter) = UNITS.get(unit.wrapping_sub(1)) {
            output.extend(&[letter, b'i'][..1 + usize::from(self.to == Scale::IecI)])?;
        }
        output.extend(self.suffix)?;
        Ok(None)
    }
}
