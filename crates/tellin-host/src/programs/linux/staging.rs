//! Bringing a stage up to date with the sandbox. It trusts nothing that it finds there, and copies only what differs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::ops::RangeInclusive;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, Stat};
use rustix::time::{ClockId, clock_gettime};
use tellin_kernel::{Errno, FileKind, Metadata, Process, Result, Timestamp};

use super::entries::{self, DEEPEST, Listing, MODE_BITS, OWNER, Record, Source, Stamp, kind};
use super::layout::{Layout, Place, Role, View};
use super::stage::Stage;
use super::{System, Trouble, as_bytes};

const WRITE_BITS: u32 = 0o222;
/// The mode of a directory that only leads to other things.
const WAY_MODE: u32 = 0o555;
/// Longer than any tick of the clock that stamps files.
const LONGEST_TICK: Timestamp = 20_000_000;

/// What holds for a whole subtree.
#[derive(Clone, Copy)]
struct Zone {
    /// The sandbox's entries are staged here.
    is_own: bool,
    /// Only modes can tell the program that it may not write here.
    looks_read_only: bool,
    /// The script cannot change modes here.
    is_fixed: bool,
    is_provider: bool,
    is_searchable: bool,
    depth: usize,
}

/// An entry in the stage, in the host's directory beneath it, and in the sandbox.
struct Entry<'a> {
    directory: BorrowedFd<'a>,
    name: &'a [u8],
    path: &'a [u8],
    present: Option<Stat>,
    lower: Option<(BorrowedFd<'a>, Stat)>,
    previous: Option<Record>,
}

impl Entry<'_> {
    fn is(&self, wanted: FileType) -> bool {
        self.present.is_some_and(|present| kind(&present) == wanted)
    }

    fn clear(&mut self) -> Result<()> {
        self.present.take().map_or(Ok(()), |present| entries::remove(self.directory, self.name, &present))
    }

    fn create(&mut self) -> Result<File> {
        self.clear()?;
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(fs::openat(self.directory, self.name, flags, Mode::RUSR).system()?.into())
    }

    fn make_link(&mut self, target: &[u8]) -> Result<()> {
        let read = || fs::readlinkat(self.directory, self.name, Vec::new());
        if self.is(FileType::Symlink) && read().is_ok_and(|present| present.as_bytes() == target) {
            return Ok(());
        }
        self.clear()?;
        fs::symlinkat(target, self.directory, self.name).system()
    }

    fn make_directory(&mut self) -> Result<OwnedFd> {
        if !self.is(FileType::Directory) {
            self.clear()?;
            fs::mkdirat(self.directory, self.name, Mode::from_raw_mode(OWNER)).system()?;
        }
        let status = self.present.map_or_else(|| entries::status(self.directory, self.name), Ok)?;
        entries::enter(self.directory, self.name, &status)
    }

    /// Leaves nothing to be seen. To overlayfs, the character device 0 is the absence of what lies beneath.
    fn make_absent(&mut self) -> Result<()> {
        if self.lower.is_some() && self.is(FileType::CharacterDevice) {
            return Ok(());
        }
        self.clear()?;
        let hide = |_| fs::mknodat(self.directory, self.name, FileType::CharacterDevice, Mode::empty(), 0).system();
        self.lower.map_or(Ok(()), hide)
    }
}

struct Stager<'a> {
    process: &'a Process,
    layout: &'a Layout,
    virtual_times: Option<&'a RangeInclusive<Timestamp>>,
    began: Timestamp,
    last_began: Timestamp,
    /// The last time at which anything in the stage changed.
    latest: Timestamp,
    owner: (u32, u32),
    root: BorrowedFd<'a>,
    /// For each file in memory with several names, the first that was staged, and its inode there.
    first_names: BTreeMap<u64, (Vec<u8>, u64)>,
    blocks: Vec<u8>,
}

fn now(clock: ClockId) -> Timestamp {
    let time = clock_gettime(clock);
    Timestamp::from(time.tv_sec) * 1_000_000_000 + Timestamp::from(time.tv_nsec)
}

