//! The flags of `${(…)name}`.

use bytes::Bytes;

use super::tree::{Argument, Flags, Padding, Quote};
use crate::lexer::is_name;

/// A place in text whose flags take strings between any two like characters.
pub(super) struct Cursor {
    pub text: Bytes,
    pub at: usize,
    /// `p` has been given.
    pub decodes: bool,
}

impl Cursor {
    pub fn new(text: Bytes) -> Cursor {
        Cursor { text, at: 0, decodes: false }
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    pub fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        (self.peek() == Some(byte)).then(|| self.at += 1).is_some()
    }

    /// The character here, which is about to delimit a string.
    pub fn delimiter(&self) -> Option<Bytes> {
        let rest = self.text.get(self.at + 1..)?;
        Some(self.text.slice(self.at..self.at + 1 + rest.iter().take_while(|&&byte| byte & 0xc0 == 0x80).count()))
    }

    pub fn delimited(&mut self) -> Option<Bytes> {
        let open = self.delimiter()?;
        let pairs: [(&[u8], &[u8]); 4] = [(b"(", b")"), (b"[", b"]"), (b"{", b"}"), (b"<", b">")];
        let close = pairs.iter().find(|pair| pair.0 == open).map_or(&open[..], |pair| pair.1);
        let start = self.at + open.len();
        let end = start + memchr::memmem::find(&self.text[start..], close)?;
        self.at = end + close.len();
        Some(self.text.slice(start..end))
    }

    pub fn argument(&mut self) -> Option<Argument> {
        let text = self.delimited()?;
        Some(match text.strip_prefix(b"$") {
            _ if !self.decodes => Argument::Literal(text),
            Some(name) if is_name(name) => Argument::Variable(text.slice(1..)),
            _ => Argument::Escaped(text),
        })
    }

    fn padding(&mut self) -> Option<Padding> {
        let open = self.delimiter()?;
        let width = self.delimited()?;
        let mut further =
            || if self.text[self.at..].starts_with(&open) { self.argument().map(Some) } else { Some(None) };
        Some(Padding { width, fill: further()?, first: further()? })
    }

    /// Reads on from after the `(`, and past the `)`. On failure it stays at the fault.
    pub fn flags(&mut self, flags: &mut Flags) -> Option<()> {
        let literal = |text: &'static [u8]| Some(Argument::Literal(Bytes::from_static(text)));
        let mut is_pattern = false;
        loop {
            let letter = self.next()?;
            match letter {
                b')' => return Some(()),
                b'~' => is_pattern ^= true,
                b'@' => flags.each = true,
                b'*' => flags.extended = true,
                b'#' => flags.as_character = true,
                b'A' => flags.as_array = flags.as_array.saturating_add(1),
                b'%' => flags.prompt = flags.prompt.saturating_add(1),
                b'm' => flags.by_width = flags.by_width.saturating_add(1),
                b'o' => _ = flags.order.get_or_insert_default(),
                b'O' => flags.order.get_or_insert_default().reverse = true,
                b'i' => flags.order.get_or_insert_default().ignore_case = true,
                b'n' => flags.order.get_or_insert_default().numeric = true,
                b'-' => flags.order.get_or_insert_default().signed = true,
                b'a' => flags.order.get_or_insert_default().by_index = true,
                b'c' | b'w' | b'W' => flags.count = Some(letter),
                b'L' | b'U' | b'C' => flags.case = Some(letter),
                b'M' | b'R' | b'B' | b'E' | b'N' if flags.report.contains(&letter) => {}
                b'M' | b'R' | b'B' | b'E' | b'N' => flags.report.push(letter),
                b'D' => flags.abbreviates = true,
                b'e' => flags.evaluates = true,
                b'k' => flags.keys = true,
                b'v' => flags.values = true,
                b'P' => flags.indirect = true,
                b't' => flags.describes = true,
                b'u' => flags.unique = true,
                b'V' => flags.visible = true,
                b'X' => flags.reports_errors = true,
                b'S' => flags.substring = true,
                b'p' => self.decodes = true,
                b'F' => flags.join = literal(b"\n"),
                b'f' => flags.split = literal(b"\n"),
                b'0' => flags.split = literal(b"\0"),
                b'j' => (flags.join, flags.joins_as_pattern) = (Some(self.argument()?), is_pattern),
                b's' => flags.split = Some(self.argument()?),
                b'l' => flags.left = Some(self.padding()?),
                b'r' => flags.right = Some(self.padding()?),
                b'I' => flags.nth = Some(self.delimited()?),
                b'g' => flags.escapes = Some(self.letters(b"oec")?),
                b'z' => _ = flags.lexical.get_or_insert_default(),
                b'Z' => flags.lexical = Some(self.letters(b"cCn")?),
                b'_' => _ = self.letters(b"")?,
                b'q' | b'Q' | b'b' if let Some(quote) = self.quote(letter, flags.quote) => flags.quote = quote,
                _ => {
                    self.at -= 1;
                    return None;
                }
            }
        }
    }

    fn letters(&mut self, known: &[u8]) -> Option<Bytes> {
        self.delimited().filter(|letters| letters.iter().all(|letter| known.contains(letter)))
    }

    /// The quoting that one more letter makes, if it may follow.
    fn quote(&mut self, letter: u8, before: Option<Quote>) -> Option<Option<Quote>> {
        Some(Some(match (letter, before) {
            (b'q', None) if self.eat(b'-') => Quote::Minimal,
            (b'q', None) if self.eat(b'+') => Quote::Readable,
            (b'q', None) => Quote::Level(1),
            (b'q', Some(Quote::Level(level @ ..4))) if !matches!(self.peek(), Some(b'-' | b'+')) => {
                Quote::Level(level + 1)
            }
            (b'q', Some(Quote::Remove)) | (b'Q', Some(Quote::Level(1) | Quote::Minimal | Quote::Pattern)) => {
                return Some(None);
            }
            (b'Q', None | Some(Quote::Remove)) => Quote::Remove,
            (b'b', None) => Quote::Pattern,
            _ => return None,
        }))
    }
}
