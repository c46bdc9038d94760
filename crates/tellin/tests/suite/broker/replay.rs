use std::fs;
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tellin::{Call, CancelToken, ErrorClass, MountMode, Outcome, Policy, Replay, Sandbox, SandboxBuilder};
use tempfile::TempDir;

use super::{Log, assert_untouched, in_project, project};

pub(super) struct Journal(TempDir);

impl Journal {
    pub(super) fn new() -> Journal {
        Journal(tempfile::tempdir().unwrap())
    }

    pub(super) fn path(&self) -> PathBuf {
        self.0.path().join("journal")
    }

    pub(super) fn record(&self, builder: SandboxBuilder) -> Sandbox {
        builder.record(self.path()).build().unwrap()
    }

    pub(super) fn open(&self) -> Replay {
        Sandbox::builder().replay(self.path()).unwrap()
    }
}

/// All of an outcome but the real time that it took.
fn essence(outcome: Outcome) -> String {
    let Outcome { exit_code, error, notices, changes, usage, .. } = &outcome;
    format!(
        "{exit_code} {error:?} {notices:?} {changes:?} {usage:?}\n{}\n{}",
        outcome.stdout_text(),
        outcome.stderr_text()
    )
}

/// The outcomes and the final state.
fn replayed(path: &Path) -> (Vec<String>, Vec<u8>) {
    let (mut replay, mut outcomes) = (Sandbox::builder().replay(path).unwrap(), Vec::new());
    while let Some(call) = replay.next_call().unwrap() {
        outcomes.push(essence(replay.run(call).unwrap()));
    }
    (outcomes, replay.sandbox().export_state().unwrap())
}

#[track_caller]
fn assert_replays(journal: &Journal, outcomes: Vec<Outcome>, sandbox: Sandbox, times: usize) {
    let (outcomes, state) = (Vec::from_iter(outcomes.into_iter().map(essence)), sandbox.export_state().unwrap());
    sandbox.close().unwrap();
    for _ in 0..times {
        let replayed = replayed(&journal.path());
        assert_eq!(replayed.0, outcomes);
        assert!(replayed.1 == state, "the final states differ");
    }
}

const RACY: &str = r#"
    for job in 1 2 3; do (for i in {1..30}; do sleep 0.000$((RANDOM % 9)); echo $job $EPOCHREALTIME; done) & done
    (until [[ -e /tmp/stop ]]; do ((spins++)); done; echo spins $spins) & sleep 0.01; touch /tmp/stop
    while read -t 1 line; do echo "got $line"; done; wait
    date +%N; mktemp; shuf -i 1-9 | xargs; head -c 9 /dev/urandom | base64; echo $SRANDOM $$ $(< /proc/uptime)
    grep -r . . | sort; sed -i s/o/0/ notes; rm .env; ls -li --full-time . /tmp; time cat missing
"#;

#[test]
fn jobs_clocks_randomness_input_and_host_files_replay_from_the_journal_alone() {
    for mode in [MountMode::Overlay, MountMode::ReadWrite] {
        let (journal, project) = (Journal::new(), project());
        let mut sandbox = journal.record(in_project(&project, mode, Policy::new().hide("private")));
        let call = Call::new(RACY).stdin_from(std::io::Read::chain(&b"one\nt"[..], &b"wo\n"[..]));
        let outcomes = vec![sandbox.run_with(call).unwrap(), sandbox.run("cat notes config/keys/private; history")];
        assert!(outcomes[0].stdout_text().contains("got two\n") && outcomes[1].stdout.starts_with(b"n0tes\n"));
        drop(project);
        assert_replays(&journal, outcomes, sandbox, 5);
    }
}

#[cfg(all(feature = "http", target_os = "linux"))]
#[test]
fn requests_and_host_programs_replay_a_hundred_times_with_the_server_stopped() {
    let (journal, server) = (Journal::new(), crate::server::Server::start());
    let policy = Policy::new().allow_net("127.0.0.1").allow_run("dash");
    let mut sandbox = journal.record(Sandbox::builder().policy(policy).env("URL", &server.url));
    let outcome = sandbox.run(
        r#"for job in 1 2 3; do
            { echo $job $RANDOM; curl -s $URL/count; echo; date +%N; dash -c "date +%N | tee f$job"; } &
        done; wait; cat f?"#,
    );
    assert_eq!((outcome.exit_code, server.requests().len(), outcome.stdout_text().lines().count() >= 15), (0, 3, true));
    drop(server);
    assert_replays(&journal, vec![outcome], sandbox, 100);
}

