//! Equality, order and sorting.

use super::Value;
use crate::Result;
use std::cmp::Ordering;
use tellin_kernel::Process;
use tellin_kernel::memory::Counted;

fn rank(value: &Value) -> u8 {
    match value {
        Value::Null => 0,
        Value::Boolean(boolean) => 1 + u8::from(*boolean),
        Value::Number(_) | Value::Literal(_) => 3,
        Value::String(_) => 4,
        Value::Array(_) => 5,
        Value::Object(_) => 6,
    }
}

/// Compares without looking inside containers. `nan` is less than every number, itself included.
#[inline]
fn compare_surface(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::String(left), Value::String(right)) => left.cmp(right),
        (Value::Literal(left), Value::Literal(right)) if left.value == right.value => left.compare(right),
        _ => match (left.number(), right.number()) {
            (Some(left), Some(right)) => {
                left.partial_cmp(&right).unwrap_or(if left.is_nan() { Ordering::Less } else { Ordering::Greater })
            }
            _ => rank(left).cmp(&rank(right)),
        },
    }
}

#[inline]
pub fn compare(left: &Value, right: &Value, process: &Process) -> Result<Ordering> {
    if left.is_container() {
        return compare_deeply(left, right, process);
    }
    process.tick(1 + left.weight() / 4)?;
    Ok(compare_surface(left, right))
}

fn compare_deeply<'a>(mut left: &'a Value, mut right: &'a Value, process: &Process) -> Result<Ordering> {
    // What remains to be compared, the next at the end.
    let mut pending: Counted<(&[Value], &[Value])> = Counted::new();
    let mut current: (&[Value], &[Value]) = (&[], &[]);
    loop {
        process.tick(1)?;
        let inner = match (left, right) {
            (Value::Array(left), Value::Array(right)) => Some((&left[..], &right[..])),
            (Value::Object(left), Value::Object(right)) => {
                process.tick(left.iter().chain(right.iter()).map(|entry| 1 + entry.0.len() / 64).sum())?;
                let (left, right) = (left.sorted()?, right.sorted()?);
                let order = left.iter().map(|entry| &entry.0).cmp(right.iter().map(|entry| &entry.0));
                if order.is_ne() {
                    return Ok(order);
                }
                pending.push(std::mem::take(&mut current))?;
                let pairs = left.iter().zip(right.iter()).rev();
                pending.extend(
                    pairs.map(|(left, right)| (std::slice::from_ref(&left.1), std::slice::from_ref(&right.1))),
                )?;
                None
            }
            _ => match compare_surface(left, right) {
                Ordering::Equal => process.tick(left.weight() / 4).map(|()| None)?,
                order => return Ok(process.tick(left.weight().min(right.weight()) / 16).map(|()| order)?),
            },
        };
        if let Some(inner) = inner {
            if !current.0.is_empty() || !current.1.is_empty() {
                pending.push(current)?;
            }
            current = inner;
        }
        (left, right) = loop {
            match current {
                ([left, left_rest @ ..], [right, right_rest @ ..]) => {
                    current = (left_rest, right_rest);
                    break (left, right);
                }
                ([], []) => match pending.pop() {
                    Some(next) => current = next,
                    None => return Ok(Ordering::Equal),
                },
                (left, right) => return Ok(left.len().cmp(&right.len())),
            }
        };
    }
}

#[inline]
pub fn equal(left: &Value, right: &Value, process: &Process) -> Result<bool> {
    if left.is_container() && (left.weight() != right.weight() || left.is_identical(right)) {
        return Ok(left.is_identical(right));
    }
    Ok(compare(left, right, process)?.is_eq())
}

/// A stable merge sort. The standard library's cannot be stopped, and panics on an order that is not total.
pub fn sort_by<T: Copy, E: From<tellin_kernel::Errno>>(
    items: &mut [T],
    mut order: impl FnMut(T, T) -> Result<Ordering, E>,
) -> Result<(), E> {
    let mut spare = Counted::new();
    let mut width = 1;
    while width < items.len() {
        for run in items.chunks_mut(2 * width).filter(|run| run.len() > width) {
            if width > 4 && order(run[width - 1], run[width])?.is_le() {
                continue;
            }
            spare.clear();
            spare.extend(run[..width].iter().copied())?;
            let (mut left, mut right) = (0, width);
            while left < width {
                let target = left + right - width;
                if right < run.len() && order(spare[left], run[right])?.is_gt() {
                    run[target] = run[right];
                    right += 1;
                } else {
                    run[target] = spare[left];
                    left += 1;
                }
            }
        }
        width *= 2;
    }
    Ok(())
}
