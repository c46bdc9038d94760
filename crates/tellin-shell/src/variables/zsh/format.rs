//! Numbers as text, and what `typeset`'s options make of a value when it is read.

use tellin_syntax::zsh::math::Radix;
use tellin_text::characters::{self, Case};
use tellin_text::printf::Spec;

use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;
use crate::variables::{Attributes, Content, Slot};

/// `conversion` is `f`, `e` or `g`.
pub fn float_text(value: f64, conversion: u8, precision: usize) -> Vec<u8> {
    if !value.is_finite() {
        return if value.is_nan() {
            "NaN"
        } else if value > 0.0 {
            "Inf"
        } else {
            "-Inf"
        }
        .into();
    }
    let mut text = Vec::new();
    Spec { precision: Some(precision), ..Spec::default() }.float(value, conversion, &mut text).ok();
    text
}

pub fn integer_text(
    value: i64,
    Radix { base, has_prefix, group }: Radix,
    options: &crate::options::Options,
) -> Vec<u8> {
    let (mut digits, mut rest) = (Vec::new(), value.unsigned_abs());
    for count in 0.. {
        digits.extend((group > 0 && count > 0 && count % usize::from(group) == 0).then_some(b'_'));
        digits.push(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[(rest % u64::from(base)) as usize]);
        rest /= u64::from(base);
        if rest == 0 {
            break;
        }
    }
    digits.reverse();
    let prefix = match base {
        _ if !has_prefix || base == 10 => String::new(),
        16 if options.has(Flag::CBases) => "0x".to_owned(),
        8 if options.has(Flag::CBases) && options.has(Flag::OctalZeroes) => "0".to_owned(),
        _ => format!("{base}#"),
    };
    text!(if value < 0 { "-" } else { "" }, prefix, digits)
}

impl Shell<'_> {
    /// A float with its digits, or an integer in its base.
    pub fn with_precision(&self, value: Value, attributes: Attributes) -> Value {
        let number = attributes.number();
        if attributes.intersects(Attributes::FLOAT) {
            let float = str::from_utf8(&value).ok().and_then(|text| text.parse().ok()).unwrap_or(0.0);
            let digits = if number == 0 { 10 } else { number };
            let is_fixed = attributes.contains(Attributes::FIXED);
            return float_text(float, if is_fixed { b'f' } else { b'e' }, digits - usize::from(!is_fixed)).into();
        }
        match crate::value::decimal(&value).filter(|_| number > 0) {
            Some(integer)
                if attributes.contains(Attributes::INTEGER)
                    && !attributes.intersects(Attributes::PADDED)
                    && (2..=36).contains(&number) =>
            {
                integer_text(integer, Radix { base: number as u8, has_prefix: true, group: 0 }, &self.options).into()
            }
            _ => value,
        }
    }

    /// A scalar as it expands.
    pub fn formatted(&self, value: Value, attributes: Attributes) -> Value {
        if !attributes.intersects(Attributes::FORMATTED) {
            return value;
        }
        let (utf8, width) = (self.utf8(), attributes.number());
        let mut text = self.with_precision(value, attributes).to_vec();
        if attributes.intersects(Attributes::PADDED) && width > 0 {
            let is_zeroed = attributes.contains(Attributes::ZEROED);
            text = if attributes.contains(Attributes::LEFT) {
                let skipped =
                    text.iter().take_while(|&&byte| if is_zeroed { byte == b'0' } else { b" \t".contains(&byte) });
                let rest = &text[skipped.count()..];
                let kept = &rest[..characters::offset(rest, width, utf8)];
                text!(kept, b" ".repeat(width - characters::count(kept, utf8)))
            } else {
                let length = characters::count(&text, utf8);
                let blanks = text.iter().take_while(|byte| b" \t".contains(byte)).count();
                let sign = blanks + usize::from(attributes.contains(Attributes::INTEGER) && text.starts_with(b"-"));
                match width.checked_sub(length) {
                    None => text[characters::offset(&text, length - width, utf8)..].to_vec(),
                    Some(gap) if is_zeroed && text.get(sign).is_some_and(u8::is_ascii_digit) => {
                        text!(text[..sign], b"0".repeat(gap), text[sign..])
                    }
                    Some(gap) => text!(b" ".repeat(gap), text),
                }
            };
        }
        if !attributes.intersects(Attributes::CASES) {
            return text.into();
        }
        let mut changed = Vec::new();
        characters::change_case(
            &text,
            if attributes.contains(Attributes::UPPER) { Case::Upper } else { Case::Lower },
            utf8,
            &mut changed,
        );
        changed.into()
    }

    /// `${(t)name}`. `None` if it is not set.
    pub fn describe_type(&mut self, slot: Slot) -> crate::interrupt::Run<Option<Value>> {
        let variable = self.variables.get(slot).clone();
        let is_special = matches!(variable.content, Content::Computed)
            && (slot.is_zsh() || !variable.is(Attributes::TIED))
            || self.is_special_scalar(slot);
        let kind = match variable.content {
            _ if !variable.is_set() => return Ok(None),
            _ if self.is_keyed(slot)? => "association",
            _ if variable.is(Attributes::FLOAT) => "float",
            _ if variable.is(Attributes::INTEGER) => "integer",
            _ if self.content(slot)?.is_array() => "array",
            _ => "scalar",
        };
        let words = [
            (variable.scope > 0, "-local"),
            (variable.is(Attributes::LEFT), "-left"),
            (variable.is(Attributes::RIGHT), "-right_blanks"),
            (variable.is(Attributes::ZEROED), "-right_zeros"),
            (variable.is(Attributes::LOWER), "-lower"),
            (variable.is(Attributes::UPPER), "-upper"),
            (variable.is(Attributes::READONLY), "-readonly"),
            (variable.is(Attributes::TRACED), "-tag"),
            (variable.is(Attributes::TIED), "-tied"),
            (variable.is(Attributes::EXPORTED), "-export"),
            (variable.is(Attributes::UNIQUE), "-unique"),
            (variable.is(Attributes::HIDING), "-hide"),
            (variable.is(Attributes::SILENT), "-hideval"),
            (is_special, "-special"),
        ];
        let text: String = [kind].into_iter().chain(words.iter().filter(|word| word.0).map(|word| word.1)).collect();
        Ok(Some(text.into_bytes().into()))
    }
}
