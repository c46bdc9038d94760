//! The head of a response, kept as it came, since `curl -i` and `wget -S` show it.

use crate::memory::Buffer;

pub struct Head {
    bytes: Buffer,
    status: u16,
}

/// The code in a status line such as `HTTP/1.1 200 OK`.
pub fn status_of(head: &[u8]) -> Option<u16> {
    let [b'0' | b'1', b' ', rest @ ..] = head.strip_prefix(b"HTTP/1.")? else { return None };
    let digits = rest.split(u8::is_ascii_whitespace).next().filter(|digits| digits.len() == 3)?;
    str::from_utf8(digits).ok()?.parse().ok().filter(|&status| status >= 100)
}

/// Whether another response follows the one with this status.
pub fn is_interim(status: u16) -> bool {
    status < 200 && status != 101
}

/// The name and the trimmed value of each header of a head.
pub fn headers_of(head: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    head.split(|&byte| byte == b'\n').skip(1).filter_map(|line| {
        let colon = memchr::memchr(b':', line)?;
        Some((&line[..colon], line[colon + 1..].trim_ascii()))
    })
}

impl Head {
    pub(super) fn new(bytes: Vec<u8>) -> Option<Head> {
        Some(Head { status: status_of(&bytes)?, bytes: Buffer::from_vec(bytes) })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn status(&self) -> u16 {
        self.status
    }

    pub fn is_interim(&self) -> bool {
        is_interim(self.status)
    }

    /// `1.0` or `1.1`.
    pub fn version(&self) -> &[u8] {
        &self.bytes["HTTP/".len().."HTTP/1.1".len()]
    }

    /// The words after the code.
    pub fn reason(&self) -> &[u8] {
        self.bytes["HTTP/1.1 200".len()..].split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii()
    }

    pub fn headers(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        headers_of(&self.bytes)
    }

    pub fn values<'a>(&'a self, name: &[u8]) -> impl Iterator<Item = &'a [u8]> {
        self.headers().filter(move |header| header.0.eq_ignore_ascii_case(name)).map(|header| header.1)
    }

    /// The first value.
    pub fn value(&self, name: &str) -> Option<&[u8]> {
        self.values(name.as_bytes()).next()
    }

    /// What `Content-Length` says, unless the body comes in chunks.
    pub fn length(&self) -> Option<u64> {
        let length = self.value("content-length").filter(|_| self.value("transfer-encoding").is_none())?;
        str::from_utf8(length).ok()?.parse().ok()
    }
}
