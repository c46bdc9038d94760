//! The verbs beside real jq, and `par-each` beside `each`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use tellin::{MountMode, Policy, Sandbox};

use crate::state::median;
use crate::{RUNS, TELLIN, data, race, timed};

const RECORDS: usize = 1_000_000;
const VERBS: &str = "where 'status >= 500 and id > 9' | pick id note";
const REQUESTS: usize = 8;
const DELAY: Duration = Duration::from_millis(300);

pub fn run() {
    verbs();
    let work = "step() { ((sum = (sum * 31 + $1) % 1000003)); }
        work() { local i sum=$1; for ((i = 0; i < 300000; i++)); do step $i; done; echo $sum; }";
    let [each, parallel] = side_by_side(&[], |each| format!("{work}; seq 32 | from json | {each} work {{value}}"));
    println!("{:20} each {each:8.2} ms   par-each {parallel:8.2} ms   {:7.2}x", "records-cpu", each / parallel);
    if cfg!(feature = "http") {
        requests();
    }
}

fn verbs() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("race-records");
    let random = &mut Rng::with_seed(1);
    fs::create_dir_all(&root).unwrap();
    fs::write(root.join("events"), String::from_iter((0..RECORDS).map(|id| data::event(random, id)))).unwrap();
    let jq = format!("jq -c 'select(.status >= 500 and .id > 9) | {{id, note}}' '{}/events'", root.display());
    let mount = format!("{}:/data:ro", root.display());
    race("records-verbs", RUNS, &["-c", &jq], &["--mount", &mount, "-c", &format!("< /data/events {VERBS}")]);
    let [few, all] = [RECORDS / 10, RECORDS].map(|count| {
        let policy = Policy::new().mount(&root, "/data", MountMode::ReadOnly).timeout(None);
        let script = format!("set -o pipefail; head -n {count} /data/events | {VERBS} | length");
        let outcome = Sandbox::builder().policy(policy).build().unwrap().run(script);
        assert!(outcome.success(), "{outcome:?}");
        outcome.usage.peak_memory / 1024
    });
    println!("{:20} peak memory {few} KiB for a tenth of the records, and {all} KiB for all", "");
}

/// The median times of `each` and of `par-each`, in milliseconds.
fn side_by_side(flags: &[&str], script: impl Fn(&str) -> String) -> [f64; 2] {
    let rounds = Vec::from_iter((0..RUNS).map(|_| {
        let [each, parallel] =
            ["each", "par-each"].map(|each| timed(TELLIN, &[flags, &["-c", &script(each)]].concat()));
        assert!(!each.1.is_empty() && each.1 == parallel.1, "the outputs differ");
        [each.0, parallel.0].map(|time| time.as_secs_f64() * 1000.0)
    }));
    [0, 1].map(|side| median(rounds.iter().map(|round| round[side]).collect()))
}

fn requests() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            thread::spawn(move || {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                thread::sleep(DELAY);
                stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\nConnection: close\r\n\r\nok\n").unwrap();
            });
        }
    });
    let script = |each: &str| format!("seq {REQUESTS} | from json | {each} curl -fsS http://{address}/{{value}}");
    let [each, parallel] = side_by_side(&["--allow-net", &address], script);
    let ratio = parallel / (each / REQUESTS as f64);
    println!(
        "{:20} each {each:8.2} ms   par-each {parallel:8.2} ms   the time of {ratio:.2} requests",
        "records-requests"
    );
}
