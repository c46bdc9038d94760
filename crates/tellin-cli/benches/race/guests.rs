//! The sandbox's Python beside the native CPython of the same version, which building the guests has downloaded.

use std::time::Instant;

use tellin::{Call, Policy, Sandbox};

use crate::state::median;
use crate::timed;

const PROGRAMS: [(&str, usize, &str); 7] = [
    ("start", 200, "pass"),
    ("imports", 21, "import argparse, collections, json, pathlib, re, subprocess"),
    ("calls", 5, "def f(n): return n if n < 2 else f(n - 1) + f(n - 2)\nprint(f(32))"),
    (
        "integers",
        5,
        "def f():\n total = 0\n for i in range(5_000_000): total = (total + i * 3) % 1_000_003\n return total\nprint(f())",
    ),
    ("floats", 5, "def f():\n x = 0.3\n for _ in range(5_000_000): x = 3.7 * x * (1.0 - x)\n return x\nprint(f())"),
    (
        "tables",
        5,
        "counts = {}\nfor i in range(1_000_000):\n key = f'k{i * 7 % 50_000}'; counts[key] = counts.get(key, 0) + 1\nprint(sorted(counts.items())[7])",
    ),
    (
        "text",
        5,
        "import json, re\nrows = [{'id': i, 'name': f'user {i}'} for i in range(200_000)]\ntext = json.dumps(rows)\nprint(len(json.loads(text)), len(re.findall(r'r \\d*7\"', text)))",
    ),
];

pub fn run() {
    let native = tellin::guests::cache_root().unwrap().join("guest-build/cpython-source/native/bin/python3.13");
    let mut sandbox = Sandbox::builder().policy(Policy::new().timeout(None)).build().unwrap();
    assert!(sandbox.run("python3 -c pass").success() && native.exists(), "run `tellin guests install`");
    for (name, runs, program) in PROGRAMS {
        let rounds = Vec::from_iter((0..runs).map(|_| {
            let (theirs, printed) = timed(native.to_str().unwrap(), &["-c", program]);
            let started = Instant::now();
            let outcome = sandbox.run_with(Call::new(r#"python3 -c "$1""#).arg(program)).unwrap();
            assert!(outcome.success() && outcome.stdout == printed, "{name}: the outputs differ");
            [theirs, started.elapsed()].map(|time| time.as_secs_f64() * 1000.0)
        }));
        let [theirs, ours] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side]).collect()));
        println!("python-{name:13} native {theirs:8.2} ms   tellin {ours:8.2} ms   {:.2}x the time", ours / theirs);
    }
}
