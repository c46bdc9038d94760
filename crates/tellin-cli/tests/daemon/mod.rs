//! Each test has a home of its own, and so a daemon of its own.

mod jobs;
mod messages;
mod socket;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

struct Home(TempDir);

impl Drop for Home {
    fn drop(&mut self) {
        // It ends the jobs that wait for it.
        _ = fs::write(self.path("go"), "");
        _ = self.command(&["daemon", "stop"]).output();
    }
}

/// A script that waits until the test makes the file `go`, or ends.
const AWAIT_GO: &str = "until [ -e ~/go ] || [ ! -d ~ ]; do sleep 0.01; done";

impl Home {
    fn new() -> Home {
        Home(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tellin"));
        command
            .args(arguments)
            .current_dir(&self.0)
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.0.path());
        command.env("XDG_RUNTIME_DIR", self.path("run")).env("XDG_STATE_HOME", self.path("state"));
        command
    }

    fn tellin(&self, arguments: &[&str]) -> (i32, String, String) {
        finish(&mut self.command(arguments))
    }

    fn run(&self, script: &str) -> (i32, String, String) {
        self.tellin(&["--host", "-c", script])
    }

    fn output(&self, script: &str) -> String {
        let (status, output, errors) = self.run(script);
        assert_eq!((status, &*errors), (0, ""), "{script}");
        output
    }

