//! Runs a program, trying its paths in order of preference.
//!
//! For POSIX it goes on after a match and keeps the first of the longest. When a search has taken many steps it starts
//! to remember the states that it has been in, which makes the rest linear unless there are backreferences.

use super::program::{Greed, Instruction, Program, Run};
use super::tree::{Inner, Look, Tree, UNBOUNDED};
use super::{Captures, MatchError, Syntax, UNSET};
use crate::characters::{Case, RAW, codes, decode, decode_last};
use crate::{Class, Meter};
use smallvec::SmallVec;
use std::ops::Range;

const MAX_FRAMES: usize = 1 << 21;
/// Past this many bits nothing is remembered, and only fuel ends a hard search.
const MAX_REMEMBERED: usize = 1 << 28;

pub enum Search {
    /// Any match will do.
    Any,
    From(usize),
    /// Only the groups of this span are unknown.
    Exactly(Range<usize>),
}

#[derive(Clone, Copy)]
enum Goal {
    First,
    Longest,
    EndingAt(usize),
}

#[derive(Clone, Copy)]
enum Frame {
    Try {
        index: u32,
        at: usize,
    },
    Restore {
        slot: u32,
        value: usize,
    },
    /// The greedy run at `index` ends at `at`, and may shrink to `least`.
    Shrink {
        index: u32,
        least: usize,
        at: usize,
    },
    /// The lazy run at `index` ends at `at`, and may take `left` more characters.
    Grow {
        index: u32,
        left: u32,
        at: usize,
    },
    /// Coming back here gives up every earlier choice.
    Skip(usize),
}

struct Machine<'a, 'f> {
    program: &'a Program,
    tree: &'a Tree,
    text: &'a [u8],
    utf8: bool,
    slots: &'a mut [usize],
    stack: SmallVec<[Frame; 16]>,
    /// A bit for each row at each position of `window`; empty until `patience` runs out.
    seen: Vec<u64>,
    window: Range<usize>,
    patience: usize,
    /// Inside a lookaround or an atomic group, where states are not remembered.
    inner: bool,
    /// The least position at which the next try may start.
    skip: usize,
    meter: &'a mut Meter<'f>,
}

pub fn search(
    program: &Program,
    tree: &Tree,
    text: &[u8],
    search: Search,
    captures: &mut Captures,
    meter: &mut Meter,
) -> Result<bool, MatchError> {
    let (window, goal) = match search {
        Search::Any => (0..text.len(), Goal::First),
        Search::From(from) => (from..text.len(), if program.seeks_longest { Goal::Longest } else { Goal::First }),
        Search::Exactly(span) => (span.clone(), Goal::EndingAt(span.end)),
    };
    captures.0.clear();
    captures.0.resize(program.slots, UNSET);
    let bits = (window.len() + 1).saturating_mul(program.rows as usize);
    let patience = if program.has_history || bits > MAX_REMEMBERED { usize::MAX } else { 256 + bits / 64 };
    let (utf8, mut start) = (tree.options.utf8, window.start);
    let (slots, stack) = (&mut captures.0[..], SmallVec::new());
    let mut machine = Machine {
        program,
        tree,
        text,
        utf8,
        slots,
        stack,
        seen: Vec::new(),
        window,
        patience,
        inner: false,
        skip: 0,
        meter,
    };
    let prefix = program.prefix();
    let once = program.anchored || matches!(goal, Goal::EndingAt(_));
    loop {
        if let Some(first) = program.first.as_ref().filter(|_| !once) {
            let rest = &text[start..];
            let skipped = match prefix {
                Some(prefix) => memchr::memchr_iter(prefix[0], rest).find(|&at| rest[at..].starts_with(prefix)),
                None => rest.iter().position(|&byte| first.contains(byte)),
            };
            machine.meter.spend(skipped.unwrap_or(text.len() - start) / 32)?;
            let Some(skipped) = skipped else { return Ok(false) };
            start += skipped;
        }
        machine.slots[0] = start;
        if let Some(end) = machine.run(0, start, goal)? {
            machine.slots[1] = end;
            drop(machine);
            captures.0.truncate(2 * tree.groups + 2);
            return Ok(true);
        }
        if once || start == text.len() {
            return Ok(false);
        }
        start = machine.skip.max(start + decode(&text[start..], utf8).1);
    }
}

