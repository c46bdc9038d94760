//! `alias` and `unalias`.

use bstr::ByteSlice;
use tellin_text::quote;

use super::Outcome;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;

pub fn alias(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "p")?;
    let reusable = flags.has(b'p') || !shell.options.has(Flag::Posix);
    if flags.operands.is_empty() || flags.has(b'p') {
        let mut aliases: Vec<_> = shell.definitions.aliases.iter().flat_map(|aliases| aliases.iter()).collect();
        aliases.sort_unstable();
        aliases.into_iter().try_for_each(|(name, value)| shell.print(&definition(name, value, reusable)))?;
    }
    shell.for_each(flags.operands, |shell, word| {
        match word.split_once_str(b"=").filter(|(name, _)| !name.is_empty()) {
            Some((name, _)) if name.iter().any(|byte| b"()<>;&| \t\n\"'`\\$/".contains(byte)) => {
                return Err(shell.failure(text!("`", name, "': invalid alias name")));
            }
            Some((name, value)) => *shell.definitions.aliases_mut().entry(Value::new(name))? = Value::new(value),
            None => {
                let value = shell.definitions.alias(word).ok_or_else(|| shell.failure(text!(word, ": not found")))?;
                shell.print(&definition(word, value, reusable))?;
            }
        }
        Ok(0)
    })
}

pub fn definition(name: &[u8], value: &[u8], reusable: bool) -> Vec<u8> {
    let command = if name.starts_with(b"-") { "alias -- " } else { "alias " };
    let mut line = text!(if reusable { command } else { "" }, name, "=");
    quote::single(value, &mut line);
    line.push(b'\n');
    line
}

pub fn unalias(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "a")?;
    if flags.has(b'a') {
        shell.definitions.aliases = None;
        return Ok(0);
    }
    if flags.operands.is_empty() {
        return Err(shell.usage());
    }
    shell.for_each(flags.operands, |shell, name| {
        Ok(if shell.definitions.aliases_mut().remove(name) { 0 } else { shell.failed(text!(name, ": not found")) })
    })
}
