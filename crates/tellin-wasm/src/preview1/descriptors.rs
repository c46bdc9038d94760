//! The calls on a descriptor that move no data.

use tellin_kernel::{Errno, FileKind, Timestamp};

use super::table::{self, Entry, encode, file_type};
use super::{NOT_CAPABLE, Result};
use crate::call::Call;

pub(super) fn advise(call: &mut Call) -> Result {
    let (kind, _offset, _length, advice) = (call.entry(table::ADVISE)?.kind, call.long(), call.long(), call.int());
    match (kind, advice) {
        (FileKind::Directory, _) => Err(Errno::EBADF.into()),
        (FileKind::Fifo, _) => Err(Errno::ESPIPE.into()),
        (_, 0..=5) => Ok(()),
        _ => Err(Errno::EINVAL.into()),
    }
}

pub(super) fn allocate(call: &mut Call) -> Result {
    let entry = call.entry(table::ALLOCATE)?;
    let (fd, may_write) = (entry.file()?, entry.rights & table::ALLOCATE != 0);
    let end = call.long().checked_add(call.long()).filter(|end| *end <= i64::MAX as u64).ok_or(Errno::EFBIG)?;
    if !may_write {
        return Err(Errno::EBADF.into());
    }
    Ok(if end > call.process.fstat(fd)?.size { call.process.ftruncate(fd, end) } else { Ok(()) }?)
}

fn release(call: &Call, entry: Option<Entry>) -> Result {
    Ok(entry.and_then(|entry| entry.fd).map_or(Ok(()), |fd| call.process.close(fd))?)
}

pub(super) fn close(call: &mut Call) -> Result {
    let number = call.int();
    let entry = call.descriptors.slot(call.process, number)?.take();
    release(call, entry)
}

pub(super) fn renumber(call: &mut Call) -> Result {
    let (from, to) = (call.int(), call.int());
    call.descriptors.slot(call.process, to)?;
    if from == to {
        return Ok(());
    }
    let moved = call.descriptors.slot(call.process, from)?.take();
    let replaced = std::mem::replace(call.descriptors.slot(call.process, to)?, moved);
    release(call, replaced)
}

pub(super) fn status(call: &mut Call) -> Result {
    let entry = call.entry(0)?;
    let fields = [u64::from(file_type(entry.kind)) | u64::from(entry.flags) << 16, entry.rights, entry.inherited];
    let result = call.pointer(24)?;
    call.put(result, fields.map(u64::to_le_bytes).as_flattened());
    Ok(())
}

pub(super) fn set_flags(call: &mut Call) -> Result {
    let (process, number, flags) = (call.process, call.int(), call.int());
    let entry = call.descriptors.get(process, number, table::SET_FLAGS)?;
    let flags = u16::try_from(flags).ok().filter(|flags| flags & !table::FLAGS == 0).ok_or(Errno::EINVAL)?;
    // The shell opened this one, and shares it with other processes.
    if flags & table::APPEND == 0 && process.handle(entry.file()?).is_some_and(|handle| handle.is_appending()) {
        return Err(Errno::ENOTSUP.into());
    }
    entry.flags = flags;
    Ok(())
}

pub(super) fn set_rights(call: &mut Call) -> Result {
    let (number, rights, inherited) = (call.int(), call.long(), call.long());
    let entry = call.descriptors.get(call.process, number, 0)?;
    if rights & !entry.rights != 0 || inherited & !entry.inherited != 0 {
        return Err(NOT_CAPABLE);
    }
    entry.revoked |= entry.rights & !rights;
    (entry.rights, entry.inherited) = (rights, inherited);
    Ok(())
}

pub(super) fn file_status(call: &mut Call) -> Result {
    let process = call.process;
    let (metadata, result) = (call.entry(table::STATUS)?.metadata(process)?, call.pointer(64)?);
    call.put(result, &encode(&metadata));
    Ok(())
}

pub(super) fn set_size(call: &mut Call) -> Result {
    let (fd, size) = (call.entry(table::SET_SIZE)?.file()?, call.long());
    Ok(call.process.ftruncate(fd, Some(size).filter(|size| *size <= i64::MAX as u64).ok_or(Errno::EINVAL)?)?)
}

/// The next three arguments: the two times, and which of them to set.
pub(super) fn times(call: &mut Call) -> Result<[Option<Timestamp>; 2]> {
    let (accessed, modified, flags) = (call.long(), call.long(), call.int());
    let choose = |time: u64, flags| match flags {
        0 => Ok(None),
        1 => Ok(Some(time.into())),
        2 => Ok(Some(call.process.now())),
        _ => Err(Errno::EINVAL),
    };
    Ok([choose(accessed, flags & 3)?, choose(modified, flags >> 2)?])
}

pub(super) fn set_times(call: &mut Call) -> Result {
    let process = call.process;
    let (path, [accessed, modified]) = (call.entry(table::SET_TIMES)?.path(process)?, times(call)?);
    Ok(call.process.set_times(&path, accessed, modified, true)?)
}

fn require_preopen(call: &mut Call) -> Result {
    call.entry(0)?.fd.map_or(Ok(()), |_| Err(Errno::EBADF.into()))
}

pub(super) fn preopen(call: &mut Call) -> Result {
    require_preopen(call)?;
    let result = call.pointer(8)?;
    // A directory, whose name has one byte.
    call.put_number(result, 1 << 32);
    Ok(())
}

pub(super) fn preopen_name(call: &mut Call) -> Result {
    require_preopen(call)?;
    let name = call.array(1)?;
    if call.put(name, b"/") == 1 { Ok(()) } else { Err(Errno::ENAMETOOLONG.into()) }
}
