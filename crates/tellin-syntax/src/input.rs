//! The text of the command being read, as one tape with stable positions.
//!
//! The tape is a view of the source until an alias or a further line has to be spliced in. From then until the next
//! command it is a copy, fed in small pieces so that a splice never moves much.

use std::ops::Range;

use bytes::{Buf, Bytes};
use memchr::{memchr, memrchr};

const PIECE: usize = 256;

#[derive(Debug)]
struct Expansion {
    name: Bytes,
    end: usize,
    ends_in_blank: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Input {
    pub position: usize,
    /// How much of the tape may be read.
    pub limit: usize,
    /// Set for the text of one word, to which nothing can be added.
    pub sealed: bool,
    /// No more lines will come.
    pub exhausted: bool,
    /// The newline that bash supplies to an unfinished last line has been read.
    pub gave_last_newline: bool,
    /// The source from the start of this command.
    source: Bytes,
    /// Lines read since, which follow `source`.
    later_lines: Vec<u8>,
    copy: Option<Vec<u8>>,
    /// Text that follows the copy, last piece first.
    pending: Vec<Bytes>,
    /// Aliases being read, outermost first.
    expansions: Vec<Expansion>,
    /// Where the text of the latest alias ends. Lines are not counted before it.
    alias_end: usize,
    pub first_line: u32,
    counted_to: usize,
    counted_line: u32,
}

impl Input {
    pub fn new(source: Bytes, line: u32) -> Self {
        Self { limit: source.len(), source, first_line: line, counted_line: line, ..Self::default() }
    }

    #[inline]
    pub fn tape(&self) -> &[u8] {
        self.copy.as_deref().unwrap_or(&self.source)
    }

    /// What can be read without feeding the tape.
    #[inline]
    pub fn ahead(&self) -> &[u8] {
        self.tape().get(self.position..self.limit).unwrap_or_default()
    }

    pub fn slice(&self, range: Range<usize>) -> Bytes {
        match &self.copy {
            Some(copy) => Bytes::copy_from_slice(&copy[range]),
            None => self.source.slice(range),
        }
    }

    pub fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// Moves a piece of pending text onto the tape, if there is any.
    pub fn feed(&mut self) -> bool {
        let (Some(copy), Some(next)) = (&mut self.copy, self.pending.last_mut()) else { return false };
        let length = next.len().min(PIECE);
        copy.extend_from_slice(&next[..length]);
        next.advance(length);
        if next.is_empty() {
            self.pending.pop();
        }
        self.limit = copy.len();
        true
    }

    /// Adds a line to the source, once nothing is pending.
    pub fn append(&mut self, line: Bytes) {
        if self.copy.is_none() && self.source.is_empty() {
            self.source = line;
        } else {
            self.later_lines.extend_from_slice(&line);
            self.copy.get_or_insert_with(|| self.source.to_vec()).extend_from_slice(&line);
        }
        self.limit = self.tape().len();
    }

    /// Forgets the aliases that end by `start`, and tells whether one asks for the word there to be expanded too.
    pub fn leave_aliases(&mut self, start: usize) -> bool {
        let mut ends_in_blank = false;
        while let Some(expansion) = self.expansions.pop_if(|expansion| expansion.end <= start) {
            ends_in_blank = expansion.ends_in_blank;
        }
        ends_in_blank
    }

    pub fn is_expanding(&self, name: &[u8]) -> bool {
        self.expansions.iter().any(|expansion| expansion.name == name)
    }

    pub fn alias_depth(&self) -> usize {
        self.expansions.len()
    }

    pub fn at_alias_end(&self) -> bool {
        self.expansions.last().is_some_and(|expansion| expansion.end == self.position)
    }

    /// Replaces the word from `start` to the position by an alias's value, and goes back to read that.
    pub fn splice(&mut self, start: usize, name: Bytes, value: Bytes) {
        let end = self.position;
        self.line();
        let rest = self.slice(end..self.limit);
        self.copy.get_or_insert_with(|| self.source[..start].to_vec()).truncate(start);
        let moved = |position: usize| position.max(end) - end + start + value.len();
        for expansion in &mut self.expansions {
            expansion.end = moved(expansion.end);
        }
        self.alias_end = moved(self.alias_end);
        self.counted_to = self.alias_end;
        let ends_in_blank = matches!(value.last(), Some(b' ' | b'\t'));
        self.expansions.push(Expansion { name, end: moved(end), ends_in_blank });
        self.pending.extend([rest, value].into_iter().filter(|text| !text.is_empty()));
        (self.position, self.limit) = (start, start);
    }

    /// How much of the source is still to be read, not counting the text of aliases.
    pub fn unread(&self) -> usize {
        let pending: usize = self.pending.iter().map(Bytes::len).sum();
        self.tape().len() + pending - self.position.max(self.alias_end)
    }

    /// All that is known to follow the position.
    pub fn remaining(&self) -> impl Iterator<Item = u8> {
        self.ahead().iter().chain(self.pending.iter().rev().flatten()).copied()
    }

    /// Ends a command, and gives the source that it took.
    pub fn finish_command(&mut self) -> Bytes {
        self.line();
        let unread = self.unread();
        if !self.later_lines.is_empty() {
            self.source = [&self.source[..], &std::mem::take(&mut self.later_lines)].concat().into();
        }
        let consumed = self.source.split_to(self.source.len().saturating_sub(unread));
        // An alias with several lines stays on the tape.
        if self.position >= self.alias_end {
            *self = Self::new(std::mem::take(&mut self.source), self.counted_line);
        }
        consumed
    }

    /// The line of the next byte.
    pub fn line(&mut self) -> u32 {
        self.line_at(self.position)
    }

    pub fn line_at(&mut self, position: usize) -> u32 {
        let position = position.max(self.alias_end);
        if position != self.counted_to {
            let between = self.tape().get(position.min(self.counted_to)..position.max(self.counted_to));
            // The stretch is usually one token, too short for `memchr` to pay.
            let count = between.unwrap_or_default().iter().filter(|&&byte| byte == b'\n').count() as u32;
            self.counted_line = if position > self.counted_to {
                self.counted_line.saturating_add(count)
            } else {
                self.counted_line.saturating_sub(count)
            };
            self.counted_to = position;
        }
        self.counted_line
    }

    /// The line that [`Input::finish_command`] stopped at.
    pub fn counted_line(&self) -> u32 {
        self.counted_line
    }

    pub fn ends_unfinished(&self) -> bool {
        self.tape().last().is_some_and(|&byte| byte != b'\n')
    }

    /// The line that bash reports for the end of the input.
    pub fn last_line(&mut self) -> u32 {
        self.line().saturating_add(self.ends_unfinished().into())
    }

    /// The end of the line that holds `position`, before its newline.
    pub fn line_end(&mut self, position: usize) -> usize {
        let mut from = position;
        loop {
            if let Some(offset) = memchr(b'\n', &self.tape()[from..self.limit]) {
                return from + offset;
            }
            from = self.limit;
            if !self.feed() {
                return from;
            }
        }
    }

    /// The line that holds the last byte read, for messages.
    pub fn line_text(&mut self) -> Bytes {
        let last = self.position.saturating_sub(1);
        let start = memrchr(b'\n', &self.tape()[..last]).map_or(0, |index| index + 1);
        let in_alias = self.expansions.last().map(|expansion| expansion.end).filter(|&end| end > last);
        let end = self.line_end(last).min(in_alias.unwrap_or(usize::MAX));
        self.slice(start..end)
    }
}
