//! Writing variables. A function here that returns false has reported why it refused.

use tellin_kernel::memory::Counted;
use tellin_text::characters::{self, Case};
use triomphe::Arc;

use super::{Attributes, Content, Indexed, Key, ScopeKind, Slot, Target, Variable, split_subscript};
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;

/// The expanded words of `name=( … )`.
#[derive(Default)]
pub struct ArrayLiteral {
    pub values: Counted<Value>,
    pub keys: Counted<LiteralKey>,
}

/// The `[subscript]=` in front of the value at `position`.
pub struct LiteralKey {
    pub position: usize,
    pub subscript: Value,
    pub append: bool,
}

impl Shell<'_> {
    #[inline]
    pub fn assign(&mut self, slot: Slot, value: Value) -> Run<bool> {
        if !self.options.has(Flag::AllExport)
            && !self.options.has(Flag::WarnCreateGlobal)
            && let Some(content) = self.variables.plain_mut(slot)
        {
            *content = Content::Text(value);
            return Ok(true);
        }
        self.assign_or_append(slot, value, false)
    }

    #[inline(always)]
    pub fn assign_integer(&mut self, slot: Slot, number: i64) -> Run<bool> {
        if !self.options.has(Flag::AllExport)
            && !self.options.has(Flag::WarnCreateGlobal)
            && let Some(content) = self.variables.plain_mut(slot)
        {
            *content = Content::Integer(number);
            return Ok(true);
        }
        self.assign_digits(slot, number)
    }

    #[inline(never)]
    fn assign_digits(&mut self, slot: Slot, number: i64) -> Run<bool> {
        if !self.options.has(Flag::AllExport)
            && let Some(content) = self.variables.number_mut(slot)
        {
            *content = Content::Integer(number);
            return Ok(true);
        }
        self.assign_or_append(slot, Value::number(number), false)
    }

    /// Assigns to `name` or `name[subscript]`, as given to a builtin.
    pub fn assign_named(&mut self, name: &[u8], value: Value) -> Run<bool> {
        match self.named(name)? {
            Some(target) => self.assign_target(target, value, false),
            None => Ok(self.refuse_name(name)),
        }
    }

    pub fn refuse_name(&self, name: &[u8]) -> bool {
        self.complain(if self.is_zsh() {
            text!("not an identifier: ", name)
        } else {
            text!("`", name, "': not a valid identifier")
        });
        false
    }

    pub fn assign_target(&mut self, target: Target, value: Value, append: bool) -> Run<bool> {
        let Some(subscript) = target.subscript else {
            return if append {
                self.assign_or_append(target.slot, value, true)
            } else {
                self.assign(target.slot, value)
            };
        };
        if self.is_zsh() {
            return self
                .assign_written(target.slot, &subscript, crate::expand::zsh::Assigned::One(value), append)
                .map(|()| true);
        }
        if matches!(*subscript, [b'@' | b'*']) && !self.is_keyed(target.slot)? {
            return self.refuse_subscript(target.slot, &subscript);
        }
        let key = self.key_from_text(target.slot, &subscript)?;
        self.assign_element(target.slot, key, value, append)
    }

    pub fn assign_or_append(&mut self, slot: Slot, value: Value, append: bool) -> Run<bool> {
        if self.is_zsh() {
            return self.set_scalar(slot, value, append).map(|()| true);
        }
        let slot = match self.resolve(slot)? {
            None => return Ok(false),
            Some(Target { slot, subscript: None }) => slot,
            Some(target) => return self.assign_target(target, value, append),
        };
        if !self.is_writable(slot)? {
            return Ok(false);
        }
        let variable = self.variables.get(slot);
        let attributes = variable.attributes;
        match variable.content {
            Content::Indexed(_) => return self.assign_element(slot, Key::Index(0), value, append),
            Content::Keyed(_) => return self.assign_element(slot, Key::Name("0".into()), value, append),
            Content::Computed => {
                return self.assign_computed(slot.visible(), Key::Index(0), value, append).map(|()| true);
            }
            _ if attributes.contains(Attributes::NAMEREF) && split_subscript(&value).is_none() => {
                return Ok(self.refuse_name(&value));
            }
            _ => {}
        }
        if attributes.intersects(Attributes::INTEGER | Attributes::CASES) {
            let old = variable.content.scalar().filter(|_| append);
            let converted = self.convert(attributes, old, value)?;
            self.variables.get_mut(slot)?.content = converted;
        } else {
            match &mut self.variables.get_mut(slot)?.content {
                Content::Text(text) if append => text.append(&value)?,
                content => {
                    *content = Content::Text(match content.scalar().filter(|_| append) {
                        Some(mut text) => text.append(&value).map(|()| text)?,
                        None => value,
                    });
                }
            }
        }
        if self.options.has(Flag::AllExport) {
            self.variables.set_attributes(slot, Attributes::EXPORTED, Attributes::empty())?;
        }
        self.react(slot);
        Ok(true)
    }

    pub fn is_writable(&mut self, slot: Slot) -> Run<bool> {
        let readonly = self.variables.get(slot).is(Attributes::READONLY);
        if readonly {
            self.report_bad_target(text!(self.shared.name(slot), ": readonly variable"))?;
        }
        Ok(!readonly)
    }

    /// What a variable with these attributes makes of `value`, after `old` if it is appended.
    fn convert(&mut self, attributes: Attributes, old: Option<Value>, value: Value) -> Run<Content> {
        if attributes.contains(Attributes::INTEGER) {
            let old = old.map_or(Ok(0), |old| self.evaluate_or_reset(&old))?;
            return Ok(Content::Integer(old.wrapping_add(self.evaluate_or_reset(&value)?)));
        }
        let mut text = old.unwrap_or_default();
        text.append(&value)?;
        let (utf8, mut changed) = (self.utf8(), Vec::new());
        let upper = match attributes & Attributes::CASES {
            Attributes::UPPER => text.len(),
            Attributes::CAPITALIZED => characters::first_length(&text, utf8),
            _ => 0,
        };
        self.process.tick(text.len() / 16)?;
        characters::change_case(&text[..upper], Case::Upper, utf8, &mut changed);
        characters::change_case(&text[upper..], Case::Lower, utf8, &mut changed);
        Ok(Content::Text(changed.into()))
    }

    fn refuse_subscript(&mut self, slot: Slot, subscript: &[u8]) -> Run<bool> {
        self.report_bad_target(text!(self.shared.name(slot), "[", subscript, "]: bad array subscript")).map(|()| false)
    }

    /// The variable that an array assignment to `slot` writes, if it may be written.
    fn writable_array(&mut self, slot: Slot) -> Run<Option<Slot>> {
        let Some(target) = self.resolve(slot)? else { return Ok(None) };
        if let Some(subscript) = target.subscript {
            self.report(text!("`", self.shared.name(target.slot), "[", subscript, "]': not a valid identifier"));
            return Ok(None);
        }
        if self.variables.get(target.slot).is(Attributes::NAMEREF) {
            self.report(text!("warning: ", self.shared.name(target.slot), ": removing nameref attribute"));
            self.variables.set_attributes(target.slot, Attributes::empty(), Attributes::NAMEREF)?;
        }
        Ok(self.is_writable(target.slot)?.then_some(target.slot))
    }

    /// Turns a scalar into an array whose element 0 it is, and leaves an array as it is.
    pub fn make_array(&mut self, slot: Slot, keyed: bool) -> Run<&mut Variable> {
        let variable = self.variables.get_mut(slot)?;
        if !variable.content.is_array() {
            let first = variable.content.scalar();
            variable.attributes.set(Attributes::UNASSIGNED, first.is_none());
            variable.content = if keyed {
                let mut array = if first.is_some() { super::Keyed::with_buckets(128) } else { Default::default() };
                if let Some(first) = first {
                    *array.entry("0".into())? = first;
                }
                Content::Keyed(Arc::new(array))
            } else {
                Content::list(Counted::collect(first)?)
            };
        }
        Ok(variable)
    }

    pub fn assign_element(&mut self, slot: Slot, key: Key, mut value: Value, mut append: bool) -> Run<bool> {
        let Some(slot) = self.writable_array(slot)? else { return Ok(false) };
        let variable = self.variables.get(slot);
        let key = match (&variable.content, key) {
            (Content::Computed, key) => return self.assign_computed(slot.visible(), key, value, append).map(|()| true),
            (Content::Keyed(_), key) => Key::Name(key.into_text()),
            (Content::Indexed(array), Key::Index(index)) => Key::Index(array.absolute(index).unwrap_or(index)),
            (_, Key::Index(-1)) if variable.is_set() => Key::Index(0),
            (_, key) => key,
        };
        if matches!(&key, Key::Index(..0)) || matches!(&key, Key::Name(name) if name.is_empty()) {
            return self.refuse_subscript(slot, &key.into_text());
        }
        let attributes = variable.attributes;
        if attributes.intersects(Attributes::INTEGER | Attributes::CASES) {
            let old = if append { self.element(slot, &key)? } else { None };
            (value, append) = (self.convert(attributes, old, value)?.scalar().unwrap_or_default(), false);
        }
        let variable = self.make_array(slot, false)?;
        variable.attributes.remove(Attributes::UNASSIGNED);
        let element = match (&mut variable.content, key) {
            (Content::Indexed(array), Key::Index(index)) => Arc::make_mut(array).entry(index)?,
            (Content::Keyed(array), Key::Name(name)) => Arc::make_mut(array).entry(name)?,
            // Evaluating the value changed the kind of the array.
            (_, key) => return self.refuse_subscript(slot, &key.into_text()),
        };
        if append {
            element.append(&value)?;
        } else {
            *element = value;
        }
        Ok(true)
    }

    /// Replaces the variable with an indexed array of these values.
    pub fn assign_list(&mut self, slot: Slot, values: Counted<Value>) -> Run<bool> {
        self.assign_array(slot, &mut ArrayLiteral { values, keys: Counted::new() }, false)
    }

    /// Takes the literal's values. A faulty element is reported and ends the assignment, but is no failure.
    pub fn assign_array(&mut self, slot: Slot, literal: &mut ArrayLiteral, append: bool) -> Run<bool> {
        if self.is_zsh() {
            return self.set_literal(slot, literal, append).map(|()| true);
        }
        let Some(slot) = self.writable_array(slot)? else { return Ok(false) };
        if matches!(self.variables.get(slot).content, Content::Computed) {
            return if self.is_keyed(slot)? { self.assign_keyed_array(slot, literal, true) } else { Ok(true) };
        }
        let variable = self.make_array(slot, false)?;
        variable.attributes.remove(Attributes::UNASSIGNED);
        let plain = literal.keys.is_empty() && !variable.is(Attributes::INTEGER | Attributes::CASES);
        let mut next = match &mut variable.content {
            Content::Indexed(array) if plain && !append => {
                *array = Arc::new(Indexed::Dense(std::mem::take(&mut literal.values)));
                return Ok(true);
            }
            Content::Indexed(array) => {
                if !append {
                    *array = Arc::default();
                } else if plain && let Indexed::Dense(values) = Arc::make_mut(array) {
                    values.extend(literal.values.drain_from(0))?;
                }
                array.end()
            }
            _ => return self.assign_keyed_array(slot, literal, append),
        };
        let mut keys = literal.keys.iter().peekable();
        for (position, value) in literal.values.drain_from(0).enumerate() {
            self.process.tick(1)?;
            let key = keys.next_if(|key| key.position == position);
            if let Some(LiteralKey { subscript, .. }) = key {
                let index = match &**subscript {
                    b"" | b"*" | b"@" => None,
                    _ => Some(self.evaluate_or_reset(subscript)?),
                };
                let absolute = match &self.variables.get(slot).content {
                    Content::Indexed(array) => index.and_then(|index| array.absolute(index)),
                    _ => None,
                };
                let Some(index) = absolute else {
                    self.report_bad_target(text!("[", subscript, "]=", value, ": bad array subscript"))?;
                    continue;
                };
                next = index;
            }
            self.assign_element(slot, Key::Index(next), value, key.is_some_and(|key| key.append))?;
            next = next.wrapping_add(1);
        }
        Ok(true)
    }

    fn assign_keyed_array(&mut self, slot: Slot, literal: &mut ArrayLiteral, append: bool) -> Run<bool> {
        let old = match &mut self.variables.get_mut(slot)?.content {
            Content::Keyed(array) if !append => Some(std::mem::take(array)),
            _ => None,
        };
        let mut keys = literal.keys.iter().peekable();
        let in_pairs = keys.peek().is_none_or(|key| key.position > 0);
        let mut words = literal.values.drain_from(0).enumerate().map(|(position, value)| {
            match keys.next_if(|key| key.position == position) {
                Some(key) if in_pairs => {
                    (None, text!("[", key.subscript, if key.append { "]+=" } else { "]=" }, value).into())
                }
                key => (key, value),
            }
        });
        while let Some((key, mut value)) = words.next() {
            self.process.tick(1)?;
            match key {
                Some(key) => {
                    // Bash appends to what the array held before, not to what this literal gave it.
                    if let (true, Some(old)) = (key.append, &old) {
                        value = text!(old.get(&key.subscript).unwrap_or(&Value::EMPTY), value).into();
                    }
                    self.assign_element(slot, Key::Name(key.subscript.clone()), value, key.append && append)?;
                }
                None if in_pairs => {
                    let partner = words.next().map(|(_, partner)| partner).unwrap_or_default();
                    self.assign_element(slot, Key::Name(value), partner, false)?;
                }
                None => {
                    let name = self.shared.name(slot);
                    self.report(text!(name, ": ", value, ": must use subscript when assigning associative array"));
                }
            }
        }
        Ok(true)
    }

    /// An assignment in front of a command, which lasts as long as the innermost scope.
    pub fn bind_for_command(&mut self, slot: Slot, value: Value, append: bool) -> Run<bool> {
        let slot = if self.is_zsh() {
            self.writable(slot, "scalar")?
        } else {
            self.array_slot(slot)?.unwrap_or(slot).visible()
        };
        if !self.is_writable(slot)? {
            return Ok(false);
        }
        let outer = self.variables.get(slot);
        let (attributes, old) = (outer.attributes, outer.content.scalar().filter(|_| append));
        let content = match old {
            Some(_) if attributes.contains(Attributes::INTEGER) => self.convert(attributes, old, value)?,
            Some(mut text) => text.append(&value).map(|()| Content::Text(text))?,
            None => Content::Text(value),
        };
        self.variables
            .bind(slot, Variable { content, attributes: Attributes::EXPORTED, scope: self.variables.depth() })?;
        self.react(slot);
        Ok(true)
    }

    /// Gives the name a binding in the innermost function's scope, unless it has one.
    pub fn make_local(&mut self, slot: Slot, inherit: bool) -> Run<bool> {
        let scope = self.variables.function_scope();
        let outer = self.variables.get(slot);
        if outer.scope == scope {
            return Ok(true);
        }
        if outer.is(Attributes::READONLY) && outer.scope == 0 {
            self.complain(text!(self.shared.name(slot), ": readonly variable"));
            return Ok(false);
        }
        if outer.scope > scope && !(self.stacks.bound && outer.scope == self.variables.depth()) {
            self.variables.set_attributes(slot, Attributes::LOCAL, Attributes::empty())?;
            return Ok(true);
        }
        let from_command = self.variables.scope_kind(outer.scope) == Some(ScopeKind::Command);
        let replaces = outer.scope + 1 == scope && self.variables.belongs_to_call(outer.scope);
        let variable = if (inherit || from_command) && outer.exists() && !matches!(outer.content, Content::Computed) {
            Variable { scope, attributes: outer.attributes - Attributes::NAMEREF, content: outer.content.clone() }
        } else {
            Variable { scope, attributes: outer.attributes & Attributes::EXPORTED, content: Content::Declared }
        };
        if replaces {
            self.variables.unbind(slot);
        }
        self.variables.bind(slot, variable)?;
        self.react(slot);
        Ok(true)
    }

    /// Unsets this very variable, even if it is a nameref.
    pub fn unset(&mut self, slot: Slot) -> Run<bool> {
        let variable = self.variables.get(slot);
        let scope = variable.scope;
        if variable.is(Attributes::READONLY) {
            self.complain(text!(self.shared.name(slot), ": cannot unset: readonly variable"));
            return Ok(false);
        }
        // A local stays local in its own function. From any other, unsetting it uncovers the binding below.
        let stays_local = scope >= self.variables.function_scope() || self.options.has(Flag::LocalVarUnset);
        let attributes = variable.attributes & Attributes::LOCAL;
        if stays_local && (!attributes.is_empty() || self.variables.scope_kind(scope) == Some(ScopeKind::Function)) {
            *self.variables.get_mut(slot)? = Variable { content: Content::Declared, attributes, scope };
        } else if slot != slot.visible() {
            *self.variables.get_mut(slot)? = Variable::ABSENT;
        } else {
            self.variables.unbind(slot);
        }
        self.react(slot);
        Ok(true)
    }

    pub fn close_scope(&mut self) {
        for slot in self.variables.close_scope() {
            self.react(slot);
        }
    }

    /// Does what follows from a change to one of the variables that steer the shell.
    #[inline]
    pub fn react(&mut self, slot: Slot) {
        if !slot.is_watched() {
            return;
        }
        let value = self.setting(slot);
        match slot.visible() {
            Slot::PATH => self.definitions.hashed = None,
            Slot::OPTIND => self.context.option_offset = 0,
            Slot::POSIXLY_CORRECT => self.set_posix(value.is_some()),
            Slot::IGNOREEOF => self.options.set(Flag::IgnoreEof, value.is_some()),
            Slot::GLOBIGNORE if value.as_ref().is_none_or(|value| !value.is_empty()) => {
                self.options.set(Flag::DotGlob, value.is_some());
            }
            Slot::LC_ALL | Slot::LC_CTYPE => {
                if let Some(name) =
                    value.filter(|name| !matches!(&**name, b"" | b"C" | b"POSIX") && !characters::names_utf8(name))
                {
                    self.report(text!(
                        "warning: setlocale: ",
                        self.shared.name(slot),
                        ": cannot change locale (",
                        name,
                        ")"
                    ));
                }
            }
            Slot::BASH_XTRACEFD => {
                if let Some(value) = value.filter(|value| !value.is_empty() && self.trace_descriptor().is_none()) {
                    self.report(text!("BASH_XTRACEFD: ", value, ": invalid value for trace file descriptor"));
                }
            }
            _ => {}
        }
    }
}
