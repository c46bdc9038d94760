//! One call from a guest: its arguments, and checked access to its memory.

use tellin_kernel::{Errno, Process, Result};

use crate::{extension, preview1};

/// Why an import gives no result.
pub(crate) enum Interrupt {
    Stopped,
    Exit(u8),
}

pub(crate) type Body = Box<dyn Fn(&mut Call) -> Result<i64, Interrupt> + Send + Sync>;

pub(crate) struct Import {
    pub(crate) module: &'static str,
    pub(crate) name: &'static str,
    /// `i` for each 32-bit parameter and `I` for each 64-bit one, then `>` and the result, if there is one.
    pub(crate) signature: &'static str,
    /// It runs on the process's own task, so it may block.
    pub(crate) body: Body,
}

/// All that a module may import.
pub(crate) fn imports() -> Vec<Import> {
    let extensions = extension::functions().into_iter().map(|function| {
        let (name, signature) = (function.name, function.signature);
        let body =
            move |call: &mut Call| function.call(call.process, call.memory, call.arguments).or(Err(Interrupt::Stopped));
        Import { module: extension::MODULE, name, signature, body: Box::new(body) }
    });
    preview1::imports().into_iter().chain(extensions).collect()
}

pub(crate) struct Call<'a> {
    pub(crate) process: &'a Process,
    pub(crate) memory: &'a mut [u8],
    /// Those not yet taken. One of 32 bits has its sign extended.
    pub(crate) arguments: &'a [i64],
    pub(crate) argv: &'a [&'a [u8]],
    pub(crate) descriptors: &'a mut preview1::Table,
}

/// A stretch of the guest's memory that is known to lie within it. Memory never shrinks.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    start: usize,
    pub(crate) size: usize,
}

impl Call<'_> {
    pub(crate) fn long(&mut self) -> u64 {
        self.arguments.split_off_first().copied().unwrap_or_default() as u64
    }

    pub(crate) fn int(&mut self) -> u32 {
        self.long() as u32
    }

    pub(crate) fn checked(&self, start: u32, size: u64) -> Result<Span> {
        let fits = u64::from(start) + size <= self.memory.len() as u64;
        fits.then_some(Span { start: start as usize, size: size as usize }).ok_or(Errno::EFAULT)
    }

    /// The next argument, as a pointer to `size` bytes.
    pub(crate) fn pointer(&mut self, size: u64) -> Result<Span> {
        let start = self.int();
        self.checked(start, size)
    }

    /// The next two, as a pointer to items of `width` bytes and their count.
    pub(crate) fn array(&mut self, width: u64) -> Result<Span> {
        let (start, count) = (self.int(), self.int());
        self.checked(start, u64::from(count) * width)
    }

    pub(crate) fn bytes(&self, span: Span) -> &[u8] {
        &self.memory[span.start..][..span.size]
    }

    pub(crate) fn bytes_mut(&mut self, span: Span) -> &mut [u8] {
        &mut self.memory[span.start..][..span.size]
    }

    /// Writes as much as fits, and gives how much that was.
    pub(crate) fn put(&mut self, span: Span, bytes: &[u8]) -> usize {
        let count = bytes.len().min(span.size);
        self.bytes_mut(span)[..count].copy_from_slice(&bytes[..count]);
        count
    }

    /// Writes a little-endian number, as wide as the span.
    pub(crate) fn put_number(&mut self, span: Span, number: u64) {
        self.put(span, &number.to_le_bytes());
    }
}

/// A little-endian number of up to 8 bytes.
pub(crate) fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}
