//! The daemon: a thread for each connection.

mod jobs;
mod shells;

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, RwLock};
use std::time::{Duration, Instant};

use self::jobs::Jobs;
use self::shells::Shells;
use crate::launcher::Launcher;
use crate::paths::{Paths, make_private};
use crate::protocol::{self, LONGEST_REQUEST, Opening, PATIENCE, Reply, Request, Status};
use crate::{About, Result, files, in_background, reason};

const ROUND: Duration = Duration::from_secs(5);
const ROUNDS_PER_SWEEP: u64 = 720;
/// With no shell and no running job for this long, the daemon ends.
const IDLE_SECONDS: u64 = 600;

struct Daemon {
    paths: Paths,
    key: String,
    started: Instant,
    /// Seconds from the start.
    last_used: AtomicU64,
    /// Held for reading while a job is being started, which ending must not cut in two.
    starting: RwLock<()>,
    shells: Arc<Shells>,
    jobs: Arc<Jobs>,
}

pub(crate) fn run(paths: Paths, launcher: Launcher) -> Result {
    // One that has just been stopped may hold it a moment longer.
    let sole = files::lock_within(&paths.runtime.join("daemon.lock"), Duration::from_secs(2))?;
    let _sole = sole.ok_or("one is running already")?;
    make_private(&paths.runtime)?;
    make_private(&paths.jobs)?;
    let mut random = [0; 16];
    File::open("/dev/urandom").and_then(|mut source| source.read_exact(&mut random)).about("/dev/urandom")?;
    let key = format!("{:032x}", u128::from_le_bytes(random));
    files::replace(&paths.key(), key.as_bytes(), false)?;
    let shells = Arc::new(Shells::new(paths.runtime.join("last-shell")));
    let jobs = Jobs::open(paths.jobs.clone(), launcher, shells.clone())?;
    _ = fs::remove_file(paths.socket());
    let listener = paths.at_socket(UnixListener::bind).about(paths.socket().display())?;
    fs::set_permissions(paths.socket(), fs::Permissions::from_mode(0o600)).about(paths.socket().display())?;
    let (last_used, starting) = Default::default();
    let daemon = Arc::new(Daemon { paths, key, started: Instant::now(), last_used, starting, shells, jobs });
    let keeper = daemon.clone();
    in_background(move || keeper.keep_house())?;
    tracing::info!(pid = std::process::id(), "started");
    rustix::stdio::dup2_stderr(File::create("/dev/null").about("/dev/null")?).about("standard error")?;
    loop {
        let daemon = daemon.clone();
        let accepted = listener.accept().map_err(reason);
        if let Err(problem) = accepted.and_then(|(stream, _)| in_background(move || daemon.serve(&stream))) {
            tracing::error!("cannot take a client: {problem}");
            std::thread::sleep(Duration::from_secs(1));
        }
    }
}

impl Daemon {
    fn keep_house(&self) {
        for round in 1.. {
            std::thread::sleep(ROUND);
            if round % ROUNDS_PER_SWEEP == 0 {
                // Listing them removes those whose time is up.
                _ = self.jobs.list();
            }
            if !self.is_reachable() {
                self.end("its socket is gone");
            } else if self.shells.count() + self.jobs.running() > 0 {
                self.note_use();
            } else if self.started.elapsed().as_secs() > self.last_used.load(Ordering::Relaxed) + IDLE_SECONDS {
                self.end("it is idle");
            }
        }
    }

    /// Not once the runtime directory has been cleared, as at the end of a login, or has become another daemon's.
    fn is_reachable(&self) -> bool {
        let is_ours = match fs::read(self.paths.key()) {
            Ok(key) => key == self.key.as_bytes(),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        };
        is_ours && self.paths.socket().exists()
    }

    fn note_use(&self) {
        self.last_used.store(self.started.elapsed().as_secs(), Ordering::Relaxed);
    }

    fn end(&self, why: &str) -> ! {
        let _no_more = self.starting.write();
        if self.is_reachable() {
            _ = fs::remove_file(self.paths.socket());
        }
        if self.paths.log.exists() {
            tracing::info!("ending: {why}");
        }
        std::process::exit(0)
    }

    fn serve(&self, stream: &UnixStream) {
        match self.admit(stream) {
            Ok(Some(request)) => {
                self.note_use();
                _ = protocol::send(stream, &self.answer(request, stream).unwrap_or_else(Reply::Refused));
            }
            Ok(None) => {}
            Err(error) => {
                let why = reason(error);
                tracing::warn!("dropped a client: {why}");
                _ = protocol::send(stream, &Reply::Refused(why));
            }
        }
    }

    fn admit(&self, stream: &UnixStream) -> io::Result<Option<Request>> {
        protocol::require_same_user(stream)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        match protocol::receive::<Opening<Request>>(stream, LONGEST_REQUEST)? {
            Some(opening) if !self.is_key(&opening.key) => Err(io::Error::other("the key is wrong")),
            opening => stream.set_read_timeout(None).map(|()| opening.map(|opening| opening.request)),
        }
    }

    /// It takes as long wherever the first difference is.
    fn is_key(&self, given: &str) -> bool {
        let difference = given.bytes().zip(self.key.bytes()).fold(0, |all, (given, own)| all | (given ^ own));
        given.len() == self.key.len() && difference == 0
    }

    /// Gives the last reply.
    fn answer(&self, request: Request, stream: &UnixStream) -> Result<Reply> {
        let done = |()| Reply::Done;
        match request {
            Request::Status => Ok(Reply::Status(Status {
                pid: std::process::id(),
                release: env!("CARGO_PKG_VERSION").to_owned(),
                seconds: self.started.elapsed().as_secs(),
                shells: self.shells.count(),
                jobs: self.jobs.running(),
            })),
            Request::Stop => {
                _ = protocol::send(stream, &Reply::Done);
                self.end("it was asked to")
            }
            Request::NewId => self.shells.new_id().map(Reply::Id),
            Request::Join(profile) => self.shells.attend(profile, stream).map(done),
            Request::Update(profile) => self.shells.update(profile).map(done),
            Request::Shells => Ok(Reply::Shells(self.shells.list())),
            Request::Send { from, to, text, waits_for_prompt } => {
                self.shells.send(from, &to, text, waits_for_prompt).map(done)
            }
            Request::Submit(submission) => {
                let _whole = self.starting.read();
                self.jobs.submit(submission).map(Reply::Id)
            }
            Request::Jobs => self.jobs.list().map(Reply::Jobs),
            Request::Job(id) => self.jobs.get(id).map(Reply::Job),
            Request::Follow(id) => self.jobs.follow(id, stream).map(Reply::Job),
            Request::Kill { job, signal } => self.jobs.kill(job, signal).map(done),
        }
    }
}
