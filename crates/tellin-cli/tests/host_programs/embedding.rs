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

#[test]
fn a_journal_stands_in_for_the_programs() {
    let directory = tempfile::tempdir().unwrap();
    let (journal, log) = (directory.path().join("journal"), directory.path().join("log"));
    std::fs::write(&log, "").unwrap();
    let policy = Policy::new().allow_run("dash").deny_run("perl").run_write(&log);
    let builder = Sandbox::builder().policy(policy).env("LOG", log.to_str().unwrap()).on_approval(|_| Approval::Once);
    let script = r#"for i in 1 2 3; do dash -c "date +%N | tee f$i; echo ran >> $LOG" & done; wait
        seq 50000 | { dash -c 'head -c 70000 | cksum; mkdir d; ln f1 d; rm f2'; wc -c; }; yes | dash -c cat | head -1
        timeout 0.05 dash -c 'sleep 100'; echo $?; perl; echo $?; getconf PAGESIZE; no-such-program
        LD_PRELOAD=x dash -c 'read a; echo $a' < f3; cat d/f1; ls -lR --full-time"#;
    let mut sandbox = builder.record(&journal).build().unwrap();
    let recorded = sandbox.run(script);
    sandbox.close().unwrap();
    assert!(recorded.stdout_text().contains("y\n124\n126\n") && recorded.notices.len() >= 3, "{recorded:?}");
    for _ in 0..20 {
        let mut replay = Sandbox::builder().replay(&journal).unwrap();
        let call = replay.next_call().unwrap().unwrap();
        let mut replayed = replay.run(call).unwrap();
        replayed.execution_time = recorded.execution_time;
        assert_eq!(replayed, recorded);
    }
    assert_eq!(std::fs::read_to_string(log).unwrap(), "ran\n".repeat(3));
}