#[test]
fn the_released_version_1_journal_replays() {
    let mut replay = Sandbox::builder().replay(crate::state::released("journal-1.tlnj")).unwrap();
    let call = replay.next_call().unwrap().unwrap();
    let outcome = replay.run(call).unwrap();
    assert_eq!((outcome.exit_code, &outcome.error), (3, &None));
    assert_eq!(outcome.stdout_text(), fs::read_to_string(crate::state::released("journal-1.txt")).unwrap());
    assert!(replay.next_call().unwrap().is_none());
    assert_eq!(replay.sandbox().read_file("/tmp/made").unwrap(), b"by the host\n");
}

#[test]
fn a_replay_writes_nothing_and_its_audit_says_so() {
    let (journal, project, log) = (Journal::new(), project(), Log::default());
    let mut sandbox = journal.record(in_project(&project, MountMode::ReadWrite, Policy::new()));
    assert!(sandbox.run("echo x >> notes; mkdir new; cat notes").success());
    fs::write(project.path().join("notes"), "notes\n").unwrap();
    fs::remove_dir(project.path().join("new")).unwrap();
    let mut replay = log.watching(Sandbox::builder()).replay(journal.path()).unwrap();
    let call = replay.next_call().unwrap().unwrap();
    assert_eq!(replay.run(call).unwrap().stdout, b"notes\nx\n");
    assert_eq!(log.take_kinds(), "sandbox.create command.start command.complete");
    assert_untouched(&project);
    assert!(!project.path().join("new").exists());
}

#[test]
fn a_timeout_a_cancel_and_a_lingering_job_end_at_the_same_point() {
    let (journal, token) = (Journal::new(), CancelToken::new());
    let mut sandbox = journal.record(Sandbox::builder().policy(Policy::new().linger(Duration::from_millis(10))));
    let (spin, canceller) = ("while :; do ((++n % 999)) || echo $n; done", token.clone());
    let calls = [
        Call::new(spin).timeout(Duration::from_millis(30)),
        Call::new(spin).cancel_token(token).on_output(move |_, _| canceller.cancel()),
        Call::new(format!("{spin} &")),
        Call::new("sleep 99").timeout(Duration::from_millis(5)),
    ];
    let outcomes = Vec::from(calls.map(|call| sandbox.run_with(call).unwrap()));
    assert_eq!(Vec::from_iter(outcomes.iter().map(|outcome| outcome.exit_code)), [124, 130, 0, 124]);
    assert_replays(&journal, outcomes, sandbox, 2);
}

#[test]
fn what_the_embedder_did_is_replayed_without_it() {
    let (journal, project) = (Journal::new(), project());
    let builder = in_project(&project, MountMode::Overlay, Policy::new().pass_env("CARGO_PKG_NAME")).seed(5);
    let builder = builder.command("stamp", |context| {
        for line in context.stdin().lines().chain(context.open("notes")?.lines()) {
            writeln!(
                context.stdout(),
                "{} {:?} {:?}",
                line?,
                std::time::Instant::now(),
                context.env("CARGO_PKG_NAME")
            )?;
        }
        context.write_file("stamped", context.cwd()?)?;
        context.open("missing").map(|_| 0)
    });
    let mut sandbox = journal.record(builder);
    sandbox.write_file("/tmp/a", "a\n").unwrap();
    sandbox.set_env("chosen", "1").unwrap();
    sandbox.read_file("config/open").unwrap();
    let mut outcomes = vec![sandbox.run("yes | stamp | head -n 2; stamp < /tmp/a; cat stamped; echo $chosen $RANDOM")];
    let snapshot = sandbox.snapshot();
    outcomes.push(sandbox.run_with(Call::new("rm -r config; exit $1").arg("1").atomic()).unwrap());
    sandbox.remove("/tmp/a").unwrap();
    sandbox.restore(&snapshot).unwrap();
    sandbox.apply().unwrap();
    sandbox.clear_history();
    outcomes.push(sandbox.run("ls -i . /tmp; cat stamped; date; echo $RANDOM"));
    drop(project);
    assert_replays(&journal, outcomes, sandbox, 1);
}

