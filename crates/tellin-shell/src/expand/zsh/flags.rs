//! What each flag of `${(…)name}` does to a word, or to a list of them.

use std::cmp::Ordering;

use tellin_kernel::memory::{Buffer, Charge, Counted};
use tellin_syntax::zsh::Comments;
use tellin_syntax::zsh::tree::{Flags, Order, Padding, Quote};
use tellin_text::Class;
use tellin_text::characters::{self, Case};
use tellin_text::zsh::escape::Escapes;
use tellin_text::zsh::quote;

use crate::expand::Separator;
use crate::expand::operand::Data;
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;

/// Quoting can make text this many times longer.
const QUOTED_GROWTH: usize = 8;

pub struct Split {
    pub words: Counted<Value>,
    /// Whether blanks of `IFS` stood before the first word, and after the last.
    pub blanks: [bool; 2],
}

/// With `numeric`, runs of digits compare as numbers, and with `signed` a minus sign before one counts.
pub fn compare(left: &[u8], right: &[u8], numeric: bool, signed: bool) -> Ordering {
    let plain = left.cmp(right);
    if !numeric && !signed {
        return plain;
    }
    let common = left.iter().zip(right).take_while(|(left, right)| left == right).count();
    let is_digit = |text: &[u8], at: usize| text.get(at).is_some_and(u8::is_ascii_digit);
    let is_negative = |text: &[u8]| signed && text.get(common) == Some(&b'-') && is_digit(text, common + 1);
    if (is_negative(left) && is_digit(right, common)) || (is_negative(right) && is_digit(left, common)) {
        return is_negative(right).cmp(&is_negative(left));
    }
    let start = common - left[..common].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    if !(is_digit(left, common) || is_digit(right, common)) || !is_digit(left, start) || !is_digit(right, start) {
        return plain;
    }
    let number = |text: &'_ [u8]| -> Vec<u8> {
        text[start..].iter().copied().take_while(u8::is_ascii_digit).skip_while(|&digit| digit == b'0').collect()
    };
    let (ours, theirs) = (number(left), number(right));
    let order = ours.len().cmp(&theirs.len()).then(ours.cmp(&theirs));
    if signed && left[..start].ends_with(b"-") { order.reverse() } else { order }.then(plain)
}

