//! Parameters as operands: fetching them, and the operators that ask whether they are set.

use tellin_kernel::memory::{Buffer, Counted};
use tellin_syntax::tree::TestKind;
use triomphe::Arc;

use crate::code::Quoting;
use crate::interrupt::{Interrupt, Run};
use crate::machine::{Positional, Shell};
use crate::options::Flag;
use crate::value::{Value, decimal};
use crate::variables::{Attributes, Content, Indexed, Key, Keyed, Slot, Target};

pub struct Operand {
    pub data: Data,
    pub origin: Origin,
}

pub enum Data {
    Unset,
    One(Value),
    /// `joined` tells `*` from `@`.
    Many {
        items: Items,
        joined: bool,
    },
}

/// A list, shared with its variable until an operator changes it.
pub enum Items {
    Indexed(Arc<Indexed>),
    Keyed(Arc<Keyed>),
    Arguments(Positional),
    List(Counted<Value>),
}

/// The parameter that an operand came from.
pub enum Origin {
    Variable(Slot),
    Element(Slot, Key),
    Elements(Slot, bool),
    Positional(u32),
    Special(u8),
    /// `${!name}`, where the variable names nothing.
    Pointer(Slot),
    Result,
}

impl Items {
    pub fn len(&self) -> usize {
        match self {
            Items::Indexed(array) => array.len(),
            Items::Keyed(array) => array.len(),
            Items::Arguments(arguments) => arguments.len(),
            Items::List(values) => values.len(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Value> {
        let (slice, other): (&[Value], Option<Box<dyn Iterator<Item = &Value>>>) = match self {
            Items::Arguments(arguments) => (arguments, None),
            Items::List(values) => (values, None),
            Items::Indexed(array) => match &**array {
                Indexed::Dense(values) => (values, None),
                sparse => (&[], Some(Box::new(sparse.iter_from(0).map(|(_, value)| value)))),
            },
            Items::Keyed(array) => (&[], Some(Box::new(array.iter().map(|(_, value)| value)))),
        };
        slice.iter().chain(other.into_iter().flatten())
    }
}

impl Data {
    pub fn list(values: impl IntoIterator<Item = Value>, joined: bool) -> Run<Data> {
        Ok(Data::Many { items: Items::List(Counted::collect(values)?), joined })
    }

    pub fn is_set(&self) -> bool {
        match self {
            Data::Unset => false,
            Data::One(_) => true,
            Data::Many { items, .. } => items.len() > 0,
        }
    }
}

impl From<Option<Value>> for Data {
    #[inline]
    fn from(value: Option<Value>) -> Data {
        value.map_or(Data::Unset, Data::One)
    }
}

impl Operand {
    pub const NONE: Operand = Operand { data: Data::Unset, origin: Origin::Result };

    pub fn result(value: Value) -> Operand {
        Operand { data: Data::One(value), origin: Origin::Result }
    }
}

impl Origin {
    pub fn slot(&self) -> Option<Slot> {
        match *self {
            Origin::Variable(slot) | Origin::Element(slot, _) | Origin::Elements(slot, _) => Some(slot),
            _ => None,
        }
    }
}

impl Shell<'_> {
    #[inline]
    pub fn variable_operand(&mut self, slot: Slot) -> Run<Operand> {
        if self.variables.get(slot).is(Attributes::NAMEREF) {
            let data = match self.resolve(slot)? {
                Some(target @ Target { subscript: Some(_), .. }) => return self.target_operand(target),
                Some(target) => self.content(target.slot)?.scalar().into(),
                None => Data::Unset,
            };
            return Ok(Operand { data, origin: Origin::Variable(slot) });
        }
        Ok(Operand { data: self.value(slot)?.into(), origin: Origin::Variable(slot) })
    }

    pub fn element_operand(&mut self, slot: Slot, key: Key) -> Run<Operand> {
        Ok(Operand { data: self.element(slot, &key)?.into(), origin: Origin::Element(slot, key) })
    }

    /// What an array expansion of this name reads.
    pub fn array_content(&mut self, slot: Slot) -> Run<Content> {
        self.array_slot(slot)?.map_or(Ok(Content::Absent), |slot| self.content(slot))
    }

    pub fn elements_operand(&mut self, slot: Slot, joined: bool) -> Run<Operand> {
        let data = match self.array_content(slot)? {
            Content::Indexed(array) => Data::Many { items: Items::Indexed(array), joined },
            Content::Keyed(array) => Data::Many { items: Items::Keyed(array), joined },
            scalar => scalar.scalar().map_or_else(|| Data::list([], joined), |value| Ok(Data::One(value)))?,
        };
        Ok(Operand { data, origin: Origin::Elements(slot, joined) })
    }

    pub fn target_operand(&mut self, Target { slot, subscript }: Target) -> Run<Operand> {
        self.process.check_stack()?;
        match subscript {
            None => self.variable_operand(slot),
            Some(subscript) if matches!(*subscript, [b'@' | b'*']) => self.elements_operand(slot, subscript[0] == b'*'),
            Some(subscript) => {
                let key = self.key_from_text(slot, &subscript)?;
                self.element_operand(slot, key)
            }
        }
    }

    #[inline]
    pub fn positional_operand(&self, index: u32) -> Operand {
        let value = match index.checked_sub(1) {
            Some(index) => self.context.positional.get(index as usize).cloned(),
            None => Some(self.zero()),
        };
        Operand { data: value.into(), origin: Origin::Positional(index) }
    }

    pub fn special_operand(&self, letter: u8) -> Operand {
        let context = &self.context;
        let data = match letter {
            b'@' | b'*' => Data::Many { items: Items::Arguments(context.positional.clone()), joined: letter == b'*' },
            b'#' => Data::One(Value::number(context.positional.len())),
            b'?' => Data::One(Value::number(context.status)),
            b'$' => Data::One(Value::number(context.shell_pid)),
            b'!' if self.is_zsh() => Data::One(Value::number(context.last_job.unwrap_or(0))),
            b'-' if self.is_zsh() => Data::One(self.options.zsh_letters().into()),
            b'!' => context.last_job.map(Value::number).into(),
            _ => Data::One(
                text!(self.options.letters(context.input == crate::machine::Input::Terminal), context.input.letter())
                    .into(),
            ),
        };
        Operand { data, origin: Origin::Special(letter) }
    }

    /// `${!name[@]}`
    pub fn keys_operand(&mut self, slot: Slot, joined: bool) -> Run<Operand> {
        let data = match self.array_content(slot)? {
            Content::Indexed(array) => Data::list(array.iter_from(0).map(|(index, _)| Value::number(index)), joined),
            Content::Keyed(array) => Data::list(array.iter().map(|(key, _)| key.clone()), joined),
            scalar => Data::list(scalar.scalar().map(|_| "0".into()), joined),
        };
        Ok(Operand { data: data?, origin: Origin::Result })
    }

    /// `${!prefix@}`
    pub fn names_operand(&self, prefix: &[u8], joined: bool) -> Run<Operand> {
        let names = self.sorted_variables()?.into_iter();
        let names = names.filter(|(name, slot)| name.starts_with(prefix) && self.variables.get(*slot).is_set());
        let data = Data::list(names.map(|(name, _)| name), joined)?;
        // Unlike `$*`, this is joined even without quotes.
        Ok(if joined && data.is_set() { Data::from(self.operand_value(data)?) } else { data }.into())
    }

    pub fn sorted_variables(&self) -> Run<Vec<(Value, Slot)>> {
        let mut names: Vec<_> = self.variables.iter().map(|(slot, _)| (self.shared.name(slot), slot)).collect();
        self.process.tick(names.len())?;
        names.retain(|(name, slot)| match self.is_zsh() {
            true => tellin_syntax::is_name(name) && (slot.is_zsh() || Slot::of_zsh(name).is_none()),
            false => !slot.is_zsh(),
        });
        names.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        Ok(names)
    }

    /// `${!name}`
    pub fn indirect(&mut self, pointer: Operand) -> Run<Operand> {
        if let Origin::Variable(slot) = pointer.origin
            && self.variables.get(slot).is(Attributes::NAMEREF)
            && let Some(target) = self.resolve(slot)?.filter(|target| target.slot != slot)
        {
            let subscript = target.subscript.map(|subscript| text!("[", subscript, "]")).unwrap_or_default();
            return Ok(Operand::result(text!(self.shared.name(target.slot), subscript).into()));
        }
        if !pointer.data.is_set() {
            return match pointer.origin.slot() {
                Some(slot) if !self.variables.get(slot).exists() => {
                    Err(self.abort(text!(self.origin_name(&pointer.origin), ": invalid indirect expansion")))
                }
                slot => Ok(Operand { data: Data::Unset, origin: slot.map_or(pointer.origin, Origin::Pointer) }),
            };
        }
        let name = self.operand_value(pointer.data)?.unwrap_or_default();
        match *name {
            [letter @ (b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!')] => Ok(self.special_operand(letter)),
            [b'0'..=b'9', ..] if let Some(index) = decimal(&name) => {
                Ok(self.positional_operand(u32::try_from(index).unwrap_or(u32::MAX)))
            }
            _ => match self.named(&name)? {
                Some(target) => self.target_operand(target),
                None => Err(self.abort(text!(name, ": invalid variable name"))),
            },
        }
    }

    /// The operand as one value, where nothing is split.
    #[inline]
    pub fn operand_value(&self, data: Data) -> Run<Option<Value>> {
        match data {
            Data::Unset => Ok(None),
            Data::One(value) => Ok(Some(value)),
            Data::Many { items, joined } => self.join(&items, joined).map(Some),
        }
    }

    /// Makes an operator's result join with spaces, as `$@` does.
    pub fn keep_spaces(&mut self) {
        if let Some(Operand { data: Data::Many { items, .. }, .. }) = self.stacks.operands.last_mut()
            && let Items::List(values) = items
        {
            *items = Items::Arguments(Positional::new(std::mem::take(values), 0));
        }
    }

    fn join(&self, items: &Items, joined: bool) -> Run<Value> {
        let separators = self.separators();
        // Once an operator has made the list, bash joins even `@` as it does `*`.
        let joined = joined || (matches!(items, Items::List(_)) && !separators.is_empty() && !self.is_zsh());
        self.joined(items.iter(), if joined { separators.first() } else { b" " })
    }

    pub fn joined<'a>(&self, values: impl Iterator<Item = &'a Value>, separator: &[u8]) -> Run<Value> {
        let mut text = Buffer::new();
        for (index, value) in values.enumerate() {
            self.process.tick(1 + value.len() / 64)?;
            text.extend(if index > 0 { separator } else { b"" })?;
            text.extend(value)?;
        }
        Ok(Value::new(&text))
    }

    pub(super) fn origin_name(&self, origin: &Origin) -> Vec<u8> {
        match origin {
            Origin::Variable(slot) => self.shared.name(*slot).to_vec(),
            Origin::Element(slot, key) => text!(self.shared.name(*slot), "[", key.clone().into_text(), "]"),
            Origin::Elements(slot, joined) => text!(self.shared.name(*slot), if *joined { "[*]" } else { "[@]" }),
            Origin::Positional(index) => Value::number(*index).to_vec(),
            Origin::Special(letter) => vec![*letter],
            Origin::Pointer(slot) => text!("!", self.shared.name(*slot)),
            Origin::Result => Vec::new(),
        }
    }

    /// `set -u`
    #[inline]
    pub fn require(&mut self, operand: &Operand) -> Run {
        match operand.data {
            Data::Unset if self.options.has(Flag::NoUnset) => Err(self.unbound(&operand.origin)),
            _ => Ok(()),
        }
    }

    #[cold]
    pub(super) fn unbound(&mut self, origin: &Origin) -> Interrupt {
        let sigil = if matches!(origin, Origin::Positional(_) | Origin::Special(_)) { "$" } else { "" };
        self.fatal(text!(sigil, self.origin_name(origin), ": unbound variable"))
    }

    /// Whether `${name-word}` and its kin give the parameter itself.
    pub fn keeps(&self, data: &Data, kind: TestKind, colon: bool, quoting: Quoting) -> bool {
        let present = match data {
            Data::One(value) if colon => !value.is_empty(),
            Data::Many { items, joined } if colon => {
                let unseparated = *joined && quoting == Quoting::Quoted && self.separators().is_empty();
                (items.len() > 1 && !unseparated) || items.iter().any(|item| !item.is_empty())
            }
            data => data.is_set(),
        };
        present != (kind == TestKind::Alternative)
    }

    /// `${name=value}`
    pub fn assign_default(&mut self, origin: Origin, value: Value) -> Run<Operand> {
        let assigned = match &origin {
            Origin::Variable(slot) => self.assign(*slot, value)?,
            Origin::Element(slot, key) => self.assign_element(*slot, key.clone(), value, false)?,
            Origin::Elements(..) => return Err(self.abort(text!(self.origin_name(&origin), ": bad array subscript"))),
            _ => return Err(self.abort(text!("$", self.origin_name(&origin), ": cannot assign in this way"))),
        };
        match origin {
            Origin::Element(slot, key) if assigned => self.element_operand(slot, key),
            Origin::Variable(slot) if assigned => self.variable_operand(slot),
            _ => Err(self.assignment_failed()),
        }
    }

    /// `${name?message}`
    pub fn fail_unset(&mut self, operand: &Operand, colon: bool, message: Option<&[u8]>) -> Interrupt {
        let standard: &[u8] = if colon { b"parameter null or not set" } else { b"parameter not set" };
        self.fatal(text!(self.origin_name(&operand.origin), ": ", message.unwrap_or(standard)))
    }
}

impl From<Data> for Operand {
    #[inline]
    fn from(data: Data) -> Operand {
        Operand { data, origin: Origin::Result }
    }
}
