//! The `s` command's replacement.

use super::program::RegexIndex;
use crate::frame::*;
use smallvec::SmallVec;
use std::ops::Range;
use tellin_kernel::memory::Buffer;
use tellin_text::Fuel;
use tellin_text::characters::{self, Case};
use tellin_text::regex::{Captures, Regex};

#[derive(Default)]
pub struct Substitution {
    pub regex: RegexIndex,
    /// The first match to replace, from 1.
    pub occurrence: u64,
    pub global: bool,
    /// Whether to print before the flag `e` acts, and after.
    pub print: (bool, bool),
    pub execute: bool,
    pub file: Option<usize>,
    pub highest_group: usize,
    literals: SmallVec<[u8; 24]>,
    pieces: SmallVec<[Piece; 3]>,
}

enum Piece {
    Literal(Range<usize>),
    Group(usize),
    /// `\U`, `\L` or `\E`
    Case(Option<Case>),
    /// `\u` or `\l`
    NextCase(Case),
}

impl Substitution {
    /// Reads a replacement whose byte escapes are already decoded.
    pub fn new(mut replacement: &[u8], extensions: bool) -> Box<Substitution> {
        let mut this = Box::<Substitution>::default();
        while let Some(&byte) = replacement.split_off_first() {
            let escaped = (byte == b'\\').then(|| replacement.split_off_first().copied()).flatten();
            let piece = match escaped {
                None if byte == b'&' => Piece::Group(0),
                Some(digit @ b'0'..=b'9') => {
                    this.highest_group = this.highest_group.max(usize::from(digit - b'0'));
                    Piece::Group(usize::from(digit - b'0'))
                }
                Some(b'U') if extensions => Piece::Case(Some(Case::Upper)),
                Some(b'L') if extensions => Piece::Case(Some(Case::Lower)),
                Some(b'E') if extensions => Piece::Case(None),
                Some(b'u') if extensions => Piece::NextCase(Case::Upper),
                Some(b'l') if extensions => Piece::NextCase(Case::Lower),
                _ => {
                    this.literals.push(escaped.unwrap_or(byte));
                    if let Some(Piece::Literal(range)) = this.pieces.last_mut() {
                        range.end += 1;
                        continue;
                    }
                    Piece::Literal(this.literals.len() - 1..this.literals.len())
                }
            };
            this.pieces.push(piece);
        }
        this
    }

    /// Writes the changed `text` to `result`, or gives false if nothing was replaced.
    #[inline]
    pub fn apply(&self, regex: &Regex, text: &[u8], result: &mut Buffer, utf8: bool, fuel: Fuel) -> Result<bool> {
        let mut captures = Captures::default();
        let (mut from, mut copied, mut count, mut last_end) = (0, 0, 0, None);
        result.clear();
        loop {
            let found = match self.highest_group {
                0 => regex.find_at(text, from, fuel)?,
                _ => regex.captures_at(text, from, &mut captures, fuel)?.then(|| captures.get(0)).flatten(),
            };
            let Some(found) = found else { break };
            // An empty match just after another match does not count.
            if !found.is_empty() || last_end != Some(found.end) {
                count += 1;
                if count >= self.occurrence {
                    result.extend(&text[std::mem::replace(&mut copied, found.end)..found.start])?;
                    let group = |number| if number == 0 { Some(found.clone()) } else { captures.get(number) };
                    self.expand(|number| &text[group(number).unwrap_or_default()], result, utf8)?;
                    if !self.global {
                        break;
                    }
                }
            }
            if found.end == text.len() {
                break;
            }
            if !fuel(self.pieces.len() + 1) {
                return Err(Errno::Stopped.into());
            }
            last_end = Some(found.end);
            from = found.end + if found.is_empty() { characters::first_length(&text[found.end..], utf8) } else { 0 };
        }
        if count >= self.occurrence {
            result.extend(&text[copied..])?;
        }
        Ok(count >= self.occurrence)
    }

    #[inline]
    fn expand<'t>(&self, group: impl Fn(usize) -> &'t [u8], result: &mut Buffer, utf8: bool) -> Result<(), Errno> {
        let (mut case, mut next_case) = (None, None);
        for (index, piece) in self.pieces.iter().enumerate() {
            let mut text = match piece {
                Piece::Literal(range) => &self.literals[range.clone()],
                Piece::Group(number) => group(*number),
                Piece::Case(new) => {
                    (case, next_case) = (*new, None);
                    continue;
                }
                Piece::NextCase(new) => {
                    next_case = Some(*new);
                    continue;
                }
            };
            // As in GNU's, `\u` and `\l` outlast one empty group and no more.
            if text.is_empty() && next_case.is_some() && !matches!(self.pieces[index - 1], Piece::NextCase(_)) {
                next_case = None;
            }
            while !text.is_empty()
                && let Some(case) = next_case.take().or(case)
            {
                let (code, length) = characters::decode(text, utf8);
                result.extend(characters::encode(case.apply(code), &mut [0; 4]))?;
                text = &text[length..];
            }
            result.extend(text)?;
        }
        Ok(())
    }
}
