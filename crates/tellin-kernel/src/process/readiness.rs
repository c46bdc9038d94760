//! What a program needs to serve several descriptors at once.

use super::{Process, Wait};
use crate::description::Object;
use crate::task::Waiters;
use crate::{Errno, Fd, Handle, Result};

/// What `poll` tells of a descriptor.
#[derive(Clone, Copy, Default)]
pub struct Readiness {
    pub readable: bool,
    pub writable: bool,
    pub has_lost_writer: bool,
    pub has_lost_reader: bool,
}

impl Process {
    /// `None` if the descriptor is not open.
    pub fn readiness(&self, fd: Fd) -> Option<Readiness> {
        let handle = self.handle(fd)?;
        let (reads, writes, idle) = (handle.is_readable(), handle.is_writable(), Readiness::default());
        Some(match &handle.0.object {
            _ if let Some(file) = handle.0.real.get() => {
                let [input, output] = [false, true].map(|writes| file.poll(writes));
                Readiness {
                    readable: reads && input.is_ready,
                    writable: writes && output.is_ready,
                    has_lost_writer: reads && input.is_broken,
                    has_lost_reader: writes && output.is_broken,
                }
            }
            Object::Pipe(pipe, _) => Readiness {
                readable: reads && pipe.is_readable(),
                writable: writes && pipe.has_room_for(&[0; 4096]),
                has_lost_writer: reads && pipe.writers.open.get() == 0,
                has_lost_reader: writes && pipe.readers.open.get() == 0,
            },
            Object::Input(input) => {
                Readiness { readable: input.unread() > 0 || self.broker().is_input_ready(), ..idle }
            }
            Object::Output(_) => Readiness { writable: true, ..idle },
            _ => Readiness { readable: true, writable: true, ..idle },
        })
    }

    /// Asks `look` again whenever one of the descriptors may have changed, until it gives something.
    pub fn await_any<T>(&self, fds: &[Fd], wait: Wait, look: impl FnMut() -> Option<T>) -> Result<T> {
        self.await_any_of(fds, false, wait, look)
    }

    /// With `hears_bell`, it also asks whenever the bell has rung.
    pub(crate) fn await_any_of<T>(
        &self,
        fds: &[Fd],
        hears_bell: bool,
        wait: Wait,
        mut look: impl FnMut() -> Option<T>,
    ) -> Result<T> {
        let handles: Vec<Handle> = fds.iter().filter_map(|fd| self.handle(*fd)).collect();
        let mut lists: Vec<&Waiters> = Vec::from_iter(hears_bell.then_some(&self.0.call.scheduler.outside_waiters));
        for handle in &handles {
            match &handle.0.object {
                Object::Pipe(pipe, _) => lists.extend([&pipe.readers.waiters, &pipe.writers.waiters]),
                Object::Input(_) => lists.push(&self.0.call.scheduler.input_waiters),
                _ => {}
            }
        }
        // A caller that only asks, again and again, must not keep the other end from running.
        self.give_way()?;
        loop {
            self.tick(fds.len() + crate::fuel::KERNEL_CALL)?;
            if let Some(found) = look() {
                return Ok(found);
            }
            let task = self.current_task()?;
            lists.iter().for_each(|list| list.add(&task));
            let woken = self.real().map_or_else(|| self.block(None, wait), |real| real.block_on_any(&handles, wait));
            lists.iter().for_each(|list| list.remove(&task));
            woken?;
        }
    }

    /// Writes what fits without waiting. `EAGAIN` if nothing does.
    pub fn write_some(&self, fd: Fd, bytes: &[u8]) -> Result<usize> {
        let handle = self.described(fd)?;
        match &handle.0.object {
            _ if handle.0.real.get().is_some() => self.write(fd, bytes).and(Ok(bytes.len())),
            Object::Pipe(pipe, _) if handle.is_writable() && pipe.readers.open.get() > 0 && !bytes.is_empty() => {
                if fd == crate::STDERR {
                    self.explain_denial();
                }
                Some(pipe.offer(bytes)?).filter(|count| *count > 0).ok_or(Errno::EAGAIN)
            }
            _ => self.write(fd, bytes).and(Ok(bytes.len())),
        }
    }

    /// Writes at `offset`, without moving the descriptor's own.
    pub fn write_at(&self, fd: Fd, bytes: &[u8], offset: u64) -> Result<()> {
        let before = self.seek(fd, std::io::SeekFrom::Current(0))?;
        let handle = self.described(fd)?;
        handle.0.offset.set(offset);
        let written = self.write(fd, bytes);
        handle.0.offset.set(before);
        written
    }
}
