//! Text as zsh reads and writes it.

pub mod escape;
pub mod pattern;
pub mod quote;
