//! Backslash escapes, in the dialects of the programs that read them.

use crate::leading_digits;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    /// bash's `echo -e`: octal only after `\0`.
    Echo,
    /// bash's `printf %b`.
    Argument,
    /// bash's `printf` format.
    Format,
    /// `$'…'` and `${x@E}`: `\cX` is a control character, and a NUL ends the text.
    AnsiC,
    /// coreutils' `echo -e`.
    GnuEcho,
    /// coreutils' `printf %b`.
    GnuArgument,
    /// coreutils' `printf` format.
    GnuFormat,
}

/// What one escape did, besides its output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    /// `\c`: all further output is dropped.
    Stop,
    /// `\x`, `\u` or `\U` (given here) lacked digits, and was copied.
    MissingDigits(u8),
    /// coreutils refuses this code after `\u` or `\U`.
    Forbidden(u8, u32),
}

/// Appends `text` with its escapes decoded. True if `\c` cut it short.
pub fn decode(mut text: &[u8], flavour: Flavour, utf8: bool, output: &mut Vec<u8>) -> bool {
    let start = output.len();
    while let Some(backslash) = memchr::memchr(b'\\', text) {
        output.extend_from_slice(&text[..backslash]);
        text = &text[backslash + 1..];
        if decode_one(&mut text, flavour, utf8, output) == Effect::Stop {
            return true;
        }
    }
    output.extend_from_slice(text);
    if flavour == Flavour::AnsiC
        && let Some(nul) = memchr::memchr(0, &output[start..])
    {
        output.truncate(start + nul);
    }
    false
}

/// The control character that C writes as a backslash and this letter.
pub fn control(letter: u8) -> Option<u8> {
    b"abtnvfr".iter().position(|&known| known == letter).map(|index| index as u8 + 7)
}

/// Decodes the escape whose backslash came just before `text`, and advances past it. An unknown escape yields its
/// backslash and consumes nothing.
pub fn decode_one(text: &mut &[u8], flavour: Flavour, utf8: bool, output: &mut Vec<u8>) -> Effect {
    use Flavour::*;
    let Some((&letter, rest)) = text.split_first() else {
        output.push(b'\\');
        return Effect::None;
    };
    let gnu = matches!(flavour, GnuEcho | GnuArgument | GnuFormat);
    let (byte, length) = match letter {
        b'\\' => (letter, 1),
        b'e' => (0x1b, 1),
        b'E' if !gnu => (0x1b, 1),
        b'\'' | b'?' if matches!(flavour, Format | AnsiC) => (letter, 1),
        b'"' if !matches!(flavour, Echo | Argument | GnuEcho) => (letter, 1),
        b'c' if flavour == AnsiC => match rest {
            [] => (b'\\', 0),
            [b'\\', b'\\', ..] => (0x1c, 3),
            [b'?', ..] => (0x7f, 2),
            [byte, ..] => (byte & 0x1f, 2),
        },
        b'c' if flavour != Format => return Effect::Stop,
        b'0'..=b'7' if letter == b'0' || flavour != Echo => {
            let zero = letter == b'0' && !matches!(flavour, Format | AnsiC | GnuFormat);
            let (value, length) = leading_digits(text, 8, 3 + usize::from(zero));
            (value as u8, length)
        }
        b'x' if flavour == AnsiC && rest.starts_with(b"{") => {
            let length = leading_digits(&rest[1..], 16, usize::MAX).1;
            let value = leading_digits(&rest[1 + length.saturating_sub(2)..], 16, 2).0;
            (value as u8, 2 + length + usize::from(rest.get(1 + length) == Some(&b'}')))
        }
        b'x' | b'u' | b'U' if letter == b'x' || flavour != GnuEcho => {
            let limit = if letter == b'x' {
                2
            } else if letter == b'u' {
                4
            } else {
                8
            };
            let (value, length) = leading_digits(rest, 16, limit);
            if length == 0 || gnu && letter != b'x' && length < limit {
                output.push(b'\\');
                return Effect::MissingDigits(letter);
            }
            *text = &rest[length..];
            match value as u32 {
                code if letter == b'x' => output.push(code as u8),
                code @ (0..0xa0 | 0xd800..0xe000) if gnu && !matches!(code, 0x24 | 0x40 | 0x60) => {
                    return Effect::Forbidden(letter, code);
                }
                code => push_code(code, utf8, output),
            }
            return Effect::None;
        }
        _ => control(letter).map_or((b'\\', 0), |byte| (byte, 1)),
    };
    output.push(byte);
    *text = &text[length..];
    Effect::None
}

/// bash encodes any 31-bit code, surrogates included, in the original six-byte scheme of UTF-8.
pub(crate) fn push_code(code: u32, utf8: bool, output: &mut Vec<u8>) {
    match code {
        0..0x80 => output.push(code as u8),
        0x8000_0000.. => {}
        0x1_0000.. if !utf8 => output.extend(format!("\\U{code:08X}").bytes()),
        _ if !utf8 => output.extend(format!("\\u{code:04X}").bytes()),
        _ => {
            let trailing = (code.ilog2() - 1) / 5;
            output.push((0xff80u32 >> trailing | code >> (6 * trailing)) as u8);
            output.extend((0..trailing).rev().map(|index| 0x80 | (code >> (6 * index)) as u8 & 0x3f));
        }
    }
}
