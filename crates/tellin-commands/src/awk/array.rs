//! Arrays, which list their keys in the order that gawk would, since programs come to depend on it.
//!
//! If the first key was a small whole number, such keys come last and ascending. All others follow gawk's table: a
//! prime number of buckets, the newest entry first in each, and more buckets once there are three entries to one.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use tellin_kernel::memory::{Charge, Text};

use super::value::Value;
use crate::frame::{List, Result};

const BUCKETS: [u32; 9] = [13, 127, 1021, 8191, 131_071, 1_048_573, 8_388_593, 16_777_213, 33_554_393];
/// An entry of the table, with its share of the spare room.
const ENTRY_WEIGHT: usize = 128;

/// Text that spells an integer plainly is always the integer.
#[derive(Clone, PartialEq, Eq)]
pub enum Key {
    Integer(i32),
    Text(Text),
}

/// A key that need not own its text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyView<'k> {
    Integer(i32),
    Text(&'k [u8]),
}

impl<'k> KeyView<'k> {
    #[inline]
    pub fn new(text: &'k [u8]) -> KeyView<'k> {
        match text {
            [b'0'] => KeyView::Integer(0),
            [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] if text.len() <= 11 => str::from_utf8(text)
                .ok()
                .and_then(|text| text.parse().ok())
                .map_or(KeyView::Text(text), KeyView::Integer),
            _ => KeyView::Text(text),
        }
    }

    #[inline]
    fn hash(self) -> u64 {
        match self {
            KeyView::Integer(number) => FixedState::default().hash_one(number),
            KeyView::Text(text) => FixedState::default().hash_one(text),
        }
    }
}

impl From<Text> for Key {
    #[inline]
    fn from(text: Text) -> Key {
        if let KeyView::Integer(number) = KeyView::new(&text) { Key::Integer(number) } else { Key::Text(text) }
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
    #[inline]
    pub fn view(&self) -> KeyView<'_> {
        match self {
            Key::Integer(number) => KeyView::Integer(*number),
            Key::Text(text) => KeyView::Text(text),
        }
    }

    pub fn text(&self) -> Text {
        match self {
            Key::Integer(number) => Text::number(*number),
            Key::Text(text) => text.clone(),
        }
    }

    fn is_natural(&self) -> bool {
        matches!(self, Key::Integer(0..))
    }

    fn bucket(&self, buckets: u32) -> u32 {
        let text = self.text();
        tellin_kernel::spend_fuel(text.len() / 16);
        text.iter().fold(0_u32, |hash, &byte| hash.wrapping_mul(65_599).wrapping_add(byte as i8 as u32)) % buckets
    }
}

#[derive(Clone, Default)]
pub struct Array(Rc<RefCell<Table>>);

struct Entry {
    key: Key,
    value: Value,
    age: u64,
}

#[derive(Default)]
struct Table {
    /// The elements from 1 up, while they were added in that order. `None` is one that was deleted.
    list: List<Option<Value>>,
    /// All other elements.
    map: HashTable<Entry>,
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
        !(self.numbered && key.is_natural())
    }

    #[inline]
    fn list_index(&self, key: KeyView) -> Option<usize> {
        let KeyView::Integer(number @ 1..) = key else { return None };
        Some(number as usize - 1).filter(|&index| index < self.list.len())
    }

    #[inline]
    fn find(&mut self, key: KeyView) -> Option<&mut Value> {
        match self.list_index(key) {
            Some(index) => self.list[index].as_mut(),
            None => self.map.find_mut(key.hash(), |entry| entry.key.view() == key).map(|entry| &mut entry.value),
        }
    }

    /// The entries that gawk keeps in its table, in its order.
    fn hashed_entries(&mut self) -> impl Iterator<Item = &mut Entry> {
        let (numbered, buckets) = (self.numbered, BUCKETS[self.growths]);
        let hashed = self.map.iter_mut().filter(|entry| !(numbered && entry.key.is_natural()));
        let mut entries: Vec<_> = hashed.map(|entry| (entry.key.bucket(buckets), entry)).collect();
        entries.sort_unstable_by_key(|(bucket, entry)| (*bucket, !entry.age));
        entries.into_iter().map(|(_, entry)| entry)
    }

