//! The values that options take: one of several words, or a size.

use crate::quote::{Style, gnu_string};
use crate::{leading_digits, skip_space};

/// Picks the word that `value` is or abbreviates. Synonyms stand next to each other, with equal meanings.
/// The error is GNU's message, with the list of valid words.
pub fn choose<T: Copy + PartialEq>(option: &str, value: &[u8], words: &[(&str, T)], utf8: bool) -> Result<T, String> {
    let candidates = || words.iter().filter(|word| word.0.as_bytes().starts_with(value));
    let problem = match candidates().find(|word| word.0.len() == value.len()).or_else(|| candidates().next()) {
        Some(word) if word.0.len() == value.len() || candidates().all(|other| other.1 == word.1) => return Ok(word.1),
        Some(_) => "ambiguous",
        None => "invalid",
    };
    let quoted = |text: &[u8]| gnu_string(text, Style::Locale, utf8);
    let mut message =
        format!("{problem} argument {} for {}\nValid arguments are:", quoted(value), quoted(option.as_bytes()));
    for synonyms in words.chunk_by(|left, right| left.1 == right.1) {
        message += "\n  - ";
        message += &synonyms.iter().map(|word| quoted(word.0.as_bytes())).collect::<Vec<_>>().join(", ");
    }
    Err(message)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SizeError {
    Invalid,
    InvalidSuffix,
    Overflow,
}

/// Reads a count with one of the letters in `suffixes`, which each tool chooses from `bcwkKmMgGtTPEZY`.
/// `K` and `KiB` are 1024 and `KB` is 1000; `b` is 512, `c` is 1 and `w` is 2. A suffix alone counts once.
pub fn size(text: &[u8], suffixes: &str) -> Result<u64, SizeError> {
    let unsigned = skip_space(text);
    let unsigned = unsigned.strip_prefix(b"+").unwrap_or(unsigned);
    let length = leading_digits(unsigned, 10, usize::MAX).1;
    let (digits, suffix) = if length == 0 { (&b"1"[..], text) } else { unsigned.split_at(length) };
    let multiplier = match suffix {
        [] if length > 0 => Some(1),
        [letter, unit @ ..] if suffixes.as_bytes().contains(letter) => {
            let base: u64 = match unit {
                b"" | b"iB" => 1024,
                b"B" | b"D" => 1000,
                _ => return Err(SizeError::InvalidSuffix),
            };
            match b"KMGTPEZY".iter().position(|&power| power == letter.to_ascii_uppercase()) {
                Some(index) => base.checked_pow(index as u32 + 1),
                None if *letter == b'b' => Some(512),
                None => Some(1 + u64::from(*letter == b'w')),
            }
        }
        _ => return Err(if length == 0 { SizeError::Invalid } else { SizeError::InvalidSuffix }),
    };
    let count = digits.iter().try_fold(0u64, |count, digit| count.checked_mul(10)?.checked_add((digit - b'0').into()));
    count.and_then(|count| if count == 0 { Some(0) } else { count.checked_mul(multiplier?) }).ok_or(SizeError::Overflow)
}
