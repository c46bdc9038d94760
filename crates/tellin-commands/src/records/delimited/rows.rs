//! Rows of cells, and the lines that they start on.

use super::super::from::require_utf8;
use super::super::stream::at_line;
use crate::frame::*;
use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use std::io::BufRead;
use tellin_kernel::Process;
use tellin_kernel::memory::Buffer;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub has_quotes: bool,
    /// The byte that lines are counted by.
    pub newline: u8,
    pub first_line: usize,
}

pub struct Rows {
    reader: Box<Reader>,
    dialect: Dialect,
    bytes: Buffer,
    ends: List<usize>,
    width: usize,
    /// That of the present row.
    pub line: usize,
    next_line: usize,
}

impl Rows {
    pub fn new(dialect: Dialect) -> Rows {
        let reader = Box::new(ReaderBuilder::new().delimiter(dialect.separator).quoting(dialect.has_quotes).build());
        let (bytes, ends) = Default::default();
        Rows { reader, dialect, bytes, ends, width: 0, line: 0, next_line: dialect.first_line }
    }

    pub fn cells(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        let start = |index: usize| index.checked_sub(1).map_or(0, |before| self.ends[before]);
        (0..self.width).map(move |index| &self.bytes[start(index)..self.ends[index]])
    }

    /// Goes on to the next row that has anything in it, or gives `false` at the end.
    pub fn advance(&mut self, source: &mut impl BufRead, process: &Process) -> Result<bool> {
        while self.read(source)? {
            process.tick(2 + self.width + self.ends[self.width - 1] / 32)?;
            if self.cells().any(|cell| !cell.trim_ascii().is_empty()) {
                let checked = if self.bytes[..self.ends[self.width - 1]].is_ascii() {
                    Ok(())
                } else {
                    self.cells().try_for_each(require_utf8)
                };
                return checked.map(|()| true).map_err(|error| at_line(self.line, error));
            }
        }
        Ok(false)
    }

    fn read(&mut self, source: &mut impl BufRead) -> Result<bool> {
        let (mut length, mut has_begun) = (0, false);
        self.width = 0;
        loop {
            let input = source.fill_buf()?;
            let (is_ended, blank) =
                (input.is_empty(), input.iter().take_while(|byte| !has_begun && b"\r\n".contains(byte)).count());
            if !has_begun {
                self.line = self.next_line;
            }
            // A row that a newline does not end is inside quotes, which the reader would close in silence.
            let (result, taken, written, ended) = match (is_ended, has_begun) {
                (true, false) => return Ok(false),
                _ if blank > 0 => (ReadRecordResult::InputEmpty, blank, 0, 0),
                _ => self.reader.read_record(
                    if is_ended { b"\n" } else { input },
                    &mut self.bytes[length..],
                    &mut self.ends[self.width..],
                ),
            };
            let taken = taken.min(input.len());
            self.next_line += input[..taken].iter().filter(|byte| **byte == self.dialect.newline).count();
            source.consume(taken);
            (length, self.width, has_begun) = (length + written, self.width + ended, has_begun || blank == 0);
            match result {
                ReadRecordResult::Record => return Ok(true),
                ReadRecordResult::OutputFull => self.bytes.resize(self.bytes.len() * 2 + 256, 0)?,
                ReadRecordResult::OutputEndsFull => self.ends.extend(std::iter::repeat_n(0, self.ends.len() + 16))?,
                _ if is_ended => {
                    let problem = "a quote is never closed; if quotes are plain text here, give --no-quotes";
                    return Err(at_line(self.line, Error::message(problem)));
                }
                _ => {}
            }
        }
    }
}
