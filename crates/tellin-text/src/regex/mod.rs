//! Regular expressions: POSIX with GNU's extensions, awk's, Perl's and Rust's.
//!
//! Every pattern compiles quickly to a program for our backtracker, which is fuelled and remembers the states that
//! failed. That alone serves small inputs, captures, backreferences and lookaround. Once a regex has been given enough
//! text to pay for them, it also builds the automata of `regex-automata`, which find spans and lines. A plain literal,
//! or a long list of them, uses neither.

mod automata;
mod backtrack;
mod compiled;
mod list;
mod parse;
mod perl;
mod program;
mod rust;
mod tree;

pub use rust::explain_rust_error;

use crate::{Fuel, Meter, Stopped};
use automata::Automata;
use backtrack::Search;
use compiled::Compiled;
use program::Program;
use smallvec::SmallVec;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tree::Tree;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Syntax {
    #[default]
    Basic,
    /// As `regcomp` reads it, for `[[ =~ ]]`.
    Extended,
    /// `sed -E`: an unmatched `)` is an error.
    SedExtended,
    /// `grep -E`: a `{` that begins no interval is literal, and a repetition of nothing is ignored.
    GrepExtended,
    /// gawk's: C escapes, also in brackets, `\y` for a word boundary, and no backreferences.
    Awk,
    /// find's default: basic, but `+` and `?` repeat and there are no intervals.
    Emacs,
    /// PCRE's. The first match wins, not the longest.
    Perl,
    /// jq's: Perl's, but classes and boundaries know Unicode, and `$` also matches before a last newline.
    Oniguruma,
    /// The `regex` crate's, for UTF-8 alone. The first match wins.
    Rust,
    Fixed,
}

impl Syntax {
    fn prefers_first(self) -> bool {
        self.is_perl() || self == Syntax::Rust
    }

    fn is_perl(self) -> bool {
        matches!(self, Syntax::Perl | Syntax::Oniguruma)
    }
}

/// The mistake of a pattern in Rust's syntax that asks for a newline within a separate line.
pub const NEWLINE_IN_LINE: &str = "the literal \"\\n\" is not allowed in a regex";

/// How the text divides into lines, with the byte that ends one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Lines {
    /// Not at all: `^` and `$` match at its ends, and `.` matches a newline.
    #[default]
    Whole,
    /// sed's `M`: `^` and `$` also match at each line, and `.` does not match a newline.
    Multiple(u8),
    /// grep's: buffers go to [`Regex::find_line`], and single lines, without their terminator, to the other methods.
    Separate(u8),
}

/// What a match must cover.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Extent {
    #[default]
    Any,
    /// `grep -w`
    Word,
    /// `grep -x`, `find -regex`
    Whole,
    /// `expr`: it starts where the text does.
    Start,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub syntax: Syntax,
    pub ignore_case: bool,
    pub utf8: bool,
    pub lines: Lines,
    pub extent: Extent,
}

/// Why a pattern was refused. It displays as the real tools word it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Error {
    Syntax(&'static str),
    /// The real tool has this feature and we lack it.
    Unsupported(&'static str),
    TooBig,
    TooDeep,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Error::Syntax(message) | Error::Unsupported(message) => message,
            Error::TooBig => "Regular expression too big",
            Error::TooDeep => "Regular expression nested too deeply",
        })
    }
}

/// Why a search has no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MatchError {
    Stopped,
    /// The backtracker's stack reached its limit of about 48 MiB.
    TooComplex,
}

impl From<Stopped> for MatchError {
    fn from(_: Stopped) -> Self {
        MatchError::Stopped
    }
}

const UNSET: usize = usize::MAX;

/// The spans of one match. Reuse it from search to search.
#[derive(Debug, Clone, Default)]
pub struct Captures(SmallVec<[usize; 20]>);

impl Captures {
    /// The span of a group, if it took part. Group 0 is the whole match.
    #[inline]
    pub fn get(&self, group: usize) -> Option<Range<usize>> {
        let (&start, &end) = (self.0.get(2 * group)?, self.0.get(2 * group + 1)?);
        (start <= end && end != UNSET).then_some(start..end)
    }
}

#[derive(Debug)]
pub struct Regex {
    compiled: Compiled,
    terminator: u8,
    /// Bytes times instructions given to the backtracker so far.
    work: AtomicUsize,
    automata: OnceLock<Option<Box<Automata>>>,
}

/// On text this short the backtracker alone is quickest at groups, if the pattern starts with a literal.
const SHORT_TEXT: usize = 512;

/// The work after which the automata are built.
const WORTH_AUTOMATA: usize = 1 << 18;

