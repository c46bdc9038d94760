//! What a sandbox may reach. Each sort of grant has a file of its own.

mod file;
mod keys;
pub(crate) mod network;
mod packages;
mod paths;
pub(crate) mod programs;
mod values;

use std::path::PathBuf;
use std::time::Duration;

use tellin_kernel::{Kernel, Limits};

pub use self::file::PolicyFile;
use crate::Error;

/// What becomes of a script's writes to a mount.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MountMode {
    /// They stay in the sandbox, and what is mounted never changes.
    #[default]
    Overlay,
    /// They fail with "Read-only file system".
    ReadOnly,
    /// They go straight through.
    ReadWrite,
}

impl MountMode {
    /// Its name in a flag: `overlay`, `ro` or `rw`.
    pub fn as_str(self) -> &'static str {
        match self {
            MountMode::Overlay => "overlay",
            MountMode::ReadOnly => "ro",
            MountMode::ReadWrite => "rw",
        }
    }

    pub(crate) fn to_kernel(self) -> tellin_kernel::MountMode {
        match self {
            MountMode::Overlay => tellin_kernel::MountMode::Overlay,
            MountMode::ReadOnly => tellin_kernel::MountMode::ReadOnly,
            MountMode::ReadWrite => tellin_kernel::MountMode::ReadWrite,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct HostMount {
    pub(crate) host: PathBuf,
    pub(crate) guest: Vec<u8>,
    pub(crate) mode: MountMode,
}

/// What a sandbox may reach, and how much it may use. The default reaches nothing.
///
/// Each limit takes a value, or `None` to lift it. A script cannot catch or outlast a limit.
///
/// ```
/// use std::time::Duration;
/// use tellin::{ErrorClass, Policy, Sandbox};
///
/// let policy = Policy::new().timeout(Duration::from_millis(50)).memory(64 << 20).files(None);
/// let mut sandbox = Sandbox::builder().policy(policy).build()?;
/// assert_eq!(sandbox.run("while :; do :; done").error_class, Some(ErrorClass::Timeout));
/// # Ok::<(), tellin::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Policy {
    pub(crate) mounts: Vec<HostMount>,
    pub(crate) cwd: Option<Vec<u8>>,
    pub(crate) environment: Vec<(String, Vec<u8>)>,
    pub(crate) hidden: Vec<String>,
    pub(crate) protected: Vec<String>,
    pub(crate) only: Option<Vec<String>>,
    pub(crate) passed: Vec<String>,
    pub(crate) network: network::NetworkPolicy,
    pub(crate) packages: packages::PackagePolicy,
    pub(crate) limits: Limits,
    pub(crate) output: Option<usize>,
    pub(crate) programs: programs::Programs,
}

impl Default for Policy {
    fn default() -> Self {
        Policy {
            mounts: Vec::new(),
            cwd: None,
            environment: Vec::new(),
            hidden: Vec::new(),
            protected: Vec::new(),
            only: None,
            passed: Vec::new(),
            network: Default::default(),
            packages: Default::default(),
            limits: Limits::default(),
            output: Some(1 << 20),
            programs: Default::default(),
        }
    }
}

impl Policy {
    /// No mounts, and the default limits.
    pub fn new() -> Policy {
        Policy::default()
    }

    /// Shows the host's directory `host` at the absolute path `guest`. Its files are read only when a script asks.
    pub fn mount(mut self, host: impl Into<PathBuf>, guest: impl AsRef<[u8]>, mode: MountMode) -> Policy {
        self.mounts.push(HostMount { host: host.into(), guest: guest.as_ref().to_vec(), mode });
        self
    }

    /// Exports the host's variable `name`, if it is set when the sandbox is built. Scripts can read it: for a
    /// credential, use a secret. It is left out of stored state for as long as it has the host's value.
    pub fn pass_env(mut self, name: &str) -> Policy {
        self.passed.push(name.to_owned());
        self
    }

    /// Adds to the tool allowlist. Once there is one, every other command is denied, but for the shell's builtins.
    pub fn only(mut self, commands: impl IntoIterator<Item = impl AsRef<str>>) -> Policy {
        self.only.get_or_insert_default().extend(commands.into_iter().map(|name| name.as_ref().to_owned()));
        self
    }

    /// The real time that a call may take. The default is 30 seconds.
    pub fn timeout(mut self, time: impl Into<Option<Duration>>) -> Policy {
        self.limits.timeout = time.into();
        self
    }

    /// The bytes of variables, buffers and stacks that may be in use at once. The default is 512 MiB.
    pub fn memory(mut self, bytes: impl Into<Option<usize>>) -> Policy {
        self.limits.memory = bytes.into();
        self
    }

    /// The bytes that the sandbox's files may hold. The default is 1 GiB.
    pub fn disk(mut self, bytes: impl Into<Option<u64>>) -> Policy {
        self.limits.disk = bytes.into();
        self
    }

    /// How many files, directories and links there may be. The default is 200,000.
    pub fn files(mut self, count: impl Into<Option<u64>>) -> Policy {
        self.limits.files = count.into();
        self
    }

    /// The bytes kept of each captured stream: beyond that, the middle is dropped. The default is 1 MiB.
    pub fn output(mut self, bytes: impl Into<Option<usize>>) -> Policy {
        self.output = bytes.into();
        self
    }

    /// The bytes that a script's text may have. The default is 16 MiB.
    pub fn script(mut self, bytes: impl Into<Option<usize>>) -> Policy {
        self.limits.script = bytes.into();
        self
    }

    /// How deeply functions, sourced files and programs may call each other. The default is 1,000.
    pub fn depth(mut self, levels: impl Into<Option<usize>>) -> Policy {
        self.limits.depth = levels.into();
        self
    }

    /// How many jobs and pipeline stages may run at once. The default is 256.
    pub fn tasks(mut self, count: impl Into<Option<usize>>) -> Policy {
        self.limits.tasks = count.into();
        self
    }

    /// How long background jobs may go on after the script has ended. The default is 1 second.
    pub fn linger(mut self, time: impl Into<Option<Duration>>) -> Policy {
        self.limits.linger = time.into();
        self
    }

    /// Gives a new kernel the grants.
    pub(crate) fn grant(&self, kernel: &mut Kernel) -> Result<(), Error> {
        if let Some(rules) = self.path_rules()? {
            kernel.grants_mut().paths = Some(rules);
        }
        if let Some(only) = &self.only {
            kernel.grants_mut().only = Some(only.iter().map(|name| name.as_bytes().to_vec()).collect());
        }
        kernel.grants_mut().network = self.network.to_kernel()?;
        kernel.grants_mut().packages = self.packages.to_kernel(&kernel.grants().network)?;
        self.grant_programs(kernel)
    }

    /// The limit that [`Policy::timeout`] sets.
    pub fn timeout_limit(&self) -> Option<Duration> {
        self.limits.timeout
    }

    /// The limit that [`Policy::script`] sets, for callers that read a script from somewhere.
    pub fn script_limit(&self) -> Option<usize> {
        self.limits.script
    }
}
