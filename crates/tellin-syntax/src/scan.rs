//! The first pass over a word: where it ends.

use std::collections::BTreeMap;
use std::mem::{replace, take};

use bytes::Bytes;

use crate::error::{Error, ErrorKind, Result};
use crate::escape;
use crate::input::Input;
use crate::lexer::{Mode, is_metacharacter, is_name, target_length};
use crate::reader::{Nested, RawWord, Reader};
use crate::tree::List;

/// Shorter groups are quicker to scan again than to remember.
const REMEMBERED_LENGTH: usize = 128;

/// Text that runs to a closing byte.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Group {
    DoubleQuotes,
    Backquotes,
    /// `${ … }`
    Parameter {
        quoted: bool,
    },
    /// `name[ … ]`
    Subscript,
    /// `$[ … ]`
    Brackets,
    /// Parentheses in arithmetic.
    Arithmetic,
    /// Parentheses in an extended glob or a regular expression.
    Pattern,
    /// Parentheses in a word of zsh.
    Glob,
}

impl Group {
    /// The byte that nests, if any, and the byte that closes.
    fn delimiters(self) -> (Option<u8>, u8) {
        match self {
            Self::DoubleQuotes => (None, b'"'),
            Self::Backquotes => (None, b'`'),
            Self::Parameter { .. } => (None, b'}'),
            Self::Subscript | Self::Brackets => (Some(b'['), b']'),
            Self::Arithmetic | Self::Pattern | Self::Glob => (Some(b'('), b')'),
        }
    }
}

/// What [`Reader::skip_word`] met.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Plain,
    Array,
    Other,
}

