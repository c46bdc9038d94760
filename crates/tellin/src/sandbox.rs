use std::fmt;
use std::rc::Rc;

use tellin_host::{Input, Output, Session};
use tellin_kernel::{CallOptions, Errno, HOME, Kernel, Limit, Limits, Process};

use crate::shell::{self, State};
use crate::{Call, Error, Outcome, Policy, SandboxBuilder};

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
    pub(crate) kernel: Kernel,
    /// `None` until it is first needed, by when the starting directory is known.
    state: Option<State>,
    pub(crate) first_directory: Vec<u8>,
    pub(crate) limits: Limits,
    output_limit: Option<usize>,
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
        let (limits, output_limit) = (policy.limits, policy.output);
        Sandbox { kernel: shell::new_kernel(), state: None, first_directory: HOME.into(), limits, output_limit }
    }

    fn parts(&mut self) -> (&mut Kernel, &mut State) {
        let state = self.state.get_or_insert_with(|| self.kernel.metered(|| shell::new_state(&self.first_directory)));
        (&mut self.kernel, state)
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
        let (outcome, refusal) = self.start(call);
        refusal.map_or(Ok(outcome), Err)
    }

    fn start(&mut self, call: Call) -> (Outcome, Option<Error>) {
        let Call { script, cwd, timeout, input, inherits_output, listener, cancel_token } = call;
        let output = if inherits_output { Output::Inherit } else { Output::Capture(self.output_limit) };
        let session = Rc::new(Session::new(input, output, listener, cancel_token.map(|token| token.0)));
        let limits = Limits { timeout: timeout.unwrap_or(self.limits.timeout), ..self.limits };
        let options = CallOptions { limits, privileged: false, keep_directory: cwd.is_some() };
        let (kernel, state) = self.parts();
        let mut refusal = None;
        let report = kernel.call(session.clone(), options, |process| {
            if limits.script.is_some_and(|limit| script.text.as_ref().is_some_and(|text| text.len() > limit)) {
                process.exceed(Limit::Script);
            }
            // A call that is cancelled already, or too long, runs nothing.
            if process.yield_now().is_err() {
                return 1;
            }
            if let Some((path, Err(errno))) = cwd.as_ref().map(|path| (path, process.chdir(path))) {
                refusal = Some(Error::cannot("start in", path, errno));
                return 1;
            }
            shell::run(state, process, script)
        });
        (Outcome::new(report, &session), refusal)
    }

    /// Does `action` to `subject` as the embedder, whom permission bits do not bind.
    pub(crate) fn privileged<T>(
        &mut self,
        action: &str,
        subject: &[u8],
        body: impl FnOnce(&Process) -> Result<T, Errno>,
    ) -> Result<T, Error> {
        let session = Rc::new(Session::new(Input::default(), Output::Capture(Some(0)), None, None));
        let options = CallOptions { limits: self.limits, privileged: true, keep_directory: false };
        let mut result = Err(Errno::Stopped);
        let report = self.kernel.call(session, options, |process| {
            result = body(process);
            0
        });
        match report.stop {
            Some(stop) => Err(Error::stopped(action, subject, &stop)),
            None => result.map_err(|errno| Error::cannot(action, subject, errno)),
        }
    }

    /// The value of a shell variable, exported or not.
    pub fn env(&mut self, name: &str) -> Option<Vec<u8>> {
        let (kernel, state) = self.parts();
        kernel.metered(|| state.variable(name.as_bytes()))
    }

    /// Sets and exports a variable, for all later calls.
    ///
    /// # Errors
    /// If the name is not an identifier, the value holds a NUL byte, or the variable is read-only.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<[u8]>) -> Result<(), Error> {
        check_variable(name.as_bytes(), value.as_ref())?;
        let (kernel, state) = self.parts();
        kernel
            .metered(|| state.export(name.as_bytes(), value.as_ref()))
            .map_err(|cause| Error::new(Errno::EPERM, cause))
    }

    /// Unsets a variable.
    pub fn remove_env(&mut self, name: &str) {
        let (kernel, state) = self.parts();
        kernel.metered(|| state.unset(name.as_bytes()));
    }
}

fn check_variable(name: &[u8], value: &[u8]) -> Result<(), Error> {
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
    /// The variables are released on this sandbox's meter, not on that of a call within which it is dropped.
    fn drop(&mut self) {
        self.kernel.metered(|| self.state = None);
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Sandbox").finish_non_exhaustive()
    }
}
