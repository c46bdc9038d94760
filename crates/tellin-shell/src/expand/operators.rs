//! The operators of `${…}` that cut or change text: length, slice, strip, replace and case.

use std::ops::Range;

use tellin_kernel::memory::{Buffer, Counted};
use tellin_syntax::tree::{Anchor, CaseChange};
use tellin_text::characters::{self, Case};
use tellin_text::pattern::Pattern;

use super::operand::{Data, Items, Operand, Origin};
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;

impl Shell<'_> {
    /// Changes the value, or each element.
    #[inline]
    pub fn map(&mut self, data: Data, mut change: impl FnMut(&mut Self, &Value) -> Run<Value>) -> Run<Data> {
        match data {
            Data::Unset => Ok(Data::Unset),
            Data::One(value) => {
                self.process.tick(value.len() / 64)?;
                change(self, &value).map(Data::One)
            }
            Data::Many { items, joined } => {
                let mut changed = Counted::new();
                for item in items.iter() {
                    self.process.tick(1 + item.len() / 64)?;
                    changed.push(change(self, item)?)?;
                }
                Ok(Data::Many { items: Items::List(changed), joined })
            }
        }
    }

    pub fn length(&mut self, operand: &Operand) -> Run<usize> {
        match (&operand.data, &operand.origin) {
            (data, &Origin::Elements(slot, _)) => {
                let is_array = self.array_slot(slot)?.is_some_and(|slot| {
                    let variable = self.variables.get(slot);
                    variable.is_set() && !variable.content.is_scalar()
                });
                if !is_array && self.options.has(Flag::NoUnset) {
                    return Err(self.abort(text!(self.shared.name(slot), ": unbound variable")));
                }
                Ok(if let Data::Many { items, .. } = data { items.len() } else { 1 })
            }
            (Data::Many { items, .. }, _) => Ok(items.len()),
            (Data::One(value), _) => {
                self.process.tick(value.len() / 256)?;
                Ok(if value.is_ascii() { value.len() } else { characters::count(value, self.utf8()) })
            }
            (Data::Unset, &Origin::Element(slot, _)) if self.variables.get(slot).is_set() => Ok(0),
            (Data::Unset, _) => self.require(operand).map(|()| 0),
        }
    }

    pub fn slice(&mut self, data: Data, offset: i64, length: Option<i64>) -> Run<Data> {
        let (items, joined) = match data {
            Data::Unset => return Ok(Data::Unset),
            Data::One(value) => return self.substring(&value, offset, length).map(Data::One),
            Data::Many { items, joined } => (items, joined),
        };
        let end = match &items {
            Items::Indexed(array) => array.end(),
            Items::List(values) => values.len() as i64,
            Items::Arguments(_) | Items::Keyed(_) => items.len() as i64 + 1,
        };
        let start = if offset < 0 { offset.saturating_add(end) } else { offset };
        if !(0..=end).contains(&start) {
            return Data::list([], joined);
        }
        let count = match length {
            Some(length @ ..0) => return Err(self.abort(text!(Value::number(length), ": substring expression < 0"))),
            length => length.map_or(usize::MAX, |length| length as usize),
        };
        let skipped = start as usize;
        match &items {
            Items::Indexed(array) => {
                Data::list(array.iter_from(start).take(count).map(|(_, value)| value.clone()), joined)
            }
            Items::Arguments(arguments) => {
                let all = std::iter::once(&self.context.name).chain(arguments.iter());
                Data::list(all.skip(skipped).take(count).cloned(), joined)
            }
            // Bash counts the elements of an associative array from 1.
            Items::Keyed(_) => Data::list(items.iter().skip(skipped.saturating_sub(1)).take(count).cloned(), joined),
            Items::List(_) => Data::list(items.iter().skip(skipped).take(count).cloned(), joined),
        }
    }

    fn substring(&mut self, value: &Value, offset: i64, length: Option<i64>) -> Run<Value> {
        // Counting from the start needs no look at the rest, which keeps a loop over the characters quick.
        let examined = match length {
            Some(length @ 0..) if offset >= 0 => value.len().min(offset.saturating_add(length) as usize),
            _ => value.len(),
        };
        self.process.tick(examined / 256)?;
        let utf8 = !value[..examined].is_ascii() && self.utf8();
        let total = if utf8 { characters::count(value, true) } else { value.len() } as i64;
        let start = if offset < 0 { offset.saturating_add(total) } else { offset };
        if !(0..=total).contains(&start) {
            return Ok(Value::EMPTY);
        }
        let end = match length {
            None => total,
            Some(length @ 0..) => start.saturating_add(length).min(total),
            Some(length) if length.saturating_add(total) >= start => length + total,
            Some(length) => return Err(self.abort(text!(Value::number(length), ": substring expression < 0"))),
        };
        let from = characters::offset(value, start as usize, utf8);
        Ok(value.slice(from..from + characters::offset(&value[from..], (end - start) as usize, utf8)))
    }

    pub fn strip(&mut self, data: Data, pattern: &Value, suffix: bool, longest: bool) -> Run<Data> {
        let pattern = self.pattern(pattern, self.options.has(Flag::ExtGlob), false)?;
        self.map(data, |shell, value| {
            let fuel = &shell.fuel();
            Ok(value.slice(if suffix {
                0..pattern.suffix(value, longest, fuel)?.unwrap_or(value.len())
            } else {
                pattern.prefix(value, longest, fuel)?.unwrap_or(0)..value.len()
            }))
        })
    }

    pub fn replace(&mut self, data: Data, anchor: Anchor, pattern: &Value, replacement: &[u8]) -> Run<Data> {
        // An anchor may come out of an expansion too.
        let (anchor, source) = match (anchor, pattern.first()) {
            (Anchor::First, Some(b'#')) => (Anchor::Start, pattern.slice(1..pattern.len())),
            (Anchor::First, Some(b'%')) => (Anchor::End, pattern.slice(1..pattern.len())),
            (Anchor::First | Anchor::All, None) => return Ok(data),
            _ => (anchor, pattern.clone()),
        };
        let pattern = self.pattern(&source, self.options.has(Flag::ExtGlob), self.options.has(Flag::NoCaseMatch))?;
        let refers = self.options.has(Flag::PatsubReplacement) && memchr::memchr2(b'&', b'\\', replacement).is_some();
        let mut text = std::mem::take(&mut self.stacks.scratch);
        let replaced = self.map(data, |shell, value| {
            text.clear();
            let mut copied = 0;
            shell.each_match(&pattern, anchor, value, |found| {
                text.extend(&value[copied..found.start])?;
                copied = found.end;
                if refers {
                    expand_references(replacement, &value[found], &mut text)
                } else {
                    Ok(text.extend(replacement)?)
                }
            })?;
            text.extend(&value[copied..])?;
            Ok(Value::new(&text))
        });
        self.stacks.keep_scratch(text);
        replaced
    }

    fn each_match(
        &self,
        pattern: &Pattern,
        anchor: Anchor,
        text: &[u8],
        mut visit: impl FnMut(Range<usize>) -> Run,
    ) -> Run {
        let fuel = &self.fuel();
        let mut next = match anchor {
            Anchor::Start => pattern.prefix(text, true, fuel)?.map(|end| 0..end),
            Anchor::End => pattern.suffix(text, true, fuel)?.map(|start| start..text.len()),
            Anchor::First | Anchor::All => pattern.find(text, 0, fuel)?,
        };
        while let Some(found) = next {
            self.process.tick(1)?;
            let skipped = if found.is_empty() { characters::first_length(&text[found.end..], self.utf8()) } else { 0 };
            let from = found.end + skipped;
            visit(found)?;
            next = if anchor == Anchor::All && from < text.len() { pattern.find(text, from, fuel)? } else { None };
        }
        Ok(())
    }

    /// An empty pattern matches every character.
    pub fn change_case(&mut self, data: Data, change: CaseChange, all: bool, pattern: &Value) -> Run<Data> {
        let case = match change {
            CaseChange::Upper => Case::Upper,
            CaseChange::Lower => Case::Lower,
            CaseChange::Toggle => Case::Toggle,
        };
        let extglob = self.options.has(Flag::ExtGlob);
        let pattern = (!pattern.is_empty()).then(|| self.pattern(pattern, extglob, false)).transpose()?;
        let utf8 = self.utf8();
        self.map(data, |shell, value| {
            let (head, tail) = value.split_at(if all { value.len() } else { characters::first_length(value, utf8) });
            let mut changed = Vec::with_capacity(value.len());
            match &pattern {
                None => characters::change_case(head, case, utf8, &mut changed),
                Some(pattern) => {
                    for character in characters::iterate(head, utf8) {
                        shell.process.tick(1)?;
                        if pattern.matches(character, &shell.fuel())? {
                            characters::change_case(character, case, utf8, &mut changed);
                        } else {
                            changed.extend_from_slice(character);
                        }
                    }
                }
            }
            changed.extend_from_slice(tail);
            Ok(changed.into())
        })
    }
}

/// `&` stands for the match, unless a backslash comes before it.
fn expand_references(mut replacement: &[u8], matched: &[u8], output: &mut Buffer) -> Run {
    loop {
        replacement = match replacement {
            [] => return Ok(()),
            [b'&', rest @ ..] => output.extend(matched).map(|()| rest)?,
            [b'\\', byte @ (b'&' | b'\\'), rest @ ..] | [byte, rest @ ..] => output.push(*byte).map(|()| rest)?,
        };
    }
}
