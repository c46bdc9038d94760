//! zsh's `cd` and its directory stack. Outside a terminal they print nothing.

use bstr::ByteSlice;
use tellin_kernel::Errno;
use tellin_kernel::memory::Counted;

use crate::builtins::Outcome;
use crate::builtins::arguments::Flags;
use crate::builtins::directory::enter;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::{Value, decimal};
use crate::variables::Slot;

/// Only these letters make an option, so that `-` and `-2` are operands.
fn flags<'a>(shell: &Shell<'_>, words: &'a [Value]) -> Outcome<Flags<'a>> {
    let is_option = |word: &&Value| matches!(&***word, [b'-', letters @ ..] if !letters.is_empty() && letters.iter().all(|letter| b"qsLP-".contains(letter)));
    let count = words.iter().take_while(is_option).count();
    let mut flags = shell.flags(&words[..count], "qsLP")?;
    flags.operands = &words[count - flags.operands.len()..];
    shell.refuse_any(&flags, b"s").map(|()| flags)
}

/// The place that `+n` or `-n` names, counted from the top.
fn place(shell: &Shell<'_>, operands: &[Value]) -> Outcome<Option<usize>> {
    let [word] = operands else { return Ok(None) };
    let [sign @ (b'+' | b'-'), digits @ ..] = &**word else { return Ok(None) };
    let Some(number) = decimal(digits).and_then(|number| usize::try_from(number).ok()) else { return Ok(None) };
    let from_bottom = shell
        .definitions
        .directories
        .len()
        .checked_sub(number)
        .ok_or_else(|| shell.failure("no such entry in dir stack"))?;
    Ok(Some(if (*sign == b'+') != shell.options.has(Flag::PushdMinus) { number } else { from_bottom }))
}

fn target(shell: &Shell<'_>, operands: &[Value]) -> Outcome<Value> {
    let here = &shell.definitions.directory;
    Ok(match operands {
        [] => shell.tilde(b"").unwrap_or_default(),
        [dash] if dash == "-" => shell.setting(Slot::OLDPWD).unwrap_or_else(|| here.clone()),
        [only] => only.clone(),
        [old, new] if here.contains_str(old) => here.replacen(old, new, 1).into(),
        [old, _] => return Err(shell.failure(text!("string not in pwd: ", old))),
        _ => return Err(shell.failure("too many arguments")),
    })
}

/// Goes to the first of `stack`, and makes the rest the directory stack.
fn adopt(shell: &mut Shell<'_>, stack: Vec<Value>, flags: &Flags<'_>) -> Outcome {
    let target = &stack[0];
    let has_dots = target.split_str("/").any(|name| name == b"..");
    let chases = shell.options.has(Flag::Physical) || (has_dots && shell.options.has(Flag::ChaseDots));
    let physical = flags.last_of(b"LP").map_or(chases, |letter| letter == b'P');
    let is_anchored = matches!(target.split_str("/").next(), Some(b"" | b"." | b".."));
    let mut candidates = vec![target.to_vec()];
    if !is_anchored {
        let prefixes = shell.list_of(Slot::ZSH_CDPATH)?;
        candidates.retain(|_| !prefixes.iter().any(|prefix| matches!(**prefix, [] | [b'.'])));
        candidates.extend(
            prefixes.iter().map(|prefix| text!(if prefix.is_empty() { &b"."[..] } else { prefix }, "/", target)),
        );
        let (name, rest) = target.split_at(target.find_byte(b'/').unwrap_or(target.len()));
        if shell.options.has(Flag::CdableVars) && tellin_syntax::is_name(name) {
            candidates.extend(shell.text_of(name)?.filter(|path| path.starts_with(b"/")).map(|path| text!(path, rest)));
        }
    }
    let mut fault = Errno::ENOENT;
    for candidate in candidates {
        match enter(shell, &candidate, physical)? {
            Err(Errno::ENOENT) => {}
            Err(errno) => fault = errno,
            Ok(status) => {
                let is_kept =
                    |path: &&Value| !shell.options.has(Flag::PushdIgnoreDups) || **path != shell.definitions.directory;
                shell.definitions.directories = Counted::collect(stack[1..].iter().rev().filter(is_kept).cloned())?;
                return Ok(if flags.has(b'q') { Ok(()) } else { shell.run_hooks("chpwd", &[]) }.map(|()| status)?);
            }
        }
    }
    Err(shell.refusal(target, fault))
}

pub fn change(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let (flags, mut stack): (_, Vec<Value>) = (flags(shell, words)?, shell.directory_stack().collect());
    let next = place(shell, flags.operands)?.map_or_else(
        || target(shell, flags.operands),
        |place| Ok(if place > 0 { stack.remove(place) } else { stack[0].clone() }),
    )?;
    stack.splice(..usize::from(!shell.options.has(Flag::AutoPushd)), [next]);
    adopt(shell, stack, &flags)
}

pub fn push(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let (flags, mut stack): (_, Vec<Value>) = (flags(shell, words)?, shell.directory_stack().collect());
    match place(shell, flags.operands)? {
        Some(place) => stack.rotate_left(place),
        None if flags.operands.is_empty() && stack.len() > 1 && !shell.options.has(Flag::PushdToHome) => {
            stack.swap(0, 1)
        }
        None => stack.insert(0, target(shell, flags.operands)?),
    }
    adopt(shell, stack, &flags)
}

pub fn pop(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let (flags, mut stack): (_, Vec<Value>) = (flags(shell, words)?, shell.directory_stack().collect());
    if stack.len() == 1 {
        return Err(shell.failure("directory stack empty"));
    }
    let place = place(shell, flags.operands)?.unwrap_or(0);
    stack.remove(place);
    if place == 0 {
        return adopt(shell, stack, &flags);
    }
    shell.definitions.directories = Counted::collect(stack.into_iter().skip(1).rev())?;
    Ok(0)
}

pub fn list(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "clpv")?;
    if flags.has(b'c') || !flags.operands.is_empty() {
        shell.definitions.directories = Counted::collect(flags.operands.iter().rev().cloned())?;
        return Ok(0);
    }
    let last = shell.definitions.directories.len();
    for (index, path) in shell.directory_stack().enumerate() {
        let number = if flags.has(b'v') { format!("{index}\t") } else { String::new() };
        let end = if index == last || flags.last_of(b"pv").is_some() { "\n" } else { " " };
        shell.print(&text!(number, if flags.has(b'l') { path.to_vec() } else { shell.abbreviated(&path) }, end))?;
    }
    Ok(0)
}
