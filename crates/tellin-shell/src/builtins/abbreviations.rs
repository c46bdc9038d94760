//! `abbr`, and the lookup of the commands that only a terminal has.

use bstr::ByteSlice;

use super::{BuiltinId, Early, Outcome};
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::value::Value;

impl Shell<'_> {
    /// They are not in the tables of builtins, where they would hide a script's own program of the same name.
    #[inline]
    pub(crate) fn run_terminal_command(&mut self, words: &[Value]) -> Run<Option<u8>> {
        if self.terminal().is_none() {
            return Ok(None);
        }
        match &*words[0] {
            b"abbr" => match abbr(self, &words[1..]) {
                Ok(status) | Err(Early::Status(status)) => Ok(Some(status)),
                Err(Early::Interrupt(interrupt)) => Err(interrupt),
            },
            b"history" | b"complete" | b"compgen" | b"compopt" if self.is_zsh() => {
                BuiltinId::find(&words[0]).map(|builtin| self.run_builtin(builtin, words)).transpose()
            }
            _ => Ok(None),
        }
    }
}

fn abbr(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let (mode, mut operands) = match words.split_first() {
        Some((first, rest)) if first.starts_with(b"-") => (&**first, rest),
        _ => (&b"-a"[..], words),
    };
    if operands.first().is_some_and(|first| first == "--") {
        operands = &operands[1..];
    }
    let (name, expansion) = match (mode, operands) {
        (b"-a" | b"-s" | b"--show" | b"-l" | b"--list", []) => {
            for (name, expansion) in &shell.editing().abbreviations {
                let mut line = text!("abbr ");
                tellin_text::quote::traced(name, true, &mut line);
                line.push(b' ');
                tellin_text::quote::single(expansion, &mut line);
                shell.print(&text!(if matches!(mode, b"-l" | b"--list") { &**name } else { &line }, "\n"))?;
            }
            return Ok(0);
        }
        (b"-e" | b"--erase", [_, ..]) => {
            return shell.for_each(operands, |shell, name| {
                let removed = shell.edit(|editing| editing.abbreviations.remove(name))?;
                removed.map(|_| 0).ok_or_else(|| shell.failure(text!("abbr: ", name, ": not found")))
            });
        }
        (b"-a" | b"--add" | b"--", [pair]) if let Some((name, text)) = pair.split_once_str("=") => {
            (name, text.to_vec())
        }
        (b"-a" | b"--add" | b"--", [name, rest @ ..]) if !rest.is_empty() => (&**name, bstr::join(" ", rest)),
        _ => {
            shell.report("abbr: usage: abbr [-a] name expansion... or abbr -e name... or abbr [-l]");
            return Ok(2);
        }
    };
    if name.is_empty() || name.iter().any(u8::is_ascii_whitespace) {
        return Err(shell.failure(text!("abbr: `", name, "': an abbreviation is one word")));
    }
    Ok(shell.edit(|editing| editing.abbreviations.insert(Value::new(name), expansion.into())).map(|_| 0)?)
}
