//! `zmodload`, and the builtins of the modules `datetime`, `stat` and `zutil`.

use bstr::ByteSlice;
use tellin_kernel::memory::{Buffer, Counted};
use tellin_kernel::{FileKind, Metadata};
use tellin_text::{characters, leading_digits};

use crate::builtins::Outcome;
use crate::builtins::arguments::Flags;
use crate::machine::Shell;
use crate::value::{Value, decimal};
use crate::variables::Slot;

const MODULES: [&str; 8] = ["datetime", "main", "mapfile", "mathfunc", "parameter", "regex", "stat", "zutil"];
const NANOSECONDS: i128 = 1_000_000_000;
const ELEMENTS: [&str; 14] = [
    "device", "inode", "mode", "nlink", "uid", "gid", "rdev", "size", "atime", "mtime", "ctime", "blksize", "blocks",
    "link",
];

impl Shell<'_> {
    pub fn has_module(&self, name: &[u8]) -> bool {
        name == b"zsh/main" || self.table(Slot::ZSH_MODULES).is_some_and(|loaded| loaded.get(name).is_some())
    }

    /// Whether `stat` is the builtin of `zsh/stat`, which hides the program.
    pub fn has_own_stat(&self) -> bool {
        self.table(Slot::ZSH_MODULES)
            .and_then(|loaded| loaded.get(b"zsh/stat"))
            .is_some_and(|features| !features.is_empty())
    }
}

pub fn zmodload(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "AFLPRabcdefilmpsu")?;
    shell.refuse_any(&flags, b"ALPRabcdflmp")?;
    if flags.operands.is_empty() {
        let loaded = MODULES.iter().map(|name| format!("zsh/{name}")).filter(|name| shell.has_module(name.as_bytes()));
        return shell.print(loaded.map(|name| name + "\n").collect::<String>().as_bytes()).map(|()| 0);
    }
    let (names, features) = flags.operands.split_at(if flags.has(b'F') { 1 } else { flags.operands.len() });
    let has_stat =
        !flags.has(b'F') || features.iter().any(|feature| feature.ends_with(b"b:stat") && !feature.starts_with(b"-"));
    shell.for_each(names, |shell, name| {
        if flags.has(b'e') {
            return Ok((!shell.has_module(name)).into());
        }
        if flags.has(b'u') {
            return Ok(if shell.table_mut(Slot::ZSH_MODULES)?.remove(name) {
                0
            } else {
                shell.failed(text!("no such module ", name))
            });
        }
        if !MODULES.iter().any(|known| name.strip_prefix(b"zsh/") == Some(known.as_bytes())) {
            return Ok(shell.unsupported(name));
        }
        *shell.table_mut(Slot::ZSH_MODULES)?.entry(name.clone())? = if has_stat { "all".into() } else { Value::EMPTY };
        Ok(0)
    })
}

pub fn strftime(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "nqrs:")?;
    let number =
        |word: &Value| decimal(word).map(i128::from).ok_or_else(|| shell.failure(text!(word, ": invalid argument")));
    let text = match flags.operands {
        [] => return Err(shell.failure("not enough arguments")),
        [format, text] if flags.has(b'r') => match shell.read_time(format, text) {
            Ok(Some(seconds)) => Value::number(seconds).to_vec(),
            Ok(None) => return Ok(if flags.has(b'q') { 1 } else { shell.failed("format not matched") }),
            Err(letter) => return Ok(shell.unsupported(text!("-r with %", [letter]))),
        },
        [format] if !flags.has(b'r') => shell.zsh_time(format, shell.process.now())?,
        [format, seconds] => shell.zsh_time(format, number(seconds)? * NANOSECONDS)?,
        [format, seconds, fraction] => shell.zsh_time(format, number(seconds)? * NANOSECONDS + number(fraction)?)?,
        _ => return Err(shell.failure("wrong number of arguments")),
    };
    match flags.value(b's') {
        Some(name) => Ok((!shell.assign_named(name, text.into())?).into()),
        None => shell.print(&text!(text, if flags.has(b'n') { "" } else { "\n" })).map(|()| 0),
    }
}

fn element(shell: &Shell<'_>, name: &str, path: &[u8], file: &Metadata, flags: &Flags<'_>) -> Outcome<Vec<u8>> {
    let time = |time: i128| {
        Ok::<_, crate::builtins::Early>((
            time / NANOSECONDS,
            Some(shell.zsh_time(flags.value(b'F').unwrap_or(b"%a %b %e %k:%M:%S %Z %Y"), time)?),
        ))
    };
    let (number, words): (i128, Option<Vec<u8>>) = match name {
        "device" => (file.device.into(), None),
        "inode" => (file.inode.into(), None),
        "mode" => (
            (file.kind.mode_bits() | file.mode).into(),
            Some(text!([file.kind.letter()], tellin_text::mode::render(file.mode))),
        ),
        "nlink" => (file.links.into(), None),
        "uid" => (file.uid.into(), shell.process.user_name(file.uid).map(Vec::from)),
        "gid" => (file.gid.into(), shell.process.group_name(file.gid).map(Vec::from)),
        "rdev" => (0, None),
        "size" => (file.size.into(), None),
        "atime" => time(file.accessed)?,
        "mtime" => time(file.modified)?,
        "ctime" => time(file.changed)?,
        "blksize" => (4096, None),
        "blocks" => (file.blocks.into(), None),
        _ => return Ok(shell.process.readlink(path).unwrap_or_default()),
    };
    let raw = if name == "mode" && flags.has(b'o') { format!("0{number:o}") } else { number.to_string() };
    Ok(match words.filter(|_| flags.last_of(b"sFr").is_some()) {
        Some(words) if flags.has(b'r') => text!(raw, " (", words, ")"),
        Some(words) => words,
        None => raw.into(),
    })
}

