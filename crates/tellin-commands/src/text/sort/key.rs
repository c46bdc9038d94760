//! Sort keys. Each is turned into bytes that compare as the key does, so that one comparison serves every order.
//!
//! No encoded key is the start of another. Keys can therefore be joined, and reversed by inverting their bytes.

use crate::frame::*;
use crate::text::fields::{blanks, is_blank, separated_length};
use md5::{Digest, Md5};
use tellin_kernel::Process;
use tellin_kernel::memory::Buffer;
use tellin_text::printf::Float;

/// A set of the letters that modify a key.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Modifiers(u16);

/// In the order in which a complaint lists them.
const LETTERS: &[u8] = b"dfghiMnRVr";

impl Modifiers {
    #[inline]
    fn bit(letter: u8) -> u16 {
        LETTERS.iter().position(|&known| known == letter).map_or(0, |index| 1 << index)
    }

    /// False if `letter` is not a modifier.
    pub fn add(&mut self, letter: u8) -> bool {
        self.0 |= Modifiers::bit(letter);
        Modifiers::bit(letter) != 0
    }

    #[inline]
    pub fn has(self, letter: u8) -> bool {
        self.0 & Modifiers::bit(letter) != 0
    }

    pub fn is_plain_but_for_direction(self) -> bool {
        self.0 & !Modifiers::bit(b'r') == 0
    }

    pub fn check(self) -> Result {
        let count = |letters: &[u8]| letters.iter().filter(|&&letter| self.has(letter)).count();
        if count(b"nghM") + count(b"VRdi").min(1) <= 1 {
            return Ok(());
        }
        let is_shown = |&letter: &u8| self.has(letter) && letter != b'r' && !(letter == b'i' && self.has(b'd'));
        let letters: String = LETTERS.iter().copied().filter(is_shown).map(char::from).collect();
        Err(Error::message(format!("options '-{letters}' are incompatible")))
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Position {
    /// How many fields come before.
    pub field: usize,
    /// How many bytes of the field come before. At the end of a key, 0 is the whole field.
    pub offset: usize,
    pub skip_blanks: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Key {
    pub start: Position,
    pub end: Option<Position>,
    pub modifiers: Modifiers,
}

/// How lines compare.
#[derive(Default)]
pub struct Order {
    /// With none, the whole line is compared as it is.
    pub keys: Vec<Key>,
    pub separator: Option<u8>,
    /// Whether lines with equal keys are left in their order, instead of being compared whole.
    pub stable: bool,
    /// Whether the encoded lines go from high to low.
    pub descending: bool,
    pub salt: [u8; 16],
}

impl Order {
    /// Where the field that starts at `start` ends.
    #[inline]
    fn field_end(&self, line: &[u8], start: usize) -> usize {
        let rest = &line[start..];
        start + separated_length(rest, self.separator)
    }

    #[inline]
    fn locate(&self, line: &[u8], position: Position, is_end: bool) -> usize {
        let mut index = 0;
        for _ in 0..position.field {
            index = self.field_end(line, index) + usize::from(self.separator.is_some());
            if index >= line.len() {
                return line.len();
            }
        }
        if is_end && position.offset == 0 {
            return self.field_end(line, index);
        } else if position.skip_blanks {
            index += blanks(&line[index..]);
        }
        index.saturating_add(position.offset).min(line.len())
    }

    /// Appends the encoded keys of `line`.
    pub fn encode(
        &self,
        process: &Process,
        line: &[u8],
        scratch: &mut Buffer,
        output: &mut Buffer,
    ) -> Result<(), Errno> {
        for key in &self.keys {
            process.tick(1 + line.len() / 64)?;
            let start = self.locate(line, key.start, false);
            let mut text = &line[start..key.end.map_or(line.len(), |end| self.locate(line, end, true)).max(start)];
            let has = |letter| key.modifiers.has(letter);
            if has(b'd') || has(b'i') || has(b'f') {
                scratch.clear();
                for &byte in text {
                    let is_kept = if has(b'd') {
                        byte.is_ascii_alphanumeric() || is_blank(byte)
                    } else {
                        !has(b'i') || matches!(byte, b' '..=b'~')
                    };
                    if is_kept {
                        scratch.push(if has(b'f') { byte.to_ascii_uppercase() } else { byte })?;
                    }
                }
                text = scratch;
            }
            let begin = output.len();
            if has(b'n') || has(b'h') {
                decimal(&text[blanks(text)..], has(b'h'), output)?;
            } else if has(b'g') {
                float(text, output)?;
            } else if has(b'M') {
                output.push(month(&text[blanks(text)..]))?;
            } else if has(b'R') {
                output.extend(&Md5::new().chain_update(self.salt).chain_update(text).finalize())?;
            } else if has(b'V') {
                version(text, output)?;
            } else {
                plain(text, output)?;
            }
            if has(b'r') != self.descending {
                invert(&mut output[begin..]);
            }
        }
        Ok(())
    }
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

fn plain(mut text: &[u8], output: &mut Buffer) -> Result<(), Errno> {
    while let Some(index) = text.iter().position(|&byte| byte <= 1) {
        output.extend(&text[..index])?;
        output.extend(&[1, text[index]])?;
        text = &text[index + 1..];
    }
    output.extend(text)?;
    output.push(0)
}

fn take_digits<'t>(text: &mut &'t [u8]) -> &'t [u8] {
    let digits;
    (digits, *text) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    digits
}

/// Appends a whole number, by its length and then its digits. The first byte is above 0x80.
fn whole(digits: &[u8], output: &mut Buffer) -> Result<(), Errno> {
    let digits = &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..];
    output.push(0x81 + digits.len().min(0x7e) as u8)?;
    if digits.len() >= 0x7e {
        output.extend(&digits.len().to_be_bytes())?;
    }
    output.extend(digits)
}

fn decimal(text: &[u8], with_unit: bool, output: &mut Buffer) -> Result<(), Errno> {
    let mut rest = text.strip_prefix(b"-").unwrap_or(text);
    let (negative, integer, mut fraction) = (rest.len() < text.len(), take_digits(&mut rest), &b""[..]);
    if let [b'.', after @ ..] = rest {
        rest = after;
        fraction = take_digits(&mut rest);
        fraction = &fraction[..fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)];
    }
    if fraction.is_empty() && integer.iter().all(|&digit| digit == b'0') {
        return output.push(0x80);
    }
    let begin = output.len();
    if with_unit {
        let unit = rest.first().map_or(0, |&unit| if unit == b'k' { b'K' } else { unit });
        output.push(b"KMGTPEZY".iter().position(|&known| known == unit).map_or(0x81, |power| 0x82 + power as u8))?;
    }
    whole(integer, output)?;
    output.extend(fraction)?;
    output.push(0)?;
    if negative {
        invert(&mut output[begin..]);
    }
    Ok(())
}

