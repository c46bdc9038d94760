//! Checking JSON strictly, and finding its parts, without building a value.

use crate::Value;
use crate::json::{DEEPEST, unescape};
use std::borrow::Cow;
use tellin_kernel::Errno;
use tellin_kernel::memory::Counted;

/// Where something ends, or where it goes wrong. That is the end of the text if it is only cut short.
type Scanned<T = usize> = Result<T, usize>;

/// The text of one value that has been checked.
#[derive(Clone, Copy)]
pub struct Raw<'a>(pub &'a [u8]);

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub key: Raw<'a>,
    pub value: Raw<'a>,
    has_escapes: bool,
}

/// Where a member's key and its value start and end.
pub(super) struct Span([usize; 4], bool);

impl Span {
    #[inline]
    pub(super) fn member<'a>(&self, text: &'a [u8]) -> Member<'a> {
        let Span([key, key_end, value, end], has_escapes) = *self;
        Member { key: Raw(&text[key..key_end]), value: Raw(&text[value..end]), has_escapes }
    }
}

#[inline]
pub fn skip_space(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\r' | b'\n') = text.get(at) {
        at += 1;
    }
    at
}

#[inline]
fn expect(text: &[u8], at: usize, byte: u8) -> Scanned {
    if text.get(at) == Some(&byte) { Ok(at + 1) } else { Err(at) }
}

fn code_unit(text: &[u8], at: usize) -> Scanned<u32> {
    let digit = |at: usize| text.get(at).and_then(|byte| char::from(*byte).to_digit(16)).ok_or(at);
    (at..at + 4).try_fold(0, |unit, at| Ok(unit * 16 + digit(at)?))
}

/// `at` is after the backslash.
fn escape(text: &[u8], at: usize) -> Scanned {
    match text.get(at) {
        Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => Ok(at + 1),
        Some(b'u') if (0xd800..0xdc00).contains(&code_unit(text, at + 1)?) => {
            let low = expect(text, expect(text, at + 5, b'\\')?, b'u')?;
            if (0xdc00..0xe000).contains(&code_unit(text, low)?) { Ok(low + 4) } else { Err(low) }
        }
        Some(b'u') => Ok(at + 5),
        _ => Err(at),
    }
}

/// It also tells whether the string has an escape.
#[inline(always)]
fn string(text: &[u8], at: usize) -> Scanned<(usize, bool)> {
    const ONES: u64 = u64::MAX / 255;
    let (mut at, mut has_escapes) = (expect(text, at, b'"')?, false);
    loop {
        // Eight bytes at a time, up to the first quote, backslash or control character.
        while let Some(bytes) = text[at..].first_chunk() {
            let word = u64::from_le_bytes(*bytes);
            let below = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word & (ONES * 0x80);
            let special = below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1) | below(word, 0x20);
            at += special.trailing_zeros() as usize / 8;
            if special != 0 {
                break;
            }
        }
        match text.get(at) {
            Some(b'"') => return Ok((at + 1, has_escapes)),
            Some(b'\\') => (at, has_escapes) = (escape(text, at + 1)?, true),
            None | Some(..b' ') => return Err(at),
            Some(_) => at += 1,
        }
    }
}

#[inline]
fn digits(text: &[u8], at: usize) -> Scanned {
    let count = text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    if count > 0 { Ok(at + count) } else { Err(at) }
}

