//! Requests under the sandbox's limits, and what curl and wget refuse.

use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use tellin::{Call, CancelToken, ErrorClass, NoticeKind, Policy, Sandbox};

use crate::server::Server;

fn sandbox(server: &Server, policy: Policy) -> Sandbox {
    Sandbox::builder().policy(policy.allow_net(&server.url)).env("U", &server.url).build().unwrap()
}

#[test]
fn a_body_past_the_download_limit_ends_the_call() {
    let server = Server::start();
    let mut sandbox = sandbox(&server, Policy::new().download(1 << 20));
    for fetch in
        ["curl $U/bytes/1048577", "curl $U/endless", "wget -O- $U/endless", "curl --compressed $U/gzip/9000000"]
    {
        let outcome = sandbox.run(format!("{fetch} > f; echo survived"));
        assert_eq!(
            (outcome.exit_code, outcome.error_class, outcome.stdout.len()),
            (125, Some(ErrorClass::LimitExceeded), 0),
            "{fetch}"
        );
        assert_eq!(outcome.error.unwrap(), "download limit of 1 MiB exceeded; raise `download` to allow more");
        assert!(sandbox.read_file("f").unwrap().len() <= 1 << 20 && server.falls_idle(), "{fetch}");
    }
    let outcome =
        sandbox.run("curl $U/bytes/1048576 $U/bytes/1048576 | wc -c; curl -I $U/bytes/2000000 | grep -c 2000000");
    assert_eq!(outcome.stdout_text(), "2097152\n1\n");
}

#[test]
fn bodies_stream_in_little_memory() {
    let server = Server::start();
    let script = "curl $U/endless | head -c 30000000 | curl -T - $U/echo | wc -l";
    assert_eq!(sandbox(&server, Policy::new().memory(4 << 20)).run(script).stdout_text(), "30000006\n");
}

#[test]
fn a_timeout_or_a_cancel_ends_the_request_and_closes_its_connection() {
    let server = Server::start();
    let mut timed = sandbox(&server, Policy::new().timeout(Duration::from_millis(200)).download(None));
    for script in
        ["curl $U/stall", "wget -O /dev/null $U/endless", "curl --retry 9 $U/status/503", "sleep 9 | curl -T - $U/echo"]
    {
        assert_eq!(timed.run(script).error_class, Some(ErrorClass::Timeout), "{script}");
        assert!(server.falls_idle(), "{script}");
    }
    // An upload that was given up must not look whole.
    assert!(!server.requests().iter().any(|head| head.starts_with("PUT")));
    server.forget_requests();
    let token = CancelToken::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            while server.requests().is_empty() {
                thread::sleep(Duration::from_millis(1));
            }
            token.cancel();
        });
        let outcome =
            sandbox(&server, Policy::new()).run_with(Call::new("curl $U/stall").cancel_token(token.clone())).unwrap();
        assert_eq!(outcome.error_class, Some(ErrorClass::Cancelled));
    });
    assert!(server.falls_idle());
}

#[test]
fn a_request_that_waits_holds_up_no_other_task() {
    let server = Server::start();
    let script = "curl $U/stall & curl $U/hello; kill $!; wait $!; echo $?; timeout 0.1 wget -q $U/stall; echo $?
        curl -s -m 0.1 -o /dev/null $U/endless; echo $?; sleep 9 | { curl -s -m 0.1 -T - $U; echo $?; pkill sleep; }";
    assert_eq!(sandbox(&server, Policy::new().download(None)).run(script).stdout_text(), "hello\n143\n124\n28\n28\n");
    assert!(server.falls_idle());
}

#[test]
fn a_refused_connection_has_the_real_statuses() {
    // The port of a connection that stays open belongs to this test, and nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let address = holder.local_addr().unwrap();
    let mut sandbox = Sandbox::builder().policy(Policy::new().allow_net(&address.to_string())).seed(1).build().unwrap();
    let outcome =
        sandbox.run(format!("curl --retry 2 --retry-connrefused {address}; echo $?; wget -nv {address}; echo $?"));
    assert_eq!(outcome.stdout_text(), "7\n4\n");
    assert_eq!(outcome.stderr_text().matches(" ms: Couldn't connect to server\n").count(), 3);
    assert!(outcome.stderr_text().ends_with("server\nfailed: Connection refused.\n"));
}

#[test]
fn what_is_not_built_is_refused_before_any_request() {
    let server = Server::start();
    let scripts = [
        "curl -x $U $U",
        "curl --resolve a:1:b $U",
        "curl --no-location $U",
        "curl -u name $U",
        "http_proxy=$U curl $U",
        "curl ftp${U#http}",
        "echo -s > .curlrc; curl $U",
        "wget -r $U",
        "wget --no-parent $U",
        "http_proxy=$U wget $U",
    ];
    for script in scripts {
        let outcome = sandbox(&server, Policy::new()).run(script);
        assert_eq!((outcome.exit_code, outcome.notices[0].kind), (2, NoticeKind::Unsupported), "{script}");
    }
    assert!(server.requests().is_empty());
    let script = "export http_proxy=$U; echo -s > .curlrc; curl -q --noproxy '*' $U; no_proxy=127.0.0.1 wget -qO- $U";
    assert_eq!(sandbox(&server, Policy::new()).run(script).stdout_text(), "hello\nhello\n");
}
