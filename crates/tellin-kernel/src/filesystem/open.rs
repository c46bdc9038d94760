//! Open regular files, in memory and in providers.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use super::content::Content;
use super::fingerprint::Watch;
use super::{Body, InodeId, Located, Lower, NewEntry, Node, Volume};
use crate::description::Object;
use crate::memory::Buffer;
use crate::{Capability, Errno, Metadata, MountMode, OpenFile, OpenFlags, Result, fuel};

const READ_AHEAD: usize = 32 << 10;

/// The path to log as changed at the first write.
type Unlogged = Cell<Option<Vec<u8>>>;

/// Keeps an inode alive, even when it has lost its last name.
pub(crate) struct MemoryFile {
    volume: Rc<RefCell<Volume>>,
    pub(crate) inode: InodeId,
    unlogged: Unlogged,
}

impl MemoryFile {
    pub(crate) fn node(&self) -> Node {
        Node::Memory(self.inode)
    }
}

impl Drop for MemoryFile {
    fn drop(&mut self) {
        let mut volume = self.volume.borrow_mut();
        match volume.open_counts.get_mut(&self.inode) {
            Some(count) if *count > 1 => *count -= 1,
            _ => {
                volume.open_counts.remove(&self.inode);
                volume.collect(self.inode);
            }
        }
    }
}

pub(crate) struct ProvidedFile {
    file: Box<dyn OpenFile>,
    mount: u32,
    pub(crate) node: Node,
    ahead: RefCell<ReadAhead>,
    unlogged: Unlogged,
    watch: Watch,
    _reading: Option<Rc<Reading>>,
}

/// An overlay's file that is open for reading. Once it is written to, this keeps the copy alive.
pub(super) struct Reading {
    node: Node,
    copy: OnceCell<Object>,
}

#[derive(Default)]
struct ReadAhead {
    bytes: Buffer,
    offset: u64,
    generation: u64,
    /// The offset and the write generation at which the last read ran into the end of the file.
    end: Option<(u64, u64)>,
}

fn end_of_write(offset: u64, length: usize) -> Result<u64> {
    offset.checked_add(length as u64).filter(|end| i64::try_from(*end).is_ok()).ok_or(Errno::EFBIG)
}

impl Volume {
    fn provided(&mut self, file: Box<dyn OpenFile>, mount: u32, node: Node, path: Option<Vec<u8>>) -> Object {
        let is_overlay = self.mode_of(mount) == MountMode::Overlay;
        let _reading = is_overlay.then(|| Rc::new(Reading { node: node.clone(), copy: OnceCell::new() }));
        self.readings.retain(|reading| reading.strong_count() > 0);
        self.readings.extend(_reading.as_ref().map(Rc::downgrade));
        let (ahead, unlogged) = (RefCell::default(), Cell::new(path));
        let source = match &node {
            Node::Lower(lower) => Some(lower.clone()),
            Node::Memory(id) => match self.files.inode(*id).map(|inode| &inode.body) {
                Ok(Body::LowerFile(lower)) => Some(lower.clone()),
                _ => None,
            },
        };
        let watch = source.map(|lower| self.watch(lower)).unwrap_or_default();
        Object::Provided(Box::new(ProvidedFile { file, mount, node, ahead, unlogged, watch, _reading }))
    }

    fn pin_for_readers(&mut self, volume: &Rc<RefCell<Volume>>, id: InodeId) {
        for reading in self.readings.iter().filter_map(Weak::upgrade).collect::<Vec<_>>() {
            if matches!(self.current(&reading.node), Node::Memory(copy) if copy == id) {
                reading.copy.get_or_init(|| self.pin(volume, id, None));
            }
        }
    }

    fn pin(&mut self, volume: &Rc<RefCell<Volume>>, inode: InodeId, path: Option<Vec<u8>>) -> Object {
        *self.open_counts.entry(inode).or_default() += 1;
        Object::File(MemoryFile { volume: volume.clone(), inode, unlogged: Cell::new(path) })
    }

    /// `volume` is the cell that holds `self`.
    pub(crate) fn create_file(
        &mut self,
        volume: &Rc<RefCell<Volume>>,
        located: &Located,
        flags: OpenFlags,
        mode: u32,
    ) -> Result<Object> {
        if located.ends_in_slash {
            return Err(Errno::EISDIR);
        }
        let Some((mount, path)) = self.prepare_entry(located)? else {
            let id = self.create_in_memory(located, NewEntry::File(mode))?;
            return Ok(self.pin(volume, id, None));
        };
        self.check_quota(0, 1)?;
        let file = self.provider(mount).open(&path, flags, mode)?;
        self.written_through.files += 1;
        self.log(located, false);
        let lower = Lower { mount, path: (*path).into(), metadata: self.on_device(mount, file.metadata()?) };
        Ok(self.provided(file, mount, Node::Lower(lower.into()), None))
    }

