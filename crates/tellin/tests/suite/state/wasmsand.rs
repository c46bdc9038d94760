//! Versions 1 and 2.

use tellin::{MountMode, Policy, Sandbox};

use super::{mounted, printed, project};

const DOCUMENT: &str = r#"{"version": 1, "files": [
    {"path": "/home/user/locked", "data": "", "type": "dir", "permissions": 320},
    {"path": "/home/user/locked/caf\u00e9", "data": "aGVsbG8K", "type": "file"},
    {"path": "/opt/new/run.sh", "data": "ZWNobyByYW4K", "type": "file", "permissions": 493},
    {"path": "/tmp/bytes", "data": "\/wA=", "type": "file"}, {"path": "/dev", "data": "", "type": "dir"}
], "env": [["GREETING", "hi there"], ["PWD", "/opt/new"]]}"#;

fn version(number: u32, json: &str) -> Vec<u8> {
    let checksum = crc32fast::hash(json.as_bytes()).to_le_bytes();
    [b"WSND", &number.to_le_bytes(), &checksum[..if number == 2 { 4 } else { 0 }], json.as_bytes()].concat()
}

fn one_file(path: &str, data: &str) -> Vec<u8> {
    version(2, &format!(r#"{{"version": 2, "files": [{{"path": "{path}", "data": "{data}", "type": "file"}}]}}"#))
}

#[test]
fn both_versions_are_read() {
    for number in [1, 2] {
        let mut sandbox = Sandbox::new();
        sandbox.run("touch old; stale=1");
        sandbox.import_state(version(number, DOCUMENT)).unwrap();
        let script =
            "./run.sh; cd; ls; stat -c %a locked; cat locked/café; xxd -p /tmp/bytes; printenv GREETING; echo $stale";
        assert_eq!(printed(&mut sandbox, script), "ran\nlocked\n500\nhello\nff00\nhi there\n\n");
    }
}

#[test]
fn bad_ones_are_refused_with_the_cause() {
    let mut flipped = version(2, DOCUMENT);
    flipped[40] ^= 1;
    for (state, cause) in [
        (flipped, "it is damaged: its checksum does not match"),
        (version(1, &DOCUMENT[..90]), "it is cut short"),
        (version(1, r#"{"version": 1}"#), "it is malformed: missing field `files`"),
        (one_file("/tmp/../../etc/x", ""), "it holds the path `/tmp/../../etc/x', which climbs out"),
        (one_file("../x", ""), "it holds the path `../x', which climbs out"),
        (one_file("/dev/null", ""), "its `/dev/null' cannot be made: Read-only file system"),
        (one_file("/tmp/x", "!!!!"), "it is malformed: the base64 of `/tmp/x'"),
        (one_file("/tmp/x", &"AAAA".repeat(400)), "disk limit of 1 KiB exceeded"),
    ] {
        let mut sandbox = Sandbox::builder().policy(Policy::new().disk(1024)).build().unwrap();
        let error = sandbox.import_state(state).unwrap_err().to_string();
        assert!(error.starts_with(&format!("cannot import the state: {cause}")), "{error}");
    }
}

#[test]
fn a_stored_path_never_leads_into_a_mount() {
    let project = project();
    let error = mounted(project.path(), MountMode::ReadWrite).import_state(one_file("/repo/kept", "")).unwrap_err();
    assert!(error.to_string().ends_with("the mount there would hide"), "{error}");
    assert_eq!(std::fs::read(project.path().join("kept")).unwrap(), b"kept\n");
}
