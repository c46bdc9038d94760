//! Limits on resources, and what has been used.

use std::time::Duration;

use rustix::process::Resource;
use tellin_kernel::{Errno, Result};

/// The resource that has this letter in `ulimit`.
pub(super) fn resource(letter: u8) -> Result<Resource> {
    Ok(match letter {
        b'c' => Resource::Core,
        b'd' => Resource::Data,
        b'f' => Resource::Fsize,
        b'l' => Resource::Memlock,
        b'n' => Resource::Nofile,
        b's' => Resource::Stack,
        b't' => Resource::Cpu,
        b'u' => Resource::Nproc,
        b'v' => Resource::As,
        b'R' => Resource::Rttime,
        b'e' => Resource::Nice,
        b'i' => Resource::Sigpending,
        b'm' => Resource::Rss,
        b'q' => Resource::Msgqueue,
        b'r' => Resource::Rtprio,
        b'x' => Resource::Locks,
        _ => return Err(Errno::EINVAL),
    })
}

/// The user and system time of `RUSAGE_SELF` or `RUSAGE_CHILDREN`.
pub(super) fn time_used(who: libc::c_int) -> [Duration; 2] {
    // SAFETY: all zeros are a valid `rusage`, which the call fills in.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
}
