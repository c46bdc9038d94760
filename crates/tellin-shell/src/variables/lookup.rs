//! Reading variables: namerefs, subscripts, and names that arrive as text.

use tellin_syntax::{is_name, subscript_end};
use tellin_text::characters::names_utf8;

use super::{Attributes, Content, Key, Slot};
use crate::interrupt::{Interrupt, Jump, Run};
use crate::machine::Shell;
use crate::value::Value;

/// Bash follows no longer a chain of namerefs.
const MOST_NAMEREFS: usize = 8;

/// A variable or one of its elements, with namerefs followed.
#[derive(Debug, Clone)]
pub struct Target {
    pub slot: Slot,
    /// Not expanded yet.
    pub subscript: Option<Value>,
}

/// The two parts of `name` or `name[subscript]`, if `text` is one of those.
pub fn split_subscript(text: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    if is_name(text) {
        return Some((text, None));
    }
    let (open, close) = (memchr::memchr(b'[', text)?, text.len() - 1);
    (is_name(&text[..open]) && close > open + 1 && subscript_end(text, open) == Some(close))
        .then(|| (&text[..open], Some(&text[open + 1..close])))
}

impl Shell<'_> {
    /// Follows namerefs. One that has no value yet is its own target. `None`, after a warning, for a cycle.
    #[inline]
    pub fn resolve(&self, slot: Slot) -> Run<Option<Target>> {
        if self.variables.get(slot).is(Attributes::NAMEREF) {
            self.follow(slot)
        } else {
            Ok(Some(Target { slot, subscript: None }))
        }
    }

    fn follow(&self, first: Slot) -> Run<Option<Target>> {
        let mut slot = first;
        for _ in 0..=MOST_NAMEREFS {
            let variable = self.variables.get(slot);
            let (Content::Text(text), true) = (&variable.content, variable.is(Attributes::NAMEREF)) else {
                return Ok(Some(Target { slot, subscript: None }));
            };
            let Some((name, subscript)) = split_subscript(text) else { return Ok(None) };
            let mut next = self.shared.slot(name)?;
            if next == slot.visible() || next == first.visible() {
                self.report(text!("warning: ", self.shared.name(first), ": circular name reference"));
                // A function's `local -n name=name` means the global one.
                if variable.scope == 0 || self.variables.get(next.global()).is(Attributes::NAMEREF) {
                    return Ok(None);
                }
                next = next.global();
            }
            if let Some(subscript) = subscript {
                return Ok(Some(Target { slot: next, subscript: Some(Value::new(subscript)) }));
            }
            slot = next;
        }
        Ok(None)
    }

    /// The variable that a subscript applies to.
    #[inline]
    pub fn array_slot(&self, slot: Slot) -> Run<Option<Slot>> {
        Ok(self.resolve(slot)?.filter(|target| target.subscript.is_none()).map(|target| target.slot))
    }

    /// The target that `name` or `name[subscript]` spells, with namerefs not followed yet.
    pub fn named(&self, text: &[u8]) -> Run<Option<Target>> {
        let parts = split_subscript(text).or_else(|| {
            // A key that was expanded already may hold any bracket or quote.
            let (open, inside) = (memchr::memchr(b'[', text)?, text.strip_suffix(b"]")?);
            let array = self.shared.find(&text[..open])?;
            let once = self.options.has(crate::options::Flag::AssocExpandOnce) && self.is_keyed(array).ok()?;
            once.then(|| (&text[..open], Some(&inside[open + 1..])))
        });
        let Some((name, subscript)) = parts else { return Ok(None) };
        Ok(Some(Target { slot: self.slot(name)?, subscript: subscript.map(Value::new) }))
    }

    /// What this slot holds, without following it if it is a nameref.
    pub fn content(&mut self, slot: Slot) -> Run<Content> {
        match &self.variables.get(slot).content {
            Content::Computed => self.compute(slot.visible()),
            content => Ok(content.clone()),
        }
    }

    /// `$name`
    #[inline]
    pub fn value(&mut self, slot: Slot) -> Run<Option<Value>> {
        let variable = self.variables.get(slot);
        if variable.is(Attributes::NAMEREF) || matches!(variable.content, Content::Computed) {
            return self.distant_value(slot);
        }
        Ok(variable.content.scalar())
    }

    fn distant_value(&mut self, slot: Slot) -> Run<Option<Value>> {
        match self.resolve(slot)? {
            None => Ok(None),
            Some(Target { slot, subscript: None }) => Ok(self.content(slot)?.scalar()),
            Some(target) => {
                let operand = self.target_operand(target)?;
                self.operand_value(operand.data)
            }
        }
    }

    /// The value of one of the shell's own variables, such as `IFS`, where no expansion may run.
    #[inline]
    pub fn setting(&self, slot: Slot) -> Option<Value> {
        self.variables.get(self.array_slot(slot).ok()??).content.scalar()
    }

    /// Whether the locale's characters are UTF-8, as opposed to bytes.
    pub fn utf8(&self) -> bool {
        let locale = [Slot::LC_ALL, Slot::LC_CTYPE, Slot::LANG].into_iter().find_map(|slot| {
            match &self.variables.get(slot).content {
                Content::Text(name) if !name.is_empty() => Some(name),
                _ => None,
            }
        });
        locale.is_some_and(|name| names_utf8(name)) && !self.options.has(crate::options::Flag::NoMultibyte)
    }

    #[inline]
    pub fn is_keyed(&self, slot: Slot) -> Run<bool> {
        let Some(slot) = self.array_slot(slot)? else { return Ok(false) };
        Ok(match self.variables.get(slot).content {
            Content::Keyed(_) => true,
            Content::Computed => matches!(slot, Slot::BASH_ALIASES | Slot::BASH_CMDS) || slot.is_zsh_table(),
            _ => false,
        })
    }

    /// The key for an expanded subscript.
    #[inline]
    pub fn key(&mut self, slot: Slot, subscript: Value) -> Run<Key> {
        if self.is_keyed(slot)? {
            return Ok(Key::Name(subscript));
        }
        self.evaluate(&subscript).map(Key::Index).map_err(subscript_failed)
    }

    /// The key for a subscript that has not been expanded.
    pub fn key_from_text(&mut self, slot: Slot, subscript: &Value) -> Run<Key> {
        let once = self.options.has(crate::options::Flag::AssocExpandOnce) && self.is_keyed(slot)?;
        if once || !subscript.iter().any(|byte| b"$`'\"\\~".contains(byte)) {
            return self.key(slot, subscript.clone());
        }
        let expanded = self.expand_subscript(subscript)?;
        self.key(slot, expanded)
    }

    /// `${name[key]}`. A bad subscript is reported, and reads as unset.
    pub fn element(&mut self, slot: Slot, key: &Key) -> Run<Option<Value>> {
        let Some(slot) = self.array_slot(slot)? else { return Ok(None) };
        let computed;
        let content = match &self.variables.get(slot).content {
            Content::Computed => {
                computed = self.compute(slot.visible())?;
                &computed
            }
            content => content,
        };
        let found = match (content, key) {
            (Content::Indexed(array), &Key::Index(index)) => {
                array.absolute(index).map(|index| array.get(index).cloned())
            }
            (Content::Keyed(array), Key::Name(name)) => (!name.is_empty()).then(|| array.get(name).cloned()),
            (_, Key::Index(0)) => Some(content.scalar()),
            (_, &Key::Index(index)) => (index > 0).then_some(None),
            (_, Key::Name(name) | Key::Written(name)) => (!name.is_empty()).then_some(None),
        };
        if found.is_none() {
            self.report_bad_target(text!(self.shared.name(slot), ": bad array subscript"))?;
        }
        Ok(found.flatten())
    }

    /// `test -v`
    pub fn is_set(&mut self, text: &[u8]) -> Run<bool> {
        if self.is_zsh() {
            return Ok(self.reference(text)?.is_some_and(|found| !matches!(found.data, crate::expand::Data::Unset)));
        }
        if let Some(index) = crate::value::decimal(text) {
            return Ok((0..=self.context.positional.len() as i64).contains(&index));
        }
        let Some(Target { slot, subscript }) = self.named(text)? else { return Ok(false) };
        match subscript {
            None => Ok(self.value(slot)?.is_some()),
            Some(subscript) if matches!(*subscript, [b'@' | b'*']) && !self.is_keyed(slot)? => {
                Ok(self.elements_operand(slot, false)?.data.is_set())
            }
            Some(subscript) => {
                let key = self.key_from_text(slot, &subscript)?;
                Ok(self.element(slot, &key)?.is_some())
            }
        }
    }
}

/// A faulty subscript is graver than other arithmetic: not even `eval` or `(( ))` catches it.
fn subscript_failed(interrupt: Interrupt) -> Interrupt {
    if interrupt == Interrupt::Arithmetic { Jump::Reset.into() } else { interrupt }
}
