use crate::real::{Comparison, join, pick, rounds};
use fastrand::Rng;
use std::cell::Cell;
use tellin_text::UNLIMITED;
use tellin_text::regex::{Captures, Error, Extent, Lines, MatchError, Options, Regex, Syntax};

fn options(syntax: Syntax) -> Options {
    Options { syntax, utf8: true, ..Options::default() }
}

const ATOMS: &[&str] = &["a", "b", "a", "b", "é", "ab", ".", "[ab]", "[^a]", "[[:alpha:]]", " ", "\\w", "\\W"];
const LETTERS: &[&str] = &["a", "a", "b", "b", "é", " ", "A", "É"];

fn generate(random: &mut Rng, depth: usize, looks: &[&str], repeats: &[&str]) -> String {
    (0..random.usize(1..4))
        .map(|_| match random.u8(..8) {
            0..3 if depth > 0 => {
                let parts: Vec<_> =
                    (0..random.usize(1..3)).map(|_| generate(random, depth - 1, looks, repeats)).collect();
                format!("({}){}", parts.join("|"), pick(random, repeats))
            }
            3 if !looks.is_empty() => pick(random, looks).to_owned(),
            _ => format!("{}{}", pick(random, ATOMS), pick(random, repeats)),
        })
        .collect()
}

const REPEATS: &[&str] = &["", "", "", "", "*", "+", "?", "{2}", "{0,2}"];
const PERL_REPEATS: &[&str] = &["", "", "", "", "*", "+", "?", "{2}", "*?", "+?", "??", "{1,2}?", "++"];

fn groups(regex: &Regex, text: &str, from: usize) -> Option<Vec<String>> {
    let mut captures = Captures::default();
    let found = regex.captures_at(text.as_bytes(), from, &mut captures, UNLIMITED).unwrap();
    found.then(|| (0..=regex.group_count()).map(|group| text[captures.get(group).unwrap_or_default()].into()).collect())
}

/// Each non-empty match on a line of its own, as `grep -o` prints.
fn only_matching(regex: &Regex, text: &str) -> String {
    let (mut output, mut from) = (String::new(), 0);
    while let Some(found) = regex.find_at(text.as_bytes(), from, UNLIMITED).unwrap() {
        from = if found.is_empty() {
            found.end + text[found.end..].chars().next().map_or(1, char::len_utf8)
        } else {
            found.end
        };
        output += &if found.is_empty() { String::new() } else { format!("{}\n", &text[found]) };
    }
    output
}

#[test]
fn spans_and_groups_agree_with_bash() {
    let (random, mut comparison) = (&mut Rng::with_seed(1), Comparison::default());
    for round in 0..rounds(1500) {
        // glibc's groups inside repetitions of ambiguous groups follow no rule, so deep patterns compare spans only.
        let (source, text) = (generate(random, round % 3, &[], REPEATS), join(random, LETTERS, 7));
        let count = if source.contains(")*") || source.contains(")+") || source.contains("){") { 1 } else { 9 };
        let regex = Regex::new(source.as_bytes(), options(Syntax::Extended)).unwrap();
        let ours: Vec<_> = groups(&regex, &text, 0).unwrap_or_default().into_iter().take(count).collect();
        comparison.add(
            format!("p='{source}'; [[ '{text}' =~ $p ]]; IFS=,; echo -n \"${{BASH_REMATCH[*]:0:{count}}}\""),
            ours.join(","),
        );
    }
    comparison.check();
}

#[test]
fn matches_agree_with_grep() {
    let (random, mut comparison) = (&mut Rng::with_seed(2), Comparison::default());
    for round in 0..rounds(400) {
        let (flag, syntax, source) = if round % 2 == 0 {
            let looks = ["^", "$", "\\b", "\\<", "\\>"];
            let source = generate(random, 0, &looks, REPEATS) + &generate(random, 1, &[], REPEATS);
            ("E", Syntax::GrepExtended, source + pick(random, &["", "", "$", "\\b"]))
        } else {
            let looks = ["^", "$", "\\b", "(?=a)", "(?!b)", "(?<=a)", "(?<!b|é)", "(?i)", "(?>a|ab)", "\\h"];
            // The compiler of PCRE 10.42 does not let `\W` match outside ASCII, against its manual.
            ("P", Syntax::Perl, generate(random, 2, &looks, PERL_REPEATS).replace("\\W", "[^\\w]"))
        };
        let (text, ignore_case) = (join(random, LETTERS, 12), random.bool());
        let regex = Regex::new(source.as_bytes(), Options { ignore_case, ..options(syntax) }).unwrap();
        let case = if ignore_case { "i" } else { "" };
        comparison.add(format!("grep -o{flag}{case} '{source}' <<< '{text}'"), only_matching(&regex, &text));
    }
    comparison.check();
}

