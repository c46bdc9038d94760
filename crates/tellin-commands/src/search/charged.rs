//! A regex whose memory is charged, for commands that may hold many.

use crate::frame::*;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use tellin_kernel::memory::Charge;
use tellin_text::Fuel;
use tellin_text::regex::{Captures, Regex};

pub struct ChargedRegex {
    pub regex: Regex,
    charge: RefCell<Charge>,
    /// The bytes searched since the charge was last put right.
    searched: Cell<usize>,
}

/// A search can build about one state for each byte, so a regex cannot grow by much in this many.
const SEARCHED_BETWEEN_CHARGES: usize = 1 << 10;

impl ChargedRegex {
    pub fn new(regex: Regex) -> Result<ChargedRegex> {
        Ok(ChargedRegex { charge: RefCell::new(Charge::new(regex.size())?), regex, searched: Cell::new(0) })
    }

    /// Searches a text of `length` bytes, and charges the automata that this builds.
    #[inline]
    pub fn search<T, E: Into<Error>>(&self, length: usize, search: impl FnOnce(&Regex) -> Result<T, E>) -> Result<T> {
        let (had_automata, found) = (self.regex.has_automata(), search(&self.regex));
        self.searched.update(|searched| searched + length + 1);
        if self.searched.get() > SEARCHED_BETWEEN_CHARGES || self.regex.has_automata() != had_automata {
            self.searched.set(0);
            self.charge.borrow_mut().set(self.regex.size())?;
        }
        found.map_err(Into::into)
    }

    #[inline]
    pub fn is_match(&self, run: &Run, text: &[u8]) -> Result<bool> {
        self.search(text.len(), |regex| regex.is_match(text, &run.fuel()))
    }

    #[inline]
    pub fn find_at(&self, text: &[u8], from: usize, fuel: Fuel) -> Result<Option<Range<usize>>> {
        self.search(text.len().saturating_sub(from), |regex| regex.find_at(text, from, fuel))
    }

    /// The span of the whole match, with the groups in `captures`.
    pub fn captures_at(
        &self,
        text: &[u8],
        from: usize,
        captures: &mut Captures,
        fuel: Fuel,
    ) -> Result<Option<Range<usize>>> {
        let found =
            self.search(text.len().saturating_sub(from), |regex| regex.captures_at(text, from, captures, fuel))?;
        Ok(captures.get(0).filter(|_| found))
    }
}
