//! Counts the instructions of each workload under valgrind, which a busy machine does not change.
//!
//! It fails if one has grown by more than a tenth beyond `instructions.txt`. `INSTRUCTIONS=record` writes that file.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::{TELLIN, Workload};

const TOLERANCE: f64 = 1.1;

fn count(workload: &Workload) -> u64 {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut valgrind = Command::new("valgrind");
    valgrind
        .args(["--tool=cachegrind", "--cache-sim=no"])
        .arg(format!("--cachegrind-out-file={}", log.path().display()));
    let output = valgrind.arg(TELLIN).args(workload.arguments()).stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    fs::read_to_string(log).unwrap().rsplit_once("summary:").unwrap().1.trim().parse().unwrap()
}

pub fn run(workloads: &[Workload]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/instructions.txt");
    let counts = workloads.iter().map(|workload| (&workload.name, count(workload)));
    if env::var("INSTRUCTIONS").is_ok_and(|mode| mode == "record") {
        return fs::write(path, String::from_iter(counts.map(|(name, count)| format!("{name} {count}\n")))).unwrap();
    }
    let (recorded, mut grown) = (fs::read_to_string(path).unwrap(), Vec::new());
    for (name, count) in counts {
        let before = recorded.lines().find_map(|line| line.strip_prefix(&format!("{name} ")));
        let ratio = count as f64 / before.expect("every workload must be recorded").parse::<f64>().unwrap();
        println!("{name:20} {count:12} instructions, {ratio:.3} times those recorded");
        grown.extend((ratio > TOLERANCE).then_some(name));
    }
    assert!(grown.is_empty(), "these take over a tenth more instructions: {grown:?}");
}
