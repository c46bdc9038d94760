use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

use tellin_host::HostDirectory;
use tellin_kernel::{AddedProgram, Approver, Errno, HOME, Kernel};

use crate::audit::{self, Audit};
use crate::journal::Setting;
use crate::sandbox::check_variable;
use crate::{Approval, ApprovalRequest, AuditEvent, Context, Error, MountMode, Persistence, Policy, Provider, Sandbox};
use crate::{approval, command, provider, state};

#[derive(Clone)]
struct Mount {
    guest: Vec<u8>,
    provider: Arc<dyn tellin_kernel::Provider>,
    mode: MountMode,
}

/// The set-up of a [`Sandbox`]. One builder can build many.
///
/// ```
/// use tellin::{MountMode, Policy, Sandbox};
///
/// let policy = Policy::new().mount(".", "/repo", MountMode::Overlay);
/// let mut sandbox = Sandbox::builder().policy(policy).cwd("/repo").env("CI", "1").build()?;
/// assert!(sandbox.run("rm Cargo.toml").success());
/// assert!(std::path::Path::new("Cargo.toml").exists());
/// # Ok::<(), tellin::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct SandboxBuilder {
    policy: Policy,
    cwd: Option<Vec<u8>>,
    environment: Vec<(String, Vec<u8>)>,
    seed: Option<u64>,
    pub(crate) commands: Vec<(String, AddedProgram)>,
    providers: Vec<Mount>,
    persistence: Persistence,
    audit_listeners: Vec<audit::Listener>,
    audit_file: Option<PathBuf>,
    journal_file: Option<PathBuf>,
    approver: Option<Arc<dyn Approver>>,
}

impl SandboxBuilder {
    /// Sets the grants and limits. [`cwd`](Self::cwd) and [`env`](Self::env) win over the policy's keys of those names.
    pub fn policy(mut self, policy: Policy) -> SandboxBuilder {
        self.policy = policy;
        self
    }

    /// Starts in this directory instead of `/home/user`.
    pub fn cwd(mut self, directory: impl AsRef<[u8]>) -> SandboxBuilder {
        self.cwd = Some(directory.as_ref().to_vec());
        self
    }

    /// Exports a variable.
    pub fn env(mut self, name: &str, value: impl AsRef<[u8]>) -> SandboxBuilder {
        self.environment.push((name.to_owned(), value.as_ref().to_vec()));
        self
    }

    /// Makes runs repeatable: randomness comes from `seed`, and the clock is virtual, so `sleep` takes no real time.
    pub fn seed(mut self, seed: u64) -> SandboxBuilder {
        self.seed = Some(seed);
        self
    }

