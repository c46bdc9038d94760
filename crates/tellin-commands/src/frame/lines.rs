//! The lines and counts of the text filters.

use super::{Errno, Input, Output, Result};
use tellin_text::options;

/// The lines of a block, without their terminators. The last need not have one.
pub fn split_lines(block: &[u8], terminator: u8) -> impl Iterator<Item = &[u8]> {
    let (mut start, mut ends) = (0, memchr::memchr_iter(terminator, block));
    std::iter::from_fn(move || {
        let end = ends.next().or((start < block.len()).then_some(block.len()))?;
        Some(&block[std::mem::replace(&mut start, end + 1)..end])
    })
}

/// A line without its terminator.
#[inline]
pub fn chomp(line: &[u8], terminator: u8) -> &[u8] {
    line.strip_suffix(&[terminator]).unwrap_or(line)
}

/// A decimal count with no suffix. One that is too large is as good as endless.
pub fn saturating_count(text: &[u8]) -> Option<usize> {
    match options::size(text, "") {
        Ok(count) => Some(usize::try_from(count).unwrap_or(usize::MAX)),
        Err(error) => (error == options::SizeError::Overflow).then_some(usize::MAX),
    }
}

impl Input<'_> {
    /// Shows `visit` each line without its terminator. Output is flushed before each wait for more input.
    #[inline]
    pub fn for_each_line(
        &mut self,
        terminator: u8,
        output: &mut Output,
        mut visit: impl FnMut(&[u8], &mut Output) -> Result,
    ) -> Result {
        while let Some(block) = self.lines(terminator)? {
            split_lines(block, terminator).try_for_each(|line| visit(line, output))?;
            output.flush()?;
        }
        Ok(())
    }

    /// Copies all that is left.
    pub fn copy_to(&mut self, output: &mut Output) -> Result<(), Errno> {
        while let Some(chunk) = self.chunk()? {
            output.write(chunk)?;
            output.flush()?;
        }
        Ok(())
    }
}
