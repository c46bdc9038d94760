//! The modifiers that follow a parameter or a glob: `:h`, `:gs/a/b/` and the rest.

use bytes::Bytes;

use super::flags::Cursor;
use super::tree::Modifier;

/// The modifiers that `text` starts with, and their length. Only in braces do `h` and `t` take a count.
pub fn parse_modifiers(text: Bytes, is_braced: bool) -> (Vec<Modifier>, usize) {
    let (mut cursor, mut modifiers, mut length) = (Cursor::new(text), Vec::new(), 0);
    while cursor.eat(b':')
        && let Some(modifier) = cursor.modifier(is_braced)
    {
        modifiers.push(modifier);
        length = cursor.at;
    }
    (modifiers, length)
}

impl Cursor {
    fn modifier(&mut self, is_braced: bool) -> Option<Modifier> {
        let mut modifier =
            Modifier { letter: 0, count: 0, strings: Default::default(), all: false, words: None, repeats: None };
        loop {
            modifier.letter = self.next()?;
            match modifier.letter {
                b'g' => modifier.all = true,
                b'w' => modifier.words = Some(None),
                b'W' => modifier.words = Some(Some(self.delimited()?)),
                b'f' => modifier.repeats = Some(None),
                b'F' => modifier.repeats = Some(Some(self.delimited()?)),
                b'h' | b't' if is_braced => {
                    while let Some(digit) = self.peek().filter(u8::is_ascii_digit) {
                        modifier.count = modifier.count.saturating_mul(10).saturating_add((digit - b'0').into());
                        self.at += 1;
                    }
                    return Some(modifier);
                }
                b's' => {
                    let delimiter = self.delimiter()?;
                    self.at += delimiter.len();
                    let (old, is_closed) = self.string(&delimiter);
                    modifier.strings = [is_closed.then_some(old)?, self.string(&delimiter).0];
                    return Some(modifier);
                }
                letter => return b"aAchtrelupqQP&".contains(&letter).then_some(modifier),
            }
        }
    }

    /// The text up to a delimiter that has no backslash, and whether there was one.
    fn string(&mut self, delimiter: &[u8]) -> (Bytes, bool) {
        let (start, mut string) = (self.at, Vec::new());
        while let Some(byte) = self.peek() {
            let rest = &self.text[self.at..];
            if rest.starts_with(delimiter) {
                self.at += delimiter.len();
                return (string.into(), true);
            }
            let is_escape = byte == b'\\' && rest.len() > 1;
            let skipped = usize::from(is_escape && rest[1..].starts_with(delimiter));
            string.extend_from_slice(&rest[skipped..=usize::from(is_escape)]);
            self.at += 1 + usize::from(is_escape);
        }
        (if string.is_empty() { self.text.slice(start..start) } else { string.into() }, false)
    }
}
