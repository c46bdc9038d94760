//! Commands that treat their input as bytes: dumps, encodings and checksums.

mod joined;
mod od;

use tellin_text::options::{self, SizeError};

family! {
    od::OD,
}

/// A byte as the text column of a dump shows it.
fn text_byte(byte: u8) -> u8 {
    if matches!(byte, b' '..=b'~') { byte } else { b'.' }
}

/// As [`options::size`], but the number may be octal or hexadecimal, as in C.
pub(crate) fn c_size(text: &[u8], suffixes: &str) -> Result<u64, SizeError> {
    match tellin_text::printf::parse_integer(text) {
        (value, length @ 1..) => options::size(&[value.to_string().as_bytes(), &text[length..]].concat(), suffixes),
        _ => options::size(text, suffixes),
    }
}
