//! The descriptor table, and the making of pipes.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Process, Wait};
use crate::description::Object;
use crate::memory::Buffer;
use crate::pipe::{PIPE_CAPACITY, Pipe};
use crate::{DESCRIPTOR_LIMIT, Errno, Fd, Handle, OpenFlags, Result};

/// The open descriptors, in rising order.
pub(super) type Table = SmallVec<[Slot; 6]>;

#[derive(Clone)]
pub(super) struct Slot {
    fd: Fd,
    close_on_exec: bool,
    handle: Handle,
}

/// The reading side of [`Process::capture`].
pub struct Capture(Handle, Rc<Pipe>);

impl Process {
    #[inline]
    fn place_of(&self, fd: Fd) -> Result<usize, usize> {
        self.0.descriptors.borrow().binary_search_by_key(&fd, |slot| slot.fd)
    }

    /// The description behind a descriptor.
    #[inline]
    pub fn handle(&self, fd: Fd) -> Option<Handle> {
        self.place_of(fd).ok().map(|index| self.0.descriptors.borrow()[index].handle.clone())
    }

    /// Points `fd` at a description, or closes it, and gives back the one it had. Clears close-on-exec. It works in
    /// a stopped process too. The caller keeps `fd` below [`DESCRIPTOR_LIMIT`].
    pub fn install(&self, fd: Fd, handle: Option<Handle>) -> Option<Handle> {
        let place = self.place_of(fd);
        let mut table = self.0.descriptors.borrow_mut();
        match (place, handle.map(|handle| Slot { fd, close_on_exec: false, handle })) {
            (Ok(index), Some(slot)) => Some(std::mem::replace(&mut table[index], slot).handle),
            (Ok(index), None) => Some(table.remove(index).handle),
            (Err(index), Some(slot)) => {
                table.insert(index, slot);
                None
            }
            (Err(_), None) => None,
        }
    }

    /// Gives a description the lowest free descriptor that is at least `minimum`.
    pub fn install_from(&self, handle: Handle, minimum: Fd) -> Result<Fd> {
        if !(0..DESCRIPTOR_LIMIT).contains(&minimum) {
            return Err(Errno::EINVAL);
        }
        let fd = self.0.descriptors.borrow().iter().fold(minimum, |free, slot| free + Fd::from(slot.fd == free));
        if fd >= DESCRIPTOR_LIMIT {
            return Err(Errno::EMFILE);
        }
        self.install(fd, Some(handle));
        Ok(fd)
    }

    /// Where the directory that `fd` has open is now, or `ENOENT` if it has been removed.
    pub fn directory_path(&self, fd: Fd) -> Result<Vec<u8>> {
        match &self.described(fd)?.0.object {
            crate::description::Object::Directory(node) => self.volume().directory_path(node),
            _ => Err(Errno::ENOTDIR),
        }
    }

    /// The open descriptors, in rising order.
    pub fn descriptors(&self) -> Vec<Fd> {
        self.0.descriptors.borrow().iter().map(|slot| slot.fd).collect()
    }

    /// Opens a path at the lowest free descriptor. `mode` is for a new file, and the umask applies to it.
    pub fn open(&self, path: &[u8], flags: OpenFlags, mode: u32) -> Result<Fd> {
        let fd = self.install_from(self.open_handle(path, flags, mode)?, 0)?;
        self.set_close_on_exec(fd, flags.contains(OpenFlags::CLOSE_ON_EXEC))?;
        Ok(fd)
    }

    pub fn close(&self, fd: Fd) -> Result<()> {
        self.install(fd, None).map(drop).ok_or(Errno::EBADF)
    }

    pub fn dup2(&self, from: Fd, to: Fd) -> Result<()> {
        let handle = self.described(from)?;
        if !(0..DESCRIPTOR_LIMIT).contains(&to) {
            return Err(Errno::EBADF);
        }
        if from != to {
            self.install(to, Some(handle));
        }
        Ok(())
    }

    /// Duplicates `fd` at the lowest free descriptor that is at least `minimum`.
    pub fn dup_from(&self, fd: Fd, minimum: Fd) -> Result<Fd> {
        self.install_from(self.described(fd)?, minimum)
    }

    pub fn close_on_exec(&self, fd: Fd) -> Result<bool> {
        let index = self.place_of(fd).or(Err(Errno::EBADF))?;
        Ok(self.0.descriptors.borrow()[index].close_on_exec)
    }

    pub fn set_close_on_exec(&self, fd: Fd, close: bool) -> Result<()> {
        let index = self.place_of(fd).or(Err(Errno::EBADF))?;
        self.0.descriptors.borrow_mut()[index].close_on_exec = close;
        Ok(())
    }

    pub(super) fn close_for_exec(&self) {
        self.0.descriptors.borrow_mut().retain(|slot| !slot.close_on_exec);
    }

    /// The start of a kernel call on a descriptor.
    #[inline]
    pub(super) fn described(&self, fd: Fd) -> Result<Handle> {
        self.enter()?;
        self.handle(fd).ok_or(Errno::EBADF)
    }

    pub(super) fn new_pipe(&self, capacity: usize) -> Rc<Pipe> {
        self.0.call.pipes_made.update(|count| count + 1);
        Rc::new(Pipe::new(self.0.call.pipes_made.get(), capacity))
    }

    /// Makes a pipe, and gives its reading and writing descriptors.
    pub fn pipe(&self) -> Result<(Fd, Fd)> {
        self.enter()?;
        let (reading, writing) = self.pipe_handles();
        let reading = self.install_from(reading, 0)?;
        Ok((reading, self.install_from(writing, 0).inspect_err(|_| drop(self.install(reading, None)))?))
    }

    /// Makes a pipe, and gives its reading and writing ends.
    pub fn pipe_handles(&self) -> (Handle, Handle) {
        self.ends(&self.new_pipe(PIPE_CAPACITY))
    }

    /// Makes a pipe that never blocks its writers, and is bounded only by `memory`. Gives its writing end too.
    pub fn capture(&self) -> (Capture, Handle) {
        let pipe = self.new_pipe(usize::MAX);
        let (reading, writing) = self.ends(&pipe);
        (Capture(reading, pipe), writing)
    }

    /// Waits until every writer has closed, and gives all that they wrote.
    pub fn finish_capture(&self, capture: Capture) -> Result<Buffer> {
        self.enter()?;
        let Capture(_reading, pipe) = capture;
        while pipe.writers.open.get() > 0 {
            self.block(Some(&pipe.readers.waiters), Wait::FOREVER)?;
        }
        Ok(pipe.take_all())
    }

    fn ends(&self, pipe: &Rc<Pipe>) -> (Handle, Handle) {
        let end = |flags| Handle::new(Object::Pipe(pipe.clone(), None), flags);
        let (reading, writing) = (end(OpenFlags::READ), end(OpenFlags::WRITE));
        if self.is_on_host() {
            pipe.ends.set([&reading, &writing].map(|end| Rc::downgrade(&end.0)));
        }
        (reading, writing)
    }
}
