//! The formats of compressed streams, and how to tell them apart.

use crate::frame::*;
use tellin_kernel::io::Reader;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Gzip,
    Bzip2,
    Xz,
    Lzma,
    Zstd,
}

/// Where a codec puts what it makes.
pub type Sink<'s> = &'s mut dyn FnMut(&[u8]) -> Result<(), Errno>;

impl Format {
    pub const ALL: [Format; 5] = [Format::Gzip, Format::Bzip2, Format::Xz, Format::Lzma, Format::Zstd];
    /// How many bytes [`Format::of`] looks at.
    pub const MAGIC_SIZE: usize = 6;

    pub fn of(start: &[u8]) -> Option<Format> {
        Some(match start {
            [0x1f, 0x8b, ..] => Format::Gzip,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Format::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Format::Xz,
            [0x5d, 0, ..] => Format::Lzma,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Format::Zstd,
            _ => return None,
        })
    }

    pub fn program(self) -> &'static str {
        match self {
            Format::Gzip => "gzip",
            Format::Bzip2 => "bzip2",
            Format::Xz => "xz",
            Format::Lzma => "lzma",
            Format::Zstd => "zstd",
        }
    }

    /// The endings of its files' names, the usual one first, each with what takes its place on decompression.
    pub fn suffixes(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Format::Gzip => {
                &[(".gz", ""), (".z", ""), (".taz", ".tar"), (".tgz", ".tar"), ("-gz", ""), ("-z", ""), ("_z", "")]
            }
            Format::Bzip2 => &[(".bz2", ""), (".bz", ""), (".tbz2", ".tar"), (".tbz", ".tar")],
            Format::Xz => &[(".xz", ""), (".txz", ".tar")],
            Format::Lzma => &[(".lzma", ""), (".tlz", ".tar")],
            Format::Zstd => &[(".zst", ""), (".tzst", ".tar")],
        }
    }
}

/// What is buffered, which is `count` bytes or more unless the input ends first.
pub fn peek<'r>(input: &'r mut Reader, count: usize) -> Result<&'r [u8], Errno> {
    while input.buffered().len() < count && input.read_more()? > 0 {}
    Ok(input.buffered())
}

/// The little-endian number in up to eight bytes.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
