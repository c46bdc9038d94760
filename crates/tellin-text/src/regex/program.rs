//! The backtracker's instructions, and what can be known about them before a search.

use super::Error;
use super::tree::{Inner, Look, Node, Tree, UNBOUNDED};
use crate::characters::RAW;
use crate::set::Set;
use smallvec::SmallVec;

const MAX_INSTRUCTIONS: usize = 1 << 20;

/// A set of bytes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Bytes([u64; 4]);

impl Bytes {
    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 == 1
    }

    fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
    }

    fn union(&mut self, other: Bytes) {
        self.0 = std::array::from_fn(|index| self.0[index] | other.0[index]);
    }

    fn is_disjoint(&self, other: Bytes) -> bool {
        (0..4).all(|index| self.0[index] & other.0[index] == 0)
    }

    /// The members of `set` that are one byte long.
    fn whole(set: &Set, utf8: bool) -> Bytes {
        let wide = if !utf8 && set.has_all_wide() { u64::MAX } else { 0 };
        let mut bytes = Bytes([set.ascii as u64, (set.ascii >> 64) as u64, wide, wide]);
        if !utf8 && !set.has_all_wide() && !set.is_ascii() {
            (128..=255).filter(|&byte| set.contains(RAW + u32::from(byte))).for_each(|byte| bytes.insert(byte));
        }
        bytes
    }

    /// The bytes that a member of `set` may begin with.
    fn leading(set: &Set, utf8: bool) -> Bytes {
        let mut bytes = Bytes::whole(set, utf8);
        bytes.0[3] |= if utf8 && !set.is_ascii() { u64::MAX } else { 0 };
        bytes
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Greed {
    Greedy,
    Lazy,
    /// Giving characters back could not help.
    Possessive,
}

/// A repetition of one set.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    pub set: u32,
    pub min: u32,
    pub max: u32,
    pub greed: Greed,
    /// Its row among the remembered states. The next row is for what follows it.
    pub row: u32,
}

#[derive(Debug, Clone, Copy)]
pub enum Instruction {
    Byte(u8),
    /// A range of `Program::literals`.
    Literal(u32, u32),
    One(u32),
    Run(Run),
    Split {
        first: u32,
        second: u32,
        row: u32,
    },
    Jump(u32),
    Save(u32),
    /// Ends a turn of a loop whose body may be empty. `slot` holds where the loop began, and the next where the turn did.
    Progress {
        slot: u32,
        again: u32,
    },
    Look(Look),
    Backreference {
        group: u32,
        ignore_case: bool,
    },
    /// Its own program follows, ending in `Match`. A lookbehind spans `min` to `max` characters.
    Inner {
        kind: Inner,
        next: u32,
        min: u32,
        max: u32,
    },
    Skip,
    Match,
}

#[derive(Debug, Default)]
pub struct Program {
    pub code: Vec<Instruction>,
    pub literals: SmallVec<[u8; 24]>,
    /// The one-byte members of each set.
    pub bytes: Vec<Bytes>,
    pub slots: usize,
    pub rows: u32,
    /// A state's fate depends on more than the position, so it cannot be remembered.
    pub has_history: bool,
    /// The first match found may not be the longest, and the longest is wanted.
    pub seeks_longest: bool,
    pub anchored: bool,
    /// The bytes that a match can begin with, unless it can be empty.
    pub first: Option<Bytes>,
    /// Nodes compiled, which can far outnumber instructions when empty ones repeat.
    visited: usize,
}

