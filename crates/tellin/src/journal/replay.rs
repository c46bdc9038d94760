//! Running a journal again.

use std::fmt::{self, Write};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tellin_host::JournalFile;
use tellin_kernel::host_program::HostPrograms;
use tellin_kernel::journal::{self, Journal, MAGIC, Replayer, VERSION};
use tellin_kernel::stored::{Checked, Reader, Refusal, read_header};
use tellin_kernel::{DirectoryEntry, Errno, Metadata, Mounted, OpenFile, OpenFlags, Provider};

use super::step::{MODES, Part, Setting, Step};
use crate::{Approval, Call, Error, Outcome, Policy, Sandbox, SandboxBuilder, command};

type Steps = Reader<Box<dyn Read + Send>>;

/// A recorded sandbox, run again from its journal alone. It makes no request, starts no program, calls no callback,
/// and neither reads nor writes a host file.
///
/// ```
/// use tellin::Sandbox;
///
/// let directory = tempfile::tempdir()?;
/// let journal = directory.path().join("journal");
/// let first = Sandbox::builder().record(&journal).build()?.run("echo $RANDOM; date +%N");
///
/// let mut replay = Sandbox::builder().replay(&journal)?;
/// while let Some(call) = replay.next_call()? {
///     assert_eq!(replay.run(call)?.stdout, first.stdout);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Replay {
    path: PathBuf,
    steps: Steps,
    sandbox: Sandbox,
    mounts: Vec<Mounted>,
    /// The next call, once the steps before it are done.
    waiting: Option<journal::Step>,
    /// Why the replay cannot go on.
    failure: Option<Refusal>,
}

fn open(path: &Path) -> Checked<Steps> {
    let mut input = JournalFile::open(path)?;
    match read_header(&mut input, MAGIC, "a journal")? {
        VERSION => Ok(Reader::new(input, None)),
        other => Err(Refusal::too_new(format_args!("format version {other}"))),
    }
}

fn refused(path: &Path, refusal: Refusal) -> Error {
    Error::refused(&format!("replay {}", path.display()), refusal)
}

/// The next step, unless the recording broke off in it.
fn whole_step(steps: &mut Steps) -> Checked<Option<journal::Step>> {
    let Some(step) = journal::Step::read(steps, true)? else { return Ok(None) };
    if step.is_whole {
        return Ok(Some(step));
    }
    let doubts = step.replayer.effects().into_iter().filter(|effect| !effect.is_done);
    let doubts = String::from_iter(doubts.map(|effect| format!("\n  in doubt: {}", effect.summary.escape_debug())));
    let doubts = if doubts.is_empty() { "; no effect is in doubt" } else { &doubts };
    Err(Refusal::new(format!("it is cut short, as by a crash{doubts}")))
}

/// Stands for a mount, all of whose answers come from the journal.
struct Absent;

impl Provider for Absent {
    fn metadata(&self, _: &[u8]) -> Result<Metadata, Errno> {
        Err(Errno::ENXIO)
    }

    fn read_dir(&self, _: &[u8], _: &mut dyn FnMut(DirectoryEntry) -> Result<(), Errno>) -> Result<(), Errno> {
        Err(Errno::ENXIO)
    }

    fn open(&self, _: &[u8], _: OpenFlags, _: u32) -> Result<Box<dyn OpenFile>, Errno> {
        Err(Errno::ENXIO)
    }
}

