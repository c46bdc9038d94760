//! Each flag, declared once, and the policy that the flags describe.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use tellin::{Policy, PolicyFile};

use crate::{Refusal, review};

const USAGE: &str = "tellin [OPTIONS] -c SCRIPT [NAME [ARG...]]
       tellin [OPTIONS] FILE [ARG...]
       tellin [OPTIONS] [< SCRIPT]
       tellin diff | apply | discard --state FILE --mount HOST:GUEST [PATH...]
       tellin check [OPTIONS] -c SCRIPT | FILE
       tellin serve | mcp [OPTIONS]
       tellin plugin list | call FILE[:GRANTS] ...
       tellin journal FILE
       tellin guests install | status | archives
       tellin daemon status | stop
       tellin completions [bash | zsh | fish]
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

/// A key of the policy, which reads the value: clap would repeat a malformed secret in its error.
fn key(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    setting(name, value, help).value_parser(value_parser!(OsString))
}

fn list(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    key(name, value, help).action(ArgAction::Append)
}

fn file(name: &'static str, help: &'static str) -> Arg {
    setting(name, "FILE", help).value_parser(value_parser!(PathBuf))
}

fn long_switch(name: &'static str, help: &'static str) -> Arg {
    switch(name, help).long(name)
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
            list(
                "mount",
                "HOST:GUEST[:MODE]",
                "Show a host directory: overlay (writes stay inside; default), ro or rw",
            ),
            key("cwd", "DIR", "Start in this directory of the sandbox"),
            list("env", "NAME=VALUE", "Export a variable"),
            setting("dialect", "NAME", "The script's language").value_parser(["bash", "posix", "zsh"]),
            setting("seed", "N", "Seed randomness, and use a virtual clock").value_parser(value_parser!(u64)),
            file("state", "Load the sandbox from FILE if it exists, and save it there afterwards"),
            long_switch("atomic", "Undo the script's changes to the sandbox unless it exits 0"),
            long_switch("json", "Print the outcome as one JSON object instead of the streams"),
        ])
        .next_help_heading(APPLYING)
        .arg(long_switch("apply", "If the script exits 0, write the overlays' changes to the host"))
        .args(review::apply_flags().map(|flag| flag.requires("apply")))
        .next_help_heading("Policy (see `tellin docs policy`)")
        .args([
            file("policy", "Read flags from this TOML file; those given here add to it or win"),
            list("hide", "PATTERN", "Let no script see these paths, such as .env"),
            list("protect", "PATTERN", "Let no script change these paths, such as .git"),
            list("pass-env", "NAME", "Export one of the host's variables"),
            list("only", "NAME,NAME", "Deny all other commands, but for the shell's builtins"),
            list(
                "allow-net",
                "HOST[:PORT]",
                "Allow HTTP and HTTPS; also '*.example.com' or 'GET,HEAD example.com/v1/'",
            ),
            list("deny-net", "HOST[:PORT]", "Refuse these requests, whatever allows them"),
            list("secret", "RULE", "Add a hidden header, as in 'https://HOST Authorization: Bearer $HOST_VARIABLE'"),
            long_switch("ask", "Ask on the terminal about each request that the policy leaves open"),
            file("audit", "Append audit events to FILE, as JSON lines"),
            file("record", "Write a journal of all that the outside answers"),
            file("replay", "Run again from a journal, with no effect outside").conflicts_with("record"),
        ])
        .next_help_heading("Host programs (see `tellin docs host-programs`)")
        .args([
            list("allow-run", "PROGRAM", "Let scripts run this program: a name on PATH, or a path"),
            list("deny-run", "PROGRAM", "Never let scripts start this one"),
            list("run-read", "PATH", "Let them read this path of the host's"),
            list("run-write", "PATH", "Let them change this path of the host's"),
            long_switch("run-built", "Let scripts start the binaries that they build"),
            long_switch("run-network", "Give them the host's whole network"),
            long_switch("require-confinement", "Deny them where the kernel has no Landlock"),
        ])
        .next_help_heading("Packages (see `tellin docs packages`)")
        .args([
            list("allow-pkg", "HOST[:PORT]", "Let pkg install programs from this host"),
            long_switch("packages", "Let it do so from any host, unless --allow-pkg names some"),
            key("package-size", "SIZE", "The most that one package may have [default: 5M]"),
            key("package-count", "N", "The most packages at once [default: 100]"),
        ])
        .next_help_heading(LIMITS)
        .args(
            [
                key("timeout", "SECONDS", "Real time [default: none]"),
                key("memory", "SIZE", "Variables, buffers and stacks [default: 512M]"),
                key("disk", "SIZE", "The contents of files [default: 1G]"),
                key("files", "N", "Files, directories and links [default: 200000]"),
                key("output", "SIZE", "Each stream, with --json [default: 1M]"),
                key("script", "SIZE", "The script's text [default: 16M]"),
                key("depth", "N", "Nested calls [default: 1000]"),
                key("tasks", "N", "Jobs and pipeline stages at once [default: 256]"),
                key("download", "SIZE", "The body of one response [default: 64M]"),
                key("linger", "SECONDS", "Time for jobs after the script [default: 1]"),
            ]
            .map(|limit| limit.allow_negative_numbers(true)),
        )
}

