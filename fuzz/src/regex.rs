//! Regular expressions in every syntax. The automata are built from a translation, and must agree with the backtracker.

use tellin_text::regex::{Captures, Extent, Lines, Options, Regex, Syntax};

use crate::{halves, seeds};

const SYNTAXES: [Syntax; 10] = [
    Syntax::Basic,
    Syntax::Extended,
    Syntax::SedExtended,
    Syntax::GrepExtended,
    Syntax::Awk,
    Syntax::Emacs,
    Syntax::Perl,
    Syntax::Oniguruma,
    Syntax::Rust,
    Syntax::Fixed,
];
const FUEL: usize = 100_000;
/// How many searches of a long text may go by before a regex is taken to have no automata.
const WARM_UPS: usize = 40;

/// Two bytes choose the options. The pattern, a NUL and the text follow.
pub fn run(input: &[u8]) {
    let [syntax, flags, rest @ ..] = input else { return };
    let (pattern, text) = halves(rest);
    let (syntax, text) = (SYNTAXES[usize::from(*syntax) % SYNTAXES.len()], text.unwrap_or_default());
    let options = Options {
        syntax,
        ignore_case: flags & 1 != 0,
        utf8: flags & 2 != 0 || syntax == Syntax::Rust,
        lines: if flags & 4 != 0 { Lines::Multiple(b'\n') } else { Lines::Whole },
        extent: [Extent::Any, Extent::Word, Extent::Whole, Extent::Start][usize::from(flags >> 3) % 4],
    };
    let Ok(regex) = Regex::new(pattern, options) else { return };
    let search = |text: &[u8]| {
        let left = std::cell::Cell::new(FUEL);
        let fuel = |units: usize| left.replace(left.get().saturating_sub(units)) > units;
        let mut captures = Captures::default();
        let is_found = regex.captures_at(text, 0, &mut captures, &fuel).ok()?;
        let (span, is_match) = (regex.find_at(text, 0, &fuel).ok()?, regex.is_match(text, &fuel).ok()?);
        assert_eq!((is_found.then(|| captures.get(0)).flatten(), is_match), (span.clone(), span.is_some()));
        Some(span)
    };
    let Some(backtracked) = search(text) else { return };
    for _ in (0..WARM_UPS).take_while(|_| !regex.has_automata()) {
        _ = regex.is_match(&[0; 4096], &|_| false);
    }
    if let Some(span) = search(text) {
        assert_eq!(span, backtracked, "{options:?}");
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let patterns = [seeds::quoted("grep "), seeds::quoted("rg "), seeds::between("sed ", "s/", "/")].concat();
    let seed = |(index, pattern): (usize, Vec<u8>)| {
        [&[index as u8, 2], &pattern[..], "\0foo bar_1 aab\nÉé (x)".as_bytes()].concat()
    };
    let stray_byte = b"\x07\x02a|\xa9 \0\xc3\xa9 ".to_vec();
    [stray_byte].into_iter().chain(patterns.into_iter().enumerate().map(seed)).collect()
}
