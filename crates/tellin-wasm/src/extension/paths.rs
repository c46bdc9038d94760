//! The calls that take a path.

use tellin_kernel::memory::Buffer;
use tellin_kernel::{Access, Errno, Fd, FileKind, OpenFlags, Process, Result, Timestamp};

use super::{Call, Span};

const AT_FDCWD: Fd = -100;
const AT_SYMLINK_NOFOLLOW: i32 = 0x100;
const AT_REMOVEDIR: i32 = 0x200;
const AT_SYMLINK_FOLLOW: i32 = 0x400;
const AT_EMPTY_PATH: i32 = 0x1000;
pub(super) const O_APPEND: i32 = 0o2000;
pub(super) const O_CLOEXEC: i32 = 0o2000000;
const UTIME_NOW: i64 = -1;
const UTIME_OMIT: i64 = -2;
const SECOND: Timestamp = 1_000_000_000;
/// What a limit that has been lifted is reported as.
const PLENTY: u64 = 1 << 50;

/// A path, and the directory that it starts from.
#[derive(Clone, Copy)]
struct Target(Fd, Span);

fn within<T>(process: &Process, directory: Fd, act: impl FnOnce() -> Result<T>) -> Result<T> {
    let before = process.move_to(process.directory_of(directory)?);
    let result = act();
    process.move_to(before);
    result
}

impl Call<'_> {
    fn target(&mut self) -> Target {
        Target(self.int(), self.span())
    }

    /// Gives `act` a path that leads to the target from the working directory.
    fn at<T>(&self, Target(base, path): Target, flags: i32, act: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let path = self.bytes(path)?;
        match path {
            _ if path.contains(&0) => Err(Errno::EINVAL),
            [] if flags & AT_EMPTY_PATH != 0 => match self.process.fstat(base)?.kind {
                FileKind::Directory => within(self.process, base, || act(b".")),
                _ => act(format!("/dev/fd/{base}").as_bytes()),
            },
            _ if base == AT_FDCWD || path.starts_with(b"/") => act(path),
            _ => within(self.process, base, || act(path)),
        }
    }

    /// For the calls with two targets, which cannot both be relative to the working directory.
    fn whole_path(&self, target: Target) -> Result<Vec<u8>> {
        self.at(target, 0, |path| match path.first() {
            Some(first) if *first != b'/' && target.0 != AT_FDCWD => Ok([&self.process.cwd()?, path].join(&b'/')),
            _ => Ok(path.to_vec()),
        })
    }
}

fn follows(flags: i32) -> bool {
    flags & AT_SYMLINK_NOFOLLOW == 0
}

pub(super) fn open(call: &mut Call) -> Result<i64> {
    let (target, bits, mode) = (call.target(), call.int(), call.int());
    let mut flags = match bits & 3 {
        0 => OpenFlags::READ,
        1 => OpenFlags::WRITE,
        _ => OpenFlags::READ | OpenFlags::WRITE,
    };
    flags.set(OpenFlags::APPEND, bits & O_APPEND != 0 && flags.writes());
    flags.set(OpenFlags::CREATE, bits & 0o100 != 0);
    flags.set(OpenFlags::EXCLUSIVE, bits & 0o200 != 0);
    flags.set(OpenFlags::TRUNCATE, bits & 0o1000 != 0);
    flags.set(OpenFlags::NONBLOCK, bits & 0o4000 != 0);
    flags.set(OpenFlags::DIRECTORY, bits & 0o200000 != 0);
    flags.set(OpenFlags::NO_FOLLOW, bits & 0o400000 != 0);
    flags.set(OpenFlags::CLOSE_ON_EXEC, bits & O_CLOEXEC != 0);
    call.at(target, 0, |path| call.process.open(path, flags, mode as u32)).map(i64::from)
}

pub(super) fn status(call: &mut Call) -> Result<i64> {
    let (target, flags, into) = (call.target(), call.int(), call.pointer(14 * 8));
    let found = match flags & AT_EMPTY_PATH != 0 && target.1.size == 0 {
        true => call.process.fstat(target.0),
        false if follows(flags) => call.at(target, 0, |path| call.process.stat(path)),
        false => call.at(target, 0, |path| call.process.lstat(path)),
    }?;
    let mode = u64::from(found.kind.mode_bits() | found.mode);
    let mut fields = [[0; 8]; 14];
    let plain =
        [found.device, found.inode, found.links, mode, found.uid.into(), found.gid.into(), found.size, found.blocks];
    let times = [found.accessed, found.modified, found.changed]
        .into_iter()
        .flat_map(|time| [time.div_euclid(SECOND) as u64, time.rem_euclid(SECOND) as u64]);
    fields.iter_mut().zip(plain.into_iter().chain(times)).for_each(|(field, value)| *field = value.to_le_bytes());
    call.fill(into, &fields)
}

/// Whether the call is about a symbolic link itself.
fn is_link(process: &Process, path: &[u8], flags: i32) -> Result<bool> {
    Ok(!follows(flags) && process.lstat(path)?.is_symlink())
}

pub(super) fn access(call: &mut Call) -> Result<i64> {
    let (process, target, flags) = (call.process, call.target(), call.int());
    let access = Access::from_bits(call.int() as u32).ok_or(Errno::EINVAL)?;
    call.at(target, flags, |path| if is_link(process, path, flags)? { Ok(()) } else { process.access(path, access) })
        .and(Ok(0))
}

