//! Reaches the daemon, and starts it when there is none.

use std::io::{self, ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use rustix::net::{RecvFlags, recv};

use crate::forks::without_forks;
use crate::launcher::Launcher;
use crate::paths::{Paths, make_private};
use crate::protocol::{self, Opening, PATIENCE, Reply, Request};
use crate::{About, Result, files, reason};

pub(crate) const UNEXPECTED: &str = "the daemon gave an answer that does not fit the request";
const ENDED: &str = "the daemon ended before it answered";
const ATTEMPTS: usize = 3;

pub(crate) struct Client {
    pub(crate) paths: Paths,
    pub(crate) launcher: Launcher,
}

impl Client {
    /// `None` if no daemon is running.
    pub(crate) fn connect(&self) -> Result<Option<UnixStream>> {
        let open = |path| {
            let stream = UnixStream::connect(path)?;
            protocol::require_same_user(&stream)?;
            stream.set_read_timeout(Some(PATIENCE))?;
            stream.set_write_timeout(Some(PATIENCE)).map(|()| stream)
        };
        match self.paths.at_socket(open) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => Ok(None),
            result => result.map(Some).about(self.paths.socket().display()),
        }
    }

    /// Shells that come at once take turns by a lock, so all but the first find a daemon.
    fn connect_or_start(&self) -> Result<UnixStream> {
        if let Some(stream) = self.connect()? {
            return Ok(stream);
        }
        make_private(&self.paths.runtime)?;
        let turn = files::lock_within(&self.paths.runtime.join("start.lock"), PATIENCE)?;
        match self.connect()? {
            Some(stream) => Ok(stream),
            None if turn.is_none() => Err("another shell is taking too long to start the daemon".into()),
            None => self.start().and_then(|()| self.connect()?.ok_or("the daemon ended as it started".into())),
        }
    }

    /// The daemon closes its standard error once it is listening, or says there why it is not. The shell reaps it, like
    /// any child.
    fn start(&self) -> Result {
        let mut command = self.launcher.command(0o077);
        command.args(["daemon", "run"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let (mut daemon, mut complaint) =
            (without_forks(|| command.spawn()).about("cannot start the daemon")?, String::new());
        daemon.stderr.take().iter_mut().for_each(|errors| _ = errors.read_to_string(&mut complaint));
        match complaint.trim_end().trim_start_matches("tellin: daemon: ") {
            "" => Ok(()),
            complaint => Err(format!("cannot start the daemon: {complaint}")),
        }
    }

    /// Makes the one request of a new connection, and gives the first reply. `None` if the daemon ended without reading it.
    pub(crate) fn ask(&self, stream: &UnixStream, request: &Request) -> Result<Option<Reply>> {
        let key = std::fs::read_to_string(self.paths.key()).about(self.paths.key().display())?;
        let sent = match protocol::send(stream, &Opening { key, request }) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Err(explain(error)),
            sent => sent,
        };
        // A daemon that hangs up on a request says why first. A socket that closes with bytes unread resets the other end.
        match rustix::io::retry_on_intr(|| recv(stream, &mut [0], RecvFlags::PEEK)) {
            Err(rustix::io::Errno::CONNRESET) => Ok(None),
            Ok((0, _)) if sent.is_err() => Ok(None),
            Err(errno) => Err(explain(errno.into())),
            Ok(_) => next_reply(stream)?.ok_or(ENDED.into()).map(Some),
        }
    }

    /// Asks, starting the daemon if need be, and again if it was just ending. `prepare` runs once there is a daemon.
    pub(crate) fn open(&self, request: &Request, prepare: impl Fn() -> Result) -> Result<(Reply, UnixStream)> {
        for _ in 0..ATTEMPTS {
            let stream = self.connect_or_start()?;
            prepare()?;
            if let Some(reply) = self.ask(&stream, request)? {
                return Ok((reply, stream));
            }
        }
        Err(ENDED.into())
    }
}

/// `None` once the daemon has closed the connection.
pub(crate) fn next_reply(stream: &UnixStream) -> Result<Option<Reply>> {
    match protocol::receive(stream, u32::MAX).map_err(explain)? {
        Some(Reply::Refused(why)) => Err(why),
        reply => Ok(reply),
    }
}

fn explain(error: io::Error) -> String {
    match error.kind() {
        ErrorKind::WouldBlock => format!("the daemon has not answered in {} s", PATIENCE.as_secs()),
        _ => reason(error),
    }
}
