use super::launch::{failure_status, signal};
use super::sleep::duration;
use crate::frame::*;
use std::time::Duration;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Disposition, ExitStatus, Pid, Process, STDERR, Signal, Wait};

pub const TIMEOUT: Command = Command {
    declaration: Declaration::new("timeout", "Run COMMAND, and send it a signal if it still runs after DURATION.")
        .usage(&["[OPTION]... DURATION COMMAND [ARG]..."])
        .options(&[
            option("--preserve-status", "exit as COMMAND did, not with 124"),
            option("--foreground", "signal only COMMAND, not its children"),
            option("-k, --kill-after=DURATION", "send KILL so long after the first signal"),
            option("-s, --signal=SIGNAL", "send SIGNAL, not TERM"),
            option("-v, --verbose", "say when a signal is sent"),
        ])
        .notes("DURATION is written as for sleep, and 0 means no limit.")
        .stop_at_operand()
        .statuses(125, 125)
        .examples(&[example("timeout 0.01 sleep 5; echo $?", "124\n")]),
    main,
};

const TIMED_OUT: u8 = 124;

fn main(run: &mut Run) -> Result {
    let process = run.process;
    let read_time = |run: &Run, text: &[u8]| {
        duration(text).ok_or_else(|| Error::usage(format!("invalid time interval {}", run.quote(text))))
    };
    let (mut preserves, mut foreground, mut verbose) = (false, false, false);
    let (mut next, mut grace) = (Signal::TERM, Duration::ZERO);
    let operands = run.options(|run, option| {
        match option.key {
            "--preserve-status" => preserves = true,
            "--foreground" => foreground = true,
            "--kill-after" => grace = read_time(run, option.value)?,
            "--signal" => {
                let invalid = || Error::usage(format!("{}: invalid signal", run.quote(option.value)));
                next = signal(option.value).ok_or_else(invalid)?;
            }
            "--verbose" => verbose = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let [limit, name, ..] = operands[..] else { return Err(Error::usage("")) };
    let after = |time: Duration| (!time.is_zero()).then(|| process.monotonic() + time);
    let mut deadline = after(read_time(run, limit)?);
    if !foreground {
        process.set_process_group(process.pid());
    }
    for passed_on in [Signal::INT, Signal::QUIT, Signal::HUP, Signal::TERM] {
        process.set_disposition(passed_on, Disposition::Catch);
    }
    let (child, mut has_timed_out) = (start(run, &operands[1..])?, false);
    let status = loop {
        let signal = match process.wait_any_with(&[child], Wait { deadline, interruptible: true }) {
            Ok((_, status)) => break status,
            Err(Errno::ETIMEDOUT) => {
                (has_timed_out, deadline) = (true, None);
                next
            }
            Err(Errno::EINTR) => process.take_pending_signal().unwrap_or(Signal::PROBE),
            Err(errno) => return Err(errno.into()),
        };
        if !grace.is_zero() {
            (next, deadline) = (Signal::KILL, after(std::mem::take(&mut grace)));
        }
        if verbose {
            run.warn(format!("sending signal {} to command {}", signal.name().unwrap_or("0"), run.quote(name)));
        }
        if foreground {
            _ = process.kill(child, signal);
        } else {
            // The child may have left the group. KILL ends this process too, as it does GNU's.
            process.set_disposition(signal, Disposition::Ignore);
            for (target, signal) in [(child, signal), (0, signal), (child, Signal::CONT), (0, Signal::CONT)] {
                _ = process.kill(target, signal);
            }
        }
    };
    if let (ExitStatus::Signaled(signal), false) = (status, has_timed_out) {
        process.set_disposition(signal, Disposition::Default);
        process.kill(process.pid(), signal)?;
    }
    let keeps_status = !has_timed_out || preserves || status == ExitStatus::Signaled(Signal::KILL);
    run.status = if keeps_status { status.code() } else { TIMED_OUT };
    Ok(())
}

fn start(run: &Run, argv: &[&[u8]]) -> Result<Pid> {
    let owned = argv.iter().map(|argument| Buffer::from_slice(argument)).collect::<Result<Vec<_>, _>>()?;
    let name = run.quote(argv[0]);
    Ok(run.process.fork()?.spawn(move |child: &Process| {
        child.execute_command(&owned.iter().map(|argument| &argument[..]).collect::<Vec<_>>()).unwrap_or_else(|errno| {
            _ = child.write(STDERR, format!("timeout: failed to run command {name}: {errno}\n").as_bytes());
            failure_status(errno)
        })
    })?)
}
