//! The tree of zsh's `${…}`.

use std::sync::Arc;

use crate::tree::{Bytes, Name, Part, TestKind, Word};

#[derive(Debug)]
pub struct Expansion {
    pub flags: Arc<Flags>,
    pub source: Source,
    pub subscripts: Vec<Subscript>,
    pub operation: Operation,
}

impl Expansion {
    /// The name in `$name` or `${name}`.
    pub fn bare_name(&self) -> Option<&[u8]> {
        match (&self.source, &self.subscripts[..], &self.operation) {
            (Source::Name(Name::Variable(name)), [], Operation::Value) if *self.flags == Flags::default() => Some(name),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub enum Source {
    Name(Name),
    /// `${…}`, `$(…)` or `"…"` in the place of a name.
    Nested(Box<Part>),
    /// As in `${:-word}`.
    Nothing,
}

#[derive(Debug)]
pub enum Operation {
    Value,
    Test {
        kind: TestKind,
        colon: bool,
        word: Word,
    },
    /// `::=`
    Reassign(Word),
    Remove {
        extent: Extent,
        pattern: Word,
    },
    Replace {
        extent: Extent,
        all: bool,
        pattern: Word,
        replacement: Word,
    },
    /// With the array of this name.
    Combine(Combination, Bytes),
    Slice {
        offset: Word,
        length: Option<Word>,
        modifiers: Arc<[Modifier]>,
    },
    Modify(Arc<[Modifier]>),
}

/// Which part of a value a pattern must match.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Extent {
    Prefix { longest: bool },
    Suffix { longest: bool },
    Whole,
    Anywhere,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Combination {
    /// `:|`
    Without,
    /// `:*`
    Common,
    /// `:^`
    Zip,
    /// `:^^`
    ZipLongest,
}

#[derive(Debug)]
pub struct Subscript {
    pub form: Arc<Form>,
    /// One for each selector of the form.
    pub words: Vec<Word>,
}

#[derive(Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Form {
    /// `[@]`
    Each,
    /// `[*]`
    Joined,
    One(Selector),
    /// To an associative array, the comma is part of the key.
    Range(Selector, Selector),
}

/// The flags in front of one end of a subscript.
#[derive(Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Selector {
    /// One of `r R i I k K`.
    pub search: Option<u8>,
    /// `e`
    pub is_exact: bool,
    /// `w` or `f`
    pub by_words: bool,
    pub separator: Option<Argument>,
    /// `n` and `b`, as arithmetic that has not been expanded.
    #[serde(with = "crate::as_plain")]
    pub nth: Option<Bytes>,
    #[serde(with = "crate::as_plain")]
    pub begin: Option<Bytes>,
}

/// The string that follows a flag.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Argument {
    Literal(#[serde(with = "crate::as_plain")] Bytes),
    /// After `p`: it has the escapes of `print`.
    Escaped(#[serde(with = "crate::as_plain")] Bytes),
    /// After `p`: `$name`.
    Variable(#[serde(with = "crate::as_plain")] Bytes),
}

/// What stands between `${` and the name.
#[derive(Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Flags {
    /// `@`
    pub each: bool,
    /// How many times `A`, `%` and `m` are given.
    pub as_array: u8,
    pub prompt: u8,
    pub by_width: u8,
    /// `#`
    pub as_character: bool,
    pub order: Option<Order>,
    /// One of `c w W`.
    pub count: Option<u8>,
    /// One of `L U C`.
    pub case: Option<u8>,
    /// `D`
    pub abbreviates: bool,
    /// `e`
    pub evaluates: bool,
    /// The letters after `g`.
    #[serde(with = "crate::as_plain")]
    pub escapes: Option<Bytes>,
    pub keys: bool,
    pub values: bool,
    /// `P`
    pub indirect: bool,
    pub quote: Option<Quote>,
    /// `t`
    pub describes: bool,
    pub unique: bool,
    /// `V`
    pub visible: bool,
    /// `X`
    pub reports_errors: bool,
    /// The letters after `Z`, or none for `z`.
    #[serde(with = "crate::as_plain")]
    pub lexical: Option<Bytes>,
    pub join: Option<Argument>,
    /// `~` came before `j`, so that the separator is a pattern.
    pub joins_as_pattern: bool,
    pub split: Option<Argument>,
    pub left: Option<Padding>,
    pub right: Option<Padding>,
    /// `S`
    pub substring: bool,
    /// `I`, as arithmetic that has not been expanded.
    #[serde(with = "crate::as_plain")]
    pub nth: Option<Bytes>,
    /// Those of `M R B E N` that are given.
    pub report: Vec<u8>,
    /// `*`
    pub extended: bool,
    /// `^`, `=` and `~`. Doubled they are off, and absent they follow their options.
    pub product: Option<bool>,
    pub splits: Option<bool>,
    pub globs: Option<bool>,
    /// `${#name}`
    pub length: bool,
    /// `${+name}`
    pub is_set: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Order {
    pub reverse: bool,
    pub ignore_case: bool,
    pub numeric: bool,
    pub signed: bool,
    /// `a`
    pub by_index: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Quote {
    /// `q`, up to four times.
    Level(u8),
    /// `q-`
    Minimal,
    /// `q+`
    Readable,
    /// `b`
    Pattern,
    /// `Q`
    Remove,
}

#[derive(Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Padding {
    /// Arithmetic that has not been expanded.
    #[serde(with = "crate::as_plain")]
    pub width: Bytes,
    pub fill: Option<Argument>,
    /// Goes next to the word, once.
    pub first: Option<Argument>,
}

/// `:h` and its kin.
#[derive(Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Modifier {
    pub letter: u8,
    /// The digits after `h` or `t`, or 0.
    pub count: usize,
    /// The two strings of `s`, as written.
    #[serde(with = "crate::as_plain")]
    pub strings: [Bytes; 2],
    /// `g`
    pub all: bool,
    /// `w`, or `W` with its separator.
    #[serde(with = "crate::as_plain")]
    pub words: Option<Option<Bytes>>,
    /// `f`, or `F` with its arithmetic.
    #[serde(with = "crate::as_plain")]
    pub repeats: Option<Option<Bytes>>,
}
