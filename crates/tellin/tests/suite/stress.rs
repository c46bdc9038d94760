//! The behaviour tests, damaged or cut short at seeded points. Whatever a script then does, the sandbox must hold.
//!
//! `STRESS=SEED,ROUNDS` runs other and more rounds than the few that are run by default.

use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use fastrand::Rng;
use tellin::{Call, Dialect, ErrorClass, Policy, Sandbox};

use crate::case_file;

/// The guests take too long to start for so many runs.
const LEFT_OUT: [&str; 2] = ["guests", "python"];
const PIECES: &str = "0 -1 1e999 0x 08 2147483648 9223372036854775807 -9223372036854775808 18446744073709551616 99999 \
    \\ \\\\ \" ' ` $ ${ $(( $( ( ) (( )) [ ] [[ ]] { } [^ [: * ? + . , : :: ; ;; & | < > << # ## % %% / // ^ ~ ! @ = - -- \
    \n \t \r \0 é \u{301} \u{1f600} \u{feff} \\0 \\x \\u \\1 %n %* '' \"\" $'\\xff'";

pub fn setting() -> Option<(u64, u64)> {
    let setting = env::var("STRESS").ok()?;
    let (seed, rounds) = setting.split_once(',').expect("STRESS is SEED,ROUNDS");
    Some((seed.parse().unwrap(), rounds.parse().unwrap()))
}

/// The script of every case, but for those in some areas.
pub fn scripts(left_out: &[&str]) -> Vec<(Vec<u8>, Dialect)> {
    let sorted = |folder: &Path| {
        let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
        paths.sort();
        paths
    };
    let mut scripts = Vec::new();
    for area in sorted(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")) {
        let dialect = if area.ends_with("zsh") { Dialect::Zsh } else { Dialect::Bash };
        for file in sorted(&area).iter().filter(|_| !left_out.iter().any(|name| area.ends_with(name))) {
            let cases = case_file::parse(&fs::read_to_string(file).unwrap()).1;
            scripts.extend(cases.into_iter().map(|case| (case.script.into_bytes(), dialect)));
        }
    }
    scripts
}

/// Mostly small edits, so that the script still parses and the damage reaches a command's own language.
fn damage(random: &mut Rng, script: &mut Vec<u8>, other: &[u8]) {
    let at = random.usize(..=script.len());
    let piece = random.choice(Vec::from_iter(PIECES.split(' '))).unwrap().as_bytes();
    let run = |from: usize, test: fn(&u8) -> bool| from + script[from..].iter().take_while(|byte| test(byte)).count();
    let (range, new) = match random.u8(..6) {
        0 => (at..script.len().min(at + random.usize(1..4)), Vec::new()),
        1 => (at..at, piece.to_vec()),
        2 => (at..run(at, u8::is_ascii_alphanumeric), piece.to_vec()),
        3 => (at..at, other.iter().skip(random.usize(..=other.len())).take(random.usize(..12)).copied().collect()),
        _ => {
            let start = run(at, |byte| !byte.is_ascii_digit());
            (
                start..run(start, u8::is_ascii_digit),
                random.choice(Vec::from_iter(PIECES.split(' ').take(10))).unwrap().into(),
            )
        }
    };
    script.splice(range, new);
}

/// `vary` may change the script, and gives the call and its limits.
fn hold(vary: impl Fn(&mut Rng, Vec<u8>, &[u8], Policy) -> (Vec<u8>, Policy, usize)) {
    let (seed, rounds) = setting().unwrap_or((1, 600));
    let (random, scripts) = (&mut Rng::with_seed(seed), scripts(&LEFT_OUT));
    let mut failures = Vec::new();
    for _ in 0..rounds {
        let [(script, dialect), (other, _)] = [(); 2].map(|()| random.choice(&scripts).unwrap());
        let policy = Policy::new().memory(32 << 20).disk(8 << 20).linger(Duration::ZERO);
        let (script, policy, mut patience) = vary(random, script.clone(), other, policy);
        let shown = String::from_utf8_lossy(&script).into_owned();
        // The harness shows this only on a failure, or with --nocapture, where it names a script that hangs.
        println!("{shown:?}");
        let mut sandbox = Sandbox::builder().policy(policy).seed(1).build().unwrap();
        let call = Call::new(&script).dialect(*dialect).timeout(Duration::from_millis(300)).cancel_when(move || {
            patience = patience.saturating_sub(1);
            patience == 0
        });
        let outcome = sandbox.run_with(call).unwrap();
        let mut reopened = Sandbox::new();
        let stored = sandbox.export_state().and_then(|state| reopened.import_state(state));
        let next = reopened.run("case x in x) ((1)) ;; esac");
        let fault = match outcome.error_class {
            Some(ErrorClass::Internal) => outcome.error,
            class if class.is_some() != outcome.error.is_some() => Some("an error and its class go together".into()),
            _ => stored.err().map(|error| error.to_string()).or(next.error),
        };
        failures.extend(fault.map(|fault| format!("### {fault}\n{shown}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_damaged_script_breaks_nothing() {
    hold(|random, mut script, other, policy| {
        (0..random.usize(1..=2 + script.len() / 100)).for_each(|_| damage(random, &mut script, other));
        (script, policy, usize::MAX)
    });
}

#[test]
fn a_script_that_is_cut_short_breaks_nothing() {
    hold(|random, script, _, policy| match random.u8(..8) {
        0 => (script, policy, random.usize(1..4)),
        1 => (script, policy.disk(random.u64(..200)), usize::MAX),
        2 => (script, policy.files(random.u64(..6)), usize::MAX),
        3 => (script, policy.tasks(random.usize(..4)), usize::MAX),
        4 => (script, policy.depth(random.usize(..4)), usize::MAX),
        _ => (script, policy.memory(random.usize(4_000..300_000)), usize::MAX),
    });
}
