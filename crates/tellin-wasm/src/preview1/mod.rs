//! WASI preview1, on the kernel. Each function reads its arguments in order, and checks every pointer before it acts.

mod descriptors;
mod paths;
mod poll;
mod table;
mod transfer;

pub(crate) use table::Table;
use tellin_kernel::{Errno, Signal};

use crate::call::{Call, Import, Interrupt};

/// The specification's errors, in the order of their numbers from 1.
const ERRORS: &str = "2BIG ACCES ADDRINUSE ADDRNOTAVAIL AFNOSUPPORT AGAIN ALREADY BADF BADMSG BUSY CANCELED CHILD \
    CONNABORTED CONNREFUSED CONNRESET DEADLK DESTADDRREQ DOM DQUOT EXIST FAULT FBIG HOSTUNREACH IDRM ILSEQ INPROGRESS \
    INTR INVAL IO ISCONN ISDIR LOOP MFILE MLINK MSGSIZE MULTIHOP NAMETOOLONG NETDOWN NETRESET NETUNREACH NFILE NOBUFS \
    NODEV NOENT NOEXEC NOLCK NOLINK NOMEM NOMSG NOPROTOOPT NOSPC NOSYS NOTCONN NOTDIR NOTEMPTY NOTRECOVERABLE NOTSOCK \
    NOTSUP NOTTY NXIO OVERFLOW OWNERDEAD PERM PIPE PROTO PROTONOSUPPORT PROTOTYPE RANGE ROFS SPIPE SRCH STALE TIMEDOUT \
    TXTBSY XDEV NOTCAPABLE";

