//! The ways to put a question to the outside, each of which the journal can record or answer.
//!
//! Under replay the outside is never asked. A question that the journal cannot answer ends the call, as a journal
//! that cannot be written does.

use std::cell::RefMut;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use super::{Broker, Event};
use crate::journal::{self, Clock, Journal, Polled, Question, Recorder, Replayer};
use crate::stored::Checked;
use crate::{Errno, Result, StopKind};

/// Says what was asked, to follow "the script asks".
pub(crate) type Asked<'a> = &'a dyn Fn() -> String;

impl Broker {
    #[inline]
    pub(crate) fn has_journal(&self) -> bool {
        self.journal.is_some()
    }

    #[inline]
    pub(super) fn replayer(&self) -> Option<RefMut<'_, Replayer>> {
        let journal = self.journal.as_ref()?.borrow_mut();
        RefMut::filter_map(journal, |journal| if let Journal::Replaying(each) = journal { Some(each) } else { None })
            .ok()
    }

    pub(crate) fn is_replaying(&self) -> bool {
        self.replayer().is_some()
    }

    #[inline]
    pub(super) fn record<T: Default>(&self, write: impl FnOnce(&mut Recorder) -> Checked<T>) -> Result<T> {
        let Some(journal) = &self.journal else { return Ok(T::default()) };
        let Journal::Recording(recorder) = &mut *journal.borrow_mut() else { return Ok(T::default()) };
        write(recorder)
            .map_err(|refusal| self.budget.end(StopKind::Fault, format!("cannot write the journal: {}", refusal.cause)))
    }

    #[cold]
    pub(super) fn diverge(&self, difference: &str) -> Errno {
        let place = match self.origin() {
            origin if origin.line > 0 => format!(" at line {}", origin.line),
            _ => String::new(),
        };
        self.budget.end(StopKind::Diverged, format!("replay diverged{place}: {difference}"))
    }

    #[cold]
    pub(super) fn unanswered(&self, asked: Asked<'_>) -> Errno {
        let next = self
            .replayer()
            .and_then(|replayer| Some(format!("; its next effect is: {}", replayer.next_effect()?.summary)));
        self.diverge(&format!(
            "the script asks {}, which the journal does not have{}",
            asked(),
            next.unwrap_or_default()
        ))
    }

    pub(super) fn decode<'a, T: Deserialize<'a>>(&self, value: &'a [u8]) -> Result<T> {
        let refuse = |_| {
            self.budget.end(StopKind::Diverged, "the journal has an answer that this tellin cannot read".to_owned())
        };
        postcard::from_bytes(value).map_err(refuse)
    }

    /// A question whose answer may not have come yet, and is given once.
    pub(crate) fn poll<T: Serialize + DeserializeOwned>(
        &self,
        key: &[u8],
        real: impl FnOnce() -> Option<T>,
    ) -> Result<Polled<T>> {
        let Some(polled) = self.replayer().map(|mut replayer| replayer.poll(key)) else {
            let answer = real();
            self.record(|recorder| recorder.answer(key, answer.as_ref(), false))?;
            return Ok(answer.map_or(Polled::NotYet, Polled::Answer));
        };
        Ok(match polled {
            Polled::Answer(value) => Polled::Answer(self.decode(&value)?),
            Polled::NotYet => Polled::NotYet,
            Polled::Beyond => Polled::Beyond,
        })
    }

    /// Whether something has happened. Beyond the recording it has, so that the waiter goes on to ask for it.
    pub(super) fn poll_flag(&self, question: Question, real: impl FnOnce() -> bool) -> bool {
        if !self.has_journal() {
            return real();
        }
        !matches!(self.poll(&question.key(), || real().then_some(())), Ok(Polled::NotYet))
    }

    /// A question with a new answer each time.
    pub(crate) fn next<T: Serialize + DeserializeOwned>(
        &self,
        key: &[u8],
        asked: Asked<'_>,
        real: impl FnOnce() -> T,
    ) -> Result<T> {
        match self.poll(key, || Some(real()))? {
            Polled::Answer(answer) => Ok(answer),
            _ => Err(self.unanswered(asked)),
        }
    }

    /// Under replay, the next answer to such a question.
    pub(super) fn recorded<T: Serialize + DeserializeOwned>(&self, key: &[u8], asked: Asked<'_>) -> Result<T> {
        match self.poll(key, || None)? {
            Polled::Answer(answer) => Ok(answer),
            _ => Err(self.unanswered(asked)),
        }
    }

    /// A question whose answer seldom changes, such as a file's metadata. It may be asked any number of times.
    pub(crate) fn steady<T: Serialize + DeserializeOwned>(
        &self,
        key: &[u8],
        asked: Asked<'_>,
        real: impl FnOnce() -> T,
    ) -> Result<T> {
        let Some(answer) = self.replayer().map(|mut replayer| replayer.steady(key).map(|value| self.decode(value)))
        else {
            let answer = real();
            return self.record(|recorder| recorder.answer(key, Some(&answer), true)).map(|()| answer);
        };
        answer.unwrap_or_else(|| Err(self.unanswered(asked)))
    }

    /// The next bytes of a stream. Under replay they may be taken in smaller pieces than were recorded.
    pub(super) fn stream(
        &self,
        key: &[u8],
        asked: Asked<'_>,
        buffer: &mut [u8],
        real: impl FnOnce(&mut [u8]) -> Result<usize>,
    ) -> Result<usize> {
        if !self.is_replaying() {
            let result = real(buffer);
            let answer = result.map(|count| Bytes::new(&buffer[..count]));
            return self.record(|recorder| recorder.answer(key, Some(&answer), false)).and(result);
        }
        let bytes = self.recorded::<Result<ByteBuf>>(key, asked)??;
        let count = crate::io::copy_from(&bytes, 0, buffer);
        if let Some(mut replayer) = self.replayer().filter(|_| count < bytes.len()) {
            let rest: Result<&Bytes> = Ok(Bytes::new(&bytes[count..]));
            replayer.put_back(key, postcard::to_allocvec(&rest).or(Err(Errno::EIO))?);
        }
        Ok(count)
    }

    /// One of the kernel's own readings of a clock, in nanoseconds.
    #[inline]
    pub(super) fn reading(&self, clock: Clock, real: impl FnOnce() -> i128) -> i128 {
        let Some(journal) = &self.journal else { return real() };
        let position = self.budget.commands.get();
        if let Journal::Replaying(replayer) = &mut *journal.borrow_mut() {
            return replayer.reading(clock, position).into();
        }
        let time = real();
        // A failure has ended the call.
        let _ = self.record(|recorder| recorder.reading(clock, position, time as i64));
        time
    }

    /// Emits the event of an effect, unless that is only being replayed.
    pub(super) fn audit_effect(&self, event: impl FnOnce() -> Event) -> Result<()> {
        if self.is_replaying() { Ok(()) } else { self.audit(event) }
    }

    /// Comes before anything that changes the outside, and gives the effect's number. `summary` follows "asks to".
    pub(crate) fn intend(&self, summary: &str, identity: &[&[u8]]) -> Result<u64> {
        if !self.has_journal() {
            return Ok(0);
        }
        let digest = journal::digest(&[summary.as_bytes(), &journal::digest(identity).to_le_bytes()]);
        match self.replayer().map(|mut replayer| replayer.intend(summary, digest)) {
            Some(matched) => matched.map_err(|difference| self.diverge(&difference)),
            None => self.record(|recorder| recorder.intend(summary, digest)),
        }
    }

    /// The effect is over. A failure to note that has ended the call.
    pub(crate) fn done(&self, effect: u64) {
        let _ = self.record(|recorder| recorder.done(effect));
    }

    /// Notes a digest of all that an effect was sent, or under replay checks it.
    pub(crate) fn settle_sent(&self, effect: u64, sent: &Tally, summary: &str) {
        let key = Question::Sent.about(&effect.to_le_bytes());
        let recorded = self.poll(&key, || Some(sent.total()));
        if matches!(recorded, Ok(Polled::Answer(recorded)) if recorded != sent.total()) {
            self.diverge(&format!("the script asks to {summary}, but sends other data than the journal has"));
        }
    }
}

/// The length and checksum of a stream, however it is cut into pieces.
#[derive(Clone, Default)]
pub(crate) struct Tally(crc32fast::Hasher, u64);

impl Tally {
    pub(crate) fn add(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
        self.1 += bytes.len() as u64;
    }

    pub(super) fn total(&self) -> (u64, u32) {
        (self.1, self.0.clone().finalize())
    }
}
