//! `compgen`, which scripts use to list names.

use tellin_kernel::memory::Counted;
use tellin_kernel::{Access, FileKind, USER_NAME};
use tellin_syntax::RESERVED_WORDS;

use super::{BuiltinId, Early, Outcome, signals};
use crate::code::Mode;
use crate::expand::Data;
use crate::machine::Shell;
use crate::options::{Flag, SET, SHOPT};
use crate::value::Value;
use crate::variables::{Attributes, Slot};

/// Each action with its option letter, if it has one, in the order that bash generates them.
const ACTIONS: [(&str, u8); 17] = [
    ("alias", b'a'),
    ("arrayvar", 0),
    ("builtin", b'b'),
    ("disabled", 0),
    ("enabled", 0),
    ("export", b'e'),
    ("function", 0),
    ("keyword", b'k'),
    ("setopt", 0),
    ("shopt", 0),
    ("signal", 0),
    ("variable", b'v'),
    ("command", b'c'),
    ("file", b'f'),
    ("user", b'u'),
    ("group", b'g'),
    ("directory", b'd'),
];
const OTHER_ACTIONS: [&str; 7] = ["binding", "helptopic", "hostname", "job", "running", "service", "stopped"];

pub fn generate(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "abcdefgjksuvo:A:G:W:P:S:X:F:C:")?;
    if let Some(letter) = flags.last_of(b"jsoC") {
        return Ok(shell.unsupported([b'-', letter]));
    }
    let named: Vec<&[u8]> = flags.iter().filter(|option| option.0 == b'A').map(|option| option.1).collect();
    if let Some(&other) = named.iter().find(|&&name| ACTIONS.iter().all(|action| action.0.as_bytes() != name)) {
        if OTHER_ACTIONS.iter().any(|action| action.as_bytes() == other) {
            return Ok(shell.unsupported(text!("-A ", other)));
        }
        shell.complain(text!(other, ": invalid action name"));
        return Err(Early::Status(2));
    }
    let start = flags.operands.first().cloned().unwrap_or_default();
    let mut found = Counted::new();
    for (action, _) in
        ACTIONS.into_iter().filter(|&(name, letter)| flags.has(letter) || named.contains(&name.as_bytes()))
    {
        found.extend(candidates(shell, action, &start)?.into_iter().filter(|name| name.starts_with(&start)))?;
    }
    if let Some(pattern) = flags.value(b'G') {
        found.take_from(&mut shell.glob(pattern)?, 0)?;
    }
    if let Some(list) = flags.value(b'W') {
        found.extend(word_list(shell, list)?.iter().filter(|word| word.starts_with(&start)).cloned())?;
    }
    if let Some(function) = flags.value(b'F') {
        shell.complain("warning: -F option may not work as you expect");
        found.take_from(&mut replies(shell, function, &start)?, 0)?;
    }
    if let Some(filter) = flags.value(b'X') {
        let extglob = shell.options.has(Flag::ExtGlob);
        let negated = filter.starts_with(b"!") && !(extglob && filter.starts_with(b"!("));
        let source = bstr::ByteSlice::replace(&filter[usize::from(negated)..], "&", &*start);
        let (pattern, fuel) =
            (shell.pattern(&source.into(), extglob, shell.options.has(Flag::NoCaseMatch))?, shell.fuel());
        found.retain(|name| pattern.matches(name, &fuel) == Ok(negated));
    }
    let (prefix, suffix) = (flags.value(b'P').unwrap_or_default(), flags.value(b'S').unwrap_or_default());
    found.iter().try_for_each(|name| shell.print(&text!(prefix, name, suffix, "\n")))?;
    Ok(u8::from(found.is_empty() && !flags.is_empty()))
}

