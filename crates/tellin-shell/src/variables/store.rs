//! Where variables live: one entry a slot, with the bindings that scopes hide kept on a stack.
//!
//! A lookup never searches scopes. Entries are shared in chunks, so a subshell copies only what it writes to.

use std::mem;

use smallvec::SmallVec;
use tellin_kernel::memory::Counted;
use tellin_kernel::{Environment, Result, spend_fuel};
use triomphe::Arc;

use super::{Attributes, Content, Slot, Variable};

const CHUNK: usize = 16;

static ABSENT: Variable = Variable::ABSENT;

#[derive(Clone, Default)]
pub struct Variables {
    chunks: Counted<Option<Arc<Chunk>>>,
    hidden: Counted<Hidden>,
    scopes: Counted<Scope>,
    /// What children receive, until an exported variable changes.
    pub environment: Option<Environment>,
}

struct Chunk([Variable; CHUNK]);

impl Chunk {
    fn new(variables: [Variable; CHUNK]) -> Chunk {
        tellin_kernel::memory::note(size_of::<Chunk>());
        Chunk(variables)
    }
}

impl Clone for Chunk {
    fn clone(&self) -> Chunk {
        Chunk::new(self.0.clone())
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        tellin_kernel::memory::release(size_of::<Chunk>());
    }
}

#[derive(Clone)]
struct Hidden {
    slot: Slot,
    variable: Variable,
}

#[derive(Clone, Copy)]
struct Scope {
    kind: ScopeKind,
    /// Where the bindings that this scope hides begin.
    start: usize,
    /// For a function: the scope below holds the assignments in front of its call.
    has_bindings: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScopeKind {
    Function,
    /// The assignments in front of a command.
    Command,
    /// The same, put aside while the command's redirections are expanded.
    Suspended,
}

impl Variables {
    #[inline]
    pub fn get(&self, slot: Slot) -> &Variable {
        match self.chunks.get(slot.0 as usize / CHUNK) {
            Some(Some(chunk)) => &chunk.0[slot.0 as usize % CHUNK],
            _ => self.get_distant(slot),
        }
    }

    /// The content of a variable that reads as it is stored.
    #[inline(always)]
    pub fn plain(&self, slot: Slot) -> Option<&Content> {
        let variable = self.get(slot);
        (!variable.is(Attributes::NAMEREF.union(Attributes::FORMATTED))).then_some(&variable.content)
    }

    #[cold]
    fn get_distant(&self, slot: Slot) -> &Variable {
        if slot == slot.visible() {
            return &ABSENT;
        }
        self.outermost(slot).map_or_else(|| self.get(slot.visible()), |index| &self.hidden[index].variable)
    }

    fn outermost(&self, slot: Slot) -> Option<usize> {
        spend_fuel(self.hidden.len() / 8);
        self.hidden.iter().position(|hidden| hidden.slot == slot.visible())
    }

    /// The content of a scalar that can be overwritten with no further ado, if it is not shared.
    #[inline]
    pub fn plain_mut(&mut self, slot: Slot) -> Option<&mut Content> {
        let chunk = self.chunks.get_mut(slot.0 as usize / CHUNK)?.as_mut()?;
        let variable = &mut Arc::get_mut(chunk)?.0[slot.0 as usize % CHUNK];
        (variable.attributes.is_empty() && variable.content.is_scalar() && !slot.is_watched())
            .then_some(&mut variable.content)
    }

    /// The same for a number, which a variable of integer type takes too.
    #[inline]
    pub fn number_mut(&mut self, slot: Slot) -> Option<&mut Content> {
        let chunk = self.chunks.get_mut(slot.0 as usize / CHUNK)?.as_mut()?;
        let variable = &mut Arc::get_mut(chunk)?.0[slot.0 as usize % CHUNK];
        let has_value = matches!(variable.content, Content::Integer(_) | Content::Text(_));
        ((variable.attributes - Attributes::INTEGER).is_empty() && has_value && !slot.is_watched())
            .then_some(&mut variable.content)
    }

    /// Use [`Variables::set_attributes`] to export.
    pub fn get_mut(&mut self, slot: Slot) -> Result<&mut Variable> {
        if self.get(slot).is(Attributes::EXPORTED) {
            self.environment = None;
        }
        if slot != slot.visible()
            && let Some(index) = self.outermost(slot)
        {
            return Ok(&mut self.hidden[index].variable);
        }
        let index = slot.visible().0 as usize;
        while self.chunks.len() <= index / CHUNK {
            self.chunks.push(None)?;
        }
        Ok(self.entry(slot.visible()))
    }

    /// The chunk list must reach this slot already.
    #[inline]
    fn entry(&mut self, slot: Slot) -> &mut Variable {
        let chunk = &mut self.chunks[slot.0 as usize / CHUNK];
        let chunk = chunk.get_or_insert_with(|| Arc::new(Chunk::new([Variable::ABSENT; CHUNK])));
        &mut Arc::make_mut(chunk).0[slot.0 as usize % CHUNK]
    }

    pub fn set_attributes(&mut self, slot: Slot, on: Attributes, off: Attributes) -> Result<()> {
        if on.contains(Attributes::EXPORTED) {
            self.environment = None;
        }
        let variable = self.get_mut(slot)?;
        variable.attributes = (variable.attributes | on) - off;
        if matches!(variable.content, Content::Absent) {
            variable.content = Content::Declared;
        }
        Ok(())
    }

