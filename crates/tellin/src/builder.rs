use std::sync::Arc;
use std::{fmt, io};

use tellin_host::HostDirectory;
use tellin_kernel::{AddedProgram, Errno, HOME};

use crate::{Context, Error, MountMode, Policy, Provider, Sandbox, command, provider};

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
    commands: Vec<(String, AddedProgram)>,
    providers: Vec<Mount>,
}

impl SandboxBuilder {
    /// Sets the mounts and limits.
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

    /// Makes a sandbox.
    ///
    /// # Errors
    /// If something cannot be mounted, the directory cannot be entered, or a name is not valid.
    pub fn build(&self) -> Result<Sandbox, Error> {
        let mut sandbox = Sandbox::with_limits_of(&self.policy);
        if let Some(seed) = self.seed {
            sandbox.kernel.seed(seed);
        }
        for (name, program) in &self.commands {
            if matches!(name.as_str(), "" | "." | "..") || name.contains(['/', '\0']) || name.len() > 240 {
                return Err(Error::new(Errno::EINVAL, format!("cannot add the command `{name}': not a file name")));
            }
            sandbox.kernel.add_program(name.as_bytes(), program.clone());
        }
        self.policy.grant(&mut sandbox.kernel)?;
        let mounts = self.mounts()?;
        if self.cwd.is_some() || !mounts.is_empty() {
            for Mount { guest, provider, mode } in mounts {
                sandbox.privileged("mount at", &guest, |process| process.mount(&guest, provider, mode.to_kernel()))?;
            }
            let cwd = self.cwd.as_deref().unwrap_or(b".");
            sandbox.first_directory = sandbox.privileged("start in", cwd, |process| {
                // A mount may have covered the home directory.
                process.chdir(HOME.as_bytes()).or_else(|_| process.chdir(b"/"))?;
                process.chdir(cwd)?;
                process.cwd()
            })?;
        }
        self.environment.iter().try_for_each(|(name, value)| sandbox.set_env(name, value))?;
        Ok(sandbox)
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
