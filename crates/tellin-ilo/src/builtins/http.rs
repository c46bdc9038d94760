//! `get` and `post`, through the broker. As in ilo 0.8.2, any response is ok, whatever its status.

use bstr::ByteSlice;
use tellin_kernel::memory::{Buffer, Text};
use tellin_kernel::network::{Failure as Cause, HttpError, HttpRequest, Url, is_token};
use tellin_kernel::{Errno, PIECE, Process, Wait};

use super::Call;
use crate::diagnostic::{Failure, Result};
use crate::value::Value;

const MOST_REDIRECTS: usize = 20;

pub fn get(call: &mut Call) -> Result<Value> {
    request(call, None, 1)
}

pub fn post(call: &mut Call) -> Result<Value> {
    request(call, Some(call.text(1)?), 2)
}

/// The argument at `headers_at`, if there is one, is a map.
fn request(call: &Call, body: Option<Text>, headers_at: usize) -> Result<Value> {
    let mut headers = Vec::new();
    for (name, value) in
        if call.values.len() > headers_at { Some(call.map(headers_at)?.entries()) } else { None }.into_iter().flatten()
    {
        let value = call.as_text(value)?;
        if !is_token(name) || value.iter().any(|byte| matches!(byte, b'\r' | b'\n' | 0)) {
            return Ok(Value::failed(format!("the header {:?} cannot be sent as it is", name.as_bstr())));
        }
        headers.push((name.share(), value));
    }
    let message = match follow(&call.text(0)?, body.as_deref(), headers, call.process()) {
        Ok(text) => return Ok(Value::ok(text.into())),
        Err(HttpError::System(Errno::Stopped)) => return Err(Failure::Stopped),
        Err(HttpError::System(errno)) => errno.to_string(),
        Err(HttpError::Denied(denial)) => denial.0,
        Err(HttpError::Refused(what)) => format!("not supported: {what}"),
        Err(HttpError::Failed(cause)) => describe(cause),
    };
    Ok(Value::failed(message))
}

fn failed(message: impl ToString) -> HttpError {
    HttpError::Failed(Cause::Other(message.to_string()))
}

/// The program's own headers go only to the origin that it named.
fn follow(
    url: &[u8],
    mut body: Option<&[u8]>,
    mut headers: Vec<(Text, Text)>,
    process: &Process,
) -> Result<Buffer, HttpError> {
    let mut url = Url::parse(url).map_err(failed)?;
    for _ in 0..=MOST_REDIRECTS {
        if url.userinfo().is_some() {
            return Err(HttpError::Refused("a user in the URL; give an Authorization header"));
        }
        let mut request = HttpRequest::new(if body.is_some() { "POST" } else { "GET" }, url.clone());
        request.decodes = true;
        request.add("User-Agent", "ilo");
        for (name, value) in &headers {
            request.remove(name);
            request.add(name, value);
        }
        ["Content-Length", "Transfer-Encoding"].into_iter().for_each(|framing| request.remove(framing));
        body.into_iter().for_each(|body| request.add("Content-Length", body.len().to_string()));

        let mut transfer = process.http(&request, Wait::FOREVER, |_| {})?;
        for piece in body.unwrap_or_default().chunks(PIECE) {
            if !transfer.send(piece, Wait::FOREVER)? {
                break;
            }
        }
        let mut head = transfer.head(Wait::FOREVER)?;
        while head.is_interim() {
            head = transfer.head(Wait::FOREVER)?;
        }
        let Some(location) = head.value("Location").filter(|_| matches!(head.status(), 301..=303 | 307 | 308)) else {
            let mut text = Buffer::new();
            while let Some(piece) = transfer.read(Wait::FOREVER)? {
                text.extend(&piece)?;
            }
            return Ok(text);
        };
        let next = Url::parse(url.join(location).as_bytes()).map_err(failed)?;
        headers.retain(|_| next.has_same_origin(&url));
        (url, body) = (next, body.filter(|_| head.status() >= 307));
    }
    Err(failed(format!("more than {MOST_REDIRECTS} redirects")))
}

fn describe(cause: Cause) -> String {
    let words = match cause {
        Cause::Other(message) | Cause::Unreachable(message) | Cause::Handshake(message) => return message,
        Cause::Certificate(message) | Cause::Broken(message) => return message,
        Cause::Unresolved => "the host's name cannot be resolved",
        Cause::NoAuthorities | Cause::UnknownIssuer | Cause::SelfSigned => "the server's certificate is not trusted",
        Cause::WrongName => "the server's certificate is for another name",
        Cause::Expired => "the server's certificate has expired",
        Cause::EmptyReply | Cause::Truncated(_) => "the response ended early",
        Cause::TooLarge => "the response is larger than the download limit",
        _ => "the response is not valid HTTP",
    };
    words.to_owned()
}
