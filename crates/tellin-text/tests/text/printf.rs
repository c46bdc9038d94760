use crate::real::{Comparison, join, pick, rounds, word};
use fastrand::Rng;
use std::io::{self, Write};
use tellin_text::printf::{self, Context, Flavour, Spec};

#[derive(Default)]
struct Streams {
    output: Vec<u8>,
    messages: Vec<u8>,
}

impl Write for Streams {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Context for Streams {
    fn report(&mut self, message: &[u8]) {
        self.messages.extend([message, b"\n"].concat());
    }
}

fn compare(comparison: &mut Comparison, flavour: Flavour, format: &str, arguments: &[String]) {
    let mut streams = Streams::default();
    let status = printf::run(format.as_bytes(), arguments, flavour, true, &mut streams).unwrap();
    let words: Vec<_> = arguments.iter().map(word).collect();
    let program = if flavour == Flavour::Bash { "printf" } else { "env printf" };
    let call = format!("{program} -- {} {}", word(format), words.join(" "));
    let ours = [streams.output, format!("[{status}]").into_bytes(), streams.messages].concat();
    comparison.add(format!("{call} 2>/dev/null; echo -n [$?]; {call} >/dev/null"), ours);
}

fn conversion(random: &mut Rng, letters: &[&str]) -> String {
    let flags = join(random, &["-", "+", " ", "#", "0"], 2);
    let precision = pick(random, &["", "", ".0", ".1", ".3", ".17", ".25"]);
    format!("%{flags}{}{precision}{}", pick(random, &["", "", "3", "12"]), pick(random, letters))
}

#[test]
fn floats_agree_with_bash() {
    let (random, mut comparison) = (&mut Rng::with_seed(1), Comparison::default());
    let special = [
        "0",
        "-0",
        "0.1",
        "2.5",
        "0.5",
        "9.9999999",
        "999999.5",
        "inf",
        "-nan",
        "0x1.8p3",
        "1e-4940",
        "1e5000",
        "1e",
        ".",
        "0xf.f8",
    ];
    for _ in 0..rounds(3000) {
        let digits = ["0", "0", "9", "9", "5", "1", "37", "2846"];
        let exponent = pick(random, &["", "", "", "e3", "e-5", "e22", "e-40", "e300"]);
        let made = format!("{}.{}0{exponent}", join(random, &digits, 6), join(random, &digits, 9));
        let value = if random.u8(..4) == 0 { pick(random, &special).to_owned() } else { made };
        compare(
            &mut comparison,
            Flavour::Bash,
            &conversion(random, &["f", "e", "g", "a", "G", "E", "F", "A"]),
            &[value],
        );
    }
    comparison.check();
}

#[test]
fn formats_agree_with_both_programs() {
    let (random, mut comparison) = (&mut Rng::with_seed(2), Comparison::default());
    let values = [
        "",
        "0",
        "7",
        "-12",
        "0x1F",
        "017",
        "08",
        "0xg",
        " 5",
        "5 ",
        "3.5",
        "x",
        "'a",
        "'é",
        "'",
        "\"ab",
        "a b'c",
        "é\n",
        "9223372036854775808",
        "-18446744073709551615",
        "99999999999999999999",
        r"a\tb\0101\101",
        r"a\cb",
        r"\x\q\'",
    ];
    let literals =
        ["x", "%%", r"\n", r"\101", r"\0101", r"\x41", r"\u00e9", r"\q", r"\'", r#"\""#, r"\c", r"\e", "%y", r"\u41 "];
    for round in 0..rounds(2000) {
        let letters = ["d", "i", "u", "x", "X", "o", "s", "c", "b", "q", "ld", "f"];
        let piece = |random: &mut Rng| match random.u8(..4) {
            0 => pick(random, &literals).to_owned(),
            1 => format!("%{}", pick(random, &letters)),
            _ => conversion(random, &letters),
        };
        let format: String = (0..random.usize(1..3)).map(|_| piece(random)).collect();
        let arguments: Vec<_> = (0..random.usize(..4)).map(|_| pick(random, &values).to_owned()).collect();
        compare(&mut comparison, if round % 10 == 0 { Flavour::Coreutils } else { Flavour::Bash }, &format, &arguments);
    }
    compare(&mut comparison, Flavour::Bash, "%*.*s|%.2Q|%5", &["-5", "2", "abc", "a b"].map(String::from));
    comparison.check();
}

#[test]
fn doubles_agree_with_rust() {
    let random = &mut Rng::with_seed(3);
    for _ in 0..rounds(3000) {
        let (value, places) = (random.f64() * 10f64.powi(random.i32(-25..25)), random.usize(..24));
        let mut output = Vec::new();
        Spec { precision: Some(places), ..Spec::default() }.float(value, b'f', &mut output).unwrap();
        assert_eq!(String::from_utf8(output).unwrap(), format!("{value:.places$}"));
    }
}

#[test]
fn a_huge_width_streams_until_the_writer_refuses() {
    let spec = Spec { precision: Some(2_000_000_000), ..Spec::default() };
    let mut buffer = [0; 8];
    assert!(spec.float(0.5, b'f', &mut &mut buffer[..]).is_err());
    assert_eq!(&buffer, b"0.500000");
}
