use std::time::Duration;

use tellin::{ErrorClass, NoticeKind, Outcome, Policy, Sandbox};

/// Runs `script` after a first line of output, and checks that the sandbox still works afterwards.
fn contained(policy: Policy, script: &str) -> Outcome {
    let mut sandbox = Sandbox::builder().policy(policy).build().unwrap();
    let outcome = sandbox.run(format!("kept=yes; echo before\n{script}"));
    assert!(outcome.stdout.starts_with(b"before\n"), "{script:.80}: {outcome:?}");
    let after = sandbox.run_with(tellin::Call::new("echo $kept").timeout(None)).unwrap();
    assert_eq!(after.stdout, b"yes\n", "{script:.80}");
    outcome
}

fn assert_exceeds(policy: &Policy, setting: &str, scripts: &[&str]) {
    for script in scripts {
        let outcome = contained(policy.clone(), script);
        assert_eq!((outcome.exit_code, outcome.error_class), (125, Some(ErrorClass::LimitExceeded)), "{script:.80}");
        assert!(outcome.error.as_ref().unwrap().contains(setting), "{script:.80}: {:?}", outcome.error);
    }
}

#[test]
fn no_script_outlives_its_timeout() {
    let scripts = [
        "while :; do :; done",
        "trap 'while :; do :; done' EXIT TERM ALRM; until (false); do :; done || echo caught",
        "for ((;;)); do :; done",
        "sleep infinity",
        "bc <<< 'while (1) {}'",
        "bc <<< '7 ^ 99999999'",
        "bc <<< 'scale = 9000000; sqrt(2)'",
        "diff -d <(seq 100000) <(seq 100000 -1 1)",
        "yes | head -99999 >f; { echo '@@ -5,9001 +5,9000 @@'; yes ' y' | head -4500; yes ' y' | head -4500; } | sed '4501s/y$/y\\n-n/' | patch f",
        "printf -v x %5000000s; while :; do [[ $x < $x ]]; done",
        "printf -v x %500000s; CDPATH=${x// /:}; while :; do cd nowhere; done",
        "awk 'BEGIN { while (1) ; }'",
        "yes | awk '{ n++ }'",
        "yes | cat > /dev/null",
        "read line < <(while :; do :; done)",
        "printf '%2000000000s' a a a a a a a a a a a a a a a a a a a a > /dev/null",
    ];
    for script in scripts {
        let outcome = contained(Policy::new().timeout(Duration::from_millis(300)), script);
        assert_eq!((outcome.exit_code, outcome.error_class), (124, Some(ErrorClass::Timeout)), "{script}");
    }
}

/// The deadline is looked at once in a quantum of fuel, and `time` shows fuel. So work that grows with the shell's state
/// must show there.
#[test]
fn work_on_large_state_spends_fuel() {
    let keyed = "declare -A a; for i in {1..20000}; do a[$i]=1; done";
    for (state, work) in [
        ("a=({1..20000})", "(a[0]=1)"),
        ("a=({1..20000})", "(unset 'a[5]')"),
        (keyed, "(a[0]=1)"),
        (keyed, ": ${a[@]:0:1}"),
        ("alias a{1..20000}=1", "compgen -a z"),
        ("declare v{1..40000}=1", "A=1 /bin/true"),
        ("IFS=$(seq 20000)é x=ü", ": $x"),
    ] {
        let script = format!("{state}; TIMEFORMAT=%U; time {{ {}}}", format!("{work}; ").repeat(30));
        let outcome = Sandbox::builder().policy(Policy::new().timeout(None)).build().unwrap().run(&script);
        assert!(outcome.stderr_text().trim().parse::<f64>().unwrap() >= 0.003, "{state}; {work}: {outcome:?}");
    }
}

