//! YAML text, with its comments, anchors and styles.

mod comments;
mod read;
mod scalars;
mod write;

pub(super) use read::read;
pub(super) use write::{Layout, write};
