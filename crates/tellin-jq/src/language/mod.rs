//! The filter language: `lexer` and `parser` make a `tree`, `compile` lowers it to `code`, and `machine` runs that.

mod code;
mod compile;
mod lexer;
mod machine;
mod modules;
mod parser;
mod state;
mod tree;

pub use code::Program;
pub use compile::Surroundings;
pub use machine::{Host, Machine};
pub(crate) use modules::describe_module;

use crate::Error;
use std::ops::Range;

pub enum CompileError {
    /// What jq prints, one entry for each error.
    Mistakes(Vec<String>),
    Stopped,
}

impl From<tellin_kernel::Errno> for CompileError {
    fn from(_: tellin_kernel::Errno) -> Self {
        CompileError::Stopped
    }
}

impl From<Error> for CompileError {
    fn from(_: Error) -> Self {
        CompileError::Stopped
    }
}

type Span = Range<usize>;

/// The text of a program or a module.
#[derive(Clone, Copy)]
struct Source<'a> {
    name: &'a str,
    text: &'a [u8],
}

impl Source<'_> {
    fn line_of(self, offset: usize) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.text[..offset]).count()
    }

    /// A message, with the line that it is about and marks under the place.
    fn report(self, problem: &str, span: Span) -> String {
        let start = memchr::memrchr(b'\n', &self.text[..span.start]).map_or(0, |newline| newline + 1);
        let end = memchr::memchr(b'\n', &self.text[start..]).map_or(self.text.len(), |length| start + length);
        let (line, column) = (String::from_utf8_lossy(&self.text[start..end]), span.start - start);
        let marks = " ".repeat(column) + &"^".repeat(span.end.min(end).saturating_sub(span.start).max(1));
        let place = format!("{}, line {}, column {}", self.name, self.line_of(start), column + 1);
        format!("{problem} at {place}:\n    {line}\n    {marks}")
    }

    fn mistake(self, problem: &str, span: Span) -> CompileError {
        CompileError::Mistakes(vec![self.report(problem, span)])
    }
}
