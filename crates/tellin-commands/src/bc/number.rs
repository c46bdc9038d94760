//! Decimal numbers with a fixed count of digits after the point. Digits that do not fit are dropped, not rounded.

use super::integer;
use crate::frame::*;
use num_bigint::{BigInt, BigUint, Sign};
use std::borrow::Cow;
use std::cmp::Ordering;
use tellin_kernel::Process;
use tellin_kernel::memory::Charge;

#[derive(Clone)]
pub struct Number {
    /// The value times ten to the power of `scale`.
    units: BigInt,
    pub scale: u64,
    _charge: Charge,
}

impl Default for Number {
    fn default() -> Self {
        0.into()
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Number::new(value.into(), 0)
    }
}

impl Number {
    fn new(units: BigInt, scale: u64) -> Self {
        Number { _charge: Charge::noted(integer::words(units.magnitude()) as usize * 8), units, scale }
    }

    fn signed(sign: Sign, size: BigUint, scale: u64) -> Self {
        Number::new(BigInt::from_biguint(sign, size), scale)
    }

    /// Reads digits and capitals with at most one point. A digit too large for `base` is its largest, unless it
    /// is alone before the point.
    pub fn parse(process: &Process, text: &[u8], base: u32) -> Result<Number> {
        let _charge = Charge::new(text.len())?;
        let (whole, fraction) = text.split_at(memchr::memchr(b'.', text).unwrap_or(text.len()));
        let fraction = fraction.get(1..).unwrap_or_default();
        let value = |text: &[u8], base: u32| {
            let digit = |&byte: &u8| char::from(byte).to_digit(36).unwrap_or(0).min(base - 1) as u8;
            integer::from_digits(process, &text.iter().map(digit).collect::<Vec<u8>>(), base)
                .map(|size| Number::signed(Sign::Plus, size, 0))
        };
        let whole = value(whole, if whole.len() == 1 && (base != 10 || fraction.is_empty()) { 36 } else { base })?;
        if fraction.is_empty() {
            return Ok(whole);
        }
        let scale = fraction.len() as u64;
        let divisor = Number::signed(Sign::Plus, integer::power(process, &base.into(), scale)?, 0);
        whole.add(process, &value(fraction, base)?.divide(process, &divisor, scale)?)
    }

    pub fn is_zero(&self) -> bool {
        self.units.sign() == Sign::NoSign
    }

    pub fn is_negative(&self) -> bool {
        self.units.sign() == Sign::Minus
    }

    /// The fuel that copying or adding it costs.
    pub fn cost(&self) -> usize {
        integer::words(self.units.magnitude()) as usize / 8
    }

    pub fn negate(self) -> Number {
        Number { units: -self.units, ..self }
    }

