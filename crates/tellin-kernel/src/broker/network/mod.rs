//! HTTP: one request on one connection, with both bodies streamed. Redirects are followed above this, so each hop is
//! judged as a request of its own.
//!
//! The name is judged, then looked up; its addresses are judged, and the host connects only to those that passed.
//! Under replay the rules and the client are absent. So they decide nothing here but a verdict, and what is handed to
//! the client.

mod address;
mod head;
mod judge;
mod reply;
mod request;
mod rule;
mod url;

use std::any::Any;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub use head::{Head, headers_of, is_interim, status_of};
pub use judge::{Network, need};
pub use reply::{Failure, Reply};
use request::Framing;
pub use request::{HttpRequest, Trust, is_same_header, is_token};
pub use rule::Rule;
use rule::Subject;
pub use url::{
    Site, Url, UrlError, excerpt, is_unreserved, percent_decode, percent_encode, split_scheme, without_userinfo,
};

use super::{Denial, Event, Exchange, PIECE, Remote, Request, Verdict};
use crate::{Errno, Limit, Process, Wait, fuel};

const MOST_OTHER_METHODS: usize = 8;

/// A request that has been allowed.
pub struct Order {
    pub request: HttpRequest,
    /// The only addresses that may be connected to.
    pub addresses: Vec<IpAddr>,
    /// Whether the secrets of the URL's origin may be added.
    pub takes_secrets: bool,
    /// The `download` limit.
    pub most_bytes: Option<u64>,
}

/// The host's side. Neither call blocks: each gives a guard, whose drop ends the work.
pub trait Client: Send + Sync {
    fn resolve(&self, name: &str, remote: Remote<Reply>) -> Box<dyn Any>;

    /// The remote's input is the request's body, with its chunks marked if it has any.
    fn send(&self, order: Order, remote: Remote<Reply>) -> Box<dyn Any>;

    fn has_secret_for(&self, url: &Url) -> bool;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HttpError {
    /// Print it, and exit with [`DENIED_STATUS`](super::DENIED_STATUS).
    Denied(Denial),
    /// What is wrong with a request that we will not send, as a noun.
    Refused(&'static str),
    Failed(Failure),
    /// `ETIMEDOUT` and `EINTR` as the [`Wait`] asked, or `Stopped`.
    System(Errno),
}

impl From<Errno> for HttpError {
    fn from(errno: Errno) -> HttpError {
        HttpError::System(errno)
    }
}

type Result<T> = std::result::Result<T, HttpError>;

/// How far the making of a connection has come.
#[derive(Clone, Copy, Debug)]
pub enum Stage<'a> {
    /// The name is allowed, and is about to be looked up.
    Resolving,
    Resolved(&'a [IpAddr]),
    /// This is the first address to be tried.
    Connecting(IpAddr),
    Connected(IpAddr),
}

fn next_reply(exchange: &Exchange<Reply>, process: &Process, wait: Wait) -> Result<Reply> {
    match exchange.receive(process, wait)? {
        Some(Reply::Failed(Failure::TooLarge)) => Err(process.exceed(Limit::Download).into()),
        Some(Reply::Failed(failure)) => Err(HttpError::Failed(failure)),
        reply => reply.ok_or_else(out_of_turn),
    }
}

fn out_of_turn() -> HttpError {
    HttpError::Failed(Failure::Other("the host's client stopped answering".to_owned()))
}

fn without_client(remote: Remote<Reply>) -> Box<dyn Any> {
    // The channel is empty, so this neither blocks nor fails.
    _ = remote.replies.send(Reply::Failed(Failure::Other("this build of tellin has no HTTP client".to_owned())));
    Box::new(())
}

impl Process {
    /// Judges a request, connects, and sends its head. `wait` bounds the look-up, the connection and the handshake.
    pub fn http(&self, request: &HttpRequest, wait: Wait, observe: impl FnMut(Stage)) -> Result<Transfer<'_>> {
        self.http_under(&self.grants().network, request, wait, observe)
    }

    pub(super) fn http_under(
        &self,
        network: &Network,
        request: &HttpRequest,
        wait: Wait,
        mut observe: impl FnMut(Stage),
    ) -> Result<Transfer<'_>> {
        let url = &request.url;
        let framing = request.framing().map_err(HttpError::Refused)?;
        let (methods, takes_secrets) = self.require_request(network, request)?;
        let summary = format!("{} {url}", request.method);
        let event = Event::new("network.request").text("method", &request.method).text("url", url.to_string());
        let mut event = Some(event.text("host", url.site().to_string()).number("port", url.port().into()));
        let of_family = |mut found: Vec<IpAddr>| {
            found.retain(|address| request.is_ipv4.is_none_or(|is_ipv4| is_ipv4 == address.is_ipv4()));
            Some(found).filter(|found| !found.is_empty()).ok_or(HttpError::Failed(Failure::Unresolved))
        };
        let found = match url.site() {
            Site::Address(address) => of_family(vec![*address])?,
            Site::Name(name) => {
                observe(Stage::Resolving);
                let is_local = url.site().is_local_name();
                let loopback = || vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
                let found = of_family(if is_local { loopback() } else { self.look_up(name, event.take(), wait)? })?;
                observe(Stage::Resolved(&found));
                found
            }
        };
        let addresses = self.require_addresses(network, request, &methods, &found)?;
        observe(Stage::Connecting(found[0]));
        let head = request.head();
        self.tick(head.len() / fuel::BYTES_PER_UNIT)?;
        let (trust, authorities) = match &request.trust {
            Trust::Host => (0, &[][..]),
            Trust::Only(authorities) => (1, &authorities[..]),
            Trust::Anyone => (2, &[][..]),
        };
        let identity = [&head[..], &[trust, request.needs_tls_1_3.into(), request.decodes.into()], authorities];
        let exchange = self.exchange(Request { summary: &summary, identity: &identity, event }, |remote| {
            let Some(client) = &network.client else { return without_client(remote) };
            let mut request = request.clone();
            // A server that leaves a body unread would take it for a second request, which no rule has seen.
            if framing != Framing::Sized(0) && (network.has_narrow_rule() || !network.denied.is_empty()) {
                request.remove("Connection");
                request.add("Connection", "close");
            }
            client.send(Order { request, addresses, takes_secrets, most_bytes: self.limits().download }, remote)
        })?;
        let Reply::Connected(address) = next_reply(&exchange, self, wait)? else { return Err(out_of_turn()) };
        observe(Stage::Connected(address));
        if url.is_secure() && next_reply(&exchange, self, wait)? != Reply::Secured {
            return Err(out_of_turn());
        }
        let is_head = request.method == "HEAD";
        Ok(Transfer {
            process: self,
            exchange,
            framing,
            is_head,
            sent: 0,
            announced: 0,
            taken: 0,
            received: 0,
            is_over: false,
        })
    }

