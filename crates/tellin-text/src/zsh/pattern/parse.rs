//! From a pattern's text to its programs.

use super::{Atom, Options, Pattern, Program, Step, is_special};
use crate::characters::{Case, decode};

use crate::{MAX_DEPTH, leading_digits};

/// The most steps in a pattern, once its counted groups are written out.
const MAX_STEPS: usize = 1 << 18;
/// zsh keeps no more groups than this.
const MOST_GROUPS: usize = 9;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Syntax,
    TooDeep,
}

#[derive(Clone, Copy)]
struct Flags {
    /// One of `i`, `l` and `I`.
    case: u8,
    captures: bool,
    errors: u8,
}

struct Parser<'a> {
    rest: &'a [u8],
    options: Options,
    flags: Flags,
    pattern: Pattern,
    depth: usize,
    steps: usize,
}

type Parsed<T = Program> = Result<T, Fault>;

pub(super) fn parse(source: &[u8], options: Options) -> Parsed<Pattern> {
    let pattern = Pattern {
        programs: Vec::new(),
        sets: Vec::new(),
        slots: 0,
        groups: Vec::new(),
        origins: Vec::new(),
        utf8: options.utf8,
        reports_match: false,
    };
    let flags = Flags { case: if options.ignore_case { b'i' } else { b'I' }, captures: false, errors: 0 };
    let mut parser = Parser { rest: source, options, flags, pattern, depth: 0, steps: 0 };
    let program = parser.alternatives()?;
    parser.add_program(program);
    if parser.rest.is_empty() { Ok(parser.pattern) } else { Err(Fault::Syntax) }
}

/// The ends of the `<low-high>` that `text` starts with, and its length.
pub(super) fn number_range(text: &[u8]) -> Option<(u64, u64, usize)> {
    let (low, first) = leading_digits(&text[1..], 10, usize::MAX);
    let rest = text[1 + first..].strip_prefix(b"-")?;
    let (high, second) = leading_digits(rest, 10, usize::MAX);
    (rest.get(second) == Some(&b'>')).then_some((low, if second == 0 { u64::MAX } else { high }, first + second + 3))
}

