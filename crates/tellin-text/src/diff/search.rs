//! Myers's search for a short edit script in linear space: find the middle of a path, and then solve each half.
//!
//! A point is a place in the old text and one in the new, and its diagonal is the first less the second.

use crate::{Meter, Stopped};

type Point = (i32, i32);

#[derive(Clone, Copy)]
struct Region {
    start: Point,
    end: Point,
    /// Whether the search may not settle for a good guess.
    exact: bool,
}

/// When a search settles for a good guess.
#[derive(PartialEq)]
pub(super) enum Patience {
    Gnu,
    Git,
    Endless,
}

struct Search<'a> {
    old: &'a [u32],
    new: &'a [u32],
    /// How far into the old text each diagonal has been followed, from the start and from the end.
    forward: Vec<i32>,
    backward: Vec<i32>,
    /// The number of edits after which a search guesses.
    patience: i32,
}

/// Marks the lines that a script must delete or insert, among those not yet marked.
pub(super) fn mark(
    classes: &[Vec<u32>; 2],
    changed: &mut [Vec<bool>; 2],
    patience: Patience,
    meter: &mut Meter,
) -> Result<(), Stopped> {
    let places = changed.each_ref().map(|marks| (0..marks.len() as u32).filter(|&line| !marks[line as usize]));
    let places: [Vec<u32>; 2] = places.map(Iterator::collect);
    let [old, new]: [Vec<u32>; 2] =
        [0, 1].map(|side| places[side].iter().map(|&line| classes[side][line as usize]).collect());
    let diagonals = old.len() + new.len() + 3;
    let minimal = patience == Patience::Endless;
    let patience = super::git::rough_root(diagonals).max(if patience == Patience::Git { 256 } else { 4096 }) as i32;
    let mut search =
        Search { old: &old, new: &new, forward: vec![0; diagonals], backward: vec![0; diagonals], patience };
    let mut pending = vec![Region { start: (0, 0), end: (old.len() as i32, new.len() as i32), exact: minimal }];
    while let Some(mut region) = pending.pop() {
        let common = search.ahead(region.start, region.end);
        region.start = (region.start.0 + common, region.start.1 + common);
        let trailing = search.behind(region.end, region.start);
        region.end = (region.end.0 - trailing, region.end.1 - trailing);
        meter.spend(1 + (common + trailing) as usize / 16)?;
        let spans = [region.start.0..region.end.0, region.start.1..region.end.1];
        if spans.iter().all(|span| !span.is_empty()) {
            pending.extend(search.split(region, meter)?);
            continue;
        }
        for (side, span) in spans.into_iter().enumerate() {
            span.for_each(|index| changed[side][places[side][index as usize] as usize] = true);
        }
    }
    Ok(())
}

impl Search<'_> {
    /// The number of equal lines after `from`.
    #[inline]
    fn ahead(&self, from: Point, limit: Point) -> i32 {
        let (mut x, mut y) = from;
        while x < limit.0 && y < limit.1 && self.old[x as usize] == self.new[y as usize] {
            (x, y) = (x + 1, y + 1);
        }
        x - from.0
    }

    #[inline]
    fn behind(&self, from: Point, limit: Point) -> i32 {
        let (mut x, mut y) = from;
        while x > limit.0 && y > limit.1 && self.old[x as usize - 1] == self.new[y as usize - 1] {
            (x, y) = (x - 1, y - 1);
        }
        from.0 - x
    }

    fn split(&mut self, Region { start, end, exact }: Region, meter: &mut Meter) -> Result<[Region; 2], Stopped> {
        let origin = self.new.len() as i32 + 1;
        let slot = |diagonal: i32| (diagonal + origin) as usize;
        let halves = |middle: Point, before: bool, after: bool| {
            [Region { start, end: middle, exact: before }, Region { start: middle, end, exact: after }]
        };
        // One more edit reaches a further diagonal on each side, unless that is outside the region.
        let widen = |(low, high): (i32, i32), reach: &mut [i32], unreached: i32| {
            let (lower, higher) = (low > start.0 - end.1, high < end.0 - start.1);
            if lower {
                reach[slot(low - 2)] = unreached;
            }
            if higher {
                reach[slot(high + 2)] = unreached;
            }
            (if lower { low - 1 } else { low + 1 }, if higher { high + 1 } else { high - 1 })
        };
        let downward = |(low, high): (i32, i32)| (0..(high - low) / 2 + 1).map(move |step| high - 2 * step);
        let (first, last) = (start.0 - start.1, end.0 - end.1);
        let (mut front, mut back, is_odd) = ((first, first), (last, last), (first - last) & 1 == 1);
        (self.forward[slot(first)], self.backward[slot(last)]) = (start.0, end.0);
        for _ in 0..if exact { i32::MAX } else { self.patience } {
            let mut work = 0;
            front = widen(front, &mut self.forward, -1);
            for diagonal in downward(front) {
                let from = (self.forward[slot(diagonal - 1)] + 1).max(self.forward[slot(diagonal + 1)]);
                let x = from + self.ahead((from, from - diagonal), end);
                self.forward[slot(diagonal)] = x;
                work += 1 + (x - from) as usize;
                if is_odd && back.0 <= diagonal && diagonal <= back.1 && self.backward[slot(diagonal)] <= x {
                    return meter.spend(work / 8).map(|()| halves((x, x - diagonal), true, true));
                }
            }
            back = widen(back, &mut self.backward, i32::MAX);
            for diagonal in downward(back) {
                let from = self.backward[slot(diagonal - 1)].min(self.backward[slot(diagonal + 1)] - 1);
                let x = from - self.behind((from, from - diagonal), start);
                self.backward[slot(diagonal)] = x;
                work += 1 + (from - x) as usize;
                if !is_odd && front.0 <= diagonal && diagonal <= front.1 && x <= self.forward[slot(diagonal)] {
                    return meter.spend(work / 8).map(|()| halves((x, x - diagonal), true, true));
                }
            }
            meter.spend(1 + work / 8)?;
        }
        // Split at the point that either search has taken furthest.
        let on = |diagonal: i32, x: i32| (x, x - diagonal);
        let advanced = downward(front).map(|at| on(at, self.forward[slot(at)].min(end.0).min(end.1 + at)));
        let advanced = advanced.min_by_key(|(x, y)| -(x + y)).unwrap_or(start);
        let retreated = downward(back).map(|at| on(at, self.backward[slot(at)].max(start.0).max(start.1 + at)));
        let retreated = retreated.min_by_key(|(x, y)| x + y).unwrap_or(end);
        let gain = |from: Point, to: Point| to.0 - from.0 + to.1 - from.1;
        Ok(match gain(retreated, end) < gain(start, advanced) {
            true => halves(advanced, true, false),
            false => halves(retreated, false, true),
        })
    }
}
