//! Text for the shell and its commands: globs, regexes, printf, quoting, options, modes, times, diffs and patches.
//!
//! Everything works on bytes and knows no process. A `utf8` flag chooses between the locales C.UTF-8 and C.
//! Whatever can run long takes [`Fuel`], recursion stops at [`MAX_DEPTH`], and output that can be much larger than
//! its input streams to a writer.

pub mod base85;
pub mod characters;
pub mod condition;
pub mod diff;
pub mod escape;
pub mod mode;
pub mod options;
pub mod patch;
pub mod pattern;
pub mod printf;
pub mod quote;
pub mod regex;
mod set;
pub mod time;
pub mod zsh;

pub use set::Class;

/// Pays for work, in units of about 64 bytes or one backtracking step. False means that the work must stop.
pub type Fuel<'a> = &'a dyn Fn(usize) -> bool;

/// Fuel for work that is known to be small.
pub const UNLIMITED: Fuel<'static> = &|_| true;

/// The deepest nesting of groups in a pattern, a regex or a condition.
pub const MAX_DEPTH: usize = 200;

/// The fuel ran out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stopped;

/// Groups nest deeper than [`MAX_DEPTH`], or a glob has hundreds of thousands of parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TooDeep;

/// Batches calls for fuel. The last partial batch is free.
struct Meter<'a> {
    fuel: Fuel<'a>,
    owed: usize,
}

impl<'a> Meter<'a> {
    fn new(fuel: Fuel<'a>) -> Self {
        Meter { fuel, owed: 0 }
    }

    #[inline]
    fn spend(&mut self, units: usize) -> Result<(), Stopped> {
        self.owed += units;
        if self.owed >= 128 && !(self.fuel)(std::mem::take(&mut self.owed)) { Err(Stopped) } else { Ok(()) }
    }
}

/// Reads at most `limit` digits from the front of `text`, saturating. Gives the value and the count of digits.
pub fn leading_digits(text: &[u8], radix: u32, limit: usize) -> (u64, usize) {
    let digits = text.iter().take(limit).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, count): (u64, usize), digit| {
        (value.saturating_mul(radix.into()).saturating_add(digit.into()), count + 1)
    })
}

/// Skips what C's `isspace` accepts, which unlike Rust's ASCII white space includes the vertical tab.
pub fn skip_space(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| matches!(byte, b' ' | 9..=13)).count()..]
}
