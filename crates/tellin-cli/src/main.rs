//! The `tellin` command: a thin door onto the `tellin` crate.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod flags;
mod json;
mod review;
mod values;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ArgMatches;
use tellin::{Call, Dialect, NoticeKind, Outcome, Persistence, Policy, Sandbox};

/// Why no script was run, with the status to exit with.
struct Refusal(u8, String);

impl Refusal {
    /// Prints the reason, and gives the status.
    fn tell(self) -> u8 {
        complain(&self.1);
        self.0
    }
}

impl From<tellin::Error> for Refusal {
    fn from(error: tellin::Error) -> Self {
        Refusal(2, error.to_string())
    }
}

fn main() -> ExitCode {
    ExitCode::from(run().unwrap_or_else(Refusal::tell))
}

fn complain(message: &str) {
    // There is nowhere left to report a failure to write this.
    let _ = writeln!(io::stderr(), "tellin: {}", message.trim_end());
}

fn run() -> Result<u8, Refusal> {
    // Only the very first argument names a subcommand, so `tellin -- docs` and `tellin ./docs` run a file.
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next().as_deref().and_then(OsStr::to_str) {
        Some("docs") => return docs(&arguments.collect::<Vec<_>>()),
        Some("diff") => return review::diff(),
        Some("apply") => return review::apply(),
        Some("discard") => return review::discard(),
        _ => {}
    }
    let matches = match flags::command().try_get_matches() {
        Ok(matches) => matches,
        Err(error) => return unparsed(error),
    };
    let policy = flags::policy(&matches);
    let mut call = script(&matches, &policy)?.inherit_stdin();
    call = flags::shell_options(&matches).fold(call, Call::option);
    if matches.get_one::<String>("dialect").is_some_and(|dialect| dialect == "posix") {
        call = call.dialect(Dialect::Posix);
    }
    if matches.get_flag("atomic") {
        call = call.atomic();
    }
    let wants_json = matches.get_flag("json");
    let mut sandbox = sandbox(&matches, policy)?;
    let outcome = sandbox.run_with(if wants_json { call } else { call.inherit_output() })?;
    let applied = match matches.get_flag("apply") && outcome.success() {
        true => review::apply_after_script(&mut sandbox, &matches),
        false => Ok(()),
    };
    let kept = finish(&matches, sandbox);
    if wants_json {
        json::print(&outcome).map_err(write_error)?;
    } else {
        report(&outcome);
    }
    let status = applied.map_or_else(Refusal::tell, |()| outcome.exit_code);
    kept.map(|()| status).map_err(|error| Refusal(status.max(1), error.to_string()))
}

/// A command line that was wrong, or that asked for help.
fn unparsed(error: clap::Error) -> Result<u8, Refusal> {
    if error.use_stderr() {
        return Err(Refusal(2, error.to_string().replacen("error: ", "", 1)));
    }
    error.print().map(|()| 0).map_err(write_error)
}

/// Saves the state, if there is a file for it, and ends the sandbox.
fn finish(matches: &ArgMatches, sandbox: Sandbox) -> Result<(), tellin::Error> {
    // The process is about to end, which frees a large filesystem faster than dropping it would.
    std::mem::forget(sandbox.snapshot());
    let saved = if matches.contains_id("state") { sandbox.save_state() } else { Ok(()) };
    saved.and(sandbox.close())
}

fn docs(arguments: &[OsString]) -> Result<u8, Refusal> {
    let topic = match arguments {
        [] => None,
        [flag] if flag == "--help" || flag == "-h" => None,
        [topic] => Some(topic.to_string_lossy()),
        [_, extra, ..] => return Err(Refusal(2, format!("docs: extra operand '{}'", extra.display()))),
    };
    let text = tellin::docs(topic.as_deref()).ok_or_else(|| {
        Refusal(2, format!("docs: no topic '{}'; `tellin docs` lists them", topic.unwrap_or_default()))
    })?;
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(write_error(error)),
        _ => Ok(0),
    }
}

fn write_error(error: io::Error) -> Refusal {
    Refusal(1, format!("write error: {}", reason(&error)))
}

/// An error's text, without the number that the standard library adds.
fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

/// Says what the script's own streams could not.
fn report(outcome: &Outcome) {
    let ended_jobs = outcome.notices.iter().filter(|notice| notice.kind == NoticeKind::JobEnded);
    ended_jobs.map(|notice| &notice.message).chain(&outcome.error).for_each(|message| complain(message));
}

fn sandbox(matches: &ArgMatches, policy: Policy) -> Result<Sandbox, Refusal> {
    let mut builder = Sandbox::builder().policy(policy);
    if let Some(directory) = matches.get_one::<OsString>("cwd") {
        builder = builder.cwd(directory.as_encoded_bytes());
    }
    if let Some(seed) = matches.get_one::<u64>("seed") {
        builder = builder.seed(*seed);
    }
    if let Some(path) = matches.get_one::<PathBuf>("state") {
        builder = builder.persistence(Persistence::file(path));
    }
    if let Some(path) = matches.get_one::<PathBuf>("audit") {
        builder = builder.audit_file(path);
    }
    for values::Variable { name, value } in matches.get_many("env").into_iter().flatten() {
        builder = builder.env(name, value);
    }
    Ok(builder.build()?)
}

fn script(matches: &ArgMatches, policy: &Policy) -> Result<Call, Refusal> {
    let mut operands = matches.get_many::<OsString>("operands").into_iter().flatten().peekable();
    let reads_input = matches.get_flag("stdin") || operands.next_if(|first| *first == "-").is_some();
    let call = if matches.get_flag("command") {
        let text = operands.next().ok_or_else(|| Refusal(2, "-c: option requires an argument".to_owned()))?;
        let name = operands.next().map(|name| name.as_encoded_bytes());
        name.into_iter().fold(Call::new(text.as_encoded_bytes()), Call::name)
    } else if let Some(path) = operands.next_if(|_| !reads_input) {
        Call::from_file_text(path.as_encoded_bytes(), read_script(path, policy.script_limit())?)
    } else if io::stdin().is_terminal() {
        return Err(Refusal(
            2,
            "there is no interactive shell yet: give a script with -c, a file or a pipe".to_owned(),
        ));
    } else {
        Call::from_stdin()
    };
    Ok(operands.fold(call, |call, argument| call.arg(argument.as_encoded_bytes())))
}

/// Reads at most one byte more than the limit, which is enough for the sandbox to refuse it. The statuses are bash's.
fn read_script(path: &OsStr, limit: Option<usize>) -> Result<Vec<u8>, Refusal> {
    let most = limit.map_or(u64::MAX, |limit| (limit as u64).saturating_add(1));
    let mut text = Vec::new();
    File::open(path).and_then(|file| file.take(most).read_to_end(&mut text)).map_err(|error| {
        let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        Refusal(status, format!("{}: {}", path.display(), reason(&error)))
    })?;
    Ok(text)
}
