//! Packs on their way in and out.

use sha1::{Digest, Sha1};
use tellin_kernel::Fd;

use super::pack::{Base, INDEX_HEADER, KINDS, Pack, read_span};
use super::{Store, checksum, deflate, hash};
use crate::prelude::*;

const BLOCK: usize = 1 << 16;

/// The number that a delta and a version 4 index use for a distance back.
pub fn read_distance(bytes: &mut &[u8]) -> Option<u64> {
    let mut distance = 0u64;
    loop {
        let byte = *bytes.split_off_first()?;
        distance |= u64::from(byte & 127);
        if byte < 128 {
            return Some(distance);
        }
        distance = (distance + 1).checked_mul(128).filter(|distance| *distance < 1 << 56)?;
    }
}

/// A pack that is being received.
pub struct Arrival {
    path: Vec<u8>,
    fd: Fd,
    size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    id: Id,
    offset: u64,
    crc: u32,
}

impl Store<'_> {
    /// Gives `write` a pack of these objects, with no deltas.
    pub fn send(&self, ids: &[Id], write: &mut dyn FnMut(&[u8]) -> Result) -> Result {
        let mut hasher = Sha1::new();
        let mut put = |bytes: &[u8]| {
            hasher.update(bytes);
            write(bytes)
        };
        put(&[&b"PACK\0\0\0\x02"[..], &(ids.len() as u32).to_be_bytes()].concat())?;
        for id in ids {
            let object = self.read(*id)?;
            let code = KINDS.iter().position(|kind| *kind == object.kind).unwrap_or(0) as u8 + 1;
            let (mut head, mut size) = (vec![code << 4 | object.data.len() as u8 & 15], object.data.len() >> 4);
            while size > 0 {
                head.iter_mut().for_each(|byte| *byte |= 128);
                head.push(size as u8 & 127);
                size >>= 7;
            }
            put(&head)?;
            put(&deflate(self.process, &[&object.data])?)?;
        }
        write(&hasher.finalize())
    }

    /// Stores the pack that `fill` writes, if it is sound and needs nothing outside itself.
    pub fn receive(&self, fill: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result) -> Result) -> Result {
        let (path, fd) = self.temporary(0o444)?;
        let mut arrival = Arrival { path, fd, size: 0 };
        let filled = fill(&mut |bytes| {
            arrival.size += bytes.len() as u64;
            Ok(self.process.write(fd, bytes)?)
        });
        let indexed = filled.and_then(|()| self.index(&arrival));
        self.cache.clear();
        self.process.close(fd)?;
        let Ok(Some((name, index))) = &indexed else {
            self.process.unlink(&arrival.path)?;
            return indexed.map(drop);
        };
        let stem = cat![self.common_directory, "/objects/pack/pack-", name];
        self.move_into_place(&arrival.path, &cat![stem, ".pack"])?;
        self.place(&cat![stem, ".idx"], index, 0o444)?;
        self.packs.take();
        Ok(())
    }

    fn each_block(&self, fd: Fd, span: std::ops::Range<u64>, mut visit: impl FnMut(&[u8])) -> Result {
        for start in span.clone().step_by(BLOCK) {
            visit(&read_span(self.process, fd, start, BLOCK.min((span.end - start) as usize))?);
        }
        Ok(())
    }

    /// The pack's name and its index, unless it is empty.
    fn index(&self, &Arrival { fd, size, ref path }: &Arrival) -> Result<Option<(Id, Buffer)>> {
        let corrupt = |what: &str| fatal!["the pack that was received ", what];
        let (mut hasher, end) = (Sha1::new(), size.checked_sub(20).ok_or_else(|| corrupt("is cut short"))?);
        self.each_block(fd, 0..end, |block| hasher.update(block))?;
        let name = Id::from_bytes_or_panic(&hasher.finalize());
        let head = read_span(self.process, fd, 0, 12)?;
        if *read_span(self.process, fd, end, 20)? != *name.as_slice() || !head.starts_with(b"PACK\0\0\0\x02") {
            return Err(corrupt("is corrupt, or is cut short"));
        }
        let (pack, mut charge) = (Pack::bare(path.clone(), fd), Charge::noted(0));
        let (mut rows, mut deltas, mut offset) = (Vec::new(), Vec::new(), 12);
        for _ in 0..u32::from_be_bytes(head.as_chunks().0[2]) {
            charge.grow(160)?;
            let stored = pack.stored(self.process, &self.cache, offset)?.ok_or_else(|| corrupt("has a bad object"))?;
            let mut crc = crc32fast::Hasher::new();
            self.each_block(fd, offset..stored.end, |block| crc.update(block))?;
            let row = Row { id: NULL, offset, crc: crc.finalize() };
            match stored.base {
                Base::None(kind) => rows.push(Row { id: hash(kind, &stored.data), ..row }),
                _ => deltas.push(row),
            }
            offset = stored.end;
        }
        // A delta that names its base may come before it, and then waits for the next round.
        while !deltas.is_empty() {
            let (mut known, before) = (HashMap::from_iter(rows.iter().map(|row| (row.id, row.offset))), deltas.len());
            for row in std::mem::take(&mut deltas) {
                let Some(object) =
                    pack.read(self.process, &self.cache, row.offset, &|id| Ok(known.get(&id).copied()))?
                else {
                    deltas.push(row);
                    continue;
                };
                self.process.tick(object.data.len() / 64)?;
                let id = hash(object.kind, &object.data);
                known.insert(id, row.offset);
                rows.push(Row { id, ..row });
            }
            if deltas.len() == before {
                return Err(corrupt("has unresolved deltas"));
            }
        }
        match (offset == end, rows.is_empty()) {
            (false, _) => Err(corrupt("has junk at the end")),
            (true, true) => Ok(None),
            (true, false) => Ok(Some((name, index_bytes(rows, name)?))),
        }
    }
}

fn index_bytes(mut rows: Vec<Row>, name: Id) -> Result<Buffer> {
    rows.sort_unstable();
    let (mut bytes, mut large) = (Buffer::from_slice(INDEX_HEADER)?, Vec::new());
    for first in 0..=255 {
        bytes.extend(&(rows.partition_point(|row| row.id.as_slice()[0] <= first) as u32).to_be_bytes())?;
    }
    rows.iter().try_for_each(|row| bytes.extend(row.id.as_slice()))?;
    rows.iter().try_for_each(|row| bytes.extend(&row.crc.to_be_bytes()))?;
    for row in &rows {
        let is_small = row.offset < 1 << 31;
        bytes.extend(&if is_small { row.offset as u32 } else { 1 << 31 | (large.len() / 8) as u32 }.to_be_bytes())?;
        large.extend(row.offset.to_be_bytes().into_iter().filter(|_| !is_small));
    }
    bytes.extend(&[&large, name.as_slice()].concat())?;
    bytes.extend(checksum(&[&bytes]).as_slice())?;
    Ok(bytes)
}
