//! `tellin daemon`, and a `--host` shell's ties to the daemon.

use clap::ArgMatches;
use tellin::Dialect;
use tellin_daemon::{Settings, Shell};
use tellin_kernel::ProgramTable;

use crate::{Refusal, arguments, flags, print};

pub(crate) fn run() -> Result<u8, Refusal> {
    match tellin_daemon::control(arguments()) {
        Ok((status, text)) => print(text).and(Ok(status)),
        Err((status, reason)) => Err(Refusal(status, format!("daemon: {reason}"))),
    }
}

/// For a `--host` shell that is about to start. In posix mode it does nothing, and then neither do the others here.
pub(crate) fn prepare(matches: &ArgMatches) {
    let is_posix =
        flags::shell_options(matches).any(|name| name == "posix") || std::env::var_os("POSIXLY_CORRECT").is_some();
    let dialect = match flags::dialect(matches).unwrap_or_default() {
        Dialect::Bash if !is_posix => "bash",
        Dialect::Zsh if !is_posix => "zsh",
        _ => return,
    };
    Shell::prepare(Settings { arguments: arguments(), dialect });
}

pub(crate) fn programs() -> ProgramTable {
    Shell::get().map_or(&[], |_| tellin_daemon::PROGRAMS)
}

pub(crate) fn commands() -> impl Iterator<Item = &'static str> {
    programs().iter().map(|program| program.0)
}

pub(crate) fn leave() {
    Shell::get().inspect(|shell| shell.leave());
}