    /// Opens an existing regular file. `located` names it in the log of changes.
    pub(crate) fn open_file(
        &mut self,
        volume: &Rc<RefCell<Volume>>,
        node: &Node,
        metadata: &Metadata,
        located: Option<&Located>,
        flags: OpenFlags,
    ) -> Result<Object> {
        self.check_file(if flags.writes() { Capability::Write } else { Capability::Read }, node, located)?;
        if !flags.writes() {
            self.require(metadata, flags.access())?;
            let lower = match node {
                Node::Lower(lower) => lower,
                Node::Memory(id) => match &self.files.inode(*id)?.body {
                    Body::LowerFile(lower) => lower,
                    _ => return Ok(self.pin(volume, *id, None)),
                },
            };
            let file = self.provider(lower.mount).open(&lower.path, OpenFlags::READ, 0)?;
            return Ok(self.provided(file, lower.mount, node.clone(), None));
        }
        let through = self.try_write_through(node, b"")?;
        self.require(metadata, flags.access())?;
        let truncates = flags.contains(OpenFlags::TRUNCATE);
        // A path that this call made is forgotten once it is removed, and a later write must not bring it back.
        let mut path = located.and_then(|located| self.path_of(located).ok()).filter(|path| !self.changes.has(path));
        let log_opening = |volume: &mut Volume, path: &mut Option<Vec<u8>>| {
            if located.is_none() {
                volume.log_nameless(node);
            }
            if let Some(path) = path.take_if(|_| truncates) {
                volume.changes.record(path, true);
            }
        };
        if let Some(lower) = through {
            let file = self.provider(lower.mount).open(&lower.path, flags - OpenFlags::CREATE, 0)?;
            if truncates {
                self.account_resize(metadata.size, 0);
            }
            log_opening(self, &mut path);
            return Ok(self.provided(file, lower.mount, node.clone(), path));
        }
        let id = self.copy_up(node)?;
        self.copy_content(id, !truncates)?;
        self.pin_for_readers(volume, id);
        if truncates {
            self.change_content(id, |content| content.resize(0))?;
        }
        log_opening(self, &mut path);
        Ok(self.pin(volume, id, path))
    }

    pub(crate) fn content(&self, id: InodeId) -> Result<&Content> {
        match &self.files.inode(id)?.body {
            Body::File(content) => Ok(content),
            _ => Err(Errno::EINVAL),
        }
    }

    pub(super) fn change_content(&mut self, id: InodeId, change: impl FnOnce(&mut Content)) -> Result<()> {
        let now = self.broker.now();
        self.trail_touch(id);
        let inode = self.files.inode_mut(id)?;
        let Body::File(content) = &mut inode.body else { return Err(Errno::EINVAL) };
        let before = content.stored();
        change(content);
        let after = content.stored();
        (inode.metadata.modified, inode.metadata.changed) = (now, now);
        inode.metadata.mode = inode.metadata.mode_after_change();
        self.files.usage.bytes = (self.files.usage.bytes + after).saturating_sub(before);
        Ok(())
    }

    fn log_write(&mut self, unlogged: &Unlogged) {
        if let Some(path) = unlogged.take() {
            self.changes.record(path, true);
        }
    }

    pub(crate) fn read_inode(&self, id: InodeId, buffer: &mut [u8], offset: u64) -> Result<usize> {
        Ok(self.content(id)?.read(buffer, offset))
    }

    /// Writes at `offset`, or at the end for `None`, and gives the offset after the write.
    pub(crate) fn write_file(&mut self, file: &MemoryFile, bytes: &[u8], offset: Option<u64>) -> Result<u64> {
        let content = self.content(file.inode)?;
        let offset = offset.unwrap_or(content.size());
        let end = end_of_write(offset, bytes.len())?;
        self.check_quota(content.growth(offset, bytes.len()), 0)?;
        self.change_content(file.inode, |content| content.write(bytes, offset))?;
        self.log_write(&file.unlogged);
        Ok(end)
    }

    pub(crate) fn resize_file(&mut self, file: &MemoryFile, size: u64) -> Result<()> {
        end_of_write(size, 0)?;
        self.log_write(&file.unlogged);
        self.change_content(file.inode, |content| content.resize(size))
    }

