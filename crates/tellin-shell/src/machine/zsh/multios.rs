//! Redirections that add to a descriptor instead of replacing it, and the files of `=( … )`.

use tellin_kernel::io::Reader;
use tellin_kernel::{Errno, Fd, Handle, OpenFlags, Pid, Process, STDERR, STDIN, STDOUT};
use triomphe::Arc;

use crate::code::{Address, Code};
use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

/// What is left to do when a block of redirections closes.
pub enum Chore {
    Await(Pid),
    Remove(Value),
}

/// Copies each input in turn to every output.
fn copy(process: &Process, inputs: &[Fd], outputs: &[Fd]) -> u8 {
    for &input in inputs {
        let mut reader = Reader::new(process, input);
        while let Ok(Some(chunk)) = reader.chunk() {
            if outputs.iter().any(|&output| process.write(output, chunk).is_err()) {
                return 1;
            }
        }
    }
    0
}

impl Shell<'_> {
    pub fn start_multios(&mut self, input: bool, output: bool) {
        self.stacks.redirections.clear();
        self.stacks
            .redirections
            .extend([input.then_some((STDIN, false)), output.then_some((STDOUT, true))].into_iter().flatten());
    }

    /// What `fd` is to become. If this command has redirected it the same way before, that is a pipe to both.
    pub fn with_multios(&mut self, fd: Fd, is_output: bool, handle: Handle) -> Run<Handle> {
        let is_again = self.stacks.redirections.contains(&(fd, is_output));
        self.stacks.redirections.retain(|earlier| earlier.0 != fd);
        self.stacks.redirections.push((fd, is_output));
        let Some(earlier) = self.process.handle(fd).filter(|_| is_again && !self.options.has(Flag::NoMultios)) else {
            return Ok(handle);
        };
        let ((reader, writer), child) = (self.process.pipe_handles(), self.process.fork()?);
        child.descriptors().into_iter().for_each(|fd| drop(child.install(fd, None)));
        let (ours, theirs) = if is_output { (writer, reader) } else { (reader, writer) };
        for (fd, handle) in [(STDIN, theirs), (STDOUT, earlier), (STDERR, handle)] {
            child.install(fd, Some(handle));
        }
        let pid = child.spawn(move |process| {
            if is_output {
                copy(process, &[STDIN], &[STDOUT, STDERR])
            } else {
                copy(process, &[STDOUT, STDERR], &[STDIN])
            }
        })?;
        if is_output {
            self.stacks.chores.push((self.stacks.blocks.len(), Chore::Await(pid)))?;
        } else {
            self.process.disown(pid);
        }
        Ok(ours)
    }

    /// Does the chores of the blocks that have closed. The latest pipe feeds the others, so it is awaited first.
    #[cold]
    pub fn do_chores(&mut self) {
        while self.stacks.chores.last().is_some_and(|chore| chore.0 > self.stacks.blocks.len()) {
            match self.stacks.chores.pop() {
                Some((_, Chore::Await(pid))) => _ = self.process.wait(pid),
                Some((_, Chore::Remove(path))) => _ = self.process.unlink(&path),
                None => {}
            }
        }
    }

    /// Runs the body with its output in a new file, which lasts as long as the innermost redirections.
    pub fn substitute_file(&mut self, code: &Arc<Code>, body: Address) -> Run<Value> {
        let prefix = self.setting(Slot::ZSH_TMPPREFIX).unwrap_or_default();
        let mut random = [0; 6];
        self.process.random_bytes(&mut random)?;
        let path = Value::from(text!(prefix, random.map(|byte| b'a' + byte % 26)));
        let file =
            match self.process.open_handle(&path, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE, 0o600) {
                Ok(file) => file,
                Err(Errno::Stopped) => return Err(Errno::Stopped.into()),
                Err(errno) => return Err(self.abort(text!("process substitution failed: ", self.fault(&path, errno)))),
            };
        self.stacks.chores.push((self.stacks.blocks.len(), Chore::Remove(path.clone())))?;
        self.run_in(self.connected(None, Some(file))?, |child| child.run(code, body))?;
        Ok(path)
    }
}
