//! yq's expressions. They look like jq's, but `,` binds more loosely than `|`, operators of one level group from the
//! right, and a bare key runs on to the next space or bracket.

use super::tree::implied_tag;
use crate::frame::*;
use bstr::ByteSlice;
use tellin_kernel::Process;
use tellin_kernel::memory::{Buffer, Charge, Counted, Text};

/// An index into the list of expressions, which is flat so that dropping it does not recurse.
pub(super) type Term = usize;

/// `.`, the first of every list.
pub(super) const SELF: Term = 0;

pub(super) enum Expression<'a> {
    Identity,
    /// No results, as inside `[]`.
    Nothing,
    /// A scalar's tag and text.
    Literal(&'static str, Text),
    /// Text, and expressions whose results go into it.
    Template(Vec<Term>),
    Variable(&'a str),
    /// `.name`, and whether a failure is no result.
    Key(Text, bool),
    /// `[…]` after a term. The keys are computed from the term's own input.
    Index(Term, Term, bool),
    Slice(Term, Term, Term),
    Collect(Term),
    Object(Term),
    Call(&'a str, Vec<Term>),
    Binary(&'a str, Term, Term),
    /// `target style = value` and its kin. The flag is for `|=`.
    SetProperty(&'a str, Term, Term, bool),
}

#[rustfmt::skip]
const PROPERTIES: [&str; 12] = [
    "style", "tag", "type", "anchor", "alias", "comments", "line_comment", "head_comment", "foot_comment", "lineComment",
    "headComment", "footComment",
];

/// Each operator comes before those that it starts with.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 25] = [
    (";", 10), (",", 10), (":", 15), ("or", 20), ("and", 20), ("|=", 40), ("|", 30), ("ireduce", 35), ("as", 40),
    ("ref", 40), ("==", 40), ("!=", 40), ("<=", 40), (">=", 40), ("<", 40), (">", 40), ("=", 40), ("+=", 40), ("-=", 40),
    ("//", 42), ("+", 42), ("-", 42), ("*", 42), ("/", 42), ("%", 42),
];
const ASSIGNMENT: u8 = 40;

struct Parser<'a> {
    process: &'a Process,
    whole: &'a str,
    rest: &'a str,
    list: Counted<Expression<'a>>,
    /// Says whether a word names an operator, and refuses those that are not supported.
    knows: fn(&str) -> Result<bool>,
}

/// The list of expressions, and the whole one.
pub(super) fn parse<'a>(
    text: &'a str,
    knows: fn(&str) -> Result<bool>,
    process: &'a Process,
) -> Result<(Counted<Expression<'a>>, Term)> {
    let _lists = Charge::new(text.len() * 8)?;
    let mut parser = Parser { process, whole: text, rest: text, list: Counted::new(), knows };
    parser.add(Expression::Identity)?;
    parser.skip_blanks();
    let root = if parser.rest.is_empty() { SELF } else { parser.expression(0)? };
    if !parser.rest.is_empty() {
        return Err(parser.unexpected());
    }
    Ok((parser.list, root))
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

impl<'a> Parser<'a> {
    fn add(&mut self, expression: Expression<'a>) -> Result<Term> {
        self.process.tick(8)?;
        self.list.push(expression)?;
        Ok(self.list.len() - 1)
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.split_once('\n').map_or("", |parts| parts.1).trim_start();
        }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn span(&self, from: usize, belongs: impl Fn(char) -> bool) -> usize {
        self.rest[from..].find(|character| !belongs(character)).map_or(self.rest.len(), |length| from + length)
    }

    fn accept(&mut self, mark: &str) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn close(&mut self, mark: &str) -> Result {
        match self.accept(mark) {
            true => Ok(()),
            false if self.rest.is_empty() => {
                Err(Error::message(format!("bad expression, could not find matching `{mark}`")))
            }
            false => Err(self.unexpected()),
        }
    }

    fn unexpected(&self) -> Error {
        let word = &self.rest[..self.span(0, is_word)];
        if self.rest.starts_with(|it: char| it.is_ascii_digit() || ".\"$()[]{},|".contains(it))
            || matches!((self.knows)(word), Ok(true))
        {
            return Error::message("bad expression, please check expression syntax");
        }
        let before = &self.whole[..self.whole.len() - self.rest.len()];
        let (line, column) =
            (before.split('\n').count(), 1 + before.rsplit('\n').next().unwrap_or_default().chars().count());
        let sample: String = self.rest.chars().take(16).collect();
        let more = if sample.len() < self.rest.len() { "..." } else { "" };
        Error::message(format!("{line}:{column}: lexer: invalid input text {:?}", sample + more))
    }

    /// The operator that comes next, with its level and its length.
    fn operator(&mut self) -> Option<(&'a str, u8, usize)> {
        self.skip_blanks();
        let word = &self.rest[..self.span(0, is_word)];
        if let Some(after) = self.rest[word.len()..]
            .trim_start()
            .strip_prefix("|=")
            .or(self.rest[word.len()..].trim_start().strip_prefix('='))
            && PROPERTIES.contains(&word)
            && !after.starts_with('=')
        {
            return Some((word, ASSIGNMENT, self.rest.len() - after.len()));
        }
        let &(mark, level) =
            OPERATORS.iter().find(|it| if word.is_empty() { self.rest.starts_with(it.0) } else { it.0 == word })?;
        let assigns = mark == "*" && self.rest.starts_with("*=");
        let length =
            if mark == "*" { self.span(1 + usize::from(assigns), |flag| "+?cdn".contains(flag)) } else { mark.len() };
        Some((&self.rest[..length], level, length))
    }

    fn expression(&mut self, least: u8) -> Result<Term> {
        self.process.check_stack()?;
        self.skip_blanks();
        let mut left = if self.operator().is_some_and(|it| PROPERTIES.contains(&it.0)) { SELF } else { self.term()? };
        while let Some((mark, level, length)) = self.operator().filter(|found| found.1 >= least) {
            let written = self.take(length);
            self.skip_blanks();
            if self.rest.is_empty() {
                return Err(Error::message(format!("'{mark}' expects 2 args but there is 1")));
            }
            let right = self.expression(level)?;
            left = self.add(match PROPERTIES.contains(&mark) {
                true => Expression::SetProperty(mark, left, right, written.contains('|')),
                false => Expression::Binary(mark, left, right),
            })?;
        }
        Ok(left)
    }

    fn term(&mut self) -> Result<Term> {
        let mut term = self.primary()?;
        loop {
            self.skip_blanks();
            term = if self.accept("[") || self.accept(".[") {
                self.brackets(term)?
            } else if self.rest.starts_with('.') && !self.rest.starts_with("..") && self.key_length() > 1 {
                let key = self.primary()?;
                self.add(Expression::Binary("|", term, key))?
            } else {
                return Ok(term);
            };
        }
    }

    fn key_length(&self) -> usize {
        self.span(1, |character| !" \t\r\n;}{:[],|.()=!".contains(character))
    }

    fn brackets(&mut self, target: Term) -> Result<Term> {
        let bound = |this: &mut Self| {
            this.skip_blanks();
            if this.rest.starts_with([']', ':']) { this.add(Expression::Nothing) } else { this.expression(16) }
        };
        let mut keys = bound(self)?;
        if self.accept(":") {
            let end = bound(self)?;
            self.close("]")?;
            return self.add(Expression::Slice(target, keys, end));
        } else if self.accept(",") {
            let more = self.expression(0)?;
            keys = self.add(Expression::Binary(",", keys, more))?;
        }
        self.close("]")?;
        let is_optional = self.accept("?");
        self.add(Expression::Index(target, keys, is_optional))
    }

    fn enclosed(&mut self, end: &str) -> Result<Term> {
        if self.accept(end) {
            return self.add(Expression::Nothing);
        }
        let inner = self.expression(0)?;
        self.close(end).map(|()| inner)
    }

    fn primary(&mut self) -> Result<Term> {
        let expression = match self.rest.as_bytes() {
            [b'.', b'.', b'.', ..] => Expression::Call(self.take(3), vec![]),
            [b'.', b'.', ..] => Expression::Call(self.take(2), vec![]),
            [b'.', b'"', ..] => {
                let length = self.rest[2..].find('"').ok_or_else(|| self.unexpected())?;
                Expression::Key(self.take(length + 3)[2..length + 2].into(), self.accept("?"))
            }
            [b'.', ..] => match &self.take(self.key_length())[1..] {
                "" => return Ok(SELF),
                key => Expression::Key(key.trim_end_matches('?').into(), key.ends_with('?')),
            },
            [b'"', ..] => return self.string(),
            [b'$', ..] => Expression::Variable(&self.take(self.span(1, |it| is_word(it) || it == '-'))[1..]),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
                let mut length = self.span(1, |it| it.is_ascii_hexdigit() || ".xXo".contains(it));
                if self.rest[..length].ends_with(['e', 'E']) && self.rest[length..].starts_with(['+', '-']) {
                    length = self.span(length + 1, |it| it.is_ascii_digit());
                }
                let tag = Some(implied_tag(&self.rest.as_bytes()[..length])).filter(|&tag| tag != "!!str");
                Expression::Literal(tag.ok_or_else(|| self.unexpected())?, self.take(length).into())
            }
            [open @ (b'(' | b'[' | b'{'), ..] => {
                self.take(1);
                match open {
                    b'(' => return self.enclosed(")"),
                    b'[' => Expression::Collect(self.enclosed("]")?),
                    _ => Expression::Object(self.enclosed("}")?),
                }
            }
            _ => self.word()?,
        };
        self.add(expression)
    }

    fn word(&mut self) -> Result<Expression<'a>> {
        let length = self.span(usize::from(self.rest.starts_with(['@', '~'])), is_word);
        let word = &self.rest[..length];
        if let tag @ ("!!null" | "!!bool") = implied_tag(word.as_bytes())
            && length > 0
        {
            return Ok(Expression::Literal(tag, self.take(length).into()));
        } else if !(self.knows)(word)? {
            return Err(self.unexpected());
        }
        self.take(length);
        let mut arguments = Vec::new();
        if matches!(word, "env" | "strenv" | "envsubst") && self.rest.starts_with('(') {
            let name = self.take(self.span(0, |it| it != ')'))[1..].trim();
            self.close(")")?;
            arguments.push(self.add(Expression::Literal("!!str", name.into()))?);
        } else if self.accept("(") {
            let mut rest = self.enclosed(")")?;
            let takes_commas = matches!(word, "sub" | "match" | "test" | "capture");
            while let Expression::Binary(mark, first, others) = self.list[rest]
                && (mark == ";" || mark == "," && takes_commas)
            {
                arguments.push(first);
                rest = others;
            }
            arguments.push(rest);
        }
        Ok(Expression::Call(word, arguments))
    }

    fn string(&mut self) -> Result<Term> {
        let (mut parts, mut text) = (Vec::new(), Buffer::new());
        let start = self.rest;
        self.take(1);
        loop {
            text.extend(self.take(self.span(0, |it| it != '"' && it != '\\')).as_bytes())?;
            match *self.rest.as_bytes() {
                [b'\\', letter, ..] if let Some(index) = b"\"\\nrtfvba".find_byte(letter) => {
                    text.push(b"\"\\\n\r\t\x0c\x0b\x08\x07"[index])?;
                    self.take(2);
                }
                [b'\\', b'(', ..] | [b'"', ..] => {
                    parts.push(self.add(Expression::Literal("!!str", std::mem::take(&mut text).into_vec().into()))?);
                    if self.take(1) == "\"" {
                        return if let [only] = parts[..] { Ok(only) } else { self.add(Expression::Template(parts)) };
                    }
                    parts.push(self.primary()?);
                }
                [] => {
                    self.rest = start;
                    return Err(self.unexpected());
                }
                _ => text.extend(self.take(1).as_bytes())?,
            }
        }
    }
}
