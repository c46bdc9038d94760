//! Paths and descriptors.

use std::io::{Seek, Write};
use std::net::{TcpStream, ToSocketAddrs, UdpSocket};
use std::os::fd::IntoRawFd;

use rustix::fs::{AtFlags, CWD, Gid, Mode, OFlags, Stat, Timestamps, Uid};
use rustix::io::FdFlags;
use tellin_kernel::real::{Alteration, Raw};
use tellin_kernel::{DirectoryEntry, Errno, FileKind, Metadata, OpenFlags, Result};

use super::{borrow, last_errno};
use crate::directory::{convert, kind, timespec};
use crate::errno;

#[allow(clippy::unnecessary_cast)]
pub(super) fn metadata(status: rustix::io::Result<Stat>) -> Result<Metadata> {
    let status = status.map_err(errno)?;
    let (inode, device) = (status.st_ino as u64, status.st_dev as u64);
    Ok(Metadata { uid: status.st_uid, gid: status.st_gid, inode, device, ..convert(&status, device) })
}

pub(super) fn mode(bits: u32) -> Mode {
    Mode::from_bits_truncate(bits as _)
}

/// The descriptors that the process was started with. From now on a program gets only those that it is given.
pub(super) fn inherit() -> Vec<(Raw, OpenFlags)> {
    let listed = read_dir(b"/dev/fd").unwrap_or_default();
    let others =
        listed.iter().filter_map(|entry| str::from_utf8(&entry.name).ok()?.parse().ok()).filter(|raw| *raw > 2);
    let take = |raw: Raw| {
        if raw > 2 {
            rustix::io::fcntl_getfd(borrow(raw)).ok().filter(FdFlags::is_empty)?;
            rustix::io::fcntl_setfd(borrow(raw), FdFlags::CLOEXEC).ok()?;
        }
        let flags = rustix::fs::fcntl_getfl(borrow(raw)).ok()?;
        let access = match flags & OFlags::RWMODE {
            OFlags::RDONLY => OpenFlags::READ,
            OFlags::WRONLY => OpenFlags::WRITE,
            _ => OpenFlags::READ | OpenFlags::WRITE,
        };
        Some((raw, if flags.contains(OFlags::APPEND) { access | OpenFlags::APPEND } else { access }))
    };
    (0..=2).chain(others).filter_map(take).collect()
}

/// The file that holds this code: the executable, or a library that an interpreter has loaded.
pub(super) fn own_code() -> Vec<u8> {
    // SAFETY: all zeros are a valid `Dl_info`, and the name that the call gives lasts as long as this code does.
    let name = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(own_code as *const libc::c_void, &mut found);
        (!found.dli_fname.is_null()).then(|| std::ffi::CStr::from_ptr(found.dli_fname).to_bytes())
    };
    name.filter(|name| name.ends_with(b".so") || name.ends_with(b".node")).unwrap_or(b"/proc/self/exe").to_vec()
}

pub(super) fn open(path: &[u8], flags: OpenFlags, bits: u32) -> Result<Raw> {
    let mut real = OFlags::CLOEXEC
        | match (flags.reads(), flags.writes()) {
            (true, true) => OFlags::RDWR,
            (false, _) => OFlags::WRONLY,
            (_, false) => OFlags::RDONLY,
        };
    for (ours, theirs) in [
        (OpenFlags::APPEND, OFlags::APPEND),
        (OpenFlags::CREATE, OFlags::CREATE),
        (OpenFlags::TRUNCATE, OFlags::TRUNC),
        (OpenFlags::EXCLUSIVE, OFlags::EXCL),
        (OpenFlags::NO_FOLLOW, OFlags::NOFOLLOW),
        (OpenFlags::DIRECTORY, OFlags::DIRECTORY),
        (OpenFlags::NONBLOCK, OFlags::NONBLOCK),
    ] {
        real.set(theirs, flags.contains(ours));
    }
    let file = rustix::fs::open(path, real, mode(bits)).map_err(errno)?;
    if flags.contains(OpenFlags::NONBLOCK) {
        rustix::fs::fcntl_setfl(&file, real & OFlags::APPEND).map_err(errno)?;
    }
    Ok(file.into_raw_fd())
}

