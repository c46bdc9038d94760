use fastrand::Rng;

use super::{compare, pick, quoted, string};

fn expression(random: &mut Rng, depth: u32) -> String {
    let mut inner = || expression(random, depth.saturating_sub(1));
    if depth == 0 {
        return pick(random, &["0", "1", "2", "7", "010", "0x1f", "3#12", "x", "y", "$x", "x++", "--y", "a[1]", "e"])
            .to_owned();
    }
    let (left, right, third) = (inner(), inner(), inner());
    let operators = ["+", "-", "*", "/", "%", "<", "<=", "==", "!=", "&", "|", "^", "&&", "||", ",", ">>"];
    match random.u8(..8) {
        0 => format!("{} {left}", pick(random, &["-", "!", "~"])),
        1 => format!("({left} ? {right} : {third})"),
        2 => format!("({} {} {left})", pick(random, &["x", "a[1]"]), pick(random, &["=", "+=", "*=", "^="])),
        _ => format!("{left} {} {right}", pick(random, &operators)),
    }
}

#[test]
fn arithmetic_agrees() {
    compare(1, 400, "", |random| {
        let depth = random.u32(1..4);
        format!("x=5 y=-3 a=(4 9) e='x + 1'\necho $(( {} )) $x $y ${{a[1]}}", expression(random, depth))
    });
}

#[test]
fn word_splitting_and_read_agree() {
    compare(2, 600, "set -f", |random| {
        let separators = pick(random, &[" ", ":", ": ", "", " \t\n", ":;"]);
        let value = string(random, &["a", "é", " ", " ", ":", ";", "\t", "\\"], 7);
        let command = match random.u8(..3) {
            0 => {
                format!("printf '<%s>' {}", string(random, &["$v", "\"$v\"", "x", "''", "\"$@\"", "${v:-a b}", " "], 4))
            }
            1 => format!("read {} p q <<< \"$v\"; printf '<%s>' \"$p\" \"$q\"", pick(random, &["", "-r"])),
            _ => "read -r -a list <<< \"$v\"; printf '<%s>' \"${list[@]}\"".to_owned(),
        };
        format!("IFS={} v={}; set -- 1 '2 3'\n{command}", quoted(separators), quoted(value))
    });
}

#[test]
fn parameter_operators_agree() {
    compare(3, 600, "shopt -s extglob", |random| {
        let value = string(random, &["a", "b", "é", ".", "/", "*"], 6);
        let pattern = string(random, &["a", "b", "*", "?", ".", "[ab]", "[!a]", "\\*", "'*'", "+(a|b)"], 3);
        let operation = match pick(random, &["#", "##", "%", "%%", "/", "//", "/#", "/%", "^^", ":"]) {
            ":" => format!(": {}: {}", random.i8(-4..5), random.i8(0..5)),
            replace if replace.starts_with('/') => format!("{replace}a{pattern}/{}", pick(random, &["", "X", "[&]"])),
            operator => format!("{operator}{pattern}"),
        };
        format!("v={}\necho \"${{v{operation}}}\"", quoted(value))
    });
}
