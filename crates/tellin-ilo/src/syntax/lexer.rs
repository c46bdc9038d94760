//! Tokens. Each knows the spaces and the line break before it, which the parser needs.

use tellin_kernel::Process;
use tellin_kernel::memory::Charge;

use crate::diagnostic::{Diagnostic, Result, Span, fault};

/// What a token comes to as itself, a node of the tree and bytecode.
const TOKEN_CHARGE: usize = 256;

const LINE_BREAKS: [char; 2] = ['\n', '\r'];

#[rustfmt::skip]
const SYMBOLS: [&str; 35] = [
    ">>", ">=", "<=", "==", "!=", "+=", "??", "..", ".?", "@!",
    "+", "-", "*", "/", "=", "<", ">", "&", "|", "!", "?", "@", "~", "^", "$", ".", ",", ":", ";",
    "(", ")", "[", "]", "{", "}",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    Text,
    /// Punctuation, `_`, and the capitals that begin types.
    Symbol,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
    pub follows_space: bool,
    /// Never so directly inside parentheses or square brackets, where a line break is a space.
    pub starts_line: bool,
    /// The indentation of its line.
    pub indent: u32,
    /// For an opening bracket, the position of the token that closes it; otherwise its own.
    pub last: usize,
}

/// The last token is `End`.
pub fn tokens<'a>(source: &'a str, file: u32, charge: &mut Charge, process: &Process) -> Result<Vec<Token<'a>>> {
    let (mut tokens, mut open) = (Vec::<Token>::new(), Vec::<usize>::new());
    let mut at = mark_length(source);
    at += if source[at..].starts_with("#!") { line_length(&source[at..]) } else { 0 };
    let mut indent = 0;
    loop {
        let gap = &source[at..at + gap_length(&source[at..])];
        let is_first = tokens.is_empty() || gap.contains(LINE_BREAKS);
        if is_first {
            indent = gap.rsplit(LINE_BREAKS).next().unwrap_or_default().chars().count() as u32;
        }
        at += gap.len();
        let span = |length: usize| Span { file, start: at as u32, end: (at + length) as u32 };
        let is_field = gap.is_empty() && tokens.last().is_some_and(|last| matches!(last.text, "." | ".?"));
        let (kind, length) = scan(&source[at..], is_field).map_err(|(error, length)| error.at(span(length)))?;
        process.tick(4 + (gap.len() + length) / 16)?;
        charge.grow(TOKEN_CHARGE + length)?;
        let (text, position) = (&source[at..at + length], tokens.len());
        let starts_line = is_first && open.last().is_none_or(|opener| tokens[*opener].text == "{");
        let follows_space = !gap.is_empty();
        tokens.push(Token { kind, text, span: span(length), follows_space, starts_line, indent, last: position });
        match text {
            "(" | "[" | "{" => open.push(position),
            ")" | "]" | "}" => open.pop().into_iter().for_each(|opener| tokens[opener].last = position),
            "" => return Ok(tokens),
            _ => {}
        }
        at += length;
    }
}

/// Of the byte-order mark that the text starts with, if it does.
pub fn mark_length(text: &str) -> usize {
    text.len() - text.trim_start_matches('\u{feff}').len()
}

fn line_length(text: &str) -> usize {
    text.find(LINE_BREAKS).unwrap_or(text.len())
}

/// Of white space and comments.
fn gap_length(text: &str) -> usize {
    let mut rest = text.trim_start();
    while rest.starts_with("--") {
        rest = rest[line_length(rest)..].trim_start();
    }
    text.len() - rest.len()
}

/// The kind and the length of the first token, or a fault and its length.
fn scan(text: &str, is_field: bool) -> Result<(Kind, usize), (Diagnostic, usize)> {
    let bytes = text.as_bytes();
    let run = |from: usize, holds: fn(&u8) -> bool| from + bytes.iter().skip(from).take_while(|it| holds(it)).count();
    let is_at = |at: usize, holds: fn(&u8) -> bool| bytes.get(at).is_some_and(holds);
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    match bytes {
        [] => Ok((Kind::End, 0)),
        [b'0'..=b'9', ..] if is_field => Ok((Kind::Number, run(0, u8::is_ascii_digit))),
        [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
            let mut end = run(1, u8::is_ascii_digit);
            for lead in [".", "e", "e-", "e+"] {
                if text[end..].starts_with(lead) && is_at(end + lead.len(), u8::is_ascii_digit) {
                    end = run(end + lead.len(), u8::is_ascii_digit);
                    if lead != "." {
                        break;
                    }
                }
            }
            Ok((Kind::Number, end))
        }
        [b'"', ..] => {
            let mut end = 1;
            while end < bytes.len() && bytes[end] != b'"' {
                end += if bytes[end] == b'\\' { 2 } else { 1 };
            }
            let unclosed = || (fault("L001", "this text has no closing quote"), 1);
            (end < bytes.len()).then_some((Kind::Text, end + 1)).ok_or_else(unclosed)
        }
        [first, ..] if is_in_word(first) => {
            let mut end = run(0, is_in_word);
            while is_at(end, |byte| *byte == b'-') && is_at(end + 1, u8::is_ascii_alphanumeric) {
                end = run(end + 1, is_in_word);
            }
            word(&text[..end], is_field).map(|kind| (kind, end)).map_err(|error| (error, end))
        }
        _ => match SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
            Some(symbol) => Ok((Kind::Symbol, symbol.len())),
            None => Err(stray(text.chars().next().unwrap_or_default())),
        },
    }
}

/// A field may be spelled as JSON's keys are.
fn word(text: &str, is_field: bool) -> Result<Kind, Diagnostic> {
    let respell = || format!("write '{}'", text.to_ascii_lowercase().replace('_', "-").trim_matches('-'));
    match text {
        _ if is_field => Ok(Kind::Word),
        "_" | "L" | "R" | "O" | "M" | "S" | "F" => Ok(Kind::Symbol),
        _ if text.contains('_') => {
            Err(fault("L002", format!("the name '{text}' has an underscore")).suggest(respell()))
        }
        _ if text.bytes().any(|byte| byte.is_ascii_uppercase()) => {
            Err(fault("L003", format!("the name '{text}' has a capital letter")).suggest(respell()))
        }
        _ => Ok(Kind::Word),
    }
}

fn stray(letter: char) -> (Diagnostic, usize) {
    let suggestion = match letter {
        '\'' | '`' | '“' | '”' | '‘' | '’' => Some("put text between plain double quotes"),
        '#' => Some("start a comment with --"),
        '%' => Some("the remainder is `mod a b`"),
        _ => None,
    };
    let error = fault("L001", format!("unexpected character {letter:?}"));
    (error.maybe_suggest(suggestion.map(str::to_owned)), letter.len_utf8())
}

/// What a `Text` token stands for. An unknown escape keeps its backslash, so that `"\d+"` is a regex.
pub fn unquote(token: &str) -> String {
    let (mut text, mut letters) = (String::with_capacity(token.len()), token[1..token.len() - 1].chars());
    while let Some(letter) = letters.next() {
        match (letter == '\\').then(|| letters.next()).flatten() {
            None if letter == '\r' && letters.as_str().starts_with('\n') => {}
            None => text.push(letter),
            Some('n') => text.push('\n'),
            Some('t') => text.push('\t'),
            Some('r') => text.push('\r'),
            Some(plain @ ('"' | '\\')) => text.push(plain),
            Some(other) => text.extend(['\\', other]),
        }
    }
    text
}