/// The same for the steps of commands. The fuel for many of each is set beside that for none.
#[test]
fn steps_on_large_values_spend_fuel() {
    let awk = "awk 'BEGIN { getline s < \"s\"; a[s]; for (i = 0; i < COUNT; i++) { STEP } }'";
    let jq = "jq -R '. as $s | {($s): 1} as $o | tonumber as $n | range(COUNT) | STEP | empty' s";
    let yq = "yq '. as $s | (\"a\" * COUNT | split(\"\") | .[]) as $i | ($s | STEP)' <(sed s/^/a/ s)";
    let ilo = "ilo 's=sh! \"cat s\";m=mset mmap s 1;@i 0..COUNT{@j 0..10{x=STEP}};1'";
    let git = "git init -q; touch {1..100}; git add .; set -f; git ls-files $(seq -f '*STEP%g' $((COUNT * 100 + 1)))";
    for (command, step) in [
        (awk, "x = s + 0"),
        (awk, "for (k in a) break"),
        (awk, "index(1, s)"),
        (jq, "try ($s + 1) catch 1"),
        (jq, "$o | tojson"),
        (jq, "$o < $o, $o < $o"),
        (jq, "$n < $n"),
        (jq, "\"a\" | contains($s)"),
        (jq, "\"a\" | index($s)"),
        (jq, "\"a\" | split($s)"),
        (yq, "\"a\" | contains($s)"),
        (ilo, "(=m m)"),
        (ilo, "srt [s,s]"),
        (git, "x"),
    ] {
        let [idle, busy] = ["0", "60"].map(|count| {
            let command = command.replace("COUNT", count).replace("STEP", step);
            let script = format!("printf %500000s | tr ' ' 1 > s; TIMEFORMAT=%U; time {{ {command}; }} > /dev/null");
            let outcome = Sandbox::builder().policy(Policy::new().timeout(None)).build().unwrap().run(&script);
            outcome.stderr_text().trim().parse::<f64>().unwrap_or_else(|_| panic!("{script}: {outcome:?}"))
        });
        assert!(busy - idle >= 0.008, "{command} with {step}: {idle} {busy}");
    }
}

#[test]
fn many_locals_or_parentheses_take_no_quadratic_time() {
    let script = "f() { local v{1..100000}=1; A=1 printenv A; }; f; printf -v x %2000000s; echo ${x// /(}* | wc -c";
    assert_eq!(Sandbox::new().run(script).stdout, b"1\n2000002\n");
}

#[test]
fn a_deadlock_ends_at_once() {
    let outcome = contained(Policy::new().timeout(None), "mkfifo pipe; cat pipe");
    assert!(outcome.error.unwrap().contains("deadlock"));
}

#[test]
fn memory_is_charged_wherever_it_grows() {
    let scripts = [
        "x=y; while :; do x+=$x; done",
        "bc <<< '2 ^ 99999999999'",
        "bc <<< $'define f(x) { return f(x) }\nf(1)'",
        "bc <<< 'while (1) a[i++] = 1'",
        "diff <(yes) <(yes n)",
        "a=(1); while :; do a+=(\"${a[@]}\"); done",
        "declare -A m; for ((i = 0; ; i++)); do m[$i]=1; done",
        "for ((i = 0; ; i++)); do declare v$i=1; done",
        "for ((i = 0; ; i++)); do eval \"f$i() { :; }\"; done",
        "x=$(yes)",
        "read -r -d x line < /dev/zero",
        "mapfile lines < <(yes)",
        "printf -v x '%1000000000s'",
        "echo {1..1000000000}",
        "printf -v x %500000s; for i in {1..200}; do a[i]=$x; done; bash -c : \"${a[@]}\"",
        "awk 'BEGIN { for (s = 1; ; ) s = s s }'",
        "awk 'BEGIN { while (1) a[n++] }'",
        "awk 'function f(a) { a[1][1]; f(a[1]) } BEGIN { f(x) }'",
        "awk 'BEGIN { $1000000000 = 1 }'",
        "awk 'BEGIN { x = sprintf(\"%.1000000000f\", 1) }'",
        "awk 1 /dev/zero",
        "printf -v x '%3000s'; x=${x// /$x}",
    ];
    assert_exceeds(&Policy::new().memory(4 << 20), "memory", &scripts);
}

#[test]
fn memory_that_is_given_back_can_be_used_again() {
    let script = "for i in {1..100}; do x=$(seq 20000); a=($x); unset a x; done; echo done";
    assert_eq!(contained(Policy::new().memory(4 << 20), script).stdout, b"before\ndone\n");
}