    /// Adds a command to `/usr/bin`, in place of any with that name. It gives its status; an error is printed as
    /// `name: error`, with status 1. See [`Context`].
    pub fn command(
        mut self,
        name: &str,
        run: impl Fn(&Context<'_>) -> io::Result<u8> + Send + Sync + 'static,
    ) -> SandboxBuilder {
        self.commands.push((name.to_owned(), command::adapt(name, run)));
        self
    }

    /// Mounts a tree of your own at the absolute path `guest`.
    pub fn provider(
        mut self,
        guest: impl AsRef<[u8]>,
        tree: impl Provider + 'static,
        mode: MountMode,
    ) -> SandboxBuilder {
        self.providers.push(Mount { guest: guest.as_ref().to_vec(), provider: provider::adapt(tree), mode });
        self
    }

    /// Keeps the sandbox's state in a store or a file. [`cwd`](Self::cwd) and [`env`](Self::env) apply on top of a
    /// state that is loaded at the start.
    pub fn persistence(mut self, persistence: Persistence) -> SandboxBuilder {
        self.persistence = persistence;
        self
    }

    /// Gives `listener` each audit event, on the calling thread, before the effect that it tells of. If it fails, the
    /// effect does not happen and the call ends.
    pub fn on_audit(
        mut self,
        listener: impl Fn(&AuditEvent) -> io::Result<()> + Send + Sync + 'static,
    ) -> SandboxBuilder {
        self.audit_listeners.push(Arc::new(listener));
        self
    }

    /// Appends each audit event to a file, as a line of JSON.
    pub fn audit_file(mut self, path: impl Into<PathBuf>) -> SandboxBuilder {
        self.audit_file = Some(path.into());
        self
    }

    /// Writes a journal of all that the outside answers, for [`SandboxBuilder::replay`]. It replaces any file at
    /// `path`, and is durable before each effect. If it cannot be written, the effect does not happen.
    pub fn record(mut self, path: impl Into<PathBuf>) -> SandboxBuilder {
        self.journal_file = Some(path.into());
        self
    }

    /// Lets `decide` answer the requests for a host or a host program that the policy leaves open, which are otherwise
    /// denied. The whole sandbox waits for it, and the wait counts toward the timeout.
    pub fn on_approval(
        mut self,
        decide: impl Fn(&ApprovalRequest) -> Approval + Send + Sync + 'static,
    ) -> SandboxBuilder {
        self.approver = Some(approval::adapt(decide));
        self
    }

    /// Makes a sandbox.
    ///
    /// # Errors
    /// If a grant or a name is not valid, something cannot be mounted or opened, a stored state is refused, or the
    /// directory cannot be entered.
    pub fn build(&self) -> Result<Sandbox, Error> {
        let mut sandbox = Sandbox::with_limits_of(&self.policy);
        #[cfg(feature = "wasm")]
        let guarded = crate::guests::guarded(&self.policy);
        #[cfg(not(feature = "wasm"))]
        let guarded = None;
        let enforced: &Policy = guarded.as_ref().unwrap_or(&self.policy);
        self.equip(&mut sandbox.contents.kernel, enforced)?;
        for name in &self.policy.passed {
            check_variable(name.as_bytes(), b"")?;
            sandbox.settings.passed.extend(tellin_host::variable(name).map(|value| (name.clone(), value)));
        }
        let mounts = self.mounts()?;
        for Mount { guest, provider, mode } in mounts.iter().cloned() {
            sandbox.privileged("mount at", &guest, |process| process.mount(&guest, provider, mode.to_kernel()))?;
        }
        if !mounts.is_empty() {
            // A mount may have covered the home directory.
            sandbox.privileged("start in", HOME.as_bytes(), state::go_home)?;
        }
        let keeper = self.persistence.keeper(&sandbox.settings)?;
        if let Some(keeper) = keeper.as_ref().filter(|_| self.persistence.loads_at_start()) {
            keeper.load(|input| sandbox.load(input))?;
        }
        if let Some(cwd) = self.cwd.as_ref().or(self.policy.cwd.as_ref()) {
            sandbox.contents.first_directory = sandbox.privileged("start in", cwd, |process| {
                state::go_home(process)?;
                process.chdir(cwd)?;
                process.cwd()
            })?;
        }
        sandbox.pass_variables();
        self.policy
            .environment
            .iter()
            .chain(&self.environment)
            .try_for_each(|(name, value)| sandbox.set_env(name, value))?;
        if let Some(path) = &self.journal_file {
            let mut settings = enforced.settings();
            settings.extend(self.seed.map(Setting::Seed));
            settings.extend(self.commands.iter().map(|(name, _)| Setting::Command(name.clone())));
            settings.extend(self.approver.as_ref().map(|_| Setting::Approver));
            sandbox.start_recording(path, settings)?;
        }
        self.start_audit(&mut sandbox)?;
        sandbox.keeper = keeper.map(Arc::new);
        Ok(sandbox)
    }

    pub(crate) fn start_audit(&self, sandbox: &mut Sandbox) -> Result<(), Error> {
        let file_listener = self.audit_file.as_deref().map(audit::file_listener).transpose()?;
        let listeners = Vec::from_iter(file_listener.into_iter().chain(self.audit_listeners.iter().cloned()));
        if listeners.is_empty() {
            return Ok(());
        }
        let audit = Audit::new(listeners, &sandbox.contents.kernel.mounted());
        sandbox.set_audit(audit).announce().map_err(|cause| Error::new(Errno::EIO, cause))
    }

    /// Gives a new kernel its seed, commands and grants.
    fn equip(&self, kernel: &mut Kernel, policy: &Policy) -> Result<(), Error> {
        if let Some(seed) = self.seed {
            kernel.seed(seed);
        }
        for (name, program) in &self.commands {
            if matches!(name.as_str(), "" | "." | "..") || name.contains(['/', '\0']) || name.len() > 240 {
                return Err(Error::new(Errno::EINVAL, format!("cannot add the command `{name}': not a file name")));
            }
            kernel.add_program(name.as_bytes(), program.clone());
        }
        if self.approver.is_some() {
            kernel.grants_mut().approver = self.approver.clone();
        }
        policy.grant(kernel)
    }

    /// All the mounts, outer ones first, so that none covers another.
    fn mounts(&self) -> Result<Vec<Mount>, Error> {
        let mut mounts = self.providers.clone();
        for mount in &self.policy.mounts {
            let directory = HostDirectory::open(&mount.host)
                .map_err(|errno| Error::cannot("mount", mount.host.as_os_str().as_encoded_bytes(), errno))?;
            mounts.push(Mount { guest: mount.guest.clone(), provider: Arc::new(directory), mode: mount.mode });
        }
        let depth = |mount: &Mount| mount.guest.split(|byte| *byte == b'/').filter(|name| !name.is_empty()).count();
        if let Some(mount) = mounts.iter().find(|mount| !mount.guest.starts_with(b"/") || depth(mount) == 0) {
            let guest = String::from_utf8_lossy(&mount.guest);
            return Err(Error::new(Errno::EINVAL, format!("cannot mount at {guest}: not an absolute path below /")));
        }
        mounts.sort_by_key(depth);
        Ok(mounts)
    }
}

impl fmt::Debug for SandboxBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("SandboxBuilder").field("policy", &self.policy).finish_non_exhaustive()
    }
}
