//! Compression. Each codec's memory is charged first, and is cut to fit an input that is known to be small.

use super::format::{Format, Sink, peek};
use crate::frame::*;
use lzma_rust2::{CheckType, LzmaWriter, XzOptions, XzWriter};
use std::io::{self, Write};
use tellin_kernel::Process;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::Charge;

/// The most that a codec is given between two ticks.
const PIECE: usize = 16 << 10;
const DEFLATE_MEMORY: usize = 400 << 10;

pub struct Recipe<'a> {
    pub format: Format,
    pub level: i32,
    /// xz's `-e`.
    pub extreme: bool,
    pub check: CheckType,
    /// The size of the input, if it is a regular file.
    pub size: Option<u64>,
    /// For gzip's header: the file's name, which may be empty, and its time.
    pub name: &'a [u8],
    pub time: u32,
}

struct Outlet<'s>(Sink<'s>);

impl Write for Outlet<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.0)(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives all of `input` to `take` in small pieces, each costing `cost` units of fuel for 64 bytes, and counts it.
fn feed(
    process: &Process,
    input: &mut Reader,
    cost: usize,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> Result<u64, Errno> {
    let mut total = 0;
    while let Some(chunk) = input.chunk()? {
        total += chunk.len() as u64;
        for piece in chunk.chunks(PIECE) {
            process.tick(piece.len() / 64 * cost)?;
            take(piece)?;
        }
    }
    Ok(total)
}

/// Writes a bare deflate stream, and gives the input's CRC-32 and size.
pub fn deflate(process: &Process, input: &mut Reader, level: u32, sink: Sink) -> Result<(u32, u64), Errno> {
    let _charge = Charge::new(DEFLATE_MEMORY)?;
    let mut encoder = flate2::write::DeflateEncoder::new(Outlet(sink), flate2::Compression::new(level));
    let mut crc = flate2::Crc::new();
    let size = feed(process, input, 32, |piece| {
        crc.update(piece);
        encoder.write_all(piece)
    })?;
    encoder.finish()?;
    Ok((crc.sum(), size))
}

/// The size of the input, if it ends within `count` bytes.
fn size_within(input: &mut Reader, count: usize) -> Result<Option<usize>, Errno> {
    Ok(Some(peek(input, count)?.len()).filter(|&size| size < count))
}

impl Recipe<'_> {
    /// Compresses all of `input`, and gives its size.
    pub fn encode(&self, process: &Process, input: &mut Reader, sink: Sink) -> Result<u64, Errno> {
        match self.format {
            Format::Gzip => self.gzip(process, input, sink),
            Format::Bzip2 => {
                let _charge = Charge::new(400_000 + self.level as usize * 800_000)?;
                let level = bzip2::Compression::new(self.level as u32);
                let mut encoder = bzip2::write::BzEncoder::new(Outlet(sink), level);
                let size = feed(process, input, 256, |piece| encoder.write_all(piece))?;
                encoder.finish()?;
                Ok(size)
            }
            Format::Xz | Format::Lzma => self.xz(process, input, sink),
            Format::Zstd => self.zstd(process, input, sink),
        }
    }

    fn gzip(&self, process: &Process, input: &mut Reader, sink: Sink) -> Result<u64, Errno> {
        let (flags, end): (u8, &[u8]) = if self.name.is_empty() { (0, b"") } else { (8, b"\0") };
        let effort = match self.level {
            1 => 4,
            9 => 2,
            _ => 0,
        };
        sink(&[&[0x1f, 0x8b, 8, flags][..], &self.time.to_le_bytes(), &[effort, 3], self.name, end].concat())?;
        // The library's first level gives up far more of the ratio than gzip's does.
        let (crc, size) = deflate(process, input, self.level.max(2) as u32, sink)?;
        sink(&[crc.to_le_bytes(), (size as u32).to_le_bytes()].concat())?;
        Ok(size)
    }

    fn xz(&self, process: &Process, input: &mut Reader, sink: Sink) -> Result<u64, Errno> {
        let mut options = XzOptions::with_preset(self.level as u32);
        options.check_type = self.check;
        let lzma = &mut options.lzma_options;
        if self.extreme {
            (lzma.mode, lzma.mf) = (lzma_rust2::EncodeMode::Normal, lzma_rust2::MfType::Bt4);
            (lzma.nice_len, lzma.depth_limit) = (273, 512);
        }
        if let Some(size) = size_within(input, lzma.dict_size as usize / 2)? {
            lzma.dict_size = size.next_power_of_two().max(4096) as u32;
        }
        let _charge = Charge::new(lzma.get_memory_usage() as usize * 1024)?;
        if self.format == Format::Lzma {
            let mut writer = io::BufWriter::new(Outlet(sink));
            let mut encoder = LzmaWriter::new_use_header(&mut writer, lzma, None)?;
            let size = feed(process, input, 1024, |piece| encoder.write_all(piece))?;
            encoder.finish()?.flush()?;
            return Ok(size);
        }
        let mut encoder = XzWriter::new(Outlet(sink), options)?;
        let size = feed(process, input, 1024, |piece| encoder.write_all(piece))?;
        encoder.finish()?;
        Ok(size)
    }

    fn zstd(&self, process: &Process, input: &mut Reader, sink: Sink) -> Result<u64, Errno> {
        let size = size_within(input, 128 << 10)?.map(|size| size as u64).or(self.size);
        // Upper bounds on the window and tables of each level. No table has over twice the window's entries.
        let megabytes: u64 = match self.level {
            ..=4 => 5,
            5..=9 => 16,
            10..=19 => 96,
            level => 200 << (level - 20),
        };
        let tables = size.map_or(u64::MAX, |size| size.saturating_mul(36)).min(megabytes << 20);
        let _charge = Charge::new(tables as usize + (1 << 20))?;
        let mut encoder = zstd::stream::write::Encoder::new(Outlet(sink), self.level)?;
        encoder.include_checksum(!matches!(self.check, CheckType::None))?;
        encoder.set_pledged_src_size(size)?;
        let size = feed(process, input, if self.level > 9 { 1024 } else { 16 }, |piece| encoder.write_all(piece))?;
        encoder.finish()?;
        Ok(size)
    }
}
