//! The daemon's part in jobs: it numbers them, starts their supervisors, and tells followers of what happens.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Child;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};

use super::shells::Shells;
use crate::jobs::store::{self, Ending, Folder, Job, Start};
use crate::jobs::supervisor;
use crate::launcher::Launcher;
use crate::protocol::{self, Reply, Submission};
use crate::{About, Result, files, in_background, lock, now, reason};

/// How long a follower that has gone can stay unnoticed, while its job is silent.
const HEARTBEAT: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Progress {
    /// How often the bell has rung, or `None` once the job has ended.
    rings: Mutex<Option<u64>>,
    changed: Condvar,
}

pub(super) struct Jobs {
    directory: PathBuf,
    launcher: Launcher,
    shells: Arc<Shells>,
    running: Mutex<BTreeMap<u64, Arc<Progress>>>,
}

impl Jobs {
    /// Takes over the jobs that an earlier daemon started.
    pub(super) fn open(directory: PathBuf, launcher: Launcher, shells: Arc<Shells>) -> Result<Arc<Jobs>> {
        let jobs = Arc::new(Jobs { directory, launcher, shells, running: Mutex::default() });
        for job in jobs.list()?.into_iter().flatten().filter(|job| job.ending.is_none()) {
            jobs.watch(&mut lock(&jobs.running), job.id, None)?;
        }
        Ok(jobs)
    }

    fn folder(&self, id: u64) -> Folder {
        Folder::of(&self.directory, id)
    }

    pub(super) fn running(&self) -> usize {
        lock(&self.running).len()
    }

    pub(super) fn list(&self) -> Result<Vec<Result<Job>>> {
        Ok(store::ids(&self.directory)?.into_iter().filter_map(|id| self.folder(id).load(id).transpose()).collect())
    }

    pub(super) fn get(&self, id: u64) -> Result<Job> {
        self.folder(id).load(id)?.ok_or_else(|| format!("no job has the id {id}"))
    }

    pub(super) fn submit(self: &Arc<Self>, submission: Submission) -> Result<u64> {
        let mut running = lock(&self.running);
        crate::paths::make_private(&self.directory)?;
        let counter = self.directory.join("last");
        let mut id = files::next_number(&counter, 0)?;
        if self.folder(id).0.exists() {
            id = files::next_number(&counter, store::ids(&self.directory)?.pop().unwrap_or(0))?;
        }
        let folder = self.folder(id);
        fs::create_dir(&folder.0).about(folder.0.display())?;
        let (command, directory) = (submission.command.clone(), submission.directory.clone());
        let child = folder
            .write_start(&Start { command, directory, time: now(), keep_seconds: submission.keep_seconds })
            .and_then(|()| supervisor::start(&self.launcher, &folder, submission))
            .inspect_err(|_| drop(fs::remove_dir_all(&folder.0)))?;
        tracing::info!(job = id, supervisor = child.id(), "submitted");
        self.watch(&mut running, id, Some(child)).map(|()| id)
    }

    fn watch(self: &Arc<Self>, running: &mut BTreeMap<u64, Arc<Progress>>, id: u64, child: Option<Child>) -> Result {
        // Opened without waiting, a fifo that has no writer is at its end.
        let bell = rustix::fs::open(self.folder(id).bell(), OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty());
        let mut bell = match bell.and_then(|bell| rustix::fs::fcntl_setfl(&bell, OFlags::empty()).map(|()| bell)) {
            Err(rustix::io::Errno::NOENT) => None,
            bell => Some(File::from(bell.about(format_args!("cannot watch job {id}"))?)),
        };
        let (jobs, progress) = (self.clone(), Arc::new(Progress { rings: Some(0).into(), ..Progress::default() }));
        running.insert(id, progress.clone());
        let work = move || {
            while bell.as_mut().is_some_and(|bell| bell.read(&mut [0; 4096]).is_ok_and(|count| count > 0)) {
                lock(&progress.rings).iter_mut().for_each(|rings| *rings += 1);
                progress.changed.notify_all();
            }
            jobs.conclude(id).unwrap_or_else(|problem| tracing::error!(job = id, "{problem}"));
            lock(&jobs.running).remove(&id);
            lock(&progress.rings).take();
            progress.changed.notify_all();
            child.map(|mut child| child.wait())
        };
        in_background(work).map(drop).inspect_err(|_| drop(running.remove(&id)))
    }

    /// Called once the supervisor has gone.
    fn conclude(&self, id: u64) -> Result {
        let (mut job, folder) = (self.get(id)?, self.folder(id));
        if job.ending.is_none() {
            let problem = Some("its supervisor died, so its status and the rest of its output are lost".to_owned());
            folder.write_ending(job.ending.insert(Ending { time: now(), status: None, is_killed: false, problem }))?;
        }
        [folder.bell(), folder.signals()].iter().for_each(|fifo| drop(fs::remove_file(fifo)));
        tracing::info!(job = id, status = job.status(), "{}", job.state());
        let status = job.status().map(|status| format!(" {status}")).unwrap_or_default();
        let text = [job.state().as_bytes(), status.as_bytes(), b": ", job.start.command.as_bytes()].concat();
        self.shells.publish(None, &[format!("job:{id}.ended")], &text[..].into());
        Ok(())
    }

    /// Gives the job once it has ended.
    pub(super) fn follow(&self, id: u64, stream: &UnixStream) -> Result<Job> {
        let progress = lock(&self.running).get(&id).cloned().unwrap_or_default();
        let mut seen = *lock(&progress.rings);
        while seen.is_some() {
            protocol::send(stream, &Reply::Grown).map_err(reason)?;
            let waited = progress.changed.wait_timeout_while(lock(&progress.rings), HEARTBEAT, |rings| *rings == seen);
            seen = waited.ok().and_then(|(rings, _)| *rings);
        }
        let job = self.get(id)?;
        if job.ending.is_some() { Ok(job) } else { Err(format!("job {id} is another daemon's")) }
    }

    pub(super) fn kill(&self, id: u64, signal: u8) -> Result {
        let has_ended = || format!("job {id} has ended already");
        if self.get(id)?.ending.is_some() {
            return Err(has_ended());
        }
        let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let signals = rustix::fs::open(self.folder(id).signals(), flags, Mode::empty());
        match signals.and_then(|signals| rustix::io::write(signals, &[signal])) {
            Err(rustix::io::Errno::NXIO | rustix::io::Errno::NOENT | rustix::io::Errno::PIPE) => Err(has_ended()),
            sent => sent.map(drop).about(format_args!("job {id}")),
        }
    }
}
