//! Makes a module that performs a list of calls, and checks what each gives.
//!
//! A line is `FUNCTION ARGUMENT… = ERRNO RESULT…`, and a result of `?` may be anything.
//!
//! | Argument | Meaning | Result |
//! |---|---|---|
//! | `7`, `7L` | an i32, an i64 | |
//! | `'text` | its pointer and length; `␀` is NUL | |
//! | `>4`, `>8,8` | a pointer to numbers of these widths | each |
//! | `<9` | a pointer to a buffer, and its length | its text, without NULs at the end |
//! | `[ab,cd]`, `[2,2]` | vectors to write, or to read into, and their count | for reading, the text of each |
//! | `#1,2` | a pointer to these 64-bit numbers | |

use std::fmt::Write;

use tellin::Sandbox;

enum Field {
    Number(usize),
    Text(usize),
}

/// The program prints its whole memory, up to here.
const MEMORY: usize = 16 << 10;

#[derive(Default)]
struct Program {
    memory: Vec<u8>,
    /// Where each result of the present call will be.
    fields: Vec<(usize, Field)>,
}

impl Program {
    fn place(&mut self, bytes: &[u8]) -> i64 {
        self.memory.extend(bytes);
        (self.memory.len() - bytes.len()) as i64
    }

    fn result(&mut self, field: Field) -> i64 {
        let (Field::Number(size) | Field::Text(size)) = field;
        self.fields.push((self.memory.len(), field));
        self.place(&vec![0; size])
    }

    /// Each value, with its type.
    fn argument(&mut self, word: &str) -> Vec<(i64, &'static str)> {
        let items = word[1..].trim_end_matches(']').split(',');
        let values = match word.as_bytes()[0] {
            b'\'' => {
                let text = word[1..].replace('␀', "\0");
                vec![self.place(text.as_bytes()), text.len() as i64]
            }
            b'>' => Vec::from_iter(items.map(|width| self.result(Field::Number(width.parse().unwrap()))))[..1].to_vec(),
            b'<' => vec![self.result(Field::Text(word[1..].parse().unwrap())), word[1..].parse().unwrap()],
            b'#' => {
                vec![self.place(&Vec::from_iter(items.flat_map(|item| item.parse::<u64>().unwrap().to_le_bytes())))]
            }
            b'[' => {
                let vectors = Vec::from_iter(items.map(|item| match item.parse() {
                    Ok(size) => self.result(Field::Text(size)) | (size as i64) << 32,
                    Err(_) => self.place(item.as_bytes()) | (item.len() as i64) << 32,
                }));
                vec![
                    self.place(&Vec::from_iter(vectors.iter().flat_map(|vector| vector.to_le_bytes()))),
                    vectors.len() as i64,
                ]
            }
            _ => {
                return vec![(
                    word.trim_end_matches('L').parse().unwrap(),
                    if word.ends_with('L') { "i64" } else { "i32" },
                )];
            }
        };
        values.into_iter().map(|value| (value, "i32")).collect()
    }
}

/// `script` runs the program as `calls`, whose standard output it must pass on.
#[track_caller]
pub fn check(sandbox: &mut Sandbox, script: &str, lines: &str) {
    let lines = Vec::from_iter(lines.lines().filter_map(|line| line.trim().split_once(" = ")));
    let (mut program, mut imports, mut body, mut results) =
        (Program::default(), String::new(), String::new(), Vec::new());
    program.place(&((MEMORY as u64) << 32).to_le_bytes());
    for (index, (call, _)) in lines.iter().enumerate() {
        let (name, words) = call.split_once(' ').unwrap_or((call, ""));
        let errno = program.result(Field::Number(4));
        let values = Vec::from_iter(words.split_whitespace().flat_map(|word| program.argument(word)));
        let types = String::from_iter(values.iter().map(|(_, kind)| format!(" {kind}")));
        let values = String::from_iter(values.iter().map(|(value, kind)| format!(" ({kind}.const {value})")));
        _ = writeln!(
            imports,
            r#"(import "wasi_snapshot_preview1" "{name}" (func $f{index} (param{types}) (result i32)))"#
        );
        _ = writeln!(body, "(i32.store (i32.const {errno}) (call $f{index}{values}))");
        results.push(std::mem::take(&mut program.fields));
    }
    let data = String::from_iter(program.memory.iter().map(|byte| format!("\\{byte:02x}")));
    let text = format!(
        r#"(module {imports} {} (memory (export "memory") 1) (data (i32.const 0) "{data}") (func (export "_start") {body}
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const {MEMORY})))))"#,
        super::IMPORTS
    );
    super::install(sandbox, "calls", &wat::parse_str(text).unwrap());
    let outcome = sandbox.run(script);
    assert_eq!(outcome.stdout.len(), MEMORY, "{}{:?}", outcome.stderr_text(), outcome.error);
    let show = |(start, field): &(usize, Field)| match *field {
        Field::Number(size) => {
            outcome.stdout[*start..][..size].iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte)).to_string()
        }
        Field::Text(size) => {
            format!("'{}", outcome.stdout[*start..][..size].escape_ascii().to_string().trim_end_matches("\\x00"))
        }
    };
    let wrong = Vec::from_iter(lines.iter().zip(&results).filter_map(|((call, expected), fields)| {
        let got = Vec::from_iter(fields.iter().map(show));
        let is_right = expected.split(' ').count() <= got.len()
            && expected.split(' ').zip(&got).all(|(own, got)| own == "?" || own == got);
        (!is_right).then(|| format!("{call} = {expected}, but it gave {}", got.join(" ")))
    }));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
