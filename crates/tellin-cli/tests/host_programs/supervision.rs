use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use tellin::{Call, CancelToken, ErrorClass, Policy, Sandbox};

use super::machine::{Kernel, everywhere, on};

/// A command whose descendants do their best to stay, and a word that is in the command line of each. It prints a
/// line once all of them have started, and then does `then`.
fn stubborn(then: &str) -> (String, String) {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let word = format!("300.{}0{}9", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    let stay = "dash -c \"echo; exec sleep $0 >&-\"";
    let script = format!("trap \"\" TERM HUP; x=$({stay} & setsid {stay} & (setsid {stay} &) &); echo up; {then}");
    (format!("W={word}; dash -c '{script}' $W"), word)
}

fn of_each_process(file: &str) -> impl Iterator<Item = Vec<u8>> {
    fs::read_dir("/proc").unwrap().filter_map(move |entry| fs::read(entry.ok()?.path().join(file)).ok())
}

/// How many processes have exactly this argument.
fn count(word: &str) -> usize {
    let lines = of_each_process("cmdline");
    lines.filter(|line| line.split(|byte| *byte == 0).any(|argument| argument == word.as_bytes())).count()
}

fn eventually(condition: impl Fn() -> bool) -> bool {
    (0..2000).any(|_| condition() || (std::thread::sleep(Duration::from_millis(10)), false).1)
}

#[test]
fn descendants_end_with_the_program_the_call_or_the_timeout() {
    everywhere(|machine| {
        let (script, word) = stubborn("exit");
        machine.expect(&[], &script, "up\n");
        assert_eq!(count(&word), 0);

        let (script, word) = stubborn("sleep $0");
        let (status, stdout, _) = machine.run(&["--linger", "0"], &format!("read line < <({script}); echo $line"));
        assert_eq!((status, stdout.as_str(), count(&word)), (0, "up\n", 0));

        let (script, word) = stubborn("sleep $0");
        let has_started = |seconds: &str| {
            let (status, stdout, _) = machine.run(&["--timeout", seconds], &script);
            assert_eq!((status, count(&word)), (124, 0));
            stdout == "up\n"
        };
        assert!(["0.3", "2", "20"].into_iter().any(has_started));
    });
}

#[test]
fn descendants_end_when_tellin_is_killed_and_the_next_run_clears_up() {
    everywhere(|machine| {
        let (script, word) = stubborn("sleep $0");
        let script = format!("{script} | dash -c cat");
        let mut tellin = machine.tellin(&[], &script).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(tellin.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        assert!(eventually(|| count(&word) >= 4));
        assert_eq!(count(&script), 3, "tellin and two supervisors");
        tellin.kill().and_then(|()| tellin.wait()).unwrap();
        assert!(eventually(|| count(&word) + count(&script) == 0));
        assert_eq!(fs::read_dir(machine.path("tmp")).unwrap().count(), 1);
        machine.expect(&[], "dash -c :", "");
    });
}

#[test]
fn a_cancelled_call_leaves_no_process_and_a_sandbox_that_works() {
    for kernel in [Kernel::AsItIs, Kernel::WithoutNamespaces, Kernel::Bare] {
        on(kernel, None, &|_| {
            let mut sandbox = Sandbox::builder().policy(Policy::new().allow_run("dash")).build().unwrap();
            let ((script, word), token) = (stubborn("sleep $0"), CancelToken::new());
            let script = script.replace("echo up", "touch lost; echo up");
            let call = Call::new(script).cancel_token(token.clone()).on_output(move |_, _| token.cancel());
            assert_eq!(sandbox.run_with(call).unwrap().error_class, Some(ErrorClass::Cancelled));
            assert_eq!(count(&word), 0);
            assert_eq!(sandbox.run("touch kept; dash -c ls").stdout_text(), "kept\n");
        });
    }
    let zombie = format!("(supervisor) Z {} ", std::process::id());
    assert!(eventually(|| of_each_process("stat").all(|status| !String::from_utf8_lossy(&status).contains(&zombie))));
}