fn candidates(shell: &Shell<'_>, action: &str, start: &[u8]) -> Outcome<Vec<Value>> {
    let builtins = |wanted: &dyn Fn(bool) -> bool| {
        BuiltinId::all().filter(|&id| wanted(shell.is_enabled(id))).map(|id| id.name().into()).collect()
    };
    Ok(match action {
        "alias" => {
            let mut names: Vec<_> =
                shell.definitions.aliases.iter().flat_map(|all| all.iter()).map(|(name, _)| name.clone()).collect();
            names.sort_unstable();
            names
        }
        "arrayvar" | "export" | "variable" => {
            let fits = |(_, slot): &(Value, Slot)| match (action, shell.variables.get(*slot)) {
                ("arrayvar", variable) => variable.is_set() && variable.content.is_array(),
                (_, variable) => variable.is_set() && (action == "variable" || variable.is(Attributes::EXPORTED)),
            };
            shell.sorted_variables()?.into_iter().filter(fits).map(|(name, _)| name).collect()
        }
        "builtin" => builtins(&|_| true),
        "disabled" | "enabled" => builtins(&|enabled| enabled == (action == "enabled")),
        "function" => shell.definitions.sorted_functions().into_iter().map(|(name, _)| name.clone()).collect(),
        "keyword" => RESERVED_WORDS.iter().map(|&word| word.into()).collect(),
        "setopt" => SET.iter().map(|option| option.1.into()).collect(),
        "shopt" => SHOPT.iter().map(|option| option.1.into()).collect(),
        "signal" => signals::events().map(|event| signals::event_name(event, "SIG").into_bytes().into()).collect(),
        "user" | "group" => vec!["root".into(), USER_NAME.into()],
        "command" if !start.contains(&b'/') => {
            let kinds = ["alias", "keyword", "function", "enabled"].map(|kind| candidates(shell, kind, start));
            let mut names = kinds.into_iter().collect::<Outcome<Vec<_>>>()?.concat();
            for directory in shell.setting(Slot::PATH).unwrap_or_default().split(|&byte| byte == b':') {
                let directory = text!(if directory.is_empty() { b"." } else { directory }, "/");
                let programs = paths(shell, &directory, action).into_iter();
                names.extend(programs.map(|path| Value::new(&path[directory.len()..])));
            }
            names
        }
        _ => paths(shell, &start[..memchr::memrchr(b'/', start).map_or(0, |slash| slash + 1)], action),
    })
}

/// The entries of a directory that is empty or ends in a slash.
fn paths(shell: &Shell<'_>, directory: &[u8], action: &str) -> Vec<Value> {
    let process = shell.process;
    let entries = process.read_dir(if directory.is_empty() { b"." } else { directory }).unwrap_or_default();
    let fits = |path: &Value| match action {
        "directory" => process.stat(path).is_ok_and(|file| file.kind == FileKind::Directory),
        "command" => process.access(path, Access::EXECUTE).is_ok(),
        _ => true,
    };
    entries.into_iter().map(|entry| text!(directory, entry.name).into()).filter(fits).collect()
}

/// What a completion function leaves in `COMPREPLY`.
fn replies(shell: &mut Shell<'_>, function: &[u8], start: &Value) -> Outcome<Counted<Value>> {
    shell.definitions.function(function).ok_or_else(|| shell.failure(text!("function `", function, "' not found")))?;
    shell.call_by_name(function, &["compgen".into(), start.clone(), Value::EMPTY])?;
    let slot = shell.shared.slot(b"COMPREPLY")?;
    let replies = match shell.elements_operand(slot, false)?.data {
        Data::Many { items, .. } => Counted::collect(items.iter().cloned())?,
        other => Counted::collect(shell.operand_value(other)?)?,
    };
    shell.unset(slot)?;
    Ok(replies)
}

/// Splits at the separators that are not quoted, and expands each word but for globs.
fn word_list(shell: &mut Shell<'_>, list: &[u8]) -> Outcome<Counted<Value>> {
    let (separators, floor) = (shell.separators(), shell.stacks.values.len());
    let (mut quote, mut escaped, mut depth) = (None, false, 0_usize);
    let words = list.split(|&byte| {
        match (byte, quote) {
            _ if std::mem::take(&mut escaped) => {}
            (b'\\', None | Some(b'"')) => escaped = true,
            (_, Some(open)) => quote = Some(open).filter(|&open| open != byte),
            (b'"' | b'\'' | b'`', None) => quote = Some(byte),
            (b'(' | b'{', None) => depth += 1,
            (b')' | b'}', None) => depth = depth.saturating_sub(1),
            _ => return depth == 0 && separators.classify(&[byte]).0.is_some(),
        }
        false
    });
    for word in words.filter(|word| !word.is_empty()) {
        shell.expand_text(word, tellin_syntax::parse_word, Some(Mode::Fields))?;
        shell.words.patterns.truncate(0);
    }
    Ok(shell.stacks.take_values(floor)?)
}
