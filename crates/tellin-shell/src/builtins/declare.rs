//! `declare`, `local`, `export` and `readonly`: giving variables and functions their attributes.

use tellin_syntax::{is_name, subscript_end};

use super::arguments::Flags;
use super::{Early, Outcome, listing};
use crate::interrupt::Run;
use crate::machine::{Block, Shell};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::{Attributes, Content, Slot, Target, split_subscript};

const LETTERS: &str = "+acfgilnprtuxAFGI";

/// What one command does to each variable that it names.
#[derive(Clone, Copy, Default)]
pub struct Change {
    pub on: Attributes,
    off: Attributes,
    pub indexed: bool,
    pub keyed: bool,
    destroys_array: bool,
    place: Place,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Visible,
    Global,
    /// It says whether the new variable starts as a copy of the outer one.
    Local(bool),
}

/// `name`, `name[subscript]`, and either with `=value` or `+=value`.
struct Operand<'a> {
    name: &'a [u8],
    subscript: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
    append: bool,
}

impl<'a> Operand<'a> {
    fn parse(word: &'a [u8]) -> Option<Operand<'a>> {
        let end = word.iter().position(|byte| b"[+=".contains(byte)).unwrap_or(word.len());
        let (name, mut rest, mut subscript) = (&word[..end], &word[end..], None);
        if rest.starts_with(b"[") {
            let close = subscript_end(word, end).filter(|&close| close > end + 1)?;
            (subscript, rest) = (Some(&word[end + 1..close]), &word[close + 1..]);
        }
        let (value, append) = match rest {
            [] => (None, false),
            [b'=', value @ ..] => (Some(value), false),
            [b'+', b'=', value @ ..] => (Some(value), true),
            _ => return None,
        };
        is_name(name).then_some(Operand { name, subscript, value, append })
    }
}

impl Change {
    fn new(shell: &Shell<'_>, flags: &Flags<'_>) -> Change {
        let place = match shell.variables.function_scope() {
            0 => Place::Visible,
            _ if flags.has(b'g') => Place::Global,
            _ => Place::Local(flags.has(b'I') || shell.options.has(Flag::LocalVarInherit)),
        };
        let mut change = Change { place, ..Change::default() };
        if flags.is_empty() {
            return change;
        }
        for (letter, attribute) in Attributes::LETTERS {
            change.on.set(attribute, flags.has(letter));
            change.off.set(attribute, flags.removes(letter));
            // Each case turns the others off, so two of them leave none.
            if flags.has(letter) && Attributes::CASES.contains(attribute) {
                change.off |= Attributes::CASES - attribute;
            }
        }
        if (change.on & Attributes::CASES).bits().count_ones() > 1 {
            change.off |= Attributes::CASES;
        }
        (change.indexed, change.keyed) = (flags.has(b'a') && !flags.has(b'A'), flags.has(b'A'));
        change.destroys_array = flags.removes(b'a') || flags.removes(b'A');
        change
    }

    /// Finds or makes the variable that is meant.
    fn locate(&self, shell: &mut Shell<'_>, slot: Slot) -> Outcome<Target> {
        let slot = match self.place {
            Place::Local(inherit) if !shell.make_local(slot, inherit)? => return Err(Early::Status(1)),
            Place::Global => slot.global(),
            _ => slot,
        };
        if (self.on | self.off).contains(Attributes::NAMEREF) {
            return Ok(Target { slot, subscript: None });
        }
        let target = shell.resolve(slot)?.ok_or(Early::Status(1))?;
        match self.place {
            // Through a local nameref, it is the variable referred to that becomes local.
            Place::Local(inherit) if target.slot != slot && !shell.make_local(target.slot.visible(), inherit)? => {
                Err(Early::Status(1))
            }
            _ => Ok(target),
        }
    }

    /// Gives the variable its kind, and the attributes that bear on an assignment.
    fn prepare(&self, shell: &mut Shell<'_>, slot: Slot, assigns: bool) -> Outcome<()> {
        let variable = shell.variables.get(slot);
        let fault = match variable.content {
            _ if variable.is(Attributes::READONLY) && (assigns || self.off.contains(Attributes::READONLY)) => {
                "readonly variable"
            }
            Content::Indexed(_) | Content::Keyed(_) if self.destroys_array => {
                "cannot destroy array variables in this way"
            }
            Content::Indexed(_) | Content::Keyed(_) if self.on.contains(Attributes::NAMEREF) => {
                "reference variable cannot be an array"
            }
            Content::Indexed(_) if self.keyed => "cannot convert indexed to associative array",
            Content::Keyed(_) if self.indexed => "cannot convert associative to indexed array",
            _ => "",
        };
        if !fault.is_empty() {
            return Err(shell.failure(text!(shell.shared.name(slot), ": ", fault)));
        }
        if (self.indexed || self.keyed) && !matches!(variable.content, Content::Computed) {
            shell.make_array(slot, self.keyed)?;
        }
        Ok(shell.variables.set_attributes(slot, self.on - Attributes::READONLY, self.off - Attributes::NAMEREF)?)
    }

