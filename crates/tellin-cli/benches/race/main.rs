//! Times tellin beside bash and the GNU tools, in turn and in one run. `docs/speed.md` gives the method.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod chart;
#[cfg(all(target_os = "linux", feature = "terminal"))]
mod daemon;
mod data;
#[cfg(feature = "git")]
mod git;
#[cfg(feature = "wasm")]
mod guests;
mod host_programs;
#[cfg(feature = "ilo")]
mod ilo;
mod instructions;
mod peers;
#[cfg(all(target_os = "linux", feature = "terminal"))]
mod prompt;
mod records;
mod state;
mod unsandboxed;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, hint};

use tellin::{MountMode, Policy, Sandbox};

const TELLIN: &str = env!("CARGO_BIN_EXE_tellin");
const GROUPS: &[&str] = &[
    "start",
    "shell",
    "spawn",
    "bulk",
    "stream",
    "scale",
    "state",
    "storing",
    "overhead",
    "git",
    "ilo",
    "python",
    "host",
    "real",
    "records",
    "zsh",
    "prompt",
    "daemon",
    "peers",
    "instructions",
];
const RUNS: usize = 5;
const STARTS: usize = 500;
const SANDBOXES: usize = 10_000;

fn main() {
    let wanted: Vec<String> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &str| wanted.iter().any(|prefix| name.starts_with(prefix));
    if wanted.is_empty() {
        // A process for each, since memory that one group has freed would hide what the next one takes.
        for group in GROUPS {
            assert!(Command::new(env::current_exe().unwrap()).arg(group).status().unwrap().success());
        }
        return;
    }
    if is_wanted("state") {
        state::run();
    }
    if is_wanted("storing") {
        state::storing();
    }
    if is_wanted("start") {
        embedding();
        start_up();
    }
    #[cfg(feature = "git")]
    if is_wanted("git") {
        git::run();
    }
    #[cfg(feature = "ilo")]
    if is_wanted("ilo") {
        ilo::run();
    }
    if is_wanted("stream") {
        streaming();
    }
    if is_wanted("scale") {
        scaling();
    }
    #[cfg(feature = "wasm")]
    if is_wanted("python") {
        guests::run();
    }
    if is_wanted("host") {
        host_programs::run();
    }
    #[cfg(all(target_os = "linux", feature = "terminal"))]
    if is_wanted("daemon") {
        daemon::run();
    }
    #[cfg(all(target_os = "linux", feature = "terminal"))]
    if is_wanted("prompt") {
        prompt::run();
    }
    if is_wanted("real") {
        unsandboxed::run();
    }
    if is_wanted("records") {
        records::run();
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/workloads");
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    if is_wanted("overhead") {
        let is_light = |path: &&Path| path.file_name().unwrap().as_encoded_bytes().starts_with(b"s");
        state::overhead(&Vec::from_iter(paths.iter().map(PathBuf::as_path).filter(is_light)));
    }
    let workloads = Vec::from_iter(paths.iter().map(|path| Workload {
        name: path.file_stem().unwrap().to_string_lossy().into_owned(),
        script: fs::read_to_string(path).unwrap(),
    }));
    if is_wanted("peers") {
        peers::run(&workloads);
    }
    if is_wanted("instructions") {
        instructions::run(&workloads);
    }
    let mut groups: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for workload in workloads.iter().filter(|workload| is_wanted(&workload.name)) {
        groups.entry(workload.name.split('-').next().unwrap()).or_default().push(workload.race().ratio());
    }
    for (group, ratios) in groups {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!(
            "{group}: {mean:.2}x {}, lowest {:.2}x",
            rival(group),
            ratios.iter().copied().fold(f64::MAX, f64::min)
        );
    }
}

/// The wall time and the output of one run, in a new directory.
fn timed(program: &str, arguments: &[&str]) -> (Duration, Vec<u8>) {
    let directory = tempfile::tempdir().unwrap();
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&directory).stdin(Stdio::null()).stderr(Stdio::inherit());
    command.env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C.UTF-8");
    let started = Instant::now();
    let output = command.output().unwrap();
    let elapsed = started.elapsed();
    assert!(output.status.success(), "{program} failed on {arguments:?}");
    (elapsed, output.stdout)
}

