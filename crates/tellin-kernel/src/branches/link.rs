//! What passes between a branch and its parent, and the host that a branch sees.

use std::cell::RefCell;
use std::io::SeekFrom;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use super::desk::{Desk, lock};
use super::shares::Lease;
use super::worker::Report;
use crate::journal::SharedJournal;
use crate::{Ambient, Bell, Errno, Host, Result, Stream, StreamKind, memory};

/// Output is held until its branch has ended and its changes are in place. One with more than this waits for its turn.
const MOST_HELD: usize = 2 << 20;
const PIECE_OVERHEAD: usize = 64;
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub(super) struct Output {
    pub(super) pieces: Vec<(Stream, Vec<u8>)>,
    pub(super) lease: Lease,
}

pub(super) struct Message {
    pub(super) output: Output,
    /// Present in the last message.
    pub(super) report: Option<Box<Report>>,
}

#[derive(Default)]
struct State {
    message: Option<Message>,
    /// Under a seed, how far the branch's clock has come. It stands still while there is a message.
    clock: Duration,
    is_abandoned: bool,
    is_ringing: bool,
}

pub(crate) struct Link {
    state: Mutex<State>,
    /// The branch waits on this.
    changed: Condvar,
    parent: Bell,
    desk: Arc<Desk>,
}

impl Link {
    pub(super) fn new(parent: Bell, desk: Arc<Desk>) -> Link {
        Link { state: Mutex::default(), changed: Condvar::new(), parent, desk }
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut lock(&self.state));
        self.changed.notify_all();
        result
    }

    pub(super) fn has_message(&self) -> bool {
        lock(&self.state).message.is_some()
    }

    pub(super) fn take(&self) -> Option<Message> {
        self.change(|state| state.message.take())
    }

    pub(super) fn abandon(&self) {
        self.change(|state| state.is_abandoned = true);
    }

    pub(super) fn is_abandoned(&self) -> bool {
        lock(&self.state).is_abandoned
    }

    pub(super) fn clock(&self) -> Duration {
        lock(&self.state).clock
    }

    pub(crate) fn set_clock(&self, time: Duration) {
        lock(&self.state).clock = time;
    }

    pub(super) fn post(&self, message: Message) {
        lock(&self.state).message = Some(message);
        self.desk.announce();
        (self.parent)();
    }
}

pub(super) struct BranchHost {
    pub(super) link: Arc<Link>,
    pub(super) ambient: Arc<dyn Ambient>,
    pub(super) journal: Option<SharedJournal>,
    pub(super) output: RefCell<Output>,
}

impl BranchHost {
    pub(super) fn take_output(&self) -> Output {
        let lease = self.output.borrow().lease.another();
        self.output.replace(Output { pieces: Vec::new(), lease })
    }
}

impl Host for BranchHost {
    fn journal(&self) -> Option<SharedJournal> {
        self.journal.clone()
    }

    fn ambient(&self) -> &Arc<dyn Ambient> {
        &self.ambient
    }

    fn is_cancelled(&self) -> bool {
        self.link.is_abandoned()
    }

    fn wait(&self, timeout: Option<Duration>, _for_input: bool) {
        let timeout = timeout.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT);
        let is_quiet = |state: &mut State| !state.is_abandoned && !state.is_ringing;
        drop(self.link.changed.wait_timeout_while(lock(&self.link.state), timeout, is_quiet));
    }

    fn bell(&self) -> Bell {
        let link = self.link.clone();
        Arc::new(move || link.change(|state| state.is_ringing = true))
    }

    fn has_rung(&self) -> bool {
        std::mem::take(&mut lock(&self.link.state).is_ringing)
    }

    fn is_input_ready(&self) -> bool {
        true
    }

    fn read_input(&self, _buffer: &mut [u8]) -> Result<usize> {
        Ok(0)
    }

    fn seek_input(&self, _position: SeekFrom) -> Result<u64> {
        Err(Errno::ESPIPE)
    }

    fn write_output(&self, stream: Stream, bytes: &[u8], _timeout: Option<Duration>) -> Result<()> {
        let mut output = self.output.borrow_mut();
        let size = output.lease.size() + bytes.len() + PIECE_OVERHEAD;
        if !output.lease.resize(size) {
            return Err(memory::refuse());
        }
        output.pieces.push((stream, bytes.to_vec()));
        drop(output);
        if size > MOST_HELD {
            // The parent has the same timeout, and then abandons the branch.
            self.link.post(Message { output: self.take_output(), report: None });
            let is_waiting = |state: &mut State| state.message.is_some() && !state.is_abandoned;
            drop(self.link.changed.wait_while(lock(&self.link.state), is_waiting));
        }
        Ok(())
    }

    fn stream_kind(&self, _stream: Option<Stream>) -> StreamKind {
        StreamKind::Pipe
    }
}
