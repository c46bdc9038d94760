//! Building words from pieces, and splitting them into fields as the pieces arrive.
//!
//! Which bytes were quoted is kept beside the text, as ranges, until a pattern is made from it.

use std::ops::Range;

use tellin_kernel::memory::{Buffer, Counted};
use tellin_text::pattern;

use super::operand::Data;
use super::separators::Separator;
use crate::code::{Mode, Quoting};
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::{Value, decimal};
use crate::variables::Slot;

/// The words that are open. An inner one's text follows that of the word around it.
#[derive(Default)]
pub struct Words {
    text: Buffer,
    quoted: Counted<Range<usize>>,
    current: Word,
    outer: Vec<Word>,
    /// The collected words that are patterns, by their place on the value stack.
    pub patterns: Counted<(usize, Value)>,
    pub products: super::zsh::Products,
    /// Whether an array has been appended since this was last cleared.
    pub saw_array: bool,
}

#[derive(Clone, Copy)]
struct Word {
    mode: Mode,
    start: usize,
    quoted_start: usize,
    /// There is a field, even if it is empty.
    started: bool,
    /// The last field ended at a blank, which joins with a separator that follows.
    after_blank: bool,
    may_be_pattern: bool,
    /// The open double quotes hold a list with no elements.
    empty_list: bool,
    is_zsh: bool,
}

impl Word {
    const fn new(mode: Mode, start: usize, quoted_start: usize) -> Word {
        Word {
            mode,
            start,
            quoted_start,
            started: false,
            after_blank: false,
            may_be_pattern: false,
            empty_list: false,
            is_zsh: false,
        }
    }
}

impl Default for Word {
    fn default() -> Word {
        Word::new(Mode::Text, 0, 0)
    }
}

impl Words {
    pub fn depth(&self) -> usize {
        self.outer.len()
    }

    #[inline]
    pub fn open(&mut self, mode: Mode, is_zsh: bool) {
        let word = Word { is_zsh, ..Word::new(mode, self.text.len(), self.quoted.len()) };
        self.outer.push(std::mem::replace(&mut self.current, word));
    }

    #[inline]
    fn discard(&mut self) {
        self.clear_field();
        self.current = self.outer.pop().unwrap_or_default();
    }

    /// Drops the words that an error left open.
    pub fn unwind(&mut self, depth: usize) {
        while self.depth() > depth {
            self.products.discard(self.depth());
            self.discard();
        }
    }

    #[inline]
    fn clear_field(&mut self) {
        self.text.truncate(self.current.start);
        self.quoted.truncate(self.current.quoted_start);
        (self.current.started, self.current.may_be_pattern) = (false, false);
    }

    pub fn mode(&self) -> Mode {
        self.current.mode
    }

    /// With `keeps_empty`, there is a field even if nothing has been appended.
    pub fn start_field(&mut self, keeps_empty: bool) {
        self.current.started |= keeps_empty;
    }

    /// Notes an array that is about to be appended. In quotes, the field that it starts in is kept.
    pub fn note_list(&mut self, is_quoted: bool, is_empty: bool) {
        self.saw_array = true;
        self.current.empty_list |= is_quoted && is_empty;
        self.current.started |= is_quoted && !is_empty;
    }

    /// Takes the field so far as a pattern of zsh's, and says whether there was one.
    pub fn take_field(&mut self) -> Run<(Value, bool)> {
        let field = (self.escaped(Mode::Glob)?, self.current.started);
        self.clear_field();
        Ok(field)
    }

    pub fn end_quotes(&mut self) {
        self.current.started |= !std::mem::take(&mut self.current.empty_list);
    }

    #[inline]
    fn append_unquoted(&mut self, text: &[u8]) -> Run {
        self.current.started |= !text.is_empty();
        if matches!(self.current.mode, Mode::Fields | Mode::List) {
            let is_zsh_special = |byte: &u8| b"|<#^~={".contains(byte);
            self.current.may_be_pattern |=
                has_pattern_byte(text) || (self.current.is_zsh && text.iter().any(is_zsh_special));
        }
        Ok(self.text.extend(text)?)
    }

