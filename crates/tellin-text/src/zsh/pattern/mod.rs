//! zsh's patterns: groups, ranges of numbers, and with `EXTENDED_GLOB` repetition, exclusion and flags.
//!
//! Which text a group captures, and how much a pattern takes of a longer text, follow from the order in which zsh
//! backtracks. So these run on a backtracker, which remembers its failures once a match has become costly.

mod matching;
mod parse;

use std::ops::Range;

pub use matching::Failure;
pub use parse::Fault;

use crate::Fuel;
use crate::set::Set;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Options {
    pub extended: bool,
    /// `KSH_GLOB`
    pub prefixed_groups: bool,
    /// `SH_GLOB`
    pub plain_parentheses: bool,
    pub ignore_case: bool,
    pub utf8: bool,
}

/// What takes one character.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Atom {
    Exactly(u32),
    /// In lower case.
    AnyCase(u32),
    Any,
    Set(usize),
}

#[derive(Debug, Clone, Copy)]
enum Step {
    One(Atom),
    /// As many as it can, from `least` to `most`.
    Run {
        atom: Atom,
        least: usize,
        most: usize,
    },
    Number {
        low: u64,
        high: u64,
    },
    /// Goes on here, and failing that this far on. Distances let a piece be copied.
    Fork(isize),
    Jump(isize),
    Save(usize),
    /// Fails if nothing has been taken since the slot was saved.
    Advanced(usize),
    /// Fails if the text since the slot was saved matches that program.
    Unless {
        slot: usize,
        program: usize,
    },
    Start,
    End,
    Match,
}

/// Each step, with the errors that `(#a)` allows up to it.
type Program = Vec<(Step, u8)>;

#[derive(Debug)]
pub struct Pattern {
    /// The last is the whole pattern.
    programs: Vec<Program>,
    sets: Vec<Set>,
    slots: usize,
    /// The first of the two slots of each group under `(#b)`.
    groups: Vec<usize>,
    /// The slots that `Unless` reads.
    origins: Vec<usize>,
    utf8: bool,
    /// `(#m)`
    pub reports_match: bool,
}

#[derive(Debug, Default)]
pub struct Match {
    pub whole: Range<usize>,
    pub groups: Vec<Option<Range<usize>>>,
}

/// How a match must lie in its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// It may end anywhere.
    Start,
    Whole,
    /// As `Whole`, and only a literal dot matches a leading dot.
    FileName,
}

impl Pattern {
    pub fn new(source: &[u8], options: Options) -> Result<Pattern, Fault> {
        parse::parse(source, options)
    }

    /// Whether a match sets variables.
    pub fn captures(&self) -> bool {
        self.reports_match || !self.groups.is_empty()
    }

    /// About what it holds in memory.
    pub fn footprint(&self) -> usize {
        self.programs.iter().map(|program| size_of_val(&program[..])).sum::<usize>() + 128 * self.sets.len()
    }

    /// The first match that starts where `within` does. `(#s)` and `(#e)` are the ends of all of `text`.
    pub fn run(&self, text: &[u8], within: Range<usize>, fit: Fit, fuel: Fuel) -> Result<Option<Match>, Failure> {
        matching::run(self, text, within, fit, fuel)
    }
}

/// Whether a byte needs a backslash to be literal, in a word or a pattern.
#[inline]
pub fn is_special(byte: u8) -> bool {
    crate::pattern::is_special(byte) || matches!(byte, b'#' | b'~' | b'<' | b'>' | b'=' | b'{' | b'}' | b',')
}

/// Each byte that has no backslash before it, with its offset.
pub fn unescaped(source: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut is_escaped = false;
    source.iter().copied().enumerate().filter(move |&(_, byte)| {
        let was_escaped = std::mem::take(&mut is_escaped);
        is_escaped = byte == b'\\' && !was_escaped;
        !was_escaped && !is_escaped
    })
}

/// Whether a word is a glob.
pub fn has_wildcards(source: &[u8], options: Options) -> bool {
    source != b"["
        && unescaped(source).any(|(at, byte)| match byte {
            b'*' | b'?' | b'[' | b'|' => true,
            b'(' if options.plain_parentheses => options.prefixed_groups && at > 0 && b"@+!".contains(&source[at - 1]),
            b'(' => true,
            b'<' => parse::number_range(&source[at..]).is_some(),
            b'#' | b'^' => options.extended,
            _ => false,
        })
}

/// Whether bash reads this pattern the same way.
pub fn is_plain(source: &[u8], options: Options) -> bool {
    let mut is_escaped = false;
    let mut open = None;
    source.iter().enumerate().all(|(at, &byte)| match byte {
        _ if std::mem::take(&mut is_escaped) => is_special(byte),
        b'\\' => {
            is_escaped = true;
            true
        }
        b'[' if open.is_none() => {
            open = Some(at + 1 + usize::from(matches!(source.get(at + 1), Some(b'!' | b'^'))));
            true
        }
        _ if open.is_some() => {
            open.take_if(|first| byte == b']' && at > *first);
            true
        }
        b'(' | b')' | b'|' | b'<' => false,
        b'#' | b'^' | b'~' => !options.extended,
        _ => true,
    }) && open.is_none()
}

/// Takes out the backslashes that escape something. Any other is text.
pub fn unescape(source: &[u8]) -> Vec<u8> {
    let mut bytes = source.iter().copied().peekable();
    let next = || bytes.next().map(|byte| bytes.next_if(|&next| byte == b'\\' && is_special(next)).unwrap_or(byte));
    std::iter::from_fn(next).collect()
}
