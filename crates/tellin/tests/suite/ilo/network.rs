use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use tellin::{NoticeKind, Policy, Sandbox, SandboxBuilder};

use super::{run, said};
use crate::server::Server;

fn reaching(url: &str) -> SandboxBuilder {
    Sandbox::builder().policy(Policy::new().allow_net(url)).env("U", url)
}

#[test]
fn get_and_post_go_through_the_broker() {
    let (server, other) = (Server::start(), Server::start());
    let builder = Sandbox::builder().policy(Policy::new().allow_net(&server.url).allow_net(&other.url));
    let mut sandbox = builder.env("U", &server.url).env("V", &other.url).build().unwrap();
    let mut ask = |program: &str| said(&mut sandbox, &format!(r#"u=env! "U";h=mset mmap "X-Key" "k";{program}"#));
    assert_eq!(ask(r#"[$!+u "/hello",get +u "/status/404",get +u "/to/302?/hello"]"#), "[hello\n, ~sorry\n, ~hello\n]");
    let posted = ask(r#"post! +u "/to/307?/echo" "body" h"#);
    assert!(
        posted.starts_with("POST /echo ") && posted.contains("X-Key: k\r") && posted.ends_with("\r\nbody"),
        "{posted}"
    );
    let elsewhere = ask(r#"post! (fmt "{}/to/303?{}/echo" u (env "V")) "body" h"#);
    assert!(elsewhere.starts_with("GET /echo ") && !elsewhere.contains("X-Key"), "{elsewhere}");
    assert_eq!(ask(r#"get +u "/to/302""#), "^more than 20 redirects");
    assert_eq!(ask(r#"get +u "/cut""#), "^the response ended early");
    assert_eq!(ask(r#"get u (mset h "A" "b\r\nC: d")"#), r#"^the header "A" cannot be sent as it is"#);

    server.forget_requests();
    let denied = run(&mut Sandbox::new(), &format!(r#"get "{}""#, server.url));
    assert!(denied.stdout_text().contains("--allow-net") && denied.notices[0].kind == NoticeKind::Denied);
    assert!(server.requests().is_empty());
}

/// The server answers nobody until eight have asked, and then the last first.
#[test]
fn requests_overlap_and_replay_without_the_server() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        for _ in 0..7 {
            let asked = Vec::from_iter(listener.incoming().take(8).map(|socket| {
                let socket = socket.unwrap();
                let head = BufReader::new(&socket).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
                (Vec::from_iter(head)[0].split(['/', ' ']).nth(2).unwrap().to_owned(), socket)
            }));
            for (path, mut socket) in asked.into_iter().rev() {
                write!(socket, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{path}", path.len()).unwrap();
            }
        }
    });
    let directory = tempfile::tempdir().unwrap();
    let journal = directory.path().join("journal");
    let mut sandbox = reaching(&url).record(&journal).build().unwrap();
    let program = r#"u=env! "U";xs=[];@i 0..48{xs=+=xs (str i)}
a=@! x (slc xs 0 8){sh! (fmt "curl -s {}/{}" u x)}
b=@! x xs{r=get! (fmt "{}/{}" u x);prnt [x,rnd,now];r}
[=a (slc xs 0 8),=b xs]"#;
    let recorded = run(&mut sandbox, program);
    assert!(recorded.stdout_text().ends_with("\n[true, true]\n"), "{recorded:?}");
    server.join().unwrap();
    sandbox.close().unwrap();
    for _ in 0..3 {
        let mut replay = Sandbox::builder().replay(&journal).unwrap();
        let call = replay.next_call().unwrap().unwrap();
        let replayed = replay.run(call).unwrap();
        assert_eq!((replayed.stdout_text(), &replayed.error), (recorded.stdout_text(), &None));
    }
}
