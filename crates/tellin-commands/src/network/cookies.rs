//! A cookie jar, and the Netscape file format that keeps one.

use super::{number, parse_http_date, split_at_first, text};
use crate::frame::*;
use tellin_kernel::Process;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::network::{Head, Site, Url};

const LARGEST_COOKIE: usize = 5000;
const MOST_SENT: usize = 150;
const HTTP_ONLY: &[u8] = b"#HttpOnly_";

struct Cookie {
    /// In lower case, with no leading dot. Empty for any.
    domain: String,
    covers_subdomains: bool,
    path: Vec<u8>,
    is_secure: bool,
    is_http_only: bool,
    /// In seconds since 1970, or 0 for the length of a session.
    expires: i64,
    name: Vec<u8>,
    value: Vec<u8>,
    _charge: Charge,
}

/// Oldest first.
#[derive(Default)]
pub(super) struct Jar(List<Cookie>);

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

fn is_safe(url: &Url) -> bool {
    url.is_secure()
        || url.site().is_local_name()
        || matches!(url.site(), Site::Address(address) if address.is_loopback())
}

fn seconds(process: &Process) -> i64 {
    (process.now() / SECOND) as i64
}

impl Cookie {
    /// Reads the value of a `Set-Cookie`, which came from `url` unless it was in a file.
    fn parse(header: &[u8], url: Option<&Url>, now: i64) -> Option<Cookie> {
        let mut fields = header.split(|&byte| byte == b';');
        let (name, value) = split_at_first(fields.next()?, b'=')?;
        let directory = url.map_or("/", |url| url.path().trim_end_matches(|character| character != '/'));
        let mut cookie = Cookie {
            domain: url.map(|url| url.host().to_ascii_lowercase()).unwrap_or_default(),
            covers_subdomains: false,
            path: directory.into(),
            is_secure: false,
            is_http_only: false,
            expires: 0,
            name: name.trim_ascii().to_vec(),
            value: value.trim_ascii().to_vec(),
            _charge: Charge::noted(header.len() + directory.len()),
        };
        let (host, mut age) = (cookie.domain.clone(), None);
        for field in fields {
            let (key, value) =
                split_at_first(field, b'=').map_or((field, &[][..]), |(key, value)| (key, value.trim_ascii()));
            match &key.trim_ascii().to_ascii_lowercase()[..] {
                b"secure" => cookie.is_secure = true,
                b"httponly" => cookie.is_http_only = true,
                b"path" if value.starts_with(b"/") => cookie.path = value.to_vec(),
                b"max-age" => age = number::<i64>(value),
                b"expires" => cookie.expires = parse_http_date(value).map_or(0, |date| (date / SECOND).max(1) as i64),
                b"domain" if !value.is_empty() => {
                    cookie.domain = text(value).trim_start_matches('.').to_ascii_lowercase();
                    cookie.covers_subdomains = !url.is_some_and(|url| matches!(url.site(), Site::Address(_)));
                }
                _ => {}
            }
        }
        cookie.expires = age.map_or(cookie.expires, |age| if age > 0 { now.saturating_add(age) } else { 1 });
        let is_own = cookie.domain == host
            || cookie.covers_subdomains && cookie.domain.contains('.') && is_within(&host, &cookie.domain);
        let is_plain = header.len() <= LARGEST_COOKIE && !header.iter().any(u8::is_ascii_control);
        (is_plain && !cookie.name.is_empty() && url.is_none_or(|url| is_own && (is_safe(url) || !cookie.is_secure)))
            .then_some(cookie)
    }

    fn from_line(line: &[u8], now: i64) -> Option<Cookie> {
        if line.get(..11).is_some_and(|start| start.eq_ignore_ascii_case(b"set-cookie:")) {
            return Cookie::parse(line[11..].trim_ascii(), None, now);
        }
        let record = line.strip_prefix(HTTP_ONLY).unwrap_or(line);
        let fields: Vec<_> = record.splitn(7, |&byte| byte == b'\t').collect();
        let [domain, subdomains, path, secure, expires, name, ref value @ ..] = fields[..] else { return None };
        Some(Cookie {
            domain: text(domain).trim_start_matches('.').to_ascii_lowercase(),
            covers_subdomains: subdomains.eq_ignore_ascii_case(b"TRUE"),
            path: path.to_vec(),
            is_secure: secure.eq_ignore_ascii_case(b"TRUE"),
            is_http_only: record.len() < line.len(),
            expires: number(expires).filter(|_| !record.starts_with(b"#") && line.len() <= LARGEST_COOKIE)?,
            name: name.to_vec(),
            value: value.concat(),
            _charge: Charge::noted(line.len()),
        })
    }

