//! Running the sandbox's commands: `sh`, and tools.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use bstr::ByteSlice;
use tellin_kernel::memory::{Buffer, Text};
use tellin_kernel::network::excerpt;
use tellin_kernel::{Errno, Event, Fence, Handle, Process, STDERR, STDIN, STDOUT, Wait};

use super::{Call, json};
use crate::code::Routine;
use crate::diagnostic::{Failure, Result, fault};
use crate::machine::Machine;
use crate::types::Type;
use crate::value::{Value, spell};

/// The options of `sh`, each with its type as a signature.
pub const OPTIONS: [(&str, &str); 5] =
    [("timeout", ">n"), ("cwd", ">t"), ("env", ">M t t"), ("stdin", ">t"), ("allow", ">L t")];

const DEFAULT_SECONDS: f64 = 30.0;
const TIMED_OUT: u8 = 124;
/// The most of a script, and of its result, that an audit event carries.
const AUDITED_SCRIPT: usize = 64 << 10;
const AUDITED_RESULT: usize = 1024;

struct Finished {
    status: u8,
    /// Without its final newline; or, after a failure, the status and what the command said.
    text: Buffer,
}

/// Runs `argv` in `child`, which is inside `fence`. The time covers the jobs that keep its output open.
fn run(
    process: &Process,
    fence: Fence,
    child: Process,
    argv: Vec<Text>,
    input: &[u8],
    seconds: f64,
) -> Result<Finished> {
    let ((output, output_end), (errors, errors_end)) = (process.capture(), process.capture());
    child.install(STDIN, Some(Handle::from_bytes(Buffer::from_slice(input)?)));
    child.install(STDOUT, Some(output_end));
    child.install(STDERR, Some(errors_end));
    let streams = Rc::new(RefCell::new(None));
    let shared = streams.clone();
    // A second child, outside the fence, gathers the output, so that one wait with a deadline covers everything.
    let gatherer = process.fork()?;
    let command = child.spawn(move |child| {
        child.execute_command(&Vec::from_iter(argv.iter().map(|word| &word[..]))).unwrap_or_else(|errno| {
            _ = child.write(STDERR, format!("{}: {errno}\n", argv[0].as_bstr()).as_bytes());
            if errno == Errno::ENOENT { 127 } else { 126 }
        })
    })?;
    let gatherer = gatherer.spawn(move |own| {
        shared.replace(own.finish_capture(output).ok().zip(own.finish_capture(errors).ok()));
        0
    })?;
    let deadline = Duration::try_from_secs_f64(seconds).ok().and_then(|time| process.monotonic().checked_add(time));
    let wait = |pid| process.wait_any_with(&[pid], Wait { deadline, interruptible: false });
    let (status, headline) = match wait(command).and_then(|(_, status)| wait(gatherer).and(Ok(status.code()))) {
        Ok(status) => {
            fence.release();
            (status, format!("status {status}"))
        }
        Err(Errno::ETIMEDOUT) => {
            drop(fence);
            process.disown(command);
            process.wait(gatherer)?;
            (TIMED_OUT, format!("status {TIMED_OUT}: timed out after {} s", spell(seconds).as_bstr()))
        }
        Err(errno) => return Err(errno.into()),
    };
    let (mut text, errors) =
        streams.take().ok_or_else(|| fault("R009", "the command's output was lost to a signal"))?;
    if status == 0 {
        // A warning is not lost because its command succeeded. There is nowhere to report a failure to write it.
        _ = (!errors.is_empty()).then(|| process.write(STDERR, &errors));
    } else {
        text.clear();
        [headline.as_bytes(), if errors.is_empty() { b"" } else { b": " }, &errors]
            .into_iter()
            .try_for_each(|piece| text.extend(piece))?;
    }
    text.truncate(text.len() - usize::from(text.ends_with(b"\n")));
    Ok(Finished { status, text })
}

