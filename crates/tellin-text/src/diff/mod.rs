//! The differences between two texts, by line, as GNU diff chooses them.
//!
//! Many scripts of equal length turn one text into another. Which one comes out depends on every step here: trimming
//! the common ends, setting aside lines that confuse the search, the order of the search, and sliding the changes.

mod classes;
pub mod git;
mod histogram;
mod print;
mod search;
mod slide;
mod thin;

use crate::{Fuel, Meter, Stopped};
use search::Patience;
use std::ops::Range;

pub use classes::{Equality, Spacing, is_space};
pub use print::{Palette, Pen};

/// Grants bytes that are about to be allocated. False means that the work must stop.
pub type Memory<'a> = &'a dyn Fn(usize) -> bool;

fn reserve(memory: Memory, size: usize) -> Result<(), Stopped> {
    if memory(size) { Ok(()) } else { Err(Stopped) }
}

/// A text, with where each of its lines starts.
pub struct Lines<'a> {
    text: &'a [u8],
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8], memory: Memory) -> Result<Self, Stopped> {
        let most = memchr::memchr_iter(b'\n', text).count() + 2;
        reserve(memory, most * size_of::<usize>())?;
        let mut starts = Vec::with_capacity(most);
        starts.push(0);
        starts.extend(memchr::memchr_iter(b'\n', text).map(|end| end + 1));
        starts.extend(text.last().filter(|&&last| last != b'\n').map(|_| text.len()));
        Ok(Lines { text, starts })
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// One line, with its newline if it has one.
    #[inline]
    pub fn get(&self, index: usize) -> &'a [u8] {
        self.span(index..index + 1)
    }

    #[inline]
    pub fn span(&self, lines: Range<usize>) -> &'a [u8] {
        &self.text[self.starts[lines.start]..self.starts[lines.end]]
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub equality: Equality,
    /// Find a shortest script, however long that takes.
    pub minimal: bool,
    /// How many lines of the common ends take part. It should be no less than the context to be shown.
    pub horizon: usize,
}

/// The lines of the old text, and those of the new one that replace them. One of the two may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub lines: [Range<usize>; 2],
    /// For the caller to set on a change that is shown only beside others.
    pub ignorable: bool,
}

/// The bytes that the search needs for each line: its class, its counts, its marks, two diagonals and a change.
const WORKING_SIZE: usize = 72;

pub fn compare(texts: &[Lines; 2], options: Options, fuel: Fuel, memory: Memory) -> Result<Vec<Change>, Stopped> {
    let ([old, new], meter) = (texts, &mut Meter::new(fuel));
    let shorter = old.count().min(new.count());
    let prefix = (0..shorter).take_while(|&index| old.get(index) == new.get(index)).count();
    let prefix = prefix.saturating_sub(options.horizon);
    let same_from_end = |back: &usize| old.get(old.count() - 1 - back) == new.get(new.count() - 1 - back);
    let suffix = (0..shorter - prefix).take_while(same_from_end).count().saturating_sub(options.horizon);
    meter.spend(prefix + suffix)?;

    let middles = [prefix..old.count() - suffix, prefix..new.count() - suffix];
    let total = middles[0].len() + middles[1].len();
    reserve(memory, if total < i32::MAX as usize / 2 { total * WORKING_SIZE } else { isize::MAX as usize })?;
    let (classes, class_count) = classes::number(texts, middles, options.equality, meter, memory)?;
    let mut changed = match options.minimal {
        true => classes.each_ref().map(|side| vec![false; side.len()]),
        false => thin::set_aside(&classes, class_count),
    };
    search::mark(&classes, &mut changed, if options.minimal { Patience::Endless } else { Patience::Gnu }, meter)?;
    let [old_changed, new_changed] = &mut changed;
    slide::settle(&classes[0], old_changed, new_changed, meter)?;
    slide::settle(&classes[1], new_changed, old_changed, meter)?;
    Ok(changes_of(&changed, prefix))
}

/// The marks start after `prefix` lines.
fn changes_of(changed: &[Vec<bool>; 2], prefix: usize) -> Vec<Change> {
    let (mut changes, mut at) = (Vec::new(), [0, 0]);
    while at[0] < changed[0].len() || at[1] < changed[1].len() {
        let ends = [0, 1].map(|side| slide::run_end(&changed[side], at[side]));
        if ends != at {
            changes.push(Change { lines: [0, 1].map(|side| prefix + at[side]..prefix + ends[side]), ignorable: false });
        }
        at = ends.map(|end| end + 1);
    }
    changes
}

/// Changes that are close enough to share their context.
pub struct Hunk<'a> {
    pub changes: &'a [Change],
    /// The lines of each text, context included.
    pub lines: [Range<usize>; 2],
}

/// Groups changes into hunks, and leaves out those whose changes are all ignorable.
pub fn hunks<'a>(texts: &[Lines; 2], changes: &'a [Change], context: usize) -> impl Iterator<Item = Hunk<'a>> {
    let counts = texts.each_ref().map(Lines::count);
    let context = context.min(counts[0].max(counts[1]) + 1);
    let is_near = move |before: &Change, after: &Change| {
        after.lines[0].start - before.lines[0].end < if after.ignorable { context } else { 2 * context + 1 }
    };
    changes.chunk_by(is_near).filter(|group| group.iter().any(|change| !change.ignorable)).map(move |changes| {
        let (first, last) = (&changes[0].lines, &changes[changes.len() - 1].lines);
        let widened =
            |side: usize| first[side].start.saturating_sub(context)..counts[side].min(last[side].end + context);
        Hunk { changes, lines: [0, 1].map(widened) }
    })
}
