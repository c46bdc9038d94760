//! What follows a `$`, with braces or without.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;

use super::flags::Cursor;
use super::parse_modifiers;
use super::tree::{Combination, Expansion, Extent, Flags, Modifier, Operation, Source};
use crate::error::{Error, Result, quoting};
use crate::lexer::{is_name, name_length};
use crate::reader::Reader;
use crate::scan::Group;
use crate::tree::{Name, Part, TestKind, Word};
use crate::word::{Quoting, Tildes};

const PATTERN: Quoting = Quoting::Unquoted(Tildes::AtStart);

static NO_FLAGS: LazyLock<Arc<Flags>> = LazyLock::new(Arc::default);

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

impl Reader<'_> {
    fn fault<T>(&self, message: impl Into<Vec<u8>>) -> Result<T> {
        Err(Error::syntax(self.input.first_line, message))
    }

    fn remainder(&self) -> Range<usize> {
        self.input.position..self.input.limit
    }

    /// Reads on from after a `$` that opens no substitution, arithmetic or quotation. `None` if it is literal.
    pub fn expansion(&mut self, outer: Quoting) -> Result<Option<Part>> {
        let start = self.input.position;
        let expansion = if self.eat(b'{') {
            self.deeper(|reader| {
                reader.skip_group(Group::Parameter { quoted: outer.is_quoted() })?;
                reader.within(start + 1..reader.input.position - 1, |reader| reader.braced_expansion(outer))
            })?
        } else {
            let Some(expansion) = self.bare_expansion()? else {
                self.input.position = start;
                return Ok(None);
            };
            expansion
        };
        self.charge(size_of::<Expansion>())?;
        Ok(Some(Part::Expansion(Box::new(expansion))))
    }

    fn shared(&mut self, flags: Flags) -> Result<Arc<Flags>> {
        if flags == **NO_FLAGS {
            return Ok(NO_FLAGS.clone());
        }
        self.charge(size_of::<Flags>()).map(|()| Arc::new(flags))
    }

    fn bare_expansion(&mut self) -> Result<Option<Expansion>> {
        let mut flags = Flags::default();
        self.prefixes(&mut flags, false);
        let Some(name) = self.parameter_name() else { return Ok(None) };
        let (mut subscripts, mut operation) = (Vec::new(), Operation::Value);
        if !self.zsh().braced_subscripts {
            if !matches!(name, Name::Positional(_)) && self.eat(b'[') {
                subscripts.push(self.bracketed_subscript()?);
            }
            let (modifiers, length) = parse_modifiers(self.input.slice(self.remainder()), false);
            self.advance(length);
            if !modifiers.is_empty() {
                self.charge(modifiers.len() * size_of::<Modifier>())?;
                operation = Operation::Modify(modifiers.into());
            }
        }
        let (flags, source) = (self.shared(flags)?, Source::Name(name));
        Ok(Some(Expansion { flags, source, subscripts, operation }))
    }

    /// Any of `^ = ~ # +` before the name.
    fn prefixes(&mut self, flags: &mut Flags, is_braced: bool) {
        loop {
            let ahead = self.input.ahead();
            let is_doubled = ahead.len() > 1 && ahead[0] == ahead[1];
            let switch = match ahead {
                [b'^', ..] => &mut flags.product,
                [b'=', ..] => &mut flags.splits,
                [b'~', ..] => &mut flags.globs,
                [b'#', rest @ ..] if !flags.length => {
                    flags.length = match rest {
                        [b'*' | b'@' | b'?' | b'$' | b'-', ..] => true,
                        [b'#'] | [b':', b'-', ..] | [b'=' | b'~' | b'^', ..] => is_braced,
                        _ => rest.first().is_some_and(is_name_byte),
                    };
                    if !flags.length {
                        return;
                    }
                    self.advance(1);
                    continue;
                }
                [b'+', next, ..] if is_name_byte(next) || (is_braced && *next == b'$') => {
                    flags.is_set = true;
                    return self.advance(1);
                }
                _ => return,
            };
            *switch = Some(!is_doubled);
            self.advance(1 + usize::from(is_doubled));
        }
    }

    fn braced_expansion(&mut self, outer: Quoting) -> Result<Expansion> {
        let mut flags = Flags::default();
        if self.peek() == Some(b'(') {
            let mut cursor = Cursor::new(self.input.slice(self.remainder()));
            cursor.at = 1;
            if cursor.flags(&mut flags).is_none() {
                let place = format!("error in flags near position {} in '${{", cursor.at + 3);
                return self.fault([place.as_bytes(), &cursor.text, b"}'"].concat());
            }
            self.advance(cursor.at);
        }
        self.prefixes(&mut flags, true);
        let source = match *self.input.ahead() {
            [byte @ b'"', ..] | [byte @ b'$', b'{' | b'(', ..] => {
                self.advance(1);
                let start = self.input.position;
                let inner = if outer.is_quoted() { Quoting::Operand } else { Quoting::Subscript };
                self.part(byte, inner, start, start)?.map_or(Source::Nothing, |part| Source::Nested(Box::new(part)))
            }
            _ => self.parameter_name().map_or(Source::Nothing, Source::Name),
        };
        let mut subscripts = Vec::new();
        while !matches!(source, Source::Nothing) && self.eat(b'[') {
            subscripts.push(self.bracketed_subscript()?);
        }
        let operation = self.zsh_operation(outer)?;
        flags.is_set &= matches!(operation, Operation::Value | Operation::Modify(_) | Operation::Slice { .. });
        Ok(Expansion { flags: self.shared(flags)?, source, subscripts, operation })
    }

    fn zsh_operation(&mut self, outer: Quoting) -> Result<Operation> {
        let operand = match outer {
            _ if outer.is_quoted() => Quoting::Operand,
            Quoting::Unquoted(Tildes::InValue) => outer,
            _ => PATTERN,
        };
        let colon = self.peek() == Some(b':');
        let (start, mark) = (self.input.position, self.peek_at(colon.into()));
        self.advance(usize::from(colon) + usize::from(mark.is_some()));
        let mut test = |kind| Ok(Operation::Test { kind, colon, word: self.word_at(self.remainder(), operand)? });
        match (colon, mark) {
            (false, None) => Ok(Operation::Value),
            (_, Some(b'-')) => test(TestKind::Default),
            (_, Some(b'+')) => test(TestKind::Alternative),
            (_, Some(b'=')) => test(TestKind::Assign),
            (_, Some(b'?')) => test(TestKind::Error),
            (true, Some(b':')) if self.eat(b'=') => Ok(Operation::Reassign(self.word_at(self.remainder(), operand)?)),
            (false, Some(mark @ (b'#' | b'%'))) | (true, Some(mark @ b'#')) => {
                let longest = !colon && self.eat(mark);
                let extent = match mark {
                    _ if colon => Extent::Whole,
                    b'#' => Extent::Prefix { longest },
                    _ => Extent::Suffix { longest },
                };
                Ok(Operation::Remove { extent, pattern: self.word_at(self.remainder(), PATTERN)? })
            }
            (_, Some(b'/')) => self.replacement(colon, operand),
            (true, Some(mark @ (b'|' | b'*' | b'^'))) => {
                let combination = match mark {
                    b'|' => Combination::Without,
                    b'*' => Combination::Common,
                    _ if self.eat(b'^') => Combination::ZipLongest,
                    _ => Combination::Zip,
                };
                match self.input.slice(self.remainder()) {
                    name if is_name(&name) => Ok(Operation::Combine(combination, name)),
                    name => self.fault([b"not an identifier: ", &name[..]].concat()),
                }
            }
            (true, Some(mark)) if !mark.is_ascii_alphabetic() && mark != b'&' => self.slice(start + 1),
            (true, _) => self.modifiers(start).map(Operation::Modify),
            _ => self.fault("bad substitution"),
        }
    }

    /// All that is left from `start` must be modifiers.
    fn modifiers(&mut self, start: usize) -> Result<Arc<[Modifier]>> {
        let text = self.input.slice(start..self.input.limit);
        let (modifiers, length) = parse_modifiers(text.clone(), true);
        self.charge(modifiers.len() * size_of::<Modifier>())?;
        match text[length..] {
            [] => Ok(modifiers.into()),
            [b':', b's', ..] => self.fault("bad substitution"),
            [b':', letter, ..] => self.fault(quoting("unrecognized modifier ", &[letter], "")),
            _ => self.fault("unrecognized modifier"),
        }
    }

    fn slice(&mut self, start: usize) -> Result<Operation> {
        let limit = self.input.limit;
        let mut end = self.find_delimiter(start..limit, b':')?.unwrap_or(limit);
        let (offset, mut length) = (self.word_at(start..end, Quoting::Arithmetic)?, None);
        if self.input.tape()[..limit].get(end + 1).is_some_and(|byte| !byte.is_ascii_alphabetic() && *byte != b'&') {
            let from = end + 1;
            end = self.find_delimiter(from..limit, b':')?.unwrap_or(limit);
            length = Some(self.word_at(from..end, Quoting::Arithmetic)?);
        }
        Ok(Operation::Slice { offset, length, modifiers: self.modifiers(end)? })
    }

    fn replacement(&mut self, is_whole: bool, operand: Quoting) -> Result<Operation> {
        let all = !is_whole && self.eat(b'/');
        let extent = match (self.eat(b'#'), self.eat(b'%')) {
            (true, true) => Extent::Whole,
            _ if is_whole => Extent::Whole,
            (true, false) => Extent::Prefix { longest: true },
            (false, true) => Extent::Suffix { longest: true },
            (false, false) => Extent::Anywhere,
        };
        let Range { start, end } = self.remainder();
        let (pattern, replacement) = match self.find_delimiter(start..end, b'/')? {
            Some(slash) => (self.word_at(start..slash, PATTERN)?, self.word_at(slash + 1..end, operand)?),
            None => (self.word_at(start..end, PATTERN)?, Word::default()),
        };
        Ok(Operation::Replace { extent, all, pattern, replacement })
    }

    /// `=(commands)`, or in the value of an assignment `=command`, at the start of a word.
    pub fn leading_equals(&mut self, quoting: Quoting) -> Result<Option<Part>> {
        let start = self.input.position;
        match (quoting, self.input.ahead()) {
            (Quoting::Unquoted(_), [b'=', b'(', ..]) => {
                self.advance(2);
                Ok(Some(Part::File(self.substitution()?)))
            }
            (Quoting::Unquoted(Tildes::InValue), [b'=', name @ ..]) if name_length(name) == name.len().max(1) => {
                self.input.position = self.input.limit;
                Ok(Some(Part::Tilde(Bytes::copy_from_slice(&self.input.tape()[start..self.input.limit]))))
            }
            _ => Ok(None),
        }
    }
}
