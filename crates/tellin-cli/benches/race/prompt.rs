//! From start to the first prompt in a pseudo-terminal, and what a shell that waits there keeps to itself.

#[allow(dead_code)]
#[path = "../../tests/terminal/screen.rs"]
pub mod screen;

use std::fs;
use std::time::Instant;

use self::screen::Screen;
use crate::TELLIN;
use crate::state::median;

const STARTS: usize = 200;
const SHELLS: [(&str, &str, &[&str]); 3] =
    [("bash", "/bin/bash", &["--norc", "-i"]), ("host", TELLIN, &["--host"]), ("sandbox", TELLIN, &[])];

fn private_memory(screen: &Screen) -> f64 {
    let rollup = fs::read_to_string(format!("/proc/{}/smaps_rollup", screen.child.id())).unwrap();
    let line = rollup.lines().find_map(|line| line.strip_prefix("Private_Dirty:")).unwrap();
    line.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

pub fn run() {
    let home = tempfile::tempdir().unwrap();
    let rounds = Vec::from_iter((0..STARTS).map(|_| {
        SHELLS.map(|(_, program, arguments)| {
            let started = Instant::now();
            let mut screen = Screen::start(program, arguments, home.path());
            screen.until("a prompt", |screen| screen.line().ends_with("$ ") || screen.line().ends_with("# "));
            [started.elapsed().as_secs_f64() * 1000.0, private_memory(&screen)]
        })
    }));
    let figure = |shell: usize, measure: usize| median(rounds.iter().map(|round| round[shell][measure]).collect());
    for (shell, (name, ..)) in SHELLS.into_iter().enumerate().skip(1) {
        let (bash, tellin, memory) = (figure(0, 0), figure(shell, 0), figure(shell, 1));
        println!(
            "prompt-{name:13} bash {bash:8.2} ms   tellin {tellin:8.2} ms   {:+.2} ms   {memory:.1} MiB private",
            tellin - bash
        );
    }
}
