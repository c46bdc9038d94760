//! The one door for effects.
//!
//! Whatever the outside answers comes through [`Host`], a [`Provider`](crate::Provider) or an [`Exchange`]. The broker
//! checks the grant, emits the audit event and writes the journal.

mod answers;
mod audit;
mod branch;
mod callback;
mod exchange;
mod gate;
mod grants;
mod host;
pub mod network;
mod outside;
pub mod packages;
mod streams;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use audit::{Auditor, Detail, Event, Origin};
pub(crate) use branch::Heritage;
pub use callback::Callback;
pub use exchange::{Exchange, PIECE, Remote, RemoteInput, Replies, Request};
pub(crate) use gate::Gate;
pub use grants::{Approver, Capability, DENIED_STATUS, Decision, Denial, Grants, Need, PathRules, Verdict};
pub use host::{Ambient, Bell, Host, Stream, StreamKind};
pub(crate) use outside::Interruption;

use crate::branches::desk::lock;
use crate::budget::Budget;
use crate::journal::{Question, SharedJournal};
use crate::process::ProcessTable;
use crate::{Pid, Timestamp};

/// Where a seeded sandbox's clock starts: 2025-01-01T00:00:00Z.
const VIRTUAL_EPOCH: Timestamp = 1_735_689_600 * 1_000_000_000;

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
    journal: Option<SharedJournal>,
    pub(crate) grants: Arc<Grants>,
    budget: Rc<Budget>,
    processes: Rc<ProcessTable>,
    /// The process that is making the present request.
    pub(crate) acting: Cell<Pid>,
    pub(crate) wants_origin: bool,
    /// Shared with the call's branches.
    approved: Arc<Mutex<BTreeSet<String>>>,
    boot_time: Timestamp,
    /// The monotonic clock at the start of the call, and under a seed all the sleep skipped since.
    origin: Cell<Duration>,
    /// The last reading of the time since the call began, which under replay too must not go back.
    latest: Cell<Duration>,
    seeded: Option<RefCell<fastrand::Rng>>,
    streams: streams::Streams,
}

impl Broker {
    pub(crate) fn new(
        host: Rc<dyn Host>,
        chronicle: &Chronicle,
        grants: Arc<Grants>,
        budget: Rc<Budget>,
        processes: Rc<ProcessTable>,
    ) -> Broker {
        let now = if chronicle.seeded.is_some() { VIRTUAL_EPOCH } else { host.ambient().now() };
        let boot_time = chronicle.boot_time.unwrap_or(now);
        let origin = chronicle.uptime.max(Duration::from_nanos(u64::try_from(now - boot_time).unwrap_or(0)));
        let mut broker = Broker {
            journal: host.journal(),
            host,
            wants_origin: grants.auditor.is_some() || grants.approver.is_some(),
            grants,
            budget,
            processes,
            acting: Cell::new(0),
            approved: Arc::new(Mutex::new(chronicle.approved.clone())),
            boot_time,
            origin: Cell::new(origin),
            latest: Cell::default(),
            seeded: chronicle.seeded.clone().map(RefCell::new),
            streams: Default::default(),
        };
        if broker.has_journal() {
            broker.wants_origin |= broker.is_replaying();
            // A failure has ended the call.
            let start = broker.next(&Question::Start.key(), &|| "to start".to_owned(), || origin);
            broker.origin.set(start.unwrap_or(origin));
        }
        broker
    }

    /// Whether a mount's provider must be reached past the audit log or the journal.
    #[inline]
    pub(crate) fn is_watching(&self) -> bool {
        self.has_journal() || self.grants.auditor.is_some()
    }

    pub(crate) fn chronicle(&self) -> Chronicle {
        let seeded = self.seeded.as_ref().map(|generator| generator.borrow().clone());
        let approved = lock(&self.approved).clone();
        Chronicle { uptime: self.monotonic(), boot_time: Some(self.boot_time), seeded, approved }
    }
}
