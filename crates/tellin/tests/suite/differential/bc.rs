use fastrand::Rng;

use super::{compare, pick};

fn number(random: &mut Rng, most: usize) -> String {
    let mut digits = |least, most| (0..random.usize(least..=most)).map(|_| random.digit(10)).collect::<String>();
    let (whole, fraction) = (digits(1, most), digits(0, 2 * most));
    format!("{}{whole}.{}", pick(random, &["", "", "-"]), if random.bool() { &fraction } else { "" })
}

fn expression(random: &mut Rng, depth: u8) -> String {
    let mut operand = || expression(random, depth.saturating_sub(1));
    let (left, right) = if depth == 0 { return number(random, 4) } else { (operand(), operand()) };
    match random.u8(..8) {
        0 => format!("{}({left})", pick(random, &["sqrt", "length", "scale", "!", "", "x+="])),
        1 => format!("({left}) ^ {}", random.i8(-3..9)),
        _ => format!("{left} {} {right}", pick(random, &["+", "-", "*", "*", "/", "/", "%", "<", "!=", "&&", "||"])),
    }
}

#[test]
fn arithmetic_agrees_in_every_base() {
    compare(80, 500, "", |random| {
        let (output, input) =
            (pick(random, &["10", "10", "2", "16", "17", "1000"]), pick(random, &["10", "10", "8", "16"]));
        let depth = random.u8(1..4);
        format!("bc 2>&1 <<<'scale={}; obase={output}; ibase={input}; {}'", random.u8(..25), expression(random, depth))
    });
}

#[test]
fn the_library_gives_the_same_digits() {
    compare(81, 300, "", |random| {
        let function = pick(random, &["s(", "c(", "a(", "l(", "e(", "j(0,", "j(-3,"]);
        format!(
            "bc -l <<<'scale={}; {function}{})'",
            pick(random, &["0", "2", "5", "20", "20", "70"]),
            number(random, 2)
        )
    });
}
