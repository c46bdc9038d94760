//! The outcome as JSON. Bytes that are not UTF-8 become U+FFFD.

use std::io::{self, BufWriter, Write};

use serde_json::{Value, json};
use tellin::Outcome;

pub(crate) fn print(outcome: &Outcome) -> io::Result<()> {
    let notices = outcome.notices.iter().map(|notice| json!({"kind": notice.kind.as_str(), "message": notice.message}));
    let changes = outcome.changes.iter();
    let changes =
        changes.map(|change| json!({"path": String::from_utf8_lossy(&change.path), "kind": change.kind.as_str()}));
    let usage = &outcome.usage;
    let mut object = json!({
        "exitCode": outcome.exit_code,
        "stdout": outcome.stdout_text(),
        "stderr": outcome.stderr_text(),
        "executionTimeMs": outcome.execution_time.as_micros() as f64 / 1000.0,
        "truncated": {"stdout": outcome.truncated.stdout, "stderr": outcome.truncated.stderr},
        "usage": {"peakMemory": usage.peak_memory, "disk": usage.disk, "commands": usage.commands},
    });
    object["notices"] = notices.collect::<Value>();
    object["changes"] = changes.collect::<Value>();
    if outcome.rolled_back {
        object["rolledBack"] = true.into();
    }
    if let Some(class) = outcome.error_class {
        object["errorClass"] = class.as_str().into();
    }
    if let Some(error) = &outcome.error {
        object["error"] = error.as_str().into();
    }
    let mut output = BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut output, &object)?;
    writeln!(output)?;
    output.flush()
}
