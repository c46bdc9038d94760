//! A little HTTP and HTTPS server on loopback. It stops when dropped.
//!
//! | Path | Answer |
//! |---|---|
//! | `/hello`, and any path not listed | `hello\n`, with ranges and `If-Modified-Since` |
//! | `/echo…` | the request as it came, head and body |
//! | `/count` | how many requests the server has had |
//! | `/status/N`, `/to/N?URL` | that status, the second with a `Location` |
//! | `/raw?TEXT` | the percent-decoded text and nothing else, with a pause at each `~` |
//! | `/header?LINE` | `hello\n`, with that header |
//! | `/bytes/N`, `/gzip/N`, `/deflate/N` | that many bytes, plain or compressed |
//! | `/reflect`, `/reflect/gzip` | the request's head, a byte in each chunk, and its `Authorization` as a header |
//! | `/flaky/NAME` | 503 the first time, and then `hello\n` |
//! | `/cut` | half of `hello\n`, unless a range is asked for |
//! | `/gather/N` | `hello\n`, once the server has had that many requests |
//! | `/private` | 401, unless there are credentials |
//! | `/stall`, `/endless` | nothing, or a body without end, until the client hangs up |

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tellin_kernel::network::percent_decode;

const MODIFIED: &str = "Sun, 02 Jan 2000 03:04:05 GMT";

#[derive(Default)]
struct State {
    requests: Mutex<Vec<String>>,
    open: AtomicUsize,
    is_stopping: AtomicBool,
}

pub struct Server {
    pub port: u16,
    /// Such as `http://127.0.0.1:8080`.
    pub url: String,
    /// Under HTTPS, the PEM text to trust.
    pub authority: String,
    state: Arc<State>,
    thread: Option<JoinHandle<()>>,
}

/// What an HTTPS server shows. Each is for `127.0.0.1` alone.
#[derive(Clone, Copy, PartialEq)]
pub enum Certificate {
    Issued,
    Expired,
    /// Its own authority, as `openssl req -x509` makes them.
    SelfSigned,
}

fn credentials(kind: Certificate) -> (ServerConfig, String) {
    let parameters = |name: &str, is_authority: bool| {
        let mut parameters = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        parameters.distinguished_name.push(DnType::CommonName, name);
        parameters.is_ca = if is_authority { IsCa::Ca(BasicConstraints::Unconstrained) } else { IsCa::NoCa };
        parameters
    };
    let (root, root_key) = (parameters("test authority", true), KeyPair::generate().unwrap());
    let authority = root.self_signed(&root_key).unwrap();
    let (own, key) = if kind == Certificate::SelfSigned {
        (authority.der().clone(), root_key)
    } else {
        let (mut leaf, key) = (parameters("test server", false), KeyPair::generate().unwrap());
        if kind == Certificate::Expired {
            leaf.not_after = rcgen::date_time_ymd(2001, 1, 1);
        }
        (leaf.signed_by(&key, &Issuer::new(root, root_key)).unwrap().der().clone(), key)
    };
    #[allow(deprecated)]
    let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    (builder.with_single_cert(vec![own], key.serialize_der().try_into().unwrap()).unwrap(), authority.pem())
}

impl Server {
    pub fn start() -> Server {
        Server::listen(None, String::new())
    }

    pub fn secure(kind: Certificate) -> Server {
        let (settings, authority) = credentials(kind);
        Server::listen(Some(Arc::new(settings)), authority)
    }

