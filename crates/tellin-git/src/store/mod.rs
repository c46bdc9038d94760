//! The object database.

mod delta;
mod objects;
mod pack;
pub mod packing;
mod zlib;

use std::cell::{Cell, OnceCell, RefCell};

pub use delta::apply_delta;
pub use gix_hash::ObjectId as Id;
pub use gix_object::Kind;
pub use objects::{Commit, Item, tree_bytes};
use sha1::{Digest, Sha1};
use tellin_kernel::{OpenFlags, Process};
pub use zlib::{deflate, inflate};

use self::pack::Pack;
use crate::prelude::*;
use crate::repository::make_directories;

pub const NULL: Id = Id::null(gix_hash::Kind::Sha1);
pub const EMPTY_TREE: Id = Id::empty_tree(gix_hash::Kind::Sha1);
pub const EMPTY_BLOB: Id = Id::empty_blob(gix_hash::Kind::Sha1);
const MOST_ALTERNATES: usize = 16;

#[derive(Clone)]
pub struct Object {
    pub kind: Kind,
    pub data: Rc<Buffer>,
}

pub struct Store<'p> {
    process: &'p Process,
    common_directory: Vec<u8>,
    /// Our own first, and then the alternates.
    directories: Vec<Vec<u8>>,
    packs: RefCell<Option<Rc<[Pack]>>>,
    cache: pack::Cache,
    /// Objects that are only for this run.
    imagined: RefCell<HashMap<Id, Object>>,
    /// The loose objects by their first byte, as far as they have been listed.
    listed: RefCell<HashMap<u8, Rc<[Id]>>>,
    commits: RefCell<HashMap<Id, Rc<Commit>>>,
    shallow: OnceCell<HashSet<Id>>,
    temporaries: Cell<u32>,
}

pub fn parse_id(hex: &[u8]) -> Option<Id> {
    Id::from_hex(hex).ok()
}

fn header(kind: Kind, size: usize) -> Vec<u8> {
    cat![kind, " ", size, "\0"]
}

pub fn checksum(parts: &[&[u8]]) -> Id {
    Id::from_bytes_or_panic(&parts.iter().fold(Sha1::new(), Sha1::chain_update).finalize())
}

pub fn hash(kind: Kind, data: &[u8]) -> Id {
    checksum(&[&header(kind, data.len()), data])
}

fn loose_path(directory: &[u8], id: Id) -> Vec<u8> {
    let hex = id.to_string();
    cat![directory, "/", &hex[..2], "/", &hex[2..]]
}

impl<'p> Store<'p> {
    pub fn new(process: &'p Process, common_directory: &[u8]) -> Result<Store<'p>> {
        let mut directories =
            Vec::from_iter((!common_directory.is_empty()).then(|| cat![common_directory, "/objects"]));
        for index in 0..MOST_ALTERNATES {
            let Some(base) = directories.get(index).cloned() else { break };
            let Ok(text) = process.read_file(&cat![base, "/info/alternates"]) else { continue };
            let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with(b"#")).take(MOST_ALTERNATES);
            directories
                .extend(lines.map(|line| if line.starts_with(b"/") { line.to_vec() } else { cat![base, "/", line] }));
        }
        Ok(Store {
            process,
            common_directory: common_directory.to_vec(),
            directories,
            packs: RefCell::default(),
            cache: pack::Cache::default(),
            imagined: RefCell::default(),
            listed: RefCell::default(),
            commits: RefCell::default(),
            shallow: OnceCell::new(),
            temporaries: Cell::new(0),
        })
    }

    fn packs(&self) -> Result<Rc<[Pack]>> {
        if let Some(packs) = &*self.packs.borrow() {
            return Ok(packs.clone());
        }
        let mut packs = Vec::new();
        for directory in self.directories.iter().map(|directory| cat![directory, "/pack"]) {
            for entry in self.process.read_dir(&directory).if_there("unable to open", &directory)?.unwrap_or_default() {
                let Some(stem) = entry.name.strip_suffix(b".idx") else { continue };
                packs.extend(Pack::open(self.process, &cat![directory, "/", stem])?);
            }
        }
        packs.sort_by_key(|pack| std::cmp::Reverse(pack.count()));
        Ok(self.packs.borrow_mut().insert(packs.into()).clone())
    }

