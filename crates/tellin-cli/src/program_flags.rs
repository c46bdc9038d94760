//! The flags that grant the host's programs.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use tellin::Policy;

/// Each repeatable flag, with what it does to the policy.
type Grant = (&'static str, &'static str, &'static str, fn(Policy, &OsString) -> Policy);

fn grants() -> [Grant; 4] {
    [
        ("allow-run", "PROGRAM", "Let scripts run this program: a name on PATH, or a path", |policy, program| {
            policy.allow_run(program)
        }),
        ("deny-run", "PROGRAM", "Never let scripts start this one", |policy, program| policy.deny_run(program)),
        ("run-read", "PATH", "Let them read this path of the host's", |policy, path| policy.run_read(path)),
        ("run-write", "PATH", "Let them change this path of the host's", |policy, path| policy.run_write(path)),
    ]
}

pub(crate) fn add_to(command: Command) -> Command {
    let flag = |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help);
    let repeatable = |(name, value, help, _): Grant| {
        flag(name, help).value_name(value).action(ArgAction::Append).value_parser(value_parser!(OsString))
    };
    command.next_help_heading("Host programs (see `tellin docs host-programs`)").args(grants().map(repeatable)).args([
        flag("run-network", "Give them the host's whole network").action(ArgAction::SetTrue),
        flag("require-confinement", "Deny them where the kernel has no Landlock").action(ArgAction::SetTrue),
    ])
}

pub(crate) fn apply(matches: &ArgMatches, mut policy: Policy) -> Policy {
    for (name, _, _, grant) in grants() {
        policy = matches.get_many::<OsString>(name).into_iter().flatten().fold(policy, grant);
    }
    if matches.get_flag("run-network") {
        policy = policy.run_network(true);
    }
    if matches.get_flag("require-confinement") { policy.require_confinement(true) } else { policy }
}

/// Whether host programs may have run. Then the sandbox has to be dropped, which removes their directories.
pub(crate) fn may_have_stages(matches: &ArgMatches) -> bool {
    let is_given = |id: &clap::Id| matches.value_source(id.as_str()) == Some(clap::parser::ValueSource::CommandLine);
    matches.ids().any(|id| matches!(id.as_str(), "allow-run" | "ask" | "policy") && is_given(id))
}
