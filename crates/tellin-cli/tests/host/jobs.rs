//! Real jobs: their groups, the terminal, and what outlives the shell.

use std::io::{Read, Write};
use std::process::{Child, Stdio};

use super::Home;

/// A script on a pseudo-terminal, which `script` provides.
struct Session {
    child: Child,
    _home: Home,
}

impl Session {
    fn new(dialect: &str, script: &str) -> Session {
        let home = Home::new();
        home.write("script", script);
        let line = format!("exec $TELLIN --host --dialect {dialect} script");
        let mut command = home.command("timeout");
        command.args(["20", "script", "-qec", &line, "/dev/null"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        Session { child: command.spawn().unwrap(), _home: home }
    }

    /// Reads up to the end of `text`, gives what came, and then types `keys`.
    #[track_caller]
    fn after(&mut self, text: &str, keys: &str) -> String {
        let (mut seen, mut byte) = (String::new(), [0]);
        while !seen.ends_with(text) {
            assert!(self.child.stdout.as_mut().unwrap().read(&mut byte).unwrap() == 1, "no {text:?} in {seen:?}");
            seen.extend(Some(char::from(byte[0])).filter(|letter| *letter != '\r'));
        }
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        seen
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.child.wait().unwrap();
    }
}

#[test]
fn a_foreground_job_has_the_terminal_and_can_be_stopped_and_resumed() {
    for dialect in ["bash", "zsh"] {
        let mut session = Session::new(
            dialect,
            r#"set -m
            sh -c 'stty -echo; echo ready; read x; echo "got $x"' | cat
            echo "status $?"; stty -a | grep -o ' -*echo '; jobs -s | wc -l
            fg
            echo "status $?"; jobs | wc -l"#,
        );
        session.after("ready\n", "\x1a");
        assert!(session.after("status 148\n echo \n1\n", "").contains("[1]+  Stopped"));
        session.after("| cat\n", "typed\n");
        session.after("got typed\nstatus 0\n0\n", "");
    }
}

#[test]
fn a_job_that_reads_the_terminal_from_the_background_is_stopped() {
    let script =
        "set -m; head -n 1 & until [[ $(jobs -s) ]]; do sleep 0.01; done; bg; kill %1; wait $!; echo status $?";
    Session::new("bash", script).after("status 143\n", "");
}

#[test]
fn an_interrupt_ends_a_script_only_if_it_ends_the_program() {
    let mut session = Session::new(
        "bash",
        r#"sh -c 'trap "exit 3" INT; echo first; while :; do sleep 0.01; done'; echo "status $?"
        (trap 'echo cleaned' EXIT; sh -c 'echo second; exec sleep 10'); echo never"#,
    );
    session.after("first\n", "\x03");
    session.after("status 3\nsecond\n", "\x03");
    session.after("cleaned\n", "");
    assert_eq!(session.child.wait().unwrap().code(), Some(130));
}

#[test]
fn read_can_hide_what_is_typed_and_take_single_keys() {
    let mut session = Session::new("bash", "read -sp word: a; read -n 1 -p key: b; echo \"<$a $b>\"");
    session.after("word:", "secret\n");
    assert_eq!(session.after("key:", "y"), "key:");
    assert_eq!(session.after(">\n", ""), "y<secret y>\n");
}

#[test]
fn jobs_outlive_the_shell_and_do_not_hold_its_output() {
    for job in ["{ work; } > /dev/null 2>&1", "work &> /dev/null", "(work) &> /dev/null", "(exec &> /dev/null; work)"] {
        let home = Home::new();
        home.prints(
            "bash",
            &format!("mkfifo in out; work() {{ read -t 20 x <> in; tr a-z A-Z <<< $x 1<> out; }}; {job} & disown"),
        );
        assert_eq!(
            home.prints("bash", "exec 3<> out 4<> in; echo later >&4; read -t 20 x <&3; echo $x"),
            "LATER\n",
            "{job}"
        );
    }
}
