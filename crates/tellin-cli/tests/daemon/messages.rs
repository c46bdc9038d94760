use super::Home;

#[test]
fn messages_go_to_an_id_a_tag_or_all() {
    let home = Home::new();
    let [mut first, mut second] = ["ztag web prod", "ztag db prod"].map(|tags| {
        let mut shell = home.shell(&format!("{tags}; echo"));
        shell.line();
        shell
    });
    assert_eq!(home.output("zls --tag prod | awk '{ print $1, $5 }'"), "ID TAGS\n1 prod,web\n2 db,prod\n");
    assert_eq!(second.ask("zuntag prod; ztag"), "db");
    home.output("zsend 1 by id; zsend prod by tag; zsend --tag db -- -n; zsend --all everyone");
    assert_eq!(first.message(), "[shell:4] by id");
    assert_eq!(first.end(), "[shell:4] by tag\n[shell:4] everyone\n");
    assert_eq!(second.end(), "[shell:4] -n\n[shell:4] everyone\n");
    assert!(home.output("zping").starts_with(&format!("pong from pid {} in ", home.daemon())));
}

#[test]
fn text_stays_text() {
    let said = Home::new().run(r#"zsend $(zid) $'$(echo x) é \e[2J\n\xff'"#);
    assert_eq!(said, (0, String::new(), "[shell:1] $(echo x) é \\u{1b}[2J\\n\\xff\n".into()));
}

#[test]
fn a_notification_waits_while_the_shell_is_busy() {
    let home = Home::new();
    let mut shell = home.shell("zid");
    shell.line();
    home.output("znotify 1 later; zsend 1 now");
    assert_eq!(shell.message(), "[shell:2] now");
    assert_eq!(shell.end(), "[shell:2] later\n");
}

#[test]
fn a_full_queue_refuses_the_sender_and_loses_nothing() {
    let home = Home::new();
    let mut shell = home.shell("zid");
    shell.line();
    let (_, count, errors) = home.run("for ((n = 0; n < 20000; n++)); do znotify 1 $n || break; done; echo $n");
    assert_eq!(errors, "tellin: znotify: not sent to shell 1: too many messages are waiting there\n");
    let wanted = String::from_iter((0..count.trim().parse().unwrap()).map(|n: u32| format!("[shell:2] {n}\n")));
    assert!(shell.end() == wanted);
}

#[test]
fn a_subscription_lasts_until_it_is_ended() {
    let home = Home::new();
    let mut shell = home.shell("zsubscribe 'job:[13].*'; zsubscribe");
    assert_eq!(shell.line(), "job:[13].*");
    home.run("zjob attach $(zjob submit exit 7); zjob attach $(zjob submit :)");
    assert_eq!(shell.message(), "[job:1.ended] exited 7: exit 7");
    assert_eq!(shell.ask("zunsubscribe 'job:[13].*'; zsubscribe; echo none"), "none");
    home.output("zjob attach $(zjob submit :)");
    assert_eq!(shell.end(), "");
}

#[test]
fn a_fork_speaks_for_its_shell_but_does_not_keep_it_listed() {
    let home = Home::new();
    assert_eq!(home.output("zid & wait; zid; zid & wait"), "1\n1\n1\n");
    let (status, _, errors) = home.run("zid; zsend 2 hi & wait; ztag x & wait $!");
    assert!(status == 1 && errors.contains("[shell:2] hi\n") && errors.contains("only the shell itself"), "{errors}");
    let mut shell = home.shell(&format!("ztag gone; {{ {}; }} & echo", super::AWAIT_GO));
    shell.line();
    shell.0.kill().unwrap();
    super::eventually(|| home.output("zls --tag gone").is_empty());
}

#[test]
fn a_script_hears_messages_while_its_last_program_runs() {
    let home = Home::new();
    let mut command = home.command(&["--host", "-c", "zid > /dev/null; /bin/sh -c 'echo started; read line'"]);
    let pipe = std::process::Stdio::piped;
    let mut shell = super::Shell(command.stdin(pipe()).stdout(pipe()).stderr(pipe()).spawn().unwrap());
    shell.line();
    home.output("zsend 1 hello");
    assert_eq!(shell.end(), "[shell:2] hello\n");
}
