//! The words of an expression.

use super::super::datum::{Datum, is_number, read_date};
use super::super::stream::Field;
use std::borrow::Cow;
use std::ops::Range;
use tellin_kernel::memory::Text;
use tellin_text::time::Zone;

#[rustfmt::skip]
const MARKS: [&str; 23] = [
    "==", "!=", "<=", ">=", "=~", "!~", "&&", "||", "??",
    "<", ">", "=", "!", "+", "-", "*", "/", "%", "(", ")", "[", "]", ",",
];
const WORDS: [&str; 8] = ["and", "or", "not", "in", "contains", "starts-with", "ends-with", "now"];

/// Sizes are bytes, and durations are seconds.
#[rustfmt::skip]
const UNITS: [(&str, f64); 16] = [
    ("b", 1.0), ("kb", 1e3), ("mb", 1e6), ("gb", 1e9), ("tb", 1e12),
    ("kib", 1024.0), ("mib", 1048576.0), ("gib", 1073741824.0), ("tib", 1099511627776.0),
    ("ms", 1e-3), ("s sec second seconds", 1.0), ("min minute minutes", 60.0), ("h hr hour hours", 3600.0),
    ("d day days", 86400.0), ("w wk week weeks", 604800.0), ("pb", 1e15),
];

pub enum Token<'a> {
    Literal(Datum<'a>),
    Field(Field),
    /// A name that a parenthesis follows.
    Function(&'a str),
    /// An operator, a keyword or punctuation.
    Mark(&'static str),
    End,
}

/// What is wrong, and where.
pub type Mistake = (String, usize);

fn length_while(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|character| !test(character)).unwrap_or(text.len())
}

fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '@' | '$')
}

/// A backslash that starts no escape stays, so that a regex needs no more of them.
fn string(text: &str, quote: char) -> Result<(Token<'static>, usize), String> {
    let (mut value, mut characters) = (String::new(), text.char_indices().skip(1).peekable());
    while let Some((at, character)) = characters.next() {
        let is_escape = |next: &(usize, char)| character == '\\' && quote == '"' && "\"\\nrt".contains(next.1);
        match characters.next_if(is_escape).map(|next| next.1) {
            Some(letter) => value.push("nrt".find(letter).map_or(letter, |index| ['\n', '\r', '\t'][index])),
            None if character == quote => return Ok((Token::Literal(Datum::Text(Cow::Owned(value.into()))), at + 1)),
            None => value.push(character),
        }
    }
    Err(format!("no closing {quote}"))
}

fn number_or_date<'a>(text: &'a str, zone: &Zone) -> Result<(Token<'a>, usize), String> {
    if let [_, _, _, _, b'-', _, _, b'-', ..] = text.as_bytes()
        && length_while(text, |character| character.is_ascii_digit()) == 4
    {
        let length = length_while(text, |character| character.is_ascii_digit() || "-:+.TZ".contains(character));
        let date =
            read_date(&text.as_bytes()[..length], zone).ok_or_else(|| format!("{} is no date", &text[..length]))?;
        return Ok((Token::Literal(Datum::Date(date)), length));
    }
    let plain = length_while(text, |character| character.is_ascii_digit() || character == '.');
    let length = tellin_jq::records::skip(text.as_bytes(), 0).unwrap_or(plain).max(plain);
    let (digits, unit) = (&text[..length], &text[length..][..length_while(&text[length..], char::is_alphanumeric)]);
    let value = digits.parse::<f64>().ok().filter(|_| is_number(digits.as_bytes()));
    let value = value.ok_or_else(|| format!("{digits} is no number; text goes in quotes"))?;
    let factor = UNITS.iter().find(|known| known.0.split(' ').any(|name| name.eq_ignore_ascii_case(unit)));
    let datum = match factor {
        _ if unit.is_empty() => Datum::Number(value, digits.as_bytes()),
        // Scaling the digits, not the double, keeps `1.1kb` and `300ms` exact.
        Some((_, factor)) if factor.log10().fract() == 0.0 && plain == length => {
            Datum::Number(format!("{digits}e{}", factor.log10()).parse().unwrap_or(value * factor), b"")
        }
        Some((_, factor)) => Datum::Number(value * factor, b""),
        None => {
            return Err(format!(
                "unknown unit {unit}; there are b, kb, mb, gb, tb, kib to tib, ms, s, min, h, d and w"
            ));
        }
    };
    Ok((Token::Literal(datum), length + unit.len()))
}

/// A path such as `a.b[0]` or `` `first name` ``, or a keyword. A hyphen before a letter is part of a name.
fn name(text: &str) -> Result<(Token<'_>, usize), String> {
    let (mut path, mut rest) = (String::new(), text.strip_prefix('.').unwrap_or(text));
    loop {
        let length = length_while(rest, is_name_part);
        let index = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        if length > 0 {
            path += &rest[..length];
            rest = &rest[length..];
        } else if let Some(quoted) = rest.strip_prefix('`') {
            let (inside, after) = quoted.split_once('`').ok_or("no closing `")?;
            (path, rest) = (path + inside, after);
        } else if let Some((index, after)) = index.filter(|index| index.0.parse::<usize>().is_ok() && path != "in") {
            (path, rest) = (path + "." + index, after);
        } else if rest.starts_with('.')
            || rest.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
        {
            path += &rest[..1];
            rest = &rest[1..];
        } else {
            break;
        }
    }
    let is_optional = rest.starts_with('?') && !rest.starts_with("??");
    let word = &text[..text.len() - rest.len() + usize::from(is_optional)];
    let token = match (word, WORDS.iter().find(|known| **known == word)) {
        (_, Some(keyword)) => Token::Mark(keyword),
        ("true" | "false", _) => Token::Literal(Datum::Boolean(word == "true")),
        ("null", _) => Token::Literal(Datum::Null),
        _ if rest.starts_with('(') => Token::Function(word),
        _ => Token::Field(Field { path: Text::new(path.as_bytes()), is_optional }),
    };
    Ok((token, word.len()))
}

/// The token at `at` or after it, and where it stands.
pub fn next<'a>(source: &'a str, at: usize, zone: &Zone) -> Result<(Token<'a>, Range<usize>), Mistake> {
    let text = source[at..].trim_start();
    let start = source.len() - text.len();
    let found = match text.chars().next() {
        None => Ok((Token::End, 0)),
        Some(quote @ ('"' | '\'')) => string(text, quote),
        Some('0'..='9') => number_or_date(text, zone),
        Some(first) if is_name_part(first) || "`.".contains(first) => name(text),
        Some(first) => match MARKS.iter().find(|mark| text.starts_with(**mark)) {
            Some(mark) => {
                let same =
                    [("&&", "and"), ("||", "or"), ("!", "not"), ("=", "==")].into_iter().find(|pair| pair.0 == *mark);
                Ok((Token::Mark(same.map_or(mark, |pair| pair.1)), mark.len()))
            }
            None => Err(format!("unexpected {first}")),
        },
    };
    found.map(|(token, length)| (token, start..start + length)).map_err(|problem| (problem, start))
}
