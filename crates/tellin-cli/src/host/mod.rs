//! `--host`: the shell on the real machine. It is put together here, apart from the `tellin` crate, so that no sandbox,
//! server or SDK has a way to it.

use std::os::unix::ffi::OsStringExt;
use std::rc::Rc;

use clap::ArgMatches;
use tellin::Dialect;
use tellin_host::machine::RealMachine;
use tellin_kernel::real::Choice;
use tellin_kernel::{CallOptions, Environment, Kernel, Limits, Process, ProgramTable};
use tellin_shell::{Invocation, State};

use crate::{Refusal, complain, daemon, flags, script};

/// The flags that say how a script runs. All the others describe a sandbox.
const FLAGS: [&str; 10] =
    ["host", "operands", "command", "stdin", "errexit", "nounset", "xtrace", "noexec", "option", "dialect"];

/// The programs that no real machine has. Each runs when `PATH` leads to no other of its name.
const OWN_PROGRAMS: &[ProgramTable] = &[
    tellin_shell::CACHE_PROGRAMS,
    tellin_shell::EACH_PROGRAMS,
    #[cfg(feature = "ilo")]
    tellin_ilo::PROGRAMS,
];

/// Calls are on the heap, so a recursion that would crash bash would otherwise take all the memory of the machine.
const LIMITS: Limits = Limits {
    timeout: None,
    memory: None,
    disk: None,
    files: None,
    script: None,
    depth: Some(100_000),
    tasks: None,
    linger: None,
    download: None,
};

fn is_own(name: &[u8]) -> bool {
    let names = OWN_PROGRAMS.iter().copied().flatten().map(|program| program.0);
    names.chain(daemon::commands()).chain(tellin_commands::record_commands()).any(|own| own.as_bytes() == name)
}

fn kernel() -> Kernel {
    let mut kernel =
        Kernel::new(&[&[tellin_shell::PROGRAMS, tellin_commands::PROGRAMS, daemon::programs()], OWN_PROGRAMS].concat());
    kernel.let_yield(tellin_shell::EACH_PROGRAMS.iter().map(|each| each.0));
    kernel.choose_programs(Choice { is_own, replaces: tellin_commands::equals::replaces });
    kernel
}

/// Runs `root` on the real machine, with a shell that has the real environment, and gives the exit status. It takes over
/// the process, so call it once.
pub(crate) fn call(root: impl FnOnce(&Process, &mut State) -> u8) -> Result<u8, Refusal> {
    let machine = Rc::new(RealMachine::take_over().map_err(|errno| Refusal(2, format!("--host: {errno}")))?);
    let environment: Environment =
        std::env::vars_os().map(|(name, value)| (name.into_vec(), value.into_vec())).collect();
    let options = CallOptions { limits: LIMITS, ..CallOptions::default() };
    let report = kernel().call(machine.clone(), options, |process| {
        process.set_env(environment);
        let mut state = State::new(&process.env());
        let status = root(process, &mut state);
        // The process is about to end, which frees it faster.
        std::mem::forget(state);
        status
    });
    daemon::leave();
    let Some(stop) = report.stop else { return Ok(machine.finish(report.status)) };
    complain(&stop.message);
    Ok(machine.finish(tellin_kernel::ExitStatus::Exited(125)))
}

/// The shell's start as the command line has it, but for the script and its operands.
pub(crate) fn invocation(matches: &ArgMatches) -> Invocation {
    let options = flags::shell_options(matches).flat_map(|name| [b"-o".to_vec(), name.into()]).collect();
    let dialect = flags::dialect(matches).unwrap_or_default();
    Invocation { options, posix: dialect == Dialect::Posix, zsh: dialect == Dialect::Zsh, ..Invocation::default() }
}

pub(crate) fn run(matches: &ArgMatches) -> Result<u8, Refusal> {
    let mut given = matches.ids().map(clap::Id::as_str).filter(|flag| flags::is_given(matches, flag));
    if let Some(flag) = given.find(|flag| !FLAGS.contains(flag)) {
        return Err(Refusal(2, format!("--host has no sandbox, so it takes no --{flag}")));
    }
    let invocation = script::with_operands(matches, None, invocation(matches))?;
    daemon::prepare(matches);
    #[cfg(feature = "terminal")]
    if script::interactive_arguments(matches).is_some() {
        use crate::terminal::{Place, with_console};
        // The modes are put back inside the call, while this process still has the terminal.
        return call(|process, state| {
            let run = |console: std::sync::Arc<crate::terminal::Console>| {
                Ok(state.run(process, Invocation { source: tellin_shell::Source::Terminal(console), ..invocation }))
            };
            with_console(Place::Host, crate::terminal::rc_file(), run).unwrap_or_else(Refusal::tell)
        });
    }
    call(|process, state| state.run(process, invocation))
}
