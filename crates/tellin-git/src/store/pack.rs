//! Reading a pack and its index, each only in part.

use std::cell::{Cell, OnceCell, RefCell};

use flate2::Decompress;
use tellin_kernel::{Fd, OpenFlags, Process, memory};

use super::zlib::Inflation;
use super::{Object, apply_delta};
use crate::prelude::*;

pub(super) const INDEX_HEADER: &[u8] = b"\xfftOc\0\0\0\x02";
const TABLES: u64 = 8 + 4 * 256;
const WINDOW: u64 = 16 << 10;
const LARGEST_CACHE: usize = 32 << 20;
/// git makes no chain longer than 4,095, so a longer one is a loop.
const LONGEST_CHAIN: usize = 10_000;

/// The objects whose names start with one byte.
struct Bucket {
    ids: Rc<[Id]>,
    offsets: Buffer,
    _charge: Charge,
}

pub(super) struct Pack {
    pub(super) path: Vec<u8>,
    data: Fd,
    index: Fd,
    /// For each byte, how many names start with it or a lower one.
    fan: Vec<u32>,
    buckets: Vec<OnceCell<Bucket>>,
}

/// Recent blocks of the packs' files, and recent objects, by descriptor and offset. It is emptied when full.
#[derive(Default)]
pub(super) struct Cache {
    windows: RefCell<HashMap<(Fd, u64), Rc<Buffer>>>,
    objects: RefCell<HashMap<(Fd, u64), Object>>,
    size: Cell<usize>,
    inflater: RefCell<Option<Decompress>>,
}

impl Cache {
    fn make_room(&self, size: usize) {
        self.size.set(self.size.get() + size + 128);
        if self.size.get() > LARGEST_CACHE.min(memory::available()) {
            self.clear();
        }
    }

    pub(super) fn clear(&self) {
        drop((self.windows.take(), self.objects.take(), self.size.take()));
    }
}

pub(super) enum Base {
    None(Kind),
    At(u64),
    Named(Id),
}

/// One entry as it is stored.
pub(super) struct Stored {
    pub(super) base: Base,
    pub(super) data: Buffer,
    pub(super) end: u64,
}

pub(super) const KINDS: [Kind; 4] = [Kind::Commit, Kind::Tree, Kind::Blob, Kind::Tag];

/// As much as there is.
pub(super) fn read_span(process: &Process, fd: Fd, offset: u64, length: usize) -> Result<Buffer> {
    let (mut bytes, mut filled) = (Buffer::new(), 0);
    bytes.resize(length, 0)?;
    while filled < length
        && let count @ 1.. = process.read_at(fd, &mut bytes[filled..], offset + filled as u64)?
    {
        filled += count;
    }
    bytes.truncate(filled);
    Ok(bytes)
}

fn parse_header(bytes: &mut &[u8], offset: u64) -> Option<(Base, usize)> {
    let mut byte = *bytes.split_off_first()?;
    let (code, mut size, mut shift) = (byte >> 4 & 7, usize::from(byte & 15), 4);
    while byte >= 128 {
        byte = *bytes.split_off_first().filter(|_| shift < 53)?;
        (size, shift) = (size | usize::from(byte & 127) << shift, shift + 7);
    }
    let base = match code {
        6 => Base::At(offset.checked_sub(super::packing::read_distance(bytes).filter(|distance| *distance > 0)?)?),
        7 => Base::Named(Id::from_bytes_or_panic(bytes.split_off(..20)?)),
        _ => Base::None(*KINDS.get(usize::from(code).checked_sub(1)?)?),
    };
    Some((base, size))
}

impl Pack {
    /// A pack that has no index yet.
    pub(super) fn bare(path: Vec<u8>, data: Fd) -> Pack {
        Pack { path, data, index: -1, fan: Vec::new(), buckets: Vec::new() }
    }

    /// `None` if the index has no pack beside it.
    pub(super) fn open(process: &Process, stem: &[u8]) -> Result<Option<Pack>> {
        let (path, index_path) = (cat![stem, ".pack"], cat![stem, ".idx"]);
        let open = |path: &[u8]| process.open(path, OpenFlags::READ | OpenFlags::CLOSE_ON_EXEC, 0);
        let Some(data) = open(&path).if_there("cannot open", &path)? else { return Ok(None) };
        let index = open(&index_path).about("cannot open", &index_path)?;
        let (head, size) = (read_span(process, index, 0, TABLES as usize)?, process.fstat(index)?.size);
        let fan = Vec::from_iter(
            head.strip_prefix(INDEX_HEADER)
                .unwrap_or_default()
                .as_chunks()
                .0
                .iter()
                .map(|bytes| u32::from_be_bytes(*bytes)),
        );
        if fan.len() != 256 || !fan.is_sorted() || size < TABLES + 28 * u64::from(fan[255]) + 40 {
            return Err(fatal!["index file ", index_path, " is corrupt, or is not of version 2"]);
        }
        let ending = read_span(process, data, process.fstat(data)?.size.saturating_sub(20), 20)?;
        if *ending != *read_span(process, index, size - 40, 20)? {
            return Err(fatal!["packfile ", path, " does not match index"]);
        }
        Ok(Some(Pack { path, data, index, fan, buckets: (0..256).map(|_| OnceCell::new()).collect() }))
    }

