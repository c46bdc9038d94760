//! `tail -f`: printing what is added to files.

use super::Headings;
use crate::frame::*;
use std::io::SeekFrom;
use std::time::Duration;
use tellin_kernel::{FileKind, Pid, STDOUT, Signal};

/// The real program hears of a change at once, so the default wait is short.
const INTERVAL: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Follow {
    pub enabled: bool,
    by_name: bool,
    retry: bool,
    pid: Option<Pid>,
    interval: Option<Duration>,
}

pub struct Watched<'a> {
    pub index: usize,
    pub name: &'a [u8],
    /// `None` while it cannot be opened.
    pub input: Option<Input<'a>>,
}

impl Follow {
    pub fn read_option(&mut self, run: &Run, option: Found) -> Result {
        let invalid = |what: &str| Error::message(format!("invalid {what}: {}", run.quote(option.value)));
        match option.key {
            "--follow" => {
                self.enabled = true;
                self.by_name = option.has_value && run.choose(option, &[("descriptor", false), ("name", true)])?;
            }
            "-F" => (self.enabled, self.by_name, self.retry) = (true, true, true),
            "--retry" => self.retry = true,
            "--pid" => {
                let pid = Pid::try_from(run.size(option.value, "", "invalid PID")?).map_err(|_| invalid("PID"))?;
                self.pid = (pid != 0).then_some(pid);
            }
            "--sleep-interval" => {
                let seconds = str::from_utf8(option.value).ok().and_then(|text| text.parse::<f64>().ok());
                let seconds = seconds.filter(|&seconds| seconds >= 0.0).ok_or_else(|| invalid("number of seconds"))?;
                self.interval = Some(Duration::from_secs_f64(seconds.min(1e9)));
            }
            _ => return Err(option.into()),
        }
        Ok(())
    }

    pub fn check(&self, run: &mut Run, operands: &[&[u8]]) -> Result {
        if self.retry && !self.enabled {
            run.warn("warning: --retry ignored; --retry is useful only when following");
        } else if self.retry && !self.by_name {
            run.warn("warning: --retry only effective for the initial open");
        }
        if self.pid.is_some() && !self.enabled {
            run.warn("warning: PID ignored; --pid=PID is useful only when following");
        }
        if self.by_name && operands.contains(&&b"-"[..]) {
            return Err(Error::message("cannot follow '-' by name"));
        }
        Ok(())
    }

    pub fn watch<'a>(&self, run: &mut Run<'a>, mut files: Vec<Watched<'a>>, headings: &mut Headings) -> Result {
        let process = run.process;
        let kind = |file: &Watched| Some(process.fstat(file.input.as_ref()?.fd()).ok()?.kind);
        // A pipe on standard input has ended for good.
        files.retain(|file| file.name != b"-" || kind(file) != Some(FileKind::Fifo));
        if files.is_empty() {
            return Ok(());
        }
        for file in files.extract_if(.., |file| kind(file) == Some(FileKind::Directory)) {
            let name = run.quote_before_colon(file.name);
            run.fail(format!("{name}: cannot follow end of this type of file; giving up on this name"));
        }
        loop {
            files.retain(|file| self.retry || file.input.is_some());
            if files.is_empty() {
                return Err(Error::message("no files remaining"));
            }
            let has_ended = self.pid.is_some_and(|pid| process.kill(pid, Signal::PROBE) == Err(Errno::ESRCH));
            for file in &mut files {
                print_added(run, file, headings)?;
                if self.by_name || file.input.is_none() {
                    self.reopen(run, file)?;
                    print_added(run, file, headings)?;
                }
            }
            run.output.flush()?;
            if has_ended {
                return Ok(());
            } else if process.has_lost_reader(STDOUT) {
                process.kill(process.pid(), Signal::PIPE)?;
                return Err(Error::Exit(1));
            }
            process.sleep(self.interval.unwrap_or(INTERVAL))?;
        }
    }

    /// Turns to the file that has the name now, if that is another.
    fn reopen<'a>(&self, run: &mut Run<'a>, file: &mut Watched<'a>) -> Result {
        let old = file.input.as_ref().map(|input| run.process.fstat(input.fd())).transpose()?;
        if old.as_ref().is_some_and(|old| run.process.stat(file.name).is_ok_and(|new| new.is_same_file(old))) {
            return Ok(());
        }
        let (name, opened) = (run.quote_file(file.name), run.open(file.name));
        match (&opened, old) {
            (Err(Errno::Stopped), _) => return Err(Errno::Stopped.into()),
            (Ok(_), Some(_)) => run.warn(format!("{name} has been replaced;  following new file")),
            (Ok(_), None) => run.warn(format!("{name} has appeared;  following new file")),
            (Err(errno), Some(_)) if self.retry => run.warn(format!("{name} has become inaccessible: {errno}")),
            (Err(errno), Some(_)) => run.warn(format!("{}: {errno}", run.quote_before_colon(file.name))),
            (Err(_), None) => {}
        }
        file.input = opened.ok();
        Ok(())
    }
}

fn print_added(run: &mut Run, file: &mut Watched, headings: &mut Headings) -> Result {
    let Some(input) = &mut file.input else { return Ok(()) };
    let metadata = run.process.fstat(input.fd())?;
    if metadata.is_file() && metadata.size < run.process.seek(input.fd(), SeekFrom::Current(0))? {
        run.warn(format!("{}: file truncated", run.quote_before_colon(file.name)));
        run.process.seek(input.fd(), SeekFrom::Start(0))?;
    }
    if !input.fill().context(|| format!("error reading {}", run.quote_file(file.name)))?.is_empty() {
        headings.switch(file.index, input, &mut run.output)?;
        input.copy_to(&mut run.output)?;
    }
    Ok(())
}
