//! Where the shell and the commands are joined to the kernel.

use std::sync::LazyLock;

use tellin_kernel::{DEFAULT_PATH, Environment, HOME, Kernel, Process, USER_NAME};
pub(crate) use tellin_shell::State;
use tellin_shell::{Invocation, Source};

use crate::Dialect;
use crate::call::Script;

/// What every sandbox starts as a clone of. It never changes, so sandboxes share no state through it.
static BASE: LazyLock<Kernel> = LazyLock::new(|| {
    let tables = [
        tellin_shell::PROGRAMS,
        tellin_shell::EACH_PROGRAMS,
        tellin_commands::PROGRAMS,
        crate::reference::PROGRAMS,
        #[cfg(feature = "git")]
        tellin_git::PROGRAMS,
        #[cfg(feature = "ilo")]
        tellin_ilo::PROGRAMS,
        #[cfg(feature = "wasm")]
        tellin_wasm::PROGRAMS,
    ];
    let mut kernel = Kernel::new(&tables);
    kernel.let_yield(tellin_commands::record_commands().chain(tellin_shell::EACH_PROGRAMS.iter().map(|each| each.0)));
    #[cfg(feature = "wasm")]
    let kernel = crate::guests::equip(kernel);
    kernel
});

pub(crate) fn new_kernel() -> Kernel {
    BASE.clone()
}

pub(crate) fn new_state(directory: &[u8]) -> State {
    let variables: [(&str, &[u8]); 8] = [
        ("HOME", HOME.as_bytes()),
        ("PWD", directory),
        ("USER", USER_NAME.as_bytes()),
        ("SHELL", b"/bin/bash"),
        ("SHLVL", b"1"),
        ("PATH", DEFAULT_PATH.as_bytes()),
        ("TZ", b"UTC"),
        ("LC_ALL", b"C.UTF-8"),
    ];
    State::new(&variables.into_iter().collect::<Environment>())
}

pub(crate) fn run(state: &mut State, process: &Process, script: Script) -> u8 {
    let source = match script.text {
        Some(text) if script.is_file => Source::File { name: script.name.clone().unwrap_or_default(), text },
        Some(text) => Source::Command(text),
        None => script.terminal.map_or(Source::StandardInput, Source::Terminal),
    };
    let invocation = Invocation {
        source,
        name: script.name,
        arguments: script.arguments,
        options: script.options,
        environment: script.environment,
        posix: script.dialect == Dialect::Posix,
        zsh: script.dialect == Dialect::Zsh,
    };
    state.run(process, invocation)
}
