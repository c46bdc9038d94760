//! Exact conversion between text and binary floating point, for `double` and x86's 80-bit `long double`.

use super::{Spec, split_sign};
use crate::{leading_digits, skip_space};
use num_bigint::BigUint;
use smallvec::SmallVec;
use std::io::{self, Write};

/// The powers of two of the lowest bit, in the smallest and largest long doubles.
const MIN_EXPONENT: i64 = -16445;
const MAX_EXPONENT: i64 = 16320;
/// More digits than any value halfway between two long doubles has.
const MAX_DIGITS: usize = 12_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Size {
    /// The first times two to the second.
    Finite(u64, i32),
    Infinite,
    NotANumber,
}

/// A number to be formatted. Its arithmetic is that of a long double.
#[derive(Debug, Clone, Copy)]
pub struct Float {
    pub(super) negative: bool,
    pub(super) size: Size,
    /// The hexadecimal digits after the point in `%a`: 13 for a double, 15 for a long double.
    pub(super) nibbles: u32,
}

impl From<f64> for Float {
    fn from(value: f64) -> Float {
        let (exponent, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() & ((1 << 52) - 1));
        let size = match exponent {
            0x7ff if fraction == 0 => Size::Infinite,
            0x7ff => Size::NotANumber,
            0 => Size::Finite(fraction, -1074),
            _ => Size::Finite(fraction | 1 << 52, exponent - 1075),
        };
        Float { negative: value.is_sign_negative(), size, nibbles: 13 }
    }
}

