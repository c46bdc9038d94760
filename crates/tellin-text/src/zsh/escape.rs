//! Backslash escapes, as `echo`, `print`, `printf` and `$'…'` read them.

use crate::escape::{control, push_code};
use crate::leading_digits;

/// What is understood beyond the escapes of C.
#[derive(Debug, Clone, Copy, Default)]
pub struct Escapes {
    /// An octal code needs no leading zero.
    pub octal: bool,
    /// `\C-a` and `\M-a`. A backslash before any other byte is dropped.
    pub keys: bool,
    /// `^A`
    pub carets: bool,
    /// `\c` drops all further output.
    pub stops: bool,
}

impl Escapes {
    pub const ECHO: Escapes = Escapes { octal: false, keys: false, carets: false, stops: true };
    pub const FORMAT: Escapes = Escapes { octal: true, ..Escapes::ECHO };
    pub const PRINT: Escapes = Escapes { keys: true, ..Escapes::FORMAT };
    pub const QUOTED: Escapes = Escapes { stops: false, ..Escapes::PRINT };

    /// Appends `text` decoded. True if `\c` cut it short.
    pub fn decode(self, mut text: &[u8], utf8: bool, output: &mut Vec<u8>) -> bool {
        let (mut is_control, mut is_meta) = (false, false);
        while let Some(&first) = text.split_off_first() {
            let mut byte = first;
            if first == b'^' && self.carets && !is_control && !text.is_empty() {
                is_control = true;
                continue;
            }
            if first == b'\\'
                && let [letter, rest @ ..] = text
            {
                let digits = text;
                text = rest;
                let mut number = |digits, radix, most| {
                    let (value, length) = leading_digits(digits, radix, most);
                    text = &digits[length..];
                    value as u32
                };
                byte = match *letter {
                    b'c' if self.stops => return true,
                    b'e' => 27,
                    b'E' if self.keys => 27,
                    b'C' | b'M' if self.keys => {
                        *if *letter == b'C' { &mut is_control } else { &mut is_meta } = true;
                        text = rest.strip_prefix(b"-").unwrap_or(rest);
                        continue;
                    }
                    b'x' => number(rest, 16, 2) as u8,
                    b'0'..=b'7' if self.octal => number(digits, 8, 3) as u8,
                    b'0' if rest.starts_with(b"x") => number(&rest[1..], 16, 2) as u8,
                    b'0' => number(rest, 8, 3) as u8,
                    b'u' | b'U' => {
                        push_code(number(rest, 16, if *letter == b'u' { 4 } else { 8 }), utf8, output);
                        continue;
                    }
                    other => control(other).unwrap_or_else(|| {
                        output.extend((!self.keys && other != b'\\').then_some(b'\\'));
                        other
                    }),
                };
            }
            if std::mem::take(&mut is_control) {
                byte = if byte == b'?' { 127 } else { byte & 0x9f };
            }
            output.push(byte | u8::from(std::mem::take(&mut is_meta)) << 7);
        }
        false
    }
}
