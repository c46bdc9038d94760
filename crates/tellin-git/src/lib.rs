//! git, on the sandbox's files. All its I/O goes through its process, and it knows no shell.
//!
//! | Module | Its job |
//! |---|---|
//! | `store` | objects, loose and packed |
//! | `repository`, `config`, `references`, `revision` | the repository's own files, and the names of things |
//! | `worktree` | the index, pathspecs, ignore rules, attributes, and changing files safely |
//! | `diff`, `history`, `merge` | comparing, walking and printing, merging |
//! | `remote` | other repositories, by path or by HTTP |
//! | `commands` | one module a command, and the table of them |
//!
//! Nothing is locked by a file, and objects are written before whatever names them. So a run may be stopped anywhere.

#[macro_use]
mod pieces;

mod arguments;
mod commands;
mod config;
mod console;
mod diff;
mod error;
mod history;
mod identity;
mod merge;
mod message;
mod patches;
mod references;
mod remote;
mod repository;
mod revision;
mod start;
mod store;
mod worktree;

use tellin_kernel::ProgramTable;

pub const PROGRAMS: ProgramTable = &[("git", start::main)];

/// For the reference: each program's name, usage, summary and notes.
pub const PAGES: &[(&str, &str, &str, &str)] = &[(
    "git",
    "[-C DIRECTORY] [-c NAME=VALUE] COMMAND [ARGUMENT]...",
    "Read and change git repositories.",
    "  `git help` lists its commands, and `git COMMAND -h` the options that one has.\n  `tellin docs git-guide` says what differs from real git.\n",
)];

/// What nearly every module needs.
mod prelude {
    pub use std::collections::{BTreeMap, BTreeSet};
    pub use std::rc::Rc;

    pub use bstr::ByteSlice;
    pub use tellin_kernel::memory::{Buffer, Charge};
    pub use tellin_kernel::{Errno, FileKind};

    pub use crate::arguments::{Arguments, usage};
    pub use crate::error::{Context, Error, Result, succeed_if};
    pub use crate::pieces::{ancestors, base_name, number, parent, plural, when};
    pub use crate::repository::Git;
    pub use crate::store::{Commit, EMPTY_BLOB, EMPTY_TREE, Id, Item, Kind, NULL, parse_id};
    pub use crate::worktree::pathspec::glob;
    pub use crate::worktree::{Index, Pathspec};

    /// With a fixed seed, so that every run is the same.
    pub type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
    pub type HashSet<K> = std::collections::HashSet<K, foldhash::fast::FixedState>;
}
