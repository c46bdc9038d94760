//! `typeset` and its family, and `unset`.

use tellin_kernel::memory::Counted;
use tellin_syntax::is_name;
use triomphe::Arc;

use super::listing;
use crate::builtins::arguments::Flags;
use crate::builtins::{Early, Outcome};
use crate::expand::zsh::Assigned;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::{Value, decimal};
use crate::variables::{ArrayLiteral, Attributes, Content, Keyed, Slot};

const LETTERS: &str = "+AE%F%HL%R%TUZ%afghi%klmp%rtuxz";

/// What one command does to each variable that it names.
#[derive(Default)]
pub struct Change {
    pub on: Attributes,
    off: Attributes,
    number: Option<usize>,
    pub indexed: bool,
    pub keyed: bool,
    to_scalar: bool,
    is_local: bool,
    /// A variable that is there already is shown, since nothing is asked.
    lists: bool,
}

enum Given {
    Nothing,
    Text(Value),
    Array(ArrayLiteral),
}

pub fn typeset(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    declare(shell, words, Attributes::empty(), None)
}

pub fn local(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    declare(shell, words, Attributes::empty(), Some(true))
}

pub fn export(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    declare(shell, words, Attributes::EXPORTED, Some(false))
}

pub fn readonly(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    declare(shell, words, Attributes::READONLY, shell.options.has(Flag::PosixBuiltins).then_some(false))
}

pub fn integer(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    declare(shell, words, Attributes::INTEGER, None)
}

pub fn float(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    declare(shell, words, Attributes::SCIENTIFIC, None)
}

impl Change {
    fn new(shell: &mut Shell<'_>, flags: &Flags<'_>, implied: Attributes, is_local: Option<bool>) -> Outcome<Change> {
        let mut change = Change { on: implied, indexed: flags.has(b'a'), keyed: flags.has(b'A'), ..Change::default() };
        for &(letter, attribute) in
            Attributes::LETTERS.iter().chain(&Attributes::ZSH_LETTERS).filter(|_| !flags.is_empty())
        {
            change.on |= if flags.has(letter) { attribute } else { Attributes::empty() };
            change.off.set(attribute, flags.removes(letter));
        }
        // Each of these turns others off.
        let rivals = [
            (Attributes::FIXED, Attributes::SCIENTIFIC | Attributes::INTEGER),
            (Attributes::SCIENTIFIC, Attributes::FIXED | Attributes::INTEGER),
            (Attributes::INTEGER, Attributes::FLOAT),
            (Attributes::LEFT, Attributes::RIGHT),
            (Attributes::RIGHT, Attributes::LEFT),
            (Attributes::UPPER, Attributes::LOWER),
            (Attributes::LOWER, Attributes::UPPER),
        ];
        for (attribute, others) in rivals.into_iter().filter(|_| !flags.is_empty() || !implied.is_empty()) {
            change.off |= if change.on.contains(attribute) && !change.off.contains(attribute) {
                others
            } else {
                Attributes::empty()
            };
        }
        change.on -= change.off;
        change.number = flags
            .iter()
            .filter(|&(letter, _)| letter != b'p')
            .filter_map(|(_, number)| decimal(number))
            .last()
            .map(|number| number as usize);
        match change.number {
            Some(number) if number > Attributes::LARGEST_NUMBER => {
                return Err(Early::Status(shell.unsupported("a width or precision over 4095")));
            }
            Some(base)
                if change.on & (Attributes::INTEGER | Attributes::PADDED) == Attributes::INTEGER
                    && !(2..=36).contains(&base) =>
            {
                return Err(shell.failure(text!("invalid base (must be 2 to 36 inclusive): ", Value::number(base))));
            }
            _ => {}
        }
        change.to_scalar = flags.removes(b'a') || flags.removes(b'A');
        let exports = flags.has(b'x') && !shell.options.has(Flag::NoGlobalExport);
        change.is_local = is_local.unwrap_or(!exports) && !flags.has(b'g') && !flags.has(b'm');
        change.lists = (change.on | change.off).is_empty()
            && flags.last_of(b"aAg").is_none()
            && !change.to_scalar
            && !shell.options.has(Flag::TypesetSilent);
        Ok(change)
    }

