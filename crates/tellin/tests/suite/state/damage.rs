//! A state file is untrusted.

use tellin::{ErrorClass, MountMode, Policy, Sandbox};

use super::{EVERYTHING, INSPECTION, mounted, printed, project};

fn state_after(script: &str) -> Vec<u8> {
    let mut sandbox = Sandbox::new();
    printed(&mut sandbox, script);
    sandbox.clear_history();
    sandbox.export_state().unwrap()
}

fn refusal(policy: Policy, state: &[u8]) -> String {
    let mut sandbox = Sandbox::builder().policy(policy).build().unwrap();
    printed(&mut sandbox, "live=1; echo 2 > live");
    let error = sandbox.import_state(state).unwrap_err();
    assert_eq!(printed(&mut sandbox, "echo $live; ls; cat live"), "1\nlive\n2\n");
    error.to_string().strip_prefix("cannot import the state: ").unwrap().to_owned()
}

/// A state of one frame, changed by `edit` and given good checksums again.
fn forged(state: &[u8], edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut payload = state[16..state.len() - 4].to_vec();
    edit(&mut payload);
    let length = payload.len() as u32;
    [&state[..8], &length.to_le_bytes(), &(!length).to_le_bytes(), &payload, &crc32fast::hash(&payload).to_le_bytes()]
        .concat()
}

fn replaced(state: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    forged(state, |payload| {
        let start = payload.windows(old.len()).position(|window| window == old).unwrap();
        payload[start..start + old.len()].copy_from_slice(new);
    })
}

#[test]
fn every_truncation_and_every_change_of_one_byte_is_refused() {
    let state = state_after("echo text > file; name=value; f() { :; }");
    let mut sandbox = Sandbox::new();
    for length in 0..state.len() {
        let error = sandbox.import_state(&state[..length]).unwrap_err().to_string();
        assert!(error.contains("cut short"), "{length}: {error}");
    }
    let mut random = fastrand::Rng::with_seed(1);
    for position in 0..state.len() {
        // Every value in the header and the frame's head and tail, where a checksum is not what refuses.
        let is_framing = position < 16 || position >= state.len() - 4;
        for difference in if is_framing { Vec::from_iter(1..=255) } else { vec![1, 0x80, random.u8(1..)] } {
            let mut changed = state.clone();
            changed[position] ^= difference;
            let error = sandbox.import_state(&changed).unwrap_err().to_string();
            assert!(position < 8 || error.contains("damaged: a checksum"), "{position}: {error}");
        }
    }
    assert_eq!(printed(&mut sandbox, "ls; echo $name"), "\n");
    sandbox.import_state(&state).unwrap();
    assert_eq!(printed(&mut sandbox, "ls; echo $name"), "file\nvalue\n");
}

#[test]
fn frames_cannot_be_dropped_repeated_or_added() {
    let state = state_after("seq 200000 > numbers");
    let frame = 8 + (256 << 10) + 4;
    let (first, second) = (8 + frame, 8 + 2 * frame);
    for changed in [[&state[..first], &state[second..]].concat(), [&state[..second], &state[first..]].concat()] {
        assert_eq!(refusal(Policy::new(), &changed), "it is damaged: a checksum does not match");
    }
    assert_eq!(refusal(Policy::new(), &state[..second]), "it is cut short");
    assert_eq!(refusal(Policy::new(), &[&state[..], b"\n"].concat()), "it is damaged: it goes on after its end");
}

#[test]
fn each_cause_is_named() {
    let state = state_after("mkdir QQ; echo text > QQ/file; shopt -s nullglob; f() { echo; }");
    let newer = [b"WSND\x04\0\0\0", &state[8..]].concat();
    for (state, cause) in [
        (&b""[..], "it is cut short: it is empty"),
        (b"#!/bin/sh\n", "it is not a state file: it does not start with WSND"),
        (&newer, "it has format version 4, which needs a newer tellin"),
        (
            &replaced(&state, b"shell\x01", b"shell\x02"),
            "it has version 2 of a section \"shell\", which needs a newer tellin",
        ),
        (&replaced(&state, b"nullglob", b"fullglob"), "it has the option \"fullglob\", which needs a newer tellin"),
        (&replaced(&state, b"QQ", b".."), "it holds the path `..', which climbs out or is not valid"),
        (&replaced(&state, b"\x04file", b"\x04../f"), "it holds the path `../f', which climbs out or is not valid"),
        (&replaced(&state, b"function f () {", b"touch /tmp/x; {"), "it is malformed: a function cannot be read"),
    ] {
        assert_eq!(refusal(Policy::new(), state), cause);
    }
}

#[test]
fn a_path_of_an_overlay_cannot_climb_out() {
    let project = project();
    let mut sandbox = mounted(project.path(), MountMode::Overlay);
    printed(&mut sandbox, "mv /repo/folder/inner /repo/a");
    let state = replaced(&sandbox.export_state().unwrap(), b"\x0cfolder/inner", b"\x0c../../passwd");
    let policy = Policy::new().mount(project.path(), "/repo", MountMode::Overlay);
    assert_eq!(refusal(policy, &state), "it holds the path `../../passwd', which climbs out or is not valid");
}

#[test]
fn a_state_loads_under_the_current_limits() {
    let state = state_after("seq 100000 > numbers; touch {1..50}; for i in {1..9}; do list[i]=$i$(<numbers); done");
    assert_eq!(
        refusal(Policy::new().disk(64 << 10), &state),
        "disk limit of 64 KiB exceeded; raise `disk` to allow more"
    );
    assert_eq!(
        refusal(Policy::new().files(50), &state),
        "files limit of 50 files exceeded; raise `files` to allow more"
    );
    assert_eq!(
        refusal(Policy::new().memory(2 << 20), &state),
        "memory limit of 2 MiB exceeded; raise `memory` to allow more"
    );

    let understated = forged(&state_after("seq 20000 > numbers"), |payload| payload[12] = 0);
    assert_eq!(refusal(Policy::new(), &understated), "it is malformed: the files are more than their summary says");
}

#[test]
fn no_forgery_causes_a_panic() {
    let project = project();
    let mut sandbox = mounted(project.path(), MountMode::Overlay);
    printed(&mut sandbox, EVERYTHING);
    printed(&mut sandbox, "rm ~/work/sparse");
    sandbox.clear_history();
    let (state, mut random, mut accepted) = (sandbox.export_state().unwrap(), fastrand::Rng::with_seed(2), 0);
    let policy =
        Policy::new().mount(project.path(), "/repo", MountMode::Overlay).timeout(std::time::Duration::from_secs(2));
    for round in 0..1500 {
        let changed = forged(&state, |payload| {
            let position = random.usize(..payload.len());
            payload[position] = if random.bool() { random.u8(..12) } else { random.u8(..) };
        });
        let mut sandbox = Sandbox::builder().policy(policy.clone()).build().unwrap();
        match sandbox.import_state(changed) {
            Err(error) => assert!(!error.to_string().contains("panicked"), "{round}: {error}"),
            Ok(()) => {
                accepted += 1;
                let outcome = sandbox.run(INSPECTION);
                assert_ne!(outcome.error_class, Some(ErrorClass::Internal), "{round}: {:?}", outcome.error);
                assert!(sandbox.diff().err().is_none_or(|error| !error.to_string().contains("panicked")), "{round}");
            }
        }
    }
    assert!(accepted > 100, "{accepted}");
}
