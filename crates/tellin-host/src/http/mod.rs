//! The HTTP and HTTPS client. Each request has a thread and a connection of its own. It decides nothing: the kernel
//! has judged the request and chosen the addresses. It reads no proxy variable, and follows no redirect.

mod body;
mod connect;
mod tls;

use std::any::Any;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use tellin_kernel::network::{Client, Failure, Order, Reply, Url, headers_of, is_interim, status_of};
use tellin_kernel::{Errno, PIECE, Remote, RemoteInput, Replies};

use crate::secret::{Mask, Secret};
use body::{Body, Coding, Masked};
use connect::{Abort, Line};

const LONGEST_HEAD: u64 = 300 << 10;
const MOST_INTERIM_HEADS: usize = 100;
const MOST_ADDRESSES: usize = 32;
/// A look-up cannot be interrupted, so its thread may outlive its call. This bounds them, over all sandboxes.
const MOST_LOOK_UPS: usize = 1024;
static LOOK_UPS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone)]
pub struct HttpClient(Arc<Settings>);

struct Settings {
    secrets: Vec<Secret>,
    mask: Mask,
    authorities: tls::Authorities,
}

trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

impl HttpClient {
    /// Each of `authorities` is PEM text, trusted beside the host's own. `None` if one holds no certificate.
    pub fn new(secrets: Vec<Secret>, authorities: &[Vec<u8>]) -> Option<HttpClient> {
        let authorities = tls::Authorities::new(authorities)?;
        Some(HttpClient(Arc::new(Settings { mask: Mask::new(&secrets), secrets, authorities })))
    }
}

/// Runs `work` on a new thread. What it gives is the last reply.
fn start(
    remote: Remote<Reply>,
    work: impl FnOnce(RemoteInput, &Replies<Reply>) -> Result<Reply, Failure> + Send + 'static,
) {
    let replies = remote.replies.clone();
    let started = thread::Builder::new().name("tellin-http".to_owned()).spawn(move || {
        _ = remote.replies.send(work(remote.input, &remote.replies).unwrap_or_else(Reply::Failed));
    });
    if let Err(error) = started {
        _ = replies.send(Reply::Failed(Failure::Other(format!("cannot start a thread: {}", reason(&error)))));
    }
}

fn reason(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_owned()
}

fn broken(error: io::Error) -> Failure {
    Failure::Broken(reason(&error))
}

/// Nobody hears of this, since the sandbox has gone.
fn abandoned(_: Errno) -> Failure {
    Failure::Broken(String::new())
}

impl Client for HttpClient {
    fn resolve(&self, name: &str, remote: Remote<Reply>) -> Box<dyn Any> {
        let name = name.to_owned();
        start(remote, move |_, _| {
            let has_room = LOOK_UPS.fetch_add(1, Ordering::Relaxed) < MOST_LOOK_UPS;
            let found = has_room.then(|| (name, 0).to_socket_addrs());
            LOOK_UPS.fetch_sub(1, Ordering::Relaxed);
            let found = found.ok_or_else(|| Failure::Other("too many names are being looked up".to_owned()))?;
            Ok(Reply::Resolved(
                found.or(Err(Failure::Unresolved))?.map(|found| found.ip()).take(MOST_ADDRESSES).collect(),
            ))
        });
        Box::new(())
    }

    fn send(&self, order: Order, remote: Remote<Reply>) -> Box<dyn Any> {
        let (settings, line) = (self.0.clone(), Arc::new(Line::default()));
        let guard = Abort(line.clone());
        start(remote, move |input, replies| settings.carry_out(order, &line, input, replies));
        Box::new(guard)
    }

    fn has_secret_for(&self, url: &Url) -> bool {
        self.0.secrets.iter().any(|secret| secret.is_for(url))
    }
}

