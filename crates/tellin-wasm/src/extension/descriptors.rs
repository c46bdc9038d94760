//! The calls that take a descriptor.

use std::io::SeekFrom;

use tellin_kernel::{DESCRIPTOR_LIMIT, Errno, Fd, Lock, Result};

use super::Call;
use super::paths::{O_APPEND, O_CLOEXEC};

const READABLE: i32 = 1;
const WRITABLE: i32 = 2;
const HUNG_UP: i32 = 4;
const BROKEN: i32 = 8;
const INVALID: i32 = 16;
const INTEREST_SIZE: usize = 12;

pub(super) fn read(call: &mut Call) -> Result<i64> {
    let (process, fd, into, offset, timeout) = (call.process, call.int(), call.span(), call.long(), call.timeout());
    let wait = call.wait(timeout);
    let count = match u64::try_from(offset) {
        Ok(offset) => process.read_at(fd, call.bytes_mut(into)?, offset),
        Err(_) => process.read_with(fd, call.bytes_mut(into)?, wait),
    }?;
    Ok(count as i64)
}

pub(super) fn write(call: &mut Call) -> Result<i64> {
    let (process, fd, from, offset) = (call.process, call.int(), call.span(), call.long());
    let bytes = call.bytes(from)?;
    let bytes = &bytes[..bytes.len().min(i32::MAX as usize)];
    let count = match u64::try_from(offset) {
        Ok(offset) => process.write_at(fd, bytes, offset).and(Ok(bytes.len())),
        Err(_) => process.write_some(fd, bytes),
    }?;
    Ok(count as i64)
}

pub(super) fn seek(call: &mut Call) -> Result<i64> {
    let (fd, offset) = (call.int(), call.long());
    let position = match (call.int(), u64::try_from(offset)) {
        (0, Ok(offset)) => SeekFrom::Start(offset),
        (1, _) => SeekFrom::Current(offset),
        (2, _) => SeekFrom::End(offset),
        _ => return Err(Errno::EINVAL),
    };
    Ok(call.process.seek(fd, position)? as i64)
}

pub(super) fn close(call: &mut Call) -> Result<i64> {
    call.process.close(call.int()).and(Ok(0))
}

pub(super) fn duplicate(call: &mut Call) -> Result<i64> {
    let (process, fd, mut to, is_exact) = (call.process, call.int(), call.int(), call.int() != 0);
    match (is_exact, (0..DESCRIPTOR_LIMIT).contains(&to)) {
        (true, true) => process.dup2(fd, to)?,
        (false, true) => to = process.dup_from(fd, to)?,
        (true, false) => return Err(Errno::EBADF),
        (false, false) => return Err(Errno::EINVAL),
    }
    process.set_close_on_exec(to, call.int() != 0).and(Ok(to.into()))
}

pub(super) fn flags(call: &mut Call) -> Result<i64> {
    let (process, fd, closes) = (call.process, call.int(), call.int());
    let handle = process.handle(fd).ok_or(Errno::EBADF)?;
    if closes >= 0 {
        process.set_close_on_exec(fd, closes != 0)?;
    }
    let mode = i32::from(handle.is_writable()) << i32::from(handle.is_readable());
    let appends = if handle.is_appending() { O_APPEND } else { 0 };
    Ok((mode | appends | if process.close_on_exec(fd)? { O_CLOEXEC } else { 0 }).into())
}

pub(super) fn is_terminal(call: &mut Call) -> Result<i64> {
    let fd = call.int();
    call.process.handle(fd).ok_or(Errno::EBADF)?;
    if call.process.is_terminal(fd) { Ok(0) } else { Err(Errno::ENOTTY) }
}

pub(super) fn pipe(call: &mut Call) -> Result<i64> {
    let into = call.pointer(8);
    call.bytes(into)?;
    let ends: [Fd; 2] = call.process.pipe()?.into();
    call.fill(into, &ends.map(Fd::to_le_bytes))
}

pub(super) fn lock(call: &mut Call) -> Result<i64> {
    let fd = call.int();
    let lock = match call.int() {
        1 => Some(Lock::Shared),
        2 => Some(Lock::Exclusive),
        8 => None,
        _ => return Err(Errno::EINVAL),
    };
    call.process.try_lock(fd, lock).and(Ok(0))
}

pub(super) fn lock_range(call: &mut Call) -> Result<i64> {
    const KINDS: [Option<Lock>; 3] = [Some(Lock::Shared), Some(Lock::Exclusive), None];
    let (fd, record, only_asks) = (call.int(), call.pointer(32), call.int() != 0);
    let field = |index: usize| call.bytes(record).map(|bytes| u64::from_le_bytes(bytes.as_chunks().0[index]));
    let (lock, bytes) = (*KINDS.get(field(0)? as usize).ok_or(Errno::EINVAL)?, field(1)?..field(2)?);
    if bytes.is_empty() {
        return Err(Errno::EINVAL);
    } else if !only_asks {
        return call.process.try_lock_range(fd, lock, bytes).and(Ok(0));
    }
    let fields = match call.process.range_lock_against(fd, lock.ok_or(Errno::EINVAL)?, &bytes)? {
        Some(held) => [u64::from(held.lock == Lock::Exclusive), held.bytes.start, held.bytes.end, held.pid as u64],
        None => [2, bytes.start, bytes.end, 0],
    };
    call.fill(record, &fields.map(u64::to_le_bytes))
}

pub(super) fn poll(call: &mut Call) -> Result<i64> {
    let (process, interests, timeout) = (call.process, call.span(), call.timeout());
    if interests.size / INTEREST_SIZE > 2 * DESCRIPTOR_LIMIT as usize {
        return Err(Errno::EINVAL);
    }
    let wait = call.wait(timeout);
    let fds: Vec<Fd> = call.ints(interests)?.step_by(3).collect();
    let records = call.bytes_mut(interests)?.as_chunks_mut().0.as_chunks_mut::<3>().0;
    process.await_any(&fds, wait, || {
        let mut count = 0;
        for [fd, wanted, found] in records.iter_mut() {
            let (fd, wanted) = (Fd::from_le_bytes(*fd), i32::from_le_bytes(*wanted));
            let bit = |holds: bool, bit| if holds { bit } else { 0 };
            let bits = match process.readiness(fd) {
                _ if fd < 0 => 0,
                None => INVALID,
                Some(state) => {
                    (wanted & (bit(state.readable, READABLE) | bit(state.writable, WRITABLE)))
                        | bit(state.has_lost_writer, HUNG_UP)
                        | bit(state.has_lost_reader, BROKEN)
                }
            };
            *found = bits.to_le_bytes();
            count += i64::from(bits != 0);
        }
        (count > 0).then_some(count)
    })
}
