//! What zsh adds to the grammar. The lexer, the lists and the two passes over a word are those of bash, and come here
//! where the two differ.

mod compound;
mod condition;
mod expansion;
mod flags;
pub mod math;
mod modifiers;
pub mod print;
mod scan;
mod split;
mod subscript;
pub mod tree;

pub use modifiers::parse_modifiers;
pub use split::{Comments, split_words};
pub use subscript::parse_subscript;

/// In the order of `$reswords`, sorted.
pub const RESERVED_WORDS: [&str; 24] = [
    "!",
    "[[",
    "case",
    "coproc",
    "do",
    "done",
    "elif",
    "else",
    "end",
    "esac",
    "fi",
    "for",
    "foreach",
    "function",
    "if",
    "nocorrect",
    "repeat",
    "select",
    "then",
    "time",
    "until",
    "while",
    "{",
    "}",
];

/// These are reserved only so that their arguments can be assignments.
pub const DECLARATIONS: [&str; 7] = ["declare", "export", "float", "integer", "local", "readonly", "typeset"];

/// The options of zsh that change how text is read. The default is zsh's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Syntax {
    /// `RC_QUOTES`
    pub doubled_quotes: bool,
    /// `IGNORE_BRACES` or `IGNORE_CLOSE_BRACES`
    pub plain_close_brace: bool,
    /// `NO_SHORT_LOOPS`
    pub long_loops: bool,
    /// `SHORT_REPEAT`
    pub short_repeat: bool,
    /// `SH_GLOB`
    pub plain_parentheses: bool,
    /// `KSH_ARRAYS`
    pub braced_subscripts: bool,
}