    #[inline]
    fn append_quoted(&mut self, text: &[u8]) -> Run {
        if self.current.mode != Mode::Text && !text.is_empty() {
            self.current.started = true;
            self.quoted.push(self.text.len()..self.text.len() + text.len())?;
        }
        Ok(self.text.extend(text)?)
    }

    /// The text, with a backslash before each quoted byte that `mode` would take as special.
    fn escaped(&self, mode: Mode) -> Run<Value> {
        let mut ranges = self.quoted[self.current.quoted_start..].iter().peekable();
        if ranges.peek().is_none() {
            return Ok(Value::new(&self.text[self.current.start..]));
        }
        let (mut escaped, mut bracket) = (Buffer::new(), Bracket::default());
        for (at, &byte) in self.text.iter().enumerate().skip(self.current.start) {
            ranges.next_if(|range| range.end <= at);
            let quoted = ranges.peek().is_some_and(|range| range.start <= at);
            // A backslash is no escape inside the brackets of a regular expression.
            let in_bracket = mode == Mode::Regex && bracket.advance(byte, quoted);
            if quoted && !in_bracket && mode.escapes(byte) {
                escaped.push(b'\\')?;
            }
            escaped.push(byte)?;
        }
        Ok(Value::new(&escaped))
    }
}

#[inline]
fn has_pattern_byte(text: &[u8]) -> bool {
    text.iter().fold(false, |found, byte| found | matches!(byte, b'*' | b'?' | b'[' | b'('))
}

/// Follows the bracket expressions of a regular expression.
#[derive(Default)]
struct Bracket {
    /// How many members the open one has so far.
    members: Option<usize>,
    in_class: bool,
    previous: u8,
}

impl Bracket {
    /// Whether this byte lies inside one.
    fn advance(&mut self, byte: u8, quoted: bool) -> bool {
        let previous = std::mem::replace(&mut self.previous, byte);
        let Some(members) = self.members else {
            self.members = (byte == b'[' && !quoted && previous != b'\\').then_some(0);
            return false;
        };
        self.members = match byte {
            b'^' if members == 0 && previous == b'[' => Some(0),
            b']' if members > 0 && !std::mem::take(&mut self.in_class) => None,
            _ => Some(members + 1),
        };
        self.in_class |= byte == b':' && previous == b'[' && members > 0;
        true
    }
}

