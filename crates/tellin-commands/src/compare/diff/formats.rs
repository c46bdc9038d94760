//! The formats of lines and of groups of lines, which `-D` is made of too.

use super::settings::Settings;
use crate::frame::*;
use std::ops::Range;
use tellin_text::diff::Lines;
use tellin_text::leading_digits;

struct Group<'a, 'r> {
    settings: &'a Settings<'a>,
    run: &'a mut Run<'r>,
    texts: &'a [Lines<'a>; 2],
    lines: [Range<usize>; 2],
}

impl Settings<'_> {
    pub(super) fn print_group(
        &self,
        run: &mut Run,
        texts: &[Lines; 2],
        lines: [Range<usize>; 2],
        is_change: bool,
    ) -> Result {
        let kind = match &lines {
            _ if !is_change => 2,
            [_, new] if new.is_empty() => 0,
            [old, _] if old.is_empty() => 1,
            _ => 3,
        };
        Group { settings: self, run, texts, lines }.expand(&mut &self.formats[kind][..], None, true)
    }
}

/// Reads `'C'` or `'\OOO'`.
fn character(format: &[u8]) -> Option<(u8, &[u8])> {
    match format {
        [b'\'', b'\\', rest @ ..] => match leading_digits(rest, 8, 3) {
            (value, count @ 1..) => Some((value as u8, rest[count..].strip_prefix(b"'")?)),
            _ => None,
        },
        [b'\'', byte, b'\'', rest @ ..] if *byte != b'\'' => Some((*byte, rest)),
        _ => None,
    }
}

fn digits(format: &mut &[u8]) -> usize {
    let (value, count) = leading_digits(format, 10, usize::MAX);
    *format = &format[count..];
    value as usize
}

impl Group<'_, '_> {
    fn value(&self, letter: u8) -> Option<usize> {
        let lines = &self.lines[usize::from(letter.is_ascii_uppercase())];
        let index = b"eflmn".iter().position(|&known| known == letter.to_ascii_lowercase())?;
        Some([lines.start, lines.start + 1, lines.end, lines.end + 1, lines.len()][index])
    }

    /// Reads `A=B?`.
    fn condition<'f>(&self, mut format: &'f [u8]) -> Option<(bool, &'f [u8])> {
        let mut operand = |after: &[u8]| {
            let is_number = format.first()?.is_ascii_digit();
            let value = if is_number { digits(&mut format) } else { self.value(*format.split_off_first()?)? };
            format = format.strip_prefix(after)?;
            Some(value)
        };
        Some((operand(b"=")? == operand(b"?")?, format))
    }

    /// Expands a group's format up to and including `end`. The branch of a condition that is not taken is not `shown`.
    fn expand(&mut self, format: &mut &[u8], end: Option<u8>, shown: bool) -> Result {
        self.run.process.check_stack()?;
        self.run.process.tick(1 + format.len() / 64)?;
        while let Some(&byte) = format.split_off_first().filter(|&&byte| Some(byte) != end) {
            match (byte, *format) {
                (b'%', [b'(', rest @ ..]) if let Some((holds, rest)) = self.condition(rest) => {
                    *format = rest;
                    self.expand(format, Some(b':'), shown && holds)?;
                    self.expand(format, Some(b')'), shown && !holds)?;
                }
                (b'%', [sign @ (b'<' | b'>' | b'='), rest @ ..]) => {
                    let (side, kind) = (usize::from(*sign == b'>'), if *sign == b'=' { 6 } else { 4 });
                    self.lines[side]
                        .clone()
                        .filter(|_| shown)
                        .try_for_each(|index| self.line(kind + side, side, index))?;
                    *format = rest;
                }
                (b'%', _) => self.directive(format, None, shown)?,
                _ => self.run.output.write(&[byte][..usize::from(shown)])?,
            }
        }
        Ok(())
    }

    fn line(&mut self, kind: usize, side: usize, index: usize) -> Result {
        let (format, line) = (&mut &self.settings.formats[kind][..], self.texts[side].get(index));
        self.run.process.tick(1 + format.len() / 16)?;
        while let Some(&byte) = format.split_off_first() {
            match (byte, *format) {
                (b'%', [letter @ (b'l' | b'L'), rest @ ..]) => {
                    let text = if *letter == b'l' { chomp(line, b'\n') } else { line };
                    self.settings.pen.text(&mut self.run.output, text, [b""; 2])?;
                    *format = rest;
                }
                (b'%', _) => self.directive(format, Some(index + 1), true)?,
                _ => self.run.output.push(byte)?,
            }
        }
        Ok(())
    }

    /// Expands what both kinds of format allow after a `%`. Anything else stands for itself.
    fn directive(&mut self, format: &mut &[u8], line_number: Option<usize>, shown: bool) -> Result {
        let (flags, mut rest) = format.split_at(format.iter().take_while(|byte| b"-'0".contains(byte)).count());
        let width = digits(&mut rest);
        let precision = rest.starts_with(b".").then(|| rest.split_off_first().map_or(0, |_| digits(&mut rest)));
        let value = |letter: u8| line_number.map_or(self.value(letter), |number| (letter == b'n').then_some(number));
        let (byte, after) = match (*format, rest) {
            ([b'%', after @ ..], _) => (b'%', after),
            ([b'c', after @ ..], _) if let Some(found) = character(after) => found,
            (_, [base @ (b'd' | b'o' | b'x' | b'X'), letter, after @ ..]) if let Some(value) = value(*letter) => {
                *format = after;
                let text = match base {
                    _ if value == 0 && precision == Some(0) => String::new(),
                    b'd' => value.to_string(),
                    b'o' => format!("{value:o}"),
                    b'x' => format!("{value:x}"),
                    _ => format!("{value:X}"),
                };
                let is_left = flags.contains(&b'-');
                let length =
                    precision.unwrap_or(if flags.contains(&b'0') && !is_left { width } else { 0 }).max(text.len());
                let (spaces, output) = (width.saturating_sub(length), &mut self.run.output);
                if shown {
                    output.repeat(b' ', if is_left { 0 } else { spaces })?;
                    output.repeat(b'0', length - text.len())?;
                    output.write(text.as_bytes())?;
                    output.repeat(b' ', if is_left { spaces } else { 0 })?;
                }
                return Ok(());
            }
            _ => (b'%', *format),
        };
        *format = after;
        Ok(self.run.output.write(&[byte][..usize::from(shown)])?)
    }
}
