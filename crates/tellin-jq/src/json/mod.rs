//! JSON text, with jq's leniencies and jq's words for each mistake.

mod read;
mod write;

pub(crate) use read::unescape;
pub use read::{Fault, Parser, Step, parse};
pub(crate) use write::excerpt;
pub use write::{DEFAULT_COLOURS, Sink, Style, write};

/// Text that nests deeper is refused when read, and cut short when written.
pub(crate) const DEEPEST: usize = 10_000;