/// What is no number comes first, then NaN, then the numbers.
fn float(text: &[u8], output: &mut Buffer) -> Result<(), Errno> {
    let (value, length, _) = Float::parse(text);
    match value.rank() {
        _ if length == 0 => output.push(0),
        None => output.push(1 + u8::from(value.is_negative())),
        Some(rank) => output.extend(&(rank + (1 << 87)).to_be_bytes()[5..]),
    }
}

fn month(text: &[u8]) -> u8 {
    let mut months = b"JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC".chunks(3);
    months
        .position(|name| text.get(..3).is_some_and(|word| word.eq_ignore_ascii_case(name)))
        .map_or(0, |index| index as u8 + 1)
}

/// Hidden names come first. A name is compared without its suffixes, like `.tar.gz`, and then with them.
pub(crate) fn version(text: &[u8], output: &mut Buffer) -> Result<(), Errno> {
    output.push(match text {
        b"" | b"." | b".." => return output.push(text.len() as u8),
        [b'.', ..] => 3,
        _ => 4,
    })?;
    let mut stem = text;
    while let Some(dot @ 1..) = stem.iter().rposition(|&byte| !byte.is_ascii_alphanumeric() && byte != b'~')
        && matches!(stem[dot..], [b'.', b'a'..=b'z' | b'A'..=b'Z' | b'~', ..])
    {
        stem = &stem[..dot];
    }
    for mut rest in [stem, text] {
        // A tilde sorts before the end of a run of other characters, letters after it, and everything else last.
        const END: u8 = 2;
        while !rest.is_empty() {
            while let [byte @ (..=b'/' | b':'..), after @ ..] = rest {
                match byte {
                    b'~' => output.push(END - 1)?,
                    b'a'..=b'z' | b'A'..=b'Z' => output.push(*byte)?,
                    _ => output.extend(&[0xff, *byte])?,
                }
                rest = after;
            }
            output.push(END)?;
            whole(take_digits(&mut rest), output)?;
        }
        output.push(END)?;
    }
    Ok(())
}
