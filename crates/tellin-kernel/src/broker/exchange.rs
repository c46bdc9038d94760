//! Work outside the sandbox that can block, such as an HTTP request or a host program.
//!
//! The work runs on the host's threads. It takes bytes and gives typed replies, through bounded channels, so a task
//! that waits for it stops neither the other tasks nor the timeout.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, TrySendError, sync_channel};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::answers::Tally;
use super::{Bell, Broker, Event};
use crate::journal::{Polled, Question};
use crate::{Errno, Process, Result, Wait, fuel};

/// The most bytes in one piece of input. Replies should keep to it too.
pub const PIECE: usize = 64 << 10;
const REPLIES_AHEAD: usize = 16;
const INPUT_AHEAD: usize = 4;

/// What an exchange is for.
pub struct Request<'a> {
    /// A line for people that can follow "asks to", such as `GET https://example.com/a`.
    pub summary: &'a str,
    /// All else that tells this request from another, such as its headers and body. Only a digest of it is kept.
    pub identity: &'a [&'a [u8]],
    /// Emitted before the work starts.
    pub event: Option<Event>,
}

/// The outside's end of an exchange.
pub struct Remote<Reply> {
    pub input: RemoteInput,
    pub replies: Replies<Reply>,
}

/// Rings when the channel before it has closed, even if its thread panics.
#[derive(Clone)]
struct RingAtEnd(Bell);

impl Drop for RingAtEnd {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// What the sandbox sends, until it ends its input. Once this is dropped, sending fails with `EPIPE`.
pub struct RemoteInput(Receiver<Vec<u8>>, RingAtEnd);

impl Iterator for RemoteInput {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        self.0.recv().ok().inspect(|_| (self.1.0)())
    }
}

/// The replies end when the last clone is dropped.
pub struct Replies<Reply>(SyncSender<Reply>, RingAtEnd);

impl<Reply> Clone for Replies<Reply> {
    fn clone(&self) -> Self {
        Replies(self.0.clone(), self.1.clone())
    }
}

impl<Reply> Replies<Reply> {
    /// Blocks while the sandbox is behind. `EPIPE` means that it has dropped the exchange.
    pub fn send(&self, reply: Reply) -> Result<()> {
        self.0.send(reply).map(|()| (self.1.0)()).or(Err(Errno::EPIPE))
    }
}

/// The sandbox's end of an exchange. Tasks may share it by cloning, and the work ends when the last clone goes.
pub struct Exchange<Reply>(Rc<Link<Reply>>);

struct Link<Reply> {
    /// `None` under replay.
    channels: Option<Channels<Reply>>,
    broker: Rc<Broker>,
    effect: u64,
    summary: String,
    /// `None` once the input has ended.
    sent: RefCell<Option<Tally>>,
}

/// They close before the guard is dropped, so that the guard may wait for threads that are using them.
struct Channels<Reply> {
    input: RefCell<Option<SyncSender<Vec<u8>>>>,
    replies: Receiver<Reply>,
    _guard: Box<dyn Any>,
}

impl<Reply> Drop for Link<Reply> {
    fn drop(&mut self) {
        self.channels = None;
        self.broker.done(self.effect);
    }
}

impl<Reply> Clone for Exchange<Reply> {
    fn clone(&self) -> Self {
        Exchange(self.0.clone())
    }
}

impl Process {
    /// Starts work outside, once it has been allowed. `start` must not block, and gives a guard whose drop ends the
    /// work. Under replay it is not called: so all that the sandbox learns, failure too, has to come as a reply.
    pub fn exchange<Reply: Serialize + DeserializeOwned>(
        &self,
        request: Request<'_>,
        start: impl FnOnce(Remote<Reply>) -> Box<dyn Any>,
    ) -> Result<Exchange<Reply>> {
        self.tick(fuel::HOST_REQUEST)?;
        let broker = self.broker();
        broker.flush();
        request.event.map_or(Ok(()), |event| broker.audit_effect(|| event))?;
        let effect = broker.intend(request.summary, request.identity)?;
        let channels = (!broker.is_replaying()).then(|| {
            let bell = RingAtEnd(broker.host.bell());
            let ((input, taken), (given, replies)) = (sync_channel(INPUT_AHEAD), sync_channel(REPLIES_AHEAD));
            let _guard = start(Remote { input: RemoteInput(taken, bell.clone()), replies: Replies(given, bell) });
            Channels { input: RefCell::new(Some(input)), replies, _guard }
        });
        let (broker, summary) = (self.call().broker.clone(), request.summary.to_owned());
        Ok(Exchange(Rc::new(Link { channels, broker, effect, summary, sent: Some(Tally::default()).into() })))
    }
}

impl<Reply: Serialize + DeserializeOwned> Exchange<Reply> {
    /// Whether the piece was taken, or `None` if there is no room yet.
    fn offer(&self, piece: &[u8]) -> Option<bool> {
        let input = self.0.channels.as_ref()?.input.borrow();
        match input.as_ref().map(|input| input.try_send(piece.to_vec())) {
            Some(Err(TrySendError::Full(_))) => None,
            sent => Some(matches!(sent, Some(Ok(())))),
        }
    }

    /// Sends all of `bytes`, waiting for room. `EPIPE` means that the outside takes no more.
    pub fn send(&self, process: &Process, bytes: &[u8], wait: Wait) -> Result<()> {
        let key = Question::Delivery.about(&self.0.effect.to_le_bytes());
        for piece in bytes.chunks(PIECE) {
            process.tick(fuel::HOST_REQUEST + piece.len() / fuel::BYTES_PER_UNIT)?;
            loop {
                match process.broker().poll(&key, || self.offer(piece))? {
                    Polled::Answer(true) | Polled::Beyond => break,
                    Polled::Answer(false) => return Err(Errno::EPIPE),
                    Polled::NotYet => process.await_outside(wait)?,
                }
            }
            self.0.sent.borrow_mut().iter_mut().for_each(|sent| sent.add(piece));
        }
        Ok(())
    }

    pub fn end_input(&self) {
        let Link { channels, broker, effect, summary, sent } = &*self.0;
        channels.iter().for_each(|channels| drop(channels.input.take()));
        sent.take().iter().for_each(|sent| broker.settle_sent(*effect, sent, summary));
    }

    /// The next reply, or `None` once the outside has no more.
    pub fn receive(&self, process: &Process, wait: Wait) -> Result<Option<Reply>> {
        process.tick(fuel::HOST_REQUEST)?;
        let key = Question::Reply.about(&self.0.effect.to_le_bytes());
        let real = || match self.0.channels.as_ref()?.replies.try_recv() {
            Err(TryRecvError::Empty) => None,
            received => Some(received.ok()),
        };
        loop {
            match process.broker().poll(&key, real)? {
                Polled::Answer(reply) => return Ok(reply),
                Polled::NotYet => process.await_outside(wait)?,
                Polled::Beyond => {
                    return Err(process.broker().unanswered(&|| format!("for more of: {}", self.0.summary)));
                }
            }
        }
    }
}
