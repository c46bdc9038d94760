//! The headers of a zip file: its central directory, and the local header before each member's data.

use crate::archives::format::{little_endian, peek};
use crate::frame::*;
use std::io::SeekFrom;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Fd, FileKind, Process};
use tellin_text::time::Zone;
use tellin_text::time::jiff::{Timestamp, civil::DateTime};

pub const STORED: u16 = 0;
pub const DEFLATED: u16 = 8;
pub const BZIP2: u16 = 12;
pub const ENCRYPTED: u16 = 1;
/// The sizes and the CRC follow the data.
pub const DESCRIPTOR: u16 = 8;
pub const UNIX: u8 = 3;

const LOCAL: &[u8] = b"PK\x03\x04";
const CENTRAL: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";
const LARGE_END: &[u8] = b"PK\x06\x06";
const LOCATOR: &[u8] = b"PK\x06\x07";
const END_SIZE: usize = 22;
/// The zip64 record and its locator.
const LARGE_END_SIZE: usize = 76;

#[derive(Clone, Default)]
pub struct Entry {
    pub version: u8,
    pub system: u8,
    pub needed: u16,
    pub flags: u16,
    pub method: u16,
    /// MS-DOS's local date and time, in the high and low halves.
    pub stamp: u32,
    pub crc: u32,
    pub packed: u64,
    pub size: u64,
    pub is_text: bool,
    pub attributes: u32,
    pub offset: u64,
    pub name: Buffer,
    pub extra: Buffer,
    pub comment: Buffer,
}

#[derive(Default)]
pub struct Directory {
    pub entries: List<Entry>,
    pub comment: Buffer,
    /// How many bytes come before the archive proper.
    pub prefix: u64,
    pub file_size: u64,
}

pub enum Damage {
    System(Errno),
    NoEnd,
    Corrupt,
}

impl From<Errno> for Damage {
    fn from(errno: Errno) -> Damage {
        Damage::System(errno)
    }
}

/// Joins numbers, each with its size in bytes.
pub fn fields(signature: &[u8], numbers: &[(u64, usize)]) -> Vec<u8> {
    let bytes = numbers.iter().flat_map(|&(number, size)| number.to_le_bytes().into_iter().take(size));
    signature.iter().copied().chain(bytes).collect()
}

pub fn reader_at(process: &Process, fd: Fd, offset: u64) -> Result<Reader<'_>, Errno> {
    process.seek(fd, SeekFrom::Start(offset.min(i64::MAX as u64)))?;
    Ok(Reader::new(process, fd))
}

/// The MS-DOS stamp of a time, which is rounded up to an even second.
pub fn stamp(time: i128, zone: &Zone) -> u32 {
    let seconds = (time.div_euclid(SECOND).clamp(0, 4_354_000_000) as i64 + 1) & !1;
    let local = zone.zone.to_datetime(Timestamp::from_second(seconds).unwrap_or_default());
    let Ok(year) = u32::try_from(local.year() - 1980) else { return 0x21 << 16 };
    let parts =
        [(local.month(), 21), (local.day(), 16), (local.hour(), 11), (local.minute(), 5), (local.second() / 2, 0)];
    parts.iter().fold(year << 25, |stamp, &(part, shift)| stamp | (part as u32) << shift)
}

impl Entry {
    fn extra_field(&self, tag: &[u8]) -> Option<&[u8]> {
        let mut rest = &self.extra[..];
        loop {
            let header = rest.split_off(..4)?;
            let data = rest.split_off(..little_endian(&header[2..]) as usize)?;
            if header.starts_with(tag) {
                return Some(data);
            }
        }
    }

    /// Unix's kind and permissions, if it has them.
    pub fn mode(&self) -> Option<u32> {
        Some(self.attributes >> 16).filter(|&mode| self.system == UNIX && mode != 0)
    }

    pub fn kind(&self) -> Option<FileKind> {
        use FileKind::*;
        let bits = self.mode()? & 0o170000;
        [File, Directory, Symlink, Fifo, CharacterDevice, BlockDevice, Socket]
            .into_iter()
            .find(|kind| kind.mode_bits() == bits)
    }

    /// Its time: from the extra field that has it in UTC, or else from the stamp.
    pub fn modified(&self, zone: &Zone) -> i128 {
        if let Some([flags, time @ ..]) = self.extra_field(b"UT")
            && flags & 1 != 0
            && time.len() >= 4
        {
            return i128::from(little_endian(&time[..4])) * SECOND;
        }
        let part = |shift: u32, bits: u32| (self.stamp >> shift & ((1 << bits) - 1)) as i8;
        let year = 1980 + i16::from(part(25, 7));
        let local =
            DateTime::new(year, part(21, 4).max(1), part(16, 5).max(1), part(11, 5), part(5, 6), part(0, 5) * 2, 0);
        local.and_then(|local| zone.zone.to_timestamp(local)).map_or(315_532_800 * SECOND, |time| time.as_nanosecond())
    }

