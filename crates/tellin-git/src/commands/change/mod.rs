//! The commands that change files, the index and the configuration.

mod add;
mod am;
mod apply;
pub mod autostash;
mod clean;
pub mod commit;
mod config;
mod format_patch;
pub mod init;
mod paths;
mod reset;
pub mod restore;
mod stash;

use super::Command;

pub const ALL: &[Command] = &[
    init::INIT,
    add::ADD,
    add::STAGE,
    paths::RM,
    paths::MV,
    commit::COMMIT,
    restore::RESTORE,
    reset::RESET,
    clean::CLEAN,
    stash::STASH,
    apply::APPLY,
    format_patch::FORMAT_PATCH,
    am::AM,
    config::CONFIG,
];
