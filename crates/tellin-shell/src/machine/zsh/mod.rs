//! Where zsh's machine differs from bash's: its own ops, calls, messages and redirections.

mod blocks;
mod functions;
mod messages;
mod multios;
mod steps;

pub use self::blocks::{Cleanup, Localized};
pub use self::multios::Chore;
