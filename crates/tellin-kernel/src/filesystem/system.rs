//! `/dev` and `/proc`. Their providers give names and metadata; opening an entry needs the calling process, so the
//! process does that itself, by what [`special`] says.

use std::time::Duration;

use super::Node;
use super::resolve::split;
use crate::description::Device;
use crate::{DirectoryEntry, Errno, Fd, FileKind, Limits, Metadata, OpenFile, OpenFlags, Provider, Result, memory};

/// The mounts that every sandbox has, in the order that the base filesystem makes them.
pub(super) const PROGRAMS: u32 = 0;
const DEVICES: u32 = 1;
const REPORTS: u32 = 2;
pub(super) const LIBRARY: u32 = 3;
pub(super) const VENDOR: u32 = 4;
pub(super) const BUILT_IN: usize = 5;

#[derive(Clone, Copy)]
pub(crate) enum Special {
    Device(Device),
    Descriptor(Fd),
    Report(Report),
}

#[derive(Clone, Copy)]
pub(crate) enum Report {
    Processor,
    Memory,
    Uptime,
    Version,
}

#[derive(Clone, Copy)]
enum Entry {
    Special(Special),
    Link(&'static str),
    Descriptors,
}

pub(super) struct Table(&'static [(&'static str, Entry)]);

pub(super) const DEVICE_TABLE: Table = Table(&[
    ("fd", Entry::Descriptors),
    ("null", Entry::Special(Special::Device(Device::Null))),
    ("random", Entry::Special(Special::Device(Device::Random))),
    ("stderr", Entry::Link("fd/2")),
    ("stdin", Entry::Link("fd/0")),
    ("stdout", Entry::Link("fd/1")),
    ("urandom", Entry::Special(Special::Device(Device::Random))),
    ("zero", Entry::Special(Special::Device(Device::Zero))),
]);

pub(super) const REPORT_TABLE: Table = Table(&[
    ("cpuinfo", Entry::Special(Special::Report(Report::Processor))),
    ("meminfo", Entry::Special(Special::Report(Report::Memory))),
    ("uptime", Entry::Special(Special::Report(Report::Uptime))),
    ("version", Entry::Special(Special::Report(Report::Version))),
]);

pub(super) const EMPTY_TABLE: Table = Table(&[]);

pub(super) fn is_built_in(mount: u32) -> bool {
    (mount as usize) < BUILT_IN
}

#[inline]
fn entry_of(node: &Node) -> Option<Entry> {
    match node {
        Node::Lower(lower) if lower.mount == DEVICES => DEVICE_TABLE.find(&lower.path),
        Node::Lower(lower) if lower.mount == REPORTS => REPORT_TABLE.find(&lower.path),
        _ => None,
    }
    .map(|(_, entry)| entry)
}

#[inline]
pub(crate) fn special(node: &Node) -> Option<Special> {
    match entry_of(node)? {
        Entry::Special(special) => Some(special),
        _ => None,
    }
}

pub(crate) fn is_descriptor_directory(node: &Node) -> bool {
    matches!(entry_of(node), Some(Entry::Descriptors))
}

/// The program that an untouched entry of `/usr/bin` stands for.
pub(crate) fn program_name(node: &Node) -> Option<&[u8]> {
    match node {
        Node::Lower(lower) if lower.mount == PROGRAMS => Some(&lower.path),
        _ => None,
    }
}

impl Table {
    /// An entry, with its inode number.
    fn find(&self, path: &[u8]) -> Option<(u64, Entry)> {
        if let (b"fd", number) = split(path) {
            let fd = str::from_utf8(number).ok()?.parse::<u16>().ok().filter(|_| number[0] != b'+')?;
            return Some((100 + u64::from(fd), Entry::Special(Special::Descriptor(fd.into()))));
        }
        let index = self.0.iter().position(|(name, _)| name.as_bytes() == path)?;
        Some((index as u64 + 2, self.0[index].1))
    }
}

impl Entry {
    fn metadata(self) -> Metadata {
        match self {
            Entry::Descriptors => Metadata::system(FileKind::Directory, 0o555, 0),
            Entry::Link(target) => Metadata::system(FileKind::Symlink, 0o777, target.len() as u64),
            Entry::Special(Special::Report(_)) => Metadata::system(FileKind::File, 0o444, 0),
            Entry::Special(_) => Metadata::system(FileKind::CharacterDevice, 0o666, 0),
        }
    }
}

impl Provider for Table {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        let found = if path.is_empty() { Some((1, Entry::Descriptors)) } else { self.find(path) };
        found.map(|(inode, entry)| Metadata { inode, ..entry.metadata() }).ok_or(Errno::ENOENT)
    }

    fn read_dir(&self, _path: &[u8], visit: &mut dyn FnMut(DirectoryEntry) -> Result<()>) -> Result<()> {
        let mut entries = self.0.iter();
        entries
            .try_for_each(|(name, entry)| visit(DirectoryEntry { name: (*name).into(), kind: entry.metadata().kind }))
    }

    fn open(&self, _path: &[u8], _flags: OpenFlags, _mode: u32) -> Result<Box<dyn OpenFile>> {
        Err(Errno::ENXIO)
    }

    fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        match self.find(path) {
            Some((_, Entry::Link(target))) => Ok(target.into()),
            _ => Err(Errno::EINVAL),
        }
    }
}

impl Report {
    pub(crate) fn text(self, uptime: Duration, limits: &Limits) -> String {
        match self {
            Report::Processor => {
                "processor\t: 0\nmodel name\t: tellin virtual processor\ncpu cores\t: 1\n\n".to_owned()
            }
            Report::Uptime => format!("{}.{:02} 0.00\n", uptime.as_secs(), uptime.subsec_millis() / 10),
            Report::Version => format!("tellin version {}\n", env!("CARGO_PKG_VERSION")),
            Report::Memory => {
                let total = limits.memory.unwrap_or(isize::MAX as usize);
                let free = total.saturating_sub(memory::used());
                let rows = [("MemTotal:", total), ("MemFree:", free), ("MemAvailable:", free)];
                rows.map(|(label, bytes)| format!("{label:<15} {:>8} kB\n", bytes / 1024)).concat()
            }
        }
    }
}
