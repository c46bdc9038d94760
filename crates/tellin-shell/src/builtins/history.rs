//! `history`: the sandbox's earlier calls, listed as bash lists commands.

use super::Outcome;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;

pub fn history(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "acd:npsrw")?;
    if shell.options.has(Flag::History) {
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
        return Ok(0);
    }
    let count = match shell.lone_number(operands)? {
        Some(None) => return Ok(1),
        count => count.flatten().map_or(usize::MAX, |count| count.unsigned_abs() as usize),
    };
    // A copy, because other tasks run while this one prints.
    let history = shell.shared.history.borrow().clone();
    let format = shell.shared.find(b"HISTTIMEFORMAT").and_then(|slot| shell.setting(slot));
    for entry in history.entries().skip(history.len().saturating_sub(count)) {
        let seconds = entry.timestamp.div_euclid(1_000_000_000) as i64;
        let time = format.as_ref().map(|format| shell.format_time(format, Some(seconds))).transpose()?;
        let command = entry.command.strip_suffix(b"\n").unwrap_or(&entry.command);
        shell.print(&text!(format!("{:5}  ", entry.index), time.unwrap_or_default(), command, "\n"))?;
    }
    Ok(0)
}