/// Whether no scan needs to stop at `byte`.
#[inline]
pub(crate) fn is_ordinary(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut index = 0;
        while index < table.len() {
            let byte = index as u8;
            table[index] = !is_metacharacter(byte)
                && !matches!(byte, b'\\' | b'\'' | b'"' | b'`' | b'$' | b'[' | b']' | b'{' | b'}');
            index += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

impl Reader<'_> {
    pub fn raw_word(&mut self, mode: Mode) -> Result<RawWord> {
        let (start, edits) = (self.input.position, self.edits.len());
        let shape = self.skip_word(mode)?;
        let word = self.take_word(start..self.input.position, edits)?;
        Ok(RawWord { plain: shape == Shape::Plain, array: shape == Shape::Array, ..word })
    }

    pub fn skip_word(&mut self, mode: Mode) -> Result<Shape> {
        if self.is_zsh() {
            return self.skip_zsh_word(mode);
        }
        let start = self.input.position;
        let assigns = matches!(mode, Mode::Command | Mode::Prefix);
        let extglob = self.options.extglob || mode == Mode::Pattern;
        let (mut plain, mut bracketed, mut array_end) = (true, false, None);
        // The last byte, if it was an ordinary one.
        let mut previous = 0;
        loop {
            if self.advance_while(is_ordinary) > 0 {
                previous = self.input.tape()[self.input.position - 1];
            }
            let Some(byte) = self.peek_joined() else { break };
            let before = start..self.input.position;
            match byte {
                b' ' | b'\n' => break,
                b'\\' if self.peek_at(1).is_none() => {
                    self.advance(1);
                    self.edit(before.end, Bytes::from_static(b"\\\\"));
                }
                b'\\' | b'\'' | b'"' | b'`' | b'$' => self.skip_construct(byte)?,
                b'<' | b'>' if self.peek_at(1) == Some(b'(') => {
                    self.advance(2);
                    self.skip_substitution()?;
                }
                b'(' if mode == Mode::Regex || (extglob && b"?*+@!".contains(&previous)) => {
                    self.advance(1);
                    self.skip_group(Group::Pattern)?;
                }
                b'(' if (assigns || mode == Mode::Declaration)
                    && array_end.is_none()
                    && is_assignment_target(&self.input.tape()[before.clone()], false) =>
                {
                    self.advance(1);
                    self.deeper(|reader| reader.skip_elements(Some(b')')))?;
                    self.peek_joined();
                    array_end = Some(self.input.position);
                }
                b'[' if !replace(&mut bracketed, true)
                    && (assigns && is_name(&self.input.tape()[before.clone()])
                        || mode == Mode::Element && before.is_empty()) =>
                {
                    self.advance(1);
                    self.skip_group(Group::Subscript)?;
                }
                _ if is_metacharacter(byte) && !(byte == b'|' && mode == Mode::Regex) => break,
                _ => {
                    self.advance(1);
                    previous = byte;
                    continue;
                }
            }
            plain = false;
            previous = 0;
        }
        Ok(match array_end == Some(self.input.position) {
            true => Shape::Array,
            false if plain => Shape::Plain,
            false => Shape::Other,
        })
    }

    /// Passes the words of an array and its `close`, leaving single spaces between them.
    pub fn skip_elements(&mut self, close: Option<u8>) -> Result<()> {
        let first = self.input.position;
        let result = loop {
            let gap = self.input.position;
            while self.skip_blanks() == Some(b'\n') {
                self.advance(1);
            }
            let byte = self.peek();
            let separator: &[u8] = if gap == first || byte == close { b"" } else { b" " };
            if self.input.tape()[gap..self.input.position] != *separator {
                self.edit(gap, Bytes::from_static(separator));
            }
            let skipped = match byte {
                _ if byte == close => break Ok(()),
                None => Err(Error::unmatched(self.input.line_at(first), b')')),
                Some(byte) if self.starts_word(byte, Mode::Element) => self.skip_word(Mode::Element),
                Some(_) => self.peek_token(Mode::Argument).map(drop).and_then(|()| Err(self.unexpected())),
            };
            if let Err(error) = skipped.and_then(|_| self.charge(1)) {
                break Err(error);
            }
        };
        self.advance((result.is_ok() && close.is_some()).into());
        result.map_err(|error| match error.kind {
            ErrorKind::Syntax if error.status == 2 => Error { status: 1, recoverable: !self.options.posix, ..error },
            _ => error,
        })
    }

    /// Passes the escape, quotation or expansion that starts with `byte`, outside quotes.
    pub fn skip_construct(&mut self, byte: u8) -> Result<()> {
        self.advance(1);
        match byte {
            b'\\' => self.skip_escaped(),
            b'\'' => self.skip_single_quotes(false)?,
            b'"' => self.skip_group(Group::DoubleQuotes)?,
            b'`' => self.skip_group(Group::Backquotes)?,
            b'$' => self.skip_dollar(None, true)?,
            _ => {}
        }
        Ok(())
    }

    fn skip_escaped(&mut self) {
        if self.peek().is_some() {
            self.advance(1);
        }
    }

    pub fn skip_single_quotes(&mut self, escapes: bool) -> Result<()> {
        let start = self.input.position;
        loop {
            self.advance_while(|byte| byte != b'\'' && byte != b'\\');
            let Some(byte) = self.peek() else { return Err(Error::unmatched(self.input.line_at(start), b'\'')) };
            self.advance(1);
            match byte {
                b'\'' if !escapes && self.zsh().doubled_quotes && self.peek() == Some(b'\'') => self.advance(1),
                b'\'' => return Ok(()),
                b'\\' if escapes => self.skip_escaped(),
                _ => {}
            }
        }
    }

    /// Passes what follows a `$` in `group`. The value of `$'…'` is quoted again if `requotes`.
    fn skip_dollar(&mut self, group: Option<Group>, requotes: bool) -> Result<()> {
        let (dollar, edits) = (self.input.position - 1, self.edits.len());
        let quoted = matches!(group, Some(Group::DoubleQuotes | Group::Parameter { quoted: true }));
        let nests = !matches!(group, Some(Group::Arithmetic | Group::Brackets | Group::Pattern));
        match self.peek_joined() {
            Some(b'$') => self.advance(1),
            Some(b'(') if group != Some(Group::Pattern) => {
                self.advance(1);
                match self.peek_joined() {
                    Some(b'(') => self.deeper(|reader| reader.skip_group(Group::Arithmetic))?,
                    _ => self.skip_substitution()?,
                }
            }
            Some(byte @ (b'{' | b'[')) if nests => {
                self.advance(1);
                let inner = if byte == b'{' { Group::Parameter { quoted } } else { Group::Brackets };
                self.deeper(|reader| reader.skip_group(inner))?;
            }
            Some(b'\'') if self.is_zsh() && !quoted => {
                self.advance(1);
                self.skip_single_quotes(true)?;
            }
            Some(b'\'' | b'"') if self.is_zsh() => {}
            Some(b'\'') if group != Some(Group::DoubleQuotes) && (requotes || !self.options.posix) => {
                self.advance(1);
                let start = self.input.position;
                self.skip_single_quotes(true)?;
                let value = escape::decode(&self.input.tape()[start..self.input.position - 1]);
                self.edits.truncate(edits);
                self.edit(dollar, if requotes { escape::single_quote(&value) } else { value }.into());
            }
            Some(b'"') if group != Some(Group::DoubleQuotes) => {
                self.edits.truncate(edits);
                self.edit(dollar, Bytes::new());
            }
            _ => {}
        }
        Ok(())
    }

    /// Passes the rest of a group that has been opened.
    pub fn skip_group(&mut self, group: Group) -> Result<()> {
        let start = self.input.position;
        if let Some(&end) = self.extents.get(&(start, group)).filter(|&&end| end <= self.input.limit) {
            self.input.position = end;
            return Ok(());
        }
        let (mut open, close) = group.delimiters();
        if self.is_zsh() && group == (Group::Parameter { quoted: false }) {
            open = Some(b'{');
        }
        let mut unclosed = 1usize;
        // In a quoted `${…}`, whether single quotes quote depends on the operator.
        let quotes_quote = group != Group::Parameter { quoted: true } || self.has_pattern_operator();
        while unclosed > 0 {
            let passed = self.advance_while(is_ordinary);
            self.charge(passed + 1)?;
            let Some(byte) = self.peek_joined() else { return Err(Error::unmatched(self.input.line_at(start), close)) };
            self.advance(1);
            match byte {
                b'\\' => self.skip_escaped(),
                _ if byte == close => unclosed -= 1,
                _ if Some(byte) == open => unclosed += 1,
                _ if group == Group::Backquotes => {}
                b'`' => self.skip_group(Group::Backquotes)?,
                b'$' => self.skip_dollar(Some(group), quotes_quote)?,
                _ if group == Group::DoubleQuotes => {}
                b'"' => self.skip_group(Group::DoubleQuotes)?,
                b'\'' if self.is_zsh() && matches!(group, Group::Parameter { quoted: true } | Group::Arithmetic) => {}
                b'\'' if quotes_quote || !self.options.posix => self.skip_single_quotes(false)?,
                b'<' | b'>' if matches!(group, Group::Parameter { .. }) && !self.is_zsh() && self.eat(b'(') => {
                    match self.peek() {
                        Some(b'(') => self.deeper(|reader| reader.skip_group(Group::Arithmetic))?,
                        _ => self.skip_substitution()?,
                    };
                }
                _ => {}
            }
        }
        if self.input.sealed && self.input.position - start >= REMEMBERED_LENGTH {
            self.extents.insert((start, group), self.input.position);
        }
        Ok(())
    }

    /// Whether the first operator in the `${…}` just opened takes a pattern, as bash guesses it while reading.
    fn has_pattern_operator(&mut self) -> bool {
        const LONGEST_NAME: usize = 256;
        for offset in 0..LONGEST_NAME {
            match self.peek_at(offset) {
                Some(b'#' | b'%' | b'/' | b'^' | b',') => return offset > 0,
                None | Some(b'~' | b':' | b'-' | b'=' | b'?' | b'+' | b'}' | b'\n') => return false,
                _ => {}
            }
        }
        false
    }

    /// Passes the commands after `$(` or `<(`, and leaves them in `nested`.
    pub fn skip_substitution(&mut self) -> Result<()> {
        let start = self.input.position;
        let length = match self.nested.get(&start) {
            Some(nested) if start + nested.length <= self.input.limit => nested.length,
            _ => {
                let nested = self.deeper(Self::nested_commands)?;
                let length = nested.length;
                self.nested.insert(start, nested);
                length
            }
        };
        self.input.position = start + length;
        Ok(())
    }

    fn nested_commands(&mut self) -> Result<Nested> {
        let start = self.input.position;
        if !self.input.sealed {
            let body = self.substitution_body()?;
            return Ok(Nested { length: self.input.position - start, body });
        }
        // Aliases must not move sealed text, so the commands get a tape of their own.
        let available = self.input.limit - start;
        let input = Input::new(self.input.slice(start..self.input.limit), self.input.first_line);
        self.reading(input, BTreeMap::new(), |reader| {
            let body = reader.without_later_lines(Self::substitution_body)?;
            Ok(Nested { length: available.saturating_sub(reader.input.unread()).max(1), body })
        })
    }

    fn substitution_body(&mut self) -> Result<List> {
        let outer = (self.token.take(), self.token_line, replace(&mut self.in_substitution, true));
        let documents = take(&mut self.documents);
        let result = self.optional_list().and_then(|list| self.expect(Mode::Command, ")").map(|()| list));
        let unread = replace(&mut self.documents, documents);
        (self.token, self.token_line, self.in_substitution) = outer;
        if result.is_ok() && !unread.is_empty() {
            let plural = if unread.len() == 1 { "" } else { "s" };
            let message = format!("warning: command substitution: {} unterminated here-document{plural}", unread.len());
            self.context.warn(self.input.line(), message.as_bytes());
            self.documents.extend(unread);
        }
        result
    }
}

/// Whether `text` is `name=`, `name+=` or the same with a subscript.
pub(crate) fn is_assignment_target(text: &[u8], is_zsh: bool) -> bool {
    let Some(target) = text.strip_suffix(b"+=").or(text.strip_suffix(b"=")) else { return false };
    matches!(target.split_at(target_length(target, is_zsh)), ([_, ..], [] | [b'[', .., b']']))
}
