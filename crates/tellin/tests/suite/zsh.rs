//! The zsh dialect, where a case on the real zsh cannot show it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use tellin::{Call, Dialect, ErrorClass, MountMode, NoticeKind, Outcome, Policy, Sandbox};

use crate::{case_file, real};

const FUNCTIONS: &str = "/usr/share/zsh/functions";

fn run(sandbox: &mut Sandbox, script: &str) -> Outcome {
    sandbox.run_with(Call::new(script).dialect(Dialect::Zsh)).unwrap()
}

fn printed(outcome: Outcome) -> String {
    assert!(outcome.success() && outcome.stderr.is_empty(), "{}", outcome.stderr_text());
    outcome.stdout_text().into_owned()
}

fn with_functions() -> Sandbox {
    let policy = Policy::new().mount(FUNCTIONS, FUNCTIONS, MountMode::ReadOnly).timeout(None);
    Sandbox::builder().policy(policy).build().unwrap()
}

fn reloaded(sandbox: &Sandbox) -> Sandbox {
    let mut fresh = Sandbox::new();
    fresh.import_state(sandbox.export_state().unwrap()).unwrap();
    fresh
}

#[test]
fn every_way_in_gives_the_dialect() {
    let scripts = [
        "zsh -c 'a=(x y); print $a[1]'",
        "printf '#!/bin/zsh\\na=(x y); print $a[1]' > s; chmod +x s; ./s",
        "printf '#!/usr/bin/env zsh\\na=(x y); print $a[1]' > s; chmod +x s; ./s",
        "echo 'a=(x y); print $a[1]' | zsh",
        "emulate zsh\na=(x y); print $a[1]",
        "emulate zsh -c 'f() { print $a[1] }'; a=(x y); f",
    ];
    for script in scripts {
        assert_eq!(printed(Sandbox::new().run(script)), "x\n", "{script}");
    }
}

#[test]
fn the_dialect_lasts_one_call_and_leaves_bash_as_it_was() {
    let mut sandbox = Sandbox::new();
    printed(run(&mut sandbox, "a=(x y); setopt extendedglob"));
    let script = "status=5 path=here; echo $status $path ${a[1]}; echo no | read v; echo ${v-unset}; ls -d /tmp";
    assert_eq!(printed(sandbox.run(script)), "5 here y\nunset\n/tmp\n");
}

#[test]
fn stored_state_remembers_each_function_s_dialect() {
    let mut first = Sandbox::new();
    printed(first.run("of_bash() { local a=(x y); echo ${a[1]}; }"));
    let setup = "of_zsh() { local a=(x y); print $a[1] }; setopt extendedglob; typeset -F2 f=1.5; typeset -Z4 z=7
        typeset -TU LIST list; list=(a b); alias -g G='| wc -l'; zstyle :a size 3; path+=/app; nul=$'a\\0b'";
    printed(run(&mut first, setup));
    let mut second = reloaded(&first);
    assert_eq!(printed(second.run("of_zsh; of_bash")), "x\ny\n");
    let script = "of_zsh; of_bash; list+=(a c); print $f $z $LIST $options[extendedglob] $path[-1] $#nul G\n\
        print $f $z $LIST $options[extendedglob] $path[-1] $#nul; zstyle -s :a size s; print $s";
    assert_eq!(printed(run(&mut second, script)), "x\ny\n1\n1.50 0007 a:b:c on /app 3\n3\n");
}

#[test]
fn a_stored_function_keeps_the_options_that_it_was_read_and_made_with() {
    let mut first = Sandbox::new();
    let setup = r#"emulate sh -c 'split() { set -- $1; echo $# }; emulate; }'
        setopt rcquotes; eval "quoted() { print 'a''b' }"; unsetopt rcquotes; plain() { print 'a''b' }"#;
    printed(run(&mut first, setup));
    assert_eq!(printed(run(&mut reloaded(&first), "split 'a b'; quoted; plain; emulate")), "2 }\nsh\na'b\nab\nzsh\n");
}

#[test]
fn every_function_of_the_behaviour_tests_reads_back_the_same() {
    let mut count = 0;
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/zsh")).unwrap() {
        for case in case_file::parse(&fs::read_to_string(entry.unwrap().path()).unwrap()).1 {
            let mut first = Sandbox::new();
            // A stored function has the layout that `functions` prints, and so other line numbers.
            let counts_lines = ["LINENO", "trace", "%i", "%I"].iter().any(|name| case.script.contains(name));
            if !counts_lines && run(&mut first, &format!("whole() {{\n{}\n}}", case.script)).success() {
                let mut second = reloaded(&first);
                let [stored, kept] =
                    [&mut second, &mut first].map(|sandbox| real::Printed::from(run(sandbox, "whole")));
                assert_eq!((stored.stdout, stored.status), (kept.stdout, kept.status), "{}", case.name);
                count += 1;
            }
        }
    }
    assert!(count > 500, "{count}");
}

