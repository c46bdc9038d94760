//! The backtracker. Its choices are on the heap, and only a nested exclusion recurses.

use std::collections::HashSet;
use std::ops::Range;

use foldhash::fast::FixedState;
use smallvec::SmallVec;

use super::{Atom, Fit, Match, Pattern, Step};
use crate::characters::{Case, decode, decode_last};
use crate::{Fuel, Meter, Stopped, leading_digits};

/// These bound a match's memory to some tens of MiB.
const MOST_CHOICES: usize = 1 << 20;
const MOST_REMEMBERED: usize = 1 << 18;
/// Remembering costs more than it saves until a match has failed this often.
const FORGETFUL_FAILURES: usize = 256;
const UNSET: usize = usize::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Stopped,
    /// A group was repeated hundreds of thousands of times.
    TooComplex,
}

impl From<Stopped> for Failure {
    fn from(_: Stopped) -> Failure {
        Failure::Stopped
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Thread {
    step: u32,
    errors: u8,
    at: usize,
}

enum Choice {
    Try(Thread),
    /// The same, and then with one character fewer, down to this offset.
    GiveBack(Thread, usize),
    Restore(usize, usize),
}

struct Matcher<'a> {
    pattern: &'a Pattern,
    text: &'a [u8],
    slots: SmallVec<[usize; 8]>,
    meter: Meter<'a>,
}

pub(super) fn run(
    pattern: &Pattern,
    text: &[u8],
    within: Range<usize>,
    fit: Fit,
    fuel: Fuel,
) -> Result<Option<Match>, Failure> {
    let mut matcher =
        Matcher { pattern, text, slots: smallvec::smallvec![UNSET; pattern.slots], meter: Meter::new(fuel) };
    let end = matcher.run(pattern.programs.len() - 1, within.clone(), fit)?;
    let group =
        |&slot: &usize| (matcher.slots[slot + 1] != UNSET).then(|| matcher.slots[slot]..matcher.slots[slot + 1]);
    Ok(end.map(|end| Match { whole: within.start..end, groups: pattern.groups.iter().map(group).collect() }))
}

impl Matcher<'_> {
    /// The offset after the character at `at`, if the atom takes it.
    #[inline]
    fn take(&self, atom: Atom, at: usize, limit: usize) -> Option<usize> {
        let (code, length) = decode(self.text.get(at..limit).filter(|rest| !rest.is_empty())?, self.pattern.utf8);
        let fits = match atom {
            Atom::Exactly(wanted) => code == wanted,
            Atom::AnyCase(wanted) => Case::Lower.apply(code) == wanted,
            Atom::Any => true,
            Atom::Set(index) => self.pattern.sets[index].contains(code),
        };
        fits.then_some(at + length)
    }

