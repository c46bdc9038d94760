//! Diff, apply and discard, on host directories that the tests make.

mod applying;
mod conflicts;
mod guards;
mod patches;
mod random;

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tellin::{DiffEntry, MountMode, Policy, Sandbox};
use tempfile::TempDir;

/// A directory to mount, inside one that must stay as it is.
struct Project(TempDir);

impl Project {
    /// Real bash runs `setup` in it.
    fn new(setup: &str) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("")).unwrap();
        project.bash(setup);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("project").join(name)
    }

    fn bash(&self, script: &str) -> String {
        self.feed(script, b"")
    }

    fn feed(&self, script: &str, input: &[u8]) -> String {
        let mut command = Command::new("bash");
        command.args(["-c", &format!("umask 022; {script}")]).current_dir(self.path("")).env("LC_ALL", "C.UTF-8");
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CEILING_DIRECTORIES", self.0.path());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).ok();
        let output = child.wait_with_output().unwrap();
        let [errors, input] = [&output.stderr, input].map(String::from_utf8_lossy);
        assert!(output.status.success(), "{script}\n{errors}\n{input}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn sandbox_with(&self, policy: Policy) -> Sandbox {
        Sandbox::builder()
            .policy(policy.mount(self.path(""), "/repo", MountMode::Overlay))
            .cwd("/repo")
            .build()
            .unwrap()
    }

    /// A sandbox in which `script` has run.
    fn after(&self, script: &str) -> Sandbox {
        let mut sandbox = self.sandbox_with(Policy::new());
        run(&mut sandbox, script);
        sandbox
    }

    /// Every entry, with its mode and contents.
    fn listing(&self) -> Vec<String> {
        fn add(directory: &Path, prefix: &str, lines: &mut Vec<String>) {
            for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
                let (path, metadata) = (entry.path(), entry.metadata().unwrap());
                let (name, mode) = (format!("{prefix}{}", entry.file_name().display()), metadata.permissions().mode());
                if metadata.is_dir() {
                    lines.push(format!("{name}/ {mode:o}"));
                    add(&path, &format!("{name}/"), lines);
                } else if metadata.is_symlink() {
                    lines.push(format!("{name} -> {:?}", fs::read_link(path).unwrap()));
                } else {
                    lines.push(format!("{name} {mode:o} {}", fs::read(path).unwrap().escape_ascii()));
                }
            }
        }
        let mut lines = Vec::new();
        add(&self.path(""), "", &mut lines);
        lines.sort();
        lines
    }
}

fn run(sandbox: &mut Sandbox, script: &str) -> String {
    let outcome = sandbox.run(script);
    assert!(outcome.success(), "{script}\n{}{:?}", outcome.stderr_text(), outcome.error);
    outcome.stdout_text().into()
}

/// The relative paths of the entries that `is_wanted` picks, with spaces between them.
fn entries(sandbox: &mut Sandbox, is_wanted: impl Fn(&DiffEntry) -> bool) -> String {
    let entries = sandbox.diff().unwrap().entries.into_iter().filter(is_wanted);
    Vec::from_iter(entries.map(|entry| String::from_utf8(entry.relative_path).unwrap())).join(" ")
}

fn changed(sandbox: &mut Sandbox) -> String {
    entries(sandbox, |_| true)
}
