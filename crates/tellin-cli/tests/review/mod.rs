//! `diff`, `apply`, `discard` and `--apply`, and applies that are interrupted.

use serde_json::{Value, json};

use crate::faults::{self, Point};
use crate::place::{Place, STORED};

const APPLY: [&str; 5] = ["apply", "--state", "state", "--mount", "project:/repo"];

#[test]
fn apply_follows_only_a_script_that_succeeds() {
    let place = Place::new("mkdir .git; echo 1 > f");
    let run = |flags: &[&str], script| place.tellin(&[&["--mount", "project:/repo"], flags, &["-c", script]].concat());
    assert_eq!(run(&["--apply"], "echo 2 > /repo/f; exit 3").0, 3);
    assert_eq!(run(&["--apply", "--dry-run"], "echo 2 > /repo/f"), (0, "".into(), "modified /repo/f\n".into()));
    assert_eq!(run(&["--force"], "true").0, 2);
    let (status, _, errors) = run(&["--apply", "--force"], "echo 2 | tee /repo/f /repo/.git/config");
    assert!(
        status == 1 && errors.contains("runs code: /repo/.git/config: ") && errors.contains("--allow-hooks"),
        "{errors}"
    );
    assert_eq!(place.bash("cat project/f"), "1\n");
    assert_eq!(
        run(&["--apply", "--allow-hooks"], "echo 2 | tee /repo/f /repo/.git/config"),
        (0, "2\n".into(), "".into())
    );
    assert_eq!(place.bash("cat project/f project/.git/config"), "2\n2\n");
}

#[test]
fn stored_changes_are_shown_and_then_applied_or_discarded_by_path() {
    let place = Place::new("echo 1 | tee f g");
    place.script("echo 2 | tee f g h > /dev/null");
    let patch = "diff --git a/f b/f\nindex d00491f..0cfbf08 100644\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-1\n+2\n";
    assert_eq!(place.stored(&["diff", "f"]), (0, patch.into(), "".into()));
    assert_eq!(place.stored(&["diff", "--stat", "/repo/h"]).1, " h | 1 +\n 1 file changed, 1 insertion(+)\n");
    assert_eq!(place.stored(&["diff", "typo"]), (1, "".into(), "tellin: no change matches 'typo'\n".into()));
    place.bash("echo host > project/g");
    let listed: Value = serde_json::from_str(&place.stored(&["diff", "--json"]).1).unwrap();
    let entry = &listed["entries"][1];
    assert_eq!(
        [&entry["path"], &entry["newMode"], &entry["linesRemoved"]],
        [&json!("/repo/g"), &json!("0644"), &json!(1)]
    );
    assert!(entry["conflict"].is_string() && listed["entries"][0]["conflict"].is_null());

    let (status, _, errors) = place.stored(&["apply"]);
    assert!(status == 1 && errors.contains("conflict: /repo/g: "), "{errors}");
    assert_eq!(place.stored(&["apply", "--dry-run", "h"]), (0, "created  /repo/h\n".into(), "".into()));
    assert_eq!(
        place.stored(&["apply", "--json", "f"]).1,
        "{\"entries\":[{\"kind\":\"modified\",\"path\":\"/repo/f\"}]}\n"
    );
    assert_eq!(place.stored(&["discard", "h"]), (0, "".into(), "".into()));
    assert_eq!(place.stored(&["apply", "--force"]).1, "modified /repo/g\n");
    assert_eq!((place.bash("cat project/*"), place.stored(&["diff"]).1), ("2\n2\n".into(), "".into()));
}

#[test]
fn an_apply_obeys_the_rules_on_paths_and_is_audited() {
    let place = Place::new("echo secret > .env");
    place.script("echo more >> .env; echo 1 > f");
    let shown = place.stored(&["diff", "--hide", ".env"]).1;
    assert!(shown.starts_with("# refused: .env: ") && !shown.contains("secret"), "{shown}");
    assert_eq!(place.stored(&["apply", "--force", "--protect", ".env"]).0, 1);
    assert_ne!(place.stored(&["apply", "--audit", "/dev/full"]).0, 0);
    assert_eq!(place.bash("cat project/.env; ls project"), "secret\n");
    assert_eq!(place.stored(&["apply", "--audit", "log", "f"]).0, 0);
    assert!(place.bash("grep host.write log").ends_with("\"operation\":\"write\",\"path\":\"/repo/f\"}\n"));
}

