use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde_bytes::Bytes;
use tellin_host::{Output, Session};
use tellin_kernel::{CallOptions, Errno, Event, HOME, Limit, Limits, Process};

use crate::audit::{self, Audit};
use crate::call::Script;
use crate::journal::{Step, Tape};
use crate::persistence::Keeper;
use crate::shell;
use crate::{Call, Dialect, Error, Notice, NoticeKind, Outcome, Policy, SandboxBuilder, Snapshot};

/// A shell with its own files.
///
/// Files, the directory, the umask, variables, functions, aliases and `shopt` options last from call to call.
/// Descriptors, jobs, traps and `set -e`, `-u`, `-x` and `pipefail` do not. Between calls a sandbox is plain data
/// that can move to another thread. Sandboxes share nothing, and none touches the process's directory, environment
/// or signals.
///
/// ```
/// let mut sandbox = tellin::Sandbox::new();
/// sandbox.run("cd /tmp; greet() { echo \"hi from $PWD\"; }; exit 3");
/// assert_eq!(sandbox.run("greet").stdout_text(), "hi from /tmp\n");
/// ```
pub struct Sandbox {
    /// Its state is `None` until it is first needed, by when the starting directory is known.
    pub(crate) contents: Snapshot,
    pub(crate) settings: Settings,
    pub(crate) keeper: Option<Arc<Keeper>>,
    pub(crate) audit: Option<Arc<Audit>>,
    pub(crate) tape: Tape,
    /// Whether the file API has only a script's rights.
    pub(crate) acts_as_script: bool,
    /// Whether a snapshot may hold some of the variables too.
    pub(crate) has_shared: AtomicBool,
}

/// What the policy says that the kernel does not hold.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) limits: Limits,
    pub(crate) output_limit: Option<usize>,
    /// The host's variables that the policy lets in.
    pub(crate) passed: Vec<(String, Vec<u8>)>,
}

impl Settings {
    /// Such a variable is there by a grant, so it is not stored.
    pub(crate) fn is_passed(&self, name: &[u8], value: &[u8]) -> bool {
        self.passed.iter().any(|passed| (passed.0.as_bytes(), &*passed.1) == (name, value))
    }
}

impl Sandbox {
    /// A sandbox with the default [`Policy`]: nothing of the host's, and the default limits.
    pub fn new() -> Sandbox {
        Sandbox::with_limits_of(&Policy::default())
    }

    /// Starts setting up a sandbox.
    pub fn builder() -> SandboxBuilder {
        SandboxBuilder::default()
    }

    pub(crate) fn with_limits_of(policy: &Policy) -> Sandbox {
        let contents = Snapshot { kernel: shell::new_kernel(), state: None, first_directory: HOME.into() };
        Sandbox::assemble(contents, Settings { limits: policy.limits, output_limit: policy.output, passed: Vec::new() })
    }

    pub(crate) fn assemble(contents: Snapshot, settings: Settings) -> Sandbox {
        Sandbox {
            contents,
            settings,
            keeper: None,
            audit: None,
            tape: Tape::default(),
            acts_as_script: false,
            has_shared: AtomicBool::new(false),
        }
    }

    pub(crate) fn set_audit(&mut self, audit: Audit) -> &Audit {
        let audit = self.audit.insert(Arc::new(audit));
        self.contents.kernel.grants_mut().auditor = Some(audit.clone());
        audit
    }

    /// Runs a script, with empty input, and captures its output.
    pub fn run(&mut self, script: impl AsRef<[u8]>) -> Outcome {
        self.start(Call::new(script)).0
    }

    /// Runs a script with settings of its own.
    ///
    /// # Errors
    /// If the call's directory cannot be entered, or one of its variables cannot be one. Then nothing has run.
    pub fn run_with(&mut self, call: Call) -> Result<Outcome, Error> {
        call.script.environment.iter().try_for_each(|(name, value)| check_variable(name, value))?;
        if call.script.arguments.iter().chain(&call.script.name).any(|argument| argument.contains(&0)) {
            return Err(Error::new(Errno::EINVAL, "an argument holds a NUL byte".to_owned()));
        }
        let Script { name, arguments, options, dialect, .. } = &call.script;
        if call.plugin.is_some() && (name.is_some() || arguments.len() + options.len() > 0 || *dialect != Dialect::Bash)
        {
            return Err(Error::new(
                Errno::EINVAL,
                "a plugin's call takes no name, argument, option or dialect".to_owned(),
            ));
        }
        let (outcome, refusal) = self.start(call);
        refusal.map_or(Ok(outcome), Err)
    }