pub fn shell(call: &mut Call) -> Result<Value> {
    let (process, script) = (call.process(), call.text(0)?);
    let (mut seconds, mut directory, mut input, mut allowed) = (DEFAULT_SECONDS, None, Text::EMPTY, None);
    let mut environment = process.env();
    for at in (2..call.values.len()).step_by(2) {
        match &call.text(at - 1)?[..] {
            b"timeout" => seconds = call.number(at)?,
            b"cwd" => directory = Some(call.text(at)?),
            b"stdin" => input = call.text(at)?,
            b"allow" => {
                let list = call.list(at)?;
                let names = list.items.iter().map(|name| Ok(call.as_text(name)?.to_vec()));
                allowed = Some((names.collect::<Result<BTreeSet<_>>>()?, "allow:[…]"));
            }
            _ => {
                for (name, value) in call.map(at)?.entries() {
                    let value = call.as_text(value)?;
                    if name.is_empty() || name.find_byteset(b"=\0").is_some() || value.contains(&0) {
                        return Err(call.refuse(format_args!("{:?} cannot be set to that", name.as_bstr())));
                    }
                    environment.set(name, &value);
                }
            }
        }
    }
    if seconds.is_nan() || seconds <= 0.0 {
        return Err(call.refuse("the timeout must be above 0 seconds"));
    }
    if script.contains(&0) {
        return Err(call.refuse("the command holds a NUL byte"));
    }
    let event = |kind| Event::new(kind).text("script", excerpt(&script, AUDITED_SCRIPT));
    process.audit(|| event("sh.start"))?;
    let fence = process.fence(allowed);
    let child = fence.fork(process)?;
    child.set_env(environment);
    let Finished { status, text } =
        match directory.map_or(Ok(()), |path| child.chdir(&path).map_err(|errno| (path, errno))) {
            Ok(()) => run(
                process,
                fence,
                child,
                ["/bin/bash".into(), "-c".into(), "--".into(), script.share()].into(),
                &input,
                seconds,
            ),
            Err((_, Errno::Stopped)) => Err(Failure::Stopped),
            Err((path, errno)) => {
                let text = Buffer::from_vec(format!("status 1: cwd: {}: {errno}", path.as_bstr()).into_bytes());
                Ok(Finished { status: 1, text })
            }
        }?;
    process.audit(|| {
        event("sh.complete").number("exitCode", status.into()).text("result", excerpt(&text, AUDITED_RESULT))
    })?;
    Ok(if status == 0 { Value::ok(text.into()) } else { Value::err(text.into()) })
}

/// The command of the tool's name gets each value as an argument, and `{"args":[…]}` as its input.
pub fn call_tool(routine: &Routine, values: &[Value], machine: &Machine) -> Result<Value> {
    let (process, tool) = (machine.process, routine.tool.unwrap_or_default());
    let mut argv = vec![Text::from(&*routine.name)];
    for value in values {
        argv.push(match value {
            Value::Text(text) => text.share(),
            other => Text::new(json::line(other, process)?.trim_ascii_end()),
        });
    }
    let input = Buffer::from_vec(json::line(&Value::map([("args", Value::list(values.iter().cloned())?)])?, process)?);
    let mut retries = tool.retries;
    let Finished { status, text } = loop {
        let fence = process.fence(None);
        let child = fence.fork(process)?;
        let finished = run(process, fence, child, argv.clone(), &input, tool.timeout.unwrap_or(DEFAULT_SECONDS))?;
        if finished.status == 0 || retries == 0 {
            break finished;
        }
        retries -= 1;
    };
    let wanted = if let Type::Result(parts) = &routine.returns { &parts[0] } else { &routine.returns };
    let outcome = match wanted {
        _ if status != 0 => Err(text.to_str_lossy().into_owned()),
        Type::Text => Ok(text.into()),
        Type::Nil => Ok(Value::NIL),
        _ => match json::parse(&text, process)? {
            Ok(json) => json::conform(&json, wanted, &machine.code.fields, process)?,
            Err(problem) => Err(problem),
        },
    };
    match (outcome, &routine.returns) {
        (outcome, Type::Result(_)) => Ok(outcome.map_or_else(Value::failed, Value::ok)),
        (Ok(value), _) => Ok(value),
        (Err(problem), _) => {
            let error = fault("R009", format!("the tool '{}' failed: {problem}", routine.name));
            Err(error.suggest("to handle that, declare that it returns a result").into())
        }
    }
}
