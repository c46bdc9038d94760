//! Command lines that are built from data, and the children that run them.

use crate::frame::*;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{ExitStatus, OpenFlags, Process, STDIN};

/// The bytes of one command line, each argument counted with a NUL, that GNU's tools allow by default.
pub const LINE_SIZE: usize = 128 << 10;

/// Arguments, each followed by a NUL.
#[derive(Default, Clone)]
pub struct CommandLine(Buffer);

impl CommandLine {
    pub fn of(arguments: &[&[u8]]) -> Result<CommandLine, Errno> {
        let mut line = CommandLine::default();
        arguments.iter().try_for_each(|argument| line.push(argument))?;
        Ok(line)
    }

    /// As for the real `execve`, an argument ends at its first NUL.
    pub fn push(&mut self, argument: &[u8]) -> Result<(), Errno> {
        self.0.extend(&argument[..memchr::memchr(0, argument).unwrap_or(argument.len())])?;
        self.0.push(0)
    }

    /// Adds `template` with `value` in place of each `mark`.
    pub fn push_replacing(&mut self, template: &[u8], mark: &[u8], value: &[u8]) -> Result<(), Errno> {
        let value = &value[..memchr::memchr(0, value).unwrap_or(value.len())];
        let mut from = 0;
        for at in memchr::memmem::find_iter(template, mark) {
            self.0.extend(&template[from..at])?;
            self.0.extend(value)?;
            from = at + mark.len();
        }
        self.push(&template[from..])
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// Goes back to an earlier [`CommandLine::size`].
    pub fn truncate(&mut self, size: usize) {
        self.0.truncate(size);
    }

    pub fn arguments(&self) -> Vec<&[u8]> {
        self.0[..self.0.len().saturating_sub(1)].split(|&byte| byte == 0).collect()
    }

    /// Runs in `child` to its end. An error means that the command did not start.
    pub fn run(&self, child: Process) -> Result<ExitStatus, Errno> {
        let mut failure = None;
        let status = child.run(|child| {
            child.execute_command(&self.arguments()).unwrap_or_else(|errno| {
                failure = Some(errno);
                127
            })
        });
        failure.map_or(Ok(status), Err)
    }
}

/// Gives a child that has not started an empty standard input.
pub fn detach_input(child: &Process) -> Result<(), Errno> {
    child.install(STDIN, Some(child.open_handle(b"/dev/null", OpenFlags::READ, 0)?));
    Ok(())
}
