//! The interactive shell's outer half: the line editor's thread, the history, and the terminal's modes and signals.

mod editor;
mod expansion;
mod history;
mod keys;
mod leaving;
mod messages;
mod modes;
mod painting;

use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fmt, io, thread};

use clap::ArgMatches;
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
use tellin::terminal::{Bell, Event, HistoryEntry, Request, Signal, Terminal};
use tellin::{Call, Policy};

use crate::{Refusal, flags, reason, script};

/// Room for the parser at its deepest, in an unoptimised build too.
const EDITOR_STACK: usize = 16 << 20;

/// Where the shell's commands act.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Sandbox,
    Host,
}

/// The terminal, for as long as a shell has it.
pub(crate) struct Console {
    place: Place,
    startup_file: Option<PathBuf>,
    requests: Sender<Request>,
    events: Mutex<Receiver<Event>>,
    signals: Mutex<Receiver<Signal>>,
    bell: Arc<OnceLock<Bell>>,
    /// The terminal has gone, or a signal has told the shell to leave.
    is_lost: AtomicBool,
}

/// Passes things to the shell's thread, and wakes it.
struct Post<T>(Sender<T>, Arc<OnceLock<Bell>>);

impl<T> Post<T> {
    fn send(&self, item: T) {
        if self.0.send(item).is_ok() {
            self.1.get().inspect(|bell| bell());
        }
    }
}

/// Calls `body` with the terminal, and puts its modes back however that ends.
pub(crate) fn with_console(
    place: Place,
    startup_file: Option<PathBuf>,
    body: impl FnOnce(Arc<Console>) -> Result<u8, Refusal>,
) -> Result<u8, Refusal> {
    let cannot = |error: io::Error| Refusal(2, format!("cannot use the terminal: {}", reason(&error)));
    let (bell, (requests, asked), (told, events), (sent, signals)) = (Arc::default(), channel(), channel(), channel());
    // On the host, the kernel takes the real signals itself.
    if place == Place::Sandbox {
        let mut arriving =
            signal_hook::iterator::Signals::new([SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2])
                .map_err(cannot)?;
        let post = Post(sent, Arc::clone(&bell));
        let named =
            |number| signal_hook::low_level::signal_name(number).and_then(|name| Signal::from_name(name.as_bytes()));
        let relay = move || arriving.forever().filter_map(named).for_each(|signal| post.send(signal));
        thread::Builder::new().spawn(relay).map_err(cannot)?;
    }
    let post = Post(told, Arc::clone(&bell));
    thread::Builder::new().stack_size(EDITOR_STACK).spawn(move || editor::serve(place, asked, post)).map_err(cannot)?;
    let (events, signals, is_lost) = (Mutex::new(events), Mutex::new(signals), AtomicBool::new(false));
    let _restores = modes::Restorer;
    body(Arc::new(Console { place, startup_file, requests, events, signals, bell, is_lost }))
}

/// One of tellin's files in the XDG directory that `variable` names, which is `usual` below the home directory.
fn user_file(variable: &str, usual: &str, name: &str) -> Option<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute(variable).or_else(|| Some(absolute("HOME")?.join(usual)))?.join("tellin").join(name))
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) fn rc_file() -> Option<PathBuf> {
    user_file("XDG_CONFIG_HOME", ".config", "rc")
}

/// An interactive shell in the sandbox that the flags describe.
pub(crate) fn in_sandbox(matches: &ArgMatches, policy: Policy, arguments: Vec<Vec<u8>>) -> Result<u8, Refusal> {
    if let Some(flag) = ["json", "record"].into_iter().find(|flag| flags::is_given(matches, flag)) {
        return Err(Refusal(2, format!("--{flag} needs a script: give one with -c, a file or a pipe")));
    }
    let sandbox = crate::sandbox(matches, policy)?;
    with_console(Place::Sandbox, None, |console| {
        let call = arguments.into_iter().fold(tellin::terminal::call(console.clone()), Call::arg);
        crate::run_in(sandbox, script::with_flags(call, matches), matches, |sandbox| {
            // After a hang-up there is nobody to ask, and a job may have ended the shell under the editor.
            let is_editing = crossterm::terminal::is_raw_mode_enabled().unwrap_or(true);
            if is_editing || console.is_lost.load(Ordering::Relaxed) {
                Ok(())
            } else {
                leaving::offer_review(sandbox, matches)
            }
        })
    })
}

impl Terminal for Console {
    fn open(&self, bell: Bell) {
        modes::remember();
        self.bell.get_or_init(|| bell);
    }

    fn send(&self, request: Request) {
        // If the editor has gone, `receive` says so.
        let _ = self.requests.send(request);
    }

    fn receive(&self) -> Option<Event> {
        let event = match self.events.lock().ok()?.try_recv() {
            Err(std::sync::mpsc::TryRecvError::Empty) => return None,
            received => received.unwrap_or(Event::Lost),
        };
        self.is_lost.fetch_or(matches!(event, Event::Lost), Ordering::Relaxed);
        Some(event)
    }

    fn signal(&self) -> Option<Signal> {
        // As in bash, SIGTERM ends neither the shell nor its command.
        let signal = self.signals.lock().ok()?.try_iter().find(|signal| *signal != Signal::TERM)?;
        self.is_lost.fetch_or(!matches!(signal, Signal::INT | Signal::QUIT | Signal::TSTP), Ordering::Relaxed);
        Some(signal)
    }

    fn before_prompt(&self, directory: &[u8]) {
        messages::before_prompt(directory);
    }

    fn before_command(&self, line: &[u8]) {
        messages::before_command(line);
    }

    fn startup_file(&self) -> Option<Vec<u8>> {
        self.startup_file.clone().map(|path| path.into_os_string().into_vec())
    }

    fn history(&self, count: usize) -> Option<Vec<HistoryEntry>> {
        // The file is the host's, and no grant shows it to a sandbox.
        (self.place == Place::Host).then(|| history::latest(self.place, count)).flatten()
    }

    fn functions(&self) -> Vec<&'static str> {
        keys::function_names()
    }

    fn options_of(&self, command: &[u8]) -> Vec<String> {
        tellin::terminal::options_of(command)
    }
}

impl fmt::Debug for Console {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Console").finish_non_exhaustive()
    }
}
