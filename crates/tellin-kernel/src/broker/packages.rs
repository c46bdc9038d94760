//! Packages: the policy on them, their download, their place among the files, and the audit events for all of it.

use std::fmt;

use super::network::{HttpError, HttpRequest, Network, Url, excerpt};
use super::{Capability, Denial, Event, Need};
use crate::memory::Buffer;
use crate::{Errno, Process, Wait};

/// The JSON list of what is installed.
pub const INDEX: &str = "/usr/share/pkg/packages.json";

const MOST_REDIRECTS: usize = 10;
/// The most of a name or a URL that an event carries.
const EVENT_TEXT: usize = 2048;

pub fn module_path(name: &str) -> String {
    format!("/usr/share/pkg/bin/{name}.wasm")
}

/// The link by which `PATH` leads to a package.
pub fn link_path(name: &str) -> String {
    format!("/usr/local/bin/{name}")
}

/// The packages' part of the grants. The default allows no change.
#[derive(Clone)]
pub struct Packages {
    pub is_enabled: bool,
    /// Where packages may come from. These rules give no other request anything.
    pub network: Network,
    pub most_bytes: Option<u64>,
    pub most_installed: Option<u64>,
}

impl Default for Packages {
    fn default() -> Packages {
        Packages {
            is_enabled: false,
            network: Network::default(),
            most_bytes: Some(5 << 20),
            most_installed: Some(100),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Disabled,
    Exists,
    NotFound,
    TooLarge,
    Limit,
    HostDenied,
    Integrity,
    InvalidName,
    InvalidModule,
    /// The server could not be reached, or did not give the file.
    Download,
    /// The package's files could not be read or written.
    Files,
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Code::Disabled => "E_PKG_DISABLED",
            Code::Exists => "E_PKG_EXISTS",
            Code::NotFound => "E_PKG_NOT_FOUND",
            Code::TooLarge => "E_PKG_TOO_LARGE",
            Code::Limit => "E_PKG_LIMIT",
            Code::HostDenied => "E_PKG_HOST_DENIED",
            Code::Integrity => "E_PKG_INTEGRITY",
            Code::InvalidName => "E_PKG_INVALID_NAME",
            Code::InvalidModule => "E_PKG_INVALID_MODULE",
            Code::Download => "E_PKG_DOWNLOAD",
            Code::Files => "E_PKG_FILES",
        }
    }

    pub fn because(self, reason: impl fmt::Display) -> Refusal {
        Refusal { code: self, reason: reason.to_string() }
    }
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: Code,
    pub reason: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.code.name(), self.reason)
    }
}

impl From<Errno> for Refusal {
    fn from(errno: Errno) -> Refusal {
        Code::Files.because(errno)
    }
}

impl From<HttpError> for Refusal {
    fn from(error: HttpError) -> Refusal {
        match error {
            HttpError::Denied(Denial(message)) => Code::HostDenied.because(message),
            HttpError::Refused(what) => Code::Download.because(format_args!("cannot send {what}")),
            HttpError::Failed(failure) => Code::Download.because(failure),
            HttpError::System(errno) => Code::Download.because(errno),
        }
    }
}

/// One package comes or goes, and the index with it.
#[derive(Clone, Copy)]
pub struct Amendment<'a> {
    /// It must be fit to be a file's name.
    pub name: &'a str,
    /// `None` removes the package.
    pub module: Option<&'a [u8]>,
    pub old_index: &'a [u8],
    pub new_index: &'a [u8],
}

impl Process {
    /// `verb` is what is being asked for, such as `install`.
    pub fn require_packages(&self, verb: &str) -> Result<(), Refusal> {
        let grant = "--allow-pkg HOST".to_owned();
        let reason = match self.grants().withheld.iter().find(|withheld| withheld.0 == Capability::Package) {
            Some((_, reason)) => format!("packages are disabled; {reason}"),
            None if self.grants().packages.is_enabled => return Ok(()),
            None => format!("packages are disabled; enable them with {grant}"),
        };
        let need = Need { capability: Capability::Package, subject: format!("pkg {verb}"), grant };
        self.broker().tell_of_denial(&need, &format!("{}: {reason}", need.subject));
        Err(Code::Disabled.because(reason))
    }

    /// Runs `install` between the audit events that tell of it. It gives the module's size and its SHA-256.
    pub fn audit_installation(
        &self,
        name: &[u8],
        url: &[u8],
        install: impl FnOnce() -> Result<(u64, String), Refusal>,
    ) -> Result<u64, Refusal> {
        let event =
            |kind| Event::new(kind).text("name", excerpt(name, EVENT_TEXT)).text("url", excerpt(url, EVENT_TEXT));
        self.audit(|| event("package.install.start"))?;
        let installed = self.require_packages("install").and_then(|()| install());
        self.audit(|| match &installed {
            Ok((size, hash)) => event("package.install.complete").number("size", *size).text("sha256", hash),
            Err(Refusal { code, reason }) => {
                event("package.install.denied").text("code", code.name()).text("reason", reason)
            }
        })?;
        installed.map(|(size, _)| size)
    }

    /// Each redirect is judged as a request of its own.
    pub fn download_package(&self, mut url: Url) -> Result<Buffer, Refusal> {
        let Packages { network, most_bytes, .. } = &self.grants().packages;
        let check_size = |size: u64| match most_bytes {
            Some(most) if size > *most => Err(Code::TooLarge
                .because(format_args!("the package has more than {most} bytes; raise `package-size` to allow it"))),
            _ => Ok(()),
        };
        for _ in 0..=MOST_REDIRECTS {
            if url.userinfo().is_some() {
                return Err(Code::Download.because("a URL cannot hold a password here; use --secret"));
            }
            let mut request = HttpRequest::new("GET", url.clone());
            request.add("User-Agent", "tellin-pkg");
            let mut transfer = self.http_under(network, &request, Wait::FOREVER, |_| {})?;
            let mut head = transfer.head(Wait::FOREVER)?;
            while head.is_interim() {
                head = transfer.head(Wait::FOREVER)?;
            }
            match (head.status(), head.value("location")) {
                (301..=303 | 307 | 308, Some(location)) => {
                    let next = Url::parse(url.join(location).as_bytes());
                    url = next.map_err(|error| {
                        Code::Download.because(format_args!("{url} redirects to a bad URL: {error}"))
                    })?;
                }
                (200, _) => {
                    check_size(head.length().unwrap_or(0))?;
                    let mut module = Buffer::new();
                    while let Some(piece) = transfer.read(Wait::FOREVER)? {
                        check_size((module.len() + piece.len()) as u64)?;
                        module.extend(&piece)?;
                    }
                    return Ok(module);
                }
                (status, _) => {
                    let code = if matches!(status, 404 | 410) { Code::NotFound } else { Code::Download };
                    return Err(code.because(format_args!("{url}: the server answered {status}")));
                }
            }
        }
        Err(Code::Download.because(format_args!("more than {MOST_REDIRECTS} redirects")))
    }

    /// All or nothing. `EAGAIN` if another process has changed the index since it was read.
    pub fn amend_packages(&self, amendment: &Amendment) -> crate::Result<()> {
        self.tick(amendment.module.map_or(0, <[u8]>::len) / crate::fuel::BYTES_PER_UNIT)?;
        if amendment.module.is_none() {
            self.audit(|| Event::new("package.remove").text("name", amendment.name))?;
        }
        self.volume().amend_packages(amendment)
    }
}
