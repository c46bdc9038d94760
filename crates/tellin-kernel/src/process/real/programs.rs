//! Running real programs, or ours in their place.

use super::{Footing, Image, Real};
use crate::process::Process;
use crate::{DENIED_STATUS, Denial, Errno, ExitStatus, Result, STDERR};

/// Where our own programs seem to be. No real program can run them.
const OWN_DIRECTORY: &[u8] = b"/dev/tellin/";

/// Decides which of the kernel's programs run on the real machine. Those that were added always do.
#[derive(Clone, Copy)]
pub struct Choice {
    /// Whether a name that `PATH` does not lead to is ours to run.
    pub is_own: fn(&[u8]) -> bool,
    /// Whether ours would do just what the real program at this path does with this argv.
    pub replaces: fn(&Process, &[u8], &[&[u8]]) -> bool,
}

/// How far one of our programs has come in a real one's place.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Trial {
    #[default]
    Over,
    /// It has had no effect yet.
    Open,
    Declined,
}

impl Footing {
    /// The process is about to have an effect, which the real program would repeat.
    #[inline]
    pub(crate) fn commit(&self) {
        self.trial.set(Trial::Over);
    }
}

impl Real<'_> {
    fn is_own(self, name: &[u8]) -> bool {
        let programs = &self.process.call().programs;
        programs.is_added(name) || programs.choice.is_some_and(|choice| (choice.is_own)(name))
    }

    /// The name of the program of ours that this path leads to.
    pub(crate) fn own_program(self, path: &[u8]) -> Option<&[u8]> {
        path.strip_prefix(OWN_DIRECTORY).filter(|name| self.is_own(name))
    }

    pub(crate) fn own_path(self, name: &[u8]) -> Option<Vec<u8>> {
        self.is_own(name).then(|| [OWN_DIRECTORY, name].concat())
    }

    pub(crate) fn execute(self, path: &[u8], argv: &[&[u8]]) -> Result<u8> {
        let (process, trial) = (self.process, &self.state().footing.trial);
        if let Some(name) = self.own_program(path) {
            return process.start_program(name, argv);
        }
        let name = path.rsplit(|byte| *byte == b'/').next().unwrap_or_default();
        // A real shell would run what a fence forbids.
        if name == b"bash" && self.state().enclosure.borrow().is_some() {
            return process.start_program(name, argv);
        }
        if process.call().programs.choice.is_some_and(|choice| (choice.replaces)(process, path, argv)) {
            trial.set(Trial::Open);
            let status = process.start_program(name, argv);
            if trial.take() != Trial::Declined {
                return status;
            }
        }
        if let Err(Denial(message)) = process.require_inside_fences(name) {
            // There is nowhere left to report a failure to write this.
            let _ = process.write(STDERR, format!("tellin: {message}\n").as_bytes());
            return Ok(DENIED_STATUS);
        }
        self.start(path, argv)
    }

    fn start(self, path: &[u8], argv: &[&[u8]]) -> Result<u8> {
        let (Real { process, machine }, system) = (self, self.system()?);
        let mut descriptors = Vec::new();
        for fd in process.descriptors().into_iter().filter(|fd| process.close_on_exec(*fd) == Ok(false)) {
            descriptors.push((fd, machine.promote(&process.handle(fd).ok_or(Errno::EBADF)?.0)?.raw()));
        }
        self.enter_directory()?;
        self.apply_umask();
        machine.give_back();
        let (environment, ignored) = (&process.env(), self.state().ignored.get());
        let image = Image { path, argv, environment, descriptors: &descriptors, ignored };
        if self.is_root() && self.is_alone() {
            return Err(system.exec(&image));
        }
        let status = self.delegate(system.spawn(&image)?)?;
        if let ExitStatus::Signaled(signal) = status {
            self.state().terminate(signal);
            let _ = process.check_running();
        }
        Ok(status.code())
    }
}

impl Process {
    /// For a program of ours that cannot do as it is asked. If it runs in a real program's place and has had no effect
    /// yet, this gives true: it should return in silence, and the real one runs instead.
    pub fn decline(&self) -> bool {
        let trial = &self.0.footing.trial;
        trial.update(|trial| if trial == Trial::Open { Trial::Declined } else { trial });
        trial.get() == Trial::Declined
    }
}
