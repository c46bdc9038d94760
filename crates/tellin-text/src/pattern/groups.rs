//! Matching with extglob groups: all live states advance together, one character at a time.
//!
//! A thread inside `!(…)` carries the set of threads of the negated pattern, and may leave whenever that set has not
//! reached its end. Equal sets are shared, which keeps the work polynomial however negations nest.

use super::{Atom, Pattern};
use crate::characters::{decode, decode_last};
use crate::{Meter, Stopped};
use foldhash::fast::FixedState;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

#[derive(Debug, Clone, Copy)]
enum State {
    Take(Atom, usize),
    Star(usize),
    Fork(usize, usize),
    Not { inside: usize, next: usize },
    End,
}

/// The one end, shared by the whole pattern and each negated part.
const END: usize = 0;

#[derive(Debug, Clone)]
pub(super) struct Machine {
    states: Vec<State>,
    start: usize,
    backward: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    Shortest,
    Longest,
    /// The longest, where only a literal may take the first character.
    Hidden,
    Anywhere,
}

impl Machine {
    pub fn new(atoms: &[Atom], backward: bool) -> Machine {
        let mut machine = Machine { states: vec![State::End], start: END, backward };
        let mut atoms = atoms.to_vec();
        // Each end of a group learns its kind, so that it can be read from either side.
        let mut kinds = Vec::new();
        for atom in &mut atoms {
            match *atom {
                Atom::Open(kind) => {
                    kinds.push(kind);
                    *atom = if backward { *atom } else { Atom::Close };
                }
                Atom::Close => *atom = kinds.pop().filter(|_| !backward).map_or(Atom::Close, Atom::Open),
                _ => {}
            }
        }
        if !backward {
            atoms.reverse();
        }
        machine.start = machine.sequence(&mut atoms.into_iter(), END).0;
        machine
    }

    fn add(&mut self, state: State) -> usize {
        self.states.push(state);
        self.states.len() - 1
    }

    /// Builds from the last atom to be matched to the first. Gives the entry, and whether an alternative follows.
    fn sequence(&mut self, atoms: &mut impl Iterator<Item = Atom>, mut next: usize) -> (usize, bool) {
        while let Some(atom) = atoms.next() {
            next = match atom {
                Atom::Bar | Atom::Close => return (next, atom == Atom::Bar),
                Atom::Star => self.add(State::Star(next)),
                Atom::Open(kind) => {
                    let exit = match kind {
                        b'!' => END,
                        b'*' | b'+' => self.add(State::End),
                        _ => next,
                    };
                    let (mut inside, mut more) = self.sequence(atoms, exit);
                    while more {
                        let alternative;
                        (alternative, more) = self.sequence(atoms, exit);
                        inside = self.add(State::Fork(inside, alternative));
                    }
                    if matches!(kind, b'*' | b'+') {
                        self.states[exit] = State::Fork(inside, next);
                    }
                    match kind {
                        b'!' => self.add(State::Not { inside, next }),
                        b'?' => self.add(State::Fork(inside, next)),
                        b'*' => exit,
                        _ => inside,
                    }
                }
                _ => self.add(State::Take(atom, next)),
            };
        }
        (next, false)
    }

    /// The match, as distances from the edge where reading starts.
    pub fn run(
        &self,
        pattern: &Pattern,
        text: &[u8],
        goal: Goal,
        meter: &mut Meter,
    ) -> Result<Option<Range<usize>>, Stopped> {
        let mut run = Run {
            states: &self.states,
            pattern,
            hidden: goal == Goal::Hidden,
            sets: Sets::default(),
            old: Vec::new(),
            moved: Vec::new(),
            meter,
        };
        let (mut current, mut next) = (Threads::default(), Threads::default());
        // Where each thread's match began. Earlier ones come first, and so win a state.
        let (mut starts, mut next_starts) = (Vec::new(), Vec::new());
        let mut best: Option<Range<usize>> = None;
        let mut at = 0;
        loop {
            if at == 0 || goal == Goal::Anywhere && best.is_none() {
                run.enter(self.start, &mut current)?;
                starts.resize(current.list.len(), at);
            }
            if let Some(index) = current.list.iter().position(|thread| thread.0 == END) {
                best = Some(starts[index]..at);
            }
            if at == text.len() || current.list.is_empty() || goal == Goal::Shortest && best.is_some() {
                return Ok(best);
            }
            let utf8 = pattern.options.utf8;
            let (code, length) =
                if self.backward { decode_last(&text[..text.len() - at], utf8) } else { decode(&text[at..], utf8) };
            at += length;
            run.old = std::mem::take(&mut run.sets).list;
            run.moved.clear();
            run.moved.resize(run.old.len(), None);
            run.hidden = false;
            for (&thread, &start) in current.list.iter().zip(&starts) {
                if best.as_ref().is_none_or(|best| start <= best.start) {
                    run.advance(thread, code, &mut next)?;
                    next_starts.resize(next.list.len(), start);
                }
            }
            std::mem::swap(&mut current, &mut next);
            std::mem::swap(&mut starts, &mut next_starts);
            next.list.clear();
            next.many.clear();
            next.few = 0;
            next_starts.clear();
        }
    }
}

