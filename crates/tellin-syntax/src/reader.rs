//! The state that all the passes share, with the guards on depth and cost.

use std::collections::BTreeMap;
use std::mem::{replace, take};
use std::ops::Range;

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::input::Input;
use crate::lexer::Token;
use crate::parser::{Context, Options, without_nul};
use crate::redirect::PendingDocument;
use crate::scan::Group;
use crate::tree::List;

const CHARGE_BATCH: usize = 8 << 10;
const LEVELS_BETWEEN_STACK_CHECKS: usize = 2;
/// How deep a word may nest when no context watches the stack.
const UNWATCHED_DEPTH: usize = 16;

/// The commands of a substitution, parsed while its word was scanned.
#[derive(Debug)]
pub(crate) struct Nested {
    /// Up to and including the `)`.
    pub length: usize,
    pub body: List,
}

/// A word whose end is known, but not yet its parts.
#[derive(Debug, Default)]
pub(crate) struct RawWord {
    pub text: Bytes,
    /// By the offset after the `(`.
    pub nested: BTreeMap<usize, Nested>,
    /// Holds no quote, escape, expansion or group.
    pub plain: bool,
    /// Has the form `name=( … )`.
    pub array: bool,
    /// Where it ends, or the line of its command once that is known.
    pub line: u32,
}

/// A change that bash makes to a word's text as it reads it.
pub(crate) struct Edit {
    pub range: Range<usize>,
    pub replacement: Bytes,
}

pub(crate) struct Reader<'a> {
    pub input: Input,
    pub options: Options,
    pub context: &'a mut dyn Context,
    pub expands_aliases: bool,
    pub has_comments: bool,
    /// zsh names it when the text ends too soon.
    pub last_token: Bytes,
    pub token: Option<Token>,
    /// Where the latest token ended.
    pub token_line: u32,
    pub documents: Vec<PendingDocument>,
    pub in_substitution: bool,
    /// Substitutions that no word has claimed yet, by the position after the `(`.
    pub nested: BTreeMap<usize, Nested>,
    /// The ends of long groups in sealed text, so that each level of nesting does not scan them again.
    pub extents: BTreeMap<(usize, Group), usize>,
    pub edits: Vec<Edit>,
    /// The budget ran out while a line was read, and the input was cut short there.
    pub stopped: bool,
    /// Kept only for an outline.
    pub roles: Option<Vec<(Range<usize>, crate::Role)>>,
    depth: usize,
    uncharged: usize,
}

impl<'a> Reader<'a> {
    pub fn new(input: Input, options: Options, context: &'a mut dyn Context) -> Self {
        Self {
            input,
            options,
            context,
            expands_aliases: true,
            has_comments: true,
            last_token: Bytes::new(),
            token: None,
            token_line: 0,
            documents: Vec::new(),
            in_substitution: false,
            nested: BTreeMap::new(),
            extents: BTreeMap::new(),
            edits: Vec::new(),
            stopped: false,
            roles: None,
            depth: 0,
            uncharged: 0,
        }
    }

    /// Runs `read` on a copy of `text`, to find where things in it end.
    pub fn scan<T>(text: &[u8], read: impl FnOnce(&mut Reader) -> Result<T>) -> Result<T> {
        let options = Options { extglob: true, posix: false, zsh: None, max_depth: UNWATCHED_DEPTH };
        let word = RawWord { text: Bytes::copy_from_slice(text), ..RawWord::default() };
        Reader::new(Input::default(), options, &mut ()).inside(word, |reader, _| read(reader))
    }

    #[inline]
    pub fn charge(&mut self, bytes: usize) -> Result<()> {
        self.uncharged += bytes;
        if self.uncharged < CHARGE_BATCH { Ok(()) } else { self.settle() }
    }

    fn settle(&mut self) -> Result<()> {
        if self.context.charge(take(&mut self.uncharged)) { Ok(()) } else { Err(Error::stopped(self.input.line())) }
    }

