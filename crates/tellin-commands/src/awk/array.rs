//! Arrays, which list their keys in the order that gawk would, since programs come to depend on it.
//!
//! If the first key was a small whole number, such keys come last and ascending. All others follow gawk's table: a
//! prime number of buckets, the newest entry first in each, and more buckets once there are three entries to one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use tellin_kernel::memory::{Charge, Text};

use super::value::Value;
use crate::frame::{List, Result};

const BUCKETS: [u32; 9] = [13, 127, 1021, 8191, 131_071, 1_048_573, 8_388_593, 16_777_213, 33_554_393];
/// An entry of the table, with its share of the spare room.
const ENTRY_WEIGHT: usize = 128;

/// Text that spells an integer plainly is always the integer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Integer(i32),
    Text(Text),
}

impl From<Text> for Key {
    #[inline]
    fn from(text: Text) -> Key {
        match *text {
            [b'0'] => Key::Integer(0),
            [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]
                if let Some(Ok(number)) = str::from_utf8(&text).ok().map(str::parse) =>
            {
                Key::Integer(number)
            }
            _ => Key::Text(text),
        }
    }
}

impl From<usize> for Key {
    fn from(index: usize) -> Key {
        i32::try_from(index).map_or_else(|_| Key::Text(Text::number(index)), Key::Integer)
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Key {
        Text::from(text).into()
    }
}

impl Key {
    pub fn text(&self) -> Text {
        match self {
            Key::Integer(number) => Text::number(*number),
            Key::Text(text) => text.clone(),
        }
    }

    fn bucket(&self, buckets: u32) -> u32 {
        self.text().iter().fold(0_u32, |hash, &byte| hash.wrapping_mul(65_599).wrapping_add(byte as i8 as u32))
            % buckets
    }
}

#[derive(Clone, Default)]
pub struct Array(Rc<RefCell<Table>>);

#[derive(Default)]
struct Table {
    /// The elements from 1 up, while they were added in that order. `None` is one that was deleted.
    list: List<Option<Value>>,
    /// All other elements, each with its age.
    map: HashMap<Key, (Value, u64), foldhash::fast::FixedState>,
    length: usize,
    /// Whether whole numbers are listed apart, and how many other keys there are.
    numbered: bool,
    hashed: usize,
    growths: usize,
    clock: u64,
    charge: Charge,
}

impl Table {
    fn is_hashed(&self, key: &Key) -> bool {
        !(self.numbered && matches!(key, Key::Integer(0..)))
    }

    #[inline]
    fn list_index(&self, key: &Key) -> Option<usize> {
        let &Key::Integer(number @ 1..) = key else { return None };
        Some(number as usize - 1).filter(|&index| index < self.list.len())
    }

    /// The keys that gawk keeps in its table, in its order.
    fn hashed_keys(&self) -> Vec<Key> {
        let hashed = self.map.iter().filter(|(key, _)| self.is_hashed(key));
        let mut keys: Vec<_> = hashed.map(|(key, (_, age))| (key.bucket(BUCKETS[self.growths]), !age, key)).collect();
        keys.sort_unstable_by_key(|&(bucket, age, _)| (bucket, age));
        keys.into_iter().map(|(.., key)| key.clone()).collect()
    }

    #[inline(never)]
    fn insert(&mut self, key: Key) -> Result<&mut Value> {
        if self.length == 0 {
            self.list.clear();
            (self.numbered, self.hashed, self.growths) = (matches!(key, Key::Integer(0..)), 0, 0);
        }
        self.length += 1;
        if self.numbered && key == Key::from(self.list.len() + 1) {
            self.list.push(None)?;
        }
        if let Some(index) = self.list_index(&key) {
            return Ok(self.list[index].insert(Value::Unset));
        }
        self.charge.grow(ENTRY_WEIGHT)?;
        self.hashed += usize::from(self.is_hashed(&key));
        if self.hashed / BUCKETS[self.growths] as usize > 2 && self.growths + 1 < BUCKETS.len() {
            // Moving to the larger table makes each entry, in listing order, the newest of its bucket.
            for key in self.hashed_keys() {
                self.clock += 1;
                self.map.entry(key).and_modify(|entry| entry.1 = self.clock);
            }
            self.growths += 1;
        }
        self.clock += 1;
        Ok(&mut self.map.entry(key).or_insert((Value::Unset, self.clock)).0)
    }

