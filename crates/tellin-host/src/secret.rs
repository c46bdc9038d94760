//! Credentials that the host adds to requests, and keeps out of what comes back.

use std::fmt;

use tellin_kernel::network::{Site, Url, is_token};

/// Masking a shorter value would blot out ordinary text.
const SHORTEST: usize = 4;
const FORM: &str = "expected ORIGIN HEADER: TEXT, with one $NAME in the text where the value goes";
/// The client and the rules rely on these.
const RESERVED: [&str; 4] = ["host", "content-length", "transfer-encoding", "connection"];

/// A header for one origin. Neither its `Debug` text nor any error holds the value, or the text around it.
#[derive(Clone)]
#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub struct Secret {
    origin: Url,
    header: String,
    text: Vec<u8>,
    value: Vec<u8>,
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Secret({} {})", self.origin, self.header)
    }
}

fn parse_origin(text: &str) -> Result<Url, String> {
    let origin = Url::parse(text.as_bytes()).map_err(|error| format!("in the origin, {error}"))?;
    let is_loopback = matches!(origin.site(), Site::Address(address) if address.is_loopback());
    if !text.contains("://") || origin.userinfo().is_some() || origin.target() != "/" {
        Err("the origin must be https://HOST or https://HOST:PORT".to_owned())
    } else if !origin.is_secure() && !is_loopback && !origin.site().is_local_name() {
        Err("the origin must be https, unless it is on loopback".to_owned())
    } else {
        Ok(origin)
    }
}

impl Secret {
    /// Reads `ORIGIN HEADER: TEXT`. With no `value`, it is the host's variable that the text names.
    pub fn parse(rule: &str, value: Option<&[u8]>) -> Result<Secret, String> {
        let (origin, rest) = rule.trim_ascii().split_once(' ').ok_or(FORM)?;
        let (header, text) = rest.trim_ascii().split_once(':').ok_or(FORM)?;
        let (before, rest) = text.trim_ascii().split_once('$').ok_or(FORM)?;
        let (name, after) = match rest.strip_prefix('{') {
            Some(rest) => rest.split_once('}').ok_or(FORM)?,
            None => {
                rest.split_at(rest.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count())
            }
        };
        if name.is_empty() || name.contains(['=', '\0']) || after.contains('$') || !is_token(header.as_bytes()) {
            return Err(FORM.to_owned());
        } else if RESERVED.iter().any(|reserved| header.eq_ignore_ascii_case(reserved)) {
            return Err(format!("{header} cannot hold a secret"));
        }
        let origin = parse_origin(origin)?;
        let value = value.map(<[u8]>::to_vec).or_else(|| Some(std::env::var_os(name)?.into_encoded_bytes()));
        // A value read from a file often ends in a newline.
        let value = value.ok_or_else(|| format!("the variable {name} is not set"))?.trim_ascii().to_vec();
        let text = [before.as_bytes(), &value, after.as_bytes()].concat();
        if value.len() < SHORTEST || text.iter().any(u8::is_ascii_control) {
            return Err(format!("the value for {origin} must be at least {SHORTEST} bytes, with no control character"));
        }
        Ok(Secret { origin, header: header.to_owned(), text, value })
    }
}

#[cfg(feature = "http")]
pub(crate) use masking::Mask;

#[cfg(feature = "http")]
mod masking {
    use memchr::memmem::Finder;
    use tellin_kernel::network::{HttpRequest, Url, is_unreserved, percent_encode};

    use super::Secret;

    impl Secret {
        pub(crate) fn is_for(&self, url: &Url) -> bool {
            self.origin.has_same_origin(url)
        }

        /// It takes the place of the script's own header of that name.
        pub(crate) fn add_to(&self, request: &mut HttpRequest) {
            request.remove(&self.header);
            request.add(&self.header, &self.text);
        }

        /// The value as it is, as a URL would hold it, and as JSON would, with and without `\/`.
        fn spellings(&self) -> [Vec<u8>; 4] {
            let escaped = |special: &[u8]| {
                let bytes = self
                    .value
                    .iter()
                    .flat_map(|&byte| special.contains(&byte).then_some(b'\\').into_iter().chain([byte]));
                bytes.collect()
            };
            [self.value.clone(), percent_encode(&self.value, is_unreserved).into(), escaped(b"\"\\"), escaped(b"\"\\/")]
        }
    }

    /// Overwrites secrets with as many asterisks, so that lengths stay true.
    pub(crate) struct Mask(Vec<Finder<'static>>);

    impl Mask {
        pub(crate) fn new(secrets: &[Secret]) -> Mask {
            let mut spellings: Vec<_> = secrets.iter().flat_map(Secret::spellings).collect();
            spellings.sort_unstable();
            spellings.dedup();
            Mask(spellings.iter().map(|spelling| Finder::new(spelling).into_owned()).collect())
        }

        pub(crate) fn is_empty(&self) -> bool {
            self.0.is_empty()
        }

        pub(crate) fn apply(&self, bytes: &mut [u8]) {
            self.cover(&Vec::from(&*bytes), bytes);
        }

        /// Overwrites in `masked` each place where `raw` has a secret.
        pub(crate) fn cover(&self, raw: &[u8], masked: &mut [u8]) {
            for finder in &self.0 {
                let mut from = 0;
                while let Some(offset) = finder.find(&raw[from..]) {
                    masked[from + offset..][..finder.needle().len()].fill(b'*');
                    from += offset + 1;
                }
            }
        }

        /// How many of the last bytes must wait for more. It does not depend on whether they match, or a script
        /// could guess a secret byte by byte from what is held back. No secret spans a line's end, so lines never wait.
        pub(crate) fn unsettled(&self, bytes: &[u8]) -> usize {
            let longest = self.0.iter().map(|finder| finder.needle().len() - 1).max().unwrap_or(0);
            bytes.iter().rev().take(longest).take_while(|byte| !byte.is_ascii_control()).count()
        }
    }
}
