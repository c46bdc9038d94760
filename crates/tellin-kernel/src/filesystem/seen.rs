//! The fingerprints of one mount, by the provider's path.
//!
//! A walk of a tree adds one for each file, and in a single persistent map each would cost several cache misses and
//! allocations. So the first names of each directory share a plain table, which a snapshot copies on its first write.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::Name;
use super::fingerprint::Fingerprint;
use super::resolve::{join, split};

const TABLE_SIZE: usize = 448;

type Map<Value> = rpds::HashTrieMapSync<Box<[u8]>, Value, FixedState>;

#[derive(Clone)]
pub(super) struct Seen {
    tables: Map<HashMap<Name, Fingerprint, FixedState>>,
    /// Those that found their directory's table full.
    rest: Map<Fingerprint>,
}

impl Seen {
    pub(super) fn new() -> Seen {
        let hasher = FixedState::default;
        Seen { tables: Map::new_with_hasher_and_ptr_kind(hasher()), rest: Map::new_with_hasher_and_ptr_kind(hasher()) }
    }

    pub(super) fn get(&self, path: &[u8]) -> Option<Fingerprint> {
        let (directory, name) = split(path);
        self.tables.get(directory).and_then(|table| table.get(name)).or_else(|| self.rest.get(path)).copied()
    }

    pub(super) fn insert(&mut self, path: &[u8], fingerprint: Fingerprint) {
        let (directory, name) = split(path);
        let is_apart = !self.rest.is_empty() && self.rest.contains_key(path);
        match self.tables.get_mut(directory) {
            Some(table) if !is_apart && (table.len() < TABLE_SIZE || table.contains_key(name)) => {
                table.insert(name.into(), fingerprint);
            }
            None if !is_apart => {
                self.tables.insert_mut(directory.into(), HashMap::from_iter([(name.into(), fingerprint)]));
            }
            _ => self.rest.insert_mut(path.into(), fingerprint),
        }
    }

    pub(super) fn remove(&mut self, path: &[u8]) {
        let (directory, name) = split(path);
        if self.tables.get_mut(directory).is_some_and(|table| table.remove(name).is_some() && table.is_empty()) {
            self.tables.remove_mut(directory);
        }
        self.rest.remove_mut(path);
    }

    /// In no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Vec<u8>, Fingerprint)> {
        let tabled = self.tables.iter().flat_map(|(directory, table)| {
            table.iter().map(|(name, fingerprint)| (join(directory, name).to_vec(), *fingerprint))
        });
        tabled.chain(self.rest.iter().map(|(path, fingerprint)| (path.to_vec(), *fingerprint)))
    }
}
