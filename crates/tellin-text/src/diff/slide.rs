//! Moves each run of changed lines over equal neighbours: to join other runs, then as late as it can go, unless on
//! the way it faces a change in the other text.

use crate::{Meter, Stopped};

/// Where the run of changed lines that starts at `from` ends.
pub(super) fn run_end(changed: &[bool], from: usize) -> usize {
    from + changed.get(from..).unwrap_or_default().iter().take_while(|&&mark| mark).count()
}

fn run_start(changed: &[bool], from: usize) -> usize {
    from - changed[..from].iter().rev().take_while(|&&mark| mark).count()
}

pub(super) fn settle(classes: &[u32], changed: &mut [bool], other: &[bool], meter: &mut Meter) -> Result<(), Stopped> {
    // The unchanged lines of the two texts pair off in order. Whether the other text has a change after so many pairs:
    let faces: Vec<bool> = other.split(|&mark| !mark).map(|run| !run.is_empty()).collect();
    let (mut end, mut pairs) = (0, 0);
    while end < changed.len() {
        if !changed[end] {
            (end, pairs) = (end + 1, pairs + 1);
            continue;
        }
        let mut start = end;
        end = run_end(changed, start);
        let facing = loop {
            let length = end - start;
            while start > 0 && classes[start - 1] == classes[end - 1] {
                (changed[start - 1], changed[end - 1]) = (true, false);
                (start, end, pairs) = (run_start(changed, start - 1), end - 1, pairs - 1);
            }
            let mut facing = faces[pairs].then_some(end);
            while end < changed.len() && classes[start] == classes[end] {
                (changed[start], changed[end]) = (false, true);
                (start, end, pairs) = (start + 1, run_end(changed, end), pairs + 1);
                facing = faces[pairs].then_some(end).or(facing);
                meter.spend(1)?;
            }
            if length == end - start {
                break facing.unwrap_or(end);
            }
        };
        while facing < end {
            (start, end, pairs) = (start - 1, end - 1, pairs - 1);
            (changed[start], changed[end]) = (true, false);
        }
    }
    Ok(())
}
