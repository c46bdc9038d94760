//! Reading and writing real descriptors, and making real ones of pipes and here-documents.
//!
//! Real descriptors stay blocking, because other processes share them. They are polled first whenever blocking would
//! hold up another task.

use std::cell::{Cell, RefCell};
use std::io::SeekFrom;
use std::rc::Rc;

use super::{Descriptor, Interest, Machine, Raw, Real};
use crate::description::{Description, Object};
use crate::process::{Process, Wait};
use crate::{Errno, Fd, FileKind, Handle, Lock, Metadata, OpenFlags, Result};

const READ_AHEAD: usize = 8 << 10;
/// What a pipe that has polled as writable is sure to take without blocking.
const ATOMIC_WRITE: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

pub(crate) struct RealFile {
    pub(super) descriptor: Descriptor,
    pub(super) kind: FileKind,
    /// Its device and inode.
    identity: (u64, u64),
    /// Files such as those of `/proc` have no size, and may not seek.
    reads_ahead: bool,
    ahead: RefCell<Vec<u8>>,
    start: Cell<usize>,
}

impl RealFile {
    pub(super) fn raw(&self) -> Raw {
        self.descriptor.raw.get()
    }

    fn unread(&self) -> usize {
        self.ahead.borrow().len() - self.start.get()
    }

    /// Leaves the real offset where the reader is.
    fn give_back(&self) {
        let back = SeekFrom::Current(-(self.unread() as i64));
        if self.unread() > 0 && self.descriptor.system.seek(self.raw(), back).is_ok() {
            self.start.set(self.ahead.borrow().len());
        }
    }

    pub(super) fn interest(&self, writes: bool) -> Interest {
        Interest { raw: self.raw(), writes, is_ready: false, is_broken: false }
    }

    pub(crate) fn poll(&self, writes: bool) -> Interest {
        let mut interests = [self.interest(writes)];
        self.descriptor.system.poll(&mut interests);
        interests[0].is_ready |= !writes && self.unread() > 0;
        interests[0]
    }

    pub(crate) fn metadata(&self) -> Result<Metadata> {
        self.descriptor.system.fstat(self.raw())
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.kind == FileKind::CharacterDevice && self.descriptor.system.is_terminal(self.raw())
    }

    pub(crate) fn try_lock(&self, lock: Option<Lock>) -> Result<()> {
        self.descriptor.system.try_lock(self.raw(), lock)
    }
}

impl Drop for RealFile {
    fn drop(&mut self) {
        self.give_back();
    }
}

impl Machine {
    /// Forgets what was read ahead, before anything else can use the offset or change the file.
    pub(super) fn give_back(&self) {
        self.ahead.take().upgrade().inspect(|file| file.give_back());
    }

    fn file(&self, raw: Raw) -> Result<Rc<RealFile>> {
        let descriptor = self.own(raw);
        let metadata = self.system.fstat(raw)?;
        let file = Rc::new(RealFile {
            descriptor,
            kind: metadata.kind,
            identity: (metadata.device, metadata.inode),
            reads_ahead: metadata.is_file() && metadata.size > 0,
            ahead: RefCell::default(),
            start: Cell::new(0),
        });
        let mut files = self.files.borrow_mut();
        if files.len() == files.capacity() {
            files.retain(|file| file.strong_count() > 0);
        }
        files.push(Rc::downgrade(&file));
        Ok(file)
    }

    /// The real file behind a description, which from now on all its holders use.
    pub(super) fn promote(&self, description: &Description) -> Result<Rc<RealFile>> {
        match &description.object {
            _ if description.real.get().is_some() => {}
            Object::Bytes(bytes, _) => {
                let rest = &bytes[description.offset.get().min(bytes.len() as u64) as usize..];
                let _ = description.real.set(self.file(self.system.file_of(rest)?)?);
            }
            Object::Pipe(pipe, _) => {
                let [reading, writing] = pipe
                    .show(|held| self.system.pipe(if pipe.is_capture() { &[] } else { held }))?
                    .map(|raw| self.file(raw));
                let (reading, writing, [reader, writer]) =
                    (reading?, writing?, pipe.ends.take().map(|end| end.upgrade()));
                if pipe.is_capture() {
                    // The drain counts as a writer until the real pipe ends.
                    pipe.count_end(false, true, true);
                    self.drains.borrow_mut().push((reading, pipe.clone()));
                } else if let Some(reader) = reader {
                    let _ = reader.real.set(reading);
                }
                let _ = writer.map(|writer| writer.real.set(writing));
                [&pipe.readers, &pipe.writers].iter().for_each(|side| side.waiters.wake_all());
            }
            _ => {}
        }
        description.real.get().cloned().ok_or(Errno::EBADF)
    }
}