impl Float {
    /// Reads the longest long double at the front of `text`, as `strtold` does. Gives it, the bytes read, and whether
    /// it was out of range.
    pub fn parse(text: &[u8]) -> (Float, usize, bool) {
        let (negative, unsigned) = split_sign(skip_space(text));
        let result = |size, rest: &[u8], range| (Float { negative, size, nibbles: 15 }, text.len() - rest.len(), range);
        for (name, size) in [("infinity", Size::Infinite), ("inf", Size::Infinite), ("nan", Size::NotANumber)] {
            if unsigned.get(..name.len()).is_some_and(|word| word.eq_ignore_ascii_case(name.as_bytes())) {
                return result(size, &unsigned[name.len()..], false);
            }
        }
        let (radix, mut rest) = match unsigned {
            [b'0', b'x' | b'X', b'.', digit, ..] | [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => {
                (16, &unsigned[2..])
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (10, unsigned),
            _ => return (Float { negative: false, size: Size::Finite(0, 0), nibbles: 15 }, 0, false),
        };
        let (mut digits, mut scale, mut fraction) = (SmallVec::<[u8; 32]>::new(), 0i64, false);
        while let Some((&byte, after)) = rest.split_first() {
            match char::from(byte).to_digit(radix) {
                None if byte == b'.' && !fraction => fraction = true,
                None => break,
                Some(digit) if digits.len() == MAX_DIGITS => {
                    digits[MAX_DIGITS - 1] |= u8::from(digit != 0);
                    scale += i64::from(!fraction);
                }
                Some(digit) => {
                    digits.extend((digit != 0 || !digits.is_empty()).then_some(digit as u8));
                    scale -= i64::from(fraction);
                }
            }
            rest = after;
        }
        scale *= if radix == 16 { 4 } else { 1 };
        if rest.first().map(u8::to_ascii_lowercase) == Some(if radix == 16 { b'p' } else { b'e' }) {
            let (negative, after) = split_sign(&rest[1..]);
            if let (exponent, length @ 1..) = leading_digits(after, 10, usize::MAX) {
                scale += exponent.min(1 << 40) as i64 * if negative { -1 } else { 1 };
                rest = &after[length..];
            }
        }
        let (size, out_of_range) = nearest(&digits, radix, scale);
        result(size, rest, out_of_range)
    }
}

/// The long double nearest to `digits` times ten (or for hexadecimal, two) to the `scale`.
fn nearest(digits: &[u8], radix: u32, scale: i64) -> (Size, bool) {
    let magnitude = scale + digits.len() as i64;
    if digits.is_empty() || radix == 10 && magnitude < -5000 {
        return (Size::Finite(0, 0), !digits.is_empty());
    } else if radix == 10 && magnitude > 5000 {
        return (Size::Infinite, true);
    }
    // A quotient of 66 bits or more, whose lowest bit also says whether anything remained.
    let (quotient, exponent) = if radix == 10 && digits.len() <= 18 && (-18..=0).contains(&scale) {
        let numerator = digits.iter().fold(0, |value, &digit| value * 10 + u128::from(digit));
        let (shift, denominator) = (numerator.leading_zeros() - 1, 10u128.pow(-scale as u32));
        let numerator = numerator << shift;
        ((numerator / denominator) | u128::from(numerator % denominator != 0), -i64::from(shift))
    } else {
        let power = |exponent: i64| BigUint::from(5u8).pow(if radix == 10 { exponent.max(0) as u32 } else { 0 });
        let numerator = BigUint::from_radix_be(digits, radix).unwrap_or_default() * power(scale);
        let denominator = power(-scale);
        let shift = 80 + denominator.bits() as i64 - numerator.bits() as i64;
        let (numerator, denominator) = (numerator << shift.max(0), denominator << (-shift).max(0));
        let quotient = &numerator / &denominator;
        let inexact = &quotient * denominator != numerator;
        (u128::try_from(quotient).unwrap_or_default() | u128::from(inexact), scale - shift)
    };
    round(quotient, exponent)
}

/// The long double nearest to `quotient`, of 66 bits or more, times two to the `exponent`, and whether it is out of range.
pub(super) fn round(quotient: u128, exponent: i64) -> (Size, bool) {
    let dropped = (64 - i64::from(quotient.leading_zeros())).max(MIN_EXPONENT - exponent);
    let rounded = shift_rounding(quotient, dropped.min(128) as u32);
    let tiny = rounded >> 63 == 0 && i64::from(quotient.trailing_zeros()) < dropped;
    let carry = (rounded >> 64) as u32;
    match exponent + dropped + i64::from(carry) {
        exponent if exponent > MAX_EXPONENT => (Size::Infinite, true),
        exponent => (Size::Finite((rounded >> carry) as u64, exponent as i32), tiny),
    }
}

/// Divides by a power of two, rounding halves to even.
fn shift_rounding(value: u128, bits: u32) -> u128 {
    if bits == 0 || bits > 127 {
        return value.unbounded_shr(bits);
    }
    let (kept, dropped, half) = (value >> bits, value & ((1 << bits) - 1), 1 << (bits - 1));
    kept + u128::from(dropped > half || dropped == half && kept & 1 == 1)
}

/// Decimal digits, of which the first `point` come before the point. Zero has none.
struct Decimal {
    digits: SmallVec<[u8; 40]>,
    point: i64,
}

impl Decimal {
    fn new(text: &[u8], places: i64) -> Decimal {
        let text = if text == b"0" { b"" } else { text };
        Decimal {
            digits: SmallVec::from_slice(text),
            point: if text.is_empty() { 1 } else { text.len() as i64 - places },
        }
    }

    fn exact(mantissa: u64, exponent: i32) -> Decimal {
        let zeros = mantissa.trailing_zeros() % 64;
        let (mantissa, exponent) = (mantissa >> zeros, if mantissa == 0 { 0 } else { exponent + zeros as i32 });
        let (base, places) = if exponent < 0 { (5u8, -i64::from(exponent)) } else { (2, 0) };
        match u128::from(base).checked_pow(exponent.unsigned_abs()).and_then(|power| power.checked_mul(mantissa.into()))
        {
            Some(value) => Decimal::new(itoa::Buffer::new().format(value).as_bytes(), places),
            None => Decimal::new(
                (BigUint::from(base).pow(exponent.unsigned_abs()) * mantissa).to_string().as_bytes(),
                places,
            ),
        }
    }

    /// Rounded to `places` after the point.
    fn fixed(mantissa: u64, exponent: i32, places: i64) -> Decimal {
        if (-127..=0).contains(&exponent) && (0..=19).contains(&places) {
            let scaled = shift_rounding(u128::from(mantissa) * 10u128.pow(places as u32), -exponent as u32);
            return Decimal::new(itoa::Buffer::new().format(scaled).as_bytes(), places);
        }
        let exact = Decimal::exact(mantissa, exponent);
        let count = exact.point + places;
        exact.rounded(count)
    }

    /// Rounded to `count` significant digits.
    fn significant(mantissa: u64, exponent: i32, count: i64) -> Decimal {
        // The value's power of ten, or one less. The short way is right if it yields as many digits as were wanted.
        let estimate = ((i64::from(mantissa.max(1).ilog2()) + i64::from(exponent)) * 1233).div_euclid(4096);
        for places in [count - 1 - estimate, count - 2 - estimate] {
            if estimate.abs() < 19 && (0..=19).contains(&places) {
                let decimal = Decimal::fixed(mantissa, exponent, places);
                if decimal.digits.len() as i64 == count {
                    return decimal;
                }
            }
        }
        Decimal::exact(mantissa, exponent).rounded(count)
    }

    fn rounded(mut self, count: i64) -> Decimal {
        let Ok(count) = usize::try_from(count) else { return Decimal::new(b"", 0) };
        let Some((&next, rest)) = self.digits.get(count..).and_then(<[u8]>::split_first) else { return self };
        let odd = count > 0 && self.digits[count - 1] & 1 == 1;
        let up = next > b'5' || next == b'5' && (odd || rest.iter().any(|&digit| digit != b'0'));
        self.digits.truncate(count);
        if up {
            self.trim(b'9');
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => (self.digits, self.point) = (SmallVec::from_slice(b"1"), self.point + 1),
            }
        }
        self
    }

    fn trim(&mut self, digit: u8) {
        while self.digits.last() == Some(&digit) {
            self.digits.pop();
        }
    }
}

impl Spec {
    /// `%f`, `%e`, `%g`, `%a` or their capitals, as `conversion` says.
    pub fn float(&self, value: impl Into<Float>, conversion: u8, output: &mut dyn Write) -> io::Result<()> {
        let value = value.into();
        let (sign, upper) = (self.sign(value.negative), conversion.is_ascii_uppercase());
        let Size::Finite(mantissa, exponent) = value.size else {
            let name = [["nan", "NAN"], ["inf", "INF"]][usize::from(value.size == Size::Infinite)][usize::from(upper)];
            return self.number(sign, &[(0, name.as_bytes())], false, output);
        };
        let mut places = self.precision.unwrap_or(6).min(1 << 40) as i64;
        let (mut decimal, scientific) = match conversion.to_ascii_lowercase() {
            b'a' => return self.hexadecimal(sign, mantissa, exponent, value.nibbles, upper, output),
            b'f' => (Decimal::fixed(mantissa, exponent, places), false),
            b'e' => (Decimal::significant(mantissa, exponent, places + 1), true),
            _ => {
                let count = places.max(1);
                let mut decimal = Decimal::significant(mantissa, exponent, count);
                let scientific = !(-3..=count).contains(&decimal.point);
                decimal.trim(b'0');
                let shown = if self.alternate { count } else { decimal.digits.len() as i64 };
                places = (shown - if scientific { 1 } else { decimal.point }).max(0);
                (decimal, scientific)
            }
        };
        let mut buffer = itoa::Buffer::new();
        let (mut marker, mut power): (&[u8], &[u8]) = (b"", b"");
        if scientific {
            marker = [[b"e+", b"e-"], [b"E+", b"E-"]][usize::from(upper)][usize::from(decimal.point < 1)];
            power = buffer.format((decimal.point - 1).unsigned_abs()).as_bytes();
            decimal.point = 1;
        }
        let (whole, fraction) = decimal.digits.split_at(decimal.point.clamp(0, decimal.digits.len() as i64) as usize);
        let leading = (-decimal.point).clamp(0, places) as usize;
        let pieces = [
            (0, whole),
            (decimal.point.max(1) as usize - whole.len(), self.point(places > 0)),
            (leading, fraction),
            (places as usize - leading - fraction.len(), marker),
            (usize::from(power.len() == 1), power),
        ];
        self.number(sign, &pieces, true, output)
    }

    fn point(&self, needed: bool) -> &'static [u8] {
        if needed || self.alternate { b"." } else { b"" }
    }

    fn hexadecimal(
        &self,
        sign: &[u8],
        mantissa: u64,
        exponent: i32,
        nibbles: u32,
        upper: bool,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        let needed = nibbles.saturating_sub(mantissa.trailing_zeros() / 4) as usize;
        let places = self.precision.unwrap_or(needed);
        let kept = places.min(nibbles as usize);
        let mut rounded = shift_rounding(mantissa.into(), 4 * (nibbles - kept as u32));
        let mut power = if mantissa == 0 { 0 } else { exponent + 4 * nibbles as i32 };
        if rounded >> (4 * kept) > 15 {
            (rounded, power) = (rounded >> 4, power + 4);
        }
        let cased = |text: String| if upper { text.to_ascii_uppercase() } else { text }.into_bytes();
        let digits = cased(format!("{rounded:0width$x}", width = kept + 1));
        let power = cased(format!("p{power:+}"));
        let pieces = [(0, &digits[..1]), (0, self.point(places > 0)), (0, &digits[1..]), (places - kept, &power[..])];
        self.number(&[sign, if upper { b"0X" } else { b"0x" }].concat(), &pieces, true, output)
    }
}
