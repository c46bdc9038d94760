//! An output stream kept in memory.

use std::collections::VecDeque;

/// Keeps the first and last halves of `limit` bytes, and drops the middle.
#[derive(Debug, Default)]
pub struct Captured {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    is_truncated: bool,
}

impl Captured {
    pub(crate) fn new(limit: Option<usize>) -> Captured {
        Captured { limit: limit.unwrap_or(usize::MAX), ..Captured::default() }
    }

    pub(crate) fn append(&mut self, bytes: &[u8]) {
        let tail_limit = self.limit / 2;
        let (head, rest) = bytes.split_at(bytes.len().min(self.limit - tail_limit - self.head.len()));
        self.head.extend_from_slice(head);
        let excess = (self.tail.len() + rest.len()).saturating_sub(tail_limit);
        let from_tail = excess.min(self.tail.len());
        self.tail.drain(..from_tail);
        self.tail.extend(&rest[excess - from_tail..]);
        self.is_truncated |= excess > 0;
    }

    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.head.extend(self.tail);
        self.head
    }
}
