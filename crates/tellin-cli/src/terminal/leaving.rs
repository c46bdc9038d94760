//! The offer to review an overlay's changes when the person leaves.

use std::io::{self, Write};
use std::sync::Arc;

use clap::ArgMatches;
use reedline::{Reedline, Signal};
use tellin::terminal::Prompt;
use tellin::{ApplyOptions, Sandbox};

use super::painting::Shown;
use crate::{Refusal, complain, review, write_error};

pub(super) fn offer_review(sandbox: &mut Sandbox, matches: &ArgMatches) -> Result<(), Refusal> {
    let diff = sandbox.diff().map_err(review::failed)?;
    if diff.entries.is_empty() {
        return Ok(());
    }
    let is_stored = matches.contains_id("state");
    if is_stored {
        sandbox.save_state().map_err(review::failed)?;
    }
    // There is nothing more to save, and nobody to ask after a hang-up.
    let _ = signal_hook::flag::register_conditional_shutdown(signal_hook::consts::SIGHUP, 129, Arc::new(true.into()));
    io::stderr().write_all(diff.stat(false).as_bytes()).map_err(write_error)?;
    let rest = if is_stored { "[k] keep for later" } else { "[d] discard" };
    let prompt = Prompt { left: format!("Changes are pending. [r] review, [a] apply, {rest}: "), ..Prompt::default() };
    let mut editor = Reedline::create().with_ansi_colors(false);
    loop {
        let Ok(Signal::Success(answer)) = editor.read_line(&Shown::new(&prompt)) else { return Ok(()) };
        match (answer.trim(), is_stored) {
            ("r" | "review", _) => {
                io::stderr().write_all(diff.render(review::has_colors()).as_bytes()).map_err(write_error)?
            }
            ("a" | "apply", _) => match review::apply_as_told(sandbox, matches, ApplyOptions::new()) {
                Ok(_) => return Ok(()),
                Err(error) => complain(&error.to_string()),
            },
            ("k" | "keep", true) | ("d" | "discard", false) => return Ok(()),
            _ => {}
        }
    }
}
