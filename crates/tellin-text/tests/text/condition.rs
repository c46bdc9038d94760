use crate::real::{Comparison, pick, rounds};
use fastrand::Rng;
use tellin_text::condition::{Error, Facts, FileComparison, Flavour, evaluate};

/// No file exists and no option is set.
struct Nothing;

impl Facts for Nothing {
    fn unary(&mut self, _: u8, _: &[u8]) -> bool {
        false
    }

    fn compare_files(&mut self, _: &[u8], _: FileComparison, _: &[u8]) -> bool {
        false
    }
}

#[test]
fn the_grammar_agrees_with_both_programs() {
    let (random, mut comparison) = (&mut Rng::with_seed(1), Comparison::default());
    let words = [
        "",
        "x",
        "1",
        " -2 ",
        "!",
        "(",
        ")",
        "(",
        ")",
        "-a",
        "-o",
        "=",
        "!=",
        "<",
        "-eq",
        "-lt",
        "-n",
        "-z",
        "-f",
        "-q",
        "-nt",
        "99999999999999999999",
    ];
    for round in 0..rounds(6000) {
        let arguments: Vec<_> = (0..random.usize(..7)).map(|_| pick(random, &words)).collect();
        let (program, flavour) =
            if round % 20 == 0 { ("env test", Flavour::Coreutils { utf8: true }) } else { ("test", Flavour::Bash) };
        let ours = match evaluate(&arguments, false, flavour, &mut Nothing) {
            Ok(value) => format!("{}\n", u8::from(!value)).into_bytes(),
            Err(Error::Syntax(message)) => [&message[..], b"\n2\n"].concat(),
            Err(Error::TooDeep) => unreachable!(),
        };
        comparison.add(
            format!("{program}{}; echo $?", arguments.iter().map(|word| format!(" '{word}'")).collect::<String>()),
            ours,
        );
    }
    comparison.check();
}

#[test]
fn deep_nesting_is_refused() {
    let arguments = [vec!["("; 50_000], vec!["x"], vec![")"; 50_000]].concat();
    assert_eq!(evaluate(&arguments, false, Flavour::Bash, &mut Nothing), Err(Error::TooDeep));
    assert_eq!(evaluate(&["x"], true, Flavour::Bash, &mut Nothing), Err(Error::Syntax(b"missing `]'".to_vec())));
}
