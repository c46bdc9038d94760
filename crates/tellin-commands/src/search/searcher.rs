//! Finds the selected lines of a stream, and their context, a block at a time.

use crate::frame::*;
use std::ops::Range;
use std::time::Duration;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{Fd, Process};
use tellin_text::Fuel;
use tellin_text::regex::Regex;

/// Which lines are wanted.
#[derive(Clone, Copy)]
pub struct Selection {
    pub invert: bool,
    pub before: u64,
    pub after: u64,
    /// Whether every line that is not selected is context.
    pub passes_all: bool,
    /// The most lines to select.
    pub limit: u64,
    pub terminator: u8,
    /// Whether [`Line::number`] is needed.
    pub numbered: bool,
    /// Whether a match may span lines. The input is then held whole.
    pub multiline: bool,
    /// Whether a byte-order mark is dropped, and UTF-16 after one is read as such.
    pub decodes_marks: bool,
    /// How much is searched at once. The real tools judge a block to be binary before they print any of it.
    pub block: usize,
}

impl Selection {
    pub const fn new(block: usize) -> Self {
        Selection {
            invert: false,
            before: 0,
            after: 0,
            passes_all: false,
            limit: u64::MAX,
            terminator: b'\n',
            numbered: false,
            multiline: false,
            decodes_marks: false,
            block,
        }
    }
}

/// A line to show, or all the lines of a match that spans several.
pub struct Line<'a> {
    /// Without the last terminator.
    pub text: &'a [u8],
    /// With the last terminator, if there is one.
    pub whole: &'a [u8],
    pub number: u64,
    pub offset: u64,
    /// False for context.
    pub selected: bool,
    /// Whether the line before it was shown.
    pub adjacent: bool,
}

/// What to do about the NUL bytes of an input.
#[derive(Clone, Copy, PartialEq)]
pub enum Nul {
    Keep,
    /// They end lines.
    Split,
    Quit,
}

pub trait Sink {
    /// Called for the first NUL, before any line of its block.
    fn nul(&mut self, offset: u64) -> Nul;
    /// False ends the search.
    fn line(&mut self, line: &Line) -> Result<bool>;
}

/// How far a search has come. Offsets count from the start of the input.
#[derive(Default)]
pub struct Progress {
    pub selected: u64,
    /// The offset after the last selected line.
    pub selected_end: u64,
    /// The offset after all that was read.
    pub read: u64,
    /// The offset of the buffer.
    base: u64,
    shown_end: Option<u64>,
    /// The lines of context that are still due.
    owed: u64,
    /// How many lines end before the offset `counted`.
    lines: u64,
    counted: u64,
}

pub struct Searcher<'a> {
    process: &'a Process,
    regex: &'a Regex,
    selection: Selection,
    /// It grows only as inputs fill it, and serves one after another.
    buffer: Buffer,
    /// For the regex, which grows as it is used.
    charge: Charge,
}

impl<'a> Searcher<'a> {
    pub fn new(process: &'a Process, regex: &'a Regex, selection: Selection) -> Self {
        Searcher { process, regex, selection, buffer: Buffer::new(), charge: Charge::noted(regex.size()) }
    }

    /// Reads after the first `filled` bytes, up to a block if that much is at hand. Gives the new end.
    fn read(&mut self, fd: Fd, mut filled: usize) -> Result<usize> {
        let wanted = filled + self.selection.block;
        loop {
            if filled == self.buffer.len() {
                self.buffer.resize((8 * filled).clamp(256, wanted.max(filled + 256)), 0)?;
            }
            let end = self.buffer.len().min(wanted);
            filled += self.process.read(fd, &mut self.buffer[filled..end])?;
            if filled < end || filled == wanted || !self.process.poll_readable(fd, Some(Duration::ZERO))? {
                return Ok(filled);
            }
        }
    }

