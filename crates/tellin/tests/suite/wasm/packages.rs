//! `pkg`.

use std::sync::{Arc, Mutex};

use tellin::{NoticeKind, Policy, Sandbox};

use super::module;
use crate::server::Server;

/// A URL at which the server gives these bytes.
fn offer(server: &Server, bytes: &[u8]) -> String {
    let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", bytes.len());
    let encoded = String::from_iter(head.bytes().chain(bytes.iter().copied()).map(|byte| format!("%{byte:02x}")));
    format!("{}/raw?{encoded}", server.url)
}

fn seven() -> Vec<u8> {
    module("(call $exit (i32.const 7))")
}

fn granted(server: &Server) -> Policy {
    Policy::new().allow_pkg(&format!("127.0.0.1:{}", server.port))
}

/// With the module's URL in `$url`, and the kinds of the events that tell of packages.
fn watched(server: &Server, policy: Policy) -> (Sandbox, Arc<Mutex<Vec<String>>>) {
    let kinds = Arc::new(Mutex::new(Vec::new()));
    let log = kinds.clone();
    let builder = Sandbox::builder().policy(policy).on_audit(move |event| {
        log.lock().unwrap().extend(event.kind.strip_prefix("package.").map(str::to_owned));
        Ok(())
    });
    let mut sandbox = builder.build().unwrap();
    sandbox.set_env("url", offer(server, &seven())).unwrap();
    (sandbox, kinds)
}

#[test]
fn a_package_runs_at_once_is_listed_and_is_removed() {
    let server = Server::start();
    let (mut sandbox, events) = watched(&server, granted(&server));
    let outcome = sandbox.run(
        r#"pkg install "$url" --name seven; seven; echo $?; ls /usr/share/pkg/bin; pkg list | cut -f 1,2; pkg info seven | head -n 1
        jq -c --arg url "$url" 'map([.name, .url == $url, .size, (.installedAt | type)])' /usr/share/pkg/packages.json
        pkg remove seven; pkg list; seven 2> /dev/null; echo $?; pkg | head -n 1"#,
    );
    let size = seven().len();
    let expected = format!(
        "Installed seven ({size} bytes)\n7\nseven.wasm\nseven\t{size}\nname: seven\n[[\"seven\",true,{size},\"number\"]]\n\
         Removed seven\n127\nUsage: pkg install URL [--name NAME] [--sha256 HEX] [--shadow]\n"
    );
    assert_eq!(outcome.stdout_text(), expected, "{}", outcome.stderr_text());
    assert_eq!(*events.lock().unwrap(), ["install.start", "install.complete", "remove"]);
}

#[test]
fn a_package_survives_snapshot_fork_export_and_replay() {
    let (server, directory) = (Server::start(), tempfile::tempdir().unwrap());
    let journal = directory.path().join("journal");
    let mut sandbox = Sandbox::builder().policy(granted(&server)).record(&journal).build().unwrap();
    assert_eq!(sandbox.run(format!("pkg install '{}' --name seven; seven", offer(&server, &seven()))).exit_code, 7);
    drop(server);
    let (snapshot, fork, mut imported) = (sandbox.snapshot(), sandbox.fork(), Sandbox::new());
    imported.import_state(sandbox.export_state().unwrap()).unwrap();
    assert_eq!(sandbox.run("pkg remove seven; seven").exit_code, 127);
    sandbox.restore(&snapshot).unwrap();
    for mut sandbox in [sandbox, fork, imported] {
        assert_eq!(sandbox.run("pkg list | cut -f 1; seven; echo $?").stdout_text(), "seven\n7\n");
    }
    let mut replay = Sandbox::builder().replay(&journal).unwrap();
    let call = replay.next_call().unwrap().unwrap();
    assert_eq!(replay.run(call).unwrap().exit_code, 7);
}

#[test]
fn each_failed_install_has_its_code_is_audited_and_leaves_nothing() {
    let (server, other) = (Server::start(), Server::start());
    let install = |url: String| format!("pkg install '{url}' --name new");
    let plain = r#"pkg install "$url" --name new"#.to_owned();
    let library = wat::parse_str("(module)").unwrap();
    let open = || granted(&server);
    for (policy, script, code) in [
        (Policy::new(), plain.clone(), "DISABLED"),
        (Policy::new().allow_net("127.0.0.1:*"), plain.clone(), "DISABLED"),
        (Policy::new().packages(true).package_hosts([""; 0]), plain.clone(), "HOST_DENIED"),
        (open(), install(offer(&other, &seven())), "HOST_DENIED"),
        (open(), install(format!("{}/to/302?{}/hello", server.url, other.url)), "HOST_DENIED"),
        (open().package_size(10), plain.clone(), "TOO_LARGE"),
        (open().package_size(1000), install(format!("{}/endless", server.url)), "TOO_LARGE"),
        (open().package_count(0), plain.clone(), "LIMIT"),
        (open(), format!("{plain} --sha256 {}", "0".repeat(64)), "INTEGRITY"),
        (open(), format!("{plain} --name ../up"), "INVALID_NAME"),
        (open(), format!("{plain} --name ''"), "INVALID_NAME"),
        (open(), format!("{plain} --name grep"), "EXISTS"),
        (open(), install(format!("{}/status/404", server.url)), "NOT_FOUND"),
        (open(), install(format!("{}/status/500", server.url)), "DOWNLOAD"),
        (open(), install(format!("{}/hello", server.url)), "INVALID_MODULE"),
        (open(), install(offer(&server, &seven()[..40])), "INVALID_MODULE"),
        (open(), install(offer(&server, &library)), "INVALID_MODULE"),
        (open().disk(100), plain.clone(), "FILES"),
    ] {
        let (mut sandbox, events) = watched(&server, policy);
        let outcome = sandbox.run(&script);
        let is_told = outcome.stderr_text().starts_with(&format!("E_PKG_{code}: "));
        assert!(is_told || (code == "FILES" && outcome.error.is_some()), "{code}: {}", outcome.stderr_text());
        assert!(!outcome.success() && outcome.changes.is_empty(), "{code}: {outcome:?}");
        assert_eq!(outcome.notices.iter().any(|notice| notice.kind == NoticeKind::Denied), outcome.exit_code == 126);
        if is_told {
            assert_eq!(*events.lock().unwrap(), ["install.start", "install.denied"], "{code}");
        }
    }
    assert_eq!(other.requests(), [""; 0]);
}

#[test]
fn a_name_is_taken_once_and_a_command_is_shadowed_only_on_request() {
    let server = Server::start();
    let (mut sandbox, _) = watched(&server, granted(&server));
    let outcome = sandbox.run(
        r#"exec 2>&1; sum=$(pkg install "$url" --name a > /dev/null; sha256sum < /usr/share/pkg/bin/a.wasm)
        pkg install "$url" --name a | cut -d: -f1; pkg remove b; pkg install "$url" --name tac --shadow --sha256 "${sum%% *}" > /dev/null
        tac; echo $?; pkg remove tac; hash -r; seq 2 | tac; echo x > /usr/share/pkg/bin/a.wasm; curl -s "$url"; echo $?"#,
    );
    let printed = outcome.stdout_text();
    let lines = Vec::from_iter(printed.lines().map(|line| line.split(':').next().unwrap()));
    assert_eq!(lines[..6], ["E_PKG_EXISTS", "E_PKG_NOT_FOUND", "7", "Removed tac", "2", "1"], "{printed}");
    assert!(printed.contains("a.wasm: Permission denied") && printed.ends_with("126\n"), "{printed}");
}
