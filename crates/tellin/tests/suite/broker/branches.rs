//! `par-each` under the budget, the grants, the audit and the journal.

use std::fs;
use std::io::Write;
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::Duration;

use tellin::{Call, CancelToken, ChangeKind, ErrorClass, MountMode, NoticeKind, Outcome, Policy, Sandbox};

use super::replay::Journal;
use super::{Log, assert_untouched, in_project, project};

/// Runs `body` as a function, with `$1` from 1 to `count`.
fn branches(count: usize, body: &str) -> String {
    format!("work() {{ {body}; }}; seq {count} | from json | par-each work {{value}}")
}

fn limited(policy: Policy, script: &str) -> Outcome {
    Sandbox::builder().policy(policy).build().unwrap().run(script)
}

fn changes(outcome: &Outcome) -> Vec<(String, ChangeKind)> {
    outcome.changes.iter().map(|change| (String::from_utf8_lossy(&change.path).into_owned(), change.kind)).collect()
}

/// The peak of memory depends on how the threads ran.
fn essence(outcome: &Outcome) -> String {
    let Outcome { exit_code, error, notices, changes, usage, .. } = outcome;
    let (stdout, stderr) = (outcome.stdout_text(), outcome.stderr_text());
    format!("{exit_code} {error:?} {notices:?} {changes:?} {}\n{stdout}\n{stderr}", usage.commands)
}

#[track_caller]
fn assert_replays(journal: &Journal, outcomes: &[Outcome], sandbox: Sandbox) {
    let state = sandbox.export_state().unwrap();
    sandbox.close().unwrap();
    for _ in 0..3 {
        let mut replay = journal.open();
        for outcome in outcomes {
            let call = replay.next_call().unwrap().unwrap();
            assert_eq!(essence(&replay.run(call).unwrap()), essence(outcome));
        }
        assert!(replay.sandbox().export_state().unwrap() == state, "the final states differ");
    }
}

#[test]
fn eight_branches_run_at_once_on_threads_of_their_own() {
    let barrier = Barrier::new(8);
    let meet = move |context: &tellin::Context<'_>| {
        barrier.wait();
        context.stdout().write_all(context.args()[0]).map(|()| 0)
    };
    let outcome = Sandbox::builder().command("meet", meet).build().unwrap().run(branches(8, "meet $1"));
    assert_eq!(outcome.stdout_text(), "12345678");
}

#[test]
fn branches_share_one_budget() {
    // Each fits alone, as `each` shows, and no branch ends before all have taken their part.
    for (policy, body, setting) in [
        (Policy::new().memory(8 << 20), "printf -v text %2000000s", "`memory`"),
        (Policy::new().disk(4 << 20), "head -c 1000000 /dev/zero > f$1; pause; rm f$1", "`disk`"),
        (Policy::new().files(20), "touch f$1{a..e}; pause; rm f$1?", "`files`"),
        (Policy::new().tasks(20), "pause | pause | pause | pause", "`tasks`"),
    ] {
        let script = branches(8, &format!("{body}; pause"));
        let alone = limited(policy.clone(), &format!("pause() {{ :; }}; {}", script.replace("par-each", "each")));
        assert!(alone.success(), "{alone:?}");
        let together = limited(policy, &format!("pause() {{ sleep 1; }}; {script}"));
        assert!(together.error.as_ref().is_some_and(|error| error.contains(setting)), "{body}: {together:?}");
    }
}

#[test]
fn memory_is_given_back_and_the_sandbox_goes_on() {
    let mut sandbox = Sandbox::builder().policy(Policy::new().memory(16 << 20)).build().unwrap();
    let outcome = sandbox.run(branches(300, "printf -v text %200000s; echo \"$text\"") + " | wc -c");
    assert_eq!((&*outcome.stdout_text(), outcome.error.as_deref()), ("60000300\n", None));
    for runaway in ["text=x; while :; do text+=$text; done", "seq 2 | from json | par-each work", "work"] {
        assert_eq!(sandbox.run(branches(2, runaway)).error_class, Some(ErrorClass::LimitExceeded), "{runaway}");
    }
    assert_eq!(sandbox.run("printf -v text %6000000s; echo ${#text}").stdout_text(), "6000000\n");
}

