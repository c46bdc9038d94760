//! The interactive shell, in a real pseudo-terminal.

mod completion;
mod editing;
mod history;
mod jobs;
mod messages;
mod screen;

use std::fs;

use self::screen::Screen;
use crate::place::{Place, STORED};

const TELLIN: &str = env!("CARGO_BIN_EXE_tellin");
const BOTH: [&[&str]; 2] = [&[], &["--host"]];

/// Waits for the first prompt, before which nothing may be printed.
#[track_caller]
fn shell(place: &Place, arguments: &[&str]) -> Screen {
    let mut screen = Screen::start(TELLIN, arguments, place.path());
    assert_eq!(screen.after(""), "");
    screen
}

#[test]
fn the_first_prompt_is_all_that_is_shown() {
    for arguments in BOTH {
        let place = Place::new("");
        let mut screen = shell(&place, arguments);
        assert!(["~$ ", "~# "].contains(&&*screen.view().contents()), "{:?}", screen.view().contents());
        assert_eq!(screen.run("echo $-; nosuch"), "himBHs\ntellin: nosuch: command not found");
        assert_eq!(screen.run("fi").lines().next(), Some("tellin: syntax error near unexpected token `fi'"));
        assert_eq!(screen.run(": ${unset?}; echo no"), "tellin: unset: parameter not set");
        screen.press("exit 3\r");
        assert_eq!(screen.status(), Some(3));
    }
}

