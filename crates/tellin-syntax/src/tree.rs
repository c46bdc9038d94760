//! The syntax tree, as one schema.
//!
//! Sequences are vectors, so only real nesting recurses, and the parser bounds that. Each `text` field is the source
//! as bash keeps it, which messages, `declare -f` and brace expansion need: as written, but with continued lines
//! joined, `$'…'` turned into `'…'`, and single spaces between the elements of an array.

use std::sync::{Arc, OnceLock};

pub use bytes::Bytes;

use crate::zsh::tree as zsh;

/// Commands joined by `;`, `&` or newlines.
#[derive(Debug, Default)]
pub struct List {
    pub items: Vec<Item>,
}

/// Pipelines joined by `&&` and `||`.
#[derive(Debug)]
pub struct Item {
    pub first: Pipeline,
    pub rest: Vec<(Connector, Pipeline)>,
    pub background: bool,
    /// zsh: `&|`
    pub disowned: bool,
    /// A newline follows, not `;`. Bash keeps the difference when it prints a substitution.
    pub ends_line: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Connector {
    And,
    Or,
}

/// `a |& b` is stored as `a 2>&1 | b`. A bare `!` or `time` has no stages.
#[derive(Debug)]
pub struct Pipeline {
    pub negated: bool,
    pub timing: Option<Timing>,
    pub stages: Vec<Command>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Timing {
    Formatted,
    /// `time -p`
    Posix,
}

#[derive(Debug)]
pub struct Command {
    pub kind: CommandKind,
    pub redirects: Vec<Redirect>,
    /// What `$LINENO` gives for this command.
    pub line: u32,
}

#[derive(Debug)]
pub enum CommandKind {
    Simple {
        assignments: Vec<Assignment>,
        arguments: Vec<Argument>,
    },
    Group(List),
    Subshell(List),
    /// Each branch is a condition and its body; `elif` adds a branch.
    If {
        branches: Vec<(List, List)>,
        otherwise: Option<List>,
    },
    While {
        until: bool,
        condition: List,
        body: List,
    },
    For(Iteration),
    Select(Iteration),
    /// The three clauses are arithmetic words, and may be blank.
    ArithmeticFor {
        start: Word,
        condition: Word,
        step: Word,
        body: List,
    },
    Case {
        subject: Word,
        arms: Vec<CaseArm>,
    },
    /// `[[ … ]]`
    Conditional(Condition),
    /// `(( … ))`
    Arithmetic(Word),
    Function(Arc<Function>),
    Coprocess {
        name: Option<Word>,
        body: Box<Command>,
    },
    /// zsh: a definition whose names are expanded.
    Functions {
        names: Vec<Word>,
        function: Arc<Function>,
    },
    /// zsh: `() { … } arguments`
    Anonymous {
        function: Arc<Function>,
        arguments: Vec<Word>,
    },
    /// zsh: `repeat count`
    Repeat {
        count: Word,
        body: List,
    },
    /// zsh: `{ … } always { … }`
    Always {
        body: List,
        cleanup: List,
    },
}

#[derive(Debug)]
pub struct Iteration {
    /// As written: bash checks it when the loop runs.
    pub name: Bytes,
    /// zsh: the names after the first.
    pub further: Vec<Bytes>,
    /// `None` without `in`.
    pub words: Option<Vec<Word>>,
    pub body: List,
}

#[derive(Debug)]
pub struct CaseArm {
    pub patterns: Vec<Word>,
    pub body: List,
    pub end: CaseEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CaseEnd {
    /// `;;`
    Break,
    /// `;&`
    FallThrough,
    /// `;;&`
    Continue,
}

#[derive(Debug)]
pub struct Function {
    /// As written: bash checks it when the definition runs.
    pub name: Bytes,
    /// A compound command, with the definition's redirections.
    pub body: Command,
    pub line: u32,
}

#[derive(Debug)]
pub enum Condition {
    /// `-f word`, by its letter. A lone word is `-n word`.
    Unary(u8, Word),
    Binary(Word, Comparison, Word),
    Not(Box<Condition>),
    Parenthesized(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    /// zsh: a test that only a module could know.
    Unknown(Vec<Word>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Comparison {
    /// `=`
    Is,
    /// `==`
    Matches,
    /// `!=`
    Differs,
    /// `=~`
    Regex,
    /// `<`
    Before,
    /// `>`
    After,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Newer,
    Older,
    SameFile,
}

#[derive(Debug)]
pub enum Argument {
    Word(Word),
    /// An argument of assignment form, where the command is literally `declare`, `typeset`, `local`, `export`,
    /// `readonly` or `alias`. For `eval` and `let`, `name=(…)` is accepted but stays a word.
    Assignment(Box<Assignment>),
}

#[derive(Debug)]
pub struct Assignment {
    pub name: Bytes,
    pub subscript: Option<Word>,
    /// zsh has this in the place of `subscript`.
    pub selection: Option<zsh::Subscript>,
    pub append: bool,
    pub value: AssignedValue,
    pub text: Bytes,
}

#[derive(Debug)]
pub enum AssignedValue {
    Scalar(Word),
    Array(Vec<Element>),
}

/// One word of `name=( … )`.
#[derive(Debug)]
pub enum Element {
    Word(Word),
    /// `[subscript]=value` or `[subscript]+=value`
    Keyed {
        subscript: Word,
        append: bool,
        value: Word,
        text: Bytes,
    },
}

#[derive(Debug)]
pub struct Redirect {
    pub descriptor: Descriptor,
    pub kind: RedirectKind,
}

/// What stands before the operator.
#[derive(Debug)]
pub enum Descriptor {
    Default,
    Number(i32),
    /// `{name}` or `{name[subscript]}`, without the braces.
    Variable(Bytes),
}

#[derive(Debug)]
pub enum RedirectKind {
    Word(RedirectOperator, Word),
    HereDocument(HereDocument),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum RedirectOperator {
    /// `<`
    Read,
    /// `>`
    Write,
    /// `>|`
    Clobber,
    /// `>>`
    Append,
    /// `<>`
    ReadWrite,
    /// `&>`
    WriteBoth,
    /// `&>>`
    AppendBoth,
    /// `<&`; the word holds any `-`.
    DuplicateInput,
    /// `>&`; the word holds any `-`.
    DuplicateOutput,
    /// `<<<`
    HereString,
    /// zsh: `>>|`
    ClobberAppend,
    /// zsh: `&>|`
    ClobberBoth,
    /// zsh: `&>>|`
    ClobberAppendBoth,
}

#[derive(Debug)]
pub struct HereDocument {
    /// As written, with its quotes.
    pub delimiter: Bytes,
    pub strips_tabs: bool,
    /// Set by the time the parser returns the complete command. It expands as if in double quotes.
    pub body: Arc<OnceLock<Word>>,
}

/// Arithmetic is a word too, since bash expands it, as if in double quotes, before it looks at operators.
#[derive(Debug, Default)]
pub struct Word {
    pub parts: Vec<Part>,
    pub text: Bytes,
}

#[derive(Debug)]
pub enum Part {
    /// Text that takes the quoting of its surroundings. Neighbours are merged. Extended globs and the groups of a
    /// regular expression are literal text too.
    Literal(Bytes),
    /// The value of `'…'`, `$'…'` or a backslash escape.
    Quoted(Bytes),
    /// `"…"` or `$"…"`
    DoubleQuoted(Vec<Part>),
    /// A tilde prefix in a place where it expands, without the `~`.
    Tilde(Bytes),
    Parameter(Box<Parameter>),
    /// zsh has this in the place of `Parameter`.
    Expansion(Box<zsh::Expansion>),
    /// zsh: `=( … )`
    File(Box<Substitution>),
    /// zsh: the text of `$'…'`, whose escapes depend on the locale.
    Escaped(Bytes),
    /// `$( … )`
    Substitution(Box<Substitution>),
    /// The text between backquotes with its escapes removed. Bash parses it only when it runs.
    Backquoted(Bytes),
    /// `$(( … ))` or `$[ … ]`
    Arithmetic(Box<Word>),
    /// `<( … )`, or `>( … )` if `writes`.
    Process {
        writes: bool,
        body: Box<Substitution>,
    },
    /// Something that bash rejects only on expansion, with the message: `${a b}: bad substitution`.
    Invalid(Bytes),
}

#[derive(Debug)]
pub struct Substitution {
    pub body: List,
    pub text: Bytes,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Name,
    pub subscript: Option<Subscript>,
    /// `${!name…}`, other than [`Operation::Keys`] and [`Operation::Names`].
    pub indirect: bool,
    pub operation: Operation,
    pub text: Bytes,
}

#[derive(Debug, Clone)]
pub enum Name {
    Variable(Bytes),
    /// `$0` included.
    Positional(usize),
    /// One of `@ * # ? - $ !`.
    Special(u8),
}

#[derive(Debug)]
pub enum Subscript {
    /// `[@]`
    Each,
    /// `[*]`
    Joined,
    /// Parsed as an unquoted word in which blanks and operators are literal. Whether it is a key or arithmetic is
    /// known only when it runs.
    Index(Word),
}

#[derive(Debug)]
pub enum Operation {
    Value,
    /// `${#name}`
    Length,
    /// `${!name[@]}`
    Keys,
    /// `${!prefix@}`, or `${!prefix*}` if `joined`.
    Names {
        joined: bool,
    },
    /// `${name:-word}` and its kin. Inside double quotes the word has been parsed by their rules.
    Test {
        kind: TestKind,
        colon: bool,
        word: Word,
    },
    /// `#`, `##`, `%`, `%%`. Patterns and replacements are parsed as unquoted words, even inside double quotes.
    Strip {
        suffix: bool,
        longest: bool,
        pattern: Word,
    },
    Replace {
        anchor: Anchor,
        pattern: Word,
        replacement: Option<Word>,
    },
    /// Both are arithmetic words.
    Slice {
        offset: Word,
        length: Option<Word>,
    },
    /// `^`, `,`, `~`, doubled if `all`. The pattern may be empty.
    Case {
        change: CaseChange,
        all: bool,
        pattern: Word,
    },
    /// `${name@Q}`, by its letter.
    Transform(u8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum TestKind {
    /// `-`
    Default,
    /// `=`
    Assign,
    /// `?`
    Error,
    /// `+`
    Alternative,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Anchor {
    /// `/`
    First,
    /// `//`
    All,
    /// `/#`
    Start,
    /// `/%`
    End,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum CaseChange {
    Upper,
    Lower,
    Toggle,
}