    fn find_packed<T>(&self, id: Id, found: impl FnOnce(&Pack, u64) -> Result<T>) -> Result<Option<T>> {
        for pack in self.packs()?.iter() {
            if let Some(offset) = pack.find(self.process, id)? {
                return found(pack, offset).map(Some);
            }
        }
        Ok(None)
    }

    /// Whether it is on the disk.
    pub fn has(&self, id: Id) -> Result<bool> {
        let is_loose =
            || self.directories.iter().any(|directory| self.process.lstat(&loose_path(directory, id)).is_ok());
        Ok(self.find_packed(id, |_, _| Ok(()))?.is_some() || is_loose())
    }

    pub fn find(&self, id: Id) -> Result<Option<Object>> {
        self.process.tick(8)?;
        if let Some(object) = self.imagined.borrow().get(&id) {
            return Ok(Some(object.clone()));
        } else if id == EMPTY_TREE {
            return Ok(Some(Object { kind: Kind::Tree, data: Rc::default() }));
        }
        let read = |pack: &Pack, offset| {
            let object = pack.read(self.process, &self.cache, offset, &|id| pack.find(self.process, id))?;
            object.ok_or_else(|| fatal!["packed object ", id, " (stored in ", pack.path, ") is corrupt"])
        };
        if let Some(object) = self.find_packed(id, read)? {
            return Ok(Some(object));
        }
        for path in self.directories.iter().map(|directory| loose_path(directory, id)) {
            if let Some(bytes) = self.process.read_file(&path).if_there("unable to open loose object", &path)? {
                let object = self.unpack_loose(&bytes)?.filter(|object| hash(object.kind, &object.data) == id);
                return object
                    .map(Some)
                    .ok_or_else(|| fatal!["loose object ", id, " (stored in ", path, ") is corrupt"]);
            }
        }
        Ok(None)
    }

    fn unpack_loose(&self, bytes: &[u8]) -> Result<Option<Object>> {
        let Some(mut data) = inflate(self.process, bytes, usize::MAX)? else { return Ok(None) };
        let kind = data.split_once_str(" ").and_then(|(kind, _)| Kind::from_bytes(kind).ok());
        let (Some(kind), Some(end)) = (kind, data.find_byte(0)) else { return Ok(None) };
        data.drain_front(end + 1);
        Ok(Some(Object { kind, data: Rc::new(data) }))
    }

    pub fn read(&self, id: Id) -> Result<Object> {
        self.find(id)?.ok_or_else(|| fatal!["bad object ", id])
    }

    pub fn read_as(&self, id: Id, kind: Kind) -> Result<Rc<Buffer>> {
        match self.read(id)? {
            object if object.kind == kind => Ok(object.data),
            object => Err(fatal!["object ", id, " is a ", object.kind, ", not a ", kind]),
        }
    }

    /// Makes an object readable for the rest of this run, and writes nothing.
    pub fn imagine(&self, kind: Kind, data: Buffer) -> Id {
        let id = hash(kind, &data);
        self.imagined.borrow_mut().entry(id).or_insert_with(|| Object { kind, data: Rc::new(data) });
        id
    }

    pub fn write(&self, kind: Kind, data: &[u8]) -> Result<Id> {
        self.process.tick(data.len() / 64)?;
        let id = hash(kind, data);
        if !self.has(id)? {
            let directory = self.directories.first().ok_or_else(|| fatal!["not a git repository"])?;
            self.place(&loose_path(directory, id), &deflate(self.process, &[&header(kind, data.len()), data])?, 0o444)?;
            self.listed.borrow_mut().remove(&id.as_slice()[0]);
        }
        Ok(id)
    }

    /// Opens a new file where the real git expects, and in time removes, what an interrupted run has left.
    fn temporary(&self, mode: u32) -> Result<(Vec<u8>, i32)> {
        loop {
            let number = self.temporaries.replace(self.temporaries.get() + 1);
            let path = cat![self.common_directory, "/objects/tmp_obj_", self.process.pid(), "_", number];
            match self.process.open(
                &path,
                OpenFlags::READ | OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE,
                mode,
            ) {
                Err(Errno::EEXIST) => {}
                opened => return opened.about("unable to create", &path).map(|fd| (path, fd)),
            }
        }
    }

