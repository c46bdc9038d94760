//! `asort`, `asorti` and `PROCINFO["sorted_in"]`.

use std::cmp::Ordering;

use super::array::{Array, Key};
use super::machine::Machine;
use super::value::Value;
use crate::frame::{Error, List, Result};

#[derive(Clone, Copy)]
enum Order {
    KeyText,
    KeyNumber,
    ValueText,
    ValueNumber,
    /// Numbers, then strings, then arrays.
    ValueType,
    Function(u32),
}

/// A key as a string, and its element.
type Pair = [Value; 2];

impl Machine<'_, '_> {
    /// The keys in the order that `how` names, or else `default`.
    pub fn ordered_keys(&mut self, array: &Array, how: Option<Value>, default: &str) -> Result<List<Key>> {
        let keys = array.keys()?;
        self.run.process.tick(4 * keys.len())?;
        let name = Some(self.text(&how.unwrap_or_default())?)
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| default.into());
        let (stem, descending) =
            name.strip_suffix(b"_desc").map_or((name.strip_suffix(b"_asc"), false), |stem| (Some(stem), true));
        let (order, descending) = match stem {
            _ if name == *"@unsorted" => return Ok(keys),
            Some(b"@ind_str") => (Order::KeyText, descending),
            Some(b"@ind_num") => (Order::KeyNumber, descending),
            Some(b"@val_str") => (Order::ValueText, descending),
            Some(b"@val_num") => (Order::ValueNumber, descending),
            Some(b"@val_type") => (Order::ValueType, descending),
            _ => match self.program.function(&name) {
                Some(function) => (Order::Function(function), false),
                None => {
                    return Err(Error::message([b"sort comparison function `", &*name, b"' is not defined"].concat()));
                }
            },
        };
        let pairs =
            List::collect(keys.iter().map(|key| [Value::String(key.text()), array.get(key).unwrap_or_default()]))?;
        let sorted = merge_sort(pairs.len(), |left, right| {
            self.compare_pairs(order, &pairs[left], &pairs[right])
                .map(|order| if descending { order.reverse() } else { order })
        })?;
        Ok(List::collect(sorted.iter().map(|&index| keys[index].clone()))?)
    }

    fn compare_pairs(&mut self, order: Order, left: &Pair, right: &Pair) -> Result<Ordering> {
        self.run.process.tick(2)?;
        if let Order::Function(function) = order {
            let [[left_key, left_value], [right_key, right_value]] = [left.clone(), right.clone()];
            return Ok(self
                .call(function, [left_key, left_value, right_key, right_value])?
                .number()
                .partial_cmp(&0.0)
                .unwrap_or(Ordering::Equal));
        }
        let texts = |side: usize| self.compare_texts(&self.text(&left[side])?, &self.text(&right[side])?);
        let numbers = |side: usize| (left[side].number() + 0.0).total_cmp(&(right[side].number() + 0.0));
        let arrays = [left, right].map(|pair| matches!(pair[1], Value::Array(_)));
        let first = match order {
            Order::KeyText | Order::Function(_) => Ordering::Equal,
            Order::KeyNumber => numbers(0),
            _ if arrays.contains(&true) => arrays[0].cmp(&arrays[1]),
            Order::ValueText => texts(1)?,
            Order::ValueNumber if numbers(1).is_eq() => texts(1)?,
            Order::ValueNumber => numbers(1),
            Order::ValueType => match [left, right].map(|pair| pair[1].numeric().is_none()) {
                [false, false] => numbers(1),
                [true, true] => texts(1)?,
                [left, right] => left.cmp(&right),
            },
        };
        if first.is_eq() { texts(0) } else { Ok(first) }
    }

    /// Fills `destination` from 1 up with the sorted keys or values.
    pub fn sort(&mut self, source: &Array, destination: &Array, how: Option<Value>, takes_keys: bool) -> Result<usize> {
        let keys = self.ordered_keys(source, how, if takes_keys { "@ind_str_asc" } else { "@val_type_asc" })?;
        let mut values = List::new();
        for key in keys.iter() {
            values.push(match source.get(key).unwrap_or_default() {
                _ if takes_keys => Value::String(key.text()),
                value if source.is_same(destination) => value,
                value => self.deep_copy(value)?,
            })?;
        }
        destination.clear();
        (1..).zip(values.drain_from(0)).try_for_each(|(index, value): (usize, _)| destination.set(index, value))?;
        Ok(keys.len())
    }

    fn deep_copy(&self, value: Value) -> Result<Value> {
        let Value::Array(array) = value else { return Ok(value) };
        self.run.process.check_stack()?;
        self.run.process.tick(4 * array.len())?;
        let copy = Array::default();
        array
            .keys()?
            .iter()
            .try_for_each(|key| copy.set(key.clone(), self.deep_copy(array.get(key).unwrap_or_default())?))?;
        Ok(Value::Array(copy))
    }
}

/// The indexes below `count`, in order. The standard sorts take no comparison that can fail or contradict itself.
fn merge_sort(count: usize, mut compare: impl FnMut(usize, usize) -> Result<Ordering>) -> Result<List<usize>> {
    let (mut sorted, mut merged, mut width) = (List::collect(0..count)?, List::new(), 1);
    while width < count {
        for pair in sorted.chunks(2 * width) {
            let (mut left, mut right) = pair.split_at(width.min(pair.len()));
            while let (Some(&first), Some(&second)) = (left.first(), right.first()) {
                let side = if compare(first, second)?.is_gt() { &mut right } else { &mut left };
                merged.extend(side.split_off_first().copied())?;
            }
            merged.extend(left.iter().chain(right).copied())?;
        }
        std::mem::swap(&mut sorted, &mut merged);
        merged.clear();
        width *= 2;
    }
    Ok(sorted)
}