    /// Its units at another scale.
    fn at(&self, process: &Process, scale: u64) -> Result<Cow<'_, BigInt>> {
        let (size, places) = (self.units.magnitude(), scale.abs_diff(self.scale));
        let size = match scale.cmp(&self.scale) {
            _ if places == 0 || self.is_zero() => return Ok(Cow::Borrowed(&self.units)),
            Ordering::Less if places > size.bits() => BigUint::ZERO,
            Ordering::Less => integer::divide(process, size, &integer::power_of_ten(process, places)?)?.0,
            _ => integer::multiply(process, size, &integer::power_of_ten(process, places)?)?,
        };
        Ok(Cow::Owned(BigInt::from_biguint(self.units.sign(), size)))
    }

    fn truncate(self, process: &Process, scale: u64) -> Result<Number> {
        if scale >= self.scale { Ok(self) } else { Ok(Number::new(self.at(process, scale)?.into_owned(), scale)) }
    }

    /// Its whole part, if that fits.
    pub fn whole(&self, process: &Process) -> Result<Option<i64>> {
        Ok(i64::try_from(&*self.at(process, 0)?).ok())
    }

    pub fn compare(&self, process: &Process, other: &Number) -> Result<Ordering> {
        let scale = self.scale.max(other.scale);
        Ok(self.at(process, scale)?.cmp(&other.at(process, scale)?))
    }

    pub fn add(&self, process: &Process, other: &Number) -> Result<Number> {
        let scale = self.scale.max(other.scale);
        Ok(Number::new(&*self.at(process, scale)? + &*other.at(process, scale)?, scale))
    }

    pub fn multiply(&self, process: &Process, other: &Number, scale: u64) -> Result<Number> {
        let size = integer::multiply(process, self.units.magnitude(), other.units.magnitude())?;
        let product = Number::signed(self.units.sign() * other.units.sign(), size, self.scale + other.scale);
        product.truncate(process, scale.max(self.scale).max(other.scale))
    }

    /// `other` is not zero.
    pub fn divide(&self, process: &Process, other: &Number, scale: u64) -> Result<Number> {
        let size =
            integer::divide(process, self.at(process, scale + other.scale)?.magnitude(), other.units.magnitude())?.0;
        Ok(Number::signed(self.units.sign() * other.units.sign(), size, scale))
    }

    /// `other` is not zero.
    pub fn remainder(&self, process: &Process, other: &Number, scale: u64) -> Result<Number> {
        let taken = self.divide(process, other, scale)?.multiply(process, other, scale + other.scale)?;
        self.add(process, &taken.negate())
    }

    /// `None` if that would divide by zero.
    pub fn raise(&self, process: &Process, exponent: i64, scale: u64) -> Result<Option<Number>> {
        let count = exponent.unsigned_abs();
        let sign = if self.is_negative() && count % 2 == 1 { Sign::Minus } else { Sign::Plus };
        let size = integer::power(process, self.units.magnitude(), count)?;
        let exact = Number::signed(sign, size, self.scale.saturating_mul(count).min(1 << 60));
        match exponent {
            0.. => exact.truncate(process, scale.max(self.scale)).map(Some),
            _ => (!exact.is_zero()).then(|| Number::from(1).divide(process, &exact, scale)).transpose(),
        }
    }

    /// It is not negative.
    pub fn square_root(&self, process: &Process, scale: u64) -> Result<Number> {
        if self.is_zero() || self.compare(process, &1.into())?.is_eq() {
            return Ok(i64::from(!self.is_zero()).into());
        }
        let scale = scale.max(self.scale);
        Ok(Number::signed(Sign::Plus, integer::square_root(process, self.at(process, 2 * scale)?.magnitude())?, scale))
    }

    /// The count of its decimal digits, from the first that is not a zero before the point.
    pub fn length(&self, process: &Process) -> Result<i64> {
        let mut count = 0;
        integer::digits(process, self.units.magnitude(), 10, 1, &mut |_| {
            count += 1;
            Ok(())
        })?;
        Ok(count.max(self.scale as i64))
    }

    /// Above base 16, each digit is a decimal number after a space.
    pub fn print(&self, process: &Process, base: u32, write: &mut dyn FnMut(&[u8]) -> Result) -> Result {
        write(match self.units.sign() {
            Sign::NoSign => return write(b"0"),
            Sign::Minus => b"-",
            Sign::Plus => b"",
        })?;
        let unit = integer::power_of_ten(process, self.scale)?;
        let (whole, mut fraction) = integer::divide(process, self.units.magnitude(), &unit)?;
        let mut places = self.scale;
        if base != 10 && self.scale > 0 {
            // The fewest places that tell apart as many fractions. The estimate is never too high.
            places = (self.scale as f64 / f64::from(base).log10() * (1.0 - 1e-12)) as u64;
            let mut reach = integer::power(process, &base.into(), places)?;
            while reach < unit {
                (reach, places) = (reach * base, places + 1);
            }
            fraction = integer::divide(process, &integer::multiply(process, &fraction, &reach)?, &unit)?.0;
        }
        let width = (base - 1).ilog10() as usize + 1;
        for (part, places) in [(whole, 0), (fraction, places)] {
            let mut lead: &[u8] = if places > 0 { b"." } else { b" " };
            integer::digits(process, &part, base, places, &mut |digit| {
                let lead = std::mem::replace(&mut lead, b" ");
                write(if base > 16 || lead == b"." { lead } else { b"" })?;
                if base > 16 {
                    write(format!("{digit:0width$}").as_bytes())
                } else {
                    write(&b"0123456789ABCDEF"[digit as usize..][..1])
                }
            })?;
        }
        Ok(())
    }
}
