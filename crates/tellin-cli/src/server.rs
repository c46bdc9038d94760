//! The flags that `tellin serve` and `tellin mcp` share.

use std::path::PathBuf;

use clap::{Arg, ArgAction, Command};
use tellin::{Persistence, Policy};
use tellin_door::Setup;

use crate::{Refusal, arguments, flags};

const REFUSED: [&str; 8] = ["json", "atomic", "ask", "replay", "apply", "dry-run", "force", "allow-hooks"];

/// What the operator has chosen.
pub(crate) struct Settings {
    /// For any sandbox.
    pub(crate) shared: Setup,
    /// For the first, which alone has the state file and the journal.
    pub(crate) first: Setup,
    /// The policy, with no limit but those that the operator gave.
    pub(crate) ceilings: Policy,
    pub(crate) parsed: flags::Parsed,
}

/// `own` takes the place of any flag with its name.
pub(crate) fn settings(name: &'static str, about: &'static str, own: Vec<Arg>) -> Result<Settings, Refusal> {
    let run = flags::command();
    let is_shared = |flag: &&Arg| flag.get_long().is_some() && !REFUSED.contains(&flag.get_id().as_str());
    let shared = run.get_arguments().filter(is_shared).cloned().map(|flag| match flag.get_id().as_str() {
        "timeout" => flag.help("Real time for each call [default: 30]"),
        "output" => flag.help("Each stream of a call [default: 1M]"),
        "state" => flag.help("Load the sandbox from FILE if it exists, and save it after each change"),
        _ => flag,
    });
    let command = Command::new(name).bin_name(format!("tellin {name}")).about(about).args_override_self(true);
    let plugin = flags::setting("plugin", "FILE[:GRANTS]", "Offer a plugin's tools; may be repeated");
    let parsed = flags::parse(
        command.arg(plugin.action(ArgAction::Append)).args(own).args(shared),
        arguments()[1..].to_vec(),
        &[],
    )?;
    let unlimited = Policy::keys().fold(Policy::new(), |policy, key| {
        let is_limit = policy.get(key).concat().parse::<f64>().is_ok();
        policy.clone().set(key, "none").ok().filter(|_| is_limit).unwrap_or(policy)
    });
    let (matches, mut shared) = (&parsed.matches, Setup::default());
    shared.policy = parsed.policy_from(Policy::new())?;
    shared.builder =
        matches.get_one::<u64>("seed").into_iter().fold(shared.builder, |builder, seed| builder.seed(*seed));
    let file = |flag| matches.get_one::<PathBuf>(flag).into_iter();
    shared.builder = file("audit").fold(shared.builder, |builder, path| builder.audit_file(path));
    shared.dialect = crate::flags::dialect(matches).unwrap_or(shared.dialect);
    matches.get_many::<String>("plugin").into_iter().flatten().try_for_each(|spec| shared.add_plugin(spec))?;
    let mut first = shared.clone();
    first.builder = file("state").fold(first.builder, |builder, path| builder.persistence(Persistence::file(path)));
    first.builder = file("record").fold(first.builder, |builder, path| builder.record(path));
    first.saves_changes = matches.contains_id("state");
    Ok(Settings { shared, first, ceilings: parsed.policy_from(unlimited)?, parsed })
}
