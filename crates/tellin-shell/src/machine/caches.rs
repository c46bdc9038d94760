//! What a shell shares with its subshells: the names of variables, and things compiled at run time.

use std::cell::RefCell;
use std::rc::Rc;

use tellin_kernel::memory::Charge;
use tellin_text::pattern::{self, Pattern};
use triomphe::Arc;

use super::{Shell, too_deep};
use crate::code::Code;
use crate::compile::Compiler;
use crate::interrupt::Run;
use crate::value::{Table, Value};
use crate::variables::{Names, Slot};

/// A cache is emptied when it has this many entries, and takes no key longer than `LONGEST_KEY`.
const MOST_ENTRIES: usize = 256;
const LONGEST_KEY: usize = 256;
/// An upper estimate of what a compiled pattern weighs for each byte of its source.
const PATTERN_WEIGHT: usize = 64;

pub struct Shared {
    names: RefCell<Arc<Names>>,
    pub syntax_depth: usize,
    pub history: RefCell<crate::History>,
    pub terminal: std::cell::OnceCell<std::sync::Arc<dyn crate::terminal::Terminal>>,
    patterns: RefCell<Table<Rc<CompiledPattern>>>,
    expressions: RefCell<Table<Arc<Code>>>,
    pub globs: RefCell<Table<crate::expand::zsh::Glob>>,
    /// zsh's expressions, by the rules that they were read with.
    numbers: [RefCell<Table<Arc<Code>>>; 4],
}

pub struct CompiledPattern {
    pattern: Pattern,
    options: [bool; 3],
    _charge: Charge,
}

impl std::ops::Deref for CompiledPattern {
    type Target = Pattern;

    fn deref(&self) -> &Pattern {
        &self.pattern
    }
}

pub fn remember<T: Clone>(cache: &RefCell<Table<T>>, key: &Value, entry: T) -> T {
    if key.len() <= LONGEST_KEY {
        let mut cache = cache.borrow_mut();
        if cache.len() >= MOST_ENTRIES {
            cache.clear();
        }
        cache.insert(key.clone(), entry.clone());
    }
    entry
}

impl Shared {
    pub fn new(names: Arc<Names>, history: crate::History) -> Shared {
        let syntax_depth = tellin_syntax::Options::default().max_depth;
        Shared {
            names: RefCell::new(names),
            syntax_depth,
            history: RefCell::new(history),
            terminal: Default::default(),
            patterns: Default::default(),
            expressions: Default::default(),
            globs: Default::default(),
            numbers: Default::default(),
        }
    }

    pub fn names(&self) -> Arc<Names> {
        self.names.borrow().clone()
    }

    /// The slot of a name that has been used before.
    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Slot> {
        self.names.borrow().find(name)
    }

    #[inline]
    pub fn slot(&self, name: &[u8]) -> Run<Slot> {
        self.find(name).map_or_else(|| Ok(Arc::make_mut(&mut self.names.borrow_mut()).add(name)?), Ok)
    }

    #[inline]
    pub fn slot_in(&self, name: &[u8], is_zsh: bool) -> Run<Slot> {
        is_zsh.then(|| Slot::of_zsh(name)).flatten().map_or_else(|| self.slot(name), Ok)
    }

    pub fn name(&self, slot: Slot) -> Value {
        self.names.borrow().name(slot)
    }
}

impl Shell<'_> {
    pub fn pattern(&self, source: &Value, extglob: bool, ignore_case: bool) -> Run<Rc<CompiledPattern>> {
        let utf8 = self.utf8();
        let options = [extglob, ignore_case, utf8];
        if let Some(compiled) = self.shared.patterns.borrow().get(source).filter(|compiled| compiled.options == options)
        {
            return Ok(compiled.clone());
        }
        let charge = Charge::new(source.len().saturating_mul(PATTERN_WEIGHT))?;
        self.process.tick(source.len() / 4)?;
        let pattern = Pattern::new(source, pattern::Options { extglob, ignore_case, utf8 });
        let pattern = pattern.map_err(|_| too_deep(self.process))?;
        Ok(remember(&self.shared.patterns, source, Rc::new(CompiledPattern { pattern, options, _charge: charge })))
    }

    pub fn compiled_expression(&self, text: &Value) -> Run<Arc<Code>> {
        if let Some(code) = self.shared.expressions.borrow().get(text) {
            return Ok(code.clone());
        }
        Ok(remember(&self.shared.expressions, text, self.compiler().lone_expression(text)?))
    }

    pub fn compiled_number(&self, text: &Value, rules: tellin_syntax::zsh::math::Rules) -> Run<Arc<Code>> {
        let cache = &self.shared.numbers[2 * usize::from(rules.c_precedences) + usize::from(rules.octal_zeroes)];
        if let Some(code) = cache.borrow().get(text) {
            return Ok(code.clone());
        }
        Ok(remember(cache, text, self.compiler().lone_number(text, rules)?))
    }

    pub fn compiler(&self) -> Compiler<'_> {
        Compiler::new(self.process, &self.shared, self.is_zsh())
    }
}
