//! `tellin serve`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout};

use serde_json::{Value, json};

use crate::place::Place;

struct Client {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Client {
    fn start(flags: &[&str]) -> Client {
        let mut server = crate::start(&[&["serve"], flags].concat());
        Client { lines: BufReader::new(server.stdout.take().unwrap()).lines(), server }
    }

    fn write(&mut self, line: &str) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn read(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    fn send(&mut self, id: u64, method: &str, params: Value) {
        self.write(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string());
    }

    #[track_caller]
    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(0, method, params);
        let response = self.read();
        response.get("result").unwrap_or_else(|| panic!("{method}: {response}")).clone()
    }

    #[track_caller]
    fn refusal(&mut self, method: &str, params: Value) -> String {
        self.send(0, method, params);
        let error = self.read()["error"].take();
        format!("{} {}", error["code"], error["message"].as_str().unwrap())
    }

    fn printed(&mut self, script: &str) -> Value {
        self.ask("run", json!({"command": script}))["stdout"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}

#[test]
fn the_manuals_conversation_is_what_happens() {
    let mut client = Client::start(&[]);
    for line in tellin::docs(Some("json-rpc")).unwrap().lines() {
        line.strip_prefix("> ").into_iter().for_each(|request| client.write(request));
        line.strip_prefix("< ").into_iter().for_each(|response| assert_eq!(client.read().to_string(), response));
    }
    assert_eq!(client.printed("cat a"), "hi\n");
}

#[test]
fn state_is_set_undone_forked_and_exported() {
    let mut client = Client::start(&[]);
    client.ask("create", json!({"timeoutMs": 60_000, "fsLimitBytes": 99, "limits": {"memory": "64M"}}));
    assert!(client.refusal("files.write", json!({"path": "a", "data": "AAAA".repeat(99)})).starts_with("1 EDQUOT"));
    client.ask("env.set", json!({"name": "A", "value": "1"}));
    client.ask("files.mkdir", json!({"path": "/tmp/d/e"}));
    let snapshot = client.ask("snapshot.create", Value::Null);
    client.ask("files.rm", json!({"path": "/tmp/d/e"}));
    let outcome = client.ask("run", json!({"command": "A=2; cat", "stdinBase64": "/w=="}));
    assert_eq!([&outcome["stdout"], &outcome["stdoutBase64"]], ["\u{fffd}", "/w=="]);
    let fork = client.ask("sandbox.fork", json!({"label": "trial"}))["sandboxId"].take();
    client.ask("snapshot.restore", snapshot);
    assert_eq!(client.ask("files.stat", json!({"path": "/tmp/d/e"}))["type"], "dir");
    assert_eq!(client.ask("env.get", json!({"name": "A", "sandboxId": fork})), json!({"value": "2"}));
    let mut state = client.ask("persistence.export", Value::Null);
    state["sandboxId"] = fork.clone();
    client.ask("persistence.import", state);
    assert_eq!(client.ask("env.get", json!({"name": "A", "sandboxId": fork})), json!({"value": "1"}));
    assert_eq!(client.ask("shell.history.list", Value::Null)["entries"][0]["command"], "A=2; cat");
    client.ask("shell.history.clear", Value::Null);
    assert_eq!(client.ask("sandbox.list", Value::Null), json!({"sandboxes": [{"sandboxId": fork, "label": "trial"}]}));
    client.ask("sandbox.destroy", json!({"sandboxId": fork}));
    assert!(client.refusal("cwd", json!({"sandboxId": fork})).starts_with("1 ENOENT: there is no sandbox"));
    client.ask("kill", Value::Null);
    assert!(client.server.wait().unwrap().success());
}

#[test]
fn sandboxes_run_side_by_side_and_a_run_streams_until_it_is_cancelled() {
    let mut client = Client::start(&["--timeout", "none"]);
    client.send(1, "run", json!({"command": "echo hi; while :; do :; done", "stream": true}));
    assert_eq!(client.read()["params"], json!({"id": 1, "stream": "stdout", "data": "aGkK"}));
    let other = client.ask("sandbox.create", Value::Null)["sandboxId"].take();
    assert_eq!(client.ask("run", json!({"command": "echo free", "sandboxId": other}))["stdout"], "free\n");
    client.send(2, "run", json!({"command": "touch queued"}));
    client.write(r#"{"jsonrpc":"2.0","method":"cancel"}"#);
    for id in [1, 2] {
        let response = client.read();
        assert_eq!((&response["id"], &response["result"]["errorClass"]), (&json!(id), &json!("CANCELLED")));
    }
    assert_eq!(client.printed("ls"), "");
    client.send(3, "run", json!({"command": "sleep 9999"}));
    client.send(4, "kill", Value::Null);
    assert_eq!([client.read()["result"]["exitCode"].take(), client.read()["id"].take()], [130, 4]);
}

#[test]
fn bad_input_gets_its_code_and_the_server_goes_on() {
    let mut client = Client::start(&[]);
    let long = " ".repeat(129 << 20) + "x";
    for (line, code) in
        [("{", -32700), ("[]", -32600), ("1", -32600), (r#"{"id":1,"method":"cwd"}"#, -32600), (&long, -32600)]
    {
        client.write(line);
        assert_eq!(client.read()["error"]["code"], code);
    }
    for (method, params, start) in [
        ("nothing", json!({}), "-32601"),
        ("destroy", json!({}), "-32601"),
        ("run", json!({}), "-32602 command is required"),
        ("run", json!(["ls"]), "-32602"),
        ("run", json!({"command": "touch a", "timeout": 1}), "-32602 unknown"),
        ("files.write", json!({"path": "a", "data": "!"}), "-32602 data must be base64"),
        ("persistence.export", json!({"host_path": "/tmp/a"}), "-32602 unknown"),
        ("persistence.export", json!({"host_path": "/tmp/a", "hostPath": "/tmp/a"}), "-32602 unknown"),
        ("persistence.import", json!({"data": "AAAA"}), "1 EINVAL"),
        ("snapshot.restore", json!({"id": "9"}), "1 ENOENT"),
        ("create", json!({"cwd": "/missing"}), "1 ENOENT"),
    ] {
        let refusal = client.refusal(method, params);
        assert!(refusal.starts_with(start), "{method}: {refusal}");
    }
    client.write(
        r#"[{"jsonrpc":"2.0","id":"a","method":"files.list","params":{"path":"."}},{"jsonrpc":"2.0","method":"cwd"}]"#,
    );
    assert_eq!(client.read(), json!([{"jsonrpc": "2.0", "id": "a", "result": {"entries": []}}]));
}

#[test]
fn a_request_cannot_widen_the_servers_grants() {
    let place = Place::new("echo secret > .env; echo old > a");
    let project = place.path().join("project").display().to_string();
    let mut client = Client::start(&["--mount", &format!("{project}:/repo"), "--hide", "/repo/.env", "--timeout", "9"]);
    for (method, params) in [
        ("create", json!({"mounts": {"/repo": "/"}})),
        ("create", json!({"mounts": {"/elsewhere": project}})),
        ("sandbox.create", json!({"mounts": [format!("{project}:/repo:rw")]})),
        ("create", json!({"limits": {"timeout": null}})),
        ("run", json!({"command": "true", "timeoutMs": 9001})),
        ("files.read", json!({"path": "/repo/.env", "asScript": false})),
    ] {
        assert!(client.refusal(method, params.clone()).starts_with("1 EACCES"), "{params}");
    }
    assert!(client.refusal("create", json!({"allowRun": "dash"})).starts_with("-32602"));
    client.printed("echo new > /repo/a");
    assert!(client.ask("changes.diff", Value::Null)["patch"].as_str().unwrap().ends_with("-old\n+new\n"));
    client.ask("changes.apply", Value::Null);
    client.ask("create", json!({"mounts": {"/repo": {"host": project, "mode": "ro"}}}));
    assert_eq!(client.printed("cat /repo/a; rm /repo/a || echo kept"), "new\nkept\n");
}
