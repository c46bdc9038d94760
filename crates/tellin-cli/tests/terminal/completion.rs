use super::{BOTH, Place, Screen, TELLIN, shell};

#[track_caller]
fn completes(screen: &mut Screen, typed: &str, line: &str) {
    screen.press(&format!("{typed}\t"));
    screen.line_ends(line);
    screen.after("\x03");
}

#[test]
fn commands_paths_variables_and_options_are_completed() {
    for arguments in BOTH {
        let place = Place::new("");
        let mut screen = shell(&place, arguments);
        screen.run("mkdir 'my dir'; touch 'my dir/a$(b)' notes-one notes-two; LONG_NAME=1");
        completes(&mut screen, "true && sha256s", "true && sha256sum ");
        completes(&mut screen, "cat my", r"cat my\ dir/");
        completes(&mut screen, r"cat ~/my\ dir/", r"cat ~/my\ dir/a\$\(b\) ");
        completes(&mut screen, "cat \"my dir/a", r#"cat "my dir/a\$(b)" "#);
        completes(&mut screen, "echo ${LONG_N", "echo ${LONG_NAME}");
        completes(&mut screen, "sort --rev", "sort --reverse ");
        screen.press("cat no\t");
        screen.until("both names", |screen| {
            screen.view().contents().rsplit("cat notes-").next().unwrap().contains("notes-two")
        });
    }
}

#[test]
fn a_completion_function_is_told_what_bash_tells_it() {
    let place = Place::new("");
    let mut screen = shell(&place, &[]);
    screen.run(r#"f() { told="$*|$COMP_CWORD|$COMP_POINT|${COMP_WORDS[*]}"; compopt -o nospace; COMPREPLY=(value); }"#);
    screen.run("complete -F f tool; complete -W 'alpha beta' other");
    completes(&mut screen, "true; X=1 tool 'a b' --key=va", "--key=value");
    assert_eq!(screen.run("echo \"$told\""), "tool va =|4|19|tool 'a b' --key = va");
    completes(&mut screen, "/bin/other b", "other beta ");
    screen.run("f() { echo loop''ing; while :; do :; done; }");
    screen.press("tool \t");
    screen.shows("looping");
    screen.press("\x03");
    screen.until("the editor", |screen| screen.modes()[2] & libc::ISIG == 0);
    assert_eq!(screen.run("\x15echo free"), "free");
}

#[test]
fn bash_completion_completes_git_as_in_bash() {
    let place = Place::new(
        "git init -q -b trunk; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a; git branch feature; mkdir 'a b'",
    );
    let setup = "cd project; source /usr/share/bash-completion/bash_completion";
    let mut screen = shell(&place, &["--host"]);
    assert_eq!(screen.run(setup), "");
    let mut bash = Screen::start("bash", &["--norc"], place.path());
    bash.press(&format!("{setup}\r"));
    for (typed, line) in [
        ("git stat", "git status "),
        ("git checkout fea", "git checkout feature "),
        ("git log --onel", "git log --oneline "),
        ("git log --pretty=fulle", "git log --pretty=fuller "),
        ("cd a", r"cd a\ b/"),
    ] {
        completes(&mut screen, typed, line);
        bash.press(&format!("{typed}\t"));
        bash.line_ends(line);
        bash.press("\x15");
    }
    screen.press("git \t");
    ["bisect", "cherry-pick", "commit"].into_iter().for_each(|name| screen.shows(name));
}

#[test]
fn the_scripts_for_tellins_own_flags_work() {
    let place = Place::new("");
    let mut screen = shell(&place, &["--host"]);
    assert_eq!(screen.run(&format!("source <({TELLIN} completions bash)")), "");
    completes(&mut screen, "tellin --ho", "tellin --host ");
    completes(&mut screen, "tellin --dialect z", "--dialect zsh ");
    completes(&mut screen, "tellin disc", "tellin discard ");
    assert!(
        place
            .bash("$TELLIN completions zsh | tee script; zsh -n script")
            .contains("'*--dialect[The script'\\''s language]:value:(bash posix zsh)'")
    );
    assert_eq!(place.tellin(&["completions", "csh"]).0, 2);
}
