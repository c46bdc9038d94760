//! Fields that blanks separate. A newline counts as a blank, for lines that end with NUL.

#[inline]
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

/// The count of blanks at the front.
#[inline]
pub fn blanks(text: &[u8]) -> usize {
    text.iter().position(|&byte| !is_blank(byte)).unwrap_or(text.len())
}

/// The length of the first field, with the blanks before it.
#[inline]
pub fn field_length(text: &[u8]) -> usize {
    let start = blanks(text);
    text[start..].iter().position(|&byte| is_blank(byte)).map_or(text.len(), |length| start + length)
}

/// The length of the first field, which ends at `separator` if there is one.
#[inline]
pub fn separated_length(text: &[u8], separator: Option<u8>) -> usize {
    separator.map_or_else(|| field_length(text), |byte| memchr::memchr(byte, text).unwrap_or(text.len()))
}
