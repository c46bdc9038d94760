//! `zjob`.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use tellin_kernel::{Remote, STDERR, STDOUT, Signal, Wait};
use tellin_text::options::{Declaration, Found, option};
use tellin_text::quote;

use super::{Failure, Outcome, Run, number, text, usage};
use crate::client::{UNEXPECTED, next_reply};
use crate::jobs::output::Reader;
use crate::jobs::store::{Folder, Job};
use crate::protocol::{Reply, Request, Submission};
use crate::{in_background, now, reason};

const KEEP_SECONDS: u64 = 7 * 86_400;
const UNITS: [(u8, u64); 4] = [(b'd', 86_400), (b'h', 3600), (b'm', 60), (b's', 1)];

pub(super) const JOB: Declaration = Declaration::new("zjob", "Run jobs that outlive this shell.")
    .usage(&[
        "submit [--keep=TIME] SCRIPT",
        "submit [--keep=TIME] COMMAND ARG...",
        "list",
        "status|attach|output ID",
        "kill [-s SIGNAL] ID",
    ])
    .options(&[
        option("--keep=TIME", "keep the ended job this long, as in 90s, 30m, 12h or 7d (the default)"),
        option("-s, --signal=SIGNAL", "send this instead of TERM"),
    ])
    .notes("output prints what the job has printed so far. attach prints all of it as it comes, and has its status.")
    .stop_at_operand();

pub(super) fn job(run: &Run<'_>) -> Outcome {
    let (misplaced, words) = run.parse(run.arguments)?;
    let (Some((action, rest)), []) = (run.arguments[run.arguments.len() - words.len()..].split_first(), &misplaced[..])
    else {
        return usage("start with submit, list, status, attach, output or kill");
    };
    let (options, operands) = run.parse(rest)?;
    let own = match *action {
        b"submit" => "--keep",
        b"kill" => "-s",
        _ => "",
    };
    let is_own = |option: &&Found<'_>| option.key == own || (own, option.key) == ("-s", "--signal");
    if let Some(option) = options.iter().find(|option| !is_own(option)) {
        return usage(format!("{} takes no {}", action.escape_ascii(), option.key));
    }
    let value = options.last().map(|option| option.value);
    let id = || match operands[..] {
        [word] => number(word).map_or_else(|| usage(format!("invalid job id '{}'", word.escape_ascii())), Ok),
        _ => usage(format!("{} takes one job id", action.escape_ascii())),
    };
    match *action {
        b"submit" => submit(run, &operands, value.map_or(Ok(KEEP_SECONDS), seconds)?),
        b"list" if operands.is_empty() => list(run),
        b"list" => usage("list takes no operand"),
        b"status" => status(run, id()?),
        b"output" => output(run, id()?),
        b"attach" => attach(run, id()?),
        b"kill" => {
            let request = Request::Kill { job: id()?, signal: signal(value.unwrap_or(b"TERM"))? };
            Ok(run.shell.ask(&request).map(drop)?)
        }
        _ => usage(format!("unknown action '{}'", action.escape_ascii())),
    }
}

fn seconds(word: &[u8]) -> Outcome<u64> {
    let with_unit = UNITS.iter().find_map(|(letter, unit)| Some((word.strip_suffix(&[*letter])?, *unit)));
    let (digits, unit) = with_unit.unwrap_or((word, 1));
    let seconds = number(digits).and_then(|count| count.checked_mul(unit));
    seconds.map_or_else(|| usage(format!("invalid time '{}'", word.escape_ascii())), Ok)
}

fn spell(seconds: u64) -> String {
    let (letter, unit) = UNITS.into_iter().find(|(_, unit)| seconds >= 2 * unit).unwrap_or((b's', 1));
    format!("{}{}", seconds / unit, char::from(letter))
}

fn signal(word: &[u8]) -> Outcome<u8> {
    let name = word.to_ascii_uppercase();
    let by_number = number(word).and_then(|number| Signal::from_number(number.try_into().ok()?));
    let signal =
        by_number.or_else(|| Signal::from_name(name.strip_prefix(b"SIG").unwrap_or(&name))).map(Signal::number);
    let known = signal.filter(|number| rustix::process::Signal::from_named_raw((*number).into()).is_some());
    known.map_or_else(|| usage(format!("invalid signal '{}'", text(word).escape_debug())), Ok)
}

/// One operand is a script. Several are a command and its arguments, which are not expanded again.
fn submit(run: &Run<'_>, operands: &[&[u8]], keep_seconds: u64) -> Outcome {
    let script = match operands {
        [] => return usage("submit needs a command"),
        [script] => script.to_vec(),
        words => Vec::from_iter(words.iter().enumerate().map(|(at, word)| quoted(word, at == 0))).join(&b' '),
    };
    let environment = run.process.env();
    let submission = Submission {
        command: script[..].into(),
        arguments: [b"--dialect", run.shell.dialect.as_bytes(), b"-c", b"--", &script].map(Into::into).into(),
        directory: run.process.cwd().map_err(|errno| format!("the working directory: {errno}"))?[..].into(),
        environment: environment.iter().map(|(name, value)| (name.into(), value.into())).collect(),
        umask: run.process.umask(),
        keep_seconds,
    };
    let Reply::Id(id) = run.shell.ask(&Request::Submit(submission))? else { return Err(UNEXPECTED.into()) };
    run.print(format!("{id}\n"))
}

