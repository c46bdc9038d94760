//! Programs that run beside a command, at the other end of a pipe.

use crate::frame::*;
use tellin_kernel::{Handle, Pid, Process, STDERR, STDIN, STDOUT};

/// Starts `argv`, with the standard streams that are given in place of the parent's.
pub fn start(process: &Process, argv: &[&[u8]], input: Option<Handle>, output: Option<Handle>) -> Result<Pid, Errno> {
    let child = process.fork()?;
    for (fd, handle) in [(STDIN, input), (STDOUT, output)] {
        handle.map(|handle| child.install(fd, Some(handle)));
    }
    let argv: Vec<Vec<u8>> = argv.iter().map(|argument| argument.to_vec()).collect();
    child.spawn(move |child| {
        let argv: Vec<&[u8]> = argv.iter().map(Vec::as_slice).collect();
        child.execute_command(&argv).unwrap_or_else(|errno| {
            _ = child.write(STDERR, &[argv[0], format!(": Cannot exec: {errno}\n").as_bytes()].concat());
            127
        })
    })
}
