//! The commands that deal with other repositories.

mod clone;
mod fetch;
mod pull;
mod push;
mod remote;

use super::Command;

pub const ALL: &[Command] = &[remote::REMOTE, clone::CLONE, fetch::FETCH, pull::PULL, push::PUSH, remote::LS_REMOTE];
