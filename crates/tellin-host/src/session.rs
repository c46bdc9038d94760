//! The host of one call.

use std::cell::{OnceCell, RefCell};
use std::io::SeekFrom;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use tellin_kernel::journal::SharedJournal;
use tellin_kernel::{Ambient, Bell, Errno, Host, Result, Stream, StreamKind, Timestamp, on_callers_stack};

use crate::doorbell::Doorbell;
use crate::input::Feed;
use crate::{Cancellation, Captured, Input, standard_streams};

/// How often a wait on a real descriptor looks at the cancellation flag, and how often a watch is asked.
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);
/// The longest single wait, so that no timeout overflows a system call's.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Where a call's standard output and error go.
#[derive(Clone, Copy, Debug)]
pub enum Output {
    /// Into memory, up to this many bytes of each.
    Capture(Option<usize>),
    /// To the process's own descriptors 1 and 2.
    Inherit,
}

/// Sees all output as it is written, whatever else becomes of it.
pub type Listener = Box<dyn FnMut(Stream, &[u8]) + Send>;

/// Tells whether to cancel the call.
pub type Watch = Box<dyn FnMut() -> bool + Send>;

/// The machine's clocks and entropy, with when the call began.
pub(crate) struct Machine(pub(crate) Instant);

impl Ambient for Machine {
    fn now(&self) -> Timestamp {
        match SystemTime::now().duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as Timestamp,
            Err(before) => -(before.duration().as_nanos() as Timestamp),
        }
    }

    fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }

    fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        getrandom::fill(bytes).or(Err(Errno::EIO))
    }
}

pub struct Session {
    machine: Arc<dyn Ambient>,
    pub journal: Option<SharedJournal>,
    /// `None` for the process's own input.
    feed: Option<RefCell<Feed>>,
    /// `None` for the process's own output.
    captured: Option<[RefCell<Captured>; 2]>,
    listener: Option<RefCell<Listener>>,
    cancellation: Arc<Cancellation>,
    is_cancellable: bool,
    /// With when it is next asked.
    watch: Option<RefCell<(Watch, Duration)>>,
    /// Whether a write to each of the process's own streams can block for long.
    can_block: [OnceCell<bool>; 2],
    /// Made when the first exchange starts.
    doorbell: OnceCell<Arc<Doorbell>>,
}

impl Session {
    pub fn new(
        input: Input,
        output: Output,
        listener: Option<Listener>,
        cancellation: Option<Arc<Cancellation>>,
    ) -> Session {
        Session {
            machine: Arc::new(Machine(Instant::now())),
            journal: None,
            feed: Feed::new(input).map(RefCell::new),
            captured: match output {
                Output::Capture(limit) => Some([(); 2].map(|()| RefCell::new(Captured::new(limit)))),
                Output::Inherit => None,
            },
            listener: listener.map(RefCell::new),
            is_cancellable: cancellation.is_some(),
            cancellation: cancellation.unwrap_or_default(),
            watch: None,
            can_block: Default::default(),
            doorbell: OnceCell::new(),
        }
    }

    /// Real time since the call began.
    pub fn elapsed(&self) -> Duration {
        self.machine.elapsed()
    }

    pub fn set_watch(&mut self, watch: Watch) {
        (self.watch, self.is_cancellable) = (Some(RefCell::new((watch, CANCEL_INTERVAL))), true);
    }

    /// For the embedder's own requests, which have no input and print nothing.
    pub fn silent(journal: Option<SharedJournal>) -> Session {
        Session { journal, ..Session::new(Input::default(), Output::Capture(Some(0)), None, None) }
    }

    pub fn take_output(&self, stream: Stream) -> Captured {
        self.captured.as_ref().map(|captured| captured[stream as usize].take()).unwrap_or_default()
    }

