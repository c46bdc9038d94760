//! The kernel calls that take a path.

use std::cell::RefMut;
use std::rc::Rc;
use std::sync::Arc;

use super::real::{Alteration, Descriptor};
use super::{Process, Wait};
use crate::description::{Device, Object};
use crate::filesystem::system::{self, Special};
use crate::filesystem::{Attribute, Located, NewEntry, Node, Volume};
use crate::memory::Buffer;
use crate::pipe::PIPE_CAPACITY;
use crate::{
    Access, DirectoryEntry, DiskUsage, Errno, Fd, FileKind, Handle, Metadata, MountMode, MountPoint, OpenFlags,
    Provider, Result, Timestamp, fuel,
};

/// A directory that stays within reach however long its path is, as a descriptor does for `openat`.
#[derive(Clone)]
pub struct Place(Node, Option<Rc<Descriptor>>);

impl Process {
    /// No description may be dropped, and no task may block, while this is held.
    pub(crate) fn volume(&self) -> RefMut<'_, Volume> {
        self.0.call.broker.acting.set(self.0.pid);
        self.0.call.volume.borrow_mut()
    }

    /// On the real machine, a call that has no real form must not fall back on the virtual files.
    #[inline]
    fn require_virtual_files(&self) -> Result<()> {
        if self.is_on_host() { Err(Errno::ENOSYS) } else { Ok(()) }
    }

    /// The start of a kernel call on a path, whose last component need not exist.
    fn locate(&self, path: &[u8], follow: bool) -> Result<Located> {
        self.require_virtual_files()?;
        self.enter()?;
        self.volume().locate(&self.0.directory.borrow(), path, follow)
    }

    /// Like `locate`, for a call that acts on the entry itself even when the path ends in a slash.
    fn locate_entry(&self, path: &[u8]) -> Result<Located> {
        self.require_virtual_files()?;
        self.enter()?;
        self.volume().locate_entry(&self.0.directory.borrow(), path)
    }

    pub(super) fn resolve(&self, path: &[u8], follow: bool) -> Result<Node> {
        self.locate(path, follow)?.node.ok_or(Errno::ENOENT)
    }

    pub(super) fn metadata(&self, node: &Node) -> Result<Metadata> {
        match system::special(node) {
            Some(Special::Descriptor(fd)) => self.describe(&self.handle(fd).ok_or(Errno::ENOENT)?),
            _ => self.volume().metadata(node),
        }
    }

    pub fn stat(&self, path: &[u8]) -> Result<Metadata> {
        if let Some(real) = self.real() {
            return real.stat(path, true);
        }
        self.metadata(&self.resolve(path, true)?)
    }

    pub fn lstat(&self, path: &[u8]) -> Result<Metadata> {
        if let Some(real) = self.real() {
            return real.stat(path, false);
        }
        self.metadata(&self.resolve(path, false)?)
    }

    /// For the rest of a call in a [snapshot](Process::snapshot), lets the user's files be read whatever their modes.
    pub fn overlook_modes(&self) {
        self.volume().overlooks_modes = true;
    }

    /// A mark of the entry's content as it is now, or `None` if that is a provider's.
    pub fn content_mark(&self, path: &[u8]) -> Result<Option<crate::ContentMark>> {
        let node = self.resolve(path, false)?;
        self.volume().content_mark(&node)
    }

    /// Checks that the file exists and allows all of `access`.
    pub fn access(&self, path: &[u8], access: Access) -> Result<()> {
        if let Some(real) = self.real() {
            return real.access(path, access);
        }
        let located = self.locate(path, true)?;
        let node = located.node.clone().ok_or(Errno::ENOENT)?;
        let metadata = self.metadata(&node)?;
        if access.contains(Access::WRITE) && !matches!(system::special(&node), Some(Special::Descriptor(_))) {
            match system::special(&node) {
                Some(Special::Device(Device::Null)) => {}
                _ if self.volume().is_protected(&located) => return Err(Errno::EACCES),
                _ => drop(self.volume().write_through(&node)?),
            }
        }
        self.volume().require(&metadata, access)
    }

    /// Opens a path without giving it a descriptor.
    pub fn open_handle(&self, path: &[u8], flags: OpenFlags, mode: u32) -> Result<Handle> {
        if let Some(real) = self.real() {
            return real.open(path, flags, mode);
        }
        let is_exclusive = flags.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE);
        let located = self.locate(path, !is_exclusive && !flags.contains(OpenFlags::NO_FOLLOW));
        let ends_in_slash = flags.contains(OpenFlags::CREATE) && path.ends_with(b"/");
        let located =
            located.map_err(|errno| if ends_in_slash && errno == Errno::ENOTDIR { Errno::EISDIR } else { errno })?;
        let Some(node) = &located.node else {
            if !flags.contains(OpenFlags::CREATE) {
                return Err(Errno::ENOENT);
            }
            let mode = mode & 0o7777 & !self.umask();
            let object = self.volume().create_file(&self.0.call.volume, &located, flags, mode)?;
            return Ok(Handle::new(object, flags));
        };
        if is_exclusive {
            return Err(Errno::EEXIST);
        }
        self.open_node(node, Some(&located), flags)
    }

    pub(super) fn open_node(&self, node: &Node, located: Option<&Located>, flags: OpenFlags) -> Result<Handle> {
        let metadata = self.metadata(node)?;
        if flags.contains(OpenFlags::DIRECTORY) && metadata.kind != FileKind::Directory {
            return Err(Errno::ENOTDIR);
        }
        if let Some(special) = system::special(node) {
            return self.open_special(special, node, flags);
        }
        let object = match metadata.kind {
            FileKind::File => self.volume().open_file(&self.0.call.volume, node, &metadata, located, flags)?,
            FileKind::Directory if flags.writes() || flags.contains(OpenFlags::CREATE) => return Err(Errno::EISDIR),
            FileKind::Directory => {
                self.volume().require(&metadata, Access::READ)?;
                Object::Directory(node.clone())
            }
            FileKind::Symlink => return Err(Errno::ELOOP),
            FileKind::Fifo if matches!(node, Node::Memory(_)) => {
                self.volume().require(&metadata, flags.access())?;
                return self.open_fifo(node, metadata.inode, flags);
            }
            // A host's fifo, socket or device would be a way out of the sandbox.
            _ => return Err(Errno::EACCES),
        };
        Ok(Handle::new(object, flags))
    }

    fn open_special(&self, special: Special, node: &Node, flags: OpenFlags) -> Result<Handle> {
        let object = match special {
            Special::Descriptor(fd) => {
                let handle = self.handle(fd).ok_or(Errno::ENOENT)?;
                // As on Linux, a file is opened anew, with an offset of its own.
                return match &handle.0.object {
                    Object::File(file) => self.open_node(&file.node(), None, flags),
                    Object::Provided(file) if !handle.is_writable() && !flags.writes() => {
                        self.open_node(&file.node, None, flags).or(Ok(handle.clone()))
                    }
                    Object::Provided(file) if !handle.is_writable() => self.open_node(&file.node, None, flags),
                    _ => Ok(handle),
                };
            }
            Special::Device(Device::Null) => Object::Device(Device::Null, node.clone()),
            _ if flags.writes() => return Err(Errno::EROFS),
            Special::Device(device) => Object::Device(device, node.clone()),
            Special::Report(report) => {
                let text = report.text(self.monotonic(), self.limits());
                Object::Bytes(Buffer::from_vec(text.into_bytes()), Some(node.clone()))
            }
        };
        Ok(Handle::new(object, flags))
    }

    fn open_fifo(&self, node: &Node, inode: u64, flags: OpenFlags) -> Result<Handle> {
        let mut fifos = self.0.call.fifos.borrow_mut();
        fifos.retain(|_, pipe| pipe.strong_count() > 0);
        let pipe = fifos.get(&inode).and_then(|pipe| pipe.upgrade()).unwrap_or_else(|| self.new_pipe(PIPE_CAPACITY));
        fifos.insert(inode, Rc::downgrade(&pipe));
        drop(fifos);
        let handle = Handle::new(Object::Pipe(pipe.clone(), Some(node.clone())), flags);
        let (own, peer) = if flags.writes() { (&pipe.writers, &pipe.readers) } else { (&pipe.readers, &pipe.writers) };
        let openings = peer.openings.get();
        while peer.open.get() == 0 && peer.openings.get() == openings {
            if flags.contains(OpenFlags::NONBLOCK) {
                return if flags.writes() { Err(Errno::ENXIO) } else { Ok(handle) };
            }
            self.block(Some(&own.waiters), Wait::FOREVER)?;
        }
        Ok(handle)
    }

    pub fn read_file(&self, path: &[u8]) -> Result<Buffer> {
        let handle = self.open_handle(path, OpenFlags::READ, 0)?;
        let size = usize::try_from(self.describe(&handle)?.size).unwrap_or(usize::MAX);
        let mut bytes = Buffer::with_capacity(size.saturating_add(1))?;
        loop {
            let length = bytes.len();
            let room = Some(bytes.capacity() - length).filter(|room| *room > 0).unwrap_or(512);
            bytes.resize(length + room.min(64 << 10), 0)?;
            let count = self.read_description(&handle.0, &mut bytes[length..], Wait::FOREVER)?;
            bytes.truncate(length + count);
            if count == 0 {
                return Ok(bytes);
            }
            self.enter()?;
        }
    }

    /// Creates or replaces a file.
    pub fn write_file(&self, path: &[u8], bytes: &[u8]) -> Result<()> {
        let fd = self.open(path, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE, 0o666)?;
        let result = self.write(fd, bytes);
        self.install(fd, None);
        result
    }

    /// Makes one open file a copy of another at once, holes and all. `ENOTSUP` unless both are in memory.
    pub fn clone_file(&self, source: Fd, target: Fd) -> Result<()> {
        let (source, target) = (self.described(source)?, self.described(target)?);
        match (&source.0.object, &target.0.object) {
            _ if !source.is_readable() || !target.is_writable() => Err(Errno::EBADF),
            (Object::File(source), Object::File(target)) => self.volume().share_content(source, target),
            _ => Err(Errno::ENOTSUP),
        }
    }

    /// The entries of a directory, sorted by their bytes, without `.` and `..`.
    pub fn read_dir(&self, path: &[u8]) -> Result<Vec<DirectoryEntry>> {
        if let Some(real) = self.real() {
            return real.read_dir(path);
        }
        self.list(self.resolve(path, true)?)
    }

    /// Like [`Process::read_dir`], for a directory that is open.
    pub fn read_open_dir(&self, fd: Fd) -> Result<Vec<DirectoryEntry>> {
        self.list(self.directory_of(fd)?.0)
    }

    fn list(&self, node: Node) -> Result<Vec<DirectoryEntry>> {
        if system::is_descriptor_directory(&node) {
            let entry = |fd| {
                let kind = self.fstat(fd)?.kind;
                Ok(DirectoryEntry { name: fd.to_string().into_bytes(), kind })
            };
            let mut entries = self.descriptors().into_iter().map(entry).collect::<Result<Vec<_>>>()?;
            entries.sort_by(|left, right| left.name.cmp(&right.name));
            return Ok(entries);
        }
        let metadata = self.metadata(&node)?;
        if metadata.kind != FileKind::Directory {
            return Err(Errno::ENOTDIR);
        }
        self.volume().require(&metadata, Access::READ)?;
        let mut entries = self.volume().list(&node)?;
        self.volume().leave_out_hidden(&node, &mut entries);
        fuel::burn(entries.len() * fuel::KERNEL_CALL);
        Ok(entries)
    }

    pub fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        if let Some(real) = self.real() {
            return real.alter(path, Alteration::MakeDirectory(mode));
        }
        let located = self.locate_entry(path)?;
        self.volume().create(&located, NewEntry::Directory(mode & 0o1777 & !self.umask()))
    }

    pub fn mkfifo(&self, path: &[u8], mode: u32) -> Result<()> {
        if let Some(real) = self.real() {
            return real.alter(path, Alteration::MakeFifo(mode));
        }
        let located = self.locate_entry(path)?;
        self.volume().create(&located, NewEntry::Fifo(mode & 0o7777 & !self.umask()))
    }

    pub fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        if let Some(real) = self.real() {
            return real.alter(path, Alteration::MakeSymlink(target));
        }
        let located = self.locate_entry(path)?;
        self.volume().create(&located, NewEntry::Symlink(target))
    }

    /// Gives the file at `existing` another name. A symbolic link is not followed.
    pub fn link(&self, existing: &[u8], path: &[u8]) -> Result<()> {
        if let Some(real) = self.real() {
            return real.alter(path, Alteration::Link(existing));
        }
        let existing = Some(self.locate(existing, false)?).filter(|found| found.node.is_some()).ok_or(Errno::ENOENT)?;
        let located = self.locate_entry(path)?;
        self.volume().link(&existing, &located)
    }

    pub fn rmdir(&self, path: &[u8]) -> Result<()> {
        if let Some(real) = self.real() {
            return real.alter(path, Alteration::RemoveDirectory);
        }
        let located = self.locate_entry(path)?;
        self.volume().rmdir(&located)?;
        self.collect_directories();
        Ok(())
    }

    fn collect_directories(&self) {
        let everyone = std::iter::once_with(|| self.0.call.processes.all()).flatten();
        self.volume().collect_directories(everyone.map(|state| state.directory()));
    }

    pub fn unlink(&self, path: &[u8]) -> Result<()> {
        if let Some(real) = self.real() {
            return real.alter(path, Alteration::Remove);
        }
        let located = self.locate_entry(path)?;
        self.volume().unlink(&located)
    }

    /// Renames within one mount; across two it is `EXDEV`.
    pub fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        if let Some(real) = self.real() {
            return real.alter(from, Alteration::RenameTo(to));
        }
        self.enter()?;
        // Both ends are found with no tick between, so that no other task changes the first meanwhile.
        let (mut volume, directory) = (self.volume(), self.0.directory.borrow());
        let (from, to) = (volume.locate_entry(&directory, from)?, volume.locate_entry(&directory, to)?);
        volume.rename(&from, &to)?;
        drop(directory);
        if matches!(from.node, Some(Node::Lower(_))) {
            for state in self.0.call.processes.all() {
                if let Some(moved) = volume.after_rename(&state.directory(), &from, &to) {
                    state.directory.replace(moved);
                }
            }
        }
        drop(volume);
        self.collect_directories();
        Ok(())
    }

    pub fn readlink(&self, path: &[u8]) -> Result<Vec<u8>> {
        if let Some(real) = self.real() {
            return real.readlink(path);
        }
        let node = self.resolve(path, false)?;
        self.volume().read_link(&node)
    }

    fn set_attribute(&self, path: &[u8], follow: bool, attribute: Attribute) -> Result<()> {
        let mut located = self.locate(path, follow)?;
        if let Some(Special::Descriptor(fd)) = located.node.as_ref().and_then(system::special) {
            match &self.handle(fd).ok_or(Errno::ENOENT)?.0.object {
                Object::File(file) => located = Located::nameless(file.node()),
                Object::Provided(file) => located = Located::nameless(file.node.clone()),
                _ => {}
            }
        }
        match (located.node.as_ref().and_then(system::special), attribute) {
            (Some(Special::Device(Device::Null) | Special::Descriptor(_)), Attribute::Times(..)) => Ok(()),
            _ => self.volume().set_attribute(&located, attribute),
        }
    }

    pub fn chmod(&self, path: &[u8], mode: u32) -> Result<()> {
        if let Some(real) = self.real() {
            return real.alter(path, Alteration::Mode(mode));
        }
        self.set_attribute(path, true, Attribute::Mode(mode & 0o7777))
    }

    /// `None` leaves an id as it is. As on Linux, the user cannot give a file away.
    pub fn chown(&self, path: &[u8], uid: Option<u32>, gid: Option<u32>, follow: bool) -> Result<()> {
        if let Some(real) = self.real() {
            return real.alter(path, Alteration::Owner { uid, gid, follow });
        }
        self.set_attribute(path, follow, Attribute::Owner(uid, gid))
    }

    /// `None` leaves a time as it is.
    pub fn set_times(
        &self,
        path: &[u8],
        accessed: Option<Timestamp>,
        modified: Option<Timestamp>,
        follow: bool,
    ) -> Result<()> {
        if let Some(real) = self.real() {
            return real.alter(path, Alteration::Times { accessed, modified, follow });
        }
        self.set_attribute(path, follow, Attribute::Times(accessed, modified))
    }

    pub fn truncate(&self, path: &[u8], size: u64) -> Result<()> {
        self.resize(&self.open_handle(path, OpenFlags::WRITE | OpenFlags::NONBLOCK, 0)?, size)
    }

    /// The absolute path of an existing file, with no link, `.` or `..` in it.
    pub fn realpath(&self, path: &[u8]) -> Result<Vec<u8>> {
        if let Some(real) = self.real() {
            return real.realpath(path);
        }
        let located = self.locate(path, true)?;
        self.metadata(located.node.as_ref().ok_or(Errno::ENOENT)?)?;
        self.volume().path_of(&located)
    }

    pub fn chdir(&self, path: &[u8]) -> Result<()> {
        if let Some(real) = self.real() {
            return real.chdir(path);
        }
        let node = self.resolve(path, true)?;
        self.volume().require_search(&node)?;
        self.0.directory.replace(node);
        Ok(())
    }

    /// The directory at `path`, for [`Process::move_to`]. It need not allow a search.
    pub fn place(&self, path: &[u8]) -> Result<Place> {
        if let Some(real) = self.real() {
            return Ok(Place(self.0.directory(), Some(real.place(path)?)));
        }
        let node = self.resolve(path, true)?;
        if self.metadata(&node)?.is_directory() { Ok(Place(node, None)) } else { Err(Errno::ENOTDIR) }
    }

    /// The directory that a descriptor has open.
    pub fn directory_of(&self, fd: Fd) -> Result<Place> {
        match &self.described(fd)?.0.object {
            Object::Directory(node) => Ok(Place(node.clone(), None)),
            _ => Err(Errno::ENOTDIR),
        }
    }

    /// Makes `place` the working directory, and gives the one before.
    pub fn move_to(&self, place: Place) -> Place {
        Place(self.0.directory.replace(place.0), self.real().and_then(|real| real.move_to(place.1)))
    }

    /// The working directory's path, or `ENOENT` if it has been removed.
    pub fn cwd(&self) -> Result<Vec<u8>> {
        if let Some(real) = self.real() {
            return real.cwd();
        }
        self.enter()?;
        self.volume().directory_path(&self.0.directory.borrow())
    }

    pub fn umask(&self) -> u32 {
        self.0.umask.get()
    }

    pub fn set_umask(&self, umask: u32) {
        self.0.umask.set(umask & 0o777);
    }

    /// What counts toward the `disk` and `files` limits.
    pub fn disk_usage(&self) -> DiskUsage {
        self.volume().usage()
    }

    /// The root, and then each mount in the order that it was made.
    pub fn mount_points(&self) -> Vec<MountPoint> {
        self.volume().mount_points()
    }

    /// Mounts a provider at `path`, making the directories that lead there. Only a privileged call may.
    pub fn mount(&self, path: &[u8], provider: Arc<dyn Provider>, mode: MountMode) -> Result<()> {
        self.enter()?;
        self.volume().mount(path, provider, mode)
    }
}