#[derive(Clone, Copy)]
enum Error {
    Kernel(Errno),
    /// One that the kernel has no use for, by its name in [`ERRORS`].
    Own(&'static str),
}

const NOT_CAPABLE: Error = Error::Own("NOTCAPABLE");

impl From<Errno> for Error {
    fn from(errno: Errno) -> Error {
        Error::Kernel(errno)
    }
}

impl Error {
    fn number(self) -> u16 {
        let name = match self {
            Error::Kernel(errno) => &errno.name()[1..],
            Error::Own(name) => name,
        };
        ERRORS.split(' ').position(|known| known == name).map_or(29, |index| index as u16 + 1)
    }
}

type Result<T = ()> = std::result::Result<T, Error>;

const MODULE: &str = "wasi_snapshot_preview1";

fn import(name: &'static str, signature: &'static str, function: fn(&mut Call) -> Result) -> Import {
    let body = move |call: &mut Call| match call.process.tick(1).map_err(Error::from).and_then(|()| function(call)) {
        Ok(()) => Ok(0),
        Err(Error::Kernel(Errno::Stopped)) => Err(Interrupt::Stopped),
        Err(error) => Ok(error.number().into()),
    };
    Import { module: MODULE, name, signature, body: Box::new(body) }
}

pub(crate) fn imports() -> Vec<Import> {
    let exit = Box::new(|call: &mut Call| Err(Interrupt::Exit(call.int() as u8)));
    vec![
        Import { module: MODULE, name: "proc_exit", signature: "i>", body: exit },
        import("args_get", "ii>i", |call| put_list(call, argv(call))),
        import("args_sizes_get", "ii>i", |call| put_sizes(call, argv(call))),
        import("environ_get", "ii>i", |call| put_list(call, environment(call))),
        import("environ_sizes_get", "ii>i", |call| put_sizes(call, environment(call))),
        import("clock_res_get", "ii>i", clock_resolution),
        import("clock_time_get", "iIi>i", clock_time),
        import("proc_raise", "i>i", raise),
        import("random_get", "ii>i", random),
        import("sched_yield", ">i", |call| Ok(call.process.give_way()?)),
        import("poll_oneoff", "iiii>i", poll::poll),
        import("fd_advise", "iIIi>i", descriptors::advise),
        import("fd_allocate", "iII>i", descriptors::allocate),
        import("fd_close", "i>i", descriptors::close),
        import("fd_datasync", "i>i", |call| call.entry(table::DATASYNC).map(drop)),
        import("fd_fdstat_get", "ii>i", descriptors::status),
        import("fd_fdstat_set_flags", "ii>i", descriptors::set_flags),
        import("fd_fdstat_set_rights", "iII>i", descriptors::set_rights),
        import("fd_filestat_get", "ii>i", descriptors::file_status),
        import("fd_filestat_set_size", "iI>i", descriptors::set_size),
        import("fd_filestat_set_times", "iIIi>i", descriptors::set_times),
        import("fd_prestat_get", "ii>i", descriptors::preopen),
        import("fd_prestat_dir_name", "iii>i", descriptors::preopen_name),
        import("fd_renumber", "ii>i", descriptors::renumber),
        import("fd_sync", "i>i", |call| call.entry(table::SYNC).map(drop)),
        import("fd_pread", "iiiIi>i", |call| transfer::read(call, true)),
        import("fd_pwrite", "iiiIi>i", |call| transfer::write(call, true)),
        import("fd_read", "iiii>i", |call| transfer::read(call, false)),
        import("fd_write", "iiii>i", |call| transfer::write(call, false)),
        import("fd_readdir", "iiiIi>i", transfer::list),
        import("fd_seek", "iIii>i", transfer::seek),
        import("fd_tell", "ii>i", transfer::tell),
        import("path_create_directory", "iii>i", paths::make_directory),
        import("path_filestat_get", "iiiii>i", paths::status),
        import("path_filestat_set_times", "iiiiIIi>i", paths::set_times),
        import("path_link", "iiiiiii>i", paths::link),
        import("path_open", "iiiiiIIii>i", paths::open),
        import("path_readlink", "iiiiii>i", paths::read_link),
        import("path_remove_directory", "iii>i", paths::remove_directory),
        import("path_rename", "iiiiii>i", paths::rename),
        import("path_symlink", "iiiii>i", paths::symlink),
        import("path_unlink_file", "iii>i", paths::unlink),
        import("sock_accept", "iii>i", no_socket),
        import("sock_recv", "iiiiii>i", no_socket),
        import("sock_send", "iiiii>i", no_socket),
        import("sock_shutdown", "ii>i", no_socket),
    ]
}

fn no_socket(call: &mut Call) -> Result {
    call.entry(0).and(Err(Error::Own("NOTSOCK")))
}

fn argv(call: &Call) -> Vec<Vec<u8>> {
    call.argv.iter().map(|word| [word, &b"\0"[..]].concat()).collect()
}

fn environment(call: &Call) -> Vec<Vec<u8>> {
    call.process.env().iter().map(|(name, value)| [name, b"=", value, b"\0"].concat()).collect()
}

fn put_sizes(call: &mut Call, list: Vec<Vec<u8>>) -> Result {
    let (count, size, total) = (call.pointer(4)?, call.pointer(4)?, list.iter().map(Vec::len).sum::<usize>());
    call.process.tick(total / 64)?;
    call.put_number(count, list.len() as u64);
    call.put_number(size, u32::try_from(total).or(Err(Errno::EOVERFLOW))?.into());
    Ok(())
}

fn put_list(call: &mut Call, list: Vec<Vec<u8>>) -> Result {
    let (pointers, mut address, text) = (call.pointer(4 * list.len() as u64)?, call.int(), list.concat());
    call.process.tick(text.len() / 64)?;
    call.put(call.checked(address, text.len() as u64)?, &text);
    for (slot, item) in call.bytes_mut(pointers).chunks_exact_mut(4).zip(&list) {
        slot.copy_from_slice(&address.to_le_bytes());
        address = address.wrapping_add(item.len() as u32);
    }
    Ok(())
}

/// In nanoseconds.
fn read_clock(call: &Call, clock: u32) -> Result<u64> {
    Ok(match clock {
        0 => call.process.now().try_into().or(Err(Errno::EOVERFLOW))?,
        1 => call.process.monotonic().as_nanos() as u64,
        2 | 3 => call.process.cpu_time().as_nanos() as u64,
        _ => return Err(Errno::EINVAL.into()),
    })
}

fn clock_resolution(call: &mut Call) -> Result {
    let (clock, result) = (call.int(), call.pointer(8)?);
    let resolution = [1, 1, 10, 10].get(clock as usize).ok_or(Errno::EINVAL)?;
    call.put_number(result, *resolution);
    Ok(())
}

fn clock_time(call: &mut Call) -> Result {
    let (clock, _precision, result) = (call.int(), call.long(), call.pointer(8)?);
    call.put_number(result, read_clock(call, clock)?);
    Ok(())
}

fn raise(call: &mut Call) -> Result {
    // WASI's numbers are Linux's, but that they skip 16.
    let number = match call.int() {
        0 => return Ok(()),
        number @ 1..=30 => number + u32::from(number > 15),
        _ => return Err(Errno::EINVAL.into()),
    };
    let signal = Signal::all().find(|signal| u32::from(signal.number()) == number).ok_or(Errno::EINVAL)?;
    Ok(call.process.kill(call.process.pid(), signal)?)
}

fn random(call: &mut Call) -> Result {
    let (process, buffer) = (call.process, call.array(1)?);
    Ok(call
        .bytes_mut(buffer)
        .chunks_mut(64 << 10)
        .try_for_each(|block| process.random_bytes(block).and_then(|()| process.tick(block.len() / 64)))?)
}
