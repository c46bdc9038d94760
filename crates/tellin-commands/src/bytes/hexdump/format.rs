//! The format strings of `hexdump`: units like `8/2 "%04x "`.

use crate::bytes::od::format::{control_name, spell_character};
use crate::bytes::text_byte;
use crate::frame::*;
use tellin_kernel::memory::Buffer;
use tellin_text::printf::{MAX_WIDTH, Spec};
use tellin_text::{escape, leading_digits, skip_space};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    /// With its letter: `d`, `o` or `x`.
    Address(u8),
    /// One of printf's letters.
    Plain(u8),
    /// `_c`, `_p` or `_u`.
    Spelled(u8),
}

/// Literal text, and the conversion that follows it.
pub struct Piece {
    pub text: Vec<u8>,
    pub spec: Spec,
    pub kind: Kind,
    pub size: usize,
}

#[derive(Default)]
pub struct Unit {
    pub count: Option<usize>,
    pub pieces: Vec<Piece>,
    /// Whether it has `%_A`, and so is printed once, at the end.
    pub is_final: bool,
}

impl Unit {
    pub fn size(&self) -> usize {
        self.pieces.iter().map(|piece| piece.size).sum()
    }

    fn read_pieces(&mut self, mut rest: &[u8], size: Option<usize>) -> Result {
        while !rest.is_empty() {
            let mut piece = Piece { text: Vec::new(), spec: Spec::default(), kind: Kind::Text, size: 0 };
            while let Some(&byte) = rest.split_off_first() {
                if byte == b'%' {
                    self.read_conversion(&mut rest, &mut piece, size)?;
                    break;
                }
                let escaped = (byte == b'\\').then(|| rest.split_off_first()).flatten();
                piece.text.push(escaped.map_or(byte, |&letter| escape::control(letter).unwrap_or(letter)));
            }
            self.pieces.push(piece);
        }
        if size.is_some() && self.pieces.iter().filter(|piece| piece.size > 0).count() > 1 {
            return Err(Error::message("byte count with multiple conversion characters"));
        }
        Ok(())
    }

    fn read_conversion(&mut self, rest: &mut &[u8], piece: &mut Piece, size: Option<usize>) -> Result {
        piece.spec = Spec::parse(rest);
        let (kind, sizes, length): (_, &[usize], _) = match **rest {
            [b'_', which @ (b'a' | b'A'), radix @ (b'd' | b'o' | b'x'), ..] => {
                self.is_final |= which == b'A';
                (Kind::Address(radix), &[], 3)
            }
            [b'_', b'L', ..] => return Err(Error::unsupported("colours")),
            [b'_', letter @ (b'c' | b'p' | b'u'), ..] => (Kind::Spelled(letter), &[1], 2),
            [letter @ (b'd' | b'i' | b'o' | b'u' | b'x' | b'X'), ..] => (Kind::Plain(letter), &[4, 1, 2, 8], 1),
            [letter @ (b'e' | b'E' | b'f' | b'g' | b'G'), ..] => (Kind::Plain(letter), &[8, 4], 1),
            [b'c', ..] => (Kind::Plain(b'c'), &[1], 1),
            [b's', ..] => (Kind::Plain(b's'), &[], 1),
            _ => {
                let length = rest.len().min(1 + usize::from(rest.starts_with(b"_")));
                return Err(Error::message([b"bad conversion character %", &rest[..length]].concat()));
            }
        };
        let name = rest.split_off(..length).unwrap_or_default();
        piece.kind = kind;
        piece.size = match (kind, size) {
            (Kind::Address(_), _) => 0,
            (Kind::Plain(b's'), _) => {
                let size = size.or(piece.spec.precision).map(|size| size.min(MAX_WIDTH));
                size.ok_or_else(|| Error::message("%s requires a precision or a byte count"))?
            }
            (_, None) => sizes[0],
            (_, Some(size)) if sizes.contains(&size) => size,
            _ => return Err(Error::message([b"bad byte count for conversion character ", name].concat())),
        };
        Ok(())
    }
}

pub fn parse(format: &[u8]) -> Result<Vec<Unit>> {
    let bad = || Error::message([b"bad format {", format, b"}"].concat());
    let number = |rest: &mut &[u8]| {
        let (value, length) = leading_digits(rest, 10, usize::MAX);
        *rest = skip_space(&rest[length..]);
        (length > 0).then_some(value.min(MAX_WIDTH as u64) as usize)
    };
    let (mut rest, mut units) = (skip_space(format), Vec::new());
    while !rest.is_empty() {
        let mut unit = Unit { count: number(&mut rest), ..Unit::default() };
        rest = skip_space(rest.strip_prefix(b"/").unwrap_or(rest));
        let size = number(&mut rest).filter(|&size| size > 0);
        let quoted = rest.strip_prefix(b"\"").ok_or_else(bad)?;
        let end = memchr::memchr(b'"', quoted).ok_or_else(bad)?;
        unit.read_pieces(&quoted[..end], size)?;
        units.push(unit);
        rest = skip_space(&quoted[end + 1..]);
    }
    Ok(units)
}

impl Piece {
    /// Writes the conversion of `bytes`, which may be fewer than its size.
    pub fn convert(&self, offset: u64, bytes: &[u8], output: &mut Buffer) -> Result {
        let (spec, mut word) = (self.spec, [0; 8]);
        word.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = *byte);
        let (value, unused) = (u64::from_le_bytes(word), 64 - 8 * self.size.clamp(1, 8));
        Ok(match self.kind {
            Kind::Text => Ok(()),
            Kind::Address(b'd') => spec.signed(offset as i64, output),
            Kind::Address(radix) => spec.unsigned(offset, radix, output),
            Kind::Plain(b'd' | b'i') => spec.signed((value << unused) as i64 >> unused, output),
            Kind::Plain(b'c') => spec.padded(&word[..1], 1, output),
            Kind::Plain(b's') => spec.string(&bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())], output),
            Kind::Plain(letter @ (b'o' | b'u' | b'x' | b'X')) => spec.unsigned(value, letter, output),
            Kind::Plain(letter) if self.size == 4 => {
                spec.float(f64::from(f32::from_bits(value as u32)), letter, output)
            }
            Kind::Plain(letter) => spec.float(f64::from_bits(value), letter, output),
            Kind::Spelled(b'p') => spec.padded(&[text_byte(word[0])], 1, output),
            Kind::Spelled(b'c') => spec.string(spell_character(word[0], &mut [0; 22]), output),
            Kind::Spelled(_) => match word[0] {
                b'\n' => spec.string(b"lf", output),
                b' '..=b'~' => spec.string(&word[..1], output),
                byte @ ..=127 => spec.string(control_name(byte), output),
                _ => spec.unsigned(value, b'x', output),
            },
        }?)
    }
}
