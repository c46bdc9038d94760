use std::io::{Read, Write};
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use tellin::{ErrorClass, NoticeKind, Policy, Sandbox};

use super::{run, said};

fn under(policy: Policy) -> Sandbox {
    Sandbox::builder().policy(policy).build().unwrap()
}

#[test]
fn check_lists_the_effects_that_calls_and_imports_reach_and_runs_nothing() {
    let mut sandbox = Sandbox::new();
    sandbox.write_file("deep.ilo", "fetch u:t>R t t;$u\nunused>n;rnd").unwrap();
    sandbox.write_file("lib.ilo", "use \"deep.ilo\"\nall us:L t>L ?;all us;map fetch us").unwrap();
    sandbox.write_file("main.ilo", "use \"lib.ilo\"\npure>n;1\npar{sh \"touch made\";all [];map rd []}").unwrap();
    let outcome = sandbox.run("ilo --check main.ilo; ilo --check main.ilo pure; ilo --check --json main.ilo all");
    let wanted = r#"effects: sh, files, network
  sh: sh at main.ilo:3:5
  files: rd at main.ilo:3:32
  network: get at deep.ilo:1:17, in fetch
effects: none
{"effects":["network"],"sites":[{"call":"get","col":17,"effect":"network","file":"deep.ilo","function":"fetch","line":1}]}
"#;
    assert_eq!((&*outcome.stdout_text(), outcome.changes.len()), (wanted, 0));
    assert_eq!(sandbox.run("ilo --check 'sh 1'").exit_code, 1);
}

