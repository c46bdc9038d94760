//! The real side of the broker, as the kernel sees it.

use std::io::SeekFrom;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::journal::SharedJournal;
use crate::{Result, Timestamp};

/// Wakes a call from another thread.
pub type Bell = Arc<dyn Fn() + Send + Sync>;

/// One of the root process's two output streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

/// What stands behind one of the standard streams. Journals hold these by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StreamKind {
    Pipe,
    Terminal,
    /// A regular file of this size.
    File(u64),
    /// A character device that is not a terminal, such as `/dev/null`.
    Device,
}

/// The clocks and the randomness of one call, which any of its threads may ask.
pub trait Ambient: Send + Sync {
    fn now(&self) -> Timestamp;

    /// Real time since the call began.
    fn elapsed(&self) -> Duration;

    fn fill_random(&self, bytes: &mut [u8]) -> Result<()>;
}

/// The real side of the broker, for the length of one call.
pub trait Host {
    /// The real machine, for a call that is in no sandbox.
    fn system(&self) -> Option<std::rc::Rc<dyn crate::real::System>> {
        None
    }

    /// The journal that records this call, or answers it.
    fn journal(&self) -> Option<SharedJournal>;

    fn ambient(&self) -> &Arc<dyn Ambient>;

    fn is_cancelled(&self) -> bool;

    /// Blocks until `timeout` passes, the call is cancelled, the bell has rung or, if `for_input`, standard input is
    /// ready. It may return early.
    fn wait(&self, timeout: Option<Duration>, for_input: bool);

    fn bell(&self) -> Bell;

    /// Whether the bell has rung since this was last asked.
    fn has_rung(&self) -> bool;

    /// Whether [`Host::read_input`] would return at once.
    fn is_input_ready(&self) -> bool;

    /// Reads standard input, once it is ready. `EAGAIN` means that it was not ready after all.
    fn read_input(&self, buffer: &mut [u8]) -> Result<usize>;

    fn seek_input(&self, position: SeekFrom) -> Result<u64>;

    /// Writes all of `bytes`, or gives `ETIMEDOUT` if the reader has not taken them within `timeout`.
    fn write_output(&self, stream: Stream, bytes: &[u8], timeout: Option<Duration>) -> Result<()>;

    /// The kind of an output stream, or of standard input for `None`.
    fn stream_kind(&self, stream: Option<Stream>) -> StreamKind;
}
