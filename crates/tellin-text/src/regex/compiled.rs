//! The part of a regex that never changes, and a small cache of the latest ones.
//!
//! The automata stay out of the cache. Otherwise the fuel that a search takes would depend on what other sandboxes had
//! done on this thread.

use super::list::List;
use super::program::Program;
use super::tree::{Node, Tree};
use super::{Error, Lines, Options, parse};
use memchr::memmem::Finder;
use std::cell::RefCell;
use std::sync::Arc;

const CACHE_ENTRIES: usize = 16;
/// The most bytes that a cached regex may take.
const CACHED_SIZE: usize = 16 << 10;

#[derive(Debug, Clone)]
pub enum Compiled {
    Literal(Arc<Finder<'static>>),
    List(Arc<List>),
    General(Arc<(Tree, Program)>),
}

type Entry = (Box<[u8]>, Options, Compiled);

thread_local! {
    /// The most recently used comes first.
    static CACHE: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
}

impl Compiled {
    pub fn new(patterns: &[impl AsRef<[u8]>], options: Options) -> Result<Compiled, Error> {
        let [pattern] = patterns else { return Compiled::build(patterns, options) };
        let pattern = pattern.as_ref();
        CACHE.with_borrow_mut(|cache| {
            if let Some(index) = cache.iter().position(|entry| *entry.0 == *pattern && entry.1 == options) {
                cache[..=index].rotate_right(1);
                return Ok(cache[0].2.clone());
            }
            let compiled = Compiled::build(patterns, options)?;
            if pattern.len() + compiled.size() <= CACHED_SIZE {
                cache.truncate(CACHE_ENTRIES - 1);
                cache.insert(0, (pattern.into(), options, compiled.clone()));
            }
            Ok(compiled)
        })
    }

    fn build(patterns: &[impl AsRef<[u8]>], options: Options) -> Result<Compiled, Error> {
        if let Some(list) = List::new(patterns, options) {
            return Ok(Compiled::List(Arc::new(list)));
        }
        let tree = parse::parse(patterns, options)?;
        if let Node::Literal(bytes) = &tree.root
            && !matches!(options.lines, Lines::Separate(terminator) if bytes.contains(&terminator))
        {
            return Ok(Compiled::Literal(Arc::new(Finder::new(bytes).into_owned())));
        }
        let program = Program::new(&tree)?;
        Ok(Compiled::General(Arc::new((tree, program))))
    }

    /// Roughly the bytes that it takes.
    pub fn size(&self) -> usize {
        512 + match self {
            Compiled::Literal(finder) => finder.needle().len(),
            Compiled::List(list) => list.size,
            Compiled::General(general) => 64 * (general.0.nodes + general.1.size()) + 2 * general.1.literals.len(),
        }
    }
}
