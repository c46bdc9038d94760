//! Decompression. The window that a header asks for is charged before the library sees that header's data.

use super::format::{Format, Sink, little_endian, peek};
use crate::frame::*;
use lzma_rust2::{Action, LzmaStream, XzStream};
use tellin_kernel::Process;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::{Buffer, Charge};
use zstd::zstd_safe::{DCtx, DParameter, InBuffer, OutBuffer};

const FIRST_OUTPUT: usize = 4 << 10;
const LARGEST_OUTPUT: usize = 128 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    System(Errno),
    Empty,
    /// The input is not in a format that the command reads.
    Foreign,
    Truncated,
    Corrupt,
    /// gzip's trailer disagrees with the data.
    Trailer {
        crc: bool,
        length: bool,
    },
    /// gzip's header names a method other than deflate.
    Method(u8),
    /// The library's error code.
    Zstd(usize),
}

impl From<Errno> for Fault {
    fn from(errno: Errno) -> Fault {
        Fault::System(errno)
    }
}

/// What a codec consumed and produced in one step, and whether its stream has ended.
type Step = (usize, usize, bool);

/// Drives a codec to the end of one stream, which has at most `limit` bytes, and gives its size. `step` is given no
/// input at the end.
fn pump(
    process: &Process,
    input: &mut Reader,
    limit: u64,
    sink: Sink,
    mut step: impl FnMut(&[u8], &mut [u8]) -> Result<Step, Fault>,
) -> Result<u64, Fault> {
    let (mut output, mut size) = (Buffer::new(), 0);
    output.resize(FIRST_OUTPUT, 0)?;
    loop {
        let bytes = input.fill()?;
        let bytes = &bytes[..(limit - size).min(bytes.len() as u64) as usize];
        let (consumed, produced, has_ended) = step(bytes, &mut output)?;
        let stall = if bytes.is_empty() { Fault::Truncated } else { Fault::Corrupt };
        input.consume(consumed);
        size += consumed as u64;
        process.tick(16 + (consumed + produced) / 8)?;
        sink(&output[..produced])?;
        if has_ended {
            return Ok(size);
        } else if consumed + produced == 0 {
            return Err(stall);
        } else if produced == output.len() {
            output.resize((produced * 8).min(LARGEST_OUTPUT), 0)?;
        }
    }
}

/// Reads `size` bytes that are not compressed.
pub fn copy(process: &Process, input: &mut Reader, size: u64, sink: Sink) -> Result<u64, Fault> {
    let mut left = size;
    pump(process, input, size, sink, |bytes, output| {
        let count = tellin_kernel::io::copy_from(bytes, 0, output);
        left -= count as u64;
        Ok((count, count, left == 0))
    })
}

/// Reads a bare deflate stream, and gives its size.
pub fn inflate(process: &Process, input: &mut Reader, limit: u64, sink: Sink) -> Result<u64, Fault> {
    let _charge = Charge::new(48 << 10)?;
    let mut codec = flate2::Decompress::new(false);
    pump(process, input, limit, sink, |bytes, output| {
        let before = (codec.total_in(), codec.total_out());
        let status = codec.decompress(bytes, output, flate2::FlushDecompress::None).map_err(|_| Fault::Corrupt)?;
        let (consumed, produced) = (codec.total_in() - before.0, codec.total_out() - before.1);
        Ok((consumed as usize, produced as usize, status == flate2::Status::StreamEnd))
    })
}

pub fn bunzip(process: &Process, input: &mut Reader, limit: u64, sink: Sink) -> Result<u64, Fault> {
    let _charge = Charge::new(3_700_000)?;
    let mut codec = bzip2::Decompress::new(false);
    pump(process, input, limit, sink, |bytes, output| {
        let before = (codec.total_in(), codec.total_out());
        let status = codec.decompress(bytes, output).map_err(|_| Fault::Corrupt)?;
        let (consumed, produced) = (codec.total_in() - before.0, codec.total_out() - before.1);
        Ok((consumed as usize, produced as usize, status == bzip2::Status::StreamEnd))
    })
}

