//! Text put together from pieces. Names and messages are bytes, which `format!` cannot hold.

use std::borrow::Cow;
use std::io::Write;

use bstr::{BStr, ByteSlice};
use tellin_kernel::Errno;
use tellin_kernel::memory::Buffer;

use crate::store::{Id, Kind};

pub trait Piece {
    fn put(&self, into: &mut Vec<u8>);
}

macro_rules! pieces {
    (bytes: $($bytes:ty),*; shown: $($shown:ty),*) => {
        $(impl Piece for $bytes {
            fn put(&self, into: &mut Vec<u8>) {
                into.extend_from_slice(self.as_ref());
            }
        })*
        $(impl Piece for $shown {
            fn put(&self, into: &mut Vec<u8>) {
                _ = write!(into, "{self}");
            }
        })*
    };
}

pieces!(bytes: [u8], Vec<u8>, str, String, BStr, Buffer, Cow<'_, [u8]>; shown: Id, Kind, Errno, char, usize, u64, u32, i64, i32);

impl<T: Piece + ?Sized> Piece for &T {
    fn put(&self, into: &mut Vec<u8>) {
        (**self).put(into);
    }
}

impl<T: Piece + ?Sized> Piece for &mut T {
    fn put(&self, into: &mut Vec<u8>) {
        (**self).put(into);
    }
}

impl<T: Piece> Piece for Option<T> {
    fn put(&self, into: &mut Vec<u8>) {
        self.iter().for_each(|piece| piece.put(into));
    }
}

pub fn join(pieces: &[&dyn Piece]) -> Vec<u8> {
    let mut text = Vec::new();
    pieces.iter().for_each(|piece| piece.put(&mut text));
    text
}

macro_rules! cat {
    ($($piece:expr),* $(,)?) => { $crate::pieces::join(&[$(&$piece),*]) };
}

/// Prints a line on standard output, and returns from the function if that fails.
macro_rules! say {
    ($git:expr $(, $piece:expr)* $(,)?) => { $git.out(&cat![$($piece,)* "\n"])? };
}

/// Prints a line on standard error.
macro_rules! tell {
    ($git:expr $(, $piece:expr)* $(,)?) => { $git.err(&cat![$($piece,)* "\n"]) };
}

macro_rules! fatal {
    ($($piece:expr),* $(,)?) => { $crate::error::Error::Fatal(cat![$($piece),*]) };
}

macro_rules! failed {
    ($($piece:expr),* $(,)?) => { $crate::error::Error::Failed(cat![$($piece),*]) };
}

macro_rules! unsupported {
    ($($piece:expr),* $(,)?) => { $crate::error::Error::Unsupported(cat![$($piece),*]) };
}

/// `text` if the condition holds, and else nothing.
pub fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

pub fn plural(count: usize) -> &'static str {
    when(count != 1, "s")
}

pub fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

pub fn octal(text: &[u8]) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(text).ok()?, 8).ok()
}

pub fn width(text: &[u8]) -> usize {
    tellin_text::characters::width(text, true)
}

/// With spaces after it, up to a width in columns.
pub fn padded(text: &[u8], columns: usize) -> Vec<u8> {
    cat![text, " ".repeat(columns.saturating_sub(width(text)))]
}

/// What follows the last slash.
pub fn base_name(path: &[u8]) -> &[u8] {
    &path[path.rfind_byte(b'/').map_or(0, |slash| slash + 1)..]
}

/// What precedes the last slash, which is nothing at the top.
pub fn parent(path: &[u8]) -> &[u8] {
    &path[..path.rfind_byte(b'/').unwrap_or(0)]
}

/// The directories that lead to a path, from the outermost.
pub fn ancestors(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', path).map(|slash| &path[..slash])
}

/// In C's quotes if it needs them. Bytes beyond ASCII need them unless `keeps_high`.
pub fn quoted(text: &[u8], keeps_high: bool) -> Vec<u8> {
    let is_plain = |byte: u8| matches!(byte, 32..127) && !b"\"\\".contains(&byte) || byte >= 128 && keeps_high;
    if text.iter().all(|byte| is_plain(*byte)) {
        return text.to_vec();
    }
    let mut quoted = vec![b'"'];
    for &byte in text {
        match b"\x07\x08\t\n\x0b\x0c\r\"\\".find_byte(byte) {
            Some(index) => quoted.extend([b'\\', b"abtnvfr\"\\"[index]]),
            None if is_plain(byte) => quoted.push(byte),
            None => _ = write!(quoted, "\\{byte:03o}"),
        }
    }
    cat![quoted, "\""]
}
