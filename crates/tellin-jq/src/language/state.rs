//! The machine's bindings and stack. Both are persistent, so a choice point saves them without a copy.

use crate::Value;
use std::mem::take;
use std::rc::Rc;
use tellin_kernel::Result;
use tellin_kernel::memory::{self, Counted};

/// A list of bindings, or of the keys of a path, the latest first.
#[derive(Clone, Default)]
pub(super) struct Chain(Option<Rc<Link>>);

pub(super) struct Link {
    pub value: Value,
    /// For a filter that was passed to a function: its code, and the bindings that it sees.
    pub address: usize,
    pub captured: Chain,
    pub next: Chain,
}

const LINK_SIZE: usize = size_of::<Link>() + 32;

impl Chain {
    #[inline]
    pub fn first(&self) -> Option<&Link> {
        self.0.as_deref()
    }

    #[inline]
    pub fn skip(&self, count: usize) -> &Chain {
        (0..count).fold(self, |chain, _| chain.first().map_or(chain, |link| &link.next))
    }

    #[inline]
    pub fn value(&self, up: usize) -> Value {
        self.skip(up).first().map(|link| link.value.clone()).unwrap_or_default()
    }

    #[inline]
    pub fn closure(&self, up: usize) -> (usize, Chain) {
        self.skip(up).first().map(|link| (link.address, link.captured.clone())).unwrap_or_default()
    }

    #[inline]
    pub fn with(self, value: Value) -> Chain {
        self.with_link(value, 0, Chain::default())
    }

    #[inline]
    pub fn with_link(self, value: Value, address: usize, captured: Chain) -> Chain {
        memory::note(LINK_SIZE);
        Chain(Some(Rc::new(Link { value, address, captured, next: self })))
    }
}

impl Drop for Link {
    /// Takes apart what only this link holds, since a chain can be millions long.
    fn drop(&mut self) {
        memory::release(LINK_SIZE);
        let unshared = |chain: &mut Chain| chain.0.take().filter(|link| Rc::strong_count(link) == 1);
        let mut pending = Vec::from_iter(unshared(&mut self.captured));
        let mut next = unshared(&mut self.next);
        while let Some(mut shared) = next.take().or_else(|| pending.pop()) {
            if let Some(link) = Rc::get_mut(&mut shared) {
                pending.extend(unshared(&mut link.captured));
                next = unshared(&mut link.next);
            }
        }
    }
}

/// An operand, a saved value and path, or a return address and bindings.
#[derive(Clone, Default)]
pub(super) struct Slot {
    pub value: Value,
    pub chain: Chain,
    pub number: usize,
    below: usize,
}

/// Positions count from 1, and 0 is the bottom.
#[derive(Default)]
pub(super) struct Stack {
    slots: Counted<Slot>,
    pub top: usize,
    /// The slots up to here may be needed again after backtracking, so popping copies them.
    pub protected: usize,
}

impl Stack {
    #[inline]
    pub fn push(&mut self, value: Value) -> Result<()> {
        self.push_slot(value, Chain::default(), 0)
    }

    #[inline]
    pub fn push_slot(&mut self, value: Value, chain: Chain, number: usize) -> Result<()> {
        self.slots.push(Slot { value, chain, number, below: self.top })?;
        self.top = self.slots.len();
        Ok(())
    }

    #[inline]
    pub fn pop(&mut self) -> Slot {
        let slot = &mut self.slots[self.top - 1];
        let slot = if self.top > self.protected { take(slot) } else { slot.clone() };
        self.restore(slot.below, self.protected);
        slot
    }

    /// The slot `depth` below the top, to change in a way that backtracking does not undo.
    #[inline]
    pub fn slot(&mut self, depth: usize) -> &mut Slot {
        let position = (0..depth).fold(self.top, |position, _| self.slots[position - 1].below);
        &mut self.slots[position - 1]
    }

    /// Keeps all the slots for a new choice point, and gives what was protected before.
    #[inline]
    pub fn protect(&mut self) -> usize {
        std::mem::replace(&mut self.protected, self.slots.len())
    }

    #[inline]
    pub fn restore(&mut self, top: usize, protected: usize) {
        (self.top, self.protected) = (top, protected);
        self.slots.truncate(top.max(protected));
    }
}
