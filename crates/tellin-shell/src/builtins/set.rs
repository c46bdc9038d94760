//! `set` and `shopt`.

use tellin_kernel::memory::Counted;

use super::{Early, Outcome, listing};
use crate::interrupt::Jump;
use crate::machine::{Positional, Shell};
use crate::options::{self, Flag, SET, SHOPT};
use crate::value::Value;
use crate::variables::Slot;

pub fn set(shell: &mut Shell<'_>, mut words: &[Value]) -> Outcome {
    if words.is_empty() {
        return listing::everything(shell);
    }
    // Bash checks every letter before it acts on any.
    let clusters = words.iter().take_while(|word| matches!(***word, [b'-' | b'+', _, ..]) && *word != "--");
    for word in clusters {
        if word == "--help" {
            return Err(shell.own_help());
        }
        if let Some(&letter) =
            word[1..].iter().find(|&&letter| !b"or".contains(&letter) && options::by_letter(letter).is_none())
        {
            return Err(shell.misuse(text!([word[0], letter], ": invalid option")));
        }
    }
    let mut replaces = false;
    while let Some(word @ [sign @ (b'-' | b'+'), letters @ ..]) = words.first().map(|word| &**word) {
        words = &words[1..];
        if word == b"--" {
            replaces = true;
            break;
        }
        if word == b"-" {
            [Flag::Trace, Flag::Verbose].into_iter().for_each(|flag| shell.options.set(flag, false));
            break;
        }
        let on = *sign == b'-';
        for &letter in letters {
            let name = words.first().filter(|name| letter == b'o' && !matches!(***name, [] | [b'-' | b'+', ..]));
            match (letter, name, options::by_letter(letter)) {
                (_, Some(name), _) => {
                    words = &words[1..];
                    let flag = options::set_by_name(name).ok_or_else(|| {
                        shell.complain(text!(name, ": invalid option name"));
                        Early::Status(2)
                    })?;
                    switch(shell, flag, name, on)?;
                }
                (b'o', ..) => SET.iter().try_for_each(|option| show(shell, option.0, option.1, true, !on))?,
                (b'r', ..) => return Ok(shell.unsupported("the restricted shell")),
                (.., Some(flag)) => switch(shell, flag, &[*sign, letter], on)?,
                (.., None) => return Err(shell.misuse(text!([*sign, letter], ": invalid option"))),
            }
        }
    }
    if replaces || !words.is_empty() {
        shell.context.positional = Positional::new(Counted::collect(words.iter().cloned())?, 0);
    }
    if shell.options.has(Flag::NoExec) && shell.context.site.is_some() {
        shell.finish(0);
        return Err(Jump::Skip.into());
    }
    Ok(0)
}

/// Sets an option, and whatever is tied to it.
fn switch(shell: &mut Shell<'_>, flag: Flag, name: &[u8], on: bool) -> Outcome<()> {
    if flag.is_unsupported(on) {
        return Err(Early::Status(shell.unsupported(name)));
    }
    let mut tie = |slot, value: &str| if on { shell.assign(slot, value.into()) } else { shell.unset(slot) };
    match flag {
        Flag::Posix => drop(tie(Slot::POSIXLY_CORRECT, "y")?),
        Flag::IgnoreEof => drop(tie(Slot::IGNOREEOF, "10")?),
        Flag::Emacs | Flag::Vi if on => {
            [Flag::Emacs, Flag::Vi].into_iter().for_each(|mode| shell.options.set(mode, false))
        }
        Flag::ExtDebug => [Flag::FuncTrace, Flag::ErrTrace].into_iter().for_each(|trace| shell.options.set(trace, on)),
        Flag::SetComments | Flag::InteractiveComments => {
            [Flag::SetComments, Flag::InteractiveComments].into_iter().for_each(|twin| shell.options.set(twin, on));
        }
        // These only report.
        Flag::LoginShell | Flag::RestrictedShell => return Ok(()),
        _ => {}
    }
    if flag == Flag::Posix {
        shell.set_posix(on);
    }
    shell.options.set(flag, on);
    Ok(())
}

fn show(shell: &Shell<'_>, flag: Flag, name: &str, of_set: bool, reusable: bool) -> Outcome<()> {
    let line = match (reusable, of_set, shell.options.has(flag)) {
        (false, _, on) => format!("{name:15}\t{}\n", if on { "on" } else { "off" }),
        (true, true, on) => format!("set {}o {name}\n", if on { '-' } else { '+' }),
        (true, false, on) => format!("shopt -{} {name}\n", if on { 's' } else { 'u' }),
    };
    shell.print(line.as_bytes())
}

pub fn shopt(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "psuoq")?;
    if flags.has(b's') && flags.has(b'u') {
        return Err(shell.failure("cannot set and unset shell options simultaneously"));
    }
    let (of_set, wanted) = (flags.has(b'o'), flags.last_of(b"su").map(|letter| letter == b's'));
    let known = || {
        SET.iter()
            .map(|option| (option.0, option.1))
            .filter(|_| of_set)
            .chain(SHOPT.iter().copied().filter(|_| !of_set))
    };
    let list = |shell: &Shell<'_>, flag, name| {
        if flags.has(b'q') { Ok(()) } else { show(shell, flag, name, of_set, flags.has(b'p')) }
    };
    if flags.operands.is_empty() {
        let mut chosen = known().filter(|&(flag, _)| wanted.is_none_or(|wanted| shell.options.has(flag) == wanted));
        return chosen.try_for_each(|(flag, name)| list(shell, flag, name)).map(|()| 0);
    }
    shell.for_each(flags.operands, |shell, word| {
        let fault = if of_set { ": invalid option name" } else { ": invalid shell option name" };
        let (flag, name) = known().find(|(_, name)| word == *name).ok_or_else(|| shell.failure(text!(word, fault)))?;
        match wanted {
            Some(on) => switch(shell, flag, word, on).map(|()| 0),
            None => list(shell, flag, name).map(|()| u8::from(!shell.options.has(flag))),
        }
    })
}
