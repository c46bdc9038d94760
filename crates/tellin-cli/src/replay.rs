//! `--replay` and `tellin journal`.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, Command, value_parser};
use tellin::{Call, Policy, Sandbox};

use crate::{Refusal, flags, print, script, tell};

/// Runs the journal's calls. A script on the command line takes the place of the first.
pub(crate) fn run(matches: &ArgMatches, journal: &Path) -> Result<u8, Refusal> {
    let audit = matches.get_one::<PathBuf>("audit");
    let mut replay =
        audit.into_iter().fold(Sandbox::builder(), |builder, path| builder.audit_file(path)).replay(journal)?;
    let has_script = matches.get_flag("command") || matches.contains_id("operands");
    let mut given = has_script.then(|| script::given(matches, None)).transpose()?;
    let mut status = None;
    while let Some(recorded) = replay.next_call()? {
        let mut call = script::with_flags(given.take().unwrap_or(recorded), matches);
        if status.is_none() {
            call = with_differences(call, matches, replay.sandbox());
        }
        for seconds in flags::values(matches, "timeout") {
            call = call.timeout(Policy::new().set("--timeout", seconds)?.timeout_limit());
        }
        let outcome = replay.run(call)?;
        tell(&outcome, matches)?;
        if outcome.error_class == Some(tellin::ErrorClass::ReplayDiverged) {
            return Ok(outcome.exit_code);
        }
        status = Some(outcome.exit_code);
    }
    let status = status.ok_or_else(|| Refusal(2, format!("cannot replay {}: it holds no call", journal.display())))?;
    if let Some(path) = matches.get_one::<PathBuf>("state") {
        replay.sandbox().export_state_to_file(path).map_err(|error| Refusal(status.max(1), error.to_string()))?;
    }
    Ok(status)
}

/// The recording's own command line can be used again. A variable or a directory that differs from it is meant.
fn with_differences(mut call: Call, matches: &ArgMatches, sandbox: &mut Sandbox) -> Call {
    for variable in flags::values(matches, "env") {
        let mut halves = variable.splitn(2, |byte| *byte == b'=');
        let (name, value) = (String::from_utf8_lossy(halves.next().unwrap_or_default()), halves.next());
        if sandbox.env(&name).as_deref() != value {
            call = call.env(&name, value.unwrap_or_default());
        }
    }
    let Some(directory) = flags::values(matches, "cwd").last() else { return call };
    let names = |path: &[u8]| {
        Vec::from_iter(path.split(|byte| *byte == b'/').filter(|name| !name.is_empty()).map(<[u8]>::to_vec))
    };
    let differs = directory.starts_with(b"/") && sandbox.cwd().is_ok_and(|cwd| names(&cwd) != names(directory));
    if differs { call.cwd(directory) } else { call }
}

pub(crate) fn describe() -> Result<u8, Refusal> {
    let file = Arg::new("file").value_name("FILE").required(true).value_parser(value_parser!(PathBuf));
    let command = Command::new("tellin journal").about("List a journal's calls and effects, and those in doubt.");
    let matches = command
        .bin_name("tellin journal")
        .arg(file)
        .try_get_matches_from(crate::arguments().iter().skip(1).cloned())?;
    print(tellin::describe_journal(matches.get_one::<PathBuf>("file").cloned().unwrap_or_default())?)
}
