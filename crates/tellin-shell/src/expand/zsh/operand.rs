//! The first of zsh's rules for `${…}`: finding the value, and the operators that work on it as a whole.

use std::borrow::Cow;

use tellin_kernel::memory::Counted;
use tellin_kernel::spend_fuel;
use tellin_syntax::tree::TestKind;
use tellin_syntax::zsh::tree::{Argument, Combination, Flags};
use tellin_text::zsh::escape::Escapes;

use super::Assigned;
use crate::code::Wants;
use crate::expand::operand::{Data, Items, Operand, Origin};
use crate::interrupt::{Interrupt, Run};
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;
use crate::variables::{Content, Indexed, Key, Keyed, Slot};

impl Items {
    pub fn as_slice(&self) -> Cow<'_, [Value]> {
        match self {
            Items::Arguments(arguments) => Cow::Borrowed(arguments),
            Items::List(values) => Cow::Borrowed(values),
            Items::Indexed(array) if let Indexed::Dense(values) = &**array => Cow::Borrowed(values),
            _ => self.iter().inspect(|_| spend_fuel(1)).cloned().collect(),
        }
    }

    pub fn into_list(self) -> Run<Counted<Value>> {
        spend_fuel(self.len() / 2);
        if let Items::List(values) = self { Ok(values) } else { Ok(Counted::collect(self.iter().cloned())?) }
    }
}

impl Data {
    pub fn or_empty(self) -> Data {
        if let Data::Unset = self { Data::One(Value::EMPTY) } else { self }
    }

    /// An array that double quotes would join.
    pub fn array(values: Counted<Value>) -> Data {
        Data::Many { items: Items::List(values), joined: true }
    }
}

impl Wants {
    /// What is shown of these entries.
    pub fn of<'a>(self, entries: impl Iterator<Item = (&'a Value, &'a Value)>) -> Run<Counted<Value>> {
        let shown =
            entries.flat_map(|(key, value)| [self.keys.then_some(key), (self.values || !self.keys).then_some(value)]);
        Ok(Counted::collect(shown.flatten().cloned())?)
    }

    fn of_table(self, table: &Keyed) -> Run<Items> {
        self.of(table.iter()).map(Items::List)
    }
}

