//! `--host` beside bash: starting, the shell and spawn workloads, and sourcing 10,000 lines from the cache.

use std::fs;
use std::path::Path;

use crate::state::median;
use crate::{RUNS, STARTS, TELLIN, data, race, timed};

const LINES: usize = 10_000;

/// Ten lines, as in a file of completions or a tool's shell library.
fn function(number: usize) -> String {
    format!(
        r#"tool_{number}() {{
    local word="${{1:-none}}" count=0 found=()
    for item in "$@"; do
        case $item in --level=* | -l{number}) count=$((count + {number})) ;; *) found+=("${{item##*/}}") ;; esac
    done
    if [[ $word == /* && -d $word ]]; then
        printf '%s\n' "$(cd "$word" && pwd)" >&2
    fi
    echo "$count ${{found[*]}}"
}}
"#
    )
}

/// Only the `source` is timed, by the shell itself. The first run fills the cache, and is left out.
fn sourcing(name: &str, text: &str, check: &str) {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("file"), text).unwrap();
    let script = format!(
        r#"XDG_CACHE_HOME=$0; a=$EPOCHREALTIME; . "$0/file"; b=$EPOCHREALTIME; echo $((${{b/./}} - ${{a/./}})); {check}"#
    );
    let run = |program: &str, flags: &[&str]| {
        let output = timed(program, &[flags, &["-c", &script, home.path().to_str().unwrap()]].concat()).1;
        let (time, rest) = str::from_utf8(&output).unwrap().split_once('\n').unwrap();
        (time.parse::<f64>().unwrap() / 1000.0, rest.to_owned())
    };
    let rounds = Vec::from_iter((0..=4 * RUNS).map(|_| [run("/bin/bash", &[]), run(TELLIN, &["--host"])]));
    assert!(rounds.iter().all(|[theirs, ours]| theirs.1 == ours.1), "{name}: the outputs differ");
    let [bash, tellin] = [0, 1].map(|side| median(rounds[1..].iter().map(|round| round[side].0).collect()));
    let first = rounds[0][1].0;
    println!(
        "{name:20} bash {bash:8.2} ms   tellin {tellin:8.2} ms   {:7.2}x   {first:.2} ms to fill the cache",
        bash / tellin
    );
}

pub fn run() {
    race("real-start", STARTS, &["-c", "true"], &["--host", "-c", "true"]);
    let programs = "for i in {1..200}; do /bin/true; done";
    race("real-programs", RUNS, &["-c", programs], &["--host", "-c", programs]);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/workloads");
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    for group in ["shell", "spawn"] {
        let named = paths.iter().map(|path| (path.file_stem().unwrap().to_str().unwrap(), path));
        let logarithms = Vec::from_iter(named.filter(|(name, _)| name.starts_with(group)).map(|(name, path)| {
            let script = fs::read_to_string(path).unwrap().replace("/data", &data::directory());
            race(&format!("real-{name}"), RUNS, &["-c", &script], &["--host", "-c", &script]).ratio().ln()
        }));
        println!("real-{group}: {:.2}x bash", (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp());
    }
    sourcing("real-source-library", &String::from_iter((0..LINES / 10).map(function)), "tool_7 a/b -l7");
    let settings = (0..LINES).map(|number| format!("SETTING_{number}=\"$PATH/{number}\"\n"));
    sourcing("real-source-settings", &String::from_iter(settings), "echo $SETTING_7");
}
