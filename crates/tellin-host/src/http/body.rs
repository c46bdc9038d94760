//! A response's body, as a stack of readers: its framing, its compression, and the masking of secrets.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};
use std::rc::Rc;

use flate2::{Compression, bufread, read};
use tellin_kernel::PIECE;
use tellin_kernel::network::{Failure, headers_of};
use ureq_proto::BodyMode;
use ureq_proto::client::state::RecvBody;
use ureq_proto::client::{Call, RecvResponseResult, SendRequestResult};
use ureq_proto::http::Request;

use crate::secret::Mask;

/// What the readers above a [`Body`] would hide.
#[derive(Default)]
pub(super) struct Progress {
    pub(super) received: Cell<u64>,
    pub(super) failure: Cell<Option<Failure>>,
}

pub(super) struct Body<Source> {
    source: Source,
    /// `None` if there is no body.
    framing: Option<Call<RecvBody>>,
    /// The start of a chunk's size or a trailer, whose end has not come.
    unfinished: Vec<u8>,
    most_bytes: Option<u64>,
    progress: Rc<Progress>,
}

/// Has ureq's engine work out the framing. It sees only what bears on that, since it rejects heads that curl takes.
fn framing(method: &str, head: &[u8]) -> Option<Option<Call<RecvBody>>> {
    let request = if method == "HEAD" { Request::head("http://a/") } else { Request::get("http://a/") };
    let mut call = Call::new(request.body(()).ok()?).ok()?.proceed();
    while !call.can_proceed() {
        call.write(&mut [0; 256]).ok()?;
    }
    let SendRequestResult::RecvResponse(mut call) = call.proceed().ok()?? else { return None };
    let mut essence = [head.get(.."HTTP/1.1 200".len())?, b" \r\n"].concat();
    for (name, value) in headers_of(head) {
        if name.eq_ignore_ascii_case(b"content-length") || name.eq_ignore_ascii_case(b"transfer-encoding") {
            essence.extend([name, b": ", value, b"\r\n"].concat());
        }
    }
    essence.extend(b"\r\n");
    call.try_response(&essence, false).ok()?;
    Some(if let RecvResponseResult::RecvBody(call) = call.proceed()? { Some(call) } else { None })
}

impl<Source: BufRead> Body<Source> {
    pub(super) fn new(source: Source, method: &str, head: &[u8], most_bytes: Option<u64>) -> Result<Self, Failure> {
        let framing = framing(method, head).ok_or(Failure::BadLength)?;
        Ok(Body { source, framing, unfinished: Vec::new(), most_bytes, progress: Rc::default() })
    }

    pub(super) fn progress(&self) -> Rc<Progress> {
        self.progress.clone()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.framing.is_none()
    }

    fn next(&mut self, output: &mut [u8]) -> Result<usize, Failure> {
        let Some(framing) = &mut self.framing else { return Ok(0) };
        loop {
            let mode = framing.body_mode();
            if mode != BodyMode::CloseDelimited && framing.can_proceed() {
                return Ok(0);
            }
            let input = match self.source.fill_buf() {
                // Many servers close without ending TLS first.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => &[],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result.map_err(super::broken)?,
            };
            let (held, fresh) = (self.unfinished.len(), input.len());
            match mode {
                _ if fresh > 0 => {}
                BodyMode::LengthDelimited(missing) => return Err(Failure::Truncated(Some(missing))),
                BodyMode::Chunked => return Err(Failure::Truncated(None)),
                _ => return Ok(0),
            }
            if held > 0 {
                self.unfinished.extend_from_slice(input);
            }
            let all = if held > 0 { &self.unfinished } else { input };
            let (used, made) = framing.read(all, output).or(Err(Failure::BadChunk))?;
            if used > held {
                self.unfinished.clear();
                self.source.consume(used - held);
            } else if held > PIECE {
                return Err(Failure::BadChunk);
            } else {
                self.unfinished = all[used..if used > 0 { held } else { all.len() }].to_vec();
                self.source.consume(if used > 0 { 0 } else { fresh });
            }
            let received = self.progress.received.get() + made as u64;
            self.progress.received.set(received);
            if self.most_bytes.is_some_and(|most| received > most) {
                return Err(Failure::TooLarge);
            } else if made > 0 {
                return Ok(made);
            }
        }
    }
}

impl<Source: BufRead> Read for Body<Source> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        self.next(output).map_err(|failure| {
            self.progress.failure.set(Some(failure));
            io::ErrorKind::Other.into()
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Coding {
    Gzip,
    Deflate,
}

impl Coding {
    pub(super) fn of(head: &[u8]) -> Result<Option<Coding>, Failure> {
        let values = headers_of(head).filter(|header| header.0.eq_ignore_ascii_case(b"content-encoding"));
        let names = values.flat_map(|header| header.1.split(|&byte| byte == b','));
        let names = names.map(|name| name.trim_ascii().to_ascii_lowercase());
        let names: Vec<_> = names.filter(|name| !matches!(&name[..], b"" | b"identity" | b"none")).collect();
        match names.iter().map(Vec::as_slice).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [b"gzip" | b"x-gzip"] => Ok(Some(Coding::Gzip)),
            [b"deflate"] => Ok(Some(Coding::Deflate)),
            _ => Err(Failure::UnknownEncoding),
        }
    }

    pub(super) fn unpack<'a>(self, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let mut packed = BufReader::with_capacity(PIECE, packed);
        Ok(match (self, packed.fill_buf()?.first()) {
            (_, None) => Box::new(io::empty()),
            (Coding::Gzip, _) => Box::new(bufread::MultiGzDecoder::new(packed)),
            (Coding::Deflate, Some(first)) if first & 0x0f == 8 => Box::new(bufread::ZlibDecoder::new(packed)),
            // Some servers leave out the zlib header that the standard asks for.
            (Coding::Deflate, _) => Box::new(bufread::DeflateDecoder::new(packed)),
        })
    }

    pub(super) fn pack<'a>(self, plain: impl Read + 'a) -> Box<dyn Read + 'a> {
        match self {
            Coding::Gzip => Box::new(read::GzEncoder::new(plain, Compression::fast())),
            Coding::Deflate => Box::new(read::ZlibEncoder::new(plain, Compression::fast())),
        }
    }
}

/// Masks secrets, wherever the reads below happen to split them.
pub(super) struct Masked<'a, Source> {
    source: Source,
    mask: &'a Mask,
    /// As it came, so that a secret is still found when it overlaps another.
    raw: Vec<u8>,
    masked: Vec<u8>,
    /// How much of `masked` can no longer turn out to be the start of a secret.
    settled: usize,
    is_over: bool,
}

impl<'a, Source> Masked<'a, Source> {
    pub(super) fn new(source: Source, mask: &'a Mask) -> Self {
        Masked { source, mask, raw: Vec::new(), masked: Vec::new(), settled: 0, is_over: false }
    }
}

impl<Source: Read> Read for Masked<'_, Source> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if self.mask.is_empty() {
            return self.source.read(output);
        }
        while self.settled == 0 && !self.is_over {
            let count = self.source.read(output)?;
            self.raw.extend_from_slice(&output[..count]);
            self.masked.extend_from_slice(&output[..count]);
            self.mask.cover(&self.raw, &mut self.masked);
            self.is_over = count == 0;
            self.settled = self.raw.len() - if self.is_over { 0 } else { self.mask.unsettled(&self.raw) };
        }
        let count = self.settled.min(output.len());
        output[..count].copy_from_slice(&self.masked[..count]);
        self.raw.drain(..count);
        self.masked.drain(..count);
        self.settled -= count;
        Ok(count)
    }
}
