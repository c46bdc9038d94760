//! The builtins that steer the shell: leaving loops, functions and the shell, and running other text.

use tellin_kernel::Errno;
use tellin_kernel::memory::Counted;

use super::{Early, Outcome};
use crate::interrupt::{Interrupt, Jump};
use crate::machine::{Frame, FrameKind, Launch, Origin, Positional, Shell, Trap, looks_binary};
use crate::options::Flag;
use crate::value::{Value, decimal};
use crate::variables::Slot;

pub fn leave_loop(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    jump_in_loop(shell, words, Jump::Break)
}

pub fn resume_loop(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    jump_in_loop(shell, words, Jump::Continue)
}

fn jump_in_loop(shell: &mut Shell<'_>, words: &[Value], jump: fn(u32) -> Jump) -> Outcome {
    let depth = shell.context.loop_depth;
    if depth == 0 {
        if !shell.options.has(Flag::Posix) {
            shell.complain("only meaningful in a `for', `while', or `until' loop");
        }
        return Ok(0);
    }
    let (status, jump) = match shell.lone_number(words)?.unwrap_or(Some(1)) {
        None => (shell.context.status | 128, Jump::Exit),
        Some(count @ 1..) => (0, jump(count.min(depth.into()) as u32)),
        Some(count) => (shell.failed(text!(Value::number(count), ": loop count out of range")), Jump::Break(depth)),
    };
    shell.finish(status);
    Err(jump.into())
}

pub fn leave_function(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let status = shell.lone_number(words)?.map_or(shell.context.status, |number| number.unwrap_or(2) as u8);
    if !shell.context.can_return() {
        shell.complain("can only `return' from a function or sourced script");
        return if shell.errors_are_fatal() { end_shell(shell, 2) } else { Ok(2) };
    }
    shell.traps.before_return = Some(std::mem::replace(&mut shell.context.status, status));
    Err(Jump::Return.into())
}

pub fn exit(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let last = shell.traps.exit_status.unwrap_or(shell.context.status);
    let status = shell.lone_number(words)?.map_or(last, |number| number.unwrap_or(2) as u8);
    end_shell(shell, status)
}

fn end_shell(shell: &mut Shell<'_>, status: u8) -> Outcome {
    shell.context.status = status;
    Err(Jump::Exit.into())
}

pub fn logout(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    if shell.options.has(Flag::LoginShell) {
        exit(shell, words)
    } else {
        Ok(shell.failed("not login shell: use `exit'"))
    }
}

pub fn shift(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let count = shell.lone_number(words)?.unwrap_or(Some(1)).ok_or(Early::Status(1))?;
    if (0..=shell.context.positional.len() as i64).contains(&count) {
        shell.context.positional.shift(count as usize);
        return Ok(0);
    }
    if count < 0 || shell.options.has(Flag::ShiftVerbose) {
        let word = words.last().map(|word| text!(word, ": ")).unwrap_or_default();
        shell.complain(text!(word, "shift count out of range"));
    }
    Ok(1)
}

pub fn eval(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let text = match shell.flags(words, "")?.operands {
        [] => return Ok(0),
        [only] => only.clone(),
        several => shell.joined(several.iter(), b" ")?,
    };
    shell.evaluate_source(&text, Origin::Eval)?;
    Ok(shell.context.status)
}

pub fn evaluate(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let words = if words.first().is_some_and(|word| word == "--") { &words[1..] } else { words };
    if words.is_empty() {
        return Ok(shell.failed("expression expected"));
    }
    match words.iter().try_fold(0, |_, word| shell.evaluate(word)) {
        Ok(0) | Err(Interrupt::Arithmetic) => Ok(1),
        result => Ok(result.map(|_| 0)?),
    }
}

pub fn source(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let Some((name, arguments)) = shell.flags(words, "")?.operands.split_first() else {
        return Err(shell.misuse("filename argument required"));
    };
    let (path, text) = match read_script(shell, name) {
        Err(Early::Status(status)) if shell.errors_are_fatal() => return end_shell(shell, status),
        read => read?,
    };
    run_file(shell, path, &text, arguments)
}

