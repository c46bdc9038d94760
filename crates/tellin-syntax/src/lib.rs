//! Bytes to syntax tree. Knows nothing of variables or files.
//!
//! A word is read in two passes, as bash reads it. `scan` finds where it ends, and parses the commands in it. `word`
//! and `parameter` then split its text into parts. Commands are parsed once and remembered by position, so no
//! ambiguity costs more than a second scan.

pub mod arithmetic;
mod as_plain;
mod assignment;
pub mod brace;
mod command;
mod compound;
mod condition;
mod error;
mod escape;
mod input;
mod lexer;
mod lines;
mod outline;
mod parameter;
mod parser;
pub mod print;
mod reader;
mod redirect;
mod scan;
pub mod template;
pub mod tree;
mod word;
pub mod zsh;

pub use error::{Error, ErrorKind};
pub use lexer::{RESERVED_WORDS, is_name, is_reserved_word};
pub use outline::{Outline, Role, outline};
pub use parser::{
    Context, Options, Parser, parse_elements, parse_quoted_text, parse_subscript, parse_word, subscript_end,
};