impl Shell<'_> {
    #[inline]
    pub fn open_word(&mut self, mode: Mode) {
        self.words.open(
            match mode {
                Mode::Element if self.stacks.literals.last().is_some_and(|literal| literal.keyed) => Mode::Text,
                Mode::Element => Mode::Fields,
                Mode::Replacement if !self.options.has(Flag::PatsubReplacement) => Mode::Text,
                Mode::Reference if self.options.has(Flag::AssocExpandOnce) => Mode::Text,
                _ => mode,
            },
            self.is_zsh(),
        );
    }

    pub fn close_word(&mut self) -> Run {
        let words = &self.words;
        self.process.tick((words.text.len() - words.current.start) / 64)?;
        match words.current.mode {
            Mode::Text => self.stacks.values.push_with(|| Value::new(&words.text[words.current.start..]))?,
            Mode::Fields | Mode::List if words.current.is_zsh && words.products.is_open(words.depth()) => {
                self.end_special_field()?;
                self.close_products()?;
            }
            Mode::Fields | Mode::Element | Mode::List => self.end_field()?,
            mode => self.stacks.values.push(words.escaped(mode)?)?,
        }
        self.words.discard();
        Ok(())
    }

    /// Ends the field, if there is one.
    #[inline]
    pub(super) fn end_field(&mut self) -> Run {
        let words = &mut self.words;
        if words.current.is_zsh && (words.current.may_be_pattern || words.products.is_open(words.depth())) {
            return self.end_special_field();
        }
        if !words.current.started {
            return Ok(());
        }
        if words.current.may_be_pattern && !self.options.has(Flag::NoGlob) {
            let escaped = words.escaped(Mode::Pattern)?;
            if pattern::has_magic(&escaped, self.options.has(Flag::ExtGlob)) {
                words.patterns.push((self.stacks.values.len(), escaped))?;
            }
        }
        self.stacks.values.push_with(|| Value::new(&words.text[words.current.start..]))?;
        words.clear_field();
        Ok(())
    }

    #[inline]
    pub fn append(&mut self, text: &[u8], quoting: Quoting) -> Run {
        match quoting {
            Quoting::Quoted => self.words.append_quoted(text),
            Quoting::Whole => self.append_whole(text),
            Quoting::Split if self.words.current.is_zsh && !self.options.has(Flag::WordSplit) => {
                self.words.append_unquoted(text)
            }
            Quoting::Split if self.words.current.mode == Mode::Fields => self.append_split(text),
            _ => self.words.append_unquoted(text),
        }
    }

    fn append_split(&mut self, mut text: &[u8]) -> Run {
        let separators = self.separators();
        while !text.is_empty() {
            let length = separators.field_length(text);
            self.words.append_unquoted(&text[..length])?;
            text = &text[length..];
            if let Some((Some(separator), width)) = (!text.is_empty()).then(|| separators.classify(text)) {
                self.separate(separator)?;
                text = &text[width..];
            }
            self.process.tick(1 + length / 64)?;
        }
        Ok(())
    }

    fn separate(&mut self, separator: Separator) -> Run {
        let word = &mut self.words.current;
        match separator {
            Separator::Blank => word.after_blank |= word.started,
            Separator::Other => word.started |= !std::mem::take(&mut word.after_blank),
        }
        self.end_field()
    }

    pub fn append_data(&mut self, data: Data, quoting: Quoting) -> Run {
        let splits = self.words.current.mode == Mode::Fields;
        let items = match data {
            Data::Unset => return Ok(()),
            Data::One(value) => return self.append(&value, quoting),
            Data::Many { items, joined } if splits && !(joined && quoting == Quoting::Quoted) => items,
            data => {
                let value = self.operand_value(data)?.unwrap_or_default();
                return self.append(&value, quoting);
            }
        };
        let count = items.len();
        if quoting != Quoting::Quoted {
            // Unquoted, a list splits as if it had been joined.
            let separators = self.separators();
            let between = if separators.is_empty() { None } else { separators.classify(separators.first()).0 };
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    self.separate(between.unwrap_or(Separator::Blank))?;
                }
                self.append_split(item)?;
            }
            return Ok(());
        }
        self.words.current.empty_list |= count == 0;
        self.stacks.values.reserve(count)?;
        for (index, item) in items.iter().enumerate() {
            let last = index + 1 == count;
            if index > 0 && !last {
                self.stacks.values.push(item.clone())?;
                continue;
            }
            self.words.append_quoted(item)?;
            self.words.current.started = true;
            if !last {
                self.end_field()?;
            }
        }
        Ok(self.process.tick(count)?)
    }

    pub fn append_tilde(&mut self, prefix: &[u8]) -> Run {
        let found = if self.is_zsh() { self.zsh_tilde(prefix)? } else { self.tilde(prefix) };
        let Some(directory) = found else {
            let quoting = if self.is_zsh() { Quoting::Quoted } else { Quoting::Literal };
            return self.append(&text!(if prefix.starts_with(b"=") { "" } else { "~" }, prefix), quoting);
        };
        self.words.current.started = true;
        self.words.append_quoted(&directory)
    }

    /// What `~prefix` stands for.
    pub fn tilde(&self, prefix: &[u8]) -> Option<Value> {
        match prefix {
            b"" => self.setting(Slot::HOME).or_else(|| self.home_of(&self.user_name())),
            b"+" => self.setting(Slot::PWD),
            b"-" => self.setting(Slot::OLDPWD),
            [b'-', digits @ ..] => self.directory_stack().rev().nth(usize::try_from(decimal(digits)?).ok()?),
            [b'+' | b'0'..=b'9', ..] => self.directory_stack().nth(usize::try_from(decimal(prefix)?).ok()?),
            user => self.home_of(user),
        }
    }

    fn home_of(&self, user: &[u8]) -> Option<Value> {
        self.process.home_directory(user).map(Value::from)
    }
}
