//! Words of the form `name=value`, and the elements of arrays.

use std::ops::Range;

use crate::error::{ErrorKind, Result};
use crate::lexer::{Mode, target_length};
use crate::reader::{RawWord, Reader};
use crate::scan::Group;
use crate::tree::{Argument, AssignedValue, Assignment, Element};
use crate::word::{Quoting, Tildes};

const VALUE: Quoting = Quoting::Unquoted(Tildes::InValue);

/// What stands before a value.
pub(crate) struct Target {
    name: Range<usize>,
    subscript: Option<Range<usize>>,
    append: bool,
    /// Where the value starts.
    pub value: usize,
}

impl Reader<'_> {
    /// Reads `name[subscript]+=` in sealed text, where each piece but the `=` is optional.
    pub fn assignment_target(&mut self) -> Result<Option<Target>> {
        let start = self.input.position;
        self.advance(target_length(self.input.ahead(), self.is_zsh()));
        let name = start..self.input.position;
        let mut subscript = None;
        if self.eat(b'[') {
            match self.skip_group(Group::Subscript) {
                Ok(()) => subscript = Some(name.end + 1..self.input.position - 1),
                Err(error) if error.kind == ErrorKind::Syntax => return Ok(None),
                Err(error) => return Err(error),
            }
        }
        let append = self.eat(b'+');
        Ok(self.eat(b'=').then_some(Target { name, subscript, append, value: self.input.position }))
    }

    /// Whether `word` has the form of an assignment.
    pub fn is_assignment(&mut self, word: &mut RawWord) -> Result<bool> {
        match word.text.split_at(target_length(&word.text, self.is_zsh())) {
            ([_, ..], [b'=', ..] | [b'+', b'=', ..]) => Ok(true),
            ([_, ..], [b'[', ..]) => {
                let lent = RawWord { text: word.text.clone(), nested: std::mem::take(&mut word.nested), ..*word };
                self.inside(lent, |reader, _| {
                    let target = reader.assignment_target()?;
                    word.nested = std::mem::take(&mut reader.nested);
                    Ok(target.is_some())
                })
            }
            _ => Ok(false),
        }
    }

    /// A word that has passed [`Reader::is_assignment`].
    pub fn assignment(&mut self, word: RawWord) -> Result<Argument> {
        let (text, array) = (word.text.clone(), word.array);
        self.charge(size_of::<Assignment>())?;
        self.inside(word, |reader, range| {
            let Some(target) = reader.assignment_target()? else {
                return reader.word_at(range, Quoting::Unquoted(Tildes::AtStart)).map(Argument::Word);
            };
            let (subscript, selection) = match target.subscript {
                Some(range) if reader.is_zsh() => (None, Some(reader.subscript(range)?)),
                range => (range.map(|range| reader.word_at(range, Quoting::Subscript)).transpose()?, None),
            };
            let value = if array && text.get(target.value) == Some(&b'(') {
                AssignedValue::Array(reader.elements(target.value + 1..range.end - 1)?)
            } else {
                AssignedValue::Scalar(reader.word_at(target.value..range.end, VALUE)?)
            };
            let name = text.slice(target.name);
            Ok(Argument::Assignment(Box::new(Assignment {
                name,
                subscript,
                selection,
                append: target.append,
                value,
                text,
            })))
        })
    }

    /// The words that [`Reader::skip_elements`] has left in a range.
    pub fn elements(&mut self, range: Range<usize>) -> Result<Vec<Element>> {
        self.within(range, |reader| {
            let mut elements = Vec::new();
            while reader.peek().is_some() {
                let start = reader.input.position;
                reader.skip_word(Mode::Element)?;
                reader.charge(2 * size_of::<Element>())?;
                elements.push(reader.within(start..reader.input.position, Self::element)?);
                let separated = reader.peek().is_some();
                reader.advance(separated.into());
            }
            Ok(elements)
        })
    }

    fn element(&mut self) -> Result<Element> {
        let range = self.input.position..self.input.limit;
        if self.peek() == Some(b'[')
            && let Some(Target { subscript: Some(subscript), append, value, .. }) = self.assignment_target()?
        {
            let subscript = self.word_at(subscript, Quoting::Subscript)?;
            let value = self.word_at(value..range.end, VALUE)?;
            return Ok(Element::Keyed { subscript, append, value, text: self.input.slice(range) });
        }
        self.word_at(range, Quoting::Unquoted(Tildes::AtStart)).map(Element::Word)
    }
}
