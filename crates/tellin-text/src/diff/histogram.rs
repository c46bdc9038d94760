//! The histogram algorithm, which git merges with: split at the longest common run among the rarest lines.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::FixedState;

use crate::{Meter, Stopped};

/// A line that occurs more often than this is no anchor.
const MOST_COPIES: usize = 64;

enum Split {
    At([Range<usize>; 2]),
    NothingShared,
    TooCommon,
}

fn split([old, new]: [&[u32]; 2], meter: &mut Meter) -> Result<Split, Stopped> {
    let mut places = HashMap::<u32, Vec<usize>, FixedState>::default();
    old.iter().enumerate().for_each(|(at, class)| places.entry(*class).or_default().push(at));
    meter.spend(old.len() + new.len())?;
    let (mut best, mut fewest, mut has_shared, mut next) = ([0..0, 0..0], MOST_COPIES + 1, false, 0);
    while next < new.len() {
        let (at, mut reached) = (next, 0);
        let own = places.get(&new[at]).map_or(&[][..], Vec::as_slice);
        (next, has_shared) = (at + 1, has_shared || !own.is_empty());
        for &place in if own.len() <= fewest { own } else { &[] } {
            if place < reached {
                continue;
            }
            let before =
                old[..place].iter().rev().zip(new[..at].iter().rev()).take_while(|(old, new)| old == new).count();
            let after = old[place..].iter().zip(&new[at..]).take_while(|(old, new)| old == new).count();
            let copies = old[place - before..place + after].iter().map(|class| places[class].len()).min().unwrap_or(0);
            meter.spend(before + after)?;
            (next, reached) = (next.max(at + after), place + after);
            if best[0].len().max(1) < before + after || copies < fewest {
                (best, fewest) = ([place - before..place + after, at - before..at + after], copies);
            }
        }
    }
    Ok(match has_shared {
        true if fewest > MOST_COPIES => Split::TooCommon,
        true => Split::At(best),
        false => Split::NothingShared,
    })
}

pub(super) fn mark(sides: [&[u32]; 2], meter: &mut Meter) -> Result<[Vec<bool>; 2], Stopped> {
    let mut changed = sides.map(|side| vec![false; side.len()]);
    let mut pending = vec![sides.map(|side| 0..side.len())];
    while let Some(region) = pending.pop() {
        let parts = [0, 1].map(|side| &sides[side][region[side].clone()]);
        match split(parts, meter)? {
            Split::At(run) => pending.extend([
                [0, 1].map(|side| region[side].start..region[side].start + run[side].start),
                [0, 1].map(|side| region[side].start + run[side].end..region[side].end),
            ]),
            Split::NothingShared => [0, 1].into_iter().for_each(|side| changed[side][region[side].clone()].fill(true)),
            Split::TooCommon => {
                let marks = super::git::mark(parts, false, meter)?;
                [0, 1].into_iter().for_each(|side| changed[side][region[side].clone()].copy_from_slice(&marks[side]));
            }
        }
    }
    Ok(changed)
}
