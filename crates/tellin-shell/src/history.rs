//! The calls that a sandbox has run. It is bounded, and a copy costs the same for any length.

use std::io::{Read, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tellin_kernel::Timestamp;
use tellin_kernel::stored::{Checked, Reader, Refusal, Writer};

const MOST_ENTRIES: usize = 1000;
const MOST_BYTES: usize = 1 << 20;
/// A longer script is kept up to here.
const LONGEST_COMMAND: usize = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub index: u64,
    #[serde(with = "serde_bytes")]
    pub command: Vec<u8>,
    /// When the call began.
    pub timestamp: Timestamp,
}

#[derive(Clone, Default)]
pub struct History {
    /// `None` is an empty queue, which would cost allocations.
    entries: Option<rpds::QueueSync<Arc<HistoryEntry>>>,
    bytes: usize,
    last_index: u64,
    /// The call that is running. It is listed once it has ended, so a first script sees none, as in bash.
    running: Option<HistoryEntry>,
}

impl History {
    pub fn entries(&self) -> impl Iterator<Item = &HistoryEntry> {
        self.entries.iter().flatten().map(|entry| &**entry)
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.as_ref().map_or(0, |entries| entries.len())
    }

    /// Forgets the running call too. Indexes go on from where they were.
    pub fn clear(&mut self) {
        *self = History { last_index: self.last_index, ..History::default() };
    }

    pub(crate) fn begin(&mut self, command: &[u8], timestamp: Timestamp) {
        self.last_index = self.last_index.saturating_add(1);
        self.running = Some(HistoryEntry { index: self.last_index, command: Vec::new(), timestamp });
        self.extend(command);
    }

    /// For a script that arrives piece by piece.
    pub(crate) fn extend(&mut self, text: &[u8]) {
        if let Some(HistoryEntry { command, .. }) = &mut self.running {
            command.extend_from_slice(&text[..text.len().min(LONGEST_COMMAND - command.len())]);
        }
    }

    /// Forgets the running call, which at a terminal is no command.
    pub(crate) fn withdraw(&mut self) {
        self.last_index -= u64::from(self.running.take().is_some());
    }

    pub(crate) fn next_index(&self) -> u64 {
        self.last_index.saturating_add(1)
    }

    pub(crate) fn finish(&mut self) {
        self.running.take().into_iter().for_each(|entry| self.push(entry));
    }

    fn push(&mut self, entry: HistoryEntry) {
        let entries = self.entries.get_or_insert_with(rpds::Queue::new_sync);
        self.bytes += entry.command.len();
        entries.enqueue_mut(Arc::new(entry));
        while entries.len() > MOST_ENTRIES || self.bytes > MOST_BYTES {
            self.bytes -= entries.peek().map_or(0, |oldest| oldest.command.len());
            entries.dequeue_mut();
        }
    }

    pub fn save<W: Write>(&self, writer: &mut Writer<W>) -> Checked {
        writer.put(&self.last_index)?;
        self.entries().try_for_each(|entry| writer.put(entry))
    }

    pub fn load<R: Read>(reader: &mut Reader<R>) -> Checked<History> {
        let impossible = || Refusal::malformed("the history is impossible");
        let mut history = History { last_index: reader.record()?.ok_or_else(impossible)?, ..History::default() };
        let mut before = 0;
        while let Some(entry) = reader.record::<HistoryEntry>()? {
            let is_in_order = before < entry.index && entry.index <= history.last_index;
            if !is_in_order || entry.command.len() > LONGEST_COMMAND || i64::try_from(entry.timestamp).is_err() {
                return Err(impossible());
            }
            before = entry.index;
            history.push(entry);
        }
        Ok(history)
    }
}
