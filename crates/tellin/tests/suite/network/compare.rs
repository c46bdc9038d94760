//! Each line of a script runs in tellin and with the real tools, against the same servers, and must print the same.

use tellin::{Policy, Sandbox};

use crate::real;
use crate::server::{Certificate, Server};

/// What depends on the time or on chance. The real curl also knows more encodings.
const STEADY: &str = r"s/[0-9]{4}-[0-9-]{5} [0-9:]{8}/DATE/; s/after [0-9]+ m/after N m/; s/\([0-9.]+ [KMG]?B\/s\)/(RATE)/
    s/ +[0-9.]+[ KMG]=[0-9.]+s$//; /^ +0K$/d; s/(time:|in) [0-9.]+s/\1 TIME/; s/-{24}[0-9a-f]{16}/BOUNDARY/
    s/, br, zstd//";

fn compare(lines: &str) {
    let servers = [
        ("U", Server::start()),
        ("V", Server::start()),
        ("S", Server::secure(Certificate::Issued)),
        ("OLD", Server::secure(Certificate::Expired)),
        ("OWN", Server::secure(Certificate::SelfSigned)),
    ];
    let policy = servers
        .iter()
        .fold(Policy::new(), |policy, (_, server)| policy.allow_net(&format!("localhost:{}", server.port)));
    let start =
        servers.iter().map(|(name, server)| format!("{name}={}; {name}_CA='{}'\n", server.url, server.authority));
    let start: String = start.collect();
    let mut failures = Vec::new();
    for line in lines.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let script = format!(
            "{start} c() {{ curl -sS \"$@\"; echo \"[$?]\"; }}; w() {{ wget \"$@\"; echo \"[$?]\"; }}
            {{ {line}\n}} 2> .errors > .output; sed -E '{STEADY}' .output .errors"
        );
        let forget = || servers.iter().for_each(|(_, server)| server.forget_requests());
        forget();
        let real = real::in_temporary_directory(script.as_bytes());
        forget();
        let ours = Sandbox::builder().policy(policy.clone()).build().unwrap().run(&script);
        let expected = String::from_utf8_lossy(&real.stdout);
        assert!(!expected.is_empty() && !expected.contains("command not found"), "{line}: {real:?}");
        if ours.stdout != real.stdout {
            failures.push(format!(
                "### {line}\n--- real\n{expected}\n--- ours\n{}{:?}",
                ours.stdout_text(),
                ours.error
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn curl_does_what_the_real_one_does() {
    compare(include_str!("curl.sh"));
}

#[test]
fn wget_does_what_the_real_one_does() {
    compare(include_str!("wget.sh"));
}
