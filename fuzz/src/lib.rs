//! A target for each parser. Each takes any bytes, and panics if tellin breaks a promise. `scripts/fuzz` runs them.
//!
//! Most reach their parser through a sandbox, so that what was parsed also runs.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod git;
mod languages;
mod regex;
mod rpc;
mod seeds;
mod stored;

use std::time::Duration;

use tellin::{Call, ErrorClass, Outcome, Policy, Sandbox};

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: &[Target] = &[
    Target { name: "bash", run: languages::bash, seeds: || seeds::scripts(|area| area != "zsh") },
    Target { name: "zsh", run: languages::zsh, seeds: || seeds::scripts(|area| area == "zsh") },
    Target { name: "arithmetic", run: languages::arithmetic, seeds: || seeds::between("", "((", "))") },
    Target { name: "glob", run: languages::glob, seeds: seeds::globs },
    Target { name: "regex", run: regex::run, seeds: regex::seeds },
    Target { name: "printf", run: languages::printf, seeds: seeds::formats },
    Target { name: "awk", run: languages::awk, seeds: || seeds::quoted("awk ") },
    Target { name: "sed", run: languages::sed, seeds: || seeds::quoted("sed ") },
    Target { name: "jq", run: languages::jq, seeds: || seeds::quoted("jq ") },
    Target { name: "ilo", run: languages::ilo, seeds: seeds::ilo },
    Target { name: "patch", run: languages::patch, seeds: seeds::patches },
    Target { name: "git", run: git::run, seeds: git::seeds },
    Target { name: "state", run: stored::state, seeds: stored::states },
    Target { name: "journal", run: stored::journal, seeds: stored::journals },
    Target { name: "rpc", run: rpc::run, seeds: rpc::seeds },
];

/// Short, since many inputs loop for ever. One that does not end soon after it is a hang, which libFuzzer reports.
const TIMEOUT: Duration = Duration::from_millis(30);

fn policy() -> Policy {
    Policy::new().memory(16 << 20).disk(4 << 20).files(2000).tasks(32).linger(Duration::ZERO)
}

fn sandbox() -> Sandbox {
    Sandbox::builder().policy(policy()).seed(1).build().unwrap()
}

/// A new sandbox after `script`, which must succeed.
fn prepared(script: &str) -> Sandbox {
    let mut sandbox = sandbox();
    let outcome = sandbox.run(script);
    assert!(outcome.success(), "{script}: {outcome:?}");
    sandbox
}

fn well_formed(outcome: Outcome) -> Outcome {
    assert_ne!(outcome.error_class, Some(ErrorClass::Internal), "{:?}", outcome.error);
    assert_eq!(outcome.error_class.is_some(), outcome.error.is_some());
    outcome
}

fn run(sandbox: &mut Sandbox, call: Call) -> Outcome {
    well_formed(sandbox.run_with(call.timeout(TIMEOUT)).unwrap())
}

/// Storing the sandbox and opening it again must lose nothing.
fn survives(sandbox: &mut Sandbox) {
    let (state, mut reopened) = (sandbox.export_state().unwrap(), Sandbox::new());
    reopened.import_state(&state).unwrap();
    let again = reopened.export_state().unwrap();
    // A working directory that has been removed is not stored.
    assert!(again == state || sandbox.cwd().is_err(), "{}\nbecame\n{}", state.escape_ascii(), again.escape_ascii());
}

/// The input up to its first NUL, and the rest.
fn halves(input: &[u8]) -> (&[u8], Option<&[u8]>) {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    (parts.next().unwrap_or_default(), parts.next())
}