    /// Gives a variable its kind and its attributes, and then any value.
    fn apply(&self, shell: &mut Shell<'_>, slot: Slot, given: Given) -> Outcome {
        let is_new = (self.is_local
            && shell.variables.function_scope() > 0
            && shell.declare_local(slot, self.on.contains(Attributes::HIDING))?)
            || !shell.variables.get(slot).is_set();
        if self.lists && !is_new && matches!(given, Given::Nothing) {
            return listing::assignment(shell, slot).map(|()| 0);
        }
        let (old, name) = (shell.variables.get(slot).clone(), shell.shared.name(slot));
        let (was_array, is_special) = (
            shell.content(slot).map(|content| content.is_array()).unwrap_or(false),
            matches!(old.content, Content::Computed),
        );
        let is_number = self.on.intersects(Attributes::INTEGER | Attributes::FLOAT);
        let is_array = self.indexed
            || self.keyed
            || (was_array && !is_number && !self.to_scalar)
            || matches!(given, Given::Array(_));
        if is_array && (is_number || matches!(given, Given::Text(_))) {
            return Err(shell.error(text!(name, ": inconsistent type for assignment")));
        }
        if old.is(Attributes::READONLY)
            && !self.off.contains(Attributes::READONLY)
            && (!matches!(given, Given::Nothing) || is_array != was_array)
        {
            shell.writable(slot, "scalar")?;
        }
        let is_keyed = self.keyed || (is_array && !self.indexed && shell.is_keyed(slot)?);
        let keeps_value = !is_new && is_array == was_array && is_keyed == shell.is_keyed(slot)?;
        // A number that changes its type is worked out anew from its text.
        let kinds = |attributes: Attributes| {
            (attributes.contains(Attributes::INTEGER), attributes.intersects(Attributes::FLOAT))
        };
        let mut attributes = (old.attributes | self.on) - self.off - Attributes::READONLY;
        let is_retyped = kinds(attributes) != kinds(old.attributes);
        let converted = (keeps_value && is_retyped && !is_special).then(|| old.content.scalar()).flatten();
        if is_retyped || (self.off.intersects(Attributes::PADDED) && !attributes.intersects(Attributes::PADDED)) {
            attributes.set_number(0);
        }
        self.number.into_iter().for_each(|number| attributes.set_number(number));
        shell.variables.set_attributes(slot, attributes, !attributes)?;
        let starts_empty = !keeps_value && !shell.options.has(Flag::TypesetToUnset);
        if !keeps_value && !is_special {
            shell.variables.get_mut(slot)?.content = match (is_keyed, is_array) {
                (true, _) => Content::Keyed(Arc::new(Keyed::for_zsh())),
                (_, true) => Content::list(Counted::new()),
                _ => Content::Declared,
            };
            shell.variables.get_mut(slot)?.attributes.set(Attributes::UNASSIGNED, is_array && !starts_empty);
        }
        match given {
            Given::Array(mut literal) => shell.set_literal(slot, &mut literal, false)?,
            Given::Text(value) => shell.set_scalar(slot, value, false)?,
            Given::Nothing if let Some(old_text) = converted => {
                shell.set_scalar(
                    slot,
                    if is_number { old_text } else { shell.with_precision(old_text, old.attributes) },
                    false,
                )?;
            }
            Given::Nothing if starts_empty && !is_array && !is_special => {
                shell.set_scalar(slot, Value::EMPTY, false)?
            }
            Given::Nothing if self.on.contains(Attributes::UNIQUE) && is_array && !is_keyed => {
                shell.change_array(slot, |_| Ok(()))?
            }
            Given::Nothing if self.on.contains(Attributes::UNIQUE) => shell.drop_repeated_parts(slot)?,
            Given::Nothing
                if attributes.awaits_width()
                    && let Some(text) = old.content.scalar().filter(|_| !is_array) =>
            {
                shell.set_scalar(slot, text, false)?
            }
            Given::Nothing => {}
        }
        let readonly = ((old.attributes | self.on) - self.off) & Attributes::READONLY;
        Ok(shell.variables.set_attributes(slot, readonly, Attributes::empty()).map(|()| 0)?)
    }
}

/// The name and any subscript of an operand, and its value.
fn split(word: &Value) -> (&[u8], Option<Value>) {
    let mut depth = 0;
    let equals = word.iter().position(|&byte| {
        depth += i32::from(byte == b'[') - i32::from(byte == b']');
        byte == b'=' && depth == 0
    });
    equals.map_or((word, None), |at| (&word[..at], Some(word.slice(at + 1..word.len()))))
}

