//! `--state`, under kills, a full disk, damage and rivals.

use std::fs;

use crate::faults::{self, Point};
use crate::place::Place;

/// Large enough for a save to take over 200 system calls.
const FIRST: &str = "version=old; head -c 60M /dev/zero | tr '\\0' a > big";
const SAVE: [&str; 4] = ["--state", "state", "-c", "version=new; echo new > small"];
const LOOK: &str = "echo $version $(cat small 2> /dev/null) $(wc -c < big)";

fn interrupt(count: usize, is_wanted: impl Fn(&Point) -> bool, fault: impl Fn(&Point, &Place)) {
    let place = Place::new("");
    assert_eq!(place.tellin(&["--state", "first", "-c", FIRST]).0, 0);
    // A save replaces the name, and so leaves the other link as it is.
    let reset = || place.bash("rm -f state; ln first state");
    reset();
    let mut points = faults::points(place.path(), &SAVE);
    points.retain(is_wanted);
    assert!(points.len() >= count, "only {} points", points.len());
    // Every call but the many writes is kept.
    fastrand::Rng::with_seed(4).shuffle(&mut points);
    points.sort_by_key(|point| point.call == "write");
    for point in &points[..count] {
        reset();
        fault(point, &place);
        let mut sandbox = tellin::Sandbox::new();
        sandbox.import_state_from(fs::File::open(place.path().join("state")).unwrap()).unwrap();
        let seen = sandbox.run(LOOK).stdout_text().into_owned();
        assert!(seen == "old 62914560\n" || seen == "new new 62914560\n", "{point:?}: {seen}");
    }
    assert_eq!((place.tellin(&SAVE).0, place.bash("ls -A")), (0, "first\nproject\nstate\n".into()));
}

#[test]
fn a_save_that_is_killed_leaves_the_old_state_or_the_new() {
    interrupt(200, |_| true, |point, place| point.kill(place.path(), &SAVE));
}

#[test]
fn a_save_that_fills_the_disk_says_so_and_loses_nothing() {
    interrupt(
        8,
        |point| !point.call.starts_with("unlink"),
        |point, place| {
            let output = point.fill_disk(place.path(), &SAVE);
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(!output.status.success() && errors.contains("No space left on device"), "{point:?}: {errors}");
        },
    );
}

#[test]
fn processes_that_share_a_file_lose_none_of_each_others_work() {
    let place = Place::new("");
    place.bash(r#"for i in {1..12}; do "$TELLIN" --state state -c 'seen=$count; sleep 0.01; count=$((seen + 1))' & done; wait"#);
    assert_eq!(place.tellin(&["--state", "state", "-c", "echo $count; history | wc -l"]).1, "12\n12\n");
}

#[test]
fn a_bad_state_runs_nothing_and_is_left_alone() {
    let place = Place::new("");
    place.script("seq 99999 > /tmp/numbers");
    let whole = fs::read(place.path().join("state")).unwrap();
    let mut flipped = whole.clone();
    flipped[999] ^= 1;
    for (bytes, disk, cause) in [
        (&whole[..50], "1G", "cut short"),
        (b"PK\x03\x04....", "1G", "does not start with WSND"),
        (&flipped, "1G", "checksum"),
        (b"WSND\x04\0\0\0", "1G", "newer tellin"),
        (&whole, "9K", "`disk`"),
    ] {
        fs::write(place.path().join("state"), bytes).unwrap();
        let (status, output, errors) = place.tellin(&["--state", "state", "--disk", disk, "-c", "echo ran"]);
        assert!(status == 2 && output.is_empty() && errors.contains(cause), "{errors}");
        assert!(fs::read(place.path().join("state")).unwrap() == bytes);
    }
}
