//! curl's exit codes and messages.

use std::time::Duration;

use crate::frame::*;
use tellin_kernel::network::{Failure, Url, UrlError};

pub(super) const CERTIFICATE_ADVICE: &str = "More details here: https://curl.se/docs/sslcerts.html\n\n\
    curl failed to verify the legitimacy of the server and therefore could not\n\
    establish a secure connection to it. To learn more about this situation and\n\
    how to fix it, please visit the web page mentioned above.\n";

/// The real curl speaks these too.
const OTHER_SCHEMES: &str = "dict ftp ftps gopher gophers imap imaps ldap ldaps mqtt pop3 pop3s rtmp rtsp scp sftp smb smbs smtp smtps telnet tftp";

/// Why a transfer ended early.
pub(super) enum Fault {
    /// An exit code and its message. The next URL still has its turn.
    Curl(u8, String),
    Command(Error),
}

impl<E: Into<Error>> From<E> for Fault {
    fn from(error: E) -> Fault {
        Fault::Command(error.into())
    }
}

impl Fault {
    pub(super) fn new(code: u8, message: impl Into<String>) -> Fault {
        Fault::Curl(code, message.into())
    }

    /// A failure of one of the sandbox's files, unless the call is over.
    pub(super) fn local(errno: Errno, code: u8, message: impl Into<String>) -> Fault {
        if errno == Errno::Stopped { errno.into() } else { Fault::new(code, message) }
    }

    pub(super) fn disabled(scheme: &str) -> Fault {
        Fault::new(1, format!("Protocol \"{scheme}\" not supported or disabled in libcurl"))
    }

    pub(super) fn of_url(error: UrlError) -> Fault {
        match error {
            UrlError::Scheme(scheme) if OTHER_SCHEMES.split(' ').any(|other| other == scheme) => {
                Error::unsupported(format!("the protocol {scheme}")).into()
            }
            UrlError::Scheme(scheme) => Fault::disabled(&scheme),
            UrlError::International => Error::unsupported("a host name that is not ASCII; give its xn-- form").into(),
            _ => Fault::new(3, "URL using bad/illegal format or missing URL"),
        }
    }

    pub(super) fn of_failure(failure: Failure, url: &Url, elapsed: Duration, authorities: &str) -> Fault {
        let (host, port, milliseconds) = (url.host(), url.port(), elapsed.as_millis());
        let certificate = |problem: &str| Fault::new(60, format!("SSL certificate problem: {problem}"));
        match failure {
            Failure::Unresolved => Fault::new(6, format!("Could not resolve host: {host}")),
            Failure::Unreachable(_) => Fault::new(
                7,
                format!("Failed to connect to {host} port {port} after {milliseconds} ms: Couldn't connect to server"),
            ),
            Failure::Handshake(reason) => Fault::new(35, format!("TLS connect error: {reason}")),
            Failure::NoAuthorities => Fault::new(77, format!("error setting certificate file: {authorities}")),
            Failure::UnknownIssuer => certificate("unable to get local issuer certificate"),
            Failure::SelfSigned => certificate("self-signed certificate"),
            Failure::Expired => certificate("certificate has expired"),
            Failure::Certificate(problem) => certificate(&problem),
            Failure::WrongName => Fault::new(
                60,
                format!("SSL: no alternative certificate subject name matches target host name '{host}'"),
            ),
            Failure::EmptyReply => Fault::new(52, "Empty reply from server"),
            Failure::Broken(reason) | Failure::Other(reason) => Fault::new(56, format!("Recv failure: {reason}")),
            Failure::NotHttp => Fault::new(1, "Received HTTP/0.9 when not allowed"),
            Failure::BadHead => Fault::new(8, "Weird server reply"),
            Failure::Truncated(Some(missing)) => {
                Fault::new(18, format!("transfer closed with {missing} bytes remaining to read"))
            }
            Failure::Truncated(None) => Fault::new(18, "transfer closed with outstanding read data remaining"),
            Failure::BadLength => Fault::new(8, "Invalid Content-Length: value"),
            Failure::BadChunk => Fault::new(56, "Illegal or missing hexadecimal sequence in chunked-encoding"),
            Failure::UnknownEncoding => Fault::new(
                61,
                "Unrecognized content encoding type. libcurl understands deflate, gzip content encodings.",
            ),
            Failure::BadEncoding => Fault::new(61, "Error while processing content unencoding: invalid data"),
            Failure::TooLarge => Fault::new(63, "Maximum file size exceeded"),
        }
    }
}