    fn add_entry(&mut self, key: Key, value: Value) -> &mut Value {
        self.clock += 1;
        let (hash, entry) = (key.view().hash(), Entry { key, value, age: self.clock });
        &mut self.map.insert_unique(hash, entry, |entry| entry.key.view().hash()).into_mut().value
    }

    #[inline(never)]
    fn insert(&mut self, key: Key) -> Result<&mut Value> {
        if self.length == 0 {
            self.list.clear();
            (self.numbered, self.hashed, self.growths) = (key.is_natural(), 0, 0);
        }
        self.length += 1;
        if self.numbered && key == Key::from(self.list.len() + 1) {
            self.list.push(None)?;
        }
        if let Some(index) = self.list_index(key.view()) {
            return Ok(self.list[index].insert(Value::Unset));
        }
        self.charge.grow(ENTRY_WEIGHT)?;
        self.hashed += usize::from(self.is_hashed(&key));
        if self.hashed / BUCKETS[self.growths] as usize > 2 && self.growths + 1 < BUCKETS.len() {
            // Moving to the larger table makes each entry, in listing order, the newest of its bucket.
            let mut clock = self.clock;
            for entry in self.hashed_entries() {
                clock += 1;
                entry.age = clock;
            }
            self.clock = clock;
            self.growths += 1;
        }
        Ok(self.add_entry(key, Value::Unset))
    }

    fn take_values(&mut self) -> impl Iterator<Item = Value> {
        self.list.drain_from(0).flatten().chain(self.map.drain().map(|entry| entry.value))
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
        self.0.borrow_mut().find(key.view()).cloned()
    }

    /// Shows `visit` the element, which is made if there was none.
    #[inline]
    pub fn with<T>(&self, key: Key, visit: impl FnOnce(&mut Value) -> Result<T>) -> Result<T> {
        let table = &mut *self.0.borrow_mut();
        match table.find(key.view()) {
            Some(value) => visit(value),
            None => visit(table.insert(key)?),
        }
    }

    /// Adds to an element. False, with nothing done, unless it exists and is a number.
    #[inline]
    pub fn add(&self, key: KeyView, amount: f64) -> bool {
        let table = &mut *self.0.borrow_mut();
        let Some(Value::Number(number)) = table.find(key) else { return false };
        *number += amount;
        true
    }

    pub fn set(&self, key: impl Into<Key>, value: Value) -> Result {
        self.with(key.into(), |element| Ok(std::mem::replace(element, value))).map(drop)
    }

    pub fn remove(&self, key: Key) {
        let table = &mut *self.0.borrow_mut();
        let is_hashed = table.is_hashed(&key);
        if let Some(index) = table.list_index(key.view()) {
            table.length -= usize::from(table.list[index].take().is_some());
            // A sliding window must not leave an ever longer list of holes behind it.
            if table.list.len() > 64 + 4 * table.length {
                for (number, value) in (1..).zip(std::mem::take(&mut table.list).drain_from(0)) {
                    if let Some(value) = value {
                        table.charge.note(ENTRY_WEIGHT);
                        table.add_entry(Key::Integer(number), value);
                    }
                }
            }
        } else if let Ok(entry) = table.map.find_entry(key.view().hash(), |entry| entry.key == key) {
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
        let table = &mut *self.0.borrow_mut();
        let listed = (1..).zip(table.list.iter()).filter_map(|(number, value)| value.as_ref().map(|_| number));
        let others = table.map.iter().filter(|entry| !table.is_hashed(&entry.key));
        let others = others.filter_map(|entry| if let Key::Integer(number) = entry.key { Some(number) } else { None });
        let mut numbers: Vec<i32> = listed.chain(others).collect();
        numbers.sort_unstable();
        let hashed = table.hashed_entries().map(|entry| entry.key.clone());
        Ok(List::collect(hashed.chain(numbers.into_iter().map(Key::Integer)))?)
    }
}
