//! The fast engine for much text. What it cannot express is widened, so that it only proposes lines.

use super::Lines;
use super::program::Program;
use super::tree::{Inner, Look, Node, Tree, UNBOUNDED};
use memchr::memmem::{self, Finder};
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::look::LookMatcher;
use regex_automata::{Anchored, Input, MatchKind, meta};
use regex_syntax::hir::{self, ClassBytes, ClassBytesRange, Hir, Repetition};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

const SIZE_LIMIT: usize = 16 << 20;
/// The library compiles by recursion, with large frames.
const MAX_DEPTH: usize = 16;
/// The most bytes times states that one search, which cannot be interrupted, may cost at worst.
const MAX_WORK: usize = 1 << 28;
/// All the combinations of so few states fit in the cache, so a search takes one step for each byte.
const FEW_STATES: usize = 12;

#[derive(Debug)]
pub struct Automata {
    /// Finds the leftmost start, but prefers earlier alternatives to longer ones.
    leftmost: meta::Regex,
    /// Kept apart from the library's pool, where its size could not be seen.
    cache: Mutex<meta::Cache>,
    /// Finds the longest end from a start, where that can differ.
    longest: Option<(DFA, Mutex<Cache>)>,
    /// A literal that every match holds and few lines do, judged by the first text searched for lines.
    rare: OnceLock<Option<Finder<'static>>>,
    /// Whether a match here means that the regex matches, and whether it also has the same span.
    pub decides: bool,
    pub exact: bool,
    pub longest_text: usize,
}

impl Automata {
    /// `None` if they would be too big.
    pub fn new(tree: &Tree, program: &Program) -> Option<Automata> {
        if tree.depth > MAX_DEPTH || tree.sets.len() > 500 {
            return None;
        }
        let mut lowering = Lowering { tree, classes: vec![None; tree.sets.len()], exact: true, keeps: false };
        let hir = lowering.lower(&tree.root);
        let terminator =
            if let Lines::Multiple(byte) | Lines::Separate(byte) = tree.options.lines { byte } else { b'\n' };
        let config = meta::Config::new()
            .utf8_empty(false)
            .line_terminator(terminator)
            .which_captures(WhichCaptures::Implicit)
            .nfa_size_limit(Some(SIZE_LIMIT))
            .hybrid_cache_capacity(SIZE_LIMIT / 2);
        let leftmost = meta::Builder::new().configure(config).build_from_hir(&hir).ok()?;
        let properties = hir.properties();
        let mut longest = None;
        if lowering.exact && program.seeks_longest && properties.minimum_len() != properties.maximum_len() {
            let mut looks = LookMatcher::new();
            looks.set_line_terminator(terminator);
            let config = thompson::Config::new().utf8(false).look_matcher(looks).which_captures(WhichCaptures::None);
            let nfa = thompson::Compiler::new()
                .configure(config.nfa_size_limit(Some(SIZE_LIMIT)))
                .build_from_hir(&hir)
                .ok()?;
            let config = DFA::config().match_kind(MatchKind::All).skip_cache_capacity_check(true);
            let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
            let cache = Mutex::new(dfa.create_cache());
            longest = Some((dfa, cache));
        }
        let states = if properties.is_alternation_literal() { 1 } else { tree.root.positions().max(1) };
        Some(Automata {
            cache: Mutex::new(leftmost.create_cache()),
            leftmost,
            longest,
            rare: OnceLock::new(),
            decides: lowering.exact,
            exact: lowering.exact && !lowering.keeps,
            longest_text: if states <= FEW_STATES { usize::MAX } else { MAX_WORK / states },
        })
    }

    #[inline]
    pub fn earliest_end(&self, text: &[u8], span: Range<usize>) -> Option<usize> {
        let input = Input::new(text).span(span).earliest(true);
        self.leftmost.search_half_with(&mut lock(&self.cache), &input).map(|found| found.offset())
    }

    /// Like [`Automata::earliest_end`] for a span of whole lines, looking only at those with a rare literal.
    #[inline]
    pub fn propose(&self, tree: &Tree, text: &[u8], mut span: Range<usize>, terminator: u8) -> Option<usize> {
        let Some(rare) = self.rare.get_or_init(|| rarest(tree, &text[span.clone()], terminator)) else {
            return self.earliest_end(text, span);
        };
        loop {
            let rest = text.get(span.clone())?;
            let at = rare.find(rest)?;
            let start = span.start + memchr::memrchr(terminator, &rest[..at]).map_or(0, |start| start + 1);
            let end = memchr::memchr(terminator, &rest[at..]).map_or(span.end, |end| span.start + at + end);
            match self.earliest_end(text, start..end) {
                None => span.start = end + 1,
                found => return found,
            }
        }
    }

    pub fn size(&self) -> usize {
        let longest =
            self.longest.as_ref().map_or(0, |(dfa, cache)| dfa.get_nfa().memory_usage() + lock(cache).memory_usage());
        self.leftmost.memory_usage() + lock(&self.cache).memory_usage() + longest
    }

    #[inline]
    pub fn find(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        let mut span = self.leftmost.search_with(&mut lock(&self.cache), &Input::new(text).range(from..))?.range();
        if let Some((dfa, cache)) = self.longest.as_ref().filter(|_| span.end < text.len()) {
            let input = Input::new(text).range(span.start..).anchored(Anchored::Yes);
            // With no quit bytes and no limit on clearing its cache, this search cannot fail.
            let longest = dfa.try_search_fwd(&mut lock(cache), &input);
            span.end = longest.ok().flatten().map_or(span.end, |end| end.offset());
        }
        Some(span)
    }
}

