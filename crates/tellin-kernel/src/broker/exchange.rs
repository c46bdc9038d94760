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

use super::{Bell, Event};
use crate::{Errno, Process, Result, Wait, fuel};

/// The most bytes in one piece of input. Replies should keep to it too.
pub const PIECE: usize = 64 << 10;
const REPLIES_AHEAD: usize = 16;
const INPUT_AHEAD: usize = 4;

/// What an exchange is for.
pub struct Request<'a> {
    /// A line for people, such as `GET https://example.com/a`.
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

/// The channels close before the guard is dropped, so that the guard may wait for threads that are using them.
struct Link<Reply> {
    input: RefCell<Option<SyncSender<Vec<u8>>>>,
    replies: Receiver<Reply>,
    _guard: Box<dyn Any>,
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
        request.event.map_or(Ok(()), |event| broker.audit(|| event))?;
        let bell = RingAtEnd(broker.host.bell());
        let ((input, taken), (given, replies)) = (sync_channel(INPUT_AHEAD), sync_channel(REPLIES_AHEAD));
        let _guard = start(Remote { input: RemoteInput(taken, bell.clone()), replies: Replies(given, bell) });
        Ok(Exchange(Rc::new(Link { input: RefCell::new(Some(input)), replies, _guard })))
    }
}

impl<Reply: Serialize + DeserializeOwned> Exchange<Reply> {
    /// Sends all of `bytes`, waiting for room. `EPIPE` means that the outside takes no more.
    pub fn send(&self, process: &Process, bytes: &[u8], wait: Wait) -> Result<()> {
        for piece in bytes.chunks(PIECE) {
            process.tick(fuel::HOST_REQUEST + piece.len() / fuel::BYTES_PER_UNIT)?;
            let mut piece = piece.to_vec();
            loop {
                let sent = self.0.input.borrow().as_ref().ok_or(Errno::EPIPE)?.try_send(piece);
                match sent {
                    Ok(()) => break,
                    Err(TrySendError::Disconnected(_)) => return Err(Errno::EPIPE),
                    Err(TrySendError::Full(again)) => piece = again,
                }
                process.await_outside(wait)?;
            }
        }
        Ok(())
    }

    pub fn end_input(&self) {
        self.0.input.take();
    }

    /// The next reply, or `None` once the outside has no more.
    pub fn receive(&self, process: &Process, wait: Wait) -> Result<Option<Reply>> {
        process.tick(fuel::HOST_REQUEST)?;
        loop {
            match self.0.replies.try_recv() {
                Ok(reply) => return Ok(Some(reply)),
                Err(TryRecvError::Disconnected) => return Ok(None),
                Err(TryRecvError::Empty) => process.await_outside(wait)?,
            }
        }
    }
}
