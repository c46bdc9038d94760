//! Sorting as many lines as fit in memory.
//!
//! Records are ordered seven bytes at a time: those bytes are kept as a number beside each record's place, so that most
//! comparisons touch no text. Records that tie go on to their next seven.

use super::key::Order;
use crate::frame::*;
use std::ops::Range;
use tellin_kernel::Process;
use tellin_kernel::memory::Buffer;

/// Places are 32 bits wide.
pub const LARGEST_BATCH: usize = 1 << 30;
const STEP: usize = 7;
/// Ranges up to this long are quicker to compare whole.
const SHORT_RANGE: usize = 4;
/// The most entries that are sorted without a look at the deadline.
const LONGEST_STRETCH: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Entry {
    /// `STEP` bytes of the record, then how many it had left, up to one more than `STEP`.
    digit: u64,
    start: u32,
    /// The length of what is compared.
    length: u32,
}

impl Entry {
    #[inline]
    fn compared(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..][..self.length as usize]
    }

    #[inline]
    fn load(&mut self, text: &[u8], depth: usize) {
        let (rest, left) = (&text[self.start as usize + depth..], self.length as usize - depth);
        let word =
            rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|index| *rest.get(index).unwrap_or(&0)));
        self.digit = u64::from_be_bytes(word) & !(u64::MAX >> (8 * left.min(STEP))) | left.min(STEP + 1) as u64;
    }
}

/// Without keys, a record is a line and its terminator. With them, the encoded keys come first, and before the record
/// stand the lengths of the keys and of the line.
pub struct Batch<'a> {
    order: &'a Order,
    terminator: u8,
    text: Buffer,
    entries: List<Entry>,
    scratch: Buffer,
}

fn narrow(size: usize) -> Result<u32> {
    u32::try_from(size).map_err(|_| Error::unsupported("lines of more than 1 GiB"))
}

impl<'a> Batch<'a> {
    pub fn new(order: &'a Order, terminator: u8) -> Self {
        Batch { order, terminator, text: Buffer::new(), entries: List::default(), scratch: Buffer::new() }
    }

    pub fn size(&self) -> usize {
        self.text.len() + size_of_val(&self.entries[..])
    }

    pub fn add(&mut self, block: &[u8], process: &Process) -> Result {
        if self.order.keys.is_empty() {
            let mut start = narrow(self.text.len())?;
            narrow(self.text.len() + block.len() + 1)?;
            self.text.reserve(block.len() + 1)?;
            self.text.extend(chomp(block, self.terminator))?;
            self.text.push(self.terminator)?;
            for line in split_lines(block, self.terminator) {
                self.entries.push(Entry { digit: 0, start, length: line.len() as u32 })?;
                start += line.len() as u32 + 1;
            }
            return Ok(());
        }
        for line in split_lines(block, self.terminator) {
            self.text.extend(&[0; 8])?;
            let start = self.text.len();
            self.order.encode(process, line, &mut self.scratch, &mut self.text)?;
            let keys = self.text.len() - start;
            self.text.extend(line)?;
            self.text.push(self.terminator)?;
            narrow(self.text.len())?;
            self.text[start - 8..start].copy_from_slice(&((keys as u64) << 32 | line.len() as u64).to_ne_bytes());
            let length = if self.order.stable { keys } else { keys + line.len() };
            self.entries.push(Entry { digit: 0, start: start as u32, length: length as u32 })?;
        }
        Ok(())
    }

    fn sort(&mut self, process: &Process) -> Result<(), Errno> {
        let (text, mut pending) = (&self.text[..], List::<(Range<usize>, usize)>::default());
        let mut next = Some((0..self.entries.len(), 0));
        while let Some((range, depth)) = next {
            let (mut start, entries) = (range.start, &mut self.entries[range]);
            process.tick(entries.len())?;
            if entries.len() <= SHORT_RANGE {
                entries.sort_unstable_by_key(|entry| (&entry.compared(text)[depth..], entry.start));
            } else {
                entries.iter_mut().for_each(|entry| entry.load(text, depth));
                sort_by_number(entries, |entry| entry.digit, process)?;
                for ties in entries.chunk_by_mut(|left, right| left.digit == right.digit) {
                    if ties.len() > 1 && usize::from(ties[0].digit as u8) > STEP {
                        pending.push((start..start + ties.len(), depth + STEP))?;
                    } else if ties.len() > 1 && self.order.stable {
                        sort_by_number(ties, |entry| entry.start.into(), process)?;
                    }
                    start += ties.len();
                }
            }
            next = pending.pop();
        }
        Ok(())
    }

    /// Gives each line in order, with its terminator, and empties the batch.
    pub fn drain(
        &mut self,
        unique: bool,
        process: &Process,
        mut write: impl FnMut(&[u8]) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        self.sort(process)?;
        if self.order.descending {
            self.entries.reverse();
        }
        let (text, mut previous) = (&self.text[..], None);
        for entry in self.entries.iter() {
            if unique && previous.replace(entry.compared(text)) == Some(entry.compared(text)) {
                continue;
            }
            let (before, record) = text.split_at(entry.start as usize);
            let lengths = before.last_chunk().filter(|_| !self.order.keys.is_empty());
            let lengths = lengths.map_or(entry.length.into(), |lengths| u64::from_ne_bytes(*lengths));
            write(&record[(lengths >> 32) as usize..][..=lengths as u32 as usize])?;
        }
        (self.text, self.entries) = Default::default();
        Ok(())
    }
}

fn sort_by_number(
    entries: &mut [Entry],
    number: impl Fn(&Entry) -> u64 + Copy,
    process: &Process,
) -> Result<(), Errno> {
    process.tick(entries.len())?;
    if entries.len() <= LONGEST_STRETCH {
        entries.sort_unstable_by_key(number);
        return Ok(());
    }
    let (low, _, high) = entries.select_nth_unstable_by_key(entries.len() / 2, number);
    sort_by_number(low, number, process)?;
    sort_by_number(high, number, process)
}
