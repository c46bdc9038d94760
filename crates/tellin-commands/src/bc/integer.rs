//! Arithmetic on large integers. A call into the library cannot be stopped, so big jobs are cut into small ones, and
//! each is charged before it starts.

use crate::frame::*;
use num_bigint::BigUint;
use num_integer::Integer;
use tellin_kernel::Process;
use tellin_kernel::memory::Charge;

/// The most products of two words that one call may take.
const STEP: u64 = 1 << 22;

/// The most digits that one call may convert.
const DIGITS_AT_ONCE: usize = 4096;

pub fn words(value: &BigUint) -> u64 {
    value.bits() / 64 + 1
}

/// Charges for a result of so many words, and for the copies that are made on the way to it.
pub fn room(words: u64) -> Result<Charge> {
    Ok(Charge::new(words.saturating_mul(8 * 4).min(isize::MAX as u64 / 2) as usize)?)
}

/// The bits from `at` up, and those below.
fn cut(value: &BigUint, at: u64) -> (BigUint, BigUint) {
    let high = value >> at;
    let low = value - (&high << at);
    (high, low)
}

pub fn multiply(process: &Process, one: &BigUint, other: &BigUint) -> Result<BigUint> {
    let (long, short) = if one.bits() >= other.bits() { (one, other) } else { (other, one) };
    let (_room, work) = (room(words(long) + words(short))?, words(long).saturating_mul(words(short)));
    process.tick((work.min(STEP) / 16) as usize)?;
    if work <= STEP * 8 || words(short) == 1 {
        return Ok(long * short);
    }
    let at = words(long) / 2 * 64;
    let ((long_high, long_low), (short_high, short_low)) = (cut(long, at), cut(short, at));
    if short_high.bits() == 0 {
        return Ok((multiply(process, &long_high, short)? << at) + multiply(process, &long_low, short)?);
    }
    // Karatsuba's three products.
    let (high, low) = (multiply(process, &long_high, &short_high)?, multiply(process, &long_low, &short_low)?);
    let middle = multiply(process, &(long_high + long_low), &(short_high + short_low))? - &high - &low;
    Ok((((high << at) + middle) << at) + low)
}

/// The quotient and remainder. `divisor` is not zero.
pub fn divide(process: &Process, dividend: &BigUint, divisor: &BigUint) -> Result<(BigUint, BigUint)> {
    let (_room, length) = (room(words(dividend))?, words(dividend).saturating_sub(words(divisor)) + 1);
    let work = length.saturating_mul(words(divisor));
    process.tick((work.min(STEP) / 16) as usize)?;
    if work <= STEP || length <= 4 || words(divisor) == 1 {
        Ok(dividend.div_rem(divisor))
    } else if words(divisor) > length + 2 {
        // The leading words alone give the quotient, or one more.
        let dropped = (words(divisor) - length - 2) * 64;
        let guess = divide(process, &(dividend >> dropped), &(divisor >> dropped))?.0;
        let product = multiply(process, &guess, divisor)?;
        Ok(if product > *dividend { (guess - 1u8, dividend + divisor - product) } else { (guess, dividend - product) })
    } else {
        let at = length / 2 * 64;
        let (high, low) = cut(dividend, at);
        let (upper, carried) = divide(process, &high, divisor)?;
        let (lower, remainder) = divide(process, &((carried << at) + low), divisor)?;
        Ok(((upper << at) + lower, remainder))
    }
}

pub fn power(process: &Process, base: &BigUint, exponent: u64) -> Result<BigUint> {
    // A result that cannot fit is refused before any work.
    drop(room(base.bits().saturating_sub(1).saturating_mul(exponent) / 64)?);
    let mut result = BigUint::from(1u8);
    for bit in (0..u64::BITS - exponent.leading_zeros()).rev() {
        result = multiply(process, &result, &result)?;
        if exponent >> bit & 1 == 1 {
            result = multiply(process, &result, base)?;
        }
    }
    Ok(result)
}

pub fn power_of_ten(process: &Process, exponent: u64) -> Result<BigUint> {
    if exponent <= 38 { Ok(10u128.pow(exponent as u32).into()) } else { power(process, &10u8.into(), exponent) }
}

pub fn square_root(process: &Process, value: &BigUint) -> Result<BigUint> {
    if words(value) <= 256 {
        process.tick((words(value) * words(value)) as usize / 4)?;
        return Ok(value.sqrt());
    }
    // Newton's steps fall to the root from above, starting from the root of the upper half.
    let half = value.bits() / 4;
    let mut root = (square_root(process, &(value >> (2 * half)))? + 1u8) << half;
    loop {
        let next = (divide(process, value, &root)?.0 + &root) >> 1u8;
        if next >= root {
            return Ok(root);
        }
        root = next;
    }
}

/// The value of digits, from the most significant, which are all below `base`.
pub fn from_digits(process: &Process, digits: &[u8], base: u32) -> Result<BigUint> {
    if digits.len() <= DIGITS_AT_ONCE {
        process.tick(digits.len() / 4)?;
        return Ok(BigUint::from_radix_be(digits, base).unwrap_or_default());
    }
    let (high, low) = digits.split_at(digits.len() / 2);
    let shift = power(process, &base.into(), low.len() as u64)?;
    Ok(multiply(process, &from_digits(process, high, base)?, &shift)? + from_digits(process, low, base)?)
}

/// Shows `visit` the digits of `value` from the most significant, with zeros before them to make at least `width`.
pub fn digits(
    process: &Process,
    value: &BigUint,
    base: u32,
    width: u64,
    visit: &mut dyn FnMut(u32) -> Result,
) -> Result {
    let (_room, fewest) = (room(words(value))?, value.bits() / u64::from(base.ilog2() + 1));
    if fewest > DIGITS_AT_ONCE as u64 || base > 256 && fewest > 2 {
        let (high, low) = divide(process, value, &power(process, &base.into(), fewest / 2)?)?;
        digits(process, &high, base, width.saturating_sub(fewest / 2), visit)?;
        return digits(process, &low, base, fewest / 2, visit);
    }
    let found: Vec<u32> = if base <= 256 && value.bits() > 0 {
        value.to_radix_le(base).into_iter().map(u32::from).collect()
    } else {
        let quotients = std::iter::successors(Some(value.clone()), |rest| Some(rest / base));
        quotients.take_while(|rest| rest.bits() > 0).map(|rest| (rest % base).try_into().unwrap_or(0)).collect()
    };
    let zeros = (found.len() as u64..width).map(|_| 0);
    zeros.chain(found.iter().rev().copied()).try_for_each(|digit| {
        process.tick(1)?;
        visit(digit)
    })
}
