//! Arithmetic, and random numbers.

use tellin_kernel::Process;

use super::Call;
use crate::diagnostic::{Result, fault};
use crate::value::Value;

/// Up to here, every whole number is a double.
const EXACT: f64 = (1u64 << 53) as f64;

/// SplitMix64, seeded by the sandbox. It is ours and not a library's, since a journal holds only the seed, and must
/// replay alike in every release.
pub struct Generator(u64);

impl Generator {
    pub fn new(process: &Process) -> Result<Generator> {
        let mut seed = [0; 8];
        process.random_bytes(&mut seed)?;
        Ok(Generator(u64::from_le_bytes(seed)))
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn split(&mut self) -> Generator {
        Generator(self.next())
    }
}

pub fn random(call: &mut Call) -> Result<Value> {
    let bits = call.machine.generator.as_mut().map(Generator::next).ok_or_else(|| call.refuse("there is no seed"))?;
    if call.values.is_empty() {
        return Ok(Value::Number((bits >> 11) as f64 / EXACT));
    }
    let (low, high) = (call.number(0)?.trunc(), call.number(1)?.trunc());
    if !(-EXACT <= low && low <= high && high <= EXACT) {
        return Err(call.refuse(format_args!("cannot draw a whole number from {low} to {high}")));
    }
    let count = (high as i64 - low as i64 + 1) as u128;
    Ok(Value::Number((low as i64 + ((u128::from(bits) * count) >> 64) as i64) as f64))
}

/// The error is the text itself.
pub fn parse(call: &mut Call) -> Result<Value> {
    let text = call.text(0)?;
    let number = str::from_utf8(&text).ok().and_then(|text| text.parse().ok());
    Ok(number.map_or_else(|| Value::err(Value::Text(text)), |number| Value::ok(Value::Number(number))))
}

pub fn remainder(call: &mut Call) -> Result<Value> {
    match (call.number(0)?, call.number(1)?) {
        (_, 0.0) => Err(fault("R003", "mod: division by zero").into()),
        (dividend, divisor) => Ok(Value::Number(dividend % divisor)),
    }
}

/// With the count.
pub fn total(call: &Call) -> Result<(f64, usize)> {
    let list = call.list(0)?;
    Ok((
        list.items.iter().try_fold(0.0, |sum, item| call.as_number(item).map(|number| sum + number))?,
        list.items.len(),
    ))
}

pub fn mean(call: &mut Call) -> Result<Value> {
    match total(call)? {
        (_, 0) => Err(call.refuse("the list is empty")),
        (sum, count) => Ok(Value::Number(sum / count as f64)),
    }
}