pub(super) fn run_file(shell: &mut Shell<'_>, path: Value, text: &Value, arguments: &[Value]) -> Outcome {
    let given = (!arguments.is_empty()).then(|| Counted::collect(arguments.iter().cloned())).transpose()?;
    let given = given.map(|list| Positional::new(list, 0));
    let listed =
        given.clone().map_or_else(|| Counted::collect([path.clone()]).map(|list| Positional::new(list, 0)), Ok)?;
    let context = &mut shell.context;
    context.frames.push(Frame {
        kind: FrameKind::Source,
        name: "source".into(),
        source: path.clone(),
        call_line: context.line,
        first_line: 0,
        zero: None,
        arguments: (given.is_none() || shell.options.has(Flag::ExtDebug)).then_some(listed),
    })?;
    let outer_arguments = given.clone().map(|given| std::mem::replace(&mut context.positional, given));
    let outer_source = context.source.replace(path);
    let debug_trap =
        shell.traps.listed(Trap::Debug).cloned().filter(|_| !shell.options.has(Flag::FuncTrace) && !shell.is_zsh());
    if debug_trap.is_some() {
        shell.set_trap(Trap::Debug, None);
    }
    let outcome = shell.evaluate_source(text, Origin::File);
    if outcome == Err(Jump::Exit.into()) && !shell.is_zsh() {
        shell.run_exit_trap();
    }
    let context = &mut shell.context;
    context.frames.pop();
    context.source = outer_source;
    // Outside a function, arguments that the file set with `set` stay.
    if let Some((outer, given)) = outer_arguments.zip(given)
        && (context.positional.is_same_list(&given)
            || shell.variables.function_scope() > 0
            || shell.options.has(Flag::Zsh))
    {
        context.positional = outer;
    }
    let outcome = match outcome {
        Ok(()) | Err(Interrupt::Jump(Jump::Return)) => shell.run_return_trap(),
        other => other,
    };
    if debug_trap.is_some() && shell.traps.listed(Trap::Debug).is_none() {
        shell.set_trap(Trap::Debug, debug_trap);
    }
    Ok(outcome.map(|()| shell.context.status)?)
}

/// The path that `source` takes this name for, and the text there.
fn read_script(shell: &Shell<'_>, name: &Value) -> Outcome<(Value, Value)> {
    let searches = !name.contains(&b'/') && shell.options.has(Flag::SourcePath);
    let directories = shell.setting(Slot::PATH).unwrap_or_default();
    let readable = |path: &Value| shell.process.access(path, tellin_kernel::Access::READ).is_ok();
    let path = match searches.then(|| shell.files_on_path(name, &directories).find(readable)) {
        Some(None) if shell.options.has(Flag::Posix) => return Err(shell.failure(text!(name, ": file not found"))),
        found => found.flatten().unwrap_or_else(|| name.clone()),
    };
    match shell.process.read_file(&path) {
        Ok(text) if looks_binary(&text) && memchr::memchr_iter(0, &text).nth(256).is_some() => {
            shell.complain(text!(path, ": cannot execute binary file"));
            Err(Early::Status(126))
        }
        Ok(text) => Ok((path, text.into_vec().into())),
        Err(Errno::Stopped) => Err(Errno::Stopped.into()),
        Err(Errno::EISDIR) => Err(shell.failure(text!(path, ": is a directory"))),
        Err(errno) => {
            shell.report(text!(path, ": ", errno.message()));
            Err(Early::Status(1))
        }
    }
}

pub fn exec(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "cla:")?;
    shell.keep_redirections();
    let Some(command) = flags.operands.first() else { return Ok(0) };
    let survives = shell.options.has(Flag::ExecFail) && shell.context.subshell_depth == 0;
    let path = if command.contains(&b'/') { Some(command.clone()) } else { shell.search_path(command, None)? };
    if path.is_none() && shell.process.offer(command).is_none() {
        shell.process.notice(tellin_kernel::NoticeKind::NotFound, text!(command, ": command not found"));
        shell.complain(text!(command, ": not found"));
        return if survives { Ok(127) } else { end_shell(shell, 127) };
    }
    let name = text!(if flags.has(b'l') { "-" } else { "" }, flags.value(b'a').unwrap_or(command));
    let runnable = path.is_none_or(|path| {
        shell.process.stat(&path).is_ok_and(|file| file.is_file())
            && shell.process.access(&path, tellin_kernel::Access::EXECUTE).is_ok()
    });
    if runnable {
        shell.drop_traps();
    }
    let launch = Launch { in_place: true, path: None, name: Some(&name), empty_environment: flags.has(b'c') };
    let status = shell.run_program(flags.operands, &launch)?;
    if survives && !runnable { Ok(status) } else { end_shell(shell, status) }
}

pub fn caller(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let operands = shell.flags(words, "")?.operands;
    let frame = |depth: usize| shell.context.frames.iter().rev().nth(depth);
    let Some(innermost) = frame(0) else { return Ok(1) };
    let line = match operands.first() {
        None => text!(Value::number(innermost.call_line), " ", frame(1).map_or(&b"NULL"[..], |outer| &outer.source)),
        Some(word) => {
            let depth = decimal(word).ok_or_else(|| shell.misuse(text!(word, ": invalid number")))?;
            let frames = usize::try_from(depth).ok().and_then(|depth| frame(depth).zip(frame(depth + 1)));
            let (inner, outer) = frames.ok_or(Early::Status(1))?;
            text!(Value::number(inner.call_line), " ", outer.name, " ", outer.source)
        }
    };
    shell.print(&text!(line, "\n")).map(|()| 0)
}