#[test]
fn a_timeout_or_a_cancel_ends_every_branch_and_replays() {
    for seed in [None, Some(1)] {
        let (journal, token) = (Journal::new(), CancelToken::new());
        let canceller = token.clone();
        let builder = Sandbox::builder().command("cancel", move |_| {
            canceller.cancel();
            Ok(0)
        });
        let mut sandbox = journal.record(seed.into_iter().fold(builder, |builder, seed| builder.seed(seed)));
        let endless = "touch f$1; if (($1 % 2)); then while :; do sleep 9; done; else while :; do :; done; fi";
        let calls = [
            Call::new(branches(20, endless)).timeout(Duration::from_millis(200)),
            Call::new(branches(20, &format!("(($1 != 3)) || cancel; {endless}"))).cancel_token(token),
            Call::new("seq 2 | from json | timeout 0.02 par-each sh -c 'while :; do :; done'; echo $?; ls"),
        ];
        let outcomes = calls.map(|call| sandbox.run_with(call).unwrap());
        let classes = outcomes.each_ref().map(|outcome| outcome.error_class);
        assert_eq!(classes, [Some(ErrorClass::Timeout), Some(ErrorClass::Cancelled), None]);
        assert_eq!(outcomes[2].stdout_text(), "124\n");
        assert_replays(&journal, &outcomes, sandbox);
    }
}

const RACY: &str = r#"
    inner() { echo $1 $RANDOM; }
    work() {
        sleep 0.00$((RANDOM % 9)); echo $1 $EPOCHREALTIME $SRANDOM $(cat notes) $(ls); mktemp; echo $BASHPID > made$1
        seq 2 | from json | par-each inner {value}; (($1 != 3))
    }
    (until [[ -e /tmp/stop ]]; do ((spins++)); sleep 0.001; done; echo spins $spins) &
    for n in {1..12}; do echo "{\"n\":$n}"; sleep 0.002; done | par-each -j 2 work {n}; touch /tmp/stop; wait
    cat made*; date +%N; yes {} | par-each date +%N | head -1
"#;

#[test]
fn branches_replay_from_the_journal_alone() {
    for mode in [MountMode::Overlay, MountMode::ReadWrite] {
        let (journal, project) = (Journal::new(), project());
        let mut sandbox = journal.record(in_project(&project, mode, Policy::new()));
        let outcomes = [sandbox.run(RACY), sandbox.run(branches(2, "echo $RANDOM; ls"))];
        assert_eq!(outcomes.each_ref().map(|outcome| outcome.exit_code), [0, 0], "{outcomes:?}");
        drop(project);
        assert_replays(&journal, &outcomes, sandbox);
    }
}

#[test]
fn a_branch_s_effects_are_in_the_journal_and_must_be_asked_for_again() {
    let (journal, project) = (Journal::new(), project());
    let mut sandbox = journal.record(in_project(&project, MountMode::ReadWrite, Policy::new()));
    assert!(sandbox.run(branches(2, "mkdir d$1")).success());
    sandbox.close().unwrap();
    assert!(
        tellin::describe_journal(journal.path())
            .unwrap()
            .ends_with("  done      mkdir /repo/d1\n  done      mkdir /repo/d2\n")
    );
    for other in [branches(1, "mkdir d$1"), branches(2, "true"), branches(2, "mkdir d1")] {
        assert_eq!(
            journal.open().run(Call::new(&other)).unwrap().error_class,
            Some(ErrorClass::ReplayDiverged),
            "{other}"
        );
    }
}

