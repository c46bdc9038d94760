use super::sleep::duration;
use crate::frame::*;
use std::time::Duration;
use tellin_kernel::{Fd, Lock, OpenFlags};

pub const FLOCK: Command = Command {
    declaration: Declaration::new("flock", "Run a command while holding a lock on FILE, or lock an open descriptor.")
        .usage(&["[OPTION]... FILE COMMAND [ARG]...", "[OPTION]... FILE -c SCRIPT", "[OPTION]... DESCRIPTOR"])
        .options(&[
            option("-s, --shared", "take a shared lock"),
            option("-x, -e, --exclusive", "take an exclusive lock, which is the default"),
            option("-u, --unlock", "give up the lock"),
            option("-n, --nonblock, --nb, --nonblocking", "fail rather than wait"),
            option("-w, --timeout, --wait=SECONDS", "wait no longer than this"),
            option("-E, --conflict-exit-code=STATUS", "fail with STATUS, not 1"),
            option("-o, --close", "do not let the command inherit the lock"),
            option("-F, --no-fork", "become the command"),
            missing("--verbose"),
        ])
        .notes("A lock binds only the processes of this call, also on a host's file.")
        .stop_at_operand()
        .statuses(64, 64)
        .examples(&[example("flock lock flock -n lock true; echo $?", "1\n")]),
    main,
};

/// The longest pause between two tries.
const PATIENCE: Duration = Duration::from_millis(10);

fn give_up(run: &mut Run, subject: &[u8], errno: Errno, status: u8) -> Error {
    if errno != Errno::Stopped {
        run.warn([subject, b": ", errno.message().as_bytes()].concat());
    }
    Error::Exit(status)
}

fn main(run: &mut Run) -> Result {
    let process = run.process;
    let (mut lock, mut limit, mut conflict, mut closes, mut forks) = (Some(Lock::Exclusive), None, 1, false, true);
    let invalid = |what: &str, text: &[u8]| Error::message([what.as_bytes(), b": '", text, b"'"].concat());
    let operands = run.options(|_, option| {
        match option.key {
            "--shared" => lock = Some(Lock::Shared),
            "--exclusive" => lock = Some(Lock::Exclusive),
            "--unlock" => lock = None,
            "--nonblock" => limit = Some(Duration::ZERO),
            "--timeout" => {
                limit = Some(duration(option.value).ok_or_else(|| invalid("invalid timeout value", option.value))?)
            }
            "--conflict-exit-code" => {
                let status = str::from_utf8(option.value).ok().and_then(|text| text.parse().ok());
                conflict = status.ok_or_else(|| invalid("invalid exit code", option.value))?;
            }
            "--close" => closes = true,
            "--no-fork" => forks = false,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let environment = process.env();
    let shell = environment.get(b"SHELL").filter(|shell| !shell.is_empty()).unwrap_or(b"/bin/sh");
    let argv: &[&[u8]] = match operands[..] {
        [] if run.arguments.is_empty() => return Err(Error::usage("not enough arguments")),
        [] => return Err(Error::message("requires file descriptor, file or directory")),
        [_, b"-c" | b"--command", script] => &[shell, b"-c", script],
        [_, flag @ (b"-c" | b"--command"), ..] => {
            return Err(Error::message([flag, b" requires exactly one command argument"].concat()));
        }
        _ => &operands[1..],
    };
    let name = operands[0];
    let fd: Fd = if argv.is_empty() {
        str::from_utf8(name)
            .ok()
            .and_then(|text| text.parse().ok())
            .ok_or_else(|| invalid("bad file descriptor", name))?
    } else {
        let opened = process.open(name, OpenFlags::READ, 0).or_else(|_| process.open(name, OpenFlags::CREATE, 0o666));
        opened.map_err(|errno| give_up(run, &[b"cannot open lock file ", name].concat(), errno, 66))?
    };
    let (deadline, mut pause) = (limit.map(|limit| process.monotonic() + limit), PATIENCE / 64);
    while let Err(errno) = process.try_lock(fd, lock) {
        if errno != Errno::EAGAIN {
            return Err(give_up(run, name, errno, 65));
        } else if deadline.is_some_and(|deadline| process.monotonic() >= deadline) {
            return Err(Error::Exit(conflict));
        }
        process.sleep(pause)?;
        pause = PATIENCE.min(pause * 2);
    }
    let Some(&program) = argv.first() else { return Ok(()) };
    process.set_close_on_exec(fd, closes)?;
    let mut failure = None;
    let mut execute = |process: &tellin_kernel::Process| {
        process.execute_command(argv).inspect_err(|errno| failure = Some(*errno)).unwrap_or_default()
    };
    run.status = if forks { process.fork()?.run(execute).code() } else { execute(process) };
    failure.map_or(Ok(()), |errno| Err(give_up(run, &[b"failed to execute ", program].concat(), errno, 69)))
}
