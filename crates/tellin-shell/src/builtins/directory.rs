//! `cd` and `pwd`. The shell remembers the path that led to its directory, links and all.

use tellin_kernel::{Errno, Process};

use super::Outcome;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

pub fn change(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "eLP")?;
    let physical = flags.last_of(b"LP").map_or(shell.options.has(Flag::Physical), |letter| letter == b'P');
    let required = |slot, name: &str| shell.setting(slot).ok_or_else(|| shell.failure(text!(name, " not set")));
    let (target, prints) = match flags.operands {
        [] => (required(Slot::HOME, "HOME")?, false),
        [dash] if dash == "-" => (required(Slot::OLDPWD, "OLDPWD")?, true),
        [target] => {
            let status = change_to_operand(shell, target, physical)?;
            let is_checked = physical && flags.has(b'e');
            return if is_checked { physical_directory(shell).map(|_| status) } else { Ok(status) };
        }
        _ => return Err(shell.failure("too many arguments")),
    };
    let status = enter(shell, &target, physical)?.map_err(|errno| shell.refusal(&target, errno))?;
    if prints {
        shell.print(&text!(target, "\n"))?;
    }
    Ok(status)
}

/// Tries `CDPATH`, the operand itself, and under `cdable_vars` the variable that it names.
pub fn change_to_operand(shell: &mut Shell<'_>, target: &Value, physical: bool) -> Outcome {
    let is_anchored = matches!(target.split(|&byte| byte == b'/').next(), Some(b"" | b"." | b".."));
    let search = shell.setting(Slot::CDPATH).filter(|_| !is_anchored);
    for prefix in search.iter().flat_map(|search| search.split(|&byte| byte == b':')) {
        if let Ok(status) = enter(shell, &text!(if prefix.is_empty() { b"." } else { prefix }, "/", target), physical)?
        {
            if !prefix.is_empty() {
                shell.print(&text!(shell.definitions.directory, "\n"))?;
            }
            return Ok(status);
        }
    }
    let errno = match enter(shell, target, physical)? {
        Ok(status) => return Ok(status),
        Err(errno) => errno,
    };
    let variable = shell.shared.find(target).filter(|_| shell.options.has(Flag::CdableVars));
    if let Some(path) = variable.and_then(|slot| shell.setting(slot))
        && let Ok(status) = enter(shell, &path, physical)?
    {
        return shell.print(&text!(path, "\n")).map(|()| status);
    }
    Err(shell.refusal(target, errno))
}

/// Goes there and sets `PWD` and `OLDPWD`. The status is 1 if either is read-only.
pub(super) fn enter(shell: &mut Shell<'_>, target: &[u8], physical: bool) -> Outcome<Result<u8, Errno>> {
    let process = shell.process;
    let here = &shell.definitions.directory;
    let absolute = if target.starts_with(b"/") {
        target.to_vec()
    } else {
        text!(here, if here.ends_with(b"/") { "" } else { "/" }, target)
    };
    let logical = (!physical).then(|| without_dots(process, &absolute)).flatten();
    let directory: Value = match logical.filter(|path| process.chdir(path).is_ok()) {
        Some(path) => path.into(),
        None => match process.chdir(if target.is_empty() { b"." } else { target }) {
            Ok(()) => process.cwd().unwrap_or(absolute).into(),
            Err(Errno::Stopped) => return Err(Errno::Stopped.into()),
            Err(errno) => return Ok(Err(errno)),
        },
    };
    shell.definitions.directory = directory.clone();
    let old = shell.setting(Slot::PWD).unwrap_or_default();
    let assigned = shell.assign(Slot::OLDPWD, old)? & shell.assign(Slot::PWD, directory)?;
    Ok(Ok(u8::from(!assigned)))
}

/// Takes `.` and `..` out of an absolute path by its text. `None` if a `..` follows what is no directory.
fn without_dots(process: &Process, path: &[u8]) -> Option<Vec<u8>> {
    // POSIX keeps exactly two leading slashes.
    let root = if path.starts_with(b"//") && !path.starts_with(b"///") { 2 } else { 1 };
    let mut clean = path.get(..root)?.to_vec();
    for name in path.split(|&byte| byte == b'/') {
        match name {
            b"" | b"." => {}
            b".." => {
                process.stat(&clean).ok().filter(|file| file.is_directory())?;
                clean.truncate(memchr::memrchr(b'/', &clean)?.max(root));
            }
            _ => clean.extend((clean.len() > root).then_some(&b'/').into_iter().chain(name)),
        }
    }
    Some(clean)
}

fn physical_directory(shell: &Shell<'_>) -> Outcome<Vec<u8>> {
    let subject = "error retrieving current directory: getcwd: cannot access parent directories";
    shell.process.cwd().map_err(|errno| shell.refusal(subject, errno))
}

pub fn print(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, if shell.is_zsh() { "LPr" } else { "LP" })?;
    let directory = if flags.last_of(b"LPr").map_or(shell.options.has(Flag::Physical), |letter| letter != b'L') {
        physical_directory(shell)?.into()
    } else {
        shell.definitions.directory.clone()
    };
    shell.print(&text!(directory, "\n")).map(|()| 0)
}
