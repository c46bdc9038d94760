//! The grants for the host's programs.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use tellin_host::programs::{self, ProgramRules};
use tellin_kernel::host_program::HostPrograms;
use tellin_kernel::{Errno, Kernel};

use crate::{Error, Policy};

#[derive(Clone, Debug, Default)]
pub(crate) struct Programs {
    pub(crate) allowed: Vec<OsString>,
    pub(crate) denied: Vec<OsString>,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) allows_network: bool,
    pub(crate) runs_built: bool,
    pub(crate) requires_confinement: bool,
}

impl Policy {
    /// Lets scripts run a program of the host's, given as a name on the host's `PATH` or as a path. It becomes an
    /// entry of `/usr/bin`, in place of any with its name, and works on the sandbox's files.
    ///
    /// A program that can start others, such as `cargo` or `make`, lets a script run any code in the host's kernel.
    /// `tellin docs host-programs` says what still holds then.
    ///
    /// ```
    /// use tellin::{Policy, Sandbox};
    ///
    /// let mut sandbox = Sandbox::builder().policy(Policy::new().allow_run("sort")).build()?;
    /// assert_eq!(sandbox.run("seq 3 > n; sort -r -o n n; cat n").stdout_text(), "3\n2\n1\n");
    /// # Ok::<(), tellin::Error>(())
    /// ```
    pub fn allow_run(mut self, program: impl AsRef<OsStr>) -> Policy {
        self.programs.allowed.push(program.as_ref().to_owned());
        self
    }

    /// Keeps scripts from starting the host's program with this name or path, whatever else allows or approves it.
    /// It does not bind the programs that are allowed.
    pub fn deny_run(mut self, program: impl AsRef<OsStr>) -> Policy {
        self.programs.denied.push(program.as_ref().to_owned());
        self
    }

    /// Lets host programs read this file or directory of the host's, at the path that it has there.
    pub fn run_read(mut self, path: impl Into<PathBuf>) -> Policy {
        self.programs.readable.push(path.into());
        self
    }

    /// Lets host programs read and change this file or directory of the host's, such as a cache of packages. What
    /// they write there is outside the sandbox: no limit counts it, and nothing undoes it.
    pub fn run_write(mut self, path: impl Into<PathBuf>) -> Policy {
        self.programs.writable.push(path.into());
        self
    }

    /// Whether host programs get the host's whole network, with no check and no audit. By default they do not.
    pub fn run_network(mut self, allowed: bool) -> Policy {
        self.programs.allows_network = allowed;
        self
    }

    /// Whether scripts may start machine code that is among the sandbox's files, as `configure` does after `cc`. It
    /// runs as a host program does. By default they may not.
    pub fn run_built(mut self, allowed: bool) -> Policy {
        self.programs.runs_built = allowed;
        self
    }

    /// Whether to deny host programs where the kernel has no Landlock. By default they run, and the outcome has a
    /// [`NoticeKind::Unconfined`](crate::NoticeKind::Unconfined).
    pub fn require_confinement(mut self, required: bool) -> Policy {
        self.programs.requires_confinement = required;
        self
    }

    /// Call this once the kernel has its approver, if it is to have one.
    pub(super) fn grant_programs(&self, kernel: &mut Kernel) -> Result<(), Error> {
        let Programs { allowed, denied, readable, writable, allows_network, runs_built, requires_confinement } =
            &self.programs;
        let looks_further = !denied.is_empty() || kernel.grants().approver.is_some();
        let reach = |paths: &[PathBuf]| paths.iter().map(|path| check_path(path)).collect::<Result<_, _>>();
        let (readable, writable) = (reach(readable)?, reach(writable)?);
        if allowed.is_empty() && !looks_further && !runs_built {
            return Ok(());
        }
        let mounts =
            self.mounts.iter().filter_map(|mount| Some((programs::real_path(&mount.host).ok()?, mount.guest.clone())));
        let mut rules = ProgramRules {
            granted: Default::default(),
            denied: denied.iter().map(|program| check_denial(program)).collect::<Result<_, _>>()?,
            readable,
            writable,
            allows_network: *allows_network,
            requires_confinement: *requires_confinement,
            mounts: mounts.collect(),
        };
        for program in allowed {
            let (name, file) = check_grant(program)?;
            if let Some(other) = rules.granted.insert(name, file.clone()).filter(|other| *other != file) {
                return Err(refusal("allow", program, Errno::EEXIST, &format!("{} has that name", other.display())));
            }
        }
        let undenied = rules.granted.iter().filter(|(name, file)| rules.denial(name, Some(file)).is_none());
        let names = undenied.map(|(name, _)| name.clone()).collect();
        kernel.grant_programs(HostPrograms {
            names,
            looks_further,
            runs_built: *runs_built,
            launcher: programs::launcher(rules),
        });
        Ok(())
    }
}

fn refusal(action: &str, program: &OsStr, errno: Errno, reason: &str) -> Error {
    Error::new(errno, format!("cannot {action} the program `{}': {reason}", program.display()))
}

fn is_path(program: &OsStr) -> bool {
    program.as_encoded_bytes().contains(&b'/')
}

/// The name that a grant or a denial is for.
fn name_of<'a>(action: &str, program: &'a OsStr) -> Result<&'a [u8], Error> {
    let bytes = program.as_encoded_bytes();
    match bytes.rsplit(|byte| *byte == b'/').next() {
        Some(name) if !matches!(name, b"" | b"." | b"..") && name.len() <= 240 && !bytes.contains(&0) => Ok(name),
        _ => Err(refusal(action, program, Errno::EINVAL, "not the name or path of a file")),
    }
}

/// Checks one `allow_run`, and gives the program's name in the sandbox and its file on the host.
pub(crate) fn check_grant(program: &OsStr) -> Result<(Vec<u8>, PathBuf), Error> {
    let name = name_of("allow", program)?.to_vec();
    let file = programs::find_program(program).map_err(|errno| {
        let reason = match errno {
            Errno::ENOENT if !is_path(program) => "not found on the host's PATH",
            Errno::ENOSYS => "host programs need Linux",
            _ => errno.message(),
        };
        refusal("allow", program, errno, reason)
    })?;
    Ok((name, file))
}

/// Checks one `deny_run`. The host need not have the program.
pub(crate) fn check_denial(program: &OsStr) -> Result<PathBuf, Error> {
    // A list would match no program, and so deny none.
    if name_of("deny", program)?.iter().any(|byte| b", *".contains(byte)) {
        return Err(refusal(
            "deny",
            program,
            Errno::EINVAL,
            "give each program by itself, with no pattern or argument",
        ));
    }
    let rule = if is_path(program) { programs::absolute_path(Path::new(program)) } else { Ok(program.into()) };
    rule.map_err(|errno| refusal("deny", program, errno, errno.message()))
}

/// Checks one `run_read` or `run_write`.
pub(crate) fn check_path(path: &Path) -> Result<PathBuf, Error> {
    let cannot = |errno| Error::cannot("let programs reach", path.as_os_str().as_encoded_bytes(), errno);
    if programs::real_path(path).map_err(cannot)?.parent().is_none() {
        let reason = "cannot let programs reach /: the sandbox's files are there; name the directories within it";
        return Err(Error::new(Errno::EINVAL, reason.to_owned()));
    }
    programs::absolute_path(path).map_err(cannot)
}
