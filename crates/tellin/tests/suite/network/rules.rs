//! Grants and denials, on a stub that can neither look up a name nor make a connection.

use std::any::Any;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use tellin::{Approval, NoticeKind, Outcome, Policy, Sandbox};
use tellin_kernel::Remote;
use tellin_kernel::network::{Client, Order, Reply, Url, percent_decode, without_userinfo};

const PUBLIC: &str = "93.184.216.34";

/// Every name has the same addresses. A query is a place to redirect to, if the path is `/to`.
struct Stub {
    addresses: Vec<IpAddr>,
    calls: Mutex<Vec<String>>,
}

impl Client for Stub {
    fn resolve(&self, name: &str, remote: Remote<Reply>) -> Box<dyn Any> {
        self.calls.lock().unwrap().push(format!("look up {name}"));
        remote.replies.send(Reply::Resolved(self.addresses.clone())).unwrap();
        Box::new(())
    }

    fn send(&self, Order { request, addresses, takes_secrets, .. }: Order, remote: Remote<Reply>) -> Box<dyn Any> {
        let closes = request.headers.contains(&(b"Connection".to_vec(), b"close".to_vec()));
        let notes = [(closes, " closing"), (takes_secrets && self.has_secret_for(&request.url), " with the secret")];
        let notes: String = notes.iter().filter(|note| note.0).map(|note| note.1).collect();
        self.calls.lock().unwrap().push(format!("{} {} {addresses:?}{notes}", request.method, request.url));
        let location =
            request.url.query().filter(|_| request.url.path() == "/to").map(|query| percent_decode(query.as_bytes()));
        let head = location.map_or(b"HTTP/1.1 200 OK\r\n\r\n".to_vec(), |to| {
            [b"HTTP/1.1 302 Found\r\nLocation: ", &to[..], b"\r\n\r\n"].concat()
        });
        let secured = request.url.is_secure().then_some(Reply::Secured);
        let replies = [Reply::Connected(addresses[0])]
            .into_iter()
            .chain(secured)
            .chain([Reply::Head(head), Reply::End { received: 0 }]);
        replies.for_each(|reply| remote.replies.send(reply).unwrap());
        Box::new(())
    }

    fn has_secret_for(&self, url: &Url) -> bool {
        url.host() == "vault.test"
    }
}

/// `rules` has ` | ` between them, and `!` before a denial. Gives the outcome, and what the stub was asked.
fn run(rules: &str, addresses: &str, script: &str) -> (Outcome, Vec<String>) {
    let stub = stub(addresses);
    let add = |policy: Policy, rule: &str| match rule.strip_prefix('!') {
        Some(rule) => policy.deny_net(rule),
        None => policy.allow_net(rule),
    };
    let policy = rules.split(" | ").filter(|rule| !rule.is_empty()).fold(Policy::new(), add).stub_network(stub.clone());
    let outcome = Sandbox::builder().policy(policy).build().unwrap().run(script);
    (outcome, stub.calls.lock().unwrap().clone())
}

fn stub(addresses: &str) -> Arc<Stub> {
    Arc::new(Stub {
        addresses: addresses.split(' ').map(|address| address.parse().unwrap()).collect(),
        calls: Mutex::default(),
    })
}

/// Each request is curl's arguments. One that is denied must not even be looked up.
fn check(rules: &str, allowed: &[&str], denied: &[&str]) {
    for (request, status) in
        allowed.iter().map(|request| (request, 0)).chain(denied.iter().map(|request| (request, 126)))
    {
        let (outcome, calls) = run(rules, PUBLIC, &format!("set -f; curl -gsS {request}"));
        assert_eq!(
            (outcome.exit_code, calls.is_empty()),
            (status, status != 0),
            "{rules}: {request}: {}",
            outcome.stderr_text()
        );
    }
}

