//! The escapes of `$'…'`.

/// Decodes the text between the quotes, as UTF-8, up to the first NUL.
pub(crate) fn decode(mut text: &[u8]) -> Vec<u8> {
    let mut value = Vec::with_capacity(text.len());
    while let Some(&byte) = text.split_off_first() {
        if byte == b'\\' && !text.is_empty() {
            decode_escape(&mut text, &mut value);
        } else {
            value.push(byte);
        }
    }
    value.truncate(memchr::memchr(0, &value).unwrap_or(value.len()));
    value
}

fn decode_escape(text: &mut &[u8], value: &mut Vec<u8>) {
    if let Some(code) = digits(text, 8, 3) {
        return value.push(code as u8);
    }
    let Some(&letter) = text.split_off_first() else { return };
    let byte = match letter {
        b'a' => Some(7),
        b'b' => Some(8),
        b'e' | b'E' => Some(27),
        b'f' => Some(12),
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        b'v' => Some(11),
        b'\\' | b'\'' | b'"' | b'?' => Some(letter),
        b'x' if text.starts_with(b"{") => {
            *text = &text[1..];
            let code = digits(text, 16, usize::MAX).unwrap_or(0);
            *text = text.strip_prefix(b"}").unwrap_or(text);
            Some(code as u8)
        }
        b'x' => digits(text, 16, 2).map(|code| code as u8),
        b'u' | b'U' => match digits(text, 16, if letter == b'u' { 4 } else { 8 }) {
            Some(code) => return encode(code, value),
            None => None,
        },
        b'c' => text.split_off_first().map(|&control| {
            if control == b'\\' {
                *text = text.strip_prefix(b"\\").unwrap_or(text);
            }
            if control == b'?' { 127 } else { control & 31 }
        }),
        _ => None,
    };
    match byte {
        Some(byte) => value.push(byte),
        None => value.extend([b'\\', letter]),
    }
}

fn digits(text: &mut &[u8], radix: u32, most: usize) -> Option<u32> {
    let values = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let (count, code) = values.fold((0, 0u32), |(count, code), digit| (count + 1, code.wrapping_mul(radix) | digit));
    *text = &text[count..];
    (count > 0).then_some(code)
}

/// UTF-8 in its first form, as bash writes it: surrogates and codes of up to 31 bits are encoded too.
fn encode(code: u32, value: &mut Vec<u8>) {
    let continuations = match code {
        0..0x80 => return value.push(code as u8),
        0x80..0x800 => 1,
        0x800..0x1_0000 => 2,
        0x1_0000..0x20_0000 => 3,
        0x20_0000..0x400_0000 => 4,
        0x400_0000..0x8000_0000 => 5,
        _ => return,
    };
    value.push(!(0x7f >> continuations) | (code >> (6 * continuations)) as u8);
    value.extend((0..continuations).rev().map(|index| 0x80 | (code >> (6 * index)) as u8 & 0x3f));
}

pub(crate) fn single_quote(value: &[u8]) -> Vec<u8> {
    if value == b"'" {
        return b"\\'".to_vec();
    }
    let pieces: Vec<_> = value.split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&b"'\\''"[..])[..], b"'"].concat()
}
