//! `compgen`: the names that a specification yields.

use bstr::ByteSlice;
use tellin_kernel::memory::{Buffer, Counted};
use tellin_kernel::{Access, FileKind, OpenFlags};
use tellin_syntax::RESERVED_WORDS;

use super::specifications::{Specification, option};
use super::{BuiltinId, Outcome, signals};
use crate::code::Mode;
use crate::expand::Data;
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::{Flag, SET, SHOPT};
use crate::terminal::complete::unquoted;
use crate::value::Value;
use crate::variables::{Attributes, Slot};

const LONGEST_ROW: usize = 64 << 10;

/// Each action with its option letter, if it has one, in the order that bash generates them.
pub(super) const ACTIONS: [(&str, u8); 24] = [
    ("alias", b'a'),
    ("arrayvar", 0),
    ("binding", 0),
    ("builtin", b'b'),
    ("disabled", 0),
    ("enabled", 0),
    ("export", b'e'),
    ("function", 0),
    ("helptopic", 0),
    ("hostname", 0),
    ("job", b'j'),
    ("keyword", b'k'),
    ("running", 0),
    ("setopt", 0),
    ("shopt", 0),
    ("signal", 0),
    ("stopped", 0),
    ("variable", b'v'),
    ("command", b'c'),
    ("file", b'f'),
    ("user", b'u'),
    ("group", b'g'),
    ("service", b's'),
    ("directory", b'd'),
];

/// What is being completed, as a completion function is told.
pub struct Wanted {
    pub command: Value,
    pub word: Value,
    pub previous: Value,
}

pub fn compgen(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "abcdefgjksuvo:A:G:W:P:S:X:F:C:")?;
    let specification = shell.specification(&flags)?;
    for letter in [b'F', b'C'].into_iter().filter(|&letter| flags.has(letter)) {
        shell.complain(text!("warning: -", [letter], " option may not work as you expect"));
    }
    let word = flags.operands.first().cloned().unwrap_or_default();
    // The options of a completion that is under way are not this command's.
    let outer = shell.editing().completing;
    if outer.is_some() {
        shell.edit(|editing| editing.completing = Some(specification.options))?;
    }
    let found = shell
        .names_for(&specification, &Wanted { command: "compgen".into(), word: word.clone(), previous: Value::EMPTY });
    if outer.is_some() {
        shell.edit(|editing| editing.completing = outer)?;
    }
    let mut found = found?;
    if found.is_empty() && specification.options & option("default") != 0 {
        found.extend(shell.names_of("file", &word)?)?;
    }
    found.iter().try_for_each(|name| shell.print(&text!(name, "\n")))?;
    Ok(u8::from(found.is_empty() && !flags.is_empty()))
}