    fn require_network(&self, need: &crate::Need, verdict: Verdict) -> Result<()> {
        self.tick(need.subject.len())?;
        self.require(need, verdict).map_err(HttpError::Denied)
    }

    /// Requires all that the request could be taken for. Gives its methods, and whether it may carry secrets.
    fn require_request(&self, network: &Network, request: &HttpRequest) -> Result<(Vec<String>, bool)> {
        let (url, is_rewritten) = (&request.url, request.is_rewritten());
        let fronted = request.other_site().map_err(HttpError::Refused)?.map(|site| url.at(site));
        let mut methods = request.other_methods();
        if methods.len() > MOST_OTHER_METHODS {
            return Err(HttpError::Refused("this many overrides of the method"));
        }
        methods.retain(|method| *method != request.method);
        methods.insert(0, request.method.clone());
        let takes_secrets = fronted.is_none() && (request.trust == Trust::Host || !url.is_secure());
        let withholds = !takes_secrets && network.client.as_ref().is_some_and(|client| client.has_secret_for(url));
        // The grant for an address is for all that is served there, under any name.
        let is_whole_server = matches!(url.site(), Site::Address(_)) || url.site().is_local_name();
        for method in &methods {
            let verdict = match network.verdict(Subject { method, url, is_rewritten }, false) {
                Verdict::Allowed | Verdict::Open if withholds => Verdict::Denied(format!(
                    "--secret {}://{}, which needs that host's own name and a certificate that the host machine trusts",
                    url.scheme(),
                    url.authority()
                )),
                verdict => verdict,
            };
            self.require_network(&network.need(method, url), verdict)?;
            if let Some(url) = &fronted {
                let verdict = network.verdict(Subject { method, url, is_rewritten }, is_whole_server);
                self.require_network(&network.need(method, url), verdict)?;
            }
        }
        Ok((methods, takes_secrets))
    }

    fn look_up(&self, name: &str, event: Option<Event>, wait: Wait) -> Result<Vec<IpAddr>> {
        let request = Request { summary: &format!("look up {name}"), identity: &[], event };
        let exchange = self.exchange(request, |remote| match &self.grants().network.client {
            Some(client) => client.resolve(name, remote),
            None => without_client(remote),
        })?;
        match next_reply(&exchange, self, wait)? {
            Reply::Resolved(found) => Ok(found.iter().map(IpAddr::to_canonical).collect()),
            _ => Err(out_of_turn()),
        }
    }

