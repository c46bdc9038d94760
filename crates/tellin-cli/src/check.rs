//! `tellin check`.

use std::fmt::Write;
use std::path::PathBuf;

use tellin::{Check, Finding, FindingKind, Sandbox};

use crate::{Refusal, flags, inert, print, reason, script};

const ABOUT: &str = "Read a script without running it: its errors, and the grants that it would need.";
const USAGE: &str = "tellin check [OPTIONS] -c SCRIPT\n       tellin check [OPTIONS] [FILE]";
/// The flags that mean nothing unless a script runs.
const REFUSED: [&str; 10] =
    ["apply", "dry-run", "force", "allow-hooks", "ask", "atomic", "audit", "record", "replay", "seed"];

pub(crate) fn run() -> Result<u8, Refusal> {
    let mut command = flags::command().name("check").bin_name("tellin check").about(ABOUT).override_usage(USAGE);
    command = REFUSED.into_iter().fold(command, |command, flag| command.mut_arg(flag, |flag| flag.hide(true)));
    command = command.mut_arg("json", |flag| flag.help("Print the findings as one JSON object"));
    command = command.mut_arg("state", |flag| flag.help("Check against this stored sandbox, which stays as it is"));
    let parsed = flags::parse(command, crate::arguments().iter().skip(1).cloned().collect(), &[])?;
    let (matches, policy) = (&parsed.matches, parsed.policy()?);
    let call = script::with_flags(script::whole(matches, policy.script_limit())?, matches);
    let mut sandbox = Sandbox::builder().policy(policy).build()?;
    if let Some(path) = matches.get_one::<PathBuf>("state").filter(|path| path.exists()) {
        let unread = |error| Refusal(2, format!("cannot use the state file {}: {}", path.display(), reason(&error)));
        sandbox.import_state_from(std::fs::File::open(path).map_err(unread)?)?;
    }
    let call = flags::values(matches, "cwd").fold(call, tellin::Call::cwd);
    let check = sandbox.check(&call)?;
    print(if matches.get_flag("json") { format!("{}\n", tellin_door::json::check(&check)) } else { as_text(&check) })?;
    let has_syntax_error = check.findings.iter().any(|finding| finding.kind == FindingKind::Syntax);
    Ok(if has_syntax_error { 2 } else { u8::from(!check.passed()) })
}

fn as_text(check: &Check) -> String {
    let mut text = String::new();
    for Finding { line, kind, message, grant, .. } in &check.findings {
        let advice = match (kind, grant) {
            (FindingKind::Granted, _) | (_, None) => String::new(),
            (_, Some(grant)) => format!("; allow it with {grant}"),
        };
        _ = writeln!(text, "line {line}: {}: {}", kind.as_str(), inert(&format!("{message}{advice}")));
    }
    text
}
