//! The variables of one function. No two share a slot.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::types::Type;

pub struct Local {
    pub slot: u32,
    pub kind: Type,
}

#[derive(Default)]
pub struct Scope {
    /// The innermost of each name is last.
    locals: BTreeMap<Rc<str>, Vec<Local>>,
    /// In the order of their declaration.
    names: Vec<Rc<str>>,
    slots: u32,
    /// The slots below this are from outside the innermost block, which may not run.
    pub block_start: u32,
    /// Those below this are from outside the innermost parallel branch, which has only copies of them.
    pub branch_start: u32,
    pub is_in_branch: bool,
}

impl Scope {
    pub fn slots(&self) -> u32 {
        self.slots
    }

    pub fn declare(&mut self, name: &Rc<str>, kind: Type) -> u32 {
        self.locals.entry(name.clone()).or_default().push(Local { slot: self.slots, kind });
        self.names.push(name.clone());
        self.slots += 1;
        self.slots - 1
    }

    pub fn get(&mut self, name: &str) -> Option<&mut Local> {
        self.locals.get_mut(name)?.last_mut()
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }

    /// Forgets all but the first `count` of [`Scope::names`].
    pub fn truncate(&mut self, count: usize) {
        for name in self.names.drain(count..) {
            self.locals.get_mut(&name).and_then(Vec::pop);
        }
    }
}
