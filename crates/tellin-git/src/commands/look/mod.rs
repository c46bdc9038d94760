//! The commands that change nothing.

mod blame;
mod describe;
mod diff;
mod grep;
pub mod log;
pub mod status;
mod survey;

use super::Command;

pub const ALL: &[Command] = &[
    status::STATUS,
    diff::DIFF,
    log::LOG,
    log::SHOW,
    blame::BLAME,
    grep::GREP,
    log::SHORTLOG,
    describe::DESCRIBE,
    log::REFLOG,
];
pub use diff::{DIFF_FILES, DIFF_INDEX, DIFF_TREE};
pub use survey::{detachment, tracking_report};
