//! Modules as programs.

mod calls;
mod guests;
#[cfg(feature = "http")]
mod packages;
mod plugins;
mod preview1;
mod sandbox_utils;

use std::time::Duration;

use tellin::{Call, ErrorClass, MountMode, Policy, Sandbox};

const IMPORTS: &str = r#"
    (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))"#;

const COPY: &str = "(loop $more
    (i64.store (i32.const 0) (i64.const 0x100000000040))
    (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
    (br_if $more (i32.load (i32.const 4))))";

fn module(body: &str) -> Vec<u8> {
    wat::parse_str(format!(r#"(module {IMPORTS} (memory (export "memory") 1) (func $start (export "_start") {body}))"#))
        .unwrap()
}

fn install(sandbox: &mut Sandbox, name: &str, bytes: &[u8]) {
    let path = format!("/usr/local/bin/{name}");
    sandbox.write_file(&path, bytes).and_then(|()| sandbox.set_mode(&path, 0o755)).unwrap();
}

#[test]
fn a_module_streams_exits_and_traps_like_any_program() {
    let mut sandbox = Sandbox::new();
    for (name, body) in [("copy", COPY), ("seven", "(call $exit (i32.const 263))"), ("trap", "unreachable")] {
        install(&mut sandbox, name, &module(body));
    }
    let outcome = sandbox.run(
        "yes | copy | copy | head -n 2; echo 1 | xargs seven; /usr/local/bin/seven; echo $?; trap; env trap; echo $?",
    );
    assert_eq!(outcome.stdout_text(), "y\ny\n7\n134\n");
    assert!(outcome.stderr_text().starts_with("tellin: /usr/local/bin/trap: wasm trap: "), "{}", outcome.stderr_text());
}

#[test]
fn a_runaway_module_meets_the_budget_and_the_next_call_works() {
    let mut sandbox = Sandbox::builder().policy(Policy::new().memory(32 << 20)).build().unwrap();
    let fill = "(drop (memory.grow (i32.const 400))) (loop $on (memory.fill (i32.const 0) (i32.const 1) (i32.const 26000000)) (br $on))";
    for (body, class) in [
        ("(loop $on (br $on))", ErrorClass::Timeout),
        (fill, ErrorClass::Timeout),
        ("(loop $on (drop (memory.grow (i32.const 16))) (br $on))", ErrorClass::LimitExceeded),
        ("(call $start)", ErrorClass::LimitExceeded),
    ] {
        install(&mut sandbox, "wild", &module(body));
        let timeout = (class == ErrorClass::Timeout).then_some(Duration::from_millis(300));
        assert_eq!(
            sandbox.run_with(Call::new("wild; echo on").timeout(timeout)).unwrap().error_class,
            Some(class),
            "{body}"
        );
        assert_eq!(sandbox.run("echo next").stdout, b"next\n");
    }
    install(&mut sandbox, "wild", &module("(loop $on (br $on))"));
    assert_eq!(sandbox.run("wild & sleep 0.01; kill $!; wait $!; echo $?").stdout, b"143\n");
    install(
        &mut sandbox,
        "huge",
        &wat::parse_str(r#"(module (table 900000000 funcref) (func (export "_start")))"#).unwrap(),
    );
    assert!(!sandbox.run("huge").success());
}

#[test]
fn a_bad_module_is_refused_with_the_cause() {
    let (mut sandbox, whole, text) = (Sandbox::new(), module(COPY), |text| wat::parse_str(text).unwrap());
    for (bytes, cause) in [
        (whole[..whole.len() / 2].to_vec(), "not a valid module: unexpected end"),
        (text(r#"(module (func (export "_start") i32.add))"#), "not a valid module: "),
        (text(r#"(module (import "env" "f" (func)) (func (export "_start")))"#), "unknown import: `env::f`"),
        (text("(module)"), "it has no function `_start`"),
        (text("(component)"), "it is a component"),
    ] {
        install(&mut sandbox, "bad", &bytes);
        let outcome = sandbox.run("bad");
        assert!(outcome.exit_code == 126 && outcome.stderr_text().contains(cause), "{}", outcome.stderr_text());
    }
    assert!(sandbox.run("truncate -s 65M /usr/local/bin/bad; bad").stderr_text().contains("at most 64 MiB"));
}

#[test]
fn a_module_cannot_pass_the_allowlist_by_its_name() {
    for (only, status) in [("cat", 126), ("wasm", 0)] {
        let mut sandbox = Sandbox::builder().policy(Policy::new().only([only])).build().unwrap();
        install(&mut sandbox, "cat", &module(""));
        assert_eq!(sandbox.run("cat").exit_code, status);
    }
}

#[test]
fn no_script_can_write_to_the_cache() {
    let cache = tellin::guests::cache_root().unwrap();
    std::fs::create_dir_all(&cache).unwrap();
    let policy = Policy::new().mount(cache.parent().unwrap(), "/odd, name", MountMode::Overlay);
    let mut sandbox = Sandbox::builder().policy(policy).cwd("/odd, name").build().unwrap();
    let outcome = sandbox.run("touch tellin/compiled/x; echo $?; mv tellin other; echo $?; touch beside; echo $?");
    assert_eq!(outcome.stdout_text(), "126\n126\n0\n");
}

#[test]
fn modules_that_race_replay() {
    let directory = tempfile::tempdir().unwrap();
    let journal = directory.path().join("journal");
    let noise = "(local $count i32) (i64.store (i32.const 0) (i64.const 0x100000040))
        (loop $on
          (if (i32.eqz (i32.rem_u (local.get $count) (i32.const 100000))) (then
            (drop (call $random (i32.const 64) (i32.const 1)))
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))
          (br_if $on (i32.lt_u (local.tee $count (i32.add (local.get $count) (i32.const 1))) (i32.const 2000000))))";
    let mut sandbox = Sandbox::builder().record(&journal).build().unwrap();
    install(&mut sandbox, "noise", &module(noise));
    let recorded = sandbox.run("noise & noise; wait").stdout;
    drop(sandbox);
    let mut replay = Sandbox::builder().replay(&journal).unwrap();
    let call = replay.next_call().unwrap().unwrap();
    assert_eq!((recorded.len(), replay.run(call).unwrap().stdout), (40, recorded));
}
