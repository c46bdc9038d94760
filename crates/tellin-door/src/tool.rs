//! A sandbox as a model's tool: what the model is told of it, and of each run.

use std::fmt::Write;

use serde_json::{Value, json};
use tellin::{Outcome, Sandbox};

use crate::options::mount_parts;
use crate::{Fault, Setup};

/// The bytes of a run's output that a model gets, unless the embedder says otherwise.
pub const OUTPUT_LIMIT: usize = 16_000;
/// The commands that a model would not take for granted, or most needs.
const NOTABLE: &str = "awk sed grep rg find fd jq yq diff patch tar zip bc git ilo python3 node sqlite3";
/// These keep the description under 400 tokens, whatever the policy.
const LONGEST_LIST: usize = 120;
const LONGEST_DESCRIPTION: usize = 900;

/// As many as fit, and a count of the rest.
fn listed(items: &[String]) -> String {
    let mut length = 0;
    let fitting = items.iter().take_while(|item| {
        length += item.len() + 2;
        length <= LONGEST_LIST
    });
    let shown = fitting.count();
    let rest = (shown < items.len()).then(|| format!("{} more", items.len() - shown));
    Vec::from_iter(items[..shown].iter().cloned().chain(rest)).join(", ")
}

/// `{name, description, inputSchema}`.
pub(crate) fn describe(sandbox: &mut Sandbox, setup: &Setup) -> Result<Value, Fault> {
    let get = |key| setup.policy.get(key);
    let present = sandbox.read_dir("/usr/bin")?;
    let only = get("only").pop().map(|names| Vec::from_iter(names.split(',').map(str::to_owned)));
    let is_there = |name: &String| {
        present.iter().any(|entry| entry.name == name.as_bytes())
            && only.as_ref().is_none_or(|only| only.contains(name))
    };
    let usable = |names: Vec<String>| Vec::from_iter(names.into_iter().filter(is_there));
    let mut text = "Run a bash script in a sandbox. Files, variables and the directory last between calls.".to_owned();
    let mut say = |heading: &str, items: Vec<String>| {
        let sentence = format!(" {heading}: {}.", listed(&items));
        if !items.is_empty() && text.len() + sentence.len() <= LONGEST_DESCRIPTION {
            text += &sentence;
        }
    };
    say("Directory", vec![String::from_utf8_lossy(&sandbox.cwd()?).into_owned()]);
    let mounts = get("mount");
    let mounts = mounts.iter().map(|mount| mount_parts(mount)).map(|[_, guest, mode]| (guest, mode));
    let mounts = mounts.chain(setup.provided.iter().map(|(guest, mode)| (&**guest, mode.as_str())));
    let meaning = |mode| match mode {
        "ro" => "read-only",
        "rw" => "writes are real",
        _ => "edits await review",
    };
    say("Mounts", mounts.map(|(guest, mode)| format!("{guest} ({})", meaning(mode))).collect());
    match only.clone() {
        Some(names) => say(
            "Commands, beside builtins",
            Some(usable(names)).filter(|names| !names.is_empty()).unwrap_or(vec!["none".to_owned()]),
        ),
        None => say("Has coreutils, and more in /usr/bin", usable(NOTABLE.split(' ').map(str::to_owned).collect())),
    }
    say("Custom commands", usable(setup.commands.clone()));
    say(
        "Host programs",
        usable(get("allow-run").iter().filter_map(|path| path.rsplit('/').next()).map(str::to_owned).collect()),
    );
    say("Network (curl)", Some(get("allow-net")).filter(|rules| !rules.is_empty()).unwrap_or(vec!["none".to_owned()]));
    say("Protected", get("protect"));
    say("Timeout", get("timeout").into_iter().filter(|time| time != "none").map(|time| time + " s").collect());
    let schema = json!({
        "type": "object",
        "properties": {"command": {"type": "string", "description": "The bash script."}},
        "required": ["command"],
        "additionalProperties": false,
    });
    Ok(json!({"name": "bash", "description": text, "inputSchema": schema}))
}

/// The head and the tail of `text`, in about `limit` bytes, and whether anything was cut.
pub fn bounded(text: &str, limit: usize) -> (String, bool) {
    if text.len() <= limit {
        return (text.to_owned(), false);
    }
    let (head, tail) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    (format!("{}\n[… {} bytes cut …]\n{}", &text[..head], tail - head, &text[tail..]), true)
}

/// An outcome for a model, with about `limit` bytes of its streams, and whether anything was cut.
pub(crate) fn report(outcome: &Outcome, limit: usize) -> (String, bool) {
    let (output, errors) = (outcome.stdout_text(), outcome.stderr_text());
    // Each has half, and whatever the other leaves.
    let share = |other: &str| limit - other.len().min(limit / 2);
    let (mut text, mut is_cut) = (String::new(), false);
    for (heading, stream, limit, is_truncated) in [
        ("", &output, share(&errors), outcome.truncated.stdout),
        ("[stderr]\n", &errors, share(&output), outcome.truncated.stderr),
    ] {
        let (shown, is_shortened) = bounded(stream, limit);
        if !shown.is_empty() {
            text.extend([heading, &shown, if shown.ends_with('\n') { "" } else { "\n" }]);
        }
        text.extend(is_truncated.then_some("[more was cut from the middle by the `output` limit]\n"));
        is_cut |= is_shortened || is_truncated;
    }
    let notices = outcome.notices.iter().map(|notice| format!("[{}: {}]\n", notice.kind.as_str(), notice.message));
    let (notices, are_cut) = bounded(&String::from_iter(notices), 2000);
    text += &notices;
    outcome.error.iter().for_each(|error| _ = writeln!(text, "[{error}]"));
    _ = write!(text, "[exit code {}]", outcome.exit_code);
    (text, is_cut || are_cut)
}
