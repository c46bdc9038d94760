//! The manual's shell examples, as they are written, in a small project. Its hosts become one server on loopback.

use std::fs;

use crate::pages::{blocks, root};
use crate::place::Place;
use crate::web;

/// Prints `hello` and reads nothing.
const MODULE: &str = r#"(module
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (memory (export "memory") 1) (data (i32.const 0) "\10\00\00\00\06") (data (i32.const 16) "hello\n")
    (func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#;

const ON_THE_HOST: &str = "bash -e example";
const IN_A_SANDBOX: &str = r#"tellin --mount .:/repo --cwd /repo --mount "$ROOT/target/wheels:/mnt:ro" \
    --env PIP_NO_INDEX=1 --env PIP_FIND_LINKS=/mnt -e example"#;
const LINE_BY_LINE: &str = r#"export XDG_RUNTIME_DIR=$PWD/../run XDG_STATE_HOME=$PWD/../state; trap 'tellin daemon stop' EXIT
    while read -r line; do tellin --host -c "$line" < /dev/null; done < example"#;

/// Each page with `sh` blocks, how they run, and a part of what they print or of what is then checked.
const PAGES: [(&str, &str, &str); 16] = [
    ("daemon", LINE_BY_LINE, "Finished `release`"),
    ("git-guide", "bash -e example; git log -1 --format=%s; cat README.md", "Mend a typo\nthe colour\n"),
    ("host-mode", ON_THE_HOST, "\n1\nbuilt\n"),
    ("host-programs", ON_THE_HOST, "1 passed"),
    ("javascript", IN_A_SANDBOX, "passwd"),
    ("network", "TOKEN=12345678 bash -e example", "2\n[1,2]"),
    ("packages", ON_THE_HOST, "hello\n"),
    ("plugins", "sed -i \"1d; s|target/|$ROOT/&|\" example; bash -e example; cat README.md", "\nteh color\n"),
    ("python-guide", IN_A_SANDBOX, "1 passed"),
    ("replay", ON_THE_HOST, "[1,2][1,2][1,2]+ curl"),
    ("review", "bash -e example; cat app.py", "\nprint(\"new\")\n"),
    ("sandbox-utils", IN_A_SANDBOX, "'user:x:1000:']\n"),
    ("sqlite", IN_A_SANDBOX, "2\n"),
    ("state", ON_THE_HOST, "1\nkept\n"),
    ("webassembly", ON_THE_HOST, "hello\n"),
    ("zsh", ON_THE_HOST, "HOSTNAME\nGROUP\n"),
];
/// Those of the terminal have a test there. The others install tellin or measure it.
const ELSEWHERE: [&str; 4] = ["terminal", "node-sdk", "python-sdk", "speed"];

/// Saves `example` under that name in a new project, and gives all that `way` prints there.
fn run(example: &str, way: &str) -> String {
    let server = web::serve(|request| match request.head.concat().contains(".wasm") {
        true => web::sized(&wat::parse_str(MODULE).unwrap()),
        false => web::sized(b"[1,2]"),
    });
    let place = Place::new(&format!("SERVER={server}\n{}", include_str!("project.sh")));
    let hosts = ["api.example.com", "tools.example.com"].into_iter();
    let example = hosts.fold(example.replace("https://", "http://"), |text, host| text.replace(host, &server));
    fs::write(place.path().join("project/example"), example).unwrap();
    fs::write(place.path().join("project/tools/filter.wasm"), wat::parse_str(MODULE).unwrap()).unwrap();
    let start =
        format!("cd project; chmod +x tools/*; unset CARGO_TARGET_DIR; ROOT={:?} PATH=${{TELLIN%/*}}:$PATH", root());
    place.bash(&format!("{start}\n{{ {way}\n}} < /dev/null 2>&1 | tee /dev/stderr; exit $PIPESTATUS"))
}

#[test]
fn the_shell_examples_do_what_they_say() {
    for (page, way, sign) in PAGES {
        let printed = run(&blocks(page, "sh").concat(), way);
        assert!(printed.contains(sign), "{page}: {printed}");
    }
}

#[test]
fn no_page_with_a_shell_example_is_left_out() {
    for path in root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let Some(page) = path.file_name().unwrap().to_str().unwrap().strip_suffix(".md") else { continue };
        let is_run = PAGES.iter().any(|listed| listed.0 == page) || ELSEWHERE.contains(&page);
        assert_eq!(is_run, !blocks(page, "sh").is_empty(), "{page}");
    }
}

#[test]
fn the_first_command_of_the_readme_searches_the_source() {
    let command = blocks("README", "sh").remove(0).replace("cargo run --release --", "tellin");
    let script = command.split('\'').nth(1).unwrap();
    let real = run(script, "example=$PWD/example; cd \"$ROOT\"; LC_ALL=C bash $example");
    assert_eq!(real.lines().count(), 5);
    assert_eq!(run(&command, "example=$PWD/example; cd \"$ROOT\"; bash $example"), real);
}

#[test]
fn the_consoles_show_what_is_printed() {
    let check = blocks("check", "console").remove(0);
    let (command, shown) = check.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
    assert_eq!(Place::new("").bash(&format!("PATH=${{TELLIN%/*}}:$PATH; {command} || true")), shown);
    let outcome = run(&blocks("command-line", "console")[0][2..], "bash example || true");
    assert!(outcome.contains(r#""exitCode":127"#), "{outcome}");
}

#[test]
fn the_policy_file_and_the_mcp_settings_are_accepted() {
    let policy = blocks("policy", "toml").concat().replace('~', "..");
    assert_eq!(run(&policy, "tellin --policy example script.sh"), "[1,2]");
    for page in ["README", "mcp"] {
        let hello = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",
            "capabilities":{},"clientInfo":{"name":"test","version":"1"}}}"#;
        let way = format!(
            "jq -c <<< '{hello}' | $(jq -r '.mcpServers.tellin | .command, .args[]' example | sed 's|/path/to|..|')"
        );
        assert!(run(&blocks(page, "json").concat(), &way).contains("serverInfo"), "{page}");
    }
}
