use serde_json::json;

use super::machine::{Machine, everywhere};

const EDITS: &str = "cat keep edited; echo more >> keep; rm gone; rm -r old; mv moved d/e/moved; chmod 751 d tool
    ln -s keep link; echo one > first; ln first second; mkdir -p new/deep; touch -d @1000000000.25 new/deep/dated
    rm -r swapped; mkdir swapped; echo fresh > swapped/b; rm became; mkdir became; chmod 500 new/deep; echo x > 'a b\n-'
    echo again > locked; chmod 0 locked; mkfifo fifo";
const SURVEY: &str = r"find . -mindepth 1 ! -name big -printf '%P %y %m\n' | sort; chmod 600 locked
    cat keep link second swapped/b d/e/moved locked; stat -c '%h %.2Y' new/deep/dated";

fn fill(machine: &Machine) {
    for name in ["keep", "edited", "deleted", "gone", "old/a/b", "moved", "d/e/f", "tool", "swapped/a", "became"] {
        machine.write(&format!("project/{name}"), format!("{name}\n"));
    }
}

/// The sandbox's own commands give the expected result.
fn edits_come_back(machine: &Machine) {
    let before = machine.project();
    let script = |shell: &str, surveyor: &str| {
        let quoted = |text: &str| text.replace('\'', r"'\''");
        let (edits, survey) = (quoted(EDITS), quoted(SURVEY));
        format!("sed -i s/ed/ED/ edited; rm deleted; {shell} -ec '{edits}'; rm fifo; {surveyor} -ec '{survey}'")
    };
    let expected = machine.run(&[], &script("bash", "bash"));
    assert!(expected.0 == 0 && expected.1.ends_with("1 1000000000.25\n"), "{expected:?}");
    assert_eq!(machine.run(&[], &script("dash", "bash")), expected);
    assert_eq!(machine.run(&[], &script("dash", "dash")), expected);
    assert_eq!(machine.run(&[], &script("dash -c :; bash", "dash")), expected);
    assert_eq!(machine.project(), before);
}

#[test]
fn what_a_program_changes_comes_back_and_the_host_is_untouched() {
    everywhere(|machine| {
        fill(machine);
        edits_come_back(machine);
        let changes = machine.outcome(&[], "dash -c 'cat keep; touch new; rm gone; echo >> tool'")["changes"].clone();
        let change = |name: &str, kind: &str| json!({ "path": format!("/repo/{name}"), "kind": kind });
        assert_eq!(changes, json!([change("gone", "deleted"), change("new", "created"), change("tool", "modified")]));
        machine.expect(
            &[],
            "dash -c 'echo a > a; ln a b'; echo more >> a; dash -c 'echo last >> b'; cat a",
            "a\nmore\nlast\n",
        );
    });
}

#[test]
fn a_large_mount_acts_like_a_small_one() {
    everywhere(|machine| {
        fill(machine);
        machine.write("project/big", "");
        std::fs::File::options().write(true).open(machine.path("project/big")).unwrap().set_len(65 << 20).unwrap();
        if machine.has_namespaces() {
            edits_come_back(machine);
        }
        machine.expect(
            &["--disk", "1M"],
            "rm keep; dash -c 'stat -c %s big; ls keep 2> /dev/null; rm big'; ls big* 2>&- || :",
            "68157440\n",
        );
    });
}

#[test]
fn absolute_paths_are_the_sandboxs() {
    everywhere(|machine| {
        machine.write("project/a", "text\n");
        let script = r#"ln -s /repo/a ~/link; dash -c 'cp "$0" "${1#*=}"; cat ~/link; ln -s "$0" back; mktemp' /repo/a --to=/tmp/b |
            head -1; cat /tmp/b; readlink back; ls /tmp | wc -l"#;
        machine.expect(&[], script, "text\ntext\n/repo/a\n2\n");
        if machine.has_namespaces() {
            machine.expect(
                &[],
                "dash -c 'pwd -P; cat /repo/a; echo $HOME > /top'; cat /top",
                "/repo\ntext\n/home/user\n",
            );
        }
        let mount = machine.text("project:/usr/share/a project");
        machine.expect(&["--mount", &mount], "cd /usr/share/a*; dash -c 'cat a; echo b > b'; cat b", "text\nb\n");
        machine.expect(&["--mount", &machine.text(":/all")], "dash -c 'ls -A $0 | wc -l' /all/tmp", "0\n");
    });
}

