//! The commands that turn one stream into another.

use fastrand::Rng;

use super::{compare, pick, quoted, string};

/// A pipeline from random text to `command`, with a few of `options`.
fn filter(random: &mut Rng, pieces: &[&str], most: usize, command: &str, options: &[&str]) -> String {
    let options: Vec<&str> = (0..random.u8(..4)).map(|_| pick(random, options)).collect();
    format!("printf %s {} | {command} {}", quoted(string(random, pieces, most)), options.join(" "))
}

#[test]
fn cut_agrees() {
    compare(42, 500, "", |random| {
        let ranges: Vec<&str> = (0..random.u8(1..4))
            .map(|_| pick(random, &["1", "2", "3", "7", "1-2", "2-4", "3-", "-2", "5-6"]))
            .collect();
        let command =
            format!("cut {}{}", pick(random, &["-d: -f", "-d: -f", "-d: -sf", "-f", "-b", "-c"]), ranges.join(","));
        filter(
            random,
            &["a", "bcdefgh", "é", ":", ":", ":", "\t", "\n"],
            20,
            &command,
            &["--complement", "--output-delimiter=__", "-n"],
        )
    });
}

#[test]
fn tr_agrees() {
    let items = [
        "a",
        "b",
        "Z",
        "1",
        "-",
        "[",
        "]",
        "a-e",
        "0-9",
        "\\n",
        "\\141",
        "é",
        "[:lower:]",
        "[:upper:]",
        "[:space:]",
        "[=a=]",
        "[x*2]",
        "[y*]",
    ];
    compare(43, 600, "", |random| {
        let (flags, count) = (string(random, &[" -c", " -d", " -s", " -t"], 2), random.u8(1..4).min(2));
        let sets: Vec<String> = (0..count).map(|_| quoted(string(random, &items, 3))).collect();
        format!("echo 'aabbe  ZZ 119 [-] éxy' | tr{flags} -- {} 2>&1", sets.join(" "))
    });
}

#[test]
fn line_filters_agree() {
    let commands: [(&str, &[&str]); 11] = [
        ("uniq", &["-c", "-d", "-u", "-D", "-i", "-f1", "-s1", "-w1", "--group=both", "--all-repeated=separate"]),
        ("tail", &["-n2", "-n0", "-c3", "-n+2", "-c+3"]),
        ("wc", &["-l", "-w", "-m", "-L"]),
        ("tac", &["-b", "-sa", "-s'  '", "-rs'[ab]'"]),
        ("fold -w4", &["-s", "-b", "-w9", "-w1"]),
        ("expand", &["-i", "-t3", "-t5", "-t+4", "-t/7"]),
        ("unexpand", &["-a", "-t2", "-t3", "-t5", "-t+4", "--first-only"]),
        ("paste -", &["-", "-", "-s", "-d,:"]),
        ("column -t", &["-sa", "-o:", "-L", "-l2", "-R1", "-R2", "-H2", "-Nx,y"]),
        ("od", &["-c", "-tx1z", "-td2", "-to8", "-w8", "-Ax", "-N9", "-tf4"]),
        ("xxd", &["-c5", "-g3", "-g4", "-b", "-e", "-p", "-l7", "-u"]),
    ];
    compare(45, 800, "", |random| {
        let (command, options) = commands[random.usize(..commands.len())];
        filter(random, &["a", "a", "A", "b", "é", " ", " ", "   ", "\t", "\n", "\n"], 20, command, options)
    });
}

#[test]
fn fmt_agrees() {
    let pieces =
        ["a ", "the ", "words ", "lengthier ", "end. ", "Stop.  ", "(so) ", "x,", "\n", "\n", "\n  ", "\n# ", "\t"];
    compare(46, 300, "", |random| {
        filter(random, &pieces, 50, "fmt -w24", &["-c", "-t", "-s", "-u", "-p#", "-p' # '", "-g12", "-w40"])
    })
}

#[test]
fn commands_that_pair_lines_agree() {
    let commands: [(&str, &[&str]); 3] = [
        ("join - f", &["-a1", "-a2", "-v1", "-e_", "-oauto", "-o0,2.2", "-j2", "-t' '", "--header"]),
        ("comm - f", &["-1", "-2", "-3", "--total", "--check-order"]),
        ("tsort", &[""]),
    ];
    compare(47, 300, "", |random| {
        let lines = ["a x\n", "b a\n", "b  y\n", "c b\n", "a c\n", " d \ny\n"];
        let ((command, options), order) =
            (commands[random.usize(..commands.len())], pick(random, &["sort", "sort", "cat"]));
        let script = filter(random, &lines, 6, &format!("{order} | {command} 2>&1"), options);
        format!("printf %s {} | {order} >f; {script}", quoted(string(random, &lines, 5)))
    });
}

#[test]
fn seq_and_numfmt_round_alike() {
    compare(48, 300, "", |random| {
        if random.bool() {
            let mut number =
                || pick(random, &["0", "1", "-2", "10", ".1", "0.30", "-1.5", "2.", "7e-1", "1.2e1", "03"]);
            return format!("seq {} {} {} {}", ["", "-w"][number().len() % 2], number(), number(), number());
        }
        let options =
            ["--to=si", "--to=iec-i", "--round=nearest", "--round=down", "--format=%.2f", "--to-unit=7", "--padding=9"];
        filter(random, &["1", "9", "99", "0", "5", "1023", "25", ".", "K"], 4, "numfmt --from=auto", &options)
    });
}
