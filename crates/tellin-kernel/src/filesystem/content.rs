//! The bytes of a file in memory: sparse chunks, shared between snapshots until written.

use std::ops::Range;

const CHUNK: usize = 64 << 10;
/// What each chunk but the first counts for beside its bytes, so that scattered writes cannot outgrow the quota.
const CHUNK_FLOOR: usize = 256;
static ZEROS: [u8; 4096] = [0; 4096];

/// A chunk may be short or missing: what it lacks reads as zeros.
#[derive(Clone, Default)]
pub(crate) struct Content {
    chunks: Option<rpds::RedBlackTreeMapSync<u64, Vec<u8>>>,
    size: u64,
    stored: u64,
}

/// The index of each chunk that `length` bytes at `offset` touch, with their place in it.
fn pieces(offset: u64, length: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
    let (mut position, end) = (offset, offset + length as u64);
    std::iter::from_fn(move || {
        let (index, start) = (position / CHUNK as u64, (position % CHUNK as u64) as usize);
        let count = (end - position).min((CHUNK - start) as u64) as usize;
        position += count as u64;
        (count > 0).then_some((index, start..start + count))
    })
}

fn cost(index: u64, length: usize) -> u64 {
    (if index == 0 || length == 0 { length } else { length.max(CHUNK_FLOOR) }) as u64
}

impl Content {
    pub(super) fn size(&self) -> u64 {
        self.size
    }

    /// The bytes that are really kept, leaving out holes.
    pub(super) fn stored(&self) -> u64 {
        self.stored
    }

    /// Whether neither has been changed since one was cloned from the other.
    pub(super) fn is_shared_with(&self, other: &Content) -> bool {
        match (&self.chunks, &other.chunks) {
            _ if self.size != other.size => false,
            (Some(own), Some(others)) => own.ptr_eq(others),
            (own, others) => own.is_none() && others.is_none(),
        }
    }

    fn chunk(&self, index: u64) -> &[u8] {
        self.chunks.as_ref().and_then(|chunks| chunks.get(&index)).map_or(&[], Vec::as_slice)
    }

    /// The bytes that are kept, in order, each piece with its offset.
    pub(super) fn extents(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.chunks.iter().flatten().map(|(index, chunk)| (index * CHUNK as u64, chunk.as_slice()))
    }

    /// Some of the bytes from `offset` on: none only at the end.
    pub(crate) fn span(&self, offset: u64) -> &[u8] {
        if offset >= self.size {
            return &[];
        }
        let start = (offset % CHUNK as u64) as usize;
        match self.chunk(offset / CHUNK as u64).get(start..) {
            Some(bytes) if !bytes.is_empty() => bytes,
            _ => &ZEROS[..(self.size - offset).min(ZEROS.len().min(CHUNK - start) as u64) as usize],
        }
    }

    pub(super) fn read(&self, buffer: &mut [u8], offset: u64) -> usize {
        let mut total = 0;
        loop {
            let count = crate::io::copy_from(self.span(offset.saturating_add(total as u64)), 0, &mut buffer[total..]);
            total += count;
            if count == 0 || total == buffer.len() {
                return total;
            }
        }
    }

    /// How much [`Content::stored`] would grow by a write.
    pub(super) fn growth(&self, offset: u64, length: usize) -> u64 {
        let growth = |(index, range): (u64, Range<usize>)| {
            cost(index, range.end).saturating_sub(cost(index, self.chunk(index).len()))
        };
        pieces(offset, length).map(growth).sum()
    }

    pub(super) fn write(&mut self, mut bytes: &[u8], offset: u64) {
        self.size = self.size.max(offset + bytes.len() as u64);
        let chunks = self.chunks.get_or_insert_with(rpds::RedBlackTreeMap::new_sync);
        for (index, range) in pieces(offset, bytes.len()) {
            let piece;
            (piece, bytes) = bytes.split_at(range.len());
            let mut fresh = Vec::new();
            let chunk = chunks.get_mut(&index).unwrap_or(&mut fresh);
            self.stored -= cost(index, chunk.len());
            if range.end > chunk.capacity() {
                chunk.reserve_exact(range.end.max(chunk.capacity() * 2).min(CHUNK) - chunk.len());
            }
            chunk.resize(chunk.len().max(range.start), 0);
            let overlap = crate::io::copy_from(piece, 0, &mut chunk[range.start..]);
            chunk.extend_from_slice(&piece[overlap..]);
            self.stored += cost(index, chunk.len());
            if !fresh.is_empty() {
                chunks.insert_mut(index, fresh);
            }
        }
    }

    pub(super) fn resize(&mut self, size: u64) {
        if size == 0 {
            *self = Content::default();
        }
        if let Some(chunks) = self.chunks.as_mut().filter(|_| size < self.size) {
            let (last, kept) = (size / CHUNK as u64, (size % CHUNK as u64) as usize);
            while let Some((&index, chunk)) = chunks.last().filter(|(index, _)| **index > last) {
                self.stored -= cost(index, chunk.len());
                chunks.remove_mut(&index);
            }
            if let Some(chunk) = chunks.get_mut(&last) {
                self.stored -= cost(last, chunk.len());
                chunk.truncate(kept);
                chunk.shrink_to_fit();
                self.stored += cost(last, chunk.len());
                if kept == 0 {
                    chunks.remove_mut(&last);
                }
            }
        }
        self.size = size;
    }
}
