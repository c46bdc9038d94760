//! Reading and printing numbers. A number keeps all the digits it was written with, until arithmetic makes it a double.

use super::Value;
use std::cmp::Ordering;
use std::rc::Rc;
use tellin_kernel::memory::{Charge, Text};

/// A double holds any number with this many digits.
const EXACT_DIGITS: usize = 15;
const LARGEST_EXPONENT: i64 = 999_999_999;

pub struct Literal {
    pub value: f64,
    /// In the canonical form of decimal arithmetic: `1.50`, `1E+3`.
    pub text: Text,
    _charge: Charge,
}

fn literal(value: f64, text: Vec<u8>) -> Value {
    Value::Literal(Rc::new(Literal { value, text: text.into(), _charge: Charge::noted(64) }))
}

/// The digits without leading zeros, and the power of ten of the last one.
struct Decimal {
    digits: Vec<u8>,
    exponent: i64,
}

impl Decimal {
    /// `text` is a well-formed number.
    fn new(text: &[u8]) -> Decimal {
        let (mantissa, power) = text.split_at(memchr::memchr2(b'e', b'E', text).unwrap_or(text.len()));
        let digits = power.iter().filter(|byte| byte.is_ascii_digit());
        let size = digits.fold(0, |size, digit| (size * 10 + i64::from(digit - b'0')).min(1 << 40));
        let places = memchr::memchr(b'.', mantissa).map_or(0, |point| mantissa.len() - point - 1);
        Decimal {
            digits: mantissa.iter().copied().filter(u8::is_ascii_digit).skip_while(|&digit| digit == b'0').collect(),
            exponent: if power.contains(&b'-') { -size } else { size } - places as i64,
        }
    }

    fn magnitude(&self) -> (i64, &[u8]) {
        let significant = self.digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1);
        let size = if significant == 0 { i64::MIN } else { self.exponent + self.digits.len() as i64 };
        (size, &self.digits[..significant])
    }
}

/// Reads a number as jq does, which allows `+1`, `01`, `.5`, `1.`, `nan` and `infinity`.
#[inline]
pub fn parse(text: &[u8]) -> Option<Value> {
    if (1..=EXACT_DIGITS).contains(&text.len()) && text.iter().all(u8::is_ascii_digit) {
        return Some(Value::Number(text.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')) as f64));
    }
    parse_general(text)
}

fn parse_general(text: &[u8]) -> Option<Value> {
    let value: f64 = str::from_utf8(text).ok()?.parse().ok()?;
    let is_plain = text.len() <= EXACT_DIGITS && value.abs() >= 1e-4 && memchr::memchr2(b'e', b'E', text).is_none();
    if is_plain && !(text.ends_with(b"0") && text.contains(&b'.')) || !text.iter().any(u8::is_ascii_digit) {
        return Some(Value::Number(value));
    }
    let Decimal { mut digits, exponent } = Decimal::new(text);
    if digits.is_empty() {
        digits.push(b'0');
    }
    let point = exponent + digits.len() as i64;
    if (point - 1).abs() > LARGEST_EXPONENT {
        return Some(Value::Number(value));
    }
    if exponent > 0 || point < -5 {
        if digits.len() > 1 {
            digits.insert(1, b'.');
        }
        digits.extend(format!("E{:+}", point - 1).bytes());
    } else if exponent < 0 {
        place_point(&mut digits, point);
    }
    if value.is_sign_negative() {
        digits.insert(0, b'-');
    }
    Some(literal(value, digits))
}

/// Puts the decimal point after `point` digits, which is within them or before them.
fn place_point(digits: &mut Vec<u8>, point: i64) {
    digits.splice(..0, std::iter::repeat_n(b'0', (1 - point).max(0) as usize));
    digits.insert(point.max(1) as usize, b'.');
}

impl Literal {
    pub(crate) fn with_sign(&self, negative: bool) -> Value {
        let unsigned = self.text.strip_prefix(b"-").unwrap_or(&self.text);
        match negative && !Decimal::new(unsigned).digits.is_empty() {
            true => literal(-self.value.abs(), [b"-", unsigned].concat()),
            false => literal(self.value.abs(), unsigned.to_vec()),
        }
    }

    /// Orders two literals that round to the same double.
    pub(super) fn compare(&self, other: &Literal) -> Ordering {
        tellin_kernel::spend_fuel((self.text.len() + other.text.len()) / 16);
        let order = Decimal::new(&self.text).magnitude().cmp(&Decimal::new(&other.text).magnitude());
        if self.value.is_sign_negative() { order.reverse() } else { order }
    }
}

/// The shortest text that reads back as `number`.
pub fn format(number: f64) -> Text {
    if number.abs() < 1e15 && number == number as i64 as f64 && number.to_bits() != (-0.0f64).to_bits() {
        return Text::number(number as i64);
    }
    if number.is_nan() {
        return "null".into();
    }
    let Decimal { mut digits, exponent } = Decimal::new(format!("{:e}", number.abs().min(f64::MAX)).as_bytes());
    let point = exponent + digits.len() as i64;
    if digits.is_empty() {
        digits.push(b'0');
    } else if point <= -4 || exponent > 15 {
        if digits.len() > 1 {
            digits.insert(1, b'.');
        }
        digits.extend(format!("e{:+03}", point - 1).bytes());
    } else if exponent < 0 {
        place_point(&mut digits, point);
    } else {
        digits.resize(point as usize, b'0');
    }
    if number.is_sign_negative() {
        digits.insert(0, b'-');
    }
    digits.into()
}

/// A number that prints as `text`, which is a well-formed spelling of `value`.
pub fn spelled(value: f64, text: &str) -> Value {
    literal(value, text.into())
}
