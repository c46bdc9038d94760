//! `tellin plugin`: listing a plugin's tools, and calling one.

use std::fmt::Write;

use clap::{Arg, ArgMatches, Command};
use serde_json::{Value, json};
use tellin::Plugin;

use crate::{Refusal, arguments, flags, inert, print, run_call};

const USAGE: &str = "Usage: tellin plugin list [--json] FILE
       tellin plugin call [OPTIONS] FILE[:GRANTS] TOOL [JSON]

GRANTS is a list of shell, write, network, run and sha256=HEX. See `tellin docs plugins`.
";

pub(crate) fn run() -> Result<u8, Refusal> {
    match arguments().get(2).and_then(|word| word.to_str()) {
        Some("list") => list(),
        Some("call") => call(),
        Some("-h" | "--help") => print(USAGE),
        _ => Err(Refusal(2, format!("plugin: expected list or call\n{USAGE}"))),
    }
}

fn command(name: &'static str, about: &'static str) -> Command {
    let plugin = Arg::new("plugin").value_name("FILE[:GRANTS]").required(true).help("A component on the host");
    Command::new(name).bin_name(format!("tellin plugin {name}")).about(about).args_override_self(true).arg(plugin)
}

fn text<'a>(matches: &'a ArgMatches, name: &str) -> &'a str {
    matches.get_one::<String>(name).map_or("", String::as_str)
}

fn list() -> Result<u8, Refusal> {
    let json = flags::switch("json", "Print them as JSON, with their schemas").long("json");
    let matches =
        command("list", "Show a plugin's hash and tools.").arg(json).try_get_matches_from(&arguments()[2..])?;
    let plugin = Plugin::from_spec(text(&matches, "plugin"))?;
    if matches.get_flag("json") {
        return print(format!("{}\n", json!({"tools": Value::from_iter(tellin_door::json::plugin_tools(&plugin))})));
    }
    let mut listing = format!("sha256={}\n", plugin.digest());
    for tool in plugin.tools() {
        _ = writeln!(listing, "{}\t{}", tool.name, inert(&tool.description));
    }
    print(listing)
}

fn call() -> Result<u8, Refusal> {
    let run = flags::command();
    let is_shared = |flag: &&Arg| flag.get_long().is_some_and(|name| !matches!(name, "dialect" | "replay"));
    let command = command("call", "Call one of a plugin's tools, in a sandbox that the options describe.")
        .arg(Arg::new("tool").value_name("TOOL").required(true))
        .arg(Arg::new("input").value_name("JSON").default_value("{}").help("The tool's input, an object"))
        .args(run.get_arguments().filter(is_shared).cloned());
    let parsed = flags::parse(command, arguments()[2..].to_vec(), &[])?;
    let (matches, policy) = (&parsed.matches, parsed.policy()?);
    let call = Plugin::from_spec(text(matches, "plugin"))?.call(text(matches, "tool"), text(matches, "input"))?;
    run_call(crate::script::with_handling(call, matches), matches, policy)
}
