use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use super::Home;

const SOCKET: &str = "run/tellin/daemon.sock";

fn frame(json: &str) -> Vec<u8> {
    [&(json.len() as u32).to_be_bytes(), json.as_bytes()].concat()
}

fn status_request(version: u32, key: &str) -> Vec<u8> {
    frame(&format!(r#"{{"version":{version},"body":{{"key":"{key}","request":"status"}}}}"#))
}

/// All that the daemon says before it hangs up.
fn answer(home: &Home, bytes: &[u8]) -> String {
    let (mut stream, mut answer) = (UnixStream::connect(home.path(SOCKET)).unwrap(), Vec::new());
    _ = stream.write_all(bytes);
    _ = stream.read_to_end(&mut answer);
    String::from_utf8_lossy(&answer).into_owned()
}

#[test]
fn a_bad_message_drops_that_client_only() {
    let home = Home::new();
    let mut shell = home.shell("zid");
    shell.line();
    let (daemon, key) = (home.daemon(), fs::read_to_string(home.path("run/tellin/key")).unwrap());
    let mut stalled = UnixStream::connect(home.path(SOCKET)).unwrap();
    stalled.write_all(&[0, 0, 1, 0, b'{']).unwrap();
    for (bytes, wanted) in [
        (status_request(1, &key), r#""shells":1"#),
        (status_request(2, &key), "version 2 of the protocol"),
        (status_request(1, ""), "the key is wrong"),
        (frame(""), "malformed"),
        (frame("not JSON"), "malformed"),
        (frame(&"[".repeat(100_000)), "malformed"),
        (frame(r#"{"version":1,"body":7}"#), "malformed"),
        (vec![0xff; 4], "over the limit"),
    ] {
        let answer = answer(&home, &bytes);
        assert!(answer.contains(wanted), "{wanted}: {answer}");
    }
    home.output("zsend 1 still here");
    assert_eq!((shell.end(), home.daemon()), ("[shell:2] still here\n".into(), daemon));
    assert_eq!(home.log().matches("dropped a client").count(), 7);
}

#[cfg(target_os = "linux")]
#[test]
#[allow(unsafe_code)]
fn other_users_are_refused() {
    let home = Home::new();
    home.output("zid");
    let mode = |name| fs::metadata(home.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["run/tellin", SOCKET, "run/tellin/key", "state/tellin/jobs"].map(mode), [0o700, 0o600, 0o600, 0o700]);
    let request = status_request(1, &fs::read_to_string(home.path("run/tellin/key")).unwrap());
    for name in ["", "run", "run/tellin", SOCKET] {
        fs::set_permissions(home.path(name), fs::Permissions::from_mode(0o777)).unwrap();
    }
    let as_nobody = || {
        // SAFETY: it takes only numbers. Unlike the C function, the bare call changes this thread alone.
        let is_nobody = unsafe { libc::syscall(libc::SYS_setresuid, -1, 65534, -1) } == 0;
        is_nobody.then(|| answer(&home, &request))
    };
    // Only root can be another user.
    if let Some(answer) = std::thread::scope(|scope| scope.spawn(as_nobody).join().unwrap()) {
        assert!(answer.contains("belongs to user 65534"), "{answer}");
    }
}
