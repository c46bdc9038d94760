//! Associative arrays, which list their entries in the order that bash would.
//!
//! Scripts come to depend on that order. It follows from bash's table: FNV-1 into a power of two of buckets, the
//! newest entry first in each, and four times the buckets once there are two entries to a bucket. zsh's is the same
//! but for its hash and its 17 buckets, by which it is told apart.

use tellin_kernel::memory::Charge;
use tellin_kernel::{Result, spend_fuel};

use crate::value::{Table, Value};

/// An entry, with its share of the table's spare room and of the list made to order it.
const ENTRY: usize = 128;
/// The fuel for putting one entry in order.
const ORDERING: usize = 8;

#[derive(Clone)]
pub struct Keyed {
    entries: Table<Entry>,
    buckets: u32,
    next_age: u64,
    charge: Charge,
}

#[derive(Clone)]
struct Entry {
    value: Value,
    age: u64,
}

impl Default for Keyed {
    fn default() -> Keyed {
        Keyed::with_buckets(1024)
    }
}

fn bucket(key: &[u8], buckets: u32) -> u32 {
    if !buckets.is_power_of_two() {
        return key.iter().fold(0_u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into())) % buckets;
    }
    key.iter().fold(2_166_136_261_u32, |hash, &byte| hash.wrapping_mul(16_777_619) ^ byte as i8 as u32) & (buckets - 1)
}

impl Keyed {
    pub fn with_buckets(buckets: u32) -> Keyed {
        Keyed { entries: Table::default(), buckets, next_age: 0, charge: Charge::default() }
    }

    pub fn for_zsh() -> Keyed {
        Keyed::with_buckets(17)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&Value> {
        self.entries.get(key).map(|entry| &entry.value)
    }

    /// The element at `key`, made empty if there was none.
    pub fn entry(&mut self, key: Value) -> Result<&mut Value> {
        let is_zsh = !self.buckets.is_power_of_two();
        if self.entries.len() + usize::from(is_zsh) >= self.buckets as usize * 2 && !self.entries.contains_key(&key) {
            // zsh adds the entry first.
            if is_zsh {
                self.add(key.clone())?;
            }
            self.spread();
        }
        self.add(key)
    }

    #[inline]
    fn add(&mut self, key: Value) -> Result<&mut Value> {
        Ok(match self.entries.entry(key) {
            std::collections::hash_map::Entry::Occupied(entry) => &mut entry.into_mut().value,
            std::collections::hash_map::Entry::Vacant(entry) => {
                self.charge.grow(ENTRY)?;
                self.next_age += 1;
                &mut entry.insert(Entry { value: Value::EMPTY, age: self.next_age }).value
            }
        })
    }

    pub fn remove(&mut self, key: &[u8]) -> bool {
        let found = self.entries.remove(key).is_some();
        if found {
            self.charge.shrink(ENTRY);
        }
        found
    }

    /// Bash moves entries to the larger table in listing order, which makes each the newest of its bucket.
    fn spread(&mut self) {
        let buckets = self.buckets;
        let mut entries: Vec<_> = self.entries.iter_mut().map(|(key, entry)| (bucket(key, buckets), entry)).collect();
        entries.sort_unstable_by_key(|(bucket, entry)| (*bucket, !entry.age));
        for (_, entry) in entries {
            self.next_age += 1;
            entry.age = self.next_age;
        }
        self.buckets *= 4;
    }

    pub fn buckets(&self) -> u32 {
        self.buckets
    }

    /// The entries in the order that, put into as many buckets, gives the same listing.
    pub fn oldest_first(&self) -> impl Iterator<Item = (&Value, &Value)> {
        spend_fuel(ORDERING * self.len());
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort_unstable_by_key(|(_, entry)| entry.age);
        entries.into_iter().map(|(key, entry)| (key, &entry.value))
    }

    pub fn footprint(&self) -> usize {
        self.charge.size()
            + self.entries.iter().map(|(key, entry)| key.footprint() + entry.value.footprint()).sum::<usize>()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Value, &Value)> {
        spend_fuel(ORDERING * self.len());
        let mut entries: Vec<_> =
            self.entries.iter().map(|(key, entry)| (bucket(key, self.buckets), key, entry)).collect();
        entries.sort_unstable_by_key(|(bucket, _, entry)| (*bucket, !entry.age));
        entries.into_iter().map(|(_, key, entry)| (key, &entry.value))
    }
}
