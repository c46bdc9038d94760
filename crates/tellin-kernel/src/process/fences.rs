//! Fences: a part of the process tree that may start fewer commands than the policy allows, and that ends as one.
//! Unlike a process group, a fence cannot be left.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::Process;
use crate::call::Call;
use crate::{Capability, Denial, Need, Pid, Result, Signal};

type Allowed = (BTreeSet<Vec<u8>>, &'static str);

/// What a process has of the fences around it. Children inherit it, and so do branches.
pub(crate) struct Enclosure {
    /// The only commands that may start inside, and the setting that says so.
    allowed: Option<Arc<Allowed>>,
    /// The process that put it up, unless that is outside this branch, where ids mean other processes.
    owner: Option<Pid>,
    outer: Option<Arc<Enclosure>>,
}

/// Dropping it kills every process inside, even if its owner has been stopped.
#[must_use]
pub struct Fence {
    call: Rc<Call>,
    enclosure: Arc<Enclosure>,
    is_released: bool,
}

fn outwards(innermost: Option<&Enclosure>) -> impl Iterator<Item = &Enclosure> {
    std::iter::successors(innermost, |enclosure| enclosure.outer.as_deref())
}

impl Fence {
    /// Like [`Process::fork`], for the fence's owner. The child is inside.
    pub fn fork(&self, owner: &Process) -> Result<Process> {
        owner.fork().inspect(|child| _ = child.0.enclosure.replace(Some(self.enclosure.clone())))
    }

    /// Lets those inside live on, with no more commands than before.
    pub fn release(mut self) {
        self.is_released = true;
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        for process in if self.is_released { Vec::new() } else { self.call.processes.all() } {
            if outwards(process.enclosure.borrow().as_deref()).any(|own| std::ptr::eq(own, &*self.enclosure)) {
                process.terminate(Signal::KILL);
            }
        }
    }
}

impl Process {
    /// Puts up a fence for children. `allowed` names the only commands that may start inside, and the setting to blame
    /// for a denial. It does not bind the first program of each child of the owner's, which is the owner's own choice.
    pub fn fence(&self, allowed: Option<(BTreeSet<Vec<u8>>, &'static str)>) -> Fence {
        let (allowed, outer) = (allowed.map(Arc::new), self.0.enclosure.borrow().clone());
        let enclosure = Arc::new(Enclosure { allowed, owner: Some(self.pid()), outer });
        Fence { call: self.0.call.clone(), enclosure, is_released: false }
    }

    /// The fences around this process, for the root of a branch that it starts.
    pub(crate) fn enclosure_for_branch(&self) -> Option<Arc<Enclosure>> {
        let innermost = self.0.enclosure.borrow();
        let lists = Vec::from_iter(outwards(innermost.as_deref()).filter_map(|own| own.allowed.clone()));
        lists
            .into_iter()
            .rfold(None, |outer, list| Some(Arc::new(Enclosure { allowed: Some(list), owner: None, outer })))
    }

    pub(crate) fn set_enclosure(&self, enclosure: Option<Arc<Enclosure>>) {
        self.0.enclosure.replace(enclosure);
    }

    pub(super) fn require_inside_fences(&self, name: &[u8]) -> Result<(), Denial> {
        let innermost = self.0.enclosure.borrow().clone();
        let is_first = |enclosure: &Enclosure| Some(self.parent_pid()) == enclosure.owner && !self.0.has_executed.get();
        let lists =
            outwards(innermost.as_deref()).filter(|own| !is_first(own)).filter_map(|own| own.allowed.as_deref());
        let Some((_, setting)) = lists.into_iter().find(|(names, _)| !names.contains(name)) else {
            self.0.has_executed.set(true);
            return Ok(());
        };
        let subject = String::from_utf8_lossy(name).into_owned();
        let message = format!("{subject}: denied; add {subject} to {setting} to allow it");
        let need = Need { capability: Capability::Command, grant: String::new(), subject };
        self.broker().tell_of_denial(&need, &message);
        Err(Denial(message))
    }
}
