//! `tellin check`.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use tellin::{Check, Finding, FindingKind, Persistence, Sandbox, Store};

use crate::{Refusal, flags, inert, print, reason, script};

const ABOUT: &str = "Read a script without running it: its errors, and the grants that it would need.";
const USAGE: &str = "tellin check [OPTIONS] -c SCRIPT\n       tellin check [OPTIONS] [FILE]";
/// The flags that mean nothing unless a script runs.
const REFUSED: [&str; 10] =
    ["apply", "dry-run", "force", "allow-hooks", "ask", "atomic", "audit", "record", "replay", "seed"];

/// A state file that is neither locked nor written.
struct ReadOnly(File);

impl Store for ReadOnly {
    fn load(&self, _: &str) -> io::Result<Option<(Box<dyn Read>, String)>> {
        Ok(Some((Box::new(self.0.try_clone()?), String::new())))
    }

    fn save(
        &self,
        _: &str,
        _: Option<&str>,
        _: &mut dyn FnMut(&mut dyn io::Write) -> io::Result<()>,
    ) -> io::Result<Option<String>> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn clear(&self, _: &str) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }
}

pub(crate) fn run() -> Result<u8, Refusal> {
    let mut command = flags::command().name("check").bin_name("tellin check").about(ABOUT).override_usage(USAGE);
    command = REFUSED.into_iter().fold(command, |command, flag| command.mut_arg(flag, |flag| flag.hide(true)));
    command = command.mut_arg("json", |flag| flag.help("Print the findings as one JSON object"));
    command = command.mut_arg("state", |flag| flag.help("Check against this stored sandbox, which stays as it is"));
    let parsed = flags::parse(command, crate::arguments().iter().skip(1).cloned().collect(), &[])?;
    let (matches, policy) = (&parsed.matches, parsed.policy()?);
    let call = script::with_flags(script::whole(matches, policy.script_limit())?, matches);
    let mut builder = Sandbox::builder().policy(policy);
    if let Some(path) = matches.get_one::<PathBuf>("state").filter(|path| path.exists()) {
        let unread = |error| Refusal(2, format!("cannot use the state file {}: {}", path.display(), reason(&error)));
        // Loaded by the builder, so that `--cwd` and `--env` apply on top of it, as they do in a run.
        let store = ReadOnly(File::open(path).map_err(unread)?);
        builder = builder.persistence(Persistence::persistent().namespace("--state").store(store));
    }
    let check = builder.build()?.check(&call)?;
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