impl Shell<'_> {
    /// Splits at a string, or with none as `IFS` says.
    pub fn split(&self, text: &Value, separator: Option<&[u8]>) -> Run<Split> {
        self.process.tick(1 + text.len() / 16)?;
        let words = match separator {
            Some(b"") => Counted::collect(characters::iterate(text, self.utf8()).map(Value::new))?,
            Some(separator) => Counted::collect(bstr::ByteSlice::split_str(&**text, separator).map(Value::new))?,
            None => return self.split_fields(text),
        };
        Ok(Split { words, blanks: [false; 2] })
    }

    fn split_fields(&self, text: &[u8]) -> Run<Split> {
        let separators = self.separators();
        let next = |at: usize| (at < text.len()).then(|| separators.classify(&text[at..]));
        let skip_blanks = |mut at: usize| {
            while let Some((Some(Separator::Blank), length)) = next(at) {
                at += length;
            }
            at
        };
        let mut at = skip_blanks(0);
        let mut split = Split { words: Counted::new(), blanks: [at > 0, false] };
        while at < text.len() {
            let end = at + separators.field_length(&text[at..]);
            split.words.push(Value::new(&text[at..end]))?;
            at = skip_blanks(end);
            split.blanks[1] = at > end;
            if let Some((Some(Separator::Other), length)) = next(at) {
                (at, split.blanks[1]) = (skip_blanks(at + length), false);
                split.words.extend((at == text.len()).then_some(Value::EMPTY))?;
            }
        }
        Ok(split)
    }

    /// In characters, or under `(m)` in columns.
    fn measure(&self, text: &[u8], by_width: u8) -> usize {
        match by_width {
            0 => characters::count(text, self.utf8()),
            1 => characters::width(text, self.utf8()),
            _ => characters::iterate(text, self.utf8()).filter(|each| characters::width(each, self.utf8()) > 0).count(),
        }
    }

    /// `${#name}`
    pub fn length_of(&mut self, data: Data, flags: &Flags) -> Run<usize> {
        let values = match (data, flags.count) {
            (Data::Unset, _) => return Ok(0),
            (Data::Many { items, .. }, None) => return Ok(items.len()),
            (Data::One(value), None | Some(b'c')) => {
                self.process.tick(value.len() / 256)?;
                return Ok(if value.is_ascii() && flags.by_width == 0 {
                    value.len()
                } else {
                    self.measure(&value, flags.by_width)
                });
            }
            (data, Some(b'c')) => {
                return self.join_with(data, flags.join.as_ref()).and_then(|data| self.length_of(data, flags));
            }
            (Data::Many { items, .. }, _) => items.into_list()?,
            (Data::One(value), _) => Counted::collect([value])?,
        };
        let separator = flags.split.as_ref().map(|separator| self.argument(separator)).transpose()?;
        values.iter().try_fold(0, |sum, value| {
            Ok(sum
                + match (flags.count, &separator) {
                    (Some(b'W'), None) if !value.is_empty() => {
                        let separators = self.separators();
                        1 + characters::iterate(value, self.utf8())
                            .filter(|each| separators.classify(each).0.is_some())
                            .count()
                    }
                    (Some(b'w'), Some(separator)) if !separator.is_empty() => {
                        self.word_places(value, Some(separator))?.len()
                            + usize::from(value.is_empty() || value.ends_with(separator))
                    }
                    _ => self.split(value, separator.as_deref())?.words.len(),
                })
        })
    }

    /// `(#)`
    pub fn character(&mut self, text: &Value) -> Run<Value> {
        let code = self.evaluate(text)?;
        Ok(match char::from_u32(code as u32).filter(|_| self.utf8() && code > 127) {
            Some(character) => Value::new(character.encode_utf8(&mut [0; 4]).as_bytes()),
            None => Value::new(&[code as u8]),
        })
    }

    /// `letter` is `L`, `U` or `C`.
    pub fn in_case(&self, text: &[u8], letter: u8) -> Value {
        let (utf8, mut changed, mut in_word) = (self.utf8(), Vec::with_capacity(text.len()), false);
        if letter != b'C' {
            characters::change_case(text, if letter == b'U' { Case::Upper } else { Case::Lower }, utf8, &mut changed);
            return changed.into();
        }
        for (code, bytes) in characters::codes(text, utf8) {
            characters::change_case(bytes, if in_word { Case::Lower } else { Case::Upper }, utf8, &mut changed);
            in_word = Class::Alnum.contains(code);
        }
        changed.into()
    }

    /// The text as `typeset -p` and `set -x` show it.
    pub fn readable(&self, text: &[u8]) -> Vec<u8> {
        let mut quoted = Vec::new();
        quote::readable(text, self.utf8(), &mut quoted);
        quoted
    }

    pub fn quoted(&mut self, text: &Value, style: Quote, reports_errors: bool) -> Run<Value> {
        let _charge = Charge::new(text.len().saturating_mul(QUOTED_GROWTH))?;
        let (utf8, extended, mut output) = (self.utf8(), self.options.has(Flag::ExtendedGlob), Vec::new());
        match style {
            Quote::Level(1) => quote::backslashed(text, utf8, extended, &mut output),
            Quote::Level(2) => quote::single(text, self.options.has(Flag::RcQuotes), &mut output),
            Quote::Level(3) => quote::double(text, &mut output),
            Quote::Level(_) => quote::dollar(text, utf8, &mut output),
            Quote::Minimal => quote::minimal(text, extended, &mut output),
            Quote::Readable => quote::readable(text, utf8, &mut output),
            Quote::Pattern => quote::pattern(text, &mut output),
            Quote::Remove => match quote::remove(text, utf8, &mut output) {
                Err(mark) if reports_errors => return Err(self.abort(text!("unmatched ", [mark]))),
                Err(_) => return Ok(text.clone()),
                Ok(()) => {}
            },
        }
        Ok(output.into())
    }

    /// The flags that change each word apart, from its case to `(V)`.
    pub fn restyle(&mut self, value: &Value, flags: &Flags) -> Run<Value> {
        let mut value = flags.case.map_or_else(|| value.clone(), |letter| self.in_case(value, letter));
        if let Some(letters) = &flags.escapes {
            let escapes = Escapes {
                octal: letters.contains(&b'o'),
                keys: letters.contains(&b'e'),
                carets: letters.contains(&b'c'),
                stops: false,
            };
            let mut decoded = Vec::new();
            escapes.decode(&value, self.utf8(), &mut decoded);
            value = decoded.into();
        }
        if flags.prompt > 0 {
            value = self.zsh_prompt(&value, flags.prompt > 1)?;
        }
        if let Some(style) = flags.quote {
            value = self.quoted(&value, style, flags.reports_errors)?;
        }
        if flags.abbreviates {
            let (start, length) = self.named_prefix(&value);
            let rest = value.slice(length..value.len());
            value =
                text!(start, if rest.is_empty() { rest } else { self.quoted(&rest, Quote::Level(1), false)? }).into();
        }
        if flags.visible {
            let (_charge, mut shown) = (Charge::new(value.len().saturating_mul(QUOTED_GROWTH))?, Vec::new());
            quote::visible(&value, self.utf8(), &mut shown);
            value = shown.into();
        }
        Ok(value)
    }

    /// `(z)` and `(Z)`
    pub fn lexical_words(&mut self, text: &Value, letters: &[u8], words: &mut Counted<Value>) -> Run {
        let comments = match (letters.contains(&b'c'), letters.contains(&b'C')) {
            (true, _) => Comments::Kept,
            (_, true) => Comments::Dropped,
            _ => Comments::Text,
        };
        let found = self.parse_text(text, |text, options, context| {
            tellin_syntax::zsh::split_words(text, comments, letters.contains(&b'n'), options, context)
        })?;
        Ok(words.extend(found.0.iter().map(|word| Value::new(word)))?)
    }

    pub fn sort(&self, values: &mut Counted<Value>, order: Order) -> Run {
        if order.by_index {
            if order.reverse {
                values.reverse();
            }
            return Ok(());
        }
        self.process.tick(values.len() * (2 + values.len().max(1).ilog2() as usize / 4))?;
        let numeric = order.numeric || self.options.has(Flag::NumericSort);
        let key = |value: &Value| if order.ignore_case { self.in_case(value, b'L') } else { value.share() };
        let mut keyed = Counted::collect(values.drain_from(0).map(|value| (key(&value), value)))?;
        merge_sort(&mut keyed, |left, right| {
            let ordering = compare(&left.0, &right.0, numeric, order.signed);
            if order.reverse { ordering.reverse() } else { ordering }
        })?;
        Ok(values.extend(keyed.drain_from(0).map(|pair| pair.1))?)
    }

    /// `(l)` and `(r)`. With both, each gets half of the word.
    pub fn pad(&mut self, value: &Value, flags: &Flags) -> Run<Value> {
        let mut widths = [0; 2];
        for (width, padding) in widths.iter_mut().zip([&flags.left, &flags.right]) {
            *width =
                padding.as_ref().map_or(Ok(0), |padding| self.flag_number(&padding.width))?.unsigned_abs() as usize;
        }
        let middle = match widths {
            [0, 0] => return Ok(value.clone()),
            [0, _] => 0,
            [_, 0] => value.len(),
            _ => characters::offset(value, characters::count(value, self.utf8()) / 2, self.utf8()),
        };
        let mut text = Buffer::with_capacity(widths[0].saturating_add(widths[1]))?;
        self.process.tick(text.capacity() / 8)?;
        for (is_left, padding, part) in [(true, &flags.left, &value[..middle]), (false, &flags.right, &value[middle..])]
        {
            if let Some(padding) = padding {
                self.pad_side(part, padding, (widths[usize::from(!is_left)], flags.by_width), is_left, &mut text)?;
            }
        }
        Ok(Value::new(&text))
    }

    /// Lays characters outward from the word's inner end, until the width is full.
    fn pad_side(
        &mut self,
        part: &[u8],
        padding: &Padding,
        (mut room, by_width): (usize, u8),
        is_left: bool,
        text: &mut Buffer,
    ) -> Run {
        let [first, fill] = [&padding.first, &padding.fill].map(|argument| {
            let given = argument.as_ref().map(|argument| self.argument(argument)).transpose();
            given.map(|given| {
                given.map(|given| if given.is_empty() { Value::new(self.separators().first()) } else { given })
            })
        });
        let (first, fill, start) = (
            first?.unwrap_or_default(),
            fill?.filter(|fill| self.measure(fill, by_width) > 0).unwrap_or_else(|| " ".into()),
            text.len(),
        );
        'full: for mut piece in [part, &first].into_iter().chain(std::iter::repeat(&*fill)) {
            while !piece.is_empty() {
                let character = match is_left {
                    true => piece.split_off(piece.len() - characters::decode_last(piece, self.utf8()).1..),
                    false => piece.split_off(..characters::first_length(piece, self.utf8())),
                };
                let character = character.unwrap_or_default();
                let Some(left) = room.checked_sub(self.measure(character, by_width)) else { break 'full };
                room = left;
                text.extend(character)?;
                let end = text.len();
                text[end - if is_left { character.len() } else { 0 }..].reverse();
            }
        }
        if is_left {
            text[start..].reverse();
        }
        Ok(())
    }
}

/// A stable sort that asks nothing of its order. zsh's numeric one is not transitive, and the library's may panic then.
pub fn merge_sort<T: Clone>(items: &mut Counted<T>, mut order: impl FnMut(&T, &T) -> Ordering) -> Run {
    let (mut spare, length) = (Counted::new(), items.len());
    for width in (0..).map(|power| 1 << power).take_while(|&width| width < length) {
        spare.reserve(length)?;
        for pair in items.chunks(2 * width) {
            let (mut left, mut right) = pair.split_at(width.min(pair.len()));
            while let ([ours, ..], [theirs, ..]) = (left, right) {
                let side = if order(ours, theirs).is_gt() { &mut right } else { &mut left };
                spare.extend(side.split_off_first().cloned())?;
            }
            spare.extend(left.iter().chain(right).cloned())?;
        }
        std::mem::swap(items, &mut spare);
        spare.clear();
    }
    Ok(())
}
