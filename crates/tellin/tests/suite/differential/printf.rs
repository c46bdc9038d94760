use super::{compare, pick, quoted, string};

const ARGUMENTS: &[&str] = &[
    "0",
    "7",
    "-12",
    "+3",
    "010",
    "0x1F",
    "2.5",
    "-0.125",
    "1e10",
    "1e-7",
    "123456.789",
    "9223372036854775808",
    "inf",
    "'a",
    "",
    " 4",
    "3x",
    "é",
    "a b",
    "a\\tb",
    "\\0101",
    "x\\cy",
];

#[test]
fn the_builtin_and_the_program_agree() {
    compare(44, 800, "", |random| {
        let mut format = String::new();
        for _ in 0..random.u8(1..3) {
            format += pick(random, &["|", "|", "%%", "\\n", "\\101", "\\x41", "\\u00e9", "\\q"]);
            format += &format!("%{}", string(random, &["-", "+", " ", "#", "0"], 2));
            format += pick(random, &["", "", "1", "8"]);
            format += pick(random, &["", "", ".", ".0", ".3", ".20"]);
            format += pick(random, &["d", "i", "u", "o", "x", "X", "f", "e", "G", "g", "s", "s", "c", "b", "q"]);
        }
        let arguments: Vec<String> = (0..random.u8(..4)).map(|_| quoted(pick(random, ARGUMENTS))).collect();
        format!("{} {} {}", pick(random, &["printf", "/usr/bin/printf"]), quoted(format), arguments.join(" "))
    });
}
