//! A vector that counts toward the memory limit.

use std::ops::{Deref, DerefMut};
use tellin_kernel::Result;
use tellin_kernel::memory::{self, Charge};

/// A vector whose capacity is charged before it is allocated. What its items own is not.
pub struct List<T> {
    items: Vec<T>,
    charge: Charge,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        List { items: Vec::new(), charge: Charge::default() }
    }
}

impl<T> List<T> {
    #[inline]
    pub fn push(&mut self, item: T) -> Result<()> {
        if self.items.len() == self.items.capacity() {
            self.grow()?;
        }
        self.items.push(item);
        Ok(())
    }

    /// Doubles, but near the limit takes only half of what is left, so that data which fits is not refused.
    #[cold]
    fn grow(&mut self) -> Result<()> {
        let added = self.items.len().min(memory::available() / 2 / size_of::<T>()).max(8);
        self.charge.grow(added * size_of::<T>())?;
        self.items.reserve_exact(added);
        Ok(())
    }

    pub fn pop(&mut self) -> Option<T> {
        self.items.pop()
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> DerefMut for List<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}
