//! Seeded property tests: generated scripts must print the same here as under the real bash and its tools.

mod awk;
mod bc;
mod diff;
mod filters;
mod find;
mod grep;
mod jq;
mod odd_input;
mod printf;
mod rg;
mod scripts;
mod sed;
mod shell;
mod sort;
mod zsh;

use tellin::{Policy, Sandbox};

use crate::real;

const MARK: &str = "\n@@ status ";

/// Quotes text as one word of a script.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !b"'\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    format!("$'{}'", text.as_ref().iter().map(escape).collect::<String>())
}

pub fn pick<'a>(random: &mut fastrand::Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

pub fn string(random: &mut fastrand::Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pick(random, pieces)).collect()
}

/// Runs `setup`, then `count` generated scripts in the same shell, and compares each one's output and status.
pub fn compare(seed: u64, count: usize, setup: &str, generate: impl FnMut(&mut fastrand::Rng) -> String) {
    compare_with(real::in_temporary_directory, seed, count, setup, generate);
}

fn compare_with(
    reference: fn(&[u8]) -> real::Printed,
    seed: u64,
    count: usize,
    setup: &str,
    mut generate: impl FnMut(&mut fastrand::Rng) -> String,
) {
    let mut random = fastrand::Rng::with_seed(seed);
    let scripts: Vec<String> = (0..count).map(|_| generate(&mut random)).collect();
    let whole = scripts
        .iter()
        .fold(format!("{setup}\n"), |whole, script| format!("{whole}{script}\necho \"{MARK}$?{MARK}\"\n"));
    let mut sandbox = Sandbox::builder().policy(Policy::new().timeout(None).output(None)).build().unwrap();
    let printed = [sandbox.run(&whole).stdout, reference(whole.as_bytes()).stdout];
    let [ours, theirs] = printed.map(|bytes| bytes.escape_ascii().to_string());
    let end = format!("{}\\n", MARK.escape_debug());
    let [ours, theirs] = [&ours, &theirs].map(|text| text.split_terminator(&end).collect::<Vec<_>>());
    assert_eq!(theirs.len(), count, "the real bash did not run every script");
    let differs = |index: &usize| ours.get(*index) != Some(&theirs[*index]);
    let describe = |index: usize| {
        format!("{}\nreal:   {}\ntellin: {}", scripts[index], theirs[index], ours.get(index).unwrap_or(&"nothing"))
    };
    let failures: Vec<String> = (0..count).filter(differs).map(describe).collect();
    assert!(
        failures.is_empty(),
        "{}\n\n{} of {count} differ",
        failures[..failures.len().min(8)].join("\n\n"),
        failures.len()
    );
}