#[test]
fn a_grant_covers_its_host_and_ports() {
    check(
        "a.test",
        &["a.test", "https://A.Test./x", "http://a.test:80", "u:p@a.test", "http://%61.test"],
        &[
            "b.test",
            "x.a.test",
            "xa.test",
            "a.test:81",
            "http://a.test:443",
            "a.test@b.test",
            "a.test:80@b.test",
            "'b.test#a.test'",
            "b.test?a.test",
            PUBLIC,
        ],
    );
    check("*.a.test", &["x.a.test", "y.x.a.test"], &["a.test", "xa.test", "a.test.b.test"]);
    check("a.test:81 | b.test:*", &["a.test:81", "https://a.test:81", "b.test:7"], &["a.test"]);
    check(
        "https://a.test | http://10.0.0.1",
        &["https://a.test", "10.0.0.1"],
        &["a.test", "https://a.test:8443", "10.0.0.1:81"],
    );
    check(
        "10.0.0.1",
        &["10.0.0.1:7", "012.0.0.1", "0xa000001", "10.1", "[::ffff:10.0.0.1]"],
        &["10.0.0.2", "010.0.0.1", "[64:ff9b::a00:1]"],
    );
    check("[fd00::1]:80", &["[FD00:0::1]"], &["[fd00::2]", "[fd00::1]:81"]);
    check(
        "localhost:81",
        &["localhost:81", "x.localhost:81", "127.0.0.2:81", "[::1]:81"],
        &["localhost", "0.0.0.0:81"],
    );
    check(
        "* | *.localhost",
        &["a.test", PUBLIC, "[2606:4700::1]"],
        &["localhost", "x.localhost", "LOCALHOST.", "127.1", "2130706433", "0", "a.test:81"],
    );
}

#[test]
fn a_grant_covers_its_methods_and_paths_however_they_are_read() {
    check(
        "GET,HEAD a.test/v1/",
        &["a.test/v1", "-I a.test/v1/x", "a.test/v%31/a%2Fb", "a.test/x/../v1/y?z=/../..", "'a.test/v1/x?_method=get'"],
        &[
            "a.test",
            "a.test/v10",
            "a.test/V1/",
            "a.test/v1/../x",
            "a.test/v1/%2e%2E/x",
            "a.test/v1/..%2fx",
            "a.test/v1/%252e%252e/x",
            "a.test/v1/%2525252e%2525252e/x",
            "'a.test/v1/..;/x'",
            r"'a.test/v1/..\x'",
            "a.test/v1/%c0%ae%c0%ae/x",
            "a.test/v1%2fx",
            "a.test//v1",
            "-d x a.test/v1",
            "-X get a.test/v1",
            "-H 'X-HTTP-Method-Override: DELETE' a.test/v1",
            "-H 'x_http_method: PUT' a.test/v1",
            "'a.test/v1?a&%5fmethod=delete'",
            "-H 'X-Original-URL: /x' a.test/v1",
        ],
    );
}

#[test]
fn a_denial_wins_however_the_request_is_spelt() {
    check(
        "*:* | !b.test | !*.c.test:81",
        &["a.test", "x.c.test"],
        &["b.test", "B.test.:81", "x.c.test:81", "-H 'Host: b.test' a.test"],
    );
    check(
        "a.test | !DELETE a.test",
        &["-X PUT a.test"],
        &["-X DELETE a.test", "-X delete a.test", "-H 'X-Method-Override: delete' a.test"],
    );
    check(
        "a.test | !a.test/admin",
        &["a.test/administer", "a.test/x/admin"],
        &[
            "a.test/admin",
            "a.test//Admin/x",
            "a.test/%61dmin",
            "a.test/admin%2fx",
            "'a.test/admin;x'",
            "a.test/x/%2e%2e/admin",
            "a.test/%2e/admin",
            "-H 'X-Rewrite-URL: /admin' a.test",
        ],
    );
    check("0.0.0.0 | 127.0.0.1 | localhost | !localhost", &[], &["0.0.0.0", "127.0.0.1", "localhost"]);
}

#[test]
fn a_host_header_is_judged_too() {
    check(
        "a.test | c.test",
        &["-H 'Host: A.test:80' a.test", "-H 'Host: c.test' a.test"],
        &["-H 'Host: b.test' a.test"],
    );
    check("10.0.0.1 | !c.test", &["-H 'Host: b.test' 10.0.0.1"], &["-H 'Host: c.test' 10.0.0.1"]);
}

#[test]
fn a_special_address_needs_a_grant_that_names_it() {
    let special = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.31.0.1 192.0.0.8 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 \
        :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1 fc00::1 fe80::1 fec0::1 ff02::1";
    for address in special.split(' ') {
        let (outcome, calls) = run("* | a.test | *.test", address, "curl -s a.test");
        assert_eq!((outcome.exit_code, calls), (126, vec!["look up a.test".to_owned()]), "{address}");
        let message = outcome.stderr_text();
        let grant = message.trim_end().rsplit_once("--allow-net ").unwrap().1.trim_matches('\'');
        assert_eq!(run(&format!("a.test | {grant}"), address, "curl -s a.test").0.exit_code, 0, "{grant}");
    }
    for address in ["9.255.255.255", "100.128.0.1", "172.32.0.1", "223.255.255.255", "64:ff9b::1.1.1.1", "2606:4700::1"]
    {
        assert_eq!(run("a.test", address, "curl -s a.test").0.exit_code, 0, "{address}");
    }
}

