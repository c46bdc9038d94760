//! The record and its fields, which are cut only as far as the program looks.

use std::ops::Range;

use tellin_kernel::memory::Text;

use super::code::Special;
use super::machine::Machine;
use super::splitter::{Cursor, Cutting, Splitter};
use super::value::{Value, text_number};
use crate::frame::{List, Result};

#[derive(Default)]
pub struct Record {
    pub text: Text,
    pub splitter: Splitter,
    spans: List<Range<usize>>,
    /// `None` once the whole text has been cut.
    cursor: Option<Cursor>,
    /// All the fields, once one has been assigned.
    edited: List<Value>,
    is_edited: bool,
    /// Whether the text has yet to be rebuilt from those.
    is_stale: bool,
    /// Whether a string was assigned to it, which never compares as a number.
    is_string: bool,
}

impl Record {
    /// The text of a field that has been cut, unless any field has been assigned.
    #[inline]
    pub fn plain_field(&self, number: usize) -> Option<&[u8]> {
        self.text.get(self.spans.get(number.wrapping_sub(1)).filter(|_| !self.is_edited)?.clone())
    }

    /// Forgets the fields, after a change to the text.
    #[inline]
    pub fn reset(&mut self) {
        self.spans.clear();
        self.edited.clear();
        self.cursor = Some(Cursor::default());
        (self.is_edited, self.is_stale, self.is_string) = (false, false, false);
    }
}

impl Machine<'_, '_> {
    #[inline(always)]
    pub fn cut_fields(&mut self, wanted: usize) -> Result {
        if self.record.spans.len() < wanted { self.cut_further(wanted) } else { Ok(()) }
    }

    fn cut_further(&mut self, wanted: usize) -> Result {
        let (Record { text, splitter, spans, cursor: Some(cursor), .. }, fuel) = (&mut self.record, self.run.fuel())
        else {
            return Ok(());
        };
        let (cutting, text) = (Cutting { utf8: self.run.utf8, ignore_case: self.ignore_case, fuel: &fuel }, &**text);
        while spans.len() < wanted {
            let Some(span) = splitter.next(text, cursor, cutting)? else {
                self.record.cursor = None;
                break;
            };
            spans.push(span)?;
        }
        Ok(self.run.process.tick(1 + self.record.text.len() / 64)?)
    }

    pub fn field_count(&mut self) -> Result<usize> {
        self.cut_fields(usize::MAX)?;
        Ok(if self.record.is_edited { self.record.edited.len() } else { self.record.spans.len() })
    }

    /// `$0`
    #[inline]
    pub fn whole_record(&mut self) -> Result<&Text> {
        if std::mem::take(&mut self.record.is_stale) {
            let separator = self.text(self.special(Special::OutputFieldSeparator))?;
            let mut joined = std::mem::take(&mut self.scratch);
            self.join(&self.record.edited, &separator, Special::ConversionFormat, &mut joined)?;
            self.record.text.replace(&joined)?;
            self.keep_scratch(joined);
        }
        Ok(&self.record.text)
    }

    #[inline]
    pub fn field(&mut self, number: usize) -> Result<Value> {
        let Some(index) = number.checked_sub(1) else {
            let text = self.whole_record()?.clone();
            return Ok(if self.record.is_string { Value::String(text) } else { Value::Input(text) });
        };
        self.cut_fields(number)?;
        let record = &self.record;
        let found = match record.is_edited {
            true => record.edited.get(index).cloned(),
            false => record.spans.get(index).map(|span| Value::Input(record.text.slice(span.clone()))),
        };
        Ok(found.unwrap_or(Value::String(Text::EMPTY)))
    }

    /// A field as a number, without making a value of it.
    #[inline]
    pub fn field_number(&mut self, number: usize) -> Result<f64> {
        self.cut_fields(number)?;
        self.record
            .plain_field(number)
            .map(text_number)
            .map_or_else(|| self.field(number).map(|value| value.number()), Ok)
    }

    pub fn set_field(&mut self, number: usize, value: Value) -> Result {
        if number == 0 {
            self.record.text = self.text(&value)?;
            self.record.reset();
            self.record.is_string = matches!(value, Value::String(_));
            return Ok(());
        }
        let count = self.field_count()?;
        self.set_field_count(count.max(number))?;
        self.record.edited[number - 1] = value;
        Ok(())
    }

    pub fn set_field_count(&mut self, count: usize) -> Result {
        self.record.is_stale = true;
        self.resize_fields(count)
    }

    /// Leaves the text as it is.
    pub fn resize_fields(&mut self, count: usize) -> Result {
        self.cut_fields(usize::MAX)?;
        let Record { text, spans, edited, is_edited, .. } = &mut self.record;
        if !std::mem::replace(is_edited, true) {
            edited.extend(spans.iter().map(|span| Value::Input(text.slice(span.clone()))))?;
        }
        let added = count.saturating_sub(edited.len());
        edited.extend(std::iter::repeat_n(Value::String(Text::EMPTY), added))?;
        edited.truncate(count);
        Ok(self.run.process.tick(added)?)
    }
}
