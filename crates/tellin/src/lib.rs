//! Real bash for AI agents, inside your process, on a virtual filesystem.
//!
//! A [`Sandbox`] runs scripts with bash's language and GNU's commands. It reaches nothing of the host's but
//! what its [`Policy`] grants. Files, variables and functions last from one call to the next.
//!
//! ```
//! let mut sandbox = tellin::Sandbox::new();
//! sandbox.write_file("names.txt", "grace\nada\n")?;
//! let outcome = sandbox.run("while read -r name; do echo \"hello, ${name^}\"; done < names.txt");
//! assert_eq!(outcome.stdout, b"hello, Grace\nhello, Ada\n");
//! assert_eq!(outcome.exit_code, 0);
//! # Ok::<(), tellin::Error>(())
//! ```
//!
//! - [`Policy`] holds the grants and the limits, and [`SandboxBuilder`] the rest of a sandbox's set-up.
//! - [`Call`] gives one call its input, directory, environment, timeout, live output and [`CancelToken`].
//! - [`Outcome`] tells what happened. A script that fails, or runs into a limit, is an outcome and not an [`Error`].
//! - [`Snapshot`], [`Persistence`], [`Diff`] and [`Replay`] undo, keep, review and repeat what scripts did.
//! - [`Context`] and [`Provider`] are for commands and file trees of your own, and [`Plugin`] for tools in WebAssembly.
#![warn(missing_docs)]

mod approval;
mod audit;
mod builder;
mod call;
mod check;
mod command;
mod error;
mod files;
#[cfg(feature = "wasm")]
#[doc(hidden)]
pub mod guests;
mod history;
mod journal;
mod outcome;
mod persistence;
mod plugin;
mod policy;
mod provider;
mod reference;
mod review;
mod sandbox;
mod shell;
mod snapshot;
mod state;
#[doc(hidden)]
pub mod terminal;

pub use approval::{Approval, ApprovalRequest};
pub use audit::AuditEvent;
pub use builder::SandboxBuilder;
pub use call::{Call, CancelToken, Dialect, Stream};
pub use check::{Check, Finding, FindingKind};
pub use command::Context;
pub use error::Error;
pub use files::{DirEntry, FileKind, Metadata};
pub use history::HistoryEntry;
pub use journal::{Replay, describe_journal};
pub use outcome::{Change, ChangeKind, ErrorClass, Notice, NoticeKind, Outcome, Truncated, Usage};
pub use persistence::{DirectoryStore, Persistence, Store};
pub use plugin::{Plugin, PluginGrant, PluginTool};
pub use policy::{MountMode, Policy, PolicyFile};
pub use provider::Provider;
pub use reference::docs;
pub use review::{Applied, ApplyOptions, Diff, DiffEntry};
pub use sandbox::Sandbox;
pub use snapshot::Snapshot;

/// The examples of the manual run as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;

#[cfg(all(doctest, feature = "http"))]
#[doc = include_str!("../../../docs/network.md")]
struct NetworkManual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/review.md")]
struct Review;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/state.md")]
#[doc = include_str!("../../../docs/policy.md")]
#[doc = include_str!("../../../docs/audit.md")]
#[doc = include_str!("../../../docs/replay.md")]
struct StateAndGrants;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