    /// Gives `target` the bytes of `source`, which they share until one is written to. Both count toward `disk`.
    pub(crate) fn share_content(&mut self, source: &MemoryFile, target: &MemoryFile) -> Result<()> {
        let shared = self.content(source.inode)?.clone();
        self.check_quota(shared.stored().saturating_sub(self.content(target.inode)?.stored()), 0)?;
        self.log_write(&target.unlogged);
        self.change_content(target.inode, |content| *content = shared)
    }

    /// The inode that an overlay's file has become since it was opened, if it has been written to.
    fn successor(&self, file: &ProvidedFile) -> Option<InodeId> {
        match self.current(&file.node) {
            Node::Memory(id) if self.content(id).is_ok() => Some(id),
            _ => None,
        }
    }

    pub(crate) fn provided_metadata(&self, file: &ProvidedFile) -> Result<Metadata> {
        if self.mode_of(file.mount) == MountMode::Overlay
            && let Ok(metadata) = self.metadata(&self.current(&file.node))
        {
            return Ok(metadata);
        }
        Ok(self.on_device(file.mount, file.file.metadata()?))
    }

    pub(crate) fn read_provided(&self, file: &ProvidedFile, buffer: &mut [u8], offset: u64) -> Result<usize> {
        if buffer.len() < 512 {
            return self.peek_provided(file, offset, |bytes| Ok(crate::io::copy_from(bytes, 0, buffer)));
        }
        fuel::burn(fuel::HOST_REQUEST);
        if let Some(id) = self.successor(file) {
            return self.read_inode(id, buffer, offset);
        }
        // A read that fell short at the file's known size has seen the end, so the next need not ask. Later ones do.
        if file.ahead.borrow_mut().end.take() == Some((offset, self.write_generation)) {
            return Ok(0);
        }
        let count = file.file.read_at(buffer, offset)?.min(buffer.len());
        self.see_read(&file.watch, &buffer[..count], offset);
        let end = offset + count as u64;
        if (1..buffer.len()).contains(&count) && matches!(&file.node, Node::Lower(lower) if lower.metadata.size == end)
        {
            file.ahead.borrow_mut().end = Some((end, self.write_generation));
        }
        Ok(count)
    }

    /// Shows `take` some of the bytes at `offset`, asking the provider only when what was read ahead runs out.
    pub(crate) fn peek_provided(
        &self,
        file: &ProvidedFile,
        offset: u64,
        take: impl FnOnce(&[u8]) -> Result<usize>,
    ) -> Result<usize> {
        if let Some(id) = self.successor(file) {
            return take(self.content(id)?.span(offset));
        }
        let ahead = &mut *file.ahead.borrow_mut();
        let is_inside = offset.checked_sub(ahead.offset).is_some_and(|skip| skip < ahead.bytes.len() as u64);
        if !is_inside || ahead.generation != self.write_generation {
            fuel::burn(fuel::HOST_REQUEST);
            let size = if ahead.generation == self.write_generation { ahead.bytes.len() * 8 } else { 0 };
            ahead.bytes.resize(size.clamp(1024, READ_AHEAD), 0)?;
            let count = file.file.read_at(&mut ahead.bytes, offset);
            ahead.bytes.truncate(count.unwrap_or(0));
            (ahead.offset, ahead.generation) = (offset, self.write_generation);
            count?;
            self.see_read(&file.watch, &ahead.bytes, offset);
        }
        take(&ahead.bytes[(offset - ahead.offset) as usize..])
    }

    fn account_resize(&mut self, before: u64, after: u64) {
        self.write_generation += 1;
        self.written_through.bytes = self.written_through.bytes.saturating_add(after).saturating_sub(before);
    }

    pub(crate) fn write_provided(&mut self, file: &ProvidedFile, bytes: &[u8], offset: Option<u64>) -> Result<u64> {
        fuel::burn(2 * fuel::HOST_REQUEST);
        let size = file.file.metadata()?.size;
        let offset = offset.unwrap_or(size);
        let end = end_of_write(offset, bytes.len())?;
        self.check_quota(end.saturating_sub(size), 0)?;
        self.log_write(&file.unlogged);
        self.account_resize(size, size.max(end));
        file.file.write_at(bytes, offset).map(|()| end)
    }

    pub(crate) fn resize_provided(&mut self, file: &ProvidedFile, size: u64) -> Result<()> {
        fuel::burn(2 * fuel::HOST_REQUEST);
        let before = file.file.metadata()?.size;
        self.check_quota(size.saturating_sub(before), 0)?;
        file.file.set_size(size)?;
        self.log_write(&file.unlogged);
        self.account_resize(before, size);
        Ok(())
    }
}
