use std::io::{self, Write};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use tellin::{Call, CancelToken, ChangeKind, ErrorClass, FileKind, NoticeKind, Sandbox, Stream};

fn printed(sandbox: &mut Sandbox, script: &str) -> String {
    sandbox.run(script).stdout_text().into_owned()
}

#[test]
fn definitions_last_from_call_to_call() {
    let mut sandbox = Sandbox::new();
    sandbox.run("cd /tmp; umask 077; x=(a b); f() { echo f; }; shopt -s expand_aliases; alias g='echo g'; echo 1 > n");
    assert_eq!(printed(&mut sandbox, "pwd; umask; echo ${x[1]}; f; g; cat n"), "/tmp\n0077\nb\nf\ng\n1\n");
}

#[test]
fn descriptors_traps_and_strict_options_end_with_the_call() {
    let mut sandbox = Sandbox::new();
    assert_eq!(
        printed(&mut sandbox, "trap 'echo bye' EXIT; exec 3>&1 > /dev/null; set -euxo pipefail; exec >&3"),
        "bye\n"
    );
    let outcome = sandbox.run("false | true; echo $? $nothing; trap; false; echo no >&3");
    assert_eq!((&*outcome.stdout_text(), &*outcome.stderr_text()), ("0\n", "tellin: 3: Bad file descriptor\n"));
}

#[test]
fn exit_inside_a_function_leaves_no_locals_behind() {
    let mut sandbox = Sandbox::new();
    assert_eq!(sandbox.run("x=global; f() { local x=inner; y=1 exit 3; }; f").exit_code, 3);
    assert_eq!(printed(&mut sandbox, "echo $x ${y-unset} ${#FUNCNAME[@]}"), "global unset 0\n");
}

#[test]
fn a_calls_own_directory_and_variables_end_with_it() {
    let mut sandbox = Sandbox::new();
    let outcome = sandbox.run_with(Call::new("pwd; printenv A; cd /app; B=kept").cwd("/tmp").env("A", "1")).unwrap();
    assert_eq!(outcome.stdout, b"/tmp\n1\n");
    assert_eq!(printed(&mut sandbox, "pwd; echo $PWD ${A-unset} $B"), "/home/user\n/home/user unset kept\n");
    assert_eq!(sandbox.run_with(Call::new("echo ran").cwd("/nowhere")).unwrap_err().code(), "ENOENT");
}

#[test]
fn a_new_sandbox_exports_only_its_own_variables() {
    let wanted = "HOME=/home/user\nLC_ALL=C.UTF-8\nPATH=/usr/local/bin:/usr/bin:/bin\nPWD=/home/user\n\
                  SHELL=/bin/bash\nSHLVL=1\nTZ=UTC\nUSER=user\n";
    assert_eq!(printed(&mut Sandbox::new(), "env | sort"), wanted);
}

#[test]
fn variables_are_text_and_never_code() {
    let mut sandbox = Sandbox::new();
    sandbox.run("declare -i n; readonly fixed=1");
    sandbox.set_env("n", "a[$(echo > ran)]").unwrap();
    assert_eq!(printed(&mut sandbox, "printenv n; ls"), "a[$(echo > ran)]\n");
    assert!(sandbox.set_env("fixed", "2").is_err() && sandbox.set_env("a b", "").is_err());
    sandbox.remove_env("n");
    assert_eq!((sandbox.env("n"), sandbox.env("fixed")), (None, Some(b"1".to_vec())));
}

#[test]
fn bytes_pass_through_unchanged() {
    let bytes: Vec<u8> = (0..=255).cycle().take(300_000).collect();
    let mut sandbox = Sandbox::new();
    assert!(sandbox.run_with(Call::new("cat | tee copy | cat").stdin(&bytes)).unwrap().stdout == bytes);
    assert!(sandbox.read_file("copy").unwrap() == bytes);
}

#[test]
fn the_file_api_is_not_bound_by_permissions() {
    let mut sandbox = Sandbox::new();
    sandbox.write_file("/etc/app/config", "on\n").unwrap();
    assert_eq!(printed(&mut sandbox, "echo off > /etc/app/config; cat /etc/app/config"), "on\n");
    assert_eq!(sandbox.read_dir("/etc/app").unwrap()[0].name, b"config");
    assert_eq!(sandbox.metadata("/etc/app").unwrap().kind, FileKind::Directory);
    assert_eq!(sandbox.remove("/etc/app").unwrap_err().code(), "ENOTEMPTY");
    assert_eq!(sandbox.read_file("absent").unwrap_err().kind(), io::ErrorKind::NotFound);
    assert_eq!(sandbox.read_file("/dev/zero").unwrap().len(), 64 << 10);
}