/// A sandbox like the recorded one, but for its mounts, which are made with its first state.
fn set_up(settings: Vec<Setting>) -> Checked<(Sandbox, Vec<Mounted>)> {
    let (mut builder, mut policy) = (Sandbox::builder(), Policy::new());
    let (mut mounts, mut passed) = (Vec::new(), Vec::new());
    let mut programs = HostPrograms::default();
    for setting in settings {
        match setting {
            Setting::Mount(guest, mode) => {
                let known = MODES.iter().find(|known| known.0 == mode).ok_or_else(|| Refusal::too_new("a mount"))?;
                mounts.push(Mounted { guest: guest[..].into(), provider: Arc::new(Absent), mode: known.1.to_kernel() });
            }
            Setting::Limit(name, limit) => policy = policy.with_limit(&name, limit)?,
            Setting::Seed(seed) => builder = builder.seed(seed),
            Setting::Hide(pattern) => policy = policy.hide(&pattern),
            Setting::Protect(pattern) => policy = policy.protect(&pattern),
            Setting::Only(names) => policy = policy.only(names),
            Setting::Passed(name, value) => passed.push((name, value.into_vec())),
            Setting::Command(name) => builder.commands.push((name.clone(), command::replayed(name))),
            Setting::Programs(names, looks_further) => {
                let names = names.into_iter().map(|name| name.into_vec()).collect();
                (programs.names, programs.looks_further) = (names, looks_further);
            }
            Setting::Built => programs.runs_built = true,
            Setting::Packages(size, count) => policy = policy.packages(true).package_size(size).package_count(count),
            Setting::Approver => builder = builder.on_approval(|_| Approval::Deny),
        }
    }
    let mut sandbox = builder.policy(policy).build().map_err(Refusal::malformed)?;
    sandbox.contents.kernel.grant_programs(programs);
    sandbox.settings.passed = passed;
    Ok((sandbox, mounts))
}

impl SandboxBuilder {
    /// Opens a journal that [`SandboxBuilder::record`] wrote. The journal holds the whole set-up, so of this builder's
    /// only the audit applies, and that tells of no request, spawn or write, since none happens.
    ///
    /// # Errors
    /// If the journal is damaged anywhere, or is from a newer release.
    pub fn replay(&self, path: impl AsRef<Path>) -> Result<Replay, Error> {
        let path = path.as_ref();
        let mut replay = Replay::open(path).map_err(|refusal| refused(path, refusal))?;
        self.start_audit(&mut replay.sandbox)?;
        Ok(replay)
    }
}

impl Replay {
    fn open(path: &Path) -> Checked<Replay> {
        let mut steps = open(path)?;
        // A crash cuts a journal short and leaves the calls before that good. Any other damage spoils all of it.
        let mut checking = std::iter::repeat_with(|| steps.advance());
        checking.find(|read| *read != Ok(true)).filter(|read| *read != Err(Refusal::cut_short())).transpose()?;

        let mut steps = open(path)?;
        let first = whole_step(&mut steps)?.ok_or_else(Refusal::cut_short)?;
        let Step::Setup(settings) = Step::decode(&first.head)? else {
            return Err(Refusal::malformed("it has no set-up"));
        };
        let (sandbox, mounts) = set_up(settings)?;
        let mut replay = Replay { path: path.to_owned(), steps, sandbox, mounts, waiting: None, failure: None };
        let state = whole_step(&mut replay.steps)?.ok_or_else(Refusal::cut_short)?;
        replay.repeat(state).map(|()| replay)
    }

    fn answering<T>(&mut self, replayer: Replayer, body: impl FnOnce(&mut Sandbox, &[Mounted]) -> T) -> T {
        self.sandbox.tape = super::Tape { journal: Some(Box::new(Journal::Replaying(replayer))), is_cued: true };
        let result = body(&mut self.sandbox, &self.mounts);
        self.sandbox.tape = super::Tape::default();
        result
    }

    /// Does again what the embedder did. What failed then fails now, which is no fault of the replay.
    fn repeat(&mut self, journal::Step { head, replayer, .. }: journal::Step) -> Checked {
        let step = Step::decode(&head)?;
        self.answering(replayer, |sandbox, mounts| {
            let _ = match step {
                Step::Setup(_) | Step::Run(_) => return Err(Refusal::malformed("a step is out of place")),
                Step::State(state) => return sandbox.load_with(mounts, &mut &state[..]),
                Step::Apply => Ok(()),
                Step::ReadFile(path) => sandbox.read_file(path).map(drop),
                Step::WriteFile(path, contents) => sandbox.write_file(path, contents),
                Step::SetMode(path, mode) => sandbox.set_mode(path, mode),
                Step::CreateDirAll(path) => sandbox.create_dir_all(path),
                Step::Remove(path) => sandbox.remove(path),
                Step::SetEnv(name, value) => sandbox.set_env(name, value),
                Step::RemoveEnv(name) => {
                    sandbox.remove_env(name);
                    Ok(())
                }
                Step::ActAsScript(is_on) => {
                    sandbox.acts_as_script = is_on;
                    Ok(())
                }
                Step::ClearHistory => {
                    sandbox.clear_history();
                    Ok(())
                }
            };
            Ok(())
        })
    }