pub fn zstat(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let (picks, words): (Vec<Value>, Vec<Value>) =
        words.iter().cloned().partition(|word| matches!(**word, [b'+', b'a'..=b'z', ..]));
    let flags = shell.flags(&words, "A:F:H:LNTf:glnorst")?;
    shell.refuse_any(&flags, b"fgl")?;
    let mut names = ELEMENTS.to_vec();
    if let Some(pick) = picks.last().map(|pick| &pick[1..]) {
        let is_exact = names.iter().any(|name| name.as_bytes() == pick);
        names.retain(|name| name.as_bytes().starts_with(pick) && (!is_exact || name.len() == pick.len()));
        if names.len() != 1 {
            return Err(shell.failure(text!(
                pick,
                if names.is_empty() { ": no such stat element" } else { ": ambiguous stat element" }
            )));
        }
    }
    let (stores, is_pick) = (flags.last_of(b"AH"), !picks.is_empty());
    let has_labels = !flags.has(b'T') && (flags.has(b't') || (!is_pick && stores.is_none()));
    let has_paths = !flags.has(b'N') && (flags.has(b'n') || (flags.operands.len() > 1 && stores.is_none()));
    let mut values = Counted::new();
    for (index, path) in flags.operands.iter().enumerate() {
        let file =
            if flags.has(b'L') || names == ["link"] { shell.process.lstat(path) } else { shell.process.stat(path) };
        let file = file.map_err(|errno| shell.failure(text!(path, ": ", errno.message().to_ascii_lowercase())))?;
        match stores {
            _ if !has_paths => {}
            Some(b'H') => values.extend(["name".into(), path.clone()])?,
            Some(_) => values.push(path.clone())?,
            None => shell.print(&text!(
                if index > 0 && !is_pick { "\n" } else { "" },
                path,
                if is_pick { " " } else { ":\n" }
            ))?,
        }
        for name in &names {
            let label = if has_labels && stores != Some(b'H') {
                format!("{name:0$} ", if is_pick || stores.is_some() { 0 } else { 7 })
            } else {
                String::new()
            };
            let shown = text!(
                label,
                if *name == "link" && file.kind != FileKind::Symlink {
                    Vec::new()
                } else {
                    element(shell, name, path, &file, &flags)?
                }
            );
            match stores {
                Some(letter) => {
                    values.extend((letter == b'H').then(|| (*name).into()).into_iter().chain([shown.into()]))?
                }
                None => shell.print(&text!(shown, "\n"))?,
            }
        }
    }
    let Some(name) = stores.and_then(|letter| flags.value(letter)) else {
        return if flags.operands.is_empty() { Err(shell.failure("no files given")) } else { Ok(0) };
    };
    let slot = shell.identifier(name)?;
    if stores == Some(b'H') && !shell.is_keyed(slot)? {
        shell.writable(slot, "array").and_then(|slot| shell.table_mut(slot).map(drop))?;
    }
    Ok(shell.set_array(slot, values, false).map(|()| 0)?)
}

pub fn zformat(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let [mode, name, given, specs @ ..] = words else { return Err(shell.failure("not enough arguments")) };
    let (slot, utf8) = (shell.identifier(name)?, shell.utf8());
    let pairs = specs.iter().map(|spec| spec.split_once_str(":").ok_or(spec));
    if mode == "-a" {
        let width = pairs
            .clone()
            .flatten()
            .filter(|pair| !pair.1.is_empty())
            .map(|pair| characters::count(pair.0, utf8))
            .max()
            .unwrap_or(0);
        let aligned = pairs.map(|pair| match pair {
            Ok((left, b"")) => Value::new(left),
            Ok((left, right)) => text!(left, b" ".repeat(width - characters::count(left, utf8)), given, right).into(),
            Err(whole) => whole.clone(),
        });
        return Ok(shell.set_array(slot, Counted::collect(aligned)?, false).map(|()| 0)?);
    }
    if mode != "-f" || given.contains_str("%(") {
        return Ok(shell.unsupported(if mode == "-f" { &b"a ternary expression"[..] } else { mode }));
    }
    let (mut rest, mut text) = (&**given, Buffer::new());
    while let Some((before, after)) = rest.split_once_str("%") {
        let is_right = after.starts_with(b"-");
        let (least, mut length) = leading_digits(&after[is_right.into()..], 10, 6);
        length += usize::from(is_right);
        let most = after[length..].strip_prefix(b".").map(|digits| leading_digits(digits, 10, 6));
        length += most.map_or(0, |most| 1 + most.1);
        let (letter, end) = (after.get(length..=length).unwrap_or_default(), (length + 1).min(after.len()));
        text.extend(before)?;
        match pairs
            .clone()
            .flatten()
            .rfind(|pair| pair.0 == letter)
            .map(|pair| pair.1)
            .or((letter == b"%").then_some(b"%"))
        {
            None => text.extend(&text!("%", after[..end]))?,
            Some(value) => {
                let value = &value[..most.map_or(value.len(), |most| value.len().min(most.0 as usize))];
                let gap = b" ".repeat((least as usize).saturating_sub(value.len()));
                text.extend(&if is_right { text!(gap, value) } else { text!(value, gap) })?;
            }
        }
        shell.process.tick(specs.len() + least as usize / 64)?;
        rest = &after[end..];
    }
    Ok(shell.set_scalar(slot, text!(text, rest).into(), false).map(|()| 0)?)
}
