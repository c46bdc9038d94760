//! Variables by zsh's rules: arrays have no gaps, a refused assignment is an error, and a value is padded or changed
//! in case when it is read.

mod format;
mod special;

use tellin_kernel::memory::Counted;
use triomphe::Arc;

pub use self::format::{float_text, integer_text};
use super::{ArrayLiteral, Attributes, Content, Indexed, Keyed, Slot, Variable};
use crate::expand::zsh::Number;
use crate::interrupt::Run;
use crate::machine::{FrameKind, Shell};
use crate::options::Flag;
use crate::value::Value;

impl Shell<'_> {
    /// The slot of a name in the running dialect.
    #[inline]
    pub fn slot(&self, name: &[u8]) -> Run<Slot> {
        self.shared.slot_in(name, self.is_zsh())
    }

    /// The value of the scalar with this name, if it is set.
    pub fn text_of(&mut self, name: &[u8]) -> Run<Option<Value>> {
        self.slot(name).and_then(|slot| self.value(slot))
    }

    /// The elements of the array with this name. A scalar is one.
    pub fn list_of(&mut self, slot: Slot) -> Run<Counted<Value>> {
        Ok(match self.array_content(slot)? {
            Content::Indexed(array) => Counted::collect(array.iter_from(0).map(|(_, value)| value.clone()))?,
            Content::Keyed(array) => Counted::collect(array.iter().map(|(_, value)| value.clone()))?,
            scalar => Counted::collect(scalar.scalar())?,
        })
    }

    pub fn set_text(&mut self, name: &[u8], value: Value) -> Run {
        self.slot(name).and_then(|slot| self.set_scalar(slot, value, false))
    }

    pub fn set_list(&mut self, name: &[u8], values: Counted<Value>) -> Run {
        self.slot(name).and_then(|slot| self.set_array(slot, values, false))
    }

    /// One of the shell's own tables.
    pub fn table(&self, slot: Slot) -> Option<&Arc<Keyed>> {
        if let Content::Keyed(table) = &self.variables.get(slot).content { Some(table) } else { None }
    }

    pub fn table_mut(&mut self, slot: Slot) -> Run<&mut Keyed> {
        let content = &mut self.variables.get_mut(slot)?.content;
        if !matches!(content, Content::Keyed(_)) {
            *content = Content::Keyed(Arc::new(Keyed::for_zsh()));
        }
        match content {
            Content::Keyed(table) => Ok(Arc::make_mut(table)),
            _ => unreachable!("it was made a table just now"),
        }
    }

    /// The variable that an assignment to `slot` writes, or the error that it is read-only.
    #[inline]
    pub fn writable(&mut self, slot: Slot, kind: &str) -> Run<Slot> {
        let slot = self.array_slot(slot)?.unwrap_or(slot);
        let variable = self.variables.get(slot);
        if variable.is(Attributes::READONLY) {
            return Err(self.abort(text!("read-only variable: ", self.shared.name(slot))));
        }
        if self.options.has(Flag::WarnCreateGlobal)
            && !variable.exists()
            && let Some(function) = self.context.frames.iter().rfind(|frame| frame.kind == FrameKind::Function)
        {
            self.report(text!(
                kind,
                " parameter ",
                self.shared.name(slot),
                " created globally in function ",
                function.name
            ));
        }
        Ok(slot)
    }

    pub fn set_scalar(&mut self, slot: Slot, value: Value, append: bool) -> Run {
        let slot = self.writable(slot, "scalar")?;
        let variable = self.variables.get(slot);
        match &variable.content {
            Content::Indexed(_) | Content::Keyed(_) if self.options.has(Flag::KshArrays) => {
                return self.set_element(slot, &"0".into(), value, append);
            }
            Content::Indexed(_) if append => return self.set_array(slot, Counted::collect([value])?, true),
            Content::Computed => return self.set_special_scalar(slot, value, append),
            _ if variable.is(Attributes::INTEGER | Attributes::FLOAT) => {
                let (mut number, radix) = self.number_and_radix(&value)?;
                if append {
                    let old = self.load_number(slot)?;
                    number = self.calculate(tellin_syntax::arithmetic::Binary::Add, old, number)?;
                }
                return self.set_number(slot, number, radix);
            }
            _ => {}
        }
        let length = self
            .variables
            .get(slot)
            .attributes
            .awaits_width()
            .then(|| tellin_text::characters::count(&value, self.utf8()));
        let variable = self.variables.get_mut(slot)?;
        variable.attributes.remove(Attributes::UNASSIGNED);
        length.into_iter().for_each(|length| variable.attributes.set_number(length));
        match &mut variable.content {
            Content::Text(text) if append => text.append(&value)?,
            Content::Integer(number) if append => {
                variable.content = Content::Text(text!(Value::number(*number), value).into())
            }
            content => *content = Content::Text(value),
        }
        self.assigned(slot)
    }

    fn assigned(&mut self, slot: Slot) -> Run {
        if self.options.has(Flag::AllExport) {
            self.variables.set_attributes(slot, Attributes::EXPORTED, Attributes::empty())?;
        }
        if self.variables.get(slot).attributes.contains(Attributes::TIED | Attributes::UNIQUE) {
            self.drop_repeated_parts(slot)?;
        }
        self.react(slot);
        Ok(())
    }

    /// Assigns from arithmetic, which gives a new variable the number's type.
    pub fn set_number(&mut self, slot: Slot, number: Number, radix: Option<u8>) -> Run {
        let slot = self.writable(slot, "numeric")?;
        let variable = self.variables.get(slot);
        let mut attributes = variable.attributes;
        if !variable.exists() && !self.options.has(Flag::LikeSh) {
            attributes |= if matches!(number, Number::Float(_)) { Attributes::FIXED } else { Attributes::INTEGER };
        }
        let content = match number {
            _ if matches!(variable.content, Content::Computed) => {
                return self.set_special_scalar(slot, self.number_text(number, None), false);
            }
            _ if attributes.intersects(Attributes::FLOAT) => {
                Content::Text(format!("{:?}", number.float()).into_bytes().into())
            }
            _ if attributes.contains(Attributes::INTEGER) => Content::Integer(number.integer()),
            Number::Integer(number) => Content::Integer(number),
            Number::Float(_) => Content::Text(self.number_text(number, None)),
        };
        if let Some(base) = radix.filter(|_| attributes.contains(Attributes::INTEGER) && attributes.number() == 0) {
            attributes.set_number(base.into());
        }
        let variable = self.variables.get_mut(slot)?;
        (variable.content, variable.attributes) = (content, attributes - Attributes::UNASSIGNED);
        self.assigned(slot)
    }

    /// Changes the elements of an array, which a scalar becomes the first of.
    pub fn change_array(&mut self, slot: Slot, change: impl FnOnce(&mut Counted<Value>) -> Run) -> Run {
        let slot = self.writable(slot, "array")?;
        let variable = self.variables.get_mut(slot)?;
        let is_unique = variable.is(Attributes::UNIQUE);
        variable.attributes.remove(Attributes::UNASSIGNED);
        if let Content::Indexed(array) = &mut variable.content
            && let Indexed::Dense(values) = Arc::make_mut(array)
        {
            change(values)?;
            return if is_unique { drop_repeated(values, self.process) } else { Ok(()) };
        }
        let mut values = self.list_of(slot)?;
        change(&mut values)?;
        if is_unique {
            drop_repeated(&mut values, self.process)?;
        }
        if matches!(self.variables.get(slot).content, Content::Computed) {
            return self.set_special_array(slot, values);
        }
        if self.variables.get(slot).is(Attributes::TIED) || matches!(slot, Slot::PATH | Slot::IFS | Slot::HOME) {
            return Err(self.abort(text!(self.shared.name(slot), ": attempt to assign array value to non-array")));
        }
        let variable = self.variables.get_mut(slot)?;
        variable.content = Content::list(values);
        variable.attributes -= Attributes::INTEGER | Attributes::FLOAT | Attributes::NUMBER;
        Ok(())
    }

    /// `name=( … )`. An associative array takes the values in pairs.
    pub fn set_array(&mut self, slot: Slot, mut values: Counted<Value>, append: bool) -> Run {
        if !self.is_keyed(slot)? {
            return self.change_array(slot, |array| {
                if append {
                    array.take_from(&mut values, 0)?
                } else {
                    *array = values
                }
                Ok(())
            });
        }
        if values.len() % 2 == 1 {
            return Err(self.abort("bad set of key/value pairs for associative array"));
        }
        self.clear_unless(slot, append)?;
        values.chunks(2).try_for_each(|pair| self.set_entry(slot, &pair[0], pair[1].clone(), false))
    }

    fn clear_unless(&mut self, slot: Slot, append: bool) -> Run {
        let slot = self.writable(slot, "array")?;
        let is_keyed = self.is_keyed(slot)?;
        let variable = self.variables.get_mut(slot)?;
        variable.attributes.remove(Attributes::UNASSIGNED);
        match &mut variable.content {
            _ if append => {}
            Content::Keyed(table) => *table = Arc::new(Keyed::for_zsh()),
            _ if is_keyed => {}
            _ => self.set_array(slot, Counted::new(), false)?,
        }
        Ok(())
    }

    /// The same, where elements may be `[subscript]=value`.
    pub fn set_literal(&mut self, slot: Slot, literal: &mut ArrayLiteral, append: bool) -> Run {
        let is_keyed = self.is_keyed(slot)?;
        if literal.keys.is_empty() {
            return self.set_array(slot, std::mem::take(&mut literal.values), append);
        }
        if is_keyed && literal.keys.len() != literal.values.len() {
            return Err(self.abort("bad [key]=value syntax for associative array"));
        }
        self.clear_unless(slot, append)?;
        let first = i64::from(!self.options.has(Flag::KshArrays));
        let (mut keys, mut next) = (literal.keys.iter().peekable(), self.list_of(slot)?.len() as i64 + first);
        for (position, value) in literal.values.drain_from(0).enumerate() {
            let key = keys.next_if(|key| key.position == position);
            let subscript = match key {
                Some(key) if is_keyed => key.subscript.clone(),
                _ => {
                    next = key.map_or(Ok(next), |key| self.evaluate(&key.subscript))?.saturating_add(1);
                    if next <= first {
                        return Err(
                            self.abort(text!("bad subscript for direct array assignment: ", Value::number(next - 1)))
                        );
                    }
                    Value::number(next - 1)
                }
            };
            self.set_element(slot, &subscript, value, key.is_some_and(|key| key.append))?;
        }
        Ok(())
    }

    /// `name[key]=value`, for an associative array.
    pub fn set_entry(&mut self, slot: Slot, key: &Value, value: Value, append: bool) -> Run {
        self.process.tick(1)?;
        let slot = self.writable(slot, "array")?;
        let variable = self.variables.get_mut(slot)?;
        variable.attributes.remove(Attributes::UNASSIGNED);
        if let Content::Keyed(table) = &mut variable.content {
            let entry = Arc::make_mut(table).entry(key.clone())?;
            if append {
                entry.append(&value)?
            } else {
                *entry = value
            }
            return Ok(());
        }
        let old = if append { self.special_entry(slot, key)? } else { None };
        self.set_special_entry(slot, key, Some(text!(old.unwrap_or_default(), value).into()))
    }

    /// Gives the name a binding in the innermost function, with no value. False if it has one there.
    pub fn declare_local(&mut self, slot: Slot, hides: bool) -> Run<bool> {
        let (scope, outer) = (self.variables.function_scope(), self.variables.get(slot));
        if outer.scope >= scope {
            return Ok(false);
        }
        // A special variable keeps its meaning, unless it is one of those that modules add.
        let stays_special =
            matches!(outer.content, Content::Computed) && outer.scope == 0 && !hides && !outer.is(Attributes::HIDING);
        let (mut local, mut attributes) = (slot, Attributes::empty());
        if stays_special {
            match self.tie(slot) {
                Some((scalar, _)) if slot.is_zsh() => local = scalar,
                _ if outer.is(Attributes::READONLY) => {
                    return Err(self.abort(text!("read-only variable: ", self.shared.name(slot))));
                }
                Some(_) => {}
                None => return Ok(true),
            }
        }
        if local != slot || self.is_special_scalar(slot) {
            attributes = self.variables.get(local).attributes
                & (Attributes::EXPORTED | Attributes::TIED | Attributes::UNIQUE | Attributes::INTEGER);
        }
        if self.variables.get(local).scope < scope {
            self.variables.bind(local, Variable { content: Content::Declared, attributes, scope })?;
            self.react(local);
        }
        Ok(true)
    }

    pub fn remove_variable(&mut self, slot: Slot) -> Run {
        let slot = match self.variables.get(slot) {
            variable if !variable.exists() => return Ok(()),
            _ => self.writable(slot, "scalar")?,
        };
        match (self.tie(slot), &self.variables.get(slot).content) {
            (Some((scalar, _)), _) if slot.is_zsh() => return self.remove_variable(scalar),
            (Some((scalar, _)), _) => self.remove_variable(scalar)?,
            (_, Content::Computed) if slot == Slot::ZSH_ARGV => return self.set_special_array(slot, Counted::new()),
            _ => {}
        }
        // A local stays local, even if an inner function unsets it.
        match self.variables.get(slot).scope {
            0 => drop(self.variables.unbind(slot)),
            scope => {
                *self.variables.get_mut(slot)? =
                    Variable { content: Content::Declared, attributes: Attributes::empty(), scope }
            }
        }
        self.react(slot);
        Ok(())
    }
}

/// Keeps the first of each value.
pub fn drop_repeated(values: &mut Counted<Value>, process: &tellin_kernel::Process) -> Run {
    process.tick(values.len())?;
    let _charge = tellin_kernel::memory::Charge::new(values.len() * 2 * size_of::<Value>())?;
    let mut seen = std::collections::HashSet::<Value, foldhash::fast::FixedState>::default();
    values.retain(|value| seen.insert(value.share()));
    Ok(())
}
