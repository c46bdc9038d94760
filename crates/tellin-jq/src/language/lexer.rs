//! The tokens of a filter. The insides of strings are left to the parser, since they hold filters.

use super::Span;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    /// Punctuation, an operator or a keyword.
    Mark(&'a str),
    Name(&'a str),
    Field(&'a str),
    Variable(&'a str),
    Format(&'a str),
    Number(&'a str),
    Quote,
    Invalid,
    End,
}

#[rustfmt::skip]
const KEYWORDS: [&str; 18] = [
    "as", "import", "include", "module", "def", "if", "then", "else", "elif", "and", "or", "end", "reduce", "foreach",
    "try", "catch", "label", "break",
];

impl Token<'_> {
    /// Its name in a syntax error.
    pub fn describe(self) -> String {
        match self {
            Token::Mark(mark) if mark.len() == 1 => return format!("'{mark}'"),
            Token::Mark(mark) => mark,
            Token::Name(_) => "IDENT",
            Token::Field(_) => "FIELD",
            Token::Variable(_) => "BINDING",
            Token::Format(_) => "FORMAT",
            Token::Number(_) => "LITERAL",
            Token::Quote => "QQSTRING_START",
            Token::Invalid => "INVALID_CHARACTER",
            Token::End => "end of file",
        }
        .to_owned()
    }
}

fn name_length(text: &[u8], qualified: bool) -> usize {
    let word = |text: &[u8]| match text {
        [b'0'..=b'9', ..] => 0,
        _ => text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count(),
    };
    let mut length = word(text);
    while qualified && length > 0 && text[length..].starts_with(b"::") && word(&text[length + 2..]) > 0 {
        length += 2 + word(&text[length + 2..]);
    }
    length
}

fn number_length(text: &[u8]) -> usize {
    let digits = |from: usize| from + text[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut length = digits(0);
    if text.get(length) == Some(&b'.') {
        length = digits(length + 1);
    }
    match text[length..] {
        [b'e' | b'E', b'0'..=b'9', ..] => digits(length + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits(length + 2),
        _ => length,
    }
}

/// A backslash carries a comment on to the next line.
fn skip_blanks(text: &[u8], mut at: usize) -> usize {
    let mut in_comment = false;
    loop {
        at += match text[at..] {
            [b'\\', b'\\' | b'\n', ..] if in_comment => 2,
            [b'\\', b'\r', b'\n', ..] if in_comment => 3,
            [byte @ (b'\n' | b'#'), ..] => {
                in_comment = byte == b'#';
                1
            }
            [b' ' | b'\t' | b'\r', ..] => 1,
            [_, ..] if in_comment => 1,
            _ => return at,
        };
    }
}

/// The token at or after `from`.
pub(super) fn token(text: &[u8], from: usize) -> (Token<'_>, Span) {
    let start = skip_blanks(text, from);
    let rest = &text[start..];
    let part = |from: usize, length: usize| str::from_utf8(&rest[from..from + length]).unwrap_or_default();
    let mark = |length| (Token::Mark(part(0, length)), length);
    let (token, length) = match rest {
        [] => (Token::End, 0),
        [b'"', ..] => (Token::Quote, 1),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            (Token::Number(part(0, number_length(rest))), number_length(rest))
        }
        [sigil @ (b'.' | b'$' | b'@'), name @ ..] if let length @ 1.. = name_length(name, *sigil == b'$') => {
            let make =
                [Token::Field, Token::Variable, Token::Format][b".$".iter().take_while(|&it| it != sigil).count()];
            (make(part(1, length)), 1 + length)
        }
        [b'?', b'/', b'/', ..] | [b'/', b'/', b'=', ..] => mark(3),
        [b'!' | b'=' | b'|' | b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>', b'=', ..] => mark(2),
        [b'/', b'/', ..] | [b'.', b'.', ..] => mark(2),
        [byte, ..] if b".?=;,:|+-*/%$<>()[]{}".contains(byte) => mark(1),
        _ => match part(0, name_length(rest, true)) {
            "" => (Token::Invalid, 1),
            word if KEYWORDS.contains(&word) => mark(word.len()),
            word => (Token::Name(word), word.len()),
        },
    };
    (token, start..start + length)
}
