//! Records through each format and back, through the verbs beside jq, and in the manual.

use fastrand::Rng;
use serde_json::{Map, Value, json};
use tellin::{Call, Policy, Sandbox};

const ROUNDS: u64 = 150;

#[rustfmt::skip]
const PIECES: [&str; 44] = [
    "a", "Zoë", "日本", "😀", " ", "\t", "\n", "\r", "\r\n", ",", ";", "\"", "'", "\\", "=", "+", "-", "@", "#", ": ", ".",
    "007", "1.5", "1e3", "0x1F", "true", "null", "~", "no", "<<", "[", "{", "|", ">", "&x", "*x", "!", "---", "2024-01-02",
    "\0", "\u{7f}", "\u{85}", "\u{2028}", "\u{feff}",
];

fn text(random: &mut Rng) -> String {
    (0..random.usize(..4)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn number(random: &mut Rng) -> Value {
    match random.u8(..4) {
        0 => json!(random.i64(..)),
        1 => json!(f64::from(random.i32(..)) / 64.0),
        2 => json!([1e21, -2.5e-9, 0.0, 1.234][random.usize(..4)]),
        _ => json!(random.i8(..)),
    }
}

fn value(random: &mut Rng, depth: usize, has_null: bool) -> Value {
    match random.u8(..if depth == 0 { 5 } else { 7 }) {
        0 if has_null => Value::Null,
        0 | 1 => json!(random.bool()),
        2 => number(random),
        3 | 4 => json!(text(random)),
        5 => (0..random.usize(..3)).map(|_| value(random, depth - 1, has_null)).collect(),
        _ => object(random, depth - 1, has_null),
    }
}

fn object(random: &mut Rng, depth: usize, has_null: bool) -> Value {
    Map::from_iter((0..random.usize(..4)).map(|_| (text(random), value(random, depth, has_null)))).into()
}

/// What a table can hold: the same fields in each row, one type in each column, and no row that is all empty.
fn table(random: &mut Rng) -> Vec<Value> {
    let columns = Vec::from_iter(
        (0..random.usize(1..5)).map(|column| (format!("{}c{column}", text(random).trim_start()), random.u8(..3))),
    );
    let row = |index: usize| {
        let cells = columns.iter().enumerate().map(|(column, (name, kind))| {
            let cell = match kind {
                0 if index == 0 || column == 0 => json!(format!("{}x{}", text(random), text(random))),
                0 => json!(text(random)),
                _ if index > 0 && column > 0 && random.u8(..4) == 0 => Value::Null,
                1 => number(random),
                _ => json!(random.bool()),
            };
            (name.clone(), cell)
        });
        Value::from(Map::from_iter(cells))
    };
    (0..4).map(row).collect()
}

#[track_caller]
fn through(script: &str, records: &[Value]) -> Vec<Value> {
    let input = String::from_iter(records.iter().map(|record| format!("{record}\n")));
    let outcome = Sandbox::new().run_with(Call::new(script).option("pipefail").stdin(&input)).unwrap();
    assert!(outcome.success(), "{script}\n{input}{}", outcome.stderr_text());
    outcome.stdout_text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_format_gives_back_the_same_records() {
    for seed in 0..ROUNDS {
        let random = &mut Rng::with_seed(seed);
        for format in ["json", "jsonl", "yaml", "toml", "csv", "tsv"] {
            let records = match format {
                "csv" | "tsv" => table(random),
                _ => (0..random.usize(..4)).map(|_| object(random, 3, format != "toml")).collect(),
            };
            assert_eq!(through(&format!("to {format} | from {format}"), &records), records, "{format}, seed {seed}");
        }
        let lines =
            Vec::from_iter((0..3).map(|_| json!({"line": format!("x{}", text(random).replace(['\r', '\n'], ""))})));
        assert_eq!(through("get line | from lines", &lines), lines, "lines, seed {seed}");
        let listed = [json!({"records": [object(random, 1, false)]})];
        assert_eq!(through("to toml | from toml", &listed), listed, "seed {seed}");
    }
}

#[test]
fn tables_for_people_have_one_line_for_each_record() {
    for seed in 0..ROUNDS {
        let records = table(&mut Rng::with_seed(seed));
        assert_eq!(through("to table | from lines", &records).len(), records.len() + 2, "seed {seed}");
        let bars =
            |line: &Value| line["line"].as_str().unwrap().replace("\\\\", "").replace("\\|", "").matches('|').count();
        let columns = records[0].as_object().unwrap().len();
        assert_eq!(
            Vec::from_iter(through("to md | from lines", &records).iter().map(bars)),
            [columns + 1; 6],
            "seed {seed}"
        );
    }
}

#[test]
fn a_line_is_a_record_exactly_if_it_is_a_json_object() {
    let (mut sandbox, mut accepted) = (Sandbox::new(), 0);
    for seed in 0..ROUNDS * 20 {
        let random = &mut Rng::with_seed(seed);
        let mut line = json!({"a": value(random, 3, true), "b": [1, {"c": text(random)}]}).to_string().into_bytes();
        let (at, byte) = (random.usize(..line.len()), *random.choice(b"{}[],:\"\\ 0-.\t\xc3").unwrap());
        line.splice(at..at + random.usize(..2), random.bool().then_some(byte));
        let expected = serde_json::from_slice::<Map<String, Value>>(&line);
        if expected.as_ref().is_err_and(|error| error.to_string().contains("out of range")) {
            continue;
        }
        let outcome = sandbox.run_with(Call::new("to jsonl").stdin(&line)).unwrap();
        assert_eq!(serde_json::from_slice(&outcome.stdout).ok(), expected.ok(), "{}", String::from_utf8_lossy(&line));
        accepted += u64::from(outcome.success());
    }
    assert!((ROUNDS..ROUNDS * 19).contains(&accepted), "{accepted}");
}

#[test]
fn the_verbs_agree_with_jq() {
    let random = &mut Rng::with_seed(1);
    let record = |id| json!({"id": id, "n": random.u8(..9), "o": {"s": text(random), "v": value(random, 2, true)}});
    let records = Vec::from_iter((0..300).map(record));
    for (verbs, filter) in [
        (
            "where 'n > 3 and not o.s contains \"a\"' | pick id",
            "select(.n > 3 and (.o.s | contains(\"a\") | not)) | {id}",
        ),
        ("reject o.v n", "del(.o.v, .n)"),
        ("update o.s 'o.s + \"!\"' n 'length(o.s)'", ".n = (.o.s | length) | .o.s += \"!\""),
        ("sort-by o.s n", "[., inputs] | sort_by(.o.s, .n)[]"),
        ("uniq-by o.v", "[., inputs] | unique_by(.o.v) | sort_by(.id)[]"),
        (
            "group-by n --sum id --min o.s | sort-by n",
            "[., inputs] | group_by(.n)[] | {n: .[0].n, count: length, sum_id: map(.id) | add, \"min_o.s\": map(.o.s) | min}",
        ),
    ] {
        assert_eq!(through(verbs, &records), through(&format!("jq -c '{filter}'"), &records), "{verbs}");
    }
}

#[test]
fn streaming_verbs_and_readers_need_little_memory() {
    let script = r#"set -o pipefail; pad=$(printf %0400d 0)
        { echo id,pad; seq 20000 | sed "s/$/,x$pad/"; } | from csv | to json | from json | where 'id % 2 == 0' |
            update k 'id % 3' | flatten | pick k pad | group-by k | length"#;
    let outcome = Sandbox::builder().policy(Policy::new().memory(4 << 20)).build().unwrap().run(script);
    assert_eq!((&*outcome.stdout_text(), outcome.error.as_deref()), ("3\n", None));
}

#[test]
fn deep_input_is_refused_or_meets_the_budget() {
    let deep = |count: usize| format!("{}1{}", "{\"a\":".repeat(count), "}".repeat(count));
    let outcome = Sandbox::new().run_with(Call::new("length").stdin(deep(100_000))).unwrap();
    assert!(outcome.stderr_text().starts_with("length: line 1: not a record"), "{outcome:?}");
    let outcome = Sandbox::new().run_with(Call::new("where \"$1\"").arg("(".repeat(1_000_000))).unwrap();
    assert_eq!(outcome.error.as_deref(), Some("depth limit exceeded: the stack is full"));
}

#[test]
fn the_examples_of_the_manual_print_what_they_say() {
    let (page, mut sandbox, mut count) = (tellin::docs(Some("records")).unwrap(), Sandbox::new(), 0);
    for block in page.split("```console").skip(1).map(|rest| rest.split_once("```").unwrap().0) {
        for example in block.trim_end().split("\n$ ").skip(1) {
            let (script, output) = example.split_once('\n').unwrap_or((example, ""));
            assert_eq!(sandbox.run(format!("{{ {script}; }} 2>&1")).stdout_text().trim_end(), output, "{script}");
            count += 1;
        }
    }
    assert!(count > 8, "{count}");
}
