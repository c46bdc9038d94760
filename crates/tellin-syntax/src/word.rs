//! The second pass over a word: its parts.

use std::ops::Range;

use bytes::Bytes;

use crate::error::{ErrorKind, Result};
use crate::escape;
use crate::lexer::name_length;
use crate::reader::{RawWord, Reader};
use crate::scan::Group;
use crate::tree::{Name, Operation, Parameter, Part, Substitution, Word};

/// Where a tilde expands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tildes {
    Never,
    AtStart,
    /// At the start and after each colon: the value of an assignment.
    InValue,
    /// At this position and after each later colon: an argument that looks like an assignment.
    From(usize),
}

/// The rules by which text is split into parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quoting {
    Unquoted(Tildes),
    /// Unquoted, but without tildes and process substitutions.
    Subscript,
    DoubleQuotes,
    /// As in double quotes, but `"` is an ordinary byte.
    HereDocument,
    /// As in double quotes, and more of them may open.
    Arithmetic,
    /// The word of a quoted `${name:-word}`.
    Operand,
    /// Double quotes in such a word, where a backslash escapes any byte.
    OperandQuotes,
    /// zsh: a subscript, in which quotes are ordinary bytes.
    Key,
    /// zsh: the same for a pattern, which keeps its backslashes.
    Search,
}

impl Quoting {
    pub fn is_quoted(self) -> bool {
        !matches!(self, Self::Unquoted(_) | Self::Subscript)
    }

    fn escapes(self, byte: u8) -> bool {
        match self {
            Self::Unquoted(_) | Self::Subscript | Self::OperandQuotes => true,
            Self::HereDocument => b"$`\\".contains(&byte),
            Self::DoubleQuotes | Self::Arithmetic => b"$`\\\"".contains(&byte),
            Self::Operand => b"$`\\\"}".contains(&byte),
            Self::Key => b"$`\\[](){}".contains(&byte),
            Self::Search => b"$`".contains(&byte),
        }
    }
}