    fn parse(input: &mut Reader) -> Result<Entry, Damage> {
        let fixed = peek(input, 46)?.get(..46).filter(|fixed| fixed.starts_with(CENTRAL)).ok_or(Damage::Corrupt)?;
        let number = |start: usize, size: usize| little_endian(&fixed[start..start + size]);
        let lengths = [28, 30, 32].map(|start| number(start, 2) as usize);
        let mut entry = Entry {
            version: fixed[4],
            system: fixed[5],
            needed: number(6, 2) as u16,
            flags: number(8, 2) as u16,
            method: number(10, 2) as u16,
            stamp: number(12, 4) as u32,
            crc: number(16, 4) as u32,
            packed: number(20, 4),
            size: number(24, 4),
            is_text: fixed[36] & 1 != 0,
            attributes: number(38, 4) as u32,
            offset: number(42, 4),
            ..Entry::default()
        };
        input.consume(46);
        for (text, length) in [&mut entry.name, &mut entry.extra, &mut entry.comment].into_iter().zip(lengths) {
            text.extend(peek(input, length)?.get(..length).ok_or(Damage::Corrupt)?)?;
            input.consume(length);
        }
        let mut large = entry.extra_field(b"\x01\0").unwrap_or_default().chunks_exact(8).map(little_endian);
        let widen = |value: u64| if value == u64::from(u32::MAX) { large.next().unwrap_or(value) } else { value };
        [entry.size, entry.packed, entry.offset] = [entry.size, entry.packed, entry.offset].map(widen);
        Ok(entry)
    }

    /// A reader at the start of its data, and its local extra fields. `None` if there is no header at its offset.
    pub fn open<'p>(&self, process: &'p Process, fd: Fd) -> Result<Option<(Reader<'p>, Vec<u8>)>, Errno> {
        let mut input = reader_at(process, fd, self.offset)?;
        let Some(fixed) = peek(&mut input, 30)?.get(..30).filter(|fixed| fixed.starts_with(LOCAL)) else {
            return Ok(None);
        };
        let start = 30 + little_endian(&fixed[26..28]) as usize;
        let end = start + little_endian(&fixed[28..]) as usize;
        let extra = peek(&mut input, end)?.get(start..end).map(<[u8]>::to_vec);
        input.consume(end);
        Ok(extra.map(|extra| (input, extra)))
    }

    /// The fields that both of its headers have.
    fn common(&self, extra: &[u8]) -> Vec<u8> {
        let [needed, flags, method] = [self.needed, self.flags, self.method].map(|number| (u64::from(number), 2));
        let [name, extra] = [self.name.len(), extra.len()].map(|length| (length as u64, 2));
        let (stamp, crc) = ((self.stamp.into(), 4), (self.crc.into(), 4));
        fields(b"", &[needed, flags, method, stamp, crc, (self.packed, 4), (self.size, 4), name, extra])
    }

    pub fn local_header(&self, extra: &[u8]) -> Vec<u8> {
        [LOCAL, &self.common(extra), &self.name, extra].concat()
    }

    pub fn central_header(&self) -> Vec<u8> {
        let (comment, text) = (self.comment.len() as u64, self.is_text.into());
        let rest = fields(b"", &[(comment, 2), (0, 2), (text, 2), (self.attributes.into(), 4), (self.offset, 4)]);
        [
            CENTRAL,
            &[self.version, self.system],
            &self.common(&self.extra),
            &rest,
            &self.name,
            &self.extra,
            &self.comment,
        ]
        .concat()
    }

    pub fn descriptor(&self) -> Vec<u8> {
        fields(b"PK\x07\x08", &[(self.crc.into(), 4), (self.packed, 4), (self.size, 4)])
    }
}

impl Directory {
    pub fn read(process: &Process, fd: Fd) -> Result<Directory, Damage> {
        let file_size = process.fstat(fd)?.size;
        let tail_start = file_size.saturating_sub((LARGE_END_SIZE + END_SIZE + 0xffff) as u64);
        let mut input = reader_at(process, fd, tail_start)?;
        let tail = peek(&mut input, (file_size - tail_start) as usize)?;
        let searched = &tail[..(tail.len() + END.len()).saturating_sub(END_SIZE)];
        let mut end = memchr::memmem::rfind(searched, END).ok_or(Damage::NoEnd)?;
        let number = |start: usize, size: usize| little_endian(&tail[start..start + size]);
        let comment = &tail[end + END_SIZE..tail.len().min(end + END_SIZE + number(end + 20, 2) as usize)];
        let (mut size, mut offset) = (number(end + 12, 4), number(end + 16, 4));
        if let Some(large) = end.checked_sub(LARGE_END_SIZE).filter(|&large| tail[large..].starts_with(LARGE_END)) {
            (end, size, offset) = (large, number(large + 40, 8), number(large + 48, 8));
        }
        let start = (tail_start + end as u64).checked_sub(size).ok_or(Damage::Corrupt)?;
        let prefix = start.checked_sub(offset).ok_or(Damage::Corrupt)?;
        let mut directory =
            Directory { entries: List::new(), comment: Buffer::from_slice(comment)?, prefix, file_size };
        let (mut input, mut left) = (reader_at(process, fd, start)?, size);
        while left > 0 {
            process.tick(8)?;
            let entry = Entry::parse(&mut input)?;
            left = left.saturating_sub((46 + entry.name.len() + entry.extra.len() + entry.comment.len()) as u64);
            directory.entries.push(Entry { offset: entry.offset.saturating_add(prefix), ..entry })?;
        }
        Ok(directory)
    }

    /// What follows the central headers, which lie from `start` to `end`.
    pub fn ending(&self, start: u64, end: u64) -> Vec<u8> {
        let (count, size, mut bytes) = (self.entries.len() as u64, end - start, Vec::new());
        if count >= 0xffff {
            bytes =
                fields(LARGE_END, &[(44, 8), (45, 2), (45, 2), (0, 8), (count, 8), (count, 8), (size, 8), (start, 8)]);
            bytes.extend(fields(LOCATOR, &[(0, 4), (end, 8), (1, 4)]));
        }
        let (count, comment) = ((count.min(0xffff), 2), (self.comment.len() as u64, 2));
        bytes.extend(fields(END, &[(0, 4), count, count, (size, 4), (start, 4), comment]));
        bytes.extend(&self.comment[..]);
        bytes
    }
}