/// A state, and for `Not` the number of its inner set.
type Thread = (usize, usize);

#[derive(Default)]
struct Threads {
    list: Vec<Thread>,
    few: u128,
    many: HashSet<Thread, FixedState>,
}

impl Threads {
    fn visit(&mut self, thread: Thread) -> bool {
        if thread.0 >= 128 || thread.1 != 0 {
            return self.many.insert(thread);
        }
        let before = self.few;
        self.few |= 1 << thread.0;
        before != self.few
    }
}

/// The inner sets alive at one position, each sorted.
#[derive(Default)]
struct Sets {
    list: Vec<Vec<Thread>>,
    numbers: HashMap<Vec<Thread>, usize, FixedState>,
    /// The set that entering a negated part gives, by its first state.
    entered: HashMap<usize, usize, FixedState>,
}

impl Sets {
    fn share(&mut self, mut threads: Vec<Thread>) -> usize {
        threads.sort_unstable();
        *self.numbers.entry(threads).or_insert_with_key(|threads| {
            self.list.push(threads.clone());
            self.list.len() - 1
        })
    }
}

struct Run<'a, 'f> {
    states: &'a [State],
    pattern: &'a Pattern,
    hidden: bool,
    sets: Sets,
    /// The sets of the previous position, and what each became.
    old: Vec<Vec<Thread>>,
    moved: Vec<Option<usize>>,
    meter: &'a mut Meter<'f>,
}

impl Run<'_, '_> {
    /// Adds a state and all that it reaches without reading.
    fn enter(&mut self, state: usize, threads: &mut Threads) -> Result<(), Stopped> {
        let mut pending = smallvec::SmallVec::<[usize; 8]>::from_slice(&[state]);
        while let Some(state) = pending.pop() {
            self.meter.spend(1)?;
            match self.states[state] {
                State::Star(_) | State::Not { .. } | State::Take(Atom::Any | Atom::Set(_), _) if self.hidden => {}
                State::Not { inside, next } => {
                    let set = match self.sets.entered.get(&inside) {
                        Some(&set) => set,
                        None => {
                            let mut inner = Threads::default();
                            self.enter(inside, &mut inner)?;
                            self.sets.share(inner.list)
                        }
                    };
                    self.sets.entered.insert(inside, set);
                    pending.extend(self.negate(state, set, threads).then_some(next));
                }
                _ if !threads.visit((state, 0)) => {}
                State::Fork(first, second) => pending.extend([first, second]),
                State::Star(next) => {
                    threads.list.push((state, 0));
                    pending.push(next);
                }
                State::Take(..) | State::End => threads.list.push((state, 0)),
            }
        }
        Ok(())
    }

    /// Adds a thread inside a negation, and says whether it is new and may leave here.
    fn negate(&mut self, state: usize, set: usize, threads: &mut Threads) -> bool {
        let new = threads.visit((state, set));
        threads.list.extend(new.then_some((state, set)));
        new && self.sets.list[set].first().is_none_or(|thread| thread.0 != END)
    }

    fn advance(&mut self, (state, set): Thread, code: u32, threads: &mut Threads) -> Result<(), Stopped> {
        match self.states[state] {
            State::Take(atom, next) if self.pattern.accepts(atom, code) => self.enter(next, threads),
            State::Star(_) => self.enter(state, threads),
            State::Not { next, .. } => {
                let moved = match self.moved[set] {
                    Some(moved) => moved,
                    None => {
                        let mut inner = Threads::default();
                        for thread in std::mem::take(&mut self.old[set]) {
                            self.advance(thread, code, &mut inner)?;
                        }
                        self.sets.share(inner.list)
                    }
                };
                self.moved[set] = Some(moved);
                if self.negate(state, moved, threads) { self.enter(next, threads) } else { self.meter.spend(1) }
            }
            _ => Ok(()),
        }
    }
}