    fn take_values(&mut self) -> impl Iterator<Item = Value> {
        self.list.drain_from(0).flatten().chain(self.map.drain().map(|(_, (value, _))| value))
    }
}

/// Arrays nest as deeply as a program likes, so they are taken apart without recursion.
impl Drop for Table {
    fn drop(&mut self) {
        let inner = |value| if let Value::Array(array) = value { Rc::into_inner(array.0) } else { None };
        let mut pending: Vec<_> = self.take_values().filter_map(inner).collect();
        while let Some(mut table) = pending.pop() {
            pending.extend(table.get_mut().take_values().filter_map(inner));
        }
    }
}

impl Array {
    pub fn len(&self) -> usize {
        self.0.borrow().length
    }

    pub fn is_same(&self, other: &Array) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub fn get(&self, key: &Key) -> Option<Value> {
        let table = self.0.borrow();
        table
            .list_index(key)
            .map_or_else(|| table.map.get(key).map(|entry| entry.0.clone()), |index| table.list[index].clone())
    }

    /// Shows `visit` the element, which is made if there was none.
    #[inline]
    pub fn with<T>(&self, key: Key, visit: impl FnOnce(&mut Value) -> Result<T>) -> Result<T> {
        let table = &mut *self.0.borrow_mut();
        let found = match table.list_index(&key) {
            Some(index) => table.list[index].as_mut(),
            None => table.map.get_mut(&key).map(|entry| &mut entry.0),
        };
        match found {
            Some(value) => visit(value),
            None => visit(table.insert(key)?),
        }
    }

    pub fn set(&self, key: impl Into<Key>, value: Value) -> Result {
        self.with(key.into(), |element| Ok(std::mem::replace(element, value))).map(drop)
    }

    pub fn remove(&self, key: Key) {
        let table = &mut *self.0.borrow_mut();
        let is_hashed = table.is_hashed(&key);
        if let Some(index) = table.list_index(&key) {
            table.length -= usize::from(table.list[index].take().is_some());
            // A sliding window must not leave an ever longer list of holes behind it.
            if table.list.len() > 64 + 4 * table.length {
                let elements = table
                    .list
                    .drain_from(0)
                    .enumerate()
                    .filter_map(|(index, value)| Some((Key::from(index + 1), (value?, 0))));
                table.map.extend(elements);
                table.charge.note((table.map.len() * ENTRY_WEIGHT).saturating_sub(table.charge.size()));
            }
        } else if let Entry::Occupied(entry) = table.map.entry(key) {
            entry.remove();
            (table.length, table.hashed) = (table.length - 1, table.hashed - usize::from(is_hashed));
            table.growths *= usize::from(table.hashed > 0);
            table.charge.shrink(ENTRY_WEIGHT);
        }
    }

    pub fn clear(&self) {
        let table = &mut *self.0.borrow_mut();
        table.list.clear();
        (table.length, table.map, table.charge) = Default::default();
    }

    pub fn keys(&self) -> Result<List<Key>> {
        let table = self.0.borrow();
        let listed = (1..).zip(table.list.iter()).filter_map(|(number, value)| value.as_ref().map(|_| number));
        let others = table.map.keys().filter_map(|key| {
            if let (Key::Integer(number), false) = (key, table.is_hashed(key)) { Some(*number) } else { None }
        });
        let mut numbers: Vec<i32> = listed.chain(others).collect();
        numbers.sort_unstable();
        Ok(List::collect(table.hashed_keys().into_iter().chain(numbers.into_iter().map(Key::Integer)))?)
    }
}
