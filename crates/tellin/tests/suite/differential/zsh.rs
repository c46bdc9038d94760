//! Random combinations of zsh's parameter flags, subscripts and operators, nested.

use fastrand::Rng;
use tellin::{Call, Dialect, Sandbox};

use super::{pick, quoted};
use crate::real;

const COUNT: usize = 800;
const SETUP: &str = r#"s='Foo bar  b10,b9'; t=' a:b::C: '; p=/x/y.z/w.tar.gz; e=; n=a; q="'x y' \"z\""
l=$'one\n\ntwo x\n'; a=(b10 'A c' '' b9 'd,e' b9); o=('x y'); z=(); typeset -A h=(k 'v w' j ''); set -- 1 '' '2 3'
show() { print -rn -- $#; printf '<%s>' "$@" }
"#;
/// Those of one group exclude each other.
const FLAGS: &str = "@ @ o O i n u a U L C q|qq|qqq|qqqq|q-|q+|Q|b V f F j:,: j:: s:,: s.:. s:: z k v kv t c w W M R S B E N \
    l:4:|r:3::.:|l:6::ab::-:|A e";
const NAMES: [&str; 17] = ["s", "t", "p", "e", "n", "q", "l", "a", "a", "a", "o", "z", "h", "u", "@", "*", "1"];
const SUBSCRIPTS: [&str; 9] = ["[1]", "[2]", "[-1]", "[2,4]", "[@]", "[*]", "[(r)b*]", "[(I)b*]", "[9]"];
const OPERATORS: [&str; 19] = [
    ":-d e", "-d", ":+x y", ":-$a", "#*b", "##*b", "%b*", "%%[ ,]*", ":#b*", "/b/X", "//[ab]/", ":t", ":h", ":r", ":u",
    ":|o", ":*a", ":^o", ":gs/b/c/",
];
const OFFSETS: [&str; 3] = [":1", ":1:2", ": -2"];

fn maybe<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    if random.bool() { pick(random, choices) } else { "" }
}

fn expansion(random: &mut Rng, depth: usize) -> String {
    let groups = random.choose_multiple(FLAGS.split(' '), 3);
    let count = random.usize(..=3);
    let flags: String = groups[..count].iter().map(|group| pick(random, &Vec::from_iter(group.split('|')))).collect();
    let is_nested = depth > 0 && random.bool();
    let source = match is_nested {
        true if random.u8(..3) == 0 => format!("\"{}\"", expansion(random, depth - 1)),
        true => expansion(random, depth - 1),
        false => pick(random, &NAMES).to_owned(),
    };
    let prefix = if source.starts_with('"') || random.bool() { "" } else { maybe(random, &["#", "=", "^"]) };
    let subscript = maybe(random, &SUBSCRIPTS);
    // An offset after a subscript of a nested array is a departure, which `docs/zsh.md` lists.
    let has_offset = random.u8(..8) == 0 && (!is_nested || subscript.is_empty());
    let operator = if has_offset { pick(random, &OFFSETS) } else { maybe(random, &OPERATORS) };
    format!("${{({flags}){prefix}{source}{subscript}{operator}}}")
}

#[test]
fn flags_combine_as_in_zsh() {
    let random = &mut Rng::with_seed(1);
    let uses = ["show W", "show W", "show \"W\"", "show xWy", "show \"xWy\"", "v=W; show \"$v\""];
    let scripts = Vec::from_iter((0..COUNT).map(|_| pick(random, &uses).replace('W', &expansion(random, 2))));
    let lines = scripts.iter().map(|script| format!("(eval {}) 2>/dev/null; print \" $?@@\"\n", quoted(script)));
    let whole = SETUP.to_owned() + &lines.collect::<String>();
    let ours = Sandbox::new().run_with(Call::new(&whole).dialect(Dialect::Zsh).timeout(None)).unwrap().stdout;
    let texts = [ours, real::zsh(&whole).stdout].map(|bytes| String::from_utf8(bytes).unwrap());
    let [ours, theirs] = texts.each_ref().map(|text| Vec::from_iter(text.split_terminator("@@\n")));
    assert_eq!((ours.len(), theirs.len()), (COUNT, COUNT));
    let describe = |index: usize| format!("{}\nreal:   {:?}\ntellin: {:?}", scripts[index], theirs[index], ours[index]);
    let failures = Vec::from_iter((0..COUNT).filter(|&index| ours[index] != theirs[index]).map(describe));
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}