/// How much of a buffer the automata search between calls for fuel.
const WINDOW: usize = 1 << 16;

impl Regex {
    /// The automata, if they are worth having and may be trusted with this much text without fuel.
    #[inline]
    fn automata(&self, (tree, program): &(Tree, Program), length: usize) -> Option<&Automata> {
        let built = match self.automata.get() {
            Some(built) => built,
            None => {
                let work = self.work.load(Relaxed).saturating_add((length + 16).saturating_mul(program.size()));
                self.work.store(work, Relaxed);
                if work < WORTH_AUTOMATA {
                    return None;
                }
                self.automata.get_or_init(|| Automata::new(tree, program).map(Box::new))
            }
        };
        built.as_deref().filter(|automata| length <= automata.longest_text)
    }
}

#[inline]
fn backtrack(
    (tree, program): &(Tree, Program),
    text: &[u8],
    search: Search,
    captures: &mut Captures,
    fuel: Fuel,
) -> Result<bool, MatchError> {
    backtrack::search(program, tree, text, search, captures, &mut Meter::new(fuel))
}

/// Pays for a scan of `length` bytes that has been made or is about to be.
#[inline]
fn pay(length: usize, fuel: Fuel) -> Result<(), Stopped> {
    Meter::new(fuel).spend(length / 64)
}

impl Regex {
    pub fn new(pattern: &[u8], options: Options) -> Result<Regex, Error> {
        Regex::any_of(&[pattern], options)
    }

    /// A regex that matches where any of `patterns` does. Each has its own backreferences.
    pub fn any_of(patterns: &[impl AsRef<[u8]>], options: Options) -> Result<Regex, Error> {
        let terminator = match options.lines {
            Lines::Multiple(byte) | Lines::Separate(byte) => byte,
            Lines::Whole => b'\n',
        };
        let compiled = Compiled::new(patterns, options)?;
        Ok(Regex { compiled, terminator, work: AtomicUsize::new(0), automata: OnceLock::new() })
    }

    /// Roughly the bytes that it takes now, for the caller to charge. A search may add some tens of megabytes.
    pub fn size(&self) -> usize {
        self.compiled.size() + self.automata.get().and_then(Option::as_ref).map_or(0, |automata| automata.size())
    }

    /// Whether it has built its automata. Until then its size stays the same.
    #[inline]
    pub fn has_automata(&self) -> bool {
        self.automata.get().is_some()
    }

    /// The number of parenthesised groups, not counting the whole match.
    pub fn group_count(&self) -> usize {
        match &self.compiled {
            Compiled::Literal(_) | Compiled::List(_) => 0,
            Compiled::General(general) => general.0.groups,
        }
    }

    /// The number of a group that Perl's syntax named.
    pub fn group_named(&self, name: &[u8]) -> Option<usize> {
        let Compiled::General(general) = &self.compiled else { return None };
        general.0.group_named(name)
    }

    /// Whether a match may hold a line's terminator, or depend on one through an anchor or an assertion.
    pub fn involves_line_ends(&self) -> bool {
        match &self.compiled {
            Compiled::Literal(finder) => finder.needle().contains(&self.terminator),
            Compiled::List(_) => false,
            Compiled::General(general) => general.0.involves(&general.0.root, self.terminator),
        }
    }

    /// Whether the pattern holds a bracket like `[:space:]`, which grep and sed refuse as a slip for `[[:space:]]`.
    pub fn has_bare_class(&self) -> bool {
        matches!(&self.compiled, Compiled::General(general) if general.0.bare_class)
    }

    /// The first byte of each repetition of nothing that [`Syntax::GrepExtended`] passed over, for grep to warn of.
    pub fn idle_repetitions(&self) -> &[u8] {
        if let Compiled::General(general) = &self.compiled { &general.0.idle_repetitions } else { &[] }
    }

    pub fn is_match(&self, text: &[u8], fuel: Fuel) -> Result<bool, MatchError> {
        let Compiled::General(general) = &self.compiled else { return Ok(self.find_at(text, 0, fuel)?.is_some()) };
        if let Some(automata) = self.automata(general, text.len()) {
            pay(text.len(), fuel)?;
            let found = automata.earliest_end(text, 0..text.len()).is_some();
            if !found || automata.decides {
                return Ok(found);
            }
        }
        backtrack(general, text, Search::Any, &mut Captures::default(), fuel)
    }

