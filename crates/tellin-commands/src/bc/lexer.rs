//! Cuts the input into tokens. It reads no further than the line that it needs, since `read()` may want the next.

use crate::frame::*;
use tellin_kernel::memory::{Buffer, Text};

#[derive(Clone, PartialEq)]
pub enum Token {
    /// A keyword, an operator or a newline.
    Word(&'static str),
    Name(Text),
    Number(Text),
    String(Text),
    Illegal(u8),
    OpenComment,
    End,
}

const KEYWORDS: &[&str] = &[
    "auto", "break", "continue", "define", "else", "for", "halt", "history", "ibase", "if", "last", "length", "limits",
    "obase", "print", "quit", "random", "read", "return", "scale", "sqrt", "void", "warranty", "while",
];

const OPERATORS: &[&str] = &[
    "\n", "++", "--", "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "&&", "||", "+", "-", "*", "/", "%",
    "^", "=", "<", ">", "!", "(", ")", "[", "]", "{", "}", ",", ";", "&",
];

pub struct Lexer<'a> {
    /// `None` once all the text is in `text`.
    pub input: Option<Input<'a>>,
    text: Buffer,
    at: usize,
    pub line: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(input: Option<Input<'a>>, text: &[u8]) -> Result<Self> {
        Ok(Lexer { input, text: Buffer::from_slice(text)?, at: 0, line: 1 })
    }

    /// Appends the next line, and tells whether there was one.
    fn more(&mut self, run: &mut Run) -> Result<bool> {
        let Some(input) = &mut self.input else { return Ok(false) };
        if input.buffered().is_empty() {
            run.output.flush()?;
        }
        let Some(line) = input.line(b'\n').map_err(|errno| super::unreadable(run, errno))? else { return Ok(false) };
        Ok(self.text.extend(line).map(|()| true)?)
    }

    /// Moves past `end`, which is `skip` or more bytes ahead, and gives where it starts.
    fn pass(&mut self, run: &mut Run, skip: usize, end: &[u8]) -> Result<Option<usize>> {
        let mut from = self.at + skip;
        loop {
            let found = memchr::memmem::find(&self.text[from..], end).map(|length| from + length);
            self.line += memchr::memchr_iter(b'\n', &self.text[from..found.unwrap_or(self.text.len())]).count();
            from = self.text.len();
            if found.is_some() || !self.more(run)? {
                self.at = found.map_or(from, |start| start + end.len());
                return Ok(found);
            }
        }
    }

    /// A backslash and a newline may come anywhere in a number, as they do in bc's own output.
    fn number(&mut self, run: &mut Run) -> Result<Token> {
        let (mut digits, mut has_point) = (Buffer::new(), false);
        loop {
            match self.text[self.at..] {
                [b'0', ..] if digits.is_empty() => {}
                [byte @ (b'0'..=b'9' | b'A'..=b'Z'), ..] => digits.push(byte)?,
                [b'.', ..] if !std::mem::replace(&mut has_point, true) => digits.push(b'.')?,
                [b'\\', b'\n', ..] => {
                    (self.at, self.line) = (self.at + 1, self.line + 1);
                    self.more(run)?;
                }
                _ => return Ok(Token::Number(Text::new(chomp(&digits, b'.')))),
            }
            self.at += 1;
        }
    }

    pub fn next(&mut self, run: &mut Run) -> Result<Token> {
        loop {
            run.process.tick(1)?;
            let (start, rest) = (self.at, &self.text[self.at..]);
            let (token, length) = match *rest {
                [] => {
                    self.at = 0;
                    self.text.clear();
                    if self.more(run)? { continue } else { return Ok(Token::End) }
                }
                [b' ' | b'\t', ..] => (None, 1),
                [b'\\', b'\n', ..] => (None, 2),
                [b'#', ..] => (None, memchr::memchr(b'\n', rest).unwrap_or(rest.len())),
                [b'/', b'*', ..] => (self.pass(run, 2, b"*/")?.is_none().then_some(Token::OpenComment), 0),
                [b'"', ..] => {
                    let end = self.pass(run, 1, b"\"")?;
                    return Ok(
                        end.map_or(Token::Illegal(b'"'), |end| Token::String(Text::new(&self.text[start + 1..end])))
                    );
                }
                [b'0'..=b'9' | b'A'..=b'Z', ..] | [b'.', b'0'..=b'9' | b'A'..=b'Z', ..] => return self.number(run),
                [b'.', ..] => (Some(Token::Word("last")), 1),
                [b'a'..=b'z', ..] => {
                    let name = &rest
                        [..rest.iter().take_while(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')).count()];
                    let keyword = KEYWORDS.iter().find(|keyword| keyword.as_bytes() == name);
                    (
                        Some(keyword.map_or_else(|| Token::Name(Text::new(name)), |keyword| Token::Word(keyword))),
                        name.len(),
                    )
                }
                [byte, ..] => match OPERATORS.iter().find(|operator| rest.starts_with(operator.as_bytes())) {
                    Some(operator) => (Some(Token::Word(operator)), operator.len()),
                    None => (Some(Token::Illegal(byte)), 1),
                },
            };
            self.at += length;
            self.line += usize::from(length > 0 && self.text[self.at - 1] == b'\n');
            if let Some(token) = token {
                return Ok(token);
            }
        }
    }
}
