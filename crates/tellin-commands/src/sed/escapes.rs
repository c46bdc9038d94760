//! The escapes that stand for bytes in a script, and those that `l` prints.

use std::borrow::Cow;
use tellin_text::{escape, leading_digits};

/// What the text is for, which decides the fate of backslashes that stand for no byte.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// They are dropped.
    Text,
    /// They stay.
    Regex,
    /// They stay, and one is put before a `\` or `&` that an escape gave.
    Replacement,
}

/// Decodes `\n`, `\t`, `\xHH`, `\oNNN`, `\dNNN`, `\cX` and their like.
pub fn decode(text: &[u8], purpose: Purpose) -> Result<Cow<'_, [u8]>, &'static str> {
    if !text.contains(&b'\\') {
        return Ok(Cow::Borrowed(text));
    }
    let (mut decoded, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some(&byte) = rest.split_off_first() {
        let Some(&letter) = (byte == b'\\').then(|| rest.split_off_first()).flatten() else {
            decoded.push(byte);
            continue;
        };
        let mut number = |radix, limit| {
            let (value, length) = leading_digits(rest, radix, limit);
            rest = &rest[length..];
            Some(if length == 0 { letter } else { value as u8 })
        };
        let meant = match letter {
            b'x' => number(16, 2),
            b'o' => number(8, 3),
            b'd' => number(10, 3),
            b'c' => match rest.split_off_first() {
                Some(b'\\') if rest.split_off_first() != Some(&b'\\') => {
                    return Err("recursive escaping after \\c not allowed");
                }
                Some(next) => Some(next.to_ascii_uppercase() ^ 0x40),
                // With nothing to act on, only the backslash is left.
                None if purpose == Purpose::Text => break,
                None => Some(b'\\'),
            },
            b'\n' => Some(b'\n'),
            b'a' | b'f' | b'n' | b'r' | b't' | b'v' => escape::control(letter),
            _ => None,
        };
        match meant {
            Some(special @ (b'\\' | b'&')) if purpose == Purpose::Replacement => decoded.extend([b'\\', special]),
            Some(byte) => decoded.push(byte),
            None if purpose == Purpose::Text => decoded.push(letter),
            None => decoded.extend([b'\\', letter]),
        }
    }
    Ok(Cow::Owned(decoded))
}

/// How `l` shows a byte.
pub fn show(byte: u8, buffer: &mut [u8; 4]) -> &[u8] {
    let (shown, length) = match byte {
        b'\\' => (*b"\\\\  ", 2),
        b' '..=b'~' => ([byte; 4], 1),
        7..=13 => ([b'\\', b"abtnvfr"[usize::from(byte - 7)], 0, 0], 2),
        _ => ([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)], 4),
    };
    *buffer = shown;
    &buffer[..length]
}