#[test]
fn only_the_addresses_that_passed_are_connected_to() {
    let addresses = format!("10.0.0.1 {PUBLIC} 127.0.0.1 1.2.3.4");
    assert_eq!(
        run("a.test | !1.2.3.4", &addresses, "curl a.test").1,
        ["look up a.test".to_owned(), format!("GET http://a.test/ [{PUBLIC}]")]
    );
    assert_eq!(run("a.test | localhost:81", "127.0.0.1", "curl a.test").0.exit_code, 126);
    assert_eq!(run("a.test | !1.2.3.4", "64:ff9b::1.2.3.4", "curl a.test").0.exit_code, 126);
    assert_eq!(run("localhost", PUBLIC, "curl -4 x.localhost").1, ["GET http://x.localhost/ [127.0.0.1]"]);
}

#[test]
fn every_route_to_a_request_needs_the_grant() {
    let routes = [
        "FETCH",
        "eval 'FETCH'",
        "echo FETCH | xargs env",
        "find . -exec FETCH ';'",
        "echo FETCH > f; source f",
        "echo $(FETCH)",
        "awk 'BEGIN { system(\"FETCH\") }'",
        "awk 'BEGIN { \"FETCH\" | getline }'",
        "bash -c 'FETCH'",
        "FETCH & wait",
        "cat <(FETCH)",
        "timeout 9 FETCH",
        "trap 'FETCH' EXIT",
    ];
    for fetch in ["curl -s b.test", "wget -q b.test", "curl -sL a.test/to?//b.test", "wget -q a.test/to?//b.test"] {
        for script in routes.map(|route| route.replace("FETCH", fetch)) {
            let (outcome, calls) = run("a.test", PUBLIC, &script);
            let message = "GET http://b.test/: denied; allow it with --allow-net b.test";
            let notices: Vec<_> = outcome.notices.iter().map(|notice| (notice.kind, &*notice.message)).collect();
            assert_eq!(notices, [(NoticeKind::Denied, message)], "{script}");
            assert!(outcome.stderr_text().contains(message), "{script}");
            assert!(!calls.iter().any(|call| call.ends_with("b.test") || call.contains("http://b.test")), "{script}");
            assert!(
                run("a.test | b.test", PUBLIC, &script).1.last().unwrap().starts_with("GET http://b.test/"),
                "{script}"
            );
        }
    }
}

#[test]
fn what_could_be_a_second_request_is_refused() {
    let requests = [
        r"-H $'A: b\r\nHost: b.test'",
        r"-A $'a\nb'",
        "-H 'A b: c'",
        "-X 'GET /x HTTP/1.1'",
        "-X CONNECT",
        "-H Host:",
        "-H 'Content-Length: +1' -d a",
        "-H 'Content-Length: 1' -H 'Transfer-Encoding: chunked' -d a",
        "-H 'Transfer-Encoding: gzip' -d a",
        "-H 'Content_Length: 1'",
    ];
    for request in requests {
        let (outcome, calls) = run("a.test", PUBLIC, &format!("curl {request} a.test"));
        assert_eq!(
            (outcome.exit_code, outcome.notices[0].kind, calls.len()),
            (2, NoticeKind::Unsupported, 0),
            "{request}"
        );
    }
    for url in [
        r"$'a.test/\r\nx'",
        r"'a.test\@b.test'",
        "a@b@a.test",
        "a.test%2f.b.test",
        "1.2.3.4.5",
        "256.1",
        "'[::1%25lo]'",
        "a..test",
    ] {
        let (outcome, calls) = run("*", PUBLIC, &format!("curl -g {url}"));
        assert_eq!((outcome.exit_code, calls.len()), (3, 0), "{url}");
    }
    assert_eq!(run("a.test", PUBLIC, "curl -H 'Content-Length: 1' -d ab a.test").0.exit_code, 2);
    assert!(run("GET a.test", PUBLIC, "curl -X GET -d x a.test").1[1].ends_with(" closing"));
}

#[test]
fn a_secret_goes_only_to_a_server_that_the_host_trusts() {
    assert!(run("*", PUBLIC, "curl https://vault.test").1[1].ends_with(" with the secret"));
    check(
        "*",
        &["-k https://a.test"],
        &["-k https://vault.test", "--cacert f https://vault.test", "-H 'Host: a.test' https://vault.test"],
    );
    assert_eq!(run("*", PUBLIC, "wget --no-check-certificate https://vault.test").0.exit_code, 126);
}

