//! A vector whose capacity is charged to the budget before it grows. What its items own is not.

use std::ops::{Deref, DerefMut};

use crate::{Result, memory};

#[derive(Debug)]
pub struct Counted<T>(Vec<T>);

impl<T> Counted<T> {
    pub const fn new() -> Self {
        Counted(Vec::new())
    }

    pub fn collect(items: impl IntoIterator<Item = T>) -> Result<Self> {
        let mut counted = Counted::new();
        counted.extend(items)?;
        Ok(counted)
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) -> Result<()> {
        if self.0.len() == self.0.capacity() {
            self.grow(1)?;
        }
        self.0.push(item);
        Ok(())
    }

    /// Makes room first, so that the item can be built in its place.
    #[inline(always)]
    pub fn push_with(&mut self, make: impl FnOnce() -> T) -> Result<()> {
        self.reserve(1)?;
        self.0.extend(std::iter::once_with(make));
        Ok(())
    }

    pub fn insert(&mut self, index: usize, item: T) -> Result<()> {
        self.reserve(1)?;
        self.0.insert(index, item);
        Ok(())
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) -> Result<()> {
        let mut items = items.into_iter();
        self.reserve(items.size_hint().0)?;
        items.try_for_each(|item| self.push(item))
    }

    /// Moves the items of `other` from `start` on to the end of this one.
    #[inline]
    pub fn take_from(&mut self, other: &mut Self, start: usize) -> Result<()> {
        self.reserve(other.len() - start)?;
        self.0.extend(other.0.drain(start..));
        Ok(())
    }

    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    #[inline]
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        if self.0.capacity() - self.0.len() < more { self.grow(more) } else { Ok(()) }
    }

    /// Doubles, but near the limit takes only half of what is left, so that data which fits is not refused.
    #[cold]
    #[inline(never)]
    fn grow(&mut self, more: usize) -> Result<()> {
        let spare = self.0.capacity().min(memory::available() / 2 / size_of::<T>().max(1)).max(8);
        let capacity = self.0.len().saturating_add(more).max(self.0.capacity() + spare);
        memory::charge((capacity - self.0.capacity()).saturating_mul(size_of::<T>()))?;
        self.0.reserve_exact(capacity - self.0.len());
        Ok(())
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    pub fn remove(&mut self, index: usize) -> T {
        self.0.remove(index)
    }

    #[inline]
    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    #[inline]
    pub fn drain_from(&mut self, start: usize) -> std::vec::Drain<'_, T> {
        self.0.drain(start..)
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }
}

impl<T> From<Vec<T>> for Counted<T> {
    fn from(items: Vec<T>) -> Self {
        memory::note(items.capacity() * size_of::<T>());
        Counted(items)
    }
}

impl<T: serde::Serialize> serde::Serialize for Counted<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de, T: serde::Deserialize<'de>> serde::Deserialize<'de> for Counted<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Counted::from)
    }
}

impl<T> Default for Counted<T> {
    fn default() -> Self {
        Counted::new()
    }
}

/// A copy on write is made where nothing ticks, so it pays its own fuel.
impl<T: Clone> Clone for Counted<T> {
    fn clone(&self) -> Self {
        crate::spend_fuel(self.0.len() / 2);
        let items = self.0.clone();
        memory::note(items.capacity() * size_of::<T>());
        Counted(items)
    }
}

impl<T> Drop for Counted<T> {
    #[inline]
    fn drop(&mut self) {
        if self.0.capacity() > 0 {
            memory::release(self.0.capacity() * size_of::<T>());
        }
    }
}

impl<T> Deref for Counted<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Counted<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}