    fn apply(&self, shell: &mut Shell<'_>, word: &Value) -> Outcome {
        let operand = Operand::parse(word).ok_or_else(|| shell.bad_identifier(word))?;
        let named = shell.shared.slot(operand.name)?;
        if self.on.contains(Attributes::NAMEREF) {
            return self.refer(shell, named, &operand);
        }
        let mut target = self.locate(shell, named)?;
        let slot = target.slot;
        if self.on.intersects(Attributes::EXPORTED | Attributes::READONLY) && !matches!(self.place, Place::Local(_)) {
            keep_own_binding(shell, slot);
        }
        self.prepare(shell, slot, operand.value.is_some())?;
        if let Some(subscript) = operand.subscript {
            target.subscript = Some(Value::new(subscript));
            shell.make_array(slot, false)?;
        }
        let is_array = shell.variables.get(slot).content.is_array();
        let assigned = match operand.value {
            None => true,
            Some([b'(', inside @ .., b')'])
                if is_array && (target.subscript.is_none() || self.indexed || self.keyed) =>
            {
                let mut literal = shell.literal_from_text(inside, shell.is_keyed(slot)?)?;
                shell.assign_array(slot, &mut literal, operand.append)?
            }
            Some(value) => {
                shell.assign_target(target, word.slice(word.len() - value.len()..word.len()), operand.append)?
            }
        };
        if self.on.contains(Attributes::READONLY) || self.off.contains(Attributes::NAMEREF) {
            shell.variables.set_attributes(slot, self.on & Attributes::READONLY, self.off & Attributes::NAMEREF)?;
        }
        Ok(u8::from(!assigned))
    }

    /// `declare -n`
    fn refer(&self, shell: &mut Shell<'_>, named: Slot, operand: &Operand<'_>) -> Outcome {
        let name = operand.name;
        if let Some(subscript) = operand.subscript {
            return Err(shell.failure(text!(name, "[", subscript, "]: reference variable cannot be an array")));
        }
        let refuse = |shell: &Shell<'_>, value: &[u8]| {
            shell.failure(text!("`", value, "': invalid variable name for name reference"))
        };
        match operand.value.filter(|_| !operand.append).map(|value| (value, split_subscript(value))) {
            Some((b"", _)) => return Err(shell.bad_identifier(b"")),
            Some((value, None)) => return Err(refuse(shell, value)),
            Some((_, Some((other, _)))) if other == name && shell.variables.function_scope() == 0 => {
                return Err(shell.failure(text!(name, ": nameref variable self references not allowed")));
            }
            Some((_, Some((other, _)))) if other == name => {
                shell.complain(text!("warning: ", name, ": circular name reference"));
                shell.report(text!("warning: ", name, ": circular name reference"));
            }
            _ => {}
        }
        let slot = self.locate(shell, named)?.slot;
        let old = &shell.variables.get(slot).content;
        let value = match (operand.value, old.scalar().filter(|_| !old.is_array())) {
            (Some(value), Some(old)) if operand.append => Some(text!(old, value).into()),
            (Some(value), _) => Some(Value::new(value)),
            (None, old) => old,
        };
        if let Some(value) = value.as_ref().filter(|value| split_subscript(value).is_none()) {
            return Err(refuse(shell, value));
        }
        self.prepare(shell, slot, operand.value.is_some())?;
        if let Some(value) = value {
            shell.variables.get_mut(slot)?.content = Content::Text(value);
        }
        shell.variables.set_attributes(slot, self.on, (Attributes::INTEGER | Attributes::CASES) - self.on)?;
        Ok(0)
    }
}

/// `name=value export name` leaves the variable set, and so does `export name` in a function called that way.
fn keep_own_binding(shell: &mut Shell<'_>, slot: Slot) {
    let scope = shell.variables.get(slot).scope;
    if (shell.stacks.bound && scope == shell.variables.depth()) || shell.variables.belongs_to_call(scope) {
        shell.variables.keep(slot);
    }
}

/// Declares the variable of `name=( … )` among a command's words, which so far are `words`. Gives the slot to assign.
pub fn prepare_array(shell: &mut Shell<'_>, words: &[Value], slot: Slot) -> Run<Option<Slot>> {
    let start = words.iter().position(|word| word != "builtin" && word != "command");
    let Some((command, words)) = start.and_then(|start| words[start..].split_first()) else { return Ok(Some(slot)) };
    let flags = Flags::parse(words, LETTERS).unwrap_or_default();
    let mut change = Change::new(shell, &flags);
    change.on -= Attributes::NAMEREF;
    change.off -= Attributes::NAMEREF;
    change.destroys_array = false;
    if command == "export" || command == "readonly" {
        change = Change { indexed: change.indexed, keyed: change.keyed, ..Change::default() };
    } else if command == "local" && shell.variables.function_scope() == 0 {
        return Ok(None);
    }
    let prepared =
        change.locate(shell, slot).and_then(|target| change.prepare(shell, target.slot, true).map(|()| target.slot));
    match prepared {
        Ok(slot) => Ok(Some(slot)),
        Err(Early::Status(_)) => Err(shell.assignment_failed()),
        Err(Early::Interrupt(interrupt)) => Err(interrupt),
    }
}