/// The shell that a workload is written for.
fn rival(name: &str) -> &'static str {
    if name.starts_with("zsh") { "zsh" } else { "bash" }
}

/// Median seconds, and what both shells printed.
struct Times {
    real: f64,
    tellin: f64,
    output: Vec<u8>,
}

impl Times {
    fn ratio(&self) -> f64 {
        self.real / self.tellin
    }
}

/// Runs the two in turn, and prints their median times.
fn race(name: &str, runs: usize, real: &[&str], tellin: &[&str]) -> Times {
    let shell = rival(name);
    let (mut times, mut output) = ([Vec::new(), Vec::new()], Vec::new());
    for _ in 0..runs {
        let (theirs, ours) = (timed(&format!("/bin/{shell}"), real), timed(TELLIN, tellin));
        assert!(ours.1 == theirs.1, "{name}: the outputs differ");
        times[0].push(theirs.0);
        times[1].push(ours.0);
        output = theirs.1;
    }
    let [real, tellin] = times.map(|mut times| {
        times.sort();
        times[runs / 2].as_secs_f64()
    });
    println!("{name:20} {shell:4} {:8.2} ms   tellin {:8.2} ms   {:7.2}x", real * 1e3, tellin * 1e3, real / tellin);
    Times { real, tellin, output }
}

struct Workload {
    name: String,
    script: String,
}

impl Workload {
    fn shell(&self) -> &'static str {
        rival(&self.name)
    }

    fn arguments(&self) -> [String; 6] {
        let mount = format!("{}:/data:ro", data::directory());
        ["--dialect", self.shell(), "--mount", &mount, "-c", &self.script].map(str::to_owned)
    }

    fn race(&self) -> Times {
        let for_host = self.script.replace("/data", &data::directory());
        race(&self.name, RUNS, &["-c", &for_host], &self.arguments().each_ref().map(String::as_str))
    }
}

fn start_up() {
    race("start", STARTS, &["-c", "true"], &["-c", "true"]);
}

/// A field of `/proc/self/status`, in KiB.
fn memory(field: &str) -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

fn used_sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    assert_eq!(sandbox.run("echo hi").stdout, b"hi\n");
    sandbox
}

fn embedding() {
    let started = Instant::now();
    (0..SANDBOXES).for_each(|_| drop(hint::black_box(used_sandbox())));
    let each = started.elapsed().as_secs_f64() * 1e6 / SANDBOXES as f64;
    let before = memory("VmRSS:");
    let idle: Vec<Sandbox> = (0..SANDBOXES).map(|_| used_sandbox()).collect();
    let size = (memory("VmRSS:") - before) / idle.len() as f64;
    println!("{:20} {each:.1} µs for a new sandbox and `echo hi`; {size:.1} KiB resident when idle", "start-embedded");
}

fn streaming() {
    for size in ["200M", "2G"] {
        let script = format!("yes | head -c {size} | wc -c");
        race(&format!("stream-{size}"), 3, &["-c", &script], &["-c", &script]);
        println!("{:20} {} KiB of peak memory", "", Sandbox::new().run(&script).usage.peak_memory / 1024);
    }
}

/// Sends the 40 MB log through each command once, and then ten times over.
fn scaling() {
    let policy = Policy::new().mount(data::directory(), "/data", MountMode::ReadOnly).timeout(None);
    for command in ["grep -i timeout", "sed s/api/x/", "awk '{ print $2, $6 }'", "cut -d' ' -f4", "wc", "sort"] {
        let [once, tenfold] = [1, 10].map(|copies| {
            let script =
                format!("set -o pipefail; for i in {{1..{copies}}}; do cat /data/big.log; done | {command} | wc -c");
            let outcome = Sandbox::builder().policy(policy.clone()).build().unwrap().run(script);
            assert!(outcome.success(), "{command}: {outcome:?}");
            outcome
        });
        let ratio = tenfold.execution_time.div_duration_f64(once.execution_time);
        let (name, peaks) =
            (command.split(' ').next().unwrap(), [once, tenfold].map(|outcome| outcome.usage.peak_memory / 1024));
        println!(
            "scale-{name:14} {ratio:.1}x the time for 10x the data; peak memory {} then {} KiB",
            peaks[0], peaks[1]
        );
    }
}