    /// Those of a host's addresses that may be connected to. If the rules leave none, the first is asked for.
    fn require_addresses(
        &self,
        network: &Network,
        request: &HttpRequest,
        methods: &[String],
        found: &[IpAddr],
    ) -> Result<Vec<IpAddr>> {
        let (site, is_rewritten) = (request.url.site(), request.is_rewritten());
        if let Site::Address(_) = site {
            return Ok(found.to_vec());
        }
        let verdict = |address: IpAddr| {
            let (url, is_covered) = (&request.url.at(Site::Address(address)), judge::comes_with_name(site, address));
            let verdicts =
                methods.iter().map(|method| network.verdict(Subject { method, url, is_rewritten }, is_covered));
            let gravity = |verdict: &Verdict| (matches!(verdict, Verdict::Denied(_)), *verdict == Verdict::Open);
            verdicts.max_by_key(gravity).unwrap_or(Verdict::Open)
        };
        let allowed: Vec<_> = found.iter().copied().filter(|&address| verdict(address) == Verdict::Allowed).collect();
        let mut need = network.need(&request.method, &request.url.at(Site::Address(found[0])));
        need.subject = format!("{} {} at {}", request.method, request.url, found[0]);
        self.require_network(&need, if allowed.is_empty() { verdict(found[0]) } else { Verdict::Allowed })?;
        Ok(if allowed.is_empty() { vec![found[0]] } else { allowed })
    }
}

/// A request under way: send its body, take heads until one is final, then read. Dropping it closes the connection.
pub struct Transfer<'p> {
    process: &'p Process,
    exchange: Exchange<Reply>,
    framing: Framing,
    is_head: bool,
    sent: u64,
    /// The length that the response's head gave.
    announced: u64,
    taken: u64,
    received: u64,
    is_over: bool,
}

impl Transfer<'_> {
    const MISFIT: HttpError = HttpError::Refused("a Content-Length that is not the length of the body");

    /// Sends a piece of the body, and tells whether the server still listens. If not, its answer may say why.
    pub fn send(&mut self, bytes: &[u8], wait: Wait) -> Result<bool> {
        self.sent += bytes.len() as u64;
        if matches!(self.framing, Framing::Sized(length) if self.sent > length) {
            return Err(Self::MISFIT);
        }
        match self.framing {
            Framing::Chunked if !bytes.is_empty() => bytes.chunks(PIECE / 2).try_fold(true, |listens, piece| {
                Ok(listens
                    && self.pass_on(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat(), wait)?)
            }),
            _ => self.pass_on(bytes, wait),
        }
    }

    fn pass_on(&mut self, bytes: &[u8], wait: Wait) -> Result<bool> {
        match self.exchange.send(self.process, bytes, wait) {
            Err(Errno::EPIPE) => {
                self.framing = Framing::Sized(self.sent);
                Ok(false)
            }
            result => Ok(result.map(|()| true)?),
        }
    }

    /// Ends the request's body, and gives the next head.
    pub fn head(&mut self, wait: Wait) -> Result<Head> {
        match self.framing {
            Framing::Sized(length) if self.sent != length => return Err(Self::MISFIT),
            Framing::Sized(_) => {}
            Framing::Chunked => _ = self.pass_on(b"0\r\n\r\n", wait)?,
        }
        self.framing = Framing::Sized(self.sent);
        self.exchange.end_input();
        let Reply::Head(bytes) = next_reply(&self.exchange, self.process, wait)? else { return Err(out_of_turn()) };
        let head = Head::new(bytes).ok_or(HttpError::Failed(Failure::NotHttp))?;
        let has_body = !self.is_head && !matches!(head.status(), 100..200 | 204 | 304);
        self.announced = head.length().filter(|_| has_body).unwrap_or(0);
        Ok(head)
    }

    /// The next piece of the response's body, or `None` at its end. A body past the `download` limit ends the call.
    pub fn read(&mut self, wait: Wait) -> Result<Option<Vec<u8>>> {
        if self.is_over {
            return Ok(None);
        }
        self.check_size(self.announced)?;
        match next_reply(&self.exchange, self.process, wait)? {
            Reply::Data { bytes, received } => {
                self.process.tick(bytes.len() / fuel::BYTES_PER_UNIT)?;
                (self.taken, self.received) = (self.taken + bytes.len() as u64, received);
                self.check_size(self.taken).map(|()| Some(bytes))
            }
            Reply::End { received } => {
                (self.received, self.is_over) = (received, true);
                Ok(None)
            }
            _ => Err(out_of_turn()),
        }
    }

    fn check_size(&self, size: u64) -> Result<()> {
        match self.process.limits().download {
            Some(most) if size > most => Err(self.process.exceed(Limit::Download).into()),
            _ => Ok(()),
        }
    }

    /// The bytes of the request's body that have been handed over.
    pub fn sent(&self) -> u64 {
        self.sent
    }

    /// The bytes of the response's body so far, before decompression.
    pub fn received(&self) -> u64 {
        self.received
    }
}
