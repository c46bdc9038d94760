//! Sets of characters: the bracket expressions of globs and regexes.

use crate::characters::{Case, RAW};
use regex_syntax::hir::{self, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, HirKind};
use std::sync::OnceLock;

/// A POSIX character class, such as `[:alpha:]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Alnum,
    Alpha,
    Blank,
    Cntrl,
    Digit,
    Graph,
    Lower,
    Print,
    Punct,
    Space,
    Upper,
    Xdigit,
    /// Letters, digits and the underscore.
    Word,
}

const fn span(low: u8, high: u8) -> u128 {
    (u128::MAX >> (127 - high)) & (u128::MAX << low)
}

const UPPER: u128 = span(b'A', b'Z');
const LOWER: u128 = span(b'a', b'z');
const DIGIT: u128 = span(b'0', b'9');

/// Each class with its name, its ASCII members, and the rest of its members in C.UTF-8.
const CLASSES: [(Class, &str, u128, &str); 13] = [
    (Class::Alnum, "alnum", UPPER | LOWER | DIGIT, r"\p{Alphabetic}\p{Nd}"),
    (Class::Alpha, "alpha", UPPER | LOWER, r"\p{Alphabetic}\p{Nd}"),
    (Class::Blank, "blank", 1 << b' ' | 1 << b'\t', r"\p{Zs}--[\xA0\u2007\u202F]"),
    (Class::Cntrl, "cntrl", span(0, 31) | 1 << 127, r"\p{Cc}\u2028\u2029"),
    (Class::Digit, "digit", DIGIT, "0"),
    (Class::Graph, "graph", span(33, 126), r"[^\p{Cc}\p{Cn}\p{Z}]\xA0\u2007\u202F"),
    (Class::Lower, "lower", LOWER, r"\p{Lowercase}"),
    (Class::Print, "print", span(32, 126), r"[^\p{Cc}\p{Cn}\u2028\u2029]"),
    (
        Class::Punct,
        "punct",
        span(33, 126) & !(UPPER | LOWER | DIGIT),
        r"[^\p{Cc}\p{Cn}\p{Z}\p{Alphabetic}\p{Nd}]\xA0\u2007\u202F",
    ),
    (Class::Space, "space", span(9, 13) | 1 << b' ', r"\p{Z}--[\xA0\u2007\u202F]"),
    (Class::Upper, "upper", UPPER, r"\p{Uppercase}"),
    (Class::Xdigit, "xdigit", DIGIT | span(b'a', b'f') | span(b'A', b'F'), "0"),
    (Class::Word, "word", UPPER | LOWER | DIGIT | 1 << b'_', r"\p{Alphabetic}\p{Nd}"),
];

/// The members of a class in the syntax of the `regex` crate.
pub(crate) fn unicode_class(source: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(source).ok()?.into_kind() {
        HirKind::Class(hir::Class::Unicode(class)) => Some(class),
        _ => None,
    }
}

impl Class {
    /// The POSIX class of this name. `word` is not one.
    pub fn named(name: &[u8]) -> Option<Class> {
        CLASSES[..12].iter().find(|entry| entry.1.as_bytes() == name).map(|entry| entry.0)
    }

    /// Whether a code from [`crate::characters::decode`] is a member.
    #[inline]
    pub fn contains(self, code: u32) -> bool {
        if code < 128 { CLASSES[self as usize].2 >> code & 1 == 1 } else { code < RAW && self.contains_wide(code) }
    }

    fn contains_wide(self, code: u32) -> bool {
        let ranges = self.wide().ranges();
        let index = ranges.partition_point(|range| u32::from(range.end()) < code);
        ranges.get(index).is_some_and(|range| u32::from(range.start()) <= code)
    }

    fn wide(self) -> &'static ClassUnicode {
        static WIDE: [OnceLock<ClassUnicode>; 13] = [const { OnceLock::new() }; 13];
        WIDE[self as usize].get_or_init(|| {
            let source = format!(r"[[{}]--[\x00-\x7F]]", CLASSES[self as usize].3);
            unicode_class(&source).unwrap_or_else(ClassUnicode::empty)
        })
    }
}

/// A set of character codes. Add members, then call [`Set::finish`].
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Set {
    /// The ASCII members, with case and negation applied.
    pub ascii: u128,
    ranges: Vec<(u32, u32)>,
    classes: u16,
    negated: bool,
    ignore_case: bool,
}

