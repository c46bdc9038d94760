//! One run of a program, from start to end, on a thread of its own.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, PoisonError};
use std::thread::JoinHandle;

use tellin_kernel::host_program::{Launch, Reply, Running};
use tellin_kernel::{CallOptions, Errno, Kernel, Limits, Process, Remote, Result, Signal, Stream};

use super::layout::{Layout, View};
use super::stage::Stage;
use super::streams::{GIVE_UP, MAKE_ROOM, Streams, TAKE_INPUT};
use super::supervisor::{self, END_ALL, Plan, Report};
use super::{ProgramLauncher, System, Trouble, as_bytes, as_path, changes, confinement, environment, staging};
use crate::{Cancellation, Input, Output, Session};

/// No file may grow past the `disk` limit or this, whichever is more: temporary files need not fit the sandbox.
const LARGEST_FILE: u64 = 1 << 30;

/// How the sandbox reaches the thread and the supervisor. It holds both ends of each pipe, so no write raises a signal.
struct Controls {
    orders: (PipeReader, PipeWriter),
    nudges: (PipeReader, PipeWriter),
    /// The first signal that came, which ends the run if the program has not started.
    first_signal: AtomicU8,
    staging: Arc<Cancellation>,
    collecting: Arc<Cancellation>,
}

/// A full pipe has thousands of signals waiting, and its reader is at work on them.
fn send(pipe: &(PipeReader, PipeWriter), byte: u8) {
    let _ = (&pipe.1).write(&[byte]);
}

pub(super) struct Guard {
    controls: Arc<Controls>,
    thread: Option<JoinHandle<()>>,
}

impl Running for Guard {
    fn signal(&self, signal: Signal) {
        let _ = self.controls.first_signal.compare_exchange(0, signal.number(), Ordering::AcqRel, Ordering::Acquire);
        self.controls.staging.cancel();
        send(&self.controls.orders, signal.number());
    }

    fn close(&self, stream: Stream) {
        send(&self.controls.nudges, stream as u8);
    }

    fn make_room(&self) {
        send(&self.controls.nudges, MAKE_ROOM);
    }

    fn take_input(&self) {
        send(&self.controls.nudges, TAKE_INPUT);
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.controls.staging.cancel();
        self.controls.collecting.cancel();
        send(&self.controls.nudges, GIVE_UP);
        self.thread.take().map(JoinHandle::join);
    }
}

pub(super) fn start(launcher: Arc<ProgramLauncher>, launch: Launch, remote: Remote<Reply>) -> Result<Guard, Trouble> {
    let (orders, nudges) = (io::pipe()?, io::pipe()?);
    rustix::io::ioctl_fionbio(&orders.1, true).system()?;
    let (first_signal, staging, collecting) = Default::default();
    let controls = Arc::new(Controls { orders, nudges, first_signal, staging, collecting });
    let (shared, idle) = (controls.clone(), launcher.stages.take_idle());
    let work = move || {
        let mut run = Run { launcher: &launcher, controls: &shared, launch, remote };
        let result = idle.map_or_else(|| launcher.stages.make(), Ok).and_then(|mut stage| {
            let result = run.on(&mut stage);
            launcher.stages.give_back(stage);
            result
        });
        if let Err(Trouble(reason)) = result {
            let _ = run.remote.replies.send(Reply::Failed(reason));
        }
    };
    let thread = std::thread::Builder::new().name("tellin-program".to_owned()).spawn(work)?;
    Ok(Guard { controls, thread: Some(thread) })
}

