//! The crate's results as JSON. Bytes that are not UTF-8 become U+FFFD.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tellin::{Change, Check, DiffEntry, FileKind, Finding, HistoryEntry, Outcome, Plugin, PluginGrant};

pub fn text(bytes: &[u8]) -> Value {
    String::from_utf8_lossy(bytes).into()
}

pub(crate) fn milliseconds(time: SystemTime) -> Value {
    let signed = time
        .duration_since(UNIX_EPOCH)
        .map_or_else(|before| -(before.duration().as_millis() as i64), |after| after.as_millis() as i64);
    signed.into()
}

pub fn change(change: &Change) -> Value {
    json!({"path": text(&change.path), "kind": change.kind.as_str()})
}

pub fn outcome(outcome: &Outcome) -> Value {
    let mut object = outcome_without_streams(outcome);
    (object["stdout"], object["stderr"]) = (text(&outcome.stdout), text(&outcome.stderr));
    object
}

pub(crate) fn outcome_without_streams(outcome: &Outcome) -> Value {
    let notices = outcome.notices.iter().map(|notice| json!({"kind": notice.kind.as_str(), "message": notice.message}));
    let usage = &outcome.usage;
    let mut object = json!({
        "exitCode": outcome.exit_code,
        "executionTimeMs": outcome.execution_time.as_micros() as f64 / 1000.0,
        "truncated": {"stdout": outcome.truncated.stdout, "stderr": outcome.truncated.stderr},
        "usage": {"peakMemory": usage.peak_memory, "disk": usage.disk, "commands": usage.commands},
    });
    object["notices"] = notices.collect::<Value>();
    object["changes"] = outcome.changes.iter().map(change).collect::<Value>();
    if outcome.rolled_back {
        object["rolledBack"] = true.into();
    }
    if let Some(class) = outcome.error_class {
        object["errorClass"] = class.as_str().into();
    }
    if let Some(error) = &outcome.error {
        object["error"] = error.as_str().into();
    }
    object
}

pub(crate) fn history_entry(entry: &HistoryEntry) -> Value {
    json!({"index": entry.index, "command": text(&entry.command), "timestamp": milliseconds(entry.timestamp)})
}

pub fn check(check: &Check) -> Value {
    let finding = |finding: &Finding| json!({"line": finding.line, "kind": finding.kind.as_str(), "message": finding.message, "grant": finding.grant});
    let findings = Value::from_iter(check.findings.iter().map(finding));
    json!({"passed": check.passed(), "findings": findings, "missingGrants": check.missing_grants()})
}

pub fn diff_entry(entry: &DiffEntry) -> Value {
    let kind = |kind: FileKind| match kind {
        FileKind::File => "file",
        FileKind::Directory => "directory",
        FileKind::Symlink => "symlink",
        _ => "special",
    };
    let mode = |mode: u32| format!("{mode:04o}");
    json!({
        "path": text(&entry.path),
        "mount": text(&entry.mount),
        "relativePath": text(&entry.relative_path),
        "kind": entry.kind.as_str(),
        "oldKind": entry.old_kind.map(kind),
        "newKind": entry.new_kind.map(kind),
        "oldMode": entry.old_mode.map(mode),
        "newMode": entry.new_mode.map(mode),
        "renamedFrom": entry.renamed_from.as_deref().map(text),
        "renamedTo": entry.renamed_to.as_deref().map(text),
        "binary": entry.binary,
        "omitted": entry.omitted,
        "linesAdded": entry.lines_added,
        "linesRemoved": entry.lines_removed,
        "conflict": entry.conflict,
        "runsCode": entry.runs_code,
        "refused": entry.refused,
    })
}

pub fn plugin_tools(plugin: &Plugin) -> impl Iterator<Item = Value> {
    let all = [PluginGrant::Shell, PluginGrant::Write, PluginGrant::Network, PluginGrant::Run];
    let grants = Vec::from_iter(all.into_iter().filter(|grant| plugin.has(*grant)).map(PluginGrant::as_str));
    plugin.tools().iter().map(move |tool| {
        let schema: Value = serde_json::from_str(&tool.input_schema).unwrap_or_default();
        json!({"name": tool.name, "description": tool.description, "inputSchema": schema, "sha256": plugin.digest(), "grants": grants})
    })
}
