//! Reviewing an overlay's changes, and then applying or discarding them.

mod apply;
mod contents;
mod diff;
mod hooks;
mod links;
mod patch;
mod plan;
mod text;

pub use apply::{Applied, ApplyOptions};
pub use diff::{Diff, DiffEntry};
use tellin_kernel::{Errno, Process};

use crate::{Error, Sandbox};

/// Why a review or an apply ended early.
enum Failure {
    Kernel(Errno),
    Worded(Error),
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Failure::Kernel(errno)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Worded(error)
    }
}

fn owned(paths: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<Vec<u8>> {
    paths.into_iter().map(|path| path.as_ref().to_vec()).collect()
}

fn join(directory: &[u8], name: &[u8]) -> Vec<u8> {
    if directory.is_empty() || name.is_empty() { [directory, name].concat() } else { [directory, b"/", name].concat() }
}

fn names(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|byte| *byte == b'/').filter(|name| !matches!(*name, b"" | b"."))
}

/// The names of where `path` leads from `directory`, if no link is on the way.
fn follow_names<'a>(directory: &'a [u8], path: &'a [u8]) -> Vec<&'a [u8]> {
    let mut parts = Vec::from_iter(names(directory));
    for name in names(path) {
        if name == b".." {
            parts.pop();
        } else {
            parts.push(name);
        }
    }
    parts
}

impl Sandbox {
    fn reviewing<T>(&mut self, action: &str, body: impl FnOnce(&Process) -> Result<T, Failure>) -> Result<T, Error> {
        self.privileged(action, b"the changes", |process| match body(process) {
            Ok(value) => Ok(Ok(value)),
            Err(Failure::Worded(error)) => Ok(Err(error)),
            Err(Failure::Kernel(errno)) => Err(errno),
        })?
    }

    fn discarding(&mut self, body: impl FnOnce(&Process) -> Result<(), Failure>) -> Result<(), Error> {
        let discarded = self.reviewing("discard", body);
        self.changed();
        self.record_state().and(discarded)
    }

    /// Drops all that the overlays hold, so that they show the host as it is now, and gives the space back.
    pub fn discard(&mut self) -> Result<(), Error> {
        self.discarding(|process| {
            let everything = tellin_kernel::review::Selection::everything();
            Ok(process.overlays().iter().try_for_each(|overlay| overlay.discard(&everything))?)
        })
    }

    /// Drops the changes at and below these paths, each a path in the sandbox or one relative to its mount.
    ///
    /// # Errors
    /// If a path matches no change, or lies below a directory that the sandbox has replaced with a file.
    pub fn discard_paths(&mut self, paths: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<(), Error> {
        let paths = owned(paths);
        self.discarding(|process| {
            let plans = plan::choose(process.overlays(), Some(&paths))?;
            for plan in &plans {
                let replaces_directory = |change: &&tellin_kernel::review::Pending| {
                    plan::is_directory(&change.old) && change.new.is_some() && !plan::is_directory(&change.new)
                };
                let mut above = plan.unchosen.iter().filter(replaces_directory);
                if let Some(change) = above.find(|change| plan.chosen.lies_below(&change.path)) {
                    let name = text::quoted(&plan.guest_path(&change.path));
                    let message = format!("cannot discard only part of {name}: it is no longer a directory");
                    return Err(Error::new(Errno::ENOTDIR, message).into());
                }
            }
            let mut affected = plans.iter().filter(|plan| !plan.chosen.is_empty());
            Ok(affected.try_for_each(|plan| plan.overlay.discard(&plan.chosen))?)
        })
    }
}
