//! `${name@X}`, and variables written as the commands that would recreate them.

use tellin_kernel::memory::Buffer;
use tellin_syntax::tree::CaseChange;
use tellin_text::{escape, quote};

use super::operand::{Data, Operand, Origin};
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::value::Value;
use crate::variables::{Attributes, Content, Variable};

/// The elements of an array as `[key]="value"`, or as `key "value"` with `pairs`.
fn quoted_elements(content: &Content, pairs: bool, utf8: bool, output: &mut Buffer) -> Run {
    let mut element = Vec::new();
    let mut write = |key: &[u8], value: &[u8]| {
        element.clear();
        element.extend((!pairs).then_some(b'['));
        if quote::needs_ansi_c(key, utf8) || quote::has_shell_special(key) || matches!(key, b"@" | b"*") {
            quote::declared(key, utf8, &mut element);
        } else {
            element.extend_from_slice(key);
        }
        element.extend_from_slice(if pairs { b" " } else { b"]=" });
        quote::declared(value, utf8, &mut element);
        element.push(b' ');
        output.extend(&element)
    };
    match content {
        Content::Keyed(array) => array.iter().try_for_each(|(key, value)| write(key, value))?,
        Content::Indexed(array) if array.len() > 0 => {
            array.iter_from(0).try_for_each(|(index, value)| write(&Value::number(index), value))?;
            // Bash leaves the last blank only after an associative array.
            output.truncate(output.len() - 1);
        }
        _ => {}
    }
    Ok(())
}

/// `([0]="a" [1]="b")`
pub fn quoted_array(content: &Content, utf8: bool, output: &mut Buffer) -> Run {
    output.push(b'(')?;
    quoted_elements(content, false, utf8, output)?;
    Ok(output.push(b')')?)
}

/// What follows `declare -flags ` in `declare -p`.
pub fn declaration(name: &[u8], variable: &Variable, utf8: bool, output: &mut Buffer) -> Run {
    output.extend(name)?;
    if !variable.is_set() {
        return Ok(());
    }
    output.push(b'=')?;
    if variable.content.is_array() {
        return quoted_array(&variable.content, utf8, output);
    }
    let mut quoted = Vec::new();
    quote::declared(&variable.content.scalar().unwrap_or_default(), utf8, &mut quoted);
    Ok(output.extend(&quoted)?)
}

fn reusable(value: &[u8], utf8: bool) -> Value {
    let mut quoted = Vec::new();
    quote::reusable(value, utf8, &mut quoted);
    quoted.into()
}

impl Shell<'_> {
    pub fn transform(&mut self, operand: Operand, letter: u8) -> Run<Data> {
        // An array has attributes even without an element 0.
        let has_elements =
            |slot| matches!(&self.variables.get(slot).content, Content::Indexed(array) if array.len() > 0);
        if !(matches!(letter, b'a' | b'A') && operand.origin.slot().is_some_and(has_elements)) {
            self.require(&operand)?;
        }
        let utf8 = self.utf8();
        let Operand { data, origin } = operand;
        match letter {
            b'a' | b'A' | b'K' | b'k' => self.describe(data, &origin, letter),
            b'Q' => self.map(data, |_, value| Ok(reusable(value, utf8))),
            b'E' => self.map(data, |_, value| {
                let mut decoded = Vec::new();
                escape::decode(value, escape::Flavour::AnsiC, utf8, &mut decoded);
                Ok(decoded.into())
            }),
            b'P' => self.map(data, |shell, value| shell.expand_prompt(value)),
            b'U' | b'u' => self.change_case(data, CaseChange::Upper, letter == b'U', &Value::EMPTY),
            b'L' => self.change_case(data, CaseChange::Lower, true, &Value::EMPTY),
            _ if !data.is_set() => Ok(data),
            _ => Err(self.fatal(text!("${", self.origin_name(&origin), "@", [letter], "}: bad substitution"))),
        }
    }

    /// The transformations that tell of the variable, not just of its value.
    fn describe(&mut self, data: Data, origin: &Origin, letter: u8) -> Run<Data> {
        let utf8 = self.utf8();
        let slot = origin.slot().map(|slot| self.array_slot(slot)).transpose()?.flatten();
        let variable = match slot {
            Some(slot) => self.snapshot(slot)?,
            None => Variable::ABSENT,
        };
        let (name, letters) = (slot.map(|slot| self.shared.name(slot)).unwrap_or_default(), variable.letters());
        let whole = matches!(origin, Origin::Elements(..)) && variable.content.is_array();
        let joined = matches!(data, Data::Many { joined: true, .. });
        let mut text = Buffer::new();
        match (letter, data) {
            (b'a', Data::Unset) if variable.exists() => Ok(Data::One(letters.into())),
            (b'a', Data::Many { .. }) if variable.exists() && !variable.is_set() => Ok(Data::One(letters.into())),
            (b'a', data) => self.map(data, |_, _| Ok(Value::new(&letters))),
            (b'A', _) if whole => {
                declaration(&name, &variable, utf8, &mut text)?;
                Data::list(["declare".into(), text!("-", letters).into(), Value::new(&text)], joined)
            }
            (b'A', Data::Many { items, .. }) if slot.is_none() && items.len() > 0 => {
                let words = items.iter().map(|item| reusable(item, utf8));
                Data::list(["set".into(), "--".into()].into_iter().chain(words), joined)
            }
            (b'A', data) if variable.exists() && (data.is_set() || !letters.is_empty()) => {
                let command = if letters.is_empty() { Vec::new() } else { text!("declare -", letters, " ") };
                let value = self.operand_value(data)?.map(|value| text!("=", reusable(&value, utf8)));
                Ok(Data::One(text!(command, name, value.unwrap_or_default()).into()))
            }
            (b'A', data) => Ok(if data.is_set() { Data::Unset } else { data }),
            (b'K', data) if whole && data.is_set() => {
                quoted_elements(&variable.content, true, utf8, &mut text)?;
                Ok(Data::One(Value::new(&text)))
            }
            (b'k', _) if let (true, Content::Indexed(array)) = (whole, &variable.content) => {
                Data::list(array.iter_from(0).flat_map(|(index, value)| [Value::number(index), value.clone()]), joined)
            }
            (b'k', _) if let (true, Content::Keyed(array)) = (whole, &variable.content) => {
                Data::list(array.iter().flat_map(|(key, value)| [key.clone(), value.clone()]), joined)
            }
            (_, data) => self.map(data, |_, value| Ok(reusable(value, utf8))),
        }
    }

    /// The variable as it is now, with a computed value worked out.
    pub fn snapshot(&mut self, slot: crate::variables::Slot) -> Run<Variable> {
        let Variable { attributes, scope, .. } = *self.variables.get(slot);
        let content = self.content(slot)?;
        let unassigned = if content.is_array() { Attributes::empty() } else { Attributes::UNASSIGNED };
        Ok(Variable { content, attributes: attributes - unassigned, scope })
    }
}