#[test]
fn a_pipeline_streams_in_constant_memory() {
    let outcome = contained(Policy::new().memory(2 << 20), "yes | head -c 200M | wc -c");
    assert_eq!(outcome.stdout, b"before\n209715200\n");
}

#[test]
fn files_count_against_their_own_limits() {
    assert_exceeds(&Policy::new().disk(1 << 20), "disk", &["yes > big", "exec 3> big; rm big; yes >&3"]);
    assert_exceeds(&Policy::new().files(500), "files", &["for ((i = 0; ; i++)); do : > $i; done"]);
}

#[test]
fn every_recursion_meets_the_depth_limit() {
    let scripts = [
        "f() { f; }; f",
        "f() { (f); }; f",
        "f() { x=$(f); }; f",
        "x='eval \"$x\"'; eval \"$x\"",
        "echo '. ./self' > self; . ./self",
        "echo 'bash self' > self; bash self",
        "trap 'kill -USR1 $$' USR1; kill -USR1 $$",
    ];
    assert_exceeds(&Policy::new().depth(100), "depth", &scripts);
}

#[test]
fn deep_syntax_is_refused_and_long_syntax_is_not() {
    let nested = |open: &str, close: &str| format!("{}:{}", open.repeat(5000), close.repeat(5000));
    let scripts = [
        nested("{ ", ";}"),
        nested("$( ", " )"),
        nested("${a:-", "}"),
        nested("${a[", "]}"),
        nested("if ", "; then :; fi"),
    ];
    assert_exceeds(&Policy::new(), "deep", &scripts.each_ref().map(String::as_str));
    let long = format!("{}echo $(({}1))", ": && ".repeat(20_000), "1+".repeat(20_000));
    assert_eq!(contained(Policy::new(), &long).stdout, b"before\n20001\n");
}

#[test]
fn the_real_stack_is_guarded_when_depth_is_not() {
    assert_exceeds(&Policy::new().depth(None), "stack", &["f() { x=$(f); }; f", "f() { eval f; }; f"]);
}

#[test]
fn tasks_are_limited_but_short_jobs_are_not() {
    assert_exceeds(&Policy::new().tasks(8), "tasks", &["while :; do sleep 100 & done", "f() { f | f; }; f"]);
    assert!(contained(Policy::new().tasks(8), "for i in {1..100}; do true & done; wait").success());
}

#[test]
fn a_long_script_is_refused_before_it_runs() {
    let mut sandbox = Sandbox::builder().policy(Policy::new().script(100)).build().unwrap();
    let outcome = sandbox.run(format!("echo ran #{}", "x".repeat(100)));
    assert_eq!((outcome.stdout.len(), outcome.error_class), (0, Some(ErrorClass::LimitExceeded)));
    assert_exceeds(&Policy::new().script(100), "script", &["eval \"$(seq 100)\""]);
}

#[test]
fn long_output_keeps_its_head_and_tail() {
    let outcome = contained(Policy::new().output(1000), "seq 100000");
    assert!(outcome.success() && outcome.truncated.stdout && !outcome.truncated.stderr);
    assert!(outcome.stdout.ends_with(b"\n100000\n") && outcome.stdout.len() < 1100);
}

#[test]
fn jobs_linger_and_are_then_ended_by_name() {
    let outcome = contained(Policy::new().linger(Duration::from_millis(300)), "(sleep 0.01; echo late) & sleep 100 &");
    assert_eq!((outcome.exit_code, &*outcome.stdout_text()), (0, "before\nlate\n"));
    let [notice] = &outcome.notices[..] else { panic!("{:?}", outcome.notices) };
    assert!(notice.kind == NoticeKind::JobEnded && notice.message.contains("sleep 100"));
}

#[test]
fn a_loop_with_no_command_times_out() {
    use tellin::Dialect::{Bash, Zsh};
    for (script, dialect) in [("until !; do !; done", Bash), ("(while)", Zsh), ("repeat 99999999999 do done", Zsh)] {
        let call = tellin::Call::new(script).dialect(dialect).timeout(std::time::Duration::from_millis(20));
        assert_eq!(Sandbox::new().run_with(call).unwrap().error_class, Some(ErrorClass::Timeout), "{script}");
    }
}
