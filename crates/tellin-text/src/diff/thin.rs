//! Takes lines out of the search: those with no equal in the other text, and very common ones that lie among them.

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Searched,
    Unmatched,
    /// So common that a match for it would be chance.
    Common,
}

use Verdict::{Common, Searched, Unmatched};

/// Marks the lines of each text that count as changed without a search.
pub(super) fn set_aside(classes: &[Vec<u32>; 2], class_count: usize) -> [Vec<bool>; 2] {
    [0, 1].map(|side| {
        let mut counts = vec![0u32; class_count];
        classes[1 - side].iter().for_each(|&class| counts[class as usize] += 1);
        let many = 5 * rough_root(classes[side].len() / 64);
        let judge = |&class: &u32| match counts[class as usize] as usize {
            0 => Unmatched,
            count if count > many => Common,
            _ => Searched,
        };
        let mut verdicts: Vec<Verdict> = classes[side].iter().map(judge).collect();
        verdicts.split_mut(|&verdict| verdict == Searched).for_each(review);
        verdicts.into_iter().map(|verdict| verdict != Searched).collect()
    })
}

/// The greatest power of two whose square is at most `number`, and at least 1.
fn rough_root(number: usize) -> usize {
    1 << (number.max(1).ilog2() / 2)
}

fn restore(verdicts: &mut [Verdict]) {
    verdicts.iter_mut().filter(|verdict| **verdict == Common).for_each(|verdict| *verdict = Searched);
}

/// Gives back to the search the common lines of a run, unless they are few, scattered and well inside it.
fn review(run: &mut [Verdict]) {
    let start = run.iter().position(|&verdict| verdict == Unmatched).unwrap_or(run.len());
    let end = run.iter().rposition(|&verdict| verdict == Unmatched).map_or(start, |last| last + 1);
    restore(&mut run[..start]);
    restore(&mut run[end..]);
    let run = &mut run[start..end];
    if run.iter().filter(|&&verdict| verdict == Common).count() * 4 > run.len() {
        return restore(run);
    }
    let longest = rough_root(run.len() / 4);
    run.chunk_by_mut(|one, other| one == other).filter(|stretch| stretch.len() > longest).for_each(restore);
    restore_edge(run.iter_mut());
    restore_edge(run.iter_mut().rev());
}

/// The edge of a run ends at three unmatched lines in a row, or at the first that is eight lines in.
fn restore_edge<'a>(verdicts: impl Iterator<Item = &'a mut Verdict>) {
    let mut in_a_row = 0;
    for (depth, verdict) in verdicts.enumerate() {
        if *verdict != Unmatched {
            (*verdict, in_a_row) = (Searched, 0);
        } else if depth >= 8 || in_a_row == 2 {
            return;
        } else {
            in_a_row += 1;
        }
    }
}
