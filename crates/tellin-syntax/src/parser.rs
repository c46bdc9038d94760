//! The entry points.

use std::mem::take;

use bytes::Bytes;

use crate::error::Error;
use crate::input::Input;
use crate::reader::{RawWord, Reader};
use crate::scan::Group;
use crate::tree::{Element, List, Word};
use crate::word::{Quoting, Tildes};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Options {
    pub extglob: bool,
    pub posix: bool,
    /// Given for the zsh dialect.
    pub zsh: Option<crate::zsh::Syntax>,
    /// How many levels of compound commands and expansions may nest.
    pub max_depth: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { extglob: false, posix: false, zsh: None, max_depth: 200 }
    }
}

/// What the parser needs from the shell. `()` has no aliases, no further input and no budget.
pub trait Context {
    /// The value of an alias, if aliases are to be expanded.
    fn alias(&self, _name: &[u8]) -> Option<Bytes> {
        None
    }

    /// zsh: the value of an alias that is expanded in any place.
    fn global_alias(&self, _name: &[u8]) -> Option<Bytes> {
        None
    }

    /// One more line with its newline, asked for only when the source has run out and the line is needed.
    fn read_line(&mut self) -> Option<Bytes> {
        None
    }

    /// Told roughly how much tree was made or text was scanned, in batches of some KiB. It is also called at every
    /// few levels of nesting, so that it can check the stack: an unoptimised build uses up to 64 KiB between calls. False ends parsing with
    /// [`ErrorKind::Stopped`](crate::ErrorKind::Stopped).
    fn charge(&mut self, _bytes: usize) -> bool {
        true
    }

    /// The message starts with `warning: `.
    fn warn(&mut self, _line: u32, _message: &[u8]) {}
}

impl Context for () {}

/// Reads a script one complete command at a time, so that each can change how the next is read.
#[derive(Debug)]
pub struct Parser {
    input: Input,
    consumed: Bytes,
}

impl Parser {
    pub fn new(source: Bytes, first_line: u32) -> Self {
        Self { input: Input::new(without_nul(source), first_line), consumed: Bytes::new() }
    }

    /// The commands up to the newline that ends them, with their here-documents. `None` at the end of the input.
    pub fn next_command(&mut self, options: Options, context: &mut dyn Context) -> Result<Option<List>, Error> {
        let mut reader = Reader::new(take(&mut self.input), options, context);
        let result = reader.complete_command();
        let result = result.map_err(|error| if options.zsh.is_some() { error.for_zsh() } else { error });
        self.input = reader.input;
        self.consumed = self.input.finish_command();
        if reader.stopped { Err(Error::stopped(self.line())) } else { result }
    }

    /// The source that the last call read, with the blank lines and comments before the command.
    pub fn consumed(&self) -> Bytes {
        self.consumed.clone()
    }

    /// Whether only blanks and comments remain in the source known so far.
    pub fn at_end(&self) -> bool {
        let mut in_comment = false;
        self.input.remaining().all(|byte| {
            in_comment = byte == b'#' || (in_comment && byte != b'\n');
            in_comment || matches!(byte, b' ' | b'\t' | b'\n')
        })
    }

    /// The line at which reading will go on.
    pub fn line(&self) -> u32 {
        self.input.counted_line()
    }

    /// Drops the rest of the line on which the last call failed, so that reading can go on.
    pub fn skip_line(&mut self) {
        if self.consumed.last().is_some_and(|&byte| byte != b'\n') {
            self.input.position = self.input.line_end(self.input.position);
            self.input.position += usize::from(self.input.position < self.input.limit);
            self.consumed = self.input.finish_command();
        }
    }
}

/// Bash ignores NUL bytes in a script.
pub(crate) fn without_nul(text: Bytes) -> Bytes {
    if memchr::memchr(0, &text).is_none() { text } else { text.into_iter().filter(|&byte| byte != 0).collect() }
}

fn parse_text(text: Bytes, quoting: Quoting, mut reader: Reader) -> Result<Word, Error> {
    reader.inside(RawWord { text, line: 1, ..RawWord::default() }, |reader, range| reader.word_at(range, quoting))
}

fn text_reader(options: Options, context: &mut dyn Context) -> Reader<'_> {
    Reader::new(Input::default(), options, context)
}

/// One result of brace expansion. Blanks are literal. Aliases are left alone, as a word's text has them expanded.
pub fn parse_word(text: Bytes, options: Options, context: &mut dyn Context) -> Result<Word, Error> {
    let mut reader = text_reader(options, context);
    reader.expands_aliases = false;
    parse_text(text, Quoting::Unquoted(Tildes::AtStart), reader)
}

/// What stands between the brackets of `name[…]`.
pub fn parse_subscript(text: Bytes, options: Options, context: &mut dyn Context) -> Result<Word, Error> {
    parse_text(text, Quoting::Subscript, text_reader(options, context))
}

/// Text that expands like the body of an unquoted here-document.
pub fn parse_quoted_text(text: Bytes, options: Options, context: &mut dyn Context) -> Result<Word, Error> {
    parse_text(text, Quoting::HereDocument, text_reader(options, context))
}

/// The inside of `name=( … )`.
pub fn parse_elements(text: Bytes, options: Options, context: &mut dyn Context) -> Result<Vec<Element>, Error> {
    let mut reader = Reader::new(Input::new(text, 1), options, context);
    reader.input.exhausted = true;
    reader.without_later_lines(|reader| reader.skip_elements(None))?;
    let word = reader.take_word(0..reader.input.position, 0)?;
    reader.inside(word, Reader::elements)
}

/// The index of the `]` that matches the `[` at `open_index`, past quotes and expansions.
pub fn subscript_end(text: &[u8], open_index: usize) -> Option<usize> {
    let start = open_index.checked_add(1)?;
    let rest = text.get(start..)?;
    let first = rest.iter().position(|byte| b"[]\\'\"`$".contains(byte))?;
    if rest[first] == b']' {
        return Some(start + first);
    }
    let end = Reader::scan(rest, |reader| {
        reader.skip_group(Group::Subscript)?;
        Ok(reader.input.position)
    });
    Some(start + end.ok()? - 1)
}
