//! `poll_oneoff`.

use std::io::SeekFrom;
use std::time::Duration;

use tellin_kernel::memory::Charge;
use tellin_kernel::{Errno, Fd, FileKind, Process};

use super::{Error, Result, read_clock, table};
use crate::call::{Call, number};

const SUBSCRIPTION: u64 = 48;
const EVENT: u64 = 32;
const HUNG_UP: u64 = 1;
/// Only the first descriptor is waited on, so with several the others are looked at this often.
const GLANCE: Duration = Duration::from_millis(1);

enum Wanted {
    /// On the monotonic clock.
    Time(Duration),
    Read(Fd, FileKind),
    Write(Fd),
}

fn read_subscription(call: &mut Call, bytes: &[u8], now: Duration) -> Result<Wanted> {
    let subject = number(&bytes[16..20]) as u32;
    if bytes[8] == 0 {
        let (time, is_absolute, reading) = (number(&bytes[24..32]), bytes[40] & 1 != 0, read_clock(call, subject)?);
        return Ok(Wanted::Time(now.saturating_add(Duration::from_nanos(if is_absolute {
            time.saturating_sub(reading)
        } else {
            time
        }))));
    }
    let entry = call.descriptors.get(call.process, subject, table::POLL)?;
    match (bytes[8], entry.file()?) {
        (1, fd) if entry.rights & table::READ != 0 => Ok(Wanted::Read(fd, entry.kind)),
        (2, fd) if entry.rights & table::WRITE != 0 => Ok(Wanted::Write(fd)),
        _ => Err(Errno::EBADF.into()),
    }
}

/// The count of bytes and the flags, if it has happened. A write blocks until it is whole, so one is always ready.
fn outcome(process: &Process, wanted: &Wanted, now: Duration) -> Result<Option<[u64; 2]>> {
    Ok(match *wanted {
        Wanted::Time(deadline) => (deadline <= now).then_some([0, 0]),
        Wanted::Read(fd, FileKind::File) => {
            Some([process.fstat(fd)?.size.saturating_sub(process.seek(fd, SeekFrom::Current(0)).unwrap_or(0)), 0])
        }
        Wanted::Read(fd, _) => process.poll_readable(fd, Some(Duration::ZERO))?.then_some([1, 0]),
        Wanted::Write(fd) => Some([1, u64::from(process.has_lost_reader(fd)) * HUNG_UP]),
    })
}

pub(super) fn poll(call: &mut Call) -> Result {
    let (process, input, output, count, result) =
        (call.process, call.int(), call.int(), u64::from(call.int()), call.pointer(4)?);
    let (input, output) = (call.checked(input, count * SUBSCRIPTION)?, call.checked(output, count * EVENT)?);
    let _charge = Charge::new(3 * input.size)?;
    let (given, began) = (call.bytes(input).to_vec(), process.monotonic());
    let subscriptions = given.chunks_exact(SUBSCRIPTION as usize);
    if count == 0 || subscriptions.clone().any(|bytes| bytes[8] > 2) {
        return Err(Errno::EINVAL.into());
    }
    let wanted = Vec::from_iter(subscriptions.clone().map(|bytes| read_subscription(call, bytes, began)));
    loop {
        process.tick(wanted.len())?;
        let (now, mut events) = (process.monotonic(), Vec::new());
        for (bytes, wanted) in subscriptions.clone().zip(&wanted) {
            let (error, [size, flags]) =
                match wanted.as_ref().map_err(|error| *error).and_then(|wanted| outcome(process, wanted, now)) {
                    Ok(None) => continue,
                    Ok(Some(details)) => (0, details),
                    Err(Error::Kernel(Errno::Stopped)) => return Err(Errno::Stopped.into()),
                    Err(error) => (error.number(), [0, 0]),
                };
            events.extend(
                [number(&bytes[..8]), u64::from(error) | u64::from(bytes[8]) << 16, size, flags].map(u64::to_le_bytes),
            );
        }
        if !events.is_empty() {
            let size = call.put(output, events.as_flattened());
            call.put_number(result, size as u64 / EVENT);
            return Ok(());
        }
        let deadlines = wanted
            .iter()
            .flatten()
            .filter_map(|wanted| if let Wanted::Time(deadline) = wanted { Some(*deadline - now) } else { None });
        let mut readers = wanted
            .iter()
            .flatten()
            .filter_map(|wanted| if let Wanted::Read(fd, _) = wanted { Some(*fd) } else { None });
        match (readers.next(), deadlines.chain(readers.next().map(|_| GLANCE)).min()) {
            (Some(fd), patience) => _ = process.poll_readable(fd, patience)?,
            (None, patience) => process.sleep(patience.unwrap_or_default())?,
        }
    }
}
