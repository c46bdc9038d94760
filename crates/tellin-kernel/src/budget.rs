//! The limits of a call, why a call ended early, and the notices that it leaves.

use std::cell::{Cell, RefCell, RefMut};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::branches::shares::Share;
use crate::broker::Interruption;
use crate::{Errno, fuel, memory};

/// The budget of a call. `None` lifts a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub timeout: Option<Duration>,
    pub memory: Option<usize>,
    pub disk: Option<u64>,
    pub files: Option<u64>,
    /// The size of a script's text.
    pub script: Option<usize>,
    pub depth: Option<usize>,
    pub tasks: Option<usize>,
    /// How long jobs may go on after the root process has ended.
    pub linger: Option<Duration>,
    /// The body of one response.
    pub download: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            timeout: Some(Duration::from_secs(30)),
            memory: Some(512 << 20),
            disk: Some(1 << 30),
            files: Some(200_000),
            script: Some(16 << 20),
            depth: Some(1000),
            tasks: Some(256),
            linger: Some(Duration::from_secs(1)),
            download: Some(64 << 20),
        }
    }
}

/// A limit that a call can run into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Memory,
    Disk,
    Files,
    Script,
    Depth,
    /// The fixed part of `depth`: how deeply syntax may nest.
    Nesting,
    /// The real stack, which no setting raises.
    Stack,
    Tasks,
    Download,
}

impl Limit {
    fn message(self, limits: &Limits) -> String {
        let count = |count: Option<u64>, unit| count.map(|count| format!("{count} {unit}"));
        let (setting, amount) = match self {
            Limit::Memory => ("memory", limits.memory.map(|size| format_size(size as u64))),
            Limit::Disk => ("disk", limits.disk.map(format_size)),
            Limit::Files => ("files", count(limits.files, "files")),
            Limit::Script => ("script", limits.script.map(|size| format_size(size as u64))),
            Limit::Depth => ("depth", count(limits.depth.map(|depth| depth as u64), "levels")),
            Limit::Tasks => ("tasks", count(limits.tasks.map(|tasks| tasks as u64), "tasks")),
            Limit::Download => ("download", limits.download.map(format_size)),
            Limit::Nesting => return "depth limit exceeded: the input is nested too deeply".to_owned(),
            Limit::Stack => return "depth limit exceeded: the stack is full".to_owned(),
        };
        match amount {
            Some(amount) => format!("{setting} limit of {amount} exceeded; raise `{setting}` to allow more"),
            None => format!("{setting} exhausted: the host has no more to give"),
        }
    }
}

fn format_size(size: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(shift, _)| size != 0 && size.trailing_zeros() >= *shift) {
        Some((shift, unit)) => format!("{} {unit}", size >> shift),
        None => format!("{size} bytes"),
    }
}

/// Journals hold these by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopKind {
    Timeout,
    LimitExceeded,
    Cancelled,
    /// A program panicked, or a log could not be written.
    Fault,
    /// A replayed script has asked for something that the journal does not have.
    Diverged,
}

/// Why a call ended early.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub kind: StopKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoticeKind {
    Unsupported,
    Denied,
    NotFound,
    JobEnded,
    Unconfined,
}

/// A fact for the embedder that no redirection can hide.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub kind: NoticeKind,
    pub message: String,
}

const NOTICES_OF_A_KIND: usize = 32;
const NOTICE_LENGTH: usize = 512;

pub(crate) struct Budget {
    pub(crate) limits: Limits,
    pub(crate) commands: Cell<u64>,
    pub(crate) notices: RefCell<Vec<Notice>>,
    /// Present in a branch, and in a call that has started one.
    pub(crate) share: RefCell<Option<Share>>,
    /// When the timeout began to run, in real time since the call began. `None` while a person types.
    pub(crate) timed_from: Cell<Option<Duration>>,
    stop: RefCell<Option<Stop>>,
}

impl Budget {
    pub(crate) fn new(limits: Limits) -> Budget {
        Budget {
            limits,
            commands: Cell::new(0),
            notices: RefCell::default(),
            share: RefCell::default(),
            timed_from: Cell::new(Some(Duration::ZERO)),
            stop: RefCell::new(None),
        }
    }

    pub(crate) fn share(&self) -> RefMut<'_, Share> {
        RefMut::map(self.share.borrow_mut(), Option::get_or_insert_default)
    }

    /// Ends the call. The first cause is the one reported.
    #[cold]
    pub(crate) fn end(&self, kind: StopKind, message: String) -> Errno {
        if self.stop().is_none() {
            self.stop.replace(Some(Stop { kind, message }));
        }
        fuel::interrupt();
        Errno::Stopped
    }

    #[cold]
    pub(crate) fn exceed(&self, limit: Limit) -> Errno {
        self.end(StopKind::LimitExceeded, limit.message(&self.limits))
    }

    #[cold]
    pub(crate) fn interrupt(&self, interruption: Interruption) -> Errno {
        if interruption == Interruption::Cancellation {
            return self.end(StopKind::Cancelled, "cancelled".to_owned());
        }
        let seconds = self.limits.timeout.unwrap_or_default().as_secs_f64();
        self.end(StopKind::Timeout, format!("timed out after {seconds} s; raise `timeout` to allow more"))
    }

    #[cold]
    pub(crate) fn record_panic(&self, payload: &(dyn std::any::Any + Send)) {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        self.end(StopKind::Fault, format!("internal error: panicked: {}", text.unwrap_or("no message")));
    }

    #[inline]
    pub(crate) fn is_stopped(&self) -> bool {
        memory::is_exceeded() || self.stop.borrow().is_some()
    }

    pub(crate) fn stop(&self) -> Option<Stop> {
        if memory::is_exceeded() {
            let exceeded = || Stop { kind: StopKind::LimitExceeded, message: Limit::Memory.message(&self.limits) };
            self.stop.borrow_mut().get_or_insert_with(exceeded);
        }
        self.stop.borrow().clone()
    }

    /// Forgets why the last command was stopped.
    pub(crate) fn renew(&self) {
        self.stop.take();
    }

    pub(crate) fn notice(&self, kind: NoticeKind, message: &[u8]) {
        let message = String::from_utf8_lossy(&message[..message.len().min(NOTICE_LENGTH)]);
        let mut notices = self.notices.borrow_mut();
        let alike = || notices.iter().filter(|notice| notice.kind == kind);
        if alike().count() < NOTICES_OF_A_KIND && !alike().any(|notice| notice.message == message) {
            notices.push(Notice { kind, message: message.into_owned() });
        }
    }
}
