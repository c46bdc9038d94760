//! Keeping a sandbox's state in a store.

mod keeper;
mod store;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use keeper::Keeper;
pub use store::{DirectoryStore, Store};
use tellin_host::LockedFile;
use tellin_kernel::Errno;

use crate::sandbox::Settings;
use crate::{Error, Sandbox};

type ErrorHandler = Arc<dyn Fn(&Error) + Send + Sync>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Mode {
    #[default]
    Ephemeral,
    Session,
    Persistent,
    File(PathBuf),
}

/// Whether and where a sandbox's state is stored, for [`SandboxBuilder::persistence`](crate::SandboxBuilder::persistence).
///
/// ```
/// use tellin::{DirectoryStore, Persistence, Sandbox};
///
/// let directory = tempfile::tempdir()?;
/// let persistence = Persistence::persistent().namespace("alice").store(DirectoryStore::new(directory.path()));
/// let builder = Sandbox::builder().persistence(persistence);
/// let mut first = builder.build()?;
/// first.run("visits=1");
/// first.close()?;
/// assert_eq!(builder.build()?.run("echo $visits").stdout_text(), "1\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Persistence {
    mode: Mode,
    namespace: Option<String>,
    autosave: Option<Duration>,
    store: Option<Arc<dyn Store>>,
    on_error: Option<ErrorHandler>,
}

impl Persistence {
    /// Nothing is stored. This is the default.
    pub fn ephemeral() -> Persistence {
        Persistence::default()
    }

    /// The state is stored and loaded on request, by [`Sandbox::save_state`] and [`Sandbox::load_state`].
    pub fn session() -> Persistence {
        Persistence { mode: Mode::Session, ..Persistence::default() }
    }

    /// The state is loaded when the sandbox is built, and saved soon after each change and when it is closed.
    pub fn persistent() -> Persistence {
        Persistence { mode: Mode::Persistent, ..Persistence::default() }
    }

    /// As `--state` does: the state is loaded from this file, if it exists, and [`Sandbox::save_state`] replaces it.
    /// The sandbox holds a lock on the file for its whole life, and building another on it waits.
    pub fn file(path: impl Into<PathBuf>) -> Persistence {
        Persistence { mode: Mode::File(path.into()), ..Persistence::default() }
    }

    /// The state's name in the store, which is otherwise `default`.
    pub fn namespace(mut self, namespace: &str) -> Persistence {
        self.namespace = Some(namespace.to_owned());
        self
    }

    /// How long after a change a persistent sandbox is saved. The default is 1 second.
    pub fn autosave(mut self, delay: Duration) -> Persistence {
        self.autosave = Some(delay);
        self
    }

    /// Uses this store instead of the default [`DirectoryStore`].
    pub fn store(mut self, store: impl Store + 'static) -> Persistence {
        self.store = Some(Arc::new(store));
        self
    }

    /// Tells `handler` of each autosave that fails, on any thread. The next outcome has a notice of it in any case.
    pub fn on_error(mut self, handler: impl Fn(&Error) + Send + Sync + 'static) -> Persistence {
        self.on_error = Some(Arc::new(handler));
        self
    }

    pub(crate) fn loads_at_start(&self) -> bool {
        matches!(self.mode, Mode::Persistent | Mode::File(_))
    }

    pub(crate) fn keeper(&self, settings: &Settings) -> Result<Option<Keeper>, Error> {
        let namespace = self.namespace.as_deref().unwrap_or("default");
        let (store, subject): (Arc<dyn Store>, _) = match &self.mode {
            Mode::Ephemeral => return Ok(None),
            Mode::File(_) if self.store.is_some() || self.namespace.is_some() || self.autosave.is_some() => {
                return Err(Error::new(Errno::EINVAL, "a state file has no store, namespace or autosave".to_owned()));
            }
            Mode::File(path) => (Arc::new(lock(path)?), format!("the state file {}", path.display())),
            _ => {
                let store = self.store.clone().unwrap_or_else(|| Arc::new(DirectoryStore::default()));
                (store, format!("the state of {namespace:?}"))
            }
        };
        let mut keeper = Keeper {
            store,
            namespace: namespace.to_owned(),
            subject,
            autosave: (self.mode == Mode::Persistent).then(|| self.autosave.unwrap_or(Duration::from_secs(1))),
            on_error: self.on_error.clone(),
            settings: settings.clone(),
            revision: Default::default(),
            backlog: Default::default(),
            bell: Default::default(),
        };
        store::check_namespace(namespace).map_err(|error| keeper.error("keep", error))?;
        if self.mode == Mode::Session {
            // What is stored already may be replaced; what someone else stores from now on may not.
            let stored = keeper.store.load(namespace).map_err(|error| keeper.error("look for", error))?;
            keeper.revision = stored.map(|(_, revision)| revision).into();
        }
        Ok(Some(keeper))
    }
}

fn lock(path: &Path) -> Result<store::StateFile, Error> {
    let refuse =
        |error: std::io::Error| Error::refused(&format!("use the state file {}", path.display()), error.into());
    LockedFile::lock(path).map(store::StateFile).map_err(refuse)
}

impl fmt::Debug for Persistence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Persistence");
        fields.field("mode", &self.mode).field("namespace", &self.namespace).finish_non_exhaustive()
    }
}

/// The store. With no [`Persistence`], all but `close` are errors.
impl Sandbox {
    fn keeper(&self) -> Result<Arc<Keeper>, Error> {
        let refuse = || Error::new(Errno::ENOTSUP, "the sandbox is ephemeral: give it a persistence mode".to_owned());
        self.keeper.clone().ok_or_else(refuse)
    }

    /// Stores the state now.
    ///
    /// # Errors
    /// If the store fails, or with the code `EBUSY` if another sandbox has saved there since this one was built or
    /// last loaded. What is stored then stays as it was.
    pub fn save_state(&self) -> Result<(), Error> {
        self.keeper()?.save(&self.contents)
    }

    /// Replaces the state with the stored one, and tells whether there was any.
    pub fn load_state(&mut self) -> Result<bool, Error> {
        let is_loaded = self.keeper()?.load(|input| self.load(input))?;
        if is_loaded { self.record_state().map(|()| true) } else { Ok(false) }
    }

    /// Removes the stored state. A persistent sandbox is stored again after its next change.
    pub fn clear_persisted_state(&self) -> Result<(), Error> {
        self.keeper()?.clear()
    }

    /// Ends the sandbox, first saving a persistent one. Dropping it does the same, but can tell only
    /// [`Persistence::on_error`] of a failure.
    pub fn close(mut self) -> Result<(), Error> {
        let saved = self.keeper.take().map_or(Ok(()), |keeper| keeper.flush());
        saved.and(self.tape.close()).and(self.audit.take().map_or(Ok(()), |audit| audit.destroy()))
    }

    pub(crate) fn save_at_drop(&mut self) {
        if let Some(keeper) = self.keeper.take() {
            keeper.flush().unwrap_or_else(|error| keeper.report(error));
        }
    }

    /// To be called after anything that stored state would show.
    pub(crate) fn changed(&mut self) {
        if let Some((keeper, delay)) = self.keeper.as_ref().and_then(|keeper| Some((keeper, keeper.autosave?))) {
            keeper.schedule(self.snapshot(), delay);
        }
    }
}
