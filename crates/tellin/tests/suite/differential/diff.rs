use fastrand::Rng;

use super::{compare, pick, quoted, string};

/// Lines of three kinds: ones that repeat a great deal, ones that repeat a little, and unique ones.
fn line(random: &mut Rng, unique: u8) -> String {
    match random.u8(..10) {
        kind if kind < unique => format!("line {}\n", random.u16(..)),
        9 => format!("{}\n", random.u8(..20)),
        _ => pick(random, &["\n", "\n", "}\n", "a\n", "b\n"]).to_owned(),
    }
}

/// Deletes, inserts and replaces some runs of lines.
pub fn edited(random: &mut Rng, lines: &[String], mut line: impl FnMut(&mut Rng) -> String) -> Vec<String> {
    let mut lines = lines.to_vec();
    for _ in 0..random.usize(..=2 + lines.len() / 12) {
        let (start, longest) = (random.usize(..=lines.len()), [1, 2, 4, 2 + lines.len() / 3][random.usize(..4)]);
        let end = lines.len().min(start + random.usize(..=longest));
        let added: Vec<String> = (0..random.usize(..=longest)).map(|_| line(random)).collect();
        lines.splice(start..end, added);
    }
    lines
}

/// A script that writes lines to a file, at times without the last newline.
pub fn written(random: &mut Rng, lines: &[String], name: &str) -> String {
    let text = lines.concat();
    format!("printf %s {} >{name}; ", quoted(text.strip_suffix('\n').filter(|_| random.u8(..8) == 0).unwrap_or(&text)))
}

fn files(random: &mut Rng, most: usize, mut line: impl FnMut(&mut Rng) -> String) -> String {
    let old: Vec<String> = (0..random.usize(..most)).map(|_| line(random)).collect();
    let new = edited(random, &old, line);
    written(random, &old, "a") + &written(random, &new, "b")
}

#[test]
fn the_same_hunks_are_chosen() {
    compare(70, 600, "", |random| {
        let (unique, most) = (random.u8(..9), [12, 60, 400][random.usize(..3)]);
        let options = pick(random, &["", "", "-u", "-u", "-U0", "-U1", "-d", "--horizon-lines=9"]);
        format!("{}diff -Lx -Ly {options} a b", files(random, most, |random| line(random, unique)))
    });
}

#[test]
fn a_search_that_grows_too_costly_guesses_in_the_same_way() {
    let lines = |seed| format!("<(awk 'BEGIN {{ for (x = {seed}; n++ < 9000;) print (x = x * 75 % 65537) % 199 }}')");
    compare(71, 1, "", |_| format!("diff {} {} | cksum", lines(1), lines(2)));
}

#[test]
fn formats_and_ways_to_ignore_agree() {
    const PIECES: &[&str] = &["a", "A", "b", ".", " ", " ", "\t", "\r", "é", "#", "        ", "a long stretch"];
    const STYLES: &[&str] = &[
        "",
        "-u",
        "-U1",
        "-c",
        "-C0",
        "-e",
        "-f",
        "-n",
        "-q",
        "-y",
        "-yW31",
        "-y --left-column",
        "-DX",
        "-up",
        "-cF^b",
    ];
    const OPTIONS: &[&str] = &[
        " -i",
        " -b",
        " -w",
        " -B",
        " -B",
        " -Z",
        " -E",
        " -I^#",
        " -t",
        " -T",
        " -s",
        " --strip-trailing-cr",
        " --tabsize=3",
        " --color=always",
        " --suppress-blank-empty",
        " --suppress-common-lines",
    ];
    compare(72, 900, "", |random| {
        let files = files(random, 16, |random| string(random, PIECES, 3) + "\n");
        format!("{files}diff -Lx -Ly {}{} a b 2>&1", pick(random, STYLES), string(random, OPTIONS, 3))
    });
}

#[test]
fn patches_land_in_the_same_places() {
    compare(73, 700, "", |random| {
        let unique = random.u8(2..9);
        let line = move |random: &mut Rng| line(random, unique);
        let old: Vec<String> = (0..random.usize(..40)).map(|_| line(random)).collect();
        let new = edited(random, &old, line);
        let target = match random.u8(..8) {
            0 => old.clone(),
            1 => new.clone(),
            _ => edited(random, &old, line),
        };
        let files = written(random, &old, "a") + &written(random, &new, "b") + &written(random, &target, "f");
        let style = pick(random, &["-u", "-u", "-u", "-U1", "-U0", "-U5", "-c", "-C1", ""]);
        let options =
            pick(random, &["", "", "", "-f", "-f", "-t", "-N", "-R", "-fF3", "-F0", "-s", "-l", "-E", "--verbose"]);
        format!("rm -f f*; {files}diff {style} -Lf -Lf a b >p; patch {options} f p 2>&1; echo $?; tail -vn+1 f* 2>&1")
    });
}
