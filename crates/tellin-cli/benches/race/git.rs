//! `status`, `diff` and `log` on a large generated repository, beside real git.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use crate::race;

const FILES: usize = 20_000;
const COMMITS: usize = 5000;
const RUNS: usize = 21;

fn write_file(stream: &mut String, file: usize, edition: usize) {
    let text = String::from_iter(
        (0..40).map(|line| format!("let value{line} = {};\n", file + edition * usize::from(line == 20))),
    );
    _ = writeln!(
        stream,
        "M 644 inline part{}/module{}/file{file}.rs\ndata {}\n{text}",
        file / 400,
        file / 20,
        text.len()
    );
}

/// For `git fast-import`: every file, and then three edits in each commit.
fn history() -> String {
    let mut stream = String::new();
    for commit in 0..COMMITS {
        let time = 1_700_000_000 + commit * 60;
        _ = writeln!(
            stream,
            "commit refs/heads/main\ncommitter Tester <tester@example.test> {time} +0000\ndata <<E\nStep {commit}\nE"
        );
        for index in 0..if commit == 0 { FILES } else { 3 } {
            write_file(&mut stream, (commit * 7919 + index) % FILES, commit);
        }
    }
    stream
}

pub fn run() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("history"), history()).unwrap();
    // After the pause the index is newer than every file, so neither side must read them to be sure.
    let setup = "git init -qb main repo; cd repo; git fast-import --quiet < ../history; git gc -q; git reset -q --hard
        sleep 1; git update-index --refresh --force-write-index; sed -i 5d part7/module150/*; echo new > part9/untracked";
    assert!(Command::new("bash").args(["-ec", setup]).current_dir(&directory).status().unwrap().success());
    let repository = directory.path().join("repo").display().to_string();
    for command in ["status", "diff", "log -100"] {
        let (real, ours) = (format!("git -C {repository} {command}"), format!("git -C /repo {command}"));
        race(
            &format!("git {command}"),
            RUNS,
            &["-c", &real],
            &["--mount", &format!("{repository}:/repo"), "-c", &ours],
        );
    }
}