impl Machine<'_, '_> {
    #[inline]
    fn spend(&mut self, steps: usize) -> Result<(), MatchError> {
        self.patience = self.patience.saturating_sub(steps);
        if self.patience == 0 {
            self.patience = usize::MAX;
            self.seen = vec![0; (self.window.len() + 1) * self.program.rows as usize / 64 + 1];
        }
        Ok(self.meter.spend(steps)?)
    }

    #[inline]
    fn remembers(&self) -> bool {
        !self.seen.is_empty() && !self.inner
    }

    /// Marks a state, and says whether it is worth exploring.
    #[inline]
    fn is_new(&mut self, row: u32, at: usize) -> bool {
        if !self.remembers() {
            return true;
        }
        if at > self.window.end {
            return false;
        }
        let bit = (at - self.window.start) * self.program.rows as usize + row as usize;
        let before = self.seen[bit / 64];
        self.seen[bit / 64] |= 1 << (bit % 64);
        before != self.seen[bit / 64]
    }

    #[inline]
    fn push(&mut self, frame: Frame) -> Result<(), MatchError> {
        if self.stack.len() >= MAX_FRAMES {
            return Err(MatchError::TooComplex);
        }
        self.stack.push(frame);
        Ok(())
    }

    /// The position after one member of a set.
    #[inline(always)]
    fn step(&self, set: u32, at: usize) -> Option<usize> {
        let byte = *self.text.get(at)?;
        if self.program.bytes[set as usize].contains(byte) {
            return Some(at + 1);
        }
        if byte < 128 || !self.utf8 {
            return None;
        }
        let (code, length) = decode(&self.text[at..], true);
        (code < RAW && self.tree.sets[set as usize].contains(code)).then_some(at + length)
    }

    /// Takes as many members as there are, up to `limit`. Gives the end and how many fewer than `limit` it took.
    #[inline]
    fn scan(&self, set: u32, mut at: usize, mut limit: usize) -> (usize, usize) {
        let bytes = &self.program.bytes[set as usize];
        loop {
            let rest = &self.text[at..];
            let rest = &rest[..rest.len().min(limit)];
            let count = rest.iter().position(|&byte| !bytes.contains(byte)).unwrap_or(rest.len());
            (at, limit) = (at + count, limit - count);
            match self.step(set, at) {
                Some(next) if limit > 0 => (at, limit) = (next, limit - 1),
                _ => return (at, limit),
            }
        }
    }

    /// Starts a run, and gives its preferred end.
    #[inline]
    fn start_run(&mut self, run: Run, index: u32, at: usize) -> Result<Option<usize>, MatchError> {
        let (least, missing) = self.scan(run.set, at, run.min as usize);
        self.spend(1 + (least - at) / 16)?;
        let unbounded = run.max == UNBOUNDED;
        if missing > 0 || unbounded && !self.is_new(run.row, least) {
            return Ok(None);
        }
        let left = if unbounded { UNBOUNDED } else { run.max - run.min };
        let mut end = least;
        if run.greed == Greed::Lazy {
            self.push(Frame::Grow { index, left, at: least })?;
            return Ok(self.is_new(run.row + 1, least).then_some(least));
        } else if unbounded && self.remembers() {
            // An earlier visit has tried every end from the first position that it marked.
            while let Some(next) = self.step(run.set, end).filter(|&next| self.is_new(run.row, next)) {
                end = next;
            }
        } else {
            end = self.scan(run.set, least, if unbounded { usize::MAX } else { left as usize }).0;
        }
        self.spend((end - least) / 16)?;
        if run.greed == Greed::Greedy && end > least {
            self.push(Frame::Shrink { index, least, at: end })?;
        }
        Ok(self.is_new(run.row + 1, end).then_some(end))
    }

