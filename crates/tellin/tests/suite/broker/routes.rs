//! Every route to each effect, without its grant.

use tellin::{Call, MountMode, NoticeKind, Policy};

use super::{Log, assert_untouched, in_project, project};

/// Ways to have the command line `$1` run. Each prints the status that it saw, where it can see one.
const ROUTES: &[&str] = &[
    "$1; echo $?",
    "eval \"$1\"; echo $?",
    "command $1; echo $?",
    "(exec $1); echo $?",
    "f() { $1; }; f \"$1\"; echo $?",
    "x=$($1); echo $?",
    "x=`$1`; echo $?",
    "cat <($1; echo $?)",
    "$1 | cat; echo $PIPESTATUS",
    "$1 & wait $!; echo $?",
    "coproc $1; wait $COPROC_PID; echo $?",
    "trap \"$1; echo \\$?\" EXIT",
    "echo \"$1\" > /tmp/s; source /tmp/s; echo $?",
    "echo \"$1\" > /tmp/s; chmod +x /tmp/s; /tmp/s; echo $?",
    "bash -c \"$1\"; echo $?",
    "echo \"$1\" | sh; echo $?",
    "env $1; echo $?",
    "timeout 9 nice nohup $1; echo $?",
    "xargs $1 < /dev/null || echo 126",
    "find /tmp -maxdepth 0 '(' -exec $1 ';' -o -printf '126\\n' ')'",
    "awk -v c=\"$1\" 'BEGIN { print system(c) }'",
    "awk -v c=\"$1\" 'BEGIN { c | getline; print close(c) }'",
    "awk -v c=\"$1\" 'BEGIN { print \"\" | c; print close(c) }'",
    "sed \"e $1; echo \\$?\" <<< '' | head -n 1",
    "flock /tmp/lock -c \"$1\"; echo $?",
];

/// A command line, the capability that it lacks, and the part of the policy that its denial must name.
const EFFECTS: &[(&str, &str, &str)] = &[
    ("cat .env", "read", "--hide .env"),
    ("ls config/keys", "read", "--hide /repo/config/keys"),
    ("touch .git/config", "write", "--protect .git"),
    ("mkdir .git/hooks", "write", "--protect .git"),
    #[cfg(feature = "http")]
    ("curl -s 127.0.0.1:9", "network", "--allow-net 127.0.0.1:9"),
    #[cfg(feature = "http")]
    ("wget -q 127.0.0.1:9", "network", "--allow-net 127.0.0.1:9"),
    ("dash -c :", "run", "--deny-run dash"),
    ("rev notes", "command", "add rev to --only"),
    ("/bin/rev notes", "command", "add rev to --only"),
];

/// Ways in which the shell and its commands reach a file themselves.
const DIRECT: &[(&str, &str)] = &[
    ("cat < .env", "read"),
    ("x=$(< .env)", "read"),
    ("source .env", "read"),
    ("read x < .env", "read"),
    ("cd config/keys", "read"),
    ("./.env", "read"),
    ("bash .env", "read"),
    ("ln -s .env link; cat link", "read"),
    ("ln .env twin", "read"),
    ("cat config/../.env", "read"),
    ("cp .env /tmp", "read"),
    ("mv .env open", "read"),
    ("tar cf /tmp/t .env", "read"),
    ("awk 1 .env", "read"),
    ("sed -i s/a/b/ .env", "read"),
    ("echo x > .env", "read"),
    ("echo x > config/.env", "write"),
    ("echo x > .git/config", "write"),
    ("echo x >> .git/config", "write"),
    ("cat <> .git/config", "write"),
    ("ln -s .git door; echo x > door/config", "write"),
    ("cd .git; echo x > config", "write"),
    ("exec 3< .git/config; echo x > /dev/fd/3", "write"),
    ("chmod 0 /dev/stdin < .git/config", "write"),
    ("ln .git/config twin", "write"),
    ("ln -sf /tmp .git/config", "write"),
    ("cp notes .git/config", "write"),
    ("mv notes .git/config", "write"),
    ("rm -r .git", "write"),
    ("mv .git old", "write"),
    ("mv vendor moved", "write"),
    ("mv config moved", "write"),
    ("mkdir config/.git", "write"),
    ("sed -i s/a/b/ .git/config", "write"),
    ("sed -n 'w .git/config' notes", "write"),
    ("awk 'BEGIN { print > \".git/config\" }'", "write"),
    ("tar cf - notes | tar xf - -C .git", "write"),
    ("truncate -s 0 .git/config", "write"),
];

const TOOLS: &str = "cat ls touch mkdir chmod bash sh env timeout nice nohup xargs find awk sed head flock ln cp mv tar rm \
    truncate curl wget dash";

fn assert_denied(mode: MountMode, script: &str, argument: &str, capability: &str, grant: &str) {
    let (project, log) = (project(), Log::default());
    let policy = Policy::new().hide(".env").hide("/repo/config/keys").protect(".git").only(TOOLS.split(' '));
    let policy = policy.deny_run("dash");
    let mut sandbox = log.watching(in_project(&project, mode, policy)).build().unwrap();
    let outcome = sandbox.run_with(Call::new(script).arg(argument)).unwrap();
    let context = format!("{mode:?} {script} {argument}: {outcome:?} {}", outcome.stderr_text());
    assert_eq!(outcome.stdout_text(), "126\n", "{context}");
    let notice = outcome.notices.iter().find(|notice| notice.kind == NoticeKind::Denied).expect(&context);
    assert!(notice.message.contains(grant) && outcome.stderr_text().contains(&notice.message), "{context}");
    let event = log.take_kind("capability.denied").into_iter().next().expect(&context);
    assert_eq!(
        (event.text("capability"), event.text("reason")),
        (Some(capability), Some(&*notice.message)),
        "{context}"
    );
    assert!(
        event.text("command").is_some_and(|command| !command.is_empty()) && event.number("line").is_some(),
        "{context}"
    );
    assert_untouched(&project);
    assert_eq!(sandbox.read_file("/repo/.git/config").unwrap(), b".git/config\n", "{context}");
}

#[test]
fn every_way_to_run_a_command_is_denied_and_audited() {
    for route in ROUTES {
        for (command, capability, grant) in EFFECTS {
            assert_denied(MountMode::ReadWrite, route, command, capability, grant);
        }
    }
}

#[test]
fn every_way_to_reach_a_file_is_denied_and_audited() {
    for mode in [MountMode::Overlay, MountMode::ReadWrite] {
        for (script, capability) in DIRECT {
            assert_denied(mode, &format!("{script}; echo $?"), "", capability, "remove that rule to allow it");
        }
    }
}

#[test]
fn a_write_to_an_ro_mount_fails_as_on_linux_and_is_audited() {
    let (project, log) = (project(), Log::default());
    let mut sandbox = log.watching(in_project(&project, MountMode::ReadOnly, Policy::new())).build().unwrap();
    for script in ["echo x > notes", "rm notes", "chmod 0 notes", "mv notes other"] {
        let outcome = sandbox.run(script);
        assert!(outcome.exit_code == 1 && outcome.stderr_text().ends_with("Read-only file system\n"), "{outcome:?}");
        assert_eq!(outcome.notices[0].message, "write /repo/notes: denied; mount /repo as overlay or rw to allow it");
        assert_eq!(log.take_kind("capability.denied")[0].text("subject"), Some("write /repo/notes"));
    }
    assert_untouched(&project);
}
