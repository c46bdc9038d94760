//! zlib streams, within the budget.

use std::io::Write;

use flate2::write::ZlibEncoder;
use flate2::{Compression, Decompress, FlushDecompress, Status};
use tellin_kernel::Process;

use crate::prelude::*;

const STEP: usize = 1 << 20;

pub fn deflate(process: &Process, parts: &[&[u8]]) -> Result<Buffer> {
    let mut encoder = ZlibEncoder::new(Buffer::new(), Compression::fast());
    for block in parts.iter().flat_map(|part| part.chunks(STEP / 16)) {
        process.tick(block.len() / 16)?;
        encoder.write_all(block)?;
    }
    Ok(encoder.finish()?)
}

/// `None` if the stream is damaged, or holds more than `most` bytes.
pub fn inflate(process: &Process, bytes: &[u8], most: usize) -> Result<Option<Buffer>> {
    let mut inflation = Inflation::default();
    let is_done = inflation.feed(process, &mut Decompress::new(true), bytes, most)?;
    Ok((is_done == Some(true)).then_some(inflation.output))
}

#[derive(Default)]
pub(super) struct Inflation {
    pub(super) output: Buffer,
}

impl Inflation {
    /// Takes the next of the input, and tells whether the stream has ended. The size that a header claims is only a
    /// bound, so that a false one allocates nothing.
    pub(super) fn feed(
        &mut self,
        process: &Process,
        state: &mut Decompress,
        mut input: &[u8],
        most: usize,
    ) -> Result<Option<bool>> {
        loop {
            let (taken, made) = (state.total_in(), state.total_out() as usize);
            if made == self.output.len() {
                let guess = if most == usize::MAX { (4 * input.len()).max(made).clamp(256, STEP) } else { STEP };
                self.output.resize(made + guess.min((most - made).saturating_add(1)), 0)?;
            }
            let Ok(status) = state.decompress(input, &mut self.output[made..], FlushDecompress::None) else {
                return Ok(None);
            };
            let now = state.total_out() as usize;
            process.tick(1 + (now - made) / 64)?;
            input = &input[(state.total_in() - taken) as usize..];
            if now > most {
                return Ok(None);
            } else if status == Status::StreamEnd {
                self.output.truncate(now);
                return Ok(Some(true));
            } else if now < self.output.len() && (input.is_empty() || status == Status::BufError) {
                return Ok(input.is_empty().then_some(false));
            }
        }
    }
}
