//! Many plain patterns, as `grep -F -f` is given. As alternatives of a regex, each would be tried in turn.

use super::{Extent, Lines, Options, Syntax, is_special};
use crate::characters::{decode, decode_last};
use crate::{Class, Meter, Stopped};
use aho_corasick::{AhoCorasick, AhoCorasickKind, Input};
use foldhash::fast::FixedState;
use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

/// Fewer patterns are served better by the vector search of the general engine.
const LEAST_PATTERNS: usize = 32;
/// The most bytes of patterns for a table of all transitions, for an automaton at all, and for a set. Building takes no
/// fuel.
const DENSE_SIZE: usize = 32 << 10;
const AUTOMATON_SIZE: usize = 4 << 20;
const SET_SIZE: usize = 64 << 20;

#[derive(Debug)]
pub struct List {
    engine: Engine,
    options: Options,
    /// Roughly the bytes that it takes.
    pub size: usize,
}

#[derive(Debug)]
enum Engine {
    /// For whole lines. The members are in lower case if case is ignored.
    Set(HashSet<Box<[u8]>, FixedState>),
    Automaton(AhoCorasick),
}

/// The text that a pattern matches, if that is plain to see.
fn literal(pattern: &[u8], syntax: Syntax) -> Option<Cow<'_, [u8]>> {
    if syntax == Syntax::Fixed || !pattern.iter().any(|&byte| is_special(byte)) {
        return Some(Cow::Borrowed(pattern));
    }
    let mut bytes = pattern.iter().copied();
    let unescaped = std::iter::from_fn(|| match bytes.next()? {
        b'\\' => Some(bytes.next().filter(|&next| next == b'.' || syntax == Syntax::Rust && is_special(next))),
        byte => Some((!is_special(byte)).then_some(byte)),
    });
    unescaped.collect::<Option<_>>().map(Cow::Owned)
}

impl List {
    /// `None` if the patterns are not for this engine.
    pub fn new(patterns: &[impl AsRef<[u8]>], options: Options) -> Option<List> {
        let Lines::Separate(terminator) = options.lines else { return None };
        let size = patterns.iter().map(|pattern| pattern.as_ref().len() + 1).sum::<usize>();
        let most = if options.extent == Extent::Whole { SET_SIZE } else { AUTOMATON_SIZE };
        if patterns.len() < LEAST_PATTERNS || size > most || options.syntax.is_perl() {
            return None;
        }
        let suits = |text: &Cow<[u8]>| !text.contains(&terminator) && (text.is_ascii() || !options.ignore_case);
        let texts = patterns.iter().map(|pattern| literal(pattern.as_ref(), options.syntax).filter(suits));
        if options.extent == Extent::Whole {
            let set: HashSet<_, _> = texts.map(|text| Some(fold(&text?, options).into())).collect::<Option<_>>()?;
            return Some(List { size: size + 48 * set.len(), engine: Engine::Set(set), options });
        }
        let kind = if size <= DENSE_SIZE { AhoCorasickKind::DFA } else { AhoCorasickKind::ContiguousNFA };
        // A repeated pattern would be listed again in every state that ends with it.
        let (mut texts, mut seen) = (texts.collect::<Option<Vec<_>>>()?, HashSet::with_hasher(FixedState::default()));
        texts.retain(|text| seen.insert(fold(text, options).into_owned()));
        let mut builder = AhoCorasick::builder();
        let automaton = builder.ascii_case_insensitive(options.ignore_case).kind(Some(kind)).build(texts).ok()?;
        Some(List { size: automaton.memory_usage(), engine: Engine::Automaton(automaton), options })
    }

    fn fits(&self, text: &[u8], span: &Range<usize>) -> bool {
        let (before, after, utf8) = (&text[..span.start], &text[span.end..], self.options.utf8);
        let splits_character = span.is_empty() && utf8 && matches!(after, [0x80..0xc0, ..]) && !before.is_empty();
        !splits_character
            && (self.options.extent != Extent::Word
                || (before.is_empty() || !Class::Word.contains(decode_last(before, utf8).0))
                    && (after.is_empty() || !Class::Word.contains(decode(after, utf8).0)))
    }

    /// The preferred match in one line or, if `any` will do, a match in the first of several lines that has one.
    pub fn find(
        &self,
        text: &[u8],
        from: usize,
        any: bool,
        meter: &mut Meter,
    ) -> Result<Option<Range<usize>>, Stopped> {
        let automaton = match &self.engine {
            Engine::Automaton(automaton) => automaton,
            Engine::Set(_) if from > 0 && !any => return Ok(None),
            Engine::Set(set) => {
                let Lines::Separate(terminator) = self.options.lines else { return Ok(None) };
                let mut start = from;
                for end in memchr::memchr_iter(terminator, &text[from..]).map(|end| from + end).chain([text.len()]) {
                    meter.spend(1 + (end - start) / 64)?;
                    if set.contains(&*fold(&text[start..end], self.options)) {
                        return Ok(Some(start..end));
                    }
                    start = end + 1;
                }
                return Ok(None);
            }
        };
        // Matches come in the order of their ends, so once one is found the search need go only a little further.
        let matches = |end: usize| {
            let found = automaton.find_overlapping_iter(Input::new(text).span(from..end));
            found.map(|found| (found.range(), found.pattern().as_usize()))
        };
        let mut best = None;
        for (span, _) in matches(text.len()) {
            meter.spend(1)?;
            if self.fits(text, &span) {
                best = Some(span);
                break;
            }
        }
        meter.spend((best.as_ref().map_or(text.len(), |best| best.end) - from) / 32)?;
        let Some(first) = best.clone().filter(|_| !any) else { return Ok(best) };
        let mut rank = (usize::MAX, 0);
        for (span, order) in matches(text.len().min(first.start + automaton.max_pattern_len())) {
            meter.spend(1)?;
            let own = (span.start, if self.options.syntax.prefers_first() { order } else { usize::MAX - span.end });
            if own < rank && self.fits(text, &span) {
                (rank, best) = (own, Some(span));
            }
        }
        Ok(best)
    }
}

fn fold(text: &[u8], options: Options) -> Cow<'_, [u8]> {
    if options.ignore_case { Cow::Owned(text.to_ascii_lowercase()) } else { Cow::Borrowed(text) }
}
