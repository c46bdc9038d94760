//! This process as one of the daemon's shells.

use std::ffi::OsString;
use std::io;
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Duration;

use crate::client::{Client, UNEXPECTED, next_reply};
use crate::forks::{self, without_forks};
use crate::launcher::Launcher;
use crate::paths::Paths;
use crate::protocol::{self, Activity, Message, Profile, Reply, Request};
use crate::{Result, in_background, lock, log, reason};

/// Past this, the shell stops reading, and in the end senders are refused.
const MOST_QUEUED: usize = 1000;
/// The longest that a daemon which has hung can hold up a prompt or an exit.
const MOMENT: Duration = Duration::from_secs(1);

static SHELL: OnceLock<Shell> = OnceLock::new();

pub struct Settings<'a> {
    /// tellin's whole command line.
    pub arguments: &'a [OsString],
    /// What jobs get for `--dialect`.
    pub dialect: &'static str,
}

#[derive(Default)]
struct Inbox {
    lines: Vec<String>,
    /// While the prompt is up, every message is queued, and this tells the editor.
    at_prompt: Option<fn()>,
    has_prompts: bool,
    is_leaving: bool,
    listeners: usize,
    /// How many messages have come in all.
    heard: u64,
}

struct Session {
    profile: Profile,
    stream: Option<Arc<UnixStream>>,
}

pub struct Shell {
    /// With the id, which is 0 until the shell or one of its forks needs it.
    client: Result<(Client, &'static AtomicU64)>,
    /// A fork has another. It can make requests, but has no connection of its own and touches no lock but `session`.
    pid: u32,
    pub(crate) dialect: &'static str,
    session: Mutex<Session>,
    /// Held while joining, which can take long, so that `session` never is.
    joining: Mutex<()>,
    inbox: Mutex<Inbox>,
    inbox_changed: Condvar,
}

fn print(line: &str) {
    let line = format!("{line}\n");
    let mut rest = line.as_bytes();
    // The standard library would take a lock, which a fork could inherit.
    while let Ok(count @ 1..) = rustix::io::retry_on_intr(|| rustix::io::write(rustix::stdio::stderr(), rest)) {
        rest = &rest[count..];
    }
}

impl Shell {
    /// Call it as a `--host` shell starts. It neither starts the daemon nor connects to it.
    pub fn prepare(Settings { arguments, dialect }: Settings<'_>) -> &'static Shell {
        SHELL.get_or_init(|| {
            let paths = Paths::from_environment().inspect(log::start);
            let terminal = rustix::termios::ttyname(io::stdin(), Vec::new()).ok();
            let profile = Profile {
                id: 0,
                pid: std::process::id(),
                terminal: terminal.map(|name| name.as_bytes().into()),
                directory: std::env::current_dir().unwrap_or_default().as_os_str().as_encoded_bytes().into(),
                is_busy: true,
                tags: Default::default(),
                subscriptions: Default::default(),
            };
            Shell {
                client: paths
                    .and_then(|paths| Ok((Client { paths, launcher: Launcher::new(arguments)? }, forks::prepare()?))),
                pid: profile.pid,
                dialect,
                session: Mutex::new(Session { profile, stream: None }),
                joining: Mutex::default(),
                inbox: Mutex::default(),
                inbox_changed: Condvar::new(),
            }
        })
    }

    /// `None` unless this process is a `--host` shell outside posix mode.
    pub fn get() -> Option<&'static Shell> {
        SHELL.get()
    }

    /// Call it before each prompt. It prints the messages that have waited. Until the next command, `wake` is called
    /// when there are more to take; without it they wait too. The first call starts the daemon, in the background.
    pub fn prompting(&'static self, directory: &[u8], wake: Option<fn()>) {
        self.take_messages().iter().for_each(|line| print(line));
        let mut inbox = lock(&self.inbox);
        let is_first = !inbox.has_prompts;
        (inbox.has_prompts, inbox.at_prompt) = (true, wake);
        drop(inbox);
        let is_told = self.with_session(|session| {
            (session.profile.directory, session.profile.is_busy) = (directory.into(), false);
            session.tell(&Activity::Prompt { directory: directory.into() })
        });
        if !is_told {
            // Later prompts only look for a daemon, so that one that was stopped stays so.
            _ = in_background(move || self.join(is_first).inspect_err(|problem| tracing::warn!("{problem}")));
        }
    }

    /// The lines to show.
    pub fn take_messages(&self) -> Vec<String> {
        let lines = std::mem::take(&mut lock(&self.inbox).lines);
        self.inbox_changed.notify_all();
        lines
    }

    /// Call it as each command line starts. As in the history, one that starts with a space is private.
    pub fn running(&self, line: &[u8]) {
        lock(&self.inbox).at_prompt = None;
        let is_public = !line.starts_with(b" ") && !line.trim_ascii().is_empty();
        self.with_session(|session| {
            session.profile.is_busy = true;
            session.tell(&Activity::Command(is_public.then(|| line.trim_ascii_end().into())));
        });
    }

    /// Call it as the shell exits. It prints the messages that are still waiting.
    pub fn leave(&self) {
        self.with_session(|session| session.stream.take()).inspect(|stream| drop(stream.shutdown(Shutdown::Write)));
        let mut inbox = lock(&self.inbox);
        (inbox.at_prompt, inbox.is_leaving) = (None, true);
        inbox.lines.drain(..).for_each(|line| print(&line));
        self.inbox_changed.notify_all();
        // The daemon hangs up once it has passed on what it holds.
        while inbox.listeners > 0 {
            let heard = inbox.heard;
            match self.inbox_changed.wait_timeout_while(inbox, MOMENT, |inbox| inbox.listeners > 0) {
                Ok((later, _)) if later.heard != heard => inbox = later,
                _ => break,
            }
        }
    }

