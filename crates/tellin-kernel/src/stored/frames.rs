//! Frames. Nothing is parsed until its frame's checksum has held, so damage is always reported as damage.

use std::io::{Read, Write};

use crc32fast::Hasher;

use super::{Checked, Refusal};

const LARGEST: usize = 256 << 10;
/// The length and its complement, which tells a damaged length from a file that was cut short.
const HEAD: usize = 8;
const CHECKSUM: usize = 4;

pub(super) struct FrameWriter<W> {
    pub(super) output: W,
    /// The open frame, with room for its head.
    frame: Vec<u8>,
    /// Of every payload so far, so that frames cannot be dropped or swapped.
    checksum: Hasher,
}

impl<W: Write> FrameWriter<W> {
    pub(super) fn new(output: W) -> FrameWriter<W> {
        FrameWriter { output, frame: vec![0; HEAD], checksum: Hasher::new() }
    }

    pub(super) fn write(&mut self, mut bytes: &[u8]) -> Checked {
        while let Some((fitting, rest)) = bytes.split_at_checked(HEAD + LARGEST - self.frame.len()) {
            self.frame.extend_from_slice(fitting);
            self.end_frame()?;
            bytes = rest;
        }
        self.frame.extend_from_slice(bytes);
        Ok(())
    }

    pub(super) fn end_frame(&mut self) -> Checked {
        let length = (self.frame.len() - HEAD) as u32;
        if length == 0 {
            return Ok(());
        }
        self.checksum.update(&self.frame[HEAD..]);
        self.frame[..HEAD].copy_from_slice([length.to_le_bytes(), (!length).to_le_bytes()].as_flattened());
        self.frame.extend(self.checksum.clone().finalize().to_le_bytes());
        let written = self.output.write_all(&self.frame);
        self.frame.truncate(HEAD);
        Ok(written?)
    }
}

pub(super) struct FrameReader<R> {
    input: R,
    payload: Vec<u8>,
    taken: usize,
    checksum: Hasher,
}

impl<R: Read> FrameReader<R> {
    pub(super) fn new(input: R) -> FrameReader<R> {
        FrameReader { input, payload: Vec::new(), taken: 0, checksum: Hasher::new() }
    }

    /// Whether `length` bytes came.
    fn fetch(&mut self, length: usize) -> Checked<bool> {
        self.payload.clear();
        self.payload.reserve(length);
        Ok(self.input.by_ref().take(length as u64).read_to_end(&mut self.payload)? == length)
    }

    fn next_frame(&mut self) -> Checked {
        let damaged = || Refusal::new("it is damaged: a checksum does not match");
        self.taken = 0;
        if !self.fetch(HEAD)? {
            return if self.payload.is_empty() { Ok(()) } else { Err(Refusal::cut_short()) };
        }
        let word = |bytes: &[u8]| bytes.first_chunk().map_or(0, |word| u32::from_le_bytes(*word));
        let length = word(&self.payload) as usize;
        if word(&self.payload[4..]) != !(length as u32) || !(1..=LARGEST).contains(&length) {
            return Err(damaged());
        } else if !self.fetch(length + CHECKSUM)? {
            return Err(Refusal::cut_short());
        }
        let stored = word(&self.payload[length..]);
        self.payload.truncate(length);
        self.checksum.update(&self.payload);
        if self.checksum.clone().finalize() == stored { Ok(()) } else { Err(damaged()) }
    }

    /// Takes up to `most` checked bytes: none only at the end of the input.
    pub(super) fn take(&mut self, most: usize) -> Checked<&[u8]> {
        if self.taken == self.payload.len() {
            self.next_frame().inspect_err(|_| self.payload.clear())?;
        }
        let start = self.taken;
        self.taken += most.min(self.payload.len() - start);
        Ok(&self.payload[start..self.taken])
    }
}
