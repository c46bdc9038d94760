use tellin::{Call, FindingKind, MountMode, Policy, Sandbox};

use super::{Log, in_project, project};

/// A script, and its findings as `LINE KIND MESSAGE [GRANT]`.
const CASES: &[(&str, &[&str])] = &[
    ("head -5 notes | sort -k2 +1 -2; tar czf a b; jq --arg a b .env notes; echo -z; [ -q ]", &[]),
    ("later; later() { :; }; command -v nowhere; curl --help", &[]),
    ("echo 1\nif then\nnowhere", &["2 syntax syntax error near unexpected token `then'"]),
    (
        "ls\r\n",
        &[
            "1 invalid lines end in a carriage return, which bash takes as text; save it with LF",
            "1 not_found ls\r: command not found",
        ],
    ),
    ("shopt -s extglob\nls !(a)", &[]),
    (
        "x=$(nowhere)\ncat <<END\n`absent`\nEND",
        &["1 not_found nowhere: command not found", "2 not_found absent: command not found"],
    ),
    ("curl() { :; }; curl --http2 a; command curl --http2 a", &["1 unsupported curl: option --http2"]),
    (
        "ls --bogus; tar -M",
        &["1 invalid ls: unrecognized option '--bogus'", "1 unsupported tar: option --multi-volume"],
    ),
    ("set -eko pipefail\nfc", &["1 unsupported set: option -k", "2 unsupported fc: a builtin for the terminal"]),
    ("API=https://api.test/v1\ncurl \"$API/$1\"", &["2 granted GET https://api.test/v1/… [--allow-net api.test]"]),
    ("API=https://api.test; read API; curl $API/", &["1 unknown curl: what it asks for is computed"]),
    #[cfg(feature = "ilo")]
    ("ilo 'sh \"ls\"'", &["1 unknown ilo: its program is not read; `ilo --check` lists its effects"]),
    ("curl https://api.test$1", &["1 unknown curl: what it asks for is computed"]),
    ("curl -d a https://api.test/v1/", &["1 denied POST https://api.test/v1/ [--allow-net api.test]"]),
    ("wget http://bad.test", &["1 denied GET http://bad.test/: denied by --deny-net bad.test"]),
    ("timeout 1 env A=1 xargs sh -ec 'cat .env'", &["1 denied read /repo/.env: denied by --hide .env"]),
    ("find . -exec rm .git/{} +", &["1 denied write /repo/.git/…: denied by --protect /repo/.git"]),
    (
        "(cd /tmp; : > .git); trap ': > .git/{x}' EXIT",
        &["1 denied write /repo/.git/{x}: denied by --protect /repo/.git"],
    ),
    ("cp notes /ro/a", &["1 denied write /ro/a: denied; mount /ro as overlay or rw to allow it"]),
    (
        "mkdir /new; cd /new; cat /data/a",
        &["1 unknown /data is not in the sandbox: unless the script makes it, it needs a --mount"],
    ),
    ("dash -c :; perl", &["1 granted run dash [--allow-run dash]", "1 denied run perl: denied by --deny-run perl"]),
    ("strace x", &["1 not_found strace: command not found [--allow-run strace]"]),
    (
        "$x; awk '{ system($1) }'",
        &["1 unknown a command's name is computed", "1 unknown awk: its program may run commands"],
    ),
    (
        "eval \"$1\"; nowhere",
        &[
            "1 unknown eval: what it runs is computed",
            "1 unknown nowhere: command not found, unless the script provides it",
        ],
    ),
];

#[cfg(feature = "http")]
#[test]
fn each_kind_of_finding_is_told_and_nothing_happens() {
    let (project, log) = (project(), Log::default());
    let policy = Policy::new().hide(".env").protect("/repo/.git").allow_net("GET api.test").deny_net("bad.test");
    let policy = policy.allow_run("dash").deny_run("perl").mount(project.path(), "/ro", MountMode::ReadOnly);
    let sandbox = log.watching(in_project(&project, MountMode::ReadWrite, policy)).build().unwrap();
    for (script, expected) in CASES {
        let findings = sandbox.check(&Call::new(script)).unwrap().findings.into_iter().map(|finding| {
            let grant = finding.grant.map(|grant| format!(" [{grant}]")).unwrap_or_default();
            format!("{} {} {}{grant}", finding.line, finding.kind.as_str(), finding.message)
        });
        assert_eq!(Vec::from_iter(findings), *expected, "{script}");
    }
    assert_eq!(log.take_kinds(), "sandbox.create");
}

#[test]
fn the_examples_of_the_commands_have_no_fault() {
    let sandbox = Sandbox::new();
    for example in tellin_commands::declarations().flat_map(|declaration| declaration.examples) {
        let check = sandbox.check(&Call::new(example.script)).unwrap();
        assert!(
            check.findings.iter().all(|finding| matches!(finding.kind, FindingKind::Unknown | FindingKind::Denied)),
            "{}: {check:?}",
            example.script
        );
    }
}

#[test]
fn a_deep_or_huge_script_meets_the_budget() {
    let sandbox = Sandbox::builder().policy(Policy::new().memory(32 << 20).script(1 << 20)).build().unwrap();
    for script in
        ["eval ".repeat(50_000), "env ".repeat(100_000), "command ".repeat(100_000) + "x", "#".repeat(2 << 20)]
    {
        assert_eq!(sandbox.check(&Call::new(&script)).unwrap_err().code(), "EDQUOT", "{}", &script[..9]);
    }
    assert!(!sandbox.check(&Call::new("$(".repeat(100_000))).unwrap().passed());
}
