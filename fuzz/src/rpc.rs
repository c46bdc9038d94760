//! `tellin serve`, whole, with files in the place of its standard streams.

use std::io::{self, Seek, Write};

use rustix::stdio::{dup2_stdin, dup2_stdout};
use serde_json::{Value, json};

const COMMAND: &str = "tellin serve --timeout 0.03 --memory 16M --disk 4M --files 2000 --linger 0";

/// Every line that it writes must be a message of JSON-RPC, and none may tell of a fault of its own.
pub fn run(input: &[u8]) {
    let [mut requests, mut responses] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    requests.write_all(input).and_then(|()| requests.rewind()).unwrap();
    let output = rustix::io::dup(io::stdout()).unwrap();
    dup2_stdin(&requests).and(dup2_stdout(&responses)).unwrap();
    let status = tellin_cli::main(COMMAND.split(' ').map(Into::into).collect());
    // What follows a `kill` is still in the buffer.
    io::copy(&mut io::stdin(), &mut io::sink()).unwrap();
    dup2_stdout(output).unwrap();
    assert_eq!(status, 0);
    responses.rewind().unwrap();
    for line in io::read_to_string(responses).unwrap().lines() {
        let messages = match serde_json::from_str(line).unwrap() {
            Value::Array(batch) => batch,
            message => vec![message],
        };
        for message in messages {
            let kinds = ["result", "error", "method"].iter().filter(|key| message.get(key).is_some()).count();
            assert!(message["jsonrpc"] == "2.0" && kinds == 1, "{message}");
            assert!(message["error"]["code"] != -32603 && message["result"]["errorClass"] != "INTERNAL", "{message}");
        }
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let limits = json!({"memory": "1M", "depth": 9});
    let requests = [
        (
            "create",
            json!({"timeoutMs": 9, "fsLimitBytes": 999, "limits": limits, "mounts": {}, "dialect": "zsh", "seed": 1}),
        ),
        ("run", json!({"command": "cat; echo $1", "args": ["a"], "stdin": "x", "env": {"A": "b"}, "stream": true})),
        ("run", json!({"template": {"texts": ["echo \"a", "\" $((", "))"], "values": [["b"], "1"]}, "forModel": 9})),
        (
            "run",
            json!({"command": "ls", "stdinBase64": "/w==", "cwd": "/", "timeoutMs": 5, "options": ["xtrace"], "atomic": true}),
        ),
        ("cancel", json!({"id": 1})),
        ("check", json!({"command": "curl a"})),
        ("files.mkdir", json!({"path": "b/c"})),
        ("files.chmod", json!({"path": "a", "mode": 420})),
        ("files.edit", json!({"path": "a", "old": "h", "new": "é", "all": true})),
        ("files.read", json!({"path": "/dev/zero", "asScript": true})),
        ("files.list", json!({"path": "."})),
        ("files.stat", json!({"path": "a"})),
        ("files.rm", json!({"path": "a"})),
        ("env.set", json!({"name": "A", "value": "b"})),
        ("env.get", json!({"name": "HOME"})),
        ("snapshot.create", json!({"id": "s"})),
        ("snapshot.restore", json!({"id": "s"})),
        ("sandbox.create", json!({"label": "l", "cwd": "/tmp"})),
        ("sandbox.fork", json!({})),
        ("sandbox.destroy", json!({"sandboxId": "2"})),
        ("persistence.export", json!({})),
        ("persistence.import", json!({"data": "V1NORAMAAAA="})),
        ("shell.history.list", json!({})),
        ("changes.diff", json!({"paths": ["a"]})),
        ("changes.apply", json!({"dryRun": true})),
        ("tool.describe", json!({})),
        ("kill", json!({})),
    ];
    let first =
        json!([{"jsonrpc": "2.0", "id": "a", "method": "files.write", "params": {"path": "a", "data": "aGkK"}}]);
    let lines = |(method, params): (&str, Value)| {
        format!("{first}\n{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).into_bytes()
    };
    requests.map(lines).into()
}
