//! bash's globs: `*`, `?`, brackets, backslash escapes and extglob groups.
//!
//! A pattern without groups is a list of fixed-length segments between stars, placed greedily with no backtracking.
//! One with groups runs as a set of states, in one pass over the text.

mod groups;
mod parse;
mod segments;

pub(crate) use parse::bracket;

use crate::characters::Case;
use crate::set::Set;
use crate::{Fuel, Meter, Stopped, TooDeep};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::ops::Range;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub extglob: bool,
    pub ignore_case: bool,
    pub utf8: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Atom {
    /// Whole characters: this range of `Pattern::bytes`.
    Literal(u32, u32),
    /// One character, in lower case if case is ignored.
    Character(u32),
    Any,
    Set(u32),
    Star,
    /// The start of a group, with the byte before its parenthesis.
    Open(u8),
    Bar,
    Close,
}

#[derive(Debug, Clone)]
pub struct Pattern {
    atoms: SmallVec<[Atom; 4]>,
    bytes: SmallVec<[u8; 16]>,
    sets: Vec<Set>,
    /// For a pattern with groups: its states when reading forward, and backward.
    machines: Option<Box<[groups::Machine; 2]>>,
    options: Options,
}

impl Pattern {
    pub fn new(source: &[u8], options: Options) -> Result<Pattern, TooDeep> {
        parse::parse(source, options)
    }

    /// Whether the pattern matches all of `text`.
    pub fn matches(&self, text: &[u8], fuel: Fuel) -> Result<bool, Stopped> {
        self.matches_whole(text, false, fuel)
    }

    /// As [`Pattern::matches`], but only a literal dot matches a leading dot.
    pub fn matches_file_name(&self, text: &[u8], fuel: Fuel) -> Result<bool, Stopped> {
        self.matches_whole(text, text.starts_with(b"."), fuel)
    }

    fn matches_whole(&self, text: &[u8], hidden: bool, fuel: Fuel) -> Result<bool, Stopped> {
        let meter = &mut Meter::new(fuel);
        if let Some(machines) = &self.machines {
            let goal = if hidden { groups::Goal::Hidden } else { groups::Goal::Longest };
            return Ok(machines[0].run(self, text, goal, meter)? == Some(0..text.len()));
        }
        let starts_with_dot = || match self.atoms.first() {
            Some(Atom::Literal(..)) => self.bytes[0] == b'.',
            first => first == Some(&Atom::Character(b'.'.into())),
        };
        Ok((!hidden || starts_with_dot()) && self.segments_match(text, meter)?)
    }

    /// The end of the shortest or longest match at the start of `text`.
    pub fn prefix(&self, text: &[u8], longest: bool, fuel: Fuel) -> Result<Option<usize>, Stopped> {
        self.anchored::<false>(text, longest, fuel)
    }

    /// The start of the shortest or longest match at the end of `text`.
    pub fn suffix(&self, text: &[u8], longest: bool, fuel: Fuel) -> Result<Option<usize>, Stopped> {
        Ok(self.anchored::<true>(text, longest, fuel)?.map(|length| text.len() - length))
    }

    fn anchored<const BACK: bool>(&self, text: &[u8], longest: bool, fuel: Fuel) -> Result<Option<usize>, Stopped> {
        let meter = &mut Meter::new(fuel);
        let Some(machines) = &self.machines else { return self.segments_anchored::<BACK>(text, longest, meter) };
        let goal = if longest { groups::Goal::Longest } else { groups::Goal::Shortest };
        Ok(machines[usize::from(BACK)].run(self, text, goal, meter)?.map(|found| found.end))
    }

    /// The leftmost longest match that starts at `from` or later. It may be empty.
    pub fn find(&self, text: &[u8], from: usize, fuel: Fuel) -> Result<Option<Range<usize>>, Stopped> {
        let meter = &mut Meter::new(fuel);
        let Some(rest) = text.get(from..) else { return Ok(None) };
        let found = match &self.machines {
            Some(machines) => machines[0].run(self, rest, groups::Goal::Anywhere, meter)?,
            None => self.segments_find(rest, meter)?,
        };
        Ok(found.map(|found| from + found.start..from + found.end))
    }

    /// Whether an atom that stands for one character takes this one.
    #[inline]
    fn accepts(&self, atom: Atom, code: u32) -> bool {
        match atom {
            Atom::Character(wanted) => wanted == code || self.options.ignore_case && wanted == Case::Lower.apply(code),
            Atom::Set(index) if self.options.ignore_case => {
                // bash ignores case in the characters of a bracket but not in its classes, which are kept apart.
                let (listed, classes) = (&self.sets[index as usize], &self.sets[index as usize + 1]);
                let negated = classes.contains(u32::MAX);
                if negated {
                    listed.contains(code) && classes.contains(code)
                } else {
                    listed.contains(code) || classes.contains(code)
                }
            }
            Atom::Set(index) => self.sets[index as usize].contains(code),
            _ => true,
        }
    }
}

/// Whether `source` can match anything but its own unescaped text.
pub fn has_magic(source: &[u8], extglob: bool) -> bool {
    let mut bracket = false;
    let mut bytes = source.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'*' | b'?' => return true,
            b'[' => bracket = true,
            b']' if bracket => return true,
            b'+' | b'@' | b'!' if extglob && bytes.as_slice().starts_with(b"(") => return true,
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
    false
}

/// Whether a byte needs a backslash to be literal, in brackets or out of them.
#[inline]
pub fn is_special(byte: u8) -> bool {
    matches!(byte, b'\\' | b'*' | b'?' | b'[' | b']' | b'(' | b')' | b'|' | b'+' | b'@' | b'!' | b'^' | b'-' | b':')
}

/// Takes out the backslashes that escape something.
pub fn unescape(source: &[u8]) -> Cow<'_, [u8]> {
    if !source.contains(&b'\\') {
        return Cow::Borrowed(source);
    }
    let mut output = Vec::with_capacity(source.len());
    let mut bytes = source.iter();
    while let Some(byte) = bytes.next() {
        output.push(*if *byte == b'\\' { bytes.next().unwrap_or(byte) } else { byte });
    }
    Cow::Owned(output)
}
