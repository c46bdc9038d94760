//! How rg and fd read patterns and numbers.

use crate::frame::*;
use bstr::ByteSlice;

/// Whether a capital is among the characters of a regex that stand for themselves. `None` if there are no such
/// characters. This is what smart case goes by.
pub fn has_capital(pattern: &[u8]) -> Option<bool> {
    let (mut characters, mut verdict) = (pattern.chars(), None);
    while let Some(character) = characters.next() {
        let rest = characters.as_bytes();
        let mut skip_to = |ends: &str| _ = characters.find(|&next| ends.contains(next));
        match (character, rest) {
            ('\\', [b'p' | b'P', b'{', ..]) | ('{', [b'0'..=b'9', ..]) => skip_to("}"),
            ('[', [b':', ..]) => skip_to("]"),
            ('(', [b'?', b'P' | b'i' | b'm' | b's' | b'x' | b'U' | b'-' | b':', ..]) => skip_to(":>)"),
            ('\\', [b'p' | b'P', ..]) => _ = characters.nth(1),
            ('\\', [letter @ (b'x' | b'u' | b'U'), digits @ ..]) => {
                let (digits, most, braces) = match (letter, digits) {
                    (_, [b'{', digits @ ..]) => (digits, 8, 2),
                    (b'x', _) => (digits, 2, 0),
                    (b'u', _) => (digits, 4, 0),
                    _ => (digits, 8, 0),
                };
                let (code, length) = tellin_text::leading_digits(digits, 16, most);
                if char::from_u32(code as u32).is_some_and(char::is_uppercase) {
                    return Some(true);
                }
                verdict = Some(false);
                characters.nth(length + braces);
            }
            ('\\', [next, ..]) => {
                verdict = verdict.or((!next.is_ascii_alphabetic()).then_some(false));
                characters.next();
            }
            _ if character.is_uppercase() => return Some(true),
            _ if "()[]|*+?.^$".contains(character) => {}
            _ => verdict = Some(false),
        }
    }
    verdict
}

/// A regex, in Rust's syntax or Perl's, that matches just `text`.
pub fn escape_regex(text: &[u8]) -> Vec<u8> {
    let escaped = |&byte: &u8| tellin_text::regex::is_special(byte).then_some(b'\\').into_iter().chain([byte]);
    text.iter().flat_map(escaped).collect()
}

/// The value of an option that takes a plain number.
pub fn count<T: std::str::FromStr<Err = std::num::ParseIntError>>(option: Found) -> Result<T> {
    option.value.to_str_lossy().parse().map_err(|error| {
        Error::usage(format!("error parsing flag {}: value is not a valid number: {error}", option.key))
    })
}
