//! HTTP and HTTPS URLs. What is judged and what is sent both come from this one reading of the text.

use std::fmt::{self, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const LONGEST_URL: usize = 1 << 20;
const LONGEST_NAME: usize = 253;

/// Where a URL points, in the one spelling that rules compare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Site {
    /// In lower case, with no final dot. No resolver would take it for an address.
    Name(String),
    /// An IPv4-mapped address is given as IPv4.
    Address(IpAddr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UrlError {
    /// A space, a control character, or a form that no URL has.
    Malformed,
    /// Any but `http` and `https`, in lower case.
    Scheme(String),
    NoHost,
    BadHost,
    /// A name that is not ASCII.
    International,
    BadPort,
}

impl fmt::Display for UrlError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            UrlError::Malformed => "not a URL",
            UrlError::Scheme(_) => "the scheme must be http or https",
            UrlError::NoHost => "the host is missing",
            UrlError::BadHost => "the host is neither a name nor an address",
            UrlError::International => "an international name must be given in its xn-- form",
            UrlError::BadPort => "the port must be a number from 1 to 65535",
        })
    }
}

impl Site {
    /// Reads a name, an IPv4 address in any spelling that `inet_aton` takes, or an IPv6 address in brackets.
    pub fn parse(text: &[u8]) -> Result<Site, UrlError> {
        let text = str::from_utf8(text).or(Err(UrlError::BadHost))?.to_ascii_lowercase();
        if let Some(inner) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            return Ok(Site::Address(inner.parse::<Ipv6Addr>().or(Err(UrlError::BadHost))?.to_canonical()));
        }
        let name = text.strip_suffix('.').unwrap_or(&text);
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        let last = name.rsplit('.').next().unwrap_or_default();
        let (digits, radix) = last.strip_prefix("0x").map_or((last, 10), |digits| (digits, 16));
        if text.is_empty() {
            Err(UrlError::NoHost)
        } else if !name.is_ascii() {
            Err(UrlError::International)
        } else if name.len() > LONGEST_NAME
            || name.split('.').any(|label| label.is_empty() || !label.bytes().all(is_plain))
        {
            Err(UrlError::BadHost)
        } else if digits.chars().all(|digit| digit.is_digit(radix)) {
            Ok(Site::Address(loose_address(name).ok_or(UrlError::BadHost)?.into()))
        } else {
            Ok(Site::Name(name.to_owned()))
        }
    }

    /// Whether it is `localhost` or a name under it. Those are never looked up.
    pub fn is_local_name(&self) -> bool {
        matches!(self, Site::Name(name) if name == "localhost" || name.ends_with(".localhost"))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Site::Name(name) => formatter.write_str(name),
            Site::Address(IpAddr::V4(address)) => write!(formatter, "{address}"),
            Site::Address(IpAddr::V6(address)) => write!(formatter, "[{address}]"),
        }
    }
}

/// One to four numbers, each decimal, octal or hexadecimal. The last fills the bytes that are left.
fn loose_address(text: &str) -> Option<Ipv4Addr> {
    let number = |part: &str| match part.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => u32::from_str_radix(part, if part.starts_with('0') { 8 } else { 10 }).ok(),
    };
    let numbers = text.split('.').map(number).collect::<Option<Vec<u32>>>()?;
    let (&last, leading) = numbers.split_last()?;
    let fits = leading.len() < 4 && leading.iter().all(|&byte| byte < 256) && last <= u32::MAX >> (8 * leading.len());
    fits.then(|| leading.iter().zip([24, 16, 8]).fold(last, |bits, (byte, shift)| bits | byte << shift).into())
}

/// Splits `HOST[:PORT]`.
pub(super) fn split_port(authority: &[u8]) -> (&[u8], Option<&[u8]>) {
    match authority.iter().rposition(|byte| matches!(byte, b':' | b']')) {
        Some(colon) if authority[colon] == b':' => (&authority[..colon], Some(&authority[colon + 1..])),
        _ => (authority, None),
    }
}