impl Settings {
    fn carry_out(
        &self,
        order: Order,
        line: &Line,
        input: RemoteInput,
        replies: &Replies<Reply>,
    ) -> Result<Reply, Failure> {
        let Order { mut request, addresses, takes_secrets, most_bytes } = order;
        let send = |reply| replies.send(reply).map_err(abandoned);
        let (socket, address) = line.connect(&addresses, request.url.port())?;
        send(Reply::Connected(address))?;
        let mut stream: Box<dyn Stream> = if request.url.is_secure() {
            let stream = tls::secure(socket, &request, &self.authorities)?;
            send(Reply::Secured)?;
            Box::new(stream)
        } else {
            Box::new(socket)
        };
        let secrets: Vec<_> = self.secrets.iter().filter(|secret| secret.is_for(&request.url)).collect();
        secrets.iter().filter(|_| takes_secrets).for_each(|secret| secret.add_to(&mut request));
        // A server may answer and hang up before it has read all, so a failed write leaves the answer to tell why.
        _ = write_request(&mut stream, request.head(), input);

        let mut source = BufReader::with_capacity(PIECE, stream);
        let mut head = read_head(&mut source)?;
        for _ in 0..MOST_INTERIM_HEADS {
            if status_of(&head).is_some_and(is_interim) {
                self.mask.apply(&mut head);
                send(Reply::Head(std::mem::replace(&mut head, read_head(&mut source)?)))?;
            }
        }
        if status_of(&head).is_some_and(is_interim) {
            return Err(Failure::BadHead);
        }
        let body = Body::new(source, &request.method, &head, most_bytes)?;
        let progress = body.progress();
        let is_empty = body.is_empty();
        // What may hold a secret is always unpacked, to be masked. It is packed again if the request wants it so.
        let repacks = !request.decodes && !secrets.is_empty();
        let coding = if is_empty || !(request.decodes || repacks) { Ok(None) } else { Coding::of(&head) };
        if repacks && coding.as_ref().is_ok_and(Option::is_some) {
            head = without_length(&head);
        }
        if !secrets.is_empty() && headers_of(&head).any(|(name, value)| is_packed_in_transit(name, value)) {
            return Err(Failure::UnknownEncoding);
        }
        self.mask.apply(&mut head);
        send(Reply::Head(head))?;

        let failure = |_| progress.failure.take().unwrap_or(Failure::BadEncoding);
        let mut body: Box<dyn Read> = match coding? {
            None => Box::new(Masked::new(body, &self.mask)),
            Some(coding) => {
                let plain = Masked::new(coding.unpack(body).map_err(failure)?, &self.mask);
                if repacks { coding.pack(plain) } else { Box::new(plain) }
            }
        };
        let mut buffer = vec![0; PIECE];
        loop {
            match body.read(&mut buffer).map_err(failure)? {
                0 => return Ok(Reply::End { received: progress.received.get() }),
                count => send(Reply::Data { bytes: buffer[..count].to_vec(), received: progress.received.get() })?,
            }
        }
    }
}

fn is_packed_in_transit(name: &[u8], value: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"transfer-encoding") && !value.eq_ignore_ascii_case(b"chunked")
}

fn without_length(head: &[u8]) -> Vec<u8> {
    let lines = head.split_inclusive(|&byte| byte == b'\n');
    lines.filter(|line| !line.to_ascii_lowercase().starts_with(b"content-length:")).flatten().copied().collect()
}

/// The input is the body, already framed. So one that the sandbox gives up stays unfinished, as the server can tell.
fn write_request(stream: &mut dyn Stream, head: Vec<u8>, input: RemoteInput) -> io::Result<()> {
    std::iter::once(head).chain(input).try_for_each(|piece| stream.write_all(&piece).and_then(|()| stream.flush()))
}

/// Reads up to and including the empty line.
fn read_head(source: &mut impl BufRead) -> Result<Vec<u8>, Failure> {
    let (mut source, mut head) = (source.take(LONGEST_HEAD), Vec::new());
    loop {
        let start = head.len();
        match source.read_until(b'\n', &mut head) {
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(broken(error)),
            _ => {}
        }
        match &head[start..] {
            [] if start == 0 => return Err(Failure::EmptyReply),
            line if start == 0 && status_of(line).is_none() => return Err(Failure::NotHttp),
            b"\n" | b"\r\n" => return Ok(head),
            [.., b'\n'] => {}
            _ => return Err(Failure::BadHead),
        }
    }
}