    fn move_into_place(&self, temporary: &[u8], path: &[u8]) -> Result {
        let mut moved = self.process.rename(temporary, path);
        if moved == Err(Errno::ENOENT) {
            make_directories(self.process, parent(path))?;
            moved = self.process.rename(temporary, path);
        }
        moved.inspect_err(|_| _ = self.process.unlink(temporary)).about("unable to write", path)
    }

    /// Writes a file in the repository's directory, whole or not at all.
    pub fn place(&self, path: &[u8], bytes: &[u8], mode: u32) -> Result {
        let (temporary, fd) = self.temporary(mode)?;
        self.process.write(fd, bytes).and(self.process.close(fd)).about("unable to write", path)?;
        self.move_into_place(&temporary, path)
    }

    /// The objects whose first byte is this, in sorted groups.
    fn buckets(&self, first: u8) -> Result<Vec<Rc<[Id]>>> {
        if !self.listed.borrow().contains_key(&first) {
            let (hex, mut ids) = (format!("{first:02x}"), Vec::new());
            for path in self.directories.iter().map(|directory| cat![directory, "/", hex]) {
                let entries = self.process.read_dir(&path).if_there("unable to open", &path)?.unwrap_or_default();
                ids.extend(entries.iter().filter_map(|entry| parse_id(&cat![hex, entry.name])));
            }
            ids.sort();
            self.listed.borrow_mut().insert(first, ids.into());
        }
        let loose = self.listed.borrow()[&first].clone();
        self.packs()?.iter().map(|pack| pack.bucket(self.process, first)).chain([Ok(loose)]).collect()
    }

    /// The objects whose names start with at least two hexadecimal digits.
    pub fn with_prefix(&self, hex: &[u8]) -> Result<BTreeSet<Id>> {
        let bound = |digit: &str| parse_id(&cat![hex, digit.repeat(40usize.saturating_sub(hex.len()))]);
        let (Some(low), Some(high)) = (bound("0"), bound("f")) else { return Ok(BTreeSet::new()) };
        let buckets = self.buckets(low.as_slice()[0])?;
        let within =
            |ids: &Rc<[Id]>| ids[ids.partition_point(|id| *id < low)..ids.partition_point(|id| *id <= high)].to_vec();
        Ok(buckets.iter().flat_map(within).collect())
    }

    /// As many digits as git would give a repository of this size.
    pub fn usual_abbreviation(&self) -> Result<usize> {
        let count: u64 = self.packs()?.iter().map(|pack| u64::from(pack.count())).sum();
        Ok(((64 - count.leading_zeros() as usize).div_ceil(2)).max(7))
    }

    /// The shortest name of at least `length` digits that no other object has.
    pub fn abbreviate(&self, id: Id, length: usize) -> Result<String> {
        let mut hex = id.to_string();
        let mut length = length.clamp(4, 40);
        for ids in if length < 40 { self.buckets(id.as_slice()[0])? } else { Vec::new() } {
            let place = ids.partition_point(|other| *other < id);
            for other in ids[place.saturating_sub(1)..ids.len().min(place + 2)].iter().filter(|other| **other != id) {
                let same = id.as_slice().iter().zip(other.as_slice()).take_while(|(own, other)| own == other).count();
                length =
                    length.max(2 * same + 1 + usize::from(id.as_slice()[same] >> 4 == other.as_slice()[same] >> 4));
            }
        }
        hex.truncate(length);
        Ok(hex)
    }

    /// The commits whose parents a shallow clone lacks.
    pub fn shallow(&self) -> &HashSet<Id> {
        self.shallow.get_or_init(|| {
            let text = self.process.read_file(&cat![self.common_directory, "/shallow"]).unwrap_or_default();
            text.lines().filter_map(parse_id).collect()
        })
    }

    pub fn set_shallow(&mut self, ids: HashSet<Id>) -> Result {
        let path = cat![self.common_directory, "/shallow"];
        if ids != *self.shallow() {
            let text = Vec::from_iter(BTreeSet::from_iter(&ids).into_iter().flat_map(|id| cat![id, "\n"]));
            if text.is_empty() {
                self.process.unlink(&path)?
            } else {
                self.place(&path, &text, 0o666)?
            }
            (self.shallow, self.commits) = (ids.into(), RefCell::default());
        }
        Ok(())
    }
}