pub(super) fn parse_port(digits: &[u8]) -> Result<u16, UrlError> {
    let digits = str::from_utf8(digits).ok().filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    digits.and_then(|digits| digits.parse().ok()).filter(|&port| port != 0).ok_or(UrlError::BadPort)
}

/// The scheme that `text` starts with, and what follows its colon, which starts with a slash.
pub fn split_scheme(text: &[u8]) -> Option<(String, &[u8])> {
    let length = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
    (text.first()?.is_ascii_alphabetic() && text[length..].starts_with(b":/"))
        .then(|| (String::from_utf8_lossy(&text[..length]).to_ascii_lowercase(), &text[length + 1..]))
}

/// Undoes `%XX`. A stray `%` stays.
pub fn percent_decode(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(&first) = text.split_off_first() {
        let digit = |index: usize| char::from(*text.get(index)?).to_digit(16);
        match (first, digit(0), digit(1)) {
            (b'%', Some(high), Some(low)) => {
                bytes.push((high * 16 + low) as u8);
                text = &text[2..];
            }
            _ => bytes.push(first),
        }
    }
    bytes
}

/// Writes as `%XX` each byte that is not ASCII, and each that `is_kept` rejects.
pub fn percent_encode(bytes: &[u8], is_kept: impl Fn(u8) -> bool) -> String {
    bytes.iter().fold(String::with_capacity(bytes.len()), |mut text, &byte| {
        _ = if byte.is_ascii() && is_kept(byte) { text.write_char(byte.into()) } else { write!(text, "%{byte:02X}") };
        text
    })
}

/// Whether a byte means itself in every part of a URL.
pub fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)
}

/// Puts `***` for the user and password of each URL in some text, such as a command. Where the text names curl or
/// wget, a URL need have no scheme.
pub fn without_userinfo(text: String) -> String {
    if !text.contains('@') {
        return text;
    }
    let fetches =
        text.split(|character: char| !character.is_ascii_alphabetic()).any(|word| word == "curl" || word == "wget");
    let mut shown = String::with_capacity(text.len());
    for part in text.split_inclusive(|character: char| character == '/' || character.is_ascii_whitespace()) {
        let is_word_start = shown.is_empty() || shown.ends_with(|last: char| last.is_ascii_whitespace());
        let userinfo = part.rsplit_once('@').filter(|(userinfo, _)| {
            shown.ends_with("://") || fetches && is_word_start && userinfo.contains(':') && !userinfo.contains('{')
        });
        shown.extend(userinfo.map_or([part, ""], |(_, host)| ["***@", host]));
    }
    shown
}

/// The start of a command, [`without_userinfo`]. That goes first, since the cut could hide the `@` that marks it.
pub fn excerpt(command: &[u8], length: usize) -> String {
    let mut text = without_userinfo(String::from_utf8_lossy(&command[..command.len().min(8 * length)]).into_owned());
    text.truncate(text.floor_char_boundary(length));
    text
}

fn without_dot_segments(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => _ = kept.pop(),
            _ => kept.push(segment),
        }
    }
    kept.extend((path.ends_with("/.") || path.ends_with("/..")).then_some(""));
    format!("/{}", kept.join("/"))
}

/// A URL whose parts hold no space or control character. It prints without its user, password and fragment.
#[derive(Clone, PartialEq, Eq)]
pub struct Url {
    secure: bool,
    userinfo: Option<Vec<u8>>,
    site: Site,
    /// The name as it was typed.
    spelling: String,
    port: u16,
    path: String,
    query: Option<String>,
}

