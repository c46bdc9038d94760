//! Subscripts of arrays, associative arrays and strings, read and assigned.

use std::ops::Range;

use tellin_kernel::memory::Counted;
use tellin_syntax::zsh::tree::{Form, Selector};
use tellin_text::characters;

use crate::code::Wants;
use crate::expand::operand::{Data, Items, Operand, Origin};
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;
use crate::variables::{Content, Indexed, Key, Keyed, Slot};

const PLAIN: Selector =
    Selector { search: None, is_exact: false, by_words: false, separator: None, nth: None, begin: None };

/// A subscript with its words expanded.
struct Selection<'a> {
    first: (&'a Selector, Value),
    last: Option<(&'a Selector, Value)>,
}

#[derive(Clone, Copy)]
enum Subject<'a> {
    Elements(&'a [Value]),
    Text(&'a Value),
}

pub enum Assigned {
    One(Value),
    Many(Counted<Value>),
}

pub fn characters_of(text: &Value, start: usize, count: usize, utf8: bool) -> Value {
    let from = characters::offset(text, start, utf8);
    text.slice(from..from + characters::offset(&text[from..], count, utf8))
}

/// The place, counted from 1, of an index that may count from the end.
fn from_start(index: i64, length: usize) -> i64 {
    if index < 0 { index.saturating_add(length as i64 + 1) } else { index }
}

impl Selection<'_> {
    fn key(&self) -> Value {
        self.last.as_ref().map_or_else(|| self.first.1.clone(), |last| text!(self.first.1, ",", last.1).into())
    }
}

impl Shell<'_> {
    /// Takes the form's words off the stack. `None` for `[@]` and `[*]`.
    fn selection<'a>(&mut self, form: &'a Form) -> Option<Selection<'a>> {
        match form {
            Form::Each | Form::Joined => None,
            Form::One(selector) => Some(Selection { first: (selector, self.stacks.pop_value()), last: None }),
            Form::Range(first, last) => {
                let last = Some((last, self.stacks.pop_value()));
                Some(Selection { first: (first, self.stacks.pop_value()), last })
            }
        }
    }

    /// An index as zsh counts, from 1.
    #[inline]
    fn index(&mut self, text: &Value) -> Run<i64> {
        let index = self.evaluate(text)?;
        Ok(index.saturating_add((index >= 0 && self.options.has(Flag::KshArrays)).into()))
    }

    /// `$name[key]`, which spares the work of fetching the whole.
    pub fn element_of(&mut self, slot: Slot, key: &Value) -> Run<Operand> {
        let data = match &self.variables.get(slot).content {
            Content::Keyed(table) => table.get(key).cloned(),
            Content::Computed if slot.is_zsh_table() => self.special_entry(slot, key)?,
            Content::Indexed(array)
                if matches!(**array, Indexed::Dense(_)) && !self.options.has(Flag::ZeroSubscript) =>
            {
                let index = self.index(key)?;
                let Content::Indexed(array) = &self.variables.get(slot).content else { return Ok(Operand::NONE) };
                let data = array.get(from_start(index, array.len()) - 1).cloned().into();
                let shown = index - i64::from(index > 0 && self.options.has(Flag::KshArrays));
                return Ok(Operand { data, origin: Origin::Element(slot, Key::Index(shown)) });
            }
            _ => {
                let operand = self.fetch(slot)?;
                return self.select(operand, &Selection { first: (&PLAIN, key.clone()), last: None }, Wants::default());
            }
        };
        Ok(Operand { data: data.into(), origin: Origin::Element(slot, Key::Name(key.clone())) })
    }

    pub fn variable_subscript(&mut self, slot: Slot, form: &Form, wants: Wants) -> Run<Operand> {
        if matches!(form, Form::One(selector) if *selector == PLAIN) && !wants.keys {
            let key = self.stacks.pop_value();
            return self.element_of(slot, &key);
        }
        let operand = self.fetch(slot)?;
        self.subscript(operand, form, wants)
    }

    pub fn subscript(&mut self, mut operand: Operand, form: &Form, wants: Wants) -> Run<Operand> {
        if let Some(selection) = self.selection(form) {
            return self.select(operand, &selection, wants);
        }
        if let Data::Many { items, joined } = &mut operand.data {
            *joined = *form == Form::Joined && !matches!(operand.origin, Origin::Special(b'@'));
            if let Items::Keyed(table) = items {
                *items = Items::List(wants.of(table.iter())?);
            }
        }
        Ok(operand)
    }

    fn select(&mut self, Operand { data, origin }: Operand, selection: &Selection<'_>, wants: Wants) -> Run<Operand> {
        let search = selection.first.0.search;
        let origin = match origin {
            Origin::Variable(slot) if search.is_none() => Origin::Element(slot, Key::Name(selection.key())),
            origin => origin,
        };
        let has_keys = matches!(data, Data::Many { .. }) && !matches!(origin, Origin::Result);
        let wants = if has_keys { wants } else { Wants::default() };
        let shows_index =
            if matches!(search, Some(b'i' | b'I')) { wants.keys || !wants.values } else { wants.keys && !wants.values };
        let elements;
        let subject = match &data {
            Data::Unset => return Ok(Operand { data, origin }),
            Data::Many { items: Items::Keyed(table), .. } => {
                return Ok(Operand { data: self.look_up(table, selection, wants)?, origin });
            }
            Data::Many { items, .. } => {
                elements = items.as_slice();
                Subject::Elements(&elements)
            }
            Data::One(text) => Subject::Text(text),
        };
        if shows_index && selection.last.is_some() && search.is_none() {
            return Err(self.abort("invalid subscript"));
        }
        if shows_index && selection.last.is_none() {
            let mut index = self.place_of(subject, &selection.first, false)?;
            if let Subject::Elements(elements) = subject {
                index = from_start(index, elements.len());
            }
            return Ok(Operand::result(Value::number(
                index - i64::from(index > 0 && self.options.has(Flag::KshArrays)),
            )));
        }
        let (first, last) = self.ends(subject, selection)?;
        let data = match (subject, &data) {
            (Subject::Elements(elements), &Data::Many { joined, .. }) => {
                let (start, end) = (from_start(first, elements.len()), from_start(last, elements.len()));
                match selection.last {
                    None => usize::try_from(start - 1).ok().and_then(|index| elements.get(index)).cloned().into(),
                    // A range that starts outside the array, and is wider than one, has one empty element.
                    Some(_) if (first < 0 && start < 1) || start.max(1) > elements.len() as i64 => {
                        let is_wide = if first < 0 { end >= start } else { end > start.max(1) };
                        Data::list(is_wide.then_some(Value::EMPTY), joined)?
                    }
                    Some(_) => {
                        let range = (start.max(1) - 1) as usize..end.clamp(0, elements.len() as i64) as usize;
                        self.process.tick(range.len() / 4)?;
                        Data::list(elements.get(range).unwrap_or_default().iter().cloned(), joined)?
                    }
                }
            }
            (Subject::Text(text), _) => {
                let utf8 = self.utf8();
                self.process.tick(text.len() / 512)?;
                let length = if first.min(last) < 0 { characters::count(text, utf8) } else { 0 };
                let (start, end) = (from_start(first, length).max(1) - 1, from_start(last, length));
                Data::One(characters_of(text, start as usize, end.saturating_sub(start).max(0) as usize, utf8))
            }
            _ => Data::Unset,
        };
        Ok(Operand { data, origin })
    }

    /// The first and the last index that a subscript takes. They may count from the end.
    fn ends(&mut self, subject: Subject<'_>, selection: &Selection<'_>) -> Run<(i64, i64)> {
        let first = self.place_of(subject, &selection.first, false)?;
        let last = match &selection.last {
            Some(last) => self.place_of(subject, last, true)?,
            None if selection.first.0.by_words => self.place_of(subject, &selection.first, true)?,
            None => first,
        };
        Ok(if (first, last) == (0, 0) && self.options.has(Flag::ZeroSubscript) { (1, 1) } else { (first, last) })
    }

    fn place_of(&mut self, subject: Subject<'_>, (selector, word): &(&Selector, Value), is_end: bool) -> Run<i64> {
        let (Subject::Text(text), true) = (subject, selector.by_words) else {
            return if selector.search.is_some() {
                self.search(subject, selector, word, is_end)
            } else {
                self.index(word)
            };
        };
        let separator = selector.separator.as_ref().map(|separator| self.argument(separator)).transpose()?;
        let places = self.word_places(text, separator.as_deref())?;
        let number = match selector.search {
            None => from_start(self.index(word)?, places.len()).clamp(1, places.len().max(1) as i64),
            Some(_) => {
                let words = Counted::collect(places.iter().map(|place| text.slice(place.clone())))?;
                self.search(Subject::Elements(&words), selector, word, false)?
            }
        };
        let place = usize::try_from(number - 1).ok().and_then(|index| places.get(index));
        let count = |end: usize| characters::count(&text[..end], self.utf8()) as i64;
        Ok(place.map_or(0, |place| if is_end { count(place.end) } else { count(place.start) + 1 }))
    }

    /// Where the words of a text lie. None is empty.
    pub fn word_places(&self, text: &[u8], separator: Option<&[u8]>) -> Run<Counted<Range<usize>>> {
        let (mut places, mut at, separators) = (Counted::new(), 0, self.separators());
        while at < text.len() {
            let rest = &text[at..];
            let (length, gap) = match separator {
                Some(b"") => (characters::first_length(rest, self.utf8()), 0),
                Some(separator) => (memchr::memmem::find(rest, separator).unwrap_or(rest.len()), separator.len()),
                None => {
                    let length = separators.field_length(rest);
                    (length, if length < rest.len() { separators.classify(&rest[length..]).1 } else { 0 })
                }
            };
            self.process.tick(1 + length / 64)?;
            places.extend((length > 0).then_some(at..at + length))?;
            at += length + gap;
        }
        Ok(places)
    }

    /// With no match, one past the end, or 0 when searching backward.
    fn search(&mut self, subject: Subject<'_>, selector: &Selector, word: &Value, is_end: bool) -> Run<i64> {
        let nth = selector.nth.as_ref().map_or(Ok(1), |text| self.flag_number(text))?;
        let is_backward = selector.search.is_some_and(|letter| letter.is_ascii_uppercase()) != (nth < 0);
        let mut starts = Counted::new();
        let length = match subject {
            Subject::Elements(elements) => elements.len(),
            Subject::Text(text) if text.is_empty() => return Ok(0),
            Subject::Text(text) => {
                let lengths = characters::iterate(text, self.utf8()).map(<[u8]>::len);
                starts.extend([0].into_iter().chain(lengths.scan(0, |at, length| {
                    *at += length;
                    Some(*at)
                })))?;
                starts.len() - 1
            }
        };
        let begin = selector
            .begin
            .as_ref()
            .map(|text| self.flag_number(text))
            .transpose()?
            .map(|index| from_start(index, length).max(0) as usize);
        let pattern = if selector.is_exact {
            self.zsh_pattern(&self.escaped_pattern(word), false)?
        } else {
            self.zsh_pattern(word, false)?
        };
        let (mut places, mut left) = (
            if is_backward { 1..=begin.unwrap_or(length).min(length) } else { begin.unwrap_or(1).max(1)..=length },
            nth.unsigned_abs().max(1),
        );
        while let Some(place) = if is_backward { places.next_back() } else { places.next() } {
            self.process.tick(1)?;
            let is_match = match subject {
                Subject::Elements(elements) if selector.is_exact => elements[place - 1] == *word,
                Subject::Elements(elements) => self.glob_matches(&pattern, &elements[place - 1])?,
                Subject::Text(text) if is_end => self.suffix_match(&pattern, &text[..starts[place]], false)?.is_some(),
                Subject::Text(text) => self.prefix_match(&pattern, text, starts[place - 1], true)?.is_some(),
            };
            left -= u64::from(is_match);
            if left == 0 {
                return Ok(place as i64);
            }
        }
        Ok(if is_backward { 0 } else { length as i64 + 1 })
    }

    fn look_up(&mut self, table: &Keyed, selection: &Selection<'_>, mut wants: Wants) -> Run<Data> {
        let (selector, word) = (selection.first.0, selection.key());
        let Some(search) = selector.search else {
            return Ok(table
                .get(&word)
                .map(|value| if wants.keys && !wants.values { word.clone() } else { value.clone() })
                .into());
        };
        wants.keys |= matches!(search, b'i' | b'I') && !wants.values;
        let mut found = Counted::new();
        for (key, value) in table.iter() {
            self.process.tick(1)?;
            let (pattern, subject) = match search.to_ascii_lowercase() {
                b'k' => (key, &word),
                b'i' => (&word, key),
                _ => (&word, value),
            };
            if if selector.is_exact {
                pattern == subject
            } else {
                self.zsh_pattern(pattern, false).and_then(|pattern| self.glob_matches(&pattern, subject))?
            } {
                found.push((key, value))?;
                if search.is_ascii_lowercase() {
                    break;
                }
            }
        }
        wants.of(found.iter().copied()).map(Data::array)
    }

    /// `name[key]=value`, with a subscript that has no flags.
    pub fn set_element(&mut self, slot: Slot, key: &Value, value: Value, append: bool) -> Run {
        self.assign_selection(
            slot,
            &Selection { first: (&PLAIN, key.clone()), last: None },
            Assigned::One(value),
            append,
        )
    }

    /// The subscript's words are on top of the value stack, and `take` gets what was pushed before them.
    pub fn assign_subscript(
        &mut self,
        slot: Slot,
        form: &Form,
        append: bool,
        take: impl FnOnce(&mut Self) -> Run<Assigned>,
    ) -> Run {
        let whole = || Selection { first: (&PLAIN, Value::number(1)), last: Some((&PLAIN, Value::number(-1))) };
        let (selection, assigned) = (self.selection(form), take(self)?);
        if selection.is_none() && self.is_keyed(slot)? {
            return Err(self.abort(text!(self.shared.name(slot), ": attempt to set slice of associative array")));
        }
        self.assign_selection(slot, &selection.unwrap_or_else(whole), assigned, append)
    }

    /// The same for a subscript that has not been expanded.
    pub fn assign_written(&mut self, slot: Slot, subscript: &[u8], assigned: Assigned, append: bool) -> Run {
        let _depth = self.process.descend()?;
        let parsed = self.parse_text(subscript, tellin_syntax::zsh::parse_subscript)?;
        self.run(&self.compiler().lone_selection(&parsed.0)?, 0)?;
        self.assign_subscript(slot, &parsed.0.form, append, |_| Ok(assigned))
    }

    fn assign_selection(&mut self, slot: Slot, selection: &Selection<'_>, assigned: Assigned, append: bool) -> Run {
        let refuse = |shell: &mut Self, fault: &str| Err(shell.abort(text!(shell.shared.name(slot), ": ", fault)));
        if self.is_keyed(slot)? {
            return match assigned {
                Assigned::One(value) if selection.first.0.search.is_none() => {
                    self.set_entry(slot, &selection.key(), value, append)
                }
                _ => refuse(self, "attempt to set slice of associative array"),
            };
        }
        // The array is let go before it is changed, or it would be copied.
        let (text, (first, last)) = match self.array_content(slot)? {
            Content::Indexed(array) => {
                (None, self.ends(Subject::Elements(&Items::Indexed(array).as_slice()), selection)?)
            }
            content => match content.scalar() {
                Some(text) => (Some(text.clone()), self.ends(Subject::Text(&text), selection)?),
                None => (None, self.ends(Subject::Elements(&[]), selection)?),
            },
        };
        if (first, last) == (0, 0) {
            return refuse(self, "assignment to invalid subscript range");
        }
        let range = |length: usize| {
            let start = (from_start(first, length).max(1) - 1) as usize;
            start..(from_start(last, length).max(0) as usize).max(start)
        };
        match (text, assigned) {
            (Some(_), Assigned::Many(_)) => refuse(self, "attempt to assign array value to non-array"),
            (Some(text), Assigned::One(value)) => {
                let (utf8, Range { start, end }) = (self.utf8(), range(characters::count(&text, self.utf8())));
                let [start, end] =
                    [if append { end } else { start }, end].map(|index| characters::offset(&text, index, utf8));
                self.process.tick(text.len() / 64)?;
                self.set_scalar(slot, text!(text[..start], value, text[end..]).into(), false)
            }
            (None, assigned) => self.change_array(slot, |array| splice(array, range(array.len()), assigned, append)),
        }
    }
}

/// Puts values in the place of a range, or with `append` after it. Gaps are filled with empty elements.
fn splice(array: &mut Counted<Value>, Range { mut start, end }: Range<usize>, assigned: Assigned, append: bool) -> Run {
    if append && end > start {
        start = end - usize::from(matches!(assigned, Assigned::One(_)));
    }
    let missing = start.saturating_sub(array.len());
    array.reserve(missing)?;
    array.extend(std::iter::repeat_n(Value::EMPTY, missing))?;
    let end = end.min(array.len());
    let mut values = match assigned {
        Assigned::One(value) if end == start + 1 && append => return Ok(array[start].append(&value)?),
        Assigned::One(value) if end == start + 1 => {
            array[start] = value;
            return Ok(());
        }
        Assigned::One(value) if start == array.len() => return Ok(array.push(value)?),
        Assigned::One(value) => Counted::collect([value])?,
        Assigned::Many(values) => values,
    };
    values.take_from(array, end)?;
    array.truncate(start);
    Ok(array.take_from(&mut values, 0)?)
}