    fn next_parts(&mut self) -> Checked<Option<Vec<Part>>> {
        loop {
            let Some(step) = self.waiting.take().map_or_else(|| whole_step(&mut self.steps), |step| Ok(Some(step)))?
            else {
                return Ok(None);
            };
            if let Step::Run(parts) = Step::decode(&step.head)? {
                self.waiting = Some(step);
                return Ok(Some(parts));
            }
            self.repeat(step)?;
        }
    }

    /// Repeats what the embedder did up to the next call, such as writing files, and gives that call without running
    /// it. At the journal's end it gives `None`, and the sandbox has its final state.
    ///
    /// # Errors
    /// If the recording broke off in the next step. The message names each effect that is in doubt.
    pub fn next_call(&mut self) -> Result<Option<Call>, Error> {
        let parts = self.failure.clone().map_or_else(|| self.next_parts(), Err);
        self.failure = parts.as_ref().err().cloned();
        parts.map(|parts| parts.map(Call::from_parts)).map_err(|refusal| refused(&self.path, refusal))
    }

    /// Runs `call` with the answers of the next recorded call, standard input among them. It may be another script,
    /// such as one with more tracing. If it asks for anything else than the recorded one did, it ends with
    /// [`ErrorClass::ReplayDiverged`](crate::ErrorClass::ReplayDiverged).
    pub fn run(&mut self, call: Call) -> Result<Outcome, Error> {
        let recorded = self.next_call()?.zip(self.waiting.take());
        let (recorded, mut step) = recorded.ok_or_else(|| refused(&self.path, Refusal::new("it has no more calls")))?;
        let script = |call: &Call| call.parts().into_iter().filter(|part| !matches!(part, Part::Timeout(_)));
        step.replayer.is_other_script = !script(&call).eq(script(&recorded));
        self.answering(step.replayer, |sandbox, _| sandbox.run_with(call))
    }

    /// The sandbox, as far as the replay has come. What its mounts show of the host cannot be read.
    pub fn sandbox(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Replay").field("path", &self.path).finish_non_exhaustive()
    }
}

/// Lists a journal's calls and their effects, for people. After a crash it shows which effects are in doubt.
pub fn describe_journal(path: impl AsRef<Path>) -> Result<String, Error> {
    let describe = || -> Checked<String> {
        let (mut steps, mut text, mut calls) = (open(path.as_ref())?, String::new(), 0);
        while let Some(step) = journal::Step::read(&mut steps, false)? {
            if let Step::Run(parts) = Step::decode(&step.head)? {
                let Call { script, plugin, .. } = Call::from_parts(parts);
                let script = plugin.map(|plugin| plugin.describe(&script)).or(script.text);
                let script = script.unwrap_or_else(|| b"(from standard input)".to_vec());
                let start = String::from_iter(String::from_utf8_lossy(&script).chars().take(100));
                calls += 1;
                _ = writeln!(text, "call {calls}: {start:?}");
            }
            for effect in step.replayer.effects() {
                let verdict = if effect.is_done { "done    " } else { "IN DOUBT" };
                _ = writeln!(text, "  {verdict}  {}", effect.summary.escape_debug());
            }
            if !step.is_whole {
                return Ok(text + "the journal is cut short here\n");
            }
        }
        Ok(text)
    };
    describe().map_err(|refusal| Error::refused(&format!("read the journal {}", path.as_ref().display()), refusal))
}
