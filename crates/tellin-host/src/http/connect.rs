//! Making a connection that another thread can break at any moment.

use std::io;
use std::net::{IpAddr, Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{AddressFamily, SocketType};
use tellin_kernel::network::Failure;

/// How long an address has to itself before the next is tried beside it. It also bounds the wait to see an abort.
const HEAD_START: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

#[derive(Default)]
struct State {
    is_aborted: bool,
    socket: Option<TcpStream>,
}

#[derive(Default)]
pub(super) struct Line(Mutex<State>);

/// Breaks the connection when dropped.
pub(super) struct Abort(pub(super) Arc<Line>);

impl Drop for Abort {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.is_aborted = true;
        // It fails only if the connection has gone already.
        _ = state.socket.take().map(|socket| socket.shutdown(Shutdown::Both));
    }
}

fn begin(address: SocketAddr) -> io::Result<TcpStream> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    #[cfg(target_os = "linux")]
    let socket = rustix::net::socket_with(family, SocketType::STREAM, rustix::net::SocketFlags::CLOEXEC, None)?;
    #[cfg(not(target_os = "linux"))]
    let socket = rustix::net::socket(family, SocketType::STREAM, None)
        .and_then(|socket| rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC).map(|()| socket))?;
    let socket = TcpStream::from(socket);
    socket.set_nonblocking(true)?;
    match rustix::net::connect(&socket, &address) {
        Ok(()) | Err(rustix::io::Errno::INPROGRESS) => Ok(socket),
        Err(error) => Err(error.into()),
    }
}

impl Line {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Connects to the first of the addresses that answers. The failure is that of the first to fail.
    pub(super) fn connect(&self, addresses: &[IpAddr], port: u16) -> Result<(TcpStream, IpAddr), Failure> {
        self.race(addresses, port).map_err(|error| Failure::Unreachable(super::reason(&error)))
    }

    fn race(&self, mut untried: &[IpAddr], port: u16) -> io::Result<(TcpStream, IpAddr)> {
        let (mut pending, mut failure) = (Vec::new(), None);
        while !self.state().is_aborted && pending.len() + untried.len() > 0 {
            if let Some(&address) = untried.split_off_first() {
                match begin(SocketAddr::new(address, port)) {
                    Ok(socket) => pending.push((socket, address)),
                    Err(error) => {
                        failure.get_or_insert(error);
                        continue;
                    }
                }
            }
            let mut watched: Vec<_> = pending.iter().map(|(socket, _)| PollFd::new(socket, PollFlags::OUT)).collect();
            rustix::io::retry_on_intr(|| poll(&mut watched, Some(&HEAD_START)))?;
            let Some(ready) = watched.iter().position(|socket| !socket.revents().is_empty()) else { continue };
            let (socket, address) = pending.remove(ready);
            if let Some(error) = socket.take_error()? {
                failure.get_or_insert(error);
                continue;
            }
            socket.set_nonblocking(false)?;
            socket.set_nodelay(true)?;
            let mut state = self.state();
            if !state.is_aborted {
                state.socket = Some(socket.try_clone()?);
                return Ok((socket, address));
            }
        }
        Err(failure.unwrap_or_else(|| io::ErrorKind::ConnectionAborted.into()))
    }
}
