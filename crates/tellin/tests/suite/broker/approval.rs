#![cfg(feature = "http")]

use std::sync::{Arc, Mutex};

use tellin::{Approval, Policy, Sandbox};

use crate::server::Server;

#[test]
fn once_always_and_deny_are_each_kept_to_and_a_denial_is_not_asked_about() {
    let (server, asked) = (Server::start(), Arc::new(Mutex::new(Vec::new())));
    let (log, policy) = (asked.clone(), Policy::new().deny_net("127.0.0.1/private"));
    let builder = Sandbox::builder().policy(policy).env("URL", &server.url).on_approval(move |request| {
        let mut log = log.lock().unwrap();
        log.push(format!("{} {} {}", request.line, request.command, request.grant));
        [Approval::Deny, Approval::Once, Approval::Always][log.len() - 1]
    });
    let mut sandbox = builder.build().unwrap();
    let script = "for path in a b c d private; do\ncurl -so /dev/null $URL/$path; echo $?; done";
    assert_eq!(sandbox.run(script).stdout_text(), "126\n0\n0\n0\n126\n");
    assert_eq!(sandbox.fork().run("curl $URL").stdout_text(), "hello\n");
    let question = format!("2 curl -so /dev/null $URL/$path --allow-net 127.0.0.1:{}", server.port);
    assert_eq!((asked.lock().unwrap().clone(), server.requests().len()), (vec![question; 3], 4));
}
