//! One URL, through its redirects, challenges and retries.

use std::time::Duration;

use super::log::Level;
use super::settings::Body;
use super::{Status, Wget};
use crate::frame::*;
use crate::network::payload::Payload;
use crate::network::{basic_credentials, credentials_of, deadline, give_up, http_date, refuse_proxy, text};
use tellin_kernel::Wait;
use tellin_kernel::network::{
    Failure, Head, HttpError, HttpRequest, Site, Stage, Transfer, Trust, Url, UrlError, percent_encode,
};

const USER_AGENT: &[u8] = b"Wget/1.21.3";

pub(super) struct Job {
    url: Url,
    first: Url,
    /// Whether a redirect has turned a POST into a GET.
    is_demoted: bool,
    /// Whether the server has failed at a HEAD, so that a spider tries GET.
    avoids_head: bool,
    pub(super) path: Vec<u8>,
    /// Whether the path is settled.
    pub(super) has_path: bool,
    /// How much of the body the file has.
    pub(super) offset: u64,
    pub(super) tries: u64,
}

/// What follows a request.
pub(super) enum Next {
    Done,
    Fail(Status),
    /// With the status for when the tries run out.
    Retry(Status),
    Redirect(String),
    Authenticate,
    /// At once, as the next try.
    Repeat,
}

impl Job {
    /// The URL for the log, which hides a password.
    pub(super) fn shown(&self) -> String {
        let user = self.url.userinfo().map(|userinfo| match text(userinfo).split_once(':') {
            Some((user, _)) => format!("{user}:*password*@"),
            None => format!("{}@", text(userinfo)),
        });
        self.url.to_string().replacen("://", &format!("://{}", user.unwrap_or_default()), 1)
    }
}