    /// Gives the end of the match that starts at instruction `index`. On failure the slots are as they were.
    fn run(&mut self, mut index: u32, mut at: usize, goal: Goal) -> Result<Option<usize>, MatchError> {
        let (program, text, base) = (self.program, self.text, self.stack.len());
        let mut best: Option<(usize, SmallVec<[usize; 20]>)> = None;
        let mut steps = 0;
        loop {
            let instruction = program.code[index as usize];
            index += 1;
            steps += 1;
            let next = match instruction {
                Instruction::Byte(byte) => (text.get(at) == Some(&byte)).then_some(at + 1),
                Instruction::Literal(start, end) => {
                    let literal = &program.literals[start as usize..end as usize];
                    steps += literal.len() / 64;
                    (text.get(at) == literal.first() && text[at..].starts_with(literal)).then_some(at + literal.len())
                }
                Instruction::One(set) => self.step(set, at),
                Instruction::Run(run) => self.start_run(run, index - 1, at)?,
                Instruction::Split { first, second, row } if self.is_new(row, at) => {
                    self.spend(std::mem::take(&mut steps))?;
                    self.push(Frame::Try { index: second, at })?;
                    index = first;
                    continue;
                }
                Instruction::Split { .. } => None,
                Instruction::Jump(target) => {
                    index = target;
                    continue;
                }
                Instruction::Save(slot) => {
                    let value = std::mem::replace(&mut self.slots[slot as usize], at);
                    self.push(Frame::Restore { slot, value })?;
                    continue;
                }
                Instruction::Progress { slot, again } if self.slots[slot as usize + 1] != at => {
                    index = again;
                    continue;
                }
                // POSIX lets only a loop's first turn be empty.
                Instruction::Progress { slot, .. } => {
                    (self.slots[slot as usize] == at || self.tree.options.syntax.prefers_first()).then_some(at)
                }
                Instruction::Skip => self.push(Frame::Skip(at)).map(|()| Some(at))?,
                Instruction::Look(look) => self.look(look, at).then_some(at),
                Instruction::Backreference { group, ignore_case } => {
                    self.backreference(group as usize, ignore_case, at)?
                }
                Instruction::Inner { kind, next, min, max } => {
                    self.inner(kind, std::mem::replace(&mut index, next), at, min, max)?
                }
                Instruction::Match => match goal {
                    Goal::EndingAt(end) if at != end => None,
                    Goal::Longest if at < text.len() => {
                        if best.as_ref().is_none_or(|best| at > best.0) {
                            steps += self.slots.len() / 8;
                            best = Some((at, SmallVec::from_slice(self.slots)));
                        }
                        None
                    }
                    _ => return Ok(Some(at)),
                },
            };
            if let Some(next) = next {
                at = next;
                continue;
            }
            self.spend(std::mem::take(&mut steps))?;
            let Some(resumed) = self.retreat(base)? else { break };
            (index, at) = resumed;
        }
        Ok(best.map(|(end, slots)| {
            self.slots.copy_from_slice(&slots);
            end
        }))
    }

    /// Undoes up to the latest choice, and gives its next alternative.
    #[inline]
    fn retreat(&mut self, base: usize) -> Result<Option<(u32, usize)>, MatchError> {
        while self.stack.len() > base
            && let Some(frame) = self.stack.pop()
        {
            let (index, at) = match frame {
                Frame::Try { index, at } => return Ok(Some((index, at))),
                Frame::Restore { slot, value } => {
                    self.slots[slot as usize] = value;
                    continue;
                }
                Frame::Skip(at) => {
                    self.skip = at;
                    self.stack.clear();
                    self.slots.fill(UNSET);
                    break;
                }
                Frame::Shrink { index, least, at } => {
                    let wanted = self.program.literal_from(index as usize + 1).map(|literal| literal[0]);
                    let taken = &self.text[least..at];
                    let kept = match wanted.filter(u8::is_ascii) {
                        Some(byte) => memchr::memrchr(byte, taken),
                        None => Some(taken.len() - decode_last(taken, self.utf8).1),
                    };
                    let Some(kept) = kept else { continue };
                    if kept > 0 {
                        self.stack.push(Frame::Shrink { index, least, at: least + kept });
                    }
                    (index, least + kept)
                }
                Frame::Grow { index, left, at } => {
                    let Instruction::Run(run) = self.program.code[index as usize] else { continue };
                    let next = self
                        .step(run.set, at)
                        .filter(|&next| left > 0 && (left != UNBOUNDED || self.is_new(run.row, next)));
                    let Some(at) = next else { continue };
                    self.stack.push(Frame::Grow { index, left: left - u32::from(left != UNBOUNDED), at });
                    (index, at)
                }
            };
            if matches!(self.program.code[index as usize], Instruction::Run(run) if self.is_new(run.row + 1, at)) {
                return Ok(Some((index + 1, at)));
            }
            self.spend(1)?;
        }
        Ok(None)
    }

