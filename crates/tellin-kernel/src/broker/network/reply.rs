//! What the host's client answers. Journals store these, so a variant is never changed or moved: add at the end.

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

/// A look-up gives `Resolved`. A request gives `Connected`, then `Secured` under HTTPS, a `Head` for each interim
/// response and for the final one, any number of `Data`, and `End`. `Failed` ends either, at any point.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply {
    Resolved(Vec<IpAddr>),
    Connected(IpAddr),
    Secured,
    /// The status line, the headers and the empty line, as they came.
    Head(#[serde(with = "serde_bytes")] Vec<u8>),
    Data {
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
        /// The length of the body so far, before it was decompressed.
        received: u64,
    },
    End {
        received: u64,
    },
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    /// Anything that has no variant, in words.
    Other(String),
    Unresolved,
    /// No address could be reached, for this reason, in the words of `strerror`.
    Unreachable(String),
    /// The TLS handshake failed, and not over a certificate.
    Handshake(String),
    /// The authorities that the request gave hold no certificate.
    NoAuthorities,
    UnknownIssuer,
    SelfSigned,
    WrongName,
    Expired,
    /// Any other fault of the server's certificate.
    Certificate(String),
    /// The server closed the connection without a word.
    EmptyReply,
    /// The connection broke, for this reason.
    Broken(String),
    /// The answer does not start with a status line.
    NotHttp,
    /// The head is cut short, or too large.
    BadHead,
    /// The body ended early, by this many bytes if its length was known.
    Truncated(Option<u64>),
    BadChunk,
    UnknownEncoding,
    BadEncoding,
    /// The body passed the `download` limit before it was decompressed.
    TooLarge,
    /// The head gives no usable length for the body, or two.
    BadLength,
}

/// For those with no real tool's wording to follow.
impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Failure::*;
        formatter.write_str(match self {
            Other(reason) | Unreachable(reason) | Handshake(reason) | Certificate(reason) | Broken(reason) => reason,
            Unresolved => "the host's name is not known",
            NoAuthorities | UnknownIssuer | SelfSigned => "the server's certificate is not trusted",
            WrongName => "the server's certificate is for another name",
            Expired => "the server's certificate has expired",
            EmptyReply => "the server gave no answer",
            NotHttp | BadHead | BadChunk | BadLength => "the server's answer is malformed",
            Truncated(_) => "the server's answer is cut short",
            UnknownEncoding | BadEncoding => "the server's answer cannot be decoded",
            TooLarge => "the server's answer is too large",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Failure::*, *};

    #[test]
    fn the_encoding_stays_as_journals_have_it() {
        let encode = |reply: Reply| postcard::to_extend(&reply, Vec::new()).unwrap();
        assert_eq!(encode(Reply::Resolved(vec![[1, 2, 3, 4].into()])), [0, 1, 0, 1, 2, 3, 4]);
        assert_eq!(encode(Reply::Connected([7; 16].into())), [[1, 1].as_slice(), &[7; 16]].concat());
        assert_eq!(encode(Reply::Secured), [2]);
        assert_eq!(encode(Reply::Head(vec![200])), [3, 1, 200]);
        assert_eq!(encode(Reply::Data { bytes: vec![200], received: 300 }), [4, 1, 200, 172, 2]);
        assert_eq!(encode(Reply::End { received: 9 }), [5, 9]);
        let text = String::new;
        #[rustfmt::skip]
        let failures = [
            Other(text()), Unresolved, Unreachable(text()), Handshake(text()), NoAuthorities, UnknownIssuer, SelfSigned,
            WrongName, Expired, Certificate(text()), EmptyReply, Broken(text()), NotHttp, BadHead, Truncated(None),
            BadChunk, UnknownEncoding, BadEncoding, TooLarge, BadLength,
        ];
        (0..).zip(failures).for_each(|(index, failure)| assert_eq!(encode(Reply::Failed(failure))[..2], [6, index]));
    }
}
