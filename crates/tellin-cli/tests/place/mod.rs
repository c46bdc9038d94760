//! A directory in which to run tellin and the real bash.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

pub const STORED: [&str; 4] = ["--state", "state", "--mount", "project:/repo"];

/// A directory that holds `project`, to mount, and `state`.
pub struct Place(TempDir);

impl Place {
    /// In memory where there is such a place, so that syncs cost nothing.
    pub fn new(setup: &str) -> Place {
        let place = Place(tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap());
        place.bash(&format!("mkdir project; cd project; {setup}"));
        place
    }

    pub fn bash(&self, script: &str) -> String {
        let mut command = Command::new("bash");
        command.args(["-ec", &format!("umask 022; {script}")]).env("TELLIN", env!("CARGO_BIN_EXE_tellin"));
        let output = command.env("TERM", "xterm").env_remove("NO_COLOR").current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn tellin(&self, arguments: &[&str]) -> (i32, String, String) {
        let output = Command::new(env!("CARGO_BIN_EXE_tellin")).args(arguments).current_dir(&self.0).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    pub fn script(&self, script: &str) {
        let printed = self.tellin(&[&STORED[..], &["--cwd", "/repo", "-ec", script]].concat());
        assert_eq!(printed, (0, String::new(), String::new()));
    }

    /// A subcommand, with the state and the mount.
    pub fn stored(&self, arguments: &[&str]) -> (i32, String, String) {
        self.tellin(&[arguments, &STORED].concat())
    }

    /// The mode and contents of each entry of the project.
    pub fn tree(&self) -> BTreeMap<String, (u32, Vec<u8>)> {
        let (mut tree, root) = (BTreeMap::new(), self.0.path().join("project"));
        let mut directories = vec![root.clone()];
        while let Some(directory) = directories.pop() {
            for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
                let (path, metadata) = (entry.path(), entry.metadata().unwrap());
                let contents = match fs::read_link(&path) {
                    Ok(target) => target.into_os_string().into_encoded_bytes(),
                    Err(_) => fs::read(&path).unwrap_or_default(),
                };
                tree.insert(
                    path.strip_prefix(&root).unwrap().display().to_string(),
                    (metadata.permissions().mode(), contents),
                );
                directories.extend(metadata.is_dir().then_some(path));
            }
        }
        tree
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}
