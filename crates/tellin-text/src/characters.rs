//! Characters in byte strings. In UTF-8 each invalid byte is one character; in the C locale each byte is.

use crate::Class;
use unicode_width::UnicodeWidthChar;

/// A byte above 127 that is no part of a character decodes to this plus its value.
pub const RAW: u32 = 0x11_0000;

/// The code and length of the first character. `text` must not be empty.
#[inline]
pub fn decode(text: &[u8], utf8: bool) -> (u32, usize) {
    let byte = text[0];
    if byte < 0x80 {
        return (byte.into(), 1);
    }
    match utf8.then(|| bstr::decode_utf8(text)) {
        Some((Some(character), length)) => (character.into(), length),
        _ => (RAW + u32::from(byte), 1),
    }
}

/// The code and length of the last character. `text` must not be empty.
#[inline]
pub fn decode_last(text: &[u8], utf8: bool) -> (u32, usize) {
    let last = text.len() - 1;
    if utf8
        && text[last] >= 0x80
        && let (Some(character), length) = bstr::decode_last_utf8(text)
    {
        return (character.into(), length);
    }
    decode(&text[last..], false)
}

/// Writes the bytes of a code that [`decode`] gave.
pub fn encode(code: u32, buffer: &mut [u8; 4]) -> &[u8] {
    match char::from_u32(code) {
        Some(character) => character.encode_utf8(buffer).as_bytes(),
        None => {
            buffer[0] = code as u8;
            &buffer[..1]
        }
    }
}

/// Each character's code and bytes.
pub fn codes(mut text: &[u8], utf8: bool) -> impl Iterator<Item = (u32, &[u8])> {
    std::iter::from_fn(move || {
        let (code, length) = (!text.is_empty()).then(|| decode(text, utf8))?;
        Some((code, text.split_off(..length)?))
    })
}

/// Each character's bytes.
pub fn iterate(text: &[u8], utf8: bool) -> impl Iterator<Item = &[u8]> {
    codes(text, utf8).map(|(_, bytes)| bytes)
}

/// The length in bytes of the first character, or 0 if there is none.
#[inline]
pub fn first_length(text: &[u8], utf8: bool) -> usize {
    if text.is_empty() { 0 } else { decode(text, utf8).1 }
}

#[inline]
pub fn count(text: &[u8], utf8: bool) -> usize {
    if !utf8 || text.is_ascii() {
        return text.len();
    }
    text.utf8_chunks().map(|chunk| chunk.valid().chars().count() + chunk.invalid().len()).sum()
}

/// Where character number `index` (from 0) starts, or the length of `text` if it has no more than `index`.
#[inline]
pub fn offset(text: &[u8], index: usize, utf8: bool) -> usize {
    let bytes = index.min(text.len());
    if !utf8 || text[..bytes].is_ascii() { bytes } else { iterate(text, true).take(index).map(<[u8]>::len).sum() }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Upper,
    Lower,
    Toggle,
}

impl Case {
    /// Maps one character to one, as C's `towupper` does: `ß` stays.
    #[inline]
    pub fn apply(self, code: u32) -> u32 {
        fn single(mut mapped: impl ExactSizeIterator<Item = char>) -> Option<char> {
            if mapped.len() == 1 { mapped.next() } else { None }
        }
        let Some(character) = char::from_u32(code) else { return code };
        let mapped = match self {
            Case::Upper => single(character.to_uppercase()),
            Case::Lower => character.to_lowercase().next(),
            Case::Toggle if character.is_uppercase() => character.to_lowercase().next(),
            Case::Toggle => single(character.to_uppercase()),
        };
        mapped.map_or(code, u32::from)
    }
}

/// Appends `text` in another case.
pub fn change_case(text: &[u8], case: Case, utf8: bool, output: &mut Vec<u8>) {
    match case {
        Case::Upper if !utf8 || text.is_ascii() => output.extend(text.iter().map(u8::to_ascii_uppercase)),
        Case::Lower if !utf8 || text.is_ascii() => output.extend(text.iter().map(u8::to_ascii_lowercase)),
        _ => codes(text, utf8).for_each(|(code, _)| output.extend_from_slice(encode(case.apply(code), &mut [0; 4]))),
    }
}

/// The columns that a character takes on a terminal, or `None` if it is not printable.
pub fn code_width(code: u32) -> Option<usize> {
    char::from_u32(code).filter(|_| Class::Print.contains(code)).and_then(UnicodeWidthChar::width)
}

/// The columns that `text` takes: none for a control character, one for an invalid byte.
pub fn width(text: &[u8], utf8: bool) -> usize {
    codes(text, utf8).map(|(code, _)| code_width(code).unwrap_or(usize::from(code >= RAW))).sum()
}

/// Whether the locale that these variables choose has UTF-8 characters. With none set, it is C.
pub fn locale_is_utf8<'a>(variable: impl Fn(&[u8]) -> Option<&'a [u8]>) -> bool {
    let names: [&[u8]; 3] = [b"LC_ALL", b"LC_CTYPE", b"LANG"];
    names.into_iter().filter_map(variable).find(|value| !value.is_empty()).is_some_and(names_utf8)
}

/// Whether the locale of this name has UTF-8 characters.
#[inline]
pub fn names_utf8(locale: &[u8]) -> bool {
    if locale.ends_with(b".UTF-8") {
        return true;
    }
    let encoding = locale.split(|byte| matches!(byte, b'.' | b'@')).nth(1).unwrap_or_default();
    encoding.eq_ignore_ascii_case(b"UTF-8") || encoding.eq_ignore_ascii_case(b"utf8")
}
