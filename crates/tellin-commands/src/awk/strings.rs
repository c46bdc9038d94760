//! The builtins that search, cut and replace text.

use std::ops::Range;

use tellin_kernel::memory::{Buffer, Text};
use tellin_text::characters::{self, Case};
use tellin_text::regex::Captures;

use super::array::Array;
use super::code::{Place, Special};
use super::machine::Machine;
use super::places::Target;
use super::positions::SHORT;
use super::splitter::{Cursor, Cutting, Splitter};
use super::value::{Pattern, Value};
use crate::frame::Result;

/// `sub` and `gsub`: `&` is the match, and a backslash escapes only that, or a backslash before that.
fn expand_plain(mut replacement: &[u8], matched: &[u8], output: &mut Buffer) -> Result {
    loop {
        let (text, rest): (&[u8], _) = match replacement {
            [] => return Ok(()),
            [b'\\', b'\\', b'\\', b'&', rest @ ..] => (b"\\&", rest),
            [b'\\', b'\\', b'\\', b'\\', rest @ ..] => (b"\\\\", rest),
            [b'\\', b'\\', b'&', ..] => (b"\\", &replacement[2..]),
            [b'\\', b'&', rest @ ..] => (b"&", rest),
            [b'&', rest @ ..] => (matched, rest),
            _ => replacement.split_at(1),
        };
        output.extend(text)?;
        replacement = rest;
    }
}

/// `gensub`: a backslash and a digit is a group, and before anything else a backslash just escapes.
fn expand_groups(mut replacement: &[u8], subject: &[u8], groups: &Captures, output: &mut Buffer) -> Result {
    let group = |number: u8| groups.get(number.into()).map_or(&[][..], |span| &subject[span]);
    loop {
        let (text, rest) = match replacement {
            [] => return Ok(()),
            [b'&', rest @ ..] => (group(0), rest),
            [b'\\', digit @ b'0'..=b'9', rest @ ..] => (group(digit - b'0'), rest),
            [b'\\', _, ..] => replacement[1..].split_at(1),
            _ => replacement.split_at(1),
        };
        output.extend(text)?;
        replacement = rest;
    }
}

impl Machine<'_, '_> {
    fn character_count(&self, text: &[u8]) -> Result<usize> {
        self.run.process.tick(text.len() / 128)?;
        Ok(characters::count(text, self.run.utf8))
    }

    pub fn length(&mut self, text: &Text) -> Result<usize> {
        if text.len() < SHORT || !self.run.utf8 {
            return Ok(characters::count(text, self.run.utf8));
        }
        let (count, read) = self.positions.count(text);
        Ok(self.run.process.tick(read / 128).map(|()| count)?)
    }

    /// As in gawk, a start before the first character takes nothing from the length.
    pub fn substring(&mut self, text: &Text, start: f64, length: Option<f64>) -> Result<Text> {
        let (skipped, length) =
            ((start as usize).saturating_sub(1), length.map_or(usize::MAX, |length| length as usize));
        let utf8 = self.run.utf8;
        let (from, read) = match utf8 && skipped.min(text.len()) >= SHORT {
            true => self.positions.offset(text, skipped),
            false => (characters::offset(text, skipped, utf8), 0),
        };
        let size = characters::offset(&text[from..], length, utf8);
        self.run.process.tick((read + size) / 128)?;
        Ok(text.slice(from..from + size))
    }

    pub fn index(&self, mut text: Text, mut part: Text) -> Result<usize> {
        if self.ignore_case {
            (text, part) = (self.in_case(&text, Case::Lower)?, self.in_case(&part, Case::Lower)?);
        }
        self.run.process.tick(text.len() / 256 + part.len() / 16)?;
        memchr::memmem::find(&text, &part).map_or(Ok(0), |at| Ok(self.character_count(&text[..at])? + 1))
    }

    /// `separators` gets what lies between the fields, and around them if the splitter leaves something there.
    pub fn split(&self, text: &Text, splitter: &Splitter, fields: &Array, separators: Option<&Array>) -> Result<usize> {
        let fuel = self.run.fuel();
        let cutting = Cutting { utf8: self.run.utf8, ignore_case: self.ignore_case, fuel: &fuel };
        let (mut cursor, mut count, mut end) = (Cursor::default(), 0, 0);
        [Some(fields), separators].into_iter().flatten().for_each(Array::clear);
        let between = |index: usize, span: Range<usize>, at_edge: bool| match separators {
            Some(array)
                if !(at_edge && span.is_empty()) || (matches!(splitter, Splitter::Content(_)) && !text.is_empty()) =>
            {
                array.set(index, Value::Input(text.slice(span)))
            }
            _ => Ok(()),
        };
        while let Some(span) = splitter.next(text, &mut cursor, cutting)? {
            self.run.process.tick(2 + span.len() / 64)?;
            between(count, end..span.start, count == 0)?;
            (count, end) = (count + 1, span.end);
            fields.set(count, Value::Input(text.slice(span)))?;
        }
        between(count, end..text.len(), true).map(|()| count)
    }

