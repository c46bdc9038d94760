//! `jobs`, `wait`, `disown`, `fg` and `bg`.

use bstr::ByteSlice;
use tellin_kernel::{ExitStatus, Pid, Signal};

use super::{Early, Outcome};
use crate::machine::{Job, Shell};
use crate::options::Flag;
use crate::value::{Value, decimal};

impl Shell<'_> {
    /// The job that `%…` names.
    pub(super) fn job_named(&self, word: &[u8]) -> Outcome<Job> {
        let jobs = &*self.jobs;
        let mut found: Vec<&Job> = match word.strip_prefix(b"%").unwrap_or(word) {
            b"" | b"%" | b"+" => jobs.last().into_iter().collect(),
            b"-" => jobs.iter().rev().take(2).next_back().into_iter().collect(),
            [b'?', part @ ..] => jobs.iter().filter(|job| job.text.contains_str(part)).collect(),
            digits if let Some(number) = decimal(digits) => {
                jobs.iter().filter(|job| job.number as i64 == number).collect()
            }
            start => jobs.iter().filter(|job| job.text.starts_with(start)).collect(),
        };
        if found.len() > 1 {
            return Err(self.failure(text!(word[1..], ": ambiguous job spec")));
        }
        found.pop().cloned().ok_or_else(|| self.failure(text!(word, ": no such job")))
    }

    /// The numbers of `%+` and `%-`.
    pub(crate) fn newest_jobs(&self) -> Vec<usize> {
        self.jobs.iter().rev().take(2).map(|job| job.number).collect()
    }

    pub(crate) fn job_line(
        &self,
        job: &Job,
        newest: &[usize],
        [is_running, is_paused]: [bool; 2],
        shows_pid: bool,
    ) -> Vec<u8> {
        let state = match job.members.last().and_then(|member| member.1) {
            _ if is_paused => "Stopped".to_owned(),
            Some(ExitStatus::Exited(0)) if !is_running => "Done".to_owned(),
            Some(ExitStatus::Exited(status)) if !is_running => format!("Exit {status}"),
            Some(ExitStatus::Signaled(signal)) if !is_running => signal.description(),
            None if !is_running => "Done".to_owned(),
            _ => "Running".to_owned(),
        };
        let mark = newest.iter().position(|&number| number == job.number).map_or(' ', |age| ['+', '-'][age]);
        let pid = if shows_pid { format!("{:5}", job.leader()) } else { String::new() };
        text!(format!("[{}]{mark} {pid} {state:24}", job.number), job.text, if is_running { " &\n" } else { "\n" })
    }

    fn job_with(&self, pid: Pid) -> Option<Job> {
        self.jobs.iter().find(|job| job.has(pid)).cloned()
    }
}

pub fn process_id(word: &[u8]) -> Option<Pid> {
    decimal(word)?.try_into().ok()
}

pub fn list(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "lpnxrs")?;
    if let Some(letter) = flags.last_of(b"nx") {
        return Ok(shell.unsupported([b'-', letter]));
    }
    let live = shell.process.processes();
    shell.poll_jobs()?;
    let paused: Vec<Pid> = live.iter().filter(|each| each.is_paused).map(|each| each.pid).collect();
    let named = flags.operands.iter().map(|word| shell.job_named(word));
    let mut all = shell.jobs.to_vec();
    all.sort_by_key(|job| job.number);
    let chosen = if flags.operands.is_empty() { all } else { named.collect::<Outcome<_>>()? };
    let newest = shell.newest_jobs();
    for job in chosen {
        let is_paused = job.running().any(|pid| paused.contains(&pid));
        // A subshell is not told when one of its parent's jobs ends.
        let is_running = job.running().any(|pid| live.iter().any(|each| each.pid == pid)) && !is_paused;
        if (flags.has(b'r') && !is_running) || (flags.has(b's') && !is_paused) {
            continue;
        }
        if flags.last_of(b"lp") == Some(b'p') {
            shell.print(&text!(Value::number(job.leader()), "\n"))?;
            continue;
        }
        shell.print(&shell.job_line(&job, &newest, [is_running, is_paused], flags.has(b'l')))?;
        if job.ended.is_some() {
            shell.forget_job(&job)?;
        }
    }
    Ok(0)
}

/// Waits for one of these processes. A trapped signal ends the builtin.
fn await_any(shell: &mut Shell<'_>, pids: &[Pid]) -> Outcome<()> {
    if shell.await_any(pids)? {
        return Ok(());
    }
    Err(Early::Status(128 + shell.process.peek_pending_signal().map_or(0, Signal::number)))
}

/// Waits for all of a job, and takes it off the table.
fn await_job(shell: &mut Shell<'_>, number: usize) -> Outcome {
    while let Some(pid) = shell.jobs.iter().find(|job| job.number == number).and_then(|job| job.running().next()) {
        await_any(shell, &[pid])?;
    }
    Ok(shell.retire_job(number)?)
}

pub fn wait(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "fnp:")?;
    shell.jobs.disown_inherited();
    let variable = flags.value(b'p').map(|name| shell.identifier(name)).transpose()?;
    if let Some(slot) = variable
        && !shell.unset(slot)?
    {
        return Ok(1);
    }
    let (mut status, mut pid) = (0, None);
    if flags.has(b'n') {
        (status, pid) = wait_for_next(shell, flags.operands)?;
    } else if flags.operands.is_empty() {
        while let Some(number) = shell.jobs.first().map(|job| job.number) {
            await_job(shell, number)?;
        }
        if let Some(last) = shell.context.last_job.filter(|&pid| shell.jobs.is_substitution(pid)) {
            await_any(shell, &[last])?;
        }
        shell.jobs.forget_statuses();
    } else {
        for word in flags.operands {
            (status, pid) = wait_for_one(shell, word)?;
        }
    }
    if let Some((slot, pid)) = variable.zip(pid) {
        shell.assign_integer(slot, pid.into())?;
    }
    Ok(status)
}

