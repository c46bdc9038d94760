//! The kernel's own readings of the clocks, for file times and timers. They are many, so they are packed.
//!
//! Each goes with the number of commands run so far. A release that reads a clock more or less often than the one
//! that recorded therefore falls back into step at the next command.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::stored::{Checked, Refusal};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Clock {
    /// Nanoseconds since 1970.
    Wall,
    /// Nanoseconds since the call began.
    Elapsed,
}

#[derive(Clone, Copy, Default)]
struct Reading {
    position: u64,
    time: i64,
}

/// Readings as pairs of differences from the one before.
#[derive(Default)]
pub(super) struct Packer {
    pub(super) packed: Vec<u8>,
    last: Reading,
}

impl Packer {
    #[inline]
    pub(super) fn push(&mut self, position: u64, time: i64) {
        let differences = (position.wrapping_sub(self.last.position), time.wrapping_sub(self.last.time));
        self.packed.extend_from_slice(postcard::to_slice(&differences, &mut [0; 20]).map_or(&[], |bytes| bytes));
        self.last = Reading { position, time };
    }
}

#[derive(Default)]
pub(super) struct Readings {
    ahead: VecDeque<Reading>,
    last_unpacked: Reading,
    /// The last reading given.
    pub(super) time: Option<i64>,
}

impl Readings {
    pub(super) fn unpack(&mut self, mut packed: &[u8]) -> Checked {
        while !packed.is_empty() {
            let (position, time): (u64, i64);
            ((position, time), packed) = postcard::take_from_bytes(packed).map_err(Refusal::malformed)?;
            let last = &mut self.last_unpacked;
            *last = Reading { position: last.position.wrapping_add(position), time: last.time.wrapping_add(time) };
            self.ahead.push_back(*last);
        }
        Ok(())
    }

    pub(super) fn has_reading(&self, position: u64) -> bool {
        self.ahead.front().is_some_and(|reading| reading.position <= position)
    }

    /// The next reading made at `position`, or else the last one before.
    pub(super) fn read(&mut self, position: u64) -> i64 {
        while let Some(reading) = self.ahead.pop_front_if(|reading| reading.position <= position) {
            self.time = Some(reading.time);
            if reading.position == position {
                break;
            }
        }
        self.time.or(self.ahead.front().map(|reading| reading.time)).unwrap_or_default()
    }
}
