//! The network's flags, against a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{fs, thread};

use crate::run;

#[test]
fn a_secret_comes_from_the_hosts_variable_and_is_kept_nowhere() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let server = thread::spawn(move || {
        let answer = |_| {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let key: String = lines.filter(|line| line.starts_with("Key:")).collect();
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{key}", key.len()).map(|()| key).unwrap()
        };
        [(); 2].map(answer)
    });
    let directory = tempfile::tempdir().unwrap();
    let [audit, state] = ["audit", "state"].map(|name| directory.path().join(name).display().to_string());
    let (secret, script) = (format!("http://{address} Key: $HOST_SECRET"), format!("curl {address} | tee f"));
    let grants = ["--allow-net", &address, "--secret", &secret, "--audit", &audit, "--state", &state];
    assert_eq!(run(&[&grants[..], &["-c", &script]].concat()), (0, "Key: ******".into(), String::new()));
    let message = "tellin: download limit of 4 bytes exceeded; raise `download` to allow more\n";
    assert_eq!(run(&[&grants[..], &["--download", "4", "-c", &script]].concat()), (125, String::new(), message.into()));
    assert_eq!(server.join().unwrap(), ["Key: leaked"; 2]);
    let [audit, state] = [audit, state].map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned());
    assert!(audit.contains("network.request") && !audit.contains("leaked") && !state.contains("leaked"));
}

#[test]
fn a_malformed_rule_or_secret_runs_nothing() {
    for (flag, value) in [("--allow-net", "a.*"), ("--deny-net", "a.test:x"), ("--secret", "https://a.test K: hunter2")]
    {
        let (status, output, errors) = run(&[flag, value, "-c", "echo ran"]);
        assert_eq!((status, &*output), (2, ""));
        assert!(errors.starts_with("tellin: invalid ") && !errors.contains("hunter2"), "{errors}");
    }
}