fn declare(shell: &mut Shell<'_>, words: &[Value], implied: Attributes, is_local: Option<bool>) -> Outcome {
    let site = shell.context.site.as_ref().map_or(0, |site| site.1);
    let mut arrays = std::mem::take(&mut shell.stacks.declared);
    let flags = shell.flags(words, LETTERS)?;
    if flags.has(b'f') || flags.removes(b'f') {
        return super::functions::functions(shell, words);
    }
    let change = Change::new(shell, &flags, implied, is_local)?;
    if flags.operands.is_empty()
        || flags.operands == [Value::from("+")]
        || flags.has(b'p')
        || (flags.removes(b'm') || (flags.has(b'm') && change.lists))
    {
        return listing::variables(shell, &flags, &change);
    }
    let operands =
        shell.chosen(&flags, |shell| Ok(shell.sorted_variables()?.into_iter().map(|each| each.0).collect()))?;
    let mut given = operands.iter().enumerate().map(|(index, word)| {
        let ((target, value), place) = (split(word), 1 + words.len() - flags.operands.len() + index);
        let literal = arrays
            .iter_mut()
            .find(|array| (array.0, array.1) == (site, place) && value.as_ref().is_some_and(|value| value.is_empty()));
        (
            target,
            literal.map_or_else(
                || value.map_or(Given::Nothing, Given::Text),
                |array| Given::Array(std::mem::take(&mut array.2)),
            ),
        )
    });
    if flags.has(b'T') {
        return tie(shell, change, [given.next(), given.next(), given.next(), given.next()]);
    }
    let mut status = 0;
    for (target, given) in given {
        shell.process.tick(2)?;
        let slot = match (bstr::ByteSlice::split_once_str(target, "["), given) {
            (None, given) if is_name(target) => Ok((shell.slot(target)?, given)),
            (Some((name, [subscript @ .., b']'])), Given::Text(value)) if is_name(name) => {
                shell.assign_written(shell.slot(name)?, subscript, Assigned::One(value), false)?;
                continue;
            }
            _ if target.first().is_some_and(u8::is_ascii_digit) => {
                Err(shell.error(text!("not an identifier: ", target)))
            }
            _ => Err(shell.error(text!("not valid in this context: ", target))),
        };
        let (slot, given) = slot?;
        status |= change.apply(shell, slot, given)?;
    }
    Ok(status)
}

/// `typeset -T SCALAR array [separator]`
fn tie(shell: &mut Shell<'_>, change: Change, operands: [Option<(&[u8], Given)>; 4]) -> Outcome {
    let [Some((scalar_name, text)), Some((array_name, elements)), separator, None] = operands else {
        return Err(shell.failure("-T requires names of scalar and array"));
    };
    if scalar_name == array_name {
        return Err(shell.error(text!("can't tie a variable to itself: ", scalar_name)));
    }
    let (scalar, array) = (shell.identifier(scalar_name)?, shell.identifier(array_name)?);
    let of_scalar = Change { on: change.on - Attributes::READONLY, indexed: false, lists: false, ..change };
    of_scalar.apply(shell, scalar, text)?;
    if !array.is_zsh() {
        if change.is_local && shell.variables.function_scope() > 0 {
            shell.declare_local(array, true)?;
        }
        let separator = separator.map_or(b':', |(text, _)| text.first().copied().unwrap_or(0));
        *shell.table_mut(Slot::ZSH_TIES)?.entry(Value::new(array_name))? = text!([separator], scalar_name).into();
        let array = shell.writable(array, "array")?;
        let variable = shell.variables.get_mut(array)?;
        (variable.content, variable.attributes) = (Content::Computed, Attributes::TIED);
    }
    Change { on: change.on - Attributes::EXPORTED, is_local: false, ..of_scalar }.apply(shell, array, elements)?;
    Ok(shell.variables.set_attributes(scalar, change.on & Attributes::READONLY, Attributes::empty()).map(|()| 0)?)
}

pub fn unset(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "fmv")?;
    if flags.has(b'f') {
        return super::functions::unfunction(shell, words);
    }
    if flags.operands.is_empty() {
        return Err(shell.failure("not enough arguments"));
    }
    let names = shell.chosen(&flags, |shell| Ok(shell.sorted_variables()?.into_iter().map(|each| each.0).collect()))?;
    let status = shell.for_each(&names, |shell, word| {
        let (name, subscript) = match bstr::ByteSlice::split_once_str(&**word, "[") {
            None if is_name(word) => {
                return Ok(shell.slot(word).and_then(|slot| shell.remove_variable(slot)).map(|()| 0)?);
            }
            Some((name, [subscript @ .., b']'])) if is_name(name) => (name, subscript),
            _ => return Err(shell.error(text!(word, ": invalid parameter name"))),
        };
        let slot = shell.slot(name)?;
        if !shell.is_keyed(slot)? {
            if shell.variables.get(slot).is_set() {
                shell.assign_written(slot, subscript, Assigned::One(Value::EMPTY), false)?;
            }
            return Ok(0);
        }
        let mut bytes = subscript.iter().copied().peekable();
        let next = || {
            bytes.next().map(|byte| bytes.next_if(|next| byte == b'\\' && b"\\[](){}$`".contains(next)).unwrap_or(byte))
        };
        let (key, slot) = (Value::from(std::iter::from_fn(next).collect::<Vec<u8>>()), shell.writable(slot, "array")?);
        match &mut shell.variables.get_mut(slot)?.content {
            Content::Keyed(table) => _ = Arc::make_mut(table).remove(&key),
            _ => shell.set_special_entry(slot, &key, None)?,
        }
        Ok(0)
    })?;
    Ok(status.max(names.is_empty().into()))
}
