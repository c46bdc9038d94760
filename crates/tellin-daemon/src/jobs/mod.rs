//! Jobs. Each has a directory, and a supervisor process that outlives both its shell and the daemon.

pub(crate) mod output;
pub(crate) mod store;
pub(crate) mod supervisor;
