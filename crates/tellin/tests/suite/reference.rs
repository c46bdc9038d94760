//! The offline reference: every command has help, a page and an example, and the manual's list is current.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tellin::{NoticeKind, Sandbox};
use tellin_commands::declarations;

const LARGEST_PAGE: usize = 12 << 10;
const LARGEST_INDEX: usize = 24 << 10;

fn manual() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")
}

#[test]
fn every_command_has_help_a_small_page_and_an_example() {
    let mut failures = Vec::new();
    for declaration in declarations() {
        let name = declaration.name;
        let mut check = |holds: bool, what: &str| failures.extend((!holds).then(|| format!("{name}: {what}")));
        let [help, page] =
            [format!("env {name} --help"), format!("man {name}")].map(|script| Sandbox::new().run(script));
        // POSIX has test take `--help` for a string.
        check(name == "test" || help.stdout_text().starts_with("Usage: "), "no --help");
        check(page.exit_code == 0 && page.stdout_text().contains(declaration.summary), "no page");
        check(page.stdout.len() <= LARGEST_PAGE, "the page is too long");
        check(tellin::docs(Some(name)).unwrap().as_bytes() == page.stdout, "the page differs outside");
        check(
            declaration.options.iter().all(|entry| page.stdout_text().contains(entry.key())),
            "an option is left out",
        );
        check(declaration.examples.iter().any(|example| example.script.contains(name)), "no example of its own");
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_program_and_builtin_has_a_page() {
    let script =
        "set -f; for name in $(ls /usr/bin; compgen -b); do man $name > /dev/null && found=$name; done; echo $found";
    let outcome = Sandbox::new().run(script);
    assert_eq!((&*outcome.stdout_text(), &*outcome.stderr_text()), ("wait\n", ""));
}

#[test]
fn the_index_is_small_and_has_every_command_and_page_of_the_manual() {
    let index = tellin::docs(None).unwrap();
    assert!(index.len() <= LARGEST_INDEX, "{}", index.len());
    let is_listed = |name: &str| index.contains(&format!("\n  {name} "));
    assert!(declarations().all(|declaration| is_listed(declaration.name)));
    let paths = fs::read_dir(manual()).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let topic = path.file_stem().unwrap().to_str().unwrap();
        assert!(is_listed(topic), "add {topic} to MANUAL in crates/tellin/src/reference.rs");
        assert!(tellin::docs(Some(topic)).unwrap().starts_with("# "), "{topic}");
    }
}

#[test]
fn the_manual_lists_every_command() {
    let mut names: Vec<_> = declarations().map(|declaration| format!("`{}`", declaration.name)).collect();
    names.sort();
    let lines =
        names.chunk_by(|left, right| left[..2] == right[..2]).map(|initial| format!("- {}\n", initial.join(" ")));
    let path = manual().join("commands.md");
    let old = fs::read_to_string(&path).unwrap();
    let new = format!("{} -->\n{}", old.split_once(" -->\n").unwrap().0, lines.collect::<String>());
    if env::var("DOCS_MODE").is_ok_and(|mode| mode == "record") {
        return fs::write(&path, new).unwrap();
    }
    assert!(old == new, "docs/commands.md is stale: run this test with DOCS_MODE=record");
}

#[test]
fn only_what_tellin_lacks_gives_a_notice() {
    for (script, status, kind) in [
        ("sed --debug p", 2, Some(NoticeKind::Unsupported)),
        ("find . -fstype ext4", 2, Some(NoticeKind::Unsupported)),
        ("npm", 127, Some(NoticeKind::NotFound)),
        ("cat --debug", 1, None),
    ] {
        let outcome = Sandbox::new().run(format!("{script} &> /dev/null"));
        let kinds = Vec::from_iter(outcome.notices.iter().map(|notice| notice.kind));
        assert_eq!((outcome.exit_code, kinds), (status, Vec::from_iter(kind)), "{script}");
    }
}
