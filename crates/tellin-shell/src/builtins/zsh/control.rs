//! The builtins that steer zsh. Their numbers are arithmetic.

use tellin_kernel::Errno;
use tellin_kernel::memory::Counted;

use crate::builtins::{Early, Outcome, control, signals};
use crate::expand::zsh::Number;
use crate::interrupt::{Interrupt, Jump};
use crate::machine::{Shell, Trap};
use crate::value::Value;
use crate::variables::Slot;

fn number(shell: &mut Shell<'_>, words: &[Value]) -> Outcome<Option<i64>> {
    match words.strip_prefix(&["--".into()]).unwrap_or(words) {
        [] => Ok(None),
        [only] => {
            shell.stacks.last_number = Some(shell.number(only)?);
            Ok(shell.stacks.last_number.map(Number::integer))
        }
        _ => Err(shell.failure("too many arguments")),
    }
}

pub fn leave_loop(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    jump_in_loop(shell, words, Jump::Break)
}

pub fn resume_loop(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    jump_in_loop(shell, words, Jump::Continue)
}

fn jump_in_loop(shell: &mut Shell<'_>, words: &[Value], jump: fn(u32) -> Jump) -> Outcome {
    match (number(shell, words)?.unwrap_or(1), shell.context.loop_depth) {
        (count @ ..=0, _) => Err(shell.error(text!("argument is not positive: ", Value::number(count)))),
        (_, 0) => Err(shell.error("not in while, until, select, or repeat loop")),
        (count, depth) => {
            shell.finish(0);
            Err(jump(count.min(depth.into()) as u32).into())
        }
    }
}

pub fn leave_function(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    shell.context.status = number(shell, words)?.map_or(shell.context.status, |status| status as u8);
    Err(if shell.context.can_return() { Jump::Return } else { Jump::Exit }.into())
}

pub fn exit(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    shell.context.status =
        number(shell, words)?.map_or(shell.traps.exit_status.unwrap_or(shell.context.status), |status| status as u8);
    Err(Jump::Exit.into())
}

pub fn shift(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "p")?;
    let (mut names, mut count) = (flags.operands, 1);
    if let Some(first) = names.first()
        && !(tellin_syntax::is_name(first) && shell.slot(first).and_then(|slot| shell.content(slot))?.is_array())
    {
        count = usize::try_from(shell.evaluate(first)?)
            .map_err(|_| shell.failure("argument to shift must be non-negative"))?;
        names = &names[1..];
    }
    if names.is_empty() && !flags.has(b'p') && count <= shell.context.positional.len() {
        shell.context.positional.shift(count);
        return Ok(0);
    }
    let own = ["argv".into()];
    shell.for_each(if names.is_empty() { &own } else { names }, |shell, name| {
        let slot = shell.identifier(name)?;
        let mut values = shell.list_of(slot)?;
        let kept = values.len().checked_sub(count).ok_or_else(|| shell.failure("shift count must be <= $#"))?;
        shell.process.tick(kept / 8)?;
        values = Counted::collect(values.drain_from(if flags.has(b'p') { 0 } else { count }).take(kept))?;
        Ok(shell.set_array(slot, values, false).map(|()| 0)?)
    })
}

pub fn eval(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let text = shell.joined(words.strip_prefix(&["--".into()]).unwrap_or(words).iter(), b" ")?;
    shell.evaluate_source(&text, crate::machine::Origin::Eval)?;
    Ok(shell.context.status)
}

pub fn evaluate(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    if words.is_empty() {
        return Err(shell.failure("not enough arguments"));
    }
    match words.iter().try_fold(0.0, |_, word| shell.number(word).map(Number::float)) {
        Err(Interrupt::Arithmetic) => Ok(1),
        result => Ok(u8::from(result? == 0.0)),
    }
}

/// The compiler takes a written `noglob` away. This one came out of an expansion, after the globs.
pub fn unglobbed(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let Some((name, arguments)) = words.split_first() else { return Ok(0) };
    shell.call_function(name, arguments)?;
    Ok(shell.context.status)
}

pub fn source(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    run_file(shell, words, true)
}

pub fn dot(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    run_file(shell, words, false)
}

fn run_file(shell: &mut Shell<'_>, words: &[Value], looks_here: bool) -> Outcome {
    let words = words.strip_prefix(&["--".into()]).unwrap_or(words);
    let (name, arguments) = words.split_first().ok_or_else(|| shell.failure("not enough arguments"))?;
    let directories = shell.setting(Slot::PATH).unwrap_or_default();
    let is_here = name.contains(&b'/') || (looks_here && shell.process.stat(name).is_ok());
    let path = if is_here { Some(name.clone()) } else { shell.files_on_path(name, &directories).next() };
    match path.ok_or(Errno::ENOENT).and_then(|path| Ok((shell.process.read_file(&path)?, path))) {
        Ok((text, path)) => control::run_file(shell, path, &text.into_vec().into(), arguments),
        Err(Errno::Stopped) => Err(Errno::Stopped.into()),
        Err(errno) => {
            shell.complain(shell.fault(name, errno));
            Err(Early::Status(127))
        }
    }
}

pub fn trap(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let (action, events) = match words.strip_prefix(&["--".into()]).unwrap_or(words) {
        [] => return list_traps(shell),
        [dash] if dash == "-" => {
            signals::events().for_each(|trap| shell.set_zsh_trap(trap, None));
            return Ok(0);
        }
        events @ [first, ..] if Trap::from_zsh_name(first).is_some() => (None, events),
        [action, events @ ..] => (Some(action).filter(|&action| action != "-"), events),
    };
    // An action that starts with a NUL stands for a function.
    let action = action.map(|action| action.slice(action.iter().take_while(|&&byte| byte == 0).count()..action.len()));
    for word in events {
        let trap = Trap::from_zsh_name(word).ok_or_else(|| shell.failure(text!("undefined signal: ", word)))?;
        shell.set_zsh_trap(trap, action.clone());
    }
    Ok(0)
}

fn list_traps(shell: &Shell<'_>) -> Outcome {
    for trap in signals::events().filter(|&trap| trap < Trap::Debug).chain([Trap::Error, Trap::Debug]) {
        let name = if trap == Trap::Error { "ZERR".to_owned() } else { signals::event_name(trap, "") };
        shell.print(&match shell.traps.listed(trap).map(|action| &**action) {
            None => continue,
            Some([0, name @ ..]) => {
                shell.definitions.function(name).map(|function| function.zsh_text(name)).unwrap_or_default()
            }
            Some(action) => text!("trap -- ", shell.readable(action), " ", name, "\n"),
        })?;
    }
    Ok(0)
}
