//! The one door for effects.
//!
//! Whatever the outside answers comes through [`Host`], a [`Provider`](crate::Provider) or an [`Exchange`]. The broker
//! checks the grant, emits the audit event and writes the journal.

mod audit;
mod exchange;
mod grants;
mod host;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub use audit::{Auditor, Detail, Event, Origin};
pub use exchange::{Exchange, PIECE, Remote, RemoteInput, Replies, Request};
pub use grants::{Approver, Capability, DENIED_STATUS, Decision, Denial, Grants, Need, PathRules, Verdict};
pub use host::{Bell, Host, Stream, StreamKind};

use crate::budget::Budget;
use crate::process::ProcessTable;
use crate::{Errno, Pid, Result, Timestamp, fuel};

/// Where a seeded sandbox's clock starts: 2025-01-01T00:00:00Z.
const VIRTUAL_EPOCH: Timestamp = 1_735_689_600 * 1_000_000_000;
const OUTPUT_BATCH: usize = 32 << 10;

/// The part of the broker that lasts between calls.
#[derive(Clone, Default)]
pub(crate) struct Chronicle {
    /// The monotonic clock when the last call ended.
    pub(crate) uptime: Duration,
    /// The real time of the first call, so that uptime goes on between calls.
    pub(crate) boot_time: Option<Timestamp>,
    pub(crate) seeded: Option<fastrand::Rng>,
    /// The grants that the embedder has approved for good.
    pub(crate) approved: BTreeSet<String>,
}

pub(crate) struct Broker {
    pub(crate) host: Rc<dyn Host>,
    pub(crate) grants: Arc<Grants>,
    budget: Rc<Budget>,
    processes: Rc<ProcessTable>,
    /// The process that is making the present request.
    pub(crate) acting: Cell<Pid>,
    pub(crate) wants_origin: bool,
    approved: RefCell<BTreeSet<String>>,
    boot_time: Timestamp,
    /// The monotonic clock at the start of the call, and under a seed all the sleep skipped since.
    origin: Cell<Duration>,
    seeded: Option<RefCell<fastrand::Rng>>,
    batch: RefCell<Vec<u8>>,
    batch_stream: Cell<Stream>,
    streams: [Cell<StreamState>; 2],
    /// Of the input and the two outputs.
    kinds: [Cell<Option<StreamKind>>; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum StreamState {
    /// The next write goes straight through, so that its writer sees any error.
    Untried,
    Working,
    /// A batch failed, and nobody has been told yet.
    Failed(Errno),
}

impl Broker {
    pub(crate) fn new(
        host: Rc<dyn Host>,
        chronicle: &Chronicle,
        grants: Arc<Grants>,
        budget: Rc<Budget>,
        processes: Rc<ProcessTable>,
    ) -> Broker {
        let now = if chronicle.seeded.is_some() { VIRTUAL_EPOCH } else { host.now() };
        let boot_time = chronicle.boot_time.unwrap_or(now);
        let since_boot = Duration::from_nanos(u64::try_from(now - boot_time).unwrap_or(0));
        Broker {
            host,
            wants_origin: grants.auditor.is_some() || grants.approver.is_some(),
            grants,
            budget,
            processes,
            acting: Cell::new(0),
            approved: RefCell::new(chronicle.approved.clone()),
            boot_time,
            origin: Cell::new(chronicle.uptime.max(since_boot)),
            seeded: chronicle.seeded.clone().map(RefCell::new),
            batch: RefCell::default(),
            batch_stream: Cell::new(Stream::Output),
            streams: [Cell::new(StreamState::Untried), Cell::new(StreamState::Untried)],
            kinds: Default::default(),
        }
    }

    pub(crate) fn chronicle(&self) -> Chronicle {
        let seeded = self.seeded.as_ref().map(|generator| generator.borrow().clone());
        Chronicle {
            uptime: self.monotonic(),
            boot_time: Some(self.boot_time),
            seeded,
            approved: self.approved.borrow().clone(),
        }
    }

    /// The host is asked once, and again only about a file, whose size changes.
    pub(crate) fn stream_kind(&self, stream: Option<Stream>) -> StreamKind {
        let known = &self.kinds[stream.map_or(0, |stream| 1 + stream as usize)];
        let kind = known.get().unwrap_or_else(|| self.host.stream_kind(stream));
        known.set(Some(kind).filter(|kind| !matches!(kind, StreamKind::File(_))));
        kind
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.seeded.is_some()
    }

    pub(crate) fn monotonic(&self) -> Duration {
        self.origin.get().saturating_add(if self.is_virtual() { fuel::elapsed() } else { self.host.elapsed() })
    }

    pub(crate) fn now(&self) -> Timestamp {
        if self.is_virtual() { VIRTUAL_EPOCH + self.monotonic().as_nanos() as Timestamp } else { self.host.now() }
    }

    /// Moves the virtual clock forward.
    pub(crate) fn skip(&self, time: Duration) {
        self.origin.set(self.origin.get().saturating_add(time));
    }

    /// Real time until the call's timeout.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.budget.limits.timeout.map(|timeout| timeout.saturating_sub(self.host.elapsed()))
    }

    pub(crate) fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        let Some(generator) = &self.seeded else { return self.host.fill_random(bytes) };
        generator.borrow_mut().fill(bytes);
        Ok(())
    }

    /// Writes to a host stream. Small writes are batched, in order across both streams.
    pub(crate) fn write_output(&self, stream: Stream, bytes: &[u8]) -> Result<()> {
        if self.batch_stream.get() != stream || self.batch.borrow().len() + bytes.len() > OUTPUT_BATCH {
            self.flush();
            self.batch_stream.set(stream);
        }
        let state = &self.streams[stream as usize];
        let result = match state.get() {
            StreamState::Failed(errno) => Err(errno),
            StreamState::Working if bytes.len() < OUTPUT_BATCH => {
                self.batch.borrow_mut().extend_from_slice(bytes);
                return Ok(());
            }
            _ => self.send(stream, bytes),
        };
        state.set(if result.is_ok() { StreamState::Working } else { StreamState::Untried });
        result
    }

    fn send(&self, stream: Stream, bytes: &[u8]) -> Result<()> {
        fuel::burn(fuel::HOST_REQUEST);
        self.host.write_output(stream, bytes, self.time_left())
    }

    pub(crate) fn flush(&self) {
        if self.batch.borrow().is_empty() {
            return;
        }
        let (stream, mut batch) = (self.batch_stream.get(), self.batch.take());
        if let Err(errno) = self.send(stream, &batch) {
            self.streams[stream as usize].set(StreamState::Failed(errno));
        }
        batch.clear();
        self.batch.replace(batch);
    }

    /// The error of a batch that failed after its writer had gone.
    pub(crate) fn unreported_error(&self) -> Option<Errno> {
        self.streams.iter().find_map(|state| match state.get() {
            StreamState::Failed(errno) => Some(errno),
            _ => None,
        })
    }
}
