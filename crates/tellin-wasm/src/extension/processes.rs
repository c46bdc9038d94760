//! Children, signals, and facts about the process.

use std::cell::Cell;
use std::rc::Rc;

use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{
    Access, DESCRIPTOR_LIMIT, Disposition, Environment, Errno, ExitStatus, NoticeKind, Process, Result, STDERR, Signal,
};
use tellin_text::time::{Zone, jiff};

use super::{Call, Span, strings};

const CLOSE_OTHERS: i32 = 1;
const RESTORE_SIGNALS: i32 = 2;
/// Linux's limit on the arguments and the environment together.
const LARGEST_LISTS: usize = 2 << 20;
/// What a list costs for each string, beyond its text.
const STRING_OVERHEAD: usize = 64;
const LONGEST_NOTICE: usize = 1024;
const CANNOT_RUN: u8 = 126;

/// `struct tellin_program`.
struct Program {
    file: Span,
    arguments: Span,
    environment: Span,
    directory: Span,
    descriptors: Span,
    flags: i32,
    group: i32,
    umask: i32,
}

impl Call<'_> {
    fn program(&mut self) -> Result<(Program, Charge)> {
        let record = self.pointer(13 * 4);
        let fields: Vec<i32> = self.ints(record)?.collect();
        let [file, arguments, environment, directory, descriptors] =
            [0, 2, 4, 6, 8].map(|index| Span::new(fields[index], fields[index + 1]));
        if arguments.size + environment.size > LARGEST_LISTS || descriptors.size > 16 * DESCRIPTOR_LIMIT as usize {
            return Err(Errno::E2BIG);
        }
        let count = strings(self.bytes(arguments)?).chain(strings(self.bytes(environment)?)).count();
        let charge = Charge::new(environment.size + count * STRING_OVERHEAD)?;
        let (flags, group, umask) = (fields[10], fields[11], fields[12]);
        Ok((Program { file, arguments, environment, directory, descriptors, flags, group, umask }, charge))
    }

    fn environment(&self, program: &Program) -> Result<Environment> {
        let variables = strings(self.bytes(program.environment)?).filter_map(|entry| {
            let sign = entry.iter().position(|byte| *byte == b'=')?;
            Some((&entry[..sign], &entry[sign + 1..]))
        });
        Ok(variables.collect())
    }

    /// The child, ready but for its program.
    fn prepare(&self, program: &Program) -> Result<Process> {
        let child = self.process.fork()?;
        child.set_env(self.environment(program)?);
        if program.directory.size > 0 {
            child.chdir(self.bytes(program.directory)?)?;
        }
        let numbers: Vec<i32> = self.ints(program.descriptors)?.collect();
        if program.flags & CLOSE_OTHERS != 0 {
            child.descriptors().into_iter().filter(|fd| *fd > STDERR).for_each(|fd| drop(child.install(fd, None)));
        }
        for &[from, to] in numbers.as_chunks().0 {
            let handle = self.process.handle(from).filter(|_| (0..DESCRIPTOR_LIMIT).contains(&to));
            child.install(to, Some(handle.ok_or(Errno::EBADF)?));
        }
        if program.flags & RESTORE_SIGNALS != 0 {
            child.set_disposition(Signal::PIPE, Disposition::Default);
            child.set_disposition(Signal::XFSZ, Disposition::Default);
        }
        if program.group >= 0 {
            child.set_process_group(if program.group == 0 { child.pid() } else { program.group });
        }
        if let Ok(umask) = u32::try_from(program.umask) {
            child.set_umask(umask & 0o777);
        }
        Ok(child)
    }
}

pub(super) fn spawn(call: &mut Call) -> Result<i64> {
    let (program, charge) = call.program()?;
    let child = call.prepare(&program)?;
    let search = child.env();
    let path = child.find_program(call.bytes(program.file)?, search.get(b"PATH").unwrap_or(b"/bin:/usr/bin"))?;
    child.access(&path, Access::EXECUTE)?;
    let arguments = Buffer::from_slice(call.bytes(program.arguments)?)?;
    // The parent holds the other reference for as long as it can still report a failure to start.
    let failure = Rc::new(Cell::new(None));
    let report = failure.clone();
    let pid = child.spawn(move |child| {
        let _charge = charge;
        child.execute(&path, &strings(&arguments).collect::<Vec<_>>()).unwrap_or_else(|errno| {
            report.set(Some(errno));
            if Rc::strong_count(&report) == 1 {
                // There is nowhere left to report a failure to write this.
                let _ = child.write(STDERR, &[&path, &b": "[..], errno.message().as_bytes(), b"\n"].concat());
            }
            CANNOT_RUN
        })
    })?;
    call.process.yield_now()?;
    match failure.get().filter(|errno| *errno != Errno::Stopped) {
        Some(errno) => call.process.wait(pid).and(Err(errno)),
        None => Ok(pid.into()),
    }
}