#[inline]
fn number(text: &[u8], at: usize) -> Scanned {
    let at = expect(text, at, b'-').unwrap_or(at);
    let mut at = expect(text, at, b'0').or_else(|_| digits(text, at))?;
    if let Some(b'.') = text.get(at) {
        at = digits(text, at + 1)?;
    }
    if let Some(b'e' | b'E') = text.get(at) {
        at = digits(text, at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Ok(at)
}

#[inline(always)]
fn scalar(text: &[u8], at: usize) -> Scanned {
    let word = |word: &[u8]| word.iter().try_fold(at, |at, byte| expect(text, at, *byte));
    match text.get(at) {
        Some(b'"') => string(text, at).map(|(end, _)| end),
        Some(b't') => word(b"true"),
        Some(b'f') => word(b"false"),
        Some(b'n') => word(b"null"),
        _ => number(text, at),
    }
}

/// From the end of a key to the start of its value.
#[inline(always)]
fn colon(text: &[u8], at: usize) -> Scanned {
    expect(text, skip_space(text, at), b':').map(|at| skip_space(text, at))
}

fn container(text: &[u8], mut at: usize) -> Scanned {
    let mut closers = smallvec::SmallVec::<[u8; 32]>::new();
    loop {
        if let Some(&opener @ (b'[' | b'{')) = text.get(at) {
            if closers.len() == DEEPEST {
                return Err(at);
            }
            closers.push(opener + 2);
            at = skip_space(text, at + 1);
            if text.get(at) != closers.last() {
                if opener == b'{' {
                    at = colon(text, string(text, at)?.0)?;
                }
                continue;
            }
        } else {
            at = skip_space(text, scalar(text, at)?);
        }
        while text.get(at) == closers.last() {
            closers.pop();
            if closers.is_empty() {
                return Ok(at + 1);
            }
            at = skip_space(text, at + 1);
        }
        at = skip_space(text, expect(text, at, b',')?);
        if closers.last() == Some(&b'}') {
            at = colon(text, string(text, at)?.0)?;
        }
    }
}

/// Passes over the value that starts at `at`. It does not check that strings are UTF-8.
#[inline(always)]
pub fn skip(text: &[u8], at: usize) -> Scanned {
    if let Some(b'[' | b'{') = text.get(at) { container(text, at) } else { scalar(text, at) }
}

#[inline(always)]
fn span(text: &[u8], key: usize) -> Scanned<Span> {
    let (key_end, has_escapes) = string(text, key)?;
    let value = colon(text, key_end)?;
    Ok(Span([key, key_end, value, skip(text, value)?], has_escapes))
}

/// Passes over the object that the text starts with, and notes its members.
#[inline]
pub(super) fn object(text: &[u8], spans: &mut Counted<Span>) -> Result<Scanned, Errno> {
    let Ok(mut at) = expect(text, 0, b'{').map(|at| skip_space(text, at)) else { return Ok(Err(0)) };
    if text.get(at) != Some(&b'}') {
        loop {
            let span = match span(text, at) {
                Ok(span) => span,
                Err(at) => return Ok(Err(at)),
            };
            at = skip_space(text, span.0[3]);
            spans.push(span)?;
            let Ok(next) = expect(text, at, b',') else { break };
            at = skip_space(text, next);
        }
    }
    Ok(expect(text, at, b'}'))
}

impl<'a> Member<'a> {
    #[inline]
    pub fn name(self) -> Cow<'a, [u8]> {
        if self.has_escapes { self.key.text() } else { Cow::Borrowed(&self.key.0[1..self.key.0.len() - 1]) }
    }

    #[inline]
    pub fn is_named(self, name: &[u8]) -> bool {
        if self.has_escapes { *self.key.text() == *name } else { self.key.0[1..self.key.0.len() - 1] == *name }
    }

    /// What is left of a path that leads into this member.
    pub fn rest_of(self, path: &[u8]) -> Option<&[u8]> {
        path.strip_prefix(&*self.name())?.strip_prefix(b".")
    }
}

/// Follows a path into one of the members. The longest name that the path starts with is taken.
pub(super) fn within<'a>(members: impl Iterator<Item = Member<'a>>, path: &[u8]) -> Option<Raw<'a>> {
    fn step<'a, 'p>(members: impl Iterator<Item = Member<'a>>, path: &'p [u8]) -> Option<(Raw<'a>, Option<&'p [u8]>)> {
        let rest = |member: Member| if member.is_named(path) { Some(None) } else { member.rest_of(path).map(Some) };
        let steps = members.filter_map(|member| Some((member.value, rest(member)?)));
        steps.max_by_key(|(_, rest)| std::cmp::Reverse(rest.map(<[u8]>::len)))
    }
    let (mut value, mut rest) = step(members, path)?;
    while let Some(path) = rest {
        (value, rest) = if value.is_list() {
            let (index, rest) =
                memchr::memchr(b'.', path).map_or((path, None), |dot| (&path[..dot], Some(&path[dot + 1..])));
            (value.items().nth(str::from_utf8(index).ok()?.parse().ok()?)?, rest)
        } else {
            step(value.members(), path)?
        };
    }
    Some(value)
}

impl<'a> Raw<'a> {
    pub const NULL: Raw<'static> = Raw(b"null");

    /// As jq names it.
    pub fn kind(self) -> &'static str {
        match self.0[0] {
            b'"' => "string",
            b'[' => "array",
            b'{' => "object",
            b't' | b'f' => "boolean",
            b'n' => "null",
            _ => "number",
        }
    }

    pub fn is_null(self) -> bool {
        self.0[0] == b'n'
    }

    pub fn is_string(self) -> bool {
        self.0[0] == b'"'
    }

    pub fn is_list(self) -> bool {
        self.0[0] == b'['
    }

    pub fn is_object(self) -> bool {
        self.0[0] == b'{'
    }

    /// What a string stands for, and the JSON of anything else.
    #[inline]
    pub fn text(self) -> Cow<'a, [u8]> {
        match self.0 {
            // It has been checked, so this fails only once the call is over.
            [b'"', inner @ .., _] if inner.contains(&b'\\') => {
                unescape(inner).ok().as_ref().and_then(Value::bytes).unwrap_or_default().to_vec().into()
            }
            [b'"', inner @ .., _] => inner.into(),
            other => other.into(),
        }
    }

    /// As [`Raw::text`], but null is empty.
    pub fn cell(self) -> Cow<'a, [u8]> {
        if self.is_null() { Cow::Borrowed(b"") } else { self.text() }
    }

    fn parts<T>(
        self,
        opener: u8,
        part: impl Fn(usize) -> Option<(T, usize)> + Clone,
    ) -> impl Iterator<Item = T> + Clone {
        let mut mark = if self.0[0] == opener { 0 } else { self.0.len() };
        std::iter::from_fn(move || {
            let (part, end) = part(skip_space(self.0, (mark + 1).min(self.0.len())))?;
            mark = skip_space(self.0, end);
            Some(part)
        })
    }

    /// None, unless it is an object.
    pub fn members(self) -> impl Iterator<Item = Member<'a>> + Clone {
        self.parts(b'{', move |at| span(self.0, at).ok().map(|span| (span.member(self.0), span.0[3])))
    }

    /// None, unless it is a list.
    pub fn items(self) -> impl Iterator<Item = Raw<'a>> + Clone {
        self.parts(b'[', move |at| skip(self.0, at).ok().map(|end| (Raw(&self.0[at..end]), end)))
    }

    /// The pieces that are left when the space between tokens is taken out.
    pub fn compact(self) -> impl Iterator<Item = &'a [u8]> {
        let (text, mut at) = (self.0, 0);
        std::iter::from_fn(move || {
            let start = skip_space(text, at);
            at = start;
            while let Some(byte) = text.get(at).filter(|byte| !byte.is_ascii_whitespace()) {
                at = if *byte == b'"' { string(text, at).ok()?.0 } else { at + 1 };
            }
            (at > start).then(|| &text[start..at])
        })
    }
}
