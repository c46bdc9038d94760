//! The controlling terminal, which a shell with job control lends to each foreground job.

use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, getpgrp, getpid, setpgid};
use rustix::termios::{
    LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp,
};
use tellin_kernel::real::Raw;

use super::borrow;
use super::signals::{Held, STOPS};

/// How often a shell that was started in the background stops to wait for the terminal, before doing without.
const MOST_STOPS: usize = 16;

pub(super) struct Terminal {
    device: OwnedFd,
    /// The group that the shell was started in, which gets the terminal back.
    first_group: Pid,
    /// As they were when it was last lent.
    modes: Option<Termios>,
}

impl Terminal {
    pub(super) fn take() -> Option<Terminal> {
        let device = rustix::fs::open("/dev/tty", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty()).ok()?;
        for _ in 0..MOST_STOPS {
            if tcgetpgrp(&device).ok()? == getpgrp() {
                let terminal = Terminal { device, first_group: getpgrp(), modes: None };
                // It fails for the leader of a session, which leads its group already.
                let _ = setpgid(None, None);
                terminal.give(getpgrp());
                return Some(terminal);
            }
            rustix::process::kill_current_process_group(Signal::TTIN).ok()?;
        }
        None
    }

    /// It fails only if the group or the terminal has gone.
    pub(super) fn give(&self, group: Pid) {
        let _held = Held::new(STOPS);
        let _ = tcsetpgrp(&self.device, group);
    }

    /// Notes the modes, unless a job has the terminal already.
    pub(super) fn prepare_to_lend(&mut self) {
        self.modes = self.modes.take().or_else(|| tcgetattr(&self.device).ok());
    }

    pub(super) fn regain(&mut self, restores: bool) {
        self.give(getpgrp());
        if let Some(modes) = self.modes.take().filter(|_| restores) {
            let _ = tcsetattr(&self.device, OptionalActions::Drain, &modes);
        }
    }

    pub(super) fn release(&self) {
        if self.first_group != getpid() {
            self.give(self.first_group);
            let _ = setpgid(None, Some(self.first_group));
        }
    }
}

/// Puts a terminal's modes back when dropped.
pub(super) struct Quiet(OwnedFd, Termios);

impl Quiet {
    pub(super) fn new(raw: Raw, echoes: bool, edits: bool) -> Option<Quiet> {
        let before = tcgetattr(borrow(raw)).ok()?;
        let (mut modes, quiet) = (before.clone(), Quiet(borrow(raw).try_clone_to_owned().ok()?, before));
        if !echoes {
            modes.local_modes -= LocalModes::ECHO | LocalModes::ECHONL;
        }
        if !edits {
            modes.local_modes -= LocalModes::ICANON;
            (modes.special_codes[SpecialCodeIndex::VMIN], modes.special_codes[SpecialCodeIndex::VTIME]) = (1, 0);
        }
        tcsetattr(&quiet.0, OptionalActions::Drain, &modes).ok().and(Some(quiet))
    }
}

impl Drop for Quiet {
    fn drop(&mut self) {
        let _ = tcsetattr(&self.0, OptionalActions::Drain, &self.1);
    }
}
