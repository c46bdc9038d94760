//! `history`: the sandbox's earlier calls, listed as bash lists commands.

use super::Outcome;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;

pub fn history(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "acd:npsrw")?;
    let terminal = shell.terminal().cloned();
    if terminal.is_some()
        && flags.operands.is_empty()
        && flags.last_of(b"anrw").is_some()
        && flags.last_of(b"cdps").is_none()
    {
        // Each line is written as it is entered, and read as it is needed.
        shell.edit(|editing| editing.hides_shared_history &= !flags.has(b'r'))?;
        return Ok(0);
    } else if shell.options.has(Flag::History) && terminal.is_none() {
        return Ok(shell.unsupported("a list of single commands"));
    } else if let Some((letter, _)) = flags.iter().find(|(letter, _)| *letter != b'c') {
        return Ok(shell.unsupported([b'-', letter]));
    }
    let operands = match flags.operands {
        [word, rest @ ..] if **word == *b"list" => rest,
        operands => operands,
    };
    if flags.has(b'c') || matches!(flags.operands, [word] if **word == *b"clear") {
        shell.shared.history.borrow_mut().clear();
        shell.edit(|editing| editing.hides_shared_history = true)?;
        return Ok(0);
    }
    let count = match shell.lone_number(operands)? {
        Some(None) => return Ok(1),
        count => count.flatten().map_or(usize::MAX, |count| count.unsigned_abs() as usize),
    };
    // A copy, because other tasks run while this one prints.
    let history = shell.shared.history.borrow().clone();
    let format = shell.shared.find(b"HISTTIMEFORMAT").and_then(|slot| shell.setting(slot));
    let terminal = terminal.filter(|_| !shell.editing().hides_shared_history);
    let shared = terminal.and_then(|terminal| tellin_kernel::on_callers_stack(|| terminal.history(count)));
    let own = history.entries().skip(history.len().saturating_sub(count)).filter(|_| shared.is_none());
    for entry in own.chain(shared.iter().flatten()) {
        let seconds = entry.timestamp.div_euclid(1_000_000_000) as i64;
        let time = format.as_ref().map(|format| shell.format_time(format, Some(seconds))).transpose()?;
        let command = entry.command.strip_suffix(b"\n").unwrap_or(&entry.command);
        shell.print(&text!(format!("{:5}  ", entry.index), time.unwrap_or_default(), command, "\n"))?;
    }
    Ok(0)
}
