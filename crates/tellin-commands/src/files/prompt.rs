//! Questions to the user.

use crate::frame::*;
use tellin_kernel::STDIN;
use tellin_kernel::memory::Buffer;

/// Asks on standard error, and reads a line. Only one that starts with `y` agrees.
pub fn confirm(run: &mut Run, question: &str) -> Result<bool> {
    run.write_error(format!("{}: {question}? ", run.declaration.name));
    let mut answer = Buffer::new();
    match run.process.read_until(STDIN, b'\n', usize::MAX, &mut answer) {
        Err(Errno::Stopped) => Err(Errno::Stopped.into()),
        _ => Ok(matches!(answer.first(), Some(b'y' | b'Y'))),
    }
}
