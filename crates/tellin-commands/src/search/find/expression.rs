//! What find has been asked to do.

use super::format::Format;
use crate::search::charged::ChargedRegex;
use std::cmp::Ordering;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{Access, FileKind, Metadata, Timestamp};
use tellin_text::pattern::Pattern;

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Never,
    Roots,
    Always,
}

pub struct Plan<'a> {
    pub roots: &'a [&'a [u8]],
    /// What `-files0-from` read.
    pub listed_roots: Option<Buffer>,
    pub expression: Expression,
    pub links: Links,
    pub min_depth: usize,
    pub max_depth: usize,
    pub depth_first: bool,
    pub one_device: bool,
    pub ignores_races: bool,
    /// `-print` gives a record.
    pub json: bool,
    pub _charge: Charge,
}

/// Chains are flat, so only parentheses nest.
pub enum Expression {
    All(Vec<Expression>),
    Any(Vec<Expression>),
    /// `,`
    Each(Vec<Expression>),
    Not(Box<Expression>),
    Constant(bool),
    Name(Pattern),
    Path(Pattern),
    LinkName(Pattern),
    Regex(ChargedRegex),
    /// A set of the bits from [`kind_bit`].
    Kind(u8),
    /// `-xtype`: the kind at the other side of a link.
    OtherKind(u8),
    Access(Access),
    Empty,
    Test(Test),
    Print(Target, u8),
    Format(Target, Format),
    List(Target),
    /// An index into the evaluator's commands.
    Execute(usize),
    Delete,
    Prune,
    Quit,
}

/// An index into the evaluator's files, or `None` for standard output.
pub type Target = Option<usize>;

/// A test that needs only a file's metadata.
pub enum Test {
    Number(fn(&Metadata) -> u64, Ordering, u64),
    /// The size in units of so many bytes, rounded up.
    Size(u64, Ordering, u64),
    /// The time lies after the first bound, and not after the second.
    Time(Clock, Timestamp, Timestamp),
    Permissions {
        wanted: Wanted,
        of_file: u32,
        of_directory: u32,
    },
    SameFile(Metadata),
    NoUser,
    NoGroup,
}

pub type Clock = fn(&Metadata) -> Timestamp;

#[derive(Clone, Copy)]
pub enum Wanted {
    Exactly,
    All,
    Any,
}

/// Each kind, with its letter for `-type`.
pub const KINDS: [(FileKind, u8); 7] = [
    (FileKind::File, b'f'),
    (FileKind::Directory, b'd'),
    (FileKind::Symlink, b'l'),
    (FileKind::Fifo, b'p'),
    (FileKind::CharacterDevice, b'c'),
    (FileKind::BlockDevice, b'b'),
    (FileKind::Socket, b's'),
];

pub fn type_letter(kind: FileKind) -> u8 {
    KINDS.iter().find(|entry| entry.0 == kind).map_or(b'U', |entry| entry.1)
}

pub fn kind_bit(kind: FileKind) -> u8 {
    1 << kind as u8
}

/// The time that a letter of `-newerXY` or of `-printf` stands for.
pub fn clock(letter: u8) -> Option<Clock> {
    Some(match letter {
        b'a' => |metadata| metadata.accessed,
        b'B' => |metadata| metadata.created,
        b'c' => |metadata| metadata.changed,
        b'm' => |metadata| metadata.modified,
        _ => return None,
    })
}
