//! Questions to the user.

use crate::frame::*;
use tellin_kernel::STDIN;
use tellin_kernel::memory::Buffer;

/// Asks `NAME: question? `, as [`ask`] does.
pub fn confirm(run: &mut Run, question: &str) -> Result<bool> {
    ask(run, format!("{}: {question}? ", run.declaration.name).as_bytes())
}

/// Asks on standard error, and reads a line. Only one that starts with `y` agrees.
pub fn ask(run: &mut Run, prompt: &[u8]) -> Result<bool> {
    run.write_error(prompt);
    let mut answer = Buffer::new();
    match run.process.read_until(STDIN, b'\n', usize::MAX, &mut answer) {
        Err(Errno::Stopped) => Err(Errno::Stopped.into()),
        _ => Ok(matches!(answer.first(), Some(b'y' | b'Y'))),
    }
}
