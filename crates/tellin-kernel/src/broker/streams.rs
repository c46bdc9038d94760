//! The call's standard streams.

use std::cell::{Cell, RefCell};
use std::io::SeekFrom;

use super::answers::Tally;
use super::{Broker, Stream, StreamKind};
use crate::journal::{Polled, Question};
use crate::{Errno, Result, fuel};

const OUTPUT_BATCH: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Streams {
    batch: RefCell<Vec<u8>>,
    batch_is_error: Cell<bool>,
    states: [Cell<State>; 2],
    /// Of the input and the two outputs.
    kinds: [Cell<Option<StreamKind>>; 3],
    /// Kept only for a journal.
    written: RefCell<[Tally; 2]>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    /// The next write goes straight through, so that its writer sees any error.
    #[default]
    Untried,
    Working,
    /// A batch failed, and nobody has been told yet.
    Failed(Errno),
}

impl Broker {
    /// The host is asked once, and again only about a file, whose size changes.
    pub(crate) fn stream_kind(&self, stream: Option<Stream>) -> StreamKind {
        let number = stream.map_or(0, |stream| 1 + stream as u8);
        let known = &self.streams.kinds[usize::from(number)];
        let kind = known.get().unwrap_or_else(|| {
            let polled = self.poll(&Question::StreamKind.about(&[number]), || Some(self.host.stream_kind(stream)));
            match polled {
                Ok(Polled::Answer(kind)) => kind,
                _ => StreamKind::Pipe,
            }
        });
        known.set(Some(kind).filter(|kind| !matches!(kind, StreamKind::File(_))));
        kind
    }

    pub(crate) fn is_input_ready(&self) -> bool {
        self.poll_flag(Question::InputReady, || self.host.is_input_ready())
    }

    pub(crate) fn read_input(&self, buffer: &mut [u8]) -> Result<usize> {
        let asked = &|| "for standard input".to_owned();
        self.stream(&Question::Input.key(), asked, buffer, |buffer| self.host.read_input(buffer))
    }

    pub(crate) fn seek_input(&self, position: SeekFrom) -> Result<u64> {
        let asked = &|| "to seek in standard input".to_owned();
        self.next(&Question::InputSeek.key(), asked, || self.host.seek_input(position))?
    }

    /// Leaves a seekable input where the script stopped reading, for whoever reads it next.
    pub(crate) fn give_back_input(&self, count: usize) {
        if !self.is_replaying() {
            let _ = self.host.seek_input(SeekFrom::Current(-(count as i64)));
        }
    }

    /// Writes to a host stream. Small writes are batched, in order across both streams.
    pub(crate) fn write_output(&self, stream: Stream, bytes: &[u8]) -> Result<()> {
        let Streams { batch, batch_is_error, states, .. } = &self.streams;
        if batch_is_error.get() != (stream == Stream::Error) || batch.borrow().len() + bytes.len() > OUTPUT_BATCH {
            self.flush();
            batch_is_error.set(stream == Stream::Error);
        }
        let state = &states[stream as usize];
        let result = match state.get() {
            State::Failed(errno) => Err(errno),
            State::Working if bytes.len() < OUTPUT_BATCH => {
                batch.borrow_mut().extend_from_slice(bytes);
                return Ok(());
            }
            _ => self.send(stream, bytes),
        };
        state.set(if result.is_ok() { State::Working } else { State::Untried });
        result
    }

    /// Output is really written under replay too, and fails where the recording's did.
    fn send(&self, stream: Stream, bytes: &[u8]) -> Result<()> {
        fuel::burn(fuel::HOST_REQUEST);
        let result = self.host.write_output(stream, bytes, self.time_left());
        if !self.has_journal() {
            return result;
        }
        self.streams.written.borrow_mut()[stream as usize].add(bytes);
        match self.poll(&Question::OutputError.about(&[stream as u8]), || result.err())? {
            Polled::Answer(errno) => Err(errno),
            _ => result,
        }
    }

    pub(crate) fn flush(&self) {
        let Streams { batch, batch_is_error, states, .. } = &self.streams;
        if batch.borrow().is_empty() {
            return;
        }
        let (stream, mut bytes) = (if batch_is_error.get() { Stream::Error } else { Stream::Output }, batch.take());
        if let Err(errno) = self.send(stream, &bytes) {
            states[stream as usize].set(State::Failed(errno));
        }
        bytes.clear();
        batch.replace(bytes);
    }

    /// The error of a batch that failed after its writer had gone.
    pub(crate) fn unreported_error(&self) -> Option<Errno> {
        self.streams.states.iter().find_map(|state| match state.get() {
            State::Failed(errno) => Some(errno),
            _ => None,
        })
    }

    /// Notes how the call ended, or under replay checks that it has done all that the recording did.
    pub(crate) fn conclude(&self, status: u8) {
        if !self.has_journal() {
            return;
        }
        let status = self.budget.stop().is_none().then_some(status);
        let written = self.streams.written.borrow().each_ref().map(Tally::total);
        let recorded = self.poll(&Question::Conclusion.key(), || Some((status, written)));
        let (Some(replayer), Ok(Polled::Answer(recorded))) = (self.replayer(), recorded) else { return };
        let difference = match replayer.effect_left_out() {
            Some(effect) => format!("the script has ended, but the journal goes on to {}", effect.summary),
            None if replayer.is_other_script => return,
            None if recorded.1[0] != written[0] => "its standard output is not what was recorded".to_owned(),
            None if recorded.1[1] != written[1] => "its standard error is not what was recorded".to_owned(),
            None if recorded.0 != status => "its status is not what was recorded".to_owned(),
            None => return,
        };
        drop(replayer);
        self.diverge(&difference);
    }
}
