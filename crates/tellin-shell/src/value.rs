//! The shell's strings, and the numbers that they spell.

pub use tellin_kernel::memory::Text as Value;

/// A map whose order is never shown to a script.
pub type Table<V> = std::collections::HashMap<Value, V, foldhash::fast::FixedState>;

/// The number that `text` spells in plain decimal, if arithmetic would read it the same way.
#[inline]
pub fn plain_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'-', digits @ ..] => (true, digits),
        _ => (false, text),
    };
    if digits.is_empty() || digits.len() > 18 || (digits[0] == b'0' && digits.len() > 1) {
        return None;
    }
    let mut number = 0;
    for &byte in digits {
        if !byte.is_ascii_digit() {
            return None;
        }
        number = number * 10 + i64::from(byte - b'0');
    }
    Some(if negative { -number } else { number })
}

/// A decimal number as builtins accept one: with a sign, and blanks around it.
pub fn decimal(text: &[u8]) -> Option<i64> {
    plain_integer(text)
        .or_else(|| str::from_utf8(text).ok()?.trim_ascii_start().trim_end_matches([' ', '\t']).parse().ok())
}
