//! The inside of `${ … }`.

use std::ops::Range;

use crate::error::{ErrorKind, Result};
use crate::lexer::name_length;
use crate::reader::Reader;
use crate::scan::Group;
use crate::tree::{Anchor, CaseChange, Name, Operation, Parameter, Part, Subscript, TestKind, Word};
use crate::word::{Quoting, Tildes};

const PATTERN: Quoting = Quoting::Unquoted(Tildes::AtStart);

impl Reader<'_> {
    /// Reads on from after `${`. Bash's message names the whole word, which began at `word_start`.
    pub fn braced_parameter(&mut self, quoting: Quoting, word_start: usize) -> Result<Part> {
        let start = self.input.position;
        let parameter = self
            .skip_group(Group::Parameter { quoted: quoting.is_quoted() })
            .and_then(|()| self.within(start..self.input.position - 1, |reader| reader.parameter(quoting)));
        self.charge(size_of::<Parameter>())?;
        match parameter {
            Ok(Some(parameter)) => Ok(Part::Parameter(parameter)),
            Err(error) if error.kind != ErrorKind::Syntax => Err(error),
            _ => {
                let word = &self.input.tape()[word_start..self.input.limit];
                Ok(Part::Invalid([word, b": bad substitution"].concat().into()))
            }
        }
    }

    fn parameter(&mut self, quoting: Quoting) -> Result<Option<Box<Parameter>>> {
        let text = self.input.slice(self.input.position - 2..self.input.limit + 1);
        let starts_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let (length, mut indirect) = match self.input.ahead() {
            [b'#', b'%' | b':' | b'=' | b'+' | b'/'] => return Ok(None),
            [b'#', _] => (true, false),
            [b'#', next, ..] => (starts_name(next), false),
            [b'!', next, ..] => (false, starts_name(next) || b"#?@*".contains(next)),
            _ => (false, false),
        };
        self.advance((length || indirect).into());
        let Some(name) = self.parameter_name() else { return Ok(None) };
        let is_variable = matches!(name, Name::Variable(_));
        let mut subscript = None;
        if is_variable && self.eat(b'[') {
            let start = self.input.position;
            self.skip_group(Group::Subscript)?;
            let range = start..self.input.position - 1;
            subscript = Some(match &self.input.tape()[range.clone()] {
                b"" => return Ok(None),
                b"@" => Subscript::Each,
                b"*" => Subscript::Joined,
                _ => Subscript::Index(self.word_at(range, Quoting::Subscript)?),
            });
        }
        let operation = match (self.input.ahead(), &subscript) {
            ([], _) if length => Some(Operation::Length),
            _ if length => None,
            ([], Some(Subscript::Each | Subscript::Joined)) if indirect => Some(Operation::Keys),
            ([last @ (b'@' | b'*')], None) if indirect && is_variable => {
                Some(Operation::Names { joined: *last == b'*' })
            }
            _ => self.operation(quoting)?,
        };
        indirect &= !matches!(operation, Some(Operation::Keys | Operation::Names { .. }));
        Ok(operation.map(|operation| Box::new(Parameter { name, subscript, indirect, operation, text })))
    }

    pub fn parameter_name(&mut self) -> Option<Name> {
        let start = self.input.position;
        match self.peek()? {
            b'0'..=b'9' => {
                self.advance_while(|byte| byte.is_ascii_digit());
                let digits = str::from_utf8(&self.input.tape()[start..self.input.position]).ok()?;
                // No list is that long, so a larger number is as unset as this one.
                Some(Name::Positional(digits.parse().unwrap_or(u32::MAX) as usize))
            }
            byte @ (b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!') => {
                self.advance(1);
                Some(Name::Special(byte))
            }
            _ => {
                self.advance(name_length(self.input.ahead()));
                (self.input.position > start).then(|| Name::Variable(self.input.slice(start..self.input.position)))
            }
        }
    }

    fn operation(&mut self, quoting: Quoting) -> Result<Option<Operation>> {
        let colon = matches!(self.input.ahead(), [b':', b'-' | b'=' | b'?' | b'+', ..]);
        self.advance(colon.into());
        let Some(operator) = self.peek() else { return Ok(Some(Operation::Value)) };
        self.advance(1);
        Ok(Some(match operator {
            b'-' => self.test(TestKind::Default, colon, quoting)?,
            b'=' => self.test(TestKind::Assign, colon, quoting)?,
            b'?' => self.test(TestKind::Error, colon, quoting)?,
            b'+' => self.test(TestKind::Alternative, colon, quoting)?,
            b'#' | b'%' => {
                let longest = self.eat(operator);
                Operation::Strip { suffix: operator == b'%', longest, pattern: self.word_at(self.rest(), PATTERN)? }
            }
            b'^' => self.case(CaseChange::Upper, operator)?,
            b',' => self.case(CaseChange::Lower, operator)?,
            b'~' => self.case(CaseChange::Toggle, operator)?,
            b'/' => self.replace()?,
            b':' if self.peek().is_some() => {
                let (offset, length) = self.two_words(self.rest(), b':', [Quoting::Arithmetic; 2])?;
                Operation::Slice { offset, length }
            }
            b'@' => match self.input.ahead() {
                [letter] if b"QEPAKakUuL".contains(letter) => Operation::Transform(*letter),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    fn rest(&self) -> Range<usize> {
        self.input.position..self.input.limit
    }

    fn test(&mut self, kind: TestKind, colon: bool, outer: Quoting) -> Result<Operation> {
        let quoting = match outer {
            _ if kind == TestKind::Error => PATTERN,
            Quoting::Unquoted(Tildes::InValue) if kind != TestKind::Assign => outer,
            Quoting::Unquoted(_) | Quoting::Subscript => PATTERN,
            _ => Quoting::Operand,
        };
        Ok(Operation::Test { kind, colon, word: self.word_at(self.rest(), quoting)? })
    }

    fn case(&mut self, change: CaseChange, operator: u8) -> Result<Operation> {
        let all = self.eat(operator);
        Ok(Operation::Case { change, all, pattern: self.word_at(self.rest(), PATTERN)? })
    }

    fn replace(&mut self) -> Result<Operation> {
        let anchor = match self.peek() {
            Some(b'/') => Anchor::All,
            Some(b'#') => Anchor::Start,
            Some(b'%') => Anchor::End,
            _ => Anchor::First,
        };
        self.advance((anchor != Anchor::First).into());
        // After `//`, a third slash belongs to the pattern.
        let skipped = usize::from(anchor == Anchor::All && self.peek() == Some(b'/'));
        let searched = self.input.position + skipped..self.input.limit;
        let tildes = if matches!(anchor, Anchor::Start | Anchor::End) { Tildes::Never } else { Tildes::AtStart };
        let (pattern, replacement) = self.two_words(searched, b'/', [Quoting::Unquoted(tildes), PATTERN])?;
        Ok(Operation::Replace { anchor, pattern, replacement })
    }

    /// The rest, split at the first `delimiter` in `searched`.
    fn two_words(
        &mut self,
        searched: Range<usize>,
        delimiter: u8,
        [first, second]: [Quoting; 2],
    ) -> Result<(Word, Option<Word>)> {
        let Range { start, end } = self.rest();
        Ok(match self.find_delimiter(searched, delimiter)? {
            Some(middle) => (self.word_at(start..middle, first)?, Some(self.word_at(middle + 1..end, second)?)),
            None => (self.word_at(start..end, first)?, None),
        })
    }
}
