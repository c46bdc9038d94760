//! `tellin diff`, `tellin apply`, `tellin discard` and `--apply`.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::{Arg, ArgMatches, value_parser};
use serde_json::Value;
use tellin::{Applied, ApplyOptions, Error, Sandbox};
use tellin_door::json;

use crate::flags::{self, setting, switch};
use crate::{Refusal, print, reason, write_error};

/// The options that `tellin apply` and `--apply` share.
pub(crate) fn apply_flags() -> [Arg; 3] {
    [
        ("dry-run", "Check and list what would be applied, and write nothing"),
        ("force", "Apply even what the host has changed since the sandbox saw it"),
        ("allow-hooks", "Apply even git's hooks and configuration, which run code on the host"),
    ]
    .map(|(name, help)| switch(name, help).long(name))
}

pub(crate) fn failed(error: Error) -> Refusal {
    Refusal(1, error.to_string())
}

/// Applies as the flags say. The caller saves the state afterwards.
pub(crate) fn apply_as_told(
    sandbox: &mut Sandbox,
    matches: &ArgMatches,
    options: ApplyOptions,
) -> Result<Applied, Error> {
    let flag = |name| matches.get_flag(name);
    let options = options.dry_run(flag("dry-run")).force(flag("force")).allow_hooks(flag("allow-hooks"));
    sandbox.apply_with_checkpoint(
        &options,
        |sandbox| if matches.contains_id("state") { sandbox.save_state() } else { Ok(()) },
    )
}

/// `--apply`. Standard output is the script's, so a dry run lists to standard error.
pub(crate) fn apply_after_script(sandbox: &mut Sandbox, matches: &ArgMatches) -> Result<(), Refusal> {
    // If this apply is interrupted, the next needs the script's changes.
    if matches.contains_id("state") {
        sandbox.save_state().map_err(failed)?;
    }
    let applied = apply_as_told(sandbox, matches, ApplyOptions::new()).map_err(failed)?;
    if matches.get_flag("dry-run") {
        io::stderr().write_all(listing(&applied).as_bytes()).map_err(write_error)
    } else {
        Ok(())
    }
}

fn listing(applied: &Applied) -> String {
    let line = |change: &tellin::Change| {
        let escaped = |letter: char| match letter {
            '\'' | '"' => letter.to_string(),
            _ => letter.escape_debug().to_string(),
        };
        let path = String::from_iter(String::from_utf8_lossy(&change.path).chars().map(escaped));
        format!("{:8} {path}\n", change.kind.as_str())
    };
    applied.changes.iter().map(line).collect()
}

fn json_flag() -> Arg {
    switch("json", "Print the entries as JSON").long("json")
}

fn paths(matches: &ArgMatches) -> Option<impl Iterator<Item = &[u8]>> {
    matches.get_many::<OsString>("paths").map(|paths| paths.map(|path| path.as_encoded_bytes()))
}

/// Loads the stored sandbox, does `action` to it, and prints what that gives once the state file is free again.
fn subcommand(
    name: &'static str,
    about: &'static str,
    mut own: Vec<Arg>,
    action: fn(&mut Sandbox, &ArgMatches) -> Result<Vec<u8>, Error>,
) -> Result<u8, Refusal> {
    let paths = Arg::new("paths").value_name("PATH").value_parser(value_parser!(OsString)).num_args(1..);
    own.push(paths.help("Only what is at or below these, in the sandbox or relative to the mount"));
    let parsed = flags::parse_stored(name, about, own)?;
    let matches = &parsed.matches;
    // A mistyped name must not pass for a sandbox with no changes.
    if let Some((path, Err(error))) = matches.get_one::<PathBuf>("state").map(|path| (path, path.metadata())) {
        return Err(Refusal(2, format!("cannot use the state file {}: {}", path.display(), reason(&error))));
    }
    let mut sandbox = crate::sandbox(matches, parsed.policy()?)?;
    let text = action(&mut sandbox, matches);
    let text = text.and_then(|text| sandbox.close().map(|()| text)).map_err(failed)?;
    print(text)
}

pub(crate) fn diff() -> Result<u8, Refusal> {
    let color = setting("color", "WHEN", "Colour the output [default: auto]").value_parser(["auto", "always", "never"]);
    let own = vec![
        switch("stat", "Print a line for each entry, and the totals").long("stat"),
        json_flag().conflicts_with_all(["stat", "color"]),
        color.num_args(0..=1).default_missing_value("always"),
    ];
    subcommand("diff", "Print the overlays' changes as a git-style patch.", own, |sandbox, matches| {
        match paths(matches) {
            Some(paths) => describe(&sandbox.diff_paths(paths)?, matches),
            None => describe(&sandbox.diff()?, matches),
        }
    })
}

pub(crate) fn apply() -> Result<u8, Refusal> {
    let own = apply_flags().into_iter().chain([json_flag()]).collect();
    subcommand("apply", "Write the overlays' changes to the host.", own, |sandbox, matches| {
        let options = paths(matches).into_iter().fold(ApplyOptions::new(), ApplyOptions::paths);
        let applied = apply_as_told(sandbox, matches, options);
        // What was written before a failure has left the overlay too.
        let saved = if matches.get_flag("dry-run") { Ok(()) } else { sandbox.save_state() };
        let applied = applied.and_then(|applied| saved.map(|()| applied))?;
        Ok(if matches.get_flag("json") {
            entries(applied.changes.iter().map(json::change))
        } else {
            listing(&applied).into()
        })
    })
}

pub(crate) fn discard() -> Result<u8, Refusal> {
    subcommand("discard", "Drop the overlays' changes.", Vec::new(), |sandbox, matches| {
        match paths(matches) {
            Some(paths) => sandbox.discard_paths(paths)?,
            None => sandbox.discard()?,
        }
        sandbox.save_state().map(|()| Vec::new())
    })
}

/// Whether the person wants colour on a terminal.
pub(crate) fn has_colors() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

fn describe(diff: &tellin::Diff, matches: &ArgMatches) -> Result<Vec<u8>, Error> {
    let is_terminal = io::stdout().is_terminal();
    let color = match matches.get_one::<String>("color").map(String::as_str) {
        Some("always") => true,
        Some("never") => false,
        _ => is_terminal && has_colors(),
    };
    Ok(if matches.get_flag("json") {
        entries(diff.entries.iter().map(json::diff_entry))
    } else if matches.get_flag("stat") {
        diff.stat(color).into()
    } else if is_terminal || color {
        diff.render(color).into()
    } else {
        diff.patch()?
    })
}

/// JSON escapes only the controls of ASCII, and this may be read on a terminal.
fn entries(entries: impl Iterator<Item = Value>) -> Vec<u8> {
    let mut json = "{\"entries\":[".to_owned();
    for (index, entry) in entries.enumerate() {
        json.extend((index > 0).then_some(','));
        for letter in entry.to_string().chars() {
            if letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
                json += &format!("\\u{:04x}", u32::from(letter));
            } else {
                json.push(letter);
            }
        }
    }
    (json + "]}\n").into()
}
