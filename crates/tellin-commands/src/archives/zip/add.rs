//! Writing the members of a new zip file.

use super::directory::{self, DEFLATED, DESCRIPTOR, Directory, Entry, STORED, UNIX, fields};
use crate::archives::decode::{self, Fault};
use crate::archives::encode::deflate;
use crate::archives::format::peek;
use crate::frame::*;
use std::io::SeekFrom;
use tellin_kernel::io::{Reader, Writer};
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Fd, Metadata, Process};
use tellin_text::time::Zone;

/// A file below this size is compressed in memory, so that it can be stored if that is smaller.
const SMALL_FILE: usize = 1 << 20;
const UTF8_NAME: u16 = 1 << 11;
const COMPRESSED_SUFFIXES: [&str; 6] = [".Z", ".zip", ".zoo", ".arc", ".lzh", ".arj"];

pub struct Builder<'p> {
    process: &'p Process,
    output: Writer<'p>,
    written: u64,
    pub directory: Directory,
    pub level: u32,
    /// Whether to store times in UTC, and owners.
    pub has_extras: bool,
    /// Whether a header can be written again once its sizes are known.
    pub can_seek: bool,
    zone: Zone,
}

fn is_text(bytes: &[u8]) -> bool {
    !bytes.is_empty() && !bytes.iter().any(|byte| matches!(byte, 0..=6 | 14..=25 | 28..=31))
}

impl<'p> Builder<'p> {
    pub fn new(run: &Run<'p>, fd: Fd, level: u32) -> Self {
        let (process, directory, zone) = (run.process, Directory::default(), run.zone());
        Builder {
            process,
            output: Writer::new(process, fd),
            written: 0,
            directory,
            level,
            has_extras: true,
            can_seek: true,
            zone,
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Errno> {
        self.written += bytes.len() as u64;
        self.output.write(bytes)
    }

    fn keep(&mut self, entry: Entry) -> Result {
        if entry.flags & DESCRIPTOR != 0 {
            self.write(&entry.descriptor())?;
        }
        if entry.size.max(self.written) >= u64::from(u32::MAX) {
            return Err(Error::unsupported("writing a member or an archive of 4 GiB or more"));
        }
        Ok(self.directory.entries.push(entry)?)
    }

    /// Copies a member of the archive at `fd` as it is, and tells whether it was whole.
    pub fn copy(&mut self, entry: &Entry, fd: Fd) -> Result<bool> {
        let Some((mut input, extra)) = entry.open(self.process, fd)? else { return Ok(false) };
        let entry = Entry { offset: self.written, ..entry.clone() };
        self.write(&entry.local_header(&extra))?;
        match decode::copy(self.process, &mut input, entry.packed, &mut |bytes| self.write(bytes)) {
            Ok(_) => self.keep(entry).map(|()| true),
            Err(Fault::System(errno)) => Err(errno.into()),
            Err(_) => Ok(false),
        }
    }

    /// An entry without its data, and its local extra fields.
    fn describe(&self, name: &[u8], metadata: &Metadata) -> Result<(Entry, Vec<u8>)> {
        if name.len() > 0xffff {
            return Err(Errno::ENAMETOOLONG.into());
        }

        let dos_attributes = u32::from(metadata.is_directory()) << 4 | u32::from(metadata.mode & 0o200 == 0);
        let mut entry = Entry {
            version: 30,
            system: UNIX,
            needed: 10,
            flags: if !name.is_ascii() && str::from_utf8(name).is_ok() { UTF8_NAME } else { 0 },
            stamp: directory::stamp(metadata.modified, &self.zone),
            attributes: (metadata.kind.mode_bits() | metadata.mode) << 16 | dos_attributes,
            offset: self.written,
            name: Buffer::from_slice(name)?,
            ..Entry::default()
        };
        if !self.has_extras {
            return Ok((entry, Vec::new()));
        }
        let [modified, accessed] =
            [metadata.modified, metadata.accessed].map(|time| ((time / SECOND).max(0) as u64, 4));
        let owner = fields(b"ux\x0b\0\x01\x04", &[(metadata.uid.into(), 4), (4, 1), (metadata.gid.into(), 4)]);
        entry.extra.extend(&[fields(b"UT\x05\0\x03", &[modified]), owner.clone()].concat())?;
        Ok((entry, [fields(b"UT\x09\0\x03", &[modified, accessed]), owner].concat()))
    }

    /// Adds a member whose data is `input`, or else `target`, which only a symbolic link has.
    pub fn add(&mut self, name: &[u8], metadata: &Metadata, input: Option<&mut Reader>, target: &[u8]) -> Result {
        let (mut entry, extra) = self.describe(name, metadata)?;
        let is_compressed = COMPRESSED_SUFFIXES.iter().any(|suffix| name.ends_with(suffix.as_bytes()));
        let deflates = self.level == 9 || self.level > 0 && !is_compressed;
        let (process, level) = (self.process, self.level.max(2));
        let effort = match self.level {
            1 | 2 => 4,
            8 | 9 => 2,
            _ => 0,
        };
        let deflated = |entry: Entry| Entry { method: DEFLATED, needed: 20, flags: entry.flags | effort, ..entry };
        let (mut crc, mut data) = (flate2::Crc::new(), Buffer::from_slice(target)?);
        let mut packed = Buffer::new();
        if let Some(input) = input {
            let start = peek(input, SMALL_FILE)?;
            entry.is_text = deflates && is_text(start);
            if start.len() >= SMALL_FILE {
                return self.add_large(if deflates { deflated(entry) } else { entry }, &extra, input);
            }
            data.extend(start)?;
            if deflates && data.len() > 4 {
                deflate(process, input, level, &mut |bytes| packed.extend(bytes))?;
            }
        }
        crc.update(&data);
        (entry.crc, entry.size) = (crc.sum(), data.len() as u64);
        if !packed.is_empty() && packed.len() < data.len() {
            (entry, data) = (deflated(entry), packed);
        }
        entry.packed = data.len() as u64;
        self.write(&entry.local_header(&extra))?;
        self.write(&data)?;
        self.keep(entry)
    }

    fn add_large(&mut self, mut entry: Entry, extra: &[u8], input: &mut Reader) -> Result {
        let (process, fd) = (self.process, self.output.fd());
        entry.flags |= if self.can_seek { 0 } else { DESCRIPTOR };
        self.write(&entry.local_header(extra))?;
        let start = self.written;
        if entry.method == STORED {
            let mut crc = flate2::Crc::new();
            while let Some(chunk) = input.chunk()? {
                crc.update(chunk);
                self.write(chunk)?;
            }
            (entry.crc, entry.size) = (crc.sum(), self.written - start);
        } else {
            (entry.crc, entry.size) = deflate(process, input, self.level.max(2), &mut |bytes| self.write(bytes))?;
        }
        entry.packed = self.written - start;
        if self.can_seek {
            self.output.flush()?;
            process.seek(fd, SeekFrom::Start(entry.offset))?;
            process.write(fd, &entry.local_header(extra))?;
            process.seek(fd, SeekFrom::End(0))?;
        }
        self.keep(entry)
    }

    pub fn finish(mut self) -> Result {
        let (start, directory) = (self.written, std::mem::take(&mut self.directory));
        directory.entries.iter().try_for_each(|entry| self.write(&entry.central_header()))?;
        self.write(&directory.ending(start, self.written))?;
        Ok(self.output.flush()?)
    }
}
