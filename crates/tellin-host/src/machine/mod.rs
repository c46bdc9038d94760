//! The real machine as the kernel's back end, for `--host`. It takes over the whole process: its descriptors, directory,
//! umask, signals and children. So there is only ever one, and no sandbox is given it.
#![allow(unsafe_code)]

mod accounts;
mod files;
mod launch;
mod limits;
mod signals;
mod system;
mod terminal;

use std::cell::{Cell, RefCell};
use std::io::SeekFrom;
use std::os::fd::BorrowedFd;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tellin_kernel::journal::SharedJournal;
use tellin_kernel::real::{Raw, System};
use tellin_kernel::{Ambient, Bell, Errno, ExitStatus, Host, Pid, Result, Stream, StreamKind};

/// The host of a call that is in no sandbox.
pub struct RealMachine {
    system: Rc<Unix>,
    ambient: Arc<dyn Ambient>,
}

struct Unix {
    pid: Cell<Pid>,
    signals: signals::Signals,
    terminal: RefCell<Option<terminal::Terminal>>,
    keeps_standard_streams: Cell<bool>,
    accounts: accounts::Accounts,
}

/// The kernel passes only descriptors that it owns, and they outlast each call.
fn borrow<'a>(raw: Raw) -> BorrowedFd<'a> {
    // SAFETY: as above. One that a fork has closed is -1, for which a number that is never open stands in.
    unsafe { BorrowedFd::borrow_raw(if raw < 0 { Raw::MAX } else { raw }) }
}

fn last_errno() -> Errno {
    std::io::Error::last_os_error().into()
}

impl RealMachine {
    pub fn take_over() -> Result<RealMachine> {
        let system = Rc::new(Unix {
            pid: Cell::new(std::process::id() as Pid),
            signals: signals::Signals::new()?,
            terminal: RefCell::new(None),
            keeps_standard_streams: Cell::new(false),
            accounts: Default::default(),
        });
        Ok(RealMachine { system, ambient: Arc::new(crate::session::Machine(Instant::now())) })
    }

    /// Gives the terminal back after the call. If a signal ended the root, the real process dies of it here.
    pub fn finish(&self, status: ExitStatus) -> u8 {
        self.system.terminal.take().inspect(terminal::Terminal::release);
        match status {
            ExitStatus::Exited(code) => code,
            ExitStatus::Signaled(_) => self.system.exit(status),
        }
    }
}

/// The standard streams are real descriptors like any other, so the kernel asks nothing here about them.
impl Host for RealMachine {
    fn system(&self) -> Option<Rc<dyn System>> {
        Some(self.system.clone())
    }

    fn journal(&self) -> Option<SharedJournal> {
        None
    }

    fn ambient(&self) -> &Arc<dyn Ambient> {
        &self.ambient
    }

    fn is_cancelled(&self) -> bool {
        false
    }

    fn wait(&self, timeout: Option<Duration>, _for_input: bool) {
        self.system.wait(&mut [], timeout);
    }

    fn bell(&self) -> Bell {
        Arc::new(signals::ring)
    }

    fn has_rung(&self) -> bool {
        signals::has_rung()
    }

    fn is_input_ready(&self) -> bool {
        false
    }

    fn read_input(&self, _buffer: &mut [u8]) -> Result<usize> {
        Err(Errno::EBADF)
    }

    fn seek_input(&self, _position: SeekFrom) -> Result<u64> {
        Err(Errno::EBADF)
    }

    fn write_output(&self, _stream: Stream, _bytes: &[u8], _timeout: Option<Duration>) -> Result<()> {
        Err(Errno::EBADF)
    }

    fn stream_kind(&self, _stream: Option<Stream>) -> StreamKind {
        StreamKind::Pipe
    }
}
