//! A compiled script. Blocks are jumps, so nothing in it nests.

use super::substitute::Substitution;
use crate::search::charged::ChargedRegex;
use smallvec::SmallVec;
use tellin_kernel::memory::Charge;

#[derive(Default)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    pub regexes: SmallVec<[ChargedRegex; 2]>,
    /// Where a mistake that shows only at run time is said to be.
    pub last_place: Place,
    pub charge: Charge,
}

/// A place in the script, for messages.
#[derive(Clone)]
pub enum Place {
    Expression { number: usize, character: usize },
    File { name: std::rc::Rc<[u8]>, line: usize },
}

impl Default for Place {
    fn default() -> Place {
        Place::Expression { number: 0, character: 0 }
    }
}

impl Place {
    pub fn describe(&self, problem: impl AsRef<[u8]>) -> Vec<u8> {
        let place = match self {
            Place::Expression { number, character } => format!("-e expression #{number}, char {character}").into(),
            Place::File { name, line } => [b"file ", &name[..], format!(" line {line}").as_bytes()].concat(),
        };
        [&place, &b": "[..], problem.as_ref()].concat()
    }
}

pub struct Instruction {
    pub first: Option<Address>,
    pub last: Option<Address>,
    pub negated: bool,
    pub action: Action,
}

/// An index into [`Program::regexes`], or `None` for the one that was last used.
pub type RegexIndex = Option<usize>;

#[derive(Clone, Copy, PartialEq)]
pub enum Address {
    Line(u64),
    Every {
        first: u64,
        step: u64,
    },
    Last,
    Regex(RegexIndex),
    /// `+N`
    After(u64),
    /// `~N`
    Multiple(u64),
}

pub enum Action {
    /// Goes to this instruction unless the address matches.
    Block(usize),
    /// `b`, or with the wanted outcome of substitutions `t` and `T`.
    Branch(Option<bool>, usize),
    /// `a`, `i` or `c`, whose text ends with a newline unless it is empty.
    Text(u8, Vec<u8>),
    Execute(Vec<u8>),
    List(Option<u64>),
    Quit {
        print: bool,
        status: u8,
    },
    /// `r`, which with the address 0 puts its file first.
    Read {
        name: Vec<u8>,
        first: bool,
    },
    /// `R`, with an index into [`super::output::Files::readers`].
    ReadLine(usize),
    /// `w` and `W`, with an index into [`super::output::Files::writers`].
    Write {
        file: usize,
        first_line: bool,
    },
    Substitute(Box<Substitution>),
    /// Pairs of characters, sorted by the first.
    Translate(Vec<(u32, u32)>),
    /// `y`, where all characters are single bytes.
    TranslateBytes(Box<[u8; 256]>),
    /// A command that takes no argument, by its letter.
    Plain(u8),
}
