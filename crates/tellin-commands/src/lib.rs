//! The commands: one module each, in folders by family. They see only their process, and know no shell.
//!
//! # Adding a command
//!
//! 1. Write `FAMILY/NAME.rs`, starting with `use crate::frame::*`. `text/cat.rs` and `text/head.rs` are models.
//! 2. Declare a `pub const` [`Command`](frame::Command). Parsing, `--help`, `--version` and the usage errors all come
//!    from its declaration. List the real tool's options that you leave out with `missing`.
//! 3. In its function, read the options into a struct with `run.options`, then act. End the `match` with
//!    `_ => return Err(option.into())`, so that no option can be accepted and ignored.
//! 4. Add it to `family! {…}` in `FAMILY/mod.rs`. A new family also goes in `FAMILIES` below.
//! 5. Write `crates/tellin/tests/cases/FAMILY/NAME.cases`, with what the real tool prints.
//! 6. Refresh the list in `docs/commands.md`: `DOCS_MODE=record cargo test -p tellin --test suite reference`.
//!
//! | To | Use |
//! |---|---|
//! | read the operands, with `-` as standard input | `run.for_each_input(&operands, …)`, or `run.open(name)` |
//! | print | `run.output.write(bytes)?`, or `write!(run.output, …)?`; the frame flushes, and reports a failure |
//! | give up | `Err(Error::message(…))`, `Error::usage(…)`, or `result.context(\|\| format!("cannot …"))?` |
//! | complain and go on | `run.fail(…)`, `run.attempt(result)?`, or `run.warn(…)`, which keeps the status |
//! | exit with another status | set `run.status` |
//! | refuse what the real tool does and we do not | `Err(Error::unsupported(…))` |
//! | name something in a message | `run.quote_file`, `run.quote_before_colon` or `run.quote` |
//! | run a regex or a glob | `let fuel = run.fuel();` and pass `&fuel` |
//!
//! A loop that makes no kernel call must call `run.process.tick`. Memory that grows with the input must be charged:
//! keep it in a `memory::Buffer`, or beside a `memory::Charge`. Flush `run.output` before starting a child or sleeping.

#[macro_use]
pub mod frame;
pub mod equals;
pub mod reference;
pub mod survey;

mod archives;
mod awk;
mod bc;
mod bytes;
mod compare;
mod data;
mod files;
mod network;
mod records;
mod script;
mod search;
mod sed;
mod system;
mod text;

use frame::Listed;
use tellin_kernel::{Program, ProgramTable};
use tellin_text::options::Declaration;

#[rustfmt::skip]
const FAMILIES: &[&[Listed]] = &[
    archives::FAMILY,
    awk::FAMILY,
    bc::FAMILY,
    bytes::FAMILY,
    compare::FAMILY,
    data::FAMILY,
    files::FAMILY,
    network::FAMILY,
    records::FAMILY,
    script::FAMILY,
    system::FAMILY,
    search::FAMILY,
    sed::FAMILY,
    text::FAMILY,
];

const COUNT: usize = {
    let (mut count, mut family) = (0, 0);
    while family < FAMILIES.len() {
        count += FAMILIES[family].len();
        family += 1;
    }
    count
};

/// Every command but those of the [`reference`], in the form that the kernel takes.
pub static PROGRAMS: ProgramTable = &{
    let mut table: [(&str, Program); COUNT] = [("", FAMILIES[0][0].1); COUNT];
    let (mut filled, mut family) = (0, 0);
    while family < FAMILIES.len() {
        let mut index = 0;
        while index < FAMILIES[family].len() {
            table[filled + index] = (FAMILIES[family][index].0.name, FAMILIES[family][index].1);
            index += 1;
        }
        filled += index;
        family += 1;
    }
    table
};

/// The names of the commands for records, which no real machine has.
pub fn record_commands() -> impl Iterator<Item = &'static str> {
    records::FAMILY.iter().map(|listed| listed.0.name)
}

/// What is declared about every command, for the reference and for the tests of its examples.
pub fn declarations() -> impl Iterator<Item = &'static Declaration> {
    FAMILIES.iter().copied().flatten().map(|listed| listed.0).chain(reference::DECLARATIONS)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn no_name_or_option_is_declared_twice() {
        let mut names = BTreeSet::new();
        for declaration in super::declarations() {
            assert!(names.insert(declaration.name), "{}", declaration.name);
            let mut keys = BTreeSet::new();
            assert!(declaration.options.iter().all(|entry| keys.insert(entry.key())), "{}", declaration.name);
        }
        let reference = super::reference::DECLARATIONS.iter().map(|declaration| declaration.name);
        assert_eq!(names, super::PROGRAMS.iter().map(|program| program.0).chain(reference).collect());
    }
}
