//! ilo, a terse typed language whose programs are verified before they run. All its I/O goes through its process.
//!
//! | Module | Its job |
//! |---|---|
//! | `syntax` | text to tokens, and tokens to a tree |
//! | `sources` | a program's files, and the names that each can see |
//! | `verify` | names, types and arities, which it writes into the tree; and the effects of each function |
//! | `compile`, `code` | the verified tree to bytecode, for a register machine |
//! | `machine`, `value` | running it, with branches as tasks of the kernel's |
//! | `builtins` | one table of signatures, effects and implementations |
//! | `command`, `arguments`, `diagnostic` | the command line, and what it prints |
//!
//! Types are advice to the machine, which checks every value that it uses: JSON and type variables have none.

mod arguments;
mod builtins;
mod code;
mod command;
mod compile;
mod diagnostic;
mod machine;
mod sources;
mod syntax;
mod types;
mod value;
mod verify;

use tellin_kernel::ProgramTable;

pub const PROGRAMS: ProgramTable = &[("ilo", command::main)];

pub const USAGE: &str = "[--check] [--text | --json] PROGRAM | FILE [FUNCTION] [ARGUMENT]...";
pub const SUMMARY: &str = "Verify and run a program in ilo, a terse typed language.";