impl Program {
    pub fn new(tree: &Tree) -> Result<Program, Error> {
        let utf8 = tree.options.utf8;
        let bytes = tree.sets.iter().map(|set| Bytes::whole(set, utf8)).collect();
        let mut program =
            Program { code: Vec::with_capacity(12), bytes, slots: 2 * tree.groups + 2, ..Program::default() };
        program.emit(&tree.root, tree)?;
        program.code.push(Instruction::Match);
        let mut ambiguous = false;
        for index in 0..program.code.len() {
            match program.code[index] {
                Instruction::Run(run) if run.greed == Greed::Greedy => {
                    let ends =
                        matches!(program.after_saves(index + 1), Instruction::Match | Instruction::Look(Look::End));
                    let own = Bytes::leading(&tree.sets[run.set as usize], utf8);
                    let behind = program.code.len() > 64
                        || program.code.iter().any(|it| matches!(it, Instruction::Inner { .. }));
                    if run.min == run.max
                        || ends && !behind
                        || program.leading(index + 1, tree, 32).is_some_and(|next| next.is_disjoint(own))
                    {
                        program.code[index] = Instruction::Run(Run { greed: Greed::Possessive, ..run });
                    } else {
                        ambiguous = true;
                    }
                }
                Instruction::Split { .. } => ambiguous = true,
                _ => {}
            }
        }
        program.seeks_longest = ambiguous && !tree.options.syntax.prefers_first();
        program.anchored = matches!(program.after_saves(0), Instruction::Look(Look::Start));
        program.first = if program.anchored { None } else { program.leading(0, tree, 2 * program.code.len()) };
        Ok(program)
    }

    pub fn size(&self) -> usize {
        self.code.len()
    }

    /// A literal that every match starts with.
    #[inline]
    pub fn prefix(&self) -> Option<&[u8]> {
        self.literal_from(0)
    }

    /// A literal that the text must hold next when the program reaches `index`.
    #[inline]
    pub fn literal_from(&self, index: usize) -> Option<&[u8]> {
        match self.code[index..]
            .iter()
            .take(16)
            .find(|it| !matches!(it, Instruction::Save(_) | Instruction::Look(_)))?
        {
            Instruction::Byte(byte) => Some(std::slice::from_ref(byte)),
            &Instruction::Literal(start, end) => Some(&self.literals[start as usize..end.min(start + 32) as usize]),
            _ => None,
        }
    }

    /// The next instruction that is not a `Save`, if it is near.
    #[inline]
    pub fn after_saves(&self, index: usize) -> Instruction {
        let next = self.code[index..].iter().take(16).find(|instruction| !matches!(instruction, Instruction::Save(_)));
        next.copied().unwrap_or(self.code[index])
    }

    /// The bytes that can be read first from `start`, or `None` if it can match without reading or `steps` run out.
    fn leading(&self, start: usize, tree: &Tree, steps: usize) -> Option<Bytes> {
        let mut bytes = Bytes::default();
        let mut pending = SmallVec::<[u32; 8]>::from_slice(&[start as u32]);
        let of_set = |set: u32| Bytes::leading(&tree.sets[set as usize], tree.options.utf8);
        for _ in 0..=steps {
            let Some(index) = pending.pop() else { return Some(bytes) };
            match self.code[index as usize] {
                Instruction::Byte(byte) => bytes.insert(byte),
                Instruction::Literal(start, _) => bytes.insert(self.literals[start as usize]),
                Instruction::One(set) => bytes.union(of_set(set)),
                Instruction::Run(run) => {
                    bytes.union(of_set(run.set));
                    pending.extend((run.min == 0).then_some(index + 1));
                }
                Instruction::Split { first, second, .. } => pending.extend([second, first]),
                Instruction::Jump(target) => pending.push(target),
                Instruction::Save(_) | Instruction::Look(_) => pending.push(index + 1),
                _ => return None,
            }
        }
        None
    }

    fn here(&self) -> u32 {
        self.code.len() as u32
    }

    /// Leaves room for an instruction whose target is not yet known.
    fn hole(&mut self) -> u32 {
        self.code.push(Instruction::Match);
        self.here() - 1
    }

    /// Fills a hole with a choice between the instruction after it and the next to be emitted.
    fn fill_split(&mut self, hole: u32, lazy: bool) {
        let (first, second) = if lazy { (self.here(), hole + 1) } else { (hole + 1, self.here()) };
        self.code[hole as usize] = Instruction::Split { first, second, row: self.rows };
        self.rows += 1;
    }