/// A bound on what the library keeps for the xz blocks that start in `bytes`. It does not tell their number, but each
/// header holds LZMA2's identifier and then the number 1, in spellings that other data has once in 16 KiB.
fn index_size(bytes: &[u8]) -> usize {
    let is_filter = |&start: &usize| matches!(bytes[start..], [_] | [0x21, 0x01 | 0x81, ..] | [0xa1, 0x00 | 0x80, ..]);
    32 * memchr::memchr2_iter(0x21, 0xa1, bytes).filter(is_filter).count()
}

/// Reads with an `XzStream` or an `LzmaStream`. They stop at a header that needs more than their memory limit, so that
/// limit is kept equal to what has been charged.
macro_rules! unxz {
    ($codec:expr, $process:expr, $input:expr, $sink:expr) => {{
        let (mut codec, mut charge, mut index) = ($codec, Charge::default(), Charge::default());
        pump($process, $input, u64::MAX, $sink, |bytes, output| {
            let before = (codec.total_in(), codec.total_out());
            let progress = |now: (u64, u64)| ((now.0 - before.0) as usize, (now.1 - before.1) as usize);
            let action = if bytes.is_empty() { Action::Finish } else { Action::Run };
            loop {
                let (consumed, produced) = progress((codec.total_in(), codec.total_out()));
                let result = codec.process(&bytes[consumed..], &mut output[produced..], action);
                let (consumed, produced) = progress((codec.total_in(), codec.total_out()));
                match (result, codec.memory_usage().filter(|&needed| needed > codec.mem_limit())) {
                    (Ok(step), _) => {
                        index.grow(index_size(&bytes[..consumed]))?;
                        return Ok((consumed, produced, step.status == lzma_rust2::Status::StreamEnd));
                    }
                    (Err(_), Some(needed)) => {
                        charge.set(needed as usize * 1024)?;
                        codec.set_mem_limit(needed);
                    }
                    (Err(_), None) if bytes.is_empty() => return Err(Fault::Truncated),
                    (Err(_), None) => return Err(Fault::Corrupt),
                }
            }
        })
    }};
}

/// The window that the header of a zstd frame asks for, or the content's size if that is less.
fn zstd_window(header: &[u8]) -> u64 {
    let [0x28, _, _, _, flags, rest @ ..] = header else { return 0 };
    let is_one_segment = flags & 0x20 != 0;
    let start = usize::from(!is_one_segment) + [0, 1, 2, 4][usize::from(flags & 3)];
    let length = [usize::from(is_one_segment), 2, 4, 8][usize::from(flags >> 6)];
    let content = rest.get(start..start + length).filter(|_| length > 0).map(little_endian);
    let window = rest.first().filter(|_| !is_one_segment).map(|byte| (8 + u64::from(byte & 7)) << (7 + (byte >> 3)));
    content.map(|size| size.saturating_add(256)).into_iter().chain(window).min().unwrap_or(0)
}

fn unzstd(process: &Process, input: &mut Reader, window_log: u32, sink: Sink) -> Result<u64, Fault> {
    // The library refuses a window above `window_log` before it allocates.
    let window = Some(zstd_window(peek(input, 18)?)).filter(|window| *window <= 256 + (1 << window_log));
    let _charge = Charge::new(window.unwrap_or(0) as usize + (512 << 10))?;
    let mut codec = DCtx::try_create().ok_or(Errno::ENOMEM)?;
    codec.set_parameter(DParameter::WindowLogMax(window_log)).map_err(Fault::Zstd)?;
    pump(process, input, u64::MAX, sink, |bytes, output| {
        let (mut bytes, mut output) = (InBuffer::around(bytes), OutBuffer::around(output));
        let wanted = codec.decompress_stream(&mut output, &mut bytes).map_err(Fault::Zstd)?;
        Ok((bytes.pos(), output.pos(), wanted == 0))
    })
}

#[derive(Default)]
pub struct GzipHeader {
    pub name: Vec<u8>,
    pub time: u32,
    pub size: usize,
}

