//! Gives lines that count as equal the same number.

use super::{Lines, Memory, reserve};
use crate::{Meter, Stopped};
use std::borrow::Cow;
use std::ops::Range;

/// How much of the white space inside a line matters, from the strictest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spacing {
    #[default]
    Exact,
    /// The columns that it fills, with tab stops this far apart.
    Columns(usize),
    /// Only where it is.
    Presence,
    Ignored,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Equality {
    /// For ASCII letters only, as in GNU diff.
    pub ignore_case: bool,
    /// This covers a missing final newline.
    pub ignore_trailing_space: bool,
    pub spacing: Spacing,
}

/// C's `isspace`.
#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | 9..=13)
}

impl Equality {
    /// Appends a form of `line` that is the same for all the lines which equal it.
    fn reduce(self, mut line: &[u8], key: &mut Vec<u8>) {
        if self.ignore_trailing_space {
            line = &line[..line.iter().rposition(|&byte| !is_space(byte)).map_or(0, |last| last + 1)];
        }
        let (mut column, mut blank) = (0usize, 0usize);
        for &byte in line {
            match (self.spacing, byte) {
                (Spacing::Columns(size), b' ' | b'\t') => {
                    let width = if byte == b' ' { 1 } else { size - column % size };
                    (column, blank) = (column.wrapping_add(width), blank.wrapping_add(width));
                }
                (Spacing::Presence | Spacing::Ignored, _) if is_space(byte) => {
                    blank = usize::from(self.spacing == Spacing::Presence);
                }
                _ => {
                    push_blank(std::mem::take(&mut blank), key);
                    key.push(if self.ignore_case { byte.to_ascii_lowercase() } else { byte });
                    column = match byte {
                        b'\x08' => column.saturating_sub(1),
                        b'\r' => 0,
                        _ => column.wrapping_add(1),
                    };
                }
            }
        }
        push_blank(blank, key);
    }
}

/// Writes a width in binary with spaces and tabs, so that a key stays short however wide the tab stops are.
#[inline]
fn push_blank(mut width: usize, key: &mut Vec<u8>) {
    while width > 0 {
        key.push(if width & 1 == 1 { b' ' } else { b'\t' });
        width >>= 1;
    }
}

/// The class of each line in `ranges`, and the number of classes.
pub(super) fn number(
    texts: &[Lines; 2],
    ranges: [Range<usize>; 2],
    equality: Equality,
    meter: &mut Meter,
    memory: Memory,
) -> Result<([Vec<u32>; 2], usize), Stopped> {
    let mut known = std::collections::HashMap::<Cow<[u8]>, u32, _>::with_hasher(foldhash::fast::FixedState::default());
    let (mut classes, mut key) = (ranges.each_ref().map(|range| Vec::with_capacity(range.len())), Vec::new());
    let (is_exact, mut longest) = (equality == Equality::default(), 0);
    let growth = if let Spacing::Columns(size) = equality.spacing { size.ilog2() as usize + 1 } else { 1 };
    for (side, range) in ranges.into_iter().enumerate() {
        for line in range.map(|index| texts[side].get(index)) {
            meter.spend(1 + line.len() / 32)?;
            if !is_exact {
                reserve(memory, line.len().saturating_sub(longest) * growth)?;
                longest = longest.max(line.len());
                key.clear();
                equality.reduce(line, &mut key);
            }
            let reduced = if is_exact { line } else { &key };
            let class = match known.get(reduced) {
                Some(&class) => class,
                None => {
                    let (class, is_borrowed) = (known.len() as u32, is_exact || line.starts_with(reduced));
                    reserve(memory, 64 + if is_borrowed { 0 } else { reduced.len() })?;
                    known.insert(if is_borrowed { line[..reduced.len()].into() } else { key.clone().into() }, class);
                    class
                }
            };
            classes[side].push(class);
        }
    }
    Ok((classes, known.len()))
}