#[test]
fn a_stage_is_kept_and_only_what_differs_is_copied() {
    everywhere(|machine| {
        machine.write("project/a", "a");
        let script = "echo 1 > own; dash -c 'echo > made'; look() { dash -c 'stat -c \"%i %y %z\" a own made'; }
            [ \"$(look)\" = \"$(look)\" ] && echo kept
            touch -r own time; echo 2 > own; touch -r time own; dash -c 'cat own'
            [ \"$(stat -c %y a made)\" = \"$(dash -c 'stat -c %y a made')\" ] && echo dated";
        machine.expect(&[], script, "kept\n2\ndated\n");
        let script = "touch z; sleep 1000; touch x; sleep 1; touch y; dash -c 'touch w; ls -tr'";
        machine.expect(&["--seed", "1"], script, "a\nz\nx\ny\nw\n");
    });
}

#[test]
fn each_mode_of_a_mount_holds() {
    everywhere(|machine| {
        machine.write("fixed/a", "a\n");
        machine.write("open/a", "a\n");
        let flags = ["--mount", &machine.text("fixed:/repo/fixed:ro"), "--mount", &machine.text("open:/open:rw")];
        machine.expect(
            &flags,
            "dash -c 'cat fixed/a; touch fixed/b || touch c' 2> /dev/null; echo * fixed/*",
            "a\nc fixed fixed/a\n",
        );
        let (status, stdout, _) =
            machine.run(&flags, "dash -c 'chmod +w fixed/a; echo b > fixed/a'; echo $?; cat fixed/a");
        assert!(status == 0 && stdout.ends_with("\na\n") && !stdout.starts_with('0'), "{stdout}");
        machine.expect(&flags, "cd /open; dash -c 'echo b >> a; mkdir d; cp a d'", "");
        assert_eq!([machine.read("fixed/a"), machine.read("open/d/a")], ["a\n", "a\nb\n"]);
    });
}

#[test]
fn changes_made_meanwhile_are_not_overwritten() {
    everywhere(|machine| {
        machine.write("project/hosts", "");
        let script = "echo > own; mkfifo /tmp/p; mkdir dir /tmp/elsewhere
            { read < /tmp/p; echo script | tee own hosts new > /dev/null; rmdir dir; ln -s /tmp/elsewhere dir; echo; } |
            dash -c 'echo; read go; for f in own hosts new free dir/f; do echo program > $f; done' > /tmp/p
            echo $?; cat own hosts new free; ls /tmp/elsewhere";
        let (_, stdout, stderr) = machine.run(&[], script);
        assert_eq!(stdout, "1\nscript\nscript\nscript\nprogram\n");
        assert_eq!(stderr.matches("it was changed while the program ran").count(), 4, "{stderr}");
        machine.expect(
            &[],
            "for i in 1 2 3 4; do dash -c \"mkdir -p d; echo $i > d/$i\" & done; wait; cat d/*",
            "1\n2\n3\n4\n",
        );
    });
}

#[test]
fn write_back_is_bounded_and_follows_no_link() {
    everywhere(|machine| {
        for (limit, script) in [("disk", "head -c 2000000 /dev/zero > z"), ("files", "touch $(seq 101)")] {
            let outcome =
                machine.outcome(&["--disk", "1M", "--files", "100"], &format!("dash -c 'echo > a; {script}'"));
            assert_eq!((&outcome["errorClass"], &outcome["changes"]), (&json!("LIMIT_EXCEEDED"), &json!([])));
            assert!(outcome["error"].as_str().unwrap().starts_with(limit));
        }
        let (status, _, stderr) =
            machine.run(&[], "dash -c 'mkdir -p $(yes d/ | head -300 | tr -d \"\\n\"); chmod 0 d'");
        assert!(status == 126 && stderr.contains("cannot bring back"), "{stderr}");

        machine.write("outside/secret", "secret");
        let script = format!(
            "mkdir d; echo > d/secret; dash -c 'rm -r d; ln -s {0} d; ln -s {0}/secret s'; cat s d/secret 2>&-
            rm d; mkdir d; echo staged > d/secret; dash -c 'cat d/secret'",
            machine.text("outside")
        );
        machine.expect(&[], &script, "staged\n");
        assert_eq!(machine.read("outside/secret"), "secret");
    });
}

#[test]
fn hidden_paths_stay_hidden_and_protected_ones_unchanged() {
    everywhere(|machine| {
        ["project/.env", "project/d/.env", "project/kept/a"].iter().for_each(|name| machine.write(name, "host\n"));
        let flags = ["--hide", ".env", "--protect", "kept"];
        for size in [0, 65 << 20] {
            machine.write("project/big", "");
            std::fs::File::options().write(true).open(machine.path("project/big")).unwrap().set_len(size).unwrap();
            let script = "dash -c 'cat .env d/.env kept/a; touch kept/b; ls -A . d kept' 2> /dev/null | xargs";
            machine.expect(&flags, script, "host .: big d kept d: kept: a\n");
            let script =
                "dash -c 'echo new > .env; chmod +w kept/a; echo new > kept/a' 2> /dev/null; echo $?; cat kept/a";
            machine.expect(&flags, script, "126\nhost\n");
        }
    });
}
