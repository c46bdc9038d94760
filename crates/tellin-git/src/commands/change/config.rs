//! `git config`.

use tellin_text::regex::Syntax;

use crate::commands::{Command, Needs};
use crate::config::{self, Config, Setting};
use crate::prelude::*;

pub const CONFIG: Command = Command {
    name: "config",
    summary: "Read and change the configuration",
    usage: "[OPTION]... [get | set | unset | list] [NAME [VALUE [PATTERN]]]",
    needs: Needs::Nothing,
    options: &["--global --system --local -f|--file= --get --get-all --get-regexp --add --append --replace-all --unset --unset-all --all
        -l|--list --remove-section --rename-section -t|--type= --bool --int --path --default= -z|--null --name-only --show-origin --show-scope"],
    run: |git, given| run(git, given),
};

const FILES: &str = "--global --system --local --file";
const ACTIONS: &str = "--get --get-all --get-regexp --add --append --replace-all --unset --unset-all --list --remove-section --rename-section";

fn typed(git: &Git, given: &Arguments, key: &[u8], value: Option<&[u8]>) -> Result<Vec<u8>> {
    let text = value.unwrap_or_default();
    match given.value("--type").or(given.last_of("--bool --int --path").map(|key| &key.as_bytes()[2..])) {
        None => Ok(text.to_vec()),
        Some(b"path") => Ok(git.config.expand(text)),
        Some(b"bool") => config::boolean(value)
            .map(|truth| truth.to_string().into())
            .ok_or_else(|| fatal!["bad boolean config value '", text, "' for '", key, "'"]),
        Some(b"int") => config::integer(text)
            .map(|value| cat![value])
            .ok_or_else(|| fatal!["bad numeric config value '", text, "' for '", key, "': invalid unit"]),
        Some(other) => Err(unsupported!["config --type=", other]),
    }
}

/// `separator` stands between the key and the value, if the key is shown.
fn print(git: &Git, given: &Arguments, setting: &Setting, separator: Option<&str>) -> Result {
    let (gap, end) = if given.has("--null") { ("\0", "\0") } else { ("\t", "\n") };
    let file = git
        .top
        .as_ref()
        .and_then(|top| setting.file.strip_prefix(&cat![top, "/"][..]).filter(|_| setting.scope == "local"))
        .unwrap_or(&setting.file);
    let origin =
        given.has("--show-origin").then(|| cat![if file.is_empty() { "command line:" } else { "file:" }, file, gap]);
    let value =
        (!given.has("--name-only")).then(|| typed(git, given, &setting.key, setting.value.as_deref())).transpose()?;
    let value = value.filter(|value| setting.value.is_some() || !value.is_empty());
    let key = separator
        .map(|separator| cat![setting.key, value.as_ref().map(|_| if end == "\0" { "\n" } else { separator })]);
    git.out(&cat![given.has("--show-scope").then(|| cat![setting.scope, gap]), origin, key, value, end])
}

fn run(git: &Git, given: &Arguments) -> Result {
    if FILES.split(' ').filter(|key| given.has(key)).count() > 1 {
        return Err(usage("only one config file at a time"));
    }
    let (file, scope) = match given.last_of(FILES) {
        Some("--file") => (git.user_path(given.value("--file").unwrap_or_default()), "command"),
        Some("--system") => (git.system_file().to_vec(), "system"),
        Some("--global") => (
            git.global_files()
                .into_iter()
                .rfind(|file| git.process.stat(file).is_ok())
                .unwrap_or(git.global_files()[1].clone()),
            "global",
        ),
        Some(_) if !git.exists() => return Err(fatal!["--local can only be used inside a git repository"]),
        _ => (git.path("config"), "local"),
    };
    let mut own = Config::default();
    given.has_any(FILES).then(|| own.read(git.process, &file, scope, 0)).transpose()?;
    let settings = if given.has_any(FILES) { &own.settings } else { &git.config.settings };
    let (action, words) = match (given.last_of(ACTIONS), &given.operands[..], given.has("--all")) {
        (None, [b"list", rest @ ..], _) => ("--list", rest),
        (None, [b"get", rest @ ..], all) => (if all { "--get-all" } else { "--get" }, rest),
        (None, [b"unset", rest @ ..], all) => (if all { "--unset-all" } else { "--unset" }, rest),
        (action, [b"set", rest @ ..], all) => (action.unwrap_or(if all { "--replace-all" } else { "--set" }), rest),
        (action, words, _) => (action.unwrap_or(if words.len() == 1 { "--get" } else { "--set" }), words),
    };
    let has_value = matches!(action, "--set" | "--add" | "--append" | "--replace-all" | "--rename-section");
    if action == "--list" && words.is_empty() {
        return settings.iter().try_for_each(|setting| print(git, given, setting, Some("=")));
    } else if action == "--list" || !(1..=2).contains(&(words.len() - usize::from(has_value && !words.is_empty()))) {
        return Err(usage("wrong number of arguments"));
    }
    let pattern = words.get(1 + usize::from(has_value));
    let regex = pattern
        .map(|pattern| git.regex(pattern.strip_prefix(b"!").unwrap_or(pattern), Syntax::Extended, false))
        .transpose()?;
    let fits = |value: &[u8]| {
        regex
            .iter()
            .zip(pattern)
            .all(|(regex, pattern)| regex.is_match(value, &git.fuel()) == Ok(!pattern.starts_with(b"!")))
    };
    if action.starts_with("--get") {
        let keys = (action == "--get-regexp").then(|| git.regex(words[0], Syntax::Extended, true)).transpose()?;
        let key = if keys.is_some() { Vec::new() } else { config::normal_key(words[0])? };
        let is_named = |setting: &Setting| {
            keys.as_ref().map_or(setting.key == key, |keys| keys.is_match(&setting.key, &git.fuel()) == Ok(true))
        };
        let mut found = Vec::from_iter(
            settings
                .iter()
                .filter(|setting| is_named(setting) && fits(setting.value.as_deref().unwrap_or_default()))
                .cloned(),
        );
        found.extend(given.value("--default").filter(|_| found.is_empty()).map(|value| Setting {
            key,
            value: Some(value.to_vec()),
            scope,
            file,
        }));
        found[if action == "--get" { found.len().saturating_sub(1) } else { 0 }..]
            .iter()
            .try_for_each(|setting| print(git, given, setting, keys.as_ref().map(|_| " ")))?;
        return succeed_if(!found.is_empty());
    }
    let edit = |text: &[u8], file: &[u8]| {
        if action.ends_with("-section") {
            return config::rename_section(text, file, words[0], words.get(1).copied())?
                .ok_or_else(|| fatal!["no such section: ", words[0]]);
        }
        let value =
            has_value
                .then(|| {
                    if given.has("--path") {
                        Ok(words[1].to_vec())
                    } else {
                        typed(git, given, words[0], Some(words[1]))
                    }
                })
                .transpose()?;
        let edited = config::edit(text, file, words[0], value.as_deref(), &|old| {
            !matches!(action, "--add" | "--append") && fits(old)
        });
        match edited.map_err(|error| {
            if let (Error::Failed(message), false) = (&error, words[0].contains(&b'.')) {
                (tell!(git, "error: ", message), Error::Exit(2)).1
            } else {
                error
            }
        })? {
            (_, 0) if !has_value => Err(Error::Exit(5)),
            (_, 2..) if !action.ends_with("-all") => {
                Err(Error::Exit(5)).inspect_err(|_| tell!(git, "warning: ", words[0], " has multiple values"))
            }
            (text, _) => Ok(text),
        }
    };
    match scope {
        "local" if git.exists() => git.edit_config(edit),
        "local" => Err(fatal!["not in a git directory"]),
        _ => {
            let text = git.process.read_file(&file).if_there("unable to access", &file)?.unwrap_or_default();
            git.process.write_file(&file, &edit(&text, &file)?).about("could not write config file", &file)
        }
    }
}
