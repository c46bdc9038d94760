//! State files and journals. The input is the records alone, and gets good frames here, or nothing would pass the checksum.

use std::fs;

use tellin::{Call, MountMode, Sandbox};

use crate::{TIMEOUT, policy, run, seeds, survives, well_formed};

const STATE: &[u8] = b"WSND\x03\0\0\0";
const JOURNAL: &[u8] = b"TLNJ\x01\0\0\0";
const INSPECTION: &str =
    "ls -lR . /repo; head -c 99 * */*; declare -p; declare -f; alias; dirs; hash; history; rm -r *";

thread_local! {
    static PLACE: tempfile::TempDir = tempfile::tempdir().unwrap();
}

fn framed(header: &[u8], payload: &[u8]) -> Vec<u8> {
    let length = payload.len() as u32;
    [header, &length.to_le_bytes(), &(!length).to_le_bytes(), payload, &crc32fast::hash(payload).to_le_bytes()].concat()
}

fn payloads(file: &[u8]) -> Vec<u8> {
    let (mut rest, mut joined) = (&file[8..], Vec::new());
    while let Some((length, after)) = rest.split_first_chunk() {
        let length = u32::from_le_bytes(*length) as usize;
        joined.extend(&after[4..4 + length]);
        rest = &after[8 + length..];
    }
    joined
}

fn released(name: &str) -> Vec<u8> {
    payloads(&fs::read(seeds::project_file("crates/tellin/tests/released").join(name)).unwrap())
}

/// An input that starts as JSON does is taken for version 1.
pub fn state(input: &[u8]) {
    let policy = PLACE.with(|place| policy().mount(place.path(), "/repo", MountMode::Overlay));
    let mut sandbox = Sandbox::builder().policy(policy).seed(1).build().unwrap();
    let file = if input.starts_with(b"{") { [b"WSND\x01\0\0\0", input].concat() } else { framed(STATE, input) };
    if sandbox.import_state(file).is_ok() {
        drop(sandbox.diff());
        let again = sandbox.export_state().unwrap();
        sandbox.import_state(again).unwrap();
        run(&mut sandbox, Call::new(INSPECTION));
    }
}

pub fn states() -> Vec<Vec<u8>> {
    let after = |script: &Vec<u8>| {
        let mut sandbox = crate::sandbox();
        run(&mut sandbox, Call::new(script));
        survives(&mut sandbox);
        sandbox.clear_history();
        payloads(&sandbox.export_state().unwrap())
    };
    let mut scripts = seeds::scripts(|area| matches!(area, "shell" | "filesystem"));
    scripts.push(b"emulate zsh; typeset -U -F3 a=1; typeset -T B b; f() print -r $1; setopt rcquotes".into());
    let mut states = Vec::from_iter(scripts.iter().rev().step_by(10).map(after).filter(|state| state.len() < 4096));
    states.push(released("state-3.wsnd"));
    states.push(
        br#"{"version":1,"files":[{"path":"/tmp/a","data":"aGkK","type":"file","permissions":420}],"env":[["A","b"]]}"#
            .into(),
    );
    states
}

pub fn journal(input: &[u8]) {
    let path = PLACE.with(|place| place.path().join("journal"));
    fs::write(&path, framed(JOURNAL, input)).unwrap();
    drop(tellin::describe_journal(&path));
    let Ok(mut replay) = Sandbox::builder().policy(policy()).replay(&path) else { return };
    while let Ok(Some(call)) = replay.next_call() {
        let Ok(outcome) = replay.run(call.timeout(TIMEOUT).cancel_when(|| true)) else { break };
        well_formed(outcome);
    }
}

pub fn journals() -> Vec<Vec<u8>> {
    let recorded = |script: &str| {
        let place = tempfile::tempdir().unwrap();
        let (path, mount) = (place.path().join("journal"), place.path().join("mount"));
        fs::create_dir(&mount).and_then(|()| fs::write(mount.join("a"), "text\n")).unwrap();
        let policy = policy().mount(mount, "/repo", MountMode::ReadWrite);
        let mut sandbox = Sandbox::builder().policy(policy).record(&path).build().unwrap();
        sandbox.write_file("given", "1").and_then(|()| sandbox.set_env("A", "b")).unwrap();
        assert!(sandbox.run_with(Call::new(script).stdin("line\n")).unwrap().success());
        sandbox.close().unwrap();
        payloads(&fs::read(path).unwrap())
    };
    let scripts = [
        "read a; date; echo $RANDOM; sleep 0.001",
        "cd /repo; ls -l; cat a > b; ln -s a c; readlink c; mv a d; rm b",
        "f() { date; cat /repo/a; }; seq 2 | from lines | par-each f",
    ];
    scripts.map(recorded).into_iter().chain([released("journal-1.tlnj")]).collect()
}
