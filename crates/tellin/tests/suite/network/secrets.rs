//! Secrets reach their origin, and nothing else.

use tellin::{Call, Policy, Sandbox};

use crate::server::{Certificate, Server};

const VALUE: &str = "s3cr3t/t0ken+value";
const MASK: &str = "******************";

fn sandbox(origin: &Server, other: &Server) -> Sandbox {
    let policy = Policy::new().allow_net(&origin.url).allow_net(&other.url).trust_certificates(&origin.authority);
    let policy = policy.secret(&format!("{} Authorization: Bearer ${{TOKEN}}", origin.url), format!("{VALUE}\n"));
    let builder = Sandbox::builder().policy(policy).env("S", &origin.url).env("U", &other.url);
    assert!(!format!("{builder:?}").contains("s3cr3t"));
    builder.build().unwrap()
}

#[test]
fn a_secret_is_added_for_its_origin_alone() {
    let (origin, other) = (Server::secure(Certificate::Issued), Server::start());
    let outcome = sandbox(&origin, &other)
        .run("curl -sSL -H 'authorization: mine' $S/to/302?$U/to/307?$S/hello; wget -qO- $S/hello");
    assert_eq!(outcome.stdout_text(), "hello\nhello\n");
    let has_only_secret =
        |head: &String| head.contains(&format!("\r\nAuthorization: Bearer {VALUE}\r\n")) && !head.contains("mine");
    assert_eq!(origin.requests().iter().map(has_only_secret).collect::<Vec<_>>(), [true; 3]);
    assert_eq!(other.requests().iter().map(|head| head.contains("Bearer")).collect::<Vec<_>>(), [false]);
}

#[test]
fn a_secret_that_comes_back_is_masked() {
    let (origin, other) = (Server::secure(Certificate::Issued), Server::start());
    let mut sandbox = sandbox(&origin, &other);
    for (script, count) in [
        ("curl -sS $S/echo", 1),
        ("curl -sSv -D h $S/reflect 2>&1; cat h", 5),
        ("curl -sS --compressed $S/reflect/gzip", 1),
        ("curl -sS $S/reflect/gzip | gunzip", 1),
        ("wget -S -O- $S/reflect 2>&1", 3),
        ("curl -sS -o /dev/null -w '%header{seen}' $S/reflect", 1),
    ] {
        let outcome = sandbox.run(script);
        assert_eq!(
            (outcome.exit_code, outcome.stdout_text().matches(&format!("Bearer {MASK}")).count()),
            (0, count),
            "{script}"
        );
        assert!(!outcome.stdout_text().contains("s3cr3t") && outcome.stderr.is_empty(), "{script}");
    }
    let outcome = sandbox.run(r"curl -s -d 's3cr3t%2Ft0ken%2Bvalue s3cr3t\/t0ken+value s3cr3t' $U/echo | tail -n 1");
    assert_eq!(outcome.stdout_text(), format!("{MASK}**** {MASK}* s3cr3t"));
}

#[test]
fn a_body_that_cannot_be_searched_is_refused_and_others_are_unharmed() {
    let (origin, other) = (Server::secure(Certificate::Issued), Server::start());
    let script = "curl -s $S/header?Content-Encoding:br; echo $?; curl -s $U/header?Content-Encoding:br
        curl -s $S/bytes/1000000 | wc -c; curl -s $S/gzip/1000000 | gunzip | wc -c";
    assert_eq!(sandbox(&origin, &other).run(script).stdout_text(), "61\nhello\n1000000\n1000000\n");
}

#[test]
fn a_secret_is_not_sent_to_a_server_that_fails_verification() {
    let server = Server::secure(Certificate::Issued);
    let policy = Policy::new().allow_net(&server.url).secret(&format!("{} Key: $K", server.url), VALUE);
    let outcome = Sandbox::builder().policy(policy).build().unwrap().run(format!("curl {}", server.url));
    assert_eq!((outcome.exit_code, server.requests().len()), (60, 0));
}

#[test]
fn a_malformed_secret_fails_the_build_and_is_not_repeated() {
    let rules = [
        "https://a.test Key: s3cr3t",
        "https://a.test $K",
        "a.test Key: $K",
        "http://a.test Key: $K",
        "https://a.test/v1 Key: $K",
        "https://*.a.test Key: $K",
        "https://s3cr3t@a.test Key: $K",
        "https://a.test Host: $K",
        "https://a.test Key: $K $L",
        "s3cr3t",
    ];
    let values = ["abc", "s3cr3t\r\nHost: b.test"].map(|value| Policy::new().secret("https://a.test Key: $K", value));
    let unset = Policy::new().secret_from_env("https://a.test Key: $TELLIN_TEST_UNSET");
    for policy in rules.map(|rule| Policy::new().secret(rule, VALUE)).into_iter().chain(values).chain([unset]) {
        let error = Sandbox::builder().policy(policy).build().unwrap_err().to_string();
        assert!(error.starts_with("invalid secret: ") && !error.contains("s3cr3t"), "{error}");
    }
}

#[test]
fn a_journal_holds_no_secret_and_replays_with_the_server_stopped() {
    let (server, journal) = (Server::secure(Certificate::Issued), tempfile::NamedTempFile::new().unwrap());
    let policy = Policy::new().allow_net(&format!("GET,POST {}", server.url)).trust_certificates(&server.authority);
    let policy = policy.secret(&format!("{} Authorization: Bearer $TOKEN", server.url), VALUE).download(1 << 20);
    let script = r"curl -sSL -F a=$RANDOM $S/to/307?/echo & wget -O- $S/reflect; wait; curl -X PUT $S; curl -k $S
        curl -m 0.05 -w '%{time_total}\n' $S/stall; curl $S/endless | wc -c";
    let mut sandbox = Sandbox::builder().policy(policy).env("S", &server.url).record(journal.path()).build().unwrap();
    let recorded = sandbox.run(script);
    drop((sandbox, server));
    assert!(recorded.stdout_text().matches(MASK).count() == 2 && recorded.error.as_ref().unwrap().contains("download"));
    assert!(!String::from_utf8_lossy(&std::fs::read(journal.path()).unwrap()).contains("s3cr3t"));
    let replayed = Sandbox::builder().replay(journal.path()).unwrap().run(Call::new(script)).unwrap();
    assert_eq!((replayed.stdout_text(), replayed.stderr_text()), (recorded.stdout_text(), recorded.stderr_text()));
    assert_eq!((replayed.error, replayed.notices), (recorded.error, recorded.notices));
}
