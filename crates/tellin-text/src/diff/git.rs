//! The differences that git chooses. It shares the search with GNU diff, but sets other lines aside before that, and
//! afterwards slides changes to where the indentation suggests that they belong.

use std::ops::Range;

use super::search::{self, Patience};
use super::{Change, Equality, Lines, Memory, WORKING_SIZE, changes_of, classes, histogram, is_space, reserve};
use crate::{Fuel, Meter, Stopped};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Algorithm {
    #[default]
    Myers,
    Minimal,
    Histogram,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Method {
    pub algorithm: Algorithm,
    pub equality: Equality,
    pub follows_indentation: bool,
}

pub fn compare(texts: &[Lines; 2], method: Method, fuel: Fuel, memory: Memory) -> Result<Vec<Change>, Stopped> {
    let (meter, counts) = (&mut Meter::new(fuel), texts.each_ref().map(Lines::count));
    let total = counts[0] + counts[1];
    reserve(memory, if total < i32::MAX as usize / 2 { total * WORKING_SIZE } else { isize::MAX as usize })?;
    let (classes, _) = classes::number(texts, counts.map(|count| 0..count), method.equality, meter, memory)?;
    let sides = [&classes[0][..], &classes[1][..]];
    let mut changed = match method.algorithm {
        Algorithm::Histogram => histogram::mark(sides, meter)?,
        other => mark(sides, other == Algorithm::Minimal, meter)?,
    };
    for side in [0, 1] {
        let text = method.follows_indentation.then_some(&texts[side]);
        let mut own = std::mem::take(&mut changed[side]);
        slide(sides[side], &mut own, &changed[1 - side], text, meter)?;
        changed[side] = own;
    }
    Ok(changes_of(&changed, 0))
}

/// A power of two near the square root.
pub(super) fn rough_root(number: usize) -> usize {
    1 << (usize::BITS - number.leading_zeros()).div_ceil(2)
}

#[derive(Clone, Copy, PartialEq)]
enum Rarity {
    Unmatched,
    Usual,
    Common,
}

/// Whether a common line lies among unmatched ones, where matching it would only cut a change in two.
fn is_stranded(lines: &[Rarity], at: usize) -> bool {
    let census = |near: &mut dyn Iterator<Item = &Rarity>| {
        let run = near.take(100).take_while(|line| **line != Rarity::Usual);
        run.fold(
            (0, 1),
            |(unmatched, common), line| {
                if *line == Rarity::Common { (unmatched, common + 1) } else { (unmatched + 1, common) }
            },
        )
    };
    let (before, after) = (census(&mut lines[..at].iter().rev()), census(&mut lines[at + 1..].iter()));
    before.0 > 0 && after.0 > 0 && 3 * (before.1 + after.1) < before.0 + after.0
}

pub(super) fn mark(sides: [&[u32]; 2], minimal: bool, meter: &mut Meter) -> Result<[Vec<bool>; 2], Stopped> {
    let prefix = sides[0].iter().zip(sides[1]).take_while(|(old, new)| old == new).count();
    let suffix = sides[0][prefix..]
        .iter()
        .rev()
        .zip(sides[1][prefix..].iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    let middles = sides.map(|side| side[prefix..side.len() - suffix].to_vec());
    let mut changed = [0, 1].map(|side| {
        let mut others = sides[1 - side].to_vec();
        others.sort_unstable();
        let rarity = |class: &u32| match others.partition_point(|other| other <= class)
            - others.partition_point(|other| other < class)
        {
            0 => Rarity::Unmatched,
            count if count >= rough_root(sides[side].len()).min(1024) => Rarity::Common,
            _ => Rarity::Usual,
        };
        let lines = Vec::from_iter(middles[side].iter().map(rarity));
        Vec::from_iter(
            (0..lines.len())
                .map(|at| lines[at] == Rarity::Unmatched || lines[at] == Rarity::Common && is_stranded(&lines, at)),
        )
    });
    meter.spend(sides[0].len() + sides[1].len())?;
    search::mark(&middles, &mut changed, if minimal { Patience::Endless } else { Patience::Git }, meter)?;
    Ok(changed.map(|marks| [vec![false; prefix], marks, vec![false; suffix]].concat()))
}

/// A run of changed lines, which may be empty. The two texts have equally many.
struct Group(Range<usize>);

impl Group {
    fn extend_down(&mut self, changed: &[bool]) {
        self.0.end += changed[self.0.end..].iter().take_while(|mark| **mark).count();
    }

    fn extend_up(&mut self, changed: &[bool]) {
        self.0.start -= changed[..self.0.start].iter().rev().take_while(|mark| **mark).count();
    }

    fn next(&mut self, changed: &[bool]) -> bool {
        let has_next = self.0.end < changed.len();
        if has_next {
            self.0 = self.0.end + 1..self.0.end + 1;
            self.extend_down(changed);
        }
        has_next
    }

    fn previous(&mut self, changed: &[bool]) {
        self.0 = self.0.start - 1..self.0.start - 1;
        self.extend_up(changed);
    }

    fn slide_up(&mut self, classes: &[u32], changed: &mut [bool]) -> bool {
        let Range { start, end } = self.0;
        let fits = start > 0 && classes[start - 1] == classes[end - 1];
        if fits {
            (changed[start - 1], changed[end - 1], self.0) = (true, false, start - 1..end - 1);
            self.extend_up(changed);
        }
        fits
    }

    fn slide_down(&mut self, classes: &[u32], changed: &mut [bool]) -> bool {
        let Range { start, end } = self.0;
        let fits = end < classes.len() && classes[start] == classes[end];
        if fits {
            (changed[start], changed[end], self.0) = (false, true, start + 1..end + 1);
            self.extend_down(changed);
        }
        fits
    }
}

fn slide(
    classes: &[u32],
    changed: &mut [bool],
    others: &[bool],
    text: Option<&Lines>,
    meter: &mut Meter,
) -> Result<(), Stopped> {
    let (mut own, mut other) = (Group(0..0), Group(0..0));
    own.extend_down(changed);
    other.extend_down(others);
    loop {
        // Sliding may join groups, and then it starts again.
        let (mut size, mut highest, mut faces_change) = (0, own.0.end, false);
        while size != own.0.len() {
            size = own.0.len();
            while own.slide_up(classes, changed) {
                other.previous(others);
            }
            (highest, faces_change) = (own.0.end, !other.0.is_empty());
            while own.slide_down(classes, changed) {
                other.next(others);
                faces_change |= !other.0.is_empty();
            }
            meter.spend(1 + (own.0.end - highest) / 8)?;
        }
        let lowest = own.0.end;
        let best = text.filter(|_| !faces_change && lowest > highest).and_then(|text| {
            let ends = highest.max(lowest.saturating_sub((size + 1).min(100)))..=lowest;
            let score = |end: usize| {
                [score_split(text, end), score_split(text, end - size)]
                    .into_iter()
                    .reduce(|one, other| (one.0 + other.0, one.1 + other.1))
            };
            let is_no_worse = |new: (i32, i32), old: (i32, i32)| 60 * (new.0 - old.0).signum() + new.1 - old.1 <= 0;
            ends.filter_map(|end| Some((end, score(end)?)))
                .reduce(|old, new| if is_no_worse(new.1, old.1) { new } else { old })
        });
        while own.0.end > highest && (faces_change && other.0.is_empty() || best.is_some_and(|best| own.0.end > best.0))
        {
            own.slide_up(classes, changed);
            other.previous(others);
        }
        if !own.next(changed) {
            return Ok(());
        }
        other.next(others);
    }
}

/// `None` for a blank line.
fn indentation(line: &[u8]) -> Option<i32> {
    let mut width = 0;
    for byte in line {
        match byte {
            b' ' => width += 1,
            b'\t' => width += 8 - width % 8,
            _ if is_space(*byte) => {}
            _ => return Some(width),
        }
        if width >= 200 {
            return Some(200);
        }
    }
    None
}

/// The indentation at a boundary before line `at`, and how odd a place that is for one.
fn score_split(text: &Lines, at: usize) -> (i32, i32) {
    let nearest = |lines: &mut dyn Iterator<Item = usize>| {
        let mut blanks = 0;
        for line in lines {
            if let found @ Some(_) = indentation(text.get(line)) {
                return (blanks, found);
            }
            blanks += 1;
            if blanks == 20 {
                return (blanks, Some(0));
            }
        }
        (blanks, None)
    };
    let own = (at < text.count()).then(|| indentation(text.get(at))).flatten();
    let ((blanks_before, before), (blanks_after, after)) =
        (nearest(&mut (0..at).rev()), nearest(&mut (at + 1..text.count())));
    let blanks_after = if own.is_none() { 1 + blanks_after } else { 0 };
    let (blanks, indent) = (blanks_before + blanks_after, own.or(after));
    let relative = match (indent, before) {
        (Some(indent), Some(before)) if indent > before => [-4, 10],
        (Some(indent), Some(before)) if indent < before && after.is_some_and(|after| after > indent) => [24, 17],
        (Some(indent), Some(before)) if indent < before => [23, 17],
        _ => [0, 0],
    };
    let edges = i32::from(before.is_none() && blanks_before == 0) + 21 * i32::from(at >= text.count());
    (indent.unwrap_or(-1), edges - 30 * blanks + 6 * blanks_after + relative[usize::from(blanks > 0)])
}
