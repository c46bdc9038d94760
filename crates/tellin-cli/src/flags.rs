//! Each flag, declared once, and the policy that the flags describe.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use tellin::Policy;

use crate::{review, values};

const USAGE: &str = "tellin [OPTIONS] -c SCRIPT [NAME [ARG...]]
       tellin [OPTIONS] FILE [ARG...]
       tellin [OPTIONS] < SCRIPT
       tellin diff | apply | discard --state FILE --mount HOST:GUEST [PATH...]
       tellin journal FILE
       tellin docs [TOPIC]";

const APPLYING: &str = "Applying";
const LIMITS: &str = "Limits (sizes like 256M; `none` lifts one)";

/// bash's own flags, by their names for `set -o`.
const SHELL_FLAGS: [(char, &str, &str); 4] = [
    ('e', "errexit", "Stop at the first command that fails"),
    ('u', "nounset", "Make the use of an unset variable an error"),
    ('x', "xtrace", "Print each command before it runs"),
    ('n', "noexec", "Check the syntax, and run nothing"),
];

pub(crate) fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).action(ArgAction::SetTrue).help(help)
}

pub(crate) fn setting(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

pub(crate) fn command() -> Command {
    let operands = Arg::new("operands").value_parser(value_parser!(OsString)).num_args(1..).trailing_var_arg(true);
    let command = Command::new("tellin")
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
        .next_help_heading(APPLYING)
        .arg(switch("apply", "If the script exits 0, write the overlays' changes to the host").long("apply"))
        .args(review::apply_flags().map(|flag| flag.requires("apply")))
        .next_help_heading("Policy")
        .args([
            setting("hide", "PATTERN", "Let no script see these paths, such as .env").action(ArgAction::Append),
            setting("protect", "PATTERN", "Let no script change these paths, such as .git").action(ArgAction::Append),
            setting("pass-env", "NAME", "Export one of the host's variables").action(ArgAction::Append),
            setting("only", "NAME,NAME", "Deny all other commands, but for the shell's builtins")
                .action(ArgAction::Append)
                .value_delimiter(','),
            switch("ask", "Ask on the terminal about each request that the policy leaves open").long("ask"),
            setting("record", "FILE", "Write a journal of all that the outside answers")
                .value_parser(value_parser!(PathBuf)),
            setting("replay", "FILE", "Run again from a journal, with no effect outside")
                .value_parser(value_parser!(PathBuf))
                .conflicts_with("record"),
            setting("audit", "FILE", "Append audit events to FILE, as JSON lines").value_parser(value_parser!(PathBuf)),
        ])
        .args(crate::network::flags())
        .next_help_heading(LIMITS)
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
                setting("download", "SIZE", "The body of one response [default: 64M]").value_parser(values::size),
                setting("linger", "SECONDS", "Time for jobs after the script [default: 1]")
                    .value_parser(values::seconds),
            ]
            .map(|limit| limit.allow_negative_numbers(true)),
        );
    crate::program_flags::add_to(command)
}

/// Parses a subcommand that works on a stored sandbox. It shares the flags of a run, so that a policy is read from
/// them in one way, but refuses those that mean nothing to it.
pub(crate) fn parse_stored(name: &'static str, about: &'static str, own: Vec<Arg>) -> Result<ArgMatches, clap::Error> {
    let run = command();
    let is_shared =
        |flag: &&Arg| flag.get_long().is_some() && flag.get_help_heading() != Some(APPLYING) && flag.get_id() != "json";
    let shared = run.get_arguments().filter(is_shared).cloned().map(|flag| match flag.get_id().as_str() {
        "state" => flag.help("The stored sandbox").required(true),
        "mount" => flag.help("The mounts of the run that stored it"),
        "policy" | "hide" | "protect" | "audit" => flag,
        _ if flag.get_help_heading() == Some(LIMITS) => flag,
        _ => flag.hide(true),
    });
    let mut command = Command::new(name).no_binary_name(true).about(about).args_override_self(true);
    command = command.bin_name(format!("tellin {name}")).args(own).args(shared);
    let matches = command.try_get_matches_from_mut(std::env::args_os().skip(2))?;
    let is_given = |flag: &&Arg| matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
    let needless =
        command.get_arguments().filter(|flag| flag.is_hide_set()).find(is_given).map(|flag| flag.get_id().clone());
    match needless {
        Some(flag) => {
            Err(command.error(ErrorKind::UnknownArgument, format!("{name} runs no script, so it takes no --{flag}")))
        }
        None => Ok(matches),
    }
}

pub(crate) fn shell_options(matches: &ArgMatches) -> impl Iterator<Item = &str> {
    let letters = SHELL_FLAGS.into_iter().map(|(_, name, _)| name).filter(|name| matches.get_flag(name));
    letters.chain(matches.get_many::<String>("option").into_iter().flatten().map(String::as_str))
}

pub(crate) fn variables(matches: &ArgMatches) -> impl Iterator<Item = &values::Variable> {
    matches.get_many("env").into_iter().flatten()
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
    policy = crate::program_flags::apply(matches, policy);
    policy = large("download").into_iter().fold(policy, Policy::download);
    policy = crate::network::grant(matches, policy);
    let mounts = matches.get_many::<values::Mount>("mount").into_iter().flatten();
    mounts.fold(policy, |policy, mount| policy.mount(&mount.host, &mount.guest, mount.mode))
}