impl Url {
    /// With no scheme, it is `http`. Bytes beyond ASCII in the path and the query are percent-encoded.
    pub fn parse(text: &[u8]) -> Result<Url, UrlError> {
        if text.len() > LONGEST_URL || text.iter().any(|&byte| byte == b' ' || byte.is_ascii_control()) {
            return Err(UrlError::Malformed);
        }
        let (secure, rest) = match split_scheme(text) {
            None => (false, text),
            Some((scheme, _)) if scheme != "http" && scheme != "https" => return Err(UrlError::Scheme(scheme)),
            Some((scheme, rest)) => {
                (scheme == "https", &rest[rest.iter().take(3).take_while(|&&byte| byte == b'/').count()..])
            }
        };
        let (authority, rest) = rest.split_at(rest.iter().position(|byte| b"/?#".contains(byte)).unwrap_or(rest.len()));
        // Readers disagree on where such a host starts.
        if authority.contains(&b'\\') {
            return Err(UrlError::BadHost);
        }
        let at = memchr::memchr(b'@', authority);
        let (host, port) = split_port(&authority[at.map_or(0, |at| at + 1)..]);
        let port = port.filter(|digits| !digits.is_empty()).map(parse_port).transpose()?;
        let host = percent_decode(host);
        let site = Site::parse(&host)?;
        let rest = percent_encode(&rest[..memchr::memchr(b'#', rest).unwrap_or(rest.len())], |_| true);
        let (path, query) = rest.split_once('?').map_or((&*rest, None), |(path, query)| (path, Some(query.to_owned())));
        Ok(Url {
            secure,
            userinfo: at.map(|at| authority[..at].to_vec()),
            spelling: if let Site::Name(_) = site { String::from_utf8_lossy(&host).into() } else { site.to_string() },
            site,
            port: port.unwrap_or(if secure { 443 } else { 80 }),
            path: without_dot_segments(path),
            query,
        })
    }

    /// The text of the URL that `reference`, such as a `Location`, means on this page.
    pub fn join(&self, reference: &[u8]) -> String {
        let reference = percent_encode(reference, |byte| byte != b' ');
        let userinfo = self.userinfo.as_ref().map(|userinfo| percent_encode(userinfo, |_| true) + "@");
        let root = format!("{}://{}{}", self.scheme(), userinfo.unwrap_or_default(), self.authority());
        match reference.as_bytes() {
            text if split_scheme(text).is_some() => reference,
            [b'/', b'/', ..] => format!("{}:{reference}", self.scheme()),
            [b'/', ..] => root + &reference,
            [b'?', ..] => root + &self.path + &reference,
            [] | [b'#', ..] => root + &self.target(),
            _ => root + self.path.trim_end_matches(|character| character != '/') + &reference,
        }
    }

    pub fn is_secure(&self) -> bool {
        self.secure
    }

    pub fn scheme(&self) -> &'static str {
        if self.secure { "https" } else { "http" }
    }

    /// `USER[:PASSWORD]`, still percent-encoded.
    pub fn userinfo(&self) -> Option<&[u8]> {
        self.userinfo.as_deref()
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    /// The host for messages: a name as it was typed, or an address with no brackets.
    pub fn host(&self) -> &str {
        self.spelling.trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn has_usual_port(&self) -> bool {
        self.port == if self.secure { 443 } else { 80 }
    }

    /// The value for a `Host` header.
    pub fn authority(&self) -> String {
        if self.has_usual_port() { self.spelling.clone() } else { format!("{}:{}", self.spelling, self.port) }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn query(&self) -> Option<&str> {
        self.query.as_deref()
    }

    /// The path and the query, for the request line.
    pub fn target(&self) -> String {
        self.query.as_ref().map_or_else(|| self.path.clone(), |query| format!("{}?{query}", self.path))
    }

    pub fn has_same_origin(&self, other: &Url) -> bool {
        (self.secure, &self.site, self.port) == (other.secure, &other.site, other.port)
    }

    /// The same request to another host.
    pub(super) fn at(&self, site: Site) -> Url {
        Url { spelling: site.to_string(), site, ..self.clone() }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}://{}{}", self.scheme(), self.authority(), self.target())
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
