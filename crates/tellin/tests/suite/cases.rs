//! Runs the `.cases` files, and the examples that the commands declare.
//!
//! `CASES` keeps the cases whose `area/topic/name` contains it. `CASES_MODE=confirm` runs them on the real bash
//! instead, and `CASES_MODE=record` writes down what that prints. Those of the area `zsh` are in that dialect, and
//! the real zsh confirms them in every run.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tellin::{Call, Dialect, Sandbox};

use crate::case_file::{self, Case};
use crate::real::{self, Printed};

fn entries(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn difference(case: &Case, printed: &Printed) -> Option<String> {
    let agrees = printed.stdout == case.stdout.as_bytes()
        && printed.status == case.status
        && case.stderr.as_ref().is_none_or(|stderr| printed.stderr == stderr.as_bytes());
    let [stdout, stderr] = [&printed.stdout, &printed.stderr].map(|stream| String::from_utf8_lossy(stream));
    (!agrees).then(|| {
        let wanted = format!("--- wanted {} {:?}\n--- stderr   {:?}", case.status, case.stdout, case.stderr);
        format!("{}{wanted}\n--- got    {} {stdout:?}\n--- stderr   {stderr:?}", case.script, printed.status)
    })
}

fn record(case: &mut Case, Printed { stdout, stderr, status }: Printed) {
    let text = |bytes| String::from_utf8(bytes).unwrap_or_else(|_| panic!("{}: print bytes through od", case.name));
    (case.stdout, case.status) = (text(stdout), status);
    case.stderr = case.stderr.as_ref().map(|_| text(stderr));
}

#[test]
fn cases() {
    let (filter, mode) = (env::var("CASES").unwrap_or_default(), env::var("CASES_MODE").unwrap_or_default());
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let (mut count, mut failures) = (0, Vec::new());
    for path in entries(&root).iter().flat_map(|area| entries(area)) {
        let topic = path.strip_prefix(&root).unwrap().with_extension("");
        let (preface, mut cases) = case_file::parse(&fs::read_to_string(&path).unwrap());
        let counted = count;
        let is_zsh = topic.starts_with("zsh");
        let reference = if is_zsh { real::zsh } else { real::confined };
        for case in &mut cases {
            let name = format!("{}/{}", topic.display(), case.name);
            if !name.contains(&filter) || (case.sandbox_only && !mode.is_empty()) {
                continue;
            }
            count += 1;
            let printed = match mode.as_str() {
                "" if is_zsh => {
                    let doubt = if case.sandbox_only { None } else { difference(case, &reference(&case.script)) };
                    failures.extend(doubt.map(|difference| format!("### {name}, on the real zsh\n{difference}")));
                    Sandbox::new().run_with(Call::new(&case.script).dialect(Dialect::Zsh)).unwrap().into()
                }
                "" => Sandbox::new().run(&case.script).into(),
                "confirm" => reference(&case.script),
                "record" => {
                    record(case, reference(&case.script));
                    continue;
                }
                other => panic!("CASES_MODE is confirm or record, not {other}"),
            };
            failures.extend(difference(case, &printed).map(|difference| format!("### {name}\n{difference}")));
        }
        if mode == "record" && count > counted {
            fs::write(&path, case_file::render(&preface, &cases)).unwrap();
        }
    }
    assert!(count > 0, "no case matches {filter:?}");
    assert!(failures.is_empty(), "{}\n\n{} of {count} cases failed", failures.join("\n\n"), failures.len());
}

#[test]
fn declared_examples_print_what_they_say() {
    let mut failures = Vec::new();
    for example in tellin_commands::declarations().flat_map(|declaration| declaration.examples) {
        let outcome = Sandbox::new().run(example.script);
        if outcome.stdout != example.output.as_bytes() || !outcome.notices.is_empty() {
            failures.push(format!(
                "{}\ngave {:?} and {:?}",
                example.script,
                outcome.stdout_text(),
                outcome.stderr_text()
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
