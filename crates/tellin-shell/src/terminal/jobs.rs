//! Telling of jobs between commands.

use tellin_kernel::{STDERR, Signal};

use crate::interrupt::Run;
use crate::machine::{Job, Shell};

impl Shell<'_> {
    pub(crate) fn is_stopped(&self, job: &Job) -> bool {
        self.process.processes().iter().any(|each| each.is_paused && job.running().any(|pid| pid == each.pid))
    }

    pub(crate) fn announce_start(&self) {
        if let Some((job, pid)) = self.jobs.last().zip(self.context.last_job).filter(|_| self.is_prompting()) {
            self.process.write(STDERR, format!("[{}] {pid}\n", job.number).as_bytes()).ok();
        }
    }

    /// Sends `SIGHUP` to the stopped jobs, which nobody could resume, and with `all` to the running ones too.
    pub(super) fn hang_up_jobs(&self, all: bool) {
        for job in self.jobs.iter().filter(|job| self.is_stopped(job) || (all && !job.is_spared)) {
            [Signal::HUP, Signal::CONT].into_iter().for_each(|signal| _ = self.process.kill(-job.leader(), signal));
        }
    }

    /// Lists the jobs that have ended since the last prompt, and forgets them.
    pub(super) fn announce_jobs(&mut self) -> Run {
        if self.jobs.is_empty() {
            return Ok(());
        }
        self.process.give_way()?;
        self.poll_jobs()?;
        let newest = self.newest_jobs();
        for job in self.jobs.to_vec().iter().filter(|job| job.ended.is_some()) {
            self.process.write(STDERR, &self.job_line(job, &newest, false, false)).ok();
            self.forget_job(job)?;
        }
        Ok(())
    }
}
