use tellin_syntax::brace::Braces;
use tellin_syntax::tree::Bytes;
use tellin_syntax::{
    ErrorKind, Options, Parser, parse_elements, parse_quoted_text, parse_subscript, parse_word, print, subscript_end,
};

use crate::input::{ALIASES, Shell};
use crate::{bytes, parse, parse_with, printed};

/// What opens and closes one level, and how many levels of the limit that takes.
const NESTINGS: &[(&str, &str, usize)] = &[
    ("${a[", "]}", 1),
    ("\"${u:-", "}\"", 1),
    ("${u/a/", "}", 1),
    ("$(", ")", 1),
    ("a=\"$(", ")\"", 1),
    ("cat <(", ")", 1),
    ("cat >$(", ")", 1),
    ("$((", "))", 1),
    ("$[", "]", 1),
    ("{ ", "; }", 1),
    ("f() { ", "; }", 1),
    ("if a; then ", "; fi", 1),
    ("for a in b; do ", "; done", 1),
    ("case a in b) ", ";; esac", 1),
    ("[[ a == $(", ") ]]", 2),
    ("eval a=($(", "))", 2),
    ("a[$(", ")]=1", 1),
    ("(( $(", ") ) )", 3),
    ("$(( $(", ") ) )", 2),
    ("a\\\n$(", ")", 1),
];

fn nested(open: &str, close: &str, levels: usize) -> String {
    open.repeat(levels) + "x" + &close.repeat(levels)
}

fn on_large_stack(test: fn()) {
    std::thread::Builder::new().stack_size(16 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn nesting_up_to_the_limit_is_cheap_and_lets_the_context_watch_the_stack() {
    on_large_stack(|| {
        for &(open, close, cost) in NESTINGS {
            let mut shell = Shell::default();
            let lists = parse_with(&nested(open, close, 200 / cost), Options::default(), &mut shell);
            assert!(printed(&lists.expect(open)).contains('x'));
            assert!(shell.charged < 4 << 20, "{open} cost {}", shell.charged);
            assert!(shell.stack.is_some_and(|(_, step)| step < 64 << 10), "{open} {:?}", shell.stack);
        }
    });
}

#[test]
fn nesting_past_the_limit_is_refused() {
    on_large_stack(|| {
        let mut sources = Vec::from_iter(NESTINGS.iter().map(|(open, close, _)| nested(open, close, 5000)));
        sources.push(format!("[[ {} ]]", nested("! ( ", " )", 5000)));
        sources.push("<(echo \"${x[$( ".repeat(5000));
        for source in sources {
            assert_eq!(parse(&source).unwrap_err().kind, ErrorKind::TooDeep, "{}", &source[..20]);
        }
    });
}

#[test]
fn long_chains_do_not_nest() {
    for (start, link, end) in
        [("a", " | a", ""), ("a", " && a", ""), ("[[ a", " || a", " ]]"), ("if a; then b", "; elif a; then b", "; fi")]
    {
        let lists = parse(&format!("{start}{}{end}", link.repeat(10_000))).unwrap();
        assert_eq!(printed(&lists).matches('a').count(), 10_001);
    }
}

#[test]
fn aliases_that_multiply_run_out_of_budget() {
    let aliases = (0..40).map(|level| (format!("a{level}"), format!("a{0};a{0}", level + 1))).collect();
    let error = parse_with("a0", Options::default(), &mut Shell { aliases, ..Shell::default() }).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Stopped);
}

const SEEDS: &[&str] = &[
    "if a=1 ls; then run b \"$c ${d:-'e'}\" >f 2>&1; elif (( g[$h]++ )); then two; else say x\"; fi &",
    "for ((i=0;i<$(a);i++)); do case $x in (a|b*) ls ;& *) [[ ! -f ~/a && ( b =~ (c d) ) ]] ;; esac; done",
    "f() { cat <<-E <<'F' | open a; }\n\t$(ls) `b \\`c\\`` ${a[1]/b/$'\\n'}\n\tE\nF\n}",
    "declare -A a=([k]=~ {1..3} <(b)\n) b+=$((1+(2))) $[3] ${#c} ${!d@} ${e:1:2} {v}>&- \\\n @(x|y)",
    "coproc n { time -p ! a |& b; }; ((a) ; (b)); x=$((a) ; $(cat <<E\nb\nE)); function g (nothing)",
];

const FRAGMENTS: &[&str] = &[
    "$(", "${", "$((", "((", ")", "}", "{", "[", "]", "\"", "'", "$'", "`", "\\", "\\\n", "\n", ";", " ", "#", "<<E",
    "\nE\n", "=(", ",", "..", ":", "/", "~", "é", " two ", ";say", ";ls ", "$", "\0",
];

fn mutant(random: &mut fastrand::Rng) -> String {
    let mut text = SEEDS[random.usize(..SEEDS.len())].to_owned();
    for _ in 0..random.usize(1..5) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(..4));
        match random.u8(..8) {
            0 => text.truncate(start),
            1 => text.replace_range(..start, ""),
            _ => text.replace_range(start..end, FRAGMENTS[random.usize(..FRAGMENTS.len())]),
        }
    }
    text
}

#[test]
fn mutated_scripts_never_panic_and_read_alike_line_by_line() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..3000 {
        let text = mutant(&mut random);
        let options = Options { extglob: random.bool(), posix: random.bool(), ..Options::default() };
        let read = |source: Bytes, mut shell: Shell| {
            shell.aliases = Shell::with_aliases(ALIASES).aliases;
            let mut parser = Parser::new(source, 1);
            let mut seen = Vec::new();
            loop {
                match parser.next_command(options, &mut shell) {
                    Ok(Some(list)) => seen.extend(list.items.iter().map(print::item)),
                    Ok(None) => return (seen, None),
                    Err(error) if error.recoverable => parser.skip_line(),
                    Err(error) => return (seen, Some((error.line, error.messages.into_iter().next()))),
                }
            }
        };
        assert_eq!(read(bytes(&text), Shell::default()), read(Bytes::new(), Shell::with_input(&text)), "{text:?}");
        let mut shell = Shell::with_aliases(ALIASES);
        for parse_text in [parse_word, parse_subscript, parse_quoted_text] {
            assert_eq!(parse_text(bytes(&text), options, &mut shell).unwrap().text, text);
        }
        drop(parse_elements(bytes(&text), options, &mut shell));
        assert!(subscript_end(text.as_bytes(), 0).is_none_or(|end| text.as_bytes()[end] == b']'));
        if let Some(braces) = Braces::parse(text.as_bytes(), 200).unwrap() {
            let mut count = 0;
            braces.for_each(&mut |_| {
                count += 1;
                true
            });
            assert_eq!(count, braces.count());
        }
    }
}

#[test]
fn lines_read_inside_an_open_quotation_are_charged() {
    let mut shell = Shell { lines: vec![bytes(&("a".repeat(1 << 20) + "\n")); 100], ..Shell::default() };
    shell.charged = Shell::BUDGET - (3 << 20);
    assert_eq!(parse_with("echo '\n", Options::default(), &mut shell).unwrap_err().kind, ErrorKind::Stopped);
    assert_eq!(shell.lines.len(), 98);
}
