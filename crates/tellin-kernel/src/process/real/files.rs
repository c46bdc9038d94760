//! The calls that take a path, on the real machine.

use std::rc::Rc;
use std::time::Duration;

use super::{Alteration, Descriptor, Real, System};
use crate::process::Wait;
use crate::{Access, DirectoryEntry, Errno, Fd, FileKind, Handle, Metadata, OpenFlags, Result};

/// How often a fifo is tried for a reader, while other tasks need the real process.
const FIFO_INTERVAL: Duration = Duration::from_millis(2);

/// The descriptor that a path names. The machine's own `/dev/fd` would show the real process's table instead.
fn named_descriptor(path: &[u8]) -> Option<Fd> {
    match path {
        b"/dev/stdin" => Some(0),
        b"/dev/stdout" => Some(1),
        b"/dev/stderr" => Some(2),
        _ => {
            let number = path.strip_prefix(b"/dev/fd/").or_else(|| path.strip_prefix(b"/proc/self/fd/"))?;
            str::from_utf8(number).ok()?.parse().ok()
        }
    }
}

impl<'p> Real<'p> {
    /// Puts the real process in this one's directory.
    pub(super) fn enter_directory(self) -> Result<()> {
        match &*self.state().footing.directory.borrow() {
            Some(own) if !std::ptr::eq(Rc::as_ptr(own), self.machine.directory.borrow().as_ptr()) => {
                self.machine.system.enter(own.raw.get())?;
                self.machine.directory.replace(Rc::downgrade(own));
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn apply_umask(self) {
        if self.machine.umask.replace(self.process.umask()) != self.process.umask() {
            self.machine.system.set_umask(self.process.umask());
        }
    }

    /// The start of a system call on a path.
    fn at(self, path: &[u8]) -> Result<&'p dyn System> {
        let system = self.system()?;
        if path.starts_with(b"/") { Ok(system) } else { self.enter_directory().and(Ok(system)) }
    }

    fn named_handle(self, path: &[u8]) -> Result<Option<Handle>> {
        named_descriptor(path).map(|fd| self.process.handle(fd).ok_or(Errno::ENOENT)).transpose()
    }

    pub(crate) fn stat(self, path: &[u8], follow: bool) -> Result<Metadata> {
        if self.own_program(path).is_some() {
            return Ok(Metadata::system(FileKind::File, 0o755, 0));
        }
        match self.named_handle(path)? {
            Some(handle) if follow || !path.starts_with(b"/dev/std") => self.process.describe(&handle),
            _ => self.at(path)?.stat(path, follow),
        }
    }

    pub(crate) fn access(self, path: &[u8], access: Access) -> Result<()> {
        let refused = match self.named_handle(path)? {
            Some(_) => Access::EXECUTE,
            None if self.own_program(path).is_some() => Access::WRITE,
            None => return self.at(path)?.access(path, access),
        };
        if access.intersects(refused) { Err(Errno::EACCES) } else { Ok(()) }
    }

    pub(crate) fn open(self, path: &[u8], flags: OpenFlags, mode: u32) -> Result<Handle> {
        if let Some(handle) = self.named_handle(path)? {
            // As on Linux, a file is opened anew, with an offset of its own.
            return match handle.0.real.get().filter(|file| file.kind == FileKind::File && handle.0.is_native()) {
                Some(file) => self.open_path(format!("/dev/fd/{}", file.raw()).as_bytes(), flags, mode),
                None => Ok(handle),
            };
        }
        match path.strip_prefix(b"/dev/").and_then(|rest| rest.split_at_checked(4)) {
            Some((protocol @ (b"tcp/" | b"udp/"), address)) => {
                let address = str::from_utf8(address).ok().and_then(|address| address.rsplit_once('/'));
                let (host, port) =
                    address.and_then(|(host, port)| Some((host, port.parse().ok()?))).ok_or(Errno::EINVAL)?;
                self.adopt(self.system()?.connect(host, port, protocol == b"tcp/")?, OpenFlags::READ | OpenFlags::WRITE)
            }
            _ => self.open_path(path, flags, mode),
        }
    }

    fn open_path(self, path: &[u8], flags: OpenFlags, mode: u32) -> Result<Handle> {
        if flags.writes() || flags.contains(OpenFlags::CREATE) {
            self.state().footing.commit();
            self.machine.give_back();
        }
        loop {
            let system = self.at(path)?;
            self.apply_umask();
            // The other end of a fifo may be a task that has yet to run.
            let is_hasty = !self.is_alone() && !flags.contains(OpenFlags::NONBLOCK);
            match system.open(path, if is_hasty { flags | OpenFlags::NONBLOCK } else { flags }, mode) {
                Err(Errno::EINTR) => {}
                Err(Errno::ENXIO) if is_hasty && self.stat(path, true)?.kind == FileKind::Fifo => {
                    self.process.sleep(FIFO_INTERVAL)?
                }
                opened => {
                    let handle = self.adopt(opened?, flags)?;
                    let fifo = handle.0.real.get().filter(|file| file.kind == FileKind::Fifo);
                    if let Some(file) = fifo.filter(|_| is_hasty && !flags.writes()) {
                        self.await_ready(file, false, Wait::FOREVER)?;
                    }
                    return Ok(handle);
                }
            }
        }
    }

    pub(crate) fn read_dir(self, path: &[u8]) -> Result<Vec<DirectoryEntry>> {
        let mut entries = self.at(path)?.read_dir(path)?;
        entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        Ok(entries)
    }

    pub(crate) fn alter(self, path: &[u8], alteration: Alteration) -> Result<()> {
        let system = match alteration {
            Alteration::Link(other) | Alteration::RenameTo(other) if !other.starts_with(b"/") => self.at(other)?,
            _ => self.at(path)?,
        };
        self.state().footing.commit();
        self.apply_umask();
        system.alter(path, alteration)
    }

    pub(crate) fn readlink(self, path: &[u8]) -> Result<Vec<u8>> {
        self.at(path)?.readlink(path)
    }

    pub(crate) fn realpath(self, path: &[u8]) -> Result<Vec<u8>> {
        self.at(path)?.realpath(path)
    }

    pub(crate) fn cwd(self) -> Result<Vec<u8>> {
        self.at(b".")?.cwd()
    }

    pub(crate) fn place(self, path: &[u8]) -> Result<Rc<Descriptor>> {
        Ok(Rc::new(self.machine.own(self.at(path)?.open_place(path)?)))
    }

    pub(crate) fn move_to(self, place: Option<Rc<Descriptor>>) -> Option<Rc<Descriptor>> {
        self.state().footing.directory.replace(place)
    }

    pub(crate) fn chdir(self, path: &[u8]) -> Result<()> {
        let before = self.move_to(Some(self.place(path)?));
        self.enter_directory().inspect_err(|_| drop(self.move_to(before)))
    }
}
