//! The network's flags, against a server on loopback.

use std::fs;
use std::sync::mpsc;

use crate::{run, web};

#[test]
fn a_secret_comes_from_the_hosts_variable_and_is_kept_nowhere() {
    let (sender, keys) = mpsc::channel();
    let address = web::serve(move |request| {
        let key = format!("Key: {}", request.field("Key").unwrap_or_default());
        sender.send(key.clone()).unwrap();
        web::sized(key.as_bytes())
    });
    let directory = tempfile::tempdir().unwrap();
    let [audit, state] = ["audit", "state"].map(|name| directory.path().join(name).display().to_string());
    let (secret, script) = (format!("http://{address} Key: $HOST_SECRET"), format!("curl {address} | tee f"));
    let grants = ["--allow-net", &address, "--secret", &secret, "--audit", &audit, "--state", &state];
    assert_eq!(run(&[&grants[..], &["-c", &script]].concat()), (0, "Key: ******".into(), String::new()));
    let message = "tellin: download limit of 4 bytes exceeded; raise `download` to allow more\n";
    assert_eq!(run(&[&grants[..], &["--download", "4", "-c", &script]].concat()), (125, String::new(), message.into()));
    assert_eq!(Vec::from_iter(keys.try_iter()), ["Key: leaked"; 2]);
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
