//! Values as text: the implicit conversions, and `printf`.

use std::cmp::Ordering;

use tellin_kernel::memory::{Buffer, Text};
use tellin_text::characters::{self, Case};
use tellin_text::printf::Spec;

use super::code::Special;
use super::machine::Machine;
use super::value::{Value, plain_text};
use crate::frame::{Error, Result};

/// Whether a format may have the conversion `%s`.
fn may_take_string(format: &[u8]) -> bool {
    let is_modifier = |byte: &&u8| byte.is_ascii_digit() || b"$-+ #'.*hjlLtz".contains(byte);
    memchr::memchr_iter(b'%', format).any(|at| format[at + 1..].iter().find(|byte| !is_modifier(byte)) == Some(&b's'))
}

impl Machine<'_, '_> {
    #[inline]
    pub fn text(&self, value: &Value) -> Result<Text> {
        self.text_by(value, Special::ConversionFormat)
    }

    /// `format` is the variable that says how a fraction is written.
    #[inline]
    fn text_by(&self, value: &Value, format: Special) -> Result<Text> {
        match value {
            Value::String(text) | Value::Input(text) => Ok(text.clone()),
            Value::Number(number) => plain_text(*number).map_or_else(|| self.fraction_text(value, format), Ok),
            Value::Regex(pattern) => Ok(pattern.source.clone()),
            Value::Unset | Value::Reference(_) => Ok(Text::EMPTY),
            Value::Array(_) => Err(Error::message("attempt to use an array in a scalar context")),
        }
    }

    #[inline(never)]
    fn fraction_text(&self, value: &Value, format: Special) -> Result<Text> {
        let mut text = Buffer::new();
        // A format that took the number as a string would ask for itself again.
        let format = match self.special(format) {
            Value::String(format) | Value::Input(format) if !may_take_string(format) => format,
            _ => &b"%.6g"[..],
        };
        self.format(format, std::slice::from_ref(value), &mut text).map(|()| Text::new(&text))
    }

    #[inline]
    pub fn join(&self, values: &[Value], separator: &[u8], format: Special, text: &mut Buffer) -> Result {
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                text.extend(separator)?;
            }
            match value {
                Value::String(piece) | Value::Input(piece) => text.extend(piece)?,
                _ => text.extend(&self.text_by(value, format)?)?,
            }
        }
        Ok(self.run.process.tick(values.len() + text.len() / 64)?)
    }

    /// Takes `count` values off the stack, and joins them.
    pub fn join_top(&mut self, count: u32, separator: &[u8]) -> Result<Text> {
        let (start, mut text) = (self.stack.len() - count as usize, std::mem::take(&mut self.scratch));
        self.join(&self.stack[start..], separator, Special::ConversionFormat, &mut text)?;
        self.stack.truncate(start);
        let joined = Text::new(&text);
        self.keep_scratch(text);
        Ok(joined)
    }

    pub fn in_case(&self, text: &[u8], case: Case) -> Result<Text> {
        self.run.process.tick(text.len() / 16)?;
        let mut changed = Vec::with_capacity(text.len());
        characters::change_case(text, case, self.run.utf8, &mut changed);
        Ok(changed.into())
    }

    #[inline]
    pub fn compare_texts(&self, left: &Text, right: &Text) -> Result<Ordering> {
        self.run.process.tick(left.len().min(right.len()) / 256)?;
        Ok(if self.ignore_case {
            self.in_case(left, Case::Lower)?.cmp(&self.in_case(right, Case::Lower)?)
        } else {
            left.cmp(right)
        })
    }

    pub fn format(&self, format: &[u8], arguments: &[Value], output: &mut Buffer) -> Result {
        let (mut rest, mut following) = (format, 0);
        while let Some(percent) = memchr::memchr(b'%', rest) {
            self.run.process.tick(4)?;
            output.extend(&rest[..percent])?;
            let whole = &rest[percent..];
            rest = &whole[1..];
            if let (position @ 1.., length) = tellin_text::leading_digits(rest, 10, 9)
                && rest.get(length) == Some(&b'$')
            {
                (following, rest) = (position as usize - 1, &rest[length + 1..]);
            }
            let mut spec = Spec::parse(&mut rest);
            let pointer = format.len() - rest.len();
            let mut next = || {
                following += 1;
                arguments.get(following - 1).ok_or_else(|| {
                    let caret = format!("'\n\t{}^ ran out for this one", " ".repeat(pointer));
                    Error::message(
                        [b"not enough arguments to satisfy format string\n\t`", format, caret.as_bytes()].concat(),
                    )
                })
            };
            if spec.width_follows {
                spec.set_width(next()?.number() as i64);
            }
            if spec.precision_follows {
                spec.set_precision(next()?.number() as i64);
            }
            match rest.split_off_first() {
                Some(b'%') => output.push(b'%')?,
                Some(&conversion) if b"cdiouxXeEfFgGaAs".contains(&conversion) => {
                    self.convert(spec, conversion, next()?, output)?
                }
                _ => output.extend(&whole[..whole.len() - rest.len()])?,
            }
        }
        output.extend(rest)?;
        Ok(self.run.process.tick(output.len() / 64)?)
    }

    fn convert(&self, mut spec: Spec, conversion: u8, value: &Value, output: &mut Buffer) -> Result {
        let utf8 = self.run.utf8;
        // Padding is the one thing that can be far larger than the arguments.
        output.reserve(spec.width)?;
        let mut pad = |text: &[u8]| {
            Ok(spec.padded(text, if spec.width > 0 { characters::count(text, utf8) } else { 0 }, output)?)
        };
        let number = match (conversion, value.numeric().filter(|_| conversion == b'c')) {
            (b'c', Some(code)) => {
                return match char::from_u32(code as i64 as u32).filter(|_| utf8) {
                    Some(character) => pad(character.encode_utf8(&mut [0; 4]).as_bytes()),
                    None => pad(&[code as i64 as u8]),
                };
            }
            (b'c', None) => {
                let text = self.text(value)?;
                return pad(if text.is_empty() { b"\0" } else { &text[..characters::first_length(&text, utf8)] });
            }
            (b's', _) => {
                let text = self.text(value)?;
                return pad(&text[..spec.precision.map_or(text.len(), |most| characters::offset(&text, most, utf8))]);
            }
            _ => value.number(),
        };
        match conversion {
            _ if !number.is_finite() => {
                let text = plain_text(number).unwrap_or_default();
                pad(&if conversion.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text.to_vec() })?;
            }
            b'd' | b'i' if number.abs() < i64::MAX as f64 => spec.signed(number as i64, output)?,
            b'd' | b'i' => {
                spec.precision = Some(0);
                spec.float(number, b'f', output)?;
            }
            b'o' | b'u' | b'x' | b'X' if (i64::MIN as f64..u64::MAX as f64).contains(&number) => {
                spec.unsigned(number as i128 as u64, conversion, output)?
            }
            b'o' | b'u' | b'x' | b'X' => spec.float(number, b'g', output)?,
            _ => spec.float(number, conversion, output)?,
        }
        Ok(())
    }
}
