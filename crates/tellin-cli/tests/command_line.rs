#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod check;
mod daemon;
mod faults;
#[cfg(feature = "git")]
mod git;
#[cfg(target_os = "linux")]
mod host;
#[cfg(target_os = "linux")]
mod host_programs;
#[cfg(all(target_os = "linux", feature = "git", feature = "http", feature = "wasm"))]
mod manual;
#[cfg(feature = "http")]
mod network;
mod pages;
mod place;
#[cfg(feature = "wasm")]
mod plugins;
mod policy;
mod programs;
mod replay;
mod review;
mod serve;
mod state;
#[cfg(all(target_os = "linux", feature = "terminal"))]
mod terminal;
#[cfg(feature = "http")]
mod web;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

fn start(arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tellin"));
    command.args(arguments).env("HOST_SECRET", "leaked");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn with_input(arguments: &[&str], input: &str) -> (i32, String, String) {
    let mut child = start(arguments);
    child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn run(arguments: &[&str]) -> (i32, String, String) {
    with_input(arguments, "")
}

fn outcome(arguments: &[&str]) -> Value {
    let (status, stdout, stderr) = run(&[&["--json"], arguments].concat());
    let outcome: Value = serde_json::from_str(&stdout).unwrap();
    assert_eq!((&outcome["exitCode"], stderr.as_str()), (&json!(status), ""));
    outcome
}

#[test]
fn a_command_gets_its_name_arguments_and_input() {
    let printed = with_input(&["-c", "echo $0 $# $2; cat; echo oops >&2; exit 7", "name", "-e", "--json"], "text\n");
    assert_eq!(printed, (7, "name 2 --json\ntext\n".into(), "oops\n".into()));
}

#[test]
fn a_file_is_read_from_the_host_and_named_in_messages() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("job.sh");
    fs::write(&path, "echo \"$1\"\ncd nowhere\nif then\n").unwrap();
    let path = path.to_str().unwrap();
    let messages = format!(
        "{path}: line 2: cd: nowhere: No such file or directory\n\
         {path}: line 3: syntax error near unexpected token `then'\n{path}: line 3: `if then'\n"
    );
    assert_eq!(run(&[path, "a b"]), (2, "a b\n".into(), messages));
    assert_eq!(run(&["absent.sh"]), (127, "".into(), "tellin: absent.sh: No such file or directory\n".into()));
}

#[test]
fn a_script_on_standard_input_shares_it_with_its_commands() {
    assert_eq!(with_input(&[], "read line\nsome data\necho \"[$line]\"\n").1, "[some data]\n");
}

#[test]
fn output_is_live_and_a_closed_reader_ends_the_script() {
    let mut child = start(&["-c", "echo first; read answer; yes \"$answer\""]);
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "first");
    child.stdin.take().unwrap().write_all(b"second\n").unwrap();
    assert_eq!(lines.next().unwrap().unwrap(), "second");
    drop(lines);
    assert_eq!(child.wait().unwrap().code(), Some(141));
}

#[test]
fn bash_flags_apply() {
    assert_eq!(run(&["-eux", "-c", "false; echo no"]), (1, "".into(), "+ false\n".into()));
    assert_eq!(run(&["-o", "pipefail", "-c", "false | true"]).0, 1);
    assert_eq!(run(&["-n", "-c", "echo no"]), (0, "".into(), "".into()));
    assert_eq!(run(&["--dialect", "posix", "-c", "[[ -o posix ]]"]).0, 0);
}

#[test]
fn nothing_is_inherited_from_the_host() {
    let script = "echo \"${HOST_SECRET-none} $GIVEN $PWD\"";
    assert_eq!(run(&["--env", "GIVEN=a=b", "--cwd", "/tmp", "-c", script]).1, "none a=b /tmp\n");
}

