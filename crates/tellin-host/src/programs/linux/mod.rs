//! Running the host's programs on the sandbox's files.
//!
//! A run takes a [`stage`], a private directory, and brings it up to date with the sandbox ([`staging`]). The program
//! runs there under a [`supervisor`], within its [`confinement`], and what it has changed goes back ([`changes`]).

mod changes;
mod confinement;
mod entries;
mod environment;
mod exposure;
mod layout;
mod run;
mod stage;
mod staging;
mod streams;
mod supervisor;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock};

use tellin_kernel::host_program::{Launch, Launcher, Reply, Running, Standing};
use tellin_kernel::{Errno, Remote, Result};

use super::{ProgramRules, search, search_path};
use exposure::Surroundings;
use layout::View;

/// The launcher of one sandbox and its forks.
pub(super) struct ProgramLauncher {
    rules: ProgramRules,
    search_path: Vec<PathBuf>,
    surroundings: OnceLock<Surroundings>,
    /// The view in which a program has started, once one has.
    view: Mutex<Option<View>>,
    stages: stage::Pool,
}

impl ProgramLauncher {
    pub(super) fn new(rules: ProgramRules) -> ProgramLauncher {
        let (surroundings, view) = Default::default();
        ProgramLauncher { rules, search_path: search_path(), surroundings, view, stages: stage::Pool::new() }
    }

    fn on_path(&self, name: &[u8]) -> Option<PathBuf> {
        search(OsStr::from_bytes(name), &self.search_path).filter(|_| !name.contains(&b'/'))
    }

    fn file_of(&self, name: &[u8]) -> Option<PathBuf> {
        self.rules.granted.get(name).cloned().or_else(|| self.on_path(name))
    }

    fn surroundings(&self) -> &Surroundings {
        self.surroundings.get_or_init(|| Surroundings::survey(&self.rules, &self.search_path, self.stages.base()))
    }
}

impl Launcher for ProgramLauncher {
    fn standing(&self, name: &[u8]) -> Standing {
        let file = self.file_of(name);
        if let Some(rule) = self.rules.denial(name, file.as_deref()) {
            Standing::Denied(format!("--deny-run {}", rule.display()))
        } else if file.is_none() {
            Standing::Absent
        } else if self.rules.requires_confinement && !confinement::has_landlock() {
            Standing::Denied("--require-confinement, as this kernel has no Landlock".to_owned())
        } else if self.rules.granted.contains_key(name) {
            Standing::Allowed
        } else {
            Standing::Open
        }
    }

    fn launch(self: Arc<Self>, launch: Launch, remote: Remote<Reply>) -> Option<Rc<dyn Running>> {
        let replies = remote.replies.clone();
        match run::start(self, launch, remote) {
            Ok(running) => Some(Rc::new(running)),
            Err(Trouble(reason)) => {
                let _ = replies.send(Reply::Failed(reason));
                None
            }
        }
    }
}

/// Why a run cannot go on, in words.
#[derive(Debug)]
struct Trouble(String);

impl Trouble {
    fn new(action: &str, path: &[u8], errno: Errno) -> Trouble {
        Trouble(format!("cannot {action} {}: {errno}", String::from_utf8_lossy(path)))
    }
}

impl<Error: Into<Errno>> From<Error> for Trouble {
    fn from(error: Error) -> Trouble {
        Trouble(error.into().to_string())
    }
}

/// Gives a system call's error the type that the kernel's calls have.
trait System<T> {
    fn system(self) -> Result<T>;
}

impl<T> System<T> for rustix::io::Result<T> {
    fn system(self) -> Result<T> {
        self.map_err(crate::errno)
    }
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn as_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}