#[test]
fn a_script_that_asks_for_something_else_diverges_at_the_first_difference() {
    let (journal, project) = (Journal::new(), project());
    let builder = in_project(&project, MountMode::ReadWrite, Policy::new());
    let mut sandbox = journal.record(builder.command("eat", |context| Ok(context.stdin().lines().count() as u8)));
    sandbox.run("cat notes; echo 1 > a; echo 1 | eat");
    for (script, difference) in [
        (
            "cat notes\ncat .env",
            " at line 2: the script asks to look at /repo/.env, which the journal does not have; its next effect is: write /repo/a",
        ),
        ("date", " at line 1: the script asks for the time, which"),
        ("echo $RANDOM", ": the script asks for random bytes, which"),
        ("read line", " at line 1: the script asks for standard input, which"),
        ("rm notes", " at line 1: the script asks to remove /repo/notes, where the journal has: write /repo/a"),
        ("echo 2 > a", " at line 1: the script asks to write /repo/a, but sends other data than the journal has"),
        ("echo 1 > a; eat more", " at line 1: the script asks to run the embedder's command eat, but not with what"),
        (
            "echo 1 > a; echo 2 | eat",
            " at line 1: the script asks to run the embedder's command eat, but its input is not",
        ),
        ("echo 1 > a", ": the script has ended, but the journal goes on to run the embedder's command eat"),
    ] {
        let outcome = journal.open().run(Call::new(format!("{script}; echo on"))).unwrap();
        assert_eq!((outcome.exit_code, outcome.error_class), (125, Some(ErrorClass::ReplayDiverged)), "{script}");
        assert!(
            outcome.error.as_ref().unwrap().starts_with(&format!("replay diverged{difference}")),
            "{script}: {:?}",
            outcome.error
        );
    }
    // The same questions, put in another way, have their answers.
    let outcome =
        journal.open().run(Call::new("set -x; tail -c 3 notes; wc -c < notes; printf '1\\n' > a; eat <<< 1")).unwrap();
    assert_eq!((outcome.exit_code, &*outcome.stdout_text()), (1, "es\n6\n"));
}

#[test]
fn a_damaged_journal_is_refused_with_the_cause() {
    let (journal, project) = (Journal::new(), project());
    journal.record(in_project(&project, MountMode::ReadWrite, Policy::new())).run("cat notes > copy; date");
    let whole = fs::read(journal.path()).unwrap();
    let refusal = |bytes: &[u8]| {
        fs::write(journal.path(), bytes).unwrap();
        let first_call = Sandbox::builder().replay(journal.path()).and_then(|mut replay| replay.next_call());
        first_call.map(|call| assert!(call.is_none())).err().map(|error| error.to_string())
    };
    for position in (0..whole.len()).step_by(7) {
        let mut changed = whole.clone();
        changed[position] ^= 0x10;
        let error = refusal(&changed).unwrap();
        assert!(position < 8 || error.ends_with("it is damaged: a checksum does not match"), "{position}: {error}");
        assert!(refusal(&whole[..position]).is_none_or(|error| error.contains("cut short")), "{position}");
    }
    assert!(refusal(b"TLNJ\x02\0\0\0").unwrap().ends_with("it has format version 2, which needs a newer tellin"));
    assert!(refusal(b"{}").unwrap().ends_with("it is not a journal: it does not start with TLNJ"));
}

#[test]
fn two_sandboxes_do_not_record_to_one_file() {
    let journal = Journal::new();
    let mut first = journal.record(Sandbox::builder());
    let outcome = first.run("echo $RANDOM");
    assert_eq!(Sandbox::builder().record(journal.path()).build().unwrap_err().code(), "EBUSY");
    assert_replays(&journal, vec![outcome], first, 1);
}