    /// How long a real descriptor may be waited on at a stretch.
    fn patience(&self, timeout: Option<Duration>) -> Duration {
        let longest = match (self.is_cancellable, self.is_cancelled()) {
            (false, _) => LONGEST_WAIT,
            (true, false) => CANCEL_INTERVAL,
            (true, true) => Duration::ZERO,
        };
        timeout.map_or(longest, |timeout| timeout.min(longest))
    }
}

impl Host for Session {
    fn journal(&self) -> Option<SharedJournal> {
        self.journal.clone()
    }

    fn ambient(&self) -> &Arc<dyn Ambient> {
        &self.machine
    }

    fn is_cancelled(&self) -> bool {
        if let Some((watch, next)) = self.watch.as_ref().map(RefCell::borrow_mut).as_deref_mut()
            && self.elapsed() >= *next
        {
            if on_callers_stack(&mut *watch) {
                self.cancellation.cancel();
            }
            *next = self.elapsed() + CANCEL_INTERVAL;
        }
        self.cancellation.is_cancelled()
    }

    fn wait(&self, timeout: Option<Duration>, for_input: bool) {
        let doorbell = self.doorbell.get();
        if for_input && self.feed.is_none() {
            match doorbell {
                Some(doorbell) => doorbell.wait_beside_input(self.patience(timeout)),
                None => drop(standard_streams::poll(None, self.patience(timeout))),
            }
        } else {
            let longest = if self.watch.is_some() { CANCEL_INTERVAL } else { LONGEST_WAIT };
            let timeout = timeout.map_or(longest, |timeout| timeout.min(longest));
            let is_ready = || doorbell.is_some_and(|bell| bell.is_ringing()) || (for_input && self.is_input_ready());
            self.cancellation.wait(timeout, is_ready);
        }
    }

    fn bell(&self) -> Bell {
        let make = || Arc::new(Doorbell::new(self.cancellation.clone(), self.feed.is_none()));
        let doorbell = self.doorbell.get_or_init(make).clone();
        Arc::new(move || doorbell.ring())
    }

    fn has_rung(&self) -> bool {
        self.doorbell.get().is_some_and(|doorbell| doorbell.answer())
    }

    fn is_input_ready(&self) -> bool {
        match &self.feed {
            Some(feed) => feed.borrow_mut().is_ready(&self.cancellation),
            None => standard_streams::poll(None, Duration::ZERO),
        }
    }

    fn read_input(&self, buffer: &mut [u8]) -> Result<usize> {
        match &self.feed {
            Some(feed) => feed.borrow_mut().read(buffer, &self.cancellation),
            None => standard_streams::read(buffer),
        }
    }

    fn seek_input(&self, position: SeekFrom) -> Result<u64> {
        if self.feed.is_some() { Err(Errno::ESPIPE) } else { standard_streams::seek(position) }
    }

    fn write_output(&self, stream: Stream, bytes: &[u8], timeout: Option<Duration>) -> Result<()> {
        if let Some(listener) = &self.listener {
            on_callers_stack(|| listener.borrow_mut()(stream, bytes));
        }
        if let Some(captured) = &self.captured {
            captured[stream as usize].borrow_mut().append(bytes);
            return Ok(());
        }
        let can_block = || matches!(self.stream_kind(Some(stream)), StreamKind::Pipe | StreamKind::Terminal);
        let must_not_block =
            (timeout.is_some() || self.is_cancellable) && *self.can_block[stream as usize].get_or_init(can_block);
        let deadline = timeout.map(|timeout| self.elapsed().saturating_add(timeout));
        let patience = || self.patience(deadline.map(|deadline| deadline.saturating_sub(self.elapsed())));
        standard_streams::write(stream, bytes, must_not_block, patience)
    }

    fn stream_kind(&self, stream: Option<Stream>) -> StreamKind {
        let is_inherited = if stream.is_some() { self.captured.is_none() } else { self.feed.is_none() };
        if is_inherited { standard_streams::kind(stream) } else { StreamKind::Pipe }
    }
}
