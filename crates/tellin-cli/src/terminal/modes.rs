//! The terminal's modes. The process has one terminal, so these are global.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rustix::termios::{LocalModes, OptionalActions, OutputModes, Termios, tcgetattr, tcsetattr};

/// As the shell found them.
static FIRST: OnceLock<Termios> = OnceLock::new();
/// As the last command that ended by itself left them.
static SETTLED: Mutex<Option<Termios>> = Mutex::new(None);

fn settled() -> MutexGuard<'static, Option<Termios>> {
    SETTLED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// It fails only when the terminal has gone.
fn set(modes: &Termios) {
    let _ = tcsetattr(io::stdin(), OptionalActions::Now, modes);
}

fn change(change: impl FnOnce(&mut Termios)) {
    if let Ok(mut modes) = tcgetattr(io::stdin()) {
        change(&mut modes);
        set(&modes);
    }
}

pub(super) fn remember() {
    *settled() = tcgetattr(io::stdin()).ok().inspect(|modes| _ = FIRST.set(modes.clone()));
}

/// Before a prompt. What `stty` did stays, and what a killed or stopped program left is undone.
pub(super) fn settle(was_interrupted: bool) {
    match &mut *settled() {
        Some(modes) if was_interrupted => set(modes),
        modes => *modes = tcgetattr(io::stdin()).ok(),
    }
}

/// The editor turns off the carriage return before each newline, which jobs that print meanwhile rely on.
pub(super) fn process_output() {
    change(|modes| modes.output_modes |= OutputModes::OPOST);
}

/// Lets Ctrl-C reach the shell's code that the editor waits for.
pub(super) fn with_signals<T>(body: impl FnOnce() -> T) -> T {
    change(|modes| modes.local_modes |= LocalModes::ISIG);
    let result = body();
    change(|modes| modes.local_modes -= LocalModes::ISIG);
    result
}

pub(crate) struct Restorer;

impl Drop for Restorer {
    fn drop(&mut self) {
        if crossterm::terminal::is_raw_mode_enabled().unwrap_or(false) {
            // The editor is still at work: end its line and bracketed paste, and show the cursor.
            let _ = io::stderr().write_all(b"\x1b[?2004l\x1b[?25h\r\n");
        }
        FIRST.get().inspect(|modes| set(modes));
    }
}
