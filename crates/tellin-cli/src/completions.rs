//! `tellin completions`: scripts that complete tellin's own flags, made from their declarations.

use std::ffi::OsString;

use clap::Arg;

use crate::{Refusal, flags, print};

const SUBCOMMANDS: &str = "apply check completions daemon diff discard docs guests journal mcp plugin serve";
const USAGE: &str = "usage: tellin completions [bash | zsh | fish]";

fn spellings(flag: &Arg) -> impl Iterator<Item = String> {
    flag.get_short()
        .map(|letter| format!("-{letter}"))
        .into_iter()
        .chain(flag.get_long().map(|name| format!("--{name}")))
}

fn choices(flag: &Arg) -> Option<String> {
    let values = Vec::from_iter(flag.get_possible_values().iter().map(|value| value.get_name().to_owned()));
    (!values.is_empty()).then(|| values.join(" "))
}

/// With each of `special` behind a backslash.
fn help(flag: &Arg, special: &str) -> String {
    let text = flag.get_help().map(ToString::to_string).unwrap_or_default();
    text.chars().flat_map(|letter| special.contains(letter).then_some('\\').into_iter().chain([letter])).collect()
}

fn bash(flags: &[&Arg]) -> String {
    let names = Vec::from_iter(flags.iter().flat_map(|flag| spellings(flag))).join(" ");
    let case = |flag: &&Arg| Some(format!("    {}) words='{}' ;;\n", spellings(flag).next()?, choices(flag)?));
    let cases = String::from_iter(flags.iter().filter_map(case));
    format!(
        "_tellin() {{\n  local words=\n  ((COMP_CWORD == 1)) && words='{SUBCOMMANDS}'\n  [[ $2 == -* ]] && words='{names}'\n  \
         case $3 in\n{cases}  esac\n  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}}\n\
         complete -o default -F _tellin tellin\n"
    )
}

fn zsh(flags: &[&Arg]) -> String {
    let mut script = "#compdef tellin\n_arguments \\\n".to_owned();
    for flag in flags {
        let value = match choices(flag) {
            Some(choices) => format!(":value:({choices})"),
            None => String::from(if flag.get_action().takes_values() { ":value:_files" } else { "" }),
        };
        let help = help(flag, "[]:\\").replace('\'', "'\\''");
        script.extend(spellings(flag).map(|name| format!("  '*{name}[{help}]{value}' \\\n")));
    }
    script + &format!("  '1: :{{compadd {SUBCOMMANDS}; _files}}' '*:file:_files'\n")
}

fn fish(flags: &[&Arg]) -> String {
    let lines = flags.iter().map(|flag| {
        let parts = [
            flag.get_short().map(|letter| format!(" -s {letter}")),
            flag.get_long().map(|name| format!(" -l {name}")),
            flag.get_action().takes_values().then(|| " -r".to_owned()),
            choices(flag).map(|choices| format!(" -f -a '{choices}'")),
        ];
        format!("complete -c tellin{} -d '{}'\n", String::from_iter(parts.into_iter().flatten()), help(flag, "'\\"))
    });
    format!("complete -c tellin -n __fish_is_first_arg -a '{SUBCOMMANDS}'\n") + &String::from_iter(lines)
}

pub(crate) fn run(arguments: &[OsString]) -> Result<u8, Refusal> {
    let mut command = flags::with_host(flags::command());
    command.build();
    let flags = Vec::from_iter(command.get_arguments().filter(|flag| !flag.is_hide_set()));
    match Vec::from_iter(arguments.iter().map(|word| word.to_str().unwrap_or_default()))[..] {
        [] | ["bash"] => print(bash(&flags)),
        ["zsh"] => print(zsh(&flags)),
        ["fish"] => print(fish(&flags)),
        ["--help" | "-h"] => print(format!("{USAGE}\n")),
        _ => Err(Refusal(2, format!("completions: {USAGE}"))),
    }
}