#[test]
fn odd_syntax_agrees_with_sed() {
    let (random, mut comparison) = (&mut Rng::with_seed(3), Comparison::default());
    let pieces: Vec<_> =
        r"a a b ( ) \( \) * + \+ ? { } \{ \} \{1\} {1} {2,1} , | \| ^ $ [a-] [b-a] []] [^]] \1 .".split(' ').collect();
    for _ in 0..rounds(400) {
        let source = format!("{}{}", pick(random, &pieces), join(random, &pieces, 4));
        let text = join(random, &["a", "a", "b", "*", "+", "{", "^", "$", "(", "]"], 5);
        let (flag, syntax) = pick(random, &[("", Syntax::Basic), ("-E", Syntax::SedExtended)]);
        let ours = match Regex::new(source.as_bytes(), options(syntax)) {
            Ok(regex) => match regex.find_at(text.as_bytes(), 0, UNLIMITED).unwrap() {
                Some(span) => format!("{}<{}>{}", &text[..span.start], &text[span.clone()], &text[span.end..]),
                None => text.clone(),
            },
            Err(error) => error.to_string(),
        };
        comparison.add(format!("r=$(sed {flag} 's/{source}/<&>/' <<< '{text}' 2>&1); echo -n \"${{r##*: }}\""), ours);
    }
    comparison.check();
}

#[test]
fn the_automata_agree_with_the_backtracker() {
    let random = &mut Rng::with_seed(4);
    let filler = vec![b'\n'; 1 << 17];
    for _ in 0..rounds(200) {
        let (syntax, repeats) = pick(random, &[(Syntax::Extended, REPEATS), (Syntax::Perl, PERL_REPEATS)]);
        let source = generate(random, 2, &["^", "$", "^", "$", "\\b"], repeats);
        let lines = pick(random, &[Lines::Whole, Lines::Multiple(b'\n'), Lines::Separate(b'\n')]);
        let options = Options { lines, ignore_case: random.bool(), ..options(syntax) };
        let compile = || Regex::new(source.as_bytes(), options).unwrap();
        let warm = compile();
        _ = warm.find_at(&filler, 0, &|_| false);
        let texts: Vec<_> = (0..8).map(|_| join(random, LETTERS, 8)).collect();
        let buffer = texts.join("\n") + "\n";
        for text in texts.iter().chain((lines != Lines::Separate(b'\n')).then_some(&buffer)) {
            assert_eq!(groups(&warm, text, 0), groups(&compile(), text, 0), "{source} on {text:?}, {options:?}");
            assert_eq!(
                only_matching(&warm, text),
                only_matching(&compile(), text),
                "{source} on {text:?}, {options:?}"
            );
        }
        if lines == Lines::Separate(b'\n') {
            let found = warm.find_line(buffer.as_bytes(), 0, UNLIMITED).unwrap().map(|line| &buffer[line]);
            let expected = texts.iter().find(|text| groups(&compile(), text, 0).is_some());
            assert_eq!(found, expected.map(String::as_str), "{source} on {buffer:?}");
        }
    }
}

#[test]
fn each_syntax_has_its_own_features() {
    let cases: &[(Syntax, &str, &str, &[&str])] = &[
        (Syntax::Basic, r"\(a*\)b\1", "aabaaa", &["aabaa", "aa"]),
        (Syntax::Extended, "(a|ab)(c|bcd)", "abcd", &["abcd", "a", "bcd"]),
        (Syntax::Extended, "(a*)*b", "aab", &["aab", "aa"]),
        (Syntax::Extended, "([a-z]+,)*", "ab,cd,", &["ab,cd,", "cd,"]),
        (Syntax::GrepExtended, "a{x)", "a{x)", &["a{x)"]),
        (Syntax::Awk, r"\y[\]\t]*\101\/", "x]\tA/", &["]\tA/"]),
        (Syntax::Emacs, r"\(a\|b\)+{1}", "ab{1}", &["ab{1}", "b"]),
        (Syntax::Fixed, "a.*", "aba.*", &["a.*"]),
        (Syntax::Perl, r"id=\K\d+", "id=42", &["42"]),
        (Syntax::Perl, r"(?<q>['`]).*?\k<q>", "`a'b`c`", &["`a'b`", "`"]),
        (Syntax::Perl, r"(?x) \Q. \E \p{Greek}+ # note", "x. αβ", &[". αβ"]),
    ];
    for (syntax, source, text, expected) in cases {
        assert_eq!(
            groups(&Regex::new(source.as_bytes(), options(*syntax)).unwrap(), text, 0).unwrap(),
            *expected,
            "{source}"
        );
    }
    assert!(matches!(Regex::new(b"(a(?1))", options(Syntax::Perl)), Err(Error::Unsupported(_))));
}

