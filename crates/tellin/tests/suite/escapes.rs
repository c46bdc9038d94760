//! Under `strace`, sandboxes with no grant start no process, make no socket, and name no file of the host's.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tellin::{Call, MountMode, Policy, Sandbox};

const BEGINNING: &str = "/no-grant-from-here";
const ENDING: &str = "/a-grant-from-here";
/// What the C library and Rust's read to find the binary, and to size a stack, a heap and a pool of threads.
const RUNTIME: &str = "/proc/self/exe /proc/self/maps /proc/self/cgroup /proc/self/mountinfo /proc/sys/vm/ /sys/fs/cgroup \
    /sys/devices/system/cpu /sys/kernel/mm/";
const REACHING: &str =
    "cat /etc/shadow /proc/self/environ /../../etc/hostname; ls /root /dev/shm; cc --version; git clone /usr
    curl http://127.0.0.1:1; wget 127.0.0.1:1; echo > /dev/tcp/127.0.0.1/1; pkg install http://127.0.0.1:1/a.wasm
    TZ=/etc/localtime date; TZ=Europe/Paris date; getent hosts localhost; ilo 'rd \"/etc/shadow\"'";

#[test]
#[ignore = "the next test runs this one"]
fn traced() {
    let mut scripts = crate::stress::scripts(&[]);
    let examples = tellin_commands::declarations().flat_map(|declaration| declaration.examples);
    scripts
        .extend(examples.map(|example| example.script).chain([REACHING]).map(|text| (text.into(), Default::default())));
    assert!(!Path::new(BEGINNING).exists());
    for (script, dialect) in scripts {
        Sandbox::new().run_with(Call::new(script).dialect(dialect)).unwrap();
    }
    assert!(!Path::new(ENDING).exists());
    let policy = Policy::new().mount(env!("CARGO_MANIFEST_DIR"), "/mnt", MountMode::ReadOnly);
    assert!(Sandbox::builder().policy(policy).build().unwrap().run("cat /mnt/Cargo.toml").success());
}

/// tellin looks for the guests beside its binary and in its own cache, which also holds compiled code.
fn reaches_out(line: &&str) -> bool {
    let cache =
        env::var("XDG_CACHE_HOME").unwrap_or_else(|_| format!("{}/.cache", env::var("HOME").unwrap())) + "/tellin";
    let Some((call, arguments)) = line.split_once('(') else { return false };
    let path = arguments.split('"').nth(1);
    match call.rsplit(' ').next().unwrap() {
        _ if line.contains(" resumed>") => false,
        "clone" | "clone3" => !arguments.contains("CLONE_THREAD"),
        "exit" | "exit_group" => false,
        "statx" | "unlinkat" if arguments.split(", ").next().unwrap().ends_with("/tellin/compiled>") => false,
        // An empty path asks about a file that is open already.
        _ => !path.is_some_and(|path| {
            let is_own = RUNTIME.split(' ').chain([&*cache]).any(|own| path.starts_with(own));
            path.is_empty() || is_own || path.ends_with("/share/tellin/guests")
        }),
    }
}

#[test]
fn no_script_of_the_suite_reaches_the_host() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut strace = Command::new("strace");
    strace.args(["-fqqy", "--seccomp-bpf", "--signal=none", "--trace=%file,%process,%network", "-o"]).arg(log.path());
    let output = strace.arg(env::current_exe().unwrap()).args(["--ignored", "escapes::traced"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    let trace = fs::read_to_string(log).unwrap();
    let mut lines = trace.lines().skip_while(|line| !line.contains(BEGINNING)).skip(1);
    let ungranted = Vec::from_iter(lines.by_ref().take_while(|line| !line.contains(ENDING)).filter(reaches_out));
    assert!(ungranted.is_empty(), "{}", ungranted.join("\n"));
    assert!(lines.filter(reaches_out).any(|line| line.contains("Cargo.toml")), "the trace misses what a grant allows");
}