#[test]
fn a_seed_fixes_every_branch_and_gives_each_its_own_stream() {
    let run = |script: &str| Sandbox::builder().seed(7).build().unwrap().run(script);
    let script = format!("touch notes; {RACY}");
    let first = essence(&run(&script));
    (0..3).for_each(|_| assert_eq!(essence(&run(&script)), first));
    let outcome = run(&(branches(8, "sleep 3600; echo $SRANDOM") + " | sort -u | wc -l; date +%H"));
    assert_eq!(outcome.stdout_text(), "8\n01\n");
}

#[test]
fn changes_to_an_overlay_merge_and_apply() {
    let project = project();
    fs::create_dir(project.path().join("old")).unwrap();
    fs::write(project.path().join("old/file"), "old\n").unwrap();
    let mut sandbox = in_project(&project, MountMode::Overlay, Policy::new()).build().unwrap();
    let outcome = sandbox.run(branches(
        5,
        "case $1 in 1) sed -i s/o/0/ notes;; 2) mv config moved; echo 2 >> moved/open;; 3) rm -r old;;
         4) chmod 600 .env; echo 4 > .git/new;; 5) rm .git/config; false;; esac",
    ));
    assert_eq!(outcome.exit_code, 1);
    assert!(changes(&outcome).contains(&("/repo/notes".to_owned(), ChangeKind::Modified)));
    assert!(!changes(&outcome).iter().any(|change| change.0 == "/repo/.git/config"));
    assert_untouched(&project);
    let listing = "find . -type f -printf '%p %m\\n'; grep -r . .";
    let seen = sandbox.run(listing).stdout_text().into_owned();
    assert!(
        seen.contains("./.env 600\n") && seen.contains("./moved/open:2\n./notes:n0tes\n") && !seen.contains("old"),
        "{seen}"
    );
    let mut state = in_project(&project, MountMode::Overlay, Policy::new()).build().unwrap();
    state.import_state(sandbox.export_state().unwrap()).unwrap();
    assert_eq!(state.run(listing).stdout_text(), seen);
    assert!(sandbox.run("rm .git/new").success());
    sandbox.apply().unwrap();
    let applied = in_project(&project, MountMode::ReadOnly, Policy::new()).build().unwrap().run(listing);
    assert_eq!(applied.stdout, sandbox.run(listing).stdout);
}

#[test]
fn random_changes_in_different_directories_end_as_they_do_one_after_another() {
    const COMMANDS: [&str; 12] = [
        "echo $1 > @",
        "echo $1 >> @",
        "mkdir -p @",
        "rm -rf @",
        "mv -T @ @",
        "cp -a @ @",
        "ln @ @",
        "ln -sT a @",
        "chmod 750 @",
        "sed -i s/^/x/ @",
        "truncate -s 3 @",
        "{ echo early; rm @; echo late; } >> @",
    ];
    const PATHS: [&str; 7] = ["a", "b", "d", "d/a", "d/e", "d/e/a", "n"];
    let project = tempfile::tempdir().unwrap();
    for top in ["1", "2", "3"].map(|name| project.path().join(name)) {
        fs::create_dir_all(top.join("d/e")).unwrap();
        ["a", "d/a", "d/e/a"].iter().for_each(|name| fs::write(top.join(name), format!("{name}\n")).unwrap());
    }
    for seed in 0..60 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut commands = |count: usize| {
            let fill = |_| {
                let mut command = random.choice(COMMANDS).unwrap().to_owned();
                (0..2).for_each(|_| command = command.replacen('@', random.choice(PATHS).unwrap(), 1));
                command + "; "
            };
            String::from_iter((0..count).map(fill))
        };
        let (before, during) = (commands(3), commands(12));
        let prepared = format!("cp -a 3 /tmp/3; rm -r 3; ln -s /tmp/3 3; (cd 2; {before}); ");
        let script = prepared + &branches(3, &format!("cd $1; {during} true"));
        let [in_turn, parallel] = [script.replace("par-each", "each"), script].map(|script| {
            let mut sandbox = in_project(&project, MountMode::Overlay, Policy::new()).build().unwrap();
            let outcome = sandbox.run(script);
            let listing = sandbox
                .run("find . /tmp -printf '%p %y %m %s %l\\n'; find . /tmp -links +1 -type f; grep -ra . . /tmp");
            let diff = format!("{:?}", sandbox.diff().unwrap());
            (outcome.exit_code, changes(&outcome), outcome.usage.disk, listing.stdout_text().into_owned(), diff)
        });
        assert_eq!(in_turn, parallel, "seed {seed}: {before} then {during}");
    }
}