    /// A shell that runs the script, and then each line that it is given.
    fn shell(&self, script: &str) -> Shell {
        let script = format!("{script}; while read -r line; do eval \"$line\"; done");
        let mut command = self.command(&["--host", "-c", &script]);
        Shell(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    fn daemon(&self) -> String {
        let (_, status, _) = self.tellin(&["daemon", "status"]);
        status.lines().find_map(|line| line.strip_prefix("pid: ")).expect("a running daemon").to_owned()
    }

    fn kill_daemon(&self) {
        kill(&self.daemon());
        eventually(|| self.tellin(&["daemon", "status"]).1 == "not running\n");
    }

    fn log(&self) -> String {
        let files = fs::read_dir(self.path("state/tellin/log")).unwrap();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }
}

struct Shell(Child);

fn line_of(stream: impl std::io::Read) -> String {
    let mut line = String::new();
    BufReader::with_capacity(1, stream).read_line(&mut line).unwrap();
    line.trim_end().to_owned()
}

impl Shell {
    fn line(&mut self) -> String {
        line_of(self.0.stdout.as_mut().unwrap())
    }

    fn message(&mut self) -> String {
        line_of(self.0.stderr.as_mut().unwrap())
    }

    fn ask(&mut self, line: &str) -> String {
        writeln!(self.0.stdin.as_mut().unwrap(), "{line}").unwrap();
        self.line()
    }

    /// What else it prints on standard error.
    fn end(self) -> String {
        String::from_utf8(self.0.wait_with_output().unwrap().stderr).unwrap()
    }
}

fn finish(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn kill(pid: &str) {
    assert!(Command::new("bash").args(["-c", "kill -9 $0", pid]).status().unwrap().success());
}

fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_hundred_shells_at_once_start_one_daemon() {
    let home = Home::new();
    let mut shells = Vec::from_iter((0..100).map(|_| home.shell("read; zid")));
    shells.iter_mut().for_each(|shell| writeln!(shell.0.stdin.as_mut().unwrap()).unwrap());
    let mut ids = Vec::from_iter(shells.iter_mut().map(|shell| shell.line().parse::<u32>().unwrap()));
    ids.sort();
    assert_eq!(ids, Vec::from_iter(1..=100));
    assert!(home.tellin(&["daemon", "status"]).1.contains("\nshells: 100\n"));
    assert_eq!(home.log().matches("started").count(), 1);
    assert_eq!(home.run("zsend all hello"), (0, String::new(), String::new()));
    shells.into_iter().for_each(|shell| assert_eq!(shell.end(), "[shell:101] hello\n"));
}

#[test]
fn only_a_host_shell_outside_posix_mode_has_the_commands() {
    let home = Home::new();
    for flags in [&[][..], &["--host", "--dialect", "posix"], &["--host", "-o", "posix"]] {
        for name in ["zjob", "zls", "zid", "zping", "ztag", "zuntag", "zsend", "znotify", "zsubscribe", "zunsubscribe"]
        {
            assert_eq!(home.tellin(&[flags, &["-c", name]].concat()).0, 127, "{flags:?} {name}");
        }
    }
    assert_eq!(home.output("zjob --help > /dev/null; ztag; echo quiet"), "quiet\n");
    assert_eq!(home.tellin(&["daemon", "status"]), (1, "not running\n".into(), String::new()));
    assert_eq!(home.tellin(&["daemon", "stop"]), (0, String::new(), String::new()));
    assert_eq!(fs::read_dir(&home.0).unwrap().count(), 0);
}

#[test]
fn it_stops_and_starts_again_and_shells_keep_their_names() {
    let home = Home::new();
    let mut shell = home.shell("ztag work; zsubscribe 'job:*.ended'; zid");
    assert_eq!(shell.line(), "1");
    let first = home.daemon();
    assert_eq!(home.tellin(&["daemon", "stop"]), (0, String::new(), String::new()));
    assert_eq!(home.tellin(&["daemon", "status"]).0, 1);
    assert_eq!(shell.ask("echo alive"), "alive");
    assert_eq!(home.output("zid"), "2\n");
    assert_ne!(home.daemon(), first);
    home.kill_daemon();
    assert_eq!(shell.ask("zid"), "1");
    home.output("zsend work hello; zjob submit true");
    assert_eq!([shell.message(), shell.message()], ["[shell:3] hello", "[job:1.ended] exited 0: true"]);
    assert_eq!(shell.end(), "");
}

#[test]
fn the_very_next_use_after_its_death_starts_it_again() {
    let round = "read _ _ _ pid _ <<< $(zping); kill -9 $pid; zjob submit :; ztag t$n";
    let printed = Home::new().output(&format!("for n in {{1..20}}; do {round}; done | tail -1; zid; ztag | wc -l"));
    assert_eq!(printed, "20\n1\n20\n");
}

#[test]
fn paths_fall_back_on_the_home_however_long_it_is() {
    let home = Home::new();
    let long = home.path(&"long".repeat(40));
    let run = |arguments: &[&str]| {
        let mut command = home.command(arguments);
        finish(command.env("HOME", &long).env("XDG_STATE_HOME", "relative").env_remove("XDG_RUNTIME_DIR"))
    };
    let (id, has_socket) = (run(&["--host", "-c", "zid"]), long.join(".local/state/tellin/run/daemon.sock").exists());
    assert_eq!((run(&["daemon", "stop"]).0, id, has_socket), (0, (0, "1\n".into(), String::new()), true));
}

#[test]
fn a_daemon_that_cannot_start_says_why() {
    let home = Home::new();
    let (status, output, errors) = home.run("mkdir -p run/tellin; chmod 755 run/tellin; zid; echo $?");
    assert_eq!((status, &*output), (0, "1\n"));
    assert!(errors.starts_with("tellin: zid: ") && errors.ends_with("its mode must be 700\n"), "{errors}");
    let errors = home.run("chmod 700 run/tellin; rm -rf state; : > state; zid").2;
    assert!(errors.starts_with("tellin: zid: cannot start the daemon: ") && errors.ends_with("Not a directory\n"));
}

#[test]
fn the_log_keeps_its_last_seven_files_and_no_command() {
    let home = Home::new();
    home.output(
        "mkdir -p state/tellin; mkdir -m 700 state/tellin/log; touch state/tellin/log/tellin.2020-01-{10..29}.log",
    );
    home.output("zjob attach $(zjob submit ': secret')");
    assert!(fs::read_dir(home.path("state/tellin/log")).unwrap().count() <= 7);
    assert!(home.log().contains("submitted job=1") && !home.log().contains("secret"));
}

#[test]
fn mistakes_are_named() {
    let home = Home::new();
    for (script, status, message) in [
        ("zjob", 2, "start with submit"),
        ("zjob frob", 2, "unknown action 'frob'"),
        ("zjob submit", 2, "submit needs a command"),
        ("zjob submit --keep soon true", 2, "invalid time 'soon'"),
        ("zjob list --keep 1", 2, "list takes no --keep"),
        ("zjob status x", 2, "invalid job id 'x'"),
        ("zjob kill -s FROB 1", 2, "invalid signal 'FROB'"),
        ("zjob output 7", 1, "no job has the id 7"),
        ("zjob attach 7", 1, "no job has the id 7"),
        ("zsend 1", 2, "missing text"),
        ("zsend 999 x", 1, "no shell has the id 999"),
        ("znotify nobody x", 1, "no shell has the tag 'nobody'"),
        ("zsend all $(printf %070000d 0)", 1, "a message may have 64 KiB"),
        ("ztag 7", 2, "invalid tag '7'"),
        ("zuntag x", 1, "this shell has no tag 'x'"),
        ("zsubscribe shell:1.comands", 2, "'shell:1.comands' matches no event"),
        ("zid 1", 2, "extra operand '1'"),
    ] {
        let (actual, output, errors) = home.run(script);
        let wanted = format!("tellin: {}: {message}", script.split(' ').next().unwrap());
        assert!((actual, &*output) == (status, "") && errors.starts_with(&wanted), "{script}: {actual} {errors}");
    }
    assert_eq!(home.tellin(&["daemon", "frob"]).0, 2);
}