#[test]
fn each_sh_is_audited_with_its_result() {
    let (sender, events) = mpsc::channel();
    let builder = Sandbox::builder().on_audit(move |event| sender.send(event.clone()).map_err(std::io::Error::other));
    run(&mut builder.build().unwrap(), r#"sh "echo a";par{sh "echo b >&2; exit 3"};sh "sleep 9" timeout:0.01"#);
    let events = Vec::from_iter(events.try_iter().filter(|event| event.kind.starts_with("sh.")));
    let seen =
        events.iter().map(|it| (it.kind, it.text("script").unwrap(), it.number("exitCode").zip(it.text("result"))));
    let wanted = [
        ("echo a", 0, "a"),
        ("echo b >&2; exit 3", 3, "status 3: b"),
        ("sleep 9", 124, "status 124: timed out after 0.01 s"),
    ];
    let wanted = wanted
        .map(|(script, code, result)| [("sh.start", script, None), ("sh.complete", script, Some((code, result)))]);
    assert_eq!(Vec::from_iter(seen), wanted.concat());
}

#[test]
fn allow_holds_at_any_depth_and_for_that_call_alone() {
    for script in [
        "rm f",
        "exec rm f",
        "/bin/rm f",
        "env rm f",
        "bash -c 'rm f'",
        "cp /bin/rm ls; ./ls f",
        "ilo 'sh! \\\"rm f\\\" allow:[\\\"rm\\\"]'",
    ] {
        let mut sandbox = Sandbox::new();
        let outcome = run(
            &mut sandbox,
            &format!(r#"wr! "f" "";r=sh "{script}" allow:["ls","cp","env","bash","ilo"];sh! "rm f";r"#),
        );
        assert!(outcome.stdout_text().contains("rm: denied; add rm to allow:[…]"), "{script}: {outcome:?}");
        assert_eq!(outcome.notices[0].kind, NoticeKind::Denied);
    }
    assert_eq!(said(&mut Sandbox::new(), r#"sh! "echo builtin" allow:[]"#), "builtin");
}

#[test]
fn allow_holds_inside_branches() {
    for body in ["rm f", "(rm f)", "bash -c 'rm f'", "echo {} | par-each g"] {
        let mut sandbox = Sandbox::new();
        let script = format!("g() {{ rm f; }}; h() {{ ls f; {body}; }}; echo {{}} | par-each h 2>&1; :");
        sandbox.write_file("f", "").unwrap();
        let outcome = run(&mut sandbox, &format!(r#"sh! "{script}" allow:["ls","bash","par-each"]"#));
        assert!(outcome.stdout_text().starts_with("f\ntellin: rm: denied; add rm to allow:[…]"), "{body}: {outcome:?}");
        assert!(sandbox.metadata("f").is_ok());
    }
}

#[test]
fn a_timeout_ends_branches() {
    for builder in [Sandbox::builder(), Sandbox::builder().seed(1)] {
        let mut sandbox = builder.build().unwrap();
        for body in ["sleep 100", "while :; do :; done", "echo {} | par-each g"] {
            let script =
                format!("g() {{ sleep 100; }}; h() {{ touch made; {body}; }}; seq 3 | jq -c {{}} | par-each h");
            let answer = said(&mut sandbox, &format!(r#"sh "{script}" timeout:0.1"#));
            assert_eq!(answer, "^status 124: timed out after 0.1 s", "{body}");
            assert!(sandbox.metadata("made").is_err());
        }
    }
}

#[test]
fn no_option_widens_the_policy() {
    let mut sandbox = under(Policy::new().only(["ilo", "bash"]).timeout(Duration::from_millis(300)));
    assert!(said(&mut sandbox, r#"sh "ls" allow:["ls"]"#).contains("add ls to --only"));
    assert_eq!(run(&mut sandbox, r#"sh "while :; do :; done" timeout:1e300"#).error_class, Some(ErrorClass::Timeout));
    let mut sandbox = under(Policy::new().hide("/tmp/secret"));
    assert_eq!(said(&mut sandbox, r#"wr "/tmp/secret" """#), "^/tmp/secret: Permission denied");
}

#[test]
fn a_timeout_or_a_kill_leaves_nothing_running() {
    let mut sandbox = Sandbox::builder().seed(1).build().unwrap();
    assert_eq!(said(&mut sandbox, r#"sh "sleep 31""#), "^status 124: timed out after 30 s");
    assert_eq!(said(&mut sandbox, r#"sh "sleep 31; echo done" timeout:60"#), "~done");
    for script in [
        r#"ilo 'sh "trap : TERM; timeout 9 sleep 8 | cat" timeout:1'"#,
        r#"ilo 'sh "sleep 8 &" timeout:1'"#,
        r#"ilo 'par{sh "sleep 8";wh true{}}' & sleep 0.01; kill $!"#,
    ] {
        let outcome = sandbox.run(format!("{{ {script}; }} > /dev/null; sleep 0.01; pgrep 'sleep|ilo|bash'"));
        assert_eq!((&*outcome.stdout_text(), outcome.notices.len()), ("", 0), "{script}");
    }
}

#[test]
fn branches_overlap_and_no_item_starts_after_a_failure() {
    let mut sandbox = Sandbox::builder().seed(1).build().unwrap();
    let seconds = |work| format!(r#"xs=[];@i 0..64{{xs=+=xs i}};start=now;{work};flr -now start"#);
    assert_eq!(said(&mut sandbox, &seconds(r#"par{sh "sleep 3";sh "sleep 2";sh "sleep 1"}"#)), "3");
    assert_eq!(said(&mut sandbox, &seconds(r#"@! x xs{sh "sleep 5"}"#)), "10");
    let failing = said(&mut sandbox, &seconds(r#"@! x xs{/1 x;sh (fmt "sleep 1; touch {}" x)}"#));
    assert!(failing.contains("in item 1 of 64"), "{failing}");
    assert_eq!(sandbox.read_dir(".").unwrap().len(), 31);
}

#[test]
fn a_seed_fixes_the_random_numbers() {
    let draw = |seed| said(&mut Sandbox::builder().seed(seed).build().unwrap(), "unq (+[rnd] (par{rnd;rnd}))");
    assert!(draw(1) == draw(1) && draw(1) != draw(2) && draw(1).matches(',').count() == 2);
}

#[test]
fn tools_call_the_embedders_commands() {
    let tries = AtomicU8::new(0);
    let builder = Sandbox::builder()
        .command("show", |context| {
            let mut input = String::new();
            context.stdin().read_to_string(&mut input)?;
            write!(context.stdout(), "{} {input}", String::from_utf8_lossy(&context.args().join(&b'|'))).and(Ok(0))
        })
        .command("user", |context| context.stdout().write_all(context.args()[0]).and(Ok(0)))
        .command("flaky", move |context| {
            let count = tries.fetch_add(1, Ordering::Relaxed) + 1;
            write!(context.stderr(), "try {count}").and(Ok(u8::from(count < 5)))
        })
        .command("stuck", |context| context.block_on(std::future::pending()));
    let mut sandbox = builder.build().unwrap();
    let tools = r#"type p{id:n;tag:O t}
tool show"" s:t xs:L n>t
tool user"" json:t>R p t
tool flaky"">R _ t retry:2
tool stuck"">n timeout:0.01
"#;
    for (program, wanted) in [
        (r#"show "a; $b" [1]"#, r#"a; $b|[1] {"args":["a; $b",[1]]}"#),
        (r#"user "{\"id\":1,\"more\":2}""#, "~p {id: 1, tag: nil}"),
        (r#"user "{\"id\":\"1\"}""#, "^expected n, but found string, in 'id'"),
        ("flaky()", "^status 1: try 3"),
        ("flaky()", "try 5~nil"),
        ("stuck()", "error[ILO-R009]: the tool 'stuck' failed: status 124: timed out after 0.01 s"),
    ] {
        assert_eq!(said(&mut sandbox, &format!("{tools}{program}")).lines().next(), Some(wanted));
    }
}
