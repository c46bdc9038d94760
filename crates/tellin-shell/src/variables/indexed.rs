//! Indexed arrays: a vector until an index is skipped, then an ordered map.

use std::collections::BTreeMap;

use tellin_kernel::Result;
use tellin_kernel::memory::{Charge, Counted};

use crate::value::Value;

/// An entry of the map, with its share of a half-full node.
const SPARSE_ENTRY: usize = 64;

#[derive(Clone)]
pub enum Indexed {
    Dense(Counted<Value>),
    Sparse(BTreeMap<i64, Value>, Charge),
}

impl Default for Indexed {
    fn default() -> Indexed {
        Indexed::Dense(Counted::new())
    }
}

impl Indexed {
    pub fn len(&self) -> usize {
        match self {
            Indexed::Dense(values) => values.len(),
            Indexed::Sparse(map, _) => map.len(),
        }
    }

    pub fn footprint(&self) -> usize {
        let own = match self {
            Indexed::Dense(values) => values.capacity() * size_of::<Value>(),
            Indexed::Sparse(_, charge) => charge.size(),
        };
        own + self.iter_from(0).map(|(_, value)| value.footprint()).sum::<usize>()
    }

    /// One past the highest index.
    pub fn end(&self) -> i64 {
        match self {
            Indexed::Dense(values) => values.len() as i64,
            Indexed::Sparse(map, _) => map.last_key_value().map_or(0, |(index, _)| index.saturating_add(1)),
        }
    }

    /// Counts a negative index from the end. `None` if that leads before the start.
    pub fn absolute(&self, index: i64) -> Option<i64> {
        if index >= 0 { Some(index) } else { Some(self.end() + index).filter(|&index| index >= 0) }
    }

    #[inline]
    pub fn get(&self, index: i64) -> Option<&Value> {
        match self {
            Indexed::Dense(values) => values.get(usize::try_from(index).ok()?),
            Indexed::Sparse(map, _) => map.get(&index),
        }
    }

    /// The element at `index`, made empty if there was none.
    pub fn entry(&mut self, index: i64) -> Result<&mut Value> {
        if let Indexed::Dense(values) = self {
            if index == values.len() as i64 {
                values.push(Value::EMPTY)?;
            } else if !(0..values.len() as i64).contains(&index) {
                self.make_sparse()?;
            }
        }
        Ok(match self {
            Indexed::Dense(values) => &mut values[index as usize],
            Indexed::Sparse(map, charge) => {
                if !map.contains_key(&index) {
                    charge.grow(SPARSE_ENTRY)?;
                }
                map.entry(index).or_default()
            }
        })
    }

    pub fn remove(&mut self, index: i64) -> Result<()> {
        if self.get(index).is_none() {
            return Ok(());
        }
        if index + 1 != self.end() {
            self.make_sparse()?;
        }
        match self {
            Indexed::Dense(values) => drop(values.pop()),
            Indexed::Sparse(map, charge) => {
                map.remove(&index);
                charge.shrink(SPARSE_ENTRY);
            }
        }
        Ok(())
    }

    fn make_sparse(&mut self) -> Result<()> {
        if let Indexed::Dense(values) = self {
            let charge = Charge::new(values.len() * SPARSE_ENTRY)?;
            tellin_kernel::spend_fuel(2 * values.len());
            *self = Indexed::Sparse((0..).zip(values.drain_from(0)).collect(), charge);
        }
        Ok(())
    }

    /// The elements whose index is `start` or more, in order.
    pub fn iter_from(&self, start: i64) -> impl Iterator<Item = (i64, &Value)> {
        let (dense, sparse) = match self {
            Indexed::Dense(values) => (values.get(start as usize..).unwrap_or_default(), None),
            Indexed::Sparse(map, _) => (&[][..], Some(map.range(start..))),
        };
        let dense = dense.iter().enumerate().map(move |(offset, value)| (start + offset as i64, value));
        dense.chain(sparse.into_iter().flatten().map(|(&index, value)| (index, value)))
    }
}
