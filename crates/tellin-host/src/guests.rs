//! Where the guests and the compiled modules are on the host's disk.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tellin_kernel::{DirectoryEntry, Errno, FileKind, Metadata, OpenFile, OpenFlags, Provider, Result};

use crate::{HostDirectory, LockedFile};

/// Beyond this, the modules that were compiled longest ago are removed.
const LARGEST_CACHE: u64 = 2 << 30;
/// The date of every file of the library.
const LIBRARY_TIME: i128 = 1_749_600_000 * 1_000_000_000;

static BUNDLED: OnceLock<PathBuf> = OnceLock::new();

/// For a package that holds the guests. Call it before any sandbox runs.
pub fn set_bundled(directory: PathBuf) {
    BUNDLED.get_or_init(|| directory);
}

/// `$XDG_CACHE_HOME/tellin`, or else `~/.cache/tellin`.
pub fn cache_root() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("tellin"))
}

/// Where the guests are, or are to be installed.
pub fn directory() -> Option<PathBuf> {
    let named = std::env::var_os("TELLIN_GUESTS").filter(|path| !path.is_empty()).map(PathBuf::from);
    let beside = || Some(std::env::current_exe().ok()?.parent()?.parent()?.join("share/tellin/guests"));
    let cached = || Some(cache_root()?.join(concat!("guests-", env!("CARGO_PKG_VERSION"))));
    named.or_else(|| BUNDLED.get().cloned()).or_else(|| beside().filter(|path| path.is_dir())).or_else(cached)
}

/// The digest of all that went into the installed guests, and a mark of this copy of one of their files.
pub fn identity(directory: &Path, file: &str) -> io::Result<(String, String)> {
    let (build, metadata) = (fs::read_to_string(directory.join("build"))?, directory.join(file).metadata()?);
    Ok((build.trim().to_owned(), format!("{} {} {}", metadata.len(), metadata.mtime(), metadata.mtime_nsec())))
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    fs::read(path)
}

/// Replaces a file, whole or not at all.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    LockedFile::lock(path)?.replace(&mut |output: &mut dyn Write| output.write_all(bytes))
}

/// The directory of compiled modules. They are machine code, so it is used only if nobody else can write to it.
pub fn compiled_directory() -> Option<PathBuf> {
    let directory = cache_root()?.join("compiled");
    DirBuilder::new().recursive(true).mode(0o700).create(&directory).ok()?;
    let metadata = directory.metadata().ok()?;
    (metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0).then_some(directory)
}

/// Makes room, after a module has been added.
pub fn trim(directory: &Path) -> io::Result<()> {
    let mut files = Vec::new();
    for entry in
        fs::read_dir(directory)?.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        files.extend(entry.metadata().map(|metadata| (metadata.mtime(), metadata.len(), entry.path())));
    }
    files.sort();
    let mut size = 0;
    files
        .iter()
        .rev()
        .filter(|file| {
            size += file.1;
            size > LARGEST_CACHE
        })
        .try_for_each(|file| fs::remove_file(&file.2))
}

/// Where a mount of `host` shows the cache, relative to the mount. It is empty if the mount lies within the cache.
pub fn cache_within(host: &Path) -> Option<PathBuf> {
    let (host, root) = (host.canonicalize().ok()?, cache_root()?);
    let real =
        || root.ancestors().find_map(|above| Some(above.canonicalize().ok()?.join(root.strip_prefix(above).ok()?)));
    let real = real().filter(|real| real.starts_with(&host) || host.starts_with(real))?;
    // While it is missing, a script could put a link where the directories that lead to it belong.
    compiled_directory();
    Some(real.strip_prefix(&host).map(Path::to_owned).unwrap_or_default())
}

/// Python's standard library, opened at its first use. Nothing of this copy shows: not its owner, dates or inodes.
#[derive(Default)]
pub struct Library(OnceLock<HostDirectory>);

fn plain(path: &[u8], kind: FileKind, size: u64) -> Metadata {
    let (mode, size) = if kind == FileKind::Directory { (0o755, 4096) } else { (0o644, size) };
    let inode = path.iter().fold(1u64, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)) >> 1;
    Metadata { uid: 0, gid: 0, inode, ..Metadata::new(kind, mode, size, LIBRARY_TIME) }
}

impl Library {
    fn tree(&self) -> Result<&HostDirectory> {
        let open = || HostDirectory::open(&directory()?.join("python3.13")).ok();
        self.0.get().or_else(|| open().map(|tree| self.0.get_or_init(|| tree))).ok_or(Errno::ENOENT)
    }
}

impl Provider for Library {
    fn metadata(&self, path: &[u8]) -> Result<Metadata> {
        if path.is_empty() {
            return Ok(plain(path, FileKind::Directory, 0));
        }
        self.tree()?.metadata(path).map(|found| plain(path, found.kind, found.size))
    }

    fn read_dir(&self, path: &[u8], visit: &mut dyn FnMut(DirectoryEntry) -> Result<()>) -> Result<()> {
        self.tree().map_or(Ok(()), |tree| tree.read_dir(path, visit))
    }

    fn open(&self, path: &[u8], flags: OpenFlags, mode: u32) -> Result<Box<dyn OpenFile>> {
        Ok(Box::new(LibraryFile(self.tree()?.open(path, flags, mode)?, path.to_vec())))
    }

    fn end_call(&self) {
        self.0.get().into_iter().for_each(Provider::end_call);
    }
}

struct LibraryFile(Box<dyn OpenFile>, Vec<u8>);

impl OpenFile for LibraryFile {
    fn metadata(&self) -> Result<Metadata> {
        self.0.metadata().map(|found| plain(&self.1, found.kind, found.size))
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        self.0.read_at(buffer, offset)
    }
}
