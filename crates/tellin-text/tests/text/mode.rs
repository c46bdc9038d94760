use crate::real::{Comparison, join, pick, rounds};
use fastrand::Rng;
use tellin_text::mode::{Mode, render};

#[test]
fn modes_agree_with_chmod() {
    let (random, mut comparison) = (&mut Rng::with_seed(1), Comparison::default());
    comparison.add("umask 027; mkdir d; : >f".into(), "");
    for _ in 0..rounds(120) {
        let clause = |random: &mut Rng| {
            let bits = join(random, &["r", "w", "x", "X", "s", "t", "r", "x", "u", "+", "755"], 3);
            format!("{}{}{bits}", join(random, &["u", "g", "o", "a"], 2), pick(random, &["+", "-", "="]))
        };
        let text = match random.u8(..6) {
            0 => pick(random, &["644", "00755", "2750", "8", "17777"]).to_owned(),
            1 => format!("{},{}", clause(random), clause(random)),
            _ => clause(random),
        };
        let (old, name) = (random.u32(..0o10000), pick(random, &["d", "f"]));
        let new = Mode::parse(text.as_bytes()).map_or(old, |mode| mode.apply(old, name == "d", 0o027));
        let snippet =
            format!("chmod {old:05o} {name}; chmod -- {text} {name} 2>&-; m=$(stat -c %A {name}); echo -n ${{m:1}}");
        comparison.add(snippet, render(new));
    }
    comparison.add("chmod 700 d".into(), "");
    comparison.check();
}
