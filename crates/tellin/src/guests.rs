//! Joins WebAssembly to the host's disk. What is public here is for tellin's own doors, and is not a stable API.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tellin_host::guests as disk;
pub use tellin_host::guests::{cache_root, directory, set_bundled, use_directory};
use tellin_kernel::{Errno, Kernel, WasmSupport};
use tellin_wasm::{Depot, GuestFile};

use crate::{Error, MountMode, Policy, Sandbox};

struct Disk;

impl Depot for Disk {
    fn find_guest(&self, file: &str) -> Option<GuestFile> {
        let directory = directory()?;
        let (build, size) = disk::identity(&directory, file).ok()?;
        Some(GuestFile { path: directory.join(file), build, size })
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        disk::read(path)
    }

    fn compiled(&self, key: &str) -> Option<PathBuf> {
        Some(disk::compiled_directory()?.join(key))
    }

    fn keep(&self, path: &Path, compiled: &[u8]) -> io::Result<()> {
        disk::write(path, compiled)?;
        path.parent().map_or(Ok(()), disk::trim)
    }
}

pub(crate) fn equip(mut kernel: Kernel) -> Kernel {
    tellin_wasm::use_depot(&Disk);
    kernel.support_wasm(WasmSupport {
        run: tellin_wasm::run_file,
        check: tellin_wasm::check,
        library: Arc::new(disk::Library::default()),
        vendor: Arc::new(tellin_wasm::Vendor),
    });
    kernel
}

/// The policy with the cache protected, if a mount could change that. What is compiled there runs as machine code.
pub(crate) fn guarded(policy: &Policy) -> Option<Policy> {
    let mut guarded = None;
    for mount in policy.mounts.iter().filter(|mount| mount.mode != MountMode::ReadOnly) {
        let Some(within) = disk::cache_within(&mount.host) else { continue };
        let path = format!("{}/{}", String::from_utf8_lossy(&mount.guest), within.display());
        let names = path.split('/').filter(|name| !matches!(*name, "" | "."));
        let escape = |letter: char| {
            if letter.is_alphanumeric() {
                letter.to_string()
            } else if ", ".contains(letter) {
                format!("[{letter}]")
            } else {
                format!("\\{letter}")
            }
        };
        let pattern = String::from_iter(names.map(|name| format!("/{}", String::from_iter(name.chars().map(escape)))));
        guarded = Some(guarded.unwrap_or_else(|| policy.clone()).protect(&pattern));
    }
    guarded
}

/// The last step of installing the guests in [`directory`]: takes Python's image, and compiles them all.
///
/// # Errors
/// If a guest is missing, or fails to start.
pub fn prepare() -> Result<(), Error> {
    let mut sandbox = Sandbox::builder().policy(Policy::new().timeout(None)).seed(0).build()?;
    let mut failure = None;
    sandbox.privileged("prepare", b"the guests", |process| {
        failure = tellin_wasm::prepare_guests(process, &disk::write).err();
        Ok(())
    })?;
    failure.map_or(Ok(()), |cause| Err(Error::new(Errno::EIO, format!("cannot prepare the guests: {cause}"))))
}
