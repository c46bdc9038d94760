//! Operands as streams to read.

use super::{Context, Errno, Result, Run};
use std::ops::{Deref, DerefMut};
use tellin_kernel::STDIN;
use tellin_kernel::io::Reader;

/// An open operand. It reads as its [`Reader`] does.
pub struct Input<'a> {
    pub name: &'a [u8],
    pub reader: Reader<'a>,
}

impl<'a> Input<'a> {
    pub fn is_standard(&self) -> bool {
        self.name == b"-"
    }

    /// Its name, or for `-` the command's own words for standard input.
    pub fn name_or(&self, standard: &'static str) -> &'a [u8] {
        if self.is_standard() { standard.as_bytes() } else { self.name }
    }
}

impl<'a> Deref for Input<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

impl DerefMut for Input<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reader
    }
}

impl<'a> Run<'a> {
    /// Opens a file, or standard input for `-`.
    pub fn open<'n>(&self, name: &'n [u8]) -> Result<Input<'n>, Errno>
    where
        'a: 'n,
    {
        let reader = if name == b"-" { Reader::new(self.process, STDIN) } else { Reader::open(self.process, name)? };
        Ok(Input { name, reader })
    }

    /// Gives `visit` each operand, or standard input if there is none. A failure is reported, a system error as
    /// `FILE: reason`, and the next operand still has its turn.
    pub fn for_each_input(
        &mut self,
        operands: &[&'a [u8]],
        visit: impl FnMut(&mut Self, &mut Input<'a>) -> Result,
    ) -> Result {
        self.for_each_input_worded(operands, Run::quote_before_colon, visit)
    }

    /// As [`Run::for_each_input`], with the command's own words for a file that does not open.
    pub fn for_each_input_worded(
        &mut self,
        operands: &[&'a [u8]],
        cannot_open: impl Fn(&Self, &[u8]) -> String,
        mut visit: impl FnMut(&mut Self, &mut Input<'a>) -> Result,
    ) -> Result {
        for &name in if operands.is_empty() { &[b"-" as &[u8]] } else { operands } {
            let opened = self.open(name).context(|| cannot_open(self, name));
            let result = opened.and_then(|mut input| visit(self, &mut input).context(|| self.quote_before_colon(name)));
            self.attempt(result)?;
        }
        Ok(())
    }
}