    fn run(
        &mut self,
        program: usize,
        Range { start, end: limit }: Range<usize>,
        fit: Fit,
    ) -> Result<Option<usize>, Failure> {
        let steps = &self.pattern.programs[program];
        let is_hidden = fit == Fit::FileName && self.text[start..limit].starts_with(b".");
        let mut choices: SmallVec<[Choice; 8]> =
            smallvec::smallvec![Choice::Try(Thread { step: 0, errors: 0, at: start })];
        let mut tried = HashSet::<(Thread, SmallVec<[usize; 2]>), FixedState>::default();
        for failures in 0.. {
            let mut thread = match choices.pop() {
                None => break,
                Some(Choice::Restore(slot, value)) => {
                    self.slots[slot] = value;
                    continue;
                }
                Some(Choice::Try(thread)) => thread,
                Some(Choice::GiveBack(thread, least)) => {
                    if thread.at > least {
                        let at = thread.at - decode_last(&self.text[least..thread.at], self.pattern.utf8).1;
                        choices.push(Choice::GiveBack(Thread { at, ..thread }, least));
                    }
                    thread
                }
            };
            self.meter.spend(1)?;
            if failures > FORGETFUL_FAILURES {
                let state = (thread, self.pattern.origins.iter().map(|&slot| self.slots[slot]).collect());
                if if tried.len() < MOST_REMEMBERED { !tried.insert(state) } else { tried.contains(&state) } {
                    continue;
                }
            }
            loop {
                if choices.len() > MOST_CHOICES {
                    return Err(Failure::TooComplex);
                }
                self.meter.spend(1)?;
                let (Thread { step: index, at, .. }, (step, allowed)) = (thread, steps[thread.step as usize]);
                let next = Thread { step: index + 1, ..thread };
                let is_guarded = is_hidden && at == start;
                if thread.errors < allowed && !is_guarded {
                    self.allow_error(
                        thread,
                        step,
                        steps.get(index as usize + 1).map(|next| next.0),
                        limit,
                        &mut choices,
                    );
                }
                thread = match step {
                    Step::One(Atom::Any | Atom::Set(_)) | Step::Run { atom: Atom::Any, .. } if is_guarded => break,
                    Step::One(atom) => match self.take(atom, at, limit) {
                        Some(at) => Thread { at, ..next },
                        None => break,
                    },
                    Step::Run { atom, least, most } => {
                        let (mut count, mut shortest, mut end) = (0, at, at);
                        let most = if is_guarded && matches!(atom, Atom::Set(_)) { 0 } else { most };
                        if (atom, least, most) == (Atom::Any, 0, usize::MAX) {
                            end = limit;
                        }
                        while count < most
                            && let Some(further) = self.take(atom, end, limit)
                        {
                            (count, end) = (count + 1, further);
                            shortest = if count == least { end } else { shortest };
                        }
                        self.meter.spend(count / 16)?;
                        choices
                            .extend((count >= least).then_some(Choice::GiveBack(Thread { at: end, ..next }, shortest)));
                        break;
                    }
                    Step::Number { low, high } => {
                        let digits = self.text[at..limit].iter().take_while(|byte| byte.is_ascii_digit()).count();
                        let mut value = 0u64;
                        self.meter.spend(digits / 16)?;
                        // More digits never make a smaller number, so those that fit are neighbours.
                        let mut ends = (at + 1..=at + digits).filter(|&end| {
                            value =
                                value.saturating_mul(10).saturating_add(leading_digits(&self.text[end - 1..], 10, 1).0);
                            (low..=high).contains(&value)
                        });
                        if let Some(first) = ends.next() {
                            choices.push(Choice::GiveBack(Thread { at: ends.last().unwrap_or(first), ..next }, first));
                        }
                        break;
                    }
                    Step::Fork(distance) => {
                        choices
                            .push(Choice::Try(Thread { step: index.wrapping_add_signed(distance as i32), ..thread }));
                        next
                    }
                    Step::Jump(distance) => Thread { step: index.wrapping_add_signed(distance as i32), ..thread },
                    Step::Save(slot) => {
                        choices.push(Choice::Restore(slot, std::mem::replace(&mut self.slots[slot], at)));
                        next
                    }
                    Step::Advanced(slot) if self.slots[slot] != at => next,
                    Step::Unless { slot, program }
                        if self.run(program, self.slots[slot]..at, Fit::Whole)?.is_none() =>
                    {
                        next
                    }
                    Step::Start if at == 0 => next,
                    Step::End if at == self.text.len() => next,
                    Step::Match if at == limit || fit == Fit::Start => return Ok(Some(at)),
                    _ => break,
                };
            }
        }
        Ok(None)
    }

    /// Adds the ways in which a step may be passed at the cost of one error, to be tried if no better way is found.
    fn allow_error(
        &self,
        thread: Thread,
        step: Step,
        following: Option<Step>,
        limit: usize,
        choices: &mut SmallVec<[Choice; 8]>,
    ) {
        let mut allow = |steps: u32, at: Option<usize>| {
            choices
                .extend(at.map(|at| Choice::Try(Thread { step: thread.step + steps, errors: thread.errors + 1, at })));
        };
        let skipped = self.take(Atom::Any, thread.at, limit);
        if let Step::One(atom @ (Atom::Exactly(_) | Atom::AnyCase(_))) = step {
            // A character is missing, is different, or has changed places with the next.
            allow(1, Some(thread.at));
            allow(1, skipped);
            if let Some(Step::One(second @ (Atom::Exactly(_) | Atom::AnyCase(_)))) = following {
                allow(2, self.take(second, thread.at, limit).and_then(|at| self.take(atom, at, limit)));
            }
        }
        allow(0, skipped);
    }
}
