//! Times an edit and `cargo test` on a mounted project beside the same on the host, once both have built it.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use tellin::{MountMode, Policy, Sandbox};

use crate::{RUNS, TELLIN};

const MODULES: usize = 20;
const STARTS: u32 = 200;

/// Runs a script in the project, and gives its output.
type Runner<'a> = dyn FnMut(&str) -> Vec<u8> + 'a;

fn write_project(directory: &Path) {
    let write = |name: &str, text: String| fs::write(directory.join(name), text).unwrap();
    fs::create_dir_all(directory.join("src")).unwrap();
    write("Cargo.toml", "[package]\nname = \"sample\"\nedition = \"2021\"\n".to_owned());
    let modules: String = (0..MODULES).map(|index| format!("pub mod part{index};\n")).collect();
    write(
        "src/lib.rs",
        format!("{modules}pub const EDIT: u32 = 0;\n#[test]\nfn edit() {{ println!(\"edit {{EDIT}}.\") }}\n"),
    );
    for index in 0..MODULES {
        let function = "pub fn sorted(mut words: Vec<String>) -> String { words.sort(); words.join(\",\") }";
        let test = "#[test]\nfn sorts() { assert_eq!(sorted(vec![\"b\".into(), \"a\".into()]), \"a,b\") }";
        write(&format!("src/part{index}.rs"), format!("{function}\n{test}\n"));
    }
}

fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.env_remove("CARGO_TARGET_DIR").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

/// Runs the script for this edit, and checks that the edit is what was tested.
fn timed(edit: usize, edits: bool, run: &mut Runner<'_>) -> Duration {
    let change = if edits { format!("sed -i 's/u32 = .*/u32 = {edit};/' src/lib.rs && ") } else { String::new() };
    let started = Instant::now();
    let output = run(&format!("{change}cargo test -- --nocapture"));
    let elapsed = started.elapsed();
    assert!(String::from_utf8_lossy(&output).contains(&format!("edit {edit}.")));
    elapsed
}

pub fn run() {
    let directory = tempfile::tempdir().unwrap();
    let [native, mounted, state] = ["native", "mounted", "state"].map(|name| directory.path().join(name));
    [&native, &mounted].into_iter().for_each(|project| write_project(project));
    let policy = Policy::new().mount(&mounted, "/repo", MountMode::Overlay).allow_run("cargo").timeout(None);
    let mut sandbox = Sandbox::builder().policy(policy).cwd("/repo").build().unwrap();
    let mount = format!("{}:/repo", mounted.display());
    let flags = ["--mount", &mount, "--cwd", "/repo", "--allow-run", "cargo", "--state", state.to_str().unwrap(), "-c"];
    let mut runners: [&mut Runner<'_>; 3] = [
        &mut |script| output_of(Command::new("bash").args(["-c", script]).current_dir(&native)),
        &mut |script| sandbox.run(script).stdout,
        &mut |script| output_of(Command::new(TELLIN).args(flags).arg(script)),
    ];
    runners.iter_mut().for_each(|runner| _ = timed(0, false, runner));
    for (name, edits) in [("host-cargo-edit", true), ("host-cargo-no-edit", false)] {
        let rounds = (1..=RUNS).map(|edit| if edits { edit } else { RUNS });
        let rounds: Vec<_> = rounds.map(|edit| runners.each_mut().map(|runner| timed(edit, edits, runner))).collect();
        let [native, kept, saved] = [0, 1, 2].map(|runner| {
            let mut times: Vec<Duration> = rounds.iter().map(|round| round[runner]).collect();
            times.sort();
            times[RUNS / 2].as_secs_f64() * 1000.0
        });
        let bound = 1.5 * native + 100.0;
        println!(
            "{name:20} native {native:.0} ms   one sandbox {kept:.0} ms   --state {saved:.0} ms   bound {bound:.0} ms"
        );
    }
    assert!(!mounted.join("target").exists());
    start_up();
}

fn start_up() {
    let mut sandbox = Sandbox::builder().policy(Policy::new().allow_run("true")).build().unwrap();
    let outcome = sandbox.run(format!("set -e; for i in {{1..{STARTS}}}; do /usr/bin/true; done"));
    assert!(outcome.success(), "{outcome:?}");
    println!(
        "{:20} {:.1} ms for each host program",
        "host-start",
        (outcome.execution_time / STARTS).as_secs_f64() * 1000.0
    );
}
