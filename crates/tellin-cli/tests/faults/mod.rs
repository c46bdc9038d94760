//! Kills tellin, or fills its disk, at a chosen system call. `strace` does it, so the program has no hooks for tests.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// Every call that changes a file or makes a change last. Those with `?` do not exist on every processor.
const CALLS: &str = "openat,write,writev,pwrite64,ftruncate,fchmod,fchown,fsync,fdatasync,mkdirat,symlinkat,linkat,\
    unlinkat,?renameat,renameat2,?rename,?unlink,?mkdir";

/// The moment just before one system call of a run.
#[derive(Clone, Debug)]
pub struct Point {
    pub call: String,
    /// Which call of that name it is, from 1.
    count: usize,
}

fn strace(directory: &Path, options: &[&str], arguments: &[&str]) -> Output {
    let mut command = Command::new("strace");
    command.arg("-qq").args(options).arg(env!("CARGO_BIN_EXE_tellin")).args(arguments);
    command.current_dir(directory).stdin(Stdio::null()).output().expect("strace must be installed")
}

/// Runs tellin to its end, which must be a success, and gives the points at which it changed something. Only the main
/// thread counts. A run from the same files passes the same points.
pub fn points(directory: &Path, arguments: &[&str]) -> Vec<Point> {
    let log = tempfile::NamedTempFile::new().unwrap();
    let output = strace(directory, &["-o", log.path().to_str().unwrap(), "-e", &format!("trace={CALLS}")], arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut counts = HashMap::<String, usize>::new();
    let point = |line: &str| {
        let (call, rest) = line.split_once('(')?;
        let count = counts.entry(call.to_owned()).and_modify(|count| *count += 1).or_insert(1);
        let is_idle = call == "openat" && !rest.contains("O_CREAT") || rest.starts_with("1,") || rest.starts_with("2,");
        (!is_idle).then(|| Point { call: call.to_owned(), count: *count })
    };
    std::fs::read_to_string(log).unwrap().lines().filter_map(point).collect()
}

impl Point {
    fn inject(&self, fault: &str, directory: &Path, arguments: &[&str]) -> Output {
        let Point { call, count } = self;
        let (trace, inject) = (format!("trace={call}"), format!("inject={call}:{fault}:when={count}"));
        strace(directory, &["-o", "/dev/null", "-e", &trace, "-e", &inject], arguments)
    }

    /// Runs tellin until `SIGKILL` ends it here.
    pub fn kill(&self, directory: &Path, arguments: &[&str]) {
        let output = self.inject("signal=KILL", directory, arguments);
        assert_eq!(output.status.signal(), Some(9), "{self:?} was never reached");
    }

    /// Runs tellin with this one call failing for lack of space.
    pub fn fill_disk(&self, directory: &Path, arguments: &[&str]) -> Output {
        self.inject("error=ENOSPC", directory, arguments)
    }
}
