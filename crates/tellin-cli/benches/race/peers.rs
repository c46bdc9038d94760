//! The bash workloads in other in-process shells too, which `scripts/bench` installs. Draws the README's chart.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::chart::{self, Row};
use crate::{Workload, data};

/// Each one's name, its interpreter and its driver, in the folder where they are installed.
const PEERS: [[&str; 3]; 2] =
    [["bashkit", "bin/python", "with_bashkit.py"], ["just-bash", "node", "with-just-bash.mjs"]];
const PATIENCE: &str = "30";
/// A peer that takes longer than this many seconds is run only once.
const SLOW: f64 = 1.0;

/// A peer's own time for the script, without starting its interpreter, or why there is none.
fn seconds([_, interpreter, driver]: [&str; 3], script: &str, wanted: &[u8]) -> Result<f64, String> {
    let mut command = Command::new("timeout");
    command.args([PATIENCE, interpreter, driver, &data::directory(), script]);
    let output = command.current_dir(Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers")).output().unwrap();
    if output.status.code() == Some(124) {
        return Err(format!("over {PATIENCE} s"));
    }
    assert!(output.status.success(), "{driver}: {}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    if report["stdout"].as_str().unwrap().as_bytes() != wanted {
        println!("{:20} {driver} printed {} and {}", "", report["stdout"], report["stderr"]);
        return Err(if report["stderr"] == "" { "wrong output" } else { "error" }.to_owned());
    }
    Ok(report["seconds"].as_f64().unwrap())
}

pub fn run(workloads: &[Workload]) {
    let row = |workload: &Workload| {
        let times = workload.race();
        let mut ratios = vec![Ok(times.ratio())];
        for peer in PEERS {
            let once = || seconds(peer, &workload.script, &times.output);
            let best =
                once().and_then(|first| if first > SLOW { Ok(first) } else { Ok(first.min(once()?).min(once()?)) });
            let ratio = best.map(|seconds| times.real / seconds);
            println!(
                "{:20} {:9} {}",
                "",
                peer[0],
                ratio.clone().map_or_else(|why| why, |ratio| format!("{ratio:.3}x"))
            );
            ratios.push(ratio);
        }
        Row { name: workload.name.clone(), ratios }
    };
    let rows = Vec::from_iter(workloads.iter().filter(|workload| workload.shell() == "bash").map(row));
    let drawing = chart::draw(&["tellin", PEERS[0][0], PEERS[1][0]], &rows);
    std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/speed.svg"), drawing).unwrap();
}
