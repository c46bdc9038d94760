//! What the Python and Node packages and the two servers share: one schema of options, and one table of methods.
//!
//! A method takes JSON and at most one block of bytes, and gives JSON and blocks of bytes. So a binding is a few
//! functions, and the languages cannot drift apart. The sandbox is reached only through the `tellin` crate.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod callbacks;
mod command;
mod door;
mod files;
pub mod json;
mod methods;
mod options;
mod params;
pub mod tool;

pub use callbacks::Callbacks;
pub use command::Link;
pub use door::{Answer, Door, Hooks, Object};
pub use options::{Setup, dialect};
pub use params::{Fault, Params};