impl Real<'_> {
    pub(super) fn adopt(self, raw: Raw, flags: OpenFlags) -> Result<Handle> {
        let handle = Handle::new(Object::Real, flags);
        let _ = handle.0.real.set(self.machine.file(raw)?);
        Ok(handle)
    }

    pub(crate) fn await_ready(self, file: &RealFile, writes: bool, wait: Wait) -> Result<()> {
        while !file.poll(writes).is_ready {
            self.block_on(&[file.interest(writes)], wait)?;
        }
        Ok(())
    }

    /// Sleeps until woken, as it is when one of these is ready.
    fn block_on(self, interests: &[Interest], wait: Wait) -> Result<()> {
        let (task, watchers) = (self.process.current_task()?, &self.machine.watchers);
        watchers.borrow_mut().extend(interests.iter().map(|interest| (*interest, task.clone())));
        let woken = self.process.block(None, wait);
        watchers.borrow_mut().retain(|(_, watcher)| !Rc::ptr_eq(watcher, &task));
        woken
    }

    /// The same, for those of the descriptions that are real and not ready now.
    pub(crate) fn block_on_any(self, handles: &[Handle], wait: Wait) -> Result<()> {
        let interest = |handle: &Handle| Some(handle.0.real.get()?.poll(!handle.is_readable()));
        // One that has just become ready must still wake the task, so only writers are passed over.
        let interests = handles.iter().filter_map(interest).filter(|each| !(each.writes && each.is_ready));
        self.block_on(&Vec::from_iter(interests), wait)
    }

    fn read_directly(self, file: &RealFile, buffer: &mut [u8], wait: Wait) -> Result<usize> {
        let mut is_dry = false;
        loop {
            let system = self.system()?;
            let may_block = self.is_alone() && wait.deadline.is_none() && !self.process.has_pending_signal();
            if is_dry || (file.kind != FileKind::File && !may_block) {
                self.await_ready(file, false, wait)?;
            }
            match system.read(file.raw(), buffer, None) {
                Err(Errno::EINTR) => {}
                Err(Errno::EAGAIN) => is_dry = true,
                result => return result,
            }
        }
    }

    pub(crate) fn read(self, file: &Rc<RealFile>, buffer: &mut [u8], wait: Wait) -> Result<usize> {
        if file.unread() > 0 {
            return self.consume(file, wait, |bytes| Ok(crate::io::copy_from(bytes, 0, buffer)));
        }
        self.read_directly(file, buffer, wait)
    }

    pub(crate) fn read_at(self, file: &RealFile, buffer: &mut [u8], offset: u64) -> Result<usize> {
        self.system()?.read(file.raw(), buffer, Some(offset))
    }

    /// What cannot be given back is read a byte at a time, so that the next reader finds the rest.
    pub(crate) fn consume(
        self,
        file: &Rc<RealFile>,
        wait: Wait,
        take: impl FnOnce(&[u8]) -> Result<usize>,
    ) -> Result<usize> {
        if file.unread() == 0 && file.reads_ahead {
            let system = self.system()?;
            self.machine.give_back();
            let mut ahead = file.ahead.borrow_mut();
            ahead.resize(READ_AHEAD, 0);
            let count = system.read(file.raw(), &mut ahead, None);
            ahead.truncate(count.unwrap_or(0));
            file.start.set(0);
            self.machine.ahead.replace(Rc::downgrade(file));
            count?;
        } else if file.unread() == 0 {
            let mut byte = [0];
            let count = self.read_directly(file, &mut byte, wait)?;
            let mut ahead = file.ahead.borrow_mut();
            ahead.drain(..file.start.take());
            ahead.extend_from_slice(&byte[..count]);
        }
        let count = take(&file.ahead.borrow()[file.start.get()..])?;
        file.start.update(|start| start + count);
        Ok(count)
    }

    pub(crate) fn write(self, file: &RealFile, mut bytes: &[u8]) -> Result<()> {
        if self.machine.ahead.borrow().upgrade().is_some_and(|read| read.identity == file.identity) {
            self.machine.give_back();
        }
        let mut is_full = false;
        while !bytes.is_empty() {
            let system = self.system()?;
            let is_careful = is_full || (matches!(file.kind, FileKind::Fifo | FileKind::Socket) && !self.is_alone());
            if is_careful {
                self.await_ready(file, true, Wait::FOREVER)?;
            }
            match system.write(file.raw(), if is_careful { &bytes[..bytes.len().min(ATOMIC_WRITE)] } else { bytes }) {
                Ok(count) => bytes = &bytes[count..],
                Err(Errno::EINTR) => {}
                Err(Errno::EAGAIN) => is_full = true,
                Err(Errno::EPIPE) => return Err(self.process.break_pipe()),
                Err(errno) => return Err(errno),
            }
        }
        Ok(())
    }

    pub(crate) fn seek(self, file: &RealFile, position: SeekFrom) -> Result<u64> {
        let system = self.system()?;
        file.give_back();
        system.seek(file.raw(), position)
    }

    pub(crate) fn truncate(self, file: &RealFile, size: u64) -> Result<()> {
        self.machine.give_back();
        self.system()?.truncate(file.raw(), size)
    }
}

impl Process {
    /// The calls for a description, if it is a real one.
    #[inline]
    pub(crate) fn real_file<'a>(&'a self, description: &'a Description) -> Option<(Real<'a>, &'a Rc<RealFile>)> {
        description.real.get().and_then(|file| Some((self.real()?, file)))
    }

    /// Turns off the echo or the editing of lines of the real terminal at `fd`, until what this gives is dropped.
    pub fn quieten(&self, fd: Fd, echoes: bool, edits: bool) -> Option<Box<dyn std::any::Any>> {
        let handle = self.handle(fd).filter(|_| !(echoes && edits))?;
        self.system()?.quieten(handle.0.real.get()?.raw(), echoes, edits)
    }
}
