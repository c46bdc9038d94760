//! `alias` and `unalias`, with zsh's global and suffix aliases.

use bstr::ByteSlice;

use crate::builtins::Outcome;
use crate::machine::Shell;
use crate::value::Value;
use crate::variables::Slot;

/// Each with its letter: `r` for an ordinary alias, `g` or `s`.
fn all(shell: &Shell<'_>, of_suffixes: bool) -> Vec<(Value, Value, u8)> {
    let tables = [
        (shell.definitions.aliases.as_ref(), b'r'),
        (shell.table(Slot::ZSH_GALIASES), b'g'),
        (shell.table(Slot::ZSH_SALIASES), b's'),
    ];
    let tables = tables
        .into_iter()
        .filter(|table| (table.1 == b's') == of_suffixes)
        .filter_map(|(table, kind)| Some((table?, kind)));
    let mut aliases: Vec<_> = tables
        .flat_map(|(table, kind)| table.iter().map(move |(name, value)| (name.clone(), value.clone(), kind)))
        .collect();
    aliases.sort_unstable();
    aliases
}

/// The value of an ordinary or a global alias, and its letter.
pub fn find(shell: &Shell<'_>, name: &[u8]) -> Option<(Value, u8)> {
    let global = || Some((shell.table(Slot::ZSH_GALIASES)?.get(name)?.clone(), b'g'));
    shell.definitions.alias(name).map(|value| (value.clone(), b'r')).or_else(global)
}

pub fn command(shell: &Shell<'_>, name: &[u8], value: &[u8], kind: u8) -> Vec<u8> {
    let option = if kind == b'r' { Vec::new() } else { vec![b'-', kind, b' '] };
    text!(
        "alias ",
        option,
        if name.starts_with(b"-") { "-- " } else { "" },
        shell.readable(name),
        "=",
        shell.readable(value),
        "\n"
    )
}

fn remove(shell: &mut Shell<'_>, name: &[u8], of_suffixes: bool) -> Outcome<bool> {
    if of_suffixes {
        return Ok(shell.table_mut(Slot::ZSH_SALIASES)?.remove(name));
    }
    Ok(shell.definitions.aliases_mut().remove(name) | shell.table_mut(Slot::ZSH_GALIASES)?.remove(name))
}

pub fn alias(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "+Lgmrs")?;
    let wanted = b"gsr".iter().copied().find(|&letter| flags.has(letter) || flags.removes(letter));
    let (of_suffixes, has_values) = (wanted == Some(b's'), !b"gsrm".iter().any(|&letter| flags.removes(letter)));
    let names = |shell: &Shell<'_>| Ok(all(shell, of_suffixes).into_iter().map(|each| each.0).collect());
    let operands = if flags.operands.is_empty() { names(shell)? } else { shell.chosen(&flags, names)? };
    shell.for_each(&operands, |shell, word| {
        if let Some((name, value)) =
            word.split_once_str("=").filter(|(name, _)| !name.is_empty() && !flags.operands.is_empty())
        {
            remove(shell, name, of_suffixes)?;
            let table = match wanted {
                Some(b'g') => shell.table_mut(Slot::ZSH_GALIASES)?,
                Some(b's') => shell.table_mut(Slot::ZSH_SALIASES)?,
                _ => shell.definitions.aliases_mut(),
            };
            *table.entry(Value::new(name))? = Value::new(value);
            return Ok(0);
        }
        let suffix = || Some((shell.table(Slot::ZSH_SALIASES)?.get(word)?.clone(), b's'));
        let Some((value, kind)) = (if of_suffixes { suffix() } else { find(shell, word) }) else { return Ok(1) };
        shell.print(&match () {
            () if wanted.is_some_and(|wanted| wanted != kind) => Vec::new(),
            () if flags.has(b'L') => command(shell, word, &value, kind),
            () if has_values => text!(shell.readable(word), "=", shell.readable(&value), "\n"),
            () => text!(word, "\n"),
        })?;
        Ok(0)
    })
}

pub fn unalias(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "ams")?;
    let names = |shell: &Shell<'_>| Ok(all(shell, flags.has(b's')).into_iter().map(|each| each.0).collect());
    let chosen = match flags.operands {
        [] if flags.has(b'a') => names(shell)?,
        [] => return Err(shell.failure("not enough arguments")),
        _ => shell.chosen(&flags, names)?,
    };
    let status = shell.for_each(&chosen, |shell, name| {
        Ok(if remove(shell, name, flags.has(b's'))? {
            0
        } else {
            shell.failed(text!("no such hash table element: ", name))
        })
    })?;
    Ok(status.max((flags.has(b'm') && chosen.is_empty()).into()))
}