#[test]
fn what_a_branch_read_counts_when_conflicts_are_judged() {
    let project = project();
    let mut sandbox = in_project(&project, MountMode::Overlay, Policy::new()).build().unwrap();
    assert!(sandbox.run(branches(1, "cat notes")).success());
    fs::write(project.path().join("notes"), "edited on the host\n").unwrap();
    assert!(sandbox.run("echo stale > notes").success());
    assert!(sandbox.apply().unwrap_err().to_string().contains("notes"));
}

#[test]
fn an_rw_mount_is_written_directly_and_the_report_says_so() {
    let project = project();
    let outcome = in_project(&project, MountMode::ReadWrite, Policy::new())
        .build()
        .unwrap()
        .run(branches(1, "touch kept /tmp/gone; false"));
    assert_eq!(changes(&outcome), [("/repo/kept".to_owned(), ChangeKind::Created)]);
    assert!(outcome.stderr_text().contains("its changes are dropped, but for those to rw mounts"));
    assert!(project.path().join("kept").exists());
}

#[test]
fn the_policy_and_the_audit_hold_within_branches() {
    let (project, log, threads) = (project(), Log::default(), Arc::new(Mutex::new(Vec::new())));
    let seen = threads.clone();
    let policy = Policy::new().hide(".env").protect("notes").only(["seq", "from", "cat"]);
    let builder = log.watching(in_project(&project, MountMode::Overlay, policy));
    let builder = builder.on_audit(move |_| {
        seen.lock().unwrap().push(thread::current().id());
        Ok(())
    });
    let outcome = builder.build().unwrap().run(branches(3, "case $1 in 1) cat .env;; 2) echo > notes;; 3) ls;; esac"));
    assert_eq!((outcome.exit_code, &*outcome.stdout_text()), (126, ""));
    assert_eq!(outcome.notices.iter().filter(|notice| notice.kind == NoticeKind::Denied).count(), 3);
    assert_eq!(log.take_kind("capability.denied").len(), 3);
    assert!(threads.lock().unwrap().iter().all(|id| *id == thread::current().id()));
}

#[test]
fn check_looks_into_the_command() {
    let report = Sandbox::new().check(&Call::new("f() { :; }; each f {a}; par-each -j 2 npm {a}")).unwrap();
    assert_eq!(format!("{report:?}").matches("command not found").count(), 1, "{report:?}");
}

#[cfg(feature = "http")]
#[test]
fn eight_requests_are_under_way_at_once_and_one_approval_covers_them() {
    let (server, journal, asked) = (crate::server::Server::start(), Journal::new(), Arc::new(Mutex::new(Vec::new())));
    let threads = asked.clone();
    let mut sandbox = journal.record(Sandbox::builder().on_approval(move |_| {
        threads.lock().unwrap().push(thread::current().id());
        tellin::Approval::Always
    }));
    let outcome = sandbox.run(branches(8, &format!("curl -fsS {}/gather/8", server.url)));
    assert_eq!(outcome.stdout_text(), "hello\n".repeat(8), "{outcome:?}");
    assert_eq!(*asked.lock().unwrap(), [thread::current().id()]);
    drop(server);
    assert_replays(&journal, &[outcome], sandbox);
}
