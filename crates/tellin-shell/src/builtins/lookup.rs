//! What a name runs: `type`, `command`, `builtin`, `hash` and `enable`.

use tellin_kernel::DEFAULT_PATH;
use tellin_syntax::is_reserved_word;

use super::{BuiltinId, Outcome, aliases, listing};
use crate::machine::{Launch, Shell};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::{Keyed, Slot};

/// In the order that the shell tries them.
enum Meaning {
    Alias(Value),
    Keyword,
    Function(Vec<u8>),
    Builtin(BuiltinId),
    Hashed(Value),
    File(Value),
}

#[derive(Default)]
struct Search<'a> {
    all: bool,
    skips_functions: bool,
    only_files: bool,
    path: Option<&'a [u8]>,
}

fn meanings(shell: &Shell<'_>, name: &Value, search: &Search<'_>) -> Outcome<Vec<Meaning>> {
    let mut found = Vec::new();
    if !search.only_files {
        let (definitions, expands) = (&shell.definitions, shell.options.has(Flag::ExpandAliases));
        found.extend(definitions.alias(name).filter(|_| expands).cloned().map(Meaning::Alias));
        found.extend(is_reserved_word(name).then_some(Meaning::Keyword));
        let function = definitions.function(name).filter(|_| !search.skips_functions);
        found.extend(function.map(|function| Meaning::Function(listing::function_text(name, function))));
        found.extend(shell.enabled_builtin(name).map(Meaning::Builtin));
    }
    let runs = |path: &Value| shell.is_runnable(path);
    if name.contains(&b'/') {
        found.extend(runs(name).then(|| Meaning::File(name.clone())));
    } else if search.all {
        let path = shell.setting(Slot::PATH).unwrap_or_default();
        found.extend(shell.files_on_path(name, &path).filter(runs).map(Meaning::File));
    } else if found.is_empty() && !name.is_empty() {
        match shell.definitions.hashed(name).filter(|_| search.path.is_none()) {
            Some(hashed) => found.push(Meaning::Hashed(hashed.path.clone())),
            None => found.extend(shell.search_path(name, search.path)?.map(Meaning::File)),
        }
    }
    found.truncate(if search.all { usize::MAX } else { 1 });
    Ok(found)
}

fn sentence(shell: &Shell<'_>, name: &[u8], meaning: &Meaning) -> Vec<u8> {
    let predicate = match meaning {
        Meaning::Alias(value) => text!("aliased to `", value, "'\n"),
        Meaning::Keyword => text!("a shell keyword\n"),
        Meaning::Function(definition) => text!("a function\n", definition),
        Meaning::Builtin(builtin) if builtin.is_special() && shell.options.has(Flag::Posix) => {
            text!("a special shell builtin\n")
        }
        Meaning::Builtin(_) => text!("a shell builtin\n"),
        Meaning::Hashed(path) => text!("hashed (", path, ")\n"),
        Meaning::File(path) => text!(path, "\n"),
    };
    text!(name, " is ", predicate)
}

pub fn describe(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "afptP")?;
    let search =
        Search { all: flags.has(b'a'), skips_functions: flags.has(b'f'), only_files: flags.has(b'P'), path: None };
    let style = flags.last_of(b"ptP");
    shell.for_each(flags.operands, |shell, name| {
        let found = meanings(shell, name, &search)?;
        if found.is_empty() && style.is_none() {
            shell.complain(text!(name, ": not found"));
        }
        for meaning in &found {
            shell.print(&match (style, meaning) {
                (None, _) => sentence(shell, name, meaning),
                (Some(b't'), Meaning::Alias(_)) => text!("alias\n"),
                (Some(b't'), Meaning::Keyword) => text!("keyword\n"),
                (Some(b't'), Meaning::Function(_)) => text!("function\n"),
                (Some(b't'), Meaning::Builtin(_)) => text!("builtin\n"),
                (Some(b't'), _) => text!("file\n"),
                (_, Meaning::Hashed(path) | Meaning::File(path)) => text!(path, "\n"),
                _ => Vec::new(),
            })?;
        }
        Ok(u8::from(found.is_empty()))
    })
}

