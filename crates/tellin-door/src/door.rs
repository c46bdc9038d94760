//! A sandbox that any thread may call, one call at a time.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use serde_json::Value;
use tellin::{CancelToken, Replay, Sandbox, Snapshot, Stream};

use crate::{Fault, Params, Setup};

static LAST_ID: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static CURRENT: Cell<u64> = const { Cell::new(0) };
}

/// The door whose method this thread is in, or 0. Forks share their callbacks, and this tells them apart.
pub(crate) fn current() -> u64 {
    CURRENT.get()
}

/// What a method gives.
#[derive(Default)]
pub struct Answer {
    pub value: Value,
    pub blocks: Vec<Vec<u8>>,
    pub object: Option<Object>,
}

impl From<Value> for Answer {
    fn from(value: Value) -> Answer {
        Answer { value, ..Answer::default() }
    }
}

impl From<Vec<u8>> for Answer {
    fn from(block: Vec<u8>) -> Answer {
        Answer { blocks: vec![block], ..Answer::default() }
    }
}

/// What JSON cannot carry.
#[derive(Clone)]
pub enum Object {
    Door(Arc<Door>),
    Snapshot(Arc<Snapshot>),
    Token(CancelToken),
}

type Listener = Box<dyn FnMut(Stream, &[u8]) + Send>;

/// What a method takes beside its parameters.
#[derive(Default)]
pub struct Hooks {
    /// A file's contents, a state, or standard input.
    pub data: Option<Vec<u8>>,
    /// The snapshot to restore, or the token of a run.
    pub object: Option<Object>,
    pub on_output: Option<Listener>,
    pub cancel_when: Option<Box<dyn FnMut() -> bool + Send>>,
}

pub(crate) enum Subject {
    Live(Box<Sandbox>),
    Replayed(Box<Replay>),
}

impl Subject {
    pub(crate) fn sandbox(&mut self) -> &mut Sandbox {
        match self {
            Subject::Live(sandbox) => sandbox,
            Subject::Replayed(replay) => replay.sandbox(),
        }
    }
}

pub struct Door {
    pub id: u64,
    pub(crate) setup: Arc<Setup>,
    /// A replay is not stored, and nor is a fork, even if its parent is.
    pub(crate) saves_changes: bool,
    subject: Mutex<Option<Subject>>,
    /// The thread that holds `subject`, and what cancels its run.
    holder: Mutex<Option<(ThreadId, CancelToken)>>,
    is_closing: AtomicBool,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// No panic crosses into another language.
fn contain<T>(body: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|_| Err(Fault::new(Fault::INTERNAL, "internal error: panicked")))
}

impl Door {
    pub fn open(setup: Setup) -> Result<Arc<Door>, Fault> {
        let subject = contain(|| match &setup.replay {
            Some(journal) => Ok(Subject::Replayed(Box::new(setup.builder().replay(journal)?))),
            None => Ok(Subject::Live(Box::new(setup.build()?))),
        })?;
        Ok(Door::around(subject, setup.saves_changes && setup.replay.is_none(), Arc::new(setup)))
    }

    pub(crate) fn around(subject: Subject, saves_changes: bool, setup: Arc<Setup>) -> Arc<Door> {
        let (id, subject) = (LAST_ID.fetch_add(1, Ordering::Relaxed) + 1, Mutex::new(Some(subject)));
        Arc::new(Door {
            id,
            setup,
            saves_changes,
            subject,
            holder: Mutex::new(None),
            is_closing: AtomicBool::new(false),
        })
    }

    /// Whether scripts can reach a host or a host program.
    pub fn reaches_out(&self) -> bool {
        ["allow-net", "allow-run"].iter().any(|key| !self.setup.policy.get(key).is_empty())
            || self.setup.policy.get("packages") == ["true"]
    }

    pub fn is_destroyed(&self) -> bool {
        self.subject.try_lock().is_ok_and(|subject| subject.is_none())
    }

    /// Ends the run that is under way, if there is one.
    pub fn cancel(&self) {
        lock(&self.holder).iter().for_each(|(_, token)| token.cancel());
    }

    /// Waits for any other thread's call. `destroy` first cancels that, and may be repeated.
    pub fn call(&self, method: &str, params: Params, hooks: Hooks) -> Result<Answer, Fault> {
        let own = thread::current().id();
        if lock(&self.holder).as_ref().is_some_and(|holder| holder.0 == own) {
            return Err(Fault::new(Fault::REENTERED, "a callback cannot call its own sandbox"));
        } else if method == "destroy" {
            self.is_closing.store(true, Ordering::SeqCst);
            self.cancel();
        }
        let mut subject = lock(&self.subject);
        let token = if let Some(Object::Token(token)) = &hooks.object { token.clone() } else { CancelToken::new() };
        *lock(&self.holder) = Some((own, token.clone()));
        let outer = CURRENT.replace(self.id);
        let result = contain(|| match subject.as_mut() {
            _ if method == "destroy" => match subject.take() {
                Some(Subject::Live(sandbox)) => Ok(sandbox.close().map(|()| Answer::default())?),
                _ => Ok(Answer::default()),
            },
            Some(subject) if !self.is_closing.load(Ordering::SeqCst) => {
                self.dispatch(subject, method, params, hooks, token)
            }
            _ => Err(Fault::new(Fault::DESTROYED, "the sandbox has been destroyed")),
        });
        CURRENT.set(outer);
        *lock(&self.holder) = None;
        result
    }
}
