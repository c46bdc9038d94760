//! One try at a URL, through all its redirects.

use std::net::IpAddr;
use std::time::Duration;

use super::fault::Fault;
use super::request::Hop;
use super::settings::OnError;
use super::sink::Sink;
use super::{Curl, misuse};
use crate::frame::*;
use crate::network::payload::Payload;
use crate::network::{
    deadline, give_up, http_date, names, number, parse_http_date, range_start, refuse_proxy, split_at_first, text,
};
use tellin_kernel::network::{
    Failure, Head, HttpError, HttpRequest, Site, Stage, Transfer, Url, is_unreserved, percent_decode, percent_encode,
    split_scheme,
};
use tellin_kernel::{STDOUT, Timestamp, Wait};

/// What `-w` and `--retry` want to know. Times run from the start of the try.
#[derive(Default)]
pub(super) struct Facts {
    pub(super) given: Vec<u8>,
    pub(super) effective: Vec<u8>,
    pub(super) scheme: &'static str,
    pub(super) method: String,
    pub(super) referer: Vec<u8>,
    pub(super) head: Option<Head>,
    pub(super) location: Option<String>,
    pub(super) remote: Option<(IpAddr, u16)>,
    pub(super) redirects: u64,
    pub(super) connections: u64,
    pub(super) request_size: u64,
    pub(super) head_size: u64,
    pub(super) uploaded: u64,
    pub(super) downloaded: u64,
    pub(super) start: Duration,
    pub(super) resolved: Duration,
    pub(super) connected: Duration,
    pub(super) secured: Duration,
    pub(super) prepared: Duration,
    pub(super) answered: Duration,
    pub(super) redirected: Duration,
    pub(super) total: Duration,
    pub(super) was_refused: bool,
    /// What a timeout would interrupt, until there is a connection.
    phase: Option<&'static str>,
    expected: Option<u64>,
}

impl Facts {
    pub(super) fn new(url: &[u8], start: Duration) -> Facts {
        Facts { given: url.to_vec(), effective: url.to_vec(), method: "GET".to_owned(), start, ..Facts::default() }
    }

    pub(super) fn status(&self) -> u16 {
        self.head.as_ref().map_or(0, Head::status)
    }

    pub(super) fn retry_after(&self, now: Timestamp) -> Option<Duration> {
        let value = self.head.as_ref()?.value("retry-after")?;
        let seconds = number(value).or_else(|| u64::try_from((parse_http_date(value)? - now) / SECOND).ok());
        seconds.filter(|&seconds| seconds > 0).map(Duration::from_secs)
    }
}

/// Why a hop ended early. The network's failures are put into words once, where the URL is at hand.
enum Setback {
    Http(HttpError),
    Fault(Fault),
}

impl From<HttpError> for Setback {
    fn from(error: HttpError) -> Setback {
        Setback::Http(error)
    }
}

impl From<Fault> for Setback {
    fn from(fault: Fault) -> Setback {
        Setback::Fault(fault)
    }
}

/// The URL as curl shows it: tidied, with its credentials and the fragment of `source`.
fn shown(url: &Url, source: &str) -> String {
    url.join(b"") + source.find('#').map_or("", |start| &source[start..])
}

fn tidied(location: String) -> String {
    Url::parse(location.as_bytes()).map(|url| shown(&url, &location)).unwrap_or(location)
}

