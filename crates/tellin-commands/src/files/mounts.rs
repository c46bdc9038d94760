//! The mounts, and the room in them. All draw on the one budget of the sandbox.

use super::canonical::{Existing, canonical};
use super::names;
use tellin_kernel::{Errno, MountPoint, Process};

pub const TYPE: &str = "tellinfs";

/// What is shown for a limit that has been lifted.
const UNLIMITED: u64 = 1 << 50;

#[derive(Clone, Copy)]
pub struct Space {
    pub total: u64,
    pub used: u64,
}

impl Space {
    /// In bytes, and in files.
    pub fn of(process: &Process) -> (Space, Space) {
        let (limits, usage) = (process.limits(), process.disk_usage());
        let space = |limit: Option<u64>, used| Space { total: limit.unwrap_or(UNLIMITED), used };
        (space(limits.disk, usage.bytes), space(limits.files, usage.files))
    }

    pub fn free(self) -> u64 {
        self.total.saturating_sub(self.used)
    }
}

pub fn containing(process: &Process, path: &[u8]) -> Result<MountPoint, Errno> {
    let path = canonical(process, path, Existing::None, true)?;
    let around = process.mount_points().into_iter().filter(|mount| names::is_within(&path, &mount.path));
    around.max_by_key(|mount| mount.path.len()).ok_or(Errno::ENOENT)
}
