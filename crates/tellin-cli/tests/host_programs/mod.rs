//! Programs of the host's, run for real. Whatever a test tries to reach, it has made itself.

mod confinement;
mod embedding;
mod files;
mod machine;
mod streams;
mod supervision;

use machine::{Kernel, everywhere, on};
use serde_json::json;

#[test]
fn a_granted_program_is_a_command_like_any_other() {
    everywhere(|machine| {
        let script = r#"which dash; echo a b | xargs dash -c 'echo $1$0'; env X=1 dash -c 'echo $X'
            printf '#!/usr/bin/env dash\necho "[$1]"' > s; chmod +x s; ./s 'a  $(b) *'; /repo/s ''
            umask 027; dash -c 'umask; exit 3'; echo $?; exec -a other dash -c 'echo $0'"#;
        machine.expect(&[], script, "/usr/bin/dash\nba\n1\n[a  $(b) *]\n[]\n0027\n3\ndash\n");
        machine.expect(&["--allow-run", "cat"], "cat --version | head -1 | cut -d')' -f1", "cat (GNU coreutils\n");
    });
}

#[test]
fn a_program_is_granted_by_path_and_keeps_the_name_of_its_link() {
    everywhere(|machine| {
        machine.write("tools/many", "#!/bin/sh\necho \"I am ${0##*/}\"\n");
        std::process::Command::new("chmod").arg("+x").arg(machine.path("tools/many")).status().unwrap();
        std::os::unix::fs::symlink("many", machine.path("tools/one")).unwrap();
        machine.expect(&["--allow-run", "tools/one"], "one; many 2> /dev/null; echo $?", "I am one\n127\n");
        assert_eq!(machine.run(&["--allow-run", "tools/one", "--deny-run", "tools/many"], "one").0, 126);
    });
}

#[test]
fn machine_code_runs_by_a_grant_of_its_own_and_never_as_the_hosts_file() {
    everywhere(|machine| {
        let script = "dash -c 'command cp /bin/echo made'; ./made a b; ln -s made link; echo c | xargs ./link
            cp made /usr/local/bin; /usr/local/bin/made 2> /dev/null; echo $?";
        machine.expect(&["--run-built"], script, "a b\nc\n126\n");
        assert_eq!(machine.run(&["--run-built", "--only", "dash"], "dash -c 'cp /bin/echo made'; ./made").0, 126);
    });
}

#[test]
fn the_grant_for_machine_code_alone_leaves_no_stage_behind() {
    let script = "mkdir tmp; TMPDIR=$PWD/tmp $TELLIN --run-built --mount project:/repo -c '/repo/made ran'; ls tmp";
    assert_eq!(crate::place::Place::new("cp /bin/echo made").bash(script), "ran\n");
}

#[test]
fn what_is_not_granted_does_not_run() {
    on(Kernel::AsItIs, None, &|machine| {
        let outcome = machine.outcome(&[], "perl -e 1");
        assert_eq!((&outcome["exitCode"], &outcome["notices"][0]["kind"]), (&json!(127), &json!("not_found")));
        let denial = "dash: denied by --deny-run dash; remove that rule to allow it";
        for route in ["dash", "env dash", "eval dash", "exec dash", "command dash", "sh -c dash", "timeout 9 dash"] {
            let outcome = machine.outcome(&["--deny-run", "dash"], route);
            assert_eq!(outcome["exitCode"], 126, "{route}");
            assert_eq!(outcome["notices"], json!([{ "kind": "denied", "message": denial }]), "{route}");
        }
        for (grant, reason) in [
            ("no-such-program", "not found on the host's PATH"),
            ("./project", "Permission denied"),
            ("", "not the name or path of a file"),
        ] {
            let message = format!("tellin: cannot allow the program `{grant}': {reason}\n");
            assert_eq!(machine.run(&["--allow-run", grant], "echo ran"), (2, String::new(), message));
        }
        let (status, _, message) = machine.run(&[], "dash -c 'cp /bin/true built'; ./built");
        assert!(status == 126 && message.contains("./built: cannot execute machine code"), "{message}");
    });
}

#[test]
fn only_exported_variables_and_three_descriptors_are_passed_on() {
    everywhere(|machine| {
        let script = r#"export A=1; B=2; exec 7> seven; dash -c 'echo "$A,$B,$HOST_SECRET"; ls /proc/$$/fd'"#;
        machine.expect(&[], script, "1,,\n0\n1\n2\n");
        let (status, stdout, stderr) =
            machine.run(&[], "LD_PRELOAD=./a.so BASH_ENV=b dash -c 'echo $LD_PRELOAD$BASH_ENV.'");
        assert_eq!((status, stdout.as_str(), stderr.matches("is not passed on").count()), (0, ".\n", 2));
        let script = "export PYTHONPATH=src; printenv PYTHONPATH 2> /dev/null; echo $?";
        machine.expect(&["--allow-run", "printenv"], script, "1\n");
        machine.expect(&[], "echo 'echo mine' > ls; chmod +x ls; PATH=/repo:$PATH dash -c ls", "ls\n");
    });
}

#[test]
fn cargo_tests_an_edit_and_builds_only_what_changed() {
    let manifest = "[package]\nname = \"sample\"\nedition = \"2021\"\n[lib]\ndoctest = false\n";
    let tests = |machine: &machine::Machine| {
        machine.write("project/Cargo.toml", manifest);
        machine.write("project/src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 + 1, 3); }\n");
        let before = machine.project();
        let script = "check() { cargo test 2>&1 | grep -Eo 'Compiling|result: \\w+'; echo ${PIPESTATUS[0]}; }
            check; sed -i s/3/2/ src/lib.rs && check; check; ls";
        let expected = "Compiling\nresult: FAILED\n101\nCompiling\nresult: ok\n0\nresult: ok\n0\n";
        for clock in [&[][..], &["--seed", "1"]] {
            let flags = [&["--allow-run", "cargo"], clock].concat();
            machine.expect(&flags, script, &format!("{expected}Cargo.lock\nCargo.toml\nsrc\ntarget\n"));
        }
        let flags = ["--allow-run", "cargo", "--state", &machine.text("state")];
        let check = "cargo test 2>&1 | grep -Eo 'Compiling|result: \\w+'";
        machine.expect(&flags, &format!("sed -i s/3/2/ src/lib.rs; {check}"), "Compiling\nresult: ok\n");
        machine.expect(&flags, check, "result: ok\n");
        machine.expect(&flags, &format!("sed -i s/2/4/ src/lib.rs; {check}"), "Compiling\nresult: FAILED\n");
        assert_eq!(machine.project(), before);
    };
    on(Kernel::AsItIs, None, &tests);
    on(Kernel::WithoutNamespaces, None, &tests);
}
