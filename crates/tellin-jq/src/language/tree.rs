//! The syntax tree. Nodes lie in one list and refer to each other by index, so dropping it does not recurse.

use super::{Source, Span};
use crate::Value;
use crate::value::Operator;
use tellin_kernel::memory::{Charge, Counted};

pub(super) type Id = usize;

/// In place of the key of a part of a pattern: the part is the whole value, as in `{$name: [$first]}`.
pub(super) const WHOLE: Id = Id::MAX;

pub(super) enum Node<'a> {
    Identity,
    Constant(Value),
    Variable(&'a str, Span),
    Call(&'a str, Vec<Id>, Span),
    Index {
        target: Id,
        key: Id,
        optional: bool,
    },
    Each {
        target: Id,
        optional: bool,
    },
    Pipe(Vec<Id>),
    Comma(Vec<Id>),
    Binary(Operator, Id, Id),
    And(Id, Id),
    Or(Id, Id),
    Alternative(Id, Id),
    Assign(Id, Id),
    Modify(Id, Id),
    /// `+=` and its kin.
    Update(Operator, Id, Id),
    Array(Id),
    Object(Vec<(Id, Id)>),
    If(Id, Id, Id),
    Try(Id, Option<Id>),
    Bind {
        source: Id,
        patterns: Vec<Id>,
        body: Id,
    },
    Reduce {
        source: Id,
        patterns: Vec<Id>,
        start: Id,
        update: Id,
    },
    Foreach {
        source: Id,
        patterns: Vec<Id>,
        start: Id,
        update: Id,
        extract: Id,
    },
    Label(&'a str, Id),
    Break(&'a str, Span),
    Define(Vec<Definition<'a>>, Id),
    /// A pattern that is a variable, and the patterns for the parts of the value, each with its key.
    Pattern(Option<&'a str>, Vec<(Id, Id)>),
}

pub(super) struct Definition<'a> {
    pub name: &'a str,
    /// Each with whether it was written with `$`.
    pub parameters: Vec<(&'a str, bool)>,
    pub body: Id,
}

pub(super) struct Import<'a> {
    pub path: Value,
    /// `None` for `include`.
    pub alias: Option<&'a str>,
    pub is_data: bool,
    pub metadata: Value,
}

pub(super) struct Tree<'a> {
    pub source: Source<'a>,
    pub nodes: Counted<Node<'a>>,
    pub metadata: Value,
    pub imports: Vec<Import<'a>>,
    pub definitions: Vec<Definition<'a>>,
    pub main: Option<Id>,
    /// For the lists inside the nodes.
    pub charge: Charge,
}