impl<'a> Curl<'_, 'a> {
    pub(super) fn transfer(
        &mut self,
        given: &[u8],
        upload: Option<&[u8]>,
        sink: &mut Sink<'a>,
        facts: &mut Facts,
    ) -> Result<(), Fault> {
        let settings = self.settings;
        match split_scheme(given) {
            Some((scheme, _)) if settings.disabled.has(&scheme) => return Err(Fault::disabled(&scheme)),
            Some((scheme, path)) if scheme == "file" && upload.is_none() => return self.copy_file(path, sink, facts),
            Some((scheme, _)) if scheme == "file" => return Err(Error::unsupported("-T with file://").into()),
            _ => {}
        }
        let (url, mut uploaded) = (self.first_url(given, upload)?, Payload::default());
        if let Some(name) = upload
            && uploaded.add_file(self.run, name, true).is_err()
        {
            misuse(self.run, &format!("Can't open '{}'!", text(name)), 26);
            return Err(Fault::new(26, "Failed to open/read local data from file/application"));
        }
        facts.effective = shown(&url, &text(given)).into();
        let payload = if upload.is_some() { Some(&uploaded) } else { settings.payload.as_ref() };
        let referer = settings.referer.to_vec();
        let mut hop =
            Hop { first: url.clone(), url, payload, is_upload: upload.is_some(), referer, offset: sink.offset };
        loop {
            let (url, scheme) = (&hop.url, hop.url.scheme());
            if settings.disabled.has(scheme) || facts.redirects > 0 && settings.disabled_in_redirects.has(scheme) {
                return Err(Fault::disabled(scheme));
            }
            let proxies = if url.is_secure() {
                "https_proxy HTTPS_PROXY all_proxy ALL_PROXY"
            } else {
                "http_proxy all_proxy ALL_PROXY"
            };
            refuse_proxy(self.run.process, url, proxies, settings.direct_hosts)?;
            self.exchange(&hop, sink, facts).map_err(|setback| self.explain(setback, url, facts))?;
            let Some(location) = facts.location.as_ref().filter(|_| settings.follows) else {
                return sink.write(self, b"");
            };
            if settings.most_redirects == Some(facts.redirects) {
                return Err(Fault::new(47, format!("Maximum ({}) redirects followed", facts.redirects)));
            }
            self.note(|| format!("* Issue another request to this URL: '{location}'\n"));
            let next = Url::parse(location.as_bytes()).map_err(Fault::of_url)?;
            let status = facts.status();
            let is_post = !hop.is_upload;
            if (status == 303 || is_post && matches!(status, 301 | 302))
                && !(is_post && settings.keeps_post.contains(&status))
            {
                hop.payload = None;
            } else if hop.payload.is_some_and(|payload| payload.length().is_none()) {
                return Err(Fault::new(65, "necessary data rewind wasn't possible"));
            }
            if settings.follows_referer {
                hop.referer = hop.url.to_string().into();
            }
            (facts.effective, facts.redirects) = (location.clone().into(), facts.redirects + 1);
            (facts.redirected, facts.location) = (self.run.process.monotonic() - facts.start, None);
            hop.url = next;
        }
    }

    /// The URL with the query of `-G` or `--url-query`, and the name of an upload if it ends in a slash.
    fn first_url(&self, given: &[u8], upload: Option<&[u8]>) -> Result<Url, Fault> {
        let url = Url::parse(given).map_err(Fault::of_url)?;
        let name = upload.filter(|name| *name != b"-" && url.path().ends_with('/')).and_then(names::last_part);
        let (name, added) = (percent_encode(name.unwrap_or_default(), is_unreserved), self.settings.query.as_deref());
        if name.is_empty() && added.is_none() {
            return Ok(url);
        }
        let queries: Vec<_> =
            url.query().map(str::as_bytes).filter(|own| !own.is_empty()).into_iter().chain(added).collect();
        let root = url.join(b"/");
        let start =
            format!("{}{}{name}{}", root.trim_end_matches('/'), url.path(), if queries.is_empty() { "" } else { "?" });
        Url::parse(&[start.into_bytes(), queries.join(&b'&')].concat()).map_err(Fault::of_url)
    }

    fn explain(&mut self, setback: Setback, url: &Url, facts: &mut Facts) -> Fault {
        let elapsed = self.run.process.monotonic() - facts.start;
        match setback {
            Setback::Fault(fault) => fault,
            Setback::Http(HttpError::Failed(failure)) => {
                facts.was_refused = matches!(&failure, Failure::Unreachable(reason) if reason.contains("refused"));
                Fault::of_failure(failure, url, elapsed, &self.settings.authorities_file)
            }
            Setback::Http(HttpError::System(Errno::ETIMEDOUT)) => {
                let of = facts.expected.map(|expected| format!(" out of {expected}")).unwrap_or_default();
                let progress =
                    facts.phase.map_or(format!(" with {}{of} bytes received", facts.downloaded), |_| String::new());
                let phase = facts.phase.unwrap_or("Operation");
                Fault::new(28, format!("{phase} timed out after {} milliseconds{progress}", elapsed.as_millis()))
            }
            Setback::Http(HttpError::System(errno)) => {
                Fault::local(errno, 26, "Failed to open/read local data from file/application")
            }
            Setback::Http(error) => give_up(self.run, error).into(),
        }
    }

    /// Prints a line of `-v`.
    fn note(&mut self, line: impl FnOnce() -> String) {
        if self.settings.is_verbose {
            self.run.write_error(line());
        }
    }

    fn note_head(&mut self, mark: &[u8], head: &[u8]) {
        if self.settings.is_verbose {
            let lines = head.split_inclusive(|&byte| byte == b'\n');
            self.run.write_error(lines.flat_map(|line| [mark, line]).collect::<Vec<_>>().concat());
        }
    }

    fn connect(
        &mut self,
        request: &HttpRequest,
        overall: Option<Duration>,
        facts: &mut Facts,
    ) -> Result<Transfer<'a>, HttpError> {
        let (process, url, port) = (self.run.process, &request.url, request.url.port());
        let limit = overall.into_iter().chain(deadline(process.monotonic(), self.settings.connect_time)).min();
        let transfer = process.http(request, Wait { deadline: limit, ..Wait::FOREVER }, |stage| match stage {
            Stage::Resolving | Stage::Resolved(_) => facts.phase = Some("Resolving"),
            Stage::Connecting(address) => {
                (facts.phase, facts.resolved) = (Some("Connection"), process.monotonic() - facts.start);
                self.note(|| format!("*   Trying {}:{port}...\n", Site::Address(address)));
            }
            Stage::Connected(address) => {
                (facts.remote, facts.connected) = (Some((address, port)), process.monotonic() - facts.start);
                let number = self.connections;
                self.note(|| format!("* Connected to {} ({address}) port {port} (#{number})\n", url.host()));
            }
        })?;
        (facts.phase, facts.prepared) = (None, process.monotonic() - facts.start);
        facts.secured = if url.is_secure() { facts.prepared } else { Duration::ZERO };
        facts.connections += 1;
        self.connections += 1;
        Ok(transfer)
    }

    /// One request and its response.
    fn exchange(&mut self, hop: &Hop, sink: &mut Sink<'a>, facts: &mut Facts) -> Result<(), Setback> {
        let (settings, process, request) = (self.settings, self.run.process, self.request(hop));
        let wait = Wait { deadline: deadline(facts.start, settings.most_time), ..Wait::FOREVER };
        (facts.method, facts.referer, facts.expected) = (request.method.clone(), hop.referer.clone(), None);
        let mut transfer = self.connect(&request, wait.deadline, facts)?;
        let sent = request.head();
        (facts.scheme, facts.request_size) =
            (if hop.url.is_secure() { "HTTPS" } else { "HTTP" }, facts.request_size + sent.len() as u64);
        self.note_head(b"> ", &sent);
        if let Some(payload) = hop.payload {
            payload.send(process, &mut transfer, || wait)?;
            self.note(|| format!("}} [{} bytes data]\n", transfer.sent()));
        }
        facts.uploaded = transfer.sent();
        let head = loop {
            let head = transfer.head(wait)?;
            facts.answered = process.monotonic() - facts.start;
            facts.head_size += head.bytes().len() as u64;
            head.value("content-disposition").inspect(|header| sink.suggest(self, header));
            self.note_head(b"< ", head.bytes());
            self.show_head(head.bytes(), sink)?;
            if !head.is_interim() {
                break head;
            }
        };
        self.jar.iter_mut().try_for_each(|jar| jar.take_from(process, &head, &hop.url)).map_err(Fault::from)?;
        let status = head.status();
        let location = head.value("location").filter(|location| (300..400).contains(&status) && !location.is_empty());
        (facts.location, facts.expected) = (location.map(|location| tidied(hop.url.join(location))), head.length());
        let is_resumed = head.value("content-range").and_then(range_start) == Some(hop.offset);
        facts.head = Some(head);
        let refusal = || Fault::new(22, format!("The requested URL returned error: {status}"));
        let is_complete = hop.offset > 0 && (status == 416 || status == 200 && facts.expected == Some(hop.offset));
        if is_complete || facts.location.is_some() && settings.follows {
            return Ok(());
        } else if status >= 400 && settings.on_error == OnError::Fail {
            return Err(refusal().into());
        } else if settings.most_bytes > 0 && facts.expected > Some(settings.most_bytes) {
            return Err(Fault::new(63, "Maximum file size exceeded").into());
        } else if hop.offset > 0 && !is_resumed && !settings.is_head {
            return Err(Fault::new(33, "HTTP server doesn't seem to support byte ranges. Cannot resume.").into());
        }
        while !settings.is_head
            && let Some(bytes) = transfer.read(wait)?
        {
            if facts.downloaded == 0 {
                self.note(|| format!("{{ [{} bytes data]\n", bytes.len()));
            }
            facts.downloaded = transfer.received();
            sink.write(self, &bytes)?;
            // A server that never pauses is never waited for.
            if wait.deadline.is_some_and(|deadline| process.monotonic() > deadline) {
                return Err(HttpError::System(Errno::ETIMEDOUT).into());
            }
        }
        facts.downloaded = transfer.received();
        let number = self.connections - 1;
        self.note(|| format!("* Closing connection {number}\n"));
        if status >= 400 && settings.on_error == OnError::FailWithBody { Err(refusal().into()) } else { Ok(()) }
    }

    /// Does what `-D` and `-i` ask.
    fn show_head(&mut self, head: &[u8], sink: &mut Sink<'a>) -> Result<(), Fault> {
        let dumped = match (&self.dump, self.settings.dump) {
            (Some(file), _) => file.write(head),
            (None, Some(_)) => self.run.process.write(STDOUT, head),
            (None, None) => Ok(()),
        };
        dumped.map_err(|errno| Fault::local(errno, 23, "Failed writing header"))?;
        if self.settings.includes_head { sink.write(self, head) } else { Ok(()) }
    }

    /// `rest` is what follows `file:`.
    fn copy_file(&mut self, rest: &[u8], sink: &mut Sink<'a>, facts: &mut Facts) -> Result<(), Fault> {
        let local = |rest| {
            [&b"//localhost"[..], b"//127.0.0.1", b"//"].iter().find_map(|host| <[u8]>::strip_prefix(rest, *host))
        };
        let written = local(rest).unwrap_or(rest).split(|byte| b"?#".contains(byte)).next().unwrap_or_default();
        if !written.starts_with(b"/") || written.contains(&b' ') {
            return Err(Fault::new(3, "URL using bad/illegal format or missing URL"));
        }
        let (path, process) = (percent_decode(written), self.run.process);
        let failed = |errno| Fault::local(errno, 37, format!("Couldn't open file {}", text(written)));
        let (file, mut input) = (process.stat(&path).map_err(failed)?, self.run.open(&path).map_err(failed)?);
        facts.scheme = "FILE";
        let size = if file.is_directory() { 0 } else { file.size };
        let length = format!("Content-Length: {size}\r\nAccept-ranges: bytes\r\n");
        let head = format!(
            "{}Last-Modified: {}\r\n{}",
            if file.is_directory() { "" } else { &length },
            http_date(file.modified),
            if self.settings.is_head { "" } else { "\r\n" }
        );
        self.show_head(head.as_bytes(), sink)?;
        if self.settings.is_head {
            return Ok(());
        }
        let (mut position, mut wanted) = (0, sink.offset..u64::MAX);
        if let Some((first, last)) = self.settings.range.as_ref().and_then(|range| split_at_first(range, b'-')) {
            wanted = match (number::<u64>(first), number::<u64>(last)) {
                (None, Some(count)) if count > size => return Err(Fault::new(36, "Couldn't resume download")),
                (None, Some(count)) => size - count..u64::MAX,
                (Some(first), _) if last.is_empty() => first..u64::MAX,
                (Some(first), Some(last)) if first <= last => first..last.saturating_add(1),
                _ => return Err(Fault::new(33, "Requested range was not delivered by the server")),
            };
        }
        if wanted.start > size {
            return Err(Fault::new(36, "failed to resume file:// transfer"));
        }
        while !file.is_directory()
            && position < wanted.end
            && let Some(chunk) = input.chunk().map_err(failed)?
        {
            let within = |offset: u64| offset.saturating_sub(position).min(chunk.len() as u64) as usize;
            let part = &chunk[within(wanted.start)..within(wanted.end)];
            sink.write(self, part)?;
            (position, facts.downloaded) = (position + chunk.len() as u64, facts.downloaded + part.len() as u64);
        }
        sink.write(self, b"")
    }
}