    /// Acts on a byte-order mark in the first block, and gives the new end. UTF-16 is read whole.
    fn decode_mark(&mut self, fd: Fd, mut filled: usize) -> Result<usize> {
        let unit = match self.buffer[..filled] {
            [0xef, 0xbb, 0xbf, ..] => {
                self.buffer.copy_within(3..filled, 0);
                return Ok(filled - 3);
            }
            [0xff, 0xfe, ..] => u16::from_le_bytes,
            [0xfe, 0xff, ..] => u16::from_be_bytes,
            _ => return Ok(filled),
        };
        while let Some(more) = Some(self.read(fd, filled)?).filter(|&more| more > filled) {
            filled = more;
        }
        let wide = std::mem::take(&mut self.buffer);
        let units = wide[2..filled].chunks(2).map(|pair| pair.try_into().map_or(0xfffd, unit));
        for character in char::decode_utf16(units) {
            self.process.tick(1)?;
            self.buffer.extend(character.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut [0; 4]).as_bytes())?;
        }
        Ok(self.buffer.len())
    }

    /// Searches what `fd` has. `progress` starts new, and is valid even after a failure.
    pub fn search(&mut self, fd: Fd, sink: &mut impl Sink, progress: &mut Progress) -> Result {
        let (process, Selection { terminator, multiline, .. }) = (self.process, self.selection);
        let fuel = move |units| process.tick(units).is_ok();
        progress.owed = if self.selection.passes_all { u64::MAX } else { 0 };
        // The buffer holds lines kept as context, up to `searched`, and then the start of an unfinished one.
        let (mut searched, mut filled, mut kept, mut nul) = (0, 0, 0, None);
        loop {
            let old = filled;
            filled = self.read(fd, old)?;
            let at_end = filled == old;
            if progress.read == 0 && self.selection.decodes_marks {
                filled = self.decode_mark(fd, filled)?;
            }
            let fresh = &mut self.buffer[old..filled];
            if nul.is_none() && terminator != 0 {
                nul = memchr::memchr(0, fresh).map(|at| sink.nul(progress.read + at as u64));
            }
            progress.read += fresh.len() as u64;
            match nul {
                Some(Nul::Quit) => return Ok(()),
                Some(Nul::Split) => {
                    fresh.iter_mut().for_each(|byte| *byte = if *byte == 0 { terminator } else { *byte })
                }
                _ => {}
            }
            let last = if multiline { None } else { memchr::memrchr(terminator, fresh) };
            let Some(end) = last.map(|last| old + last + 1).or(at_end.then_some(filled)) else { continue };
            let mut block = Block { text: &self.buffer[..end], selection: &self.selection, progress, sink };
            let goes_on = block.search(self.regex, searched, &fuel)?;
            self.charge.set(self.regex.size())?;
            if !goes_on || at_end {
                return Ok(());
            }
            // Waiting until what is held has doubled keeps a long context from being moved at every read.
            let dropped = if end >= 2 * kept { block.release() } else { 0 };
            self.buffer.copy_within(dropped..filled, 0);
            (searched, filled) = (end - dropped, filled - dropped);
            kept = if end >= 2 * kept { searched } else { kept };
        }
    }
}

/// Whole lines, but for the last of the input.
struct Block<'a, S> {
    text: &'a [u8],
    selection: &'a Selection,
    progress: &'a mut Progress,
    sink: &'a mut S,
}

