//! JSON values, their reader and writer, and the filter language of jq 1.8. It knows no command line.
//!
//! A filter is compiled to a [`Program`], which a [`Machine`] runs by backtracking. Calls and choice points live on
//! the heap, and values are read, written, compared and dropped without recursion, so depth costs only memory.

mod builtins;
mod error;
pub mod json;
mod language;
pub mod records;
pub mod value;

pub use error::{Error, Result};
pub use language::{CompileError, Host, Machine, Program, Surroundings};
pub use value::Value;
