//! A parser that is fed blocks of text, and gives values or the events of `--stream`.

use super::DEEPEST;
use crate::value::{Array, Object, number};
use crate::{Error, Result, Value};
use tellin_kernel::memory::{Buffer, Counted, Text};
use tellin_kernel::{Errno, Process};

const RECORD_SEPARATOR: u8 = 0x1e;

pub enum Fault {
    Syntax(&'static str),
    Stopped,
}

impl From<Errno> for Fault {
    fn from(_: Errno) -> Fault {
        Fault::Stopped
    }
}

impl From<Error> for Fault {
    fn from(_: Error) -> Fault {
        Fault::Stopped
    }
}

pub enum Step {
    Value(Value),
    /// All the whole tokens have been consumed.
    NeedsMore,
    /// What is wrong, and where.
    Mistake(String),
}

/// A container that is still open. Its members so far are on the parser's stack.
struct Frame {
    is_object: bool,
    key: Option<Text>,
    count: usize,
}

#[derive(Default)]
pub struct Parser {
    /// Gives `[path, leaf]` and `[path]` in place of whole values.
    pub streaming: bool,
    /// Each value follows a record separator, at which reading resumes after a mistake.
    pub sequence: bool,
    frames: Counted<Frame>,
    members: Counted<(Text, Value)>,
    /// The value just read, which the next mark puts in its place.
    last: Option<Value>,
    /// Whether `last` only stands for a container that has been streamed.
    last_is_spent: bool,
    ready: Option<Value>,
    closing_event: Option<Value>,
    in_record: bool,
    /// Whether the end of the text is what ended the last token.
    met_end: bool,
    /// How much of an unfinished token has been searched for its end.
    searched: usize,
    offset: usize,
    newlines: usize,
    line_start: usize,
}

fn ends_literal(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b'"' | b'[' | b',' | b']' | b'{' | b':' | b'}')
}

impl Parser {
    /// The newlines consumed so far.
    pub fn newlines(&self) -> usize {
        self.newlines
    }

    /// Reads from `text` and says how much was consumed. The rest must start the next block. With `is_whole`, no token
    /// goes on past the block.
    pub fn next(&mut self, text: &[u8], is_whole: bool, process: &Process) -> Result<(usize, Step)> {
        if let Some(event) = self.closing_event.take() {
            return Ok((0, Step::Value(event)));
        }
        let mut at = 0;
        self.met_end = false;
        let outcome = self.scan(text, &mut at, is_whole);
        self.offset += at;
        process.tick(1 + at / 8)?;
        let step = match outcome {
            Ok(()) => self.ready.take().or_else(|| self.closing_event.take()).map_or(Step::NeedsMore, Step::Value),
            Err(Fault::Syntax(problem)) => Step::Mistake(self.locate(problem, self.met_end)),
            Err(Fault::Stopped) => return Err(Error::Stopped),
        };
        Ok((at, step))
    }

    /// The mistake, if the text has ended inside a value.
    pub fn finish(&mut self) -> Option<String> {
        let message = (!self.frames.is_empty()).then(|| self.locate("Unfinished JSON term", true));
        message.filter(|_| !self.sequence || self.in_record)
    }

    fn locate(&self, problem: &str, at_end: bool) -> String {
        let end = if at_end { " at EOF" } else { "" };
        format!("{problem}{end} at line {}, column {}", self.newlines + 1, self.offset - self.line_start)
    }

    /// Forgets the value that a mistake has spoiled.
    pub fn abandon(&mut self, at_separator: bool) {
        self.frames.clear();
        self.members.clear();
        (self.last, self.ready, self.searched, self.in_record) = (None, None, 0, at_separator);
    }

    pub fn path(&self) -> Result {
        Value::array(self.frames.iter().map(|frame| match &frame.key {
            Some(key) => Value::String(key.clone()),
            None if frame.is_object => Value::Null,
            None => frame.count.into(),
        }))
    }

    fn pass(&mut self, byte: u8, at: &mut usize) {
        *at += 1;
        if byte == b'\n' {
            self.newlines += 1;
            self.line_start = self.offset + *at;
        }
    }

