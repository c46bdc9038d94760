//! Formats that are known by their first bytes.

use super::Finding;
use tellin_text::time::{self, Flavour, Zone};

/// Where the signature is, the signature, the words and the type.
#[rustfmt::skip]
const SIGNATURES: &[(usize, &[u8], &str, &str)] = &[
    (0, b"\x89PNG\r\n\x1a\n", "PNG image data", "image/png"),
    (0, b"\xff\xd8\xff", "JPEG image data", "image/jpeg"),
    (0, b"GIF87a", "GIF image data", "image/gif"),
    (0, b"GIF89a", "GIF image data", "image/gif"),
    (8, b"WEBPVP8", "RIFF (little-endian) data, Web/P image", "image/webp"),
    (8, b"WAVEfmt ", "RIFF (little-endian) data, WAVE audio", "audio/x-wav"),
    (4, b"ftypisom", "ISO Media, MP4 Base Media v1 [ISO 14496-12:2003]", "video/mp4"),
    (0, b"%PDF-", "PDF document", "application/pdf"),
    (0, b"\x1f\x8b\x08", "gzip compressed data", "application/gzip"),
    (4, b"1AY&SY", "bzip2 compressed data", "application/x-bzip2"),
    (0, b"\xfd7zXZ\0", "XZ compressed data", "application/x-xz"),
    (0, b"\x28\xb5\x2f\xfd", "Zstandard compressed data (v0.8+)", "application/zstd"),
    (0, b"7z\xbc\xaf\x27\x1c", "7-zip archive data", "application/x-7z-compressed"),
    (0, b"PK\x03\x04", "Zip archive data", "application/zip"),
    (0, b"PK\x05\x06", "Zip archive data (empty)", "application/zip"),
    (257, b"ustar  \0", "POSIX tar archive (GNU)", "application/x-tar"),
    (257, b"ustar\0", "POSIX tar archive", "application/x-tar"),
    (0, b"SQLite format 3\0", "SQLite 3.x database", "application/vnd.sqlite3"),
    (0, b"\0asm\x01\0\0\0", "WebAssembly (wasm) binary module version 0x1 (MVP)", "application/wasm"),
    (0, b"\x7fELF", "ELF", "application/x-executable"),
    (0, b"\x7fTELLIN\0", "tellin built-in executable", "application/x-executable"),
];

pub fn identify(bytes: &[u8], is_whole: bool) -> Option<Finding> {
    let found = |row: &&(usize, &[u8], _, _)| bytes.get(row.0..).is_some_and(|rest| rest.starts_with(row.1));
    let &(_, _, words, mime) = SIGNATURES.iter().find(found)?;
    Some(Finding::binary([words, &details(words, bytes, is_whole).unwrap_or_default()].concat(), mime))
}

fn details(words: &str, bytes: &[u8], is_whole: bool) -> Option<String> {
    let little = |start: usize, length: usize| {
        Some(bytes.get(start..start + length)?.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte)))
    };
    let letters = |start: usize, length: usize| Some(bytes.get(start..start + length)?.escape_ascii());
    Some(match words.split(' ').next()? {
        "PNG" => {
            let colours =
                ["-bit grayscale", "", "-bit/color RGB", "-bit colormap", "-bit gray+alpha", "", "-bit/color RGBA"];
            let (width, height) = (little(16, 4)?.swap_bytes(), little(20, 4)?.swap_bytes());
            let interlacing = if little(28, 1)? == 0 { "non-interlaced" } else { "interlaced" };
            format!(", {width} x {height}, {}{}, {interlacing}", bytes[24], colours.get(usize::from(bytes[25]))?)
        }
        "GIF" => format!(", version {}, {} x {}", letters(3, 3)?, little(6, 2)?, little(8, 2)?),
        "PDF" => format!(", version {}", letters(5, 3)?),
        "bzip2" => format!(", block size = {}00k", letters(3, 1)?),
        "ELF" => {
            let kind = ["no file type", "relocatable", "executable", "shared object", "core file"]
                .get(little(16, 2)? as usize)?;
            format!(" {}-bit {} {kind}", u32::from(bytes[4]) * 32, if bytes[5] == 1 { "LSB" } else { "MSB" })
        }
        "gzip" => {
            let mut text = Vec::new();
            if little(3, 1)? & 0b1100 == 0b1000 {
                text =
                    format!(", was \"{}\"", letters(10, memchr::memchr(0, bytes.get(10..)?)?.min(255))?).into_bytes();
            }
            if let seconds @ 1.. = little(4, 4)? {
                let time = i128::from(seconds) * 1_000_000_000;
                time::format(b", last modified: %c", time, &Zone::UTC, Flavour::C, &mut text).ok()?;
            }
            let effort = ["", "", ", max compression", "", ", max speed"].get(little(8, 1)? as usize).unwrap_or(&"");
            let origin = if little(9, 1)? == 3 { ", from Unix" } else { "" };
            let size = little(bytes.len() - 4, 4).filter(|_| is_whole);
            let size = size.map_or(String::new(), |size| format!(", original size modulo 2^32 {size}"));
            format!("{}{effort}{origin}{size}", String::from_utf8(text).ok()?)
        }
        _ => return None,
    })
}
