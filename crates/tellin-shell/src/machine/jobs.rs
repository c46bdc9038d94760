//! The table of background jobs.

use std::collections::VecDeque;

use smallvec::SmallVec;
use tellin_kernel::memory::Counted;
use tellin_kernel::{Errno, ExitStatus, Fd, Handle, Pid, Process, Wait};
use triomphe::Arc;

use super::Shell;
use crate::interrupt::{Interrupt, Run};
use crate::value::Value;
use crate::variables::Slot;

/// How many ended jobs the table lists, and how many more statuses `wait PID` can still learn.
const MOST_ENDED: usize = 512;
const MOST_REMEMBERED: usize = 32_768;

#[derive(Clone)]
pub struct Job {
    pub number: usize,
    pub members: SmallVec<[(Pid, Option<ExitStatus>); 2]>,
    pub text: Value,
    /// When it was seen to end, as a count of such events.
    pub ended: Option<u64>,
    /// `disown -h`: a hang-up is not passed on to it.
    pub is_spared: bool,
}

#[derive(Default)]
pub struct Jobs {
    table: Option<Arc<Counted<Job>>>,
    /// A subshell can list its parent's jobs, but not wait for them.
    inherited: bool,
    /// Process substitutions that are still running.
    substitutions: Vec<Pid>,
    remembered: VecDeque<(Pid, u8)>,
    endings: u64,
    coprocesses: Vec<Coprocess>,
}

struct Coprocess {
    pid: Pid,
    variables: [Slot; 2],
    descriptors: [(Fd, Option<Handle>); 2],
}

impl Job {
    pub fn leader(&self) -> Pid {
        self.members[0].0
    }

    pub fn has(&self, pid: Pid) -> bool {
        self.members.iter().any(|member| member.0 == pid)
    }

    pub fn running(&self) -> impl Iterator<Item = Pid> {
        self.members.iter().filter(|member| member.1.is_none()).map(|member| member.0)
    }
}

impl std::ops::Deref for Jobs {
    type Target = [Job];

    fn deref(&self) -> &[Job] {
        self.table.as_ref().map_or(&[], |table| table)
    }
}

impl Jobs {
    pub fn for_subshell(&self) -> Jobs {
        Jobs { table: self.table.clone(), inherited: true, ..Jobs::default() }
    }

    pub fn disown_inherited(&mut self) {
        if std::mem::take(&mut self.inherited) {
            self.table = None;
        }
    }

    fn table_mut(&mut self) -> &mut Counted<Job> {
        Arc::make_mut(self.table.get_or_insert_default())
    }

    pub fn remove(&mut self, number: usize) {
        self.table_mut().retain(|job| job.number != number);
    }

    /// Moves a job to the end of the table, where `%+` finds it.
    pub(super) fn make_current(&mut self, number: usize) {
        self.table_mut().sort_by_key(|job| job.number == number);
    }

    pub fn spare(&mut self, number: usize) {
        self.table_mut().iter_mut().for_each(|job| job.is_spared |= job.number == number);
    }

    pub fn remember(&mut self, pid: Pid, status: u8) {
        if self.remembered.len() == MOST_REMEMBERED {
            self.remembered.pop_front();
        }
        self.remembered.push_back((pid, status));
    }

    pub fn remembered(&self, pid: Pid) -> Option<u8> {
        self.remembered.iter().rev().find(|entry| entry.0 == pid).map(|entry| entry.1)
    }

    pub fn forget_statuses(&mut self) {
        self.remembered.clear();
    }

    pub fn is_substitution(&self, pid: Pid) -> bool {
        self.substitutions.contains(&pid)
    }

    pub(super) fn note_coprocess(&mut self, process: &Process, pid: Pid, variables: [Slot; 2], descriptors: [Fd; 2]) {
        // Only the reading end is held, so that the script can still close the coprocess's input.
        let descriptors = [(descriptors[0], process.handle(descriptors[0])), (descriptors[1], None)];
        self.coprocesses.push(Coprocess { pid, variables, descriptors });
    }

    pub(super) fn note_ending(&mut self, pid: Pid, status: ExitStatus) {
        if let Some(index) = self.substitutions.iter().position(|&running| running == pid) {
            self.substitutions.remove(index);
            return self.remember(pid, status.code());
        }
        self.endings += 1;
        let endings = self.endings;
        if let Some(job) = self.table_mut().iter_mut().rev().find(|job| job.has(pid)) {
            job.members.iter_mut().filter(|member| member.0 == pid).for_each(|member| member.1 = Some(status));
            let over = job.running().next().is_none();
            job.ended = over.then_some(endings);
        }
    }
}