    fn start(&mut self, call: Call) -> (Outcome, Option<Error>) {
        self.tape.begin(|| Step::Run(call.parts()));
        let Call { script, cwd, timeout, input, is_atomic, inherits_output, listener, cancel_token, watch, plugin } =
            call;
        let output = if inherits_output { Output::Inherit } else { Output::Capture(self.settings.output_limit) };
        let mut session = Session::new(input, output, listener, cancel_token.map(|token| token.0));
        watch.into_iter().for_each(|watch| session.set_watch(watch));
        let limits = Limits { timeout: timeout.unwrap_or(self.settings.limits.timeout), ..self.settings.limits };
        let options = CallOptions { limits, privileged: false, keep_directory: cwd.is_some() };
        // A plugin that may not write still has /tmp, until it ends.
        let leaves_nothing = plugin.as_ref().is_some_and(|plugin| !plugin.may_write());
        let before = (is_atomic || leaves_nothing).then(|| self.snapshot());
        let command = self.audit.as_ref().map_or_else(String::new, |_| match &plugin {
            Some(plugin) => audit::command_of(Some(&plugin.describe(&script))),
            None => audit::command_of(script.text.as_deref()),
        });
        let (kernel, state) = self.contents.parts();
        let grants = plugin.as_ref().map(|plugin| plugin.narrow(kernel));
        let mut refusal = None;
        let root = |process: &Process| {
            let started = process.audit(|| Event::new("command.start").text("command", &command).number("line", 1));
            if limits.script.is_some_and(|limit| script.text.as_ref().is_some_and(|text| text.len() > limit)) {
                process.exceed(Limit::Script);
            }
            // A call that is cancelled already, or too long, runs nothing.
            if started.and_then(|()| process.yield_now()).is_err() {
                return 1;
            }
            if let Some((path, Err(errno))) = cwd.as_ref().map(|path| (path, process.chdir(path))) {
                refusal = Some(Error::cannot("start in", path, errno));
                return 1;
            }
            match &plugin {
                Some(plugin) => plugin.run(process, script),
                None => shell::run(state, process, script),
            }
        };
        let (report, session) = self.tape.lend(|journal| {
            session.journal = journal;
            let session = Rc::new(session);
            (kernel.call(session.clone(), options, root), session)
        });
        grants.into_iter().for_each(|grants| *kernel.grants_mut() = grants);
        let recorded = self.tape.end();
        let ending = self.audit.as_ref().map(|audit| audit.ending(&command, &report));
        let mut outcome = Outcome::new(report, &session);
        recorded.unwrap_or_else(|error| outcome.fail(error.to_string()));
        if let Some(Err(cause)) = ending.map(|emit| emit(&outcome)) {
            outcome.fail(cause);
        }
        if let Some(before) = before.filter(|_| leaves_nothing || !outcome.success()) {
            self.roll_back(before, &mut outcome);
            outcome.rolled_back = is_atomic && !outcome.success();
        }
        self.settle_memory();
        if let Some(failure) = self.keeper.as_ref().and_then(|keeper| keeper.take_failure()) {
            outcome.notices.push(Notice { kind: NoticeKind::AutosaveFailed, message: failure.to_string() });
        }
        self.changed();
        (outcome, refusal)
    }

    /// Does `action` to `subject` as the embedder, whom permission bits do not bind.
    pub(crate) fn privileged<T>(
        &mut self,
        action: &str,
        subject: &[u8],
        body: impl FnOnce(&Process) -> Result<T, Errno>,
    ) -> Result<T, Error> {
        self.act(true, action, subject, body)
    }

    pub(crate) fn act<T>(
        &mut self,
        privileged: bool,
        action: &str,
        subject: &[u8],
        body: impl FnOnce(&Process) -> Result<T, Errno>,
    ) -> Result<T, Error> {
        let options = CallOptions { limits: self.settings.limits, privileged, keep_directory: false };
        let mut result = Err(Errno::Stopped);
        let report = self.tape.lend(|journal| {
            self.contents.kernel.call(Rc::new(Session::silent(journal)), options, |process| {
                result = body(process);
                0
            })
        });
        if !report.changes.is_empty() {
            self.changed();
        }
        match report.stop {
            Some(stop) => Err(Error::stopped(action, subject, &stop)),
            None => result.map_err(|errno| Error::cannot(action, subject, errno)),
        }
    }

    /// The value of a shell variable, exported or not.
    pub fn env(&mut self, name: &str) -> Option<Vec<u8>> {
        let (kernel, state) = self.contents.parts();
        kernel.metered(|| state.variable(name.as_bytes()))
    }

    /// Sets and exports a variable, for all later calls.
    ///
    /// # Errors
    /// If the name is not an identifier, the value holds a NUL byte, or the variable is read-only.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<[u8]>) -> Result<(), Error> {
        check_variable(name.as_bytes(), value.as_ref())?;
        self.step(
            || Step::SetEnv(name, Bytes::new(value.as_ref())),
            |sandbox| {
                let (kernel, state) = sandbox.contents.parts();
                let exported = kernel.metered(|| state.export(name.as_bytes(), value.as_ref()));
                exported.map(|()| sandbox.changed()).map_err(|cause| Error::new(Errno::EPERM, cause))
            },
        )
    }

    /// Exports the host's variables that the policy names. One that a script has made read-only stays as it is.
    pub(crate) fn pass_variables(&mut self) {
        for (name, value) in self.settings.passed.clone() {
            let (kernel, state) = self.contents.parts();
            let _ = kernel.metered(|| state.export(name.as_bytes(), &value));
        }
    }

    /// Unsets a variable.
    pub fn remove_env(&mut self, name: &str) {
        let (kernel, state) = self.contents.parts();
        kernel.metered(|| state.unset(name.as_bytes()));
        self.tape.note(|| Step::RemoveEnv(name));
        self.changed();
    }
}

pub(crate) fn check_variable(name: &[u8], value: &[u8]) -> Result<(), Error> {
    let is_identifier = name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let fault = match (is_identifier, value.contains(&0)) {
        (false, _) => "not a valid identifier",
        (true, true) => "the value holds a NUL byte",
        (true, false) => return Ok(()),
    };
    Err(Error::new(Errno::EINVAL, format!("cannot set `{}': {fault}", String::from_utf8_lossy(name))))
}

impl Default for Sandbox {
    fn default() -> Self {
        Sandbox::new()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.save_at_drop();
        // There is nobody to tell of a failure, and no effect to hold back.
        let _ = self.tape.close();
        let _ = self.audit.as_ref().map(|audit| audit.destroy());
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Sandbox").finish_non_exhaustive()
    }
}