impl<'a> Wget<'_, 'a> {
    /// `None` once a bad URL has been reported.
    fn parse(&mut self, given: &[u8]) -> Result<Option<Url>> {
        let (start, rest) = given.split_at(given.iter().position(u8::is_ascii_whitespace).unwrap_or(given.len()));
        let is_safe = |byte: u8| byte.is_ascii_graphic() && !b"\"<>\\^`{|}".contains(&byte);
        let encoded = percent_encode(given, is_safe);
        // The host is judged as it was typed, so that an international name is known for one.
        let parsed = Url::parse(start).err().filter(|error| rest.is_empty() && *error == UrlError::International);
        let problem = match parsed.map_or_else(|| Url::parse(encoded.as_bytes()), Err) {
            Ok(url) => return Ok(Some(url)),
            Err(UrlError::Scheme(scheme)) if scheme.starts_with("ftp") => return Err(Error::unsupported("FTP")),
            Err(UrlError::International) => {
                return Err(Error::unsupported("a host name that is not ASCII; give its xn-- form"));
            }
            Err(UrlError::Scheme(scheme)) => format!("Unsupported scheme {}", self.run.quote(scheme.as_bytes())),
            Err(UrlError::BadPort) => "Bad port number".to_owned(),
            Err(_) => "Invalid host name".to_owned(),
        };
        self.log.print(Level::Brief, &format!("{}: {problem}.\n", text(given)));
        self.fail(Status::Generic);
        Ok(None)
    }

    pub(super) fn fetch(&mut self, given: &[u8]) -> Result {
        let (settings, process) = (self.settings, self.run.process);
        process.tick(given.len())?;
        let Some(url) = self.parse(given)? else { return Ok(()) };
        let path = self.path_for(&url);
        let mut job = Job {
            first: url.clone(),
            url,
            is_demoted: false,
            avoids_head: false,
            path,
            has_path: false,
            offset: 0,
            tries: 1,
        };
        let (mut redirects, mut is_announced) = (0, false);
        loop {
            if !job.has_path && !settings.takes_suggested_name && self.is_kept(&job.path) {
                return Ok(());
            } else if settings.continues && !job.has_path && settings.document != Some(b"-") {
                job.offset = process.stat(&job.path).map_or(0, |file| file.size);
            }
            if !std::mem::take(&mut is_announced) {
                let spider = if settings.is_spider && !job.avoids_head {
                    "Spider mode enabled. Check if remote file exists.\n"
                } else {
                    ""
                };
                let again = if job.tries > 1 { format!("(try:{:2})  ", job.tries) } else { String::new() };
                self.log.print(Level::Verbose, &format!("{spider}--{}--  {again}{}\n", self.log.now(), job.shown()));
            }
            match self.attempt(&mut job)? {
                Next::Done => return Ok(()),
                Next::Fail(status) => {
                    self.fail(status);
                    return Ok(());
                }
                Next::Retry(status) if (1..=job.tries).contains(&settings.tries) => {
                    self.log.print(Level::Verbose, "Giving up.\n\n");
                    self.fail(status);
                    return Ok(());
                }
                Next::Retry(_) => {
                    self.log.print(Level::Verbose, "Retrying.\n\n");
                    process.sleep(Duration::from_secs(job.tries).min(settings.longest_pause))?;
                    job.tries += 1;
                }
                Next::Repeat => job.tries += 1,
                Next::Authenticate => (self.challenger, is_announced) = (Some(job.url.clone()), true),
                Next::Redirect(_) if redirects == settings.most_redirects => {
                    self.log.print(Level::Brief, &format!("{redirects} redirections exceeded.\n"));
                    self.fail(Status::Server);
                    return Ok(());
                }
                Next::Redirect(location) => {
                    let Some(url) = self.parse(location.as_bytes())? else { return Ok(()) };
                    if (settings.takes_last_name || settings.takes_suggested_name) && !job.has_path {
                        job.path = self.path_for(&url);
                    }
                    (job.url, job.tries, redirects) = (url, 1, redirects + 1);
                }
            }
        }
    }

    /// The wait for the next thing that the server should do.
    pub(super) fn patience(&self) -> Wait {
        Wait { deadline: deadline(self.run.process.monotonic(), self.settings.read_time), ..Wait::FOREVER }
    }

    /// A failure of the network in words. Any other error ends the command.
    pub(super) fn reason(&mut self, error: HttpError) -> Result<String> {
        Ok(match error {
            HttpError::System(Errno::ETIMEDOUT) => "Connection timed out".to_owned(),
            HttpError::Failed(Failure::Broken(reason) | Failure::Unreachable(reason) | Failure::Other(reason)) => {
                reason
            }
            HttpError::Failed(Failure::UnknownEncoding | Failure::BadEncoding) => "Invalid encoding".to_owned(),
            HttpError::Failed(_) => "Protocol error".to_owned(),
            error => return Err(give_up(self.run, error)),
        })
    }

    /// Credentials from the options are for the first URL's origin alone.
    fn credentials(&self, job: &Job) -> Option<Vec<u8>> {
        let given = self.settings.user.zip(self.settings.password).filter(|_| job.url.has_same_origin(&job.first));
        credentials_of(&job.url).or(given.map(|(user, password)| [user, b":", password].concat()))
    }

    fn offers_credentials(&self, job: &Job) -> bool {
        self.settings.needs_no_challenge || self.challenger.as_ref().is_some_and(|url| url.has_same_origin(&job.url))
    }

    fn request(&self, job: &Job, payload: Option<&Payload>) -> HttpRequest {
        let (settings, process) = (self.settings, self.run.process);
        let method = settings
            .method
            .as_deref()
            .filter(|_| !job.is_demoted)
            .unwrap_or(if settings.is_spider && !job.avoids_head { "HEAD" } else { "GET" });
        let (trust, needs_tls_1_3, is_ipv4) = (settings.trust.clone(), settings.needs_tls_1_3, settings.is_ipv4);
        let mut request = HttpRequest { trust, needs_tls_1_3, is_ipv4, ..HttpRequest::new(method, job.url.clone()) };
        let mut offer = |name: &str, value: Option<&[u8]>| {
            value.filter(|value| !value.is_empty()).map(|value| request.add(name, value))
        };
        offer("Referer", Some(settings.referer));
        offer("Cache-Control", settings.avoids_caches.then_some(b"no-cache"));
        offer("Pragma", settings.avoids_caches.then_some(b"no-cache"));
        let compares = settings.compares_times && settings.document.is_none() && !job.has_path;
        let known = compares.then(|| process.stat(&job.path).ok()).flatten().map(|file| http_date(file.modified));
        offer("If-Modified-Since", known.as_ref().map(String::as_bytes));
        offer("Range", (job.offset > 0).then_some(format!("bytes={}-", job.offset).as_bytes()));
        offer("User-Agent", settings.user_agent.or(Some(USER_AGENT)));
        offer("Accept", Some(b"*/*"));
        offer("Accept-Encoding", Some(b"identity"));
        let credentials =
            self.credentials(job).filter(|_| self.offers_credentials(job)).map(|pair| basic_credentials(&pair));
        offer("Authorization", credentials.as_ref().map(String::as_bytes).filter(|_| settings.needs_no_challenge));
        offer("Connection", Some(b"Keep-Alive"));
        offer("Authorization", credentials.as_ref().map(String::as_bytes).filter(|_| !settings.needs_no_challenge));
        offer("Content-Type", payload.map(|_| &b"application/x-www-form-urlencoded"[..]));
        let length = payload.and_then(Payload::length).or(matches!(method, "POST" | "PUT" | "PATCH").then_some(0));
        offer("Content-Length", length.map(|length| length.to_string()).as_ref().map(String::as_bytes));
        offer("Cookie", Some(&self.jar.pairs_for(process, &job.url).join(&b"; "[..])));
        for &(name, value) in &settings.headers {
            let is_private =
                [&b"authorization"[..], b"cookie", b"host"].iter().any(|own| name.eq_ignore_ascii_case(own));
            match request.headers.iter_mut().find(|header| header.0.eq_ignore_ascii_case(name)) {
                _ if is_private && !job.url.has_same_origin(&job.first) => {}
                Some(header) => *header = (name.to_vec(), value.to_vec()),
                None => request.add(name, value),
            }
        }
        request
    }

    /// Connects and logs it. The inner error is what follows a failure.
    fn connect(&mut self, request: &HttpRequest) -> Result<Result<Transfer<'a>, Next>> {
        let (process, url, log) = (self.run.process, &request.url, &self.log);
        let (host, port, mut is_open, mut is_connected) = (url.host(), url.port(), false, false);
        let wait = Wait { deadline: deadline(process.monotonic(), self.settings.connect_time), ..Wait::FOREVER };
        let connected = process.http(request, wait, |stage| {
            let line = match stage {
                Stage::Resolving => format!("Resolving {host} ({host})... "),
                Stage::Resolved(found) => {
                    let shown: Vec<_> = found.iter().take(3).map(ToString::to_string).collect();
                    shown.join(", ") + if found.len() > 3 { ", ...\n" } else { "\n" }
                }
                Stage::Connecting(_) if matches!(url.site(), Site::Address(_)) => {
                    format!("Connecting to {}:{port}... ", url.site())
                }
                Stage::Connecting(address) => format!("Connecting to {host} ({host})|{address}|:{port}... "),
                Stage::Connected(_) => "connected.\n".to_owned(),
            };
            (is_open, is_connected) = (!line.ends_with('\n'), matches!(stage, Stage::Connected(_)));
            log.print(Level::Verbose, &line);
        });
        let error = match connected {
            Ok(transfer) => return Ok(Ok(transfer)),
            Err(error) => error,
        };
        let quoted = self.run.quote(host.as_bytes());
        let distrust = |detail: &str| {
            format!(
                "ERROR: The certificate of {quoted} is not trusted.\nERROR: The certificate of {quoted} {detail}.\n"
            )
        };
        let (message, next) = match error {
            HttpError::Failed(Failure::Unresolved) => {
                self.log.print(Level::Verbose, if is_open { "failed: Name or service not known.\n" } else { "" });
                (format!("wget: unable to resolve host address {quoted}\n"), Next::Fail(Status::Network))
            }
            HttpError::Failed(Failure::UnknownIssuer | Failure::SelfSigned | Failure::NoAuthorities) => {
                (distrust("doesn't have a known issuer"), Next::Fail(Status::Certificate))
            }
            HttpError::Failed(Failure::Expired) => (distrust("has expired"), Next::Fail(Status::Certificate)),
            HttpError::Failed(Failure::Certificate(problem)) => {
                (distrust(&format!("is invalid: {problem}")), Next::Fail(Status::Certificate))
            }
            HttpError::Failed(Failure::WrongName) => {
                (format!("The certificate's owner does not match hostname {quoted}\n"), Next::Fail(Status::Certificate))
            }
            HttpError::Failed(Failure::Handshake(reason)) => {
                (format!("TLS: {reason}\nUnable to establish SSL connection.\n"), Next::Fail(Status::Network))
            }
            error => {
                let reason = self.reason(error)?;
                let is_final =
                    reason == "Connection refused" && !self.settings.retries_refused || reason.contains("unreachable");
                let lead = if is_connected { "TLS handshake " } else { "" };
                (
                    format!("{lead}failed: {reason}.\n"),
                    if is_final { Next::Fail(Status::Network) } else { Next::Retry(Status::Network) },
                )
            }
        };
        self.log.print(Level::Brief, &message);
        Ok(Err(next))
    }

    fn attempt(&mut self, job: &mut Job) -> Result<Next> {
        let (settings, process) = (self.settings, self.run.process);
        if !settings.is_direct {
            refuse_proxy(process, &job.url, if job.url.is_secure() { "https_proxy" } else { "http_proxy" }, None)?;
        }
        let (mut payload, body) = (Payload::default(), settings.body.filter(|_| !job.is_demoted));
        match body {
            Some(Body::Text(bytes)) => payload.add(bytes)?,
            Some(Body::File(name)) => {
                if let Err(errno) = payload.add_file(self.run, name, false) {
                    self.log
                        .print(Level::Brief, &format!("BODY data file {} missing: {errno}\n", self.run.quote(name)));
                    return Ok(Next::Fail(Status::File));
                }
            }
            None => {}
        }
        let has_authorities = matches!(&settings.trust, Trust::Only(pem) if !pem.is_empty());
        if job.url.is_secure() && !std::mem::replace(&mut self.has_used_tls, true) && has_authorities {
            self.log.print(Level::Verbose, &format!("Loaded CA certificate '{}'\n", text(settings.authorities_file)));
        }
        let request = self.request(job, body.map(|_| &payload));
        let mut transfer = match self.connect(&request)? {
            Ok(transfer) => transfer,
            Err(next) => return Ok(next),
        };
        self.log.print(Level::Verbose, "HTTP request sent, awaiting response... ");
        let answer = payload.send(process, &mut transfer, || self.patience()).and_then(|()| {
            loop {
                match transfer.head(self.patience())? {
                    head if head.is_interim() => {}
                    head => return Ok(head),
                }
            }
        });
        match answer {
            Ok(head) => self.respond(job, &request, &head, &mut transfer),
            Err(error) => {
                let is_lasting = matches!(error, HttpError::Failed(Failure::NotHttp | Failure::UnknownEncoding));
                let message = match error {
                    HttpError::Failed(Failure::EmptyReply) => "No data received.\n".to_owned(),
                    error => format!("Read error ({}) in headers.\n", self.reason(error)?),
                };
                self.log.print(Level::Brief, &message);
                Ok(if is_lasting { Next::Fail(Status::Network) } else { Next::Retry(Status::Network) })
            }
        }
    }

    fn respond(&mut self, job: &mut Job, request: &HttpRequest, head: &Head, transfer: &mut Transfer) -> Result<Next> {
        let (settings, status, reason) = (self.settings, head.status(), text(head.reason()));
        if settings.shows_head {
            self.log.print(Level::Verbose, "\n");
            let all = text(head.bytes());
            let lines = all.lines().filter(|line| !line.is_empty()).flat_map(|line| ["  ", line, "\n"]);
            self.log.print(Level::Quiet, &lines.collect::<String>());
        } else {
            self.log.print(Level::Verbose, &format!("{status} {reason}\n"));
        }
        if !settings.drops_cookies {
            self.jar.take_from(self.run.process, head, &job.url)?;
        }
        Ok(match (status, head.value("location")) {
            (401, _) => self.answer_challenge(job, head)?,
            (300..=303 | 307 | 308, Some(location)) => {
                self.log.print(Level::Verbose, &format!("Location: {} [following]\n", text(location)));
                job.is_demoted |= status == 303 || matches!(status, 301 | 302) && request.method == "POST";
                Next::Redirect(job.url.join(location))
            }
            (301..=303 | 307 | 308, None) => {
                self.log.print(Level::Verbose, "Location: unspecified\n");
                self.log.print(Level::Brief, &format!("ERROR: Redirection ({status}) without location.\n"));
                Next::Fail(Status::Server)
            }
            (204, _) if !settings.is_spider => {
                let (now, name) = (self.log.now(), self.run.quote(&job.path));
                let saved =
                    if settings.document == Some(b"-") { "written to stdout".to_owned() } else { name + " saved" };
                let brief = format!("{now} URL:{} [0] -> \"{}\" [{}]\n", job.shown(), text(&job.path), job.tries);
                self.log.either(&format!("{now} (0.00 B/s) - {saved} [0]\n\n"), &brief);
                Next::Done
            }
            (304, _) if settings.compares_times => {
                let name = self.run.quote(&job.path);
                self.log.print(Level::Verbose, &format!("File {name} not modified on server. Omitting download.\n\n"));
                Next::Done
            }
            (500 | 501, _) if settings.is_spider && settings.method.is_none() && !job.avoids_head => {
                job.avoids_head = true;
                Next::Repeat
            }
            (200, _) if self.is_current(job, head) => {
                let name = self.run.quote(&job.path);
                let advice = "You might want to add --no-if-modified-since option.";
                self.log.print(
                    Level::Verbose,
                    &format!("Server ignored If-Modified-Since header for file {name}.\n{advice}\n\n"),
                );
                Next::Done
            }
            (416, _) if job.offset > 0 => self.nothing_to_do(),
            (300.., _) if settings.retried_statuses.contains(&status) || status == 504 => Next::Retry(Status::Network),
            (300.., _) => {
                if settings.saves_errors && !settings.is_spider {
                    self.save(job, head, transfer)?;
                }
                let message = match settings.is_spider {
                    true => "Remote file does not exist -- broken link!!!\n".to_owned(),
                    false => format!("{} ERROR {status}: {reason}.\n", self.log.now()),
                };
                self.log.either(&format!("{message}\n"), &format!("{}:\n{message}", job.shown()));
                Next::Fail(Status::Server)
            }
            _ if settings.is_spider => {
                self.announce_length(head, 0);
                let is_page = head.value("content-type").is_none_or(|kind| kind.starts_with(b"text/html"));
                let more = if is_page {
                    " and could contain further links,\nbut recursion is disabled -- not retrieving"
                } else {
                    ""
                };
                let brief = format!("{} URL: {} {status} {reason}\n", self.log.now(), job.shown());
                self.log.either(&format!("Remote file exists{more}.\n\n"), &brief);
                Next::Done
            }
            _ => self.save(job, head, transfer)?,
        })
    }

    fn answer_challenge(&mut self, job: &Job, head: &Head) -> Result<Next> {
        let is_basic =
            |challenge: &&[u8]| challenge.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"basic"));
        if self.credentials(job).is_some() && !self.offers_credentials(job) {
            if let Some(challenge) = head.values(b"www-authenticate").find(is_basic) {
                self.log.print(Level::Brief, &format!("Authentication selected: {}\n", text(challenge)));
                return Ok(Next::Authenticate);
            } else if head.value("www-authenticate").is_some() {
                return Err(Error::unsupported("a scheme of authentication other than Basic"));
            }
        }
        self.log.either("\n", "");
        self.log.print(Level::Brief, "Username/Password Authentication Failed.\n");
        Ok(Next::Fail(Status::Credentials))
    }
}