pub fn declare(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, LETTERS)?;
    let change = Change::new(shell, &flags);
    if flags.has(b'f') || flags.has(b'F') {
        let lists = flags.has(b'p') || (change.on | change.off).is_empty();
        if flags.operands.is_empty() {
            return listing::functions(shell, change.on, flags.has(b'F'));
        }
        return shell.for_each(flags.operands, |shell, name| match shell.definitions.function(name) {
            _ if name.contains(&b'=') => Err(shell.failure("cannot use `-f' to make functions")),
            None if flags.has(b'p') => Err(shell.failure(text!(name, ": not found"))),
            None => Ok(1),
            Some(function) if lists => listing::function(shell, name, function, flags.has(b'F'), flags.has(b'p')),
            Some(_) => mark_function(shell, name, change.on, change.off),
        });
    }
    match flags.operands {
        [] if flags.has(b'p') || change.indexed || change.keyed || !change.on.is_empty() => {
            listing::declarations(shell, &change, None)
        }
        [] => listing::everything(shell),
        names if flags.has(b'p') => shell.for_each(names, listing::named_declaration),
        operands => shell.for_each(operands, |shell, word| change.apply(shell, word)),
    }
}

pub fn local(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    if shell.variables.function_scope() == 0 {
        return Err(shell.failure("can only be used in a function"));
    }
    let flags = shell.flags(words, LETTERS)?;
    if flags.operands.is_empty() {
        return listing::locals(shell);
    }
    if flags.has(b'p') || flags.has(b'f') || flags.has(b'F') {
        return declare(shell, words);
    }
    let change = Change::new(shell, &flags);
    shell.for_each(flags.operands, |shell, word| {
        if word != "-" {
            return change.apply(shell, word);
        }
        let call = shell
            .stacks
            .blocks
            .iter_mut()
            .rev()
            .find_map(|block| if let Block::Call(call) = block { Some(call) } else { None });
        if let Some(call) = call {
            call.options.get_or_insert(Box::new(shell.options));
        }
        Ok(0)
    })
}

pub fn export(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    mark(shell, words, Attributes::EXPORTED, "export")
}

pub fn readonly(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    mark(shell, words, Attributes::READONLY, "readonly")
}

/// Unlike `declare`, these two make no locals, and make an array only to assign to it.
fn mark(shell: &mut Shell<'_>, words: &[Value], attribute: Attributes, command: &str) -> Outcome {
    let flags = shell.flags(words, "aAfnp")?;
    let mut change =
        Change { indexed: flags.has(b'a') && !flags.has(b'A'), keyed: flags.has(b'A'), ..Change::default() };
    if flags.operands.is_empty() {
        change.on = attribute;
        let command = shell.options.has(Flag::Posix).then_some(command);
        return if flags.has(b'f') {
            listing::functions(shell, attribute, false)
        } else {
            listing::declarations(shell, &change, command)
        };
    }
    *if flags.has(b'n') { &mut change.off } else { &mut change.on } = attribute;
    change.off -= Attributes::READONLY;
    shell.for_each(flags.operands, |shell, word| {
        if flags.has(b'f') {
            return match shell.definitions.function(word) {
                Some(_) => mark_function(shell, word, change.on, change.off),
                None => Err(shell.failure(text!(word, ": not a function"))),
            };
        }
        let operand = Operand::parse(word).ok_or_else(|| shell.bad_identifier(word))?;
        if let Some(subscript) = operand.subscript {
            return Err(shell.bad_identifier(&text!(operand.name, "[", subscript, "]")));
        }
        if operand.value.is_some() && (change.indexed || change.keyed) {
            return change.apply(shell, word);
        }
        let target = change.locate(shell, shell.shared.slot(operand.name)?)?;
        let slot = target.slot;
        keep_own_binding(shell, slot);
        let assigned =
            operand.value.map_or(Ok(true), |value| shell.assign_target(target, Value::new(value), operand.append))?;
        if !change.on.is_empty() || shell.variables.get(slot).exists() {
            shell.variables.set_attributes(slot, change.on, change.off)?;
        }
        Ok(u8::from(!assigned))
    })
}

fn mark_function(shell: &mut Shell<'_>, name: &[u8], on: Attributes, off: Attributes) -> Outcome {
    if on.contains(Attributes::EXPORTED) && name.iter().any(|byte| b"=/".contains(byte)) {
        return Err(shell.failure(text!(name, ": cannot export")));
    }
    let Some(function) = shell.definitions.function_mut(name) else { return Ok(1) };
    if function.is(Attributes::READONLY & off) {
        return Err(shell.failure(text!(name, ": readonly function")));
    }
    function.attributes = (function.attributes | on) - off;
    shell.variables.environment = None;
    Ok(0)
}