    /// Sets `RSTART` and `RLENGTH`, and gives the first.
    pub fn find(&mut self, text: &Text, pattern: &Pattern, groups: Option<&Array>) -> Result<usize> {
        let (regex, fuel, mut captures) = (pattern.regex(self.ignore_case)?, self.run.fuel(), Captures::default());
        let found = match groups {
            Some(_) => regex.captures_at(text, 0, &mut captures, &fuel)?,
            None => regex.find_at(text, 0, &fuel)?,
        };
        let measure = |span: Range<usize>| {
            Ok::<_, crate::frame::Error>([
                self.character_count(&text[..span.start])? + 1,
                self.character_count(&text[span])?,
            ])
        };
        if let Some(array) = groups {
            array.clear();
            let separator = self.text(self.special(Special::SubscriptSeparator))?;
            for (number, span) in (0..=regex.regex.group_count())
                .filter(|_| found.is_some())
                .filter_map(|number| Some((number, captures.get(number)?)))
            {
                array.set(number, Value::Input(text.slice(span.clone())))?;
                for (word, size) in ["start", "length"].into_iter().zip(measure(span)?) {
                    array.set(
                        Text::from([&Text::number(number), &*separator, word.as_bytes()].concat()),
                        Value::count(size),
                    )?;
                }
            }
        }
        let place = found.map(measure).transpose()?;
        let start = place.map_or(0, |place| place[0]);
        self.set_special(Special::MatchStart, Value::count(start));
        self.set_special(Special::MatchLength, place.map_or(Value::Number(-1.0), |place| Value::count(place[1])));
        Ok(start)
    }

    /// Replaces the match with this number, or every match. Gives the count of replacements, and the text if any.
    pub fn replace(
        &mut self,
        subject: &Text,
        pattern: &Pattern,
        replacement: &[u8],
        only: Option<usize>,
        with_groups: bool,
    ) -> Result<(usize, Text)> {
        let (regex, fuel) = (pattern.regex(self.ignore_case)?, self.run.fuel());
        let (mut output, mut captures) = (std::mem::take(&mut self.scratch), Captures::default());
        let (mut from, mut copied, mut last_end, mut seen, mut count) = (0, 0, None, 0, 0);
        while from <= subject.len() && only.is_none_or(|only| seen < only) {
            let found = match with_groups {
                true => regex.captures_at(subject, from, &mut captures, &fuel)?,
                false => regex.find_at(subject, from, &fuel)?,
            };
            let Some(found) = found else { break };
            self.run.process.tick(2 + replacement.len() / 8)?;
            from = found.end
                + if found.is_empty() {
                    characters::first_length(&subject[found.end..], self.run.utf8).max(1)
                } else {
                    0
                };
            // An empty match does not count right after another match.
            if last_end.replace(found.end) == Some(found.end) {
                continue;
            }
            seen += 1;
            if only.is_none_or(|only| seen == only) {
                output.extend(&subject[copied..found.start])?;
                (copied, count) = (found.end, count + 1);
                if with_groups {
                    expand_groups(replacement, subject, &captures, &mut output)
                } else {
                    expand_plain(replacement, &subject[found], &mut output)
                }?;
            }
        }
        let text = if count == 0 {
            subject.clone()
        } else {
            output.extend(&subject[copied..]).map(|()| Text::new(&output))?
        };
        self.run.process.tick(text.len() / 64)?;
        self.keep_scratch(output);
        Ok((count, text))
    }

    pub fn substitute(&mut self, all: bool, place: Place) -> Result<usize> {
        let (target, replacement, pattern) = (self.target(place)?, self.pop(), self.pop());
        // In gawk, naming a field as the target is enough to create it.
        if let Target::Field(number @ 1..) = target
            && number > self.field_count()?
        {
            self.resize_fields(number)?;
        }
        let (subject, pattern) = (self.load(target.clone())?, self.pattern(&pattern)?);
        let (count, text) =
            self.replace(&self.text(&subject)?, &pattern, &self.text(&replacement)?, (!all).then_some(1), false)?;
        if count > 0 {
            self.set(target, Value::String(text))?;
        }
        Ok(count)
    }
}