/// In a way that every dialect reads alike.
fn quoted(word: &[u8], is_first: bool) -> Vec<u8> {
    let is_plain =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"-_./:,+".contains(byte) || (*byte == b'=' && !is_first);
    let mut shown = Vec::new();
    if word.first().is_some_and(|first| *first != b'=') && word.iter().all(is_plain) {
        shown.extend(word);
    } else {
        quote::single(word, &mut shown);
    }
    shown
}

fn list(run: &Run<'_>) -> Outcome {
    let Reply::Jobs(jobs) = run.shell.ask(&Request::Jobs)? else { return Err(UNEXPECTED.into()) };
    let rows = jobs.iter().flatten().map(|job| {
        let status = job.status().map_or("-".to_owned(), |status| status.to_string());
        let age = spell(now().saturating_sub(job.start.time));
        [job.id.to_string(), job.state().to_owned(), status, age, job.start.command.inert()]
    });
    run.table(["ID", "STATE", "STATUS", "AGE", "COMMAND"], rows.collect())?;
    let problems = Vec::from_iter(jobs.into_iter().filter_map(Result::err));
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\ntellin: zjob: ").into()) }
}

fn fetch(run: &Run<'_>, id: u64) -> Outcome<Job> {
    match run.shell.ask(&Request::Job(id))? {
        Reply::Job(job) => Ok(job),
        _ => Err(UNEXPECTED.into()),
    }
}

fn status(run: &Run<'_>, id: u64) -> Outcome {
    let job = fetch(run, id)?;
    let (start, ending) = (&job.start, job.ending.as_ref());
    let ago = |time| format!("{} ago", spell(now().saturating_sub(time)));
    let fields = [
        ("id", Some(id.to_string())),
        ("state", Some(job.state().to_owned())),
        ("status", job.status().map(|status| status.to_string())),
        ("problem", ending.and_then(|ending| ending.problem.clone())),
        ("command", Some(start.command.inert())),
        ("directory", Some(start.directory.inert())),
        ("started", Some(ago(start.time))),
        ("ended", ending.map(|ending| ago(ending.time))),
        ("keep", Some(spell(start.keep_seconds))),
    ];
    run.print(String::from_iter(fields.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?)))))
}

/// The shell reads the file itself, so output costs the daemon nothing.
fn reader(run: &Run<'_>, id: u64) -> Outcome<Reader> {
    Ok(Reader::open(Folder::of(&run.shell.client()?.paths.jobs, id).output())?)
}

fn copy(run: &Run<'_>, reader: &mut Reader) -> Outcome {
    while let Some((stream, bytes)) = reader.next()? {
        run.write(if stream == 1 { STDOUT } else { STDERR }, bytes)?;
    }
    Ok(())
}

/// Prints the rest of the output, and says so if it is not whole.
fn finish(run: &Run<'_>, job: &Job, reader: &mut Reader) -> Outcome {
    copy(run, reader)?;
    match job.ending.as_ref().map(|ending| &ending.problem) {
        Some(Some(problem)) => Err(format!("job {}: {problem}", job.id).into()),
        Some(None) => Ok(reader.require_end()?),
        None => Ok(()),
    }
}

fn output(run: &Run<'_>, id: u64) -> Outcome {
    finish(run, &fetch(run, id)?, &mut reader(run, id)?)
}

fn attach(run: &Run<'_>, id: u64) -> Outcome {
    let (mut reply, mut stream) = run.shell.open(&Request::Follow(id))?;
    let mut reader = reader(run, id)?;
    while let Reply::Grown = reply {
        copy(run, &mut reader)?;
        if let Some(job) = follow(run, stream, &mut reader)? {
            reply = Reply::Job(job);
            break;
        }
        // The daemon has died, but the job has not.
        (reply, stream) = run.shell.open(&Request::Follow(id))?;
    }
    let Reply::Job(job) = reply else { return Err(UNEXPECTED.into()) };
    finish(run, &job, &mut reader)?;
    Err(Failure::Status(job.status().unwrap_or(1)))
}

struct HangUp(UnixStream);

impl Drop for HangUp {
    fn drop(&mut self) {
        _ = self.0.shutdown(Shutdown::Both);
    }
}

/// Copies output until the job or the daemon ends. A thread does the waiting, so signals and other tasks go on.
fn follow(run: &Run<'_>, stream: UnixStream, reader: &mut Reader) -> Outcome<Option<Job>> {
    let guard = stream.set_read_timeout(None).and_then(|()| stream.try_clone()).map(HangUp).map_err(reason)?;
    let request = tellin_kernel::Request { summary: "follow a job", identity: &[], event: None };
    let mut started = Ok(());
    let exchange = run.process.exchange(request, |Remote { replies, .. }| {
        let work =
            move || std::iter::from_fn(|| next_reply(&stream).transpose()).try_for_each(|reply| replies.send(reply));
        started = in_background(work).map(drop);
        Box::new(guard)
    })?;
    started?;
    loop {
        match exchange.receive(run.process, Wait::FOREVER)?.transpose()? {
            Some(Reply::Job(job)) => return Ok(Some(job)),
            Some(_) => copy(run, reader)?,
            None => return Ok(None),
        }
    }
}
