//! `curl`, `wget` and `pkg`, and what they share. The kernel judges each request, so none knows the policy.

mod cookies;
mod curl;
mod names;
mod payload;
mod pkg;
mod wget;

use std::time::Duration;

use crate::frame::*;
use tellin_kernel::network::{HttpError, Trust, Url, percent_decode};
use tellin_kernel::{DENIED_STATUS, Fd, OpenFlags, Process, Timestamp};
use tellin_text::options::{self, Parser};
use tellin_text::time::{self, Flavour, Zone};

family![curl::CURL, pkg::PKG, wget::WGET];

/// A larger file is no list of certificates.
const LARGEST_AUTHORITIES: usize = 4 << 20;
pub(crate) use curl::LACKING as CURL_LACKS;
pub(crate) use wget::LACKING as WGET_LACKS;

/// The real tool's options that we lack. They are text, not entries, since each entry costs time at every start.
pub(crate) struct Lacking {
    letters: &'static str,
    /// Without their dashes, and with spaces between.
    names: &'static str,
}

impl Lacking {
    /// The next option, or in the inner error getopt's complaint.
    fn next_option<'a>(&self, parser: &mut Parser<'a, &'a [u8]>) -> Result<Result<Option<Found<'a>>, String>> {
        let complaint = match parser.next_option() {
            Ok(option) => return Ok(Ok(option)),
            Err(options::Error::Missing(key)) => return Err(Error::unsupported(format!("option {key}"))),
            Err(options::Error::Usage(complaint)) => String::from_utf8_lossy(&complaint).into_owned(),
        };
        self.option_in(&complaint).map_or(Ok(Err(complaint)), |option| Err(Error::unsupported(option)))
    }

    /// The option that getopt's complaint is about, if the real tool has it.
    pub(crate) fn option_in(&self, complaint: &str) -> Option<String> {
        let quoted = complaint.split(['\'', '=']).nth(1).unwrap_or_default();
        match quoted.strip_prefix("--") {
            None if complaint.starts_with("invalid") && !quoted.is_empty() && self.letters.contains(quoted) => {
                Some(format!("option -{quoted}"))
            }
            Some(name) if self.names.split(' ').any(|own| own == name || Some(own) == name.strip_prefix("no-")) => {
                Some(format!("option {quoted}"))
            }
            _ => None,
        }
    }
}

/// A file that is closed when dropped.
struct File<'p> {
    process: &'p Process,
    fd: Fd,
}

impl<'p> File<'p> {
    fn create(process: &'p Process, path: &[u8], flags: OpenFlags) -> Result<File<'p>, Errno> {
        Ok(File { process, fd: process.open(path, OpenFlags::WRITE | OpenFlags::CREATE | flags, 0o666)? })
    }

    fn write(&self, bytes: &[u8]) -> Result<(), Errno> {
        self.process.write(self.fd, bytes)
    }
}

impl Drop for File<'_> {
    fn drop(&mut self) {
        _ = self.process.close(self.fd);
    }
}

/// Makes the directories that lead to a file. The error has the one that could not be made.
fn make_parents<'p>(process: &Process, path: &'p [u8], mode: u32) -> Result<(), (&'p [u8], Errno)> {
    let missing = memchr::memchr_iter(b'/', path).filter(|&end| end > 0 && process.stat(&path[..end]).is_err());
    missing.into_iter().try_for_each(|end| process.mkdir(&path[..end], mode).map_err(|errno| (&path[..end], errno)))
}

fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// The parts before and after the first `separator`.
fn split_at_first(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|index| (&bytes[..index], &bytes[index + 1..]))
}

fn format_time(format: &str, moment: Timestamp, zone: &Zone) -> String {
    let mut formatted = Vec::new();
    // Writing to a vector cannot fail.
    _ = time::format(format.as_bytes(), moment, zone, Flavour::C, &mut formatted);
    text(&formatted).into_owned()
}

fn http_date(moment: Timestamp) -> String {
    format_time("%a, %d %b %Y %H:%M:%S GMT", moment, &Zone::UTC)
}

fn parse_http_date(date: &[u8]) -> Option<Timestamp> {
    time::parse(date, 0, &Zone::UTC).filter(|_| date.contains(&b':'))
}

/// The value of `Authorization` for `USER:PASSWORD`.
fn basic_credentials(pair: &[u8]) -> String {
    format!("Basic {}", data_encoding::BASE64.encode(pair))
}

/// The `USER:PASSWORD` that a URL holds.
fn credentials_of(url: &Url) -> Option<Vec<u8>> {
    let userinfo = url.userinfo().filter(|userinfo| !userinfo.is_empty())?;
    Some([percent_decode(userinfo), if userinfo.contains(&b':') { Vec::new() } else { b":".to_vec() }].concat())
}

/// Trusts the authorities in a file. One that cannot be read fails the first request that needs it.
fn trust_file(process: &Process, path: &[u8]) -> Trust {
    let pem = process.read_file(path).ok().filter(|pem| pem.len() <= LARGEST_AUTHORITIES);
    Trust::Only(pem.map(|pem| pem.into_vec()).unwrap_or_default())
}

/// Where the bytes of a `Content-Range: bytes 5-9/10` start.
fn range_start(range: &[u8]) -> Option<u64> {
    number(range.split(|byte| !byte.is_ascii_digit()).find(|digits| !digits.is_empty())?)
}

/// The real tools would use a proxy that a variable names, unless `exceptions` or `no_proxy` leaves out the host.
fn refuse_proxy(process: &Process, url: &Url, variables: &str, exceptions: Option<&[u8]>) -> Result {
    let environment = process.env();
    let value = |name: &str| environment.get(name.as_bytes()).filter(|value| !value.is_empty());
    let exceptions = text(exceptions.or(value("no_proxy")).or(value("NO_PROXY")).unwrap_or_default()).to_lowercase();
    let host = format!(".{}", url.host().to_lowercase());
    let is_excepted = |domain: &str| domain == "*" || host.ends_with(&format!(".{}", domain.trim_start_matches('.')));
    match variables.split(' ').find(|name| value(name).is_some()) {
        Some(name) if !exceptions.split([',', ' ']).any(is_excepted) => {
            Err(Error::unsupported(format!("a proxy, in ${name}")))
        }
        _ => Ok(()),
    }
}

/// The real tools would take options from this file in the home directory.
fn refuse_startup_file(process: &Process, name: &str) -> Result {
    let path = [process.env().get(b"HOME").unwrap_or_default(), b"/", name.as_bytes()].concat();
    if process.stat(&path).is_ok_and(|file| file.size > 0) {
        Err(Error::unsupported(format!("~/{name}")))
    } else {
        Ok(())
    }
}

/// Ends the command over what is the sandbox's doing, and not the network's. No option silences a denial.
fn give_up(run: &mut Run, error: HttpError) -> Error {
    match error {
        HttpError::Denied(denial) => {
            run.warn(denial.0);
            Error::Exit(DENIED_STATUS)
        }
        HttpError::Refused(what) => Error::unsupported(what),
        HttpError::Failed(failure) => Error::message(failure.to_string()),
        HttpError::System(errno) => errno.into(),
    }
}

/// Zero, as for the real tools, is no limit.
fn deadline(start: Duration, limit: Duration) -> Option<Duration> {
    (!limit.is_zero()).then(|| start.saturating_add(limit))
}
