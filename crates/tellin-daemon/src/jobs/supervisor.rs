//! The process that runs one job, stores its output, and records how it ended.
//!
//! The job writes to pipes, not to the file, so that `> /dev/stdout` cannot cut short what is stored.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};
use serde::{Deserialize, Serialize};

use super::output::{self, LONGEST_PIECE};
use super::store::{Ending, Folder};
use crate::launcher::Launcher;
use crate::protocol::{self, Bytes, Submission};
use crate::{About, Result, in_background, now, reason};

/// After `KILL`, how long a process that has left the job's group may keep its output open.
const GRACE: Duration = Duration::from_millis(500);
const CANNOT_RUN: u8 = 126;

#[derive(Serialize, Deserialize)]
struct Order {
    folder: Bytes,
    submission: Submission,
}

enum Event {
    Output(u8, Vec<u8>),
    /// One of the two streams, or the job's first process.
    Ended,
    Signal(u8),
}

/// Starts a supervisor. Its fifos are open before it runs, as its standard output and error, so neither a signal nor
/// its own death can be missed.
pub(crate) fn start(launcher: &Launcher, folder: &Folder, submission: Submission) -> Result<Child> {
    File::create_new(folder.output()).about(folder.output().display())?;
    let fifo = |path: std::path::PathBuf, flags| {
        make_fifo(&path).about(path.display())?;
        rustix::fs::open(&path, OFlags::RDWR | OFlags::CLOEXEC | flags, Mode::empty()).about(path.display())
    };
    let mut command = launcher.command(0o077);
    command.stdout(fifo(folder.bell(), OFlags::NONBLOCK)?).stderr(fifo(folder.signals(), OFlags::empty())?);
    let mut child = command.args(["daemon", "supervise"]).stdin(Stdio::piped()).spawn().about("cannot start a job")?;
    let order = Order { folder: folder.0.as_os_str().as_encoded_bytes().into(), submission };
    if let Some(Err(error)) = child.stdin.take().map(|input| protocol::send(input, &order)) {
        _ = child.wait();
        return Err(error).about("cannot start a job");
    }
    Ok(child)
}

#[allow(unsafe_code)]
fn make_fifo(path: &std::path::Path) -> io::Result<()> {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the path is a C string that outlives the call. rustix has no such call on macOS.
    if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub(crate) fn run(launcher: &Launcher) -> Result {
    let signals = File::from(rustix::io::fcntl_dupfd_cloexec(io::stderr(), 3).about("standard error")?);
    // A complaint must not be read back as signals.
    rustix::stdio::dup2_stderr(File::create("/dev/null").about("/dev/null")?).about("standard error")?;
    let order = protocol::receive(io::stdin(), u32::MAX).map_err(reason)?;
    let Order { folder, submission } = order.ok_or("no job was given")?;
    let folder = Folder(AsRef::<OsStr>::as_ref(&folder).into());
    let ending = supervise(launcher, &folder, submission, signals).unwrap_or_else(|problem| Ending {
        time: now(),
        status: Some(CANNOT_RUN),
        is_killed: false,
        problem: Some(problem),
    });
    folder.write_ending(&ending).inspect_err(|problem| tracing::error!("{problem}"))
}

/// Passes on what can be read, until its end.
fn pump(
    mut source: impl Read + Send + 'static,
    events: SyncSender<Event>,
    size: usize,
    event: impl Fn(&[u8]) -> Event + Send + 'static,
) -> Result {
    let work = move || {
        let mut buffer = vec![0; size];
        loop {
            match source.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return events.send(Event::Ended),
                Ok(count) => events.send(event(&buffer[..count]))?,
            }
        }
    };
    in_background(work).map(drop)
}

/// As with `$(…)`, the job lasts until its shell has exited and its output is closed.
fn supervise(launcher: &Launcher, folder: &Folder, submission: Submission, signals: File) -> Result<Ending> {
    let Submission { arguments, directory, environment, umask, .. } = submission;
    let file = File::options().append(true).open(folder.output()).about(folder.output().display())?;
    let ((output, output_end), (errors, errors_end)) = (io::pipe().about("pipe")?, io::pipe().about("pipe")?);
    let mut command = launcher.command(umask);
    command.arg("--host").args(arguments).env_clear().envs(environment).current_dir(AsRef::<OsStr>::as_ref(&directory));
    let child = command.stdin(Stdio::null()).stdout(output_end).stderr(errors_end).spawn();
    drop(command);
    let mut child = child.about(format_args!("cannot start in {}", directory.inert()))?;
    let (pid, (events, heard)) = (Pid::from_child(&child), sync_channel(16));
    pump(output, events.clone(), LONGEST_PIECE, |bytes| Event::Output(1, bytes.to_vec()))?;
    pump(errors, events.clone(), LONGEST_PIECE, |bytes| Event::Output(2, bytes.to_vec()))?;
    pump(signals, events.clone(), 1, |bytes| Event::Signal(bytes[0]))?;
    in_background(move || {
        // It is reaped last, so that no other group can take its number while a signal may still be sent.
        let wait = || rustix::process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        _ = rustix::io::retry_on_intr(wait);
        events.send(Event::Ended)
    })?;
    let (mut open, mut problem, mut deadline, mut is_signalled) = (3, None, None::<Instant>, false);
    while open > 0 {
        let event = match deadline {
            None => heard.recv().ok(),
            Some(time) => time.checked_duration_since(Instant::now()).and_then(|left| heard.recv_timeout(left).ok()),
        };
        match event {
            None => break,
            Some(Event::Ended) => open -= 1,
            Some(Event::Output(stream, bytes)) if problem.is_none() => {
                let stored = output::append(&file, stream, &bytes);
                problem = stored.about("the rest of its output could not be stored").err();
                // If the fifo is full, the bell is ringing already.
                _ = rustix::io::write(io::stdout(), b".");
            }
            Some(Event::Output(..)) => {}
            Some(Event::Signal(number)) => {
                let Some(signal) = Signal::from_named_raw(number.into()) else { continue };
                _ = rustix::process::kill_process_group(pid, signal);
                is_signalled = true;
                deadline = deadline.or((signal == Signal::KILL).then(|| Instant::now() + GRACE));
            }
        }
    }
    let exit = child.wait().about("cannot learn its status")?;
    let status = exit.code().or(exit.signal().map(|signal| 128 + signal)).map(|status| status as u8);
    let problem = problem.or(file.sync_data().about("its output could not be stored").err());
    let is_killed = exit.signal().is_some() || (is_signalled && status > Some(128));
    Ok(Ending { time: now(), status, is_killed, problem })
}
