//! `tellin plugin`, and the guests' absence.

use std::process::Command;

use crate::place::Place;

const REPLACER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/plugins/replace.wasm");

#[test]
fn a_plugin_is_listed_pinned_and_called_on_a_mount() {
    let place = Place::new("echo old > a");
    let (status, listing, _) = place.tellin(&["plugin", "list", REPLACER]);
    let (hash, tool) = listing.split_once('\n').unwrap();
    assert!(status == 0 && tool.starts_with("replace\tReplace exact text"), "{listing}");
    assert_eq!(&hash["sha256=".len()..], &place.bash(&format!("sha256sum < '{REPLACER}'"))[..64]);

    let call = |grants: &str| {
        let (plugin, input) = (format!("{REPLACER}:{grants}"), r#"{"search": "old", "replace": "new"}"#);
        place.tellin(&[
            "plugin",
            "call",
            "--mount",
            "project:/repo",
            "--cwd",
            "/repo",
            "--apply",
            &plugin,
            "replace",
            input,
        ])
    };
    for (grants, status, cause) in
        [("", 1, "`shell'"), ("shell", 1, "`write'"), ("shell,write,sha256=00", 2, "SHA-256")]
    {
        let refused = call(grants);
        assert!(refused.0 == status && refused.2.contains(cause), "{refused:?}");
    }
    assert_eq!(call(&format!("shell,write,{hash}")).1, "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n");
    assert_eq!(std::fs::read(place.path().join("project/a")).unwrap(), b"new\n");
}

#[test]
fn without_the_guests_python_says_what_to_run() {
    let empty = tempfile::tempdir().unwrap();
    let mut tellin = Command::new(env!("CARGO_BIN_EXE_tellin"));
    let output = tellin.env("TELLIN_GUESTS", empty.path()).args(["-c", "python3 -c pass"]).output().unwrap();
    assert_eq!(output.status.code(), Some(127));
    assert!(String::from_utf8_lossy(&output.stderr).contains("`tellin guests install`"));
}
