//! Grants, audit and replay.

mod approval;
mod audit;
mod branches;
mod check;
mod paths;
mod policy_file;
mod replay;
mod routes;

use std::fs;
use std::sync::{Arc, Mutex};

use tellin::{AuditEvent, MountMode, Policy, Sandbox, SandboxBuilder};
use tempfile::TempDir;

const FILES: [&str; 6] = [".env", ".git/config", "notes", "config/keys/private", "config/open", "vendor/lib/.git/HEAD"];

/// Each file holds its own name.
fn project() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for name in FILES {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{name}\n")).unwrap();
    }
    directory
}

#[track_caller]
fn assert_untouched(project: &TempDir) {
    for name in FILES {
        assert_eq!(fs::read_to_string(project.path().join(name)).unwrap(), format!("{name}\n"));
    }
}

fn in_project(project: &TempDir, mode: MountMode, policy: Policy) -> SandboxBuilder {
    Sandbox::builder().policy(policy.mount(project.path(), "/repo", mode)).cwd("/repo")
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<AuditEvent>>>);

impl Log {
    fn watching(&self, builder: SandboxBuilder) -> SandboxBuilder {
        let log = self.clone();
        builder.on_audit(move |event| {
            log.0.lock().unwrap().push(event.clone());
            Ok(())
        })
    }

    fn take(&self) -> Vec<AuditEvent> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    fn take_kind(&self, kind: &str) -> Vec<AuditEvent> {
        self.take().into_iter().filter(|event| event.kind == kind).collect()
    }

    fn take_kinds(&self) -> String {
        Vec::from_iter(self.take().iter().map(|event| event.kind)).join(" ")
    }
}
