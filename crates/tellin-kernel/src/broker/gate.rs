//! The way to a mount's provider, past the audit log and the journal.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use super::answers::Tally;
use super::{Broker, Event};
use crate::journal::{Key, Polled, Question};
use crate::{DirectoryEntry, Errno, FileKind, Metadata, OpenFile, OpenFlags, Provider, Result, Timestamp};

/// It has the methods of [`Provider`].
#[derive(Clone, Copy)]
pub(crate) struct Gate<'a> {
    pub(crate) provider: &'a dyn Provider,
    /// Where it is mounted, by which the log and the journal know its paths.
    pub(crate) guest: &'a [u8],
    /// `None` if nothing watches: always so for what every sandbox has.
    pub(crate) broker: Option<&'a Rc<Broker>>,
}

fn shown(path: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(path)
}

impl Gate<'_> {
    fn place(&self, path: &[u8]) -> Vec<u8> {
        [self.guest, if path.is_empty() { b"" } else { b"/" }, path].concat()
    }

    fn journal(&self) -> Option<&Rc<Broker>> {
        self.broker.filter(|broker| broker.has_journal())
    }

    fn look<T: Serialize + DeserializeOwned>(
        &self,
        (question, verb): (Question, &str),
        path: &[u8],
        real: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some(broker) = self.journal() else { return real() };
        let place = self.place(path);
        broker.steady(&question.about(&place), &|| format!("to {verb} {}", shown(&place)), real)?
    }

    pub(crate) fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        self.look((Question::Metadata, "look at"), path, || self.provider.metadata(path))
    }

    pub(crate) fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.look((Question::LinkTarget, "follow the link"), path, || self.provider.read_link(path))
    }

    pub(crate) fn read_dir(&self, path: &[u8], visit: &mut dyn FnMut(DirectoryEntry) -> Result<()>) -> Result<()> {
        let Some(broker) = self.journal() else { return self.provider.read_dir(path, visit) };
        let (place, is_replaying) = (self.place(path), broker.is_replaying());
        let Listing { entries, result } =
            broker.steady(&Question::Listing.about(&place), &|| format!("to list {}", shown(&place)), || {
                let mut entries = Vec::new();
                let result = self.provider.read_dir(path, &mut |entry| {
                    entries.push((ByteBuf::from(entry.name.clone()), entry.kind));
                    visit(entry)
                });
                Listing { entries, result }
            })?;
        let mut entries = entries.into_iter().filter(|_| is_replaying);
        entries.try_for_each(|(name, kind)| visit(DirectoryEntry { name: name.into_vec(), kind })).and(result)
    }

    /// Tells of a change to the host, and gives the number of its effect with its summary.
    fn announce(&self, broker: &Broker, operation: &str, paths: &[&[u8]], details: &[&[u8]]) -> Result<(u64, String)> {
        let places: Vec<_> = paths.iter().map(|path| self.place(path)).collect();
        broker.audit_effect(|| {
            let event = Event::new("host.write").text("operation", operation);
            ["path", "to"].into_iter().zip(&places).fold(event, |event, (name, place)| event.text(name, place))
        })?;
        let summary = format!("{operation} {}", shown(&places.join(&b" to "[..])));
        let identity: Vec<&[u8]> = paths.iter().chain(details).copied().collect();
        Ok((broker.intend(&summary, &identity)?, summary))
    }

    fn change(
        &self,
        operation: &str,
        paths: &[&[u8]],
        details: &[&[u8]],
        real: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some(broker) = self.broker else { return real() };
        let (effect, summary) = self.announce(broker, operation, paths, details)?;
        let result = broker.next(&Question::Reply.about(&effect.to_le_bytes()), &|| format!("to {summary}"), real);
        broker.done(effect);
        result?
    }

    pub(crate) fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change("mkdir", &[path], &[&mode.to_le_bytes()], || self.provider.mkdir(path, mode))
    }

    pub(crate) fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.change("rmdir", &[path], &[], || self.provider.rmdir(path))
    }

    pub(crate) fn unlink(&self, path: &[u8]) -> Result<()> {
        self.change("remove", &[path], &[], || self.provider.unlink(path))
    }

    pub(crate) fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        self.change("rename", &[from, to], &[], || self.provider.rename(from, to))
    }

    pub(crate) fn link(&self, existing: &[u8], path: &[u8]) -> Result<()> {
        self.change("link", &[existing, path], &[], || self.provider.link(existing, path))
    }

    pub(crate) fn symlink(&self, target: &[u8], path: &[u8]) -> Result<()> {
        self.change("symlink", &[path], &[target], || self.provider.symlink(target, path))
    }

    pub(crate) fn chmod(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change("chmod", &[path], &[&mode.to_le_bytes()], || self.provider.chmod(path, mode))
    }

    /// The times are no part of the effect's identity: they often come from the clock.
    pub(crate) fn set_times(
        &self,
        path: &[u8],
        accessed: Option<Timestamp>,
        modified: Option<Timestamp>,
    ) -> Result<()> {
        self.change("touch", &[path], &[], || self.provider.set_times(path, accessed, modified))
    }

    /// A file that is opened for writing is one effect, which lasts until it is closed.
    pub(crate) fn open(&self, path: &[u8], flags: OpenFlags, mode: u32) -> Result<Box<dyn OpenFile>> {
        let real = || self.provider.open(path, flags, mode);
        let Some(broker) = self.broker else { return real() };
        let manner = (flags & (OpenFlags::APPEND | OpenFlags::TRUNCATE | OpenFlags::CREATE)).bits().to_le_bytes();
        let changes = flags.writes() || flags.contains(OpenFlags::CREATE);
        let effect = changes.then(|| self.announce(broker, "write", &[path], &[&manner])).transpose()?;
        if !broker.has_journal() {
            return real();
        }
        let mut file = WatchedFile {
            broker: broker.clone(),
            place: self.place(path),
            real: None,
            opened: None,
            effect,
            sent: RefCell::default(),
            end: Cell::new(0),
        };
        file.opened = Some(self.look((Question::Opening, "read"), path, || file.real.insert(real()?).metadata())?);
        Ok(Box::new(file))
    }
}

