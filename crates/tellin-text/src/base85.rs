//! The lines of base 85 in git's binary patches.

const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line starts with the letter for how many bytes it holds.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// Each line comes with its newline.
pub fn lines(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    bytes.chunks(LENGTHS.len()).map(|bytes| {
        let digits = bytes.chunks(4).flat_map(|group| {
            let word = (0..4).fold(0u32, |word, index| word << 8 | u32::from(group.get(index).copied().unwrap_or(0)));
            (0..5).rev().map(move |place| DIGITS[(word / 85u32.pow(place) % 85) as usize])
        });
        [LENGTHS[bytes.len() - 1]].into_iter().chain(digits).chain([b'\n']).collect()
    })
}

/// The bytes of one line, which has no newline.
pub fn decode(line: &[u8]) -> Option<Vec<u8>> {
    let (letter, digits) = line.split_first()?;
    let length = memchr::memchr(*letter, LENGTHS)
        .map(|index| index + 1)
        .filter(|length| length.div_ceil(4) * 5 == digits.len())?;
    let word = |group: &[u8]| {
        group
            .iter()
            .try_fold(0u32, |word, digit| word.checked_mul(85)?.checked_add(memchr::memchr(*digit, DIGITS)? as u32))
    };
    let words = digits.chunks(5).map(|group| word(group).map(u32::to_be_bytes)).collect::<Option<Vec<_>>>()?;
    Some(words.as_flattened()[..length].to_vec())
}
