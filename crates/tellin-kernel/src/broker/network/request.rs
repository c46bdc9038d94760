//! A request, its text on the wire, and the other requests that a server might take it for.

use super::url::{Site, Url, percent_decode, split_port};

const LONGEST_HEAD: usize = 1 << 20;
const METHOD_HEADERS: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];
const PATH_HEADERS: [&str; 2] = ["x-original-url", "x-rewrite-url"];

/// Whom to believe about a server's identity.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Trust {
    /// The host's certificate authorities.
    #[default]
    Host,
    /// Only the authorities in this PEM text.
    Only(Vec<u8>),
    Anyone,
}

/// How the end of a request's body is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framing {
    Sized(u64),
    Chunked,
}

#[derive(Clone, Debug)]
pub struct HttpRequest {
    pub method: String,
    pub url: Url,
    /// Sent as they are, in order; nothing is added, so give `Host` too. The body is what `Content-Length` or
    /// `Transfer-Encoding: chunked` announces.
    pub headers: Vec<(Vec<u8>, Vec<u8>)>,
    pub trust: Trust,
    pub needs_tls_1_3: bool,
    /// Whether to use only IPv4, or only IPv6.
    pub is_ipv4: Option<bool>,
    /// Whether to undo a `Content-Encoding` of gzip or deflate.
    pub decodes: bool,
}

/// Whether the text may be a method or a header's name.
pub fn is_token(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(byte))
}

/// Many servers take `_` in a header's name for `-`.
pub fn is_same_header(name: &[u8], other: &[u8]) -> bool {
    let fold = |byte: &u8| if *byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    name.iter().map(fold).eq(other.iter().map(fold))
}

impl HttpRequest {
    /// A request with a `Host` header and no other.
    pub fn new(method: &str, url: Url) -> HttpRequest {
        let headers = vec![(b"Host".to_vec(), url.authority().into_bytes())];
        HttpRequest {
            method: method.to_owned(),
            url,
            headers,
            trust: Trust::Host,
            needs_tls_1_3: false,
            is_ipv4: None,
            decodes: false,
        }
    }

    pub fn add(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.headers.push((name.as_ref().to_vec(), value.as_ref().to_vec()));
    }

    pub fn remove(&mut self, name: impl AsRef<[u8]>) {
        self.headers.retain(|header| !is_same_header(&header.0, name.as_ref()));
    }

    fn values(&self, name: &'static str) -> impl Iterator<Item = &[u8]> {
        self.headers
            .iter()
            .filter(|header| is_same_header(&header.0, name.as_bytes()))
            .map(|header| header.1.trim_ascii())
    }

    /// The request line, the headers and the empty line.
    pub fn head(&self) -> Vec<u8> {
        let mut head = format!("{} {} HTTP/1.1\r\n", self.method, self.url.target()).into_bytes();
        for (name, value) in &self.headers {
            let separator: &[u8] = if value.is_empty() { b":" } else { b": " };
            [name, separator, value, b"\r\n"].iter().for_each(|part| head.extend_from_slice(part));
        }
        head.extend_from_slice(b"\r\n");
        head
    }

    /// Refuses what could be read as more than one request, or as a tunnel. The error is a noun.
    pub(super) fn framing(&self) -> Result<Framing, &'static str> {
        let is_text = |value: &[u8]| !value.iter().any(|&byte| byte.is_ascii_control() && byte != b'\t');
        if !is_token(self.method.as_bytes()) || self.method.eq_ignore_ascii_case("CONNECT") {
            return Err("CONNECT, or a method that is not one word");
        } else if !self.headers.iter().all(|(name, value)| is_token(name) && is_text(value)) {
            return Err("a header with a line break, a control character or a malformed name");
        } else if self.headers.iter().map(|(name, value)| name.len() + value.len() + 4).sum::<usize>() > LONGEST_HEAD {
            return Err("headers of more than 1 MiB");
        }
        let (lengths, codings): (Vec<_>, Vec<_>) =
            (self.values("content-length").collect(), self.values("transfer-encoding").collect());
        let is_misspelt = |name: &[u8]| {
            name.contains(&b'_')
                && [&b"content-length"[..], b"transfer-encoding"].iter().any(|own| is_same_header(name, own))
        };
        let framing = match (&lengths[..], &codings[..]) {
            _ if self.headers.iter().any(|header| is_misspelt(&header.0)) => None,
            ([], []) => Some(Framing::Sized(0)),
            ([digits], []) if digits.iter().all(u8::is_ascii_digit) => {
                String::from_utf8_lossy(digits).parse().ok().map(Framing::Sized)
            }
            ([], [coding]) if coding.eq_ignore_ascii_case(b"chunked") => Some(Framing::Chunked),
            _ => None,
        };
        framing.ok_or("headers that leave the length of the body in doubt")
    }

    /// The host that the `Host` header names, if it is not the URL's.
    pub(super) fn other_site(&self) -> Result<Option<Site>, &'static str> {
        match self.values("host").collect::<Vec<_>>()[..] {
            [authority] => Site::parse(split_port(authority).0).ok(),
            _ => None,
        }
        .map(|site| Some(site).filter(|site| site != self.url.site()))
        .ok_or("a request without exactly one valid Host header")
    }

    /// The methods that web frameworks would put in place of the real one.
    pub(super) fn other_methods(&self) -> Vec<String> {
        let in_headers = METHOD_HEADERS.iter().flat_map(|name| self.values(name)).map(<[u8]>::to_vec);
        let fields = self.url.query().into_iter().flat_map(|query| query.split(['&', ';']));
        let in_query =
            fields.filter_map(|field| Some(percent_decode(field.as_bytes()).strip_prefix(b"_method=")?.to_vec()));
        let values: Vec<_> = in_headers.chain(in_query).collect();
        let words =
            values.iter().flat_map(|value| value.split(|&byte| !is_token(&[byte]))).filter(|word| !word.is_empty());
        let mut methods: Vec<_> = words.map(|word| String::from_utf8_lossy(word).to_ascii_uppercase()).collect();
        methods.sort_unstable();
        methods.dedup();
        methods
    }

    pub(super) fn is_rewritten(&self) -> bool {
        PATH_HEADERS.iter().any(|name| self.values(name).next().is_some())
    }
}
