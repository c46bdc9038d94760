use fastrand::Rng;

use super::{compare, pick, quoted, string};

const PIECES: &[&str] = &[
    "a", "B", "b", "é", " ", " ", "\t", ":", ":", "0", "1", "9", "10", "-", ".", "e", "K", "m", "~", "jan", "Feb",
    "\x01", ".gz",
];

fn ordering(random: &mut Rng) -> String {
    pick(random, &["", "", "", "n", "n", "g", "h", "M", "V", "V", "d", "i"]).to_owned()
        + &string(random, &["b", "f", "r"], 2)
}

fn options(random: &mut Rng) -> String {
    let mut options = string(random, &[" -u", " -s", " -t:", " -r"], 2);
    if let global = ordering(random)
        && !global.is_empty()
    {
        options += &format!(" -{global}");
    }
    for _ in 0..random.u8(..3) {
        options += &format!(" -k{}{}{}", random.u8(1..4), pick(random, &["", "", ".2", ".3"]), ordering(random));
        if random.bool() {
            options += &format!(",{}{}", random.u8(1..4), pick(random, &["", "", ".0", ".1", ".2b"]));
        }
    }
    options
}

fn lines(random: &mut Rng) -> String {
    let (start, longest) = (pick(random, &["", "", "", "a long shared start "]), random.usize(1..8));
    quoted((0..random.u8(..24)).map(|_| format!("{start}{}\n", string(random, PIECES, longest))).collect::<String>())
}

#[test]
fn sorting_agrees() {
    compare(40, 700, "", |random| format!("printf %s {} | sort{}", lines(random), options(random)));
}

#[test]
fn merging_and_checking_agree() {
    compare(41, 100, "", |random| {
        let (left, right, sort) = (lines(random), lines(random), format!("sort{}", options(random)));
        format!(
            "printf %s {left} >a; {sort} -c a 2>&1; {sort} -o a a; {sort} -c a; printf %s {right} | {sort} | {sort} -m - a"
        )
    });
}
