//! The `ilo` command.

mod budget;
mod effects;
mod language;
#[cfg(feature = "http")]
mod network;

use tellin::{Call, Outcome, Sandbox};

fn run(sandbox: &mut Sandbox, program: &str) -> Outcome {
    sandbox.run_with(Call::new(r#"ilo --text "$1""#).arg(program)).unwrap()
}

/// Both streams, without the last newline.
fn said(sandbox: &mut Sandbox, program: &str) -> String {
    let outcome = run(sandbox, program);
    format!("{}{}", outcome.stderr_text(), outcome.stdout_text()).trim_end().to_owned()
}