impl Shell<'_> {
    pub(super) fn add_job(&mut self, pids: &[Pid], text: Value) -> Run {
        self.jobs.disown_inherited();
        if self.jobs.len() >= 2 * MOST_ENDED {
            self.poll_jobs()?;
            let ended: Vec<usize> = self.jobs.iter().filter(|job| job.ended.is_some()).map(|job| job.number).collect();
            for &number in &ended[..ended.len().saturating_sub(MOST_ENDED)] {
                self.retire_job(number)?;
            }
        }
        let number = self.jobs.iter().map(|job| job.number).max().unwrap_or(0) + 1;
        let members = pids.iter().map(|&pid| (pid, None)).collect();
        self.jobs.table_mut().push(Job { number, members, text, ended: None, is_spared: false })?;
        (self.context.last_job, self.context.status) = (pids.last().copied(), 0);
        Ok(())
    }

    pub(super) fn add_substitution(&mut self, pid: Pid) -> Run {
        while let Some(&oldest) = self.jobs.substitutions.first()
            && let Ok(Some(status)) = self.process.try_wait(oldest)
        {
            self.jobs.note_ending(oldest, status);
        }
        self.jobs.substitutions.push(pid);
        self.context.last_job = Some(pid);
        Ok(self.process.tick(self.jobs.substitutions.len() / 16)?)
    }

    /// Notes the jobs that have ended, without waiting.
    pub fn poll_jobs(&mut self) -> Run {
        let running: Vec<Pid> = self.jobs.iter().flat_map(Job::running).collect();
        let now = Wait::until(self.process.monotonic());
        while !self.jobs.inherited
            && let Ok((pid, status)) = self.process.wait_any_with(&running, now)
        {
            self.jobs.note_ending(pid, status);
        }
        Ok(self.process.tick(0)?)
    }

    /// Waits for one of these children. False if a trapped signal came first.
    pub fn await_any(&mut self, pids: &[Pid]) -> Run<bool> {
        match self.process.wait_any_with(pids, Wait::INTERRUPTIBLE) {
            Ok((pid, status)) => self.jobs.note_ending(pid, status),
            Err(Errno::Stopped) => return Err(Interrupt::Stopped),
            Err(Errno::EINTR) if self.process.peek_pending_signal() == Some(tellin_kernel::Signal::CHLD) => {
                self.run_signal_traps()?;
            }
            Err(Errno::EINTR) => return Ok(false),
            Err(_) => pids.iter().for_each(|&pid| self.jobs.note_ending(pid, ExitStatus::Exited(127))),
        }
        Ok(true)
    }

    pub fn job_status(&self, job: &Job) -> u8 {
        let statuses: Vec<u8> = job.members.iter().map(|member| member.1.map_or(0, ExitStatus::code)).collect();
        self.pipeline_status(&statuses)
    }

    /// Takes an ended job off the table, and gives its status.
    pub fn retire_job(&mut self, number: usize) -> Run<u8> {
        let Some(job) = self.jobs.iter().find(|job| job.number == number).cloned() else { return Ok(127) };
        if let Some(&(pid, Some(ending))) = job.members.last() {
            self.report_death(pid, ending, &job.text);
        }
        self.forget_job(&job)
    }

    /// The same, for a job whose end has been shown.
    pub fn forget_job(&mut self, job: &Job) -> Run<u8> {
        let status = self.job_status(job);
        self.jobs.remove(job.number);
        job.members.iter().for_each(|member| self.jobs.remember(member.0, status));
        if let Some(index) = self.jobs.coprocesses.iter().position(|coprocess| job.has(coprocess.pid)) {
            let Coprocess { variables, descriptors, .. } = self.jobs.coprocesses.remove(index);
            for (fd, handle) in descriptors {
                let unchanged = match (handle, self.process.handle(fd)) {
                    (Some(ours), Some(current)) => ours.is_same(&current),
                    _ => self.process.close_on_exec(fd).unwrap_or(false),
                };
                if unchanged {
                    self.process.install(fd, None);
                }
            }
            variables.into_iter().try_for_each(|slot| self.unset(slot).map(drop))?;
        }
        Ok(status)
    }
}
