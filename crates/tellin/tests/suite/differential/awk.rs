use fastrand::Rng;

use super::{compare, pick, quoted};

const ATOMS: [&str; 20] = [
    "$0",
    "$1",
    "$2",
    "$3",
    "$NF",
    "NF",
    "NR",
    "x",
    "y",
    "a[$1]",
    "a[NR % 2]",
    "0",
    "1",
    "2",
    "2.5",
    "\"\"",
    "\"a\"",
    "\"10\"",
    "\" 1\"",
    "length()",
];
const REGEXES: [&str; 8] = ["/a/", "/[0-9]+/", "/^./", "/b*/", "/a|ab/", "/ $/", "\"é\"", "/(.)(1|b)/"];

fn expression(random: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return pick(random, &ATOMS).to_owned();
    }
    let [left, right, third] = [(); 3].map(|()| expression(random, depth - 1));
    let regex = pick(random, &REGEXES);
    match random.u8(..12) {
        0 => format!("substr({left}, {right}, {third})"),
        1 => format!("{}({left})", pick(random, &["length", "int", "toupper", "!", "0 - "])),
        2 => format!("({left} ? {right} : {third})"),
        3 => format!("({left} ~ {regex})"),
        4 => format!("(match({left}, {regex}) RLENGTH)"),
        5 => format!("gensub({regex}, \"<\\\\1&>\", {}, {left} \"\")", pick(random, &["1", "2", "\"g\""])),
        6 => format!("sprintf(\"{}\", {left})", pick(random, &["%d", "%5s", "%.2f", "%-3.1s|", "%g", "%04d"])),
        _ => format!("({left} {} {right})", pick(random, &["+", "-", "*", "", "", "<", "==", ">=", "&&", "||"])),
    }
}

fn statement(random: &mut Rng) -> String {
    let depth = random.u32(..3);
    let (value, regex) = (expression(random, depth), pick(random, &REGEXES));
    let target = pick(random, &["x", "y", "$0", "$2", "$5", "a[$1]"]);
    match random.u8(..10) {
        0 | 1 => format!("{target} {} {value}", pick(random, &["=", "=", "+="])),
        2 => format!("print {}({regex}, \"[&]\", {target}), {target}", pick(random, &["sub", "gsub"])),
        3 => format!("print split({value}, parts, {regex}), parts[2]"),
        4 => format!("NF = {}; print", random.u8(..4)),
        5 => format!("if ({value}) delete a[$1]"),
        _ => format!("print {value}"),
    }
}

#[test]
fn programs_agree() {
    compare(11, 400, "", |random| {
        let pieces = ["a", "b", "é", "1", "10", "2.50", "-3", " ", " ", ":", "\n"];
        let input: String = (0..random.usize(..16)).map(|_| pick(random, &pieces)).collect();
        let body: Vec<String> = (0..random.usize(1..5)).map(|_| statement(random)).collect();
        let options = pick(random, &["", "", "-F:", "-F '[: ]+'", "-v OFS=-", "-v RS=:"]);
        let program = format!("{{ {} }} END {{ print $0, x; for (k in a) print k, a[k] | \"sort\" }}", body.join("; "));
        format!("printf %s {} | gawk {options} {}", quoted(input), quoted(program))
    });
}