    fn is_live(&self, now: i64) -> bool {
        self.expires == 0 || self.expires > now
    }

    fn directory(&self) -> &[u8] {
        self.path.strip_suffix(b"/").unwrap_or(&self.path)
    }

    fn is_for(&self, url: &Url, host: &str) -> bool {
        let below = url.path().as_bytes().strip_prefix(self.directory());
        (self.domain.is_empty() || self.domain == host || self.covers_subdomains && is_within(host, &self.domain))
            && below.is_some_and(|below| below.is_empty() || below.starts_with(b"/"))
            && (!self.is_secure || is_safe(url))
    }
}

impl Jar {
    fn put(&mut self, process: &Process, cookie: Cookie) -> Result<(), Errno> {
        process.tick(self.0.len())?;
        let is_same = |old: &&mut Cookie| {
            (&old.name, &old.domain, old.directory()) == (&cookie.name, &cookie.domain, cookie.directory())
        };
        match self.0.iter_mut().find(is_same) {
            Some(old) => *old = cookie,
            None => self.0.push(cookie)?,
        }
        Ok(())
    }

    /// Takes the cookies of a jar's file, or of a file of headers.
    pub(super) fn load(&mut self, process: &Process, file: &[u8]) -> Result<(), Errno> {
        let (now, lines) = (seconds(process), file.split(|byte| b"\r\n".contains(byte)));
        lines.filter_map(|line| Cookie::from_line(line, now)).try_for_each(|cookie| self.put(process, cookie))
    }

    pub(super) fn take_from(&mut self, process: &Process, head: &Head, url: &Url) -> Result<(), Errno> {
        let mut cookies =
            head.values(b"set-cookie").filter_map(|header| Cookie::parse(header, Some(url), seconds(process)));
        cookies.try_for_each(|cookie| self.put(process, cookie))
    }

    /// The `NAME=VALUE` pairs for a request: those with longer paths first, then longer names, then the newer.
    pub(super) fn pairs_for(&self, process: &Process, url: &Url) -> Vec<Vec<u8>> {
        let host = url.host().to_ascii_lowercase();
        let mut cookies: Vec<_> = self
            .0
            .iter()
            .rev()
            .filter(|cookie| cookie.is_for(url, &host) && cookie.is_live(seconds(process)))
            .collect();
        cookies.sort_by_key(|cookie| std::cmp::Reverse((cookie.path.len(), cookie.domain.len(), cookie.name.len())));
        cookies.iter().take(MOST_SENT).map(|cookie| [&cookie.name[..], b"=", &cookie.value].concat()).collect()
    }

    /// The lines of a jar's file, newest first.
    pub(super) fn write(&self, process: &Process, file: &mut Buffer) -> Result<(), Errno> {
        let (now, word) = (seconds(process), |flag| if flag { "TRUE" } else { "FALSE" });
        for cookie in self.0.iter().rev().filter(|cookie| cookie.is_live(now) && !cookie.domain.is_empty()) {
            file.extend(if cookie.is_http_only { HTTP_ONLY } else { b"" })?;
            let dot = if cookie.covers_subdomains { "." } else { "" };
            let start = format!("{dot}{}\t{}\t", cookie.domain, word(cookie.covers_subdomains));
            let middle = format!("\t{}\t{}\t", word(cookie.is_secure), cookie.expires);
            file.extend(
                &[start.as_bytes(), &cookie.path, middle.as_bytes(), &cookie.name, b"\t", &cookie.value, b"\n"]
                    .concat(),
            )?;
        }
        Ok(())
    }
}
