//! What the broker of a branch takes from its parent's.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Broker, Chronicle};
use crate::journal::{Journal, Recorder};

pub(crate) struct Heritage {
    origin: Duration,
    approved: Arc<Mutex<BTreeSet<String>>>,
}

impl Broker {
    /// Under a seed, the branch gets a random stream of its own, which depends only on the order of the branches.
    pub(crate) fn chronicle_for_branch(&self) -> Chronicle {
        let seeded = self.seeded.as_ref().map(|generator| generator.borrow_mut().fork());
        Chronicle { boot_time: Some(self.boot_time), seeded, ..Chronicle::default() }
    }

    pub(crate) fn journal_for_branch(&self) -> Option<Journal> {
        Some(match &mut *self.journal.as_ref()?.borrow_mut() {
            Journal::Recording(recorder) => Journal::Recording(recorder.branch()),
            Journal::Replaying(replayer) => Journal::Replaying(replayer.branch()),
        })
    }

    /// Real time counts from the start of the outermost call, and fuel from the start of each branch.
    pub(crate) fn heritage(&self) -> Heritage {
        let origin = if self.is_virtual() { self.monotonic() } else { self.origin.get() };
        Heritage { origin, approved: self.approved.clone() }
    }

    /// A failure has ended the call.
    pub(crate) fn end_branch(&self) {
        let _ = self.record(Recorder::end_branch);
    }

    pub(crate) fn inherited(self, Heritage { origin, approved }: Heritage) -> Broker {
        Broker { origin: origin.into(), approved, ..self }
    }
}