    fn look(&self, look: Look, at: usize) -> bool {
        let (before, after) = self.text.split_at(at);
        let utf8 = self.utf8 && self.tree.options.syntax != Syntax::Perl;
        let word_before = || !before.is_empty() && Class::Word.contains(decode_last(before, utf8).0);
        let word_after = || !after.is_empty() && Class::Word.contains(decode(after, utf8).0);
        match look {
            Look::Start => before.is_empty(),
            Look::End => after.is_empty(),
            Look::LineStart(terminator) => before.last().is_none_or(|&byte| byte == terminator),
            Look::LineEnd(terminator) => after.first().is_none_or(|&byte| byte == terminator),
            Look::NearEnd => matches!(after, [] | [b'\n']),
            Look::Boundary => word_before() != word_after(),
            Look::NoBoundary => word_before() == word_after(),
            Look::WordStart => !word_before() && word_after(),
            Look::WordEnd => word_before() && !word_after(),
            Look::NoWordBefore => !word_before(),
            Look::NoWordAfter => !word_after(),
            Look::Origin => at == self.window.start,
        }
    }

    fn backreference(&mut self, group: usize, ignore_case: bool, at: usize) -> Result<Option<usize>, MatchError> {
        let Some(wanted) = self.text.get(self.slots[2 * group]..self.slots[2 * group + 1]) else { return Ok(None) };
        self.spend(wanted.len() / 32)?;
        if !ignore_case {
            return Ok(self.text[at..].starts_with(wanted).then_some(at + wanted.len()));
        }
        let mut rest = codes(&self.text[at..], self.utf8);
        Ok(codes(wanted, self.utf8).try_fold(at, |at, (wanted, _)| {
            rest.next()
                .filter(|found| Case::Upper.apply(found.0) == Case::Upper.apply(wanted))
                .map(|found| at + found.1.len())
        }))
    }

    fn inner(&mut self, kind: Inner, index: u32, at: usize, min: u32, max: u32) -> Result<Option<usize>, MatchError> {
        let (base, was_inner) = (self.stack.len(), std::mem::replace(&mut self.inner, true));
        let mut end = None;
        if let Inner::Behind { .. } = kind {
            let mut start = at;
            for count in 0..=max {
                self.spend(1)?;
                end = if count >= min { self.run(index, start, Goal::EndingAt(at))? } else { None };
                if end.is_some() || start == 0 {
                    break;
                }
                start -= decode_last(&self.text[..start], self.utf8).1;
            }
        } else {
            end = self.run(index, at, Goal::First)?;
        }
        self.inner = was_inner;
        // Its choices are final, but what it captured must still be undone if the outer path fails.
        let mut kept = base;
        for frame in base..self.stack.len() {
            self.stack[kept] = self.stack[frame];
            kept += usize::from(matches!(self.stack[frame], Frame::Restore { .. }));
        }
        self.stack.truncate(kept);
        Ok(match kind {
            Inner::Atomic => end,
            Inner::Ahead { negated } | Inner::Behind { negated } => (end.is_some() != negated).then_some(at),
        })
    }
}