pub(super) fn update(
    stage: &mut Stage,
    process: &Process,
    layout: &Layout,
    virtual_times: Option<&RangeInclusive<Timestamp>>,
) -> Result<(), Trouble> {
    let owner = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let (began, blocks) = (now(ClockId::Realtime), entries::blocks());
    let last_began = std::mem::replace(&mut stage.updated, began);
    let (root, first_names) = (stage.part("root", true)?, BTreeMap::new());
    let root = root.as_fd();
    let mut stager =
        Stager { root, first_names, process, layout, virtual_times, began, last_began, latest: 0, owner, blocks };
    let zone = Zone {
        is_own: true,
        looks_read_only: false,
        is_fixed: false,
        is_provider: false,
        is_searchable: true,
        depth: 0,
    };
    let previous = std::mem::take(&mut stage.listing).records;
    let records = stager.fill(root, None, b"/", Some(&layout.places), zone, previous)?;
    stage.listing = Listing { modes: Some((OWNER, OWNER)), records };
    // Files are stamped by a coarse clock. What the program writes has to look newer than what it was given.
    while (0..LONGEST_TICK).contains(&(stager.latest - now(ClockId::RealtimeCoarse))) {
        std::thread::sleep(Duration::from_micros(250));
    }
    Ok(())
}

/// Whether an error says that the script could not read this entry either, and so it is left out.
fn is_unreadable(errno: Errno) -> bool {
    matches!(errno, Errno::EACCES | Errno::EPERM | Errno::ENOENT | Errno::ENOTDIR | Errno::ENAMETOOLONG)
}

fn if_readable<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|errno| if is_unreadable(errno) { Ok(None) } else { Err(errno) })
}

