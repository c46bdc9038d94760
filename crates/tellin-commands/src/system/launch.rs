//! Handing the process over to another command.

use crate::frame::*;
use tellin_kernel::Signal;

/// Runs `argv` in this process. If it does not start, the message is `SUBJECT: reason` and the status 126 or 127.
pub fn become_command(run: &mut Run, argv: &[&[u8]], subject: impl FnOnce(&Run) -> String) -> Result {
    run.output.flush()?;
    run.status = match run.process.execute_command(argv) {
        Ok(status) => status,
        Err(Errno::Stopped) => return Err(Errno::Stopped.into()),
        Err(errno) => {
            run.warn(format!("{}: {errno}", subject(run)));
            failure_status(errno)
        }
    };
    Ok(())
}

pub fn failure_status(errno: Errno) -> u8 {
    if errno == Errno::ENOENT { 127 } else { 126 }
}

/// A signal by its name or its number.
pub fn signal(text: &[u8]) -> Option<Signal> {
    Signal::from_name(text).or_else(|| Signal::from_number(str::from_utf8(text).ok()?.parse().ok()?))
}