    /// Runs `read` one level down. Every recursion passes through here.
    pub fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= self.options.max_depth {
            return Err(Error::too_deep(self.input.line()));
        }
        if (self.depth + 1).is_multiple_of(LEVELS_BETWEEN_STACK_CHECKS) {
            self.settle()?;
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Runs `read` on other text, then comes back.
    pub fn reading<T>(
        &mut self,
        input: Input,
        nested: BTreeMap<usize, Nested>,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let input = replace(&mut self.input, input);
        let nested = replace(&mut self.nested, nested);
        let extents = take(&mut self.extents);
        let edits = self.edits.len();
        self.input.exhausted = true;
        let roles = self.roles.take();
        let result = read(self);
        (self.input, self.nested, self.extents, self.roles) = (input, nested, extents, roles);
        self.edits.truncate(edits);
        result
    }

    /// Runs `read` on the text of a word, whose whole range it is given.
    pub fn inside<T>(&mut self, word: RawWord, read: impl FnOnce(&mut Self, Range<usize>) -> Result<T>) -> Result<T> {
        let range = 0..word.text.len();
        let mut input = Input::new(word.text, word.line);
        input.sealed = true;
        self.reading(input, word.nested, |reader| read(reader, range))
    }

    /// Runs `read` on a range of sealed text, and leaves the position as it was.
    pub fn within<T>(&mut self, range: Range<usize>, read: impl FnOnce(&mut Self) -> T) -> T {
        let position = replace(&mut self.input.position, range.start);
        let limit = replace(&mut self.input.limit, range.end.max(range.start));
        let result = read(self);
        (self.input.position, self.input.limit) = (position, limit);
        result
    }

    #[inline]
    pub fn peek_at(&mut self, offset: usize) -> Option<u8> {
        let position = self.input.position + offset;
        (position < self.input.limit || self.fill(position)).then(|| self.input.tape()[position])
    }

    #[cold]
    fn fill(&mut self, position: usize) -> bool {
        while position >= self.input.limit {
            if self.input.feed() {
                continue;
            }
            if self.input.exhausted {
                return false;
            }
            match self.context.read_line() {
                Some(line) => {
                    self.stopped |= self.charge(2 * line.len()).is_err();
                    self.input.exhausted = self.stopped;
                    self.input.append(without_nul(line));
                }
                None => self.input.exhausted = true,
            }
        }
        true
    }

    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.peek_at(0)
    }

    /// The next byte once continued lines are joined.
    #[inline]
    pub fn peek_joined(&mut self) -> Option<u8> {
        match self.peek() {
            Some(b'\\') => self.join_lines(),
            byte => byte,
        }
    }

    #[cold]
    fn join_lines(&mut self) -> Option<u8> {
        loop {
            let byte = self.peek();
            if byte != Some(b'\\') || self.peek_at(1) != Some(b'\n') {
                return byte;
            }
            self.advance(2);
            self.edit(self.input.position - 2, Bytes::new());
        }
    }

    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.input.position += count;
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek_joined() == Some(byte);
        self.advance(found.into());
        found
    }

    /// Passes the bytes at hand that satisfy `test`. More may follow once the tape is fed.
    #[inline]
    pub fn advance_while(&mut self, test: impl Fn(u8) -> bool) -> usize {
        let count = self.input.ahead().iter().take_while(|&&byte| test(byte)).count();
        self.advance(count);
        count
    }

    /// Notes that the text from `start` to the position is to be replaced.
    pub fn edit(&mut self, start: usize, replacement: Bytes) {
        if !self.input.sealed {
            self.edits.push(Edit { range: start..self.input.position, replacement });
        }
    }

    /// Takes a scanned range as a word, with its substitutions and the edits from `first_edit` on.
    pub fn take_word(&mut self, range: Range<usize>, first_edit: usize) -> Result<RawWord> {
        let mut word = RawWord { line: self.input.line(), ..RawWord::default() };
        let edited = self.edits.len() > first_edit;
        self.charge(size_of::<RawWord>() + if edited || self.input.is_copy() { range.len() } else { 0 })?;
        if !edited && self.nested.is_empty() {
            word.text = self.input.slice(range);
            return Ok(word);
        }
        let mut text = Vec::new();
        let mut from = range.start;
        let last = Edit { range: range.end..range.end, replacement: Bytes::new() };
        for edit in self.edits.drain(first_edit..).chain([last]) {
            let kept = from..edit.range.start.max(from);
            let claimed = self.nested.extract_if(kept.clone(), |_, _| true);
            word.nested.extend(claimed.map(|(position, nested)| (position - from + text.len(), nested)));
            if edited {
                text.extend_from_slice(&self.input.tape()[kept]);
                text.extend_from_slice(&edit.replacement);
            }
            from = edit.range.end;
        }
        word.text = if edited { text.into() } else { self.input.slice(range) };
        Ok(word)
    }
}
