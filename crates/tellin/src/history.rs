use std::borrow::Cow;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::Sandbox;
use crate::files::system_time;
use crate::journal::Step;

/// One past call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// Its number, from 1. No number is used twice, even after a clear.
    pub index: u64,
    /// Its script, up to 64 KiB.
    pub command: Vec<u8>,
    /// When it began, by the sandbox's clock.
    pub timestamp: SystemTime,
}

impl HistoryEntry {
    /// The script as text, with U+FFFD for bytes that are not UTF-8.
    pub fn command_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.command)
    }
}

/// The history, which scripts see through the `history` builtin.
impl Sandbox {
    /// The latest calls, the oldest first: up to 1,000, and up to 1 MiB in all.
    pub fn history(&self) -> Vec<HistoryEntry> {
        let entries = self.contents.state.iter().flat_map(|state| state.history.entries());
        let convert = |entry: &tellin_shell::HistoryEntry| HistoryEntry {
            index: entry.index,
            command: entry.command.clone(),
            timestamp: system_time(entry.timestamp).unwrap_or(UNIX_EPOCH),
        };
        entries.map(convert).collect()
    }

    /// Forgets the calls so far.
    pub fn clear_history(&mut self) {
        self.contents.parts().1.history.clear();
        self.tape.note(|| Step::ClearHistory);
        self.changed();
    }
}
