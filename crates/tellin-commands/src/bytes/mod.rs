//! Commands that treat their input as bytes: dumps, encodings and checksums.

mod base;
mod checksum;
mod dd;
mod hexdump;
mod iconv;
pub mod joined;
mod od;
mod strings;
mod xxd;

use tellin_text::options::{self, SizeError};

family! {
    base::BASE_32,
    base::BASE_64,
    checksum::B2SUM,
    checksum::CKSUM,
    checksum::MD5SUM,
    checksum::SHA1SUM,
    checksum::SHA224SUM,
    checksum::SHA256SUM,
    checksum::SHA384SUM,
    checksum::SHA512SUM,
    checksum::SUM,
    dd::DD,
    hexdump::HD,
    hexdump::HEXDUMP,
    iconv::ICONV,
    od::OD,
    strings::STRINGS,
    xxd::XXD,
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
