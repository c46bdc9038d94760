use fastrand::Rng;

use super::grep::{anchored_regex, lines, long_input};
use super::{compare, pick, quoted, string};

#[test]
fn substitutions_agree() {
    compare(21, 300, "", |random| {
        let extended = random.bool();
        let pattern = anchored_regex(random, extended);
        let replacement = string(random, &["x", "&", "<&>", "\\n", "\\U", "\\u", "\\E", "\\&", "\\0"], 4);
        let flags = pick(random, &["", "g", "g", "2", "2g", "gI", "p"]);
        let script = quoted(format!("s/{pattern}/{replacement}/{flags}"));
        // After an empty match the real sed steps by a byte, and so splits a character.
        let input = lines(random).replace('é', if matches!(flags, "" | "p") { "é" } else { "d" });
        format!("printf %s {} >f; sed {} {script} f", quoted(input), if extended { "-E" } else { "" })
    });
}

#[test]
fn substitutions_in_much_text_agree() {
    compare(24, 20, &long_input(), |random| {
        let script =
            format!("s/({}){}/<\\1>/g", pick(random, &["a*", "[ab]+", ".", "ab|c"]), anchored_regex(random, true));
        format!("sed -E {} f | md5sum", quoted(script))
    });
}

/// A command that cannot loop: it branches only forward, and `D` only takes away.
fn command(random: &mut Rng, depth: u32) -> String {
    let first = pick(random, &["", "", "", "1", "2", "3", "$", "/a/", "/b/I", "/^$/", "0~2", "2~3"]);
    let last = if first.is_empty() { "" } else { pick(random, &["", "", ",4", ",2", ",$", ",/c/", ",+1", ",~2"]) };
    let negation = pick(random, &["", "", "", "!"]);
    if depth > 0 && random.u8(..6) == 0 {
        return format!("{first}{last}{negation}{{\n{}{}}}\n", command(random, depth - 1), command(random, depth - 1));
    }
    let actions = [
        "p",
        "d",
        "n",
        "N",
        "P",
        "g",
        "G",
        "h",
        "H",
        "x",
        "z",
        "=",
        "l",
        "l 4",
        "F",
        "a one",
        "i\\\n two",
        "c three",
        "q",
        "Q5",
        "b end",
        "t end",
        "T end",
        "s/a/[&]/",
        "s/\\(.\\)\\(b\\)/\\2\\1/g",
        "s/^/>/Mg",
        "y/abé/bca/",
        "r g",
        "R g",
        "w /dev/stdout",
    ];
    format!("{first}{last}{negation}{}\n", pick(random, &actions))
}

#[test]
fn programs_agree() {
    compare(22, 400, "", |random| {
        let start = pick(random, &["", "", "", "", "0,/a/d\n", "/b.*\\n/D\n", "$!N;/^a/D\n"]);
        let script = (0..random.usize(1..5)).map(|_| command(random, 2)).collect::<String>();
        let (options, files) = (pick(random, &["", "", "-n", "-s", "-z", "-i"]), pick(random, &["f", "f", "f h"]));
        let inputs = ["f", "g", "h"].map(|name| format!("printf %s {} >{name}", quoted(lines(random)))).join("; ");
        let script = quoted(format!("{start}{script}:end"));
        format!(
            "{inputs}; sed {options} {script} {files}; echo \"[$?]\"; {}",
            if options == "-i" { "cat f h" } else { "" }
        )
    });
}

#[test]
fn mistakes_are_named_alike() {
    let pieces =
        ["s", "/", "/", "a", "y", "1", "0", ",", "!", "{", "}", ";", " ", "\\", "p", "g", "$", "[", "]", "~", "#"];
    compare(23, 300, "echo 'a/p' >f", |random| format!("sed -- {} f 2>&1", quoted(string(random, &pieces, 7))));
}
