//! Running a plugin's script: in a shell of its own, as a child of the invocation.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use tellin_kernel::memory::Buffer;
use tellin_kernel::{Errno, Handle, Limit, Pid, Process, Result, STDERR, STDIN, STDOUT, Signal, Wait};
use tellin_wasm::plugin::{Answer, Captured, Output, Request, ShellFailure};

use crate::call::Script;
use crate::sandbox::check_variable;
use crate::shell;

const USUAL_OUTPUT: u64 = 1 << 20;
const LARGEST_OUTPUT: u64 = 64 << 20;
const BLOCK: usize = 1 << 16;

/// A task that reads a pipe to its end, and keeps the start.
struct Drain {
    pid: Pid,
    kept: Rc<RefCell<(Buffer, bool)>>,
}

impl Drain {
    /// Gives the pipe's writing end too.
    fn start(process: &Process, limit: usize) -> Result<(Drain, Handle)> {
        let ((reader, writer), child) = (process.pipe_handles(), process.fork()?);
        let kept = Rc::new(RefCell::new((Buffer::new(), false)));
        let shared = kept.clone();
        child.install(STDIN, Some(reader));
        let pid = child.spawn(move |child| {
            let mut block = vec![0; BLOCK];
            while let Ok(count @ 1..) = child.read(STDIN, &mut block) {
                let (bytes, is_truncated) = &mut *shared.borrow_mut();
                let taken = count.min(limit - bytes.len());
                *is_truncated |= taken < count;
                if bytes.extend(&block[..taken]).is_err() {
                    break;
                }
            }
            0
        })?;
        Ok((Drain { pid, kept }, writer))
    }

    fn finish(self) -> Captured {
        let (bytes, truncated) = self.kept.take();
        Captured { bytes: bytes.into_vec(), truncated }
    }
}

fn fault_of(request: &Request) -> Option<String> {
    let variables = request.env.iter().try_for_each(|(name, value)| check_variable(name.as_bytes(), value.as_bytes()));
    let has_nul = request.args.iter().any(|argument| argument.contains('\0'));
    variables.err().map(|error| error.to_string()).or(has_nul.then(|| "an argument holds a NUL byte".to_owned()))
}

/// `None` if the deadline passes first.
fn wait_until(process: &Process, pid: Pid, deadline: Option<Duration>) -> Result<Option<u8>> {
    match process.wait_any_with(&[pid], deadline.map_or(Wait::FOREVER, Wait::until)) {
        Err(Errno::ETIMEDOUT) => Ok(None),
        ended => ended.map(|(_, status)| Some(status.code())),
    }
}

/// `given` are the variables of the embedder's call.
pub(super) fn run(process: &Process, request: Request, given: &[(Vec<u8>, Vec<u8>)]) -> Result<Answer> {
    if process.limits().script.is_some_and(|limit| request.script.len() > limit) {
        return Err(process.exceed(Limit::Script));
    } else if let Some(fault) = fault_of(&request) {
        return Ok(Err(ShellFailure::Invalid(fault)));
    }
    let Request { script, args, cwd, env, stdin, limits } = request;
    let child = process.fork()?;
    let directory = match cwd.iter().try_for_each(|path| child.chdir(path.as_bytes())).and_then(|()| child.cwd()) {
        Err(Errno::Stopped) => return Err(Errno::Stopped),
        Err(errno) => {
            return Ok(Err(ShellFailure::Invalid(format!(
                "cannot start in {}: {errno}",
                cwd.as_deref().unwrap_or(".")
            ))));
        }
        Ok(directory) => directory,
    };
    let limit = limits.output_bytes.unwrap_or(USUAL_OUTPUT).min(LARGEST_OUTPUT) as usize;
    let [output, errors] = [STDOUT, STDERR].map(|fd| {
        Drain::start(process, limit).map(|(drain, writer)| {
            child.install(fd, Some(writer));
            drain
        })
    });
    let drains = [output?, errors?];
    child.install(STDIN, Some(Handle::from_bytes(Buffer::from_vec(stdin))));
    child.set_process_group(child.pid());
    let script = Script {
        text: Some(script.into_bytes()),
        arguments: args.into_iter().map(String::into_bytes).collect(),
        environment: given
            .iter()
            .cloned()
            .chain(env.into_iter().map(|(name, value)| (name.into(), value.into())))
            .collect(),
        ..Script::default()
    };
    let after = |time: Duration| process.monotonic().saturating_add(time);
    let deadline = limits.timeout_ms.map(Duration::from_millis).map(after);
    let pid = child.spawn(move |child| shell::run(&mut shell::new_state(&directory), child, script))?;
    let status = wait_until(process, pid, deadline)?;

    // As at the end of a call, jobs that still write get the `linger` limit, and then nothing of the script is left.
    let lingering = status.map_or(deadline, |_| process.limits().linger.map(after).into_iter().chain(deadline).min());
    drains.iter().try_for_each(|drain| wait_until(process, drain.pid, lingering).map(drop))?;
    let is_ours = |pid: Pid| pid == process.pid() || drains.iter().any(|drain| drain.pid == pid);
    for other in process.processes().into_iter().filter(|other| !is_ours(other.pid)) {
        // It may have ended by itself since it was listed.
        let _ = process.kill(other.pid, Signal::KILL);
    }
    process.children().into_iter().try_for_each(|child| process.wait(child).map(drop))?;
    let [stdout, stderr] = drains.map(Drain::finish);
    let output = Output { status: status.unwrap_or(128 + Signal::KILL.number()), stdout, stderr };
    Ok(if status.is_some() { Ok(output) } else { Err(ShellFailure::TimedOut(output)) })
}
