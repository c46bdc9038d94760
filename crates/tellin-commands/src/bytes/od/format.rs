//! The types that `od` shows bytes as.

use crate::frame::*;
use tellin_kernel::memory::Buffer;
use tellin_text::leading_digits;
use tellin_text::printf::{Float, Spec};

const NAMES: &str =
    "nulsohstxetxeotenqackbel bs ht nl vt ff cr so sidledc1dc2dc3dc4naksynetbcan emsubesc fs gs rs us sp";

#[derive(Clone, Copy)]
pub struct Format {
    letter: u8,
    pub size: usize,
    /// The columns of one value, without the space before it.
    pub width: usize,
    /// Whether the line ends with its bytes as text.
    pub with_text: bool,
}

impl Format {
    /// Reads a list of types, like `x1z` or `cd2`.
    pub fn parse(run: &Run, list: &[u8], formats: &mut Vec<Format>) -> Result {
        let mut rest = list;
        while let Some(&letter) = rest.split_off_first() {
            let invalid =
                |problem: String| Err(Error::message(format!("invalid type string {}{problem}", run.quote(list))));
            let (size, length) = match (letter, rest.first()) {
                (b'a' | b'c', _) => (1, 0),
                (b'd' | b'o' | b'u' | b'x' | b'f', Some(b'0'..=b'9')) => leading_digits(rest, 10, usize::MAX),
                (b'd' | b'o' | b'u' | b'x', named) => {
                    b"CSIL".iter().position(|name| Some(name) == named).map_or((4, 0), |power| (1 << power, 1))
                }
                (b'f', named) => {
                    b"FDL".iter().position(|name| Some(name) == named).map_or((8, 0), |power| (4 << power, 1))
                }
                _ => {
                    let pieces =
                        [b"invalid character '", &[letter][..], b"' in type string ", run.quote(list).as_bytes()]
                            .concat();
                    return Err(Error::message(pieces));
                }
            };
            rest = &rest[length..];
            let width = match (letter, size) {
                (b'a' | b'c', _) => 3,
                (b'f', 4) => 15,
                (b'f', 8) => 24,
                (b'f', 16) => return Err(Error::unsupported("long double values")),
                (b'f', _) => {
                    return invalid(format!(";\nthis system doesn't provide a {size}-byte floating point type"));
                }
                (b'x', 1 | 2 | 4 | 8) => size as usize * 2,
                (b'o', 1 | 2 | 4 | 8) => (size as usize * 8).div_ceil(3),
                (b'u', 1 | 2 | 4 | 8) => [3, 5, 10, 20][size.ilog2() as usize],
                (_, 1 | 2 | 4 | 8) => [4, 6, 11, 20][size.ilog2() as usize],
                _ => return invalid(format!(";\nthis system doesn't provide a {size}-byte integral type")),
            };
            let with_text = rest.starts_with(b"z");
            rest = &rest[usize::from(with_text)..];
            formats.push(Format { letter, size: size as usize, width, with_text });
        }
        Ok(())
    }

    /// Writes one value, at the right of `columns`.
    pub fn write(self, value: u64, columns: usize, output: &mut Output) -> Result {
        let mut padded = |text: &[u8]| {
            output.repeat(b' ', columns.saturating_sub(text.len()))?;
            Ok(output.write(text)?)
        };
        let byte = value as u8;
        match self.letter {
            b'a' if matches!(byte & 127, b'!'..=b'~') => padded(&[byte & 127]),
            b'a' => padded(control_name(byte & 127)),
            b'c' => padded(spell_character(byte, &mut [0; 22])),
            b'u' => padded(itoa::Buffer::new().format(value).as_bytes()),
            b'd' => {
                let unused = 64 - 8 * self.size;
                padded(itoa::Buffer::new().format((value << unused) as i64 >> unused).as_bytes())
            }
            b'f' => padded(&shortest(value, self.size)?),
            _ => padded(digits(value, if self.letter == b'x' { 4 } else { 3 }, self.width, &mut [0; 22])),
        }
    }
}

/// The ASCII name of a control character, or of the space.
pub fn control_name(byte: u8) -> &'static [u8] {
    NAMES.as_bytes().chunks(3).nth(byte.into()).map_or(b"del", <[u8]>::trim_ascii_start)
}

/// A byte as itself, as one of C's escapes, or in octal.
pub fn spell_character(byte: u8, buffer: &mut [u8; 22]) -> &[u8] {
    let length;
    (buffer[0], buffer[1], length) = match byte {
        0 => (b'\\', b'0', 2),
        7..=13 => (b'\\', b"abtnvfr"[usize::from(byte - 7)], 2),
        b' '..=b'~' => (byte, 0, 1),
        _ => return digits(byte.into(), 3, 3, buffer),
    };
    &buffer[..length]
}

/// The last `count` digits of `value`, each of so many `bits`.
#[inline]
pub fn digits(mut value: u64, bits: u32, count: usize, buffer: &mut [u8; 22]) -> &[u8] {
    for digit in buffer[..count].iter_mut().rev() {
        *digit = b"0123456789abcdef"[(value & ((1 << bits) - 1)) as usize];
        value >>= bits;
    }
    &buffer[..count]
}

/// The first `%g`, from the type's own precision up, that reads back as the same value.
fn shortest(bits: u64, size: usize) -> Result<Buffer> {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    let (value, least) = match size {
        4 => (f64::from(single), if single.is_subnormal() { 1 } else { 6 }),
        _ => (double, if double.is_subnormal() { 1 } else { 15 }),
    };
    let mut text = Buffer::new();
    for precision in least..=17 {
        text.clear();
        Spec { precision: Some(precision), ..Spec::default() }.float(Float::from(value), b'g', &mut text)?;
        let shown = str::from_utf8(&text).unwrap_or_default();
        if if size == 4 { shown.parse() == Ok(single) } else { shown.parse() == Ok(double) } {
            break;
        }
    }
    Ok(text)
}