impl Parser<'_> {
    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).inspect(|rest| self.rest = rest).is_some()
    }

    fn step(&self, step: Step) -> Program {
        vec![(step, self.flags.errors)]
    }

    fn slots(&mut self, count: usize) -> usize {
        self.pattern.slots += count;
        self.pattern.slots - count
    }

    fn add_program(&mut self, mut program: Program) -> usize {
        program.extend(self.step(Step::Match));
        self.pattern.programs.push(program);
        self.pattern.programs.len() - 1
    }

    fn grow(&mut self, steps: usize) -> Parsed<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS { Err(Fault::TooDeep) } else { Ok(()) }
    }

    fn deeper(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        self.depth += 1;
        let outer = self.flags;
        let program = parse(self);
        (self.depth, self.flags) = (self.depth - 1, outer);
        program
    }

    fn alternatives(&mut self) -> Parsed {
        let (mut program, mut exits) = (Program::new(), Vec::new());
        loop {
            let branch = self.exclusions()?;
            if !self.eat(b"|") {
                program.extend(branch);
                break;
            }
            self.grow(2)?;
            program.push((Step::Fork(branch.len() as isize + 2), 0));
            program.extend(branch);
            exits.push(program.len());
            program.push((Step::Jump(0), 0));
        }
        exits.into_iter().for_each(|exit| program[exit].0 = Step::Jump((program.len() - exit) as isize));
        Ok(program)
    }

    fn at_exclusion(&self) -> bool {
        self.options.extended && matches!(self.rest, [b'~', next, ..] if !matches!(next, b'|' | b')' | b'~'))
    }

    /// `x~y~z`
    fn exclusions(&mut self) -> Parsed {
        let program = self.branch()?;
        let mut excluded = Vec::new();
        while self.at_exclusion() && self.eat(b"~") {
            let errors = std::mem::take(&mut self.flags.errors);
            let branch = self.deeper(Self::branch)?;
            excluded.push(self.add_program(branch));
            self.flags.errors = errors;
        }
        Ok(if excluded.is_empty() { program } else { self.unless(program, &excluded) })
    }

    fn unless(&mut self, program: Program, excluded: &[usize]) -> Program {
        let slot = self.slots(1);
        self.pattern.origins.push(slot);
        let checks = excluded.iter().map(|&program| (Step::Unless { slot, program }, 0));
        [(Step::Save(slot), 0)].into_iter().chain(program).chain(checks).collect()
    }

    fn negated(&mut self, program: Program) -> Program {
        let excluded = self.add_program(program);
        self.unless(self.step(Step::Run { atom: Atom::Any, least: 0, most: usize::MAX }), &[excluded])
    }

    fn branch(&mut self) -> Parsed {
        let mut program = Program::new();
        loop {
            let closes = self.rest.starts_with(b")") && (self.depth > 0 || !self.options.plain_parentheses);
            if closes || matches!(self.rest, [] | [b'|', ..]) || self.at_exclusion() {
                return Ok(program);
            }
            self.grow(1)?;
            if self.options.extended && (self.eat(b"(#") || (self.options.prefixed_groups && self.eat(b"@(#"))) {
                program.extend(self.flags()?);
            } else if self.options.extended && self.eat(b"^") {
                let rest = self.deeper(Self::branch)?;
                program.extend(self.negated(rest));
            } else {
                let piece = self.piece()?;
                program.extend(match self.repetition()? {
                    Some((least, most)) => self.repeated(piece, least, most)?,
                    None => piece,
                });
            }
        }
    }

    /// Reads on from after `(#`.
    fn flags(&mut self) -> Parsed {
        for (name, step) in [(b"s)", Step::Start), (b"e)", Step::End)] {
            if self.eat(name) {
                return Ok(self.step(step));
            }
        }
        loop {
            match *self.rest.split_off_first().ok_or(Fault::Syntax)? {
                b')' => return Ok(Program::new()),
                case @ (b'i' | b'l' | b'I') => self.flags.case = case,
                letter @ (b'b' | b'B') => self.flags.captures = letter == b'b',
                letter @ (b'm' | b'M') => self.pattern.reports_match = letter == b'm',
                letter @ (b'u' | b'U') => self.pattern.utf8 = letter == b'u' && self.options.utf8,
                b'a' => {
                    self.flags.errors = self.number().and_then(|errors| errors.try_into().ok()).ok_or(Fault::Syntax)?
                }
                b'q' => self.rest = &self.rest[memchr::memchr(b')', self.rest).ok_or(Fault::Syntax)?..],
                _ => return Err(Fault::Syntax),
            }
        }
    }

    fn number(&mut self) -> Option<usize> {
        let (value, length) = leading_digits(self.rest, 10, usize::MAX);
        self.rest = &self.rest[length..];
        (length > 0).then_some(value as usize)
    }

    fn repetition(&mut self) -> Parsed<Option<(usize, usize)>> {
        if !self.options.extended {
            return Ok(None);
        }
        if self.eat(b"(#c") {
            let least = self.number();
            let most = if self.eat(b",") || self.eat(b"\\,") { self.number().or(Some(usize::MAX)) } else { least };
            let counts = most.filter(|_| self.eat(b")")).map(|most| (least.unwrap_or(0), most));
            return counts.map(Some).ok_or(Fault::Syntax);
        }
        Ok(self.eat(b"#").then(|| (self.eat(b"#").into(), usize::MAX)))
    }

    fn repeated(&mut self, piece: Program, least: usize, most: usize) -> Parsed {
        if let [(Step::One(atom), 0)] = piece[..] {
            return Ok(self.step(Step::Run { atom, least, most }));
        }
        let optional = if most == usize::MAX { 1 } else { most.saturating_sub(least) };
        self.grow((piece.len() + 4).saturating_mul(least.saturating_add(optional)))?;
        let mut program = piece.repeat(least);
        let length = piece.len() as isize;
        if most == usize::MAX {
            let slot = self.slots(1);
            program.extend([(Step::Fork(length + 4), 0), (Step::Save(slot), 0)]);
            program.extend(piece);
            program.extend([(Step::Advanced(slot), 0), (Step::Jump(-length - 3), 0)]);
            return Ok(program);
        }
        for left in (1..=optional as isize).rev() {
            program.push((Step::Fork(left * (length + 1)), 0));
            program.extend(&piece);
        }
        Ok(program)
    }

    /// Reads on from after `(`.
    fn group(&mut self) -> Parsed {
        let slot = (self.flags.captures && self.pattern.groups.len() < MOST_GROUPS).then(|| self.slots(2));
        self.pattern.groups.extend(slot);
        let inside = self.deeper(Self::alternatives)?;
        let save = |offset| slot.map(|slot| (Step::Save(slot + offset), 0));
        if self.eat(b")") { Ok(save(0).into_iter().chain(inside).chain(save(1)).collect()) } else { Err(Fault::Syntax) }
    }

    fn piece(&mut self) -> Parsed {
        let source = self.rest;
        self.rest = &source[1..];
        let atom = match *source {
            [kind @ (b'@' | b'*' | b'+' | b'?' | b'!'), b'(', ..] if self.options.prefixed_groups => {
                self.rest = &source[2..];
                let group = self.group()?;
                return match kind {
                    b'@' => Ok(group),
                    b'!' => Ok(self.negated(group)),
                    _ => self.repeated(group, (kind == b'+').into(), if kind == b'?' { 1 } else { usize::MAX }),
                };
            }
            [b'(', ..] if !self.options.plain_parentheses => return self.group(),
            [b'*', b'#', ..] | [b'#', ..] if self.options.extended => return Err(Fault::Syntax),
            [b'*', ..] => return Ok(self.step(Step::Run { atom: Atom::Any, least: 0, most: usize::MAX })),
            [b'<', ..] if let Some((low, high, length)) = number_range(source) => {
                self.rest = &source[length..];
                return Ok(self.step(Step::Number { low, high }));
            }
            [b'?', ..] => Atom::Any,
            [b'[', ..] => {
                let options = crate::pattern::Options { utf8: self.pattern.utf8, ..Default::default() };
                let length =
                    crate::pattern::bracket(self.rest, options, &mut self.pattern.sets).ok_or(Fault::Syntax)?;
                self.rest = &self.rest[length..];
                self.grow(16)?;
                Atom::Set(self.pattern.sets.len() - 1)
            }
            _ => {
                let literal = if matches!(*source, [b'\\', next, ..] if is_special(next)) { self.rest } else { source };
                let (code, length) = decode(literal, self.pattern.utf8);
                self.rest = &literal[length..];
                let lower = Case::Lower.apply(code);
                let folds = self.flags.case == b'i' || (self.flags.case == b'l' && lower == code);
                if folds { Atom::AnyCase(lower) } else { Atom::Exactly(code) }
            }
        };
        Ok(self.step(Step::One(atom)))
    }
}