/// Reads the header at the start of `input`, and consumes nothing.
pub fn gzip_header(input: &mut Reader) -> Result<GzipHeader, Fault> {
    let mut field = |start: usize, length: usize| -> Result<u64, Fault> {
        Ok(little_endian(peek(input, start + length)?.get(start..start + length).ok_or(Fault::Truncated)?))
    };
    match field(2, 1)? {
        8 => {}
        method => return Err(Fault::Method(method as u8)),
    }
    let (flags, mut header) = (field(3, 1)?, GzipHeader { name: Vec::new(), time: field(4, 4)? as u32, size: 10 });
    if flags & 4 != 0 {
        header.size += 2 + field(10, 2)? as usize;
    }
    for text in [8, 16].into_iter().filter(|text| flags & text != 0) {
        while let byte @ 1.. = field(header.size, 1)? {
            header.name.extend((text == 8 && header.name.len() < 4096).then_some(byte as u8));
            header.size += 1;
        }
        header.size += 1;
    }
    header.size += flags as usize & 2;
    field(header.size - 1, 1)?;
    Ok(header)
}

/// Reads one member, and gives the size of its header and trailer, and of its data.
fn gunzip(process: &Process, input: &mut Reader, sink: Sink) -> Result<(u64, u64), Fault> {
    let header = gzip_header(input)?;
    input.consume(header.size);
    let mut crc = flate2::Crc::new();
    let size = inflate(process, input, u64::MAX, &mut |bytes| {
        crc.update(bytes);
        sink(bytes)
    })?;
    let trailer = peek(input, 8)?.get(..8).ok_or(Fault::Truncated)?;
    let (crc, length) = (trailer[..4] != crc.sum().to_le_bytes(), trailer[4..] != crc.amount().to_le_bytes());
    input.consume(8);
    if crc || length { Err(Fault::Trailer { crc, length }) } else { Ok((header.size as u64 + 8, size)) }
}

pub struct Decoding {
    pub accepted: &'static [Format],
    /// Whether to copy what is in none of those formats.
    pub passes_through: bool,
    /// The largest window of a zstd frame, as a power of two.
    pub window_log: u32,
}

#[derive(Default)]
pub struct Decoded {
    /// The size of the streams, and the part of it that is gzip's headers and trailers.
    pub size: u64,
    pub framing: u64,
    /// Whether the last stream is followed by something else.
    pub has_garbage: bool,
}

impl Decoding {
    /// The format of the stream at the start of `input`, if it is accepted.
    pub fn recognise(&self, input: &mut Reader) -> Result<Option<Format>, Errno> {
        Ok(Format::of(peek(input, Format::MAGIC_SIZE)?).filter(|format| self.accepted.contains(format)))
    }

    /// Decompresses each stream of `input`.
    pub fn decode(&self, process: &Process, input: &mut Reader, sink: Sink) -> Result<Decoded, Fault> {
        let (mut decoded, mut last) = (Decoded::default(), None);
        while let Some(format) = self.recognise(input)? {
            decoded.size += match format {
                Format::Gzip => {
                    let (framing, deflated) = gunzip(process, input, sink)?;
                    decoded.framing += framing;
                    framing + deflated
                }
                Format::Bzip2 => bunzip(process, input, u64::MAX, sink)?,
                Format::Xz => unxz!(XzStream::new_mem_limit(true, 0), process, input, sink)?,
                Format::Lzma => unxz!(LzmaStream::new_mem_limit(0, None), process, input, sink)?,
                Format::Zstd => unzstd(process, input, self.window_log, sink)?,
            };
            last = Some(format);
        }
        if last.is_none() && !self.passes_through {
            return Err(if input.buffered().is_empty() { Fault::Empty } else { Fault::Foreign });
        }
        while let Some(chunk) = input.chunk()? {
            match last {
                _ if self.passes_through => sink(chunk)?,
                Some(Format::Gzip) if chunk.iter().all(|&byte| byte == 0) => {}
                _ => return Ok(Decoded { has_garbage: true, ..decoded }),
            }
        }
        Ok(decoded)
    }
}