pub fn command(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "pvV")?;
    let path = flags.has(b'p').then_some(DEFAULT_PATH.as_bytes());
    let Some(name) = flags.operands.first() else { return Ok(0) };
    let Some(style) = flags.last_of(b"vV") else {
        shell.process.check_stack()?;
        return Ok(match shell.enabled_builtin(name) {
            Some(builtin) => {
                let outer = std::mem::replace(&mut shell.stacks.shielded, true);
                let status = shell.run_builtin(builtin, flags.operands);
                shell.stacks.shielded = outer;
                status?
            }
            None => shell.run_program(flags.operands, &Launch { path, ..Launch::default() })?,
        });
    };
    let mut status = 1;
    for name in flags.operands {
        let Some(meaning) = meanings(shell, name, &Search { path, ..Search::default() })?.pop() else {
            if style == b'V' {
                shell.complain(text!(name, ": not found"));
            }
            continue;
        };
        shell.print(&match &meaning {
            _ if style == b'V' => sentence(shell, name, &meaning),
            Meaning::Alias(value) => aliases::definition(name, value, true),
            Meaning::Hashed(path) | Meaning::File(path) => text!(path, "\n"),
            _ => text!(name, "\n"),
        })?;
        status = 0;
    }
    Ok(status)
}

pub fn builtin(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let words = shell.flags(words, "")?.operands;
    let Some(name) = words.first() else { return Ok(0) };
    let builtin = shell.enabled_builtin(name).ok_or_else(|| shell.failure(text!(name, ": not a shell builtin")))?;
    shell.process.check_stack()?;
    Ok(shell.run_builtin(builtin, words)?)
}

pub fn hash(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    if !shell.options.has(Flag::HashAll) {
        return Err(shell.failure("hashing disabled"));
    }
    let flags = shell.flags(words, "dlp:rt")?;
    if let (Some(letter), []) = (flags.last_of(b"dt"), flags.operands) {
        return Err(shell.failure(text!([b'-', letter], ": option requires an argument")));
    }
    if flags.has(b'r') {
        shell.definitions.hashed = None;
    } else if flags.operands.is_empty() {
        return list_hashed(shell, flags.has(b'l'));
    }
    shell.for_each(flags.operands, |shell, name| {
        let missing = |shell: &Shell<'_>| shell.failure(text!(name, ": not found"));
        if flags.has(b't') {
            let path = &shell.definitions.hashed(name).ok_or_else(|| missing(shell))?.path;
            shell.print(&match flags.operands {
                _ if flags.has(b'l') => text!("builtin hash -p ", path, " ", name, "\n"),
                [_] => text!(path, "\n"),
                _ => text!(name, "\t", path, "\n"),
            })?;
        } else if name.contains(&b'/') {
        } else if let Some(path) = flags.value(b'p') {
            shell.remember_program(name.clone(), Value::new(path), 0)?;
        } else if flags.has(b'd') {
            shell.definitions.hashed(name).ok_or_else(|| missing(shell))?;
            shell.definitions.hashed_mut().retain(|hashed| hashed.name != *name);
        } else if shell.definitions.function(name).is_none() && shell.enabled_builtin(name).is_none() {
            let path = shell.search_path(name, None)?.ok_or_else(|| missing(shell))?;
            shell.remember_program(name.clone(), path, 0)?;
        }
        Ok(0)
    })
}

fn list_hashed(shell: &Shell<'_>, reusable: bool) -> Outcome {
    let mut lines = Keyed::with_buckets(256);
    for hashed in shell.definitions.hashed.iter().flat_map(|table| table.iter()) {
        let line = match reusable {
            true => text!("builtin hash -p ", hashed.path, " ", hashed.name, "\n"),
            false => text!(format!("{:4}\t", hashed.hits), hashed.path, "\n"),
        };
        *lines.entry(hashed.name.clone())? = line.into();
    }
    match lines.len() {
        _ if reusable => {}
        0 if shell.options.has(Flag::Posix) => {}
        0 => shell.print(b"hash: hash table empty\n")?,
        _ => shell.print(b"hits\tcommand\n")?,
    }
    lines.iter().try_for_each(|(_, line)| shell.print(line)).map(|()| 0)
}

pub fn enable(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "adnpsf:")?;
    if flags.has(b'f') || flags.has(b'd') {
        return Ok(shell.unsupported("loading builtins"));
    }
    if flags.operands.is_empty() || flags.has(b'p') {
        for builtin in BuiltinId::all().filter(|builtin| !flags.has(b's') || builtin.is_special()) {
            let enabled = shell.is_enabled(builtin);
            if flags.has(b'a') || enabled != flags.has(b'n') {
                shell.print(&text!(if enabled { "enable " } else { "enable -n " }, builtin.name(), "\n"))?;
            }
        }
        return Ok(0);
    }
    shell.for_each(flags.operands, |shell, name| {
        let bit = 1 << BuiltinId::find(name).ok_or_else(|| shell.failure(text!(name, ": not a shell builtin")))?.0;
        shell.definitions.disabled = shell.definitions.disabled & !bit | if flags.has(b'n') { bit } else { 0 };
        Ok(0)
    })
}