pub(super) fn execute(call: &mut Call) -> Result<i64> {
    let (program, _charge) = call.program()?;
    let before = call.process.env();
    call.process.set_env(call.environment(&program)?);
    let arguments: Vec<&[u8]> = strings(call.bytes(program.arguments)?).collect();
    let status = call.process.execute(call.bytes(program.file)?, &arguments);
    status.map(i64::from).inspect_err(|_| call.process.set_env(before))
}

pub(super) fn wait(call: &mut Call) -> Result<i64> {
    let (pid, into, timeout) = (call.int(), call.pointer(4), call.timeout());
    call.bytes(into)?;
    let pids = match pid {
        -1 => call.process.children(),
        1.. => vec![pid],
        _ => return Err(Errno::ENOTSUP),
    };
    // A caller that only asks, again and again, must not keep the child from running.
    call.process.give_way()?;
    let (pid, status) = call.process.wait_any_with(&pids, call.wait(timeout))?;
    let status = match status {
        ExitStatus::Exited(code) => i32::from(code) << 8,
        ExitStatus::Signaled(signal) => signal.number().into(),
    };
    call.fill(into, &[status.to_le_bytes()]).and(Ok(pid.into()))
}

fn signal(call: &mut Call) -> Result<Signal> {
    Signal::from_number(call.int().into()).ok_or(Errno::EINVAL)
}

pub(super) fn kill(call: &mut Call) -> Result<i64> {
    let pid = call.int();
    call.process.kill(pid, signal(call)?).and(Ok(0))
}

pub(super) fn set_disposition(call: &mut Call) -> Result<i64> {
    let signal = Some(signal(call)?).filter(|signal| *signal != Signal::PROBE).ok_or(Errno::EINVAL)?;
    let before = match call.int() {
        0 => call.process.set_disposition(signal, Disposition::Default),
        1 => call.process.set_disposition(signal, Disposition::Ignore),
        2 => call.process.set_disposition(signal, Disposition::Catch),
        _ => call.process.disposition(signal),
    };
    Ok(match before {
        Disposition::Default => 0,
        Disposition::Ignore => 1,
        Disposition::Catch => 2,
    })
}

pub(super) fn take_signal(call: &mut Call) -> Result<i64> {
    Ok(call.process.take_pending_signal().map_or(0, |signal| signal.number().into()))
}

pub(super) fn identity(call: &mut Call) -> Result<i64> {
    let process = call.process;
    Ok(match (call.int(), call.int()) {
        (0, _) => process.pid().into(),
        (1, _) => process.parent_pid().into(),
        (2, 0) => process.process_group().into(),
        (2, pid) => process.processes().iter().find(|other| other.pid == pid).ok_or(Errno::ESRCH)?.group.into(),
        (3, _) => process.uid().into(),
        (4, _) => process.gid().into(),
        _ => return Err(Errno::EINVAL),
    })
}

pub(super) fn host_name(call: &mut Call) -> Result<i64> {
    let into = call.span();
    call.answer(into, call.process.host_name().as_bytes())
}

pub(super) fn unsupported(call: &mut Call) -> Result<i64> {
    let message = call.span();
    call.process.notice(NoticeKind::Unsupported, &call.bytes(message)?[..message.size.min(LONGEST_NOTICE)]);
    Ok(0)
}

pub(super) fn zone(call: &mut Call) -> Result<i64> {
    let (name, seconds, into) = (call.span(), call.long(), call.pointer(24));
    let zone = Zone::new(&call.bytes(name)?[..name.size.min(LONGEST_NOTICE)]).zone;
    let furthest = if seconds < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
    let found = zone.to_offset_info(jiff::Timestamp::from_second(seconds).unwrap_or(furthest));
    let mut record = [0; 24];
    record[..4].copy_from_slice(&found.offset().seconds().to_le_bytes());
    record[4] = found.dst().is_dst().into();
    record[8..23].iter_mut().zip(found.abbreviation().bytes()).for_each(|(place, byte)| *place = byte);
    call.fill(into, &[record])
}