impl Shell<'_> {
    pub(crate) fn names_for(&mut self, specification: &Specification, wanted: &Wanted) -> Run<Counted<Value>> {
        let (start, mut found) = (&wanted.word, Counted::new());
        let is_completing = self.editing().completing.is_some();
        let path = if is_completing { unquoted(start).into() } else { start.clone() };
        let mut has_paths = false;
        for action in specification.actions() {
            let is_path = matches!(action, "file" | "directory");
            found.extend(self.names_of(action, if is_path { &path } else { start })?)?;
            has_paths |= is_path;
        }
        if let Some(pattern) = specification.text(b'G') {
            found.take_from(&mut self.glob(pattern)?, 0)?;
        }
        if let Some(list) = specification.text(b'W') {
            found.extend(word_list(self, list)?.iter().filter(|word| word.starts_with(&path)).cloned())?;
        }
        let arguments = [wanted.command.clone(), start.clone(), wanted.previous.clone()];
        if let Some(function) = specification.text(b'F') {
            found.take_from(&mut replies(self, function, &arguments)?, 0)?;
        }
        if let Some(command) = specification.text(b'C') {
            let output = self.output_of(|child| {
                child.call_by_name(b"export COMP_LINE COMP_POINT COMP_KEY COMP_TYPE", &[])?;
                child.call_by_name(command, &arguments)
            })?;
            found.extend(output.lines().filter(|line| !line.is_empty()).map(Value::new))?;
        }
        if let Some(filter) = specification.text(b'X') {
            let extglob = self.options.has(Flag::ExtGlob);
            let negated = filter.starts_with(b"!") && !(extglob && filter.starts_with(b"!("));
            let source = filter[usize::from(negated)..].replace("&", &**start);
            let (pattern, fuel) =
                (self.pattern(&source.into(), extglob, self.options.has(Flag::NoCaseMatch))?, self.fuel());
            found.retain(|name| pattern.matches(name, &fuel) == Ok(negated));
        }
        let [prefix, suffix] = [b'P', b'S'].map(|letter| specification.text(letter).cloned().unwrap_or_default());
        let mut found = Counted::collect(found.iter().map(|name| Value::from(text!(prefix, name, suffix))))?;
        let options = self.editing().completing.unwrap_or(specification.options);
        if options & option("plusdirs") != 0 || (found.is_empty() && options & option("dirnames") != 0) {
            found.extend(self.names_of("directory", &path)?)?;
            has_paths = true;
        }
        if has_paths && is_completing {
            self.edit(|editing| editing.completing = Some(options | option("filenames")))?;
        }
        Ok(found)
    }

    /// The names of one of the [`ACTIONS`] that begin with `start`.
    pub(crate) fn names_of(&self, action: &str, start: &[u8]) -> Run<Vec<Value>> {
        Ok(candidates(self, action, start)?.into_iter().filter(|name| name.starts_with(start)).collect())
    }

    /// The length of the `~/` or `~user/` that a path starts with, less the slash, and the directory that it means.
    pub(crate) fn home_prefix(&self, path: &[u8]) -> Option<(usize, Value)> {
        let (user, _) = path.strip_prefix(b"~")?.split_once_str("/")?;
        let home = match user {
            b"" => self.setting(Slot::HOME)?,
            _ => Value::new(self.process.home_directory(user)?.as_ref()),
        };
        Some((1 + user.len(), home))
    }

    pub(crate) fn with_home(&self, path: &[u8]) -> Vec<u8> {
        self.home_prefix(path).map_or_else(|| path.to_vec(), |(length, home)| text!(home, path[length..]))
    }
}

/// These fields of each line of one of the system's tables.
fn fields(shell: &Shell<'_>, path: &str, wanted: std::ops::Range<usize>, separators: &[u8]) -> Run<Vec<Value>> {
    let (mut names, mut line) = (Vec::new(), Buffer::new());
    let Ok(fd) = shell.process.open(path.as_bytes(), OpenFlags::READ, 0) else { return Ok(names) };
    while shell.process.read_until(fd, b'\n', LONGEST_ROW, &mut line).is_ok_and(|length| length > 0) {
        let row = line.split_str("#").next().unwrap_or_default();
        let all = row.split(|byte| separators.contains(byte)).filter(|field| !field.is_empty());
        names.extend(all.take(wanted.end).skip(wanted.start).map(Value::new));
        line.truncate(0);
    }
    shell.process.install(fd, None);
    Ok(shell.process.tick(0).map(|()| names)?)
}

