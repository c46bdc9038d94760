//! Reading, writing, seeking and listing.

use std::io::SeekFrom;
use std::time::Duration;

use tellin_kernel::memory::Charge;
use tellin_kernel::{Errno, FileKind, Process};

use super::Result;
use super::table::{self, Entry, file_type};
use crate::call::{Call, Span, number};

/// As Linux's `IOV_MAX`.
const MOST_VECTORS: usize = 1024;

/// The next arguments: the buffers that are not empty, the offset if the call has one, and the place for the count.
fn operands(call: &mut Call, has_offset: bool) -> Result<(Vec<Span>, Option<u64>, Span)> {
    let vectors = call.array(8)?;
    let (offset, count) = (has_offset.then(|| call.long()), call.pointer(4)?);
    if vectors.size > 8 * MOST_VECTORS || offset.is_some_and(|offset| offset > i64::MAX as u64) {
        return Err(Errno::EINVAL.into());
    }
    let vectors = call.bytes(vectors).chunks_exact(8).filter(|vector| number(&vector[4..]) > 0);
    let buffers: tellin_kernel::Result<Vec<_>> =
        vectors.map(|vector| call.checked(number(&vector[..4]) as u32, number(&vector[4..]))).collect();
    let is_countable =
        |buffers: &Vec<Span>| buffers.iter().map(|buffer| buffer.size as u64).sum::<u64>() <= u32::MAX.into();
    Ok((Some(buffers?).filter(is_countable).ok_or(Errno::EINVAL)?, offset, count))
}

/// The descriptor, its kind and its flags, if it was opened for `access`.
fn opened(call: &mut Call, access: u64, has_offset: bool) -> Result<(i32, FileKind, u16)> {
    let entry = call.entry(access | if has_offset { table::SEEK } else { 0 })?;
    Ok((entry.file().ok().filter(|_| entry.rights & access != 0).ok_or(Errno::EBADF)?, entry.kind, entry.flags))
}

pub(super) fn read(call: &mut Call, has_offset: bool) -> Result {
    let ((fd, kind, flags), process) = (opened(call, table::READ, has_offset)?, call.process);
    let ((buffers, offset, result), mut total) = (operands(call, has_offset)?, 0);
    if flags & table::NONBLOCK != 0 && !process.poll_readable(fd, Some(Duration::ZERO))? {
        return Err(Errno::EAGAIN.into());
    }
    for buffer in buffers {
        let count = match offset {
            Some(offset) => process.read_at(fd, call.bytes_mut(buffer), offset + total),
            None => process.read(fd, call.bytes_mut(buffer)),
        }?;
        total += count as u64;
        // A second read of anything but a file could block.
        if count < buffer.size || kind != FileKind::File {
            break;
        }
    }
    call.put_number(result, total);
    Ok(())
}

pub(super) fn write(call: &mut Call, has_offset: bool) -> Result {
    let ((fd, kind, flags), process) = (opened(call, table::WRITE, has_offset)?, call.process);
    let (buffers, offset, result) = operands(call, has_offset)?;
    let before = offset.map(|_| process.seek(fd, SeekFrom::Current(0))).transpose()?;
    let is_appending = flags & table::APPEND != 0 && kind == FileKind::File;
    let start = if is_appending { Some(SeekFrom::End(0)) } else { offset.map(SeekFrom::Start) };
    // The call's own streams may be files of the host's, which append by themselves.
    start
        .map(|start| process.seek(fd, start))
        .transpose()
        .or_else(|errno| if is_appending { Ok(None) } else { Err(errno) })?;
    let written = buffers.iter().try_for_each(|buffer| process.write(fd, call.bytes(*buffer)));
    before.map(|before| process.seek(fd, SeekFrom::Start(before))).transpose()?;
    written?;
    call.put_number(result, buffers.iter().map(|buffer| buffer.size as u64).sum());
    Ok(())
}

pub(super) fn seek(call: &mut Call) -> Result {
    let (number, offset, whence, result) = (call.int(), call.long() as i64, call.int(), call.pointer(8)?);
    let right = if (offset, whence) == (0, 1) { table::TELL } else { table::SEEK };
    let fd = call.descriptors.get(call.process, number, right)?.file()?;
    let position = match whence {
        0 => SeekFrom::Start(offset.try_into().or(Err(Errno::EINVAL))?),
        1 => SeekFrom::Current(offset),
        2 => SeekFrom::End(offset),
        _ => return Err(Errno::EINVAL.into()),
    };
    call.put_number(result, call.process.seek(fd, position)?);
    Ok(())
}

pub(super) fn tell(call: &mut Call) -> Result {
    let (fd, result) = (call.entry(table::TELL)?.file()?, call.pointer(8)?);
    call.put_number(result, call.process.seek(fd, SeekFrom::Current(0))?);
    Ok(())
}

/// Each record's cookie is the index of the next.
fn records(process: &Process, entry: &Entry) -> Result<(Vec<Vec<u8>>, Charge)> {
    let (directory, mut records, mut charge) = (entry.path(process)?, Vec::new(), Charge::new(0)?);
    let dots = [".", ".."].map(|name| (Vec::from(name), FileKind::Directory));
    let entries = process.read_dir(&directory)?.into_iter().map(|entry| (entry.name, entry.kind));
    for (name, kind) in dots.into_iter().chain(entries) {
        charge.grow(64 + name.len())?;
        let inode = process.lstat(&[&directory, &b"/"[..], &name].concat()).map_or(0, |metadata| metadata.inode);
        let head = [records.len() as u64 + 1, inode, name.len() as u64 | u64::from(file_type(kind)) << 32];
        records.push([head.map(u64::to_le_bytes).as_flattened(), &name].concat());
    }
    Ok((records, charge))
}

pub(super) fn list(call: &mut Call) -> Result {
    let (number, buffer, cookie, result) = (call.int(), call.array(1)?, call.long(), call.pointer(4)?);
    let entry = call.descriptors.get(call.process, number, table::LIST)?;
    if entry.kind != FileKind::Directory {
        return Err(Errno::ENOTDIR.into());
    } else if cookie == 0 || entry.listing.is_none() {
        entry.listing = Some(records(call.process, entry)?);
    }
    let rest = entry.listing.as_ref().and_then(|listing| listing.0.get(usize::try_from(cookie).ok()?..));
    let bytes = Vec::from_iter(rest.into_iter().flatten().flatten().copied().take(buffer.size));
    call.process.tick(bytes.len() / 16)?;
    let count = call.put(buffer, &bytes);
    call.put_number(result, count as u64);
    Ok(())
}
