//! The arithmetic of x86's `long double`, so that `seq`, `numfmt` and `sort -g` round as the real programs do.

use super::float::{Float, Size, round};
use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

const ZERO: Size = Size::Finite(0, 0);

impl Float {
    fn long(negative: bool, size: Size) -> Float {
        Float { negative, size, nibbles: 15 }
    }

    /// The nearest to `value` times two to the `exponent`. The lowest bit of an inexact `value` must be set.
    fn rounded(negative: bool, value: u128, exponent: i32) -> Float {
        let shift = value.leading_zeros() % 128;
        let size = if value == 0 { ZERO } else { round(value << shift, i64::from(exponent) - i64::from(shift)).0 };
        Float::long(negative, size)
    }

    /// The size, with the top bit of its mantissa set unless it is zero.
    fn normal(self) -> Size {
        match self.size {
            Size::Finite(0, _) => ZERO,
            Size::Finite(mantissa, exponent) => {
                Size::Finite(mantissa << mantissa.leading_zeros(), exponent - mantissa.leading_zeros() as i32)
            }
            size => size,
        }
    }

    pub fn integer(value: i128) -> Float {
        Float::rounded(value < 0, value.unsigned_abs(), 0)
    }

    pub fn is_negative(self) -> bool {
        self.negative
    }

    pub fn is_finite(self) -> bool {
        matches!(self.size, Size::Finite(..))
    }

    pub fn abs(self) -> Float {
        Float { negative: false, ..self }
    }

    /// Without its fraction, if that is below 2^127.
    pub fn truncate(self) -> Option<i128> {
        let size = match self.normal() {
            Size::Finite(mantissa, exponent @ ..=0) => i128::from(mantissa.unbounded_shr(exponent.unsigned_abs())),
            Size::Finite(mantissa, exponent @ ..64) => i128::from(mantissa) << exponent,
            _ => return None,
        };
        Some(if self.negative { -size } else { size })
    }

    /// An integer below 2^81 in size that orders as the number does. `None` if it is not a number.
    pub fn rank(self) -> Option<i128> {
        let size = match self.normal() {
            Size::Finite(0, _) => 0,
            Size::Finite(mantissa, exponent) => i128::from(exponent + (1 << 15)) << 64 | i128::from(mantissa),
            Size::Infinite => 1 << 80,
            Size::NotANumber => return None,
        };
        Some(if self.negative { -size } else { size })
    }
}

impl PartialEq for Float {
    fn eq(&self, other: &Float) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Float {
    fn partial_cmp(&self, other: &Float) -> Option<Ordering> {
        Some(self.rank()?.cmp(&other.rank()?))
    }
}

impl Neg for Float {
    type Output = Float;

    fn neg(self) -> Float {
        Float { negative: !self.negative, ..self }
    }
}

impl Add for Float {
    type Output = Float;

    fn add(self, other: Float) -> Float {
        let (large, small) = if self.abs() >= other.abs() { (self, other) } else { (other, self) };
        let opposed = large.negative != small.negative;
        match (large.normal(), small.normal()) {
            (Size::Finite(0, _), Size::Finite(0, _)) => Float::long(large.negative && !opposed, ZERO),
            (Size::Finite(..), Size::Finite(0, _)) | (Size::Infinite, Size::Finite(..)) => large,
            (Size::Finite(high, exponent), Size::Finite(low, low_exponent)) => {
                let (high, low, gap) = (u128::from(high) << 63, u128::from(low) << 63, exponent.abs_diff(low_exponent));
                let low = low.unbounded_shr(gap) | u128::from(low.trailing_zeros() < gap);
                let sum = if opposed { high - low } else { high + low };
                Float::rounded(large.negative && sum != 0, sum, exponent - 63)
            }
            (Size::Infinite, Size::Infinite) if !opposed => large,
            _ => Float::long(true, Size::NotANumber),
        }
    }
}

impl Sub for Float {
    type Output = Float;

    fn sub(self, other: Float) -> Float {
        self + -other
    }
}

impl Mul for Float {
    type Output = Float;

    fn mul(self, other: Float) -> Float {
        let negative = self.negative != other.negative;
        match (self.normal(), other.normal()) {
            (Size::Finite(left, exponent), Size::Finite(right, other_exponent)) => {
                Float::rounded(negative, u128::from(left) * u128::from(right), exponent + other_exponent)
            }
            (Size::NotANumber | ZERO, _) | (_, Size::NotANumber | ZERO) => Float::long(true, Size::NotANumber),
            _ => Float::long(negative, Size::Infinite),
        }
    }
}

impl Div for Float {
    type Output = Float;

    fn div(self, other: Float) -> Float {
        let negative = self.negative != other.negative;
        match (self.normal(), other.normal()) {
            (Size::Finite(left, exponent), Size::Finite(right @ 1.., other_exponent)) => {
                let (left, right) = (u128::from(left) << 64, u128::from(right));
                let rest = (left % right) << 8;
                let quotient = ((left / right) << 8) | (rest / right) | u128::from(rest % right != 0);
                Float::rounded(negative, quotient, exponent - other_exponent - 72)
            }
            (Size::Finite(..), Size::Infinite) => Float::long(negative, ZERO),
            (Size::Infinite | Size::Finite(1.., _), Size::Finite(..)) => Float::long(negative, Size::Infinite),
            _ => Float::long(true, Size::NotANumber),
        }
    }
}
