//! The `tellin` command: a thin door onto the `tellin` crate. This library is not a public API.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod ask;
mod check;
mod completions;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod daemon;
mod flags;
#[cfg(feature = "wasm")]
mod guests;
#[cfg(target_os = "linux")]
mod host;
mod mcp;
mod plugin;
mod replay;
mod review;
mod script;
mod serve;
mod server;
#[cfg(feature = "terminal")]
mod terminal;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::ArgMatches;
use tellin::{Call, NoticeKind, Outcome, Persistence, Policy, Sandbox};

/// The status to exit with, and why no script was run, unless all is said already.
struct Refusal(u8, String);

impl Refusal {
    /// Prints the reason, and gives the status.
    fn tell(self) -> u8 {
        if !self.1.is_empty() {
            complain(&self.1);
        }
        self.0
    }
}

impl From<tellin::Error> for Refusal {
    fn from(error: tellin::Error) -> Self {
        Refusal(2, error.to_string())
    }
}

/// A command line that was wrong, or that asked for help.
impl From<clap::Error> for Refusal {
    fn from(error: clap::Error) -> Self {
        if error.use_stderr() {
            return Refusal(2, error.to_string().replacen("error: ", "", 1));
        }
        error.print().map_or_else(write_error, |()| Refusal(0, String::new()))
    }
}

impl From<tellin_door::Fault> for Refusal {
    fn from(fault: tellin_door::Fault) -> Self {
        Refusal(2, fault.message)
    }
}

static ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();

/// The command line, with the program's name.
fn arguments() -> &'static [OsString] {
    ARGUMENTS.get().map_or(&[], Vec::as_slice)
}

/// Does what a command line says, and gives the status. Call it once, as the whole of a process's work.
pub fn main(arguments: Vec<OsString>) -> u8 {
    ARGUMENTS.get_or_init(|| arguments);
    run().unwrap_or_else(Refusal::tell)
}

fn complain(message: &str) {
    // There is nowhere left to report a failure to write this.
    let _ = writeln!(io::stderr(), "tellin: {}", message.trim_end());
}

/// Escapes text that a script chose, so that it cannot move the cursor or fake a line.
fn inert(text: &str) -> String {
    let escaped = |letter: char| match letter {
        '\'' | '"' | '\\' => letter.to_string(),
        _ => letter.escape_debug().to_string(),
    };
    text.chars().map(escaped).collect()
}

fn run() -> Result<u8, Refusal> {
    // Only the very first argument names a subcommand, so `tellin -- docs` and `tellin ./docs` run a file.
    let mut arguments = crate::arguments().iter().skip(1).cloned();
    match arguments.next().as_deref().and_then(OsStr::to_str) {
        Some("docs") => return docs(&arguments.collect::<Vec<_>>()),
        Some("completions") => return completions::run(&arguments.collect::<Vec<_>>()),
        Some("check") => return check::run(),
        Some("daemon") => return daemon::run(),
        Some("serve") => return serve::run(),
        Some("mcp") => return mcp::run(),
        #[cfg(feature = "wasm")]
        Some("guests") => return guests::run(),
        Some("plugin") => return plugin::run(),
        Some("diff") => return review::diff(),
        Some("apply") => return review::apply(),
        Some("journal") => return replay::describe(),
        Some("discard") => return review::discard(),
        _ => {}
    }
    let parsed = flags::parse(flags::with_host(flags::command()), crate::arguments().to_vec(), &[])?;
    let matches = &parsed.matches;
    if matches.get_flag("host") {
        #[cfg(target_os = "linux")]
        return host::run(matches);
        #[cfg(not(target_os = "linux"))]
        return Err(Refusal(2, "--host needs Linux".to_owned()));
    }
    if let Some(journal) = matches.get_one::<PathBuf>("replay") {
        return replay::run(matches, journal);
    }
    let policy = parsed.policy()?;
    #[cfg(feature = "terminal")]
    if let Some(arguments) = script::interactive_arguments(matches) {
        return terminal::in_sandbox(matches, policy, arguments);
    }
    let call = script::with_flags(script::given(matches, policy.script_limit())?, matches);
    run_call(call, matches, policy)
}

/// Runs the call in the sandbox that the flags describe, and does what they ask for afterwards.
fn run_call(call: Call, matches: &ArgMatches, policy: Policy) -> Result<u8, Refusal> {
    run_in(sandbox(matches, policy)?, call, matches, |_| Ok(()))
}

/// `unapplied` decides what becomes of the changes that `--apply` does not take.
fn run_in(
    mut sandbox: Sandbox,
    call: Call,
    matches: &ArgMatches,
    unapplied: impl FnOnce(&mut Sandbox) -> Result<(), Refusal>,
) -> Result<u8, Refusal> {
    let outcome = sandbox.run_with(call)?;
    let applied = match matches.get_flag("apply") && outcome.success() {
        true => review::apply_after_script(&mut sandbox, matches),
        false => unapplied(&mut sandbox),
    };
    let kept = finish(matches, sandbox);
    tell(&outcome, matches)?;
    let status = applied.map_or_else(Refusal::tell, |()| outcome.exit_code);
    kept.map(|()| status).map_err(|error| Refusal(status.max(1), error.to_string()))
}

/// Saves the state, if there is a file for it, and ends the sandbox.
fn finish(matches: &ArgMatches, sandbox: Sandbox) -> Result<(), tellin::Error> {
    // The process is about to end, which frees a large filesystem faster than dropping it would.
    // But only dropping it removes the directories of host programs.
    if !["allow-run", "run-built", "ask", "policy"].iter().any(|flag| flags::is_given(matches, flag)) {
        std::mem::forget(sandbox.snapshot());
    }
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
    print(text)
}

/// A reader that has gone, such as `head`, is no failure.
fn print(text: impl AsRef<[u8]>) -> Result<u8, Refusal> {
    match io::stdout().write_all(text.as_ref()).and_then(|()| io::stdout().flush()) {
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

/// Prints the outcome as JSON, or else says what the script's own streams could not.
fn tell(outcome: &Outcome, matches: &ArgMatches) -> Result<(), Refusal> {
    if matches.get_flag("json") {
        return io::stdout()
            .write_all(format!("{}\n", tellin_door::json::outcome(outcome)).as_bytes())
            .map_err(write_error);
    }
    let unsaid =
        outcome.notices.iter().filter(|notice| matches!(notice.kind, NoticeKind::JobEnded | NoticeKind::Unconfined));
    unsaid.map(|notice| &notice.message).chain(&outcome.error).for_each(|message| complain(message));
    Ok(())
}

fn sandbox(matches: &ArgMatches, policy: Policy) -> Result<Sandbox, Refusal> {
    let mut builder = Sandbox::builder().policy(policy);
    if let Some(seed) = matches.get_one::<u64>("seed") {
        builder = builder.seed(*seed);
    }
    if let Some(path) = matches.get_one::<PathBuf>("state") {
        builder = builder.persistence(Persistence::file(path));
    }
    if let Some(path) = matches.get_one::<PathBuf>("audit") {
        builder = builder.audit_file(path);
    }
    if let Ok(Some(path)) = matches.try_get_one::<PathBuf>("record") {
        builder = builder.record(path);
    }
    if let Ok(Some(true)) = matches.try_get_one::<bool>("ask") {
        builder = builder.on_approval(ask::approver()?);
    }
    Ok(builder.build()?)
}