    pub(crate) fn client(&self) -> Result<&Client> {
        self.client.as_ref().map(|(client, _)| client).map_err(String::clone)
    }

    fn shared_id(&self) -> Result<&AtomicU64> {
        self.client.as_ref().map(|(_, id)| *id).map_err(String::clone)
    }

    fn with_session<T>(&self, work: impl FnOnce(&mut Session) -> T) -> T {
        without_forks(|| work(&mut lock(&self.session)))
    }

    fn is_fork(&self) -> bool {
        self.pid != std::process::id()
    }

    /// In a new fork, which must not keep the shell listed once that has gone.
    #[allow(unsafe_code)]
    pub(crate) fn part_from_parent(&self) {
        if let Some(stream) = lock(&self.session).stream.take() {
            // SAFETY: its other owner is a thread that the fork lacks, and this one is forgotten.
            unsafe { libc::close(stream.as_raw_fd()) };
            std::mem::forget(stream);
        }
    }

    fn obtain_id(&self) -> Result<u64> {
        let (client, shared) = (self.client()?, self.shared_id()?);
        if shared.load(SeqCst) == 0 {
            let (Reply::Id(id), _) = client.open(&Request::NewId, || Ok(()))? else {
                return Err(UNEXPECTED.into());
            };
            _ = shared.compare_exchange(0, id, SeqCst, SeqCst);
        }
        Ok(shared.load(SeqCst))
    }

    fn is_joined(&self) -> bool {
        use rustix::net::{RecvFlags, recv};
        // The listener may not have seen yet that the daemon has gone.
        let is_open = |stream| !matches!(recv(stream, &mut [0], RecvFlags::PEEK | RecvFlags::DONTWAIT), Ok((0, _)));
        self.with_session(|session| session.stream.clone()).as_deref().is_some_and(is_open)
    }

    fn join(&'static self, may_start: bool) -> Result {
        if self.is_fork() {
            return Ok(());
        }
        let (_turn, client) = (lock(&self.joining), self.client()?);
        if self.is_joined() || (!may_start && client.connect()?.is_none()) {
            return Ok(());
        }
        let request = Request::Join(Profile { id: self.obtain_id()?, ..self.profile() });
        let (Reply::Id(id), stream) = client.open(&request, || Ok(()))? else { return Err(UNEXPECTED.into()) };
        let stream = Arc::new(stream);
        self.shared_id()?.store(id, SeqCst);
        stream.set_read_timeout(None).and(stream.set_write_timeout(Some(MOMENT))).map_err(reason)?;
        self.with_session(|session| {
            (session.profile.id, session.stream) = (id, Some(stream.clone()));
            // The shell may have gone on meanwhile.
            let Profile { is_busy, directory, .. } = session.profile.clone();
            session.tell(&if is_busy { Activity::Command(None) } else { Activity::Prompt { directory } });
        });
        lock(&self.inbox).listeners += 1;
        in_background(move || self.listen(&stream)).map(drop)
    }

    fn listen(&self, stream: &Arc<UnixStream>) {
        while let Ok(Some(Reply::Message(message))) = next_reply(stream) {
            self.deliver(message);
        }
        self.with_session(|session| session.stream.take_if(|current| Arc::ptr_eq(current, stream)));
        lock(&self.inbox).listeners -= 1;
        self.inbox_changed.notify_all();
    }

    fn deliver(&self, Message { source, text, waits_for_prompt }: Message) {
        let line = format!("[{source}] {}", text.inert());
        let has_room = self.inbox_changed.wait_while(lock(&self.inbox), |inbox| inbox.lines.len() >= MOST_QUEUED);
        let mut inbox = has_room.unwrap_or_else(|poisoned| poisoned.into_inner());
        inbox.heard += 1;
        // A script has no prompt, so the events that it asked for come at once.
        let is_wanted_now = !inbox.has_prompts && source.contains('.');
        match inbox.at_prompt {
            Some(wake) => {
                inbox.lines.push(line);
                wake();
            }
            None if waits_for_prompt && !is_wanted_now && !inbox.is_leaving => inbox.lines.push(line),
            None => {
                drop(inbox);
                print(&line);
            }
        }
    }

    pub(crate) fn profile(&self) -> Profile {
        self.with_session(|session| session.profile.clone())
    }

    /// Joins, starting the daemon if need be.
    pub(crate) fn id(&'static self) -> Result<u64> {
        self.join(true).and_then(|()| self.obtain_id())
    }

    /// Makes a request as one of the daemon's shells, and gives the connection for further replies.
    pub(crate) fn open(&'static self, request: &Request) -> Result<(Reply, UnixStream)> {
        self.client()?.open(request, || self.join(true))
    }

    pub(crate) fn ask(&'static self, request: &Request) -> Result<Reply> {
        self.open(request).map(|(reply, _)| reply)
    }

    /// Changes the tags or subscriptions, here only if the daemon has agreed.
    pub(crate) fn update(&'static self, change: impl FnOnce(&mut Profile) -> Result) -> Result {
        if self.is_fork() {
            return Err("only the shell itself can change that, not one of its jobs or pipelines".into());
        }
        self.join(true)?;
        let mut profile = self.profile();
        change(&mut profile)?;
        self.ask(&Request::Update(profile.clone()))?;
        self.with_session(|Session { profile: own, .. }| {
            (own.tags, own.subscriptions) = (profile.tags, profile.subscriptions)
        });
        Ok(())
    }
}

impl Session {
    /// Whether there was a daemon to tell.
    fn tell(&mut self, activity: &Activity) -> bool {
        let failed = self.stream.take_if(|stream| protocol::send(&**stream, activity).is_err());
        failed.iter().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
        self.stream.is_some()
    }
}
