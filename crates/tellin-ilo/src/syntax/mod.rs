//! From text to a tree.
//!
//! ilo has no parentheses around arguments, and its operators are both prefix and infix. Three things settle what a
//! token means: the names that are variables at that point, the spaces around it, and how many operands follow it.

mod declarations;
mod expressions;
mod lexer;
mod parser;
mod statements;
pub mod tree;

pub use declarations::{parse, parse_signature};
pub use lexer::mark_length;
