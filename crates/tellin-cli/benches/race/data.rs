//! The seeded files that the workloads read under `/data`.

use std::fs;
use std::path::Path;

use fastrand::Rng;

const NOTES: [&str; 4] = ["served from cache", "upstream Timeout after retry", "ok", "slow query on replica"];

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn log_line(random: &mut Rng) -> String {
    let level = match random.u8(..20) {
        0 => "ERROR",
        1..3 => "WARN",
        3..8 => "DEBUG",
        _ => "INFO",
    };
    let time = format!("2026-03-{:02}T{:02}:{:02}:00Z", random.u8(1..=28), random.u8(..24), random.u8(..60));
    let (method, kind) = (pick(random, &["GET", "POST"]), pick(random, &["users", "orders", "items"]));
    let (number, status) = (random.u32(1..=30_000), pick(random, &["200", "200", "404", "500"]));
    format!(
        "{time} {level} {method} /api/{kind}/{number} {status} {} {}\n",
        random.u32(1..10_000),
        pick(random, &NOTES)
    )
}

pub fn event(random: &mut Rng, id: usize) -> String {
    let tags = [pick(random, &["a", "b"]), pick(random, &["c", "d"])];
    let user = serde_json::json!({"name": format!("user{}", random.u32(1..=5000)), "tags": tags});
    let status = [200, 404, 503][random.usize(..3)];
    format!("{}\n", serde_json::json!({"id": id, "status": status, "user": user, "note": pick(random, &NOTES)}))
}

/// Makes, once, a log of 40 MB, 10 MB of JSON lines and 3,000 small files.
pub fn directory() -> String {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("race-data");
    if !root.join("complete").exists() {
        let random = &mut Rng::with_seed(1);
        let lines: Vec<String> = (0..560_000).map(|_| log_line(random)).collect();
        for number in 0..3000 {
            let folder = root.join(format!("tree/pkg{}/mod{}", number % 30, number % 7));
            let text = lines[number..number + 40].concat() + if number % 11 == 0 { "TODO\n" } else { "" };
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(format!("file{number}.txt")), text).unwrap();
        }
        fs::write(root.join("big.log"), lines.concat()).unwrap();
        fs::write(root.join("small.log"), lines[..30_000].concat()).unwrap();
        fs::write(root.join("events.jsonl"), (0..90_000).map(|id| event(random, id)).collect::<String>()).unwrap();
        fs::write(root.join("complete"), "").unwrap();
    }
    root.to_str().unwrap().to_owned()
}
