use fastrand::Rng;

use super::{compare, pick, quoted, string};

/// A regex that is valid in extended syntax, or in basic. It holds no `/`.
pub fn regex(random: &mut Rng, extended: bool, depth: u32) -> String {
    let operator = |text: &str| if extended { text.replace('\\', "") } else { text.to_owned() };
    let mut pattern = String::new();
    for _ in 0..random.usize(1..4) {
        pattern += &match random.u8(..6) {
            0 if depth > 0 => {
                let (left, right) = (regex(random, extended, depth - 1), regex(random, extended, depth - 1));
                let inside = if random.bool() { left } else { left + &operator("\\|") + &right };
                operator("\\(") + &inside + &operator("\\)")
            }
            _ => pick(random, &["a", "a", "b", "c", "ab", ".", "é", "[ab]", "[^a]", "[[:upper:]]", " ", "\\w"]).into(),
        };
        pattern += &operator(pick(random, &["", "", "", "", "*", "\\+", "\\?", "\\{2\\}", "\\{1,2\\}"]));
    }
    pattern
}

pub fn anchored_regex(random: &mut Rng, extended: bool) -> String {
    let (start, end) = (pick(random, &["", "", "", "", "^", "\\<"]), pick(random, &["", "", "", "", "$", "\\>"]));
    format!("{start}{}{end}", regex(random, extended, 1))
}

/// A few short lines, whose last may lack its newline.
pub fn lines(random: &mut Rng) -> String {
    let line = |random: &mut Rng| string(random, &["a", "a", "b", "c", "ab", "A", " ", "é", "-"], 6);
    (0..random.usize(..8)).map(|_| line(random)).collect::<Vec<_>>().join("\n") + pick(random, &["\n", "\n", ""])
}

#[test]
fn matches_agree() {
    compare(11, 300, "", |random| {
        let syntax = pick(random, &["-G", "-E", "-P"]);
        let pattern = if syntax == "-P" { regex(random, true, 1) } else { anchored_regex(random, syntax == "-E") };
        let options = pick(random, &["-n", "-ob", "-oi", "-x", "-cv", "--color=always"]);
        format!("printf %s {} >f; grep {syntax} {options} {} f", quoted(lines(random)), quoted(pattern))
    });
}

/// A script that writes a file `f`, long enough for a regex to build its automata.
pub fn long_input() -> String {
    let random = &mut Rng::with_seed(10);
    let text: String = (0..400).map(|_| lines(random).replace('é', "d")).collect();
    format!("printf '%s\\n' {0} {0} {0} {0} {0} {0} >f", quoted(text))
}

#[test]
fn matches_in_much_text_agree() {
    compare(14, 40, &long_input(), |random| {
        let options = pick(random, &["-n", "-ob", "-oi", "-x", "-vn"]);
        format!("grep -E {options} {} f | md5sum", quoted(anchored_regex(random, true)))
    });
}

#[test]
fn long_lists_of_patterns_agree() {
    compare(15, 150, "", |random| {
        let word =
            |random: &mut Rng| string(random, &["a", "b", "ab", "A", " ", "-"], 4) + pick(random, &["a", "c", "ba"]);
        let mut patterns: Vec<_> = (0..40).map(|_| word(random)).filter(|word| word.len() > 1).collect();
        patterns.extend((0..32).map(|number| number.to_string()));
        patterns.push(pick(random, &["c", "c", "", "é", "a.c"]).to_owned());
        // With -w and -o, the real grep -F takes the end of one match for a boundary before the next.
        let output = pick(random, &["-n", "-ob", "-vi", "-io", "-x", "-ixv", "-xo", "-w", "-wi", "-wv"]);
        let options = [pick(random, &["-F", "-G"]), output];
        let (patterns, input) = (quoted(patterns.join("\n")), quoted(lines(random)));
        format!("printf '%s\\n' {patterns} >p; printf %s {input} >f; grep {} -f p f", options.join(" "))
    });
}

#[test]
fn options_agree() {
    let options = [
        "-n ",
        "-b ",
        "-v ",
        "-c ",
        "-l ",
        "-L ",
        "-o ",
        "-i ",
        "-w ",
        "-x ",
        "-h ",
        "-H ",
        "-m1 ",
        "-m2 ",
        "-A1 ",
        "-B2 ",
        "-C1 ",
        "-A0 ",
        "-T ",
        "-Z ",
        "-z ",
        "-q ",
        "-F ",
        "--color=always ",
        "-e b ",
        "--no-group-separator ",
    ];
    compare(12, 300, "", |random| {
        let (first, second) = (quoted(lines(random)), quoted(lines(random)));
        let (pattern, files) =
            (pick(random, &["a", "ab", "c", "^a", "b*", "A", "''"]), pick(random, &["f", "f g", "<f"]));
        let options = string(random, &options, 4);
        format!("set -f; printf %s {first} >f; printf %s {second} >g; grep {options} -e {pattern} {files}")
    });
}

#[test]
fn context_across_blocks_agrees() {
    compare(13, 8, "printf '%s\\n' {100000..140000} >f", |random| {
        let (before, after) = (pick(random, &["0", "2", "20000"]), pick(random, &["0", "3", "15000"]));
        let pattern = pick(random, &["'0000$'", "'11404[0-9]'", "-v '[1-8].$'", "139999"]);
        format!("grep -nb -B{before} -A{after} {pattern} f | md5sum")
    });
}
