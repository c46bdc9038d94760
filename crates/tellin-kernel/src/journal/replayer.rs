//! Reading a journal, one step at a time, and giving its answers.

use std::collections::{BTreeMap, VecDeque};
use std::io::Read;
use std::ops::Bound;
use std::time::Duration;

use super::Entry;
use super::clock::{Clock, Readings};
use crate::stored::{Checked, Reader, Refusal};

/// Each level takes a thread, so no recording comes near this.
const DEEPEST_BRANCH: usize = 1024;

/// Something that a step did outside the sandbox.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    pub summary: String,
    /// Without this it is in doubt: it may or may not have happened.
    pub is_done: bool,
    digest: u128,
}

pub struct Step {
    /// What the step is, in the terms of whoever began it.
    pub head: Vec<u8>,
    /// Whether the recording reached the step's end.
    pub is_whole: bool,
    pub replayer: Replayer,
}

#[derive(Default)]
pub struct Replayer {
    numbers: BTreeMap<Box<[u8]>, usize>,
    channels: Vec<Channel>,
    clocks: [Readings; 2],
    effects: Vec<Effect>,
    effects_made: usize,
    /// The script is not the recorded one, so its output may differ, and it gets no time that was not recorded.
    pub is_other_script: bool,
    /// Whether anything has been taken from the journal since the last wait.
    has_moved: bool,
    /// The branches that have not been started yet, by number.
    branches: BTreeMap<u64, Replayer>,
    branches_started: u64,
}

#[derive(Default)]
struct Channel {
    ahead: VecDeque<(u64, Option<Vec<u8>>)>,
    current: Option<Vec<u8>>,
}

pub(crate) enum Polled<T> {
    Answer(T),
    NotYet,
    /// The recording did not ask this often.
    Beyond,
}

impl Step {
    /// The next step, or `None` at the journal's end. Without `keeps_answers` it is good only for its effects.
    pub fn read(reader: &mut Reader<impl Read>, keeps_answers: bool) -> Checked<Option<Step>> {
        if !reader.advance()? {
            return Ok(None);
        }
        let Entry::Step(head) = reader.decode()? else {
            return Err(Refusal::malformed("an entry is outside any step"));
        };
        let mut step = Step { head: head.to_vec(), is_whole: false, replayer: Replayer::default() };
        let mut branch = Vec::new();
        loop {
            match reader.advance() {
                Ok(true) => {}
                Err(refusal) if refusal != Refusal::cut_short() => return Err(refusal),
                _ => return Ok(Some(step)),
            }
            match reader.decode()? {
                Entry::End => return Ok(Some(Step { is_whole: true, ..step })),
                Entry::Branch(numbers) if numbers.len() > DEEPEST_BRANCH => {
                    return Err(Refusal::malformed("its branches nest too deeply"));
                }
                Entry::Branch(numbers) => branch = numbers,
                entry @ (Entry::Intent { .. } | Entry::Done(_) | Entry::Step(_)) => {
                    step.replayer.within(&branch).add(entry)?
                }
                entry if keeps_answers => step.replayer.within(&branch).add(entry)?,
                _ => {}
            }
        }
    }
}

impl Replayer {
    fn within(&mut self, branch: &[u64]) -> &mut Replayer {
        branch.iter().fold(self, |replayer, number| replayer.branches.entry(*number).or_default())
    }

    /// The replayer of the next branch.
    pub(crate) fn branch(&mut self) -> Replayer {
        let branch = self.branches.remove(&self.branches_started).unwrap_or_default();
        self.branches_started += 1;
        Replayer { is_other_script: self.is_other_script, ..branch }
    }

    /// The step's own effects, and then those of each branch.
    pub fn effects(&self) -> Vec<&Effect> {
        self.effects.iter().chain(self.branches.values().flat_map(Replayer::effects)).collect()
    }

    /// The first effect that the script has not asked for, here or in a branch that it never started.
    pub(crate) fn effect_left_out(&self) -> Option<&Effect> {
        self.effects().get(self.effects_made).copied()
    }