    fn listen(tls: Option<Arc<ServerConfig>>, authority: String) -> Server {
        let (listener, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(State::default()));
        let port = listener.local_addr().unwrap().port();
        let (url, shared) = (format!("http{}://127.0.0.1:{port}", if tls.is_some() { "s" } else { "" }), state.clone());
        let thread = thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !shared.is_stopping.load(SeqCst)) {
                let (state, tls) = (shared.clone(), tls.clone());
                state.open.fetch_add(1, SeqCst);
                thread::spawn(move || {
                    // A client may hang up at any point.
                    _ = state.converse(socket, tls);
                    state.open.fetch_sub(1, SeqCst);
                });
            }
        });
        Server { port, url, authority, state, thread: Some(thread) }
    }

    /// The heads of the requests so far.
    pub fn requests(&self) -> Vec<String> {
        self.state.requests.lock().unwrap().clone()
    }

    pub fn forget_requests(&self) {
        self.state.requests.lock().unwrap().clear();
    }

    /// Whether every connection is closed, or soon will be.
    pub fn falls_idle(&self) -> bool {
        (0..2000).any(|_| {
            thread::sleep(Duration::from_millis(5));
            self.state.open.load(SeqCst) == 0
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state.is_stopping.store(true, SeqCst);
        if TcpStream::connect(("127.0.0.1", self.port)).is_ok() {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines()
        .filter_map(|line| line.split_once(": "))
        .find(|pair| pair.0.eq_ignore_ascii_case(name))
        .map(|pair| pair.1)
}

fn read_request(source: &mut impl BufRead) -> io::Result<(String, Vec<u8>)> {
    let (mut head, mut body) = (Vec::new(), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        // What starts with anything but a method, such as a TLS greeting, gets no answer.
        if !source.fill_buf()?.first().is_some_and(|first| !head.is_empty() || first.is_ascii_alphabetic()) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        source.read_until(b'\n', &mut head)?;
    }
    let head = String::from_utf8_lossy(&head).into_owned();
    source.take(header(&head, "content-length").map_or(0, |length| length.parse().unwrap())).read_to_end(&mut body)?;
    while header(&head, "transfer-encoding").is_some() {
        let mut line = String::new();
        source.read_line(&mut line)?;
        let size = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        source.take(size).read_to_end(&mut body)?;
        source.read_line(&mut line)?;
        if size == 0 {
            break;
        }
    }
    Ok((head, body))
}

fn all_of(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes).unwrap()
}

impl State {
    fn converse(&self, socket: TcpStream, tls: Option<Arc<ServerConfig>>) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let Some(tls) = tls else { return self.answer(&mut &socket) };
        let mut stream = StreamOwned::new(ServerConnection::new(tls).unwrap(), socket);
        self.answer(&mut stream)?;
        stream.conn.send_close_notify();
        stream.flush()
    }

    fn answer(&self, stream: &mut (impl Read + Write)) -> io::Result<()> {
        let (head, body) = read_request(&mut BufReader::new(&mut *stream))?;
        let target = head.split(' ').nth(1).unwrap_or_default();
        let (count, is_repeat) = {
            let mut requests = self.requests.lock().unwrap();
            requests.push(head.clone());
            (requests.len(), requests.iter().filter(|other| other.contains(target)).count() > 1)
        };
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (route, detail) = path[1..].split_once('/').unwrap_or((&path[1..], ""));
        let (bytes, number) = (percent_decode(query.as_bytes()), detail.parse::<u64>().unwrap_or(0));
        let query = String::from_utf8_lossy(&bytes);
        let (hello, filler) = (b"hello\n".to_vec(), io::repeat(b'x').take(number));
        let range = header(&head, "range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
        let (status, extra, body) = match (route, range) {
            ("echo", _) => (200, String::new(), [head.as_bytes(), &body].concat()),
            ("count", _) => (200, String::new(), format!("{count}\n").into()),
            ("status", _) => (number, String::new(), if number == 204 { Vec::new() } else { b"sorry\n".to_vec() }),
            ("to", _) => {
                (number, format!("Location: {}\r\n", if query.is_empty() { path } else { &query }), b"moved\n".to_vec())
            }
            ("header", _) => (200, format!("{query}\r\n"), hello),
            ("bytes", _) => (200, String::new(), all_of(filler)),
            ("gzip", _) => {
                (200, "Content-Encoding: gzip\r\n".into(), all_of(GzEncoder::new(filler, Compression::fast())))
            }
            ("deflate", _) => {
                (200, "Content-Encoding: deflate\r\n".into(), all_of(ZlibEncoder::new(filler, Compression::fast())))
            }
            ("flaky", _) if !is_repeat => (503, String::new(), b"busy\n".to_vec()),
            ("private", _) if header(&head, "authorization").is_none() => {
                (401, "WWW-Authenticate: Basic realm=\"r\"\r\n".into(), hello)
            }
            ("private", _) => (200, String::new(), head.clone().into()),
            ("cut", None) => return stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nhel"),
            ("raw", _) => return bytes.split(|byte| *byte == b'~').try_for_each(|piece| drip(stream, piece)),
            ("reflect", _) => return reflect(stream, &head, detail == "gzip"),
            ("gather", _) => {
                while self.requests.lock().unwrap().len() < detail.parse().unwrap() && !self.is_stopping.load(SeqCst) {
                    thread::sleep(Duration::from_millis(1));
                }
                (200, String::new(), hello)
            }
            ("stall", _) => return stream.read(&mut [0]).map(drop),
            ("endless", _) => {
                return io::copy(&mut b"HTTP/1.1 200 OK\r\n\r\n".chain(io::repeat(b'\n')), stream).map(drop);
            }
            _ if header(&head, "if-modified-since") == Some(MODIFIED) => (304, String::new(), Vec::new()),
            (_, Some((first, last))) => match (first.parse().unwrap_or(0), last.parse().unwrap_or(5)) {
                (6.., _) => (416, String::new(), Vec::new()),
                (first, last) => {
                    (206, format!("Content-Range: bytes {first}-{last}/6\r\n"), hello[first..=last].to_vec())
                }
            },
            _ => (200, format!("Last-Modified: {MODIFIED}\r\n"), hello),
        };
        let start =
            format!("HTTP/1.1 {status} Some Words\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n", body.len());
        let body = if head.starts_with("HEAD ") { &[][..] } else { &body };
        stream.write_all(&[start.as_bytes(), extra.as_bytes(), b"Connection: close\r\n\r\n", body].concat())
    }
}

/// Writes, and gives the client time to read it apart from what follows.
fn drip(stream: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(bytes).and_then(|()| stream.flush()).map(|()| thread::sleep(Duration::from_millis(1)))
}

fn reflect(stream: &mut impl Write, head: &str, is_packed: bool) -> io::Result<()> {
    let (coding, seen) =
        (if is_packed { "gzip" } else { "identity" }, header(head, "authorization").unwrap_or("nothing"));
    write!(
        stream,
        "HTTP/1.1 200 {seen}\r\nSeen: {seen}\r\nContent-Encoding: {coding}\r\nTransfer-Encoding: chunked\r\n\r\n"
    )?;
    let body = if is_packed { all_of(GzEncoder::new(head.as_bytes(), Compression::best())) } else { head.into() };
    body.iter().try_for_each(|&byte| drip(stream, &[b'1', b'\r', b'\n', byte, b'\r', b'\n']))?;
    stream.write_all(b"0\r\n\r\n")
}
