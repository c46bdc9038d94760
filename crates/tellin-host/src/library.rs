//! Python's standard library, from the two files that `guests/python/pack.py` writes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, OnceLock};

use tellin_kernel::{DirectoryEntry, Errno, FileKind, Metadata, OpenFile, OpenFlags, Provider, Result};

/// The date of every file, since programs that archive their own modules cannot take one from before 1980.
const TIME: i128 = 1_749_600_000 * 1_000_000_000;

/// It is opened at its first use, and is empty while the guests are not installed.
#[derive(Default)]
pub struct Library(OnceLock<Pack>);

struct Pack {
    data: Arc<File>,
    /// With where each file's bytes start.
    entries: BTreeMap<Vec<u8>, (Metadata, u64)>,
}

fn plain(inode: usize, size: Option<u64>) -> Metadata {
    let (kind, mode) = if size.is_some() { (FileKind::File, 0o644) } else { (FileKind::Directory, 0o755) };
    Metadata { uid: 0, gid: 0, inode: inode as u64, ..Metadata::new(kind, mode, size.unwrap_or(4096), TIME) }
}

impl Pack {
    fn open() -> Option<Pack> {
        let directory = crate::guests::directory()?;
        let index = fs::read_to_string(directory.join("python-library.index")).ok()?;
        let mut end = 0;
        let entries = index.lines().enumerate().map(|(number, line)| {
            let (size, path) = line.split_once(' ')?;
            let (start, size) = (end, size.parse().ok());
            end += size.unwrap_or(0);
            Some((path.into(), (plain(number + 2, size), start)))
        });
        let entries = entries.collect::<Option<_>>()?;
        Some(Pack { data: Arc::new(File::open(directory.join("python-library.data")).ok()?), entries })
    }
}

impl Library {
    fn pack(&self) -> Option<&Pack> {
        self.0.get().or_else(|| Pack::open().map(|pack| self.0.get_or_init(|| pack)))
    }

    fn entry(&self, path: &[u8]) -> Result<(&Pack, &(Metadata, u64))> {
        self.pack().and_then(|pack| Some((pack, pack.entries.get(path)?))).ok_or(Errno::ENOENT)
    }
}

impl Provider for Library {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        if path.is_empty() { Ok(plain(1, None)) } else { self.entry(path).map(|(_, entry)| entry.0) }
    }

    fn read_dir(&self, path: &[u8], visit: &mut dyn FnMut(DirectoryEntry) -> Result<()>) -> Result<()> {
        let prefix = if path.is_empty() { Vec::new() } else { [path, b"/"].concat() };
        let later = self.pack().into_iter().flat_map(|pack| pack.entries.range(prefix.clone()..));
        later
            .map_while(|(path, entry)| Some((path.strip_prefix(&prefix[..])?, entry.0.kind)))
            .filter(|(name, _)| !name.contains(&b'/'))
            .try_for_each(|(name, kind)| visit(DirectoryEntry { name: name.to_vec(), kind }))
    }

    fn open(&self, path: &[u8], _: OpenFlags, _: u32) -> Result<Box<dyn OpenFile>> {
        let (pack, &(metadata, start)) = self.entry(path)?;
        Ok(Box::new(Packed { data: pack.data.clone(), metadata, start }))
    }
}

struct Packed {
    data: Arc<File>,
    metadata: Metadata,
    start: u64,
}

impl OpenFile for Packed {
    fn metadata(&self) -> Result<Metadata> {
        Ok(self.metadata)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let offset = offset.min(self.metadata.size);
        let count = buffer.len().min((self.metadata.size - offset) as usize);
        self.data.read_exact_at(&mut buffer[..count], self.start + offset)?;
        Ok(count)
    }
}
