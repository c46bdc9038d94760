//! jq, kept to what 1.6 and 1.8 agree on: small whole numbers, no messages, and no `try` that later errors can reach.

use super::{compare, pick, quoted};
use fastrand::Rng;

#[rustfmt::skip]
const LEAVES: &[&str] = &[
    ".", ".", ".a", ".b", ".[0]", ".[-1]", ".[]", ".[]?", ".a?", ".[1:]", ".[:2]", "..", "$x", "1", "2", "null", "true",
    "false", "\"a\"", "\"b,é\"", "[]", "{}", "empty", "length", "type", "keys", "not", "add", "sort", "unique", "min",
    "max", "tojson", "tostring", "to_entries", "flatten", "paths", "tostream", "scalars", "values", "any", "all",
    "range(3)", "@base64", "@json", "has(\"a\")", "has(0)", "split(\",\")", "test(\"A\"; \"i\")", "getpath([\"a\",0])",
    "fromstream(tostream)", "delpaths([[0],[2]])", "ascii_upcase",
];
const PATHS: &[&str] =
    &[".a", ".b.a", ".[0]", ".[2]", ".[]", ".[1:2]", "(.a,.b)", ".a[1]", "(.[]|select(.==1))", "(.a//.b)"];
/// `F` stands for a filter and `P` for a path.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "F|F", "F|F", "F|F", "F,F", "[F]", "[F]", "F+F", "F-F", "F==F", "F<F", "F and F", "F or F", "F//F", "{a:F,b:F}",
    "{(F|tojson):F}", "if F then F else F end", "select(F)", "map(F)", "F as $x|F", "F as [$x]|F", "F as {a:$x}|F",
    "first(F)", "[limit(2;F)]", "sort_by(F)", "group_by(F)", "unique_by(F)", "max_by(F)", "\"<\\(F)>\"",
    "reduce (.[]?) as $x (.;[F])", "[foreach F as $x (0;.+1;[.,F])]", "def f(g): g|g; f(F)", "def f($x): F; f(F)",
    "label $out|F,break $out,F", "P=F", "P|=[F]", "del(P)", "[path(P)]", "P//=F", "P+=F",
];

fn filter(random: &mut Rng, depth: usize) -> String {
    if depth == 0 || random.u8(..6) == 0 {
        return pick(random, LEAVES).to_owned();
    }
    let form = pick(random, FORMS);
    let fill = |letter| match letter {
        'F' => format!("({})", filter(random, depth - 1)),
        'P' => pick(random, PATHS).to_owned(),
        _ => letter.to_string(),
    };
    form.chars().map(fill).collect()
}

fn value(random: &mut Rng, depth: usize) -> String {
    match if depth == 0 { 0 } else { random.u8(..5) } {
        0 => pick(random, &["null", "true", "false", "1", "2", "-3", "1.5", "\"a\"", "\"é,\\n\"", "\"\""]).to_owned(),
        1 | 2 => format!("[{}]", (0..random.u8(..4)).map(|_| value(random, depth - 1)).collect::<Vec<_>>().join(",")),
        _ => {
            let entries = (0..random.u8(..4))
                .map(|_| format!("\"{}\":{}", pick(random, &["b", "a", "c"]), value(random, depth - 1)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(","))
        }
    }
}

#[test]
fn jq_runs_filters_as_the_real_one_does() {
    // jq 1.6 is slow to start, so each run has several filters, and prints one line for each filter and input.
    compare(1, 25, "", |random| {
        let filters: Vec<String> = (0..12).map(|_| format!("[try [{}] catch \"error\"]", filter(random, 3))).collect();
        let inputs: Vec<String> = (0..6).map(|_| value(random, 3)).collect();
        let program = format!("1 as $x | [{}][]", filters.join(","));
        format!(
            "jq {} {} <<<{}",
            pick(random, &["-c", "-cS", "-ca", "--tab"]),
            quoted(program),
            quoted(inputs.join(" "))
        )
    });
}