impl Set {
    pub fn add_range(&mut self, low: u32, high: u32) {
        if low <= high && low < 128 {
            self.ascii |= span(low as u8, high.min(127) as u8);
        }
        if low <= high && high >= 128 {
            self.ranges.push((low.max(128), high));
        }
    }

    pub fn add_class(&mut self, class: Class) {
        self.ascii |= CLASSES[class as usize].2;
        self.classes |= 1 << class as u16;
    }

    /// Adds everything but the ASCII members of `class`.
    pub fn add_ascii_complement(&mut self, class: Class) {
        self.ascii |= !CLASSES[class as usize].2;
        self.add_range(128, RAW + 255);
    }

    pub fn add_ascii_class(&mut self, class: Class) {
        self.ascii |= CLASSES[class as usize].2;
    }

    pub fn finish(mut self, negated: bool, ignore_case: bool) -> Set {
        if ignore_case {
            self.ascii |= (self.ascii & UPPER) << 32 | (self.ascii & LOWER) >> 32;
        }
        if negated {
            self.ascii = !self.ascii;
        }
        self.ranges.sort_unstable();
        self.ranges.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            if overlaps {
                kept.1 = kept.1.max(next.1);
            }
            overlaps
        });
        Set { negated, ignore_case, ..self }
    }

    pub fn is_ascii(&self) -> bool {
        !self.negated && !self.ignore_case && self.ranges.is_empty() && self.classes & !(1 << Class::Digit as u16) == 0
    }

    /// Whether every character outside ASCII is a member.
    pub fn has_all_wide(&self) -> bool {
        self.negated && !self.ignore_case && self.ranges.is_empty() && self.classes == 0
    }

    #[inline]
    pub fn contains(&self, code: u32) -> bool {
        if code < 128 { self.ascii >> code & 1 == 1 } else { self.folded_listed(code) != self.negated }
    }

    fn folded_listed(&self, code: u32) -> bool {
        self.listed(code)
            || self.ignore_case && (self.listed(Case::Lower.apply(code)) || self.listed(Case::Upper.apply(code)))
    }

    /// Membership before negation.
    fn listed(&self, code: u32) -> bool {
        if code < 128 {
            return self.contains(code) != self.negated;
        }
        let index = self.ranges.partition_point(|range| range.1 < code);
        self.ranges.get(index).is_some_and(|range| range.0 <= code) || self.classes().any(|class| class.contains(code))
    }

    fn classes(&self) -> impl Iterator<Item = Class> {
        CLASSES.iter().map(|entry| entry.0).filter(|&class| self.classes >> class as u16 & 1 == 1)
    }

    /// The same set for the automata. It leaves out the ASCII byte `excluded` and, in UTF-8, invalid bytes.
    pub fn to_hir(&self, utf8: bool, excluded: Option<u8>) -> hir::Class {
        if !utf8 {
            let members = (0..=255u8)
                .filter(|&byte| Some(byte) != excluded && self.contains(crate::characters::decode(&[byte], false).0));
            return hir::Class::Bytes(ClassBytes::new(members.map(|byte| ClassBytesRange::new(byte, byte))));
        }
        let single = |character| ClassUnicodeRange::new(character, character);
        let ascii = ('\0'..='\x7f').filter(|&character| self.listed(character.into())).map(single);
        let wide = self.ranges.iter().filter_map(|&(low, high)| {
            Some(ClassUnicodeRange::new(char::from_u32(low)?, char::from_u32(high).unwrap_or(char::MAX)))
        });
        let mut class = ClassUnicode::new(ascii.chain(wide));
        self.classes().for_each(|named| class.union(named.wide()));
        if self.ignore_case {
            // Unicode's folding only proposes: `contains` decides, so that both engines agree.
            let mut proposed = class.clone();
            proposed.case_fold_simple();
            proposed.push(ClassUnicodeRange::new('İ', 'ı'));
            proposed.difference(&class);
            let proposed = proposed.iter().flat_map(|range| range.start()..=range.end());
            let added = proposed.filter(|&character| !character.is_ascii() && self.folded_listed(character.into()));
            class.union(&ClassUnicode::new(added.map(single)));
        }
        if self.negated {
            class.negate();
        }
        class.difference(&ClassUnicode::new(excluded.map(char::from).map(single)));
        hir::Class::Unicode(class)
    }
}
