//! `tellin check`.

use serde_json::{Value, json};

use crate::place::{Place, STORED};
use crate::{run, with_input};

#[test]
fn the_status_tells_a_syntax_error_from_a_problem_and_from_none() {
    assert_eq!(run(&["check", "-c", "ls | wc -l"]), (0, String::new(), String::new()));
    assert_eq!(with_input(&["check"], "\n$'no\\e[2J'\n").1, "line 2: not_found: no\\u{1b}[2J: command not found\n");
    assert_eq!([run(&["check", "-c", "no-such"]).0, run(&["check", "-c", "if"]).0], [1, 2]);
    assert_eq!(run(&["check", "--apply", "-c", "true"]).0, 2);
}

#[test]
fn json_names_the_grants_that_are_missing() {
    let (status, text, _) = run(&["check", "--json", "--only", "curl", "-c", "curl https://a.test/x | wc"]);
    let check: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((status, &check["missingGrants"]), (1, &json!(["--allow-net a.test", "--only wc"])));
    let first = json!({"line": 1, "kind": "denied", "message": "GET https://a.test/x", "grant": "--allow-net a.test"});
    assert_eq!((&check["passed"], &check["findings"][0]), (&json!(false), &first));
}

#[test]
fn nothing_runs_and_a_state_is_only_read() {
    let place = Place::new("");
    place.script("greet() { :; }");
    let before = place.bash("cksum state");
    let flags = ["check", "--state", "state", "--mount", "project:/repo:rw", "-c", "greet; touch /repo/a"];
    assert_eq!(place.tellin(&flags), (0, String::new(), String::new()));
    assert_eq!(place.bash("cksum state; ls project"), before);
}

#[test]
fn the_directory_and_the_variables_apply_on_top_of_a_state() {
    let place = Place::new("");
    place.script("mkdir /tmp/made; echo : > /tmp/made/tool; chmod +x /tmp/made/tool; export PATH=/usr/bin");
    let status = |flags: &[&str]| place.tellin(&[&["check"], &STORED[..], flags].concat()).0;
    assert_eq!([status(&["-c", "tool"]), status(&["--env", "PATH=/tmp/made", "-c", "tool"])], [1, 0]);
    assert_eq!(["/tmp/made", "/tmp/other"].map(|cwd| status(&["--cwd", cwd, "-c", "true"])), [0, 2]);
}
