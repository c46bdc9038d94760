//! What shells and the daemon say to each other. A frame is a big-endian u32, and then that many bytes of JSON.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::jobs::store::Job;

const VERSION: u32 = 1;
/// Room for all the arguments and the environment that a program can be given.
pub(crate) const LONGEST_REQUEST: u32 = 16 << 20;
/// How long either side waits for the other, where an answer is due.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// A string where that is possible, and otherwise a list of numbers.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Bytes {
    Text(String),
    Other(Vec<u8>),
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Bytes {
        str::from_utf8(bytes).map_or_else(|_| Bytes::Other(bytes.to_vec()), |text| Bytes::Text(text.to_owned()))
    }
}

impl Bytes {
    pub(crate) fn as_bytes(&self) -> &[u8] {
        match self {
            Bytes::Text(text) => text.as_bytes(),
            Bytes::Other(bytes) => bytes,
        }
    }

    /// For a terminal: it cannot move the cursor, or fake a line.
    pub(crate) fn inert(&self) -> String {
        let mut shown = String::new();
        for chunk in self.as_bytes().utf8_chunks() {
            for letter in chunk.valid().chars() {
                if letter.is_control() { shown.extend(letter.escape_default()) } else { shown.push(letter) }
            }
            shown.extend(chunk.invalid().escape_ascii().map(char::from));
        }
        shown
    }
}

impl AsRef<OsStr> for Bytes {
    fn as_ref(&self) -> &OsStr {
        OsStr::from_bytes(self.as_bytes())
    }
}

/// A shell, as it describes itself.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Profile {
    pub(crate) id: u64,
    pub(crate) pid: u32,
    pub(crate) terminal: Option<Bytes>,
    pub(crate) directory: Bytes,
    pub(crate) is_busy: bool,
    pub(crate) tags: BTreeSet<String>,
    pub(crate) subscriptions: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Target {
    Shell(u64),
    Tag(String),
    All,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Submission {
    /// For people.
    pub(crate) command: Bytes,
    /// For tellin, after `--host`.
    pub(crate) arguments: Vec<Bytes>,
    pub(crate) directory: Bytes,
    pub(crate) environment: Vec<(Bytes, Bytes)>,
    pub(crate) umask: u32,
    pub(crate) keep_seconds: u64,
}

/// A connection's first frame.
#[derive(Serialize, Deserialize)]
pub(crate) struct Opening<R> {
    /// The contents of the key file. It keeps out a confined program that can reach the socket but read no file.
    pub(crate) key: String,
    pub(crate) request: R,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request {
    Status,
    Stop,
    /// For a shell, which a fork of it may need before the shell has joined.
    NewId,
    /// After `Id`, the shell sends [`Activity`] and the daemon sends `Message`, until either ends.
    Join(Profile),
    /// Replaces a shell's tags and subscriptions.
    Update(Profile),
    Shells,
    Send {
        from: u64,
        to: Target,
        text: Bytes,
        waits_for_prompt: bool,
    },
    Submit(Submission),
    Jobs,
    Job(u64),
    /// `Grown` comes now and after new output, and then `Job` at the end.
    Follow(u64),
    Kill {
        job: u64,
        signal: u8,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Activity {
    /// A command line starts, with its text unless that is private.
    Command(Option<Bytes>),
    Prompt {
        directory: Bytes,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Message {
    /// Such as `shell:1` or `job:2.ended`.
    pub(crate) source: String,
    pub(crate) text: Bytes,
    pub(crate) waits_for_prompt: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Status {
    pub(crate) pid: u32,
    pub(crate) release: String,
    pub(crate) seconds: u64,
    pub(crate) shells: usize,
    pub(crate) jobs: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reply {
    Done,
    Refused(String),
    Id(u64),
    Status(Status),
    Shells(Vec<Profile>),
    Message(Message),
    Jobs(Vec<Result<Job, String>>),
    Job(Job),
    Grown,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    body: T,
}

pub(crate) fn encode(version: u32, body: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&Versioned { version, body })
}

/// The inner error is the version of JSON that is not of the one wanted.
pub(crate) fn decode<T: DeserializeOwned>(wanted: u32, json: &[u8]) -> serde_json::Result<Result<T, u32>> {
    #[derive(Deserialize)]
    struct Head {
        version: u32,
    }
    match serde_json::from_slice::<Head>(json)?.version {
        version if version == wanted => serde_json::from_slice(json).map(|whole: Versioned<T>| Ok(whole.body)),
        version => Ok(Err(version)),
    }
}

pub(crate) fn send(mut stream: impl Write, body: &impl Serialize) -> io::Result<()> {
    let json = encode(VERSION, body)?;
    let length = u32::try_from(json.len()).map_err(io::Error::other)?;
    stream.write_all(&[&length.to_be_bytes(), &json[..]].concat())
}

/// `None` once the other side has closed. Memory grows with what arrives, not with what is announced.
pub(crate) fn receive<T: DeserializeOwned>(mut stream: impl Read, longest: u32) -> io::Result<Option<T>> {
    let mut length = [0; 4];
    match stream.read_exact(&mut length) {
        Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => return Ok(None),
        result => result?,
    }
    let length = u32::from_be_bytes(length);
    if length > longest {
        return Err(io::Error::other(format!("a message of {length} bytes is over the limit of {longest}")));
    }
    let mut json = Vec::with_capacity(length.min(4096) as usize);
    stream.take(length.into()).read_to_end(&mut json)?;
    // The parser's own words would repeat the message, which may hold secrets.
    match decode(VERSION, &json).map_err(|_| io::Error::other("a message was malformed"))? {
        Ok(body) => Ok(Some(body)),
        Err(version) => Err(io::Error::other(format!(
            "a message had version {version} of the protocol, not {VERSION}; end the older tellin"
        ))),
    }
}

/// Fails unless the process at the other end is this user's.
pub(crate) fn require_same_user(stream: &UnixStream) -> io::Result<()> {
    match peer(stream)? {
        user if user == rustix::process::geteuid().as_raw() => Ok(()),
        user => Err(io::Error::other(format!("the other end belongs to user {user}"))),
    }
}

#[cfg(target_os = "linux")]
fn peer(stream: &UnixStream) -> io::Result<u32> {
    Ok(rustix::net::sockopt::socket_peercred(stream)?.uid.as_raw())
}

#[cfg(not(target_os = "linux"))]
#[allow(unsafe_code)]
fn peer(stream: &UnixStream) -> io::Result<u32> {
    let (mut user, mut group) = (0, 0);
    // SAFETY: the descriptor is open, and both pointers are to live integers.
    let result = unsafe { libc::getpeereid(std::os::fd::AsRawFd::as_raw_fd(stream), &mut user, &mut group) };
    if result == 0 { Ok(user) } else { Err(io::Error::last_os_error()) }
}
