//! Assignments as the script writes them: what is traced, and what a failure ends.

use tellin_kernel::memory::{Charge, Counted};
use tellin_text::quote;
use triomphe::Arc;

use super::stacks::OpenLiteral;
use super::{Block, Shell};
use crate::builtins::{self, BuiltinId};
use crate::code::Code;
use crate::interrupt::{Jump, Run};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::{ArrayLiteral, Attributes, Content, LiteralKey, Slot};

impl Shell<'_> {
    #[inline]
    fn require_assigned(&mut self, assigned: bool) -> Run {
        if assigned { Ok(()) } else { Err(self.assignment_failed()) }
    }

    #[cold]
    pub fn trace_assignment(&mut self, target: &[u8], append: bool, value: &[u8]) -> Run {
        let mut line = text!(target, if append { "+=" } else { "=" });
        if self.is_zsh() {
            line.extend(text!(self.readable(value), " "));
        } else if !value.is_empty() {
            quote::traced(value, self.utf8(), &mut line);
        }
        self.trace(&line)
    }

    #[inline]
    pub fn assignment(&mut self, slot: Slot, append: bool, prefix: bool) -> Run {
        let value = self.stacks.pop_value();
        if self.options.has(Flag::Trace) {
            self.trace_assignment(&self.shared.name(slot), append, &value)?;
        }
        let assigned = if prefix && matches!(self.stacks.blocks.last(), Some(Block::Bindings(true))) {
            if !self.bind_for_command(slot, value, append)? && self.options.has(Flag::Posix) {
                let special = BuiltinId::find(&self.stacks.values[self.stacks.mark]).is_some_and(BuiltinId::is_special);
                self.finish(1);
                return Err(if special { Jump::Fatal } else { Jump::Abort }.into());
            }
            true
        } else if append {
            self.assign_or_append(slot, value, true)?
        } else {
            self.assign(slot, value)?
        };
        self.require_assigned(assigned)
    }

    #[inline]
    pub fn integer_assignment(&mut self, slot: Slot, number: i64) -> Run {
        if self.options.has(Flag::Trace) {
            self.trace_assignment(&self.shared.name(slot), false, &Value::number(number))?;
        }
        let assigned = self.assign_integer(slot, number)?;
        self.require_assigned(assigned)
    }

    pub(super) fn element_assignment(&mut self, slot: Slot, append: bool, target: &[u8]) -> Run {
        let (key, value) = (self.stacks.pop_key(), self.stacks.pop_value());
        if self.options.has(Flag::Trace) {
            self.trace_assignment(target, append, &value)?;
        }
        if target.ends_with(b"[]") {
            self.report(text!(target, ": bad array subscript"));
            return Err(self.assignment_failed());
        }
        let assigned = self.assign_element(slot, key, value, append)?;
        self.require_assigned(assigned)
    }

    pub(super) fn open_literal(&mut self, keyed: bool) {
        self.stacks.literals.push(OpenLiteral { start: self.stacks.values.len(), keyed, keys: Counted::new() });
    }

    pub(super) fn keyed_element(&mut self, append: bool) -> Run {
        let (value, subscript) = (self.stacks.pop_value(), self.stacks.pop_value());
        if let Some(literal) = self.stacks.literals.last_mut() {
            literal.keys.push(LiteralKey { position: self.stacks.values.len() - literal.start, subscript, append })?;
        }
        Ok(self.stacks.values.push(value)?)
    }

    pub(super) fn close_literal(&mut self) -> Run<ArrayLiteral> {
        let Some(OpenLiteral { start, keys, .. }) = self.stacks.literals.pop() else {
            return Ok(ArrayLiteral::default());
        };
        Ok(ArrayLiteral { values: self.stacks.take_values(start)?, keys })
    }

    /// Expands the inside of `( … )` that reached `declare` as text.
    pub fn literal_from_text(&mut self, text: &[u8], keyed: bool) -> Run<ArrayLiteral> {
        let elements = self.parse_text(text, tellin_syntax::parse_elements)?;
        let code = self.compiler().lone_elements(&elements.0)?;
        self.open_literal(keyed);
        let expanded = self.run(&code, 0);
        let literal = self.close_literal();
        expanded.and(literal)
    }

    pub(super) fn array_assignment(&mut self, slot: Slot, append: bool, text: &[u8]) -> Run {
        let mut literal = self.close_literal()?;
        if self.options.has(Flag::Trace) && self.is_zsh() {
            let words: Vec<_> = literal.values.iter().map(|value| text!(self.readable(value), " ")).collect();
            self.trace(&text!(self.shared.name(slot), if append { "+=( " } else { "=( " }, words.concat(), ") "))?;
        } else if self.options.has(Flag::Trace) {
            self.trace(text)?;
        }
        let assigned = self.assign_array(slot, &mut literal, append)?;
        self.stacks.keep_list(literal.values);
        self.require_assigned(assigned)
    }

    /// As in bash, the array is made while the words are expanded, and the builtin then sees only its name.
    pub(super) fn array_declaration(&mut self, slot: Slot, append: bool) -> Run {
        let mut literal = self.close_literal()?;
        let name = self.shared.name(slot);
        if self.options.has(Flag::Trace) {
            self.trace_literal(&name, append, &literal)?;
        }
        let command = Counted::collect(self.stacks.values[self.stacks.mark..].iter().cloned())?;
        if let Some(slot) = builtins::prepare_array(self, &command, slot)? {
            let assigned = self.assign_array(slot, &mut literal, append)?;
            self.require_assigned(assigned)?;
        }
        Ok(self.stacks.values.push(name)?)
    }

    fn trace_literal(&mut self, name: &[u8], append: bool, literal: &ArrayLiteral) -> Run {
        let _charge = Charge::new(literal.values.iter().map(|value| 2 * value.len()).sum())?;
        let mut line = text!(name, if append { "+=(" } else { "=(" });
        let mut keys = literal.keys.iter().peekable();
        for (position, value) in literal.values.iter().enumerate() {
            line.extend((position > 0).then_some(b' '));
            if let Some(key) = keys.next_if(|key| key.position == position) {
                line.push(b'[');
                quote::single(&key.subscript, &mut line);
                line.extend_from_slice(if key.append { b"]+=" } else { b"]=" });
            }
            quote::single(value, &mut line);
        }
        self.trace(&text!(line, ")"))
    }

    /// Starts the next pass of `for`. False when the words are used up, or the variable cannot be set.
    pub(super) fn next_item(&mut self, code: &Arc<Code>, slot: Slot, header: u32) -> Run<bool> {
        loop {
            let Some(Block::Loop(open)) = self.stacks.blocks.last_mut() else { return Ok(false) };
            if open.next == open.top {
                return Ok(false);
            }
            let item = std::mem::take(&mut self.stacks.values[open.next]);
            open.next += 1;
            if self.options.has(Flag::Trace) {
                let assignment = self.is_zsh().then(|| text!(self.shared.name(slot), "=", item));
                self.trace(assignment.as_deref().unwrap_or(&code.sites[header as usize].text))?;
            }
            if self.begin(code, header)? {
                return self.assign_loop_variable(slot, item);
            }
        }
    }

    /// A nameref as a loop's variable refers to each word in turn.
    pub(super) fn assign_loop_variable(&mut self, slot: Slot, item: Value) -> Run<bool> {
        let assigned = if !self.variables.get(slot).is(Attributes::NAMEREF) {
            self.assign(slot, item)?
        } else if crate::variables::split_subscript(&item).is_none() {
            self.refuse_name(&item)
        } else {
            self.is_writable(slot)?
                && self.variables.get_mut(slot).map(|variable| variable.content = Content::Text(item)).is_ok()
        };
        if let (false, Some(Block::Loop(open))) = (assigned, self.stacks.blocks.last_mut()) {
            open.status = 1;
        }
        Ok(assigned)
    }
}
