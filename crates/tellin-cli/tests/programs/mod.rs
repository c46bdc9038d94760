//! Other people's shell programs, as Debian has them, beside the real bash.

use std::fs;
use std::path::Path;

use crate::place::Place;

const INSTALLED: [&str; 3] = ["/usr/share", "/usr/libexec/bats-core", "/usr/lib/bats-core"];

/// Runs a script in both shells. `sign` is in what it prints when it has got to do its work.
fn compare(script: &str, sign: &str) {
    let place = Place::new("");
    fs::write(place.path().join("script"), script).unwrap();
    let theirs = place.bash(
        r#"cd project; env -i HOME="$PWD" PATH=/usr/bin:/bin LC_ALL=C.UTF-8 TZ=UTC BIN=/usr/bin bash ../script 2>&1 |
            sed "s|$PWD|/home/user|g""#,
    );
    assert!(theirs.contains(sign), "{theirs}");
    let mounts = INSTALLED.map(|path| format!("--mount={path}:{path}:ro"));
    let flags = ["--mount=/usr/bin:/mnt/bin:ro", "--env=BIN=/mnt/bin", "--timeout=300", "script"];
    let (status, ours, errors) = place.tellin(&[&mounts.each_ref().map(String::as_str)[..], &flags].concat());
    assert_eq!((status, ours, &*errors), (0, theirs, ""));
}

#[test]
fn bats_passes_fails_and_skips() {
    compare(include_str!("bats.sh"), "ok 5 a skipped test # skip not today");
}

#[test]
fn shunit2_passes_fails_and_skips() {
    compare(include_str!("shunit2.sh"), "FAILED (failures=");
}

#[test]
fn config_sub_and_config_guess_name_systems() {
    compare(include_str!("config.sh"), "\nlinux-gnu\n");
}

#[test]
fn shtool_does_its_jobs() {
    compare(include_str!("shtool.sh"), "uno\ndos\n");
}

#[test]
fn neofetch_draws() {
    compare(include_str!("neofetch.sh"), "Neofetch 7");
}

#[cfg(target_os = "linux")]
#[test]
fn configure_finds_the_same_with_the_hosts_compiler() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/configure.ac");
    let place = Place::new(&format!("cp {source:?} .; echo 'LIBS=@LIBS@' > Makefile.in; autoconf; autoheader"));
    let script = "./configure --enable-extra; cat config.h Makefile";
    let flags = [
        "--mount=project:/repo",
        "--cwd=/repo",
        "--allow-run=cc",
        "--run-built",
        "--timeout=300",
        "--record=journal",
        "-c",
        script,
    ];
    let ours = place.tellin(&flags);
    let theirs = place.bash(&format!("cd project; env -i PATH=/usr/bin:/bin bash -c '{script}'"));
    assert!(theirs.contains("#define HAVE_STRNDUP 1"));
    assert_eq!(ours, (0, theirs, String::new()));
    assert_eq!(place.tellin(&["--replay=journal", "-c", script]), ours);
}

#[test]
fn every_installed_script_parses_as_bash_judges_it() {
    let place = Place::new("");
    let list = r#"find /usr/bin /usr/share -type f -size -2M -readable -print0 |
        xargs -0 gawk '/^#! ?\/(usr\/)?bin\/(env )?(ba|da)?sh( |$)/ || FILENAME ~ /\.(ba)?sh$/ { print FILENAME } { nextfile }'"#;
    let judge = r#"while read -r file; do bash -n "$ROOT$file" 2> /dev/null; echo "$file $?"; done"#;
    let theirs = place.bash(&format!("{list} 2> /dev/null > list; set +e; {judge} < list"));
    assert!(theirs.lines().count() > 50);
    let ours =
        place.bash(&format!("$TELLIN --mount /usr:/mnt/usr:ro --env ROOT=/mnt --timeout 300 -c '{judge}' < list"));
    assert_eq!(Vec::from_iter(ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs)), []);
    assert_eq!(ours.len(), theirs.len());
}

#[cfg(all(feature = "git", feature = "wasm"))]
#[test]
fn a_python_project_goes_through_the_whole_loop() {
    let (place, real) = (Place::new(""), Place::new(""));
    let downloads = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/wheels").canonicalize().unwrap();
    let script = include_str!("project.sh");
    fs::write(real.path().join("script"), script).unwrap();
    let theirs = real.bash(&format!(
        r#"export DOWNLOADS={downloads:?} GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null LC_ALL=C.UTF-8
        cd project; PYTHONPATH=$(printf %s: "$DOWNLOADS"/*.whl) bash ../script"#
    ));
    assert!(theirs.contains("test_third\n1 failed\n") && theirs.contains("+def third"), "{theirs}");

    let script = format!("pip install -q /mnt/{{pytest,pluggy,iniconfig,packaging,pygments}}-*.whl\n{script}");
    let mount = format!("--mount={}:/mnt:ro", downloads.display());
    let flags = [&mount, "--env=DOWNLOADS=/mnt", "--cwd=/repo", "--record=journal", "-c", &script];
    let ours = place.tellin(&[&crate::place::STORED[..], &flags].concat());
    assert_eq!(ours, (0, theirs, String::new()));
    assert!(place.tree().is_empty());
    assert!(place.stored(&["diff", &mount]).1.contains("\n+def third(seq):\n"));
    assert_eq!(place.stored(&["apply", "--allow-hooks", &mount]).0, 0);
    let judge = "cd project; git fsck --strict; git status --short; git log --format=%H";
    assert_eq!(place.bash(judge), real.bash(judge));
    assert_eq!(place.tellin(&["--replay=journal", "-c", &script]), ours);
}
