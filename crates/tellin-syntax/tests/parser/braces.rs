use tellin_syntax::ErrorKind;
use tellin_syntax::brace::Braces;

use crate::string;

fn first_words(braces: &Braces, most: usize) -> Vec<String> {
    let mut words = Vec::new();
    braces.for_each(&mut |word| {
        words.push(string(word));
        words.len() < most
    });
    words
}

#[test]
fn braces_expand_in_order() {
    for (text, expected) in [
        ("a{b,c{1..2},}d", "abd ac1d ac2d ad"),
        ("{a,b}{1,2}", "a1 a2 b1 b2"),
        ("{10..1..-4}", "10 6 2"),
        ("{-01..1}", "-01 000 001"),
        ("{a..e..2}", "a c e"),
        ("{a}{b,c}", "{a}b {a}c"),
        ("{a}b,c}", "a}b c"),
        ("{1..x}{a,b}", "{1..x}a {1..x}b"),
        ("{'a,b',\\,,${c,}}", "'a,b' \\, ${c,}"),
        ("\\${a,b}", "\\$a \\$b"),
    ] {
        let braces = Braces::parse(text.as_bytes(), 200).unwrap().unwrap();
        let words = first_words(&braces, usize::MAX);
        assert_eq!((&*words.join(" "), words.len() as u64), (expected, braces.count()));
    }
}

#[test]
fn other_braces_are_left_alone() {
    let document = "\"$(cat <<'E'\n1) \"{a,b}\"\nE\n)\"";
    let case = "$(case a in a) echo {b,c};; esac)";
    for text in ["{}", "{a}", "{a,b", "'{a,b}'", "${a:-{b,c}}", "{1..99999999999999999999}", document, case] {
        assert!(Braces::parse(text.as_bytes(), 200).unwrap().is_none(), "{text}");
    }
}

#[test]
fn huge_expansions_are_counted_and_streamed() {
    let braces = Braces::parse("{a,b}".repeat(50_000).as_bytes(), 200).unwrap().unwrap();
    assert_eq!(braces.count(), u64::MAX);
    assert_eq!(first_words(&braces, 2)[1], "a".repeat(49_999) + "b");
    let nested = "{a,".repeat(50_000) + &"}".repeat(50_000);
    assert_eq!(Braces::parse(nested.as_bytes(), 200).unwrap_err().kind, ErrorKind::TooDeep);
}
