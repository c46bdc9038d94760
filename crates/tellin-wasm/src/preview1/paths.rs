//! The calls on a path within a directory.

use tellin_kernel::{Errno, FileKind, OpenFlags};

use super::table::{self, Entry, encode};
use super::{NOT_CAPABLE, Result, descriptors};
use crate::call::Call;

const LONGEST_PATH: usize = 4096;
const FOLLOW: u32 = 1;

/// The next argument, as a directory: the start of the paths within it.
fn directory(call: &mut Call, rights: u64) -> Result<Vec<u8>> {
    let (process, entry) = (call.process, call.entry(rights)?);
    if entry.kind != FileKind::Directory {
        return Err(Errno::ENOTDIR.into());
    }
    Ok([entry.path(process)?, b"/".to_vec()].concat())
}

/// The next two arguments.
fn text(call: &mut Call) -> Result<Vec<u8>> {
    let span = call.array(1)?;
    match call.bytes(span) {
        [] => Err(Errno::ENOENT.into()),
        text if text.len() >= LONGEST_PATH => Err(Errno::ENAMETOOLONG.into()),
        text if text.contains(&0) => Err(Errno::EINVAL.into()),
        [b'/', ..] => Err(NOT_CAPABLE),
        text => Ok(text.to_vec()),
    }
}

/// The next two arguments, as a path that does not climb out of `directory`.
fn within(call: &mut Call, directory: Vec<u8>) -> Result<Vec<u8>> {
    let path = text(call)?;
    let descend = |depth: usize, name: &[u8]| match name {
        b"" | b"." => Some(depth),
        b".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    };
    path.split(|byte| *byte == b'/').try_fold(0, descend).ok_or(NOT_CAPABLE)?;
    Ok([directory, path].concat())
}

/// The next three arguments.
fn place(call: &mut Call, rights: u64) -> Result<Vec<u8>> {
    directory(call, rights).and_then(|directory| within(call, directory))
}

/// The next four, with whether to follow a last link.
fn looked_up(call: &mut Call, rights: u64) -> Result<(Vec<u8>, bool)> {
    let (directory, follows) = (directory(call, rights)?, call.int() & FOLLOW != 0);
    Ok((within(call, directory)?, follows))
}

pub(super) fn make_directory(call: &mut Call) -> Result {
    Ok(call.process.mkdir(&place(call, table::CREATE_DIRECTORY)?, 0o777)?)
}

pub(super) fn remove_directory(call: &mut Call) -> Result {
    Ok(call.process.rmdir(&place(call, table::REMOVE_DIRECTORY)?)?)
}

pub(super) fn unlink(call: &mut Call) -> Result {
    Ok(call.process.unlink(&place(call, table::UNLINK)?)?)
}

pub(super) fn rename(call: &mut Call) -> Result {
    Ok(call.process.rename(&place(call, table::RENAME_SOURCE)?, &place(call, table::RENAME_TARGET)?)?)
}

pub(super) fn symlink(call: &mut Call) -> Result {
    Ok(call.process.symlink(&text(call)?, &place(call, table::SYMLINK)?)?)
}

pub(super) fn link(call: &mut Call) -> Result {
    let ((existing, follows), path) = (looked_up(call, table::LINK_SOURCE)?, place(call, table::LINK_TARGET)?);
    Ok(call.process.link(&if follows { call.process.realpath(&existing)? } else { existing }, &path)?)
}

pub(super) fn read_link(call: &mut Call) -> Result {
    let (path, buffer, result) = (place(call, table::READ_LINK)?, call.array(1)?, call.pointer(4)?);
    let count = call.put(buffer, &call.process.readlink(&path)?);
    call.put_number(result, count as u64);
    Ok(())
}

pub(super) fn status(call: &mut Call) -> Result {
    let ((path, follows), result) = (looked_up(call, table::PATH_STATUS)?, call.pointer(64)?);
    call.put(result, &encode(&if follows { call.process.stat(&path) } else { call.process.lstat(&path) }?));
    Ok(())
}

pub(super) fn set_times(call: &mut Call) -> Result {
    let ((path, follows), [accessed, modified]) = (looked_up(call, table::PATH_SET_TIMES)?, descriptors::times(call)?);
    Ok(call.process.set_times(&path, accessed, modified, follows)?)
}

pub(super) fn open(call: &mut Call) -> Result {
    let (process, parent) = (call.process, call.arguments[0] as u32);
    let (path, follows) = looked_up(call, table::OPEN)?;
    let (manner, rights, _inherited, flags, result) =
        (call.int(), call.long(), call.long(), call.int(), call.pointer(4)?);
    let [creates, is_directory, is_exclusive, truncates] = [1, 2, 4, 8].map(|bit| manner & bit != 0);
    if manner >= 16 || flags > table::FLAGS.into() || is_directory && (creates || truncates) {
        return Err(Errno::EINVAL.into());
    }
    let needed = (u64::from(creates) * table::CREATE_FILE) | (u64::from(truncates) * table::PATH_SET_SIZE);
    let inherited = call.descriptors.get(process, parent, needed)?.inherited;
    let rights = rights & inherited;
    let resizes = rights & (table::ALLOCATE | table::SET_SIZE) != 0
        && !process.stat(&path).is_ok_and(|found| found.is_directory());
    let chosen = [
        (rights & table::READ != 0 || rights & table::WRITE == 0, OpenFlags::READ),
        (rights & table::WRITE != 0 || truncates || resizes, OpenFlags::WRITE),
        (creates, OpenFlags::CREATE),
        (is_directory, OpenFlags::DIRECTORY),
        (is_exclusive, OpenFlags::EXCLUSIVE),
        (truncates, OpenFlags::TRUNCATE),
        (!follows, OpenFlags::NO_FOLLOW),
        (flags as u16 & table::NONBLOCK != 0, OpenFlags::NONBLOCK),
    ];
    let fd = process.open(&path, chosen.into_iter().filter(|flag| flag.0).map(|flag| flag.1).collect(), 0o666)?;
    let added = Entry::new(process, Some(fd), flags as u16).and_then(|mut entry| {
        entry.revoked = entry.rights & !inherited;
        entry.rights &= inherited & if rights & table::WRITE == 0 { !table::WRITE } else { !0 };
        entry.inherited &= inherited;
        call.descriptors.add(process, entry)
    });
    call.put_number(result, added.inspect_err(|_| _ = process.close(fd))?.into());
    Ok(())
}