fn candidates(shell: &Shell<'_>, action: &str, start: &[u8]) -> Run<Vec<Value>> {
    let builtins = |wanted: &dyn Fn(bool) -> bool| {
        let all =
            BuiltinId::all().filter(|_| !shell.is_zsh()).chain(BuiltinId::all_of_zsh().filter(|_| shell.is_zsh()));
        all.filter(|&id| wanted(shell.is_enabled(id))).map(|id| id.name().into()).collect()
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
        "builtin" | "helptopic" => builtins(&|_| true),
        "disabled" | "enabled" => builtins(&|enabled| enabled == (action == "enabled")),
        "function" => shell.definitions.sorted_functions().into_iter().map(|(name, _)| name.clone()).collect(),
        "keyword" => RESERVED_WORDS.iter().map(|&word| word.into()).collect(),
        "setopt" => SET.iter().map(|option| option.1.into()).collect(),
        "shopt" => SHOPT.iter().map(|option| option.1.into()).collect(),
        "signal" => signals::events().map(|event| signals::event_name(event, "SIG").into_bytes().into()).collect(),
        "user" => fields(shell, "/etc/passwd", 0..1, b":\n")?,
        "group" => fields(shell, "/etc/group", 0..1, b":\n")?,
        "service" => fields(shell, "/etc/services", 0..1, b" \t\n")?,
        "hostname" => fields(shell, "/etc/hosts", 1..usize::MAX, b" \t\n")?,
        "binding" => shell.terminal().into_iter().flat_map(|terminal| terminal.functions()).map(Value::from).collect(),
        "job" | "running" | "stopped" => {
            let fits = |job: &&crate::machine::Job| {
                action == "job" || (job.ended.is_none() && shell.is_stopped(job) == (action == "stopped"))
            };
            shell.jobs.iter().rev().filter(fits).filter_map(|job| job.text.fields().next().map(Value::new)).collect()
        }
        "command" if !start.contains(&b'/') => {
            let kinds = ["alias", "keyword", "function", "enabled"].map(|kind| candidates(shell, kind, start));
            let mut names = kinds.into_iter().collect::<Run<Vec<_>>>()?.concat();
            for directory in shell.setting(Slot::PATH).unwrap_or_default().split(|&byte| byte == b':') {
                let directory = text!(if directory.is_empty() { b"." } else { directory }, "/");
                let programs = paths(shell, &directory, start, action).into_iter();
                names.extend(programs.map(|path| Value::new(&path[directory.len()..])));
            }
            names
        }
        _ => {
            let (directory, name) = start.split_at(memchr::memrchr(b'/', start).map_or(0, |slash| slash + 1));
            paths(shell, directory, name, action)
        }
    })
}

/// The entries that begin with `start`, in a directory that is empty or ends in a slash.
fn paths(shell: &Shell<'_>, directory: &[u8], start: &[u8], action: &str) -> Vec<Value> {
    let (process, real) = (shell.process, shell.with_home(directory));
    let entries = process.read_dir(if real.is_empty() { b"." } else { &real }).unwrap_or_default();
    let fits = |name: &[u8]| match action {
        "directory" => process.stat(&text!(real, name)).is_ok_and(|file| file.kind == FileKind::Directory),
        "command" => process.access(&text!(real, name), Access::EXECUTE).is_ok(),
        _ => true,
    };
    let fitting = entries.into_iter().filter(|entry| entry.name.starts_with(start) && fits(&entry.name));
    fitting.map(|entry| text!(directory, entry.name).into()).collect()
}

/// What a completion function leaves in `COMPREPLY`.
fn replies(shell: &mut Shell<'_>, function: &Value, arguments: &[Value]) -> Run<Counted<Value>> {
    if shell.definitions.function(function).is_none() {
        shell.complain(text!("function `", function, "' not found"));
        return Ok(Counted::new());
    }
    shell.call_function(function, arguments)?;
    let slot = shell.shared.slot(b"COMPREPLY")?;
    let replies = match shell.elements_operand(slot, false)?.data {
        Data::Many { items, .. } => Counted::collect(items.iter().cloned())?,
        other => Counted::collect(shell.operand_value(other)?)?,
    };
    shell.unset(slot)?;
    Ok(replies)
}

/// Splits at the separators that are not quoted, and expands each word but for globs.
fn word_list(shell: &mut Shell<'_>, list: &[u8]) -> Run<Counted<Value>> {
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
