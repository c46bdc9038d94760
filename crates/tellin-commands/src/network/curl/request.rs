//! The request for one hop: curl's own headers, in its order, and what `-H` does to them.

use super::Curl;
use crate::network::payload::Payload;
use crate::network::{basic_credentials, credentials_of, split_at_first, text};
use tellin_kernel::network::{HttpRequest, Url};

const USER_AGENT: &[u8] = b"curl/7.88.1";

/// What changes from one redirect to the next.
pub(super) struct Hop<'h> {
    pub(super) url: Url,
    pub(super) first: Url,
    pub(super) payload: Option<&'h Payload>,
    /// Whether the payload is that of `-T`.
    pub(super) is_upload: bool,
    pub(super) referer: Vec<u8>,
    pub(super) offset: u64,
}

impl Curl<'_, '_> {
    pub(super) fn request(&self, hop: &Hop) -> HttpRequest {
        let settings = self.settings;
        let usual = match hop.payload {
            Some(_) if hop.is_upload => "PUT",
            Some(_) => "POST",
            None if settings.is_head => "HEAD",
            None => "GET",
        };
        let mut request = HttpRequest {
            trust: settings.trust.clone(),
            needs_tls_1_3: settings.needs_tls_1_3,
            is_ipv4: settings.is_ipv4,
            decodes: settings.is_compressed,
            ..HttpRequest::new(&settings.method.map_or(usual.into(), text), hop.url.clone())
        };
        let is_trusted = settings.trusts_redirects || hop.url.has_same_origin(&hop.first);
        if let Some(host) = settings.header("Host").filter(|_| hop.url.site() == hop.first.site()) {
            request.headers[0].1 = host.to_vec();
        }
        let offer = |request: &mut HttpRequest, name: &str, value: &[u8]| {
            if !value.is_empty() && settings.header(name).is_none() {
                request.add(name, value);
            }
        };
        let user = settings.user.filter(|_| is_trusted).map(<[u8]>::to_vec).or_else(|| credentials_of(&hop.url));
        let bearer = settings.bearer.filter(|_| is_trusted).map(|token| [b"Bearer ", token].concat());
        offer(
            &mut request,
            "Authorization",
            &bearer.or(user.map(|user| basic_credentials(&user).into())).unwrap_or_default(),
        );
        let range = if hop.offset > 0 { Some(format!("{}-", hop.offset).into_bytes()) } else { settings.range.clone() };
        offer(&mut request, "Range", &range.map(|range| [b"bytes=", &range[..]].concat()).unwrap_or_default());
        offer(&mut request, "User-Agent", settings.user_agent.unwrap_or(USER_AGENT));
        offer(&mut request, "Accept", b"*/*");
        offer(&mut request, "Accept-Encoding", if settings.is_compressed { b"deflate, gzip" } else { b"" });
        offer(&mut request, "Referer", &hop.referer);
        let length = hop.payload.map(Payload::length);
        offer(&mut request, "Transfer-Encoding", if length == Some(None) { b"chunked" } else { b"" });
        let mut cookies = self.jar.as_ref().map(|jar| jar.pairs_for(self.run.process, &hop.url)).unwrap_or_default();
        if is_trusted && !settings.cookie_pairs.is_empty() && settings.header("Cookie").is_none() {
            cookies.push(settings.cookie_pairs.join(&b';'));
        }
        if !cookies.is_empty() {
            request.add("Cookie", cookies.join(&b"; "[..]));
        }
        let boundary = settings.boundary.as_ref().filter(|_| hop.payload.is_some());
        for line in settings.headers.iter() {
            let dropped = |(_, value): &(&[u8], &[u8])| !value.trim_ascii().is_empty();
            let empty = || line.trim_ascii_end().strip_suffix(b";").map(|name| (name, &[][..]));
            let Some((name, value)) = split_at_first(line, b':').map_or_else(empty, |pair| Some(pair).filter(dropped))
            else {
                continue;
            };
            match &name.to_ascii_lowercase()[..] {
                b"host" | b"" => {}
                b"authorization" | b"cookie" if !is_trusted => {}
                b"content-type" if boundary.is_some() => {}
                b"content-length" | b"transfer-encoding" if hop.payload.is_none() && settings.payload.is_some() => {}
                _ => request.add(name, value.trim_ascii_start()),
            }
        }
        if let Some(Some(length)) = length.filter(|_| settings.header("Transfer-Encoding").is_none_or(<[u8]>::is_empty))
        {
            offer(&mut request, "Content-Length", length.to_string().as_bytes());
        }
        if let Some(boundary) = boundary {
            let kind =
                settings.header("Content-Type").filter(|kind| !kind.is_empty()).unwrap_or(b"multipart/form-data");
            request.add("Content-Type", [kind, b"; boundary=", boundary.as_bytes()].concat());
        } else if usual == "POST" {
            offer(&mut request, "Content-Type", b"application/x-www-form-urlencoded");
        }
        request
    }
}
