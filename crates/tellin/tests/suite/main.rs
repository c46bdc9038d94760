//! All tests of the library, in one binary so that builds stay quick.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod archives;
mod broker;
mod case_file;
mod cases;
mod differential;
#[cfg(target_os = "linux")]
mod escapes;
#[cfg(feature = "ilo")]
mod ilo;
mod library;
mod limits;
mod mounts;
#[cfg(feature = "http")]
mod network;
#[cfg(all(feature = "http", feature = "wasm"))]
mod python;
mod real;
mod records;
mod reference;
mod review;
mod server;
mod state;
mod stress;
#[cfg(feature = "wasm")]
mod wasm;
mod zsh;
