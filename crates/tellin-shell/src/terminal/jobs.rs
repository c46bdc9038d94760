//! Telling of jobs between commands.

use tellin_kernel::{STDERR, Signal};

use crate::interrupt::Run;
use crate::machine::{Job, Shell};

impl Shell<'_> {
    pub(crate) fn is_stopped(&self, job: &Job) -> bool {
        self.process.processes().iter().any(|each| each.is_paused && job.running().any(|pid| pid == each.pid))
    }

    pub(super) fn signal_job(&self, job: &Job, signal: Signal) {
        self.process.kill(-job.leader(), signal).ok();
    }

    /// Lists the jobs that have ended since the last prompt, and forgets them.
    pub(super) fn announce_jobs(&mut self) -> Run {
        if self.jobs.is_empty() {
            return Ok(());
        }
        self.process.give_way()?;
        self.poll_jobs()?;
        for job in self.jobs.to_vec().iter().filter(|job| job.ended.is_some()) {
            self.process.write(STDERR, &self.job_line(job, false)).ok();
            self.forget_job(job)?;
        }
        Ok(())
    }
}