#[test]
fn a_mount_is_an_overlay_unless_it_says_otherwise() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("note");
    fs::write(&file, "old\n").unwrap();
    for (mode, inside, outside) in [("", "new\n", "old\n"), (":ro", "old\n", "old\n"), (":rw", "new\n", "new\n")] {
        let mount = format!("{}:/repo{mode}", directory.path().display());
        assert_eq!(run(&["--mount", &mount, "--cwd", "/repo", "-c", "echo new > note; cat note"]).1, inside);
        assert_eq!(fs::read_to_string(&file).unwrap(), outside);
    }
}

#[test]
fn a_bad_flag_or_mount_is_named_with_status_2() {
    let faults = [
        (["--mount", "/no/such/place:/repo"], "/no/such/place"),
        (["--mount", ".:/repo:rx"], "overlay, ro or rw"),
        (["--cwd", "/nowhere"], "/nowhere"),
        (["--memory", "lots"], "--memory"),
        (["--timeout", "-1"], "--timeout"),
        (["--env", "1=x"], "not a valid identifier"),
        (["-o", "nonsense"], "nonsense"),
        (["--frobnicate", "x"], "--frobnicate"),
    ];
    for ([flag, value], named) in faults {
        let (status, stdout, stderr) = run(&[flag, value, "-c", "echo ran"]);
        assert_eq!((status, stdout.as_str()), (2, ""), "{flag}");
        assert!(stderr.starts_with("tellin: ") && stderr.contains(named), "{stderr}");
    }
}

#[test]
fn json_gives_the_whole_outcome() {
    let outcome = outcome(&["-c", "echo hi > /tmp/a; echo out; npm 2> /dev/null"]);
    assert_eq!((&outcome["exitCode"], &outcome["stdout"]), (&json!(127), &json!("out\n")));
    assert_eq!(outcome["notices"], json!([{"kind": "not_found", "message": "npm: command not found"}]));
    assert_eq!(outcome["changes"], json!([{"path": "/tmp/a", "kind": "created"}]));
    assert_eq!(outcome["truncated"], json!({"stdout": false, "stderr": false}));
    assert_eq!(outcome.get("errorClass"), None);
}

#[test]
fn a_limit_keeps_the_output_and_names_its_setting() {
    let outcome = outcome(&["--memory", "1M", "-c", "echo before; x=y; while :; do x+=$x; done"]);
    assert_eq!((&outcome["errorClass"], &outcome["stdout"]), (&json!("LIMIT_EXCEEDED"), &json!("before\n")));
    let (status, stdout, stderr) = run(&["--timeout", "0.05", "-c", "echo before; while :; do :; done"]);
    assert_eq!((status, stdout.as_str()), (124, "before\n"));
    assert!(stderr.contains("timeout"), "{stderr}");
}

#[test]
fn a_seed_repeats_a_run_and_skips_its_sleeps() {
    let seeded = |seed| run(&["--seed", seed, "-c", "sleep 3600; echo $SECONDS $RANDOM $SRANDOM $EPOCHREALTIME"]).1;
    assert!(seeded("1").starts_with("3600 "));
    assert_eq!(seeded("1"), seeded("1"));
    assert_ne!(seeded("1"), seeded("2"));
}

#[test]
fn the_version_is_the_crates() {
    assert_eq!(run(&["--version"]).1, format!("tellin {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn docs_prints_an_index_or_a_topic_and_names_an_unknown_one() {
    assert_eq!(run(&["docs"]), (0, tellin::docs(None).unwrap(), String::new()));
    assert!(run(&["docs", "tar"]).1.starts_with("NAME\n  tar - "));
    assert!(run(&["docs", "limits"]).1.starts_with("# Limits"));
    let refusal = "tellin: docs: no topic 'npm'; `tellin docs` lists them\n";
    assert_eq!(run(&["docs", "npm"]), (2, String::new(), refusal.to_owned()));
    assert_eq!(run(&["docs", "tar", "zip"]).0, 2);
}

#[test]
fn a_script_named_docs_can_still_be_run() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("docs"), "echo script").unwrap();
    for arguments in [&["./docs"][..], &["--", "docs"]] {
        let output = Command::new(env!("CARGO_BIN_EXE_tellin")).args(arguments).current_dir(&directory).output();
        assert_eq!(output.unwrap().stdout, b"script\n");
    }
}
