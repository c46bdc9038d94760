//! Where the guests and the compiled modules are on the host's disk.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::LockedFile;
pub use crate::library::Library;

/// Beyond this, the modules that were compiled longest ago are removed.
const LARGEST_CACHE: u64 = 2 << 30;

static CHOSEN: Mutex<Option<PathBuf>> = Mutex::new(None);

/// Says where the guests are, whatever the environment says. Call it before any sandbox runs.
pub fn use_directory(directory: PathBuf) {
    *CHOSEN.lock().unwrap_or_else(PoisonError::into_inner) = Some(directory);
}

/// For a package that may hold the guests there. `TELLIN_GUESTS` comes first.
pub fn set_bundled(directory: PathBuf) {
    if named().is_none() && directory.is_dir() {
        use_directory(directory);
    }
}

fn named() -> Option<PathBuf> {
    std::env::var_os("TELLIN_GUESTS").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// `$XDG_CACHE_HOME/tellin`, or else `~/.cache/tellin`.
pub fn cache_root() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("tellin"))
}

/// Where the guests are, or are to be installed.
pub fn directory() -> Option<PathBuf> {
    let chosen = CHOSEN.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let beside = || Some(std::env::current_exe().ok()?.parent()?.parent()?.join("share/tellin/guests"));
    let cached = || Some(cache_root()?.join(concat!("guests-", env!("CARGO_PKG_VERSION"))));
    chosen.or_else(named).or_else(|| beside().filter(|path| path.is_dir())).or_else(cached)
}

/// The digest of all that went into the installed guests, and the size of one of their files.
pub fn identity(directory: &Path, file: &str) -> io::Result<(String, u64)> {
    Ok((fs::read_to_string(directory.join("build"))?.trim().to_owned(), directory.join(file).metadata()?.len()))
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