/// Reads the sandbox as it was when the run began, whatever the modes of its files.
fn within<T>(
    sandbox: &Kernel,
    cancellation: &Arc<Cancellation>,
    body: impl FnOnce(&Process) -> Result<T, Trouble>,
) -> Result<T, Trouble> {
    let session = Rc::new(Session::new(Input::default(), Output::Capture(Some(0)), None, Some(cancellation.clone())));
    let limits = Limits { timeout: None, memory: None, disk: None, files: None, ..Limits::default() };
    let mut result = Err(Errno::Stopped.into());
    let report = sandbox.clone().call(session, CallOptions { limits, ..CallOptions::default() }, |process| {
        process.overlook_modes();
        result = process.yield_now().map_err(Trouble::from).and_then(|()| body(process));
        0
    });
    report.stop.map_or(result, |stop| Err(Trouble(stop.message)))
}

struct Run<'a> {
    launcher: &'a ProgramLauncher,
    controls: &'a Controls,
    launch: Launch,
    remote: Remote<Reply>,
}

/// Why a program did not run in some view.
enum Setback {
    /// A plainer view may do.
    View(Trouble),
    Final(Trouble),
}

impl<Error: Into<Trouble>> From<Error> for Setback {
    fn from(error: Error) -> Setback {
        Setback::Final(error.into())
    }
}

