//! `pkg`. The kernel holds the policy, downloads, and writes the files; this keeps the index.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tellin_kernel::memory::Buffer;
use tellin_kernel::network::{Url, percent_decode};
use tellin_kernel::packages::{Amendment, Code, INDEX, Refusal, link_path, module_path};
use tellin_kernel::{DENIED_STATUS, Process};

use crate::frame::*;

pub const PKG: Command = Command {
    declaration: Declaration::new(
        "pkg",
        "Install WebAssembly programs as commands, and list, describe or remove them.",
    )
    .usage(&["install URL [--name NAME] [--sha256 HEX] [--shadow]", "remove NAME", "list", "info NAME"])
    .options(&[
        option("--name=NAME", "the command's name; by default the URL's last part, without .wasm"),
        option("--sha256=HEX", "refuse a file with any other hash"),
        option("--shadow", "let the package take the place of a built-in command"),
    ])
    .examples(&[example("pkg info hello 2>&1", "E_PKG_NOT_FOUND: no package is named 'hello'\n")]),
    main,
};

const LONGEST_NAME: usize = 64;

#[derive(Default, PartialEq)]
struct Wishes<'a> {
    name: Option<&'a [u8]>,
    hash: Option<&'a [u8]>,
    may_shadow: bool,
}

fn main(run: &mut Run) -> Result {
    let mut wishes = Wishes::default();
    let operands = run.options(|_, option| {
        match option.key {
            "--name" => wishes.name = Some(option.value),
            "--sha256" => wishes.hash = Some(option.value),
            "--shadow" => wishes.may_shadow = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let process = run.process;
    let answer = match operands[..] {
        [] | [b"help"] => {
            run.status = operands.is_empty().into();
            return run.answer(b"--help");
        }
        [b"install", url] => install(process, url, &wishes),
        [b"remove" | b"list" | b"info", ..] if wishes != Wishes::default() => {
            return Err(Error::usage("only install takes options"));
        }
        [b"remove", name] => remove(process, name),
        [b"list"] => list(process),
        [b"info", name] => describe(process, name),
        [b"install" | b"remove" | b"info"] => return Err(Error::usage("missing operand")),
        [b"list", extra, ..] | [b"install" | b"remove" | b"info", _, extra, ..] => {
            return Err(Error::usage(format!("extra operand {}", run.quote(extra))));
        }
        [verb, ..] => return Err(Error::usage(format!("unknown action {}", run.quote(verb)))),
    };
    process.tick(0)?;
    match answer {
        Ok(text) => Ok(run.output.write(text.as_bytes())?),
        Err(refusal) => {
            run.write_error(format!("{refusal}\n"));
            Err(Error::Exit(if matches!(refusal.code, Code::Disabled | Code::HostDenied) { DENIED_STATUS } else { 1 }))
        }
    }
}

struct Index {
    text: Buffer,
    entries: Vec<Value>,
}

impl Index {
    fn read(process: &Process) -> Result<Index, Refusal> {
        let text = match process.read_file(INDEX.as_bytes()) {
            Err(Errno::ENOENT) => return Ok(Index { text: Buffer::new(), entries: Vec::new() }),
            text => text.map_err(|errno| Code::Files.because(format_args!("{INDEX}: {errno}")))?,
        };
        let entries =
            serde_json::from_slice(&text).map_err(|error| Code::Files.because(format_args!("{INDEX}: {error}")))?;
        Ok(Index { text, entries })
    }

    fn find(&self, name: &str) -> Result<usize, Refusal> {
        let place = self.entries.iter().position(|entry| entry["name"] == name);
        place.ok_or_else(|| Code::NotFound.because(format_args!("no package is named '{name}'")))
    }
}

/// Applies `change` to the index as it is at the moment of writing, since another `pkg` may be at work.
fn amend(
    process: &Process,
    name: &str,
    module: Option<&[u8]>,
    change: impl Fn(&mut Index) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    loop {
        let mut index = Index::read(process)?;
        change(&mut index)?;
        let new_index = format!("{:#}\n", Value::from(index.entries));
        match process.amend_packages(&Amendment {
            name,
            module,
            old_index: &index.text,
            new_index: new_index.as_bytes(),
        }) {
            Err(Errno::EAGAIN) => {}
            Err(Errno::EROFS) => {
                return Err(Code::Files.because("a mount is in the way of /usr/share/pkg or /usr/local/bin"));
            }
            done => return done.map_err(|errno| Code::Files.because(format_args!("{}: {errno}", link_path(name)))),
        }
    }
}

fn checked_name(name: &[u8]) -> Result<&str, Refusal> {
    let is_plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-+".contains(byte));
    let is_valid = is_plain && name.len() <= LONGEST_NAME && name.first().is_some_and(u8::is_ascii_alphanumeric);
    str::from_utf8(name).ok().filter(|name| is_valid && !name.contains("..")).ok_or_else(|| {
        let shown = name[..name.len().min(2 * LONGEST_NAME)].escape_ascii();
        Code::InvalidName.because(format_args!(
            "'{shown}': a name is up to {LONGEST_NAME} letters, digits and ._-+, and starts with a letter or a digit"
        ))
    })
}

/// Checks that there is room for one more package, of this name.
fn check_room(process: &Process, index: &Index, name: &str, may_shadow: bool) -> Result<(), Refusal> {
    let (link, most) = (link_path(name), process.grants().packages.most_installed);
    if index.find(name).is_ok() {
        Err(Code::Exists.because(format_args!("'{name}' is installed already; remove it first")))
    } else if process.lstat(link.as_bytes()).is_ok() {
        Err(Code::Exists.because(format_args!("{link} exists; choose another name with --name")))
    } else if !may_shadow && process.has_program(name.as_bytes()) {
        Err(Code::Exists
            .because(format_args!("'{name}' is a built-in command; choose another --name, or give --shadow")))
    } else if let Some(most) = most.filter(|most| index.entries.len() as u64 >= *most) {
        Err(Code::Limit
            .because(format_args!("at most {most} packages may be installed; remove one, or raise `package-count`")))
    } else {
        Ok(())
    }
}

fn install(process: &Process, text: &[u8], wishes: &Wishes) -> Result<String, Refusal> {
    let url = Url::parse(text);
    let last = url
        .as_ref()
        .map_or(Vec::new(), |url| percent_decode(url.path().rsplit('/').next().unwrap_or_default().as_bytes()));
    let name = wishes.name.unwrap_or(last.strip_suffix(b".wasm").unwrap_or(&last));
    let size = process.audit_installation(name, text, || {
        let url = url.map_err(|error| Code::Download.because(format_args!("not an HTTP or HTTPS URL: {error}")))?;
        let name = checked_name(name)?;
        if wishes.hash.is_some_and(|hash| hash.len() != 64 || !hash.iter().all(u8::is_ascii_hexdigit)) {
            return Err(Code::Integrity.because("--sha256 takes 64 hexadecimal digits"));
        }
        check_room(process, &Index::read(process)?, name, wishes.may_shadow)?;
        let module = process.download_package(url.clone())?;
        let hash = data_encoding::HEXLOWER.encode(&Sha256::digest(&module[..]));
        if wishes.hash.is_some_and(|expected| !expected.eq_ignore_ascii_case(hash.as_bytes())) {
            return Err(Code::Integrity.because(format_args!("the file's SHA-256 is {hash}, not the one given")));
        }
        process.check_module(&module)?.map_err(|cause| Code::InvalidModule.because(cause))?;
        let installed = (process.now() / 1_000_000) as i64;
        let entry = json!({ "name": name, "url": url.to_string(), "size": module.len(), "installedAt": installed, "sha256": hash });
        amend(process, name, Some(&module), |index| {
            check_room(process, index, name, wishes.may_shadow).map(|()| index.entries.push(entry.clone()))
        })?;
        Ok((module.len() as u64, hash))
    })?;
    Ok(format!("Installed {} ({size} bytes)\n", name.escape_ascii()))
}

fn remove(process: &Process, name: &[u8]) -> Result<String, Refusal> {
    process.require_packages("remove")?;
    let name = checked_name(name)?;
    amend(process, name, None, |index| index.find(name).map(|place| drop(index.entries.remove(place))))?;
    Ok(format!("Removed {name}\n"))
}

fn field(entry: &Value, name: &str) -> String {
    entry[name].as_str().map_or_else(|| entry[name].to_string(), str::to_owned)
}

fn list(process: &Process) -> Result<String, Refusal> {
    let line = |entry: &Value| format!("{}\n", ["name", "size", "url"].map(|name| field(entry, name)).join("\t"));
    let mut lines: Vec<_> = Index::read(process)?.entries.iter().map(line).collect();
    lines.sort();
    Ok(lines.concat())
}

fn describe(process: &Process, name: &[u8]) -> Result<String, Refusal> {
    let (name, index) = (checked_name(name)?, Index::read(process)?);
    let entry = &index.entries[index.find(name)?];
    let names = ["name", "url", "size", "installedAt", "sha256"].into_iter().filter(|name| !entry[name].is_null());
    let lines = names.map(|name| format!("{name}: {}\n", field(entry, name)));
    Ok(lines.chain([format!("path: {}\n", module_path(name))]).collect())
}
