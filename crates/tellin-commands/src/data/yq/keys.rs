//! Finding many keys in one mapping, without a pass over it for each.

use super::tree::{Id, Tree};
use crate::frame::*;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use std::hash::BuildHasher;
use tellin_kernel::memory::Charge;

/// A mapping with up to this many children is searched in order.
const FEW: usize = 32;

/// An index of a mapping's keys. While it is in use the mapping may gain entries, but its keys must stay as they are.
pub(super) struct Keys {
    mapping: Id,
    /// The first place of each key, among the first `known` children.
    places: HashTable<usize>,
    known: usize,
    charge: Charge,
}

impl Keys {
    pub fn of(mapping: Id) -> Keys {
        Keys { mapping, places: HashTable::new(), known: 0, charge: Charge::default() }
    }

    /// As [`Tree::find`].
    pub fn find(&mut self, tree: &Tree, key: &[u8]) -> Result<Option<usize>> {
        let children = &tree[self.mapping].children;
        if children.len() <= FEW {
            return tree.find(self.mapping, key);
        }
        let text = |place: usize| &tree[children[place]].text[..];
        let hash = |key: &[u8]| FixedState::default().hash_one(key);
        self.charge.set(children.len() * 2 * size_of::<usize>())?;
        for place in (self.known..children.len()).step_by(2) {
            let new = text(place);
            tree.process.tick(1 + new.len() / 64)?;
            self.places.entry(hash(new), |&old| text(old) == new, |&old| hash(text(old))).or_insert(place);
        }
        self.known = children.len();
        tree.process.tick(1 + key.len() / 64)?;
        Ok(self.places.find(hash(key), |&place| text(place) == key).copied())
    }
}
