//! An archive as a stream of members. `tar::Archive` is not used, because it reads long names without a bound and
//! cannot skip a damaged header.

use super::fatal;
use super::member::{BLOCK, Member, RECORD, kind, up_to_nul};
use crate::archives::format::{Sink, peek};
use crate::frame::*;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::Buffer;

/// The most that one long name or pax header may hold.
const LARGEST_PRELUDE: u64 = 1 << 20;
pub const NOT_AN_ARCHIVE: &str = "This does not look like a tar archive";
pub const UNEXPECTED_END: &str = "Unexpected EOF in archive";

pub struct Archive<'p> {
    pub input: Reader<'p>,
    ignore_zeros: bool,
    /// How many blocks have been consumed.
    blocks: u64,
    /// Where the last member ends, in bytes.
    pub end: u64,
    /// What is left of the current member's data.
    unread: u64,
    global: Buffer,
}

impl<'p> Archive<'p> {
    pub fn new(input: Reader<'p>, ignore_zeros: bool) -> Self {
        Archive { input, ignore_zeros, blocks: 0, end: 0, unread: 0, global: Buffer::new() }
    }

    /// Gives `sink` the rest of the member's data, and tells whether it was all there.
    pub fn copy(&mut self, sink: Sink) -> Result<bool, Errno> {
        while self.unread > 0 {
            let bytes = peek(&mut self.input, BLOCK)?;
            let size = self.unread.min((bytes.len() - bytes.len() % BLOCK) as u64) as usize;
            if size == 0 {
                return Ok(false);
            }
            sink(&bytes[..size])?;
            self.input.consume(size.next_multiple_of(BLOCK));
            self.blocks += size.div_ceil(BLOCK) as u64;
            self.unread -= size as u64;
        }
        Ok(true)
    }

    pub fn rest_of_record(&self) -> usize {
        let consumed = self.blocks * BLOCK as u64;
        (consumed.next_multiple_of(RECORD) - consumed) as usize
    }

    fn finish_member(&mut self, run: &mut Run, sink: Sink) -> Result {
        if self.copy(sink)? { Ok(()) } else { Err(fatal(run, UNEXPECTED_END)) }
    }

    /// The next good header, with a complaint about any blocks that had to be skipped.
    fn header(&mut self, run: &mut Run) -> Result<Option<Member>> {
        let (mut is_skipping, mut zeros) = (false, 0);
        loop {
            run.process.tick(32)?;
            let block = peek(&mut self.input, BLOCK)?.get(..BLOCK);
            let is_zero = block.map(|block| block.iter().all(|&byte| byte == 0));
            if zeros > 0 && !self.ignore_zeros {
                if is_zero != Some(true) {
                    run.warn(format!("A lone zero block at {}", self.blocks));
                }
                return Ok(None);
            }
            let Some(block) = block else { return Ok(None) };
            let member = Member::parse(block)?;
            self.input.consume(BLOCK);
            self.blocks += 1;
            if let Some(member) = member {
                self.unread = if member.kind == kind::DIRECTORY { 0 } else { member.size };
                return Ok(Some(member));
            } else if is_zero == Some(true) {
                zeros += 1;
            } else if !std::mem::replace(&mut is_skipping, true) {
                if self.blocks == 1 {
                    run.fail(NOT_AN_ARCHIVE);
                }
                run.fail("Skipping to next header");
            }
        }
    }

    pub fn next(&mut self, run: &mut Run) -> Result<Option<Member>> {
        self.finish_member(run, &mut |_| Ok(()))?;
        self.end = self.blocks * BLOCK as u64;
        let (mut name, mut link, mut records) = (None, None, Buffer::new());
        while let Some(mut member) = self.header(run)? {
            let data = match member.kind {
                kind::LONG_NAME => name.insert(Buffer::new()),
                kind::LONG_LINK => link.insert(Buffer::new()),
                kind::EXTENDED | b'X' => &mut records,
                kind::GLOBAL => &mut self.global.clone(),
                b'S' => return Err(Error::unsupported("sparse members")),
                _ => {
                    for (long, short) in [(name, &mut member.name), (link, &mut member.link)] {
                        if let Some(long) = long {
                            *short = Buffer::from_slice(up_to_nul(&long))?;
                        }
                    }
                    run.process.tick(self.global.len() / 16)?;
                    if !(member.extend(&self.global)? && member.extend(&records)?) {
                        run.fail("Malformed extended header");
                    }
                    if member.kind != kind::DIRECTORY {
                        self.unread = member.size;
                    }
                    if member.kind == kind::FILE && member.name.ends_with(b"/") || member.kind == b'D' {
                        member.kind = kind::DIRECTORY;
                    }
                    return Ok(Some(member));
                }
            };
            if member.size + data.len() as u64 > LARGEST_PRELUDE {
                return Err(Error::unsupported("a name or an extended header of more than 1 MiB"));
            }
            self.finish_member(run, &mut |bytes| data.extend(bytes))?;
            if member.kind == kind::GLOBAL {
                self.global = std::mem::take(data);
            }
        }
        Ok(None)
    }
}
