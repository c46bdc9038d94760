use std::io::Write;
use std::process::Stdio;

use super::machine::everywhere;

#[test]
fn streams_flow_both_ways() {
    everywhere(|machine| {
        machine.expect(&[], "yes | dash -c 'exec cat' | head -1; echo ${PIPESTATUS[@]}", "y\n141 141 0\n");
        machine.expect(&[], "cmp <(seq 300000) <(seq 300000 | dash -c cat | dash -c cat) && echo same", "same\n");
        let script = "dash -c 'for i in $(seq 200); do echo $i; echo $i >&2; done' 2>&1 | uniq -d | wc -l";
        machine.expect(&[], script, "200\n");
        machine.expect(&[], "dash -c 'echo out; echo err >&2' 2> e; cat e; dash -c cat <<< here", "out\nerr\nhere\n");
        let script = r#"coproc dash -c 'while read l; do echo "<$l>"; done'
            for word in a b; do echo $word >&${COPROC[1]}; read -u ${COPROC[0]} line; echo $line; done; kill %1; wait"#;
        machine.expect(&[], script, "<a>\n<b>\n");
        machine.expect(&[], "trap '' PIPE; dash -c 'yes 2> /dev/null' | head -1; echo ${PIPESTATUS[0]}", "y\n1\n");
    });
}

#[test]
fn input_that_a_program_does_not_read_is_left() {
    everywhere(|machine| {
        let each = "while read line; do dash -c :; echo $line; done";
        machine.expect(&[], &format!("seq 3 > f; {each} < f; seq 2 | {each}; {each} <<< x"), "1\n2\n3\n1\n2\nx\n");
        machine.expect(&[], "seq 3 | { dash -c 'read a; echo [$a]'; cat; }", "[1]\n2\n3\n");
        machine.expect(
            &[],
            "seq 3 > f; { read; dash -c 'head -1; [ -f /dev/stdin ] && echo file'; cat; } < f",
            "2\nfile\n3\n",
        );
        let part = "{ dash -c 'head -c 300001'; cat; }";
        machine.expect(&[], &format!("seq 900000 > f; cat f | {part} | cmp - f && {part} < f | cmp - f"), "");

        let mut tellin = machine
            .tellin(&[], "bash")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        tellin
            .stdin
            .take()
            .unwrap()
            .write_all(b"dash -c 'echo one'\ndash -c 'read a; echo $a'\ntwo\necho three\n")
            .unwrap();
        assert_eq!(tellin.wait_with_output().unwrap().stdout, b"one\ntwo\nthree\n");
    });
}

#[test]
fn signals_pass_in_and_out() {
    everywhere(|machine| {
        let (_, stdout, stderr) = machine.run(&[], "dash -c 'kill -SEGV $$'; echo $?");
        assert!(stdout == "139\n" && stderr.contains("Segmentation fault"), "{stdout}{stderr}");
        machine.expect(&[], "timeout 0.1 dash -c 'sleep 100'; echo $?", "124\n");
        machine.expect(&[], "dash -c 'sleep 100' & kill %1; wait $!; echo $?", "143\n");
        let script = r#"mkfifo p; dash -c 'trap "echo tidy > f; exit 5" USR1; sleep 100 & echo; wait' > p &
            read < p; kill -USR1 $!; wait $!; echo $? $(cat f)"#;
        machine.expect(&[], script, "5 tidy\n");
        let script = "mkfifo p; exec 3<> p; dash -c 'exec yes' >&3 & read <&3; sleep 0.1; kill $!; wait $!; echo $?";
        machine.expect(&[], script, "143\n");
    });
}
