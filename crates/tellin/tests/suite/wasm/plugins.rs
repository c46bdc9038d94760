//! Plugins: our own two, and the probe, which runs whatever script it is given.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tellin::PluginGrant::{Network, Run, Shell, Write};
use tellin::{ErrorClass, MountMode, NoticeKind, Outcome, Plugin, PluginGrant, Policy, Sandbox};

use crate::server::Server;

fn path_of(name: &str) -> String {
    format!("{}/../../target/plugins/{name}.wasm", env!("CARGO_MANIFEST_DIR"))
}

fn plugin(name: &str, grants: &[PluginGrant]) -> Plugin {
    grants.iter().copied().fold(Plugin::open(path_of(name)).expect("run scripts/build-plugins"), Plugin::grant)
}

fn call(sandbox: &mut Sandbox, plugin: &Plugin, tool: &str, input: Value) -> Outcome {
    sandbox.run_with(plugin.call(tool, &input.to_string()).unwrap()).unwrap()
}

/// What the probe's `shell.run` gave.
#[track_caller]
fn probe(sandbox: &mut Sandbox, grants: &[PluginGrant], request: Value) -> Value {
    let outcome = call(sandbox, &plugin("probe", grants), "shell", request);
    serde_json::from_slice(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"))
}

#[test]
fn the_summariser_describes_what_is_not_ignored() {
    let mut sandbox = Sandbox::new();
    sandbox.run(
        r"mkdir -p repo/{src,.git,out}; cd repo; echo out > .gitignore; seq 99 | tee out/big > .git/HEAD; printf '\0' > blob
        printf '# Title\r\n\r\n[![badge](x)](y)\r\nA small\r\nthing.\r\n\r\nMore.\r\n' > README.md; seq 20 > src/a.rs; : > $'src/b\n.rs'; cd",
    );
    let summariser = plugin("summarise", &[Shell]);
    let outcome = call(&mut sandbox, &summariser, "summarise", json!({"path": "repo"}));
    let start = "4 text files, 28 lines\n\nREADME.md: A small thing.\n\n   Lines  Files  Kinds\n      20      2  .rs\n       7      1  .md\n";
    assert!(outcome.stdout_text().starts_with(start), "{}{}", outcome.stdout_text(), outcome.stderr_text());
    assert!(outcome.stdout_text().ends_with("       0      1  src/b\\n.rs\n"));
    assert!(call(&mut sandbox, &summariser, "summarise", json!({"path": "/app"})).stdout.starts_with(b"0 text files"));
    for input in [json!({"path": "missing"}), json!({"paht": "repo"})] {
        assert_eq!(call(&mut sandbox, &summariser, "summarise", input).exit_code, 2);
    }
}

#[test]
fn the_replacer_returns_a_diff_that_patch_undoes() {
    let mut sandbox = Sandbox::new();
    sandbox.run(r"printf 'a $(x) b\r\n\xe9$(x)' > ./-one.txt; echo '$(x)' | tee two.rs > .hidden; echo no > three.txt");
    let input = json!({"search": "$(x)", "replace": "`y`", "glob": "*.rs"});
    let diff = "--- a/two.rs\n+++ b/two.rs\n@@ -1 +1 @@\n-$(x)\n+`y`\n";
    let refused = call(&mut sandbox, &plugin("replace", &[Shell]), "replace", input.clone());
    assert!(refused.exit_code == 1 && refused.stderr_text().contains("lacks the grant `write'"), "{refused:?}");
    let mut trial = input.clone();
    trial["dryRun"] = true.into();
    assert_eq!(call(&mut sandbox, &plugin("replace", &[Shell]), "replace", trial).stdout_text(), diff);

    let replacer = plugin("replace", &[Shell, Write]);
    let outcome = call(&mut sandbox, &replacer, "replace", input);
    assert_eq!((&*outcome.stdout_text(), outcome.changes.len()), (diff, 1));
    assert_eq!(sandbox.run(format!("patch -sRp1 <<'END'\n{diff}END\ncat two.rs")).stdout_text(), "$(x)\n");
    assert!(call(&mut sandbox, &replacer, "replace", json!({"search": "$(x)", "replace": "\n"})).success());
    assert_eq!(sandbox.run("cat ./-one.txt .hidden").stdout, b"a \n b\r\n\xe9\n$(x)\n");
    assert_eq!(call(&mut sandbox, &replacer, "replace", json!({"search": "absent", "replace": ""})).exit_code, 1);
}

#[test]
fn a_request_has_its_directory_variables_input_and_limits() {
    let mut sandbox = Sandbox::new();
    let mut run = |request| probe(&mut sandbox, &[Shell], request);
    let request = json!({"script": r#"cat; echo "$1 $A $PWD"; echo no >&2; exit 3"#, "args": ["$(x)"], "cwd": "/etc", "env": [["A", "b"]], "stdin": "in "});
    assert_eq!(run(request), json!({"status": 3, "stdout": "in $(x) b /etc\n", "stderr": "no\n", "truncated": false}));
    let bounded = run(json!({"script": "seq 100000", "outputBytes": 4}));
    assert_eq!(bounded, json!({"status": 0, "stdout": "1\n2\n", "stderr": "", "truncated": true}));
    for script in ["echo so far; sleep 100", "echo so far; (while :; do :; done) & trap '' TERM; wait"] {
        assert_eq!(run(json!({"script": script, "timeoutMs": 200}))["timedOut"]["stdout"], "so far\n");
    }
    assert_eq!(run(json!({"script": "sleep 100 > /dev/null 2>&1 & { sleep 0.01; echo late; } &"}))["stdout"], "late\n");
    for request in [json!({"cwd": "/missing"}), json!({"env": [["a b", ""]]}), json!({"args": ["\0"]})] {
        assert!(run(request)["invalid"].is_string());
    }
}

#[test]
#[cfg(feature = "http")]
fn a_plugin_has_no_more_than_its_own_grants_and_the_sandboxs() {
    let (server, host) = (Server::start(), tempfile::tempdir().unwrap());
    fs::write(host.path().join(".env"), "secret").unwrap();
    let policy = Policy::new().allow_net("127.0.0.1:*").allow_pkg("127.0.0.1:*").hide(".env");
    let policy = policy.mount(host.path(), "/tmp/host", MountMode::ReadWrite);
    let mut sandbox = Sandbox::builder().policy(policy).command("own", |_| Ok(0)).build().unwrap();

    let outcome = call(&mut sandbox, &plugin("probe", &[Write, Network, Run]), "shell", json!({"script": "touch a"}));
    assert_eq!(outcome.stdout_text(), r#"{"denied":"the shell: denied; the plugin lacks the grant `shell'"}"#);
    assert_eq!((outcome.notices[0].kind, outcome.changes.len()), (NoticeKind::Denied, 0));

    let (fetch, install) = (format!("curl -sS {}", server.url), format!("pkg install {}/a.wasm", server.url));
    let all = [Shell, Write, Network, Run];
    for (script, needed) in
        [("touch a", Write), ("mkdir /app/a", Write), ("touch /tmp/host/a", Write), (&fetch, Network), ("env own", Run)]
    {
        let others = Vec::from_iter(all.into_iter().filter(|grant| *grant != needed));
        let denied = probe(&mut sandbox, &others, json!({"script": script}));
        let reason = format!("the plugin lacks the grant `{}'", needed.as_str());
        assert!(denied["status"] == 126 && denied["stderr"].as_str().unwrap().contains(&reason), "{script}: {denied}");
        assert!(server.requests().is_empty() && (script != "touch /tmp/host/a" || !host.path().join("a").exists()));
        assert_eq!(probe(&mut sandbox, &[Shell, needed], json!({"script": script}))["status"], 0, "{script}");
        server.forget_requests();
    }
    for script in ["cat /tmp/host/.env", &install] {
        assert_eq!(probe(&mut sandbox, &all, json!({"script": script}))["status"], 126, "{script}");
    }
    probe(&mut sandbox, &[Shell], json!({}));
    assert!(sandbox.run(format!("touch b && own && {fetch}")).success());
}

#[test]
fn nothing_leaks_between_invocations_or_from_the_caller() {
    let mut sandbox = Sandbox::new();
    sandbox.run("export TOKEN=secret; ls() { echo replaced; }");
    let script = r#"echo "$TOKEN$left$(ls /tmp)$(umask)"; export left=1; umask 0; cd /; echo x > /tmp/scratch && cat /tmp/scratch"#;
    for _ in 0..2 {
        assert_eq!(probe(&mut sandbox, &[Shell], json!({"script": script}))["stdout"], "0022\nx\n");
        assert_eq!(call(&mut sandbox, &plugin("probe", &[]), "count", json!({})).stdout, b"1");
    }
    assert_eq!(sandbox.run("echo $TOKEN$left $PWD /tmp/*").stdout_text(), "secret /home/user /tmp/*\n");
}

#[test]
fn a_plugin_and_its_scripts_draw_on_the_callers_budget() {
    let mut sandbox = Sandbox::builder().policy(Policy::new().memory(32 << 20)).build().unwrap();
    let probe = plugin("probe", &[Shell]);
    for (tool, script, class) in [
        ("spin", "", ErrorClass::Timeout),
        ("shell", "while :; do :; done", ErrorClass::Timeout),
        ("hog", "", ErrorClass::LimitExceeded),
        ("shell", "a=a; while :; do a=$a$a; done", ErrorClass::LimitExceeded),
    ] {
        let timeout = (class == ErrorClass::Timeout).then_some(Duration::from_millis(200));
        let call = probe.call(tool, &json!({"script": script, "timeoutMs": u64::MAX}).to_string()).unwrap();
        assert_eq!(sandbox.run_with(call.timeout(timeout)).unwrap().error_class, Some(class), "{tool} {script}");
    }
    let trapped = call(&mut sandbox, &probe, "trap", json!({}));
    assert_eq!((trapped.exit_code, trapped.error_class), (134, None));
    assert_eq!(sandbox.run("echo next").stdout, b"next\n");
}

#[test]
fn a_call_is_pinned_in_the_journal_and_named_in_the_audit_log() {
    let (directory, commands) = (tempfile::tempdir().unwrap(), Arc::new(Mutex::new(String::new())));
    let (journal, log) = (directory.path().join("journal"), commands.clone());
    let builder = Sandbox::builder().record(&journal).on_audit(move |event| {
        *log.lock().unwrap() += &event.to_json();
        Ok(())
    });
    let probe = plugin("probe", &[Shell]);
    let first =
        call(&mut builder.build().unwrap(), &probe, "shell", json!({"script": "echo $RANDOM; date +%N; touch a"}));
    assert!(commands.lock().unwrap().contains(&format!("plugin sha256:{} shell", probe.digest())));
    assert!(tellin::describe_journal(&journal).unwrap().contains(probe.digest()));

    let mut replay = Sandbox::builder().replay(&journal).unwrap();
    let again = replay.next_call().unwrap().unwrap();
    assert_eq!(replay.run(again).unwrap().stdout, first.stdout);
    let other = plugin("summarise", &[Shell]).call("summarise", "{}").unwrap();
    let diverged = Sandbox::builder().replay(&journal).unwrap().run(other).unwrap();
    assert!(diverged.error.unwrap().contains("another build of the plugin"));
}

#[test]
fn what_is_not_a_plugin_or_a_call_of_one_is_refused_with_the_cause() {
    let whole = fs::read(path_of("probe")).unwrap();
    let foreign = r#"(component (import "wasi:cli/exit@0.2.0" (instance (export "exit" (func)))))"#;
    for (bytes, cause) in [
        (whole[..whole.len() / 2].to_vec(), "not a valid component"),
        (b"#!/bin/sh\n".to_vec(), "does not start with WebAssembly's header"),
        (super::module(""), "it is a core module"),
        (wat::parse_str("(component)").unwrap(), "tellin:plugin/tools"),
        (wat::parse_str(foreign).unwrap(), "wasi:cli/exit"),
    ] {
        let error = Plugin::new(bytes).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let (probe, path) = (plugin("probe", &[]), path_of("probe"));
    assert!(Plugin::from_spec(&format!("{path}:shell,sha256={}", probe.digest())).unwrap().has(Shell));
    for spec in [format!("{path}:sha256={}", "0".repeat(64)), format!("{path}:root"), format!("{path}.missing")] {
        assert!(Plugin::from_spec(&spec).is_err(), "{spec}");
    }
    for (tool, input) in [("absent", "{}"), ("shell", "[]"), ("shell", "{")] {
        assert!(probe.call(tool, input).is_err(), "{tool} {input}");
    }
    assert!(Sandbox::new().run_with(probe.call("count", "{}").unwrap().arg("a")).is_err());
}
