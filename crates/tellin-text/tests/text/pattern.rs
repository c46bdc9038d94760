use crate::real::{Comparison, join, pick, rounds, word};
use fastrand::Rng;
use std::cell::Cell;
use tellin_text::pattern::{Options, Pattern, has_magic, unescape};
use tellin_text::{Stopped, TooDeep, UNLIMITED};

const OPTIONS: Options = Options { extglob: true, ignore_case: false, utf8: true };

fn compile(source: &str) -> Pattern {
    Pattern::new(source.as_bytes(), OPTIONS).unwrap()
}

fn generate(random: &mut Rng, depth: usize) -> String {
    let atoms = ["a", "b", "é", "ab", "*", "?", "[ab]", "[!a]", "[[:alpha:]]", "\\*", "[]a-]", "[A-Z]", "[[:upper:]]"];
    (0..random.usize(1..4))
        .map(|_| match random.u8(..3) {
            0 if depth > 0 => {
                let alternatives: Vec<_> = (0..random.usize(1..3)).map(|_| generate(random, depth - 1)).collect();
                format!("{}({})", pick(random, &["@", "?", "*", "+", "!"]), alternatives.join("|"))
            }
            _ => pick(random, &atoms).to_owned(),
        })
        .collect()
}

const LETTERS: &[&str] = &["a", "a", "b", "b", "é", "*", "A", "É"];

#[test]
fn stripping_and_replacing_agree_with_bash() {
    let (random, mut comparison) = (&mut Rng::with_seed(1), Comparison::default());
    for round in 0..rounds(3000) {
        let (source, text) = (generate(random, round % 3), join(random, LETTERS, 6));
        // bash mismatches a group that follows a star, and misjudges the length of some brackets.
        if source.contains('(') && source.replace("*(", "").replace("\\*", "").contains('*') || source.contains("[]") {
            continue;
        }
        let (pattern, bytes) = (compile(&source), text.as_bytes());
        let prefix = |longest| &text[pattern.prefix(bytes, longest, UNLIMITED).unwrap().unwrap_or(0)..];
        let suffix = |longest| &text[..pattern.suffix(bytes, longest, UNLIMITED).unwrap().unwrap_or(text.len())];
        let mut replaced = text.clone();
        if let Some(found) = pattern.find(bytes, 0, UNLIMITED).unwrap() {
            replaced.replace_range(found, "_");
        }
        let replace = !text.is_empty() && !source.ends_with("\\*");
        let replaced = if replace { &replaced } else { "" };
        let status = u8::from(!pattern.matches(bytes, UNLIMITED).unwrap());
        comparison.add(
            format!(
                "p='{source}' t='{text}'; [[ $t == $p ]]; echo \"$? ${{t#$p}} ${{t##$p}} ${{t%$p}} ${{t%%$p}} {}\"",
                if replace { "${t/$p/_}" } else { "" }
            ),
            format!("{status} {} {} {} {} {replaced}\n", prefix(false), prefix(true), suffix(false), suffix(true)),
        );
    }
    comparison.check();
}

#[test]
fn odd_brackets_and_case_agree_with_bash() {
    let (random, mut comparison) = (&mut Rng::with_seed(2), Comparison::default());
    for _ in 0..rounds(3000) {
        let pieces = ["[", "[", "]", "]", "a", "B", "-", "!", "^", "\\]", "[:upper:]", "é", "*", "(", ")", "|"];
        let source = join(random, &pieces, 6);
        let text = join(random, &["a", "b", "A", "]", "[", "-", "É", "!"], 2);
        let ignore_case = random.bool();
        let pattern = Pattern::new(source.as_bytes(), Options { ignore_case, extglob: false, utf8: true }).unwrap();
        let (flag, source) = (if ignore_case { "-s" } else { "-u" }, word(&source));
        comparison.add(
            format!("shopt -u extglob; shopt {flag} nocasematch; p={source}; case '{text}' in $p) echo -n true;; *) echo -n false; esac"),
            pattern.matches(text.as_bytes(), UNLIMITED).unwrap().to_string(),
        );
    }
    comparison.check();
}

#[test]
fn only_a_literal_dot_matches_a_leading_one() {
    for (source, expected) in [
        ("*", false),
        ("?a", false),
        ("[.]a", false),
        (".*", true),
        ("*.a", false),
        ("!(x)", false),
        ("@(.a|b)", true),
        ("?(x).a", true),
        (".!(b)", true),
    ] {
        assert_eq!(compile(source).matches_file_name(b".a", UNLIMITED), Ok(expected), "{source}");
    }
}

#[test]
fn hostile_patterns_take_little_work() {
    let text = [b'a'; 200];
    for source in ["*a*a*a*a*a*a*a*a*a*a*a*a*b", "+(+(a)|aa)b", "*!(*!(*!(*!(a)a)a)a)b"] {
        let spent = Cell::new(0);
        assert_eq!(compile(source).matches(&text, &|units| spent.replace(spent.get() + units) < 100_000), Ok(false));
    }
    assert_eq!(compile("*(a)b").matches(&text, &|_| false), Err(Stopped));
    assert_eq!(Pattern::new(&b"[a]".repeat(1 << 18), OPTIONS).err(), Some(TooDeep));
    let nested = |depth| format!("{}a{}", "!(".repeat(depth), ")".repeat(depth));
    assert_eq!(compile(&nested(200)).matches(b"a", UNLIMITED), Ok(true));
    assert_eq!(Pattern::new(nested(50_000).as_bytes(), OPTIONS).err(), Some(TooDeep));
}

#[test]
fn an_invalid_byte_is_one_character() {
    assert_eq!(compile("???").matches(b"\xe2\x82a", UNLIMITED), Ok(true));
    assert_eq!(Pattern::new(b"??", Options::default()).unwrap().matches("é".as_bytes(), UNLIMITED), Ok(true));
}

#[test]
fn escaped_and_unclosed_specials_are_literal() {
    assert!(!has_magic(br"a\*[b", true) && !has_magic(b"@(a)", false) && has_magic(b"@(a)", true));
    assert_eq!(*unescape(br"a\*\\\"), *br"a*\\");
    assert_eq!(compile("x@(a|*").matches(b"x@(a|*", UNLIMITED), Ok(true));
}