pub(super) fn chmod(call: &mut Call) -> Result<i64> {
    let (process, target, flags, mode) = (call.process, call.target(), call.int(), call.int() as u32);
    let change =
        |path: &[u8]| if is_link(process, path, flags)? { Err(Errno::ENOTSUP) } else { process.chmod(path, mode) };
    call.at(target, flags, change).and(Ok(0))
}

pub(super) fn chown(call: &mut Call) -> Result<i64> {
    let (target, flags) = (call.target(), call.int());
    let [owner, group] = [call.int(), call.int()].map(|id| (id != -1).then_some(id as u32));
    call.at(target, flags, |path| call.process.chown(path, owner, group, follows(flags))).and(Ok(0))
}

pub(super) fn set_times(call: &mut Call) -> Result<i64> {
    let (target, flags, times) = (call.target(), call.int(), call.pointer(4 * 8));
    let fields = call.bytes(times)?.as_chunks().0;
    let time = |index: usize| match i64::from_le_bytes(fields[index + 1]) {
        UTIME_OMIT => Ok(None),
        UTIME_NOW => Ok(Some(call.process.now())),
        part @ 0..1_000_000_000 => {
            Ok(Some(Timestamp::from(i64::from_le_bytes(fields[index])) * SECOND + Timestamp::from(part)))
        }
        _ => Err(Errno::EINVAL),
    };
    call.at(target, flags, |path| call.process.set_times(path, time(0)?, time(2)?, follows(flags))).and(Ok(0))
}

pub(super) fn truncate(call: &mut Call) -> Result<i64> {
    let (target, flags) = (call.target(), call.int());
    let size = u64::try_from(call.long()).map_err(|_| Errno::EINVAL)?;
    match flags & AT_EMPTY_PATH {
        0 => call.at(target, 0, |path| call.process.truncate(path, size)),
        _ => call.process.ftruncate(target.0, size),
    }
    .and(Ok(0))
}

pub(super) fn chdir(call: &mut Call) -> Result<i64> {
    let (process, target, flags) = (call.process, call.target(), call.int());
    process.move_to(call.at(target, flags, |path| process.chdir(path).and_then(|()| process.place(b".")))?);
    Ok(0)
}

pub(super) fn make(call: &mut Call) -> Result<i64> {
    let (target, mode) = (call.target(), call.int() as u32);
    let make = if mode >> 12 == FileKind::Fifo.mode_bits() >> 12 { Process::mkfifo } else { Process::mkdir };
    call.at(target, 0, |path| make(call.process, path, mode & 0o7777)).and(Ok(0))
}

pub(super) fn remove(call: &mut Call) -> Result<i64> {
    let (target, flags) = (call.target(), call.int());
    let remove = if flags & AT_REMOVEDIR != 0 { Process::rmdir } else { Process::unlink };
    call.at(target, 0, |path| remove(call.process, path)).and(Ok(0))
}

pub(super) fn rename(call: &mut Call) -> Result<i64> {
    let (from, to) = (call.target(), call.target());
    call.process.rename(&call.whole_path(from)?, &call.whole_path(to)?).and(Ok(0))
}

pub(super) fn link(call: &mut Call) -> Result<i64> {
    let (from, to, flags) = (call.target(), call.target(), call.int());
    let mut existing = call.whole_path(from)?;
    if flags & AT_SYMLINK_FOLLOW != 0 {
        existing = call.process.realpath(&existing)?;
    }
    call.process.link(&existing, &call.whole_path(to)?).and(Ok(0))
}

pub(super) fn symlink(call: &mut Call) -> Result<i64> {
    let (text, target) = (Target(AT_FDCWD, call.span()), call.target());
    call.at(text, 0, |text| call.at(target, 0, |path| call.process.symlink(text, path))).and(Ok(0))
}

pub(super) fn readlink(call: &mut Call) -> Result<i64> {
    let (target, into) = (call.target(), call.span());
    let text = call.at(target, 0, |path| call.process.readlink(path))?;
    call.answer(into, &text)
}

pub(super) fn list(call: &mut Call) -> Result<i64> {
    let (fd, into) = (call.int(), call.span());
    let mut listing = Buffer::new();
    for entry in call.process.read_open_dir(fd)? {
        listing.push((entry.kind.mode_bits() >> 12) as u8)?;
        listing.extend(&entry.name)?;
        listing.push(0)?;
    }
    call.answer(into, &listing)
}

pub(super) fn cwd(call: &mut Call) -> Result<i64> {
    let into = call.span();
    call.answer(into, &call.process.cwd()?)
}

pub(super) fn umask(call: &mut Call) -> Result<i64> {
    let before = call.process.umask();
    if let Ok(mask) = u32::try_from(call.int()) {
        call.process.set_umask(mask & 0o777);
    }
    Ok(before.into())
}

pub(super) fn disk(call: &mut Call) -> Result<i64> {
    let (into, limits, used) = (call.pointer(4 * 8), call.process.limits(), call.process.disk_usage());
    let figures = [limits.disk.unwrap_or(PLENTY), used.bytes, limits.files.unwrap_or(PLENTY), used.files];
    call.fill(into, &figures.map(u64::to_le_bytes))
}
