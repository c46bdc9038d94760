//! zsh's `read`.

use std::time::Duration;

use tellin_kernel::memory::Counted;
use tellin_kernel::{STDERR, STDIN, Wait};

use crate::builtins::Outcome;
use crate::builtins::read::{Fields, Line, Source};
use crate::machine::Shell;
use crate::value::{Value, decimal};

pub fn read(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "cd:ek%lnpqrst%zu:AE")?;
    shell.refuse_any(&flags, b"clnz")?;
    let (chosen, by_keys) = (shell.chosen_descriptor(&flags, false)?, flags.last_of(b"kq"));
    let fd = chosen.unwrap_or(STDIN);
    let quiet = shell.process.quieten(fd, !flags.has(b's'), flags.last_of(b"kqd").is_none());
    if shell.process.is_terminal(fd) {
        shell.refuse_any(&flags, if quiet.is_some() { b"" } else { b"skq" })?;
    } else if by_keys.is_some() && chosen.is_none() {
        shell.process.write(STDERR, b"not interactive and can't open terminal\n").ok();
        return Ok(1);
    }
    let (first, rest) = flags.operands.split_first().map_or((&b""[..], &[][..]), |(first, rest)| (first, rest));
    let (first, prompt) = bstr::ByteSlice::split_once_str(first, "?").unwrap_or((first, b""));
    if !prompt.is_empty() && shell.process.is_terminal(fd) {
        shell.process.write(STDERR, prompt).ok();
    }
    if flags.has(b'A') && !rest.is_empty() {
        return Err(shell.failure("only one array argument allowed"));
    }
    if let Some(seconds) = flags.value(b't') {
        let timeout = Duration::try_from_secs_f64(shell.number(&Value::new(seconds))?.float()).unwrap_or_default();
        if !shell.process.poll_readable(fd, Some(timeout)).or_else(|_| shell.process.tick(0).map(|()| false))? {
            return Ok(if flags.has(b'q') { 2 } else { 1 });
        }
    }
    let delimiter =
        by_keys.is_none().then(|| flags.value(b'd').map_or(b'\n', |text| text.first().copied().unwrap_or(0)));
    let source =
        Source { fd, delimiter, raw: flags.has(b'r') || by_keys.is_some(), keeps_nul: true, wait: Wait::INTERRUPTIBLE };
    let mut line = Line { text: std::mem::take(&mut shell.stacks.scratch), escaped: Counted::new() };
    let mut status = match by_keys {
        Some(_) => {
            source.read_characters(shell, flags.value(b'k').and_then(decimal).unwrap_or(1) as usize, &mut line)?
        }
        None => source.read_line(shell, &mut line)?,
    };
    let mut fields = Fields { line: &line, separators: shell.separators(), at: 0 };
    let mut values = Counted::new();
    if flags.has(b'q') {
        status = if status != 0 { 2 } else { u8::from(!line.text.eq_ignore_ascii_case(b"y")) };
        values.push(if status == 0 { "y" } else { "n" }.into())?;
    } else if by_keys.is_some() {
        values.push(Value::new(&line.text))?;
    } else {
        fields.skip_blanks();
        while flags.has(b'A') || values.len() < rest.len() {
            let field = fields.next();
            values.push(Value::new(&line.text[field.clone()]))?;
            if flags.has(b'A') && field.end == line.text.len() {
                break;
            }
        }
        values.extend((!flags.has(b'A')).then(|| Value::new(&line.text[fields.remainder()])))?;
    }
    shell.stacks.keep_scratch(line.text);
    for value in values.iter().filter(|_| flags.last_of(b"eE").is_some()) {
        shell.print(&text!(value, "\n"))?;
    }
    if flags.has(b'e') {
        return Ok(status);
    }
    if flags.has(b'A') {
        let slot = shell.identifier(if first.is_empty() { b"reply" } else { first })?;
        return Ok(shell.set_array(slot, values, false).map(|()| status)?);
    }
    let names =
        [if first.is_empty() { &b"REPLY"[..] } else { first }].into_iter().chain(rest.iter().map(|name| &**name));
    for (name, value) in names.zip(values.drain_from(0)) {
        if !shell.assign_named(name, value)? {
            return Ok(1);
        }
    }
    shell.stacks.keep_list(values);
    Ok(status)
}