pub(super) fn connect(host: &str, port: u16, is_stream: bool) -> Result<Raw> {
    // bash too calls a name that does not resolve an invalid argument.
    let addresses = Vec::from_iter((host, port).to_socket_addrs().or(Err(Errno::EINVAL))?);
    if is_stream {
        return Ok(TcpStream::connect(&addresses[..])?.into_raw_fd());
    }
    let address = addresses.first().ok_or(Errno::EINVAL)?;
    let socket = UdpSocket::bind(if address.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" })?;
    socket.connect(address)?;
    Ok(socket.into_raw_fd())
}

pub(super) fn read_dir(path: &[u8]) -> Result<Vec<DirectoryEntry>> {
    let opened = rustix::fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
    let (mut directory, mut entries) = (opened.and_then(rustix::fs::Dir::new).map_err(errno)?, Vec::new());
    while let Some(entry) = directory.read().transpose().map_err(errno)? {
        let name = entry.file_name().to_bytes();
        let ask = || metadata(rustix::fs::statat(directory.fd().ok()?, name, AtFlags::SYMLINK_NOFOLLOW)).ok();
        if name != b"." && name != b".." {
            let kind = kind(entry.file_type()).or_else(|| Some(ask()?.kind)).unwrap_or(FileKind::File);
            entries.push(DirectoryEntry { name: name.to_vec(), kind });
        }
    }
    Ok(entries)
}

pub(super) fn alter(path: &[u8], alteration: Alteration) -> Result<()> {
    let following = |follow| if follow { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW };
    match alteration {
        Alteration::MakeDirectory(bits) => rustix::fs::mkdir(path, mode(bits)),
        Alteration::MakeFifo(bits) => {
            let path = std::ffi::CString::new(path).or(Err(Errno::EINVAL))?;
            // SAFETY: the path is a C string.
            return if unsafe { libc::mkfifo(path.as_ptr(), bits as _) } == 0 { Ok(()) } else { Err(last_errno()) };
        }
        Alteration::MakeSymlink(target) => rustix::fs::symlink(target, path),
        Alteration::Link(existing) => rustix::fs::linkat(CWD, existing, CWD, path, AtFlags::empty()),
        Alteration::RenameTo(other) => rustix::fs::rename(path, other),
        Alteration::RemoveDirectory => rustix::fs::rmdir(path),
        Alteration::Remove => rustix::fs::unlink(path),
        Alteration::Mode(bits) => rustix::fs::chmod(path, mode(bits)),
        Alteration::Owner { uid, gid, follow } => {
            rustix::fs::chownat(CWD, path, uid.map(Uid::from_raw), gid.map(Gid::from_raw), following(follow))
        }
        Alteration::Times { accessed, modified, follow } => {
            let times = Timestamps { last_access: timespec(accessed)?, last_modification: timespec(modified)? };
            rustix::fs::utimensat(CWD, path, &times, following(follow))
        }
    }
    .map_err(errno)
}

pub(super) fn pipe(held: &[u8]) -> Result<[Raw; 2]> {
    let (reader, writer) = std::io::pipe()?;
    if !held.is_empty() {
        // A user with very many pipes gets small ones, and nobody could read this one while it blocked.
        rustix::fs::fcntl_setfl(&writer, OFlags::NONBLOCK).map_err(errno)?;
        (&writer).write_all(held)?;
        rustix::fs::fcntl_setfl(&writer, OFlags::empty()).map_err(errno)?;
    }
    Ok([reader.into_raw_fd(), writer.into_raw_fd()])
}

pub(super) fn file_of(bytes: &[u8]) -> Result<Raw> {
    let nameless = rustix::fs::memfd_create("here-document", rustix::fs::MemfdFlags::CLOEXEC).map_err(errno)?;
    let mut file = std::fs::File::from(nameless);
    file.write_all(bytes).and_then(|()| file.rewind())?;
    Ok(file.into_raw_fd())
}
