//! Arrays, and objects that keep the order of their keys.

use super::Value;
use hashbrown::HashTable;
use std::cell::Cell;
use std::hash::BuildHasher;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use tellin_kernel::memory::{self, Charge, Counted, Text};
use tellin_kernel::{Process, Result};

/// The reference counts, the header and the allocator's bookkeeping.
const OVERHEAD: usize = 80;
/// Up to this many entries are searched in order.
const SMALL: usize = 16;

pub struct Array(Counted<Value>);

impl Array {
    #[expect(clippy::new_without_default, reason = "it charges the budget")]
    pub fn new() -> Array {
        memory::note(OVERHEAD);
        Array(Counted::new())
    }

    /// The array to change, which is a copy if it was shared.
    #[inline]
    pub fn own<'a>(array: &'a mut Rc<Array>, process: &Process) -> Result<&'a mut Array> {
        if Rc::strong_count(array) > 1 {
            process.tick(array.len())?;
            Charge::new(array.len() * size_of::<Value>())?;
        }
        Ok(Rc::make_mut(array))
    }
}

impl Clone for Array {
    fn clone(&self) -> Array {
        memory::note(OVERHEAD);
        Array(self.0.clone())
    }
}

impl Deref for Array {
    type Target = Counted<Value>;

    #[inline]
    fn deref(&self) -> &Counted<Value> {
        &self.0
    }
}

impl DerefMut for Array {
    #[inline]
    fn deref_mut(&mut self) -> &mut Counted<Value> {
        &mut self.0
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        memory::release(OVERHEAD);
        dismantle(self.0.iter_mut());
    }
}

pub struct Object {
    /// A removed entry leaves a gap, until half are gaps.
    entries: Counted<Option<(Text, Value)>>,
    index: Option<Box<Index>>,
    length: usize,
}

#[derive(Clone, Default)]
struct Index {
    positions: HashTable<usize>,
    hasher: foldhash::fast::RandomState,
    charge: Charge,
}

impl Object {
    #[expect(clippy::new_without_default, reason = "it charges the budget")]
    pub fn new() -> Object {
        memory::note(OVERHEAD);
        Object { entries: Counted::new(), index: None, length: 0 }
    }

    /// The object to change, which is a copy if it was shared.
    #[inline]
    pub fn own<'a>(object: &'a mut Rc<Object>, process: &Process) -> Result<&'a mut Object> {
        if Rc::strong_count(object) > 1 {
            process.tick(object.len())?;
            Charge::new(object.entries.len() * size_of::<(Text, Value)>())?;
        }
        Ok(Rc::make_mut(object))
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Text, Value)> {
        self.entries.iter().flatten()
    }

    pub fn sorted(&self) -> Result<Counted<&(Text, Value)>> {
        let mut entries = Counted::collect(self.iter())?;
        entries.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        Ok(entries)
    }

    /// The first entry at `position` or later, and the position after it.
    #[inline]
    pub(crate) fn entry_from(&self, position: usize) -> Option<(&(Text, Value), usize)> {
        (position..self.entries.len()).find_map(|position| Some((self.entries[position].as_ref()?, position + 1)))
    }

    #[inline]
    fn position(&self, key: &[u8]) -> Option<usize> {
        if key.len() >= 64 {
            tellin_kernel::spend_fuel(key.len() / 64);
        }
        let holds = |entry: &Option<(Text, Value)>| entry.as_ref().is_some_and(|entry| *entry.0 == *key);
        match &self.index {
            None => self.entries.iter().position(holds),
            Some(index) => index.positions.find(index.hasher.hash_one(key), |&at| holds(&self.entries[at])).copied(),
        }
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&Value> {
        self.entries[self.position(key)?].as_ref().map(|entry| &entry.1)
    }

    pub fn get_mut(&mut self, key: &[u8]) -> Option<&mut Value> {
        let position = self.position(key)?;
        self.entries[position].as_mut().map(|entry| &mut entry.1)
    }

    /// A key that is already there keeps its place.
    #[inline]
    pub fn insert(&mut self, key: Text, value: Value) -> Result<()> {
        if let Some(old) = self.get_mut(&key) {
            *old = value;
            return Ok(());
        }
        self.entries.push(Some((key, value)))?;
        self.length += 1;
        if self.entries.len() > SMALL { self.extend_index() } else { Ok(()) }
    }

    fn extend_index(&mut self) -> Result<()> {
        let Index { positions, hasher, charge } = &mut **self.index.get_or_insert_default();
        charge.set(self.entries.capacity() * 2 * size_of::<usize>())?;
        // A gap is hashed by its position, so that gaps do not pile up in one bucket.
        let hash = |&at: &usize| match &self.entries[at] {
            Some((key, _)) => hasher.hash_one(&**key),
            None => hasher.hash_one(at),
        };
        for position in positions.len()..self.entries.len() {
            positions.insert_unique(hash(&position), position, hash);
        }
        Ok(())
    }

    pub fn remove(&mut self, key: &[u8]) -> Result<()> {
        let Some(position) = self.position(key) else { return Ok(()) };
        self.entries[position] = None;
        self.length -= 1;
        if self.length * 2 < self.entries.len() {
            self.entries.retain(Option::is_some);
            self.index = None;
            if self.length > SMALL {
                self.extend_index()?;
            }
        }
        Ok(())
    }

    fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.entries.iter_mut().flatten().map(|entry| &mut entry.1)
    }
}

impl Clone for Object {
    fn clone(&self) -> Object {
        memory::note(OVERHEAD);
        Object { entries: self.entries.clone(), index: self.index.clone(), length: self.length }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        memory::release(OVERHEAD);
        dismantle(self.values_mut());
    }
}

/// Drops the containers among `children`: by recursion near the top, and from a list below that.
#[inline]
fn dismantle<'a>(children: impl Iterator<Item = &'a mut Value>) {
    thread_local!(static DEPTH: Cell<u8> = const { Cell::new(0) });
    fn nested<'a>(children: impl Iterator<Item = &'a mut Value>) -> impl Iterator<Item = Value> {
        children.filter(|child| child.is_container()).map(std::mem::take)
    }
    let depth = DEPTH.get();
    if depth < 64 {
        DEPTH.set(depth + 1);
        nested(children).for_each(drop);
        DEPTH.set(depth);
        return;
    }
    let mut pending: Vec<Value> = nested(children).collect();
    while let Some(mut value) = pending.pop() {
        match &mut value {
            Value::Array(array) => pending.extend(nested(Rc::get_mut(array).into_iter().flat_map(|it| it.iter_mut()))),
            Value::Object(object) => {
                pending.extend(nested(Rc::get_mut(object).into_iter().flat_map(Object::values_mut)))
            }
            _ => {}
        }
    }
}