impl Shell<'_> {
    /// An array joined by the `j` flag, or else by the first character of `IFS`.
    pub fn join_with(&mut self, data: Data, separator: Option<&Argument>) -> Run<Data> {
        let Data::Many { items, .. } = data else { return Ok(data) };
        Ok(Data::One(match separator {
            Some(separator) => self.argument(separator).and_then(|separator| self.joined(items.iter(), &separator))?,
            None => self.joined(items.iter(), self.separators().first())?,
        }))
    }

    pub fn scalar_of(&mut self, data: Data) -> Run<Value> {
        Ok(if let Data::One(value) = self.join_with(data, None)? { value } else { Value::EMPTY })
    }

    pub fn argument(&mut self, argument: &Argument) -> Run<Value> {
        match argument {
            Argument::Literal(text) => Ok(Value::new(text)),
            Argument::Variable(name) => Ok(self.text_of(name)?.unwrap_or_else(|| text!("$", name).into())),
            Argument::Escaped(text) => {
                let mut decoded = Vec::new();
                Escapes::QUOTED.decode(text, self.utf8(), &mut decoded);
                Ok(decoded.into())
            }
        }
    }

    /// A number in a flag, whose text may hold expansions.
    pub fn flag_number(&mut self, text: &[u8]) -> Run<i64> {
        let text =
            if text.iter().any(|byte| b"$`".contains(byte)) { self.expand_quoted(text)? } else { Value::new(text) };
        self.evaluate(&text)
    }

    #[inline]
    pub fn fetch(&mut self, slot: Slot) -> Run<Operand> {
        let slot = self.array_slot(slot)?.unwrap_or(slot);
        if slot == Slot::ZSH_ARGV && matches!(self.variables.get(slot).content, Content::Computed) {
            return Ok(Operand { origin: Origin::Variable(slot), ..self.special_operand(b'*') });
        }
        let (attributes, is_set) = (self.variables.get(slot).attributes, self.variables.get(slot).is_set());
        let data = match self.content(slot)? {
            _ if !is_set => Data::Unset,
            Content::Indexed(array) => Data::Many { items: Items::Indexed(array), joined: true },
            Content::Keyed(array) => Data::Many { items: Items::Keyed(array), joined: true },
            scalar => scalar.scalar().map(|value| self.formatted(value, attributes)).into(),
        };
        Ok(Operand { data, origin: Origin::Variable(slot) })
    }

    /// The parameter that `name` or `name[subscript]` spells. `None` if it spells none.
    pub fn reference(&mut self, text: &[u8]) -> Run<Option<Operand>> {
        let name = text.split(|&byte| byte == b'[').next().unwrap_or_default();
        let is_special = matches!(name, [b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!'])
            || (!name.is_empty() && name.iter().all(u8::is_ascii_digit));
        if tellin_syntax::is_name(text) {
            return self.slot(text).and_then(|slot| self.fetch(slot)).map(Some);
        }
        if !(is_special || tellin_syntax::is_name(name)) || (name != text && !text.ends_with(b"]")) {
            return Ok(None);
        }
        let _depth = self.process.descend()?;
        let word = self.parse_text(&text!("${", text, "}"), tellin_syntax::parse_quoted_text)?;
        self.run(&self.compiler().lone_reference(&word.0)?, 0)?;
        Ok(Some(self.stacks.pop_operand()))
    }

    /// `(P)`
    pub fn follow_name(&mut self, pointer: Data) -> Run<Operand> {
        let name = match pointer {
            Data::Many { items, .. } => items.iter().next().cloned().unwrap_or_default(),
            data => self.scalar_of(data)?,
        };
        // What follows a name and is no subscript is dropped.
        let length = name.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        let name = if length > 0 && name.get(length) != Some(&b'[') { &name[..length] } else { &name[..] };
        Ok(self.reference(name)?.unwrap_or(Operand::NONE))
    }

    /// `(t)`
    pub fn type_of(&mut self, Operand { data, origin }: Operand) -> Run<Data> {
        Ok(match (origin.slot(), origin) {
            (Some(slot), _) => self.describe_type(slot)?.into(),
            (_, Origin::Positional(_)) if data.is_set() => Data::One("array-special".into()),
            (_, Origin::Special(b'@' | b'*')) => Data::One("array-readonly-special".into()),
            _ => data,
        })
    }

    /// With `whole`, the operand is a variable with no subscript.
    pub fn settle(
        &mut self,
        Operand { mut data, origin }: Operand,
        flags: &Flags,
        [quoted, tests, whole]: [bool; 3],
    ) -> Run<Operand> {
        if flags.is_set {
            return Ok(Operand::result(Value::number(u8::from(!matches!(data, Data::Unset)))));
        }
        match &mut data {
            Data::Unset if !tests && self.options.has(Flag::NoUnset) => {
                return Err(self.abort(text!(self.origin_name(&origin), ": parameter not set")));
            }
            Data::Many { items, .. } if whole && self.options.has(Flag::KshArrays) && !flags.indirect => {
                let first = if let Items::Keyed(table) = items { table.get(b"0") } else { items.iter().next() };
                data = first.cloned().into();
            }
            Data::Many { items, joined } => {
                if let (Items::Keyed(table), true) = (&items, flags.keys) {
                    *items = Wants::from(flags).of_table(table)?;
                }
                *joined &= !flags.each;
                if *joined && quoted && !flags.length {
                    data = self.join_with(data, flags.join.as_ref())?;
                }
            }
            _ => {}
        }
        Ok(Operand { data, origin })
    }

    /// Whether `${name-word}` and its kin give the parameter itself.
    pub fn zsh_keeps(data: &Data, kind: TestKind, colon: bool) -> bool {
        let is_present = match data {
            Data::Unset => false,
            Data::One(value) => !colon || !value.is_empty(),
            Data::Many { items, .. } => !colon || items.len() > 0,
        };
        is_present != (kind == TestKind::Alternative)
    }

    /// An operand of the values that lie above `mark`.
    pub fn gather(&mut self, mark: usize) -> Run<Operand> {
        let mut values = self.stacks.take_values(mark)?;
        let is_array = std::mem::take(&mut self.words.saw_array) || values.len() > 1;
        Ok(if is_array { Data::array(values) } else { Data::One(values.pop().unwrap_or_default()) }.into())
    }

    /// `${name=word}` and `${name::=word}`
    pub fn assign_operand(&mut self, origin: Origin, word: Data, flags: &Flags) -> Run<Operand> {
        let assigned = if flags.as_array == 0 {
            Assigned::One(self.scalar_of(word)?)
        } else {
            Assigned::Many(match word {
                word if flags.splits == Some(true) || flags.split.is_some() => {
                    let (text, separator) =
                        (self.scalar_of(word)?, flags.split.as_ref().map(|each| self.argument(each)).transpose()?);
                    self.split(&text, separator.as_deref())?.words
                }
                Data::Many { items, .. } => items.into_list()?,
                word => Counted::collect(
                    [self.scalar_of(word)?].into_iter().filter(|text| flags.as_array == 1 || !text.is_empty()),
                )?,
            })
        };
        let data = match (origin, assigned) {
            (Origin::Variable(slot), assigned) => {
                if flags.as_array > 1 {
                    self.writable(slot, "array").and_then(|slot| self.table_mut(slot).map(drop))?;
                }
                match assigned {
                    Assigned::One(value) => self.set_scalar(slot, value, false)?,
                    Assigned::Many(values) => self.set_array(slot, values, false)?,
                }
                self.fetch(slot)?.data
            }
            (Origin::Element(slot, key), Assigned::One(value)) => {
                self.set_element(slot, &key.into_text(), value.clone(), false).map(|()| Data::One(value))?
            }
            (Origin::Positional(index @ 1..), Assigned::One(value)) => {
                let index = Key::Index(i64::from(index) - i64::from(self.options.has(Flag::KshArrays)));
                self.set_element(Slot::ZSH_ARGV, &index.into_text(), value.clone(), false).map(|()| Data::One(value))?
            }
            (origin, _) => return Err(self.abort(text!("not an identifier: ", self.origin_name(&origin)))),
        };
        Ok(data.into())
    }

    /// `${name?message}`
    pub fn fail_missing(&mut self, operand: &Operand, message: Option<&[u8]>) -> Interrupt {
        self.fatal(text!(self.origin_name(&operand.origin), ": ", message.unwrap_or(b"parameter not set")))
    }

    /// `:|`, `:*`, `:^` and `:^^`
    pub fn combine(&mut self, data: Data, combination: Combination, other: Slot) -> Run<Data> {
        let (is_lone, other) = (!self.variables.get(other).is_set(), self.list_of(other)?);
        let (is_array, joined) = (matches!(data, Data::Many { .. }), !matches!(data, Data::Many { joined: false, .. }));
        let mut own = match data {
            Data::Unset => return Ok(data),
            Data::One(value) => Counted::collect([value])?,
            Data::Many { items, .. } => items.into_list()?,
        };
        self.process.tick(own.len() + other.len())?;
        if let Combination::Without | Combination::Common = combination {
            let _charge = tellin_kernel::memory::Charge::new(other.len() * 2 * size_of::<&Value>())?;
            let members: std::collections::HashSet<&Value, foldhash::fast::FixedState> = other.iter().collect();
            own.retain(|value| members.contains(value) == (combination == Combination::Common));
            return Ok(if is_array {
                Data::Many { items: Items::List(own), joined }
            } else {
                Data::One(own.pop().unwrap_or_default())
            });
        }
        if (own.is_empty() || other.is_empty()) && (is_lone || combination == Combination::ZipLongest) {
            return Data::list(own.iter().chain(other.iter()).cloned(), joined);
        }
        let count =
            if combination == Combination::Zip { own.len().min(other.len()) } else { own.len().max(other.len()) };
        Data::list(
            own.iter()
                .cycle()
                .zip(other.iter().cycle())
                .take(count)
                .flat_map(|(left, right)| [left.clone(), right.clone()]),
            joined,
        )
    }

    /// `${name:offset:length}`, which counts from 0.
    pub fn zsh_slice(&mut self, Operand { data, origin }: Operand, offset: i64, length: Option<i64>) -> Run<Data> {
        let has_zero = matches!(origin, Origin::Special(b'@' | b'*') | Origin::Variable(Slot::ZSH_ARGV));
        let utf8 = self.utf8();
        let total = match &data {
            Data::Unset => return Ok(data),
            Data::One(value) => tellin_text::characters::count(value, utf8),
            Data::Many { items, .. } => items.len() + usize::from(has_zero),
        } as i64;
        self.process.tick(total as usize / 256)?;
        let start = if offset < 0 { offset.saturating_add(total).max((has_zero).into()) } else { offset.min(total) };
        let end = match length {
            None => total,
            Some(length @ 0..) => start.saturating_add(length).min(total),
            Some(length) if length.saturating_add(total) >= start => length + total,
            Some(length) => {
                return Err(self.abort(text!(
                    "substring expression: ",
                    Value::number(length.saturating_add(total)),
                    " < ",
                    Value::number(start)
                )));
            }
        };
        let (start, count) = (start as usize, (end - start).max(0) as usize);
        match data {
            Data::Many { items, joined } if has_zero => {
                Data::list([&self.zero()].into_iter().chain(items.iter()).skip(start).take(count).cloned(), joined)
            }
            Data::Many { items, joined } => Data::list(items.as_slice()[start..][..count].iter().cloned(), joined),
            data => {
                self.scalar_of(data).map(|value| Data::One(super::subscript::characters_of(&value, start, count, utf8)))
            }
        }
    }
}