#[test]
fn changes_are_those_of_the_call() {
    let mut sandbox = Sandbox::new();
    sandbox.run("echo 1 > kept; echo 1 > edited; echo 1 > gone");
    let changes = sandbox.run("echo 2 >> edited; rm gone; echo > new; echo > brief; rm brief; cat kept").changes;
    let changes: Vec<_> = changes.iter().map(|change| (&change.path[b"/home/user/".len()..], change.kind)).collect();
    assert_eq!(
        changes,
        [(&b"edited"[..], ChangeKind::Modified), (b"gone", ChangeKind::Deleted), (b"new", ChangeKind::Created)]
    );
}

#[test]
fn live_output_keeps_the_order_of_the_streams() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let call = Call::new("echo a; echo b >&2; echo c")
        .on_output(move |stream, bytes| record.lock().unwrap().push((stream, bytes.to_vec())));
    assert_eq!(Sandbox::new().run_with(call).unwrap().stdout, b"a\nc\n");
    let wanted = [(Stream::Stdout, "a\n"), (Stream::Stderr, "b\n"), (Stream::Stdout, "c\n")];
    assert_eq!(*seen.lock().unwrap(), wanted.map(|(stream, text)| (stream, text.into())));
}

#[test]
fn another_thread_cancels_a_busy_sleeping_or_reading_script() {
    for rest in ["while :; do :; done", "sleep 1000", "cat", "trap '' INT TERM; yes > /dev/null & wait"] {
        let (token, (started, has_started), (reader, _writer)) =
            (CancelToken::new(), mpsc::channel(), io::pipe().unwrap());
        let call = Call::new(format!("echo started; {rest}")).stdin_from(reader).cancel_token(token.clone());
        let call = call.on_output(move |_, _| started.send(()).unwrap());
        let running = thread::spawn(move || Sandbox::new().run_with(call).unwrap());
        has_started.recv().unwrap();
        token.cancel();
        let outcome = running.join().unwrap();
        assert_eq!((outcome.exit_code, outcome.error_class), (130, Some(ErrorClass::Cancelled)), "{rest}");
        assert_eq!(outcome.stdout, b"started\n");
    }
}

#[test]
fn sandboxes_share_nothing_and_move_between_threads() {
    let directory = std::env::current_dir().unwrap();
    let start = |number: usize| {
        thread::spawn(move || {
            let mut sandbox = Sandbox::new();
            sandbox.run(format!("cd /tmp; export MINE={number}; for i in {{1..200}}; do echo $MINE >> log; done"));
            sandbox
        })
    };
    for (number, running) in (0..4).map(start).collect::<Vec<_>>().into_iter().enumerate() {
        assert_eq!(printed(&mut running.join().unwrap(), "uniq -c log"), format!("    200 {number}\n"));
    }
    assert_eq!((std::env::current_dir().unwrap(), std::env::var_os("MINE")), (directory, None));
}

#[test]
fn an_added_command_is_a_program_like_any_other() {
    let builder = Sandbox::builder().command("count", |context| {
        writeln!(context.stdout(), "{} {:?}", context.args().len(), context.env("A").map(|value| value.len()))?;
        context.open("absent").map(|_| 0)
    });
    let outcome = builder.build().unwrap().run("which count; A=xy count 1 2 | cat; env count");
    assert_eq!((&*outcome.stdout_text(), outcome.exit_code), ("/usr/bin/count\n2 Some(2)\n0 None\n", 1));
    assert!(outcome.stderr_text().starts_with("count: No such file or directory"));
    assert_eq!(Sandbox::new().run("count").exit_code, 127);
}

#[test]
fn a_command_that_panics_ends_only_the_call() {
    let mut sandbox = Sandbox::builder().command("broken", |_| panic!("on purpose")).build().unwrap();
    assert_eq!(sandbox.run("x=kept; yes | broken | cat; echo no").error_class, Some(ErrorClass::Internal));
    assert_eq!(printed(&mut sandbox, "echo $x"), "kept\n");
}

#[test]
fn a_command_can_run_another_sandbox() {
    let builder = Sandbox::builder()
        .command("inner", |context| context.stdout().write_all(&Sandbox::new().run("seq 3 | tac").stdout).map(|()| 0));
    assert_eq!(printed(&mut builder.build().unwrap(), "inner | head -n 1"), "3\n");
}

#[test]
fn notices_survive_redirection() {
    let notices = Sandbox::new().run("exec 2> /dev/null; (docker ps); bind -l; true").notices;
    assert_eq!(
        notices.iter().map(|notice| notice.kind).collect::<Vec<_>>(),
        [NoticeKind::NotFound, NoticeKind::Unsupported]
    );
}

#[test]
fn concurrent_jobs_interleave_the_same_way_every_time() {
    let script = "for job in a b c; do for ((i = 0; i < 5000; i++)); do echo $job; done & done | uniq -c";
    let first = printed(&mut Sandbox::new(), script);
    assert!(first.lines().count() > 3, "{first}");
    assert_eq!(printed(&mut Sandbox::new(), script), first);
}