impl Reader<'_> {
    /// A word in which a tilde expands only at the start.
    pub fn word(&mut self, word: RawWord) -> Result<Word> {
        self.unquoted_word(word, Tildes::AtStart)
    }

    pub fn unquoted_word(&mut self, word: RawWord, tildes: Tildes) -> Result<Word> {
        if word.plain && !word.text.is_empty() && !word.text.contains(&b'~') {
            return Ok(literal(word.text));
        }
        self.inside(word, |reader, range| reader.word_at(range, Quoting::Unquoted(tildes)))
    }

    /// A word that, if it looks like an assignment, has its tildes expanded like one.
    pub fn argument(&mut self, word: RawWord) -> Result<Word> {
        if self.options.posix || self.is_zsh() || !word.text.contains(&b'~') || name_length(&word.text) == 0 {
            return self.word(word);
        }
        self.inside(word, |reader, range| {
            let tildes = reader.assignment_target()?.map_or(Tildes::AtStart, |target| Tildes::From(target.value));
            reader.word_at(range, Quoting::Unquoted(tildes))
        })
    }

    pub fn word_at(&mut self, range: Range<usize>, quoting: Quoting) -> Result<Word> {
        let text = self.input.slice(range.clone());
        Ok(Word { parts: self.within(range, |reader| reader.parts(quoting))?, text })
    }

    fn parts(&mut self, quoting: Quoting) -> Result<Vec<Part>> {
        let start = self.input.position;
        let mut parts = Vec::with_capacity((start < self.input.limit).into());
        if self.is_zsh() {
            parts.extend(self.leading_equals(quoting)?);
        }
        let mut literal_start = self.input.position;
        loop {
            self.advance_while(|byte| !matches!(byte, b'\\' | b'\'' | b'"' | b'`' | b'$' | b'~' | b'<' | b'>'));
            let here = self.input.position;
            let Some(byte) = self.peek() else { break };
            self.advance(1);
            let part = match self.part(byte, quoting, start, literal_start) {
                Ok(None) => continue,
                Ok(Some(part)) => part,
                Err(error) if error.kind != ErrorKind::Syntax => return Err(error),
                Err(error) => Part::Invalid(error.messages.into_iter().next().unwrap_or_default().into()),
            };
            self.charge(2 * size_of::<Part>())?;
            if literal_start < here {
                parts.push(Part::Literal(self.input.slice(literal_start..here)));
            }
            literal_start = self.input.position;
            match part {
                // Expansion ends here.
                Part::Invalid(message) => {
                    self.charge(message.len())?;
                    parts.push(Part::Invalid(message));
                    return Ok(parts);
                }
                Part::Literal(text) if text.is_empty() => {}
                _ => parts.push(part),
            }
        }
        if literal_start < self.input.position {
            parts.push(Part::Literal(self.input.slice(literal_start..self.input.position)));
        }
        Ok(parts)
    }

    /// The part that `byte` has opened, or `None` if the byte is literal. The word began at `start`.
    pub fn part(&mut self, byte: u8, quoting: Quoting, start: usize, literal_start: usize) -> Result<Option<Part>> {
        let after = self.input.position;
        Ok(Some(match (byte, quoting) {
            (b'\\', _) => match self.peek() {
                Some(b'\n') => {
                    self.advance(1);
                    Part::Literal(Bytes::new())
                }
                Some(escaped) if quoting.escapes(escaped) => {
                    self.advance(1);
                    if escaped >= 0xc0 {
                        self.advance_while(|byte| byte & 0xc0 == 0x80);
                    }
                    Part::Quoted(self.input.slice(after..self.input.position))
                }
                None if !quoting.is_quoted() => Part::Quoted(Bytes::new()),
                _ => return Ok(None),
            },
            (b'\'', _) if !quoting.is_quoted() => {
                let end = self.quotation_end(|reader| reader.skip_single_quotes(false))?;
                let text = self.input.slice(after..end);
                // Under `RC_QUOTES` a pair stands for one.
                let mut is_second = true;
                let single = |byte: &u8| {
                    *byte != b'\'' || {
                        is_second ^= true;
                        is_second
                    }
                };
                Part::Quoted(if text.contains(&b'\'') { text.into_iter().filter(single).collect() } else { text })
            }
            (
                b'"',
                Quoting::HereDocument | Quoting::DoubleQuotes | Quoting::OperandQuotes | Quoting::Key | Quoting::Search,
            ) => return Ok(None),
            (b'"', _) => self.double_quoted(quoting)?,
            (b'`', _) if self.peek().is_some() => {
                let part = self.backquoted(quoting);
                self.or_unclosed(part, "\"`\"", after - 1)?
            }
            (b'$', _) => return self.dollar(quoting, start),
            // The `>` of `<1-9>` opens nothing.
            (b'<', Quoting::Unquoted(_)) if self.is_zsh() && self.peek() != Some(b'(') => {
                self.input.position = after - 1;
                self.input.position += self.number_range().unwrap_or(1);
                return Ok(None);
            }
            (b'<' | b'>', Quoting::Unquoted(_)) if self.eat(b'(') => {
                Part::Process { writes: byte == b'>', body: self.substitution()? }
            }
            (b'~', Quoting::Unquoted(tildes)) => {
                let here = after - 1;
                let follows_colon = here > literal_start && self.input.tape()[here - 1] == b':';
                let expands = match tildes {
                    Tildes::Never => false,
                    Tildes::AtStart => here == start,
                    Tildes::InValue => here == start || follows_colon,
                    Tildes::From(value) => here == value || (here > value && follows_colon),
                };
                return Ok(if expands { self.tilde(tildes) } else { None });
            }
            _ => return Ok(None),
        }))
    }

    /// Where the text of a quotation ends. One left open, as brace expansion can leave it, runs to the end.
    fn quotation_end(&mut self, skip: impl FnOnce(&mut Self) -> Result<()>) -> Result<usize> {
        match skip(self) {
            Ok(()) => Ok(self.input.position - 1),
            Err(error) if error.kind != ErrorKind::Syntax => Err(error),
            Err(_) => {
                self.input.position = self.input.limit;
                Ok(self.input.limit)
            }
        }
    }

    fn double_quoted(&mut self, outer: Quoting) -> Result<Part> {
        let start = self.input.position;
        let end = self.quotation_end(|reader| reader.skip_group(Group::DoubleQuotes))?;
        let quoting =
            if outer == Quoting::Operand && !self.is_zsh() { Quoting::OperandQuotes } else { Quoting::DoubleQuotes };
        Ok(Part::DoubleQuoted(self.within(start..end, |reader| reader.parts(quoting))?))
    }

    fn tilde(&mut self, tildes: Tildes) -> Option<Part> {
        let ahead = self.input.ahead();
        let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-+.@".contains(byte) || !byte.is_ascii();
        let length = ahead.iter().take_while(in_name).count();
        let expands = match ahead.get(length) {
            None | Some(b'/') => true,
            Some(b':') if tildes != Tildes::AtStart => true,
            Some(b':') => !ahead.iter().take_while(|&&byte| byte != b'/').any(|byte| b"\\'\"".contains(byte)),
            _ => false,
        };
        let start = self.input.position;
        expands.then(|| {
            self.advance(length);
            Part::Tilde(self.input.slice(start..start + length))
        })
    }

    /// Turns a syntax error into bash's complaint that the text from `start` lacks `closer`.
    fn or_unclosed(&self, part: Result<Part>, closer: &str, start: usize) -> Result<Part> {
        match part {
            Err(error) if error.kind == ErrorKind::Syntax => {
                let before = format!("bad substitution: no closing {closer} in ");
                Ok(Part::Invalid([before.as_bytes(), &self.input.tape()[start..self.input.limit]].concat().into()))
            }
            _ => part,
        }
    }

    fn backquoted(&mut self, quoting: Quoting) -> Result<Part> {
        let start = self.input.position;
        self.skip_group(Group::Backquotes)?;
        let text = self.input.slice(start..self.input.position - 1);
        if !text.contains(&b'\\') {
            return Ok(Part::Backquoted(text));
        }
        let in_quotes = matches!(quoting, Quoting::DoubleQuotes | Quoting::OperandQuotes);
        let is_escaped = |byte: &u8| b"$`\\".contains(byte) || (in_quotes && *byte == b'"');
        let mut bytes = text.into_iter().peekable();
        let unescaped = std::iter::from_fn(|| {
            let byte = bytes.next()?;
            Some(if byte == b'\\' { bytes.next_if(is_escaped).unwrap_or(byte) } else { byte })
        });
        Ok(Part::Backquoted(unescaped.collect()))
    }

    fn dollar(&mut self, quoting: Quoting, word_start: usize) -> Result<Option<Part>> {
        let start = self.input.position;
        let Some(byte) = self.peek() else { return Ok(None) };
        if self.is_zsh() && !matches!(byte, b'(' | b'[' | b'\'') {
            return self.expansion(quoting);
        }
        self.advance(1);
        let name = match byte {
            b'{' => return self.deeper(|reader| reader.braced_parameter(quoting, word_start)).map(Some),
            b'(' if self.peek() == Some(b'(') => {
                let part = self.deeper(Self::double_parenthesized);
                return self.or_unclosed(part, "`)'", word_start).map(Some);
            }
            b'(' => return Ok(Some(Part::Substitution(self.substitution()?))),
            b'[' => {
                let part = self.deeper(|reader| {
                    reader.skip_group(Group::Brackets)?;
                    reader.arithmetic(start + 1..reader.input.position - 1)
                });
                return self.or_unclosed(part, "`]'", word_start).map(Some);
            }
            b'\'' if !quoting.is_quoted() => {
                let end = self.quotation_end(|reader| reader.skip_single_quotes(true))?;
                if self.is_zsh() {
                    return Ok(Some(Part::Escaped(self.input.slice(start + 1..end))));
                }
                return Ok(Some(Part::Quoted(escape::decode(&self.input.tape()[start + 1..end]).into())));
            }
            b'"' if !quoting.is_quoted() => return self.double_quoted(quoting).map(Some),
            b'0'..=b'9' => Name::Positional((byte - b'0').into()),
            b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!' => Name::Special(byte),
            _ => {
                self.input.position = start;
                self.advance(name_length(self.input.ahead()));
                if self.input.position == start {
                    return Ok(None);
                }
                Name::Variable(self.input.slice(start..self.input.position))
            }
        };
        self.charge(size_of::<Parameter>())?;
        let text = self.input.slice(start - 1..self.input.position);
        let parameter = Parameter { name, subscript: None, indirect: false, operation: Operation::Value, text };
        Ok(Some(Part::Parameter(Box::new(parameter))))
    }

    fn arithmetic(&mut self, range: Range<usize>) -> Result<Part> {
        Ok(Part::Arithmetic(Box::new(self.word_at(range, Quoting::Arithmetic)?)))
    }

    /// `$((` is arithmetic if its two parentheses close together. Otherwise it holds commands, which bash parses
    /// only when they run, like those in backquotes.
    fn double_parenthesized(&mut self) -> Result<Part> {
        let start = self.input.position;
        self.advance(1);
        self.skip_group(Group::Arithmetic)?;
        let inner_end = self.input.position - 1;
        if self.eat(b')') {
            return self.arithmetic(start + 1..inner_end);
        }
        self.skip_group(Group::Arithmetic)?;
        Ok(Part::Backquoted(self.input.slice(start..self.input.position - 1)))
    }

    pub fn substitution(&mut self) -> Result<Box<Substitution>> {
        let start = self.input.position;
        self.skip_substitution()?;
        let mut body = self.nested.remove(&start).map(|nested| nested.body).unwrap_or_default();
        self.charge(self.input.position - start)?;
        if !self.is_zsh() {
            crate::lines::renumber(&mut body, self.input.first_line);
        }
        Ok(Box::new(Substitution { body, text: self.input.slice(start..self.input.position - 1) }))
    }

    /// The position of the first `delimiter` in a range of sealed text, outside quotes and expansions. In
    /// arithmetic, a colon that answers a `?` or stands in parentheses does not count.
    pub fn find_delimiter(&mut self, range: Range<usize>, delimiter: u8) -> Result<Option<usize>> {
        self.within(range, |reader| {
            let mut open_questions = 0usize;
            while let Some(byte) = reader.peek() {
                match byte {
                    b'?' if delimiter == b':' => open_questions += 1,
                    b':' if open_questions > 0 => open_questions -= 1,
                    _ if byte == delimiter => return Ok(Some(reader.input.position)),
                    _ => {}
                }
                let mut skipped = reader.skip_construct(byte);
                if byte == b'(' && delimiter == b':' {
                    skipped = reader.skip_group(Group::Arithmetic);
                }
                match skipped {
                    Err(error) if error.kind != ErrorKind::Syntax => return Err(error),
                    Err(_) => break,
                    Ok(()) => {}
                }
            }
            Ok(None)
        })
    }
}

pub(crate) fn literal(text: Bytes) -> Word {
    Word { parts: vec![Part::Literal(text.clone())], text }
}
