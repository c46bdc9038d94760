use std::fs;

use serde_json::Value;
use tellin::{Call, MountMode, Policy, Sandbox};

fn rows(table: &str) -> impl Iterator<Item = String> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| line.replace('⏎', "\n"))
}

/// Each example says, in comments, what ilo 0.8.2 prints for some arguments.
#[test]
fn the_examples_of_ilo_give_its_results() {
    let folder = format!("{}/../../target/ilo/examples", env!("CARGO_MANIFEST_DIR"));
    let paths = fs::read_dir(&folder).expect("run scripts/install-ilo-examples").map(|entry| entry.unwrap().path());
    let policy = Policy::new().mount(&folder, "/examples", MountMode::ReadOnly);
    let builder = Sandbox::builder().policy(policy).command("send-email", |_| Ok(0)).command("get-user", |context| {
        let profile = r#"{"id":"1","name":"A","email":"a@a.test","verified":true}"#;
        std::io::Write::write_all(&mut context.stdout(), profile.as_bytes()).and(Ok(0))
    });
    let (mut sandbox, mut count) = (builder.build().unwrap(), 0);
    for path in paths.filter(|path| path.extension().unwrap() == "ilo") {
        let (name, text) = (path.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        assert_eq!(sandbox.run(format!("ilo --check /examples/{name}")).stderr_text(), "", "{name}");
        let marked = |mark| text.lines().filter_map(move |line| line.strip_prefix(mark));
        for (arguments, expected) in marked("-- run: ").zip(marked("-- out: ")) {
            let call = arguments.split(' ').fold(Call::new(format!(r#"ilo /examples/{name} "$@""#)), Call::arg);
            let outcome = sandbox.run_with(call).unwrap();
            assert_eq!((outcome.exit_code, outcome.stdout_text().trim_end()), (0, expected), "{name} {arguments}");
            count += 1;
        }
    }
    assert_eq!(count, 63);
    assert_eq!(sandbox.run("ilo /examples/tools.ilo notify 1 hello").stdout_text(), "~nil\n");
}

#[test]
fn programs_print_what_they_should() {
    let mut failures = Vec::new();
    for row in rows(include_str!("programs.txt")) {
        let (command, expected) = row.rsplit_once(" =>").unwrap();
        let (program, arguments) = command.split_once(" @@ ").unwrap_or((command, ""));
        let outcome = Sandbox::new().run_with(Call::new(format!(r#"ilo "$1" {arguments}"#)).arg(program)).unwrap();
        let mut got = String::new();
        for line in outcome.stderr_text().lines() {
            let finding = serde_json::from_str::<Value>(line).ok();
            got += &finding.map_or(line.to_owned(), |finding| finding["code"].as_str().unwrap().replace("ILO-", "!"));
            got += "\n";
        }
        got += &outcome.stdout_text();
        got.extend((outcome.exit_code != 0).then(|| format!("status {}", outcome.exit_code)));
        if got.trim_end() != expected.trim_start() {
            failures.push(format!("{row}\n    got {got}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_faulty_program_is_stopped_before_any_effect_with_a_code_a_span_and_a_suggestion() {
    let mut failures = Vec::new();
    for row in rows(include_str!("rejected.txt")) {
        let [code, blamed, advice, program] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let program = format!("prnt (wr \"made\" \"\")\n{program}");
        let outcome = Sandbox::new().run_with(Call::new(r#"ilo "$1""#).arg(&program)).unwrap();
        let finding: Value = serde_json::from_str(outcome.stderr_text().lines().next().unwrap_or("null")).unwrap();
        let [start, end] = ["start", "end"].map(|key| finding["labels"][0][key].as_u64().unwrap_or(0) as usize);
        let is_right = finding["code"] == format!("ILO-{code}")
            && &program[start..end] == blamed
            && finding["suggestion"].as_str().unwrap_or_default().contains(advice);
        if !is_right || outcome.exit_code != 1 || !outcome.stdout.is_empty() || !outcome.changes.is_empty() {
            failures.push(format!("{row}\n    got {:?} {finding}", &program[start..end]));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_examples_of_the_manual_hold() {
    let page = tellin::docs(Some("ilo")).unwrap();
    let blocks = Vec::from_iter(page.split("```console\n").skip(1).map(|rest| rest.split_once("```").unwrap().0));
    assert!(blocks.len() > 3 && Sandbox::new().run("man ilo").stdout_text().contains(blocks[0]));
    for block in blocks {
        let (typed, printed): (Vec<_>, Vec<_>) = block.lines().partition(|line| line.starts_with(['$', '>']));
        let script = String::from_iter(typed.iter().map(|line| format!("{}\n", &line[2..])));
        assert_eq!(Vec::from_iter(Sandbox::new().run(format!("exec 2>&1\n{script}")).stdout_text().lines()), printed);
    }
}

#[test]
fn imports_are_relative_transitive_and_read_once() {
    let mut sandbox = Sandbox::new();
    let script = r#"mkdir lib; cd lib
        echo 'type p{x:n} one>n;1' > base.ilo
        echo 'use "base.ilo" two>n;+one() 1' > two.ilo
        echo 'use "../lib/base.ilo" own>n;2;three>n;+one() own()' > three.ilo
        printf '\357\273\277#!/usr/bin/env ilo\r\nuse "lib/two.ilo"\r\nuse "lib/three.ilo" [three]\r\nown>n;9\r\n' > ../main
        cd ..; echo '[one(),two(),three(),own(),p x:1]' >> main; ilo main; ilo - < <(echo +1 1)"#;
    assert_eq!(sandbox.run(script).stdout_text(), "[1, 2, 3, 9, p {x: 1}]\n2\n");
    for (text, wanted) in [
        (&b"-- old line ends\r\rx=1\r\nx + y"[..], "--> bad:4:5\n4 | x + y\n"),
        (br#"use "none.ilo""#, "[ILO-P017]: cannot import none.ilo: No such file"),
        (br#"use "bad""#, "[ILO-P018]"),
        (br#"use "lib/two.ilo" [tow]"#, "did you mean 'two'?"),
        (br#"use "lib/two.ilo" one>n;1"#, "[ILO-T002]"),
        (br#"use "lib/three.ilo" [three] own()"#, "[ILO-T005]"),
        (br#"use "main""#, "[ILO-P001]: an imported file may hold only declarations\n  --> main:5:1"),
        (b"\xff\xfe1\0", "bad is not UTF-8 text"),
    ] {
        sandbox.write_file("bad", text).unwrap();
        let outcome = sandbox.run("ilo --text bad");
        assert!(outcome.exit_code == 1 && outcome.stderr_text().contains(wanted), "{}", outcome.stderr_text());
    }
}

/// The verifier and the compiler must agree on whatever the parser lets through.
#[test]
fn damaged_programs_get_a_result_or_a_finding() {
    let programs = rows(include_str!("programs.txt")).map(|row| row.split(" =>").next().unwrap().to_owned());
    let programs = Vec::from_iter(programs.filter(|program| !program.contains("sh") && !program.contains("wh")));
    let (mut random, mut sandbox) = (fastrand::Rng::with_seed(9), Sandbox::new());
    for _ in 0..3000 {
        let [mut program, donor] = [(); 2].map(|()| Vec::from_iter(random.choice(&programs).unwrap().chars()));
        let (at, from) = (random.usize(..program.len()), random.usize(..donor.len()));
        let end = program.len().min(at + random.usize(..4));
        program.splice(at..end, donor.into_iter().skip(from).take(random.usize(..8)));
        let program = String::from_iter(program);
        let outcome = super::run(&mut sandbox, &program);
        let is_explained = !outcome.stderr.is_empty() || outcome.stdout.contains(&b'^');
        assert!(
            outcome.success() || outcome.exit_code == 125 || outcome.exit_code <= 2 && is_explained,
            "{program}: {outcome:?}"
        );
    }
}

/// These are not in `programs.txt`, where damage would make them run for ever.
#[test]
fn a_range_that_could_not_advance_is_a_fault() {
    let mut sandbox = Sandbox::new();
    for range in ["9007199254740992..9007199254740996", "1e19..2e19"] {
        let outcome = super::run(&mut sandbox, &format!("@i {range}{{i}}"));
        assert!(outcome.exit_code == 1 && outcome.stderr_text().contains("R007"), "{range}: {outcome:?}");
    }
    assert_eq!(super::run(&mut sandbox, "n=0;@i 9007199254740990..9007199254740992{n=+n 1};n").stdout_text(), "2\n");
}
