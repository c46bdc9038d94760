//! The pattern space and the hold space.

use tellin_kernel::memory::Buffer;

#[derive(Default)]
pub struct Space {
    buffer: Buffer,
    /// How much of `buffer` has been deleted. To move the rest down at each `D` would take quadratic time.
    start: usize,
    /// Whether its last line lacked a terminator, which it then lacks when printed too.
    pub unterminated: bool,
}

impl Space {
    #[inline]
    pub fn text(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    #[inline]
    pub fn text_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[self.start..]
    }

    /// For appending only: the buffer may start with deleted bytes.
    #[inline]
    pub fn end(&mut self) -> &mut Buffer {
        &mut self.buffer
    }

    #[inline]
    pub fn clear(&mut self) {
        self.buffer.clear();
        self.start = 0;
    }

    /// Takes the text of `other`, and leaves it a buffer to be cleared and used again.
    #[inline]
    pub fn take_from(&mut self, other: &mut Buffer) {
        std::mem::swap(&mut self.buffer, other);
        self.start = 0;
    }

    /// Drops the last byte if it is `terminator`, and tells whether it was.
    #[inline]
    pub fn strip(&mut self, terminator: u8) -> bool {
        let is_there = self.text().last() == Some(&terminator);
        self.buffer.truncate(self.buffer.len() - usize::from(is_there));
        is_there
    }

    /// Deletes the first `length` bytes, in time that is on average in proportion to them.
    pub fn delete_front(&mut self, length: usize) {
        self.start += length;
        if self.start >= self.text().len() {
            self.buffer.drain_front(std::mem::take(&mut self.start));
        }
    }
}