    /// The leftmost longest match that starts at `from` or later. Anchors still see all of `text`.
    pub fn find_at(&self, text: &[u8], from: usize, fuel: Fuel) -> Result<Option<Range<usize>>, MatchError> {
        let Some(rest) = text.get(from..) else { return Ok(None) };
        let found = match &self.compiled {
            Compiled::Literal(finder) => finder.find(rest).map(|at| from + at..from + at + finder.needle().len()),
            Compiled::List(list) => return Ok(list.find(text, from, false, &mut Meter::new(fuel))?),
            Compiled::General(general) => match self.automata(general, rest.len()).filter(|automata| automata.exact) {
                Some(automata) => automata.find(text, from),
                None => {
                    let mut captures = Captures::default();
                    let found = backtrack(general, text, Search::From(from), &mut captures, fuel)?;
                    return Ok(captures.get(0).filter(|_| found));
                }
            },
        };
        pay(found.as_ref().map_or(text.len(), |found| found.end) - from, fuel)?;
        Ok(found)
    }

    /// As [`Regex::find_at`], with the groups. `captures` means nothing unless the result is true.
    pub fn captures_at(
        &self,
        text: &[u8],
        from: usize,
        captures: &mut Captures,
        fuel: Fuel,
    ) -> Result<bool, MatchError> {
        if let Compiled::General(general) = &self.compiled
            && general.0.groups > 0
            && from <= text.len()
        {
            let direct = general.1.anchored || text.len() - from <= SHORT_TEXT && general.1.prefix().is_some();
            let automata = if direct { None } else { self.automata(general, text.len() - from) };
            if !automata.is_some_and(|automata| automata.exact) {
                return backtrack(general, text, Search::From(from), captures, fuel);
            }
            let Some(span) = self.find_at(text, from, fuel)? else { return Ok(false) };
            return backtrack(general, text, Search::Exactly(span), captures, fuel);
        }
        let Some(span) = self.find_at(text, from, fuel)? else { return Ok(false) };
        captures.0.clear();
        captures.0.extend_from_slice(&[span.start, span.end]);
        Ok(true)
    }

    /// The first line with a match, without its terminator. `from` is the start of a line, the last line need not be
    /// terminated, and the regex was made with [`Lines::Separate`].
    pub fn find_line(&self, buffer: &[u8], mut from: usize, fuel: Fuel) -> Result<Option<Range<usize>>, MatchError> {
        let end_of_line =
            |at: usize| memchr::memchr(self.terminator, &buffer[at..]).map_or(buffer.len(), |end| at + end);
        let line_at = |from: usize, at: usize| {
            memchr::memrchr(self.terminator, &buffer[from..at]).map_or(from, |start| from + start + 1)..end_of_line(at)
        };
        let mut meter = Meter::new(fuel);
        let mut window_end = 0;
        while from < buffer.len() {
            let general = match &self.compiled {
                Compiled::General(general) => general,
                Compiled::Literal(_) => {
                    return Ok(self.find_at(buffer, from, fuel)?.map(|found| line_at(from, found.start)));
                }
                Compiled::List(list) => {
                    let lines = buffer.strip_suffix(&[self.terminator]).unwrap_or(buffer);
                    return Ok(list.find(lines, from, true, &mut meter)?.map(|found| line_at(from, found.start)));
                }
            };
            // A window holds whole lines, and is longer than is wanted only if its first line is.
            if window_end <= from {
                let built = self.automata.get().and_then(Option::as_deref);
                let limit = buffer.len().min(from + built.map_or(WINDOW, |automata| automata.longest_text.min(WINDOW)));
                let last_end = memchr::memrchr(self.terminator, &buffer[from..limit]);
                window_end = last_end.map_or_else(|| end_of_line(limit), |end| from + end);
            }
            let (line, certain) = match self.automata(general, window_end - from) {
                Some(automata) => match automata.propose(&general.0, buffer, from..window_end, self.terminator) {
                    Some(end) => (line_at(from, end), automata.decides),
                    None => {
                        meter.spend(1 + (window_end - from) / 64)?;
                        from = window_end + 1;
                        continue;
                    }
                },
                None => {
                    // The automata may just have been built, and want a smaller window.
                    window_end = if self.automata.get().is_some_and(Option::is_some) { from } else { window_end };
                    (from..end_of_line(from), false)
                }
            };
            meter.spend(1 + (line.end - from) / 64)?;
            if certain || backtrack(general, &buffer[line.clone()], Search::Any, &mut Captures::default(), fuel)? {
                return Ok(Some(line));
            }
            from = line.end + 1;
        }
        Ok(None)
    }
}

/// Whether a byte needs a backslash to be literal in an extended regex, outside brackets.
#[inline]
pub fn is_special(byte: u8) -> bool {
    matches!(byte, b'\\' | b'.' | b'[' | b'(' | b')' | b'*' | b'+' | b'?' | b'{' | b'|' | b'^' | b'$')
}
