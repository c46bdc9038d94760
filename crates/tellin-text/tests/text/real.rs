//! Runs snippets in real bash, and compares what they print with our answers.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the real programs are the reference")]

use fastrand::Rng;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

/// How many inputs to try: `usual`, times `TELLIN_ROUNDS` if that is set.
pub fn rounds(usual: usize) -> usize {
    usual * env::var("TELLIN_ROUNDS").map_or(1, |factor| factor.parse().unwrap())
}

pub fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

/// Up to `most` pieces, joined.
pub fn join(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pick(random, pieces)).collect()
}

/// A shell word for any bytes.
pub fn word(text: impl AsRef<[u8]>) -> String {
    format!("$'{}'", text.as_ref().escape_ascii())
}

#[derive(Default)]
pub struct Comparison(Vec<(String, Vec<u8>)>);

impl Comparison {
    pub fn add(&mut self, snippet: String, ours: impl Into<Vec<u8>>) {
        self.0.push((snippet, ours.into()));
    }

    /// Diagnostics are compared without the names of the shell and the command.
    pub fn check(self) {
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        let name = format!("tellin-text-{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed));
        let folder = env::temp_dir().join(name);
        fs::create_dir(&folder).unwrap();
        let script: String = self.0.iter().map(|case| format!("{}\necho -n '<cut>'\n", case.0)).collect();
        fs::write(folder.join("cases"), format!("exec 2>&1; shopt -s extglob\n{script}")).unwrap();
        let mut bash = Command::new("bash");
        bash.arg("cases").current_dir(&folder).env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C.UTF-8");
        let output = bash.stdin(Stdio::null()).output().unwrap().stdout;
        fs::remove_dir_all(&folder).unwrap();
        let names = regex_automata::meta::Regex::new(r"(cases: line \d+: )?(printf|test): ").unwrap();
        let output: Vec<u8> = names.split(&output).flat_map(|span| &output[span.range()]).copied().collect();
        let answers: Vec<_> = bstr::ByteSlice::split_str(&output[..], "<cut>").collect();
        assert!(!self.0.is_empty());
        assert_eq!(answers.len(), self.0.len() + 1);
        let differing: Vec<_> = self.0.iter().zip(answers).filter(|(case, real)| case.1 != *real).collect();
        for ((snippet, ours), real) in differing.iter().take(12) {
            eprintln!("{snippet}\n   ours {:?}\n   real {:?}", bstr::BStr::new(ours), bstr::BStr::new(real));
        }
        assert!(differing.is_empty(), "{} of {} differ", differing.len(), self.0.len());
    }
}