impl Run<'_> {
    /// Tries each view in turn. Once a program has had namespaces, none is ever run without.
    fn on(&mut self, stage: &mut Stage) -> Result<(), Trouble> {
        let launcher = self.launcher;
        // The script chose a built program's path, so that must not decide what it sees of the host.
        let built = Some(self.launch.name.clone()).filter(|name| name.starts_with(b"/"));
        let program = launcher.file_of(if built.is_some() { b"sh" } else { &self.launch.name }).ok_or(Errno::ENOENT)?;
        let known_view = || launcher.view.lock().unwrap_or_else(PoisonError::into_inner);
        let known = *known_view();
        let best = || if supervisor::can_take(&confinement::trial_steps()) { View::Layered } else { View::Plain };
        let (mut view, mut is_first) = (known.unwrap_or_else(best), true);
        loop {
            let (root, times) = (stage.root(), self.launch.virtual_times.as_ref());
            let staged = within(&self.launch.sandbox, &self.controls.staging, |process| {
                let layout = Layout::new(launcher, process, &program, root, view);
                Ok((staging::update(stage, process, &layout, times), layout))
            });
            if let (Err(_), signal @ 1..) = (&staged, self.controls.first_signal.load(Ordering::Acquire)) {
                self.remote.replies.send(Reply::Killed(signal))?;
                return Ok(self.remote.replies.send(Reply::Finished)?);
            }
            let (staged, layout) = staged?;
            let program = match &built {
                Some(path) if layout.is_hosts(as_path(path)) => return Err(Trouble::new("start", path, Errno::EACCES)),
                Some(path) => as_path(&layout.outward(path)).to_owned(),
                None => program.clone(),
            };
            let outcome = match staged {
                Ok(()) => self.execute(stage, &layout, &program, &mut is_first),
                Err(trouble) if layout.view == View::Layered => Err(Setback::View(trouble)),
                Err(trouble) => return Err(trouble),
            };
            view = match (outcome, layout.view) {
                (Ok(()), _) => {
                    known_view().get_or_insert(view);
                    return within(&self.launch.sandbox, &self.controls.collecting, |process| {
                        changes::send(stage, process, &layout, self.launch.limits.files, &self.remote.replies)
                    });
                }
                (Err(Setback::View(_)), View::Layered) => View::Mapped,
                (Err(Setback::View(_)), View::Mapped) if known.is_none() => View::Plain,
                (Err(Setback::View(trouble) | Setback::Final(trouble)), _) => return Err(trouble),
            };
        }
    }

    /// Runs the program to its end, and sends all but its changes. Warnings are sent only if this `is_first`.
    fn execute(&mut self, stage: &Stage, layout: &Layout, program: &Path, is_first: &mut bool) -> Result<(), Setback> {
        let (launcher, launch, replies) = (self.launcher, &self.launch, self.remote.replies.clone());
        let (rules, surroundings) = (&launcher.rules, launcher.surroundings());
        let set_up = |errno: Errno| {
            // A script can cause these, and must not get less confinement by that.
            let is_final =
                layout.view == View::Mapped && matches!(errno, Errno::ENAMETOOLONG | Errno::ENOTDIR | Errno::ELOOP);
            (if is_final { Setback::Final } else { Setback::View })(Trouble(format!(
                "cannot set up its namespaces: {errno}"
            )))
        };
        let steps = confinement::steps(layout, stage, surroundings, rules.allows_network).map_err(set_up)?;
        let ruleset = confinement::ruleset(layout, rules.allows_network);
        let ruleset = ruleset.map_err(|error| Trouble(format!("cannot confine it: {error}")))?;
        if ruleset.is_none() && rules.requires_confinement {
            return Err(Trouble("cannot confine it, and --require-confinement is set".to_owned()).into());
        }
        let (variables, withheld) = environment::variables(launch, surroundings, layout)?;
        if std::mem::take(is_first) {
            let mut warnings =
                withheld.into_iter().map(Reply::Withheld).chain(ruleset.is_none().then_some(Reply::Unconfined));
            warnings.try_for_each(|warning| replies.send(warning))?;
        }
        // A program that finds its own files by its name has to find them on `PATH`.
        let is_on_path =
            super::search(as_path(&launch.name).as_os_str(), &surroundings.search_path).as_deref() == Some(program);
        let arguments =
            environment::arguments(if is_on_path { &launch.name } else { as_bytes(program) }, launch, layout)?;
        let mut streams = Streams::new(&launch.input, launch.merges_output)?;
        let (mut reports, report) = io::pipe()?;
        let started = supervisor::start(&Plan {
            streams: streams.program_ends(),
            control: self.controls.orders.0.as_fd(),
            report: report.as_fd(),
            ruleset: ruleset.as_ref().map(AsFd::as_fd),
            lock: stage.directory.as_fd(),
            steps: &steps,
            shares_network: rules.allows_network,
            directory: &confinement::c_path(as_path(&layout.outward(&launch.directory)))?,
            program: &confinement::c_path(program)?,
            arguments: &arguments,
            variables: &variables,
            umask: launch.umask,
            niceness: launch.niceness,
            ignored_signals: &launch.ignored_signals.iter().map(|signal| signal.number().into()).collect::<Vec<_>>(),
            largest_file: launch.limits.disk.map(|disk| disk.max(LARGEST_FILE).saturating_add(1)),
        });
        let supervisor =
            started.system().map_err(|errno| if steps.is_empty() { errno.into() } else { set_up(errno) })?;
        drop(report);
        let mut message = [0; 2];
        // Input is left where it is until it is known that this view is the last.
        let has_started = reports.read_exact(&mut message).ok().and_then(|()| Report::decode(message));
        let relayed = match has_started {
            Some((Report::Started, _)) => streams
                .relay(&mut self.remote, &self.controls.nudges.0, &reports)
                .map(|()| reports.read_exact(&mut message).ok().and_then(|()| Report::decode(message))),
            other => Ok(other),
        };
        if relayed.is_err() {
            // The pipe does not block, and this order must not be lost.
            while (&self.controls.orders.1).write(&[END_ALL]).is_err() {
                std::thread::yield_now();
            }
        }
        drop(supervisor);
        let errno = |number: u8| Errno::from(io::Error::from_raw_os_error(number.into()));
        match relayed? {
            Some((Report::SetUpFailed, number)) if !steps.is_empty() => Err(set_up(errno(number))),
            Some((Report::EnterFailed, number)) => {
                Err(Trouble::new("start in", &launch.directory, errno(number)).into())
            }
            Some(ending @ (Report::Exited | Report::Killed, _)) => Ok(streams.finish(ending, &replies)?),
            Some((_, number)) => Err(Trouble::new("start", as_bytes(program), errno(number)).into()),
            None => Err(Trouble("its supervisor was killed".to_owned()).into()),
        }
    }
}