    pub(super) fn count(&self) -> u32 {
        self.fan[255]
    }

    fn load(&self, process: &Process, first: u8) -> Result<&Bucket> {
        let cell = &self.buckets[usize::from(first)];
        if let Some(bucket) = cell.get() {
            return Ok(bucket);
        }
        let start = first.checked_sub(1).map_or(0, |before| self.fan[usize::from(before)]);
        let (count, start) = ((self.fan[usize::from(first)] - start) as usize, u64::from(start));
        let (names, _charge) =
            (read_span(process, self.index, TABLES + 20 * start, 20 * count)?, Charge::new(20 * count)?);
        let offsets = read_span(process, self.index, TABLES + 24 * u64::from(self.count()) + 4 * start, 4 * count)?;
        let ids: Rc<[Id]> = names.chunks_exact(20).map(Id::from_bytes_or_panic).collect();
        if offsets.len() != 4 * ids.len() || !ids.is_sorted() || ids.iter().any(|id| id.as_slice()[0] != first) {
            return Err(fatal!["the index of packfile ", self.path, " is corrupt"]);
        }
        Ok(cell.get_or_init(|| Bucket { ids, offsets, _charge }))
    }

    pub(super) fn bucket(&self, process: &Process, first: u8) -> Result<Rc<[Id]>> {
        self.load(process, first).map(|bucket| bucket.ids.clone())
    }

    pub(super) fn find(&self, process: &Process, id: Id) -> Result<Option<u64>> {
        let bucket = self.load(process, id.as_slice()[0])?;
        let Ok(place) = bucket.ids.binary_search(&id) else { return Ok(None) };
        let offset = u64::from(u32::from_be_bytes(bucket.offsets.as_chunks().0[place]));
        let Some(large) = offset.checked_sub(1 << 31) else { return Ok(Some(offset)) };
        let bytes = read_span(process, self.index, TABLES + 28 * u64::from(self.count()) + 8 * large, 8)?;
        Ok(Some(bytes.first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes) & (u64::MAX >> 2))))
    }

    /// The block that holds `offset`, and where in it that is. Blocks overlap, so that no header is split.
    fn window(&self, process: &Process, cache: &Cache, offset: u64) -> Result<(Rc<Buffer>, usize)> {
        let key = (self.data, offset - offset % WINDOW);
        let known = cache.windows.borrow().get(&key).cloned();
        let block = match known {
            Some(block) => block,
            None => {
                let block = Rc::new(read_span(process, self.data, key.1, WINDOW as usize + 64)?);
                cache.make_room(block.len());
                cache.windows.borrow_mut().entry(key).or_insert(block).clone()
            }
        };
        let start = block.len().min((offset % WINDOW) as usize);
        Ok((block, start))
    }

    /// `None` if it is damaged.
    pub(super) fn stored(&self, process: &Process, cache: &Cache, offset: u64) -> Result<Option<Stored>> {
        let (block, start) = self.window(process, cache, offset)?;
        let mut rest = &block[start..];
        let Some((base, size)) = parse_header(&mut rest, offset) else { return Ok(None) };
        let stream = offset + (block.len() - start - rest.len()) as u64;
        let (mut state, mut inflation) =
            (cache.inflater.take().unwrap_or_else(|| Decompress::new(true)), Inflation::default());
        let mut is_done = inflation.feed(process, &mut state, rest, size)?;
        while is_done == Some(false) {
            let (block, start) = self.window(process, cache, stream + state.total_in())?;
            is_done =
                if start < block.len() { inflation.feed(process, &mut state, &block[start..], size)? } else { None };
        }
        let stored = Stored { base, data: inflation.output, end: stream + state.total_in() };
        state.reset(true);
        cache.inflater.replace(Some(state));
        Ok(is_done.and(Some(stored)).filter(|stored| stored.data.len() == size))
    }

    /// `None` if it is damaged, or if `locate` cannot find its base.
    pub(super) fn read(
        &self,
        process: &Process,
        cache: &Cache,
        mut offset: u64,
        locate: &dyn Fn(Id) -> Result<Option<u64>>,
    ) -> Result<Option<Object>> {
        let keep = |offset, object: &Object| {
            cache.make_room(object.data.len());
            cache.objects.borrow_mut().insert((self.data, offset), object.clone());
        };
        let mut deltas = Vec::new();
        let mut object = loop {
            if let Some(object) = cache.objects.borrow().get(&(self.data, offset)) {
                break object.clone();
            }
            let Some(Stored { base, data, .. }) = self.stored(process, cache, offset)? else { return Ok(None) };
            let next = match base {
                Base::None(kind) => {
                    let object = Object { kind, data: Rc::new(data) };
                    if kind == Kind::Tree || !deltas.is_empty() {
                        keep(offset, &object);
                    }
                    break object;
                }
                Base::At(offset) => Some(offset),
                Base::Named(id) => locate(id)?,
            };
            let Some(next) = next.filter(|_| deltas.len() < LONGEST_CHAIN) else { return Ok(None) };
            deltas.push((std::mem::replace(&mut offset, next), data));
        };
        while let Some((offset, delta)) = deltas.pop() {
            let Some(data) = apply_delta(process, &object.data, &delta)? else { return Ok(None) };
            object.data = Rc::new(data);
            keep(offset, &object);
        }
        Ok(Some(object))
    }
}