#[test]
fn several_patterns_keep_their_own_backreferences() {
    let options = Options { extent: Extent::Word, ..options(Syntax::Extended) };
    let regex = Regex::any_of(&[r"(a)\1", r"(b)\1"], options).unwrap();
    assert_eq!(only_matching(&regex, "aaa bb ab aa"), "bb\naa\n");
    assert_eq!(Regex::any_of(&[""; 0], options).unwrap().is_match(b"", UNLIMITED), Ok(false));
}

#[test]
fn hostile_patterns_are_bounded() {
    let compile = |source: &str| Regex::new(source.as_bytes(), options(Syntax::Extended));
    let spent = Cell::new(0);
    let fuel = |units| spent.replace(spent.get() + units) < 1_000_000;
    for source in [r"(a*)*\bb", r"(a|aa)+\bb", r"a*a*a*a*a*a*\bb"] {
        assert_eq!(compile(source).unwrap().find_at(&[b'a'; 3000], 0, &fuel), Ok(None));
    }
    assert_eq!(compile(r"(a*)*(a*)*\1\2b").unwrap().find_at(&[b'a'; 300], 0, &fuel), Err(MatchError::Stopped));
    let nested = |depth| format!("{}a{}", "(b|".repeat(depth), ")".repeat(depth));
    assert_eq!(compile(&nested(200)).unwrap().is_match(b"a", UNLIMITED), Ok(true));
    assert_eq!(compile(&nested(50_000)).err(), Some(Error::TooDeep));
    assert_eq!(compile(&format!("a{}", "*".repeat(50_000))).err(), Some(Error::TooDeep));
    assert_eq!(compile("(((){999}){999}){999}").err(), Some(Error::TooBig));
}

#[test]
fn a_rare_literal_finds_every_line_of_a_large_buffer() {
    let lines: Vec<_> = (0..40_000).map(|number| format!("user{number} status={}", 200 + number % 301)).collect();
    let buffer = lines.join("\n");
    let regex = Regex::new(
        b"user[0-9]*7 .*status=50[0-9]$",
        Options { lines: Lines::Separate(b'\n'), ..options(Syntax::Basic) },
    )
    .unwrap();
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(line) = regex.find_line(buffer.as_bytes(), from, UNLIMITED).unwrap() {
        from = line.end + 1;
        found.push(&buffer[line]);
    }
    assert_eq!(found, lines.iter().filter(|line| line.ends_with("7 status=500")).collect::<Vec<_>>());
    assert_eq!(found.len(), 13);
}

#[test]
fn no_pattern_or_text_panics() {
    let random = &mut Rng::with_seed(5);
    let alphabet = b"ab()[]{}\\\\*+?|^$.,:=<!-1xpPkQEKc\xc3\xa9\xff\n";
    let mut compiled = 0;
    for _ in 0..rounds(30_000) {
        let mut bytes = |most| (0..random.usize(..most)).map(|_| pick(random, alphabet)).collect::<Vec<u8>>();
        let (source, text) = (bytes(9), bytes(6));
        let syntax = pick(random, &[Syntax::Basic, Syntax::GrepExtended, Syntax::Awk, Syntax::Perl, Syntax::Rust]);
        let options = Options { utf8: random.bool(), ignore_case: random.bool(), ..options(syntax) };
        if let Ok(regex) = Regex::new(&source, options) {
            compiled += 1;
            assert_eq!(
                regex.is_match(&text, UNLIMITED),
                regex.captures_at(&text, 0, &mut Captures::default(), UNLIMITED)
            );
        }
    }
    assert!(compiled > 1000);
}
