//! How the threads of exchanges wake their call, whether it sleeps on its condition variable or polls real input.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};

use crate::{Cancellation, standard_streams};

/// How often a wait on real input looks at the flag, if the process has no descriptors left for a socket.
const FALLBACK_INTERVAL: Duration = Duration::from_millis(2);

pub(crate) struct Doorbell {
    is_ringing: AtomicBool,
    sleeper: Arc<Cancellation>,
    sockets: Option<(UnixStream, UnixStream)>,
}

impl Doorbell {
    pub(crate) fn new(sleeper: Arc<Cancellation>, polls_input: bool) -> Doorbell {
        let never_block = |pair: &(UnixStream, UnixStream)| {
            pair.0.set_nonblocking(true).and_then(|()| pair.1.set_nonblocking(true)).is_ok()
        };
        let sockets = polls_input.then(UnixStream::pair).and_then(Result::ok).filter(never_block);
        Doorbell { is_ringing: AtomicBool::new(false), sleeper, sockets }
    }

    pub(crate) fn ring(&self) {
        if !self.is_ringing.swap(true, Ordering::AcqRel) {
            self.sleeper.ring();
            // A full socket is ringing already.
            let _ = self.sockets.as_ref().map(|(writer, _)| (&*writer).write(&[0]));
        }
    }

    pub(crate) fn is_ringing(&self) -> bool {
        self.is_ringing.load(Ordering::Acquire)
    }

    /// Whether it was ringing, which it then stops.
    pub(crate) fn answer(&self) -> bool {
        self.is_ringing.swap(false, Ordering::AcqRel)
    }

    /// Waits for a ring or for the process's standard input. An error is an early return, which the caller allows.
    pub(crate) fn wait_beside_input(&self, timeout: Duration) {
        let Some((_, reader)) = &self.sockets else {
            standard_streams::poll(None, timeout.min(FALLBACK_INTERVAL));
            return;
        };
        let _ = (&*reader).read(&mut [0; 512]);
        if !self.is_ringing() {
            let input = PollFd::from_borrowed_fd(standard_streams::descriptor(None), PollFlags::IN);
            let timeout = Timespec::try_from(timeout).ok();
            let _ = rustix::event::poll(&mut [input, PollFd::new(reader, PollFlags::IN)], timeout.as_ref());
        }
    }
}