#[test]
fn prompts_and_hooks_run_in_both_dialects() {
    let place = Place::new("");
    let mut screen = shell(&place, &[]);
    assert_eq!(
        screen.run(r#"PS1='\[\e[1m\]\W $? \[\e[0m\]> '; PROMPT_COMMAND='echo hook $?'; cd /tmp; false"#),
        "hook 1"
    );
    assert_eq!(screen.line(), "tmp 1 > ");
    for dialect in ["bash", "zsh"] {
        let mut screen = shell(&place, &["--dialect", dialect]);
        screen.run(r#"precmd() { echo pre $?; }; preexec() { echo "exec $1"; }; chpwd() { echo in $PWD; }"#);
        assert_eq!(screen.run("cd /tmp; false"), "exec cd /tmp; false\nin /tmp\npre 1");
    }
    let mut screen = shell(&place, &["--dialect", "zsh"]);
    screen.run("PROMPT=\"%? $PROMPT\"; RPROMPT=right; false");
    assert_eq!(screen.line(), "1 ~% ");
    screen.shows("right");
}

#[test]
fn the_rc_file_is_read_only_on_the_host_and_an_error_in_it_still_gives_a_prompt() {
    let place =
        Place::new("mkdir -p ../config_home/tellin; printf 'seen=yes\\n${oops?}\\n' > ../config_home/tellin/rc");
    let mut screen = Screen::start(TELLIN, &["--host"], place.path());
    assert!(screen.after("").ends_with("rc: line 2: oops: parameter not set"));
    assert_eq!(screen.run("echo $seen"), "yes");
    for arguments in [&[][..], &["--host", "--dialect", "posix"]] {
        assert_eq!(shell(&place, arguments).run("echo \"[$seen]\""), "[]");
    }
}

#[test]
fn each_command_has_a_budget_of_its_own() {
    let place = Place::new("");
    let mut screen = shell(&place, &["--timeout", "1", "--memory", "8M"]);
    let timed_out = "tellin: timed out after 1 s; raise `timeout` to allow more";
    assert_eq!(screen.run("kept=yes; f() { local kept=no; while :; do :; done; }; f > /dev/null"), timed_out);
    assert_eq!(screen.run("echo $? $kept"), "124 yes");
    assert_eq!(screen.run("sleep 100 | cat"), timed_out);
    assert!(screen.run("s=x; while :; do s=$s$s; done").starts_with("tellin: memory limit of 8 MiB exceeded"));
    assert_eq!(screen.run("echo $?; unset s"), "125");
    assert!(screen.run("f() { f; }; f").starts_with("tellin: depth limit"));
    assert_eq!(screen.run("echo $kept | tr a-z A-Z"), "YES");
}

#[test]
fn pending_changes_are_marked_and_offered_for_review() {
    let place = Place::new("echo old > a.txt");
    let mut screen = shell(&place, &STORED);
    assert_eq!(screen.run("cat /repo/a.txt; kept=yes"), "old");
    assert_eq!(screen.line(), "~$ ");
    screen.run("echo new > /repo/a.txt");
    assert_eq!(screen.line(), "* ~$ ");
    screen.press("\x04");
    screen.line_ends("[k] keep for later: ");
    screen.press("r\r");
    screen.shows("+new");
    screen.line_ends("[k] keep for later: ");
    screen.press("k\r");
    assert_eq!(screen.status(), Some(0));
    assert_eq!(place.bash("cat project/a.txt"), "old\n");
    assert_eq!(place.tellin(&[&STORED[..], &["-c", "echo $kept $- \"[$PS1]\""]].concat()).1, "yes hBc []\n");

    let mut screen = shell(&place, &STORED);
    assert_eq!(screen.line(), "* ~$ ");
    screen.press("exit\r");
    screen.line_ends("later: ");
    screen.press("a\r");
    assert_eq!(screen.status(), Some(0));
    assert_eq!(place.bash("cat project/a.txt"), "new\n");
}

#[test]
fn the_modes_are_restored_on_every_exit() {
    let place = Place::new("");
    let before = Screen::start("true", &[], place.path()).modes();
    for arguments in BOTH {
        for signal in [None, Some(libc::SIGHUP), Some(libc::SIGUSR1)] {
            let mut screen = shell(&place, arguments);
            assert_ne!(screen.modes(), before);
            match signal {
                Some(signal) => screen.signal(signal),
                None => screen.press("stty -echo; exit 0\r"),
            }
            assert_eq!(screen.status(), Some(signal.map_or(0, |signal| 128 + signal)));
            assert_eq!((screen.modes(), screen.view().bracketed_paste()), (before, false));
        }
    }
}

#[test]
fn a_hang_up_saves_the_state() {
    let place = Place::new("");
    let mut screen = shell(&place, &STORED);
    screen.press("echo kept > /repo/note; sh -c 'echo wait''ing; sleep 100'\r");
    screen.shows("waiting");
    screen.signal(libc::SIGHUP);
    assert_eq!(screen.status(), Some(129));
    assert_eq!(place.tellin(&[&STORED[..], &["-c", "cat /repo/note"]].concat()).1, "kept\n");
    assert!(!fs::exists(place.path().join("project/note")).unwrap());
}

#[test]
fn the_manuals_examples_work() {
    let (place, examples) = (Place::new(""), crate::pages::blocks("terminal", "sh"));
    let [starts, keys, completion] = &examples[..] else { panic!("an example is not tested") };
    for line in starts.lines() {
        let arguments = Vec::from_iter(line.split('#').next().unwrap().split_whitespace().skip(1));
        assert_eq!(shell(&place, &arguments).run("echo ready"), "ready");
    }
    for (dialect, example) in [("bash", keys), ("zsh", &crate::pages::blocks("terminal", "zsh")[0])] {
        let mut screen = shell(&place, &["--dialect", dialect]);
        example.lines().for_each(|line| assert_eq!(screen.run(line), ""));
        screen.press("ls\x14");
        screen.line_ends("sudo ls");
    }
    let mut screen = shell(&place, &["--host"]);
    screen.run(&format!("tellin() {{ {TELLIN:?} \"$@\"; }}"));
    completion.lines().for_each(|line| assert_eq!(screen.run(line), ""));
    screen.press("tellin --allow-n\t");
    screen.line_ends("--allow-net ");
}
