//! What a name runs: `whence` and its kin, `command` and `hash`.

use bstr::ByteSlice;
use tellin_kernel::DEFAULT_PATH;
use tellin_syntax::zsh::{DECLARATIONS, RESERVED_WORDS};

use super::{aliases, functions};
use crate::builtins::arguments::Flags;
use crate::builtins::{BuiltinId, Outcome};
use crate::machine::{Function, Launch, Shell};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::{Attributes, Slot};

/// In the order that the shell tries them.
enum Meaning {
    Alias(Value, u8),
    Reserved,
    Function(Function),
    Builtin,
    File(Value),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Plain,
    /// `-v`
    Sentence,
    /// `-c`
    Csh,
    /// `-w`
    Word,
    /// `command -v`
    Reusable,
}

fn meanings(shell: &Shell<'_>, name: &Value, only_files: bool, all: bool) -> Outcome<Vec<Meaning>> {
    let mut found = Vec::new();
    if !only_files {
        found.extend(aliases::find(shell, name).map(|(value, kind)| Meaning::Alias(value, kind)));
        found.extend(RESERVED_WORDS.iter().chain(&DECLARATIONS).any(|word| name == *word).then_some(Meaning::Reserved));
        found.extend(shell.definitions.function(name).cloned().map(Meaning::Function));
        found.extend(BuiltinId::find_in(name, true).map(|_| Meaning::Builtin));
    }
    if all && !name.contains(&b'/') {
        let path = shell.setting(Slot::PATH).unwrap_or_default();
        found.extend(shell.files_on_path(name, &path).filter(|path| shell.is_runnable(path)).map(Meaning::File));
    } else if found.is_empty() && !name.is_empty() {
        found.extend(shell.program_path(name)?.map(Meaning::File));
    }
    found.truncate(if all { usize::MAX } else { 1 });
    Ok(found)
}

fn line(shell: &Shell<'_>, name: &Value, meaning: &Meaning, style: Style, flags: &Flags<'_>) -> Vec<u8> {
    let text = match (meaning, style) {
        (Meaning::Alias(_, kind), Style::Word) => text!(name, if *kind == b'g' { ": global alias" } else { ": alias" }),
        (Meaning::Alias(value, kind), Style::Reusable) => return aliases::command(shell, name, value, *kind),
        (Meaning::Alias(value, kind), Style::Sentence) => {
            text!(name, if *kind == b'g' { " is a global" } else { " is an" }, " alias for ", value)
        }
        (Meaning::Alias(value, kind), Style::Csh) => {
            text!(name, if *kind == b'g' { ": globally" } else { ":" }, " aliased to ", value)
        }
        (Meaning::Alias(value, _), Style::Plain) => value.to_vec(),
        (Meaning::Reserved, Style::Word) => text!(name, ": reserved"),
        (Meaning::Reserved, Style::Sentence) => text!(name, " is a reserved word"),
        (Meaning::Reserved, Style::Csh) => text!(name, ": shell reserved word"),
        (Meaning::Function(_), Style::Word) => text!(name, ": function"),
        (Meaning::Function(function), _) if style == Style::Csh || flags.has(b'f') => return function.zsh_text(name),
        (Meaning::Function(function), Style::Sentence) if function.is(Attributes::AUTOLOADS) => {
            text!(name, " is an autoload shell function")
        }
        (Meaning::Function(function), Style::Sentence) => {
            text!(name, " is a shell function from ", function.source.as_ref().unwrap_or(&shell.context.name))
        }
        (Meaning::Builtin, Style::Word) => text!(name, ": builtin"),
        (Meaning::Builtin, Style::Sentence) => text!(name, " is a shell builtin"),
        (Meaning::Builtin, Style::Csh) => text!(name, ": shell built-in command"),
        (Meaning::File(_), Style::Word) => text!(name, ": command"),
        (Meaning::File(path), _) => {
            let real =
                flags.has(b's').then(|| shell.process.realpath(path).ok()).flatten().filter(|real| *real != **path);
            text!(
                if style == Style::Sentence { text!(name, " is ") } else { Vec::new() },
                path,
                real.map(|real| text!(" -> ", real)).unwrap_or_default()
            )
        }
        _ => name.to_vec(),
    };
    text!(text, "\n")
}

fn every_name(shell: &Shell<'_>) -> Outcome<Vec<Value>> {
    let mut names = functions::names(shell)?;
    names.extend(BuiltinId::all_of_zsh().map(BuiltinId::name).chain(RESERVED_WORDS).map(Value::from));
    names.extend(shell.definitions.aliases.iter().flat_map(|aliases| aliases.iter()).map(|alias| alias.0.clone()));
    names.extend(shell.keys_of(Slot::ZSH_GALIASES));
    for directory in shell.setting(Slot::PATH).unwrap_or_default().split_str(":") {
        names.extend(shell.names_in(directory)?);
    }
    Ok(names)
}

