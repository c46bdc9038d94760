use super::{BOTH, Place, shell};

#[test]
fn ctrl_c_ends_the_command_line_and_never_the_shell() {
    let commands = [
        "sleep 100",
        "while :; do :; done",
        "cat | cat",
        "read line",
        "x=$(sleep 100)",
        "(while :; do sleep 1; done)",
        "eval 'sleep 100'",
    ];
    for arguments in [&[][..], &["--host"], &["--dialect", "zsh"]] {
        let place = Place::new("");
        let mut screen = shell(&place, arguments);
        for (number, command) in commands.into_iter().enumerate() {
            screen.press(&format!("echo start$(({number})); {command}; echo survived\r"));
            screen.shows(&format!("start{number}"));
            // A program that is still being started can miss the key.
            std::thread::sleep(std::time::Duration::from_millis(200));
            assert_eq!(screen.after("\x03"), "^C", "{command}");
            assert_eq!(screen.run("echo $?"), "130", "{command}");
        }
    }
}

#[test]
fn a_job_is_suspended_resumed_and_disowned() {
    for arguments in BOTH {
        let place = Place::new("");
        let mut screen = shell(&place, arguments);
        screen.press("cat | sed -u s/i/o/\r");
        screen.await_command();
        screen.press("ping\r");
        screen.shows("pong");
        assert_eq!(screen.after("\x1a"), "^Z\n[1]+  Stopped                 cat | sed -u s/i/o/");
        assert_eq!(screen.run("echo $?; jobs"), "148\n[1]+  Stopped                 cat | sed -u s/i/o/");
        assert_eq!(screen.run("exit"), "There are stopped jobs.");
        screen.press("fg\r");
        screen.await_command();
        screen.press("ding\r");
        screen.shows("dong");
        screen.after("\x04");
        assert_eq!(screen.run("jobs; mkfifo gate"), "");

        screen.press("sh -c 'echo wait''ing; read word < gate; echo got $word > note'\r");
        screen.shows("waiting");
        screen.after("\x1a");
        assert!(screen.run("bg").ends_with('&'));
        screen.run("echo through > gate");
        screen.until("the job", |screen| screen.run("cat note").contains("got through"));
        screen.until("the notice", |screen| {
            screen.run("").contains("Done") || screen.view().contents().contains("[1]+  Done")
        });
        assert!(screen.run("sleep 100 &").starts_with("[1] "));
        assert_eq!(screen.run("disown; jobs; kill $!"), "");
    }
}

#[test]
fn a_zsh_pipeline_is_a_job_unless_it_ends_in_the_shell() {
    for arguments in BOTH {
        let place = Place::new("");
        let mut screen = shell(&place, &[arguments, &["--dialect", "zsh"]].concat());
        assert_eq!(screen.run("echo a b | read first second; echo $second"), "b");
        screen.press("sleep 100 | sh -c 'echo wait\\ing; exec cat'\r");
        screen.shows("waiting");
        assert!(screen.after("\x1a").contains("Stopped"));
    }
}

#[test]
fn jobs_go_on_while_a_line_is_typed_and_cannot_read_it() {
    let place = Place::new("");
    let mut screen = shell(&place, &[]);
    screen.run("cat & while sleep 0.2; do echo lat''er; done &");
    screen.shows("later");
    assert!(screen.run("kill %2; jobs %cat").contains("Stopped                 cat"));
}

#[test]
fn a_second_ctrl_c_frees_a_shell_that_waits_for_a_fifo() {
    let place = Place::new("");
    let mut screen = shell(&place, &[]);
    screen.press("mkfifo gate; sleep 100 & echo wait''ing; echo > gate\r");
    screen.shows("waiting");
    screen.until("a prompt", |screen| {
        screen.press("\x03");
        screen.view().bracketed_paste()
    });
    screen.until("the job", |screen| screen.run("jobs").contains("Running"));
}

#[test]
fn vim_is_suspended_and_brought_back() {
    let place = Place::new("");
    let mut screen = shell(&place, &["--host"]);
    let modes = screen.run("stty -g");
    screen.press("vim -u NONE -i NONE -n note\r");
    screen.until("vim", |screen| screen.view().alternate_screen() && screen.view().contents().contains("\"note\""));
    screen.press("ifirst words\x1b");
    screen.line_ends("first word");
    assert!(screen.after("\x1a").ends_with("[1]+  Stopped                 vim -u NONE -i NONE -n note"));
    assert_eq!(screen.run("stty -g"), modes);
    screen.press("fg\r");
    screen.until("vim", |screen| screen.view().alternate_screen() && screen.view().contents().contains("first words"));
    screen.press("A and more\x1b:wq\r");
    screen.until("a prompt", |screen| !screen.view().alternate_screen() && screen.line().starts_with('~'));
    assert_eq!(screen.run("cat note; jobs"), "first words and more");
    screen.run("sh -c 'stty raw -echo; kill -9 $$'");
    assert_eq!(screen.run("stty -g"), modes);
}