fn lock<T>(cache: &Mutex<T>) -> MutexGuard<'_, T> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}

fn rarest(tree: &Tree, sample: &[u8], terminator: u8) -> Option<Finder<'static>> {
    let sample = &sample[..sample.len().min(16 << 10)];
    let mut literals = Vec::new();
    tree.root.required(&mut literals);
    let counted = literals.into_iter().take(8).map(|literal| (memmem::find_iter(sample, literal).count(), literal));
    let (count, literal) = counted.min_by_key(|(count, literal)| (*count, usize::MAX - literal.len()))?;
    (2 * count <= memchr::memchr_iter(terminator, sample).count()).then(|| Finder::new(literal).into_owned())
}

impl Node {
    /// Collects literals that every match holds.
    fn required<'a>(&'a self, literals: &mut Vec<&'a [u8]>) {
        match self {
            Node::Literal(bytes) if !bytes.is_empty() => literals.push(bytes),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| node.required(literals)),
            Node::Group(_, node) | Node::Repeat { node, min: 1.., .. } => node.required(literals),
            _ => {}
        }
    }

    /// How many states of an automaton can be alive at once, roughly.
    fn positions(&self) -> usize {
        match self {
            Node::Literal(bytes) => 1 + bytes.len() / 8,
            Node::Sequence(nodes) | Node::Choice(nodes) => {
                nodes.iter().map(Node::positions).fold(0, usize::saturating_add)
            }
            Node::Repeat { node, min, max, .. } => {
                node.positions().saturating_mul(if *max == UNBOUNDED { min + 1 } else { *max } as usize)
            }
            Node::Group(_, node) | Node::Inner(_, node) => node.positions(),
            _ => 1,
        }
    }
}

struct Lowering<'a> {
    tree: &'a Tree,
    classes: Vec<Option<hir::Class>>,
    exact: bool,
    /// Whether `\K` moves the start of a match.
    keeps: bool,
}

impl Lowering<'_> {
    fn widened(&mut self, hir: Hir) -> Hir {
        self.exact = false;
        hir
    }

    fn lower(&mut self, node: &Node) -> Hir {
        let options = self.tree.options;
        // When a buffer of separate lines is searched, no match may cross a terminator.
        let separator = if let Lines::Separate(byte) = options.lines { Some(byte) } else { None };
        let own_terminator =
            |byte| options.lines == Lines::Multiple(byte) || separator.is_none_or(|other| other == byte);
        match node {
            Node::Literal(bytes) if separator.is_some_and(|byte| bytes.contains(&byte)) => Hir::fail(),
            Node::Literal(bytes) => {
                // A stray byte would match inside a character, where the backtracker never starts.
                self.exact &= !self.tree.options.utf8 || str::from_utf8(bytes).is_ok();
                Hir::literal(&bytes[..])
            }
            Node::Set(index) => {
                let class =
                    self.classes[*index].get_or_insert_with(|| self.tree.sets[*index].to_hir(options.utf8, separator));
                Hir::class(class.clone())
            }
            Node::Look(Look::Start) if separator.is_none() => Hir::look(hir::Look::Start),
            Node::Look(Look::End) if separator.is_none() => Hir::look(hir::Look::End),
            Node::Look(Look::Start) => Hir::look(hir::Look::StartLF),
            Node::Look(Look::End) => Hir::look(hir::Look::EndLF),
            Node::Look(Look::LineStart(byte)) if own_terminator(*byte) => Hir::look(hir::Look::StartLF),
            Node::Look(Look::LineEnd(byte)) if own_terminator(*byte) => Hir::look(hir::Look::EndLF),
            Node::Sequence(nodes) => Hir::concat(nodes.iter().map(|node| self.lower(node)).collect()),
            Node::Choice(nodes) => Hir::alternation(nodes.iter().map(|node| self.lower(node)).collect()),
            Node::Repeat { node, min, max, lazy } => {
                // Perl leaves a loop after an empty turn; the automata try the turn's other paths first.
                self.exact &= !options.syntax.prefers_first() || node.width(options.utf8).0 > 0;
                let sub = Box::new(self.lower(node));
                Hir::repetition(Repetition { min: *min, max: (*max != UNBOUNDED).then_some(*max), greedy: !lazy, sub })
            }
            Node::Group(_, node) => self.lower(node),
            Node::Inner(Inner::Atomic, node) => {
                let inner = self.lower(node);
                self.widened(inner)
            }
            Node::Backreference { .. } => {
                let mut any = ClassBytes::new(separator.map(|byte| ClassBytesRange::new(byte, byte)));
                any.negate();
                let sub = Box::new(Hir::class(hir::Class::Bytes(any)));
                self.widened(Hir::repetition(Repetition { min: 0, max: None, greedy: false, sub }))
            }
            // Word boundaries too: the library's Unicode ones are slow, and its words are not the C library's.
            Node::Look(_) | Node::Inner(..) | Node::Skip => self.widened(Hir::empty()),
            Node::Keep => {
                self.keeps = true;
                Hir::empty()
            }
        }
    }
}