fn tell(shell: &mut Shell<'_>, flags: &Flags<'_>, style: Style, [only_files, all]: [bool; 2]) -> Outcome {
    let names = shell.chosen(flags, every_name)?;
    let status = shell.for_each(&names, |shell, name| {
        let found = meanings(shell, name, only_files, all)?;
        match style {
            _ if !found.is_empty() => {
                found.iter().try_for_each(|meaning| shell.print(&line(shell, name, meaning, style, flags)))?
            }
            _ if flags.has(b'm') => return Ok(0),
            Style::Word => shell.print(&text!(name, ": none\n"))?,
            Style::Sentence | Style::Csh => shell.print(&text!(name, " not found\n"))?,
            Style::Plain | Style::Reusable => {}
        }
        Ok(found.is_empty().into())
    })?;
    Ok(status.max(names.is_empty().into()))
}

fn whence_as(shell: &mut Shell<'_>, words: &[Value], usual: Style, all: bool) -> Outcome {
    let flags = shell.flags(words, "acfmpsSvwx:")?;
    shell.refuse_any(&flags, b"Sx")?;
    let style =
        [(b'w', Style::Word), (b'c', Style::Csh), (b'v', Style::Sentence)].into_iter().find(|each| flags.has(each.0));
    tell(shell, &flags, style.map_or(usual, |style| style.1), [flags.has(b'p'), all || flags.has(b'a')])
}

pub fn whence(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    whence_as(shell, words, Style::Plain, false)
}

pub fn describe(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    whence_as(shell, words, Style::Sentence, false)
}

pub fn which(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    whence_as(shell, words, Style::Csh, false)
}

pub fn all(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    whence_as(shell, words, Style::Csh, true)
}

/// It runs no builtin, unless POSIX is asked for.
pub fn command(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "pvV")?;
    match flags.last_of(b"vV") {
        _ if flags.operands.is_empty() => Ok(0),
        Some(letter) => tell(shell, &flags, if letter == b'v' { Style::Reusable } else { Style::Sentence }, [false; 2]),
        None if shell.options.has(Flag::PosixBuiltins) => crate::builtins::lookup::command(shell, words),
        None => Ok(shell.run_program(
            flags.operands,
            &Launch { path: flags.has(b'p').then_some(DEFAULT_PATH.as_bytes()), ..Launch::default() },
        )?),
    }
}

pub fn rehash(shell: &mut Shell<'_>, _: &[Value]) -> Outcome {
    shell.definitions.hashed = None;
    Ok(0)
}

pub fn hash(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "Ldfrv")?;
    let of_directories = flags.has(b'd');
    if flags.has(b'r') || flags.has(b'f') {
        return if of_directories {
            Ok(shell.set_array(Slot::ZSH_NAMEDDIRS, Default::default(), false).map(|()| 0)?)
        } else {
            rehash(shell, &[])
        };
    }
    if flags.operands.is_empty() {
        let mut entries: Vec<(&Value, &Value)> = match of_directories {
            true => shell.table(Slot::ZSH_NAMEDDIRS).into_iter().flat_map(|table| table.iter()).collect(),
            false => shell
                .definitions
                .hashed
                .iter()
                .flat_map(|table| table.iter())
                .map(|each| (&each.name, &each.path))
                .collect(),
        };
        entries.sort_unstable();
        let start = [["", ""], ["hash ", "hash -d "]][usize::from(flags.has(b'L'))][usize::from(of_directories)];
        return entries
            .iter()
            .try_for_each(|(name, path)| shell.print(&text!(start, name, "=", shell.readable(path), "\n")))
            .map(|()| 0);
    }
    shell.for_each(flags.operands, |shell, word| {
        match (word.split_once_str("="), of_directories) {
            (Some((name, path)), true) => {
                shell.set_entry(Slot::ZSH_NAMEDDIRS, &Value::new(name), Value::new(path), false)?
            }
            (Some((name, path)), false) => shell.remember_program(Value::new(name), Value::new(path), 0)?,
            (None, true) if shell.table(Slot::ZSH_NAMEDDIRS).is_some_and(|table| table.get(word).is_some()) => {}
            (None, true) => return Err(shell.failure(text!("no such directory name: ", word))),
            (None, false) => {
                let path = shell.program_path(word)?.ok_or_else(|| shell.failure(text!("no such command: ", word)))?;
                shell.remember_program(word.clone(), path, 0)?;
            }
        }
        let name = word.split_str("=").next().unwrap_or_default();
        let path = match of_directories {
            true => shell.table(Slot::ZSH_NAMEDDIRS).and_then(|table| table.get(name)),
            false => shell.definitions.hashed(name).map(|hashed| &hashed.path),
        };
        path.filter(|_| flags.has(b'v'))
            .map_or(Ok(()), |path| shell.print(&text!(name, "=", shell.readable(path), "\n")))
            .map(|()| 0)
    })
}

pub fn unhash(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "adfms")?;
    match flags.last_of(b"adfs") {
        Some(b'f') => functions::unfunction(shell, words),
        Some(b'a' | b's') => aliases::unalias(shell, words),
        table => shell.for_each(flags.operands, |shell, name| {
            let was_there = if table.is_some() {
                shell.table_mut(Slot::ZSH_NAMEDDIRS)?.remove(name)
            } else {
                shell.definitions.hashed(name).is_some()
            };
            shell.definitions.hashed_mut().retain(|hashed| table.is_some() || hashed.name != *name);
            Ok(if was_there { 0 } else { shell.failed(text!("no such hash table element: ", name)) })
        }),
    }
}