#[test]
fn a_review_needs_a_state_that_exists() {
    let place = Place::new("");
    assert_eq!(place.tellin(&["diff", "--mount", "project:/repo"]).0, 2);
    assert_eq!((place.stored(&["apply"]).0, place.bash("ls -A")), (2, "project\n".into()));
    place.script("true");
    assert_eq!((place.stored(&["diff", "--memory", "64M"]).0, place.stored(&["diff", "--seed", "1"]).0), (0, 2));
}

#[test]
fn a_terminal_gets_colour_and_no_control_character_of_a_file() {
    let place = Place::new("");
    place.script(r"printf 'a\e[2K\n' > f");
    let shown = |prefix: &str, flag: &str| {
        place.bash(&format!("{prefix} script -qec '\"$TELLIN\" diff {flag} {}' /dev/null", STORED.join(" ")))
    };
    assert!(shown("", "").contains("\x1b[32m+a\x1b[7m^["));
    for plain in [shown("NO_COLOR=1", ""), shown("", "--color=never")] {
        assert!(plain.contains("+a^[[2K") && !plain.contains('\x1b'), "{plain}");
    }
    assert!(place.stored(&["diff"]).1.ends_with("+a\x1b[2K\n"));
    assert!(place.stored(&["diff", "--color=always"]).1.contains("\x1b[32m+a"));
}

const TREE: &str = "mkdir -p moved/deep gone/deep to-file left right; seq 40000 > big
    for name in a b mode to-directory to-link {moved,gone}/{x,deep/y} to-file/x {left,right}/x left/only edit{1..17}; do
        echo $name > $name
    done; ln -s a link; ln gone/x twin";
const EDITS: &str = "mv a t; mv b a; mv t b; mv moved there; echo more >> there/x; rm -r gone to-file to-directory twin
    echo file > to-file; mkdir -p to-directory/new; echo new > to-directory/new/x; ln to-directory/new/x second
    mv left t; mv right left; mv t right; chmod +x mode; ln -sfn b link; ln -sf a to-link; sed -i s/1/one/ big edit*
    mkdir -m 750 private";

/// Interrupts an apply at `count` seeded points. Each entry must then be old or new,
/// and the next apply must finish the job.
fn interrupt(count: usize, is_wanted: impl Fn(&Point) -> bool, fault: impl Fn(&Point, &Place)) {
    let prepared = || {
        let place = Place::new(TREE);
        place.script(EDITS);
        place
    };
    let (place, wanted) = (prepared(), Place::new(&format!("{TREE}; {EDITS}")).tree());
    let before = place.tree();
    let mut points = faults::points(place.path(), &APPLY);
    assert_eq!(place.tree(), wanted);
    points.retain(is_wanted);
    assert!(points.len() >= count, "only {} points", points.len());
    fastrand::Rng::with_seed(4).shuffle(&mut points);
    for point in &points[..count] {
        let place = prepared();
        fault(point, &place);
        let between = place.tree();
        for path in before.keys().chain(wanted.keys()).chain(between.keys()) {
            let (old, now, new) = (before.get(path), between.get(path), wanted.get(path));
            let is_changing_kind = now.is_none() && matches!(path.as_str(), "to-file" | "to-directory");
            assert!(
                now == old || now == new || is_changing_kind || path.ends_with(".tellin-apply.tmp"),
                "{path} at {point:?}"
            );
        }
        let (status, _, errors) = place.tellin(&APPLY);
        assert_eq!((status, errors.as_str()), (0, ""), "{point:?}");
        assert!(place.tree() == wanted, "{point:?}");
    }
}

#[test]
fn an_apply_that_is_killed_loses_nothing_and_the_next_finishes() {
    interrupt(200, |_| true, |point, place| point.kill(place.path(), &APPLY));
}

#[test]
fn an_apply_that_fills_the_disk_says_so_and_the_next_finishes() {
    let needs_space = |point: &Point| !matches!(point.call.as_str(), "fchown" | "linkat" | "unlink" | "unlinkat");
    interrupt(40, needs_space, |point, place| {
        let output = point.fill_disk(place.path(), &APPLY);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && errors.contains("No space left on device"), "{point:?}: {errors}");
        assert!(!place.tree().keys().any(|path| path.ends_with(".tmp")), "{point:?}");
    });
}
