//! One whole HTTP exchange, through the broker.

use std::time::Duration;

use tellin_kernel::memory::Buffer;
use tellin_kernel::network::{Failure, HttpError, HttpRequest, Trust, Url};
use tellin_kernel::{Errno, Handle, Result};

use super::{Call, strings};

/// Enough for the headers that any server takes, and a list of every public authority.
const LARGEST_HEAD: usize = 1 << 20;

pub(super) fn request(call: &mut Call) -> Result<i64> {
    let (head, body, timeout) = (call.span(), call.span(), call.timeout());
    if head.size > LARGEST_HEAD {
        return Err(Errno::E2BIG);
    }
    let answer = match exchange(call, call.bytes(head)?, call.bytes(body)?, timeout) {
        Ok(answer) => answer,
        Err(error) => {
            let (kind, message) = describe(error)?;
            Buffer::from_vec(format!("\0{kind}\0{message}\0").into_bytes())
        }
    };
    let fd = call.process.install_from(Handle::from_bytes(answer), 0)?;
    call.process.set_close_on_exec(fd, true).and(Ok(fd.into()))
}

fn exchange(call: &Call, head: &[u8], body: &[u8], timeout: Option<Duration>) -> Result<Buffer, HttpError> {
    let mut fields = strings(head);
    let (Some(method), Some(url), Some(trust)) = (fields.next(), fields.next(), fields.next()) else {
        return Err(Errno::EINVAL.into());
    };
    let url = Url::parse(url).map_err(|error| HttpError::Failed(Failure::Other(error.to_string())))?;
    let mut request = HttpRequest::new(&String::from_utf8_lossy(method), url);
    request.trust = match trust {
        b"" => Trust::Host,
        b"anyone" => Trust::Anyone,
        authorities => Trust::Only(authorities.to_vec()),
    };
    while let (Some(name), Some(value)) = (fields.next(), fields.next()) {
        if name.eq_ignore_ascii_case(b"host") {
            request.remove(name);
        }
        request.add(name, value);
    }

    let mut transfer = call.process.http(&request, call.wait(timeout), |_| {})?;
    for piece in body.chunks(tellin_kernel::PIECE) {
        if !transfer.send(piece, call.wait(timeout))? {
            break;
        }
    }
    let mut head = transfer.head(call.wait(timeout))?;
    while head.is_interim() {
        head = transfer.head(call.wait(timeout))?;
    }
    let (mut answer, status) = (Buffer::new(), head.status().to_string());
    let headers = head.headers().filter(|(name, _)| !name.is_empty()).flat_map(<[&[u8]; 2]>::from);
    for field in [status.as_bytes(), head.reason()].into_iter().chain(headers).chain([&b""[..]]) {
        if field.contains(&0) {
            return Err(HttpError::Failed(Failure::BadHead));
        }
        answer.extend(field)?;
        answer.push(0)?;
    }
    while let Some(piece) = transfer.read(call.wait(timeout))? {
        answer.extend(&piece)?;
    }
    Ok(answer)
}

/// The kind of a failure, and a message.
fn describe(error: HttpError) -> Result<(&'static str, String)> {
    let said = |kind, message: &str| (kind, message.to_owned());
    Ok(match error {
        HttpError::Denied(denial) => ("denied", denial.0),
        HttpError::Refused(what) => said("unsupported", what),
        HttpError::System(Errno::ETIMEDOUT) => said("timeout", "timed out"),
        HttpError::System(errno) => return Err(errno),
        HttpError::Failed(failure) => match failure {
            Failure::Other(message) => ("other", message),
            Failure::Unresolved => said("unresolved", "Name or service not known"),
            Failure::Unreachable(message) => ("unreachable", message),
            Failure::Handshake(message) => ("handshake", message),
            Failure::NoAuthorities => said("handshake", "no certificate or crl found"),
            Failure::UnknownIssuer => said("certificate", "unable to get local issuer certificate"),
            Failure::SelfSigned => said("certificate", "self-signed certificate"),
            Failure::WrongName => said("certificate", "Hostname mismatch"),
            Failure::Expired => said("certificate", "certificate has expired"),
            Failure::Certificate(message) => ("certificate", message),
            Failure::EmptyReply => said("broken", "Remote end closed connection without response"),
            Failure::Broken(message) => ("broken", message),
            Failure::Truncated(_) => said("broken", "the response ended early"),
            Failure::TooLarge => said("other", "the response is larger than the download limit"),
            _ => said("other", "the response is not valid HTTP"),
        },
    })
}