fn wait_for_one(shell: &mut Shell<'_>, word: &[u8]) -> Outcome<(u8, Option<Pid>)> {
    if word.starts_with(b"%") {
        let Ok(job) = shell.job_named(word) else { return Ok((127, None)) };
        return Ok((await_job(shell, job.number)?, job.members.last().map(|member| member.0)));
    }
    let Some(pid) = process_id(word).filter(|&pid| pid >= 0) else {
        return Ok((shell.failed(text!("`", word, "': not a pid or valid job spec")), None));
    };
    if let Some(job) = shell.job_with(pid) {
        return Ok((await_job(shell, job.number)?, Some(pid)));
    }
    while shell.jobs.is_substitution(pid) {
        await_any(shell, &[pid])?;
    }
    let status = shell.jobs.remembered(pid);
    if status.is_none() {
        shell.complain(text!("pid ", word, " is not a child of this shell"));
    }
    Ok((status.unwrap_or(127), status.map(|_| pid)))
}

fn wait_for_next(shell: &mut Shell<'_>, words: &[Value]) -> Outcome<(u8, Option<Pid>)> {
    let by_pid = |word: &Value, pid| shell.job_with(pid).ok_or_else(|| shell.failure(text!(word, ": no such job")));
    let named =
        words.iter().map(|word| process_id(word).map_or_else(|| shell.job_named(word), |pid| by_pid(word, pid)));
    let numbers: Vec<usize> = named.flatten().map(|job| job.number).collect();
    shell.poll_jobs()?;
    loop {
        let candidates = || shell.jobs.iter().filter(|job| words.is_empty() || numbers.contains(&job.number));
        if let Some(job) = candidates().filter(|job| job.ended.is_some()).min_by_key(|job| job.ended) {
            let (number, pid) = (job.number, job.members.last().map(|member| member.0));
            return Ok((shell.retire_job(number)?, pid));
        }
        let running: Vec<Pid> = candidates().flat_map(Job::running).collect();
        if running.is_empty() {
            return Ok((127, None));
        }
        await_any(shell, &running)?;
    }
}

pub fn disown(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "ahr")?;
    shell.poll_jobs()?;
    let release = |shell: &mut Shell<'_>, job: Job| {
        shell.jobs.spare(job.number);
        if !flags.has(b'h') && (!flags.has(b'r') || job.ended.is_none()) {
            job.running().for_each(|pid| shell.process.disown(pid));
            shell.jobs.remove(job.number);
        }
        0
    };
    match flags.operands {
        [] if flags.has(b'a') || flags.has(b'r') => {
            let all = shell.jobs.to_vec();
            Ok(all.into_iter().fold(0, |_, job| release(shell, job)))
        }
        [] => current_job(shell, None).map(|job| release(shell, job)),
        operands => shell.for_each(operands, |shell, word| {
            let job = process_id(word).and_then(|pid| shell.job_with(pid)).map_or_else(|| shell.job_named(word), Ok)?;
            Ok(release(shell, job))
        }),
    }
}

fn current_job(shell: &Shell<'_>, word: Option<&Value>) -> Outcome<Job> {
    word.map_or_else(
        || shell.jobs.last().cloned().ok_or_else(|| shell.failure("current: no such job")),
        |word| shell.job_named(word),
    )
}

fn require_job_control(shell: &Shell<'_>) -> Outcome<()> {
    if shell.options.has(Flag::Monitor) { Ok(()) } else { Err(shell.failure("no job control")) }
}

fn wake(shell: &Shell<'_>, job: &Job) {
    // The group holds what the members have started, too.
    for pid in job.running().chain(shell.controls_jobs().then(|| -job.leader())) {
        shell.process.kill(pid, Signal::CONT).ok();
    }
}

pub fn foreground(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let operands = shell.flags(words, "")?.operands;
    require_job_control(shell)?;
    let job = current_job(shell, operands.first())?;
    shell.print(&text!(job.text, "\n"))?;
    if shell.controls_jobs() {
        shell.process.lend_terminal(job.leader());
    }
    wake(shell, &job);
    if shell.controls_jobs() { Ok(shell.await_in_foreground(job.number)?) } else { await_job(shell, job.number) }
}

pub fn background(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let operands = shell.flags(words, "")?.operands;
    require_job_control(shell)?;
    let resume = |shell: &Shell<'_>, word: Option<&Value>| {
        let job = current_job(shell, word)?;
        let was_stopped = shell.is_stopped(&job);
        wake(shell, &job);
        if !was_stopped {
            shell.complain(format!("job {} already in background", job.number));
            return Ok(0);
        }
        let mark =
            shell.newest_jobs().iter().position(|&number| number == job.number).map_or("", |age| ["+", "-"][age]);
        shell.print(&text!(format!("[{}]{mark} ", job.number), job.text, " &\n")).map(|()| 0)
    };
    if operands.is_empty() {
        resume(shell, None)
    } else {
        shell.for_each(operands, |shell, word| resume(shell, Some(word)))
    }
}
