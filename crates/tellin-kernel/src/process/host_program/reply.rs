//! What the host says of its programs. Journals keep these for good, so variants are only ever added at the end.

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// The answer to whether a program may run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    /// The host has no such program.
    Absent,
    Allowed,
    /// The host has it, and no rule speaks of it.
    Open,
    /// By this rule.
    Denied(String),
}

/// What comes of a run: warnings, then streams, then the end, then the changes to files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply {
    /// The program did not start, or its changes are lost, for this reason. Nothing follows.
    Failed(String),
    /// The program does not get this variable.
    Withheld(String),
    /// The kernel has no Landlock.
    Unconfined,
    /// The program has room for the next piece of input. The first time, it has read all of the first.
    WantsInput,
    Output(#[serde(with = "serde_bytes")] Vec<u8>),
    Error(#[serde(with = "serde_bytes")] Vec<u8>),
    /// How many bytes of piped input the program read, or where it left the offset of a file.
    InputTaken(u64),
    Exited(u8),
    Killed(u8),
    /// How much the changes that follow add to the sandbox, so that too much is refused before any is made.
    Growth {
        bytes: u64,
        files: u64,
    },
    Change {
        #[serde(with = "serde_bytes")]
        path: Vec<u8>,
        seen: Seen,
        edit: Edit,
    },
    /// Part of the content of the last [`Edit::File`].
    Data(#[serde(with = "serde_bytes")] Vec<u8>),
    /// All went well, and nothing follows.
    Finished,
}

/// What was at a path when the program started, to tell whether the script has changed it since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Seen {
    Nothing,
    Directory,
    /// A file or link in the sandbox's memory.
    Own,
    /// A file or link of a mount's.
    Provided {
        size: u64,
        modified: Timestamp,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edit {
    Remove,
    /// Makes a directory that its owner can fill. Its own mode comes after its entries.
    Directory,
    /// `in_place` keeps the file that is there, with its other names and its readers.
    File {
        mode: u32,
        modified: Timestamp,
        size: u64,
        in_place: bool,
    },
    Symlink(#[serde(with = "serde_bytes")] Vec<u8>),
    /// Another name for the file at this path, which an earlier change wrote.
    Link(#[serde(with = "serde_bytes")] Vec<u8>),
    Fifo {
        mode: u32,
    },
    Attributes {
        mode: Option<u32>,
        modified: Option<Timestamp>,
    },
}
