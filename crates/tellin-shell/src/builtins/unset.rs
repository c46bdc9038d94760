//! `unset`

use triomphe::Arc;

use super::Outcome;
use crate::machine::Shell;
use crate::value::Value;
use crate::variables::{Attributes, Content, Key, Slot, Target};

/// The shell keeps these, whatever a script does.
const PERMANENT: [Slot; 4] = [Slot::BASH_SOURCE, Slot::BASH_LINENO, Slot::BASH_ARGC, Slot::BASH_ARGV];

pub fn unset(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "fnv")?;
    if flags.has(b'f') && flags.has(b'v') {
        return Err(shell.failure("cannot simultaneously unset a function and a variable"));
    }
    shell.for_each(flags.operands, |shell, name| {
        let named = match shell.named(name)? {
            None if flags.has(b'v') => return Err(shell.bad_identifier(name)),
            Some(named) if !flags.has(b'f') => named,
            _ => return function(shell, name),
        };
        let variable = shell.variables.get(named.slot);
        if !variable.exists() {
            return if flags.is_empty() { function(shell, name) } else { Ok(0) };
        }
        if flags.has(b'n') {
            return Ok(u8::from(variable.is(Attributes::NAMEREF) && !shell.unset(named.slot)?));
        }
        let Target { slot, subscript } =
            shell.resolve(named.slot)?.unwrap_or(Target { slot: named.slot, subscript: None });
        if PERMANENT.contains(&slot) {
            return Err(shell.failure(text!(shell.shared.name(slot), ": cannot unset")));
        }
        match named.subscript.or(subscript).filter(|_| !shell.variables.get(slot).is(Attributes::READONLY)) {
            Some(subscript) => element(shell, slot, &subscript),
            None => Ok(u8::from(!shell.unset(slot)?)),
        }
    })
}

fn function(shell: &mut Shell<'_>, name: &[u8]) -> Outcome {
    let Some(function) = shell.definitions.function(name) else { return Ok(0) };
    if function.is(Attributes::READONLY) {
        return Err(shell.failure(text!(name, ": cannot unset: readonly function")));
    }
    shell.definitions.undefine(name);
    shell.variables.environment = None;
    Ok(0)
}

fn element(shell: &mut Shell<'_>, slot: Slot, subscript: &Value) -> Outcome {
    let whole = matches!(**subscript, [b'@' | b'*']) && !shell.is_keyed(slot)?;
    let key = (!whole).then(|| shell.key_from_text(slot, subscript)).transpose()?;
    match (&mut shell.variables.get_mut(slot)?.content, key) {
        (Content::Absent, _) => {}
        (Content::Keyed(array), Some(key)) => _ = Arc::make_mut(array).remove(&key.into_text()),
        (Content::Indexed(array), Some(Key::Index(index))) => match array.absolute(index) {
            Some(index) => Arc::make_mut(array).remove(index)?,
            None => return Err(shell.failure(text!("[", subscript, "]: bad array subscript"))),
        },
        (Content::Indexed(array), _) => *array = Arc::default(),
        (Content::Computed, Some(key)) if slot == Slot::BASH_ALIASES => {
            shell.definitions.aliases_mut().remove(&key.into_text());
        }
        (Content::Computed, _) => {}
        (_, Some(Key::Index(0))) => return Ok(u8::from(!shell.unset(slot)?)),
        _ => return Err(shell.failure(text!(shell.shared.name(slot), ": not an array variable"))),
    }
    Ok(0)
}