    fn scan(&mut self, text: &[u8], at: &mut usize, is_whole: bool) -> Result<(), Fault> {
        if self.offset == 0 && text.starts_with("\u{feff}".as_bytes()) {
            (*at, self.line_start) = (3, 3);
        }
        while let Some(&byte) = text.get(*at) {
            if self.sequence && (byte == RECORD_SEPARATOR || !self.in_record) {
                self.pass(byte, at);
                self.in_record = byte == RECORD_SEPARATOR;
                if !self.frames.is_empty() {
                    return Err(Fault::Syntax("Truncated value"));
                }
                continue;
            }
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => {
                    self.pass(byte, at);
                    continue;
                }
                b'[' | b',' | b']' | b'{' | b':' | b'}' => {
                    *at += 1;
                    self.mark(byte)?;
                }
                b'"' if self.string(text, at, is_whole)? => {}
                b'"' => break,
                _ if self.literal(text, at, is_whole)? => {}
                _ => break,
            }
            if self.frames.is_empty() && self.last.is_some() {
                if self.streaming { self.attach()? } else { self.ready = self.last.take() }
            }
            if self.ready.is_some() || self.closing_event.is_some() {
                break;
            }
        }
        Ok(())
    }

    #[inline]
    fn found(&mut self, value: Value) -> Result<bool, Fault> {
        if self.last.is_some() {
            return Err(Fault::Syntax("Expected separator between values"));
        }
        (self.last, self.last_is_spent, self.searched) = (Some(value), false, 0);
        Ok(true)
    }

    /// Gives false if the token may go on in the next block.
    fn literal(&mut self, text: &[u8], at: &mut usize, is_whole: bool) -> Result<bool, Fault> {
        let rest = &text[*at..];
        let is_end = |&byte: &u8| ends_literal(byte) || self.sequence && byte == RECORD_SEPARATOR;
        let length = rest[self.searched..].iter().position(is_end).map_or(rest.len(), |length| self.searched + length);
        let (token, following) = (&rest[..length], rest.get(length).copied());
        if following.is_none() && !is_whole {
            self.searched = length;
            return Ok(false);
        }
        *at += length;
        self.met_end = following.is_none();
        let is_cut = self.sequence && self.frames.is_empty() && following.is_none_or(|byte| byte == RECORD_SEPARATOR);
        let value = match token {
            b"true" => Ok(true.into()),
            b"false" => Ok(false.into()),
            b"null" => Ok(Value::Null),
            [b't' | b'f', ..] | [b'n', b'u', ..] => Err("Invalid literal"),
            [b'\'', ..] => Err("Invalid string literal; expected \", but got '"),
            _ if is_cut => Err("Potentially truncated top-level numeric value"),
            _ => number::parse(token).ok_or("Invalid numeric literal"),
        };
        let outcome = value.map_err(Fault::Syntax).and_then(|value| self.found(value));
        // The mistake shows only at the byte after the token.
        let is_stray = self.frames.is_empty() && matches!(following, Some(b',' | b':' | b']' | b'}'));
        if let Some(byte) = following.filter(|_| outcome.is_err() || is_stray) {
            self.pass(byte, at);
            if outcome.is_ok() {
                self.mark(byte)?;
            }
        }
        outcome
    }

    fn string(&mut self, text: &[u8], at: &mut usize, is_whole: bool) -> Result<bool, Fault> {
        let rest = &text[*at + 1..];
        let is_special = |byte: &u8| matches!(byte, b'"' | b'\\' | ..b' ' | 0x80..);
        if self.searched == 0
            && let Some(length) = rest.iter().position(is_special)
            && rest[length] == b'"'
        {
            *at += length + 2;
            return self.found(Value::valid_text(&rest[..length])?);
        }
        let mut length = self.searched;
        while let Some(found) = rest.get(length..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
            length += found;
            if rest[length] == b'"' {
                text[*at..*at + length + 2].iter().for_each(|&byte| self.pass(byte, at));
                if rest[..length].iter().any(|&byte| byte < b' ') {
                    return Err(Fault::Syntax(
                        "Invalid string: control characters from U+0000 through U+001F must be escaped",
                    ));
                }
                return self.found(unescape(&rest[..length])?);
            }
            length += 2;
        }
        self.searched = length.max(rest.len());
        if is_whole {
            text[*at..].iter().for_each(|&byte| self.pass(byte, at));
            self.met_end = true;
            return Err(Fault::Syntax("Unfinished string"));
        }
        Ok(false)
    }

    /// Makes `last` a member of the innermost container.
    #[inline]
    fn attach(&mut self) -> Result<(), Fault> {
        let value = self.last.take().unwrap_or_default();
        if !self.streaming {
            let key = self.frames.last_mut().and_then(|frame| frame.key.take());
            self.members.push((key.unwrap_or_default(), value))?;
        } else if !self.last_is_spent {
            self.ready = Some(Value::array([self.path()?, value])?);
        }
        Ok(())
    }

    fn mark(&mut self, mark: u8) -> Result<(), Fault> {
        let has_value = self.last.is_some();
        let frame = self.frames.last().map(|frame| (frame.is_object, frame.key.is_some(), frame.count));
        let problem = match (mark, frame) {
            (b'[' | b'{', _) if has_value => "Expected separator between values",
            (b'[' | b'{', _) if self.frames.len() >= DEEPEST => "Exceeds depth limit for parsing",
            (b'[' | b'{', _) => return Ok(self.frames.push(Frame { is_object: mark == b'{', key: None, count: 0 })?),
            (b':', _) if !has_value => "Expected string key before ':'",
            (b':', Some((true, false, _))) => match (self.last.take(), self.frames.last_mut()) {
                (Some(Value::String(key)), Some(frame)) => {
                    frame.key = Some(key);
                    return Ok(());
                }
                _ => "Object keys must be strings",
            },
            (b':', _) => "':' not as part of an object",
            (b',', None) => "Expected value before ','",
            (b',', _) if !has_value => "Expected value before ','",
            (b',', Some((true, false, _))) => "Objects must consist of key:value pairs",
            (b',', _) => {
                self.attach()?;
                if let Some(frame) = self.frames.last_mut() {
                    (frame.key, frame.count) = (None, frame.count + 1);
                }
                return Ok(());
            }
            (b']', None | Some((true, ..))) => "Unmatched ']'",
            (b']', Some((.., 1..))) if !has_value => "Expected another array element",
            (b'}', Some((_, false, _))) if has_value => "Objects must consist of key:value pairs",
            (b'}', Some((false, ..) | (_, true, _))) if !has_value => "Unmatched '}'",
            (b'}', Some((.., 1..))) if !has_value => "Expected another key-value pair",
            (_, Some((is_object, _, count))) => return self.close(is_object, count + usize::from(has_value)),
            (_, None) => "Unmatched '}'",
        };
        Err(Fault::Syntax(problem))
    }

    fn close(&mut self, is_object: bool, mut count: usize) -> Result<(), Fault> {
        if count > 0 {
            self.attach()?;
        }
        self.last_is_spent = self.streaming && count > 0;
        if self.last_is_spent {
            (self.closing_event, count) = (Some(Value::array([self.path()?])?), 0);
        }
        self.frames.pop();
        let start = self.members.len() - count;
        let mut members = self.members.drain_from(start);
        self.last = Some(if is_object {
            let mut object = Object::new();
            members.try_for_each(|(key, value)| object.insert(key, value))?;
            object.into()
        } else {
            let mut array = Array::new();
            array.reserve(count)?;
            array.extend(members.map(|member| member.1))?;
            array.into()
        });
        Ok(())
    }
}

