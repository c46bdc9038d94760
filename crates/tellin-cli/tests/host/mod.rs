//! `--host`. Its scripts touch the real machine, so each keeps to a new directory, which is its home too.

mod cache;
mod jobs;

use std::fs;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use tempfile::TempDir;

const TELLIN: &str = env!("CARGO_BIN_EXE_tellin");

struct Home(TempDir);

impl Home {
    fn new() -> Home {
        Home(tempfile::tempdir().unwrap())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.0.path())
            .env("PASSED", "1")
            .env("TELLIN", TELLIN);
        command.current_dir(&self.0).stdin(Stdio::null());
        command
    }

    /// The status, which is negative for a signal, and the two streams.
    fn run(&self, program: &str, arguments: &[&str]) -> (i32, String, String) {
        let output = self.command(program).args(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (
            output.status.code().unwrap_or_else(|| -output.status.signal().unwrap()),
            text(output.stdout),
            text(output.stderr),
        )
    }

    /// The output of a script that succeeds and complains of nothing.
    #[track_caller]
    fn prints(&self, dialect: &str, script: &str) -> String {
        let (status, output, errors) = self.run(TELLIN, &["--host", "--dialect", dialect, "-c", script]);
        assert_eq!((status, &*errors), (0, ""), "{script}");
        output
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    /// The names of the real programs that a script starts.
    fn programs_of(&self, script: &str) -> String {
        self.run(
            "strace",
            &["-fqo", "trace", "-e", "execve", "-e", "status=successful", TELLIN, "--host", "-c", script],
        );
        let trace = fs::read_to_string(self.0.path().join("trace")).unwrap();
        Vec::from_iter(trace.lines().filter_map(|line| line.split('"').nth(1)?.rsplit('/').next()).skip(1)).join(" ")
    }
}

fn compare(dialect: &str, scripts: &str) {
    for script in scripts.lines() {
        let ours = Home::new().run(TELLIN, &["--host", "--dialect", dialect, "-c", script]);
        let theirs = Home::new().run(dialect, &["-c", script]);
        let without_home = |(status, output, errors): (i32, String, String)| {
            (
                status,
                Vec::from_iter(output.split(' ').filter(|word| !word.contains("/.tmp")).map(str::to_owned)),
                errors,
            )
        };
        assert_eq!(without_home(ours), without_home(theirs), "{script}");
    }
}

#[test]
fn scripts_act_as_in_the_real_bash() {
    compare("bash", include_str!("like_bash.txt"));
}

#[test]
fn scripts_act_as_in_the_real_zsh() {
    compare("zsh", include_str!("like_zsh.txt"));
}

#[test]
fn our_commands_run_in_process_only_where_they_equal_the_real_ones() {
    let home = Home::new();
    for (script, real) in [
        (
            "mkdir d; echo a,b > d/f; cp d/f g; mv g h; cat h | cut -d, -f1 | tr a b | sed s/b/c/ | grep c; find d | wc",
            "",
        ),
        ("export TELLIN_COMMANDS=real; echo | cat; :", "cat"),
        ("/usr/bin/cat h; cat /proc/self/comm; cat --version; cat --no-such-option; :", "cat cat cat cat"),
        ("cp -a h i; sed -i s/a/b/ h; find . -fstype none; id; :", "cp sed find id"),
        ("export LANG=en_US.UTF-8; cat h; grep a h; LC_ALL=C wc h; LANG=de_DE.UTF-8 head h; :", "grep head"),
    ] {
        assert_eq!(home.programs_of(script), real, "{script}");
    }
}

#[test]
fn commands_that_no_machine_has_are_ours_unless_path_leads_to_another() {
    let home = Home::new();
    let script = r#"f() { /bin/echo "$1" | tee "$1"; }; printf '{"n":%s}\n' 1 2 3 | where 'n > 1' | par-each f {n}; cat 3
        printf '#!/bin/sh\necho theirs\n' > where; chmod +x where; PATH=.:$PATH where"#;
    assert_eq!(home.prints("bash", script), "2\n3\n3\ntheirs\n");
    assert_eq!(home.prints("bash", "ls --json | where 'size == 2' | each echo {name}"), "2\n3\n");
}

#[test]
fn a_script_on_standard_input_leaves_the_rest_to_its_programs() {
    let home = Home::new();
    home.write("script", "/usr/bin/head -n 1\ndata\necho after\n");
    assert_eq!(home.run("bash", &["-c", "$TELLIN --host < script"]).1, "data\nafter\n");
    assert_eq!(home.run("bash", &["-c", "$TELLIN --host -c '/bin/cat <&7' 7<<< inherited"]).1, "inherited\n");
}

#[test]
fn a_redirection_can_open_a_socket() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let server = std::thread::spawn(move || {
        let (mut stream, mut heard) = (listener.accept().unwrap().0, [0; 5]);
        stream.read_exact(&mut heard).and_then(|()| stream.write_all(&heard.to_ascii_uppercase())).unwrap();
    });
    assert_eq!(
        Home::new().prints("bash", &format!("exec 3<> /dev/tcp/127.0.0.1/{port}; echo ping >&3; cat <&3")),
        "PING\n"
    );
    server.join().unwrap();
}

#[test]
fn it_takes_no_flag_of_a_sandbox_and_nothing_else_takes_it() {
    let home = Home::new();
    for flag in ["--json", "--timeout=1", "--mount=.:/here", "--only=ls", "--state=state", "--seed=1"] {
        let message = format!("tellin: --host has no sandbox, so it takes no {}\n", flag.split('=').next().unwrap());
        assert_eq!(home.run(TELLIN, &["--host", flag, "-c", "echo ran"]), (2, String::new(), message));
    }
    home.write("policy.toml", "host = true\n");
    for arguments in [
        &["serve", "--host"][..],
        &["mcp", "--host"],
        &["check", "--host", "-c", ":"],
        &["--policy", "policy.toml", "-c", "echo ran"],
    ] {
        let (status, output, errors) = home.run(TELLIN, arguments);
        assert!(status == 2 && output.is_empty() && errors.contains("host"), "{arguments:?}: {errors}");
    }
    let inside =
        home.run(TELLIN, &["-c", "bash --host -c :; echo $?; zcache info; echo $?; /dev/tellin/zcache info; echo $?"]);
    assert_eq!(inside.1, "2\n127\n127\n");
}
