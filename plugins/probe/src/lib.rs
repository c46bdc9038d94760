//! For tellin's tests: it hands a request to the shell as it is, and misbehaves on demand.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use exports::tellin::plugin::tools::{Failure, Guest, Tool};
use serde::Deserialize;
use serde_json::{Value, json};
use tellin::plugin::shell::{self, Limits, Output, Request};

wit_bindgen::generate!({ path: "../wit" });

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Input {
    script: String,
    args: Vec<String>,
    cwd: Option<String>,
    env: Vec<(String, String)>,
    stdin: String,
    timeout_ms: Option<u64>,
    output_bytes: Option<u64>,
}

static CALLS: AtomicU32 = AtomicU32::new(1);

struct Probe;

export!(Probe);

impl Guest for Probe {
    fn list() -> Vec<Tool> {
        let tool = |name: &str| Tool {
            name: name.into(),
            description: "A test.".into(),
            input_schema: r#"{"type": "object"}"#.into(),
        };
        ["shell", "count", "spin", "hog", "trap"].map(tool).into()
    }

    fn call(name: String, input: String) -> Result<String, Failure> {
        match &*name {
            "shell" => serde_json::from_str(&input).map(run).map_err(|error| Failure::InvalidInput(error.to_string())),
            "count" => Ok(CALLS.fetch_add(1, Ordering::Relaxed).to_string()),
            "spin" => loop {
                black_box(());
            },
            "hog" => loop {
                black_box(vec![1u8; 1 << 20].leak());
            },
            _ => panic!("asked to trap"),
        }
    }
}

fn run(Input { script, args, cwd, env, stdin, timeout_ms, output_bytes }: Input) -> String {
    let limits = Limits { timeout_ms, output_bytes };
    let answer = match shell::run(&Request { script, args, cwd, env, stdin: stdin.into(), limits }) {
        Ok(output) => describe(output),
        Err(shell::Failure::Denied(cause)) => json!({"denied": cause}),
        Err(shell::Failure::Invalid(cause)) => json!({"invalid": cause}),
        Err(shell::Failure::TimedOut(output)) => json!({"timedOut": describe(output)}),
    };
    answer.to_string()
}

fn describe(Output { status, stdout, stderr }: Output) -> Value {
    let [output, errors] = [&stdout, &stderr].map(|stream| String::from_utf8_lossy(&stream.bytes));
    json!({"status": status, "stdout": output, "stderr": errors, "truncated": stdout.truncated})
}
