//! `functions`, `autoload` and `unfunction`.

use bstr::ByteSlice;

use crate::builtins::Outcome;
use crate::builtins::arguments::Flags;
use crate::machine::{FrameKind, Shell};
use crate::value::{Value, decimal};
use crate::variables::{Attributes, Slot};

pub fn names(shell: &Shell<'_>) -> Outcome<Vec<Value>> {
    Ok(shell.definitions.sorted_functions().into_iter().map(|each| each.0.clone()).collect())
}

pub fn functions(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "+cfkmMstTuUWx:z")?;
    shell.refuse_any(&flags, b"stTWx")?;
    if flags.has(b'u') || flags.has(b'U') {
        return mark(shell, &flags);
    }
    if flags.has(b'M') || flags.removes(b'M') {
        return for_arithmetic(shell, &flags);
    }
    if flags.has(b'c') {
        let [old, new] = flags.operands else { return Err(shell.failure("-c: requires two arguments")) };
        let function =
            shell.definitions.function(old).cloned().ok_or_else(|| shell.failure(text!("no such function: ", old)))?;
        let function = if function.is(Attributes::AUTOLOADS) { shell.load_function(old)? } else { Some(function) };
        return Ok(function.map_or(Ok(1), |function| shell.definitions.define(new, function).map(|()| 0))?);
    }
    let is_plus = flags.operands == [Value::from("+")];
    let chosen = if flags.operands.is_empty() || is_plus { names(shell)? } else { shell.chosen(&flags, names)? };
    shell.for_each(&chosen, |shell, name| match shell.definitions.function(name) {
        None => Ok(1),
        Some(_) if is_plus || flags.removes(b'f') || flags.removes(b'm') => shell.print(&text!(name, "\n")).map(|()| 0),
        Some(function) => shell.print(&function.zsh_text(&shell.readable(name))).map(|()| 0),
    })
}

/// `functions -M name [least [most [function]]]`
fn for_arithmetic(shell: &mut Shell<'_>, flags: &Flags<'_>) -> Outcome {
    let Some((name, rest)) = flags.operands.split_first() else {
        return Ok(shell.unsupported("listing math functions"));
    };
    if flags.removes(b'M') {
        return shell.for_each(flags.operands, |shell, name| {
            Ok(if shell.table_mut(Slot::ZSH_MATH)?.remove(name) {
                0
            } else {
                shell.failed(text!("+M ", name, ": no such math function"))
            })
        });
    }
    let count = |index: usize| {
        let read =
            |word: &Value| decimal(word).ok_or_else(|| shell.failure(text!("-M: invalid number of arguments: ", word)));
        rest.get(index).map(read).transpose()
    };
    let (least, most) = (count(0)?, count(1)?);
    let definition = text!(
        Value::number(least.unwrap_or(0)),
        " ",
        Value::number(most.or(least).unwrap_or(-1)),
        " ",
        rest.get(2).unwrap_or(name)
    );
    *shell.table_mut(Slot::ZSH_MATH)?.entry(name.clone())? = definition.into();
    Ok(0)
}

pub fn autoload(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "+dkmrRtTUwWXz")?;
    shell.refuse_any(&flags, b"mtTwW")?;
    if !flags.has(b'X') {
        return mark(shell, &flags);
    }
    let name =
        shell.context.frames.iter().rfind(|frame| frame.kind == FrameKind::Function).map(|frame| frame.name.clone());
    let name = name.ok_or_else(|| shell.error("bad autoload"))?;
    declare(shell, &name, flags.operands.first().cloned(), &flags)?;
    shell.call_function(&name, &shell.context.positional.clone())?;
    Ok(shell.context.status)
}

/// Its attributes keep the letters: `U` as itself, `k` as `l` and `z` as `Z`. Its file is the directory to look in.
fn declare(shell: &mut Shell<'_>, name: &Value, directory: Option<Value>, flags: &Flags<'_>) -> Outcome<()> {
    let given = [(b'U', Attributes::UNIQUE), (b'k', Attributes::LOWER), (b'z', Attributes::ZEROED)]
        .into_iter()
        .filter(|each| flags.has(each.0));
    let (letters, attributes): (Vec<u8>, Attributes) = given.unzip();
    shell.define_from_body(name, &text!("builtin autoload -X", letters), attributes | Attributes::AUTOLOADS)?;
    shell.definitions.function_mut(name).into_iter().for_each(|function| function.source = directory.clone());
    Ok(())
}

fn mark(shell: &mut Shell<'_>, flags: &Flags<'_>) -> Outcome {
    if flags.operands.is_empty() {
        let marked = shell.definitions.sorted_functions().into_iter().filter(|each| each.1.is(Attributes::AUTOLOADS));
        return marked.into_iter().try_for_each(|(name, function)| shell.print(&function.zsh_text(name))).map(|()| 0);
    }
    shell.for_each(flags.operands, |shell, word| {
        let (mut directory, name) = match word.rsplit_once_str("/").filter(|_| word.starts_with(b"/")) {
            Some((directory, name)) => (Some(Value::new(directory)), Value::new(name)),
            None => (None, word.clone()),
        };
        if shell.definitions.function(&name).is_some_and(|function| !function.is(Attributes::AUTOLOADS)) {
            return Ok(flags.removes(b'X').into());
        }
        if flags.last_of(b"rR").is_some() {
            match shell.function_file(&name, directory.clone())? {
                Some((path, _)) => directory = path.rsplit_once_str("/").map(|parts| Value::new(parts.0)),
                None if flags.has(b'R') => {
                    return Err(shell.abort(text!(name, ": function definition file not found")).into());
                }
                None => {}
            }
        }
        declare(shell, &name, directory, flags)?;
        Ok(u8::from(flags.removes(b'X') && shell.load_function(&name)?.is_none()))
    })
}

pub fn unfunction(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "fm")?;
    let chosen = shell.chosen(&flags, names)?;
    let status = shell.for_each(&chosen, |shell, name| {
        shell.definitions.function(name).ok_or_else(|| shell.failure(text!("no such hash table element: ", name)))?;
        shell.undefine(name);
        Ok(0)
    })?;
    Ok(status.max(chosen.is_empty().into()))
}
