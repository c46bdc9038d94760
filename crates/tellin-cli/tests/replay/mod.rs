//! `--record`, `--replay`, `tellin journal`, `--audit` and `--ask`.

use crate::faults;
use crate::place::Place;

const SCRIPT: &str = "echo $RANDOM; date +%N; cat /repo/in; read line; echo $line > /repo/out; mkdir /repo/new; exit 3";
const RECORD: [&str; 6] = ["--record", "journal", "--mount", "project:/repo:rw", "-c", SCRIPT];

#[test]
fn a_replay_needs_only_the_journal() {
    let place = Place::new("echo in > in");
    let recorded = place.tellin(&[&["--state", "first"], &RECORD[..]].concat());
    assert!(recorded.0 == 3 && recorded.1.ends_with("\nin\n"), "{recorded:?}");
    place.bash("rm -r project");
    assert_eq!(place.tellin(&["--replay", "journal", "--state", "second"]), recorded);
    assert_eq!(place.tellin(&[&["--replay"], &RECORD[1..]].concat()), recorded);
    assert_eq!(place.bash("cmp first second; ls"), "first\njournal\nsecond\n");
    let (status, _, errors) = place.tellin(&["--replay", "journal", "-c", "rm /repo/in"]);
    assert!(status == 125 && errors.contains("asks to remove /repo/in, where the journal has: write"), "{errors}");
}

#[test]
fn after_a_crash_every_effect_that_happened_is_done_or_in_doubt() {
    let arguments = ["--record", "journal", "--mount", "project:/repo:rw", "-c", "mkdir /repo/a /repo/b /repo/c"];
    let (mut doubts, mut listings) = (0, Vec::new());
    for point in faults::points(Place::new("").path(), &arguments) {
        let place = Place::new("");
        point.kill(place.path(), &arguments);
        let listing = place.tellin(&["journal", "journal"]).1;
        for name in ["a", "b", "c"] {
            let [done, in_doubt] =
                ["done    ", "IN DOUBT"].map(|word| listing.contains(&format!("{word}  mkdir /repo/{name}")));
            assert!(in_doubt || done == place.path().join("project").join(name).exists(), "{point:?}: {listing}");
            if in_doubt {
                let (status, _, errors) = place.tellin(&["--replay", "journal"]);
                assert!(status == 2 && errors.contains(&format!("mkdir /repo/{name}")), "{errors}");
                doubts += 1;
            }
        }
        listings.push(format!("$ tellin journal run.journal\n{listing}"));
    }
    assert!(listings.contains(&crate::pages::blocks("replay", "console")[0]), "{listings:?}");
    assert!(doubts >= 6, "{doubts}");
}

#[test]
fn an_audit_log_that_cannot_be_written_stops_the_effect() {
    let place = Place::new("");
    let run = |log| place.tellin(&["--audit", log, "--mount", "project:/repo:rw", "-c", "\nmkdir /repo/new"]).0;
    assert_eq!((run("/dev/full"), place.bash("ls project")), (2, String::new()));
    assert_eq!(run("log"), 0);
    let events = place.bash(r#"jq -r '"\(.type) \(.line)"' log"#);
    assert_eq!(
        events,
        "sandbox.create null\ncommand.start 1\nhost.write 2\ncommand.complete 2\nsandbox.destroy null\n"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_terminal_is_asked_until_it_says_always() {
    let place = Place::new("");
    let script = "for i in 1 2 3 4; do dash -c : 2> /dev/null; echo status $?; done";
    std::fs::write(place.path().join("script"), script).unwrap();
    let shown = place.bash(r#"printf 'n\ny\nwhat\na\n' | script -qec '"$TELLIN" --ask script' /dev/null"#);
    let statuses = Vec::from_iter(shown.split("status ").skip(1).map(|rest| rest.lines().next().unwrap()));
    assert_eq!((statuses, shown.matches("asks to").count()), (vec!["126", "0", "0", "0"], 3), "{shown}");
    assert!(place.bash(r#"setsid -w "$TELLIN" --ask script 2>&1 || true"#).contains("--ask needs a terminal"));
}

#[test]
#[cfg(feature = "wasm")]
fn the_rule_that_guards_the_cache_is_replayed() {
    let script = r#"export XDG_CACHE_HOME=$PWD/project/cache
        $TELLIN --record journal --mount project:/repo -c 'touch /repo/cache/tellin/a; echo $?' 2> /dev/null
        $TELLIN --replay journal 2> /dev/null"#;
    assert_eq!(Place::new("").bash(script), "126\n126\n");
}
