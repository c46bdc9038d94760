use std::fs;

use super::{AWAIT_GO, Home, eventually, kill};

#[test]
fn a_job_has_the_directory_umask_and_variables_of_its_command() {
    let home = Home::new();
    let job = r#"echo "${PWD##*/} $A-$B $(umask)"; printf %s "$RAW" | od -An -tx1; echo no > /dev/stderr; cat; exit 3"#;
    let script = format!("mkdir d; cd d; umask 027; B=unexported; A=1 RAW=$'\\xff' zjob submit '{job}'");
    assert_eq!(home.output(&script), "1\n");
    assert_eq!(home.run("zjob attach 1"), (3, "d 1- 0027\n ff\n".into(), "no\n".into()));
    assert_eq!(home.run("zjob output 1"), (0, "d 1- 0027\n ff\n".into(), "no\n".into()));
    assert!(home.output("zjob status 1").starts_with("id: 1\nstate: exited\nstatus: 3\ncommand: echo "));
}

#[test]
fn several_words_are_not_expanded_again() {
    let script = r#"zjob attach $(zjob submit printf '[%s]' -n 'a b' '$(echo x)' "it's" '' '*' '~')"#;
    assert_eq!(Home::new().output(script), "[-n][a b][$(echo x)][it's][][*][~]");
}

#[test]
fn every_byte_of_100_mb_outlives_the_shell_and_the_daemon() {
    let home = Home::new();
    let job = format!("part() {{ /usr/bin/seq 9999999 | /usr/bin/head -c 50000000; }}; part; {AWAIT_GO}; part");
    let mut shell = home.shell(&format!("zjob submit '{job}'"));
    assert_eq!(shell.line(), "1");
    shell.0.kill().unwrap();
    shell.0.wait().unwrap();
    home.kill_daemon();
    home.output("touch go; zjob attach 1 > /dev/null; zjob output 1 > got");
    assert_eq!(fs::metadata(home.path("got")).unwrap().len(), 100_000_000);
    let mut compare = std::process::Command::new("bash");
    compare.args(["-c", &format!("{{ {job}; }} | cmp - ~/got")]).env("HOME", home.0.path());
    assert!(compare.status().unwrap().success());
}

#[test]
fn attach_shows_output_as_it_comes_and_outlasts_the_daemon() {
    let home = Home::new();
    let mut shell =
        home.shell(&format!("zjob attach $(zjob submit 'echo one; {AWAIT_GO}; echo two; exit 4'); echo $?"));
    assert_eq!(shell.line(), "one");
    assert_eq!(home.output("zjob output 1; zjob status 1 | grep state"), "one\nstate: running\n");
    assert_eq!(home.output("zjob attach 1 > /dev/null & sleep 0.05; kill $!; wait $!; echo $?"), "143\n");
    kill(&home.daemon());
    fs::write(home.path("go"), "").unwrap();
    assert_eq!([shell.line(), shell.line()], ["two", "4"]);
    assert_eq!(shell.end(), "");
}

#[test]
fn kill_reaches_the_whole_group_and_ended_jobs_stay_listed() {
    let home = Home::new();
    let submit = |script: &str| {
        let id = home.output(&format!("zjob submit '{script}'")).trim().to_owned();
        eventually(|| home.output(&format!("zjob output {id}")) == "ready\n");
    };
    submit("/bin/sh -c \"sleep 600 & echo ready; sleep 600\"");
    submit(&format!("trap \"\" TERM; echo ready; {AWAIT_GO}"));
    assert_eq!(home.output("zjob kill 1; zjob attach 1; echo $?"), "ready\n143\n");
    assert_eq!(home.output("zjob kill 2; zjob kill -s kill 2; zjob attach 2; echo $?"), "ready\n137\n");
    assert_eq!(home.run("zjob kill 1").2, "tellin: zjob: job 1 has ended already\n");
    home.kill_daemon();
    let listed = home.output("zjob attach $(zjob submit true); zjob list | awk '{ print $1, $2, $3 }'");
    assert_eq!(listed, "ID STATE STATUS\n1 killed 143\n2 killed 137\n3 exited 0\n");
}

#[test]
fn a_job_whose_supervisor_died_is_lost() {
    let home = Home::new();
    home.output(&format!("zjob submit 'echo one; {AWAIT_GO}'"));
    eventually(|| home.output("zjob output 1") == "one\n");
    kill(home.log().split("supervisor=").nth(1).unwrap().lines().next().unwrap());
    let (status, output, errors) = home.run("zjob attach 1");
    assert!((status, &*output) == (1, "one\n") && errors.contains("its supervisor died"), "{errors}");
    assert!(home.output("zjob status 1").contains("state: lost\n"));
}

/// As version 1 stored them. These must open in every later release.
#[test]
fn stored_jobs_open_expire_or_are_left_alone() {
    let home = Home::new();
    home.output("mkdir -p state/tellin; mkdir -m 700 state/tellin/jobs");
    let store = |id: u32, version: u32, keep: u64, output: &[u8]| {
        let folder = home.path(&format!("state/tellin/jobs/{id}"));
        let start = format!(r#"{{"command":"make","directory":[47,255],"time":1000,"keep_seconds":{keep}}}"#);
        let ending = r#"{"time":2000,"status":5,"is_killed":false,"problem":null}"#;
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("start.json"), format!(r#"{{"version":{version},"body":{start}}}"#)).unwrap();
        fs::write(folder.join("ending.json"), format!(r#"{{"version":{version},"body":{ending}}}"#)).unwrap();
        fs::write(folder.join("output"), output).unwrap();
    };
    store(1, 1, 1 << 40, b"\x01\x02\0\0\0a\n\x02\x02\0\0\0b\n");
    store(2, 1, 60, b"");
    store(3, 99, 60, b"");
    store(4, 1, 1 << 40, b"\x01\x02\0\0\0a\n\x01\x09\0\0\0cut");
    assert_eq!(home.run("zjob attach 1"), (5, "a\n".into(), "b\n".into()));
    let (status, listed, errors) = home.run("set -o pipefail; zjob list | cut -c1-2");
    assert_eq!((status, &*listed), (1, "ID\n1 \n4 \n"));
    assert!(errors.ends_with("3/start.json has version 99, which needs a newer tellin\n"), "{errors}");
    assert!(home.run("zjob output 4").2.ends_with("4/output is damaged at byte 7\n"));
    assert_eq!(home.output("zjob attach $(zjob submit --keep 2h :); ls state/tellin/jobs"), "1\n3\n4\n5\nlast\n");
    assert!(home.output("zjob status 5").ends_with("keep: 2h\n"));
}
