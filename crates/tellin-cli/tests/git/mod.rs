//! git beside the real one, on repositories that the real one made or judges.

mod damage;
mod differences;
#[cfg(feature = "http")]
mod http;

use crate::place::{Place, STORED};

const START: &str = include_str!("start.sh");
const STATE: &str =
    "git rev-parse HEAD; git ls-files -s; git status --porcelain; cat a.txt b.txt src/* 2> /dev/null | cksum";

/// What may fill each hole of `steps.txt`.
const HOLES: [(&str, &[&str]); 5] = [
    ("{line}", &["2", "3", "10", "15", "28"]),
    ("{word}", &["red", "green", "blue", "grey"]),
    ("{file}", &["a.txt", "b.txt", "src/c.rs", "src/new.txt"]),
    ("{branch}", &["main", "topic", "other"]),
    ("{revision}", &["HEAD", "HEAD~1", "main", "topic", "other", "v1"]),
];

fn random_step(random: &mut fastrand::Rng) -> String {
    let mut step = random.choice(Vec::from_iter(include_str!("steps.txt").lines())).unwrap().to_owned();
    for (hole, values) in HOLES {
        while step.contains(hole) {
            step = step.replacen(hole, random.choice(values).unwrap(), 1);
        }
    }
    step
}

/// A place whose `project/work` is a repository that real git made, and then ran `more` in.
fn repository(more: &str) -> Place {
    Place::new(&format!("{START}{more}"))
}

/// Runs a script in that repository, through an overlay that is kept.
fn inside(place: &Place, flags: &[&str], script: &str) -> (i32, String, String) {
    place.tellin(&[&STORED, flags, &["--cwd", "/repo/work", "-c", script]].concat())
}

#[test]
fn random_commands_give_real_gits_output_and_ids() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let steps = Vec::from_iter((0..40).map(|_| random_step(&mut random)));
        let lines = steps.iter().map(|step| format!("tick; {step}; echo status $?; {STATE}; echo STEP\n"));
        let script = format!("{START}{}", String::from_iter(lines));
        let place = Place::new("");
        let (theirs, ours) = (place.bash(&format!("set +e; {script}")), place.tellin(&["-c", &script]).1);
        assert_eq!(ours.matches("STEP\n").count(), steps.len());
        for ((theirs, ours), step) in theirs.split("STEP\n").zip(ours.split("STEP\n")).zip(&steps) {
            assert_eq!(ours, theirs, "seed {seed}: {step}");
        }
    }
}

/// Each line of `corners.txt` runs in a repository of its own.
#[test]
fn rare_options_and_settings_do_what_real_gits_do() {
    for line in include_str!("corners.txt").lines() {
        let script = format!("{START}{line}; echo status $?; {STATE}; git stash list; git for-each-ref; true");
        let place = Place::new("");
        assert_eq!(place.tellin(&["-c", &script]).1, place.bash(&format!("set +e; {script}")), "{line}");
    }
}

#[test]
fn repositories_are_read_as_people_have_them() {
    let grown = "for i in {1..20}; do tick; echo $i >> b.txt; git commit -qam $i; done; git gc -q --aggressive";
    let look = "git status; git diff; git log -p --decorate; git blame b.txt; git ls-files -s; git show-ref";
    for shape in [
        "git update-index --index-version 4",
        "echo x > new; git add -N new",
        "git checkout -q HEAD~3",
        "cd ..; mv work whole; git clone -q --depth 2 file://$PWD/whole work; cd work",
        "mkdir module; git update-index --add --cacheinfo 160000,$(git rev-parse v1^{}),module; git commit -qm module",
        "echo '*.txt text eol=crlf' > .gitattributes; rm *.txt; git checkout -q .; sed -i 4d b.txt",
    ] {
        let place = repository(&format!("{grown}; {shape}; sed -i 1d a.txt"));
        assert_eq!(inside(&place, &[], look).1, place.bash(&format!("cd project/work; {look}")), "{shape}");
    }
}

#[test]
fn a_commit_in_an_overlay_reaches_the_host_only_when_applied() {
    let place = repository("git gc -q");
    let before = place.tree();
    let script = "git switch -qc mend; echo more >> a.txt; git mv b.txt src; git commit -qam Mend";
    assert_eq!(inside(&place, &[], script), (0, String::new(), String::new()));
    assert_eq!(place.tree(), before);
    assert_eq!(place.stored(&["apply"]).0, 0);
    let judged =
        place.bash("cd project/work; git fsck --strict 2>&1; git status -sb; git log -1 --format='%s %an <%ae>'");
    assert_eq!(judged, "## mend\nMend tellin <tellin@localhost>\n");
}

#[test]
fn hooks_and_aliases_run_in_the_sandbox() {
    let place =
        repository("printf '#!/bin/sh\\necho $PWD; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    let script = "git -c alias.where='!pwd' where; git commit --allow-empty -m no; git log -1 --format=%s";
    assert_eq!(inside(&place, &[], script), (0, "/repo/work\nsecond\n".into(), "/repo/work\n".into()));
}

#[test]
fn a_large_tree_shows_changes_at_both_ends_and_from_both_sides() {
    let place = repository(
        "for d in {10..39}; do mkdir d$d; for f in {10..39}; do echo $f > d$d/$f; done; done; git add .; git commit -qm many
        echo more >> d10/10; echo more >> d39/39; rm d38/20; chmod +x d37/11; rm -r d36; ln -s d35 d36",
    );
    let script = "git status -s; echo again >> d39/38; rm d39/37; git diff --name-status";
    assert_eq!(inside(&place, &[], script).1, place.bash(&format!("cd project/work; {script}")));
}
