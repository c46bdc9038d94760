//! Branches: pieces of one call that run side by side, each on a fork of the sandbox and on a real thread.
//!
//! A branch is a call of its own, with its own scheduler, journal and random stream, under the budget of the call that
//! started it. Its parent takes its output and its changes in the order that the branches were started, and journals
//! only when each was ready. So a replay runs the branches again, and meets them at the same points.

pub(crate) mod desk;
mod forks;
pub(crate) mod link;
pub(crate) mod shares;
mod worker;

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use self::desk::Desk;
use self::link::{Link, Message, Output};
use self::worker::{Job, Report};
pub use crate::filesystem::Clash;
use crate::filesystem::{Claims, Filesystem};
use crate::journal::{Polled, Question};
use crate::memory::{self, Charge};
use crate::{Errno, Fd, Limit, Process, Result, STDERR, STDOUT, Stop, StopKind, Stream, Wait, fuel};

/// How many branches may be started and not yet taken, for each thread, so that a slow one holds up few others.
const AHEAD: usize = 4;
const BRANCH_CHARGE: usize = 2 << 10;
/// The first stretch of virtual time that a parent lets its other tasks have while it waits. Each next one is longer.
const FIRST_STEP: Duration = Duration::from_millis(10);

/// What each branch runs, given its item. It gives the status.
pub type Body = Arc<dyn Fn(&Process, &[u8]) -> u8 + Send + Sync>;

/// How a branch ended. Its changes have been kept if the status is 0 and there is no clash.
pub struct Ending {
    pub item: Arc<[u8]>,
    pub status: u8,
    pub clash: Option<Clash>,
    /// Whether it has changed an `rw` mount, which stays changed in any case.
    pub wrote_through: bool,
}

struct Started {
    item: Arc<[u8]>,
    link: Arc<Link>,
    /// The files as they were at the fork.
    base: Filesystem,
    _charge: Charge,
}

/// Dropping this ends the branches that have not been taken, and drops their changes.
pub struct Branches<'p> {
    process: &'p Process,
    /// Held until the threads have ended, so that what it owns is released by the meter that was charged for it.
    body: Body,
    most_threads: usize,
    desk: Arc<Desk>,
    jobs: Option<Sender<Job>>,
    queue: Arc<Mutex<Receiver<Job>>>,
    threads: Vec<JoinHandle<()>>,
    started: VecDeque<Started>,
    /// In its place on the real machine.
    forked: VecDeque<forks::Forked>,
    taken: usize,
    claims: Claims,
}

