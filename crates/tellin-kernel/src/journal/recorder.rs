//! Writing a journal. Nothing here is charged or spends fuel, so a script runs the same with and without it.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use foldhash::fast::FixedState;
use serde::Serialize;
use serde_bytes::Bytes;

use super::clock::{Clock, Packer};
use super::{Entry, MAGIC, VERSION};
use crate::branches::desk::lock;
use crate::stored::{Checked, Refusal, Writer};

const READINGS_BATCH: usize = 16 << 10;

pub trait Sink: Write + Send + Sync {
    /// Makes what has been written last through a power cut.
    fn sync(&mut self) -> io::Result<()>;
}

/// What the recorders of a call's branches share.
struct File {
    writer: Writer<Box<dyn Sink>>,
    /// The branch that the last entry was of.
    branch: Vec<u64>,
    /// A journal with a gap is of no use, so nothing is written after the first failure.
    failure: Option<Refusal>,
}

/// The way into the file for a step, or for one of its branches.
struct Pen {
    file: Arc<Mutex<File>>,
    branch: Vec<u64>,
}

impl Pen {
    fn attempt(&self, write: impl FnOnce(&mut File) -> Checked) -> Checked {
        let mut file = lock(&self.file);
        if file.failure.is_none() {
            file.failure = write(&mut file).err();
        }
        file.failure.clone().map_or(Ok(()), Err)
    }

    fn put(&self, entry: &Entry<'_>) -> Checked {
        self.attempt(|File { writer, branch, .. }| {
            if *branch != self.branch {
                branch.clone_from(&self.branch);
                writer.put(&Entry::Branch(branch.clone()))?;
            }
            writer.put(entry)
        })
    }

    fn flush(&self) -> Checked {
        self.attempt(|file| file.writer.flush().map(drop))
    }
}

pub struct Recorder {
    writer: Pen,
    /// The first failure that this recorder has met.
    failure: Option<Refusal>,
    branches: u64,
    channels: HashMap<Box<[u8]>, Channel, FixedState>,
    clocks: [Packer; 2],
    effects: u64,
    value: Vec<u8>,
}

struct Channel {
    number: u32,
    repeats: u64,
    /// The digest of a steady channel's last answer.
    last: Option<u128>,
}

impl Recorder {
    pub fn new(sink: Box<dyn Sink>) -> Checked<Recorder> {
        let file = File { writer: Writer::new(sink, MAGIC, VERSION)?, branch: Vec::new(), failure: None };
        Ok(Recorder::with(Pen { file: Arc::new(Mutex::new(file)), branch: Vec::new() }))
    }

    fn with(writer: Pen) -> Recorder {
        let (channels, clocks, value) = Default::default();
        Recorder { writer, failure: None, branches: 0, channels, clocks, effects: 0, value }
    }

    /// The recorder of the next branch.
    pub(crate) fn branch(&mut self) -> Recorder {
        let branch = [&self.writer.branch[..], &[self.branches]].concat();
        self.branches += 1;
        Recorder::with(Pen { file: self.writer.file.clone(), branch })
    }

    fn attempt(&mut self, write: impl FnOnce(&mut Recorder) -> Checked) -> Checked {
        if self.failure.is_none() {
            self.failure = write(self).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// The start is written out at once, so that a journal shows which step a crash came in.
    pub fn begin_step(&mut self, step: &[u8]) -> Checked {
        self.attempt(|recorder| {
            recorder.writer.put(&Entry::Step(Bytes::new(step)))?;
            recorder.writer.flush()
        })
    }

    pub fn end_step(&mut self) -> Checked {
        self.end_branch()?;
        (self.clocks, self.effects, self.branches) = Default::default();
        self.attempt(|recorder| recorder.writer.put(&Entry::End).and_then(|()| recorder.writer.flush()))
    }

    /// Writes what has been held back.
    pub(crate) fn end_branch(&mut self) -> Checked {
        self.attempt(|recorder| {
            let mut unfinished: Vec<_> = recorder.channels.drain().map(|(_, channel)| channel).collect();
            unfinished.retain(|channel| channel.repeats > 0 && channel.last.is_none());
            unfinished.sort_unstable_by_key(|channel| channel.number);
            for Channel { number, repeats, .. } in unfinished {
                recorder.writer.put(&Entry::Answer { channel: number, repeats, value: None })?;
            }
            [Clock::Wall, Clock::Elapsed].into_iter().try_for_each(|clock| recorder.write_readings(clock))
        })
    }

    pub fn sync(&mut self) -> Checked {
        self.attempt(|recorder| recorder.writer.attempt(|file| Ok(file.writer.flush()?.sync()?)))
    }

    /// Notes an answer, or with `None` that there was none yet. A steady answer is written only when it changes.
    pub(crate) fn answer(&mut self, key: &[u8], value: Option<&impl Serialize>, is_steady: bool) -> Checked {
        self.attempt(|Recorder { writer, channels, value: encoded, .. }| {
            let number = channels.len() as u32;
            let channel = match channels.get_mut(key) {
                Some(channel) => channel,
                None => {
                    writer.put(&Entry::Channel(Bytes::new(key)))?;
                    channels.entry(key.into()).or_insert(Channel { number, repeats: 0, last: None })
                }
            };
            channel.repeats += 1;
            let Some(value) = value else { return Ok(()) };
            encoded.clear();
            *encoded = postcard::to_extend(value, std::mem::take(encoded)).map_err(Refusal::malformed)?;
            let digest = is_steady.then(|| xxhash_rust::xxh3::xxh3_128(encoded));
            if is_steady && std::mem::replace(&mut channel.last, digest) == digest {
                return Ok(());
            }
            let repeats = std::mem::take(&mut channel.repeats) - 1;
            writer.put(&Entry::Answer { channel: channel.number, repeats, value: Some(Bytes::new(encoded)) })
        })
    }

    #[inline]
    pub(crate) fn reading(&mut self, clock: Clock, position: u64, time: i64) -> Checked {
        let packer = &mut self.clocks[clock as usize];
        packer.push(position, time);
        if packer.packed.len() < READINGS_BATCH {
            Ok(())
        } else {
            self.attempt(|recorder| recorder.write_readings(clock))
        }
    }

    fn write_readings(&mut self, clock: Clock) -> Checked {
        let packed = &mut self.clocks[clock as usize].packed;
        let written =
            (!packed.is_empty()).then(|| self.writer.put(&Entry::Readings { clock, packed: Bytes::new(packed) }));
        packed.clear();
        written.unwrap_or(Ok(()))
    }

    /// Returns once the journal is durable up to here, with the effect's number.
    pub fn intend(&mut self, summary: &str, digest: u128) -> Checked<u64> {
        self.attempt(|recorder| recorder.writer.put(&Entry::Intent { summary, digest }))?;
        self.sync()?;
        self.effects += 1;
        Ok(self.effects - 1)
    }

    pub fn done(&mut self, effect: u64) -> Checked {
        self.attempt(|recorder| {
            recorder.writer.put(&Entry::Done(effect))?;
            recorder.writer.flush()
        })
    }
}
