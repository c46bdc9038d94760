//! Recording a sandbox's life, step by step. The kernel journals what happens within a step.

mod replay;
mod step;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

pub use replay::{Replay, describe_journal};
use serde_bytes::Bytes;
pub(crate) use step::{Setting, Step};
use tellin_host::JournalFile;
use tellin_kernel::host_program::HostPrograms;
use tellin_kernel::journal::{Journal, Recorder, Replayer, SharedJournal};
use tellin_kernel::stored::{Checked, Refusal};

use crate::{Error, Policy, Sandbox};

#[derive(Default)]
pub(crate) struct Tape {
    journal: Option<Box<Journal>>,
    /// A step has begun, and its one call into the kernel is still to come.
    is_cued: bool,
}

impl Tape {
    fn recorder(&mut self) -> Option<&mut Recorder> {
        if let Journal::Recording(recorder) = self.journal.as_deref_mut()? { Some(recorder) } else { None }
    }

    /// Lends the journal to a call into the kernel, if that is a step's.
    pub(crate) fn lend<T>(&mut self, call: impl FnOnce(Option<SharedJournal>) -> T) -> T {
        let Some(journal) = self.journal.as_deref_mut().filter(|_| std::mem::take(&mut self.is_cued)) else {
            return call(None);
        };
        let shared = Rc::new(RefCell::new(std::mem::replace(journal, Journal::Replaying(Replayer::default()))));
        let result = call(Some(shared.clone()));
        std::mem::swap(journal, &mut shared.borrow_mut());
        result
    }

    /// A recorder that fails stays failed, and then no later call runs. So this needs no result.
    pub(crate) fn begin<'a>(&mut self, step: impl FnOnce() -> Step<'a>) {
        if let Some(recorder) = self.recorder() {
            let _ = recorder.begin_step(&postcard::to_allocvec(&step()).unwrap_or_default());
            self.is_cued = true;
        }
    }

    pub(crate) fn end(&mut self) -> Result<(), Error> {
        self.is_cued = false;
        self.recorder().map_or(Ok(()), Recorder::end_step).map_err(unwritable)
    }

    /// A step that asks nothing of the outside and cannot fail.
    pub(crate) fn note<'a>(&mut self, step: impl FnOnce() -> Step<'a>) {
        self.begin(step);
        let _ = self.end();
    }

    pub(crate) fn close(&mut self) -> Result<(), Error> {
        let synced = self.recorder().map_or(Ok(()), Recorder::sync);
        self.journal = None;
        synced.map_err(unwritable)
    }
}

fn unwritable(refusal: Refusal) -> Error {
    Error::refused("write the journal", refusal)
}

impl Policy {
    /// The part of the policy that the kernel must hold under replay too.
    pub(crate) fn settings(&self) -> Vec<Setting> {
        let mut settings = Vec::from_iter(self.limit_settings());
        settings.extend(self.hidden.iter().cloned().map(Setting::Hide));
        settings.extend(self.protected.iter().cloned().map(Setting::Protect));
        settings.extend(self.only.clone().map(Setting::Only));
        settings.extend(self.packages.setting());
        settings
    }
}

impl Sandbox {
    pub(crate) fn start_recording(&mut self, path: &Path, mut settings: Vec<Setting>) -> Result<(), Error> {
        let create = || -> Checked<Recorder> { Recorder::new(Box::new(JournalFile::create(path)?)) };
        let recorder = create().map_err(|refusal| Error::refused(&format!("record to {}", path.display()), refusal))?;
        for mount in self.contents.kernel.mounted() {
            let modes = step::MODES.iter().filter(|(_, mode)| mode.to_kernel() == mount.mode);
            settings.extend(modes.map(|(name, _)| Setting::Mount(mount.guest.to_vec().into(), (*name).to_owned())));
        }
        let HostPrograms { names, looks_further, runs_built, .. } = self.contents.kernel.grants().programs.clone();
        if runs_built || looks_further || !names.is_empty() {
            settings.push(Setting::Programs(names.into_iter().map(Into::into).collect(), looks_further));
            settings.extend(runs_built.then_some(Setting::Built));
        }
        let passed = self.settings.passed.iter().cloned();
        settings.extend(passed.map(|(name, value)| Setting::Passed(name, value.into())));
        self.tape.journal = Some(Box::new(Journal::Recording(recorder)));
        self.step(|| Step::Setup(settings), |_| Ok(()))?;
        self.record_state()
    }

    /// Does something that changes the sandbox, as a step of the journal if there is one.
    pub(crate) fn step<'a, T>(
        &mut self,
        step: impl FnOnce() -> Step<'a>,
        body: impl FnOnce(&mut Sandbox) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.tape.begin(step);
        let result = body(self);
        self.tape.end().and(result)
    }

    /// For a change that a replay cannot repeat, such as a restore. The sandbox loads the very state that a replay
    /// will, so that the two agree on all that a state leaves open, such as inode numbers.
    pub(crate) fn record_state(&mut self) -> Result<(), Error> {
        if self.tape.recorder().is_none() {
            return Ok(());
        }
        let state = self.export_state()?;
        self.step(|| Step::State(Bytes::new(&state)), |sandbox| sandbox.load(&mut &state[..]).map_err(unwritable))
    }

    /// An apply is one effect, and the journal is durable before it.
    pub(crate) fn record_apply<T>(&mut self, apply: impl FnOnce(&mut Sandbox) -> Result<T, Error>) -> Result<T, Error> {
        let applied = self.step(
            || Step::Apply,
            |sandbox| {
                sandbox.tape.is_cued = false;
                let intend = |recorder: &mut Recorder| recorder.intend("apply the overlays' changes", 0);
                let effect = sandbox.tape.recorder().map(intend).transpose().map_err(unwritable)?;
                let applied = apply(sandbox);
                // The end of the step meets any failure too.
                let _ = sandbox.tape.recorder().zip(effect).map(|(recorder, effect)| recorder.done(effect));
                applied
            },
        );
        self.record_state().and(applied)
    }
}
