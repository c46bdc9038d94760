use std::io;
use std::time::Duration;

use tellin::{Call, CancelToken, ErrorClass, MountMode, Policy, Sandbox};

use super::{Log, assert_untouched, in_project, project};

#[test]
fn a_sandboxs_life_is_told_in_order_under_one_id() {
    let log = Log::default();
    let mut sandbox = log.watching(Sandbox::builder()).build().unwrap();
    sandbox.run("true\nexit 3");
    drop(sandbox.fork());
    sandbox.close().unwrap();
    let events = log.take();
    let kinds = "sandbox.create command.start command.complete sandbox.create sandbox.destroy sandbox.destroy";
    assert_eq!(Vec::from_iter(events.iter().map(|event| event.kind)).join(" "), kinds);
    let is_parents = Vec::from_iter(events.iter().map(|event| event.session_id == events[0].session_id));
    assert_eq!(is_parents, [true, true, true, false, false, true]);
    assert_eq!(events[3].text("forkOf"), Some(&*events[0].session_id));
    let complete = &events[2];
    assert_eq!(
        (complete.text("command"), complete.number("exitCode"), complete.number("line")),
        (Some("true\nexit 3"), Some(3), Some(2))
    );
}

#[test]
fn each_early_end_has_its_event_whatever_the_script_prints() {
    let (log, cancelled) = (Log::default(), CancelToken::new());
    let mut sandbox = log.watching(Sandbox::builder().policy(Policy::new().disk(99).output(99))).build().unwrap();
    cancelled.cancel();
    log.take();
    for (call, kind) in [
        (Call::new("sleep 99").timeout(Duration::from_millis(5)), "command.timeout "),
        (Call::new("true").cancel_token(cancelled), "command.cancelled "),
        (Call::new("yes > file 2> /dev/null"), "limit.exceeded "),
        (Call::new("seq 99"), "limit.exceeded "),
        (Call::new("echo 'timed out; denied' >&2; exit 124"), ""),
    ] {
        sandbox.run_with(call).unwrap();
        assert_eq!(log.take_kinds(), format!("command.start {kind}command.complete"));
    }
}

#[test]
fn each_write_to_the_host_names_its_command_and_line() {
    let (project, log) = (project(), Log::default());
    let mut sandbox = log.watching(in_project(&project, MountMode::ReadWrite, Policy::new())).build().unwrap();
    sandbox.write_file("/tmp/library", "\ntidy() { rm \"$1\"; }").unwrap();
    let script = "cat notes > /tmp/copy; source /tmp/library\necho $(echo x) > new\nmv new newer &\nwait; tidy newer";
    assert!(sandbox.run(script).success());
    let describe = |event: &tellin::AuditEvent| {
        let texts = ["operation", "path", "to", "file", "command"].map(|name| event.text(name).unwrap_or("-"));
        format!("{} {}", event.number("line").unwrap(), texts.join(" "))
    };
    assert_eq!(
        Vec::from_iter(log.take_kind("host.write").iter().map(describe)),
        [
            "2 write /repo/new - - echo $(echo x) > new",
            "3 rename /repo/new /repo/newer - mv new newer",
            "2 remove /repo/newer - /tmp/library rm \"$1\"",
        ]
    );
}

#[test]
fn an_effect_that_cannot_be_logged_does_not_happen() {
    let project = project();
    for (failing, mode) in [
        ("host.write", MountMode::ReadWrite),
        ("command.start", MountMode::ReadWrite),
        ("host.write", MountMode::Overlay),
    ] {
        let listener = move |event: &tellin::AuditEvent| {
            if event.kind == failing { Err(io::Error::other("no room")) } else { Ok(()) }
        };
        let mut sandbox = in_project(&project, mode, Policy::new()).on_audit(listener).build().unwrap();
        let outcome = sandbox.run("echo x > notes || rm .env");
        if mode == MountMode::Overlay {
            assert!(sandbox.apply().unwrap_err().to_string().ends_with("cannot write the audit log: no room"));
        } else {
            assert_eq!(
                (outcome.error_class, outcome.error.as_deref()),
                (Some(ErrorClass::Internal), Some("cannot write the audit log: no room"))
            );
        }
        assert_untouched(&project);
    }
}

#[test]
fn the_file_has_one_json_object_a_line_whatever_the_script_holds() {
    let directory = tempfile::tempdir().unwrap();
    let (path, script) = (directory.path().join("log"), ": '\"}\n{\"type\":\"forged\"}\\'");
    for _ in 0..2 {
        Sandbox::builder().audit_file(&path).build().unwrap().run(script);
    }
    let text = std::fs::read_to_string(path).unwrap();
    let events = Vec::from_iter(text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()));
    assert_eq!((events.len(), &events[5]["type"], &events[5]["command"]), (8, &"command.start".into(), &script.into()));
    assert!(
        events[5]["timestamp"].as_u64().unwrap() > 1_700_000_000_000
            && events[5]["sessionId"] != events[0]["sessionId"]
    );
}
