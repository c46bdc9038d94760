//! The binary operators.

use super::{Array, Object, Value, compare, equal, sort_by};
use crate::{Error, Result};
use bstr::ByteSlice;
use std::cmp::Ordering;
use std::rc::Rc;
use tellin_kernel::Process;
use tellin_kernel::memory::{Buffer, Counted};

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// The right side of `//=`.
    Otherwise,
}

impl Operator {
    /// `left` is changed in place if nothing else holds it.
    #[inline]
    pub fn apply(self, left: Value, right: &Value, process: &Process) -> Result {
        use Operator::*;
        Ok(match (self, left.number().zip(right.number())) {
            (Equal, _) => equal(&left, right, process)?.into(),
            (NotEqual, _) => (!equal(&left, right, process)?).into(),
            (Less, _) => compare(&left, right, process)?.is_lt().into(),
            (LessOrEqual, _) => compare(&left, right, process)?.is_le().into(),
            (Greater, _) => compare(&left, right, process)?.is_gt().into(),
            (GreaterOrEqual, _) => compare(&left, right, process)?.is_ge().into(),
            (Otherwise, _) if left.is_true() => left,
            (Otherwise, _) => right.clone(),
            (Add, Some((left, right))) => (left + right).into(),
            (Subtract, Some((left, right))) => (left - right).into(),
            (Multiply, Some((left, right))) => (left * right).into(),
            (Divide, Some((left, right))) if right != 0.0 => (left / right).into(),
            (Remainder, Some((left, right))) if left.is_nan() || right.is_nan() => f64::NAN.into(),
            (Remainder, Some((left, right))) if right as i64 != 0 => {
                ((left as i64).wrapping_rem(right as i64) as f64).into()
            }
            _ => return self.combine(left, right, process),
        })
    }

    fn combine(self, mut left: Value, right: &Value, process: &Process) -> Result {
        use Operator::*;
        process.tick(right.weight())?;
        match (self, &mut left, right) {
            (Add, Value::Null, _) => return Ok(right.clone()),
            (Add, _, Value::Null) => {}
            (Add, Value::String(left), Value::String(right)) => {
                let before = left.as_ptr();
                left.append(right)?;
                process.tick(if left.as_ptr() == before { 0 } else { left.len() / 64 })?;
            }
            (Add, Value::Array(left), Value::Array(right)) => {
                Array::own(left, process)?.extend(right.iter().cloned())?
            }
            (Add, Value::Object(left), Value::Object(right)) => {
                let left = Object::own(left, process)?;
                right.iter().try_for_each(|(key, value)| left.insert(key.clone(), value.clone()))?;
            }
            (Subtract, Value::Array(left), Value::Array(right)) => return difference(left, right, process),
            (Multiply, Value::Object(left), Value::Object(right)) => merge(left, right, process)?,
            (Multiply, Value::String(text), count) if let Some(count) = count.number() => {
                return repeat(text, count, process);
            }
            (Multiply, count, Value::String(text)) if let Some(count) = count.number() => {
                return repeat(text, count, process);
            }
            (Divide, Value::String(text), Value::String(separator)) => return split(text, separator, process),
            _ => {
                let verb = match self {
                    Add => "added",
                    Subtract => "subtracted",
                    Multiply => "multiplied",
                    Divide => "divided",
                    _ => "divided (remainder)",
                };
                let reason = left.number().and(right.number()).map_or("", |_| " because the divisor is zero");
                return Err(Error::about_both(&left, right, &format!("cannot be {verb}{reason}")));
            }
        }
        Ok(left)
    }
}

fn difference(left: &[Value], right: &[Value], process: &Process) -> Result {
    let mut unwanted = Counted::collect(right)?;
    sort_by(&mut unwanted, |left, right| compare(left, right, process))?;
    let mut kept = Array::new();
    'items: for item in left {
        let mut rest = &unwanted[..];
        while let Some(middle) = rest.get(rest.len() / 2) {
            rest = match compare(item, middle, process)? {
                Ordering::Equal => continue 'items,
                Ordering::Less => &rest[..rest.len() / 2],
                Ordering::Greater => &rest[rest.len() / 2 + 1..],
            };
        }
        kept.push(item.clone())?;
    }
    process.tick(left.len())?;
    Ok(kept.into())
}

fn merge(left: &mut Rc<Object>, right: &Object, process: &Process) -> Result<()> {
    process.check_stack()?;
    process.tick(right.len())?;
    let left = Object::own(left, process)?;
    for (key, value) in right.iter() {
        match (left.get_mut(key), value) {
            (Some(Value::Object(old)), Value::Object(new)) => merge(old, new, process)?,
            _ => left.insert(key.clone(), value.clone())?,
        }
    }
    Ok(())
}

fn repeat(text: &[u8], count: f64, process: &Process) -> Result {
    if count < 0.0 || count.is_nan() {
        return Ok(Value::Null);
    }
    let length = text.len().saturating_mul(count as usize);
    if length >= i32::MAX as usize {
        return Err(Error::new("Repeat string result too long"));
    }
    drop(Buffer::with_capacity(length)?);
    process.tick(length / 64)?;
    Ok(Value::String(text.repeat(count as usize).into()))
}

pub(crate) fn split(text: &[u8], separator: &[u8], process: &Process) -> Result {
    process.tick((text.len() + separator.len()) / 16)?;
    if text.is_empty() || separator.is_empty() {
        return Value::try_array(text.char_indices().map(|(start, end, _)| Value::valid_text(&text[start..end])));
    }
    Value::try_array(text.split_str(separator).map(Value::valid_text))
}
