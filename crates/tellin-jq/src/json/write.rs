//! Values as JSON text.

use super::DEEPEST;
use crate::Value;
use crate::value::number;
use bstr::ByteSlice;
use tellin_kernel::memory::{Counted, Text};
use tellin_kernel::{Errno, Process, Result};

/// For null, false, true, numbers, strings, arrays, objects and keys.
pub const DEFAULT_COLOURS: [&[u8]; 8] = [b"0;90", b"0;39", b"0;39", b"0;39", b"0;32", b"1;39", b"1;39", b"1;34"];
const STRING: usize = 4;
const ARRAY: usize = 5;
const OBJECT: usize = 6;
const KEY: usize = 7;

pub trait Sink: FnMut(&[u8]) -> Result<()> {}
impl<F: FnMut(&[u8]) -> Result<()>> Sink for F {}

#[derive(Clone, Default)]
pub struct Style<'a> {
    /// One level of indentation, or `None` for a single line.
    pub indent: Option<&'a [u8]>,
    pub sort_keys: bool,
    pub ascii: bool,
    pub colours: Option<[&'a [u8]; 8]>,
}

/// The members that an open container has yet to write.
enum Members<'a> {
    Array(&'a [Value]),
    Object(&'a crate::value::Object, usize),
    Sorted(Counted<&'a (Text, Value)>, usize),
}

impl<'a> Members<'a> {
    fn next(&mut self) -> Option<(Option<&'a Text>, &'a Value)> {
        let entry = match self {
            Members::Array(items) => return Some((None, items.split_off_first()?)),
            Members::Object(object, position) => {
                let entry;
                (entry, *position) = object.entry_from(*position)?;
                entry
            }
            Members::Sorted(entries, position) => *entries.get(std::mem::replace(position, *position + 1))?,
        };
        Some((Some(&entry.0), &entry.1))
    }
}

impl Style<'_> {
    #[inline]
    fn paint<S: Sink>(&self, colour: usize, sink: &mut S, write: impl FnOnce(&mut S) -> Result<()>) -> Result<()> {
        let Some(colours) = &self.colours else { return write(sink) };
        [b"\x1b[", colours[colour], b"m"].into_iter().try_for_each(&mut *sink)?;
        write(sink)?;
        sink(b"\x1b[0m")
    }

    #[inline]
    fn token(&self, colour: usize, text: &[u8], sink: &mut impl Sink) -> Result<()> {
        self.paint(colour, sink, |sink| sink(text))
    }

    fn new_line(&self, depth: usize, sink: &mut impl Sink) -> Result<()> {
        let Some(indent) = self.indent else { return Ok(()) };
        sink(b"\n")?;
        (0..depth).try_for_each(|_| sink(indent))
    }

    pub(crate) fn string(&self, mut rest: &[u8], sink: &mut impl Sink) -> Result<()> {
        sink(b"\"")?;
        let is_escaped = |&byte: &u8| matches!(byte, ..b' ' | b'"' | b'\\' | 0x7f) || self.ascii && byte >= 0x80;
        while let Some(plain) = rest.iter().position(is_escaped) {
            sink(&rest[..plain])?;
            let (character, length) = bstr::decode_utf8(&rest[plain..]);
            match b"\"\\\x08\x0c\n\r\t".find_byte(rest[plain]) {
                Some(index) => sink(&[b'\\', b"\"\\bfnrt"[index]])?,
                None => {
                    for unit in character.unwrap_or_default().encode_utf16(&mut [0; 2]) {
                        sink(format!("\\u{unit:04x}").as_bytes())?;
                    }
                }
            }
            rest = &rest[plain + length..];
        }
        sink(rest)?;
        sink(b"\"")
    }

    fn write(&self, mut value: &Value, tick: impl Fn(usize) -> Result<()>, sink: &mut impl Sink) -> Result<()> {
        let mut open: smallvec::SmallVec<[Members; 8]> = smallvec::SmallVec::new();
        loop {
            tick(2 + value.weight() + open.len() / 8)?;
            let depth = open.len();
            match value {
                _ if depth > DEEPEST => sink(b"<skipped: too deep>")?,
                Value::Null => self.token(0, b"null", sink)?,
                Value::Boolean(false) => self.token(1, b"false", sink)?,
                Value::Boolean(true) => self.token(2, b"true", sink)?,
                Value::Number(number) => {
                    self.token(if number.is_nan() { 0 } else { 3 }, &number::format(*number), sink)?
                }
                Value::Literal(literal) => self.token(3, &literal.text, sink)?,
                Value::String(text) => self.paint(STRING, sink, |sink| self.string(text, sink))?,
                Value::Array(array) if array.is_empty() => self.token(ARRAY, b"[]", sink)?,
                Value::Object(object) if object.is_empty() => self.token(OBJECT, b"{}", sink)?,
                Value::Array(array) => {
                    self.token(ARRAY, b"[", sink)?;
                    open.push(Members::Array(array));
                }
                Value::Object(object) => {
                    self.token(OBJECT, b"{", sink)?;
                    open.push(if self.sort_keys {
                        Members::Sorted(object.sorted()?, 0)
                    } else {
                        Members::Object(object, 0)
                    });
                }
            }
            let is_first = open.len() > depth;
            value = loop {
                let Some(members) = open.last_mut() else { return Ok(()) };
                let (colour, end) = if matches!(members, Members::Array(_)) { (ARRAY, b"]") } else { (OBJECT, b"}") };
                let Some((key, member)) = members.next() else {
                    open.pop();
                    self.new_line(open.len(), sink)?;
                    self.token(colour, end, sink)?;
                    continue;
                };
                if !is_first {
                    self.token(colour, b",", sink)?;
                }
                self.new_line(open.len(), sink)?;
                if let Some(key) = key {
                    tick(key.len() / 16)?;
                    self.paint(KEY, sink, |sink| self.string(key, sink))?;
                    self.token(OBJECT, b":", sink)?;
                    if self.indent.is_some() {
                        sink(b" ")?;
                    }
                }
                break member;
            };
        }
    }
}

pub fn write(value: &Value, style: &Style, process: &Process, sink: &mut impl Sink) -> Result<()> {
    style.write(value, |fuel| process.tick(fuel), sink)
}

/// The JSON of a value, shortened for a message.
pub(crate) fn excerpt(value: &Value) -> String {
    const LONGEST: usize = 29;
    let mut text = Vec::new();
    // A long string is scanned whole before any of it is written.
    let spend = |fuel| {
        tellin_kernel::spend_fuel(fuel);
        Ok(())
    };
    let outcome = Style::default().write(value, spend, &mut |bytes: &[u8]| {
        text.extend(bytes.iter().take(LONGEST + 1));
        if text.len() > LONGEST { Err(Errno::Stopped) } else { Ok(()) }
    });
    if outcome.is_err() {
        let end = b"\"[{".find_byte(text[0]).map_or("", |index| ["\"", "]", "}"][index]);
        let start = text[..LONGEST - 3 - end.len()].utf8_chunks().next().map_or("", |chunk| chunk.valid());
        return format!("{start}...{end}");
    }
    String::from_utf8_lossy(&text).into_owned()
}
