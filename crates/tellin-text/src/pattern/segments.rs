//! Matching without groups. `BACK` reads both the pattern and the text from their ends.

use super::{Atom, Pattern};
use crate::characters::{decode, decode_last};
use crate::{Meter, Stopped};
use memchr::memmem;
use std::ops::Range;

type Found<T> = Result<Option<T>, Stopped>;

fn is_star(atom: &Atom) -> bool {
    *atom == Atom::Star
}

/// What remains of `text` after `length` bytes are read.
#[inline]
fn beyond<const BACK: bool>(text: &[u8], length: usize) -> &[u8] {
    if BACK { &text[..text.len() - length] } else { &text[length..] }
}

#[inline]
fn next<const BACK: bool, T>(items: &mut impl DoubleEndedIterator<Item = T>) -> Option<T> {
    if BACK { items.next_back() } else { items.next() }
}

impl Pattern {
    #[inline]
    fn read<const BACK: bool>(&self, text: &[u8]) -> Option<(u32, usize)> {
        let utf8 = self.options.utf8;
        (!text.is_empty()).then(|| if BACK { decode_last(text, utf8) } else { decode(text, utf8) })
    }

    /// The length that a segment matches at the edge of `text`.
    #[inline]
    fn at_edge<const BACK: bool>(&self, segment: &[Atom], text: &[u8]) -> Option<usize> {
        let (mut atoms, mut rest) = (segment.iter(), text);
        while let Some(&atom) = next::<BACK, _>(&mut atoms) {
            rest = if let Atom::Literal(start, end) = atom {
                let literal = &self.bytes[start as usize..end as usize];
                if BACK { rest.strip_suffix(literal)? } else { rest.strip_prefix(literal)? }
            } else {
                let (_, length) = self.read::<BACK>(rest).filter(|(code, _)| self.accepts(atom, *code))?;
                beyond::<BACK>(rest, length)
            };
        }
        Some(text.len() - rest.len())
    }

    /// The nearest place of a segment, as distances from the edge.
    fn nearest<const BACK: bool>(&self, segment: &[Atom], text: &[u8], meter: &mut Meter) -> Found<Range<usize>> {
        let mut skipped = 0;
        loop {
            let mut rest = beyond::<BACK>(text, skipped);
            if let Some(&Atom::Literal(start, end)) = next::<BACK, _>(&mut segment.iter()) {
                let literal = &self.bytes[start as usize..end as usize];
                let place = match literal {
                    [byte] if BACK => memchr::memrchr(*byte, rest),
                    [byte] => memchr::memchr(*byte, rest),
                    _ if BACK => memmem::rfind(rest, literal),
                    _ => memmem::find(rest, literal),
                };
                let distance = place.map(|place| if BACK { rest.len() - place - literal.len() } else { place });
                meter.spend(distance.unwrap_or(rest.len()) / 64)?;
                let Some(distance) = distance else { return Ok(None) };
                skipped += distance;
                rest = beyond::<BACK>(rest, distance);
            }
            if let Some(length) = self.at_edge::<BACK>(segment, rest) {
                return Ok(Some(skipped..skipped + length));
            }
            meter.spend(1 + segment.len() / 8 + self.bytes.len() / 64)?;
            let Some((_, length)) = self.read::<BACK>(rest) else { return Ok(None) };
            skipped += length;
        }
    }

    /// Places the first segment at the edge and each other as near as it goes. Gives the text that remains.
    fn place<'t, const BACK: bool>(&self, atoms: &[Atom], text: &'t [u8], meter: &mut Meter) -> Found<&'t [u8]> {
        let mut segments = atoms.split(is_star);
        let first = next::<BACK, _>(&mut segments).unwrap_or_default();
        let Some(length) = self.at_edge::<BACK>(first, text) else { return Ok(None) };
        let mut rest = beyond::<BACK>(text, length);
        while let Some(segment) = next::<BACK, _>(&mut segments) {
            let Some(found) = self.nearest::<BACK>(segment, rest, meter)? else { return Ok(None) };
            rest = beyond::<BACK>(rest, found.end);
        }
        Ok(Some(rest))
    }

    pub(super) fn segments_match(&self, text: &[u8], meter: &mut Meter) -> Result<bool, Stopped> {
        let Some(star) = self.atoms.iter().rposition(is_star) else {
            return Ok(self.at_edge::<false>(&self.atoms, text) == Some(text.len()));
        };
        let Some(length) = self.at_edge::<true>(&self.atoms[star + 1..], text) else { return Ok(false) };
        Ok(self.place::<false>(&self.atoms[..star], beyond::<true>(text, length), meter)?.is_some())
    }

    /// The length of the match at the edge.
    pub(super) fn segments_anchored<const BACK: bool>(
        &self,
        text: &[u8],
        longest: bool,
        meter: &mut Meter,
    ) -> Found<usize> {
        let atoms = &self.atoms[..];
        let star = if BACK { atoms.iter().position(is_star) } else { atoms.iter().rposition(is_star) };
        let Some(star) = star.filter(|_| longest) else {
            return Ok(self.place::<BACK>(atoms, text, meter)?.map(|rest| text.len() - rest.len()));
        };
        let (left, right) = (&atoms[..star], &atoms[star + 1..]);
        let Some(rest) = self.place::<BACK>(if BACK { right } else { left }, text, meter)? else { return Ok(None) };
        let last =
            if BACK { self.nearest::<false>(left, rest, meter)? } else { self.nearest::<true>(right, rest, meter)? };
        Ok(last.map(|found| text.len() - found.start))
    }

    pub(super) fn segments_find(&self, text: &[u8], meter: &mut Meter) -> Found<Range<usize>> {
        let first = self.atoms.split(is_star).next().unwrap_or_default();
        let Some(found) = self.nearest::<false>(first, text, meter)? else { return Ok(None) };
        if first.len() == self.atoms.len() {
            return Ok(Some(found));
        }
        // If the other segments do not fit after the first place, they fit after no later one.
        let length = self.segments_anchored::<false>(&text[found.start..], true, meter)?;
        Ok(length.map(|length| found.start..found.start + length))
    }
}
