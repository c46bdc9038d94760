use crate::real::{Comparison, join, pick, rounds, word};
use fastrand::Rng;
use tellin_text::characters::{self, Case};
use tellin_text::escape::{self, Flavour};
use tellin_text::quote::{self, Style};

fn generate(random: &mut Rng) -> Vec<u8> {
    let pieces: &[&[u8]] = &[b"a", b"B", b"'", b"\n", b"\x1b", b"\xff", "é".as_bytes(), "ß".as_bytes(), b" "];
    let piece = |random: &mut Rng| if random.bool() { pick(random, pieces).to_vec() } else { vec![random.u8(1..128)] };
    (0..random.usize(..4)).flat_map(|_| piece(random)).collect()
}

#[test]
fn quoting_and_case_agree_with_bash() {
    let (random, mut comparison) = (&mut Rng::with_seed(1), Comparison::default());
    for _ in 0..rounds(1500) {
        let text = generate(random);
        // bash leaks or drops these two bytes, which it uses as marks.
        if text.contains(&1) || text.contains(&127) {
            continue;
        }
        let mut ours = Vec::new();
        quote::backslashed(&text, true, &mut ours);
        quote::reusable(&text, true, &mut ours);
        characters::change_case(&text, Case::Upper, true, &mut ours);
        ours.extend(format!("{}declare -- v=", characters::count(&text, true)).bytes());
        quote::declared(&text, true, &mut ours);
        ours.extend(b"\nv=");
        quote::listed(&text, true, &mut ours);
        ours.extend(b"\n+ : ");
        quote::traced(&text, true, &mut ours);
        ours.push(b'\n');
        let uses =
            r#"printf %q%s "$v" "${v@Q}${v^^}${#v}"; declare -p v; set >all; mapfile <all; printf %s "${MAPFILE[-1]}""#;
        comparison.add(format!("v={}; {uses}; unset MAPFILE; set -x; : \"$v\"; {{ set +x; }} 2>&-", word(&text)), ours);
    }
    comparison.check();
}

#[test]
fn styles_agree_with_ls() {
    let (random, mut comparison) = (&mut Rng::with_seed(2), Comparison::default());
    let styles = [
        ("shell", Style::Shell),
        ("shell-always", Style::ShellAlways),
        ("shell-escape", Style::ShellEscape),
        ("shell-escape-always", Style::ShellEscapeAlways),
        ("c", Style::C),
        ("escape", Style::Escape),
        ("locale", Style::Locale),
    ];
    for _ in 0..rounds(300) {
        let (text, (name, style)) = (generate(random), pick(random, &styles));
        // GNU adds a stray '' to a name that has a quote and ends in an escape.
        if text.is_empty() || text.contains(&b'/') || text.contains(&b'\'') && quote::needs_ansi_c(&text, true) {
            continue;
        }
        let mut ours = Vec::new();
        quote::gnu(&text, style, true, &mut ours);
        ours.push(b'\n');
        comparison.add(
            format!("v={}; [ -e \"$v\" ] || : >\"$v\"; ls -d --quoting-style={name} -- \"$v\"", word(&text)),
            ours,
        );
    }
    comparison.check();
}

#[test]
fn escapes_agree_with_echo_and_ansi_c_quotes() {
    let (random, mut comparison) = (&mut Rng::with_seed(3), Comparison::default());
    let pieces = ["\\", "\\", "\\", "0", "1", "7", "41", "x", "u", "U", "e", "E", "c", "n", "'", "?", "f", "z"];
    for round in 0..rounds(2000) {
        let text = join(random, &pieces, 6);
        let (flavour, command) = match round % 20 {
            0 => (Flavour::GnuEcho, "env echo -ne \"$v\""),
            1..10 => (Flavour::Echo, "echo -ne \"$v\""),
            _ => (Flavour::AnsiC, "echo -n \"${v@E}\""),
        };
        let mut ours = Vec::new();
        escape::decode(text.as_bytes(), flavour, true, &mut ours);
        comparison.add(format!("v={}; {command}", word(&text)), ours);
    }
    comparison.check();
}

#[test]
fn offsets_and_widths_count_characters() {
    let text = ["é日".as_bytes(), b"\xffe", "\u{301}".as_bytes()].concat();
    assert_eq!([1, 2, 3, 9].map(|index| characters::offset(&text, index, true)), [2, 5, 6, 9]);
    assert_eq!((characters::width(&text, true), characters::offset(&text, 1, false)), (5, 1));
}