    fn add(&mut self, entry: Entry<'_>) -> Checked {
        let misplaced = || Refusal::malformed("an entry is out of place");
        match entry {
            Entry::Channel(key) => {
                self.numbers.insert(key[..].into(), self.channels.len());
                self.channels.push(Channel::default());
            }
            Entry::Answer { channel, repeats, value } => {
                let channel = self.channels.get_mut(channel as usize).ok_or_else(misplaced)?;
                channel.ahead.push_back((repeats, value.map(|value| value.to_vec())));
            }
            Entry::Readings { clock, packed } => self.clocks[clock as usize].unpack(packed)?,
            Entry::Intent { summary, digest } => {
                self.effects.push(Effect { summary: summary.to_owned(), is_done: false, digest });
            }
            Entry::Done(effect) => self.effects.get_mut(effect as usize).ok_or_else(misplaced)?.is_done = true,
            Entry::Step(_) | Entry::End | Entry::Branch(_) => return Err(misplaced()),
        }
        Ok(())
    }

    fn channel(&mut self, key: &[u8]) -> Option<&mut Channel> {
        self.channels.get_mut(*self.numbers.get(key)?)
    }

    pub(crate) fn poll(&mut self, key: &[u8]) -> Polled<Vec<u8>> {
        let Some(Channel { ahead, .. }) = self.channel(key) else { return Polled::Beyond };
        let polled = match ahead.front_mut() {
            Some((repeats @ 1.., _)) => {
                *repeats -= 1;
                Polled::NotYet
            }
            _ => ahead.pop_front().and_then(|(_, value)| value).map_or(Polled::Beyond, Polled::Answer),
        };
        self.has_moved |= !matches!(polled, Polled::Beyond);
        polled
    }

    /// Puts back what is left of an answer, for the next poll.
    pub(crate) fn put_back(&mut self, key: &[u8], value: Vec<u8>) {
        self.channel(key).into_iter().for_each(|channel| channel.ahead.push_front((0, Some(value.clone()))));
    }

    pub(crate) fn has_answer_ahead(&mut self, key: &[u8]) -> bool {
        self.channel(key).is_some_and(|channel| channel.ahead.iter().any(|(_, value)| value.is_some()))
    }

    /// An answer that stands until the next one's turn comes.
    pub(crate) fn steady(&mut self, key: &[u8]) -> Option<&[u8]> {
        let polled = self.poll(key);
        let channel = self.channel(key)?;
        if let Polled::Answer(value) = polled {
            channel.current = Some(value);
        }
        channel.current.as_deref()
    }

    /// The steady channel whose key comes last before `key`, with the answer that stands or will come first.
    pub(crate) fn steady_before(&self, key: &[u8]) -> Option<(&[u8], &[u8])> {
        let (key, number) = self.numbers.range::<[u8], _>((Bound::Unbounded, Bound::Excluded(key))).next_back()?;
        let Channel { ahead, current } = &self.channels[*number];
        Some((key, current.as_deref().or_else(|| ahead.front()?.1.as_deref())?))
    }

    pub(crate) fn reading(&mut self, clock: Clock, position: u64) -> i64 {
        let readings = &mut self.clocks[clock as usize];
        self.has_moved |= readings.has_reading(position);
        readings.read(position)
    }

    /// Stands for a wait of every task. Gives `false` if nothing in the journal can end it.
    pub(crate) fn wait(&mut self, position: u64, until_timer: Option<Duration>) -> bool {
        let readings = &mut self.clocks[Clock::Elapsed as usize];
        let skipped = until_timer.and_then(|time| i64::try_from(time.as_nanos()).ok());
        if let Some(time) = skipped.filter(|_| !readings.has_reading(position)) {
            readings.time = Some(readings.read(position).saturating_add(time));
            self.has_moved = true;
        }
        std::mem::take(&mut self.has_moved)
    }

    /// The effect that the script should ask for next.
    pub(crate) fn next_effect(&self) -> Option<&Effect> {
        self.effects.get(self.effects_made)
    }

    /// Gives the effect's number, or the first difference in words.
    pub(crate) fn intend(&mut self, summary: &str, digest: u128) -> Result<u64, String> {
        match self.next_effect() {
            Some(next) if next.digest == digest => {}
            Some(next) if next.summary == summary => {
                return Err(format!("the script asks to {summary}, but not with what the journal has for that"));
            }
            Some(next) => return Err(format!("the script asks to {summary}, where the journal has: {}", next.summary)),
            None => return Err(format!("the script asks to {summary}, and the journal has no more effects")),
        }
        (self.effects_made, self.has_moved) = (self.effects_made + 1, true);
        Ok(self.effects_made as u64 - 1)
    }
}