    /// Every variable that exists, set or not.
    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Variable)> {
        spend_fuel(4 * self.chunks.len());
        let chunks = self.chunks.iter().enumerate().filter_map(|(index, chunk)| Some((index, chunk.as_ref()?)));
        chunks
            .flat_map(|(index, chunk)| (index * CHUNK..).map(|slot| Slot(slot as u32)).zip(&chunk.0))
            .filter(|(_, variable)| variable.exists())
    }

    /// The bindings that scopes hide, the innermost last.
    pub fn hidden(&self) -> impl Iterator<Item = (Slot, &Variable)> {
        self.hidden.iter().map(|hidden| (hidden.slot, &hidden.variable))
    }

    /// The number of the innermost scope. The global one is 0.
    pub fn depth(&self) -> u32 {
        self.scopes.len() as u32
    }

    /// The number of the innermost function's scope, or 0.
    pub fn function_scope(&self) -> u32 {
        self.scopes.iter().rposition(|scope| scope.kind == ScopeKind::Function).map_or(0, |index| index as u32 + 1)
    }

    pub fn scope_kind(&self, scope: u32) -> Option<ScopeKind> {
        Some(self.scopes.get(scope.checked_sub(1)? as usize)?.kind)
    }

    pub fn open_scope(&mut self, kind: ScopeKind) -> Result<()> {
        self.scopes.push(Scope { kind, start: self.hidden.len(), has_bindings: false })
    }

    pub fn open_function_scope(&mut self, has_bindings: bool) -> Result<()> {
        self.scopes.push(Scope { kind: ScopeKind::Function, start: self.hidden.len(), has_bindings })
    }

    /// Whether this scope holds the assignments in front of the call that opened the next.
    pub fn belongs_to_call(&self, scope: u32) -> bool {
        self.scopes.get(scope as usize).is_some_and(|next| next.has_bindings)
    }

    /// Brings back what the innermost scope hid. Returns the watched variables among them.
    pub fn close_scope(&mut self) -> SmallVec<[Slot; 2]> {
        if self.scope_kind(self.depth()) == Some(ScopeKind::Suspended) {
            self.toggle_suspension();
        }
        let mut watched = SmallVec::new();
        let Some(scope) = self.scopes.pop() else { return watched };
        while self.hidden.len() > scope.start
            && let Some(Hidden { slot, variable }) = self.hidden.pop()
        {
            watched.extend(slot.is_watched().then_some(slot));
            self.replace(slot, variable);
        }
        watched
    }

    #[inline]
    fn replace(&mut self, slot: Slot, variable: Variable) -> Variable {
        let exported = variable.is(Attributes::EXPORTED);
        let old = mem::replace(self.entry(slot), variable);
        if exported || old.is(Attributes::EXPORTED) {
            self.environment = None;
        }
        old
    }

    /// Swaps the innermost command scope's bindings with those that they hide.
    pub fn toggle_suspension(&mut self) {
        let Some(scope) = self.scopes.last_mut() else { return };
        scope.kind = if scope.kind == ScopeKind::Command { ScopeKind::Suspended } else { ScopeKind::Command };
        for index in scope.start..self.hidden.len() {
            let variable = mem::replace(&mut self.hidden[index].variable, Variable::ABSENT);
            self.hidden[index].variable = self.replace(self.hidden[index].slot, variable);
        }
    }

    /// Gives the name a new binding in `variable.scope`. It takes the place of any in that scope or a deeper one.
    pub fn bind(&mut self, slot: Slot, variable: Variable) -> Result<()> {
        let scope = variable.scope as usize;
        while self.get(slot).scope as usize >= scope {
            self.unbind(slot);
        }
        self.get_mut(slot)?;
        self.hidden.reserve(1)?;
        let old = self.replace(slot, variable);
        let position = self.scopes.get(scope).map_or(self.hidden.len(), |deeper| deeper.start);
        self.scopes[scope..].iter_mut().for_each(|deeper| deeper.start += 1);
        self.hidden.insert(position, Hidden { slot, variable: old })
    }

    /// Takes away the innermost binding, so that the one it hid shows again.
    pub fn unbind(&mut self, slot: Slot) -> Variable {
        spend_fuel(self.hidden.len() / 8);
        let Some(index) = self.hidden.iter().rposition(|hidden| hidden.slot == slot) else {
            return if self.get(slot).exists() { self.replace(slot, Variable::ABSENT) } else { Variable::ABSENT };
        };
        self.scopes.iter_mut().filter(|scope| scope.start > index).for_each(|scope| scope.start -= 1);
        let hidden = self.hidden.remove(index);
        self.replace(slot, hidden.variable)
    }

    /// Makes a command's binding outlast the command, by moving it into the binding that it hid.
    pub fn keep(&mut self, slot: Slot) {
        if self.scope_kind(self.get(slot).scope) == Some(ScopeKind::Command) {
            let kept = self.unbind(slot);
            let below = self.get(slot);
            let variable = Variable { scope: below.scope, attributes: kept.attributes | below.attributes, ..kept };
            self.replace(slot, variable);
        }
    }

    /// The names bound in the innermost scope.
    pub fn innermost_slots(&self) -> Vec<Slot> {
        let start = self.scopes.last().map_or(0, |scope| scope.start);
        self.hidden[start..].iter().map(|hidden| hidden.slot).collect()
    }
}
