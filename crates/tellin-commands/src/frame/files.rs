//! The files that a command writes besides its standard output.

use super::{Errno, Run};
use tellin_kernel::{Fd, OpenFlags, STDOUT};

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
