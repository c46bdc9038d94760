//! Snapshots, forks and stored state at several sizes, and what the audit and a journal add to a run.

use std::fs::{self, File};
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use tellin::{Policy, Sandbox};

use crate::{TELLIN, data, memory, timed};

const REPEATS: u32 = 20_000;
const FORKS: usize = 1000;
const ROUNDS: usize = 9;

fn sandbox_after(script: &str) -> Sandbox {
    let mut sandbox = Sandbox::builder().policy(Policy::new().timeout(None)).build().unwrap();
    let outcome = sandbox.run(script);
    assert!(outcome.success(), "{outcome:?}");
    sandbox
}

fn with_megabytes(count: usize) -> Sandbox {
    sandbox_after(&format!("for i in {{1..{count}}}; do head -c 1000000 /dev/urandom > f$i; done"))
}

fn microseconds<T>(mut body: impl FnMut() -> T) -> f64 {
    let started = Instant::now();
    (0..REPEATS).for_each(|_| drop(black_box(body())));
    (started.elapsed() / REPEATS).as_secs_f64() * 1e6
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub fn run() {
    forks();
    let sandboxes =
        [10, 100_000].map(|count| sandbox_after(&format!("for i in {{1..{count}}}; do echo $i > f$i; done")));
    let snapshot: fn(&Sandbox) -> f64 = |sandbox| microseconds(|| sandbox.snapshot());
    for (name, measure) in [("state-snapshot", snapshot), ("state-fork", |sandbox| microseconds(|| sandbox.fork()))] {
        let rounds = Vec::from_iter((0..ROUNDS).map(|_| sandboxes.each_ref().map(measure)));
        let [few, many] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side]).collect()));
        println!("{name:20} 10 files {few:.2} µs   100,000 files {many:.2} µs   {:.2}x", many / few);
    }
}

fn forks() {
    let before = memory("VmRSS:");
    let parent = with_megabytes(100);
    let mut forks = Vec::from_iter((0..FORKS).map(|_| parent.fork()));
    forks.iter_mut().for_each(|fork| assert!(fork.run("echo edit > own; x=1").success()));
    let size = (memory("VmRSS:") - before) * 1024.0 / 1e6;
    println!("{:20} {size:.0} MB for 100 MB of files and {FORKS} forks that have each written one", "state-forks");
}

/// How long `body` takes in milliseconds, and how far it raises the peak of resident memory, in MB.
fn cost(body: impl FnOnce()) -> (f64, f64) {
    fs::write("/proc/self/clear_refs", "5").unwrap();
    let (before, started) = (memory("VmRSS:"), Instant::now());
    body();
    (started.elapsed().as_secs_f64() * 1000.0, (memory("VmHWM:") - before) * 1024.0 / 1e6)
}

pub fn storing() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("state");
    // All stay alive, so that no import reuses memory that is already resident.
    let mut kept = Vec::new();
    for size in [125, 250, 500] {
        let (source, mut target) = (with_megabytes(size), Sandbox::new());
        let export = cost(|| source.export_state_to_file(&path).unwrap());
        let import = cost(|| target.import_state_from(File::open(&path).unwrap()).unwrap());
        println!(
            "state-{size}MB{:10} export {:.0} ms, {:.0} MB more memory   import {:.0} ms, {:.0} MB more",
            "", export.0, export.1, import.0, import.1
        );
        kept.push((source, target));
    }
}

/// Runs each workload plainly, audited and recorded, in turn. The files are in memory, so syncs take no time.
pub fn overhead(workloads: &[&Path]) {
    let directory = tempfile::tempdir_in("/dev/shm").unwrap();
    let file = directory.path().join("file").display().to_string();
    let mount = format!("{}:/data:ro", data::directory());
    let mut logarithms = [0.0; 2];
    for path in workloads {
        let script = fs::read_to_string(path).unwrap();
        let flags: [&[&str]; 3] = [&[], &["--audit", &file], &["--record", &file]];
        let time =
            |flags: &[&str]| timed(TELLIN, &[flags, &["--mount", &mount, "-c", &script]].concat()).0.as_secs_f64();
        let rounds = Vec::from_iter((0..3 * ROUNDS).map(|_| flags.map(time)));
        let ratios = [1, 2].map(|side| median(rounds.iter().map(|round| round[side] / round[0]).collect()));
        println!("{:20} audit {:.3}x   record {:.3}x", path.file_stem().unwrap().display(), ratios[0], ratios[1]);
        logarithms = [0, 1].map(|side| logarithms[side] + ratios[side].ln() / workloads.len() as f64);
    }
    println!("overhead: audit {:.3}x, record {:.3}x", logarithms[0].exp(), logarithms[1].exp());
}
