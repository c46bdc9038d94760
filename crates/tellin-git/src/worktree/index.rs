//! The index: versions 2 to 4 are read, and 2 or 3 written.

use std::ops::Bound;

use tellin_kernel::{Metadata, Timestamp};

use super::Pathspec;
use crate::identity::SECOND;
use crate::prelude::*;
use crate::store::packing::read_distance;
use crate::store::{checksum, tree_bytes};

const ENTRY_CHARGE: usize = 200;
const FIXED: usize = 62;

/// What a file looked like when it was last read: the times of change and modification, the device, the inode, the
/// mode, the owner, the group and the size.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Stamp([u32; 10]);

fn split(time: Timestamp) -> [u32; 2] {
    [time.div_euclid(SECOND) as u32, time.rem_euclid(SECOND) as u32]
}

impl Stamp {
    pub fn of(found: &Metadata) -> Stamp {
        let ([a, b], [c, d]) = (split(found.changed), split(found.modified));
        Stamp([a, b, c, d, found.device as u32, found.inode as u32, 0, found.uid, found.gid, found.size as u32])
    }

    /// Only times and sizes count, since a mount shows the host's files with other owners and numbers. The real git
    /// marks an entry that it doubts with a size of 0.
    pub fn matches(&self, found: &Metadata, item: Item) -> bool {
        let now = Stamp::of(found).0;
        self.0[..4] == now[..4] && self.0[9] == now[9] && (now[9] > 0 || item.id == EMPTY_BLOB)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Entry {
    pub item: Item,
    pub stamp: Stamp,
    /// Both words of flags, without the stage and the length.
    pub flags: u32,
}

impl Entry {
    pub const ASSUMED: u32 = 0x8000_0000;
    pub const SKIPPED: u32 = 0x4000;
    pub const INTENDED: u32 = 0x2000;

    /// One whose file has not been looked at.
    pub fn new(item: Item) -> Entry {
        Entry { item, stamp: Stamp::default(), flags: 0 }
    }

    pub fn is_trusted(&self) -> bool {
        self.flags & (Entry::ASSUMED | Entry::SKIPPED) != 0
    }

    pub fn is_intended(&self) -> bool {
        self.flags & Entry::INTENDED != 0
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Merged(Entry),
    /// The base, ours and theirs.
    Conflict([Item; 3]),
}

#[derive(Clone)]
pub struct Index {
    slots: BTreeMap<Vec<u8>, Slot>,
    /// The checksum of the file that was read.
    origin: Vec<u8>,
    charge: Charge,
}

fn next_entry(rest: &mut &[u8], version: u8, path: &mut Vec<u8>) -> Option<(Entry, usize)> {
    let (before, fixed) = (rest.len(), rest.split_off(..FIXED)?);
    let mut stamp = Stamp(std::array::from_fn(|index| u32::from_be_bytes(fixed.as_chunks().0[index])));
    let flags = u16::from_be_bytes([fixed[60], fixed[61]]);
    let extended = if flags & 0x4000 != 0 { u16::from_be_bytes(*rest.split_off(..2)?.first_chunk()?) } else { 0 };
    path.truncate(if version == 4 { path.len().checked_sub(read_distance(rest)? as usize)? } else { 0 });
    path.extend(rest.split_off(..rest.find_byte(0)?)?);
    rest.split_off(..if version == 4 { 1 } else { 8 - (before - rest.len()) % 8 })?;
    let item = Item::new(std::mem::take(&mut stamp.0[6]), Id::from_bytes_or_panic(&fixed[40..60]));
    Some((
        Entry { item, stamp, flags: u32::from(flags & 0x8000) << 16 | u32::from(extended) },
        usize::from(flags >> 12 & 3),
    ))
}

/// Whether a path may be put in the work tree: it leads neither out of it nor into git's own files.
pub fn is_safe(path: &[u8], mode: u32) -> bool {
    use gix_validate::path::component;
    let options = component::Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    let last = (mode == Item::LINK).then_some(component::Mode::Symlink);
    let is_plain = |name: &[u8]| name.first().is_some_and(|first| first.is_ascii() && !b".gG".contains(first));
    path.rsplit_str("/").enumerate().all(|(index, name)| {
        is_plain(name)
            || !matches!(name, b"." | b"..") && component(name.as_bstr(), last.filter(|_| index == 0), options).is_ok()
    })
}

impl Git<'_> {
    fn index_path(&self) -> Vec<u8> {
        self.variable("GIT_INDEX_FILE").map_or_else(|| self.path("index"), <[u8]>::to_vec)
    }
}

impl Index {
    pub fn empty() -> Index {
        Index { slots: BTreeMap::new(), origin: Vec::new(), charge: Charge::noted(0) }
    }

    pub fn load(git: &Git) -> Result<Index> {
        let path = git.index_path();
        let Some(found) = git.process.stat(&path).if_there("cannot read", &path)?.filter(|_| git.exists()) else {
            return Ok(Index::empty());
        };
        let bytes = git.process.read_file(&path).about("cannot read", &path)?;
        let corrupt = || fatal!["index file corrupt: ", path];
        let (body, sum) = bytes.split_last_chunk::<20>().ok_or_else(corrupt)?;
        git.tick(body.len() / 16)?;
        let (&[b'D', b'I', b'R', b'C', 0, 0, 0, version @ 2..=4, a, b, c, d], mut rest) =
            body.split_first_chunk().ok_or_else(corrupt)?
        else {
            return Err(corrupt());
        };
        if *sum != [0; 20] && checksum(&[body]).as_slice() != sum {
            return Err(corrupt());
        }
        let (mut slots, mut name, mut charge) = (Vec::<(Vec<u8>, Slot)>::new(), Vec::new(), Charge::noted(0));
        let (written, mut is_sound) = (split(found.modified), true);
        for _ in 0..u32::from_be_bytes([a, b, c, d]) {
            let (mut entry, stage) = next_entry(&mut rest, version, &mut name).ok_or_else(corrupt)?;
            charge.grow(ENTRY_CHARGE + name.len())?;
            // A file that is no older than the index may have changed again within the same tick of the clock.
            if entry.stamp.0[2..4] >= written[..] {
                entry.stamp = Stamp::default();
            }
            if let (Some((last, Slot::Conflict(items))), 1..) = (slots.last_mut(), stage)
                && *last == name
            {
                items[stage - 1] = entry.item;
                continue;
            }
            is_sound &= slots.last().is_none_or(|last| last.0 < name) && is_safe(&name, entry.item.mode);
            let items = std::array::from_fn(|index| if index + 1 == stage { entry.item } else { Item::NONE });
            slots.push((name.clone(), if stage == 0 { Slot::Merged(entry) } else { Slot::Conflict(items) }));
        }
        while let Some((&[ref signature @ .., a, b, c, d], after)) = rest.split_first_chunk::<8>() {
            match signature {
                b"link" => return Err(unsupported!["a split index"]),
                b"sdir" => return Err(unsupported!["a sparse index"]),
                [b'A'..=b'Z', ..] => {
                    rest = after.get(u32::from_be_bytes([a, b, c, d]) as usize..).ok_or_else(corrupt)?
                }
                _ => return Err(unsupported!["the index extension ", signature.escape_ascii().to_string()]),
            }
        }
        if is_sound {
            Ok(Index { slots: slots.into_iter().collect(), origin: sum.to_vec(), charge })
        } else {
            Err(corrupt())
        }
    }

    fn to_bytes(&self) -> Result<Buffer> {
        let version = if self.entries().any(|(_, entry)| entry.flags & 0xffff != 0) { 3 } else { 2 };
        let mut bytes = Buffer::from_slice(&[b'D', b'I', b'R', b'C', 0, 0, 0, version, 0, 0, 0, 0])?;
        let mut count = 0u32;
        for (path, stage, Entry { item, mut stamp, flags }) in self.stages() {
            stamp.0[6] = item.mode;
            let (start, is_extended) = (bytes.len(), flags & 0xffff != 0);
            let first = (flags >> 16) as u16
                | u16::from(is_extended) << 14
                | (stage as u16) << 12
                | path.len().min(0xfff) as u16;
            let extended = (flags as u16).to_be_bytes();
            let parts = [
                stamp.0.map(u32::to_be_bytes).as_flattened(),
                item.id.as_slice(),
                &first.to_be_bytes(),
                &extended[..2 * usize::from(is_extended)],
                path,
            ]
            .concat();
            bytes.extend(&parts)?;
            bytes.resize(start + (parts.len() + 8) / 8 * 8, 0)?;
            count += 1;
        }
        bytes[8..12].copy_from_slice(&count.to_be_bytes());
        bytes.extend(checksum(&[&bytes]).as_slice())?;
        Ok(bytes)
    }

    /// Fails if another process has written the index since this was read.
    pub fn save(&mut self, git: &Git) -> Result {
        let (bytes, path) = (self.to_bytes()?, git.index_path());
        git.tick(bytes.len() / 16)?;
        git.locked("index", || {
            let now = git.process.read_file(&path).if_there("cannot read", &path)?.unwrap_or_default();
            if now[now.len().saturating_sub(20)..] != self.origin {
                return Err(fatal!["Unable to write '", path, "': another git process has changed it."]);
            } else if *now != *bytes && git.variable("GIT_INDEX_FILE").is_some() {
                git.process.write_file(&path, &bytes).about("unable to write", &path)?;
            } else if *now != *bytes {
                git.write("index", &bytes)?;
            }
            Ok(())
        })?;
        self.origin = bytes[bytes.len() - 20..].to_vec();
        Ok(())
    }

    /// Like [`Index::save`], where what has been written since was our own doing.
    pub fn replace(&mut self, git: &Git) -> Result {
        let now = git.process.read_file(&git.index_path()).unwrap_or_default();
        self.origin = now[now.len().saturating_sub(20)..].to_vec();
        self.save(git)
    }

    pub fn slots(&self) -> impl Iterator<Item = (&[u8], &Slot)> {
        self.slots.iter().map(|(path, slot)| (&path[..], slot))
    }

    /// Those that are not in conflict.
    pub fn entries(&self) -> impl Iterator<Item = (&[u8], &Entry)> {
        self.slots().filter_map(|(path, slot)| if let Slot::Merged(entry) = slot { Some((path, entry)) } else { None })
    }

    pub fn conflicts(&self) -> impl Iterator<Item = (&[u8], [Item; 3])> {
        self.slots()
            .filter_map(|(path, slot)| if let Slot::Conflict(items) = slot { Some((path, *items)) } else { None })
    }

    pub fn has_conflicts(&self) -> bool {
        self.conflicts().next().is_some()
    }

    /// As they are stored.
    pub fn stages(&self) -> impl Iterator<Item = (&[u8], usize, Entry)> {
        self.slots().flat_map(|(path, slot)| {
            let entries = match slot {
                Slot::Merged(entry) => [Some(*entry), None, None, None],
                Slot::Conflict(items) => {
                    [Item::NONE, items[0], items[1], items[2]].map(|item| item.exists().then(|| Entry::new(item)))
                }
            };
            entries.into_iter().enumerate().filter_map(move |(stage, entry)| Some((path, stage, entry?)))
        })
    }

    pub fn matching(&self, git: &Git, pathspec: &Pathspec) -> Vec<(Vec<u8>, Slot)> {
        self.slots()
            .filter(|(path, _)| pathspec.matches(git, path))
            .map(|(path, slot)| (path.to_vec(), *slot))
            .collect()
    }

    pub fn slot(&self, path: &[u8]) -> Option<&Slot> {
        self.slots.get(path)
    }

    pub fn entry(&self, path: &[u8]) -> Option<Entry> {
        if let Slot::Merged(entry) = self.slot(path)? { Some(*entry) } else { None }
    }

    pub fn stage(&self, path: &[u8], stage: usize) -> Item {
        match (self.slot(path), stage) {
            (Some(Slot::Merged(entry)), 0) => entry.item,
            (Some(Slot::Conflict(items)), 1..) => items[stage - 1],
            _ => Item::NONE,
        }
    }

    /// What lies below a directory, whose name ends in a slash.
    pub fn below<'a>(&'a self, directory: &'a [u8]) -> impl Iterator<Item = (&'a [u8], &'a Slot)> {
        let later = self.slots.range::<[u8], _>((Bound::Included(directory), Bound::Unbounded));
        later.take_while(move |(path, _)| path.starts_with(directory)).map(|(path, slot)| (&path[..], slot))
    }

    pub fn remove(&mut self, path: &[u8]) {
        self.slots.remove(path);
    }

    /// Takes out whatever would make the path both a file and a directory.
    pub fn put(&mut self, path: &[u8], slot: Slot) -> Result {
        if let Some(old) = self.slots.get_mut(path) {
            *old = slot;
            return Ok(());
        } else if !is_safe(path, if let Slot::Merged(entry) = slot { entry.item.mode } else { 0 }) {
            return Err(fatal!["invalid path '", path, "'"]);
        }
        if let Slot::Merged(_) = slot {
            let inner = Vec::from_iter(self.below(&cat![path, "/"]).map(|(path, _)| path.to_vec()));
            inner.iter().map(Vec::as_slice).chain(ancestors(path)).for_each(|other| self.remove(other));
        }
        self.charge.grow(ENTRY_CHARGE + path.len())?;
        self.slots.insert(path.to_vec(), slot);
        Ok(())
    }

    /// Makes a path hold an item, or nothing. What is known of its file stays if the item does.
    pub fn set(&mut self, path: &[u8], item: Item) -> Result {
        match self.entry(path) {
            _ if !item.exists() => self.remove(path),
            Some(entry) if entry.item == item && !entry.is_intended() => {}
            old => self.put(
                path,
                Slot::Merged(Entry { flags: old.map_or(0, |old| old.flags & Entry::SKIPPED), ..Entry::new(item) }),
            )?,
        }
        Ok(())
    }

    /// Makes a path hold what the work tree has there.
    pub fn stage_file(&mut self, git: &Git, path: &[u8]) -> Result {
        let old = Some(self.stage(path, 0)).filter(|item| item.exists()).unwrap_or(self.stage(path, 2));
        let found = git
            .examine(path)?
            .map(|found| git.hash_path(path, &found, old, true).map(|item| (item, Stamp::of(&found))))
            .transpose()?;
        match found.filter(|found| found.0.exists()) {
            Some((item, stamp)) => self.put(path, Slot::Merged(Entry { item, stamp, flags: 0 }))?,
            None => self.remove(path),
        }
        Ok(())
    }

    /// The tree of what is staged, without the paths in conflict. Unless it `stores`, the tree lasts only for this run.
    pub fn tree(&self, git: &Git, stores: bool) -> Result<Id> {
        let entries = Vec::from_iter(
            self.entries().filter(|(_, entry)| !entry.is_intended()).map(|(path, entry)| (path, entry.item)),
        );
        build_tree(git, &entries, 0, stores)
    }
}

/// `entries` are sorted by path, and share their first `depth` bytes.
pub fn build_tree(git: &Git, mut entries: &[(&[u8], Item)], depth: usize, stores: bool) -> Result<Id> {
    git.process.check_stack()?;
    git.tick(entries.len())?;
    let mut own = Vec::new();
    while let Some(&(path, item)) = entries.first() {
        let Some(slash) = path[depth..].find_byte(b'/').map(|slash| depth + slash) else {
            own.push((&path[depth..], item));
            entries = &entries[1..];
            continue;
        };
        let (inner, rest) = entries.split_at(entries.partition_point(|other| other.0.starts_with(&path[..=slash])));
        own.push((&path[depth..slash], Item { mode: Item::TREE, id: build_tree(git, inner, slash + 1, stores)? }));
        entries = rest;
    }
    let bytes = tree_bytes(own)?;
    if stores { git.store.write(Kind::Tree, &bytes) } else { Ok(git.store.imagine(Kind::Tree, bytes)) }
}
