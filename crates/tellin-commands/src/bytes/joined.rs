//! Several files read as one stream, for the dumps.

use crate::frame::*;
use std::io::SeekFrom;
use tellin_kernel::memory::Buffer;

pub struct Joined<'n, 'a> {
    names: &'n [&'a [u8]],
    current: Option<Input<'a>>,
    /// How many of the files could be opened so far.
    pub opened: usize,
}

impl<'n, 'a> Joined<'n, 'a> {
    pub fn new(names: &'n [&'a [u8]]) -> Self {
        Joined { names: if names.is_empty() { &[b"-"] } else { names }, current: None, opened: 0 }
    }

    /// The file that is being read. One that does not open is reported and passed over.
    pub fn current(&mut self, run: &mut Run<'a>) -> Result<Option<&mut Input<'a>>> {
        while self.current.is_none()
            && let Some(&name) = self.names.split_off_first()
        {
            let opened = run.open(name).context(|| run.quote_before_colon(name));
            self.current = run.attempt(opened)?;
            self.opened += usize::from(self.current.is_some());
        }
        Ok(self.current.as_mut())
    }

    /// Appends to `block` until it is `length` long or the files end. With `exact`, nothing is read beyond that.
    pub fn fill(&mut self, run: &mut Run<'a>, block: &mut Buffer, length: usize, exact: bool) -> Result {
        while block.len() < length
            && let Some(input) = self.current(run)?
        {
            let (start, name) = (block.len(), input.name_or("standard input"));
            let read = if exact && input.buffered().is_empty() {
                block.resize(length.min(start + (64 << 10)), 0)?;
                let read = run.process.read(input.fd(), &mut block[start..]);
                block.truncate(start + read.unwrap_or(0));
                read.map(drop)
            } else {
                let read = input.fill().and_then(|chunk| block.extend(&chunk[..chunk.len().min(length - start)]));
                input.consume(block.len() - start);
                read
            };
            if block.len() == start {
                self.current = None;
                run.attempt(read.context(|| run.quote_before_colon(name)))?;
            }
        }
        Ok(())
    }

    /// Passes over `count` bytes, and gives how many of them were lacking.
    pub fn skip(&mut self, run: &mut Run<'a>, mut count: u64) -> Result<u64> {
        while count > 0
            && let Some(input) = self.current(run)?
        {
            count = skip(run, input, count).context(|| run.quote_before_colon(input.name))?;
            if count > 0 {
                self.current = None;
            }
        }
        Ok(count)
    }
}

/// Passes over `count` bytes of an input that has nothing buffered, and no more. Gives how many were lacking.
pub fn skip(run: &Run, input: &Input, mut count: u64) -> Result<u64, Errno> {
    let (file, mut block) = (run.process.fstat(input.fd())?, Buffer::new());
    if file.is_file() && file.size > 0 {
        let left = file.size.saturating_sub(run.process.seek(input.fd(), SeekFrom::Current(0))?);
        run.process.seek(input.fd(), SeekFrom::Current(left.min(count) as i64))?;
        return Ok(count.saturating_sub(left));
    }
    while count > 0 {
        block.resize(count.min(64 << 10) as usize, 0)?;
        let read @ 1.. = run.process.read(input.fd(), &mut block)? else { break };
        count -= read as u64;
    }
    Ok(count)
}