impl<S: Sink> Block<'_, S> {
    /// The start of the line after the one that holds `at`.
    fn next_line(&self, at: usize) -> usize {
        memchr::memchr(self.selection.terminator, &self.text[at..]).map_or(self.text.len(), |end| at + end + 1)
    }

    fn unshown(&self) -> usize {
        self.progress.shown_end.map_or(0, |end| end.saturating_sub(self.progress.base) as usize)
    }

    /// Where the leading context of the line at `start` begins.
    fn context_start(&self, start: usize) -> usize {
        let floor = self.unshown();
        if self.selection.before == 0 || start <= floor {
            return start;
        }
        let mut ends = memchr::memrchr_iter(self.selection.terminator, &self.text[floor..start - 1]);
        ends.nth(usize::try_from(self.selection.before - 1).unwrap_or(usize::MAX)).map_or(floor, |end| floor + end + 1)
    }

    fn count_lines(&mut self, to: usize) {
        if self.selection.numbered {
            let from = (self.progress.counted - self.progress.base) as usize;
            self.progress.lines += memchr::memchr_iter(self.selection.terminator, &self.text[from..to]).count() as u64;
            self.progress.counted = self.progress.base + to as u64;
        }
    }

    /// Gives up the lines that cannot become context, and says how long they are.
    fn release(&mut self) -> usize {
        let length = self.context_start(self.text.len());
        self.count_lines(length);
        self.progress.base += length as u64;
        length
    }

    #[inline]
    fn show(&mut self, span: Range<usize>, selected: bool) -> Result<bool> {
        self.count_lines(span.start);
        let (whole, offset) = (&self.text[span.clone()], self.progress.base + span.start as u64);
        let adjacent = self.progress.shown_end.replace(offset + whole.len() as u64) == Some(offset);
        let text = whole.strip_suffix(&[self.selection.terminator]).unwrap_or(whole);
        self.sink.line(&Line { text, whole, number: self.progress.lines + 1, offset, selected, adjacent })
    }

    /// Shows the trailing context that is due before `end`.
    fn pay_context(&mut self, end: usize) -> Result<bool> {
        while self.progress.owed > 0 && self.unshown() < end {
            self.progress.owed -= 1;
            if !self.show(self.unshown()..self.next_line(self.unshown()), false)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    fn select(&mut self, span: Range<usize>) -> Result<bool> {
        if !self.pay_context(span.start)? {
            return Ok(false);
        }
        let mut start = self.context_start(span.start);
        while start < span.start {
            let end = self.next_line(start);
            if !self.show(std::mem::replace(&mut start, end)..end, false)? {
                return Ok(false);
            }
        }
        self.progress.selected += 1;
        self.progress.selected_end = self.progress.base + span.end as u64;
        let passes_all = self.selection.passes_all && self.progress.selected < self.selection.limit;
        self.progress.owed = if passes_all { u64::MAX } else { self.selection.after };
        self.show(span, true)
    }

    /// The lines of the next match that may span several, with those of the matches that touch them.
    fn find_lines(&self, regex: &Regex, mut from: usize, fuel: Fuel) -> Result<Option<Range<usize>>> {
        let (text, terminator) = (self.text, self.selection.terminator);
        let mut lines: Option<Range<usize>> = None;
        while from < text.len()
            && let Some(found) = regex.find_at(text, from, fuel)?
            && (found.start < text.len() || text.last() != Some(&terminator))
        {
            let floor = lines.as_ref().map_or(0, |lines| lines.end);
            let gap = text.get(floor..found.start).unwrap_or_default();
            let start = memchr::memrchr(terminator, gap).map_or(floor, |end| floor + end + 1);
            if lines.is_some() && start > floor {
                break;
            }
            let last = found.end - usize::from(!found.is_empty());
            let end = if last < floor { floor } else { self.next_line(last) };
            lines = Some(lines.map_or(start, |lines| lines.start)..end);
            from = last + 1;
        }
        Ok(lines)
    }

    /// False if no more input is needed.
    fn search(&mut self, regex: &Regex, mut from: usize, fuel: Fuel) -> Result<bool> {
        let (length, limit) = (self.text.len(), self.selection.limit);
        while from < length && self.progress.selected < limit {
            let found = match self.selection.multiline {
                true => self.find_lines(regex, from, fuel)?,
                false => regex.find_line(self.text, from, fuel)?.map(|line| line.start..length.min(line.end + 1)),
            };
            let found = found.unwrap_or(length..length);
            while self.selection.invert && from < found.start && self.progress.selected < limit {
                let end = self.next_line(from);
                if !self.select(std::mem::replace(&mut from, end)..end)? {
                    return Ok(false);
                }
            }
            from = found.end;
            if !self.selection.invert && !found.is_empty() && !self.select(found)? {
                return Ok(false);
            }
        }
        Ok(self.pay_context(length)? && (self.progress.selected < limit || self.progress.owed > 0))
    }
}