    fn emit(&mut self, node: &Node, tree: &Tree) -> Result<(), Error> {
        self.visited += 1;
        if self.code.len() > MAX_INSTRUCTIONS || self.visited + self.literals.len() / 16 > 2 * MAX_INSTRUCTIONS {
            return Err(Error::TooBig);
        }
        match node {
            Node::Literal(bytes) => match bytes[..] {
                [] => {}
                [byte] => self.code.push(Instruction::Byte(byte)),
                _ => {
                    let start = self.literals.len() as u32;
                    self.literals.extend_from_slice(bytes);
                    self.code.push(Instruction::Literal(start, self.literals.len() as u32));
                }
            },
            Node::Set(set) => self.code.push(Instruction::One(*set as u32)),
            Node::Look(look) => self.code.push(Instruction::Look(*look)),
            Node::Keep => self.code.push(Instruction::Save(0)),
            Node::Skip => {
                self.has_history = true;
                self.code.push(Instruction::Skip);
            }
            Node::Sequence(nodes) => nodes.iter().try_for_each(|node| self.emit(node, tree))?,
            Node::Choice(nodes) => self.choice(nodes, tree)?,
            Node::Repeat { node, min, max, lazy } => self.repeat(node, *min, *max, *lazy, tree)?,
            Node::Group(number, node) => {
                self.code.push(Instruction::Save(2 * *number as u32));
                self.emit(node, tree)?;
                self.code.push(Instruction::Save(2 * *number as u32 + 1));
            }
            &Node::Backreference { group, ignore_case } => {
                self.has_history = true;
                self.code.push(Instruction::Backreference { group: group as u32, ignore_case });
            }
            Node::Inner(kind, node) => {
                let hole = self.hole();
                self.emit(node, tree)?;
                if self.has_history && self.code[hole as usize..].iter().any(|it| matches!(it, Instruction::Skip)) {
                    return Err(Error::Unsupported("(*SKIP) inside an assertion or an atomic group"));
                }
                self.code.push(Instruction::Match);
                let (min, max) = node.width(tree.options.utf8);
                self.code[hole as usize] = Instruction::Inner { kind: *kind, next: self.here(), min, max };
            }
        }
        Ok(())
    }

    fn choice(&mut self, nodes: &[Node], tree: &Tree) -> Result<(), Error> {
        let Some((last, others)) = nodes.split_last() else { return Ok(()) };
        let mut jumps = SmallVec::<[u32; 8]>::new();
        for node in others {
            let split = self.hole();
            self.emit(node, tree)?;
            jumps.push(self.hole());
            self.fill_split(split, false);
        }
        self.emit(last, tree)?;
        jumps.into_iter().for_each(|jump| self.code[jump as usize] = Instruction::Jump(self.here()));
        Ok(())
    }

    fn repeat(&mut self, node: &Node, min: u32, max: u32, lazy: bool, tree: &Tree) -> Result<(), Error> {
        if let Node::Set(set) = *node {
            let greed = if lazy { Greed::Lazy } else { Greed::Greedy };
            self.code.push(Instruction::Run(Run { set: set as u32, min, max, greed, row: self.rows }));
            self.rows += 2;
            return Ok(());
        }
        let looped = max == UNBOUNDED;
        let skips_test = looped && min > 0;
        for _ in 0..min - u32::from(skips_test) {
            self.emit(node, tree)?;
        }
        if !looped {
            let splits = (min..max).map(|_| Some(self.hole()).zip(self.emit(node, tree).ok()).map(|(hole, ())| hole));
            let splits = splits.collect::<Option<SmallVec<[u32; 8]>>>().ok_or(Error::TooBig)?;
            splits.into_iter().for_each(|split| self.fill_split(split, lazy));
            return Ok(());
        }
        let slot = (node.width(tree.options.utf8).0 == 0).then_some(self.slots as u32);
        self.slots += 2 * usize::from(slot.is_some());
        self.code.extend(slot.map(Instruction::Save));
        if skips_test {
            self.code.push(Instruction::Jump(self.here() + 2));
        }
        let again = self.hole();
        self.code.extend(slot.map(|slot| Instruction::Save(slot + 1)));
        self.emit(node, tree)?;
        self.code.push(slot.map_or(Instruction::Jump(again), |slot| Instruction::Progress { slot, again }));
        self.fill_split(again, lazy);
        Ok(())
    }
}
