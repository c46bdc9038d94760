//! What `/data_js` holds in a new sandbox.

use tellin_kernel::{DirectoryEntry, Errno, FileKind, Metadata, OpenFile, OpenFlags, Provider, Result};

const SOURCE: &[u8] = include_bytes!("../vendor/sandbox_utils.js");
/// Each is the only entry of the one before.
const PATHS: [&str; 3] = ["", "vendor", "vendor/sandbox_utils.js"];

pub struct Vendor;

fn depth_of(path: &[u8]) -> Result<usize> {
    PATHS.iter().position(|known| known.as_bytes() == path).ok_or(Errno::ENOENT)
}

fn metadata_at(depth: usize) -> Metadata {
    let (kind, mode, size) = if depth + 1 < PATHS.len() {
        (FileKind::Directory, 0o755, 4096)
    } else {
        (FileKind::File, 0o644, SOURCE.len())
    };
    Metadata { inode: depth as u64 + 1, ..Metadata::system(kind, mode, size as u64) }
}

impl Provider for Vendor {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        depth_of(path).map(metadata_at)
    }

    fn read_dir(&self, path: &[u8], visit: &mut dyn FnMut(DirectoryEntry) -> Result<()>) -> Result<()> {
        let depth = depth_of(path)? + 1;
        let name = PATHS.get(depth).ok_or(Errno::ENOTDIR)?.rsplit('/').next().unwrap_or_default();
        visit(DirectoryEntry { name: name.into(), kind: metadata_at(depth).kind })
    }

    fn open(&self, _: &[u8], _: OpenFlags, _: u32) -> Result<Box<dyn OpenFile>> {
        Ok(Box::new(Vendor))
    }
}

impl OpenFile for Vendor {
    fn metadata(&self) -> Result<Metadata> {
        Ok(metadata_at(PATHS.len() - 1))
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        Ok(tellin_kernel::io::copy_from(SOURCE, offset, buffer))
    }
}
