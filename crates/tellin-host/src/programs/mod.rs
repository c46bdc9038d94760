//! The host's programs: finding them, and the rules on them. Only Linux can run them.

#[cfg(target_os = "linux")]
mod linux;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::Access;
use tellin_kernel::host_program::Launcher;
use tellin_kernel::{Errno, Result};

/// What the policy says of host programs. Every path of the host's is absolute.
#[derive(Default)]
pub struct ProgramRules {
    /// Each program's file, by its name in the sandbox.
    pub granted: BTreeMap<Vec<u8>, PathBuf>,
    /// Names and paths.
    pub denied: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub allows_network: bool,
    pub requires_confinement: bool,
    /// The mounted directories, each with its path in the sandbox.
    pub mounts: Vec<(PathBuf, Vec<u8>)>,
}

impl ProgramRules {
    /// The rule that denies the program with this name and file, if one does.
    pub fn denial(&self, name: &[u8], file: Option<&Path>) -> Option<&Path> {
        // Only the file's own link is followed: a rule's may lead to a program of many names.
        let files = || file.into_iter().flat_map(|file| [Some(in_real_directory(file)), file.canonicalize().ok()]);
        let denies = |rule: &&Path| {
            rule.as_os_str().as_bytes() == name
                || rule.is_absolute() && files().any(|file| file == Some(in_real_directory(rule)))
        };
        self.denied.iter().map(PathBuf::as_path).find(denies)
    }
}

/// Resolves all of a path but its last name.
fn in_real_directory(path: &Path) -> PathBuf {
    let real = path.parent().and_then(|parent| parent.canonicalize().ok()).zip(path.file_name());
    real.map_or_else(|| path.to_owned(), |(parent, name)| parent.join(name))
}

/// The directories of the host's `PATH` that do not depend on the working directory.
fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| tellin_kernel::DEFAULT_PATH.into());
    std::env::split_paths(&path).filter(|directory| directory.is_absolute()).collect()
}

fn check_runnable(file: &Path) -> Result<()> {
    if !file.metadata()?.is_file() {
        return Err(Errno::EACCES);
    }
    rustix::fs::access(file, Access::EXEC_OK).map_err(crate::errno)
}

fn search(name: &OsStr, directories: &[PathBuf]) -> Option<PathBuf> {
    directories.iter().map(|directory| directory.join(name)).find(|file| check_runnable(file).is_ok())
}

/// The file of a program, given a name on the host's `PATH` or a path. A link is kept, as programs act by their name.
pub fn find_program(program: &OsStr) -> Result<PathBuf> {
    if !cfg!(target_os = "linux") {
        return Err(Errno::ENOSYS);
    }
    if !program.as_bytes().contains(&b'/') {
        return search(program, &search_path()).ok_or(Errno::ENOENT);
    }
    let file = in_real_directory(&std::path::absolute(program)?);
    check_runnable(&file).map(|()| file)
}

pub fn real_path(path: &Path) -> Result<PathBuf> {
    Ok(path.canonicalize()?)
}

pub fn absolute_path(path: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(path)?)
}

#[cfg(target_os = "linux")]
pub fn launcher(rules: ProgramRules) -> Option<Arc<dyn Launcher>> {
    Some(Arc::new(linux::ProgramLauncher::new(rules)))
}

#[cfg(not(target_os = "linux"))]
pub fn launcher(_rules: ProgramRules) -> Option<Arc<dyn Launcher>> {
    None
}
