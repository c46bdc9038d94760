//! Work on streams that are already in order: merging and checking.

use super::key::Order;
use crate::frame::*;
use std::cmp::Ordering;
use tellin_kernel::memory::Buffer;

/// A line, after its encoded keys.
#[derive(Default)]
pub struct Record {
    bytes: Buffer,
    keys: usize,
    scratch: Buffer,
}

impl Record {
    /// False at the end of the input.
    pub fn read(&mut self, run: &Run, input: &mut Input, order: &Order, terminator: u8) -> Result<bool> {
        let name = input.name;
        let line = input.line(terminator).context(|| format!("read failed: {}", run.quote_before_colon(name)))?;
        let Some(line) = line.map(|line| chomp(line, terminator)) else { return Ok(false) };
        self.bytes.clear();
        order.encode(run.process, line, &mut self.scratch, &mut self.bytes)?;
        self.keys = self.bytes.len();
        self.bytes.extend(line)?;
        self.bytes.push(terminator)?;
        Ok(true)
    }

    /// With its terminator.
    pub fn line(&self) -> &[u8] {
        &self.bytes[self.keys..]
    }

    pub fn compare(&self, other: &Record, order: &Order) -> Ordering {
        let end = |record: &Record| if order.stable { record.keys } else { record.bytes.len() - 1 };
        let ordering = self.bytes[..end(self)].cmp(&other.bytes[..end(other)]);
        if order.descending { ordering.reverse() } else { ordering }
    }
}

/// Gives the lines of `inputs` in order. Of equal lines, that of the earlier input comes first.
pub fn merge(
    run: &mut Run,
    inputs: &mut [Input],
    settings: &super::Settings,
    mut write: impl FnMut(&mut Run, &[u8]) -> Result<(), Errno>,
) -> Result {
    let order = &settings.order;
    let mut records: Vec<Record> = inputs.iter().map(|_| Record::default()).collect();
    // The inputs that have a line waiting, with the next to be printed last.
    let mut queue: Vec<usize> = Vec::new();
    let mut advance = |run: &Run, records: &mut [Record], queue: &mut Vec<usize>, index: usize| -> Result {
        if records[index].read(run, &mut inputs[index], order, settings.terminator)? {
            let is_later =
                |&other: &usize| records[other].compare(&records[index], order).then(other.cmp(&index)).is_gt();
            queue.insert(queue.partition_point(is_later), index);
        }
        Ok(())
    };
    for index in 0..records.len() {
        advance(run, &mut records, &mut queue, index)?;
    }
    let mut printed = Record::default();
    while let Some(index) = queue.pop() {
        if !settings.unique || printed.bytes.is_empty() || printed.compare(&records[index], order).is_ne() {
            write(run, records[index].line())?;
            std::mem::swap(&mut printed, &mut records[index]);
        }
        advance(run, &mut records, &mut queue, index)?;
    }
    Ok(())
}
