//! Program text to tokens. The parser says when a `/` begins a regex.

use tellin_kernel::memory::Buffer;
use tellin_text::{escape, leading_digits};

use super::value;
use crate::frame::Result;

pub struct Source {
    pub name: Vec<u8>,
    pub text: Buffer,
}

impl Source {
    pub fn inline(text: &[u8]) -> Result<Source> {
        Ok(Source { name: b"cmd. line".to_vec(), text: Buffer::from_slice(text)? })
    }
}

/// A source's index, and a line in it.
pub type Line = (u16, u32);

/// How a message about this line starts.
pub fn place(sources: &[Source], (source, line): Line) -> Vec<u8> {
    [&sources[usize::from(source)].name, format!(":{line}: ").as_bytes()].concat()
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token<'s> {
    /// Punctuation, a keyword, or `\n`.
    Symbol(&'static str),
    Name(&'s [u8]),
    /// A name with a `(` right after it.
    Call(&'s [u8]),
    Number(f64),
    /// With its escapes still in it.
    String(&'s [u8]),
    End,
}

/// Longer ones come before their prefixes.
const PUNCTUATION: [&str; 42] = [
    "**=", "**", "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "&&", "||", "++", "--", ">>", "!~", "|&",
    "\n", "{", "}", "(", ")", "[", "]", ";", ",", "+", "-", "*", "/", "%", "^", "!", ">", "<", "|", "?", ":", "~", "$",
];
const KEYWORDS: [&str; 24] = [
    "BEGIN",
    "END",
    "BEGINFILE",
    "ENDFILE",
    "function",
    "func",
    "if",
    "else",
    "while",
    "for",
    "do",
    "break",
    "continue",
    "next",
    "nextfile",
    "exit",
    "return",
    "delete",
    "getline",
    "print",
    "printf",
    "in",
    "switch",
    "case",
];

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// The length of the name at the start of `text`. It may have a namespace, as `inplace::suffix` has.
fn name_length(text: &[u8]) -> usize {
    let plain = |text: &[u8]| {
        if text.first().is_some_and(u8::is_ascii_digit) {
            0
        } else {
            text.iter().take_while(|byte| is_name_byte(byte)).count()
        }
    };
    match (plain(text), text.get(plain(text)..).and_then(|rest| rest.strip_prefix(b"::")).map(plain)) {
        (first @ 1.., Some(second @ 1..)) => first + 2 + second,
        (first, _) => first,
    }
}

pub fn is_name(text: &[u8]) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

pub struct Lexer<'s> {
    pub text: &'s [u8],
    /// Where the last token starts and ends.
    pub start: usize,
    position: usize,
    pub line: u32,
}

impl<'s> Lexer<'s> {
    pub fn new(text: &'s [u8]) -> Self {
        Lexer { text, start: 0, position: 0, line: 1 }
    }

    /// The error is gawk's message.
    pub fn next(&mut self) -> Result<Token<'s>, String> {
        self.line += u32::from(self.text[self.start..self.position] == *b"\n");
        loop {
            self.position += match &self.text[self.position..] {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'\\', b'\n', ..] | [b'\\', b'\r', b'\n', ..] => {
                    self.line += 1;
                    2 + usize::from(self.text[self.position + 1] == b'\r')
                }
                rest @ [b'#', ..] => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                _ => break,
            };
        }
        self.start = self.position;
        let rest = &self.text[self.position..];
        let (token, length) = match rest {
            [] => (Token::End, 0),
            [b'"', ..] => {
                return self.delimited(b'"').map(Token::String).ok_or_else(|| "unterminated string".to_owned());
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let (number, length) = value::number_in_any_base(rest);
                (Token::Number(number), length)
            }
            [b'=', after @ ..] if !after.starts_with(b"=") => (Token::Symbol("="), 1),
            [b'@', ..] => (Token::Symbol("@"), 1),
            _ if let length @ 1.. = name_length(rest) => {
                let name = &rest[..length];
                let token = match KEYWORDS.iter().chain(&["default"]).find(|keyword| keyword.as_bytes() == name) {
                    Some(keyword) => Token::Symbol(keyword),
                    None if rest.get(length) == Some(&b'(') => Token::Call(name),
                    None => Token::Name(name),
                };
                (token, length)
            }
            [b'\\', ..] => return Err("backslash not last character on line".to_owned()),
            [first, ..] => match PUNCTUATION.iter().find(|symbol| rest.starts_with(symbol.as_bytes())) {
                Some(&"**") => (Token::Symbol("^"), 2),
                Some(&"**=") => (Token::Symbol("^="), 3),
                Some(symbol) => (Token::Symbol(symbol), symbol.len()),
                None if *first == b'&' || *first == b'.' => return Err("syntax error".to_owned()),
                None => return Err(format!("invalid char '{}' in expression", char::from(*first))),
            },
        };
        self.position += length;
        Ok(token)
    }

    /// Reads the last token again, as the start of a string or a regex. Gives what is between the delimiters.
    pub fn delimited(&mut self, delimiter: u8) -> Option<&'s [u8]> {
        let (first, mut bracket) = (self.start + 1, None);
        let mut at = first;
        loop {
            match (*self.text.get(at)?, bracket) {
                (b'\n', _) => return None,
                (b'\\', _) => {
                    at += 1 + usize::from(self.text[at + 1..].starts_with(b"\r\n"));
                    self.line += u32::from(self.text.get(at) == Some(&b'\n'));
                }
                (b'[', None) if delimiter == b'/' => {
                    bracket = Some(at + 1 + usize::from(self.text.get(at + 1) == Some(&b'^')))
                }
                (b'[', Some(_)) if self.text.get(at + 1) == Some(&b':') => {
                    at += self.text[at..].iter().take(10).position(|&byte| byte == b']').unwrap_or(0);
                }
                (b']', Some(members)) if at > members => bracket = None,
                (byte, None) if byte == delimiter => break,
                _ => {}
            }
            at += 1;
        }
        self.position = at + 1;
        Some(&self.text[first..at])
    }
}

/// The value of a string literal.
pub fn unescape(mut text: &[u8], warn: &mut dyn FnMut(String)) -> Vec<u8> {
    let mut value = Vec::with_capacity(text.len());
    while let Some(&byte) = text.split_off_first() {
        let (Some(&letter), b'\\') = (text.first(), byte) else {
            value.push(byte);
            continue;
        };
        let (code, length) = match letter {
            b'\n' => (None, 1),
            b'\r' if text.starts_with(b"\r\n") => (None, 2),
            b'0'..=b'7' => {
                Some(leading_digits(text, 8, 3)).map_or((None, 0), |(code, length)| (Some(code as u8), length))
            }
            b'x' if let (code, length @ 1..) = leading_digits(&text[1..], 16, 2) => (Some(code as u8), length + 1),
            b'\\' | b'"' => (Some(letter), 1),
            _ if let Some(code) = escape::control(letter).filter(|_| !b"eE".contains(&letter)) => (Some(code), 1),
            _ => {
                warn(format!("escape sequence `\\{0}' treated as plain `{0}'", char::from(letter)));
                (Some(letter), 1)
            }
        };
        value.extend(code);
        text = &text[length..];
    }
    value
}
