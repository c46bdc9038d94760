//! The commands that make branches and tags, move between them, and join them.

pub mod branches;
pub mod checkout;
pub mod listing;
pub mod merge;
mod pick;
pub mod rebase;
mod tag;
mod todo;

use super::Command;

pub const ALL: &[Command] = &[
    branches::BRANCH,
    checkout::SWITCH,
    checkout::CHECKOUT,
    tag::TAG,
    merge::MERGE,
    pick::CHERRY_PICK,
    pick::REVERT,
    rebase::REBASE,
    pick::CHERRY,
];
