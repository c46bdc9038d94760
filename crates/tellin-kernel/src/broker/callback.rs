//! The embedder's own commands, as effects. What one does to its process is noted, and done again under replay.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::journal::{Key, Question};
use crate::{Errno, Process, Result};

/// One run of a command. The effect is over when this is dropped.
pub struct Callback<'p> {
    process: &'p Process,
    effect: u64,
    summary: String,
}

impl Process {
    pub fn begin_callback(&self, name: &str, arguments: &[&[u8]]) -> Result<Callback<'_>> {
        let summary =
            if self.broker().has_journal() { format!("run the embedder's command {name}") } else { String::new() };
        Ok(Callback { process: self, effect: self.broker().intend(&summary, arguments)?, summary })
    }
}

impl Callback<'_> {
    fn key(&self) -> Key {
        Question::Reply.about(&self.effect.to_le_bytes())
    }

    /// A failure to record ends the call, which the command learns at its next step.
    pub fn note<Action: Serialize>(&self, action: impl FnOnce() -> Action) {
        let _ = self.process.broker().record(|recorder| recorder.answer(&self.key(), Some(&action()), false));
    }

    /// Under replay, the next thing that was noted.
    pub fn replayed<Action: Serialize + DeserializeOwned>(&self) -> Result<Action> {
        let asked = &|| format!("to {} further", self.summary);
        self.process.broker().recorded(&self.key(), asked)
    }

    /// Under replay, the command has been given something other than it was.
    pub fn differs(&self, what: &str) -> Errno {
        self.process
            .broker()
            .diverge(&format!("the script asks to {}, but {what} is not what the journal has", self.summary))
    }
}

impl Drop for Callback<'_> {
    fn drop(&mut self) {
        self.process.broker().done(self.effect);
    }
}
