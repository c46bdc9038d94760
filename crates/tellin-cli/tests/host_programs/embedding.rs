use std::sync::{Arc, Mutex};

use tellin::{Approval, NoticeKind, Policy, Sandbox};

#[test]
fn the_embedder_is_asked_by_every_route_and_each_run_is_audited() {
    let routes = [
        "dash -c 'echo ran'",
        "eval \"dash -c 'echo ran'\"",
        "(exec dash -c 'echo ran')",
        "env dash -c 'echo ran'",
        "echo | xargs dash -c 'echo ran'",
        "find /app -exec dash -c 'echo ran' {} +",
        "awk 'BEGIN { exit system(\"dash -c \\\"echo ran\\\"\") }'",
        "printf '#!/usr/bin/env dash\\necho ran' > s; chmod +x s; ./s",
    ];
    for (answer, stdout, event) in
        [(Approval::Once, "ran\n", "process.spawn"), (Approval::Deny, "", "capability.denied")]
    {
        let log = Arc::new(Mutex::new(Vec::new()));
        let (asked, audited) = (log.clone(), log.clone());
        let builder = Sandbox::builder().policy(Policy::new().deny_run("perl")).on_approval(move |request| {
            asked.lock().unwrap().push(request.grant.clone());
            answer
        });
        let builder = builder.on_audit(move |event| {
            let is_wanted = !event.kind.starts_with("command.") && !event.kind.starts_with("sandbox.");
            audited.lock().unwrap().extend(is_wanted.then(|| event.kind.to_string()));
            Ok(())
        });
        let mut sandbox = builder.build().unwrap();
        for route in routes {
            let outcome = sandbox.run(route);
            assert_eq!((&*outcome.stdout_text(), outcome.success()), (stdout, answer == Approval::Once), "{route}");
            assert_eq!(std::mem::take(&mut *log.lock().unwrap()), ["--allow-run dash", event], "{route}");
        }
        let outcome = sandbox.run("no-such-program");
        assert_eq!((outcome.exit_code, outcome.notices[0].kind), (127, NoticeKind::NotFound));
        assert_eq!(sandbox.run("perl -e 1").exit_code, 126);
        assert_eq!(*log.lock().unwrap(), ["capability.denied"]);
    }
}

/// Under one seed the forks write with the same times and inode numbers, so only the bytes tell their files apart.
#[test]
fn forks_share_stages_and_see_only_their_own_files() {
    let mut sandbox = Sandbox::builder().policy(Policy::new().allow_run("dash")).seed(1).build().unwrap();
    sandbox.run("echo 0 > f");
    let trial = |mut fork: Sandbox, digit: u8| {
        let outcome = fork.run(format!("echo {digit} > f; dash -c 'cat f; cp f g$(cat f); ls'; ls"));
        assert_eq!(outcome.stdout_text(), format!("{digit}\nf\ng{digit}\nf\ng{digit}\n"));
    };
    (1..4).for_each(|digit| trial(sandbox.fork(), digit));
    std::thread::scope(|scope| {
        for (fork, digit) in (1..10).map(|digit| (sandbox.fork(), digit)) {
            scope.spawn(move || trial(fork, digit));
        }
    });
    assert_eq!(sandbox.run("dash -c 'cat *'").stdout_text(), "0\n");
}