impl Stager<'_> {
    fn fill(
        &mut self,
        directory: BorrowedFd<'_>,
        lower: Option<BorrowedFd<'_>>,
        path: &[u8],
        place: Option<&Place>,
        zone: Zone,
        mut previous: BTreeMap<Vec<u8>, Record>,
    ) -> Result<BTreeMap<Vec<u8>, Record>, Trouble> {
        let trouble = |errno| Trouble::new("stage", path, errno);
        if zone.depth > DEEPEST {
            return Err(trouble(Errno::ENAMETOOLONG));
        }
        let listed = if zone.is_own { if_readable(self.process.read_dir(path)).map_err(trouble)? } else { None };
        let listed: BTreeSet<Vec<u8>> = listed.into_iter().flatten().map(|entry| entry.name).collect();
        let present = entries::list(directory).map_err(trouble)?;
        let beneath = lower.map(entries::list).transpose().map_err(trouble)?.unwrap_or_default();
        let placed = place.into_iter().flat_map(|place| place.children.keys());
        let names: BTreeSet<&Vec<u8>> =
            listed.iter().chain(present.keys()).chain(beneath.keys()).chain(placed).collect();
        let mut records = BTreeMap::new();
        for name in names {
            let (path, lower) = (&entries::join(path, name), lower.zip(beneath.get(name).copied()));
            let (present, previous) = (present.get(name).copied(), previous.remove(name));
            let entry = Entry { directory, name, path, present, lower, previous };
            let place = place.and_then(|place| place.children.get(name));
            let zone = Zone { is_own: listed.contains(name), depth: zone.depth + 1, ..zone };
            records.extend(self.entry(entry, place, zone)?.map(|record| (name.clone(), record)));
        }
        Ok(records)
    }

    fn entry(
        &mut self,
        mut entry: Entry<'_>,
        place: Option<&Place>,
        mut zone: Zone,
    ) -> Result<Option<Record>, Trouble> {
        let path = entry.path;
        let trouble = |errno| Trouble::new("stage", path, errno);
        let mut own_lower = None;
        match place.map(|place| &place.role) {
            Some(Role::Mount { is_read_only, is_provider, lower }) => {
                let looks_read_only = *is_read_only && self.layout.view == View::Plain;
                let (is_fixed, is_provider) = (*is_read_only, *is_provider);
                zone = Zone { is_own: true, looks_read_only, is_fixed, is_provider, ..zone };
                let open = |lower: &std::path::PathBuf| entries::open_directory(CWD, as_bytes(lower));
                own_lower = lower.as_ref().map(open).transpose().map_err(trouble)?;
            }
            Some(Role::Link(target)) => return entry.make_link(as_bytes(target)).map(|()| None).map_err(trouble),
            Some(Role::Point { is_directory: true }) => return entry.make_directory().map(|_| None).map_err(trouble),
            Some(Role::Point { .. }) if entry.is(FileType::RegularFile) => return Ok(None),
            Some(Role::Point { .. }) => return entry.create().map(|_| None).map_err(trouble),
            Some(Role::Reserved) => zone.is_own = false,
            Some(Role::Way) | None => {}
        }
        let rules = self.process.grants().paths.as_deref();
        if rules.is_some_and(|rules| rules.protecting(path).is_some()) {
            (zone.looks_read_only, zone.is_fixed) = (true, true);
        }
        let source = if zone.is_own { if_readable(self.process.lstat(path)).map_err(trouble)? } else { None };
        // What the script could read after a `chmod` is staged, with its mode. What it never could is not.
        let needed = |source: &Metadata| if source.is_directory() { 0o500 } else { 0o400 };
        let source = source.filter(|source| !zone.is_fixed || source.mode & needed(source) == needed(source));
        let is_way = place.is_some_and(|place| !place.children.is_empty() || matches!(place.role, Role::Mount { .. }));
        let record = match source {
            Some(source) if source.is_directory() => {
                zone.is_searchable &= source.mode & 0o100 != 0;
                return self.directory(entry, own_lower, Some(source), place, zone).map(Some);
            }
            _ if is_way => {
                return self.directory(entry, own_lower, None, place, Zone { is_own: false, ..zone }).map(Some);
            }
            Some(source) if source.is_file() => self.file(&mut entry, &source, zone),
            Some(source) if source.kind == FileKind::Symlink => self.symlink(&mut entry, &source),
            _ => Ok(None),
        };
        match record.map_err(trouble)? {
            None => entry.make_absent().map(|()| None).map_err(trouble),
            record => Ok(record),
        }
    }

    fn mode(source: &Metadata, zone: Zone) -> u32 {
        source.mode & MODE_BITS & !if zone.looks_read_only { WRITE_BITS } else { 0 }
    }

    /// An edit made by a virtual clock has to look newer than what was built before it. Such times keep their order,
    /// squeezed into the next three milliseconds: the bits of a float are nearly its logarithm.
    fn time(&mut self, source: &Metadata) -> Timestamp {
        let Some(times) = self.virtual_times.filter(|times| times.contains(&source.modified)) else {
            return source.modified;
        };
        let age = (source.modified - times.start() + 1) as f64;
        let time = self.began + Timestamp::from((age.to_bits() - 1f64.to_bits()) >> 36);
        self.latest = self.latest.max(time);
        time
    }

    fn directory(
        &mut self,
        mut entry: Entry<'_>,
        own_lower: Option<OwnedFd>,
        source: Option<Metadata>,
        place: Option<&Place>,
        zone: Zone,
    ) -> Result<Record, Trouble> {
        let trouble = |errno| Trouble::new("stage", entry.path, errno);
        let directory = entry.make_directory().map_err(trouble)?;
        let beneath = entry.lower.filter(|(_, status)| kind(status) == FileType::Directory);
        let lower = match beneath.filter(|_| !entries::is_opaque(&directory)) {
            None => own_lower,
            // What cannot be listed must not show through.
            Some((parent, _)) => match entries::open_directory(parent, entry.name) {
                Err(_) => entries::make_opaque(&directory).map(|()| None).map_err(trouble)?,
                lower => lower.ok(),
            },
        };
        let previous = match entry.previous {
            Some(Record::Directory(listing)) => listing.records,
            _ => BTreeMap::new(),
        };
        let lower = lower.as_ref().map(OwnedFd::as_fd);
        let records = self.fill(directory.as_fd(), lower, entry.path, place, zone, previous)?;
        let present = Stamp::from(&fs::fstat(&directory).system().map_err(trouble)?);
        let wanted =
            source.map_or((WAY_MODE, present.modified), |source| (Self::mode(&source, zone), self.time(&source)));
        if (present.mode, present.modified) != wanted {
            entries::set_attributes(&directory, wanted.0, wanted.1).map_err(trouble)?;
        }
        Ok(Record::Directory(Listing { modes: source.map(|source| (source.mode & MODE_BITS, wanted.0)), records }))
    }

    fn source(&self, path: &[u8], metadata: &Metadata) -> Result<Source> {
        Ok(Source { stamp: metadata.into(), mark: self.process.content_mark(path)? })
    }

    fn symlink(&mut self, entry: &mut Entry<'_>, metadata: &Metadata) -> Result<Option<Record>> {
        let Some(target) = if_readable(self.process.readlink(entry.path))? else { return Ok(None) };
        let target = self.layout.outward(&target);
        entry.make_link(&target)?;
        Ok(Some(Record::Symlink { source: self.source(entry.path, metadata)?, target }))
    }

    fn file(&mut self, entry: &mut Entry<'_>, metadata: &Metadata, zone: Zone) -> Result<Option<Record>> {
        let Some(source) = if_readable(self.source(entry.path, metadata))? else { return Ok(None) };
        // overlayfs cannot copy up what belongs to an owner whom the namespace does not know.
        if let Some((_, lower)) = entry.lower.filter(|(_, lower)| (lower.st_uid, lower.st_gid) == self.owner)
            && let staged = Stamp::from(&lower)
            && source.mark.is_none()
            && (Stamp { inode: staged.inode, ..source.stamp }) == staged
        {
            entry.clear()?;
            return Ok(Some(Record::File { source, staged, is_lower: true }));
        }
        let (mode, present) = (Self::mode(metadata, zone), entry.present.as_ref().map(Stamp::from));
        let present = present.filter(|_| entry.is(FileType::RegularFile));
        // A file of the host's that had only just changed could have changed again and kept its stamp.
        let is_trusted =
            source.mark.is_some() || !zone.is_provider && metadata.changed + LONGEST_TICK < self.last_began;
        let is_shared = source.mark.is_some() && metadata.links > 1;
        let staged = match &entry.previous {
            _ if is_shared
                && !zone.is_fixed
                && let Some((first, inode)) = self.first_names.get(&metadata.inode) =>
            {
                if present.is_none_or(|present| present.inode != *inode) {
                    entry.clear()?;
                    fs::linkat(self.root, &first[1..], entry.directory, entry.name, AtFlags::empty()).system()?;
                }
                Stamp::from(&entries::status(entry.directory, entry.name)?)
            }
            Some(Record::File { source: known, staged, is_lower: false })
                if is_trusted && (known, Some(*staged), staged.mode) == (&source, present, mode) =>
            {
                *staged
            }
            _ => match self.copy(entry, metadata, present, mode)? {
                Some(staged) => staged,
                None => return Ok(None),
            },
        };
        // Other names are made by way of this one's directories, whose modes could be in the way.
        if is_shared && zone.is_searchable && !zone.is_fixed {
            self.first_names.entry(metadata.inode).or_insert_with(|| (entry.path.to_vec(), staged.inode));
        }
        self.latest = self.latest.max(staged.changed);
        Ok(Some(Record::File { source, staged, is_lower: false }))
    }

    /// Copies a file unless the stage has it already, as it does after a program has written it.
    fn copy(
        &mut self,
        entry: &mut Entry<'_>,
        source: &Metadata,
        present: Option<Stamp>,
        mode: u32,
    ) -> Result<Option<Stamp>> {
        let (process, modified) = (self.process, self.time(source));
        if let Some(present) = present.filter(|present| present.size == source.size && present.links <= source.links)
            && let is_alike = (present.mode, present.modified) == (mode, modified)
            && (is_alike || present.links == 1)
            && let Ok(file) = entries::open_file(entry.directory, entry.name)
            && entries::has_same_bytes(process, entry.path, &file, &mut self.blocks)
        {
            if !is_alike {
                entries::set_attributes(&file, mode, modified)?;
            }
            return Ok(Some(Stamp::from(&fs::fstat(&file).system()?)));
        }
        let (file, mut length) = (entry.create()?, 0);
        entry.present = Some(fs::fstat(&file).system()?);
        let write = |piece: &[u8]| {
            // Holes stay holes.
            if piece.iter().any(|byte| *byte != 0) {
                file.write_all_at(piece, length)?;
            }
            length += piece.len() as u64;
            Ok(true)
        };
        if if_readable(entries::read_pieces(process, entry.path, &mut self.blocks, write))?.is_none() {
            return Ok(None);
        }
        file.set_len(length)?;
        entries::set_attributes(&file, mode, modified)?;
        Ok(Some(Stamp::from(&fs::fstat(&file).system()?)))
    }
}
