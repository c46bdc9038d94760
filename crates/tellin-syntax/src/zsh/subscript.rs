//! Subscripts: `[1]`, `[2,-1]`, `[(r)pattern]` and `[key]`. Quotes are ordinary bytes in them.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::flags::Cursor;
use super::tree::{Argument, Form, Selector, Subscript};
use crate::error::{Error, Result};
use crate::input::Input;
use crate::reader::{RawWord, Reader};
use crate::tree::Word;
use crate::word::Quoting;
use crate::{Context, Options};

/// What stands between the brackets of `name[…]`.
pub fn parse_subscript(
    text: Bytes,
    options: Options,
    context: &mut dyn Context,
) -> std::result::Result<Subscript, Error> {
    let word = RawWord { text, line: 1, ..RawWord::default() };
    Reader::new(Input::default(), options, context).inside(word, Reader::subscript)
}

impl Reader<'_> {
    /// Reads on from after a `[`, and past its `]`.
    pub(super) fn bracketed_subscript(&mut self) -> Result<Subscript> {
        let start = self.input.position;
        let Some(end) = self.find_in_subscript(start..self.input.limit, b']')?.filter(|&end| end > start) else {
            return Err(Error::syntax(self.input.first_line, "invalid subscript"));
        };
        self.input.position = end + 1;
        self.deeper(|reader| reader.subscript(start..end))
    }

    pub fn subscript(&mut self, range: Range<usize>) -> Result<Subscript> {
        self.charge(size_of::<Form>() + 2 * size_of::<Word>())?;
        let (form, words) = match &self.input.tape()[range.clone()] {
            b"@" => (Form::Each, Vec::new()),
            b"*" => (Form::Joined, Vec::new()),
            _ => {
                let (first, start) = self.selector(range.clone());
                match self.find_in_subscript(start..range.end, b',')? {
                    None => {
                        let word = self.selector_word(&first, start..range.end)?;
                        (Form::One(first), vec![word])
                    }
                    Some(comma) => {
                        let (last, from) = self.selector(comma + 1..range.end);
                        let words = vec![
                            self.selector_word(&first, start..comma)?,
                            self.selector_word(&last, from..range.end)?,
                        ];
                        (Form::Range(first, last), words)
                    }
                }
            }
        };
        Ok(Subscript { form: Arc::new(form), words })
    }

    fn selector_word(&mut self, selector: &Selector, range: Range<usize>) -> Result<Word> {
        let is_pattern = !selector.is_exact && matches!(selector.search, Some(b'r' | b'R' | b'i' | b'I'));
        self.word_at(range, if is_pattern { Quoting::Search } else { Quoting::Key })
    }

    /// The flags that a range starts with, and where they end. Parentheses that hold anything else are arithmetic.
    fn selector(&mut self, range: Range<usize>) -> (Selector, usize) {
        let mut cursor = Cursor::new(self.input.slice(range.clone()));
        let mut read = || {
            let mut selector = cursor.eat(b'(').then(Selector::default)?;
            loop {
                match cursor.next()? {
                    b')' => return Some((selector, range.start + cursor.at)),
                    letter @ (b'r' | b'R' | b'i' | b'I' | b'k' | b'K') => selector.search = Some(letter),
                    b'e' => selector.is_exact = true,
                    b'w' => selector.by_words = true,
                    b'f' => {
                        selector.by_words = true;
                        selector.separator = Some(Argument::Literal(Bytes::from_static(b"\n")));
                    }
                    b'p' => cursor.decodes = true,
                    b's' => selector.separator = Some(cursor.argument()?),
                    b'n' => selector.nth = Some(cursor.delimited()?),
                    b'b' => selector.begin = Some(cursor.delimited()?),
                    _ => return None,
                }
            }
        };
        read().unwrap_or((Selector::default(), range.start))
    }

    /// The first `wanted` outside brackets and expansions. A comma must be outside parentheses too.
    fn find_in_subscript(&mut self, range: Range<usize>, wanted: u8) -> Result<Option<usize>> {
        self.charge(range.len().min(256))?;
        self.within(range, |reader| {
            let mut depth = 0usize;
            while let Some(byte) = reader.peek() {
                match byte {
                    _ if byte == wanted && depth == 0 => return Ok(Some(reader.input.position)),
                    b'[' => depth += 1,
                    b']' => depth = depth.saturating_sub(1),
                    b'(' if wanted == b',' => depth += 1,
                    b')' if wanted == b',' => depth = depth.saturating_sub(1),
                    _ => {}
                }
                reader.charge(1)?;
                match (byte, reader.peek_at(1)) {
                    (b'\\' | b'`', _) | (b'$', Some(b'{' | b'(')) => reader.skip_construct(byte)?,
                    _ => reader.advance(1),
                }
            }
            Ok(None)
        })
    }
}
