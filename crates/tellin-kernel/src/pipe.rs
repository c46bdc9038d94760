//! The buffer that pipes, fifos and captures share.

use std::cell::{Cell, RefCell};

use crate::Result;
use crate::memory::Buffer;
use crate::task::Waiters;

pub(crate) const PIPE_CAPACITY: usize = 64 << 10;
/// Writes up to this size are never interleaved with others.
const ATOMIC_WRITE: usize = 4096;

/// One side of a pipe.
#[derive(Default)]
pub(crate) struct Side {
    pub(crate) open: Cell<usize>,
    /// How often this side has been opened, so that a fifo's opener notices a peer that came and went.
    pub(crate) openings: Cell<u64>,
    pub(crate) waiters: Waiters,
}

pub(crate) struct Pipe {
    pub(crate) number: u64,
    capacity: usize,
    bytes: RefCell<Buffer>,
    /// How much of `bytes` has been read.
    start: Cell<usize>,
    pub(crate) readers: Side,
    pub(crate) writers: Side,
    /// Its reading and writing descriptions, kept on the real machine until they are made real.
    pub(crate) ends: Cell<[std::rc::Weak<crate::description::Description>; 2]>,
}

impl Pipe {
    pub(crate) fn new(number: u64, capacity: usize) -> Pipe {
        let (readers, writers) = Default::default();
        Pipe {
            number,
            capacity,
            bytes: RefCell::default(),
            start: Cell::new(0),
            readers,
            writers,
            ends: Cell::default(),
        }
    }

    /// Counts an end as opened or closed, and wakes the other side to see it.
    pub(crate) fn count_end(&self, reads: bool, writes: bool, opened: bool) {
        for (counted, side, other) in [(reads, &self.readers, &self.writers), (writes, &self.writers, &self.readers)] {
            if counted {
                side.open.set(if opened { side.open.get() + 1 } else { side.open.get() - 1 });
                side.openings.set(side.openings.get() + u64::from(opened));
                other.waiters.wake_all();
            }
        }
    }

    fn length(&self) -> usize {
        self.bytes.borrow().len() - self.start.get()
    }

    /// Whether a read would return at once, with data or the end.
    pub(crate) fn is_readable(&self) -> bool {
        self.length() > 0 || self.writers.open.get() == 0
    }

    /// Shows the unread bytes to `take`, which says how many it has consumed.
    pub(crate) fn consume(&self, take: impl FnOnce(&[u8]) -> Result<usize>) -> Result<usize> {
        let mut bytes = self.bytes.borrow_mut();
        let count = take(&bytes[self.start.get()..])?;
        self.start.set(self.start.get() + count);
        if self.start.get() == bytes.len() {
            bytes.clear();
            self.start.set(0);
        }
        self.writers.waiters.wake_all();
        Ok(count)
    }

    pub(crate) fn is_capture(&self) -> bool {
        self.capacity != PIPE_CAPACITY
    }

    /// Shows the unread bytes, and consumes none.
    pub(crate) fn show<T>(&self, look: impl FnOnce(&[u8]) -> T) -> T {
        look(&self.bytes.borrow()[self.start.get()..])
    }

    fn room(&self) -> usize {
        self.capacity.saturating_sub(self.length())
    }

    /// Whether [`Pipe::offer`] would take any of `data`.
    pub(crate) fn has_room_for(&self, data: &[u8]) -> bool {
        self.room() >= data.len().min(ATOMIC_WRITE)
    }

    /// Takes as much of `data` as fits, which may be nothing.
    pub(crate) fn offer(&self, data: &[u8]) -> Result<usize> {
        if !self.has_room_for(data) {
            return Ok(0);
        }
        let count = self.room().min(data.len());
        let mut bytes = self.bytes.borrow_mut();
        if bytes.len() + count > self.capacity {
            bytes.drain_front(self.start.take());
        }
        bytes.extend(&data[..count])?;
        if self.capacity == PIPE_CAPACITY {
            self.readers.waiters.wake_all();
        }
        Ok(count)
    }

    /// Returns bytes that were read to the front, even past the capacity.
    pub(crate) fn put_back(&self, data: &[u8]) -> Result<()> {
        let mut bytes = Buffer::from_slice(data)?;
        bytes.extend(&self.take_all())?;
        self.bytes.replace(bytes);
        self.readers.waiters.wake_all();
        Ok(())
    }

    pub(crate) fn take_all(&self) -> Buffer {
        let mut bytes = self.bytes.take();
        bytes.drain_front(self.start.take());
        bytes
    }
}