/// Only a plain run has this flag: no subcommand does, and no policy file can give it.
pub(crate) fn with_host(command: Command) -> Command {
    let help = "Use no sandbox: the real files, environment, programs and network, and no limits";
    command.next_help_heading("No sandbox (see `tellin docs host-mode`)").arg(long_switch("host", help))
}

/// A command line, with what its policy file adds.
pub(crate) struct Parsed {
    pub(crate) matches: ArgMatches,
    file: Option<PolicyFile>,
}

pub(crate) fn is_given(matches: &ArgMatches, flag: &str) -> bool {
    matches.value_source(flag) == Some(ValueSource::CommandLine)
}

/// Parses `arguments`, which start with the command's name. A hidden flag is one that this command refuses; in a
/// policy file, which may serve several commands, it is passed over. So is one that `passes_over` names.
pub(crate) fn parse(
    mut command: Command,
    mut arguments: Vec<OsString>,
    passes_over: &[&str],
) -> Result<Parsed, Refusal> {
    let mut file = None;
    let mentions = arguments.iter().filter(|word| word.as_encoded_bytes().starts_with(b"--policy")).count();
    if mentions > 0 {
        // What the file gives may be what other flags require.
        let lenient = command.clone().ignore_errors(true).mut_arg("policy", |flag| flag.action(ArgAction::Append));
        let first = lenient.try_get_matches_from(&arguments)?;
        match Vec::from_iter(first.get_many::<PathBuf>("policy").into_iter().flatten())[..] {
            [] => {}
            [path] => file = Some(PolicyFile::read(path)?),
            _ => return Err(Refusal(2, "--policy may be given only once".to_owned())),
        }
    }
    if let Some(file) = &file {
        let takes = |name: &str| command.get_arguments().any(|flag| flag.get_id() == name && !flag.is_hide_set());
        let flags = file.flags()?.into_iter().filter(|(name, _)| takes(name) && !passes_over.contains(name));
        arguments.splice(1..1, flags.map(|(_, flag)| flag));
    }
    let matches = command.try_get_matches_from_mut(arguments)?;
    let hidden = command.get_arguments().filter(|flag| flag.is_hide_set() && !flag.is_positional());
    let refused = hidden.map(|flag| flag.get_id().clone()).find(|flag| is_given(&matches, flag.as_str()));
    match refused {
        Some(flag) => {
            let message = format!("{} runs no script, so it takes no --{flag}", command.get_name());
            Err(command.error(ErrorKind::UnknownArgument, message).into())
        }
        None => Ok(Parsed { matches, file }),
    }
}

/// Parses a subcommand that works on a stored sandbox. It shares the flags of a run, so that a policy is read from
/// them in one way, but refuses those that mean nothing to it.
pub(crate) fn parse_stored(name: &'static str, about: &'static str, own: Vec<Arg>) -> Result<Parsed, Refusal> {
    let run = command();
    let is_shared =
        |flag: &&Arg| flag.get_long().is_some() && flag.get_help_heading() != Some(APPLYING) && flag.get_id() != "json";
    let shared = run.get_arguments().filter(is_shared).cloned().map(|flag| match flag.get_id().as_str() {
        "state" => flag.help("The stored sandbox").required(true),
        "mount" => flag.help("The mounts of the run that stored it"),
        "cwd" | "policy" | "hide" | "protect" | "audit" => flag,
        _ if flag.get_help_heading() == Some(LIMITS) => flag,
        _ => flag.hide(true),
    });
    let command = Command::new(name).bin_name(format!("tellin {name}")).about(about).args_override_self(true);
    parse(command.args(own).args(shared), crate::arguments().iter().skip(1).cloned().collect(), &["json"])
}

pub(crate) fn shell_options(matches: &ArgMatches) -> impl Iterator<Item = &str> {
    let letters = SHELL_FLAGS.into_iter().map(|(_, name, _)| name).filter(|name| matches.get_flag(name));
    letters.chain(matches.get_many::<String>("option").into_iter().flatten().map(String::as_str))
}

/// What was given for a key of the policy.
pub(crate) fn values<'a>(matches: &'a ArgMatches, key: &str) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let given = is_given(matches, key).then(|| matches.get_raw(key)).flatten();
    given.into_iter().flatten().map(|value| value.as_encoded_bytes())
}

impl Parsed {
    pub(crate) fn policy(&self) -> Result<Policy, Refusal> {
        self.policy_from(Policy::new().timeout(None))
    }

    /// The file first, so that flags add to its lists and replace its other values.
    pub(crate) fn policy_from(&self, mut policy: Policy) -> Result<Policy, Refusal> {
        if let Some(file) = &self.file {
            policy = file.add_to(policy)?;
        }
        for key in Policy::keys() {
            policy =
                values(&self.matches, key).try_fold(policy, |policy, value| policy.set(&format!("--{key}"), value))?;
        }
        Ok(policy)
    }
}

pub(crate) fn dialect(matches: &ArgMatches) -> Option<tellin::Dialect> {
    tellin_door::dialect(matches.get_one::<String>("dialect")?).ok()
}
