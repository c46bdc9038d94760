//! Each flag, declared once, and the policy that the flags describe.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use tellin::Policy;

use crate::values;

const USAGE: &str = "tellin [OPTIONS] -c SCRIPT [NAME [ARG...]]
       tellin [OPTIONS] FILE [ARG...]
       tellin [OPTIONS] < SCRIPT
       tellin docs [TOPIC]";

/// bash's own flags, by their names for `set -o`.
const SHELL_FLAGS: [(char, &str, &str); 4] = [
    ('e', "errexit", "Stop at the first command that fails"),
    ('u', "nounset", "Make the use of an unset variable an error"),
    ('x', "xtrace", "Print each command before it runs"),
    ('n', "noexec", "Check the syntax, and run nothing"),
];

fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).action(ArgAction::SetTrue).help(help)
}

fn setting(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

pub(crate) fn command() -> Command {
    let operands = Arg::new("operands").value_parser(value_parser!(OsString)).num_args(1..).trailing_var_arg(true);
    Command::new("tellin")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Run a bash script in a sandbox, on a virtual filesystem. FILE is read from the host.")
        .override_usage(USAGE)
        .args_override_self(true)
        .arg(operands.hide(true))
        .arg(switch("command", "Take the script from the first operand").short('c'))
        .arg(switch("stdin", "Take the script from standard input, even with operands").short('s'))
        .args(SHELL_FLAGS.map(|(letter, name, help)| switch(name, help).short(letter)))
        .arg(
            Arg::new("option").short('o').value_name("NAME").action(ArgAction::Append).help("Do as `set -o NAME` does"),
        )
        .args([
            setting(
                "mount",
                "HOST:GUEST[:MODE]",
                "Show a host directory: overlay (writes stay inside; default), ro or rw",
            )
            .action(ArgAction::Append)
            .value_parser(OsStringValueParser::new().try_map(values::mount)),
            setting("cwd", "DIR", "Start in this directory of the sandbox").value_parser(value_parser!(OsString)),
            setting("env", "NAME=VALUE", "Export a variable")
                .action(ArgAction::Append)
                .value_parser(OsStringValueParser::new().try_map(values::variable)),
            setting("dialect", "NAME", "The script's language").value_parser(["bash", "posix"]),
            setting("seed", "N", "Seed randomness, and use a virtual clock").value_parser(value_parser!(u64)),
            setting("state", "FILE", "Load the sandbox from FILE if it exists, and save it there afterwards")
                .value_parser(value_parser!(PathBuf)),
            switch("atomic", "Undo the script's changes to the sandbox unless it exits 0").long("atomic"),
            switch("json", "Print the outcome as one JSON object instead of the streams").long("json"),
        ])
        .next_help_heading("Policy")
        .args([
            setting("hide", "PATTERN", "Let no script see these paths, such as .env").action(ArgAction::Append),
            setting("protect", "PATTERN", "Let no script change these paths, such as .git").action(ArgAction::Append),
            setting("pass-env", "NAME", "Export one of the host's variables").action(ArgAction::Append),
            setting("only", "NAME,NAME", "Deny all other commands, but for the shell's builtins")
                .action(ArgAction::Append)
                .value_delimiter(','),
            setting("audit", "FILE", "Append audit events to FILE, as JSON lines").value_parser(value_parser!(PathBuf)),
        ])
        .next_help_heading("Limits (sizes like 256M; `none` lifts one)")
        .args(
            [
                setting("timeout", "SECONDS", "Real time [default: none]").value_parser(values::seconds),
                setting("memory", "SIZE", "Variables, buffers and stacks [default: 512M]").value_parser(values::size),
                setting("disk", "SIZE", "The contents of files [default: 1G]").value_parser(values::size),
                setting("files", "N", "Files, directories and links [default: 200000]").value_parser(values::count),
                setting("output", "SIZE", "Each stream, with --json [default: 1M]").value_parser(values::size),
                setting("script", "SIZE", "The script's text [default: 16M]").value_parser(values::size),
                setting("depth", "N", "Nested calls [default: 1000]").value_parser(values::count),
                setting("tasks", "N", "Jobs and pipeline stages at once [default: 256]").value_parser(values::count),
                setting("linger", "SECONDS", "Time for jobs after the script [default: 1]")
                    .value_parser(values::seconds),
            ]
            .map(|limit| limit.allow_negative_numbers(true)),
        )
}

pub(crate) fn shell_options(matches: &ArgMatches) -> impl Iterator<Item = &str> {
    let letters = SHELL_FLAGS.into_iter().map(|(_, name, _)| name).filter(|name| matches.get_flag(name));
    letters.chain(matches.get_many::<String>("option").into_iter().flatten().map(String::as_str))
}

pub(crate) fn policy(matches: &ArgMatches) -> Policy {
    let time = |name| matches.get_one::<Option<std::time::Duration>>(name).copied();
    let large = |name| matches.get_one::<Option<u64>>(name).copied();
    let small = |name| large(name).map(|limit| limit.map(|limit| usize::try_from(limit).unwrap_or(usize::MAX)));
    let mut policy = Policy::new().timeout(time("timeout").flatten());
    policy = time("linger").into_iter().fold(policy, Policy::linger);
    policy = large("disk").into_iter().fold(policy, Policy::disk);
    policy = large("files").into_iter().fold(policy, Policy::files);
    policy = small("memory").into_iter().fold(policy, Policy::memory);
    policy = small("output").into_iter().fold(policy, Policy::output);
    policy = small("script").into_iter().fold(policy, Policy::script);
    policy = small("depth").into_iter().fold(policy, Policy::depth);
    policy = small("tasks").into_iter().fold(policy, Policy::tasks);
    let texts = |name| matches.get_many::<String>(name).into_iter().flatten().map(String::as_str);
    policy = texts("hide").fold(policy, Policy::hide);
    policy = texts("protect").fold(policy, Policy::protect);
    policy = texts("pass-env").fold(policy, Policy::pass_env);
    policy = matches.get_many::<String>("only").into_iter().fold(policy, Policy::only);
    let mounts = matches.get_many::<values::Mount>("mount").into_iter().flatten();
    mounts.fold(policy, |policy, mount| policy.mount(&mount.host, &mount.guest, mount.mode))
}
