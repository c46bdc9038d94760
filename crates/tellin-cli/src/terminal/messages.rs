//! The daemon, as the terminal sees it. In a sandbox and in posix mode, all of this does nothing.

use std::io::{self, IsTerminal};
use std::time::Duration;

use reedline::{ExternalOutput, Reedline};
use tellin_daemon::Shell;

/// The editor is woken for each message, so it has no need to look for them.
const RARELY: Duration = Duration::from_secs(3600);

struct Inbox(&'static Shell);

impl ExternalOutput for Inbox {
    fn drain(&mut self) -> io::Result<Vec<String>> {
        Ok(self.0.take_messages())
    }
}

/// The editor prints messages above the line, and keeps what has been typed.
pub(super) fn shown_by(editor: Reedline) -> Reedline {
    match Shell::get() {
        Some(shell) => editor.with_external_printer(Inbox(shell)).with_poll_interval(RARELY),
        None => editor,
    }
}

/// Nothing but a key or a change of the window's size ends the editor's wait.
fn wake_editor() {
    _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::WINCH);
}

pub(super) fn before_prompt(directory: &[u8]) {
    Shell::get().inspect(|shell| shell.prompting(directory, io::stdout().is_terminal().then_some(wake_editor)));
}

pub(super) fn before_command(line: &[u8]) {
    Shell::get().inspect(|shell| shell.running(line));
}