#[derive(Serialize, Deserialize)]
struct Listing {
    entries: Vec<(ByteBuf, FileKind)>,
    result: Result<()>,
}

struct WatchedFile {
    broker: Rc<Broker>,
    place: Vec<u8>,
    /// `None` under replay.
    real: Option<Box<dyn OpenFile>>,
    /// Its metadata when it was opened.
    opened: Option<Metadata>,
    effect: Option<(u64, String)>,
    sent: RefCell<Tally>,
    /// Where the last write ended.
    end: Cell<u64>,
}

impl WatchedFile {
    fn real(&self) -> Result<&dyn OpenFile> {
        self.real.as_deref().ok_or(Errno::Stopped)
    }

    /// The offset comes last and big-endian, so that a file's keys sort by it.
    fn content_key(&self, offset: u64) -> Key {
        let mut key = Question::Content.about(&self.place);
        key.push(0);
        key.extend(offset.to_be_bytes());
        key
    }

    /// The recorded bytes at `offset`: from a read that began there, or else from one that passed over it.
    fn replayed(&self, buffer: &mut [u8], offset: u64) -> Option<Result<usize>> {
        let (mut replayer, key) = (self.broker.replayer()?, self.content_key(offset));
        let mut copy = |value: &[u8], skip: u64| {
            self.broker.decode::<Result<&Bytes>>(value)?.map(|bytes| crate::io::copy_from(bytes, skip, buffer))
        };
        if let Some(value) = replayer.steady(&key) {
            return Some(copy(value, 0));
        }
        let covering = replayer.steady_before(&key).and_then(|(earlier, value)| {
            let start = u64::from_be_bytes(earlier.strip_prefix(&key[..key.len() - 8])?.try_into().ok()?);
            copy(value, offset - start).ok().filter(|count| *count > 0)
        });
        covering.or(self.opened.filter(|opened| offset >= opened.size).map(|_| 0)).map(Ok)
    }

    fn write(&self, real: impl FnOnce(&dyn OpenFile) -> Result<()>) -> Result<()> {
        let (effect, _) = self.effect.as_ref().ok_or(Errno::EBADF)?;
        let key = Question::Delivery.about(&effect.to_le_bytes());
        match self.broker.poll(&key, || self.real().and_then(real).err())? {
            Polled::Answer(errno) => Err(errno),
            _ => Ok(()),
        }
    }
}

impl OpenFile for WatchedFile {
    fn metadata(&self) -> Result<Metadata> {
        let key = Question::Status.about(&self.place);
        if let Some(mut replayer) = self.broker.replayer() {
            let recorded = replayer.steady(&key).map(|value| self.broker.decode(value)?);
            return recorded.or(self.opened.map(Ok)).ok_or(Errno::EIO)?;
        }
        let result = self.real()?.metadata();
        self.broker.record(|recorder| recorder.answer(&key, Some(&result), true)).and(result)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let Some(real) = &self.real else {
            let asked = &|| format!("to read {} from byte {offset}", shown(&self.place));
            return self.replayed(buffer, offset).unwrap_or_else(|| Err(self.broker.unanswered(asked)));
        };
        let result = real.read_at(buffer, offset).map(|count| count.min(buffer.len()));
        let answer = result.map(|count| Bytes::new(&buffer[..count]));
        self.broker.record(|recorder| recorder.answer(&self.content_key(offset), Some(&answer), true)).and(result)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        if self.end.replace(offset + bytes.len() as u64) != offset {
            self.sent.borrow_mut().add(&offset.to_le_bytes());
        }
        self.sent.borrow_mut().add(bytes);
        self.write(|file| file.write_at(bytes, offset))
    }

    fn set_size(&self, size: u64) -> Result<()> {
        self.sent.borrow_mut().add(&size.to_le_bytes());
        self.write(|file| file.set_size(size))
    }
}

impl Drop for WatchedFile {
    fn drop(&mut self) {
        if let Some((effect, summary)) = &self.effect {
            self.broker.settle_sent(*effect, &self.sent.borrow(), summary);
            self.broker.done(*effect);
        }
    }
}