#[test]
fn debian_s_functions_all_parse() {
    let script =
        format!("integer n; for f in {FUNCTIONS}/**/^*.zwc(.); do zsh -n $f && n+=1; done; print $((n > 1000))");
    assert_eq!(printed(run(&mut with_functions(), &format!("setopt extendedglob\n{script}"))), "1\n");
}

#[test]
fn debian_s_functions_run_from_a_mount() {
    let script = format!(
        r#"fpath=({FUNCTIONS}/Misc); autoload -Uz zmv zargs colors regexp-replace
        mkdir -p d/e; touch a.txt 'b c.txt' d/e/f.txt
        zmv '(**/)(*).txt' '$1${{(U)2}}.md'; print -l **/*(.); zmv -n -W '*.md' '*.x'
        zargs -n3 -- a b c d e -- print -r; zargs -I% -- 1 2 -- print x%y; zargs -- a -- false; print $?
        colors; print -r -- ${{(V)fg[red]}} ${{(V)bg_bold[blue]}} $color[31] $#colour
        s=foobar; regexp-replace s 'o+' '<$MATCH>'; print $s"#
    );
    let theirs = String::from_utf8(real::zsh(&script).stdout).unwrap();
    assert!(theirs.starts_with("A.md\nB C.md\n"), "{theirs}");
    assert_eq!(printed(run(&mut with_functions(), &script)), theirs);
}

#[test]
fn what_is_not_built_is_refused() {
    let scripts = [
        "setopt globassign",
        "setopt rematchpcre",
        "set -o cshjunkieloops",
        "zmodload zsh/net/tcp",
        "emulate csh",
        "zcompile file",
        "disable echo",
        "print -z text",
    ];
    for script in scripts {
        let outcome = run(&mut Sandbox::new(), &format!("{script} 2>/dev/null"));
        let kinds = Vec::from_iter(outcome.notices.iter().map(|notice| notice.kind));
        assert_eq!((outcome.exit_code, kinds), (2, vec![NoticeKind::Unsupported]), "{script}");
    }
}

#[test]
fn no_expansion_escapes_the_budget() {
    let scripts = [
        "print ${(l:4000000000::x:)}",
        "x=ab; while :; do x=${(j::)${(qqqq)${(s::)x}}}; done",
        "a=({1..100}); print ${^a}${^a}${^a}${^a}${^a}${^a}",
        "x='${(e)x}'; print ${(e)x}",
        "a[4000000000]=x",
        "setopt extendedglob; x=${(l:3000::ab:)}; while :; do [[ $x == (#a200)${(l:3000::ba:)~}c ]]; done",
        "setopt extendedglob; while :; do [[ ${(l:60::a:)} == ((a#)#)#b ]]; done",
        "mkdir d; ln -s . d/a; ln -s . d/b; ln -s . d/c; while :; do : d/***/x(N); done",
        "f() { print *(e:f:) }; touch a; f",
        "repeat 9999999999 { }",
        "while :; do { while :; do :; done } always { : }; done",
    ];
    let nested = format!("print {}x{}", "${(U)".repeat(100_000), "}".repeat(100_000));
    for script in scripts.into_iter().chain([&*nested]) {
        let policy = Policy::new().timeout(Duration::from_millis(500)).memory(64 << 20);
        let mut sandbox = Sandbox::builder().policy(policy).build().unwrap();
        let outcome = run(&mut sandbox, script);
        let is_stopped = matches!(outcome.error_class, Some(ErrorClass::Timeout | ErrorClass::LimitExceeded));
        assert!(is_stopped, "{script:.80}: {:.300}", format!("{outcome:?}"));
        assert_eq!(sandbox.run_with(Call::new("echo on").timeout(None)).unwrap().stdout, b"on\n");
    }
}

#[test]
fn records_reach_zsh_functions() {
    let script = "f() { print -r ${1[2,4]} }; print -l a b | from lines | command where 'line == \"b\"' | par-each f";
    assert_eq!(printed(run(&mut Sandbox::new(), script)), "\"li\n");
}

#[test]
fn a_check_reads_the_dialect() {
    let call = Call::new("for x (a b) { print ${(U)x} }; no-such-program").dialect(Dialect::Zsh);
    let findings = Sandbox::new().check(&call).unwrap().findings;
    assert_eq!(findings.len(), 1, "{findings:?}");
    assert!(findings[0].message.contains("no-such-program"));
}
