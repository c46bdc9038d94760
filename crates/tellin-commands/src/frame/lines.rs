//! The lines, counts and output files of the text filters.

use super::{Errno, Input, Output, Result, Run};
use tellin_kernel::{Fd, OpenFlags, STDOUT};
use tellin_text::options;

/// The lines of a block, without their terminators. The last need not have one.
pub fn split_lines(block: &[u8], terminator: u8) -> impl Iterator<Item = &[u8]> {
    let (mut start, mut ends) = (0, memchr::memchr_iter(terminator, block));
    std::iter::from_fn(move || {
        let end = ends.next().or((start < block.len()).then_some(block.len()))?;
        Some(&block[std::mem::replace(&mut start, end + 1)..end])
    })
}

/// A line without its terminator.
#[inline]
pub fn chomp(line: &[u8], terminator: u8) -> &[u8] {
    line.strip_suffix(&[terminator]).unwrap_or(line)
}

/// A decimal count with no suffix. One that is too large is as good as endless.
pub fn saturating_count(text: &[u8]) -> Option<usize> {
    match options::size(text, "") {
        Ok(count) => Some(usize::try_from(count).unwrap_or(usize::MAX)),
        Err(error) => (error == options::SizeError::Overflow).then_some(usize::MAX),
    }
}

impl Input<'_> {
    /// Shows `visit` each line without its terminator. Output is flushed before each wait for more input.
    #[inline]
    pub fn for_each_line(
        &mut self,
        terminator: u8,
        output: &mut Output,
        mut visit: impl FnMut(&[u8], &mut Output) -> Result,
    ) -> Result {
        while let Some(block) = self.lines(terminator)? {
            split_lines(block, terminator).try_for_each(|line| visit(line, output))?;
            output.flush()?;
        }
        Ok(())
    }

    /// Copies all that is left.
    pub fn copy_to(&mut self, output: &mut Output) -> Result<(), Errno> {
        while let Some(chunk) = self.chunk()? {
            output.write(chunk)?;
            output.flush()?;
        }
        Ok(())
    }
}

impl Run<'_> {
    /// Opens a file for writing, as `>` does.
    pub fn create(&self, name: &[u8]) -> Result<Fd, Errno> {
        self.process.open(name, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE, 0o666)
    }

    /// Makes a file in `directory` under a name that is not in use, and gives its descriptor and path.
    pub fn create_temporary(&self, directory: &[u8]) -> Result<(Fd, Vec<u8>), Errno> {
        let mut random = [0; 8];
        self.process.random_bytes(&mut random)?;
        let path =
            [directory, format!("/{}{:x}", self.declaration.name, u64::from_le_bytes(random)).as_bytes()].concat();
        let flags = OpenFlags::READ | OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE;
        Ok((self.process.open(&path, flags, 0o600)?, path))
    }

    /// Puts a new file in the place of `name` by a rename, so that the old one stays whole if the command is stopped.
    pub fn replace_file(&self, name: &[u8], bytes: &[u8], mode: u32) -> Result<(), Errno> {
        let process = self.process;
        let (fd, path) = self.create_temporary(memchr::memrchr(b'/', name).map_or(b".", |slash| &name[..slash]))?;
        let written = process.write(fd, bytes).and(process.close(fd));
        let replaced = written.and_then(|()| process.chmod(&path, mode)).and_then(|()| process.rename(&path, name));
        replaced.inspect_err(|_| _ = process.unlink(&path))
    }

    /// Sends all further output to a file, as `>` does.
    pub fn redirect_output(&mut self, name: &[u8]) -> Result<(), Errno> {
        self.output.flush()?;
        let handle =
            self.process.open_handle(name, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE, 0o666)?;
        self.process.install(STDOUT, Some(handle));
        Ok(())
    }
}
