//! The journal: every answer that the outside gave, so that a run can be repeated without it.
//!
//! Later releases must replay today's journals, though they will spend fuel and ask questions a little differently.
//! So answers are not one sequence. Each question has a channel of its own, known by a key such as "the metadata of
//! this path", and only effects have a strict order. The same release gets every answer at the very same point.

mod clock;
mod recorder;
mod replayer;

use std::cell::RefCell;
use std::rc::Rc;

pub use recorder::{Recorder, Sink};
pub(crate) use replayer::Polled;
pub use replayer::{Effect, Replayer, Step};
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

pub(crate) use self::clock::Clock;

pub const MAGIC: &[u8; 4] = b"TLNJ";
pub const VERSION: u32 = 1;

/// The journal of one step: a call, or something that the embedder did.
pub enum Journal {
    Recording(Recorder),
    Replaying(Replayer),
}

pub type SharedJournal = Rc<RefCell<Journal>>;

#[derive(Serialize, Deserialize)]
enum Entry<'a> {
    /// Starts a step. The kernel does not look into what the step is.
    Step(&'a Bytes),
    /// Opens the step's next channel. They are numbered from 0.
    Channel(&'a Bytes),
    /// `repeats` is how often the channel was asked since its last entry, and had nothing new.
    Answer {
        channel: u32,
        repeats: u64,
        value: Option<&'a Bytes>,
    },
    Readings {
        clock: Clock,
        packed: &'a Bytes,
    },
    /// The step's next effect is about to happen. They are numbered from 0.
    Intent {
        summary: &'a str,
        digest: u128,
    },
    /// The effect is over, whether or not it worked.
    Done(u64),
    End,
    /// The entries that follow are those of a branch, which has channels and effects of its own. It is known by its
    /// number among its parent's branches, after that of each branch above it. With none they are the step's again.
    Branch(Vec<u64>),
}

/// A channel's name: a letter for the question, and then what it is about.
pub(crate) type Key = smallvec::SmallVec<[u8; 96]>;

/// The letters are stored, so they never change.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Question {
    /// Where the clocks stood as the call began.
    Start = b'b',
    /// The status, and a digest of the output.
    Conclusion = b'z',
    /// A timeout or a cancellation.
    Interruption = b'i',
    Bell = b'w',
    /// The time of day, as a program asks for it.
    Time = b't',
    Random = b'r',
    InputReady = b'y',
    Input = b'n',
    InputSeek = b'k',
    StreamKind = b's',
    OutputError = b'o',
    Leave = b'g',
    /// Whether the host has a program, and what the rules say of it.
    Program = b'h',
    /// Which build of a guest or a plugin ran.
    Build = b'u',
    Metadata = b'm',
    Listing = b'l',
    LinkTarget = b'a',
    Opening = b'p',
    /// Of an open file.
    Status = b'f',
    Content = b'c',
    /// What an effect gave back, one thing after another.
    Reply = b'e',
    /// Whether an effect took what it was sent.
    Delivery = b'd',
    /// A digest of all that an effect was sent.
    Sent = b'x',
    /// Whether the oldest branch has something for its parent.
    Branch = b'j',
    /// What ended a branch early, if anything.
    BranchStop = b'q',
}

impl Question {
    pub(crate) fn about(self, subject: &[u8]) -> Key {
        let mut key = Key::new();
        key.push(self as u8);
        key.extend_from_slice(subject);
        key
    }

    pub(crate) fn key(self) -> Key {
        self.about(b"")
    }
}

/// Tells one request from another. Each part counts with its length, so that none can run into the next.
pub(crate) fn digest(parts: &[&[u8]]) -> u128 {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.digest128()
}