#[test]
fn a_malformed_rule_fails_the_build() {
    let rules = [
        "",
        "GET",
        "get a.test",
        "GET, a.test",
        "GET,,PUT a.test",
        "a.test b.test",
        "a.test,b.test",
        "a.test:",
        "a.test:0",
        "a.test:65536",
        "a.*",
        "*a.test",
        "*.*.test",
        "*.1.2.3.4",
        ".a.test",
        "::1",
        "[::1",
        "127.1",
        "010.0.0.1",
        "10.0.0.0/8",
        "ftp://a.test",
        "http:/a.test",
        "u:hunter2@a.test",
        "a.test/v1/*",
        "a.test/v1?x",
        "a.test/a/../b",
        "a.test//a",
        "a.test/%2e%2e",
        "bücher.test",
        "/v1",
    ];
    for rule in rules {
        for policy in [Policy::new().allow_net(rule), Policy::new().deny_net(rule)] {
            let error = Sandbox::builder().policy(policy).build().expect_err(rule).to_string();
            assert!(error.starts_with("invalid network rule") && !error.contains("hunter2"), "{error}");
        }
    }
}

#[test]
fn credentials_in_a_url_are_left_out_of_messages_and_events() {
    let (outcome, _) = run("", PUBLIC, "curl https://user:hunter2@a.test/x");
    assert_eq!(outcome.stderr_text(), "curl: GET https://a.test/x: denied; allow it with --allow-net a.test\n");
    for (text, shown) in [
        ("git clone 'https://token@a.test/x@y' me@b.test", "git clone 'https://***@a.test/x@y' me@b.test"),
        ("curl -d @f -F a=@b u:p@ss@a.test", "curl -d @f -F a=@b ***@a.test"),
        ("docker pull a:1@sha256:2", "docker pull a:1@sha256:2"),
    ] {
        assert_eq!(without_userinfo(text.to_owned()), shown);
    }
}

#[test]
fn each_hop_and_each_denial_is_audited_without_credentials() {
    let events = Arc::new(Mutex::new(Vec::new()));
    let (kept, policy) = (events.clone(), Policy::new().allow_net("a.test").stub_network(stub(PUBLIC)));
    let builder = Sandbox::builder().policy(policy).on_audit(move |event| {
        kept.lock().unwrap().push(event.clone());
        Ok(())
    });
    builder.build().unwrap().run("true\ncurl -L 'https://me:hunter2@a.test/to?/to?https://me:hunter2@b.test'");
    let events = events.lock().unwrap();
    let seen = events.iter().filter(|event| event.number("line") == Some(2) && !event.kind.starts_with("command"));
    let seen: Vec<_> = seen.map(|event| (event.kind, event.text("host").or(event.text("subject")).unwrap())).collect();
    let request = ("network.request", "a.test");
    assert_eq!(seen, [request, request, ("capability.denied", "GET https://b.test/")]);
    assert!(events.iter().all(|event| !event.to_json().contains("hunter2")), "{events:?}");
}

#[test]
fn a_request_that_cannot_be_audited_is_not_made() {
    let stub = stub(PUBLIC);
    let builder = Sandbox::builder().policy(Policy::new().allow_net("*").stub_network(stub.clone()));
    let builder = builder
        .on_audit(|event| if event.kind == "network.request" { Err(std::io::Error::other("full")) } else { Ok(()) });
    for url in ["a.test", PUBLIC] {
        assert!(builder.build().unwrap().run(format!("curl {url}")).error.unwrap().contains("full"));
    }
    assert!(stub.calls.lock().unwrap().is_empty());
}

#[test]
fn the_embedder_is_asked_about_the_name_and_then_about_a_private_address() {
    let (asked, stub) = (Arc::new(Mutex::new(Vec::new())), stub("10.0.0.1 10.0.0.2"));
    let (kept, policy) = (asked.clone(), Policy::new().deny_net("b.test").stub_network(stub.clone()));
    let builder = Sandbox::builder().policy(policy).on_approval(move |request| {
        kept.lock().unwrap().push(request.grant.clone());
        Approval::Always
    });
    assert_eq!(builder.build().unwrap().run("curl a.test a.test/x b.test").exit_code, 126);
    assert_eq!(*asked.lock().unwrap(), ["--allow-net a.test", "--allow-net 10.0.0.1:80"]);
    assert_eq!(stub.calls.lock().unwrap().last().unwrap(), "GET http://a.test/x [10.0.0.1]");
}
