//! C's conversions, and the `printf` command that bash and coreutils build on them.
//!
//! Padding is written in pieces, so a huge width or precision costs no memory. The writer is what stops it.

mod arithmetic;
mod command;
mod float;

pub use command::{Context, Flavour, run};
pub use float::Float;

use crate::{leading_digits, skip_space};
use std::io::{self, Write};

/// The flags, width and precision of one conversion.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spec {
    pub left: bool,
    pub plus: bool,
    pub space: bool,
    pub alternate: bool,
    pub zero: bool,
    /// `'`, which groups nothing in our locales.
    pub grouped: bool,
    pub width: usize,
    pub precision: Option<usize>,
    /// The width was `*`: pass an argument to [`Spec::set_width`].
    pub width_follows: bool,
    /// The precision was `*`: pass an argument to [`Spec::set_precision`].
    pub precision_follows: bool,
}

/// The largest width or precision that C allows.
pub const MAX_WIDTH: usize = i32::MAX as usize;

impl Spec {
    /// Reads what follows a `%`, and leaves `text` at the conversion's letter. Length modifiers are skipped.
    pub fn parse(text: &mut &[u8]) -> Spec {
        let mut spec = Spec::default();
        loop {
            *match text.first() {
                Some(b'-') => &mut spec.left,
                Some(b'+') => &mut spec.plus,
                Some(b' ') => &mut spec.space,
                Some(b'#') => &mut spec.alternate,
                Some(b'0') => &mut spec.zero,
                Some(b'\'') => &mut spec.grouped,
                _ => break,
            } = true;
            *text = &text[1..];
        }
        let count = |text: &mut &[u8]| {
            let star = text.starts_with(b"*");
            let (value, length) = leading_digits(text, 10, usize::MAX);
            *text = &text[length + usize::from(star)..];
            (value.min(MAX_WIDTH as u64 + 1) as usize, star)
        };
        (spec.width, spec.width_follows) = count(text);
        if let Some(rest) = text.strip_prefix(b".") {
            *text = rest;
            let (precision, star) = count(text);
            (spec.precision, spec.precision_follows) = (Some(precision), star);
        }
        while let [b'h' | b'j' | b'l' | b'L' | b't' | b'z', rest @ ..] = text {
            *text = rest;
        }
        spec
    }

    /// A negative width aligns to the left.
    pub fn set_width(&mut self, width: i64) {
        self.left |= width < 0;
        self.width = width.unsigned_abs() as usize;
    }

    /// A negative precision is none.
    pub fn set_precision(&mut self, precision: i64) {
        self.precision = usize::try_from(precision).ok();
    }

    /// `%s`, counting bytes as C does.
    pub fn string(&self, text: &[u8], output: &mut dyn Write) -> io::Result<()> {
        let text = &text[..self.precision.map_or(text.len(), |precision| precision.min(text.len()))];
        self.padded(text, text.len(), output)
    }

    /// `%c`, or any text that counts as `length` toward the width. The precision does not apply.
    pub fn padded(&self, text: &[u8], length: usize, output: &mut dyn Write) -> io::Result<()> {
        let padding = self.width.saturating_sub(length);
        repeat(b' ', if self.left { 0 } else { padding }, output)?;
        output.write_all(text)?;
        repeat(b' ', if self.left { padding } else { 0 }, output)
    }

    /// `%d` and `%i`
    pub fn signed(&self, value: i64, output: &mut dyn Write) -> io::Result<()> {
        let mut buffer = itoa::Buffer::new();
        self.integer(self.sign(value < 0), buffer.format(value.unsigned_abs()).as_bytes(), false, output)
    }

    /// `%o`, `%u`, `%x` or `%X`, as `conversion` says.
    pub fn unsigned(&self, value: u64, conversion: u8, output: &mut dyn Write) -> io::Result<()> {
        let (bits, prefix, alphabet): (_, &[u8], _) = match conversion {
            b'o' => (3, b"", b"0123456789abcdef"),
            b'x' => (4, b"0x", b"0123456789abcdef"),
            b'X' => (4, b"0X", b"0123456789ABCDEF"),
            _ => return self.integer(b"", itoa::Buffer::new().format(value).as_bytes(), false, output),
        };
        let count = value.max(1).ilog2() / bits + 1;
        let mut digits = [0; 22];
        for index in 0..count {
            digits[(count - 1 - index) as usize] = alphabet[(value >> (bits * index)) as usize & ((1 << bits) - 1)];
        }
        let prefix = if self.alternate && value != 0 { prefix } else { b"" };
        self.integer(prefix, &digits[..count as usize], self.alternate && conversion == b'o', output)
    }

    fn integer(&self, prefix: &[u8], digits: &[u8], leading_zero: bool, output: &mut dyn Write) -> io::Result<()> {
        let digits = if digits == b"0" { b"" } else { digits };
        let zeros = self.precision.unwrap_or(1).saturating_sub(digits.len()).max(leading_zero.into());
        self.number(prefix, &[(zeros, digits)], self.precision.is_none(), output)
    }

    fn sign(&self, negative: bool) -> &'static [u8] {
        match (negative, self.plus, self.space) {
            (true, ..) => b"-",
            (_, true, _) => b"+",
            (.., true) => b" ",
            _ => b"",
        }
    }

    /// Writes a prefix and then pieces, each a count of zeros and some text, filled to the width.
    fn number(
        &self,
        prefix: &[u8],
        pieces: &[(usize, &[u8])],
        may_zero: bool,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        let length = pieces
            .iter()
            .fold(prefix.len(), |sum, (zeros, text)| sum.saturating_add(*zeros).saturating_add(text.len()));
        let padding = self.width.saturating_sub(length);
        let zeroed = self.zero && may_zero && !self.left;
        repeat(b' ', if self.left || zeroed { 0 } else { padding }, output)?;
        output.write_all(prefix)?;
        repeat(b'0', if zeroed { padding } else { 0 }, output)?;
        for (zeros, text) in pieces {
            repeat(b'0', *zeros, output)?;
            output.write_all(text)?;
        }
        repeat(b' ', if self.left { padding } else { 0 }, output)
    }
}

/// Writes `count` spaces, or zeros if `byte` is `0`.
#[inline]
pub(crate) fn repeat(byte: u8, mut count: usize, output: &mut dyn Write) -> io::Result<()> {
    let block: &[u8] = if byte == b'0' { &[b'0'; 4096] } else { &[b' '; 4096] };
    while count > 0 {
        let length = count.min(block.len());
        output.write_all(&block[..length])?;
        count -= length;
    }
    Ok(())
}

/// Reads the longest integer at the front of `text` as C does in base 0, with `0x` and octal. Gives the value, whose
/// size stops at 2^64, and the bytes read.
pub fn parse_integer(text: &[u8]) -> (i128, usize) {
    let (negative, unsigned) = split_sign(skip_space(text));
    let (radix, digits) = match unsigned {
        [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => (16, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let values = digits.iter().map_while(|&byte| char::from(byte).to_digit(radix));
    let (value, length) = values.fold((0, 0), |(value, length), digit| {
        ((value * i128::from(radix) + i128::from(digit)).min(1 << 64), length + 1)
    });
    (if negative { -value } else { value }, if length == 0 { 0 } else { text.len() - digits.len() + length })
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}
