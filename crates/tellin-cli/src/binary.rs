//! The `tellin` executable. The Python and Node packages start the same command line in their own ways.
#![allow(clippy::disallowed_methods)]

fn main() -> std::process::ExitCode {
    tellin_cli::main(std::env::args_os().collect()).into()
}