impl<'p> Branches<'p> {
    pub fn new(process: &'p Process, most_threads: usize, body: Body) -> Branches<'p> {
        let call = process.call();
        let own = || call.desk.get_or_init(|| Arc::new(Desk::new(call.broker.host.bell()))).clone();
        let (desk, (jobs, queue)) = (desk::current().unwrap_or_else(own), channel());
        let (jobs, queue) = (Some(jobs), Arc::new(Mutex::new(queue)));
        let (threads, started, forked, claims) = Default::default();
        Branches { process, body, most_threads, desk, jobs, queue, threads, started, forked, taken: 0, claims }
    }

    pub fn is_empty(&self) -> bool {
        self.started.is_empty() && self.forked.is_empty()
    }

    /// Whether one should be taken before another is started.
    pub fn is_full(&self) -> bool {
        self.started.len() >= self.most_threads.saturating_mul(AHEAD) || self.forked.len() >= self.most_threads
    }

    /// Forks the sandbox as it is now, for a branch whose standard input is empty.
    pub fn start(&mut self, item: &[u8]) -> Result<()> {
        if self.process.is_on_host() {
            return self.fork(item);
        }
        let (process, call) = (self.process, self.process.call());
        process.tick(fuel::HOST_REQUEST)?;
        let _charge = Charge::new(BRANCH_CHARGE + item.len())?;
        if self.threads.len() < self.most_threads && self.threads.len() <= self.started.len() {
            self.add_thread()?;
        }
        let link = Arc::new(Link::new(call.broker.host.bell(), self.desk.clone()));
        let (item, base) = (Arc::<[u8]>::from(item), call.volume.borrow().filesystem().clone());
        let job = Job::new(process, self.body.clone(), item.clone(), link.clone());
        self.started.push_back(Started { item, link, base, _charge });
        self.jobs.as_ref().and_then(|jobs| jobs.send(job).ok()).ok_or(Errno::Stopped)
    }

    fn add_thread(&mut self) -> Result<()> {
        let call = self.process.call();
        call.budget.share();
        if call.is_out_of_tasks() {
            return Err(self.process.exceed(Limit::Tasks));
        }
        let (queue, desk) = (self.queue.clone(), self.desk.clone());
        let thread = std::thread::Builder::new().name("tellin branch".into()).spawn(move || worker::work(queue, desk));
        self.threads.push(thread.map_err(|_| self.process.exceed(Limit::Tasks))?);
        call.threads.update(|count| count + 1);
        call.claim_tasks();
        Ok(())
    }

    /// Waits for the oldest branch, keeps its changes if it has succeeded, and then writes its output. It gives `None`
    /// if there is no branch, or if `input` can be read first. An error but `Stopped` is from writing.
    pub fn take(&mut self, input: Option<Fd>) -> Result<Option<Ending>> {
        if self.process.is_on_host() {
            return self.take_fork(input);
        }
        let Some(link) = self.started.front().map(|started| started.link.clone()) else { return Ok(None) };
        loop {
            let is_virtual = self.process.call().broker.is_virtual();
            if !if is_virtual { self.await_virtually(&link, input)? } else { self.await_really(&link, input)? } {
                return Ok(None);
            }
            let Message { output, report } = link.take().ok_or(Errno::Stopped)?;
            let Some(report) = report else {
                self.write(output)?;
                continue;
            };
            let Started { item, base, .. } = self.started.pop_front().ok_or(Errno::Stopped)?;
            self.taken += 1;
            let ending = self.settle(item, &base, *report);
            return ending.and_then(|ending| self.write(output).map(|()| Some(ending))).inspect(|_| memory::settle());
        }
    }

    fn write(&self, output: Output) -> Result<()> {
        let fd = |stream| if stream == Stream::Output { STDOUT } else { STDERR };
        output.pieces.iter().try_for_each(|(stream, bytes)| self.process.write(fd(*stream), bytes))
    }

    fn is_readable(&self, input: Option<Fd>) -> bool {
        input.is_some_and(|fd| self.process.readiness(fd).is_none_or(|readiness| readiness.readable))
    }

    /// Blocks this whole thread, and spends no fuel. It gives `false` if the call is interrupted first.
    fn hold(&self, is_over: impl Fn() -> bool) -> bool {
        let call = self.process.call();
        while !is_over() {
            // A replayed branch times out where it did, or else by itself.
            let is_late = !call.broker.is_replaying() && call.broker.time_left() == Some(Duration::ZERO);
            if is_late || call.broker.host.is_cancelled() {
                return false;
            }
            self.desk.pause(call.desk.get().is_some(), &is_over);
        }
        true
    }

    fn hold_through(&self, is_over: impl Fn() -> bool) -> Result<()> {
        while !self.hold(&is_over) {
            self.process.yield_now()?;
        }
        Ok(())
    }

    /// Lets the other tasks run until the branch has a message, which is an event like any from the outside.
    fn await_really(&self, link: &Link, input: Option<Fd>) -> Result<bool> {
        let look = || match self.process.broker().poll(&Question::Branch.key(), || link.has_message().then_some(true)) {
            Ok(Polled::NotYet) => self.is_readable(input).then_some(Ok(false)),
            polled => Some(polled.map(|_| true)),
        };
        let has_message = self.process.await_any_of(input.as_slice(), true, Wait::FOREVER, look)??;
        self.hold_through(|| !has_message || link.has_message()).map(|()| has_message)
    }

    /// Under a seed, real time must decide nothing. So the parent's clock follows the branch's, step by step.
    fn await_virtually(&self, link: &Link, input: Option<Fd>) -> Result<bool> {
        let (process, mut step) = (self.process, FIRST_STEP);
        process.give_way()?;
        while !self.is_readable(input) {
            let target = process.monotonic().saturating_add(step);
            let is_over = || link.has_message() || link.clock() >= target;
            if let Polled::Answer(false) =
                process.broker().poll(&Question::Branch.key(), || Some(self.hold(is_over)))?
            {
                process.yield_now()?;
            }
            self.hold_through(is_over)?;
            let time = link.clock().min(target);
            process.pause(Wait::until(time))?;
            if time < target {
                return Ok(true);
            }
            step = step.saturating_add(step / 4);
        }
        Ok(false)
    }

    fn settle(&mut self, item: Arc<[u8]>, base: &Filesystem, report: Report) -> Result<Ending> {
        let (process, budget) = (self.process, &self.process.call().budget);
        let Report { status, stop, notices, commands, fork, share } = report;
        drop(share);
        budget.commands.update(|count| count + commands);
        notices.iter().for_each(|notice| budget.notice(notice.kind, notice.message.as_bytes()));
        // Which branch meets a shared limit depends on how the threads ran.
        let stop = match process.broker().poll(&Question::BranchStop.key(), || Some(stop.clone()))? {
            Polled::Answer(Some(recorded)) => Some(recorded),
            _ => stop,
        };
        let keeps = status == 0 && stop.is_none();
        let wrote_through = fork.as_ref().is_some_and(|fork| process.volume().take_direct_changes(fork));
        let merge = |fork| process.volume().merge(base, &fork, self.taken, &mut self.claims).err();
        let clash = fork.filter(|_| keeps).and_then(merge);
        if let Some(Stop { kind, message }) = stop {
            if matches!(kind, StopKind::Timeout | StopKind::Cancelled) {
                process.yield_now()?;
            }
            return Err(budget.end(kind, message));
        }
        process.tick(fuel::HOST_REQUEST).map(|()| Ending { item, status, clash, wrote_through })
    }
}

impl Drop for Branches<'_> {
    fn drop(&mut self) {
        let call = self.process.call();
        self.started.iter().for_each(|started| started.link.abandon());
        self.jobs = None;
        // Each thread holds the queue for as long as it may need the desk.
        let is_over = || Arc::strong_count(&self.queue) == 1;
        while !is_over() {
            self.desk.pause(call.desk.get().is_some(), is_over);
        }
        call.threads.update(|count| count - self.threads.len());
        call.claim_tasks();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
        // A replay may have come less far, and has changed no mount.
        for started in self.started.drain(..).filter(|_| !call.broker.is_replaying()) {
            if let Some(fork) = started.link.take().and_then(|message| message.report?.fork) {
                memory::unmetered(|| call.volume.borrow_mut().take_direct_changes(&fork));
            }
        }
    }
}