/// The string that the text between two quotes stands for.
pub(crate) fn unescape(mut rest: &[u8]) -> Result<Value, Fault> {
    let unit =
        |digits: &[u8]| digits.iter().try_fold(0, |sum, &digit| Some(sum * 16 + char::from(digit).to_digit(16)?));
    let mut text = Buffer::with_capacity(rest.len())?;
    while let Some(escape) = memchr::memchr(b'\\', rest) {
        text.extend(&rest[..escape])?;
        let letter = rest.get(escape + 1).copied().unwrap_or_default();
        rest = rest.get(escape + 2..).unwrap_or_default();
        if let Some(index) = b"\"\\/bfnrt".iter().position(|&known| known == letter) {
            text.push(b"\"\\/\x08\x0c\n\r\t"[index])?;
            continue;
        } else if letter != b'u' {
            return Err(Fault::Syntax("Invalid escape"));
        }
        let digits = rest.split_off(..4).ok_or(Fault::Syntax("Invalid \\uXXXX escape"))?;
        let mut code = unit(digits).ok_or(Fault::Syntax("Invalid characters in \\uXXXX escape"))?;
        if (0xd800..0xdc00).contains(&code) {
            let low = rest.split_off(..6).and_then(|next| unit(next.strip_prefix(b"\\u")?));
            let low = low.filter(|low| (0xdc00..0xe000).contains(low));
            code = 0x10000 + ((code - 0xd800) << 10) - 0xdc00
                + low.ok_or(Fault::Syntax("Invalid \\uXXXX\\uXXXX surrogate pair escape"))?;
        }
        text.extend(char::from_u32(code).unwrap_or('\u{fffd}').encode_utf8(&mut [0; 4]).as_bytes())?;
    }
    text.extend(rest)?;
    Ok(Value::text(&text)?)
}

/// Reads a text that holds exactly one value.
pub fn parse(text: &[u8], process: &Process) -> Result {
    let (mut parser, mut rest, mut found) = (Parser::default(), text, None);
    let problem = loop {
        let (length, step) = parser.next(rest, true, process)?;
        rest = &rest[length..];
        match step {
            Step::Value(_) if found.is_some() => break "Unexpected extra JSON values".to_owned(),
            Step::Value(value) => found = Some(value),
            Step::Mistake(problem) => break problem,
            Step::NeedsMore => match (parser.finish(), found) {
                (None, Some(value)) => return Ok(value),
                (problem, _) => break problem.unwrap_or("Expected JSON value".to_owned()),
            },
        }
    };
    Err(Error::new(format!("{problem} (while parsing '{}')", String::from_utf8_lossy(text))))
}
